//! The only two functions that lead out of the engine. The limits are kept here, where a script cannot alter them.

use std::{cell::RefCell, collections::BTreeMap, rc::Rc, sync::Arc};

use rquickjs::{Ctx, Exception, Function, Result};

use super::{
    json,
    messages::{CallNumber, Request, Target},
    shared::Shared,
};
use crate::{failure::Failure, limits::Limits, text};

/// More than any tool's name has.
const NAME: usize = 100;
const EXCERPT: usize = 100;

pub(super) struct Bridge {
    limits: Limits,
    shared: Arc<Shared>,
    calls: RefCell<Calls>,
}

#[derive(Default)]
struct Calls {
    count: usize,
    new: Vec<Request>,
    /// The bytes of each open call's arguments, and their sum.
    sizes: BTreeMap<CallNumber, usize>,
    size: usize,
}

impl Bridge {
    pub fn new(limits: Limits, shared: Arc<Shared>) -> Rc<Self> {
        Rc::new(Self { limits, shared, calls: RefCell::default() })
    }

    /// `request` and `log`, as the prelude takes them.
    pub fn functions<'js>(self: &Rc<Self>, ctx: &Ctx<'js>) -> Result<(Function<'js>, Function<'js>)> {
        let (for_request, for_log) = (self.clone(), self.clone());
        let request = move |ctx: Ctx<'js>, name: Option<rquickjs::String<'js>>, json: rquickjs::String<'js>| {
            let target = match name {
                Some(name) => Target::Tool(text::line(&name.to_string_lossy()?, NAME)),
                None => Target::Search,
            };
            for_request.request(&ctx, target, &json.to_string_lossy()?)
        };
        let log = move |ctx: Ctx<'js>, line: rquickjs::String<'js>| for_log.log(&ctx, &line.to_string_lossy()?);
        Ok((Function::new(ctx.clone(), request)?, Function::new(ctx.clone(), log)?))
    }

    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.calls.borrow_mut().new)
    }

    pub fn is_idle(&self) -> bool {
        self.calls.borrow().sizes.is_empty()
    }

    pub fn close(&self, call: CallNumber) {
        let mut calls = self.calls.borrow_mut();
        calls.size -= calls.sizes.remove(&call).unwrap_or_default();
    }

    fn request(&self, ctx: &Ctx<'_>, target: Target, json: &str) -> Result<usize> {
        // Nothing is borrowed while an error is made, since that can run the script's `Error.prepareStackTrace`.
        let (number, size) = {
            let calls = self.calls.borrow();
            (CallNumber(calls.count), calls.size + json.len())
        };
        self.check(ctx, number.0 < self.limits.calls, Failure::Calls(self.limits.calls))?;
        self.check(ctx, size <= self.limits.arguments(), Failure::Arguments(self.limits.arguments()))?;
        let unfit = |why| Exception::throw_type(ctx, &format!("the arguments cannot be used as JSON: {why}"));
        let arguments = json::parse(json).map_err(unfit)?;
        let mut calls = self.calls.borrow_mut();
        (calls.count, calls.size) = (number.0 + 1, size);
        calls.sizes.insert(number, json.len());
        calls.new.push(Request { number, target, arguments, excerpt: text::line(json, EXCERPT) });
        Ok(number.0)
    }

    fn log(&self, ctx: &Ctx<'_>, line: &str) -> Result<()> {
        let size = self.shared.log().len() + line.len() + 1;
        self.check(ctx, size <= self.limits.output, Failure::Output(self.limits.output))?;
        self.shared.log().extend([line, "\n"]);
        Ok(())
    }

    fn check(&self, ctx: &Ctx<'_>, is_within: bool, limit: Failure) -> Result<()> {
        if is_within && self.shared.why_stopped().is_none() {
            return Ok(());
        }
        Err(Exception::throw_range(ctx, &self.shared.stop(limit).to_string()))
    }
}
