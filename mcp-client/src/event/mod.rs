//! What a host hears of.

mod audit;
mod bus;
mod call_record;
mod decision_record;
mod kinds;

pub(crate) use audit::audit_log;
pub use bus::Events;
pub(crate) use bus::{EventBus, Listener};
pub use call_record::{CallOutcome, CallRecord};
pub(crate) use decision_record::CalledTool;
pub use decision_record::DecisionRecord;
pub use kinds::Event;

/// As RFC 3339 has it, in UTC.
fn timestamp(time: std::time::SystemTime) -> Option<String> {
    // The formatter panics before 1970, and fails after 9999.
    let is_in_range = time.duration_since(std::time::UNIX_EPOCH).is_ok_and(|since| since.as_secs() < 253_402_300_800);
    is_in_range.then(|| humantime::format_rfc3339_millis(time).to_string())
}
