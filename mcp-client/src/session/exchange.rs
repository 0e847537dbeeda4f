//! One request and its reply: the deadline, the cancellation, and whether it may have run.

use std::{pin::pin, sync::Arc, time::Duration};

use futures_util::{FutureExt, StreamExt, future::FusedFuture, stream};
use serde_json::json;
use tokio::{
    sync::mpsc,
    time::{sleep, timeout},
};

use super::{
    Deadline, Request,
    deadline::{TICK, Waiting},
    inbound::Dispatcher,
    message::notification,
    pending::Reply,
};
use crate::transport::{ConnectionState, Delivery, Outgoing, RequestError, RequestFailure, RequestId, Transport};

/// How long a request that timed out waits for its cancellation to be written.
const CANCEL_WRITE_TIMEOUT: Duration = Duration::from_millis(250);
/// How long a reply that overtook the receipt of its POST waits for that, which keeps the socket.
const RECEIPT_TIMEOUT: Duration = Duration::from_millis(50);
/// How long a notification or an answer may take to leave.
const TELL_TIMEOUT: Duration = Duration::from_secs(30);
const ANSWERS_AT_ONCE: usize = 8;

/// Sends one connection's messages.
#[derive(Clone)]
pub(super) struct Exchange {
    transport: Arc<dyn Transport>,
    pub dispatcher: Arc<Dispatcher>,
}

/// Cancels its request if it is dropped before the reply.
struct Awaited<'a> {
    exchange: &'a Exchange,
    id: RequestId,
    delivery: Delivery,
    cancellable: bool,
}

impl Exchange {
    pub fn start(
        transport: Arc<dyn Transport>,
        dispatcher: Arc<Dispatcher>,
        mut answers: mpsc::Receiver<Outgoing>,
    ) -> Self {
        let exchange = Self { transport, dispatcher };
        let sender = exchange.clone();
        exchange.shared().spawn_while_open(async move {
            let answers = stream::poll_fn(|context| answers.poll_recv(context));
            answers.for_each_concurrent(ANSWERS_AT_ONCE, |answer| sender.tell(answer).map(drop)).await;
        });
        exchange
    }

    pub fn shared(&self) -> &ConnectionState {
        &self.dispatcher.shared
    }

    pub fn listen(&self) {
        self.transport.listen();
    }

    pub async fn notify(&self, message: Outgoing) -> Result<(), RequestError> {
        self.dispatcher.note_notification_sent();
        self.shared().ended.run_until_cancelled(self.tell(message)).await.unwrap_or(Ok(()))
    }

    async fn tell(&self, message: Outgoing) -> Result<(), RequestError> {
        let sent = timeout(TELL_TIMEOUT, self.transport.send(message, &Delivery::default())).await;
        sent.map_err(|_| RequestError::TimedOut { after: TELL_TIMEOUT })?.map_err(RequestFailure::into_error)
    }

    /// Why a request has timed out, if that was for want of a token.
    fn held_up(&self, delivery: &Delivery, after: Duration) -> Option<RequestError> {
        let holdup = self.transport.holdup()?;
        if !delivery.may_have_arrived() {
            let cause = format!("the request timed out after {after:?} and was not sent, since {holdup}");
            return Some(RequestError::Declined { status: None, cause });
        }
        let cause = format!("the server refused the token, and there was no new one after {after:?}, since {holdup}");
        delivery.was_refused().then_some(RequestError::OutcomeUnknown { cause })
    }

    /// Sends a request, once. Dropping the future cancels it.
    pub async fn send_request(&self, request: &Request<'_>, deadline: &mut Deadline) -> Result<Reply, RequestFailure> {
        let (dispatcher, left) = (&*self.dispatcher, deadline.left()?);
        let (id, mut message) = dispatcher.composer.request(request);
        message.is_alone = dispatcher.pending.is_idle();
        tracing::trace!(id = id.0, method = request.method, "sending a request");
        if let Some(call) = request.call.filter(|call| message.runs_tool && !call.span.is_disabled()) {
            call.span.record("jsonrpc.request.id", id.0.to_string());
        }
        let mut reply = dispatcher.pending.add(id, request);
        // Modern HTTP cancels by closing the response, and a handshake by closing the connection.
        let cancellable = !dispatcher.composer.is_modern_http() && !request.is_handshake();
        let mut awaited = Awaited { exchange: self, id, delivery: Delivery::default(), cancellable };
        let mut waiting = Waiting::new(deadline, &dispatcher.responder.clock);
        let outcome = {
            let mut sending = self.transport.send(message, &awaited.delivery).fuse();
            let (mut ended, mut timer) = (pin!(self.shared().ended.cancelled()), pin!(sleep(left)));
            loop {
                tokio::select! {
                    biased;
                    reply = &mut reply => {
                        if !sending.is_terminated() && (&mut sending).now_or_never().is_none() {
                            let _ = Box::pin(timeout(RECEIPT_TIMEOUT, sending)).await;
                        }
                        break reply.ok().map(|reply| Ok(reply?));
                    }
                    () = &mut ended => break None,
                    () = &mut timer => match waiting.catch_up(dispatcher.pending.take_progress(id)).left() {
                        Ok(left) => timer.set(sleep(left.max(TICK))),
                        Err(error) => break Some(Err(error.into())),
                    },
                    sent = &mut sending => if let Err(failure) = sent {
                        break Some(reply.try_recv().map_or(Err(failure), |reply| Ok(reply?)));
                    },
                }
            }
        };
        waiting.catch_up(dispatcher.pending.take_progress(id));
        match &outcome {
            Some(Err(RequestFailure::Final(RequestError::TimedOut { after }))) => {
                if let Some(error) = self.held_up(&awaited.delivery, *after) {
                    return Err(error.into());
                }
                if let Some(cancelling) = awaited.cancel("timed out") {
                    let _ = Box::pin(timeout(CANCEL_WRITE_TIMEOUT, cancelling)).await;
                }
            }
            _ => awaited.cancellable = false,
        }
        outcome.unwrap_or_else(|| {
            let cause = self.shared().why_ended();
            let arrived = awaited.delivery.may_have_arrived();
            Err(if arrived { RequestFailure::broken(cause) } else { RequestFailure::unsent(cause) })
        })
    }
}

impl Awaited<'_> {
    /// Tells the server in the background, if it may have the request. Gives a future that ends
    /// when it has been told.
    fn cancel(&mut self, reason: &'static str) -> Option<impl Future + use<>> {
        let unanswered = self.exchange.dispatcher.pending.remove(self.id);
        self.exchange.dispatcher.responder.note_end(self.id, unanswered);
        if !(std::mem::take(&mut self.cancellable) && unanswered && self.delivery.may_have_arrived()) {
            return None;
        }
        let notice = notification("notifications/cancelled", Some(json!({ "requestId": self.id, "reason": reason })));
        let (exchange, (told, is_told)) = (self.exchange.clone(), tokio::sync::oneshot::channel());
        self.exchange.shared().spawn_while_open(async move { told.send(exchange.notify(notice).await) });
        Some(is_told)
    }
}

impl Drop for Awaited<'_> {
    fn drop(&mut self) {
        self.cancel("the caller stopped waiting");
    }
}
