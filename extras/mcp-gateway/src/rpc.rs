//! JSON-RPC, as a server reads and writes it.

use std::fmt::Display;

use mcp_client::{connection::RequestError, protocol::repair_json};
use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::{Map, Value, json};
use tokio::sync::mpsc;

pub(crate) const PARSE_ERROR: i64 = -32700;
pub(crate) const INVALID_REQUEST: i64 = -32600;
pub(crate) const METHOD_NOT_FOUND: i64 = -32601;
pub(crate) const INVALID_PARAMS: i64 = -32602;
pub(crate) const INTERNAL_ERROR: i64 = -32603;
pub(crate) const RESOURCE_NOT_FOUND: i64 = -32002;
pub(crate) const HEADER_MISMATCH: i64 = -32020;
pub(crate) const UNSUPPORTED_VERSION: i64 = -32022;

/// The versions that begin with `initialize`, newest first.
pub(crate) const SESSION_VERSIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
pub(crate) const STATELESS_VERSION: &str = "2026-07-28";

/// Where messages for the client go: standard output, or one HTTP response.
pub(crate) type Sink = mpsc::Sender<Outgoing>;

pub(crate) enum Incoming {
    Request(Request),
    Notification {
        method: String,
        params: Value,
    },
    /// An error has the result `null`.
    Response {
        id: Value,
        result: Value,
    },
}

pub(crate) struct Request {
    pub id: Value,
    pub method: String,
    /// An object.
    pub params: Value,
}

impl Incoming {
    /// The error is the reply to send.
    pub fn parse(bytes: &[u8]) -> Result<Self, Outgoing> {
        let invalid = |id: &Value, why| RpcError::new(INVALID_REQUEST, why).reply_to(id);
        let repaired = |_| serde_json::from_str(&repair_json(&String::from_utf8_lossy(bytes)));
        let mut message = match serde_json::from_slice(bytes).or_else(repaired) {
            Ok(Value::Object(message)) => message,
            Ok(_) => return Err(invalid(&Value::Null, "a message must be one JSON object; batches are not taken")),
            Err(why) => {
                return Err(RpcError::new(PARSE_ERROR, format!("it is not JSON: {why}")).reply_to(&id_of(bytes)));
            }
        };
        let params = message.remove("params").filter(|params| !params.is_null()).unwrap_or_else(|| Map::new().into());
        match (message.remove("id"), message.remove("method")) {
            (Some(id), None) if message.contains_key("result") || message.contains_key("error") => {
                Ok(Self::Response { id, result: message.remove("result").unwrap_or_default() })
            }
            (None, Some(Value::String(method))) => Ok(Self::Notification { method, params }),
            (Some(id @ (Value::String(_) | Value::Number(_))), method) => match method {
                Some(Value::String(method)) if params.is_object() => Ok(Self::Request(Request { id, method, params })),
                _ => Err(invalid(&id, "a request needs a `method`, and its `params` must be an object")),
            },
            _ => Err(invalid(&Value::Null, "a request needs a `method`, and an `id` that is a string or a number")),
        }
    }
}

/// Of a request whose parameters cannot be read, as when they nest too deeply. Its client waits for just this id.
fn id_of(bytes: &[u8]) -> Value {
    #[derive(Deserialize)]
    struct Head {
        id: Value,
        #[serde(rename = "method")]
        _method: IgnoredAny,
    }
    serde_json::from_slice(bytes).map(|head: Head| head.id).unwrap_or_default()
}

/// One message, without a line break.
pub(crate) struct Outgoing {
    pub bytes: Vec<u8>,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A notification or a question.
    Aside,
    Result,
    Error(i64),
}

impl Outgoing {
    fn new(kind: Kind, message: &impl Serialize) -> Self {
        // Writing fails only for keys that are not text, and JSON has none.
        Self { bytes: serde_json::to_vec(message).unwrap_or_default(), kind }
    }

    pub fn notification(method: &str, params: &Value) -> Self {
        Self::new(Kind::Aside, &json!({ "jsonrpc": "2.0", "method": method, "params": params }))
    }

    pub fn request(id: &str, method: &str, params: &Value) -> Self {
        Self::new(Kind::Aside, &json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }))
    }

    pub fn reply(id: &Value, outcome: Result<impl Serialize, RpcError>) -> Self {
        #[derive(Serialize)]
        struct Reply<'a, T> {
            jsonrpc: &'static str,
            id: &'a Value,
            result: T,
        }
        outcome.map_or_else(
            |error| error.reply_to(id),
            |result| Self::new(Kind::Result, &Reply { jsonrpc: "2.0", id, result }),
        )
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct RpcError {
    pub code: i64,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<Value>,
}

impl RpcError {
    pub fn new(code: i64, message: impl Display) -> Self {
        Self { code, message: message.to_string(), data: None }
    }

    pub fn invalid_params(message: impl Display) -> Self {
        Self::new(INVALID_PARAMS, message)
    }

    pub fn with_data(self, data: Value) -> Self {
        Self { data: Some(data), ..self }
    }

    pub fn reply_to(&self, id: &Value) -> Outgoing {
        Outgoing::new(Kind::Error(self.code), &json!({ "jsonrpc": "2.0", "id": id, "error": self }))
    }
}

impl From<mcp_client::Error> for RpcError {
    fn from(error: mcp_client::Error) -> Self {
        match &error {
            // A server's other codes are about its own connection, and a client would take them to be about this one.
            mcp_client::Error::Request { cause: RequestError::Server { code, data, .. }, .. }
                if *code == INVALID_PARAMS || !(-32768..=-32003).contains(code) =>
            {
                Self { code: *code, message: error.to_string(), data: data.clone() }
            }
            _ => Self::new(INTERNAL_ERROR, error),
        }
    }
}

/// A parameter that must be text.
pub(crate) fn text<'a>(params: &'a Value, name: &str) -> Result<&'a str, RpcError> {
    params[name].as_str().ok_or_else(|| RpcError::invalid_params(format!("`{name}` must be a string")))
}
