//! The questions that a client has not answered: a session's, or one stateless call's.

use std::{collections::BTreeMap, sync::Mutex, time::Duration};

use serde_json::{Map, Value, json};
use tokio::{
    sync::{Notify, oneshot},
    time::timeout,
};

use crate::{
    rpc::{Outgoing, Sink},
    sync::lock,
};

const ELICIT: &str = "elicitation/create";
const LONGEST_WAIT: Duration = Duration::from_hours(1);

#[derive(Default)]
pub(crate) struct OpenQuestions {
    state: Mutex<State>,
    asked: Notify,
}

#[derive(Default)]
struct State {
    count: u64,
    open: BTreeMap<String, (Value, oneshot::Sender<Value>)>,
    is_closed: bool,
}

/// Takes the question back if it is dropped before the answer.
struct Asking<'a> {
    questions: &'a OpenQuestions,
    id: String,
    sink: Option<Sink>,
}

impl OpenQuestions {
    /// The client's result; none if it cannot or does not answer. With a `sink`, the question is sent as a request.
    pub async fn ask(&self, params: Value, sink: Option<Sink>) -> Option<Value> {
        let (answer, answered) = oneshot::channel();
        let id = {
            let mut state = Some(lock(&self.state)).filter(|state| !state.is_closed)?;
            state.count += 1;
            let id = format!("question-{}", state.count);
            state.open.insert(id.clone(), (params.clone(), answer));
            id
        };
        let asking = Asking { questions: self, id, sink };
        self.asked.notify_one();
        let waiting = async {
            if let Some(sink) = &asking.sink {
                sink.send(Outgoing::request(&asking.id, ELICIT, &params)).await.ok()?;
            }
            answered.await.ok()
        };
        timeout(LONGEST_WAIT, waiting).await.ok().flatten()
    }

    pub fn answer(&self, id: &str, result: Value) {
        if let Some((_, answer)) = lock(&self.state).open.remove(id) {
            let _ = answer.send(result);
        }
    }

    /// Waits until there are some, and gives them as `inputRequests`.
    pub async fn until_asked(&self) -> Map<String, Value> {
        loop {
            let as_request =
                |(id, (params, _)): (&String, &(Value, _))| (id.clone(), json!({ "method": ELICIT, "params": params }));
            let requests: Map<_, _> = lock(&self.state).open.iter().map(as_request).collect();
            if !requests.is_empty() {
                return requests;
            }
            self.asked.notified().await;
        }
    }

    /// No answer can come any more.
    pub fn close(&self) {
        *lock(&self.state) = State { is_closed: true, ..State::default() };
    }
}

impl Drop for Asking<'_> {
    fn drop(&mut self) {
        let was_open = lock(&self.questions.state).open.remove(&self.id).is_some();
        if let Some(sink) = self.sink.as_ref().filter(|_| was_open) {
            let _ = sink.try_send(Outgoing::notification("notifications/cancelled", &json!({ "requestId": self.id })));
        }
    }
}
