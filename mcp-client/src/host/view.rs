//! A host as one caller sees it.

use mcp_policy::{Caller, Mode, Reason, ServerFacts};

use super::{McpHost, parts::Parts};
use crate::{
    model::Tools,
    supervisor::{Admission, ManagedServer},
};

#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    pub host: &'a McpHost,
    pub parts: &'a Parts,
    pub caller: &'a Caller,
}

impl View<'_> {
    /// Why this view may not use the server, or this tool of it.
    pub fn admit(self, server: &ManagedServer, tool: Option<&str>) -> Result<(), Reason> {
        let (facts, admission, blocked_for) = {
            let runtime = server.runtime();
            (runtime.facts.clone(), runtime.admission, runtime.blocked_for.clone())
        };
        self.reaches(&facts, tool)?;
        blocked_for.map_or(Ok(()), |cause| Err(Reason::Blocked(cause)))?;
        if matches!(admission, Admission::Untrusted | Admission::Redirected) { Err(Reason::NotTrusted) } else { Ok(()) }
    }

    /// As [`admit`](Self::admit), trust aside.
    pub fn reaches(self, server: &ServerFacts, tool: Option<&str>) -> Result<(), Reason> {
        let rules = self.parts.gate.rules();
        if let Some(reason) = rules.unreadable().or_else(|| rules.switched_off(self.caller, server, tool)) {
            return Err(reason);
        }
        let Some(narrowed) = &self.host.narrowed else { return Ok(()) };
        let name = tool.map(|tool| self.parts.tool_table.name_of(server.id(), tool));
        if narrowed.holds(server.id(), name.as_ref().zip(tool)) { Ok(()) } else { Err(Reason::OutsideView) }
    }

    /// Whether this view's requests go to the server's read-only twin.
    pub fn needs_twin(self, server: &ManagedServer) -> bool {
        server.has_grants() && self.parts.gate.rules().server_mode(self.caller, &server.id) == Mode::ReadOnly
    }

    pub fn tools(self) -> Tools {
        let all = self.parts.tool_table.tools(self.caller.task());
        let Some(narrowed) = &self.host.narrowed else { return all };
        narrowed.select(all, |all| {
            let reached = all.iter().filter(|offered| {
                let facts = self.parts.facts_of(offered.server());
                facts.is_ok_and(|facts| self.reaches(&facts, Some(offered.tool().name())).is_ok())
            });
            reached.collect()
        })
    }
}
