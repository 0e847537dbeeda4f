//! `mcp-postgres`, against a real PostgreSQL that each test starts.

#[expect(dead_code, reason = "the tests of logging in use the rest")]
#[path = "../../host/oauth"]
mod oauth {
    pub mod authorization_server;
    pub mod protected_server;
    pub mod world;
}
#[path = "../../../../extras/mcp-postgres/examples/replicas/cluster.rs"]
mod cluster;
mod locks;
mod outages;
mod replicas;
mod setup;
mod support;
mod tenants;
