//! Keeps web pages out, also those whose name has been pointed at this machine.

use hyper::{HeaderMap, header};
use url::{Host, Url};

#[derive(Debug, Default)]
pub(super) struct Origins {
    pub hosts: Vec<String>,
    pub origins: Vec<String>,
}

impl Origins {
    pub fn check(&self, headers: &HeaderMap) -> Result<(), &'static str> {
        let values = |name| headers.get_all(name).into_iter().map(|value| value.to_str().unwrap_or_default());
        if !matches!(values(header::HOST).collect::<Vec<_>>()[..], [host] if self.takes_host(host)) {
            return Err("the `Host` header names a host that this gateway has not been told is its own");
        }
        if !values(header::ORIGIN).all(|origin| self.takes_origin(origin)) {
            return Err("requests from this `Origin` are not allowed");
        }
        Ok(())
    }

    /// An address cannot be pointed elsewhere, as a name can.
    fn takes_host(&self, host: &str) -> bool {
        let name = |text: &str| Some(Url::parse(&format!("http://{text}")).ok()?.host()?.to_owned());
        name(host).filter(|_| !host.contains(['@', '/', '\\', '?', '#'])).is_some_and(|found| {
            !matches!(found, Host::Domain(_))
                || is_loopback(&found)
                || self.hosts.iter().any(|allowed| name(allowed).as_ref() == Some(&found))
        })
    }

    fn takes_origin(&self, origin: &str) -> bool {
        Url::parse(origin).is_ok_and(|url| {
            let is_named = |allowed: &String| Url::parse(allowed).is_ok_and(|allowed| allowed.origin() == url.origin());
            url.host().is_some_and(|host| is_loopback(&host.to_owned())) || self.origins.iter().any(is_named)
        })
    }
}

fn is_loopback(host: &Host) -> bool {
    match host {
        Host::Domain(name) => name == "localhost",
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.is_loopback(),
    }
}
