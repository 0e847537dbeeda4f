use mcp_config::{Origin, SandboxSettings, Transport};
use serde::{Deserialize, Deserializer, de::Error as _};

use super::servers::{Destination, Entry, Lists};
use crate::{Effect, Mode, PermissionRule, ServerFacts};

/// An administrator's policy, which neither the user nor a repository can loosen. The default forbids nothing.
///
/// ```
/// use mcp_policy::{ManagedPolicy, Mode};
///
/// let json = r#"{ "deniedMcpServers": [{ "serverUrl": "http://*" }], "maxMode": "auto" }"#;
/// let policy: ManagedPolicy = serde_json::from_str(json)?;
/// assert_eq!(policy.max_mode(), Mode::Auto);
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ManagedPolicy {
    /// A server must pass each.
    lists: Vec<Lists>,
    max_mode: Option<Mode>,
    rules: Vec<PermissionRule>,
    forbids_repositories: bool,
    forbids_marketplace: bool,
    /// Each with the only origin that it is for, if there is one.
    sandboxes: Vec<(Option<Origin>, SandboxSettings)>,
    unreadable: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, expecting = "a managed policy")]
struct Written {
    #[serde(default, deserialize_with = "not_null")]
    allowed_mcp_servers: Option<Vec<Entry>>,
    #[serde(default)]
    denied_mcp_servers: Vec<Entry>,
    #[serde(default, deserialize_with = "not_null")]
    max_mode: Option<Mode>,
    #[serde(default, deserialize_with = "not_null")]
    allow_repository_servers: Option<bool>,
    #[serde(default, deserialize_with = "not_null")]
    allow_marketplace: Option<bool>,
    #[serde(default)]
    rules: Vec<PermissionRule>,
    #[serde(default, deserialize_with = "not_null")]
    required_sandbox: Option<SandboxSettings>,
    #[serde(default, deserialize_with = "not_null")]
    required_repository_sandbox: Option<SandboxSettings>,
}

/// `null` could mean "none" as well as "no limit".
fn not_null<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<Option<T>, D::Error> {
    T::deserialize(from).map(Some)
}

impl<'de> Deserialize<'de> for ManagedPolicy {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let written = Written::deserialize(from)?;
        if written.rules.iter().any(|rule| rule.effect() == Effect::Allow) {
            return Err(D::Error::custom("a managed rule can only deny or ask; remove the allow rule"));
        }
        let sandboxes =
            [(None, written.required_sandbox), (Some(Origin::Workspace), written.required_repository_sandbox)];
        Ok(Self {
            sandboxes: sandboxes.into_iter().filter_map(|(origin, settings)| Some((origin, settings?))).collect(),
            lists: vec![Lists { allowed: written.allowed_mcp_servers, denied: written.denied_mcp_servers }],
            max_mode: written.max_mode,
            rules: written.rules,
            forbids_repositories: written.allow_repository_servers == Some(false),
            forbids_marketplace: written.allow_marketplace == Some(false),
            unreadable: None,
        })
    }
}

impl ManagedPolicy {
    /// The keys of its JSON.
    #[doc(hidden)]
    pub const KEYS: &[&str] = &[
        "allowedMcpServers",
        "deniedMcpServers",
        "maxMode",
        "allowRepositoryServers",
        "allowMarketplace",
        "rules",
        "requiredSandbox",
        "requiredRepositorySandbox",
    ];

    /// Stands for a policy that exists and cannot be read, for this cause. It forbids everything.
    pub fn unreadable(cause: impl Into<String>) -> Self {
        Self { unreadable: Some(cause.into()), ..Self::default() }
    }

    /// Forbids whatever either forbids.
    #[must_use]
    pub fn and(mut self, other: Self) -> Self {
        self.lists.extend(other.lists);
        self.rules.extend(other.rules);
        self.sandboxes.extend(other.sandboxes);
        self.max_mode = self.max_mode.into_iter().chain(other.max_mode).reduce(Mode::stricter);
        self.forbids_repositories |= other.forbids_repositories;
        self.forbids_marketplace |= other.forbids_marketplace;
        self.unreadable = self.unreadable.or(other.unreadable);
        self
    }

    /// Confines the local servers of this origin, or of any.
    #[doc(hidden)]
    #[must_use]
    pub fn requiring_sandbox(mut self, origin: Option<Origin>, settings: SandboxSettings) -> Self {
        self.sandboxes.push((origin, settings));
        self
    }

    /// The sandboxes that a local server of this origin must stay within.
    pub fn required_sandboxes(&self, origin: Origin) -> impl Iterator<Item = &SandboxSettings> {
        self.sandboxes.iter().filter(move |(only, _)| only.is_none_or(|only| only == origin)).map(|(_, it)| it)
    }

    /// The freest mode. A freer choice acts as this one.
    pub fn max_mode(&self) -> Mode {
        self.max_mode.unwrap_or(Mode::FullAccess)
    }

    /// Its deny and ask rules.
    pub fn rules(&self) -> &[PermissionRule] {
        &self.rules
    }

    /// Whether servers may be searched for and installed from a registry.
    pub fn allows_marketplace(&self) -> bool {
        !self.forbids_marketplace && self.unreadable.is_none()
    }

    pub(crate) fn forbids_everything(&self) -> Option<String> {
        self.unreadable.as_ref().map(|cause| format!("it cannot be read, so it forbids everything: {cause}"))
    }

    /// Why it forbids a server. Without a destination, only what no values of its variables could change.
    #[doc(hidden)]
    pub fn forbids(&self, server: &ServerFacts, destination: Option<&Destination<'_>>) -> Option<String> {
        if self.unreadable.is_some() || server.is_host() {
            self.forbids_everything()
        } else if self.forbids_repositories && server.id().origin() == Origin::Workspace {
            Some("it allows no server of a repository".into())
        } else {
            let is_local = matches!(server.definition().transport(), Transport::Stdio(_));
            self.lists.iter().find_map(|lists| lists.forbid(server.id().name().as_str(), is_local, destination))
        }
    }
}
