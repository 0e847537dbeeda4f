//! One script, from the host's side: its calls, its clock and its report.

use std::{collections::VecDeque, pin::pin, sync::Arc, time::Duration};

use futures_util::{FutureExt, StreamExt, stream::FuturesUnordered};
use mcp_client::{Error, McpHost, json, model::Tools, protocol::ToolOutput};
use serde_json::Value;
use tokio::{sync::Semaphore, time::timeout};

use crate::{
    engine::{Answer, Engine, Reply, Request, Target},
    failure::Failure,
    ledger::{Fate, Ledger},
    limits::{CODE, Limits, PARALLEL_CALLS},
    text,
};

/// How long a script waits for another to end.
const SLOT_WAIT: Duration = Duration::from_secs(10);
/// How much of the log goes with an error.
const LOG_WITH_ERROR: usize = 2000;

/// Dropping the future stops the script and cancels its calls.
pub(crate) async fn run(view: &McpHost, code: String, limits: Limits, slots: Arc<Semaphore>) -> ToolOutput {
    let mut ledger = Ledger::default();
    let (outcome, log) = match start(view, code, limits, slots).await {
        Ok(mut engine) => (drive(view, &mut engine, &mut ledger, limits).await, engine.take_log()),
        Err(failure) => (Err(failure), String::new()),
    };
    match outcome {
        Ok(result) => success(result, &log, &ledger),
        Err(failure) => ToolOutput::failure(explain(&failure, &log, &ledger)),
    }
}

async fn start(view: &McpHost, code: String, limits: Limits, slots: Arc<Semaphore>) -> Result<Engine, Failure> {
    if code.len() > CODE {
        return Err(Failure::Code);
    }
    let Ok(Ok(slot)) = timeout(SLOT_WAIT, slots.acquire_owned()).await else { return Err(Failure::Busy) };
    Engine::start(code, view.tools(), limits, slot)
}

/// The script and the host take turns. The clock is kept on this side, so it holds whatever the engine is doing.
async fn drive(view: &McpHost, engine: &mut Engine, ledger: &mut Ledger, limits: Limits) -> Result<Value, Failure> {
    let (mut queued, mut running, mut replies) = (VecDeque::new(), FuturesUnordered::new(), Vec::new());
    let mut left = limits.processor_time;
    loop {
        let turn = {
            let mut turn = pin!(timeout(left, engine.turn()));
            loop {
                tokio::select! {
                    turn = &mut turn => break turn,
                    Some((fate, reply)) = running.next() => note(ledger, &mut replies, fate, reply),
                }
            }
        };
        let Ok(turn) = turn else { return Err(engine.stop(Failure::ProcessorTime(limits.processor_time))) };
        let turn = turn?;
        turn.requests.iter().for_each(|request| ledger.add(request));
        if let Some(end) = turn.end {
            return end;
        }
        left = left.checked_sub(turn.spent).ok_or(Failure::ProcessorTime(limits.processor_time))?;
        queued.extend(turn.requests);
        while running.len() + replies.len() < PARALLEL_CALLS
            && let Some(request) = queued.pop_front()
        {
            ledger.set(request.number, Fate::Running);
            running.push(call(view, request));
        }
        if replies.is_empty() {
            let (fate, reply) = running.next().await.ok_or(Failure::Stalled)?;
            note(ledger, &mut replies, fate, reply);
        }
        while let Some(Some((fate, reply))) = running.next().now_or_never() {
            note(ledger, &mut replies, fate, reply);
        }
        engine.resume(std::mem::take(&mut replies));
    }
}

fn note(ledger: &mut Ledger, replies: &mut Vec<Reply>, fate: Fate, reply: Reply) {
    ledger.set(reply.number, fate);
    replies.push(reply);
}

async fn call(view: &McpHost, request: Request) -> (Fate, Reply) {
    let outcome = view.call(request.target.name(), request.arguments).await;
    let fate = Fate::of(&outcome);
    let answer = match (outcome, request.target) {
        (Ok(output), Target::Search) => Answer::Found(found(view, &output)),
        (Ok(output), Target::Tool(_)) => Answer::Output(output),
        (Err(error), _) => thrown(view, &error),
    };
    (fate, Reply { number: request.number, answer })
}

fn found(view: &McpHost, search: &ToolOutput) -> Tools {
    let (tools, rows) = (view.tools(), search.structured_content().and_then(|found| found["tools"].as_array()));
    rows.into_iter().flatten().filter_map(|row| tools.get(row["name"].as_str()?)).collect()
}

fn thrown(view: &McpHost, error: &Error) -> Answer {
    let nearest = if let Error::UnknownTool(name) = error { view.nearest_tools(name) } else { Vec::new() };
    let nearest: Vec<_> = nearest.iter().map(|name| format!("tools[\"{name}\"]")).collect();
    let hint = if nearest.is_empty() { String::new() } else { format!("; did you mean {}?", nearest.join(" or ")) };
    let name = if matches!(error, Error::Refused(_)) { "RefusedError" } else { "CallError" };
    Answer::Thrown { name, message: format!("{error}{hint}") }
}

fn success(result: Value, log: &str, ledger: &Ledger) -> ToolOutput {
    let (mut report, unfinished) = (json!({}), ledger.unfinished());
    report["result"] = result;
    if let Some(log) = log.strip_suffix('\n') {
        report["log"] = log.into();
    }
    if !unfinished.is_empty() {
        report["unfinished"] = unfinished.into();
    }
    ToolOutput::structured(report)
}

fn explain(failure: &Failure, log: &str, ledger: &Ledger) -> String {
    let calls = match ledger.all().as_slice() {
        [] => "It made no calls.".into(),
        calls => format!("Its calls:\n- {}", calls.join("\n- ")),
    };
    let log = log.strip_suffix('\n').map(|log| format!("\nIts log:\n{}", text::end(log, LOG_WITH_ERROR)));
    format!("{failure}\n{calls}{}", log.unwrap_or_default())
}
