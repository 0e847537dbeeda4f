use std::time::Duration;

use mcp_client::{
    App, McpHost, McpHostBuilder, Scope, Server, Shared,
    config::{Remote, ServerDefinition, ServerId, SourceId},
    json,
    secrets::SecretKey,
};
use mcp_postgres::{Database, DatabaseBuilder, EncryptionKey, Tenant};
use mcp_tests::fake::http::FakeHttp;
use tokio::{
    net::{TcpListener, TcpStream},
    sync::watch,
    time::{sleep, timeout},
};
use tokio_postgres::{NoTls, SimpleQueryMessage};

pub use super::cluster::Cluster;

pub fn running() -> Cluster {
    let cluster = Cluster::new().unwrap();
    cluster.start().unwrap();
    cluster
}

pub fn with_key(address: &str, byte: u8) -> DatabaseBuilder {
    Database::builder(address, EncryptionKey::new([byte; 32]))
}

/// A replica, and one tenant on it.
pub async fn replica(address: &str) -> Tenant {
    with_key(address, 1).connect().await.unwrap().tenant("user".parse().unwrap())
}

pub fn builder(tenant: &Tenant) -> McpHostBuilder {
    let shared = Shared::default().with_address_filter(|_: &str, address: std::net::IpAddr| address.is_loopback());
    tenant.attach(McpHost::builder(App::named("service").unwrap()).for_service(&shared))
}

pub async fn host(tenant: &Tenant) -> McpHost {
    builder(tenant).start().await.unwrap()
}

/// Adds the server `s`, with the token `sentinel` as a saved variable, and approves its `write`.
pub async fn add_server(host: &McpHost, server: &FakeHttp) -> Server {
    let remote = Remote::new(server.url("/mcp")).with_header("Authorization", "Bearer ${secret:TOKEN}");
    let added = host.settings().add(ServerDefinition::new("s".parse().unwrap(), remote), &Scope::Global).await.unwrap();
    added.save_variable("TOKEN".parse().unwrap(), "sentinel".into()).await.unwrap();
    added.ready().await.unwrap();
    added.approve("write").await.unwrap();
    added
}

/// `written`, or the error.
pub async fn write(host: &McpHost) -> String {
    let called = async { host.find("s")?.call("write", json!({ "text": "written" })).await }.await;
    called.map_or_else(|error| error.to_string(), |output| output.text())
}

pub async fn until_write_gives(host: &McpHost, words: &str, limit: Duration) {
    let waiting = async {
        while !write(host).await.contains(words) {
            sleep(Duration::from_millis(10)).await;
        }
    };
    assert!(timeout(limit, waiting).await.is_ok(), "{words:?} is not in {:?}", write(host).await);
}

pub const HANG: Duration = Duration::from_mins(1);

pub fn key(name: &str) -> SecretKey {
    SecretKey::oauth(&ServerId::global(SourceId::settings(), name.parse().unwrap()))
}

/// The first column of each row.
pub async fn sql(cluster: &Cluster, statements: &str) -> Vec<String> {
    let (client, connection) = tokio_postgres::connect(&cluster.address(), NoTls).await.unwrap();
    tokio::spawn(connection);
    let first = |message| if let SimpleQueryMessage::Row(row) = message { row.get(0).map(str::to_owned) } else { None };
    client.simple_query(statements).await.unwrap().into_iter().filter_map(first).collect()
}

/// The network between one replica and the database.
pub struct Link {
    pub address: String,
    is_up: watch::Sender<bool>,
}

impl Link {
    pub async fn to(cluster: &Cluster) -> Self {
        let (listener, port) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), cluster.port);
        let address = format!("postgres://mcp@{}/postgres", listener.local_addr().unwrap());
        let (is_up, state) = watch::channel(true);
        tokio::spawn(async move {
            while let Ok((mut near, _)) = listener.accept().await {
                let (mut state, mut far) = (state.clone(), TcpStream::connect(("127.0.0.1", port)).await.unwrap());
                tokio::spawn(async move {
                    let is_cut = tokio::select! {
                        biased;
                        _ = state.wait_for(|is_up| !is_up) => true,
                        _ = tokio::io::copy_bidirectional(&mut near, &mut far) => false,
                    };
                    if is_cut {
                        std::future::pending::<()>().await;
                    }
                });
            }
        });
        Self { address, is_up }
    }

    /// While it is down, packets vanish and nothing is closed. A connection of that time never works again.
    pub fn set_up(&self, is_up: bool) {
        self.is_up.send_replace(is_up);
    }
}
