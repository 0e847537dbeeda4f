use std::{fs, os::unix::fs::PermissionsExt};

use futures::future::try_join_all;
use mcp_client::secrets::SecretStore;
use mcp_postgres::Error;

use super::support::{Cluster, host, key, replica, running, sql, with_key};

#[tokio::test]
async fn replicas_that_start_together_migrate_once_and_refuse_a_later_releases_tables() {
    let cluster = running();
    try_join_all((0..12).map(|_| with_key(&cluster.address(), 1).connect())).await.unwrap();
    assert_eq!(sql(&cluster, "select version from mcp_migrations").await, ["1"]);

    let grant = "create role plain login; grant select, insert, update, delete on all tables in schema public to plain";
    sql(&cluster, grant).await;
    replica(&cluster.address().replace("mcp@", "plain@")).await.secrets().set(&key("a"), "b".into()).await.unwrap();
    let stranger = with_key(&cluster.address().replace("mcp@", "nobody:sentinel@"), 1);
    assert!(!format!("{stranger:?}").contains("sentinel"));
    assert!(matches!(stranger.connect().await, Err(Error::Refused(why)) if why.contains("nobody")));

    sql(&cluster, "insert into mcp_migrations values (2)").await;
    assert!(matches!(with_key(&cluster.address(), 1).connect().await, Err(Error::NewerSchema { found: 2, .. })));
}

#[tokio::test]
async fn a_role_with_a_schema_of_its_own_gets_tables_of_its_own() {
    let cluster = running();
    replica(&cluster.address()).await.secrets().set(&key("a"), "first".into()).await.unwrap();
    sql(&cluster, "create role staging login in role mcp; create schema staging authorization staging").await;
    let staging = replica(&cluster.address().replace("mcp@", "staging@")).await;
    assert!(staging.secrets().get(&key("a")).await.unwrap().is_none());
}

#[tokio::test]
async fn a_tenants_secrets_and_choices_are_bounded() {
    let cluster = running();
    let tenant = replica(&cluster.address()).await;
    tenant.secrets().set(&key("a"), "a".repeat(256 << 10).into()).await.unwrap();
    let refusal = tenant.secrets().set(&key("a"), "a".repeat((256 << 10) + 1).into()).await.unwrap_err();
    assert!(refusal.to_string().contains("limit of 256 KiB"), "{refusal}");
    let tools = host(&tenant).await.local_tools();
    let refusal = tools.set_tool_enabled(&"a".repeat(16 << 20), false).await.unwrap_err();
    assert!(refusal.to_string().contains("limit of 16384 KiB"), "{refusal}");
    tools.set_tool_enabled("a", false).await.unwrap();
}

#[tokio::test]
async fn tls_checks_the_certificate_and_the_name() {
    let certify = || rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let (cluster, own) = (Cluster::new().unwrap(), certify());
    let address = |host: &str| format!("postgres://mcp@{host}:{}/postgres?sslmode=verify-full", cluster.port);
    let connect = async |host, roots: String| with_key(&address(host), 1).only_ca_certificates(roots).connect().await;
    cluster.start().unwrap();
    assert!(connect("localhost", own.cert.pem()).await.unwrap_err().to_string().contains("does not support TLS"));
    cluster.stop().unwrap();

    fs::write(cluster.file("server.crt"), own.cert.pem()).unwrap();
    fs::write(cluster.file("server.key"), own.signing_key.serialize_pem()).unwrap();
    fs::set_permissions(cluster.file("server.key"), fs::Permissions::from_mode(0o600)).unwrap();
    fs::write(cluster.file("pg_hba.conf"), "hostssl all all all trust\n").unwrap();
    cluster.configure("ssl = on").unwrap();
    cluster.start().unwrap();
    let secrets = connect("localhost", own.cert.pem()).await.unwrap().tenant("user".parse().unwrap()).secrets();
    assert!(secrets.lock(&key("a")).await.is_ok());
    for (host, roots) in [("localhost", certify().cert.pem()), ("127.0.0.1", own.cert.pem())] {
        assert!(connect(host, roots).await.unwrap_err().to_string().contains("certificate"));
    }
    assert!(with_key(&address("localhost"), 1).connect().await.unwrap_err().to_string().contains("certificate"));
    assert!(matches!(connect("localhost", "text".into()).await, Err(Error::Certificates(_))));
}
