use std::collections::BTreeSet;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error as _};
use serde_json::{Value, json};

use super::{DomainPattern, SandboxPath};

/// The `sandbox` of a definition. The default, which a file writes as `true`, grants nothing.
///
/// ```
/// use mcp_config::{Launch, SandboxPath, SandboxSettings};
///
/// let settings = SandboxSettings::default().with_allow_write(SandboxPath::workspace());
/// let launch = Launch::new("docs-server").with_sandbox(settings.with_allowed_domain("*.example.com".parse()?));
/// # Ok::<(), mcp_config::InvalidSandboxEntry>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct SandboxSettings {
    pub(crate) filesystem: Filesystem,
    pub(crate) network: Network,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Filesystem {
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub allow_write: BTreeSet<SandboxPath>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub deny_read: BTreeSet<SandboxPath>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub deny_write: BTreeSet<SandboxPath>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Network {
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub allowed_domains: BTreeSet<DomainPattern>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub denied_domains: BTreeSet<DomainPattern>,
}

/// Why text is no [`SandboxPath`] or [`DomainPattern`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidSandboxEntry {
    /// It is empty, or reads a variable.
    #[error("a sandbox path is absolute, or starts with ~/ or ${{workspaceFolder}}, and reads no other variable")]
    Path,
    /// It has a wildcard.
    #[error("a sandbox path names one file or one whole folder, with no wildcard")]
    Glob,
    /// It is no host.
    #[error("a domain is written as host, *.host or host:port, with no scheme and no path")]
    Domain,
}

impl SandboxSettings {
    /// Adds a path that can be written.
    #[must_use]
    pub fn with_allow_write(mut self, path: SandboxPath) -> Self {
        self.filesystem.allow_write.insert(path);
        self
    }

    /// Adds a path that can be neither read nor written.
    #[must_use]
    pub fn with_deny_read(mut self, path: SandboxPath) -> Self {
        self.filesystem.deny_read.insert(path);
        self
    }

    /// Adds a path that cannot be written, even inside an allowed one.
    #[must_use]
    pub fn with_deny_write(mut self, path: SandboxPath) -> Self {
        self.filesystem.deny_write.insert(path);
        self
    }

    /// Adds a destination that can be reached.
    #[must_use]
    pub fn with_allowed_domain(mut self, domain: DomainPattern) -> Self {
        self.network.allowed_domains.insert(domain);
        self
    }

    /// Adds a destination that cannot be reached, even if it is allowed too.
    #[must_use]
    pub fn with_denied_domain(mut self, domain: DomainPattern) -> Self {
        self.network.denied_domains.insert(domain);
        self
    }

    /// `filesystem.allowWrite`.
    pub fn allow_write(&self) -> &BTreeSet<SandboxPath> {
        &self.filesystem.allow_write
    }

    /// `filesystem.denyRead`.
    pub fn deny_read(&self) -> &BTreeSet<SandboxPath> {
        &self.filesystem.deny_read
    }

    /// `filesystem.denyWrite`.
    pub fn deny_write(&self) -> &BTreeSet<SandboxPath> {
        &self.filesystem.deny_write
    }

    /// `network.allowedDomains`.
    pub fn allowed_domains(&self) -> &BTreeSet<DomainPattern> {
        &self.network.allowed_domains
    }

    /// `network.deniedDomains`.
    pub fn denied_domains(&self) -> &BTreeSet<DomainPattern> {
        &self.network.denied_domains
    }

    /// As a file has it. Fingerprints are taken of this.
    pub(crate) fn written(&self) -> Value {
        let parts = [("filesystem", json!(self.filesystem)), ("network", json!(self.network))];
        let filled = parts.into_iter().filter(|(_, part)| *part != json!({}));
        if *self == Self::default() { true.into() } else { filled.collect() }
    }
}

impl Serialize for SandboxSettings {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.written().serialize(to)
    }
}

impl<'de> Deserialize<'de> for SandboxSettings {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        #[derive(Default, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        struct Written {
            filesystem: Filesystem,
            network: Network,
        }

        let Written { filesystem, network } = match Value::deserialize(from)? {
            Value::Bool(true) => Written::default(),
            map @ Value::Object(_) => Written::deserialize(map).map_err(D::Error::custom)?,
            _ => return Err(D::Error::custom("a sandbox is true, or a map with filesystem and network")),
        };
        Ok(Self { filesystem, network })
    }
}
