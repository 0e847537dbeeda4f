//! Pooled HTTP clients. They hold no token, cookie or session, so hosts with the same settings can share them.

use std::{sync::Mutex, time::Duration};

use mcp_config::App;
use mcp_secrets::Environment;
use reqwest::{Certificate, Client, ClientBuilder, NoProxy, Proxy, redirect::Policy};
use url::{Host, Url};

use super::{body::root_cause, client::HttpClient, lookup::Lookup};
use crate::{sync::lock, transport::ConnectionOptions};

const CONNECT_LIMIT: Duration = Duration::from_secs(20);
/// Node and uvicorn close an idle connection after five seconds. A call that crossed that close
/// would end as "outcome unknown".
const IDLE_LIMIT: Duration = Duration::from_secs(4);

const PROXY_VARIABLES: [&str; 4] = ["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY"];

/// All of a host's own that a client depends on.
#[derive(Clone, serde::Serialize)]
pub(crate) struct ClientSettings {
    user_agent: String,
    extra_ca: Vec<Vec<u8>>,
    /// The values of [`PROXY_VARIABLES`].
    proxies: [Option<String>; 4],
}

pub(crate) struct Clients {
    settings: ClientSettings,
    lookup: Lookup,
    /// HTTP/2 would put all users on one connection, where the first hundred open streams hold up the rest.
    is_shared: bool,
    /// By [`Route`].
    built: [Mutex<Option<HttpClient>>; 3],
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Route {
    PlainLoopback,
    TlsLoopback,
    Network,
}

impl ClientSettings {
    pub fn new(app: &App, options: &ConnectionOptions, environment: &dyn Environment) -> Self {
        let read = |name: &str| environment.var(name)?.into_string().ok().filter(|value| !value.is_empty());
        Self {
            user_agent: format!("{}/{}", app.name(), app.version().escape_default()),
            extra_ca: options.extra_ca.clone(),
            proxies: PROXY_VARIABLES.map(|name| read(&name.to_lowercase()).or_else(|| read(name))),
        }
    }
}

impl Clients {
    pub fn new(settings: ClientSettings, lookup: Lookup, is_shared: bool) -> Self {
        Self { settings, lookup, is_shared, built: Default::default() }
    }

    /// A client for this origin alone. The first use of a route with TLS reads the system's certificates.
    pub fn get(&self, url: &Url) -> Result<HttpClient, String> {
        self.lookup.check_literal(url)?;
        let route = match (is_loopback(url), url.scheme()) {
            (true, "http") => Route::PlainLoopback,
            (true, _) => Route::TlsLoopback,
            (false, _) => Route::Network,
        };
        let mut built = lock(&self.built[route as usize]);
        built.clone().map_or_else(|| Ok(built.insert(self.build(route)?).clone()), Ok)
    }

    fn build(&self, route: Route) -> Result<HttpClient, String> {
        let mut builder = Client::builder()
            .user_agent(&self.settings.user_agent)
            .connect_timeout(CONNECT_LIMIT)
            .pool_idle_timeout(IDLE_LIMIT)
            .referer(false)
            .redirect(Policy::none());
        // A proxy looks names up by itself, out of the filter's sight.
        let may_use_proxy = route == Route::Network && self.lookup.filter.is_none();
        builder = if may_use_proxy { self.with_proxies(builder)? } else { builder.no_proxy() };
        if self.lookup.filter.is_some() || self.lookup.resolver.is_some() {
            builder = builder.dns_resolver(self.lookup.clone());
        }
        if self.is_shared {
            builder = builder.http1_only();
        }
        if route == Route::PlainLoopback {
            builder = builder.tls_certs_only([]);
        } else {
            for pem in &self.settings.extra_ca {
                let certificates = Certificate::from_pem_bundle(pem).ok().filter(|found| !found.is_empty());
                builder = builder.tls_certs_merge(certificates.ok_or("an extra CA bundle holds no PEM certificate")?);
            }
            #[cfg(all(unix, not(target_os = "android"), not(target_vendor = "apple")))]
            {
                let config = super::trust::tls_config(&self.settings.extra_ca, !self.is_shared);
                builder = builder.tls_backend_preconfigured(config.map_err(|error| cannot_set_up(&*error))?);
            }
        }
        builder.build().map(HttpClient::new).map_err(|error| cannot_set_up(&error))
    }

    /// With no variable set, reqwest takes the system's settings.
    fn with_proxies(&self, mut builder: ClientBuilder) -> Result<ClientBuilder, String> {
        let (kinds, [.., direct]): ([fn(String) -> _; 3], _) =
            ([Proxy::https, Proxy::http, Proxy::all], &self.settings.proxies);
        for ((name, address), kind) in PROXY_VARIABLES.iter().zip(&self.settings.proxies).zip(kinds) {
            if let Some(address) = address {
                // The address may hold a password, so it is not quoted.
                let proxy = proxy_address(address).and_then(|address| kind(address).ok()).ok_or_else(|| {
                    format!("{name} is not a proxy's address; use http://, https://, socks5:// or socks5h://")
                })?;
                builder = builder.proxy(proxy.no_proxy(direct.as_deref().and_then(NoProxy::from_string)));
            }
        }
        Ok(builder)
    }
}

fn cannot_set_up(error: &(dyn std::error::Error + 'static)) -> String {
    format!("the HTTP client cannot be set up: {}", root_cause(error))
}

/// reqwest would silently go around a proxy whose scheme it does not know.
fn proxy_address(address: &str) -> Option<String> {
    let (scheme, rest) = address.trim().split_once("://").unwrap_or(("http", address.trim()));
    match &*scheme.to_ascii_lowercase() {
        // As GNOME writes it.
        "socks" => Some(format!("socks5h://{rest}")),
        scheme @ ("http" | "https" | "socks4" | "socks4a" | "socks5" | "socks5h") => Some(format!("{scheme}://{rest}")),
        _ => None,
    }
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
