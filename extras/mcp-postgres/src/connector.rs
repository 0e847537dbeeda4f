//! Where the database is, and how it is known to be the right one.

use std::{net::IpAddr, sync::Arc, time::Duration};

use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, pem::PemObject},
};
use tokio_postgres::{
    Config,
    config::{Host, SslMode},
};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::{Error, error::with_causes};

#[derive(Clone)]
pub(crate) struct Connector {
    pub config: Config,
    pub tls: MakeRustlsConnect,
}

impl Connector {
    pub fn new(address: &str, roots: Option<&[u8]>) -> Result<Self, Error> {
        Ok(Self { config: config(address)?, tls: tls(roots)? })
    }
}

fn config(address: &str) -> Result<Config, Error> {
    // The driver lacks libpq's word for what every TLS connection does here.
    let address = address.trim().replace("sslmode=verify-full", "sslmode=require");
    let mut config: Config = address.parse().map_err(|why: tokio_postgres::Error| {
        // Text that is no URL is read as `key=value`, and the driver would quote a password as an unknown key.
        let is_url = ["postgres://", "postgresql://"].iter().any(|scheme| address.starts_with(scheme));
        Error::Address(if is_url { with_causes(&why) } else { why.to_string() })
    })?;
    if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
        return Err(Error::Address("it names no host".into()));
    }
    // Whoever is on the path could answer `prefer` with "no TLS here".
    if config.get_ssl_mode() == SslMode::Prefer {
        config.ssl_mode(if is_local(&config) { SslMode::Disable } else { SslMode::Require });
    }
    // Or the first of several hosts could take an operation's whole time.
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(Duration::from_secs(4));
    }
    Ok(config)
}

fn is_local(config: &Config) -> bool {
    let is_remote = |host: &Host| matches!(host, Host::Tcp(name) if name != "localhost" && !name.parse().is_ok_and(|it: IpAddr| it.is_loopback()));
    !config.get_hosts().iter().any(is_remote) && config.get_hostaddrs().iter().all(IpAddr::is_loopback)
}

fn tls(roots: Option<&[u8]>) -> Result<MakeRustlsConnect, Error> {
    let unusable = |why: &dyn std::fmt::Display| Error::Certificates(why.to_string());
    let mut store = RootCertStore::empty();
    if let Some(pem) = roots {
        for certificate in CertificateDer::pem_slice_iter(pem) {
            store.add(certificate.map_err(|why| unusable(&why))?).map_err(|why| unusable(&why))?;
        }
        if store.is_empty() {
            return Err(unusable(&"there are none"));
        }
    } else {
        store.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    }
    let builder = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()));
    let builder = builder.with_safe_default_protocol_versions().map_err(|why| unusable(&why))?;
    let mut config = builder.with_root_certificates(store).with_no_client_auth();
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(MakeRustlsConnect::new(config))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tls_is_required_unless_the_database_is_local_or_the_address_says_otherwise() {
        for (address, mode) in [
            ("postgres://u@db.example.com/d", SslMode::Require),
            ("postgres://u@db.example.com/d?sslmode=prefer", SslMode::Require),
            ("postgres://u@localhost,10.0.0.1/d", SslMode::Require),
            ("host=localhost hostaddr=10.0.0.1", SslMode::Require),
            ("postgres://u@localhost/d?sslmode=verify-full\n", SslMode::Require),
            ("postgres://u@db.example.com/d?sslmode=disable", SslMode::Disable),
            ("postgres://u@[::1]/d", SslMode::Disable),
            ("host=/run/postgresql", SslMode::Disable),
        ] {
            assert_eq!(config(address).unwrap().get_ssl_mode(), mode, "{address}");
        }
    }

    #[test]
    fn a_bad_address_is_not_quoted() {
        for address in ["postgres://u:hunter2@h:port/d", "mysql://u:hunter2@h/d", "password=hunter2", "u:hunter2@h?a=b"]
        {
            assert!(!config(address).unwrap_err().to_string().contains("hunter2"), "{address}");
        }
    }
}
