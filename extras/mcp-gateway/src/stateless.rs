//! Requests of 2026-07-28, each of which says for itself who asks and in which version.

use serde_json::{Value, json};

use crate::{
    Gateway,
    caller::{Abilities, Channel, LogLevel, Owner},
    methods::{Reply, capabilities},
    notices::listen,
    rounds,
    rpc::{Outgoing, Request, RpcError, SESSION_VERSIONS, STATELESS_VERSION, Sink, UNSUPPORTED_VERSION},
};

pub(crate) const LISTEN: &str = "subscriptions/listen";
const VERSION: &str = "io.modelcontextprotocol/protocolVersion";

/// The version that the request names, if it does.
pub(crate) fn version(request: &Request) -> Option<&str> {
    request.params["_meta"][VERSION].as_str()
}

pub(crate) fn is_stateless(request: &Request) -> bool {
    version(request).is_some_and(|version| !SESSION_VERSIONS.contains(&version)) || request.method == "server/discover"
}

/// Checks what every request must carry.
pub(crate) fn introduce(request: &Request) -> Result<Abilities, RpcError> {
    let meta = &request.params["_meta"];
    let capabilities = &meta["io.modelcontextprotocol/clientCapabilities"];
    let Some(version) = version(request).filter(|_| capabilities.is_object()) else {
        return Err(RpcError::invalid_params("`_meta` must have the protocol's version and the client's capabilities"));
    };
    if version != STATELESS_VERSION {
        let data = json!({ "supported": versions(), "requested": version });
        return Err(
            RpcError::new(UNSUPPORTED_VERSION, "that version of the protocol is not spoken here").with_data(data)
        );
    }
    let level = meta.get("io.modelcontextprotocol/logLevel").map(LogLevel::parse).transpose()?;
    Ok(Abilities::new(capabilities, level))
}

fn versions() -> Value {
    [STATELESS_VERSION].into_iter().chain(SESSION_VERSIONS).collect()
}

pub(crate) async fn answer(
    gateway: &Gateway,
    owner: Owner,
    request: Request,
    abilities: Abilities,
    sink: Sink,
) -> Outgoing {
    let (id, method) = (request.id.clone(), request.method.clone());
    let outcome = match method.as_str() {
        "server/discover" => {
            Ok(Reply::from(json!({ "supportedVersions": versions(), "capabilities": capabilities() })))
        }
        LISTEN => listen(gateway, &request, &sink).await,
        _ => {
            let channel = Channel { sink, progress_token: request.params["_meta"]["progressToken"].clone(), abilities };
            rounds::run(gateway, owner, request, channel).await
        }
    };
    Outgoing::reply(&id, outcome.map(|reply| reply.for_stateless_client(&method, &gateway.parts().server_info)))
}
