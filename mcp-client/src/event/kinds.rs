use std::sync::Arc;

use mcp_config::ServerId;
use mcp_policy::{CallId, QuestionId};
use serde_json::json;

use super::{CallRecord, DecisionRecord};
use crate::{ServerState, protocol::LogMessage};

/// Something that happened. Known secrets are masked in all of it. `Serialize` gives one object: `kind`,
/// which is the variant's name in snake case, and its fields.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Event {
    /// A server appeared, or its definition, state, error or tools changed.
    #[non_exhaustive]
    ServerChanged {
        /// The server.
        server: ServerId,
        /// Its state for the host as a whole. A task may have switched it off.
        state: ServerState,
    },
    /// A server is no longer defined.
    #[non_exhaustive]
    ServerRemoved {
        /// The server.
        server: ServerId,
    },
    /// [`McpHost::tools`](crate::McpHost::tools) may give something new.
    ToolsChanged,
    /// A switch, an approval, trust or a mode changed, in this process or another.
    ChoicesChanged,
    /// [`McpHost::diagnostics`](crate::McpHost::diagnostics) gives something new.
    DiagnosticsChanged,
    /// A tool call or a shell line was allowed, refused or put to the user.
    Decided(Arc<DecisionRecord>),
    /// A tool call has ended, in whatever way. Each call has exactly one.
    Finished(Arc<CallRecord>),
    /// A question for the user no longer needs an answer, and its future has been dropped.
    #[non_exhaustive]
    QuestionWithdrawn {
        /// The id of the approval request, elicitation or trust request.
        question: QuestionId,
        /// The call that it was about.
        call: Option<CallId>,
    },
    /// A workspace was opened or closed.
    WorkspacesChanged,
    /// A server's list of resources changed.
    #[non_exhaustive]
    ResourcesChanged {
        /// The server.
        server: ServerId,
    },
    /// A resource that the host subscribed to changed.
    #[non_exhaustive]
    ResourceUpdated {
        /// The server.
        server: ServerId,
        /// The resource.
        uri: String,
    },
    /// A server's list of prompts changed.
    #[non_exhaustive]
    PromptsChanged {
        /// The server.
        server: ServerId,
    },
    /// A server sent a log message.
    #[non_exhaustive]
    Log {
        /// The server.
        server: ServerId,
        /// The message.
        message: LogMessage,
        /// The call on whose own HTTP response it came.
        call: Option<CallId>,
    },
    /// A server did something wrong that cost little, such as a result that breaks its own schema. Or a search
    /// had to do without embeddings; the server is then that of the local tools.
    #[non_exhaustive]
    Warning {
        /// The server.
        server: ServerId,
        /// What it did.
        message: String,
        /// The call in which it did.
        call: Option<CallId>,
    },
    /// A sandbox refused a connection. Each destination is told of once in a sandbox's life.
    #[non_exhaustive]
    ConnectionBlocked {
        /// The server, or that of the local tools for a shell line.
        server: ServerId,
        /// The host and port.
        destination: String,
        /// Why, with the key that would allow it.
        message: String,
    },
    /// An [`Events`](crate::Events) fell behind and lost some. Read the snapshots again.
    Lagged,
}

impl serde::Serialize for Event {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let (kind, server, mut json) = match self {
            Self::ServerChanged { server, state } => ("server_changed", Some(server), json!({ "state": state })),
            Self::ServerRemoved { server } => ("server_removed", Some(server), json!({})),
            Self::ToolsChanged => ("tools_changed", None, json!({})),
            Self::ChoicesChanged => ("choices_changed", None, json!({})),
            Self::DiagnosticsChanged => ("diagnostics_changed", None, json!({})),
            Self::Decided(record) => ("decided", None, json!(record)),
            Self::Finished(record) => ("finished", None, json!(record)),
            Self::QuestionWithdrawn { question, call } => {
                ("question_withdrawn", None, json!({ "question": question, "call": call }))
            }
            Self::WorkspacesChanged => ("workspaces_changed", None, json!({})),
            Self::ResourcesChanged { server } => ("resources_changed", Some(server), json!({})),
            Self::ResourceUpdated { server, uri } => ("resource_updated", Some(server), json!({ "uri": uri })),
            Self::PromptsChanged { server } => ("prompts_changed", Some(server), json!({})),
            Self::Log { server, message, call } => ("log", Some(server), json!({ "message": message, "call": call })),
            Self::Warning { server, message, call } => {
                ("warning", Some(server), json!({ "message": message, "call": call }))
            }
            Self::ConnectionBlocked { server, destination, message } => {
                ("connection_blocked", Some(server), json!({ "destination": destination, "message": message }))
            }
            Self::Lagged => ("lagged", None, json!({})),
        };
        json["kind"] = kind.into();
        if let Some(server) = server {
            (json["server"], json["server_key"]) = (server.to_string().into(), server.storage_key().into());
        }
        json.serialize(to)
    }
}
