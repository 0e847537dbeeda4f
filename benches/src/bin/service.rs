//! Many hosts in one process, each with three HTTP servers of 20 tools, its own token and its own stores in memory.
//!
//! It needs Linux, and leave to open 4,000 files.

use std::time::{Duration, Instant};

use futures::future::try_join_all;
use mcp_benches::{
    Result,
    clients::{http_server, spawn_self},
    measure,
};
use mcp_client::{
    App, McpHost, ServerState, Shared,
    config::{Remote, ServerDefinition},
    json,
    policy::ApproveAll,
};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{Child, ChildStdout},
    sync::Mutex,
    time::sleep,
};

const AT_ONCE: usize = 100;

fn main() -> Result<()> {
    measure::main(async |arguments| match arguments {
        [url, idle, connected] => tokio::spawn(hold(url.to_string(), idle.parse()?, connected.parse()?)).await?,
        _ => run().await,
    })
}

/// A process that holds hosts, and times a turn of calls for each line that it is sent.
struct Holder(Child, Lines<BufReader<ChildStdout>>);

impl Holder {
    async fn start(url: &str, idle: usize, connected: usize) -> Result<Mutex<Self>> {
        let mut child = spawn_self([url.to_owned(), idle.to_string(), connected.to_string()])?;
        let output = BufReader::new(child.stdout.take().ok_or("the child has no output")?).lines();
        let mut holder = Self(child, output);
        println!("{}", holder.read().await?);
        Ok(holder.into())
    }

    async fn read(&mut self) -> Result<String> {
        Ok(self.1.next_line().await?.ok_or("the child has ended")?)
    }

    async fn turn(this: &Mutex<Self>) -> Result<f64> {
        let mut this = this.lock().await;
        this.0.stdin.as_mut().ok_or("the child has no input")?.write_all(b"\n").await?;
        Ok(this.read().await?.parse()?)
    }
}

async fn run() -> Result<()> {
    let (_server, url) = http_server().await?;
    let alone = Holder::start(&url, 0, 1).await?;
    for (name, idle, connected) in [("calls_per_s_10000_idle", 10_000, 1), ("calls_per_s_1000_connected", 0, 1_000)] {
        let many = Holder::start(&url, idle, connected).await?;
        let rates = measure::in_turns(61, || Holder::turn(&many), || Holder::turn(&alone)).await?;
        println!("{}", measure::row_as_json(name, &rates));
    }
    Ok(())
}

/// Every host connects, lists and makes a call. The idle ones then let their connections go.
async fn hold(url: String, idle: usize, connected: usize) -> Result<()> {
    let (shared, mut hosts) = (Shared::default().with_address_filter(|_: &str, _| true), Vec::new());
    for (count, idle_timeout) in [(idle, Duration::from_millis(300)), (connected, Duration::from_hours(1))] {
        for batch in (hosts.len()..hosts.len() + count).collect::<Vec<_>>().chunks(AT_ONCE) {
            hosts.extend(try_join_all(batch.iter().map(|user| start(&shared, &url, *user, idle_timeout))).await?);
        }
    }
    let are = |hosts: &[McpHost], state| hosts.iter().flat_map(McpHost::servers).all(|it| it.state() == state);
    sleep(Duration::from_secs(3)).await;
    if !are(&hosts[..idle], ServerState::Idle) || !are(&hosts[idle..], ServerState::Ready) {
        return Err("the hosts are not in the states that are to be measured".into());
    }
    let figures = json!({
        "idle": idle,
        "connected": connected,
        "peak_mb": measure::own_peak_megabytes()?.round(),
        "tasks": tokio::runtime::Handle::current().metrics().num_alive_tasks(),
        "open_files": std::fs::read_dir("/proc/self/fd")?.count(),
    });
    println!("{figures}");
    let (mut turns, caller) = (BufReader::new(tokio::io::stdin()).lines(), hosts.last().ok_or("there is no host")?);
    while turns.next_line().await?.is_some() {
        let (began, mut calls) = (Instant::now(), 0);
        while began.elapsed() < Duration::from_millis(30) {
            call(caller).await?;
            calls += 1;
        }
        println!("{}", f64::from(calls) / began.elapsed().as_secs_f64());
    }
    Ok(())
}

async fn start(shared: &Shared, url: &str, user: usize, idle_timeout: Duration) -> Result<McpHost> {
    let mut builder = McpHost::builder(App::named("service")?).for_service(shared).idle_timeout(idle_timeout);
    for name in ["a", "b", "c"] {
        let remote = Remote::new(format!("{url}/{name}")).with_header("Authorization", format!("Bearer user-{user}"));
        builder = builder.servers([ServerDefinition::new(name.parse()?, remote)]);
    }
    let host = builder.approver(ApproveAll).start().await?;
    host.settled().await;
    call(&host).await?;
    if host.tools().len() == 60 { Ok(host) } else { Err("a host lacks tools".into()) }
}

async fn call(host: &McpHost) -> Result<()> {
    let arguments = json!({ "text": "hello" });
    if host.call("a__echo", arguments).await?.text() == "hello" { Ok(()) } else { Err("the echo differs".into()) }
}
