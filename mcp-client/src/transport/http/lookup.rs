//! Name resolution, with the filter inside it. The addresses that are judged are then the ones that are connected
//! to, whatever a second lookup would say.

use std::{
    net::{IpAddr, SocketAddr},
    sync::Arc,
};

use mcp_config::HostError;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

use crate::{
    transport::{AddressFilter, Resolver},
    unwind::{guard, guard_sync},
};

/// It does not say which address, since that would map the internal network for whoever asks.
const REFUSAL: &str = "its address is not one that this host may contact";

#[derive(Clone, Default)]
pub(crate) struct Lookup {
    pub filter: Option<Arc<dyn AddressFilter>>,
    pub resolver: Option<Arc<dyn Resolver>>,
}

impl Lookup {
    /// An address that stands in the URL itself is never looked up.
    pub(super) fn check_literal(&self, url: &Url) -> Result<(), String> {
        let address: IpAddr = match url.host() {
            Some(Host::Ipv4(address)) => address.into(),
            Some(Host::Ipv6(address)) => address.into(),
            _ => return Ok(()),
        };
        if self.allows(url.host_str().unwrap_or_default(), address) { Ok(()) } else { Err(REFUSAL.into()) }
    }

    fn allows(&self, host: &str, address: IpAddr) -> bool {
        let allows = |filter: &Arc<dyn AddressFilter>| {
            guard_sync("AddressFilter::allows", || filter.allows(host, address.to_canonical())).unwrap_or(false)
        };
        self.filter.as_ref().is_none_or(allows)
    }

    async fn addresses(&self, name: &str) -> Result<Vec<IpAddr>, HostError> {
        let mut found: Vec<_> = match &self.resolver {
            Some(resolver) => guard("Resolver::resolve", || resolver.resolve(name)).await??,
            None => tokio::net::lookup_host((name, 0)).await.map_err(HostError::new)?.map(|it| it.ip()).collect(),
        };
        found.retain(|address| self.allows(name, *address));
        if found.is_empty() { Err(HostError::new(REFUSAL)) } else { Ok(found) }
    }
}

impl Resolve for Lookup {
    fn resolve(&self, name: Name) -> Resolving {
        let lookup = self.clone();
        Box::pin(async move {
            let found = lookup.addresses(name.as_str()).await?;
            Ok(Box::new(found.into_iter().map(|address| SocketAddr::new(address, 0))) as Addrs)
        })
    }
}
