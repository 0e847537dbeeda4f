//! A result, and what each version of the protocol wants in it.

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::tools::ListedTool;

const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";

#[derive(Default, Serialize)]
pub(crate) struct Reply {
    #[serde(flatten)]
    fields: Map<String, Value>,
    /// Apart, since a `Value` would lose the order of their parameters.
    #[serde(skip_serializing_if = "Option::is_none")]
    tools: Option<Vec<ListedTool>>,
}

/// Leaves out what a server's result says of its own connection.
impl From<Value> for Reply {
    fn from(result: Value) -> Self {
        let mut fields = if let Value::Object(fields) = result { fields } else { Map::new() };
        fields.retain(|name, value| match name.as_str() {
            "resultType" | "ttlMs" | "cacheScope" | "requestState" | "inputRequests" => false,
            "_meta" => value.as_object_mut().is_some_and(|meta| {
                meta.remove(SERVER_INFO);
                !meta.is_empty()
            }),
            _ => true,
        });
        Self { fields, tools: None }
    }
}

impl Reply {
    pub(super) fn of_tools(tools: Vec<ListedTool>) -> Self {
        Self { fields: Map::new(), tools: Some(tools) }
    }

    pub fn input_required(requests: &Map<String, Value>, state: &str) -> Self {
        let fields = [
            ("resultType", json!("input_required")),
            ("inputRequests", json!(requests)),
            ("requestState", json!(state)),
        ];
        Self { fields: fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect(), tools: None }
    }

    /// Those versions' clients refuse a whole result whose structured content is no object.
    pub fn for_session(mut self) -> Self {
        if self.fields.get("structuredContent").is_some_and(|content| !content.is_object()) {
            self.fields.remove("structuredContent");
        }
        self
    }

    pub fn for_stateless_client(mut self, method: &str, server_info: &Value) -> Self {
        let is_complete = *self.fields.entry("resultType").or_insert_with(|| "complete".into()) == "complete";
        if is_complete && (method.ends_with("/list") || matches!(method, "resources/read" | "server/discover")) {
            // It depends on the user's switches, which may change at any moment.
            self.fields.extend([("ttlMs".into(), 0.into()), ("cacheScope".into(), "private".into())]);
        }
        self.fields.entry("_meta").or_insert(Value::Null)[SERVER_INFO] = server_info.clone();
        self
    }
}
