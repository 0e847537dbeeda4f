//! The methods that every version has.

mod directory;
mod prompts;
mod reply;
mod resources;
mod sources;
mod tools;

use std::sync::Arc;

use serde_json::{Value, json};

pub(crate) use directory::Directory;
pub(crate) use reply::Reply;
pub(crate) use resources::locate;

use crate::{
    Gateway,
    caller::Caller,
    rpc::{METHOD_NOT_FOUND, RpcError},
};

/// All of them, since a server that has one may be added at any time.
pub(crate) fn capabilities() -> Value {
    json!({
        "tools": { "listChanged": true },
        "prompts": { "listChanged": true },
        "resources": { "listChanged": true, "subscribe": true },
        "completions": {},
        "logging": {},
    })
}

pub(crate) async fn answer(
    gateway: &Gateway,
    caller: &Arc<Caller>,
    method: &str,
    params: Value,
) -> Result<Reply, RpcError> {
    let callers = &gateway.parts().callers;
    match method {
        "tools/call" => callers.working(caller, tools::call(gateway, caller, params)).await,
        "prompts/get" => Box::pin(callers.working(caller, prompts::get(gateway, caller, &params))).await,
        "resources/read" => Box::pin(callers.working(caller, resources::read(gateway, caller, &params))).await,
        _ => Box::pin(answer_unasked(gateway, caller, method, &params)).await,
    }
}

/// The methods during which the protocol allows no question.
async fn answer_unasked(gateway: &Gateway, caller: &Caller, method: &str, params: &Value) -> Result<Reply, RpcError> {
    match method {
        "tools/list" => Ok(tools::list(gateway, caller.is_stateless).await),
        "prompts/list" => Ok(prompts::list(gateway).await),
        "resources/list" => Ok(json!({ "resources": gateway.directory().list_resources(gateway).await }).into()),
        "resources/templates/list" => {
            Ok(json!({ "resourceTemplates": gateway.directory().list_templates(gateway).await }).into())
        }
        "completion/complete" => prompts::complete(gateway, params).await,
        _ => Err(RpcError::new(METHOD_NOT_FOUND, format!("there is no method {method:.200}"))),
    }
}
