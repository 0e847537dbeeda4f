use std::{collections::BTreeMap, fmt};

use serde::Serialize;
use serde_json::{Value, json};

use super::{OAuthSettings, SandboxSettings, Template};
use crate::identity::{Fingerprint, VarName};

/// How a server is launched or reached.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Transport {
    /// A child process.
    Stdio(Launch),
    /// An HTTP endpoint.
    Remote(Remote),
}

/// The `type` of a definition.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum TransportKind {
    /// `stdio`.
    Stdio,
    /// `sse`.
    Sse,
    /// `streamableHttp`.
    StreamableHttp,
}

/// Which HTTP transport a remote server speaks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum HttpProtocol {
    /// Streamable HTTP.
    #[default]
    StreamableHttp,
    /// The legacy HTTP+SSE transport.
    Sse,
    /// No `type` was given in our own format: SSE, else Streamable HTTP with a warning.
    SseFirst,
    /// No `type` was given in another host's format: Streamable HTTP, else SSE.
    StreamableHttpFirst,
}

/// The command of a local server. No shell reads it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Launch {
    pub(crate) command: Template,
    pub(crate) args: Vec<Template>,
    pub(crate) env: BTreeMap<String, Template>,
    pub(crate) cwd: Option<Template>,
    pub(crate) sandbox: Option<Box<SandboxSettings>>,
}

/// The address of a remote server.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Remote {
    pub(crate) protocol: HttpProtocol,
    pub(crate) url: Template,
    pub(crate) headers: BTreeMap<String, Template>,
    pub(crate) oauth: Option<Box<OAuthSettings>>,
}

impl Launch {
    /// Runs `command`, which is looked up in the `PATH` that the child gets.
    pub fn new(command: impl Into<Template>) -> Self {
        Self { command: command.into(), args: Vec::new(), env: BTreeMap::new(), cwd: None, sandbox: None }
    }

    /// Replaces the program.
    #[must_use]
    pub fn with_command(mut self, command: impl Into<Template>) -> Self {
        self.command = command.into();
        self
    }

    /// Replaces the arguments.
    #[must_use]
    pub fn with_args(mut self, args: impl IntoIterator<Item = impl Into<Template>>) -> Self {
        self.args = args.into_iter().map(Into::into).collect();
        self
    }

    /// Sets one environment variable.
    #[must_use]
    pub fn with_env(mut self, name: impl Into<String>, value: impl Into<Template>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    /// Removes one environment variable.
    #[must_use]
    pub fn without_env(mut self, name: &str) -> Self {
        self.env.remove(name);
        self
    }

    /// Sets the working directory.
    #[must_use]
    pub fn with_cwd(mut self, cwd: impl Into<Template>) -> Self {
        self.cwd = Some(cwd.into());
        self
    }

    /// Confines the server, or with `None` does not. A host that has no sandbox does not start a confined one.
    #[must_use]
    pub fn with_sandbox(mut self, sandbox: impl Into<Option<SandboxSettings>>) -> Self {
        self.sandbox = sandbox.into().map(Box::new);
        self
    }

    /// The program.
    pub fn command(&self) -> &Template {
        &self.command
    }

    /// The arguments.
    pub fn args(&self) -> &[Template] {
        &self.args
    }

    /// The server's own environment variables.
    pub fn env(&self) -> &BTreeMap<String, Template> {
        &self.env
    }

    /// The working directory, if it is not the default of the server's origin.
    pub fn cwd(&self) -> Option<&Template> {
        self.cwd.as_ref()
    }

    /// The sandbox that it asks for.
    pub fn sandbox(&self) -> Option<&SandboxSettings> {
        self.sandbox.as_deref()
    }
}

impl Remote {
    /// Reaches `url` over Streamable HTTP.
    pub fn new(url: impl Into<Template>) -> Self {
        let protocol = HttpProtocol::default();
        Self { protocol, url: url.into(), headers: BTreeMap::new(), oauth: None }
    }

    /// Replaces the address.
    #[must_use]
    pub fn with_url(mut self, url: impl Into<Template>) -> Self {
        self.url = url.into();
        self
    }

    /// Sets the HTTP transport.
    #[must_use]
    pub fn with_protocol(mut self, protocol: HttpProtocol) -> Self {
        self.protocol = protocol;
        self
    }

    /// Sets one request header.
    #[must_use]
    pub fn with_header(self, name: impl Into<String>, value: impl Into<Template>) -> Self {
        let name = name.into();
        let mut remote = self.without_header(&name);
        remote.headers.insert(name, value.into());
        remote
    }

    /// Removes one request header, in any letter case.
    #[must_use]
    pub fn without_header(mut self, name: &str) -> Self {
        self.headers.retain(|known, _| !known.eq_ignore_ascii_case(name));
        self
    }

    /// Sets the `oauth` block.
    #[must_use]
    pub fn with_oauth(mut self, oauth: OAuthSettings) -> Self {
        self.oauth = Some(Box::new(oauth));
        self
    }

    /// The HTTP transport.
    pub fn protocol(&self) -> HttpProtocol {
        self.protocol
    }

    /// The address.
    pub fn url(&self) -> &Template {
        &self.url
    }

    /// The request headers.
    pub fn headers(&self) -> &BTreeMap<String, Template> {
        &self.headers
    }

    /// The `oauth` block.
    pub fn oauth(&self) -> Option<&OAuthSettings> {
        self.oauth.as_deref()
    }

    /// The URL's origin; the whole template if a reference could decide the origin.
    fn origin(&self) -> String {
        let fixed = match self.url.parts() {
            [super::Part::Text(url)] => url::Url::parse(url).ok(),
            // The origin is closed off if text in place of the reference lands past it.
            [super::Part::Text(start), ..] => url::Url::parse(start).ok().filter(|url| {
                url::Url::parse(&format!("{start}@probe.invalid")).is_ok_and(|probe| probe.origin() == url.origin())
            }),
            _ => None,
        };
        fixed.map_or_else(|| self.url.as_str().to_owned(), |url| url.origin().ascii_serialization())
    }
}

impl Transport {
    /// The `type` that this is, or that is tried first.
    pub fn kind(&self) -> TransportKind {
        match self {
            Self::Stdio(_) => TransportKind::Stdio,
            Self::Remote(remote) => match remote.protocol {
                HttpProtocol::Sse | HttpProtocol::SseFirst => TransportKind::Sse,
                HttpProtocol::StreamableHttp | HttpProtocol::StreamableHttpFirst => TransportKind::StreamableHttp,
            },
        }
    }

    /// The variables that connecting reads, sorted, each once.
    pub fn variables(&self) -> Vec<VarName> {
        let mut names: Vec<_> = self.templates().into_iter().flat_map(Template::variables).cloned().collect();
        names.sort();
        names.dedup();
        names
    }

    /// Changes when the server must be launched or reached in another way.
    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of_json(self.meaning())
    }

    /// Changes when resolved values would go elsewhere: to another command, other arguments or
    /// another URL origin.
    pub fn destination(&self) -> Fingerprint {
        Fingerprint::of_json(match self {
            Self::Stdio(launch) => json!([launch.command.as_str(), sources(&launch.args)]),
            Self::Remote(remote) => json!(remote.origin()),
        })
    }

    pub(crate) fn templates(&self) -> Vec<&Template> {
        match self {
            Self::Stdio(Launch { command, args, env, cwd, sandbox: _ }) => {
                [command].into_iter().chain(args).chain(env.values()).chain(cwd).collect()
            }
            Self::Remote(Remote { url, headers, oauth, .. }) => {
                let oauth = oauth.iter().flat_map(|oauth| oauth.templates());
                [url].into_iter().chain(headers.values()).chain(oauth).collect()
            }
        }
    }

    /// What fingerprints are taken of. They are stored: a new field may appear only when it is set.
    pub(crate) fn meaning(&self) -> Value {
        match self {
            Self::Stdio(Launch { command, args, env, cwd, sandbox }) => {
                let env: BTreeMap<_, _> = env.iter().map(|(k, v)| (k, stored_spelling(v, ":-"))).collect();
                let mut meaning = json!({
                    "command": command.as_str(),
                    "args": sources(args),
                    "env": env,
                    "cwd": cwd.as_ref().map(Template::as_str),
                });
                if let Some(sandbox) = sandbox {
                    meaning["sandbox"] = sandbox.written();
                }
                meaning
            }
            Self::Remote(Remote { protocol: _, url, headers, oauth }) => {
                let headers: BTreeMap<_, _> =
                    headers.iter().map(|(k, v)| (k.to_ascii_lowercase(), stored_spelling(v, ""))).collect();
                json!({
                    "type": self.kind(),
                    "url": url.as_str(),
                    "headers": headers,
                    "oauth": oauth.as_ref().map(|oauth| oauth.meaning()),
                })
            }
        }
    }
}

/// Fingerprints of Codex's optional variables and headers are stored in these spellings. Whether a
/// value is optional has no bearing on where it goes.
fn stored_spelling(template: &Template, ending: &str) -> String {
    match template.parts() {
        [super::Part::OptionalEnv(name)] => format!("${{env:{name}{ending}}}"),
        _ => template.as_str().to_owned(),
    }
}

fn sources(templates: &[Template]) -> Vec<&str> {
    templates.iter().map(Template::as_str).collect()
}

impl From<Launch> for Transport {
    fn from(launch: Launch) -> Self {
        Self::Stdio(launch)
    }
}

impl From<Remote> for Transport {
    fn from(remote: Remote) -> Self {
        Self::Remote(remote)
    }
}

impl fmt::Display for TransportKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Stdio => "stdio",
            Self::Sse => "sse",
            Self::StreamableHttp => "streamableHttp",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn same_destination(a: &str, b: &str) -> bool {
        let destination = |url| Transport::from(Remote::new(url)).destination();
        destination(a) == destination(b)
    }

    #[test]
    fn a_destination_is_the_origin_unless_a_reference_could_decide_it() {
        assert!(same_destination("https://a.test/v1", "https://A.test:443/v2?k=${env:K}"));
        assert!(!same_destination("https://a.test/", "https://b.test/"));
        assert!(!same_destination("https://a.test/", "https://a.test${env:X:-.b.test}/"));
        assert!(!same_destination("https://a.test${env:X}/", "https://a.test${env:X}@b.test/"));
    }
}
