//! A stateless request that has a question. It is answered with `input_required`, and waits here for the request that
//! continues it. Its `requestState` is only a key to this table, good once, so an approval cannot be forged or reused.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use futures_util::{FutureExt, future::BoxFuture};
use mcp_client::config::Fingerprint;
use serde_json::{Value, json};
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use crate::{
    Gateway,
    caller::{Caller, Channel, Owner},
    methods::{self, Reply},
    random::unguessable,
    rpc::{INTERNAL_ERROR, Request, RpcError},
    sync::lock,
};

const MOST_WAITING: usize = 256;
const LONGEST_WAIT: Duration = Duration::from_hours(1);

struct Work {
    gateway: Gateway,
    caller: Arc<Caller>,
    future: BoxFuture<'static, Result<Reply, RpcError>>,
}

struct Waiting {
    work: Work,
    since: Instant,
    subject: Fingerprint,
    _expiry: AbortOnDropHandle<()>,
}

#[derive(Default)]
pub(crate) struct Parked(Arc<Mutex<HashMap<String, Waiting>>>);

/// Works on a request, new or continued, until it is done or has a question.
pub(crate) async fn run(
    gateway: &Gateway,
    owner: Owner,
    request: Request,
    channel: Channel,
) -> Result<Reply, RpcError> {
    let (request, parked) = (Arc::new(request), &gateway.parts().parked);
    let mut work = match &request.params["requestState"] {
        Value::Null => {
            let caller = Caller::new(owner, true, Arc::default(), channel);
            let (served, request, asking) = (gateway.clone(), request.clone(), caller.clone());
            let future =
                async move { methods::answer(&served, &asking, &request.method, request.params.clone()).await };
            Work { gateway: gateway.clone(), caller, future: future.boxed() }
        }
        state => {
            let work = parked.take(state, gateway, &owner, subject(&request))?;
            work.caller.set_channel(Some(channel));
            for (id, result) in request.params["inputResponses"].as_object().into_iter().flatten() {
                work.caller.questions.answer(id, result.clone());
            }
            work
        }
    };
    let asked = tokio::select! {
        biased;
        outcome = &mut work.future => return outcome,
        asked = work.caller.questions.until_asked() => asked,
    };
    let state = parked.put(work, subject(&request))?;
    Ok(Reply::input_required(&asked, &state))
}

fn subject(request: &Request) -> Fingerprint {
    let params = &request.params;
    Fingerprint::of_json(json!([request.method, params["name"], params["uri"], params["arguments"]]))
}

impl Parked {
    fn put(&self, mut work: Work, subject: Fingerprint) -> Result<String, RpcError> {
        let state = unguessable().map_err(|why| RpcError::new(INTERNAL_ERROR, why))?;
        work.caller.set_channel(None);
        // The call goes on meanwhile, since it may hold what others wait for.
        let running = AbortOnDropHandle::new(tokio::spawn(work.future));
        work.future = running.map(|ended| ended.map_err(|why| RpcError::new(INTERNAL_ERROR, why))?).boxed();
        let (all, key) = (Arc::downgrade(&self.0), state.clone());
        let expiry = AbortOnDropHandle::new(tokio::spawn(async move {
            tokio::time::sleep(LONGEST_WAIT).await;
            drop(all.upgrade().and_then(|all| lock(&all).remove(&key)));
        }));
        let waiting = Waiting { work, since: Instant::now(), subject, _expiry: expiry };
        let mut all = lock(&self.0);
        // A client need not say that it has given up, so the oldest makes room.
        let oldest = all.iter().min_by_key(|(_, it)| it.since).filter(|_| all.len() >= MOST_WAITING);
        let _cancelled = oldest.map(|(state, _)| state.clone()).and_then(|state| all.remove(&state));
        all.insert(state.clone(), waiting);
        drop(all);
        Ok(state)
    }

    fn take(&self, state: &Value, gateway: &Gateway, owner: &Owner, subject: Fingerprint) -> Result<Work, RpcError> {
        let (state, mut all) = (state.as_str().unwrap_or_default(), lock(&self.0));
        let is_own = all.get(state).is_some_and(|it| {
            it.work.caller.owner == *owner && it.work.gateway.is_same(gateway) && it.subject == subject
        });
        is_own.then(|| all.remove(state)).flatten().map(|waiting| waiting.work).ok_or_else(|| {
            RpcError::invalid_params("the `requestState` is not this request's, or is used or expired; ask without it")
        })
    }
}
