use std::{fmt, sync::Arc, time::Duration};

use futures_util::{FutureExt, future::BoxFuture};
use mcp_policy::Reach;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::{ToolCall, protocol::ToolOutput};

/// Fails if the arguments are not of the function's type.
type Run = dyn Fn(ToolCall) -> Result<BoxFuture<'static, ToolOutput>, serde_json::Error> + Send + Sync;

type ReachOf = dyn Fn(&Map<String, Value>) -> Option<Reach> + Send + Sync;

/// An async function that is offered, switched, approved, timed out and logged like a server's tool.
/// It runs in the caller's future, so dropping that cancels it.
///
/// ```
/// use mcp_client::{LocalTool, json};
///
/// #[derive(serde::Deserialize)]
/// struct Read {
///     path: String,
/// }
///
/// let schema = json!({ "type": "object", "properties": { "path": { "type": "string" } }, "required": ["path"] });
/// let tool = LocalTool::new("read_file", "Reads a text file.", schema, async |read: Read, _| {
///     Ok(std::fs::read_to_string(read.path)?)
/// })
/// .read_only();
/// ```
#[derive(Clone)]
#[must_use]
pub struct LocalTool {
    /// As a server would describe it.
    pub(super) described: Value,
    pub(in crate::host) run: Arc<Run>,
    pub(in crate::host) shell_line: Option<String>,
    pub(in crate::host) reach: Option<Arc<ReachOf>>,
    pub(in crate::host) timeout: Option<Duration>,
}

/// Why a local tool failed, in words for the model. Anything that can be displayed converts to it, so `?`
/// works. The caller gets a result whose [`is_error`](ToolOutput::is_error) is true.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ToolFailure(String);

impl<E: fmt::Display> From<E> for ToolFailure {
    fn from(cause: E) -> Self {
        Self(format!("{cause:#}"))
    }
}

impl LocalTool {
    /// `name` is what a model sees: at most 64 letters, digits, `-` and `_`, with no `__`. Arguments that
    /// fail `schema` never reach `run`, which gives text, JSON or a whole [`ToolOutput`].
    pub fn new<A, F, O>(
        name: &str,
        description: &str,
        schema: Value,
        run: impl Fn(A, ToolCall) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned,
        F: Future<Output = Result<O, ToolFailure>> + Send + 'static,
        O: Into<ToolOutput>,
    {
        let output = |outcome: Result<O, ToolFailure>| outcome.map_or_else(|why| ToolOutput::failure(why.0), O::into);
        let run = move |call: ToolCall| Ok(run(A::deserialize(call.arguments())?, call).map(output).boxed());
        let mut described = json!({ "name": name, "description": description });
        described["inputSchema"] = schema;
        Self { described, run: Arc::new(run), shell_line: None, reach: None, timeout: None }
    }

    /// As [`new`](Self::new), with the schema of `A`.
    #[cfg(feature = "schemars")]
    pub fn typed<A, F, O>(name: &str, description: &str, run: impl Fn(A, ToolCall) -> F + Send + Sync + 'static) -> Self
    where
        A: DeserializeOwned + schemars::JsonSchema,
        F: Future<Output = Result<O, ToolFailure>> + Send + 'static,
        O: Into<ToolOutput>,
    {
        let mut schema = schemars::schema_for!(A);
        // The type's name says nothing to a model.
        schema.remove("title");
        Self::new(name, description, schema.to_value(), run)
    }

    /// Says that it changes nothing, so that it runs unasked in every mode.
    pub fn read_only(mut self) -> Self {
        self.described["annotations"] = json!({ "readOnlyHint": true });
        self
    }

    /// Says that it runs the shell line in this argument. A call is then judged as that line, by the command
    /// policy and the mode, with one question. An answer or a rule covers the line with any other arguments,
    /// so give the tool none that changes what the line does, unless its [reach](Self::with_reach) says so.
    #[cfg(feature = "commands")]
    pub fn shell_line(mut self, argument: &str) -> Self {
        self.shell_line = Some(argument.to_owned());
        self
    }

    /// Says, from a call's arguments, how its [shell line](Self::shell_line) stands to the sandbox that it runs in.
    #[cfg(feature = "commands")]
    pub fn with_reach(mut self, reach: impl Fn(&Map<String, Value>) -> Option<Reach> + Send + Sync + 'static) -> Self {
        self.reach = Some(Arc::new(reach));
        self
    }

    /// Replaces the limit on a call, which is a server's default one. [Progress](ToolCall::progress) renews it.
    pub fn with_timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }
}

impl fmt::Debug for LocalTool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalTool").field("name", &self.described["name"]).finish_non_exhaustive()
    }
}
