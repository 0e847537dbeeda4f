//! Where a request may go.

use std::{
    fmt,
    net::{IpAddr, SocketAddr},
};

use hyper::{Method, Request};
use mcp_client::{
    config::SandboxSettings,
    connection::{AddressFilter, PublicAddresses},
};
use url::Host;

const LONGEST_NAME: usize = 254;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Destination {
    host: Host,
    port: u16,
}

pub(super) enum Obstacle {
    /// With the words for the user.
    Refused(String),
    Unreachable(std::io::Error),
}

impl Destination {
    /// Every spelling of an address is read as that address, here and when connecting.
    pub fn of<B>(request: &Request<B>) -> Option<Self> {
        let uri = request.uri();
        let port = match (request.method(), uri.scheme_str()) {
            (&Method::CONNECT, _) => uri.port_u16()?,
            (_, Some("http")) => uri.port_u16().unwrap_or(80),
            _ => return None,
        };
        Some(Self { host: Host::parse(uri.host().filter(|host| host.len() <= LONGEST_NAME)?).ok()?, port })
    }

    /// The addresses to try. A name is looked up only if it is allowed, since a lookup carries data too.
    pub async fn addresses(&self, layers: &[SandboxSettings]) -> Result<Vec<SocketAddr>, Obstacle> {
        let found: Vec<IpAddr> = match &self.host {
            Host::Ipv4(address) => vec![(*address).into()],
            Host::Ipv6(address) => vec![address.to_canonical()],
            Host::Domain(name) => {
                let matches = |it: &mcp_client::config::DomainPattern| it.matches_name(name, self.port);
                if layers.iter().any(|layer| layer.denied_domains().iter().any(matches)) {
                    return Err(self.denied());
                } else if !layers.iter().all(|layer| layer.allowed_domains().iter().any(matches)) {
                    return Err(self.unlisted("", self, layers));
                }
                let found = tokio::net::lookup_host((name.as_str(), self.port)).await.map_err(Obstacle::Unreachable)?;
                found.map(|it| it.ip().to_canonical()).collect()
            }
        };
        let is_named = |patterns: &std::collections::BTreeSet<mcp_client::config::DomainPattern>, address| {
            patterns.iter().any(|it| it.matches_address(address, self.port))
        };
        let is_denied = |address: &IpAddr| layers.iter().any(|layer| is_named(layer.denied_domains(), *address));
        let is_allowed = |address: &&IpAddr| {
            let is_by_name = matches!(&self.host, Host::Domain(name) if PublicAddresses.allows(name, **address));
            !is_denied(address) && (is_by_name || layers.iter().all(|it| is_named(it.allowed_domains(), **address)))
        };
        let allowed: Vec<_> = found.iter().filter(is_allowed).map(|it| SocketAddr::new(*it, self.port)).collect();
        match found.iter().find(|address| !is_denied(address)).map(|it| SocketAddr::new(*it, self.port)) {
            _ if !allowed.is_empty() => Ok(allowed),
            None => Err(self.denied()),
            Some(address) if matches!(self.host, Host::Domain(_)) => {
                Err(self.unlisted(", since it leads to a private address", &address, layers))
            }
            Some(address) => Err(self.unlisted("", &address, layers)),
        }
    }

    fn denied(&self) -> Obstacle {
        Obstacle::Refused(format!("a connection to {self} was blocked by sandbox.network.deniedDomains"))
    }

    fn unlisted(&self, since: &str, entry: &dyn fmt::Display, layers: &[SandboxSettings]) -> Obstacle {
        let also = if layers.len() > 1 { ", also in the sandbox that is required" } else { "" };
        Obstacle::Refused(format!(
            "a connection to {self} was blocked{since}; to allow it, add \"{entry}\" to sandbox.network.allowedDomains{also}"
        ))
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}
