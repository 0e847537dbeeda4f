//! `soak SERVER CALLS KILLS`: makes calls 32 at a time while their server is killed again and again.
//!
//! It fails unless every call ends, none is delivered twice or to the wrong caller, and memory,
//! descriptors and processes return to where they began. It is a program so that those are its own.
#![expect(clippy::unwrap_used, clippy::panic, reason = "a test's program")]

use std::{
    fs,
    io::{BufRead, BufReader},
    ops::Range,
    path::Path,
    process::Command,
    time::Duration,
};

use futures::{StreamExt, stream};
use mcp_client::{
    App, Error, McpHost, Mode,
    config::{Launch, ServerDefinition},
    connection::RequestError,
    json,
};
use serde_json::Value;

const WARM_UP: usize = 2_000;
/// What the allocator may keep.
const SLACK_KB: usize = 2_048;

#[tokio::main(worker_threads = 2)]
async fn main() {
    let args: Vec<String> = std::env::args().collect();
    let (calls, kills): (usize, usize) = (args[2].parse().unwrap(), args[3].parse().unwrap());
    let folder = tempfile::tempdir().unwrap();
    let journal = folder.path().join("journal");
    let launch = Launch::new(&*args[1]).with_args([format!("journal={}", journal.display())]);
    let builder = McpHost::builder(App::named("soak").unwrap()).in_memory();
    let host = builder.servers([ServerDefinition::new("s".parse().unwrap(), launch)]).start().await.unwrap();
    let host = host.with_mode(Mode::FullAccess);

    run(&host, calls..calls + WARM_UP, WARM_UP / 2).await;
    let before = usage(&host).await;
    let unknown = run(&host, 0..calls, calls / kills).await;
    let after = usage(&host).await;
    host.shutdown().await;

    let (starts, deliveries) = read_journal(&journal, calls + WARM_UP);
    for (call, times) in deliveries[..calls].iter().enumerate() {
        assert!(*times == 1 || (*times == 0 && unknown.contains(&call)), "call {call} was delivered {times} times");
    }
    assert_eq!(starts, 1 + 2 + kills);
    assert_eq!((after.descriptors, after.children), (before.descriptors, before.children));
    assert!(after.memory_kb <= before.memory_kb + SLACK_KB, "from {before:?} to {after:?}");
    println!("{calls} calls, {kills} kills, {} of unknown outcome; from {before:?} to {after:?}", unknown.len());
}

/// Returns the calls whose outcome is unknown.
async fn run(host: &McpHost, calls: Range<usize>, kill_every: usize) -> Vec<usize> {
    let call = |number: usize| {
        let host = host.clone();
        tokio::spawn(async move {
            if number % kill_every == kill_every / 2 {
                let about = host.call("s__about", json!({})).await.unwrap();
                let pid = about.structured_content().unwrap()["pid"].to_string();
                assert!(Command::new("sh").args(["-c", "kill -9 $0", &pid]).status().unwrap().success());
            }
            match host.call("s__write", json!({ "text": number.to_string() })).await {
                Ok(output) => assert_eq!(output.text(), number.to_string()),
                Err(Error::Request { cause: RequestError::OutcomeUnknown { .. }, .. }) => return Some(number),
                Err(error) => panic!("call {number}: {error}"),
            }
            None
        })
    };
    let outcomes = stream::iter(calls).map(call).buffered(32);
    outcomes.filter_map(async |outcome| outcome.unwrap()).collect().await
}

#[derive(Debug)]
struct Usage {
    memory_kb: usize,
    descriptors: usize,
    children: usize,
}

async fn usage(host: &McpHost) -> Usage {
    host.find("s").unwrap().ready().await.unwrap();
    // The last watchdog is collected in the background.
    tokio::time::sleep(Duration::from_millis(500)).await;
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let memory = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
    let parent = format!("PPid:\t{}\n", std::process::id());
    let is_child = |entry: &fs::DirEntry| {
        fs::read_to_string(entry.path().join("status")).is_ok_and(|status| status.contains(&parent))
    };
    Usage {
        memory_kb: memory.trim_end_matches("kB").trim().parse().unwrap(),
        descriptors: fs::read_dir("/proc/self/fd").unwrap().count(),
        children: fs::read_dir("/proc").unwrap().flatten().filter(is_child).count(),
    }
}

/// How often the server started, and how often each call reached it.
fn read_journal(path: &Path, calls: usize) -> (usize, Vec<u8>) {
    let (mut starts, mut deliveries) = (0, vec![0; calls]);
    for line in BufReader::new(fs::File::open(path).unwrap()).lines() {
        // A kill can cut a line short, before its call has run. The next start then ends that line.
        let line = line.unwrap();
        let Ok(message) = serde_json::from_str::<Value>(&line) else {
            assert!(line.contains(r#""started""#), "{line}");
            starts += 1;
            continue;
        };
        starts += usize::from(message["method"] == "started");
        if let Some(number) = message["params"]["arguments"]["text"].as_str() {
            deliveries[number.parse::<usize>().unwrap()] += 1;
        }
    }
    (starts, deliveries)
}
