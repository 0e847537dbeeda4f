//! A definition in our own format.

use std::{collections::BTreeMap, path::Path, time::Duration};

use serde_json::{Value, json};

use super::{Field, read_one};
use crate::{
    definition::{Diagnostic, Grant, HttpProtocol, OAuthSettings, ServerDefinition, Template, ToolPatterns, Transport},
    format::document::{Document, Node},
};

/// Every field that is ever written, in order, with its value unless that is the default.
pub(crate) fn written_fields(server: &ServerDefinition) -> Vec<(Field, Option<Value>)> {
    let (launch, remote) = match &server.transport {
        Transport::Stdio(launch) => (Some(launch), None),
        Transport::Remote(remote) => (None, Some(remote)),
    };
    let protocol = remote.map(|remote| remote.protocol);
    let kind = protocol.filter(|it| *it != HttpProtocol::SseFirst);
    let falls_back = protocol == Some(HttpProtocol::StreamableHttpFirst);
    let args = launch.map(|it| &it.args).filter(|args| !args.is_empty());
    let timeout = Some(server.timeout).filter(|it| *it != ServerDefinition::DEFAULT_TIMEOUT);
    let any = |tools: &ToolPatterns| (!tools.is_empty()).then(|| list(tools));
    vec![
        (Field::Description, server.description().map(Value::from)),
        (Field::Type, kind.map(|_| json!(server.transport.kind()))),
        (Field::Command, launch.map(|it| text(&it.command))),
        (Field::Args, args.map(|it| it.iter().map(text).collect())),
        (Field::Env, launch.and_then(|it| map(&it.env))),
        (Field::Cwd, launch.and_then(|it| it.cwd().map(text))),
        (Field::Sandbox, launch.and_then(|it| Some(it.sandbox()?.written()))),
        (Field::Url, remote.map(|it| text(&it.url))),
        (Field::SseFallback, falls_back.then_some(json!(true))),
        (Field::Headers, remote.and_then(|it| map(&it.headers))),
        (Field::OAuth, remote.and_then(|it| oauth(it.oauth()?))),
        (Field::Timeout, timeout.map(seconds)),
        (Field::StartTimeout, server.start_timeout.map(seconds)),
        (Field::Roots, (!server.offers_roots).then_some(json!(false))),
        (Field::Disabled, server.disabled.then_some(json!(true))),
        (Field::AutoApprove, any(&server.auto_approve)),
        (Field::NeverAutoApprove, any(&server.never_auto_approve)),
        (Field::EnabledTools, server.enabled_tools().map(list)),
        (Field::DisabledTools, any(&server.disabled_tools)),
    ]
}

/// What `server` would load as once it is written, or why it would not load.
pub(crate) fn check_written(path: &Path, server: &ServerDefinition) -> Result<ServerDefinition, Diagnostic> {
    let members = written_fields(server)
        .into_iter()
        .filter_map(|(field, value)| Some((0, field.key().to_owned(), Node::from_json(&value?))));
    let document = Document::new(path, "");
    read_one(&document, server.name.as_str(), &Node::map(0, members))
}

fn text(template: &Template) -> Value {
    template.as_str().into()
}

fn list(tools: &ToolPatterns) -> Value {
    tools.iter().collect()
}

fn map(values: &BTreeMap<String, Template>) -> Option<Value> {
    let members = values.iter().map(|(name, value)| (name, text(value)));
    (!values.is_empty()).then(|| members.collect())
}

fn seconds(duration: Duration) -> Value {
    match duration.subsec_nanos() {
        0 => duration.as_secs().into(),
        _ => duration.as_secs_f64().into(),
    }
}

fn oauth(oauth: &OAuthSettings) -> Option<Value> {
    let mut block = json!({
        "grant": (oauth.grant == Grant::ClientCredentials).then_some("clientCredentials"),
        "clientId": oauth.client_id().map(text),
        "clientSecret": oauth.client_secret().map(text),
        "privateKey": oauth.private_key().map(text),
        "signingAlgorithm": oauth.signing_algorithm,
        "clientMetadataUrl": oauth.client_metadata_url,
        "scopes": Some(&oauth.scopes).filter(|scopes| !scopes.is_empty()),
        "callbackPort": oauth.callback_port,
        "redirectUri": oauth.redirect_uri,
        "resource": oauth.resource.written(),
    });
    let members = block.as_object_mut()?;
    members.retain(|_, value| !value.is_null());
    (!members.is_empty()).then_some(block)
}
