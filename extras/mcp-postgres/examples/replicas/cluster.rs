//! A throwaway PostgreSQL in a temporary folder, from the programs that are installed.

use std::{
    fs, io,
    net::TcpListener,
    path::PathBuf,
    process::{Command, Stdio},
};

use tempfile::TempDir;

pub struct Cluster {
    folder: TempDir,
    programs: PathBuf,
    pub port: u16,
}

impl Cluster {
    /// Makes one, and does not start it.
    pub fn new() -> io::Result<Self> {
        // Debian keeps the programs off the `PATH`.
        let debian =
            fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten().map(|it| it.path().join("bin"));
        let path = std::env::var_os("PATH").unwrap_or_default();
        let programs = std::env::split_paths(&path).chain(debian).find(|folder| folder.join("initdb").exists());
        let programs = programs.ok_or_else(|| io::Error::other("install PostgreSQL, and put initdb on the PATH"))?;
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let cluster = Self { folder: TempDir::new()?, programs, port };
        #[cfg(unix)]
        if cluster.is_root() {
            std::os::unix::fs::chown(cluster.folder.path(), Some(NOBODY), Some(NOBODY))?;
        }
        cluster.run("initdb", &["--no-sync", "--auth=trust", "--username=mcp", "--encoding=UTF8", "--no-locale"])?;
        cluster.configure(&format!("port = {port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''"))?;
        Ok(cluster)
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join("data").join(name)
    }

    pub fn configure(&self, lines: &str) -> io::Result<()> {
        let file = self.file("postgresql.conf");
        fs::write(&file, format!("{}\n{lines}\n", fs::read_to_string(&file)?))
    }

    pub fn address(&self) -> String {
        format!("postgres://mcp@127.0.0.1:{}/postgres", self.port)
    }

    pub fn start(&self) -> io::Result<()> {
        self.run("pg_ctl", &["start", "--wait", "--log=log"])
    }

    /// As a crash would.
    pub fn stop(&self) -> io::Result<()> {
        self.run("pg_ctl", &["stop", "--wait", "--mode=immediate"])
    }

    #[cfg(unix)]
    fn is_root(&self) -> bool {
        use std::os::unix::fs::MetadataExt;
        tempfile::tempfile_in(&self.folder).and_then(|file| file.metadata()).is_ok_and(|file| file.uid() == 0)
    }

    fn run(&self, program: &str, arguments: &[&str]) -> io::Result<()> {
        let mut command = Command::new(self.programs.join(program));
        command.args(arguments).env("PGDATA", self.file("")).current_dir(&self.folder).stdin(Stdio::null());
        #[cfg(unix)]
        if self.is_root() {
            use std::os::unix::process::CommandExt;
            command.uid(NOBODY).gid(NOBODY);
        }
        let output = command.output()?;
        let log = fs::read_to_string(self.folder.path().join("log")).unwrap_or_default();
        let failure =
            || io::Error::other(format!("{program} failed: {}{log}", String::from_utf8_lossy(&output.stderr)));
        if output.status.success() { Ok(()) } else { Err(failure()) }
    }
}

/// PostgreSQL refuses to run as root.
#[cfg(unix)]
const NOBODY: u32 = 65534;

impl Drop for Cluster {
    fn drop(&mut self) {
        let _ = self.stop();
    }
}
