use mcp_client::{Mode, ServerState, json};
use mcp_tests::fake::http::FakeHttp;

use super::support::{HANG, Link, add_server, host, replica, running, sql, until_write_gives, write};

#[tokio::test(flavor = "multi_thread")]
async fn while_the_database_is_down_nothing_becomes_allowed_and_its_restart_loses_nothing() {
    let (cluster, server) = (running(), FakeHttp::start(&["token=sentinel"]));
    let tenant = replica(&cluster.address()).await;
    let first = host(&tenant).await;
    let added = add_server(&first, &server).await;
    added.set_tool_enabled("echo", false).await.unwrap();

    cluster.stop().unwrap();
    until_write_gives(&first, "the database is out of reach", HANG).await;
    let (late, calls) = (host(&tenant).await, server.fake.received("tools/call").len());
    for host in [&first, &late] {
        assert_ne!(write(host).await, "written");
        assert!(host.with_mode(Mode::FullAccess).call("s__echo", json!({})).await.is_err());
        assert!(host.diagnostics().iter().any(|it| it.to_string().contains("the database is out of reach")));
    }
    assert!(write(&late).await.contains("out of reach"));
    assert!(late.call("s__echo", json!({})).await.unwrap_err().to_string().contains("out of reach"));
    assert!(added.set_tool_enabled("echo", true).await.unwrap_err().to_string().contains("out of reach"));
    assert_eq!(server.fake.received("tools/call").len(), calls);

    cluster.start().unwrap();
    for host in [&first, &late, &host(&replica(&cluster.address()).await).await] {
        until_write_gives(host, "written", HANG).await;
        assert!(host.tools().get("s__echo").is_none() && host.diagnostics().is_empty());
        assert_eq!(host.servers()[0].state(), ServerState::Ready);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_change_that_was_made_while_the_listener_was_away_arrives() {
    let (cluster, server) = (running(), FakeHttp::start(&["token=sentinel"]));
    let added = add_server(&host(&replica(&cluster.address()).await).await, &server).await;
    let there = host(&replica(&cluster.address()).await).await;
    assert_eq!(write(&there).await, "written");
    sql(&cluster, "select pg_terminate_backend(pid) from pg_stat_activity where query like 'listen%'").await;
    added.revoke("write").await.unwrap();
    until_write_gives(&there, "not approved", HANG).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_replica_that_is_cut_off_in_silence_refuses_and_then_catches_up() {
    let (cluster, server) = (running(), FakeHttp::start(&["token=sentinel"]));
    let added = add_server(&host(&replica(&cluster.address()).await).await, &server).await;
    let link = Link::to(&cluster).await;
    let there = host(&replica(&link.address).await).await;
    assert_eq!(write(&there).await, "written");
    link.set_up(false);
    added.set_tool_enabled("write", false).await.unwrap();
    until_write_gives(&there, "out of reach", HANG).await;
    link.set_up(true);
    until_write_gives(&there, "switched off", HANG).await;
}
