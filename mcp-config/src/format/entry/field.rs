//! What each dialect calls the fields of an entry.

use crate::format::Dialect;

/// What a key of an entry means.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Field {
    Name,
    Description,
    Type,
    /// A type, or a map with the transport's fields.
    Transport,
    Command,
    Args,
    Env,
    Cwd,
    Sandbox,
    Url,
    SseFallback,
    Headers,
    OAuth,
    Timeout,
    StartTimeout,
    Roots,
    Disabled,
    Enabled,
    AutoApprove,
    NeverAutoApprove,
    EnabledTools,
    DisabledTools,
    /// A URL that is known to be Streamable HTTP.
    HttpUrl,
    /// Names of variables to pass on.
    EnvNames,
    /// Headers, each with the name of the variable that holds its value.
    HeaderNames,
    BearerToken,
    BearerTokenName,
    Scopes,
    StartTimeoutMs,
    /// Grants approval in a way that a definition cannot hold.
    Approval,
    /// Reads a file or runs a program to get values.
    Helper,
    /// VS Code's way to ask for a sandbox.
    SandboxSwitch,
    /// Means nothing to any host's connection.
    Inert,
}

/// The keys of our own format; a field is written with its first.
const OWN: [(&str, Field); 25] = [
    ("name", Field::Name),
    ("description", Field::Description),
    ("type", Field::Type),
    ("transportType", Field::Type),
    ("transport", Field::Transport),
    ("command", Field::Command),
    ("args", Field::Args),
    ("env", Field::Env),
    ("cwd", Field::Cwd),
    ("sandbox", Field::Sandbox),
    ("url", Field::Url),
    ("sseFallback", Field::SseFallback),
    ("headers", Field::Headers),
    ("oauth", Field::OAuth),
    ("timeout", Field::Timeout),
    ("startTimeout", Field::StartTimeout),
    ("roots", Field::Roots),
    ("disabled", Field::Disabled),
    ("enabled", Field::Enabled),
    ("autoApprove", Field::AutoApprove),
    ("alwaysAllow", Field::AutoApprove),
    ("disabledAutoApprove", Field::NeverAutoApprove),
    ("enabledTools", Field::EnabledTools),
    ("disabledTools", Field::DisabledTools),
    ("$schema", Field::Inert),
];

/// The keys of our own `oauth` block.
pub(crate) const OAUTH_KEYS: [&str; 10] = [
    "grant",
    "clientId",
    "clientSecret",
    "privateKey",
    "signingAlgorithm",
    "clientMetadataUrl",
    "scopes",
    "callbackPort",
    "redirectUri",
    "resource",
];

impl Field {
    pub fn of(key: &str, dialect: Dialect) -> Option<Self> {
        use Dialect::{Codex, Cursor, Gemini, Opencode, VsCode, Windsurf, Zed};
        Some(match (dialect, key) {
            (_, "trust" | "default_tools_approval_mode") | (Codex, "tools") => Self::Approval,
            (_, "envFile" | "headersHelper" | "http_headers_helper") => Self::Helper,
            (_, "sandboxEnabled") => Self::SandboxSwitch,
            (Cursor, "auth") => Self::OAuth,
            (Windsurf, "serverUrl") => Self::Url,
            (Gemini, "httpUrl") => Self::HttpUrl,
            (Gemini, "includeTools") | (Codex, "enabled_tools") => Self::EnabledTools,
            (Gemini, "excludeTools") | (Codex, "disabled_tools") => Self::DisabledTools,
            (Codex, "env_vars") => Self::EnvNames,
            (Codex, "http_headers") => Self::Headers,
            (Codex, "env_http_headers") => Self::HeaderNames,
            (Codex, "bearer_token") => Self::BearerToken,
            (Codex, "bearer_token_env_var") => Self::BearerTokenName,
            (Codex, "scopes") => Self::Scopes,
            (Codex, "tool_timeout_sec") => Self::Timeout,
            (Codex, "startup_timeout_sec") => Self::StartTimeout,
            (Codex, "startup_timeout_ms") => Self::StartTimeoutMs,
            (Opencode, "environment") => Self::Env,
            (Zed, "source") | (Opencode, "codemode" | "pool") | (VsCode, "gallery" | "version") => Self::Inert,
            _ => return OWN.iter().find(|(own, _)| *own == key).map(|it| it.1),
        })
    }

    /// The key that our own format writes.
    pub fn key(self) -> &'static str {
        let own = OWN.iter().find(|(_, field)| *field == self);
        own.map_or("", |(key, _)| key)
    }

    pub(super) fn own_keys() -> impl Iterator<Item = &'static str> {
        OWN.iter().map(|(key, _)| *key)
    }

    pub(super) fn is_for_stdio(self) -> bool {
        matches!(
            self,
            Self::Command | Self::Args | Self::Env | Self::Cwd | Self::EnvNames | Self::Sandbox | Self::SandboxSwitch
        )
    }

    pub(super) fn is_for_remote(self) -> bool {
        matches!(
            self,
            Self::Url
                | Self::HttpUrl
                | Self::SseFallback
                | Self::Headers
                | Self::HeaderNames
                | Self::BearerToken
                | Self::BearerTokenName
                | Self::OAuth
                | Self::Scopes
        )
    }

    /// Whether it says how the server is launched or reached.
    pub fn is_for_transport(self) -> bool {
        self == Self::Type || self.is_for_stdio() || self.is_for_remote()
    }
}

/// The known key that `key` is probably a slip for.
pub(super) fn near_match<'a>(key: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    if key.len() > 40 {
        return None;
    }
    let plain = |key: &str| key.replace(['_', '-', ' '], "").to_lowercase();
    let key = plain(key);
    let key = match key.as_str() {
        "arguments" | "argv" => "args",
        "environment" | "envvars" => "env",
        "cmd" | "executable" | "program" => "command",
        "serverurl" | "httpurl" | "baseurl" | "endpoint" => "url",
        "workingdirectory" | "workingdir" | "workdir" => "cwd",
        "httpheaders" => "headers",
        "includetools" => "enabledtools",
        "excludetools" => "disabledtools",
        key => key,
    };
    known
        .map(|known| (strsim::osa_distance(key, &plain(known)), known))
        .filter(|(distance, known)| *distance <= 1 + known.len() / 7)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, known)| known)
}
