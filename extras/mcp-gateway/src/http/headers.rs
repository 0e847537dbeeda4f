//! The headers that repeat parts of a stateless request. A proxy may have acted on them, so they must be true.

use base64::{Engine, engine::general_purpose::STANDARD};
use hyper::HeaderMap;
use serde_json::Value;

use crate::{
    Gateway,
    rpc::{HEADER_MISMATCH, Request, RpcError},
    stateless,
};

pub(super) const VERSION: &str = "mcp-protocol-version";

pub(super) fn check_version(headers: &HeaderMap, request: &Request) -> Result<(), RpcError> {
    stateless::version(request).map_or(Ok(()), |version| expect(headers, VERSION, &version.into()))
}

pub(super) fn check_subject(gateway: &Gateway, headers: &HeaderMap, request: &Request) -> Result<(), RpcError> {
    expect(headers, "mcp-method", &request.method.as_str().into())?;
    let params = &request.params;
    match request.method.as_str() {
        "resources/read" => expect(headers, "mcp-name", &params["uri"]),
        "prompts/get" => expect(headers, "mcp-name", &params["name"]),
        "tools/call" => {
            expect(headers, "mcp-name", &params["name"])?;
            let tools = gateway.host().tools();
            let tool = params["name"].as_str().and_then(|name| tools.get(name));
            tool.map_or(Ok(()), |offered| check_marked(headers, offered.tool().input_schema(), &params["arguments"]))
        }
        _ => Ok(()),
    }
}

fn check_marked(headers: &HeaderMap, schema: &Value, value: &Value) -> Result<(), RpcError> {
    if let Some(name) = schema["x-mcp-header"].as_str() {
        return expect(headers, &format!("mcp-param-{name}"), value);
    }
    let mut properties = schema["properties"].as_object().into_iter().flatten();
    properties.try_for_each(|(name, schema)| check_marked(headers, schema, &value[name]))
}

fn expect(headers: &HeaderMap, name: &str, value: &Value) -> Result<(), RpcError> {
    let sent: Vec<_> = headers.get_all(name).iter().map(|sent| sent.to_str().ok().and_then(decode)).collect();
    let agrees = match (&sent[..], value) {
        ([], Value::Null | Value::Array(_) | Value::Object(_)) => true,
        ([Some(sent)], Value::String(text)) => sent == text,
        ([Some(sent)], Value::Bool(flag)) => sent.parse() == Ok(*flag),
        ([Some(sent)], Value::Number(number)) => sent.parse().ok() == number.as_f64(),
        _ => false,
    };
    if agrees {
        Ok(())
    } else {
        Err(RpcError::new(HEADER_MISMATCH, format!("the header {name} is missing, or differs from the body")))
    }
}

fn decode(sent: &str) -> Option<String> {
    match sent.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?=")) {
        Some(encoded) => String::from_utf8(STANDARD.decode(encoded).ok()?).ok(),
        None => Some(sent.to_owned()),
    }
}
