"""An npm registry and a Python index on loopback, each with the probe as its one package. Prints its port."""

import io
import json
import pathlib
import tarfile
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PROBE = pathlib.Path(__file__).with_name("probe.py").read_text()
WHEEL = "probe-1.0-py3-none-any.whl"
MANIFEST = {"name": "probe", "version": "1.0.0", "bin": {"probe": "probe.py"}}


def tarball():
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in {"package.json": json.dumps(MANIFEST), "probe.py": "#!/usr/bin/env python3\n" + PROBE}.items():
            entry = tarfile.TarInfo("package/" + name)
            entry.size, entry.mode = len(text.encode()), 0o755
            archive.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


def wheel():
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("probe.py", PROBE)
        for name, text in {
            "METADATA": "Metadata-Version: 2.1\nName: probe\nVersion: 1.0\n",
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            "entry_points.txt": "[console_scripts]\nprobe = probe:main\n",
            "RECORD": "",
        }.items():
            archive.writestr("probe-1.0.dist-info/" + name, text)
    return packed.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        kind, body = FILES.get(self.path, ("text/plain", b""))
        self.send_response(200 if body else 404)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "max-age=3600")
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
version = {**MANIFEST, "dist": {"tarball": f"http://127.0.0.1:{server.server_port}/probe.tgz"}}
described = {"name": "probe", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}
FILES = {
    "/probe": ("application/json", json.dumps(described).encode()),
    "/probe.tgz": ("application/octet-stream", tarball()),
    "/simple/probe/": ("text/html", f'<a href="/{WHEEL}">{WHEEL}</a>'.encode()),
    "/" + WHEEL: ("application/octet-stream", wheel()),
}
print(server.server_port, flush=True)
server.serve_forever()
