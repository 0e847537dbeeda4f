// Stands between the conformance suite and a gateway: adapter.mjs PORT GATEWAY-PORT TOKEN.
//
// The suite sends no token, and knows each tool and prompt by its server's own name. This adds the token and the
// server's prefix to requests, and leaves all else as it is, responses too.

import http from 'node:http';
import { buffer } from 'node:stream/consumers';

const [port, gatewayPort, token] = process.argv.slice(2);

http.createServer(async (request, response) => {
  const body = (await buffer(request)).toString().replaceAll('"name":"test_', '"name":"fixture__test_');
  const headers = request.rawHeaders.map((value, at, all) => {
    const name = at % 2 ? all[at - 1].toLowerCase() : '';
    if (name === 'content-length') return `${Buffer.byteLength(body)}`;
    return name === 'mcp-name' ? value.replace(/^test_/, 'fixture__test_') : value;
  });
  headers.push('Authorization', `Bearer ${token}`);
  const options = { host: '127.0.0.1', port: gatewayPort, path: request.url, method: request.method, headers };
  const passed = http.request(options, reply => {
    response.writeHead(reply.statusCode, reply.rawHeaders).flushHeaders();
    reply.pipe(response);
  });
  passed.on('error', () => response.destroy()).end(body);
  response.on('close', () => response.writableFinished || passed.destroy());
}).listen(port, '127.0.0.1');
