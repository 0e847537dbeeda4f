//! One script, from the engine's side.

use std::{
    sync::{Arc, mpsc},
    thread,
    time::{Duration, Instant},
};

use mcp_client::{json, model::Tools};
use rquickjs::{Context, Ctx, Error, Function, Object, Promise, Runtime, context::EvalOptions};
use serde_json::Value;
use tokio::sync::mpsc::UnboundedSender;

use super::{
    bridge::Bridge,
    json,
    messages::{Answer, Reply, Turn},
    shared::Shared,
    thrown,
};
use crate::{declarations, failure::Failure, limits::Limits};

/// How long a stopped script may go on swallowing interruptions.
const GRACE: Duration = Duration::from_secs(2);
const FREED_WITH_A_JOB: usize = 256 << 10;

pub(super) struct Machine {
    pub limits: Limits,
    pub shared: Arc<Shared>,
    pub replies: mpsc::Receiver<Vec<Reply>>,
    pub turns: UnboundedSender<Turn>,
}

impl Machine {
    pub fn run(self, code: &str, tools: &Tools) {
        let bridge = Bridge::new(self.limits, self.shared.clone());
        let end = |outcome| {
            let outcome = self.shared.why_stopped().cloned().map_or(outcome, Err);
            let _ =
                self.turns.send(Turn { spent: Duration::ZERO, requests: bridge.take_requests(), end: Some(outcome) });
        };
        let context = match self.context() {
            Ok(context) => context,
            Err(error) => return end(Err(Failure::Engine(error.to_string()))),
        };
        context.with(|ctx| {
            let json =
                bridge.functions(&ctx).and_then(|functions| self.evaluate(&ctx, &bridge, functions, code, tools));
            end(json.map_err(|error| thrown::explain(&ctx, &error, self.limits)).and_then(|json| self.result(&json)));
        });
    }

    /// It has no module loader, so `import` fails, and the language itself reaches nothing outside.
    fn context(&self) -> rquickjs::Result<Context> {
        let runtime = Runtime::new()?;
        let context = Context::full(&runtime)?;
        runtime.set_memory_limit(self.limits.memory);
        runtime.set_max_stack_size(self.limits.stack);

        // No `catch` sees an interruption, but a promise's executor or `then` turns it into a rejection. Rejecting
        // the outcome ends such a script after its current job.
        let shared = self.shared.clone();
        runtime.set_promise_hook(Some(Box::new(move |ctx, _, _, _| {
            if shared.why_stopped().is_some() {
                let abort = ctx.userdata::<Function<'_>>().map(|abort| Function::clone(&abort));
                let _ = abort.map(|abort| abort.call::<_, ()>(()));
            }
        })));
        // A job that swallows interruptions for ever cannot be ended, but it can be kept off the processor.
        let (shared, mut since) = (self.shared.clone(), None);
        runtime.set_interrupt_handler(Some(Box::new(move || {
            let is_stopped = shared.why_stopped().is_some();
            while is_stopped && since.get_or_insert_with(Instant::now).elapsed() > GRACE {
                thread::park();
            }
            is_stopped
        })));
        Ok(context)
    }

    /// Gives the result's JSON.
    fn evaluate<'js>(
        &self,
        ctx: &Ctx<'js>,
        bridge: &Bridge,
        (request, log): (Function<'js>, Function<'js>),
        code: &str,
        tools: &Tools,
    ) -> rquickjs::Result<String> {
        let names = json!(tools.iter().map(|tool| tool.name().as_str()).collect::<Vec<_>>()).to_string();
        let prelude: Object<'_> = compile(ctx, "prelude", include_str!("prelude.js"))?.call((request, log, names))?;
        let (outcome, settle): (Promise<'_>, Function<'_>) = (prelude.get("outcome")?, prelude.get("settle")?);
        ctx.store_userdata(prelude.get::<_, Function<'_>>("abort")?).map_err(|_| Error::Unknown)?;

        let mut began = Instant::now();
        let code = code.trim_start_matches('\u{feff}');
        let hashbang = if code.starts_with("#!") { "//" } else { "" };
        let main = compile(ctx, thrown::FILE, &format!("(async function () {{{hashbang}{code}\n}})"))?;
        prelude.get::<_, Function<'_>>("start")?.call::<_, ()>((main,))?;
        loop {
            match outcome.finish::<rquickjs::String<'_>>() {
                // The engine drops a job for which it has no room, and the script would then seem to wait.
                Err(Error::WouldBlock) if thrown::is_memory_full(ctx) => return Err(Error::Allocation),
                // That frees what the job held. A script with no open call has failed anyway, and this tells why.
                Err(Error::WouldBlock) if bridge.is_idle() && !thrown::has_room(ctx, FREED_WITH_A_JOB) => {
                    return Err(Error::Allocation);
                }
                Err(Error::WouldBlock) if self.shared.why_stopped().is_none() => {}
                ended => return ended?.to_string_lossy(),
            }
            let _ = self.turns.send(Turn { spent: began.elapsed(), requests: bridge.take_requests(), end: None });
            let replies = self.replies.recv().map_err(|_| Error::WouldBlock)?;
            began = Instant::now();
            for Reply { number, answer } in replies {
                bridge.close(number);
                let (error, text) = match answer {
                    Answer::Output(output) => (None, json!(output).to_string()),
                    Answer::Found(tools) => (None, json!(declarations(&tools)).to_string()),
                    Answer::Thrown { name, message } => (Some(name), message),
                };
                settle.call::<_, ()>((number.0, error, text))?;
            }
        }
    }

    fn result(&self, json: &str) -> Result<Value, Failure> {
        if self.shared.log().len() + json.len() > self.limits.output {
            return Err(Failure::Output(self.limits.output));
        }
        json::parse(json).map_err(Failure::UnfitResult)
    }
}

fn compile<'js>(ctx: &Ctx<'js>, file: &str, function: &str) -> rquickjs::Result<Function<'js>> {
    let mut options = EvalOptions::default();
    (options.strict, options.filename) = (false, Some(file.into()));
    ctx.eval_with_options(function, options)
}
