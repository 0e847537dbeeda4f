//! From a line, an event or a body to the messages in it.
//!
//! Servers print all sorts of things, fetched pages among them. So a line holds messages only if it
//! holds nothing else: what stands beside other text is a quotation, and answers no request.

use serde_json::{Map, Value};

use super::size::{MIB, Size};
use crate::{
    protocol::{ParameterOrder, repair_json},
    transport::{Outline, RequestError, RequestId},
};

/// How many braces of a banner are tried as the start of the handshake's reply.
const STARTS: usize = 8;

pub(super) type Message = Map<String, Value>;

pub(super) enum Reading {
    /// Each with the order of its `result`, if that lists tools.
    Messages(Vec<(Message, ParameterOrder)>, Size),
    /// The reply to this request, which cannot be used.
    Unusable(RequestId, RequestError),
    Noise,
}

enum Flaw {
    Syntax(serde_json::Error),
    Memory,
}

pub(super) fn read(bytes: &[u8]) -> Reading {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii();
    if !matches!(bytes.first(), Some(b'{' | b'[')) {
        return Reading::Noise;
    }
    let allowance = Size { bytes: bytes.len(), memory: 0 }.allowance();
    let parsed = parse(bytes, allowance).or_else(|flaw| match flaw {
        Flaw::Syntax(_) => parse(repair_json(&String::from_utf8_lossy(bytes)).as_bytes(), allowance),
        Flaw::Memory => Err(flaw),
    });
    parsed.unwrap_or_else(|flaw| {
        let cause = match flaw {
            Flaw::Syntax(error) => format!("it is not valid JSON ({error})"),
            Flaw::Memory => format!(
                "it has so many small values that it would take more than the limit of {} MiB in memory; \
                 ask for less at a time",
                allowance / MIB
            ),
        };
        let request = Outline::of(bytes).reply_id();
        request.map_or(Reading::Noise, |request| Reading::Unusable(request, RequestError::bad_reply(cause)))
    })
}

/// Finds the reply to `handshake` behind a banner that has no line end, and gives that banner too.
/// Until then the server has had no request, and so nothing of a stranger's to quote.
pub(super) fn read_behind_banner(line: &str, handshake: RequestId) -> Option<(&str, Reading)> {
    let starts = line.match_indices('{').take(STARTS).map(|(start, _)| start);
    let is_reply = |(message, _): &(Message, _)| {
        !message.contains_key("method") && message.get("id").and_then(RequestId::of) == Some(handshake)
    };
    let mut readings = starts.chain(line.rfind(r#"{"jsonrpc""#)).map(|at| (&line[..at], read(&line.as_bytes()[at..])));
    readings.find(|(_, reading)| matches!(reading, Reading::Messages(messages, _) if messages.iter().all(is_reply)))
}

/// Messages may be run together, or come as a batch.
fn parse(json: &[u8], allowance: usize) -> Result<Reading, Flaw> {
    let size = Size::of(json);
    if size.memory > allowance {
        return Err(Flaw::Memory);
    }
    let (mut messages, mut end) = (Vec::new(), 0);
    let mut values = serde_json::Deserializer::from_slice(json).into_iter();
    while let Some(value) = values.next() {
        let start = std::mem::replace(&mut end, values.byte_offset());
        let (lone, batch) = match value {
            Ok(Value::Array(batch)) => (None, batch),
            Ok(lone) => (Some(lone), Vec::new()),
            Err(_) if !messages.is_empty() => return Ok(Reading::Noise),
            Err(error) => return Err(Flaw::Syntax(error)),
        };
        let lists_tools = lone.iter().chain(&batch).any(|message| message["result"]["tools"].is_array());
        let mut order = if lists_tools { ParameterOrder::read(&json[start..end]) } else { ParameterOrder::default() };
        let is_batch = lone.is_none();
        for (at, value) in lone.into_iter().chain(batch).enumerate() {
            let order = if is_batch { order.take(at).take("result") } else { order.take("result") };
            match value {
                Value::Object(message) if is_message(&message) => messages.push((message, order)),
                _ => return Ok(Reading::Noise),
            }
        }
    }
    Ok(if messages.is_empty() { Reading::Noise } else { Reading::Messages(messages, size) })
}

/// Not a line of a JSON log, even one that has taken in a message's fields.
fn is_message(json: &Message) -> bool {
    let has = |key| json.contains_key(key);
    if has("jsonrpc") {
        !["level", "levelname", "severity", "msg"].into_iter().any(has)
    } else {
        json.len() == 2 && has("id") && (has("result") || has("error"))
    }
}
