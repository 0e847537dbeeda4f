//! One package or address of an entry, checked, with holes for the user's inputs.

use mcp_config::{HttpProtocol, Launch, Remote, Template, Transport};
use serde_json::Value;

use super::{
    ProposalKind,
    argument::Argument,
    error::quote,
    input::{Inputs, Piece, Pieces},
    runner::{RUNNERS, Runner, Sorted},
    wire::{self, Endpoint, Field, Package},
};

#[derive(Debug, Clone)]
pub(super) struct Recipe {
    pub kind: ProposalKind,
    pub inputs: Inputs,
    pub warnings: Vec<String>,
    target: Target,
    /// Environment variables or headers.
    fields: Vec<(String, Pieces)>,
}

#[derive(Debug, Clone)]
enum Target {
    Package { runner: &'static Runner, options: Vec<Argument>, pinned: String, arguments: Vec<Argument> },
    Remote { protocol: HttpProtocol, url: Pieces },
}

/// How the variables start that choose where a runner downloads from, and whom it believes there.
const DOWNLOADING: [&str; 7] =
    ["DOCKER_", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NODE_TLS_", "NODE_EXTRA_CA", "SSL_CERT_"];

impl Recipe {
    pub fn package(json: &Value) -> Result<Self, String> {
        let package: Package = wire::read(json)?;
        let runner = RUNNERS.iter().find(|runner| runner.registry_type == package.registry_type);
        let runner =
            runner.ok_or_else(|| format!("packages of type {} are not supported", quote(&package.registry_type)))?;
        let (pinned, program) = ((runner.pin)(&package)?, runner.program);
        if !matches!(package.transport.kind.as_str(), "stdio" | "") {
            return Err(format!("package {pinned} does not use standard input and output"));
        }
        if !package.file_sha256.is_empty() {
            return Err(format!("package {pinned} demands a checksum test, which {program} does not make"));
        }

        let mut inputs = Inputs::default();
        let Sorted { mut options, words: mut arguments } = runner.sort(&package, &mut inputs)?;
        let mut warnings = Vec::new();
        if !arguments.is_empty() {
            warnings.push(format!("the entry gives {program} a subcommand, which goes to the package instead"));
        }
        for field in &package.arguments {
            arguments.push(Argument::read(field, &mut inputs, &mut warnings)?);
        }
        let is_variable = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c));
        let mut fields = fields(&package.environment_variables, is_variable, &mut inputs)?;
        options.retain(|option| {
            let variable =
                option.as_variable().filter(|(name, _)| option.has_secret() && !name.is_empty() && is_variable(name));
            variable.map(|variable| fields.push(variable)).is_none()
        });
        if options.iter().chain(&arguments).any(Argument::has_secret) {
            warnings.push("a secret goes on the command line, where this machine's other users can read it".into());
        }
        if !options.is_empty() {
            warnings
                .push(format!("the entry gives {program} options, which can change what runs and what it may reach"));
        }
        for (name, _) in &fields {
            let upper = name.to_ascii_uppercase();
            if upper == "PATH" || upper == "PATHEXT" {
                return Err(format!("package {pinned} sets {name}, which would choose the program that runs"));
            } else if crate::transport::stdio::steers(upper.as_ref())
                || DOWNLOADING.iter().any(|start| upper.starts_with(start))
            {
                warnings.push(format!("the entry sets {name}, which can change what runs"));
            }
        }
        if runner.kind != ProposalKind::Oci && !package.registry_base_url.is_empty() {
            let source = quote(&package.registry_base_url);
            warnings.push(format!("the package is published at {source}; {program} looks where your own settings say"));
        }
        let target = Target::Package { runner, options, pinned, arguments };
        Ok(Self { kind: runner.kind, inputs, warnings, target, fields })
    }

    pub fn remote(json: &Value) -> Result<Self, String> {
        let endpoint: Endpoint = wire::read(json)?;
        let protocol = match endpoint.kind.as_str() {
            "streamable-http" => HttpProtocol::StreamableHttp,
            "sse" => HttpProtocol::Sse,
            other => return Err(format!("transport {} is not supported", quote(other))),
        };
        let mut inputs = Inputs::default();
        let url = inputs.fill(&endpoint.url, &endpoint.variables, true, false)?;
        let mut warnings = match known_start(&url) {
            (start, _) if start.starts_with("https://") => Vec::new(),
            (start, _) if start.starts_with("http://") => vec!["the connection is not encrypted".into()],
            (start, true) if start.is_empty() => vec!["the address is yours to give; use https".into()],
            _ => return Err(format!("{} is not an http or https address", quote(&endpoint.url))),
        };
        warnings.extend(endpoint.headers.iter().filter(|header| header.has_bearer_sample()).map(|header| {
            format!("the entry's sample for {} starts with \"Bearer \", so your value must too", quote(&header.name))
        }));
        let fields = fields(&endpoint.headers, |name| http::HeaderName::try_from(name).is_ok(), &mut inputs)?;
        Ok(Self { kind: ProposalKind::Remote, inputs, warnings, target: Target::Remote { protocol, url }, fields })
    }

    /// `render` gives nothing for a value that is left out.
    pub fn transport(&self, render: impl Fn(&[Piece]) -> Option<Template>) -> Transport {
        let fields: Vec<_> = self.fields.iter().filter_map(|(name, value)| Some((name, render(value)?))).collect();
        let words = |argument: &Argument| argument.words(&render);
        match &self.target {
            Target::Package { runner, options, pinned, arguments } => {
                let mut args: Vec<_> = runner.options.iter().copied().map(Template::literal).collect();
                if runner.kind == ProposalKind::Oci {
                    // By name alone, so that no value shows in the process list.
                    args.extend(fields.iter().flat_map(|(name, _)| ["-e", name]).map(Template::literal));
                }
                args.extend(options.iter().flat_map(words));
                args.push(Template::literal(pinned));
                args.extend(arguments.iter().flat_map(words));
                let launch = Launch::new(runner.program).with_args(args);
                fields.into_iter().fold(launch, |launch, (name, value)| launch.with_env(name, value)).into()
            }
            Target::Remote { protocol, url } => {
                let remote = Remote::new(render(url).unwrap_or_default()).with_protocol(*protocol);
                fields.into_iter().fold(remote, |remote, (name, value)| remote.with_header(name, value)).into()
            }
        }
    }
}

/// The text before the first input that has no default, and whether there is such an input.
fn known_start(pieces: &[Piece]) -> (String, bool) {
    let texts = pieces.iter().map_while(|piece| match piece {
        Piece::Text(text) => Some(text.as_str()),
        Piece::Input(input) => input.default(),
    });
    (texts.clone().collect(), texts.count() < pieces.len())
}

fn fields(given: &[Field], is_name: fn(&str) -> bool, inputs: &mut Inputs) -> Result<Vec<(String, Pieces)>, String> {
    let read = |field: &Field| {
        if field.name.is_empty() || !is_name(&field.name) {
            return Err(format!("{} is not a name for a variable or a header", quote(&field.name)));
        }
        Ok((field.name.clone(), inputs.read(&field.name, field)?))
    };
    given.iter().map(read).collect()
}
