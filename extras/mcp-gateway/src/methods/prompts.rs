//! Prompts, as `SERVER__NAME`, and the completion of arguments.

use std::collections::BTreeMap;

use mcp_client::{Error, Server, connection::RequestError, protocol::CompletionTarget};
use serde_json::{Value, json};

use super::{Reply, locate, sources};
use crate::{
    Gateway,
    caller::Caller,
    rpc::{METHOD_NOT_FOUND, RpcError, text},
};

pub(super) async fn list(gateway: &Gateway) -> Reply {
    let mut prompts = Vec::new();
    for (source, list) in sources::gather(gateway, "prompts", |server| async move { server.prompts().await }).await {
        for prompt in list {
            let mut shown = prompt.as_json().clone();
            shown["name"] = format!("{}__{}", source.label, prompt.name()).into();
            prompts.push(shown);
        }
    }
    json!({ "prompts": prompts }).into()
}

async fn find<'a>(gateway: &Gateway, name: &'a str) -> Result<(Server, &'a str), RpcError> {
    let found = sources::all(gateway).await.into_iter().filter_map(|source| {
        let own = name.strip_prefix(&source.label)?.strip_prefix("__")?;
        Some((source.server, own))
    });
    let unknown = || RpcError::invalid_params(format!("there is no prompt named {name:?}"));
    found.min_by_key(|(_, own)| own.len()).ok_or_else(unknown)
}

fn texts(arguments: &Value) -> BTreeMap<String, String> {
    let as_text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    arguments.as_object().into_iter().flatten().map(|(name, value)| (name.clone(), as_text(value))).collect()
}

pub(super) async fn get(gateway: &Gateway, caller: &Caller, params: &Value) -> Result<Reply, RpcError> {
    let (server, name) = find(gateway, text(params, "name")?).await?;
    caller.server.get_or_init(|| server.id().clone());
    let mut result = json!(server.prompt(name, &texts(&params["arguments"])).await?);
    for content in result["messages"].as_array_mut().into_iter().flatten().filter_map(|it| it.get_mut("content")) {
        if content["type"] == "resource_link" {
            gateway.directory().note_link(gateway, server.id(), content).await;
        }
    }
    Ok(result.into())
}

pub(super) async fn complete(gateway: &Gateway, params: &Value) -> Result<Reply, RpcError> {
    let (reference, argument) = (&params["ref"], &params["argument"]);
    let (server, target) = if reference["type"] == "ref/prompt" {
        find(gateway, text(reference, "name")?).await.map(|(server, name)| (server, CompletionTarget::Prompt(name)))?
    } else {
        let (server, uri) = locate(gateway, text(reference, "uri")?).await?;
        (server, CompletionTarget::ResourceTemplate(uri))
    };
    let others = texts(&params["context"]["arguments"]);
    match server.complete(target, text(argument, "name")?, text(argument, "value")?, &others).await {
        // The gateway has promised completions for all its servers.
        Err(Error::Request { cause: RequestError::Server { code: METHOD_NOT_FOUND, .. }, .. }) => {
            Ok(json!({ "completion": { "values": [] } }).into())
        }
        outcome => Ok(json!(outcome?).into()),
    }
}
