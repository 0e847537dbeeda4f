use std::{collections::BTreeMap, ffi::OsString, fmt, time::Duration};

/// Limits, the children's environment, and network settings, for all of a host's servers.
///
/// ```
/// use mcp_client::connection::ConnectionOptions;
///
/// let desktop = ConnectionOptions::default().with_login_shell_path(true).with_child_env("NO_COLOR", "1");
/// ```
#[derive(Clone)]
#[must_use]
pub struct ConnectionOptions {
    pub(crate) start_timeout: Duration,
    pub(crate) message_bytes: usize,
    pub(crate) list_items: usize,
    pub(crate) list_pages: usize,
    pub(crate) output_lines: usize,
    pub(crate) output_line_chars: usize,
    pub(crate) timeout_multiple: u32,
    pub(crate) child_env: BTreeMap<OsString, OsString>,
    pub(crate) headers: BTreeMap<String, String>,
    pub(crate) login_shell_path: bool,
    pub(crate) roots: bool,
    #[cfg(feature = "http")]
    pub(crate) extra_ca: Vec<Vec<u8>>,
}

impl Default for ConnectionOptions {
    fn default() -> Self {
        Self {
            start_timeout: Duration::from_mins(2),
            message_bytes: 32 * 1024 * 1024,
            list_items: 10_000,
            list_pages: 1_000,
            output_lines: 200,
            output_line_chars: 2_000,
            timeout_multiple: 10,
            child_env: BTreeMap::new(),
            headers: BTreeMap::new(),
            login_shell_path: false,
            roots: true,
            #[cfg(feature = "http")]
            extra_ca: Vec::new(),
        }
    }
}

impl ConnectionOptions {
    /// Limits the start of a server whose definition sets no limit: two minutes by default, since a
    /// first `npx` or `uvx` run downloads.
    pub fn with_start_timeout(mut self, timeout: Duration) -> Self {
        self.start_timeout = timeout;
        self
    }

    /// Limits one message from a server: 32 MiB by default.
    pub fn with_message_limit(mut self, bytes: usize) -> Self {
        self.message_bytes = bytes;
        self
    }

    /// Limits a list of tools, resources or prompts: 10,000 items and 1,000 pages by default.
    pub fn with_list_limit(mut self, items: usize, pages: usize) -> Self {
        (self.list_items, self.list_pages) = (items, pages);
        self
    }

    /// Limits a server's recent output: 200 lines of 2,000 characters by default.
    pub fn with_output_limit(mut self, lines: usize, characters: usize) -> Self {
        (self.output_lines, self.output_line_chars) = (lines, characters);
        self
    }

    /// Lets progress stretch a request to this many times its timeout: 10 by default.
    pub fn with_progress_limit(mut self, times_the_timeout: u32) -> Self {
        self.timeout_multiple = times_the_timeout.max(1);
        self
    }

    /// Gives every local server this variable. A server's own `env` wins over it.
    pub fn with_child_env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.child_env.insert(name.into(), value.into());
        self
    }

    /// Sends every remote server this header, so put no secret in it. A server's own `headers` win over it.
    pub fn with_header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.insert(name.into(), value.into());
        self
    }

    /// Gives local servers the `PATH` of the user's login shell, which a program that was started
    /// from a desktop lacks. It has no effect on Windows.
    pub fn with_login_shell_path(mut self, on: bool) -> Self {
        self.login_shell_path = on;
        self
    }

    /// Sets whether servers are told the workspace roots. By default they are.
    pub fn with_roots(mut self, on: bool) -> Self {
        self.roots = on;
        self
    }

    /// Trusts the certificates of this PEM bundle, besides the operating system's.
    #[cfg(feature = "http")]
    pub fn with_ca_certificates(mut self, pem: impl Into<Vec<u8>>) -> Self {
        self.extra_ca.push(pem.into());
        self
    }
}

impl fmt::Debug for ConnectionOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ConnectionOptions")
            .field("message_bytes", &self.message_bytes)
            .field("child_env", &self.child_env.keys())
            .finish_non_exhaustive()
    }
}
