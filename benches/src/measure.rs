//! Each kind of measurement. The two sides take turns, so that a busy moment costs both.

use std::{
    cell::RefCell,
    fs,
    sync::Arc,
    time::{Duration, Instant},
};

use mcp_config::WorkspaceRoot;
use mcp_descriptor::Descriptors;
use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::{
    Result,
    clients::{Client, Server, spawn_self},
    corpus, median, percentile,
};

/// Followed by a client's name and a number of servers.
pub const ALONE: &str = "--alone";
const ROUNDS: usize = 61;
const TURN: Duration = Duration::from_millis(30);

#[derive(Debug)]
pub struct Figures {
    ours: f64,
    baseline: f64,
    /// The 99th percentile of a call's time in microseconds: ours, then the baseline's.
    p99: Option<[f64; 2]>,
}

/// The medians of `rounds` turns each, after one that warms up.
pub async fn in_turns(
    rounds: usize,
    ours: impl AsyncFn() -> Result<f64>,
    baseline: impl AsyncFn() -> Result<f64>,
) -> Result<Figures> {
    let (mut mine, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..=rounds {
        mine.push(ours().await?);
        theirs.push(baseline().await?);
    }
    Ok(Figures { ours: median(mine.split_off(1)), baseline: median(theirs.split_off(1)), p99: None })
}

pub async fn calls_per_second(ours: impl Client, baseline: impl Client, at_once: usize, text: &str) -> Result<Figures> {
    let (ours, baseline, text) = (Arc::new(ours), Arc::new(baseline), Arc::from(text));
    let times: [RefCell<Vec<_>>; 2] = Default::default();
    let turns = (|| turn(&ours, at_once, &text, &times[0]), || turn(&baseline, at_once, &text, &times[1]));
    let mut figures = in_turns(ROUNDS, turns.0, turns.1).await?;
    figures.p99 = Some(times.map(|times| percentile(times.take(), 99)));
    let (ours, baseline) = Arc::into_inner(ours).zip(Arc::into_inner(baseline)).ok_or("a caller is still running")?;
    ours.close().await?;
    baseline.close().await?;
    Ok(figures)
}

/// Gives the rate, and adds each call's microseconds to `times`.
async fn turn(client: &Arc<impl Client>, at_once: usize, text: &Arc<str>, times: &RefCell<Vec<f64>>) -> Result<f64> {
    let (began, mut callers) = (Instant::now(), JoinSet::new());
    for _ in 0..at_once {
        let (client, text) = (client.clone(), text.clone());
        callers.spawn(async move {
            let (mut last, mut times) = (began.elapsed(), Vec::new());
            while last < TURN {
                client.echo(&text).await?;
                let before = std::mem::replace(&mut last, began.elapsed());
                times.push(last.saturating_sub(before).as_secs_f64() * 1e6);
            }
            Ok(times)
        });
    }
    let of_callers: Result<Vec<_>> = callers.join_all().await.into_iter().collect();
    let (seconds, all) = (began.elapsed().as_secs_f64(), of_callers?.concat());
    times.borrow_mut().extend(&all);
    Ok(f64::from(u32::try_from(all.len())?) / seconds)
}

pub async fn scan_seconds(many: usize, few: usize) -> Result<Figures> {
    let scanner = |count: usize| -> Result<_> {
        let folder = tempfile::tempdir()?;
        corpus::write_descriptors(folder.path(), count)?;
        let descriptors = Descriptors::new(WorkspaceRoot::open(folder.path())?);
        Ok(async move || {
            let (_kept, began) = (&folder, Instant::now());
            let loaded = descriptors.scan();
            let seconds = began.elapsed().as_secs_f64();
            if loaded.servers().len() == count { Ok(seconds) } else { Err("descriptors were skipped".into()) }
        })
    };
    in_turns(9, scanner(many)?, scanner(few)?).await
}

/// A peak belongs to a process, so each side runs in a new one, which [`ALONE`] sends to [`alone`].
pub async fn peak_megabytes(ours: &str, baseline: &str) -> Result<Figures> {
    let peak = async |client: &str| {
        let output = spawn_self([ALONE, client, "10"])?.wait_with_output().await?;
        serde_json::from_slice::<Value>(&output.stdout)?["peak_mb"].as_f64().ok_or("no peak was reported".into())
    };
    in_turns(5, || peak(ours), || peak(baseline)).await
}

/// One client with this many servers, in this process: its rate of calls to one, and the process's peak.
pub async fn alone<C: Client>(name: &str, servers: usize) -> Result<Value> {
    let client = Arc::new(C::connect(&vec![Server::Stdio { tools: 10 }; servers]).await?);
    let mut rates = Vec::new();
    for _ in 0..if servers == 1 { ROUNDS } else { 5 } {
        rates.push(turn(&client, 1, &"hello".into(), &RefCell::default()).await?);
    }
    let peak = own_peak_megabytes()?;
    Arc::into_inner(client).ok_or("a caller is still running")?.close().await?;
    Ok(json!({ "client": name, "calls_per_s": median(rates).round(), "peak_mb": peak }))
}

/// The most resident memory that this process has had. It needs Linux.
pub fn own_peak_megabytes() -> Result<f64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
    Ok(peak.ok_or("the system reports no peak memory")?.parse::<f64>()? / 1024.0)
}

/// A benchmark's `main`: is the echo server if it was started as one, and else runs `run` with its arguments.
pub fn main(run: impl AsyncFnOnce(&[&str]) -> Result<()>) -> Result<()> {
    if let Some(served) = crate::echo::serve_if_asked() {
        return served;
    }
    pin_to_one_core()?;
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    tokio::runtime::Runtime::new()?.block_on(Box::pin(run(&arguments.iter().map(String::as_str).collect::<Vec<_>>())))
}

/// Threads and children inherit the core. The variable `ALL_CORES` turns this off.
fn pin_to_one_core() -> Result<()> {
    if std::env::var_os("ALL_CORES").is_some() {
        return Ok(());
    }
    let core = core_affinity::get_core_ids().and_then(|mut cores| cores.pop());
    if core.is_some_and(core_affinity::set_for_current) {
        Ok(())
    } else {
        Err("cannot pin this process to one core".into())
    }
}

pub fn row_as_json(name: &str, &Figures { ours, baseline, p99 }: &Figures) -> String {
    let p99 = p99.map(|[ours, baseline]| format!(r#","ours_p99_us":{ours:.1},"baseline_p99_us":{baseline:.1}"#));
    let (ratio, p99) = (ours / baseline, p99.unwrap_or_default());
    format!(r#"{{"name":"{name}","ours":{ours:.4},"baseline":{baseline:.4},"ratio":{ratio:.3}{p99}}}"#)
}
