use mcp_client::{
    CallOptions, Event, McpHost, json,
    model::{Provider, ResultBudget},
    serde_json::Value,
};
use rig_core::{
    message::ToolName,
    tool::{DynamicTool, ManagedToolSink},
};

use crate::{registration::Registration, result};

const DEFAULT_TEXT_BYTES: usize = 50_000;

/// The tools of a host, or of one of its views, for a rig agent. Every call passes the host's gate.
#[derive(Debug, Clone)]
#[must_use]
pub struct RigTools {
    host: McpHost,
    budget: ResultBudget,
    offers_search: bool,
}

impl RigTools {
    /// A model gets 50,000 bytes of each result's text, and no images.
    pub fn new(host: McpHost) -> Self {
        Self { host, budget: ResultBudget::new(DEFAULT_TEXT_BYTES), offers_search: false }
    }

    /// Sets how much of each result a model gets.
    pub fn with_budget(mut self, budget: ResultBudget) -> Self {
        self.budget = budget;
        self
    }

    /// Offers `search_tools` and `call_tool` in place of all the others.
    pub fn with_search_only(mut self) -> Self {
        self.offers_search = true;
        self
    }

    /// The tools on offer now, as [`Provider::Neutral`] declares them.
    pub fn snapshot(&self) -> Vec<DynamicTool> {
        let (tools, form) = (self.host.tools(), Provider::Neutral);
        let declarations = if self.offers_search { tools.search_declarations(form) } else { tools.declarations(form) };
        // Serialised, since only that puts the parameters in order. rig builds `Value` to keep it.
        let Value::Array(declarations) = json!(declarations) else { return Vec::new() };
        declarations.into_iter().filter_map(|declaration| self.tool(declaration)).collect()
    }

    /// Puts the tools in `registry` at once, and gives a future to spawn, which keeps them up to date until the host
    /// shuts down. When it ends or is dropped, they are taken out. A name that `registry` already has is left alone.
    #[must_use = "dropping the future takes the tools out again"]
    pub fn follow<S: ManagedToolSink>(self, registry: S) -> impl Future<Output = ()> + use<S> {
        // Before the first list, so that no change falls between the two.
        let mut events = self.host.events();
        let mut registration = Registration::new(registry);
        registration.replace(self.snapshot());
        async move {
            while let Some(event) = events.next().await {
                if matches!(event, Event::ToolsChanged | Event::Lagged) {
                    registration.replace(self.snapshot());
                }
            }
        }
    }

    fn tool(&self, mut declaration: Value) -> Option<DynamicTool> {
        let parameters = declaration.get_mut("parameters")?.take();
        let name = ToolName::new(declaration["name"].as_str()?).ok()?;
        let (host, budget) = (self.host.clone(), self.budget);
        Some(DynamicTool::new(name.clone(), declaration["description"].as_str()?, parameters, move |arguments| {
            let (host, name) = (host.clone(), name.clone());
            Box::pin(async move {
                let output = host.call_for_model(name.as_str(), arguments, &CallOptions::default()).await;
                result::convert(&budget.fit(output))
            })
        }))
    }
}
