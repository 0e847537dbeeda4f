//! From what a script has thrown to why it failed.

use rquickjs::{Coerced, Ctx, Error, Value};

use crate::{failure::Failure, limits::Limits, text};

const MESSAGE: usize = 2000;
const FRAMES: usize = 5;
/// The name that a script has in a stack trace.
pub(super) const FILE: &str = "script";

pub(super) fn explain(ctx: &Ctx<'_>, error: &Error, limits: Limits) -> Failure {
    let thrown = match error {
        Error::Exception => ctx.catch(),
        Error::Allocation => return Failure::Memory(limits.memory),
        other => return Failure::Engine(other.to_string()),
    };
    // The engine throws `null` when there is no room for an error.
    if thrown.is_null() {
        return Failure::Memory(limits.memory);
    }
    let words = match thrown.as_exception() {
        Some(error) => field(error.as_value(), "name").zip(field(error.as_value(), "message")),
        None => None,
    };
    let words = match words.as_ref().map(|(name, message)| (name.as_str(), message.as_str())) {
        Some(
            ("InternalError" | "SyntaxError", "out of memory" | "out of memory in regexp execution")
            | ("InternalError" | "RangeError", "string too long" | "invalid string length"),
        ) => return Failure::Memory(limits.memory),
        Some(("RangeError", "Maximum call stack size exceeded") | ("SyntaxError", "stack overflow")) => {
            return Failure::Stack(limits.stack);
        }
        Some((name, message)) => format!("{name}: {message}{}", frames(&thrown)),
        None => match show(ctx, &thrown) {
            Some(words) => words,
            None if is_memory_full(ctx) => return Failure::Memory(limits.memory),
            None => "it threw a value that cannot be shown".into(),
        },
    };
    Failure::Uncaught(words)
}

pub(super) fn is_memory_full(ctx: &Ctx<'_>) -> bool {
    !has_room(ctx, 4096)
}

pub(super) fn has_room(ctx: &Ctx<'_>, bytes: usize) -> bool {
    rquickjs::String::from_str(ctx.clone(), &" ".repeat(bytes)).is_ok()
}

fn show<'js>(ctx: &Ctx<'js>, value: &Value<'js>) -> Option<String> {
    let json = if value.is_object() { ctx.json_stringify(value.clone()).ok().flatten() } else { None };
    bounded(&json.or_else(|| Some(value.get::<Coerced<_>>().ok()?.0))?)
}

fn field(error: &Value<'_>, name: &str) -> Option<String> {
    bounded(&error.as_object()?.get::<_, Coerced<_>>(name).ok()?.0)
}

fn bounded(text: &rquickjs::String<'_>) -> Option<String> {
    Some(text::start(&text.to_string_lossy().ok()?, MESSAGE))
}

/// Those of the script itself.
fn frames(error: &Value<'_>) -> String {
    let (stack, place) = (field(error, "stack").unwrap_or_default(), format!("{FILE}:"));
    stack.lines().filter(|frame| frame.contains(&place)).take(FRAMES).flat_map(|frame| ["\n", frame]).collect()
}
