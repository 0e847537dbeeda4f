//! The tools on offer and the table that routes their names, rebuilt only after a change.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use mcp_config::{ServerId, TaskId};
use mcp_policy::{Gate, ServerFacts};

use super::{local::LocalTools, registry::Registry};
use crate::{
    model::{ModelName, Namer, OfferedTool, Tools},
    supervisor::{KnownTool, Services},
    sync::lock,
};

pub(super) struct ToolTable {
    services: Arc<Services>,
    gate: Arc<Gate>,
    registry: Arc<Registry>,
    local: Arc<LocalTools>,
    embedding_model: Option<String>,
    offers: Mutex<Offers>,
}

#[derive(Default)]
struct Offers {
    generation: Option<u64>,
    /// Every tool for a model, on or off, so that a call to one that is off is refused with the reason.
    routes: Tools,
    namer: Namer,
    by_task: HashMap<Option<TaskId>, Tools>,
}

impl ToolTable {
    pub fn new(
        services: Arc<Services>,
        gate: Arc<Gate>,
        registry: Arc<Registry>,
        local: Arc<LocalTools>,
        embedding_model: Option<String>,
    ) -> Self {
        Self { services, gate, registry, local, embedding_model, offers: Mutex::default() }
    }

    fn table(&self, tools: Vec<OfferedTool>) -> Tools {
        self.services.shared.table(tools, self.embedding_model.as_deref())
    }

    fn offers(&self) -> std::sync::MutexGuard<'_, Offers> {
        let mut offers = lock(&self.offers);
        let generation = Some(self.services.events.generation());
        if offers.generation != generation {
            let servers = self.registry.servers();
            let namer = Namer::new(&servers.keys().cloned().collect::<Vec<_>>());
            let plain = |known: Arc<KnownTool>| {
                OfferedTool::new(ModelName::plain(known.tool.name()), self.local.id().clone(), known.tool.clone())
            };
            let mut routes: Vec<_> = self.local.known().into_iter().map(plain).collect();
            for (id, managed) in &*servers {
                let tools = managed.runtime().tools.clone();
                routes.extend(
                    tools.iter().filter(|known| known.tool.is_for_models()).map(|known| {
                        OfferedTool::new(namer.name(id, known.tool.name()), id.clone(), known.tool.clone())
                    }),
                );
            }
            *offers = Offers { generation, routes: self.table(routes), namer, by_task: HashMap::new() };
        }
        offers
    }

    pub fn routes(&self) -> Tools {
        self.offers().routes.clone()
    }

    pub fn tools(&self, task: Option<&TaskId>) -> Tools {
        let mut offers = self.offers();
        let Offers { routes, by_task, .. } = &mut *offers;
        let select = || {
            let (servers, rules) = (self.registry.servers(), self.gate.rules());
            let is_on =
                |server: &ServerFacts, tool| rules.is_server_on(server, task) && rules.is_tool_on(server, tool, task);
            let on = routes.iter().filter(|route| match servers.get(route.server()) {
                Some(managed) => {
                    let runtime = managed.runtime();
                    runtime.offers_tools() && is_on(&runtime.facts, route.tool().name())
                }
                None => {
                    route.server() == self.local.id()
                        && rules.managed().forbids(&self.local.facts, None).is_none()
                        && is_on(&self.local.facts, route.tool().name())
                }
            });
            self.table(on.cloned().collect())
        };
        by_task.entry(task.cloned()).or_insert_with(select).clone()
    }

    /// The name that a model would see, also for a tool that is not listed.
    pub fn name_of(&self, server: &ServerId, tool: &str) -> ModelName {
        if server == self.local.id() { ModelName::plain(tool) } else { self.offers().namer.name(server, tool) }
    }

    pub fn drop_offer(&self, task: &TaskId) {
        lock(&self.offers).by_task.remove(&Some(task.clone()));
    }
}
