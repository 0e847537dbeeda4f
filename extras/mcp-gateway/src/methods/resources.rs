//! Reading a resource, from the one server that it belongs to.

use mcp_client::{Server, config::ServerId};
use serde_json::{Value, json};

use super::{Reply, directory::prefix, sources};
use crate::{
    Gateway,
    caller::Caller,
    rpc::{INVALID_PARAMS, RESOURCE_NOT_FOUND, RpcError, text},
};

/// The server, and its own address for the resource. No server hears of an address that may be another's.
pub(crate) async fn locate<'a>(gateway: &Gateway, uri: &'a str) -> Result<(Server, &'a str), RpcError> {
    let (sources, directory) = (sources::all(gateway).await, gateway.directory());
    if let Some(named) = sources.iter().find_map(|it| Some((&it.server, uri.strip_prefix(&prefix(it.server.id()))?))) {
        return Ok((named.0.clone(), named.1));
    }
    let sources: Vec<_> = sources.into_iter().filter(|it| it.may_offer("resources")).map(|it| it.server).collect();
    if let [only] = &sources[..]
        && directory.owner(uri).is_none_or(|owner| owner == *only.id())
    {
        return Ok((only.clone(), uri));
    }
    // Listing again while its owner is away would give the address to the next server that has it.
    let is_defined = |owner: ServerId| gateway.host().server(&owner).status().is_ok();
    if !directory.owner(uri).is_some_and(is_defined) {
        directory.load(gateway).await;
    }
    let unknown = || RpcError::new(RESOURCE_NOT_FOUND, "no server has this resource").with_data(json!({ "uri": uri }));
    let known = directory.owner(uri).and_then(|owner| sources.into_iter().find(|server| *server.id() == owner));
    known.map(|server| (server, uri)).ok_or_else(unknown)
}

pub(super) async fn read(gateway: &Gateway, caller: &Caller, params: &Value) -> Result<Reply, RpcError> {
    let uri = text(params, "uri")?;
    let reading = async {
        let (server, own) = locate(gateway, uri).await?;
        caller.server.get_or_init(|| server.id().clone());
        let (mut result, prefix) = (json!(server.read_resource(own).await?), uri.strip_suffix(own).unwrap_or_default());
        for address in result["contents"].as_array_mut().into_iter().flatten().filter_map(|it| it.get_mut("uri")) {
            *address = format!("{prefix}{}", address.as_str().unwrap_or(own)).into();
        }
        Ok(result.into())
    };
    reading.await.map_err(|mut error: RpcError| {
        if caller.is_stateless && error.code == RESOURCE_NOT_FOUND {
            error.code = INVALID_PARAMS;
        }
        error
    })
}
