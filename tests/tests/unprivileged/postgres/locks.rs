use std::{env, process::Stdio, time::Duration};

use futures::future::join_all;
use mcp_client::secrets::SecretStore;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Command,
    time::timeout,
};

use super::support::{HANG, key, replica, running, with_key};

const ADDRESS: &str = "MCP_POSTGRES_TEST_ADDRESS";

#[tokio::test]
async fn a_replica_that_dies_holding_a_lock_does_not_keep_it() {
    if let Ok(address) = env::var(ADDRESS) {
        let _held = replica(&address).await.secrets().lock(&key("a")).await.unwrap();
        println!("holding");
        return tokio::time::sleep(HANG).await;
    }
    let (cluster, test) = (running(), std::thread::current().name().unwrap().to_owned());
    let mut holder = Command::new(env::current_exe().unwrap());
    holder.args(["--exact", &test, "--nocapture"]).env(ADDRESS, cluster.address()).stdout(Stdio::piped());
    let mut holder = holder.kill_on_drop(true).spawn().unwrap();
    let mut lines = BufReader::new(holder.stdout.take().unwrap()).lines();
    while !lines.next_line().await.unwrap().unwrap().ends_with("holding") {}
    let secrets = replica(&cluster.address()).await.secrets();
    assert!(timeout(Duration::from_millis(300), secrets.lock(&key("a"))).await.is_err());
    holder.kill().await.unwrap();
    assert!(secrets.lock(&key("a")).await.is_ok());
}

#[tokio::test]
async fn holders_take_nothing_from_the_pool_and_waiters_who_leave_keep_nothing() {
    let cluster = running();
    let database = with_key(&cluster.address(), 1).pool_size(1).connect().await.unwrap();
    let (secrets, other) = (database.tenant("user".parse().unwrap()).secrets(), replica(&cluster.address()).await);
    let keys: Vec<_> = (0..50).map(|number| key(&format!("s{number}"))).collect();
    let held = join_all(keys.iter().map(|key| secrets.lock(key))).await;
    secrets.set(&keys[0], "written".into()).await.unwrap();
    assert!(held.into_iter().all(|lock| lock.is_ok()));
    for (key, micros) in keys.iter().zip((0..).step_by(20)) {
        drop(timeout(Duration::from_micros(micros), secrets.lock(key)).await);
    }
    let other = other.secrets();
    assert!(join_all(keys.iter().map(|key| other.lock(key))).await.iter().all(Result::is_ok));
}
