//! One JSON message, or a stream of them.

use std::{convert::Infallible, time::Duration};

use futures_util::{StreamExt, stream};
use http_body_util::{BodyExt, Full, StreamBody, combinators::UnsyncBoxBody};
use hyper::{
    StatusCode,
    body::{Bytes, Frame},
    header::{CACHE_CONTROL, CONTENT_TYPE, HeaderValue},
};
use serde_json::Value;
use tokio::{sync::mpsc, time::timeout};

use crate::rpc::{INVALID_REQUEST, Kind, Outgoing, RpcError};

/// Proxies close a response that is silent for long, and only a write shows that a client has vanished.
const KEEPALIVE: Duration = Duration::from_secs(15);
const COMMENT: Bytes = Bytes::from_static(b":\n\n");

pub(super) type Response = hyper::Response<UnsyncBoxBody<Bytes, Infallible>>;

pub(super) fn empty(status: StatusCode) -> Response {
    let mut response = Response::default();
    *response.status_mut() = status;
    response
}

pub(super) fn json(status: StatusCode, message: Outgoing) -> Response {
    let mut response = empty(status).map(|_| Full::new(message.bytes.into()).boxed_unsync());
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

/// A request that is turned away before its message counts.
pub(super) struct Refusal(pub StatusCode, pub Outgoing);

impl Refusal {
    pub fn new(status: StatusCode, why: impl std::fmt::Display) -> Self {
        Self(status, RpcError::new(INVALID_REQUEST, why).reply_to(&Value::Null))
    }
}

/// JSON if the reply comes first and soon, with the `status` of its kind. `held` lives as long as the response.
pub(super) async fn reply(
    mut messages: mpsc::Receiver<Outgoing>,
    status: fn(Kind) -> StatusCode,
    held: impl Send + 'static,
) -> Response {
    match timeout(KEEPALIVE, messages.recv()).await {
        Ok(Some(reply)) if reply.kind != Kind::Aside => json(status(reply.kind), reply),
        first => events(first.ok().flatten(), messages, held),
    }
}

/// It ends after a reply.
pub(super) fn events(
    first: Option<Outgoing>,
    messages: mpsc::Receiver<Outgoing>,
    held: impl Send + 'static,
) -> Response {
    let event = |message: Outgoing| Bytes::from([b"event: message\ndata: ", &message.bytes[..], b"\n\n"].concat());
    let rest = stream::unfold(Some((messages, held)), move |state| async move {
        let (mut messages, held) = state?;
        let Ok(message) = timeout(KEEPALIVE, messages.recv()).await else {
            return Some((COMMENT, Some((messages, held))));
        };
        let message = message?;
        let next = (message.kind == Kind::Aside).then_some((messages, held));
        Some((event(message), next))
    });
    let frames = stream::iter([first.map_or(COMMENT, event)]).chain(rest).map(|bytes| Ok(Frame::data(bytes)));
    let mut response = Response::new(StreamBody::new(frames).boxed_unsync());
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("text/event-stream"));
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert("x-accel-buffering", HeaderValue::from_static("no"));
    response
}
