//! The local tool, and its settings.

use std::{sync::Arc, time::Duration};

use mcp_client::{LocalTool, Narrowing, ToolCall, json};
use tokio::sync::Semaphore;

use crate::{
    limits::{Limits, PARALLEL_SCRIPTS},
    run::run,
};

const DESCRIPTION: &str = "\
Runs JavaScript that calls other tools, and gives only what it returns. Use it for several steps, or to sift \
large results.
`await tools.NAME(args)` gives a Result, and throws if the call is refused. Promise.all runs calls in parallel; those \
still open at the end are cancelled.
type Result<T = unknown> = { content: { type: string; text?: string }[]; structuredContent?: T; isError: boolean }
`return searchTools(keywords, limit = 5)` gives the TypeScript declarations of the best matches. Search before you use \
a tool whose declaration you have not seen.
There is console.log, but no import, file, network or timer, and nothing is kept between scripts.";

#[derive(serde::Deserialize)]
struct Arguments {
    code: String,
}

/// The limits on a script, and the tool that runs scripts within them.
///
/// ```
/// use std::time::Duration;
///
/// let tool = mcp_script::Scripts::default().with_call_limit(50).with_processor_time_limit(Duration::from_secs(1)).tool();
/// ```
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Scripts(Limits);

impl Scripts {
    /// The tool's name. Its one argument is `code`, the body of an async function.
    pub const NAME: &str = "run_script";

    /// Replaces the limit of 64 MiB, with 1 MiB at least. The arguments of open calls may be a sixteenth of it.
    pub fn with_memory_limit(mut self, bytes: usize) -> Self {
        self.0.memory = bytes.max(1 << 20);
        self
    }

    /// Replaces the limit of 5 seconds. Waiting for a tool or a person does not count.
    pub fn with_processor_time_limit(mut self, time: Duration) -> Self {
        self.0.processor_time = time;
        self
    }

    /// Replaces the limit of 1 MiB, with 64 KiB at least and 16 MiB at most.
    pub fn with_stack_limit(mut self, bytes: usize) -> Self {
        // The engine takes 0, and anything larger than this, for no limit.
        self.0.stack = bytes.clamp(64 << 10, 16 << 20);
        self
    }

    /// Replaces the limit of 1,000 calls. Searches and refused calls count.
    pub fn with_call_limit(mut self, calls: usize) -> Self {
        self.0.calls = calls;
        self
    }

    /// Replaces the limit of 1 MiB on the log and the result's JSON together.
    pub fn with_output_limit(mut self, bytes: usize) -> Self {
        self.0.output = bytes;
        self
    }

    /// The tool, to add to a host. It runs unasked in every mode, since each call inside passes the gate.
    ///
    /// Its structured result has `result`, and `log` and `unfinished` unless they are empty. A script that throws or
    /// passes a limit gives a failed result, which lists its calls.
    pub fn tool(&self) -> LocalTool {
        let code = json!({ "type": "string", "description": "The body of an async function" });
        let schema = json!({ "type": "object", "properties": { "code": code }, "required": ["code"] });
        let (limits, slots) = (self.0, Arc::new(Semaphore::new(PARALLEL_SCRIPTS)));
        let tool = LocalTool::new(Self::NAME, DESCRIPTION, schema, move |arguments: Arguments, call: ToolCall| {
            // A script inside a script would have limits of its own, and so multiply them.
            let view = call.host().narrow(Narrowing::default().except([Self::NAME]));
            let slots = slots.clone();
            async move { Ok(run(&view, arguments.code, limits, slots).await) }
        });
        // The limits and each call's own timeout bound a script, and unlike a timeout here they list its calls.
        tool.read_only().with_timeout(Duration::MAX)
    }
}
