//! Local tools with which a model lists and reads servers' resources.

use std::time::Duration;

use futures_util::future::join_all;
use mcp_config::ServerId;
use mcp_policy::Reason;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::time::timeout;

use super::{LocalTool, McpHost, Server, ToolCall};
use crate::{
    Error,
    protocol::{Content, ResourceContents, ToolOutput},
};

const LIST: &str = "list_resources";
const READ: &str = "read_resource";
/// For each server in a list of all, so that a hung one does not cost the others'.
const LIST_WAIT: Duration = Duration::from_secs(10);

#[derive(Deserialize)]
struct List {
    server: Option<String>,
}

#[derive(Deserialize)]
struct Read {
    server: String,
    uri: String,
}

impl LocalTool {
    /// The read-only tool `list_resources`: the resources and templates of one server, or of all that the caller's
    /// view may use.
    pub fn list_resources() -> Self {
        let server = json!({ "type": "string", "description": "Only this server's" });
        let schema = json!({ "type": "object", "properties": { "server": server } });
        let about = "Lists the resources, such as documents and records, that servers offer, and their URI templates.";
        let list = async |List { server }, call: ToolCall| {
            let host = call.host();
            let servers = match server.filter(|name| !name.is_empty()) {
                Some(name) => vec![listing(host, &connect(host, host.find(&name)?, LIST).await?).await?],
                None => list_all(host).await,
            };
            Ok(json!({ "servers": servers }))
        };
        Self::new(LIST, about, schema, list).read_only()
    }

    /// The read-only tool `read_resource`, for a server that the caller's view may use.
    pub fn read_resource() -> Self {
        let schema = json!({
            "type": "object",
            "properties": {
                "server": { "type": "string", "description": "As list_resources gave it" },
                "uri": { "type": "string", "description": "A resource's URI, or a template that is filled in" },
            },
            "required": ["server", "uri"],
        });
        let read = async |Read { server, uri }, call: ToolCall| {
            let server = connect(call.host(), call.host().find(&server)?, READ).await?;
            Ok(ToolOutput::new(server.read_resource(&uri).await?.contents().into_iter().map(content)))
        };
        Self::new(READ, "Reads one of a server's resources.", schema, read).read_only()
    }
}

/// Each request checks the view, the switch and trust. Connecting first puts that check after the wait.
async fn connect(host: &McpHost, server: Server, tool: &str) -> Result<Server, Error> {
    if !is_in_view(host, server.id(), tool) {
        return Err(Error::Refused(Reason::OutsideView));
    }
    server.ready().await.map(|()| server)
}

/// As if the tool were the server's own, so that leaving out `docs__*` leaves out the resources of `docs` too.
fn is_in_view(host: &McpHost, server: &ServerId, tool: &str) -> bool {
    let name = host.parts.tool_table.name_of(server, tool);
    host.narrowed.as_ref().is_none_or(|narrowed| narrowed.holds(server, Some((&name, tool))))
}

/// Asks about no server's trust, and names none that the view may not use.
async fn list_all(host: &McpHost) -> Vec<Value> {
    let servers = host.parts.registry.servers();
    let usable = servers.values().filter(|it| host.view().admit(it, None).is_ok() && is_in_view(host, &it.id, LIST));
    let ids: Vec<_> = usable.map(|it| it.id.clone()).collect();
    let listings = ids.into_iter().map(|id| async move {
        let listed = async { listing(host, &connect(host, host.server(&id), LIST).await?).await };
        let error = match timeout(LIST_WAIT, listed).await {
            Ok(Ok(listed)) => return listed,
            Ok(Err(error)) => error.to_string(),
            Err(_) => "it did not answer in time; list this server alone to wait longer".into(),
        };
        json!({ "server": spelling(host, &id), "error": error })
    });
    let mut listings = join_all(listings).await;
    listings.retain(|listed| listed["resources"] != json!([]) || listed["templates"] != json!([]));
    listings
}

async fn listing(host: &McpHost, server: &Server) -> Result<Value, Error> {
    let (resources, templates) = tokio::try_join!(server.resources(), server.resource_templates())?;
    let resources: Value = resources.iter().map(|it| for_model(it.as_json())).collect();
    let templates: Value = templates.iter().map(|it| for_model(it.as_json())).collect();
    Ok(json!({ "server": spelling(host, server.id()), "resources": resources, "templates": templates }))
}

/// Icons and `_meta` can be long, and tell a model nothing.
fn for_model(item: &Value) -> Map<String, Value> {
    let keys = ["uri", "uriTemplate", "name", "title", "description", "mimeType", "size"];
    keys.into_iter().filter_map(|key| Some((key.to_owned(), item.get(key)?.clone()))).collect()
}

/// The shortest name that finds this server.
fn spelling(host: &McpHost, id: &ServerId) -> String {
    let finds_it = |name: &String| host.find(name).is_ok_and(|found| found.id() == id);
    [id.name().to_string(), id.to_string()].into_iter().find(finds_it).unwrap_or_else(|| id.storage_key().into())
}

fn content(contents: ResourceContents) -> Content {
    match (contents.mime_type(), contents.blob()) {
        (Some(kind), Some(blob)) if kind.starts_with("image/") => Content::from_image(kind, blob),
        _ => Content(Map::from_iter([("type".into(), "resource".into()), ("resource".into(), contents.0)]).into()),
    }
}
