//! Which addresses a host may connect to.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use mcp_config::{HostError, async_trait};

/// Judges each address that a user's definition leads to, after its name is looked up. A function is one too.
///
/// ```
/// use mcp_client::{Shared, connection::{AddressFilter, PublicAddresses}};
///
/// let shared = Shared::default().with_address_filter(|host: &str, address| {
///     host == "tickets.internal" || PublicAddresses.allows(host, address)
/// });
/// ```
pub trait AddressFilter: Send + Sync {
    /// `host` is as the URL has it, in lower case. An IPv4 address is never given in its IPv6 form.
    fn allows(&self, host: &str, address: IpAddr) -> bool;
}

impl<F: Fn(&str, IpAddr) -> bool + Send + Sync> AddressFilter for F {
    fn allows(&self, host: &str, address: IpAddr) -> bool {
        self(host, address)
    }
}

/// Looks up names, in place of the system.
#[async_trait]
pub trait Resolver: Send + Sync {
    /// The name's addresses, in the order in which to try them.
    async fn resolve(&self, name: &str) -> Result<Vec<IpAddr>, HostError>;
}

/// Allows the open internet alone: nothing that is loopback, private, link-local, shared or reserved. An IPv6 address
/// that stands for an IPv4 one is judged as that one.
#[derive(Debug, Clone, Copy, Default)]
pub struct PublicAddresses;

/// From IANA's registry of special addresses, with multicast, and the address of Azure's platform services.
const SPECIAL_V4: [([u8; 4], u32); 15] = [
    ([0, 0, 0, 0], 8),
    ([10, 0, 0, 0], 8),
    ([100, 64, 0, 0], 10),
    ([127, 0, 0, 0], 8),
    ([168, 63, 129, 16], 32),
    ([169, 254, 0, 0], 16),
    ([172, 16, 0, 0], 12),
    ([192, 0, 0, 0], 24),
    ([192, 0, 2, 0], 24),
    ([192, 88, 99, 0], 24),
    ([192, 168, 0, 0], 16),
    ([198, 18, 0, 0], 15),
    ([198, 51, 100, 0], 24),
    ([203, 0, 113, 0], 24),
    ([224, 0, 0, 0], 3),
];

impl AddressFilter for PublicAddresses {
    fn allows(&self, _: &str, address: IpAddr) -> bool {
        match address.to_canonical() {
            IpAddr::V4(address) => is_public_v4(address),
            IpAddr::V6(address) => is_public_v6(address),
        }
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    SPECIAL_V4.iter().all(|(net, bits)| (address.to_bits() ^ u32::from_be_bytes(*net)) >> (32 - bits) != 0)
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        // NAT64 and 6to4.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            is_public_v4(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)))
        }
        // Teredo and the other protocols' ranges, and those for documentation.
        [0x2001, ..0x200 | 0xdb8, ..] | [0x3fff, ..0x1000, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}

#[cfg(test)]
mod tests {
    use super::{AddressFilter, PublicAddresses};

    #[test]
    fn only_the_open_internet_is_public() {
        let public = "1.1.1.1 100.128.0.1 172.32.0.1 223.255.255.255 2606:4700::1 ::ffff:8.8.8.8 64:ff9b::808:808";
        let others = "0.0.0.0 10.1.1.1 100.100.100.200 127.9.9.9 169.254.169.254 172.31.0.1 192.168.0.1 198.19.0.1 \
            224.0.0.1 255.255.255.255 :: ::1 ::7f00:1 ::ffff:127.0.0.1 ::ffff:0:a00:1 64:ff9b::a00:1 64:ff9b:1::808:808 \
            2002:7f00:1:: 2001::1 2001:db8::1 fd00:ec2::254 fe80::1 fec0::1 ff02::1";
        for (addresses, expected) in [(public, true), (others, false)] {
            for address in addresses.split(' ') {
                assert_eq!(PublicAddresses.allows("", address.parse().unwrap()), expected, "{address}");
            }
        }
    }
}
