//! One client's state: a stdio connection, or an HTTP session of a version that has `initialize`.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use futures_util::future::{AbortHandle, Abortable};
use serde_json::{Value, json};

use crate::{
    Gateway,
    caller::{Abilities, Caller, Channel, LogLevel, Owner},
    methods::{self, Reply, capabilities},
    notices::Watcher,
    questions::OpenQuestions,
    rpc::{INVALID_REQUEST, Incoming, Outgoing, Request, RpcError, SESSION_VERSIONS, Sink, text},
    stateless,
    sync::lock,
};

pub(crate) struct Session {
    pub gateway: Gateway,
    pub owner: Owner,
    pub watcher: Watcher,
    abilities: Mutex<Abilities>,
    questions: Arc<OpenQuestions>,
    running: Mutex<HashMap<Value, Running>>,
}

struct Running {
    abort: AbortHandle,
    is_endless: bool,
}

impl Session {
    pub fn new(gateway: Gateway, owner: Owner) -> Arc<Self> {
        let (watcher, (abilities, questions, running)) = (Watcher::new(&gateway), Default::default());
        Arc::new(Self { gateway, owner, watcher, abilities, questions, running })
    }

    /// A request is answered on `sink`, by a task of its own. If it is refused at once, that reply is the error.
    pub fn receive(self: &Arc<Self>, message: Incoming, sink: &Sink) -> Result<(), Outgoing> {
        match message {
            Incoming::Request(request) => return self.begin(request, sink.clone()),
            Incoming::Notification { method, params } if method == "notifications/cancelled" => {
                lock(&self.running).remove(&params["requestId"]).inspect(|running| running.abort.abort());
            }
            Incoming::Notification { .. } => {}
            Incoming::Response { id, result } => self.questions.answer(id.as_str().unwrap_or_default(), result),
        }
        Ok(())
    }

    fn begin(self: &Arc<Self>, request: Request, sink: Sink) -> Result<(), Outgoing> {
        let id = request.id.clone();
        let place = self.gateway.admit().map_err(|error| error.reply_to(&id))?;
        let introduced = stateless::is_stateless(&request).then(|| stateless::introduce(&request));
        let introduced = introduced.transpose().map_err(|error| error.reply_to(&id))?;
        // Here, so that a request that does not wait for the reply still finds it in force.
        let abilities = self.adopt(&request).map_err(|error| error.reply_to(&id))?;
        let (abort, registration) = AbortHandle::new_pair();
        {
            let mut running = lock(&self.running);
            if running.contains_key(&id) {
                return Err(RpcError::new(INVALID_REQUEST, "a request with this id is still open").reply_to(&id));
            }
            running.insert(id.clone(), Running { abort, is_endless: request.method == stateless::LISTEN });
        }
        let this = self.clone();
        let answering = async move {
            let reply = match introduced {
                Some(abilities) => {
                    Box::pin(stateless::answer(&this.gateway, this.owner.clone(), request, abilities, sink.clone()))
                        .await
                }
                None => Outgoing::reply(&id, this.answer(request, abilities, &sink).await),
            };
            lock(&this.running).remove(&id);
            let _ = sink.send(reply).await;
            drop(place);
        };
        tokio::spawn(Abortable::new(answering, registration));
        Ok(())
    }

    fn adopt(&self, request: &Request) -> Result<Abilities, RpcError> {
        let mut abilities = lock(&self.abilities);
        match request.method.as_str() {
            "initialize" => *abilities = Abilities::new(&request.params["capabilities"], Some(LogLevel::INFO)),
            "logging/setLevel" => abilities.log_level = Some(LogLevel::parse(&request.params["level"])?),
            _ => {}
        }
        Ok(*abilities)
    }

    async fn answer(&self, request: Request, abilities: Abilities, sink: &Sink) -> Result<Reply, RpcError> {
        let Request { method, params, .. } = request;
        match method.as_str() {
            "initialize" => {
                let version = SESSION_VERSIONS.into_iter().find(|version| params["protocolVersion"] == *version);
                let (version, info) = (version.unwrap_or(SESSION_VERSIONS[0]), &self.gateway.parts().server_info);
                return Ok(
                    json!({ "protocolVersion": version, "capabilities": capabilities(), "serverInfo": info }).into()
                );
            }
            "ping" | "logging/setLevel" => {}
            "resources/subscribe" => Box::pin(self.watcher.subscribe(text(&params, "uri")?)).await?,
            "resources/unsubscribe" => self.watcher.unsubscribe(text(&params, "uri")?),
            _ => {
                if method.ends_with("/list") {
                    Box::pin(self.watcher.take_baseline()).await;
                }
                let channel =
                    Channel { sink: sink.clone(), progress_token: params["_meta"]["progressToken"].clone(), abilities };
                let caller = Caller::new(self.owner.clone(), false, self.questions.clone(), channel);
                return methods::answer(&self.gateway, &caller, &method, params).await.map(Reply::for_session);
            }
        }
        Ok(Reply::default())
    }

    /// The client will say no more. What can end without it goes on.
    pub fn wind_down(&self) {
        self.questions.close();
        lock(&self.running).values().filter(|running| running.is_endless).for_each(|running| running.abort.abort());
    }

    /// Cancels every request, and gives the ids of those that were owed a reply.
    pub fn close(&self) -> Vec<Value> {
        let cancelled = std::mem::take(&mut *lock(&self.running));
        for running in cancelled.values() {
            running.abort.abort();
        }
        self.questions.close();
        cancelled.into_iter().filter(|(_, running)| !running.is_endless).map(|(id, _)| id).collect()
    }
}
