//! Tools, by the names that a model sees.

use std::sync::Arc;

use mcp_client::{
    CallOptions, Error,
    config::SourceId,
    model::{OfferedTool, Provider, Tools},
    protocol::ToolOutput,
};
use serde::{Serialize, Serializer, ser::SerializeMap};
use serde_json::{Map, Value, json};

use super::Reply;
use crate::{
    Gateway,
    caller::Caller,
    loops,
    rpc::{RpcError, text},
};

pub(super) struct ListedTool {
    fields: Map<String, Value>,
    /// If its input schema is sent as it is.
    original: Option<OfferedTool>,
}

impl Serialize for ListedTool {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut map = to.serialize_map(None)?;
        self.fields.iter().try_for_each(|(name, value)| map.serialize_entry(name, value))?;
        if let Some(original) = &self.original {
            map.serialize_entry("inputSchema", &original.tool().ordered_input_schema())?;
        }
        map.end()
    }
}

/// The host's tools, without those that have come round from this gateway.
fn on_offer(gateway: &Gateway) -> Tools {
    let (all, identity) = (gateway.host().tools(), &gateway.parts().identity);
    let Some(looped) = all.iter().find(|offered| identity.has_passed_on(offered.tool())) else { return all };
    tracing::warn!(server = %looped.server(), "{}", loops::MESSAGE);
    all.iter().filter(|offered| !identity.has_passed_on(offered.tool())).collect()
}

pub(super) async fn list(gateway: &Gateway, is_stateless: bool) -> Reply {
    gateway.settled().await;
    let tools = on_offer(gateway);
    if gateway.parts().search_only {
        let pair = tools.search_declarations(Provider::Anthropic).into_items().into_iter().map(|it| {
            let mut tool =
                json!({ "name": it["name"], "description": it["description"], "inputSchema": it["input_schema"] });
            tool["annotations"] = json!({ "readOnlyHint": it["name"] == "search_tools" });
            tool
        });
        return json!({ "tools": pair.collect::<Value>() }).into();
    }
    Reply::of_tools(tools.iter().map(|offered| listed(gateway, offered, is_stateless)).collect())
}

/// The official clients refuse a whole list for one tool that breaks the protocol's schema.
fn listed(gateway: &Gateway, offered: &OfferedTool, is_stateless: bool) -> ListedTool {
    let tool = offered.tool();
    let mut fields = tool.as_json().as_object().cloned().unwrap_or_default();
    fields.retain(|name, value| match name.as_str() {
        // The host waits for a server's tasks, so to a client each call is a plain one.
        "execution" | "inputSchema" => false,
        "outputSchema" => value["type"] == "object" || (is_stateless && value.is_object()),
        "_meta" | "annotations" => value.is_object(),
        "description" | "title" => value.is_string(),
        _ => !value.is_null(),
    });
    fields.insert("name".into(), offered.name().as_str().into());
    fields.entry("_meta").or_insert(Value::Null)[loops::MARK] = gateway.parts().identity.marks_for(tool);
    let is_sound = |(name, value): &(&String, &Value)| match name.as_str() {
        "properties" => value.is_object(),
        "required" => value.as_array().is_some_and(|names| names.iter().all(Value::is_string)),
        _ => true,
    };
    let keywords = || tool.input_schema().as_object().into_iter().flatten();
    if tool.input_schema()["type"] == "object" && keywords().all(|it| is_sound(&it)) {
        return ListedTool { fields, original: Some(offered.clone()) };
    }
    let mut schema: Value = keywords().filter(is_sound).map(|(name, value)| (name, value.clone())).collect();
    schema["type"] = "object".into();
    fields.insert("inputSchema".into(), schema);
    ListedTool { fields, original: None }
}

pub(super) async fn call(gateway: &Gateway, caller: &Arc<Caller>, mut params: Value) -> Result<Reply, RpcError> {
    let (host, mut take) = (gateway.host(), |name| params.get_mut(name).map(Value::take).unwrap_or_default());
    let (arguments, meta) = (take("arguments"), take("_meta"));
    let name = text(&params, "name")?;
    let target = if name == "call_tool" { arguments["name"].as_str().unwrap_or_default() } else { name };
    let find = || host.tools().get(target).map(|offered| offered.server().clone());
    let server = match find() {
        None => {
            Box::pin(gateway.settled()).await;
            find()
        }
        found => found,
    };
    // A local tool, such as a script, may call any server.
    let server = server.filter(|server| *server.source() != SourceId::local_tools());
    let server = server.map(|server| caller.server.get_or_init(|| server));

    let mut options = CallOptions::default().with_id(caller.call.clone());
    if caller.is_stateless || meta.get("progressToken").is_some() {
        let caller = caller.clone();
        options = options.on_progress(move |progress| caller.report(&progress));
    }
    if let Value::Object(meta) = meta {
        options = options.with_meta(meta);
    }
    let output = match host.call_with(name, arguments, &options).await {
        Err(Error::UnknownTool(unknown)) => {
            let nearest: Vec<_> = host.nearest_tools(&unknown).iter().map(ToString::to_string).collect();
            let hint =
                if nearest.is_empty() { String::new() } else { format!("; did you mean {}?", nearest.join(" or ")) };
            let message = format!("{}{hint}", Error::UnknownTool(unknown));
            if name != "call_tool" {
                return Err(RpcError::invalid_params(message));
            }
            ToolOutput::failure(message)
        }
        outcome => outcome.unwrap_or_else(|error| ToolOutput::failure(error.to_string())),
    };
    let mut result = json!(output);
    if let (Some(server), Some(blocks)) = (server, result["content"].as_array_mut()) {
        for link in blocks.iter_mut().filter(|block| block["type"] == "resource_link") {
            Box::pin(gateway.directory().note_link(gateway, server, link)).await;
        }
    }
    Ok(result.into())
}
