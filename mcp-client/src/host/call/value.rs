use std::sync::Arc;

use mcp_config::{ServerId, ToolName};
use mcp_policy::ServerFacts;
use serde_json::{Map, Value};

use super::{CallOptions, ToolCall, report::Report};
use crate::{
    Error,
    host::{hearing::Hearing, local::Registered, view::View},
    model::OfferedTool,
    protocol::ToolOutput,
    session::{Deadline, OuterCall, RetryBudget},
    supervisor::{KnownTool, Lease, ManagedServer},
    transport::RequestError,
};

/// One tool call, from its name to its result.
pub(super) struct Call<'a, 'r> {
    pub view: View<'a>,
    pub report: &'r mut Report<'a>,
    pub owner: Owner,
    /// The owner's name for the tool.
    pub tool: ToolName,
    /// What is judged, and what is sent.
    pub arguments: Arc<Map<String, Value>>,
    pub meta: Arc<Map<String, Value>>,
    pub deadline: Deadline,
    pub budget: RetryBudget,
    /// A hook's words for the user.
    pub question: Option<String>,
    /// A hook's result, in place of the tool's.
    pub answer: Option<Box<ToolOutput>>,
    /// What the user wrote these very arguments for.
    pub edited_for: Option<Described>,
    pub allowed: Option<Allowed>,
}

pub(super) enum Owner {
    Server(Arc<ManagedServer>),
    Local,
}

/// A tool and its server at one moment.
#[derive(Clone)]
pub(super) struct Described {
    pub server: Arc<ServerFacts>,
    pub tool: Arc<KnownTool>,
}

/// A tool that could be called now.
pub(super) struct Found {
    pub described: Described,
    /// Whether the list that has it is known to be current.
    pub is_current: bool,
    /// Whether the way leads to the process for Read-only mode.
    pub is_at_twin: bool,
    pub way: Way,
}

pub(super) enum Way {
    Connection(Lease),
    Function(Arc<Registered>),
}

/// What a call was last allowed for.
pub(super) struct Allowed {
    pub described: Described,
    pub by_user: bool,
}

impl<'a, 'r> Call<'a, 'r> {
    /// Its deadline begins now.
    pub fn new(view: View<'a>, report: &'r mut Report<'a>, owner: Owner, tool: &str, options: &CallOptions) -> Self {
        let parts = view.parts;
        let deadline = match &owner {
            Owner::Server(server) => server.deadline(options.timeout),
            Owner::Local => {
                let timeout = options.timeout.or_else(|| parts.local.get(tool).ok()?.tool.timeout);
                parts.services.connector.deadline(timeout.unwrap_or(parts.local.facts.definition().timeout()))
            }
        };
        Self {
            view,
            report,
            owner,
            tool: tool.into(),
            arguments: parts.calls.empty.clone(),
            meta: options.meta.as_ref().unwrap_or(&parts.calls.empty).clone(),
            deadline,
            budget: RetryBudget::for_call(),
            question: None,
            answer: None,
            edited_for: None,
            allowed: None,
        }
    }

    pub fn server_id(&self) -> &ServerId {
        match &self.owner {
            Owner::Server(server) => &server.id,
            Owner::Local => self.view.parts.local.id(),
        }
    }

    /// Why the view may not call the tool, whatever the arguments.
    pub fn admission(&self) -> Result<(), mcp_policy::Reason> {
        match &self.owner {
            Owner::Server(server) => self.view.admit(server, Some(self.tool.as_str())),
            Owner::Local => self.view.reaches(&self.view.parts.local.facts, Some(self.tool.as_str())),
        }
    }

    pub fn hearing<'h>(&'h self, line: Option<&'h str>) -> Hearing<'h> {
        let tool = Some((self.server_id(), &self.tool, &self.arguments));
        Hearing { view: self.view, tag: &self.report.tag, parent: self.report.parent.as_ref(), tool, line }
    }

    pub fn for_embedder(&self, tool: &KnownTool) -> ToolCall {
        let (outer, server) = (OuterCall::new(self.report.tag.clone()), self.server_id());
        let name = self.view.parts.tool_table.name_of(server, self.tool.as_str());
        ToolCall {
            host: self.view.host.inside(outer.clone()),
            outer,
            parent: self.report.parent.clone(),
            offered: OfferedTool::new(name, server.clone(), tool.tool.clone()),
            arguments: self.arguments.clone(),
            meta: self.meta.clone(),
        }
    }

    pub fn failed(&self, cause: RequestError) -> Error {
        Error::Request { server: self.server_id().clone(), cause }
    }

    /// `why` may quote the arguments.
    pub fn invalid(&self, why: &impl ToString) -> Error {
        Error::InvalidArguments(self.view.parts.services.variables.known_secrets().mask(&why.to_string()).into_owned())
    }
}

impl Described {
    pub fn is_same(&self, other: &Self) -> bool {
        self.server.definition().transport() == other.server.definition().transport()
            && self.tool.facts().fingerprint() == other.tool.facts().fingerprint()
    }
}
