//! One HTTP request, from its checks to its response.

use std::{net::SocketAddr, time::Duration};

use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::{
    Method, StatusCode,
    body::{Body, Incoming as RequestBody},
    header::{self, HeaderValue},
    http::request::Parts,
};
use tokio::{sync::mpsc, time::timeout};
use tokio_util::task::AbortOnDropHandle;

use super::{
    User, Users, Visitor, headers,
    origins::Origins,
    response::{self, Refusal, Response},
    sessions::Sessions,
};
use crate::{
    loops,
    rpc::{Incoming, Kind, METHOD_NOT_FOUND, Request, RpcError, SESSION_VERSIONS},
    stateless,
};

const SESSION_ID: &str = "mcp-session-id";
const READING: Duration = Duration::from_mins(1);
/// The messages that wait for one response's reader.
const QUEUE: usize = 64;

pub(super) struct Endpoint {
    pub users: Box<dyn Users>,
    pub origins: Origins,
    pub sessions: Sessions,
}

fn header<'a>(head: &'a Parts, name: &str) -> Option<&'a str> {
    head.headers.get(name)?.to_str().ok()
}

impl Endpoint {
    pub async fn respond(&self, request: hyper::Request<RequestBody>, peer: SocketAddr) -> Response {
        self.try_respond(request, peer).await.unwrap_or_else(|Refusal(status, message)| {
            let mut response = response::json(status, message);
            match status {
                StatusCode::UNAUTHORIZED => {
                    response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))
                }
                StatusCode::METHOD_NOT_ALLOWED => {
                    response.headers_mut().insert(header::ALLOW, HeaderValue::from_static("POST"))
                }
                _ => None,
            };
            response
        })
    }

    async fn try_respond(&self, request: hyper::Request<RequestBody>, peer: SocketAddr) -> Result<Response, Refusal> {
        let (head, body) = request.into_parts();
        self.origins.check(&head.headers).map_err(|why| Refusal::new(StatusCode::FORBIDDEN, why))?;
        // A client that is refused looks there for a way to log in.
        if head.uri.path().contains("/.well-known/") {
            return Ok(response::empty(StatusCode::NOT_FOUND));
        }
        let user = self.identify(&head, peer).await?;
        let mut passed = head.headers.get_all(header::VIA).iter().filter_map(|via| via.to_str().ok());
        if passed.any(|via| user.gateway.parts().identity.is_named_in(via)) {
            return Err(Refusal::new(StatusCode::LOOP_DETECTED, loops::MESSAGE));
        }
        match (&head.method, header(&head, SESSION_ID)) {
            (&Method::POST, session) => match read(&head, body, user.gateway.parts().message_bytes).await? {
                Incoming::Request(request) if is_stateless(&head, &request) => {
                    answer_stateless(&head, user, request).await
                }
                message => self.post(&head, &user, session, message).await,
            },
            (&Method::GET, Some(id)) => {
                let ((_, in_use), (sink, messages)) = (self.sessions.find(id, &user)?, mpsc::channel(QUEUE));
                self.sessions.tell(id, sink);
                Ok(response::events(None, messages, in_use))
            }
            (&Method::DELETE, Some(id)) => {
                self.sessions.find(id, &user)?;
                self.sessions.end(id);
                Ok(response::empty(StatusCode::OK))
            }
            _ => Err(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "send MCP's messages here by POST")),
        }
    }

    async fn identify(&self, head: &Parts, peer: SocketAddr) -> Result<User, Refusal> {
        let unknown = || Refusal::new(StatusCode::UNAUTHORIZED, "send the gateway's token as `Authorization: Bearer`");
        let credential = header(head, "authorization").and_then(|value| value.split_once(' '));
        let (_, token) = credential.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).ok_or_else(unknown)?;
        let found = self.users.find(&Visitor { token: token.trim(), head, peer }).await.map_err(|cause| {
            tracing::error!(%cause, "a request's user could not be looked up");
            Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "the gateway cannot look up its users; try again")
        });
        found?.ok_or_else(unknown)
    }

    async fn post(&self, head: &Parts, user: &User, id: Option<&str>, message: Incoming) -> Result<Response, Refusal> {
        let is_request = matches!(message, Incoming::Request(_));
        let opens = matches!(&message, Incoming::Request(request) if request.method == "initialize");
        let opened = opens.then(|| self.sessions.open(user)).transpose()?;
        let Some(id) = opened.as_deref().or(id) else {
            return if is_request {
                Err(Refusal::new(StatusCode::BAD_REQUEST, "send `initialize` first, and then its `Mcp-Session-Id`"))
            } else {
                Ok(response::empty(StatusCode::ACCEPTED))
            };
        };
        if !opens && names_other_version(head) {
            return Err(Refusal::new(StatusCode::BAD_REQUEST, "`MCP-Protocol-Version` is not the session's"));
        }
        let ((session, in_use), (sink, messages)) = (self.sessions.find(id, user)?, mpsc::channel(QUEUE));
        session.receive(message, &sink).map_err(|reply| Refusal(StatusCode::OK, reply))?;
        drop(sink);
        if !is_request {
            return Ok(response::empty(StatusCode::ACCEPTED));
        }
        // In these versions, a client that disconnects has not cancelled.
        let mut response = response::reply(messages, |_| StatusCode::OK, in_use).await;
        if let Some(id) = opened.and_then(|id| HeaderValue::try_from(id).ok()) {
            response.headers_mut().insert(SESSION_ID, id);
        }
        Ok(response)
    }
}

fn names_other_version(head: &Parts) -> bool {
    header(head, headers::VERSION).is_some_and(|version| !SESSION_VERSIONS.contains(&version))
}

fn is_stateless(head: &Parts, request: &Request) -> bool {
    let is_of_session = request.method == "initialize" || head.headers.contains_key(SESSION_ID);
    stateless::is_stateless(request) || (names_other_version(head) && !is_of_session)
}

async fn read(head: &Parts, body: RequestBody, limit: usize) -> Result<Incoming, Refusal> {
    let media_type = header(head, "content-type").and_then(|value| value.split(';').next());
    if !media_type.is_some_and(|media_type| media_type.trim().eq_ignore_ascii_case("application/json")) {
        return Err(Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "the body must be application/json"));
    }
    let too_large = || Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, format!("a message may have {limit} bytes"));
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    match timeout(READING, Limited::new(body, limit).collect()).await {
        Ok(Ok(body)) => Incoming::parse(&body.to_bytes()).map_err(|reply| Refusal(StatusCode::BAD_REQUEST, reply)),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
        _ => Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, "the body did not arrive whole")),
    }
}

async fn answer_stateless(head: &Parts, user: User, request: Request) -> Result<Response, Refusal> {
    let bad = |error: RpcError| Refusal(StatusCode::BAD_REQUEST, error.reply_to(&request.id));
    headers::check_version(&head.headers, &request).map_err(bad)?;
    let abilities = stateless::introduce(&request).map_err(bad)?;
    headers::check_subject(&user.gateway, &head.headers, &request).map_err(bad)?;
    let place =
        user.gateway.admit().map_err(|error| Refusal(StatusCode::TOO_MANY_REQUESTS, error.reply_to(&request.id)))?;
    let (sink, messages) = mpsc::channel(QUEUE);
    let answering = tokio::spawn(async move {
        let reply = stateless::answer(&user.gateway, user.owner, request, abilities, sink.clone()).await;
        let _ = sink.send(reply).await;
    });
    let status = |kind| if kind == Kind::Error(METHOD_NOT_FOUND) { StatusCode::NOT_FOUND } else { StatusCode::OK };
    // To disconnect is how a stateless client cancels.
    Ok(response::reply(messages, status, (AbortOnDropHandle::new(answering), place)).await)
}
