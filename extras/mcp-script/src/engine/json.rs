//! JSON that a script has written.

use mcp_client::protocol::repair_json;
use serde_json::Value;

/// Half of a surrogate pair, as `slice` leaves it, becomes U+FFFD.
pub(super) fn parse(json: &str) -> Result<Value, String> {
    json.parse().or_else(|_| repair_json(json).parse()).map_err(|error: serde_json::Error| error.to_string())
}
