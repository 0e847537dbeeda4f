use std::{fmt, net::IpAddr, str::FromStr};

use serde::{Deserialize, Serialize};
use url::Host;

use super::InvalidSandboxEntry;

/// An entry of `allowedDomains` or `deniedDomains`: `host`, `*.host`, an IP address, or `*` for every name. Each
/// may end in `:port`, and without one it stands for every port.
///
/// ```
/// use mcp_config::DomainPattern;
///
/// let pattern: DomainPattern = "*.Example.com:443".parse()?;
/// assert!(pattern.matches_name("api.example.com", 443));
/// assert!(!pattern.matches_name("example.com", 443) && !pattern.matches_name("api.example.com", 80));
/// # Ok::<(), mcp_config::InvalidSandboxEntry>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct DomainPattern {
    hosts: Hosts,
    port: Option<u16>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Hosts {
    All,
    Name(String),
    Below(String),
    Address(IpAddr),
}

impl DomainPattern {
    /// Whether it covers this name, which is in its ASCII form.
    pub fn matches_name(&self, name: &str, port: u16) -> bool {
        let name = name.trim_end_matches('.').to_ascii_lowercase();
        self.has_port(port)
            && match &self.hosts {
                Hosts::All => true,
                Hosts::Name(own) => *own == name,
                Hosts::Below(own) => name.strip_suffix(own).is_some_and(|rest| rest.ends_with('.')),
                Hosts::Address(_) => false,
            }
    }

    /// Whether it names this very address. No name and no `*` does.
    pub fn matches_address(&self, address: IpAddr, port: u16) -> bool {
        self.has_port(port) && self.hosts == Hosts::Address(address.to_canonical())
    }

    fn has_port(&self, port: u16) -> bool {
        self.port.is_none_or(|own| own == port)
    }
}

impl FromStr for DomainPattern {
    type Err = InvalidSandboxEntry;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        if let Ok(address) = text.parse::<IpAddr>() {
            return Ok(Self { hosts: Hosts::Address(address.to_canonical()), port: None });
        }
        let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((host, port)) => (host, Some(port.parse().map_err(|_| InvalidSandboxEntry::Domain)?)),
            None => (text, None),
        };
        let below = host.strip_prefix("*.");
        let hosts = match (Host::parse(below.unwrap_or(host).trim_end_matches('.')), below) {
            _ if host == "*" => Hosts::All,
            (Ok(Host::Domain(name)), _) if !is_plain_name(&name) => return Err(InvalidSandboxEntry::Domain),
            (Ok(Host::Domain(name)), Some(_)) => Hosts::Below(name),
            (Ok(Host::Domain(name)), None) => Hosts::Name(name),
            (Ok(Host::Ipv4(address)), None) => Hosts::Address(address.into()),
            (Ok(Host::Ipv6(address)), None) => Hosts::Address(address.to_canonical()),
            _ => return Err(InvalidSandboxEntry::Domain),
        };
        Ok(Self { hosts, port })
    }
}

fn is_plain_name(name: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    name.split('.').all(|label| !label.is_empty() && label.chars().all(is_plain))
}

impl fmt::Display for DomainPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.hosts {
            Hosts::All => f.write_str("*"),
            Hosts::Name(name) => f.write_str(name),
            Hosts::Below(name) => write!(f, "*.{name}"),
            Hosts::Address(IpAddr::V4(address)) => write!(f, "{address}"),
            Hosts::Address(IpAddr::V6(address)) => write!(f, "[{address}]"),
        }?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

impl TryFrom<String> for DomainPattern {
    type Error = InvalidSandboxEntry;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<DomainPattern> for String {
    fn from(pattern: DomainPattern) -> Self {
        pattern.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pattern(text: &str) -> DomainPattern {
        text.parse().unwrap()
    }

    #[test]
    fn spellings_of_one_host_are_one_pattern() {
        for (typed, clean) in [
            (" Example.COM. ", "example.com"),
            ("bücher.example:80", "xn--bcher-kva.example:80"),
            ("0x7f.1:80", "127.0.0.1:80"),
            ("[::ffff:10.0.0.1]", "10.0.0.1"),
            ("::1", "[::1]"),
            ("[::1]:80", "[::1]:80"),
            ("*:443", "*:443"),
        ] {
            assert_eq!(pattern(typed).to_string(), clean);
            assert_eq!(pattern(typed), pattern(clean));
        }
    }

    #[test]
    fn what_could_match_nothing_is_refused() {
        for text in ["", "https://a.example", "a.example/x", "a*.example", ".example", "a:b", "a:70000", "*.10.0.0.1"] {
            assert!(text.parse::<DomainPattern>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_wildcard_ends_at_a_dot_and_names_no_address() {
        assert!(pattern("*.example.com").matches_name("A.b.example.com.", 1));
        for name in ["notexample.com", "example.com", "a.example.com.evil.test"] {
            assert!(!pattern("*.example.com").matches_name(name, 1), "{name}");
        }
        assert!(!pattern("*").matches_address([127, 0, 0, 1].into(), 80));
        assert!(pattern("127.0.0.1:80").matches_address("::ffff:127.0.0.1".parse().unwrap(), 80));
    }
}
