use std::time::Duration;

use futures::future::join_all;
use mcp_client::{
    Scope,
    config::ServerDefinition,
    policy::ApproveAll,
    testing::stores::{check_cache_store, check_choice_store, check_secret_store, check_server_store},
};
use mcp_tests::fake::http::FakeHttp;
use tokio::time::sleep;

use super::{
    oauth::world::{World, call},
    support::{HANG, add_server, builder, host, replica, running, sql, until_write_gives},
};

#[tokio::test]
async fn the_stores_keep_their_contracts_whatever_the_default_isolation() {
    let cluster = running();
    sql(&cluster, "alter database postgres set default_transaction_isolation = 'repeatable read'").await;
    let (one, other) = (replica(&cluster.address()).await, replica(&cluster.address()).await);
    check_server_store(&one.servers(), &other.servers()).await.unwrap();
    let root = mcp_client::config::WorkspaceRoot::open("/").unwrap();
    check_server_store(&one.project_servers(&root), &other.project_servers(&root)).await.unwrap();
    check_choice_store(&one.choices(), &other.choices()).await.unwrap();
    check_secret_store(&one.secrets(), &other.secrets()).await.unwrap();
    check_cache_store(&one.cache(), &other.cache()).await.unwrap();
}

#[tokio::test]
async fn a_switch_made_on_one_replica_holds_on_the_other_within_a_second() {
    let (cluster, server) = (running(), FakeHttp::start(&["token=sentinel"]));
    let (one, other) = (replica(&cluster.address()).await, replica(&cluster.address()).await);
    let (here, there) = (host(&one).await, join_all([&other; 20].map(host)).await);
    let added = add_server(&here, &server).await;
    until_write_gives(&there[0], "written", HANG).await;
    for (on, words) in [(false, "switched off"), (true, "written"), (false, "switched off")] {
        added.set_tool_enabled("write", on).await.unwrap();
        until_write_gives(&there[0], words, Duration::from_secs(1)).await;
    }
    added.set_tool_enabled("write", true).await.unwrap();
    server.fake.set("token=changed");
    added.save_variable("TOKEN".parse().unwrap(), "changed".into()).await.unwrap();
    until_write_gives(&there[19], "written", HANG).await;
    added.remove().await.unwrap();
    until_write_gives(&there[19], "no server named", HANG).await;
    let listeners = sql(&cluster, "select count(*) from pg_stat_activity where query like 'listen%'").await;
    assert_eq!(listeners, ["2"]);
}

#[tokio::test]
async fn eight_replicas_with_one_expired_token_refresh_once() {
    let (cluster, world, mut servers) = (running(), World::new().await, Vec::new());
    for _ in 0..8 {
        let builder = builder(&replica(&cluster.address()).await).browser(world.tabs.clone()).approver(ApproveAll);
        let host = builder.start().await.unwrap();
        if servers.is_empty() {
            let docs = ServerDefinition::new("docs".parse().unwrap(), world.remote());
            let login = world.begin(&host.settings().add(docs, &Scope::Global).await.unwrap()).await;
            login.page.deliver(&login.consent().await).await.unwrap();
            login.outcome.await.unwrap().unwrap();
        }
        servers.push(host.find("docs").unwrap());
        servers.last().unwrap().ready().await.unwrap();
    }
    world.authority().access_tokens.clear();
    let gate = world.authority().gate.clone().try_lock_owned().unwrap();
    // The first refresh stays open until all have been refused, and want one too.
    let refused = world.protected().refusals + 8;
    let opening = async {
        while world.protected().refusals < refused || world.authority().refreshes == 0 {
            sleep(Duration::from_millis(10)).await;
        }
        sleep(Duration::from_millis(500)).await;
        drop(gate);
    };
    let (outcomes, ()) = tokio::join!(join_all(servers.iter().map(|server| call(server, "read"))), opening);
    assert!(outcomes.iter().all(Result::is_ok), "{outcomes:?}");
    assert_eq!((world.authority().refreshes, world.protected().calls.len()), (1, 8));
}
