//! `initialize` or `server/discover`. Only the version must make sense, so that one odd field
//! elsewhere cannot fail a server.

use mcp_config::App;
use serde_json::{Value, json};

use super::{
    Deadline, Request,
    attempt::{Attempt, Era},
    exchange::Exchange,
    message::{DISCOVER, INITIALIZE, notification},
};
use crate::{
    protocol::{ServerInfo, Version, code},
    transport::{RequestError, RequestFailure},
};

/// The start's own timeout bounds this.
pub(super) async fn shake_hands(exchange: &Exchange, app: &App, attempt: Attempt) -> Result<ServerInfo, RequestError> {
    let (shared, era) = (exchange.shared(), attempt.protocol.era);
    let client = json!({ "name": app.name(), "title": app.title(), "version": app.version() });
    let capabilities = exchange.dispatcher.responder.handler.capabilities(era);
    let adopt = |version: Version| {
        shared.version.get_or_init(|| version);
        if !version.has_initialize() {
            let fields = [
                ("protocolVersion", &json!(version.as_str())),
                ("clientInfo", &client),
                ("clientCapabilities", &capabilities),
            ];
            let meta = fields.map(|(name, value)| (format!("io.modelcontextprotocol/{name}"), value.clone()));
            exchange.dispatcher.composer.meta.get_or_init(|| meta.into_iter().collect());
        }
    };
    let (reply, version) = match era {
        Era::Legacy => {
            let offer = attempt.offer.unwrap_or(Version::NEWEST_WITH_INITIALIZE).as_str();
            let offer = json!({ "protocolVersion": offer, "capabilities": capabilities, "clientInfo": client });
            let reply = send(exchange, INITIALIZE, offer).await?;
            // A server may answer with a version that has no `initialize`.
            let version = choose(exchange, Version::all(), std::slice::from_ref(&reply["protocolVersion"]))?;
            adopt(version);
            exchange.notify(notification("notifications/initialized", None)).await?;
            (reply, version)
        }
        Era::Modern => {
            adopt(Version::NEWEST);
            (discover(exchange).await?, Version::NEWEST)
        }
    };
    let mut info = shared.mask_json(reply);
    info["protocolVersion"] = version.as_str().into();
    if info["serverInfo"].is_null() {
        info["serverInfo"] = info["_meta"]["io.modelcontextprotocol/serverInfo"].clone();
    }
    if shared.is_modern() && info["capabilities"].get("logging").is_some() {
        exchange.dispatcher.composer.log_level.get_or_init(|| "info");
    }
    Ok(ServerInfo(info))
}

async fn discover(exchange: &Exchange) -> Result<Value, RequestError> {
    let has_ours = |theirs: &Value| choose(exchange, [Version::NEWEST], theirs.as_array().map_or(&[], Vec::as_slice));
    let reply = match send(exchange, DISCOVER, json!({})).await {
        // It may refuse a version and name that very one, as replicas do during an upgrade.
        Err(RequestError::Server { code: code::UNSUPPORTED_VERSION, data: Some(data), .. })
            if data["supported"][0].is_string() =>
        {
            has_ours(&data["supported"])?;
            send(exchange, DISCOVER, json!({})).await?
        }
        reply => reply?,
    };
    has_ours(&reply["supportedVersions"])?;
    Ok(reply)
}

async fn send(exchange: &Exchange, method: &'static str, params: Value) -> Result<Value, RequestError> {
    match exchange.send_request(&Request::new(method, params), &mut Deadline::none()).await {
        Ok(reply) => Ok(reply.result),
        // A program that exits has not shown that it cannot be run, so the other era gets its turn.
        Err(RequestFailure::Unsent(error)) if exchange.shared().ended.is_cancelled() => {
            Err(RequestError::OutcomeUnknown { cause: error.cause() })
        }
        Err(failure) => Err(failure.into_error()),
    }
}

fn choose(
    exchange: &Exchange,
    ours: impl IntoIterator<Item = Version>,
    theirs: &[Value],
) -> Result<Version, RequestError> {
    let theirs: Vec<_> = theirs.iter().filter_map(Value::as_str).collect();
    ours.into_iter().find(|version| theirs.contains(&version.as_str())).ok_or_else(|| {
        RequestError::bad_reply(match theirs.join(", ") {
            named if named.is_empty() => "it names no protocol version".to_owned(),
            named => exchange.shared().quote(&format!("it speaks protocol version {named}, which this host does not")),
        })
    })
}
