//! The crates under extras/, together. `.ci/package` builds it outside the checkout.
//!
//! A client calls a gateway, whose script runs a confined shell line, in a mode that is kept in PostgreSQL.

#[path = "../../../extras/mcp-postgres/examples/replicas/cluster.rs"]
mod cluster;

use mcp_client::{
    App, McpHost, Mode,
    config::{Remote, ServerDefinition},
    json,
    policy::ApproveAll,
};
use mcp_gateway::{Gateway, HttpServer, SingleUser};
use mcp_postgres::{Database, EncryptionKey};
use mcp_sandbox::{Bubblewrap, Shell};
use mcp_script::Scripts;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (app, workspace, cluster) = (App::named("outside")?, tempfile::tempdir()?, cluster::Cluster::new()?);
    cluster.start()?;
    let database = Database::builder(cluster.address(), EncryptionKey::new([1; 32])).connect().await?;
    let tenant = database.tenant("user".parse()?);
    let builder = || tenant.attach(McpHost::builder(app.clone()).in_memory().workspace(&workspace));
    builder().start().await?.settings().set_mode(Mode::FullAccess).await?;

    let host = builder().sandbox(Bubblewrap::default()).tool(Shell::default().tool()).tool(Scripts::default().tool());
    let gateway = Gateway::builder(&app).start(host).await?;
    let server = HttpServer::builder(SingleUser::with_token(gateway, "token")?).bind().await?;
    let remote = Remote::new(server.url()).with_header("Authorization", "Bearer token");
    tokio::spawn(server.serve());

    let client = McpHost::builder(app.clone()).in_memory().servers([ServerDefinition::new("all".parse()?, remote)]);
    let code = "return await tools.bash({ command: 'touch allowed; mkdir -p .agents/mcp/planted' })";
    let output = client.approver(ApproveAll).start().await?.call("all__run_script", json!({ "code": code })).await?;
    assert!(workspace.path().join("allowed").exists(), "{}", output.text());
    assert!(!workspace.path().join(".agents/mcp/planted").exists());
    println!("stored, served, scripted and confined");
    Ok(())
}
