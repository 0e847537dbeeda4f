//! What belongs to no one user.

use std::{
    fmt,
    sync::{Arc, Mutex},
};

use mcp_config::Fingerprint;
use tokio::runtime::{Handle, TryCurrentError};

use super::known_tools::KnownTools;
#[cfg(feature = "http")]
use crate::transport::http::{ClientSettings, Clients, Lookup};
use crate::{
    interner::Interner,
    model::{OfferedTool, SharedTables, Tools},
    protocol::Tool,
    runtime::HostRuntime,
    sync::lock,
    transport::{AddressFilter, PublicAddresses, Resolver, stdio::Groups},
};

/// What many hosts in one process can share: connection pools with their TLS settings, the watchdog, and those tool
/// lists, schemas and indexes that are equal. Tokens, cookies, sessions and choices are never shared.
///
/// Make one, and give it to each builder's [`shared`](crate::McpHostBuilder::shared) or
/// [`for_service`](crate::McpHostBuilder::for_service). A clone is the same one.
#[derive(Clone, Default)]
#[must_use]
pub struct Shared {
    filter: Option<Arc<dyn AddressFilter>>,
    #[cfg_attr(not(feature = "http"), expect(dead_code, reason = "only HTTP looks names up"))]
    resolver: Option<Arc<dyn Resolver>>,
    pools: Arc<Pools>,
    /// A host that was given none has nobody to share with, and spares itself the hashing.
    pub(crate) is_given: bool,
}

#[derive(Default)]
struct Pools {
    #[cfg(feature = "http")]
    clients: Interner<Clients>,
    lists: Interner<KnownTools>,
    tables: SharedTables,
    groups: Arc<Groups>,
    runtime: Mutex<Option<HostRuntime>>,
}

impl Shared {
    /// Judges every connection that a definition or a server can cause: to servers, to authorization servers and to
    /// the marketplace. No proxy is then used, since the filter could not see where it connects.
    pub fn with_address_filter(self, filter: impl AddressFilter + 'static) -> Self {
        Self { filter: Some(Arc::new(filter)), pools: Arc::default(), ..self }
    }

    /// Looks names up with this, in place of the system.
    pub fn with_resolver(self, resolver: impl Resolver + 'static) -> Self {
        Self { resolver: Some(Arc::new(resolver)), pools: Arc::default(), ..self }
    }

    pub(crate) fn filtering(mut self) -> Self {
        self.filter.get_or_insert_with(|| Arc::new(PublicAddresses));
        self
    }

    /// The pools belong to one filter and one resolver, so the key need only say whether the filter applies.
    #[cfg(feature = "http")]
    pub(crate) fn clients(&self, settings: &ClientSettings, is_for_users: bool) -> Arc<Clients> {
        let lookup = Lookup { filter: self.filter.clone().filter(|_| is_for_users), resolver: self.resolver.clone() };
        let key = Fingerprint::of_json(serde_json::json!([settings, lookup.filter.is_some()]));
        self.pools.clients.get_or_make(key, || Clients::new(settings.clone(), lookup, self.is_given))
    }

    pub(crate) fn groups(&self) -> Arc<Groups> {
        self.pools.groups.clone()
    }

    pub(crate) fn runtime(&self) -> Result<HostRuntime, TryCurrentError> {
        let (current, mut last) = (Handle::try_current()?, lock(&self.pools.runtime));
        let same = last.clone().filter(|runtime| runtime.is(&current));
        Ok(same.unwrap_or_else(|| last.insert(HostRuntime::new(current)).clone()))
    }

    pub(super) fn known_tools(&self, tools: Vec<Tool>, live: bool) -> Arc<KnownTools> {
        match self.is_given.then(|| serde_json::to_vec(&(live, &tools)).ok()).flatten() {
            Some(json) => self.pools.lists.get_or_make(Fingerprint::of_parts([json]), || KnownTools::new(tools, live)),
            None => Arc::new(KnownTools::new(tools, live)),
        }
    }

    /// A table keeps the vectors of one embedding `model`.
    pub(crate) fn table(&self, tools: Vec<OfferedTool>, model: Option<&str>) -> Tools {
        if self.is_given { self.pools.tables.get(tools, model) } else { Tools::new(tools) }
    }
}

impl fmt::Debug for Shared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Shared").field("filters", &self.filter.is_some()).finish_non_exhaustive()
    }
}
