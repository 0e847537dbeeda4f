use std::time::Duration;

use mcp_client::{
    cache::{CacheKey, CacheStore},
    config::{Remote, ServerDefinition, ServerSource, ServerStore},
    secrets::{ExposeSecret, SecretStore},
};
use mcp_postgres::{EncryptionKey, TenantId};
use mcp_tests::fake::http::FakeHttp;

use super::support::{HANG, add_server, host, key, replica, running, sql, until_write_gives, with_key, write};

const EVERYTHING: &str = "select t::text from mcp_servers t union all select t::text from mcp_choices t \
    union all select t::text || encode(encrypted, 'escape') from mcp_secrets t \
    union all select tenant || encode(value, 'escape') from mcp_cache";

#[tokio::test]
async fn no_tenant_sees_or_changes_what_is_anothers() {
    let (cluster, server) = (running(), FakeHttp::start(&["token=sentinel"]));
    let database = with_key(&cluster.address(), 1).connect().await.unwrap();
    let owner = database.tenant("user".parse().unwrap());
    let own = host(&owner).await;
    let cached = CacheKey::tools(add_server(&own, &server).await.id());
    owner.cache().put(&cached, vec![1]).await.unwrap();
    let _held = owner.secrets().lock(&key("s")).await.unwrap();
    for id in ["User", "user ", "us%", "use_", "' or ''='", "user'; --", "\u{fc}ser"] {
        let tenant = database.tenant(id.parse().unwrap());
        let other = host(&tenant).await;
        assert!(other.servers().is_empty() && tenant.cache().get(&cached).await.unwrap().is_none());
        tenant.servers().add(own.servers()[0].definition().clone()).await.unwrap();
        until_write_gives(&other, "TOKEN", HANG).await;
        let same = other.find("s").unwrap();
        same.save_variable("TOKEN".parse().unwrap(), "sentinel".into()).await.unwrap();
        until_write_gives(&other, "not approved", HANG).await;
        assert!(tenant.secrets().lock(&key("s")).await.is_ok());
        same.set_enabled(false).await.unwrap();
        other.shutdown().await;
        tenant.erase().await.unwrap();
    }
    own.reload().await;
    assert_eq!(write(&own).await, "written");
    let rows = sql(&cluster, EVERYTHING).await;
    assert!(rows.len() >= 4 && rows.iter().all(|row| !row.contains("sentinel")));
    own.shutdown().await;
    owner.erase().await.unwrap();
    assert_eq!(sql(&cluster, EVERYTHING).await, [""; 0]);
    assert!(["", "a\0", &"a".repeat(257)].iter().all(|id| id.parse::<TenantId>().is_err()));
}

#[tokio::test]
async fn a_secret_that_is_moved_to_another_tenant_or_name_does_not_open() {
    let cluster = running();
    let database = with_key(&cluster.address(), 1).connect().await.unwrap();
    let [own, thief] = ["user", "thief"].map(|id| database.tenant(id.parse().unwrap()).secrets());
    own.set(&key("a"), "sentinel".into()).await.unwrap();
    let copy = format!(
        "insert into mcp_secrets select 'thief', name, key_id, encrypted from mcp_secrets \
        union all select tenant, '{}', key_id, encrypted from mcp_secrets",
        key("b")
    );
    sql(&cluster, &copy).await;
    for (store, name) in [(&thief, "a"), (&own, "b")] {
        assert!(store.get(&key(name)).await.unwrap_err().to_string().contains("is damaged"));
        store.delete(&key(name)).await.unwrap();
    }
}

#[tokio::test]
async fn the_key_can_be_rotated() {
    let (cluster, user) = (running(), || "user".parse().unwrap());
    let (address, names) = (cluster.address(), (0..250).map(|number| format!("s{number}")));
    let old = replica(&address).await.secrets();
    for name in names.clone() {
        old.set(&key(&name), name.as_str().into()).await.unwrap();
    }
    with_key(&address, 9).connect().await.unwrap().tenant(user()).secrets().set(&key("lost"), "".into()).await.unwrap();
    let new = with_key(&address, 2).connect().await.unwrap().tenant(user()).secrets();
    assert!(new.get(&key("s0")).await.unwrap_err().to_string().contains("another key"));

    let both = with_key(&address, 2).other_key(EncryptionKey::new([1; 32])).connect().await.unwrap();
    assert!(both.tenant(user()).secrets().get(&key("s0")).await.unwrap().is_some());
    for expected in [(250, 1), (0, 1)] {
        let done = both.reencrypt_secrets().await.unwrap();
        assert_eq!((done.reencrypted, done.unreadable), expected);
    }
    for name in names {
        assert_eq!(new.get(&key(&name)).await.unwrap().unwrap().expose_secret(), name);
    }
    assert!(old.get(&key("s0")).await.is_err());
}

#[tokio::test]
async fn a_damaged_row_costs_no_other_and_allows_nothing() {
    let (cluster, server) = (running(), FakeHttp::start(&["token=sentinel"]));
    let tenant = replica(&cluster.address()).await;
    let own = host(&tenant).await;
    add_server(&own, &server).await;
    sql(&cluster, "insert into mcp_servers values ('user', 'global', 'broken', '{')").await;
    own.reload().await;
    assert_eq!((write(&own).await.as_str(), own.diagnostics()[0].server()), ("written", Some("broken")));
    own.find_entry("broken").unwrap().remove().await.unwrap();
    sql(&cluster, "update mcp_choices set choices = '{'").await;
    own.reload().await;
    assert!(write(&own).await.contains("is damaged"));
}

#[tokio::test]
async fn what_one_tenant_can_store_is_bounded_and_the_cache_can_be_pruned() {
    let cluster = running();
    let database = with_key(&cluster.address(), 1).connect().await.unwrap();
    let tenant = database.tenant("user".parse().unwrap());
    let server = ServerDefinition::new("s".parse().unwrap(), Remote::new("https://example.com/mcp"));
    let large = tenant.servers().add(server.clone().with_description("a".repeat(64 << 10))).await;
    assert!(large.unwrap_err().to_string().contains("64 KiB") && tenant.servers().load().await.servers().is_empty());
    sql(&cluster, "insert into mcp_servers select 'user', 'global', n::text, '' from generate_series(1, 1000) n").await;
    assert!(tenant.servers().add(server).await.unwrap_err().to_string().contains("1,000"));

    sql(&cluster, "insert into mcp_cache values ('a', 'old', '', now() - interval '2 hours'), ('a', 'new', '', now())")
        .await;
    database.prune_cache(Duration::MAX).await.unwrap();
    database.prune_cache(Duration::from_hours(1)).await.unwrap();
    assert_eq!(sql(&cluster, "select name from mcp_cache").await, ["new"]);
}
