//! Requests to one server, with its headers, tokens and session.

use std::sync::{Arc, Mutex, OnceLock};

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use mcp_config::files::blocking;
use mcp_secrets::{ExposeSecret, ResolvedRemote, SecretString};
use reqwest::{
    Method, Response, StatusCode,
    header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue},
};
use url::Url;

use super::{
    Authorizer, Clients,
    authorizer::{AuthFailure, Challenge},
    body::{read_body, root_cause},
    client::HttpClient,
    diagnosis::{Purpose, diagnose},
    refusal::Refusal,
};
use crate::{
    sync::lock,
    transport::{ConnectError, ConnectionState, Delivery, Inbox, Outgoing, RequestError, RequestFailure},
};

pub(super) const SESSION: HeaderName = HeaderName::from_static("mcp-session-id");
const VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
const LAST_EVENT: HeaderName = HeaderName::from_static("last-event-id");

pub(crate) struct Endpoint {
    pub(in crate::transport) url: Url,
    pub(in crate::transport) shared: Arc<ConnectionState>,
    pub(in crate::transport) inbox: Arc<dyn Inbox>,
    pub(in crate::transport) session: OnceLock<SessionId>,
    /// Where the last POST was redirected to. A call goes straight there, and follows no redirect.
    redirected: Mutex<Option<Url>>,
    client: HttpClient,
    headers: HeaderMap,
    authorizer: Option<Arc<dyn Authorizer>>,
}

/// How a message names its session.
pub(in crate::transport) enum SessionId {
    Header(HeaderValue),
    /// Messages are posted to an address of the session's own.
    Address(Mutex<Url>),
}

/// An HTTP request, less what the endpoint adds.
struct Draft {
    method: Method,
    url: Url,
    headers: HeaderMap,
    body: Option<Bytes>,
    follows_redirects: bool,
}

impl Endpoint {
    pub async fn new(
        clients: &Arc<Clients>,
        remote: &ResolvedRemote,
        authorizer: Option<Arc<dyn Authorizer>>,
        shared: Arc<ConnectionState>,
        inbox: Arc<dyn Inbox>,
    ) -> Result<Arc<Self>, ConnectError> {
        let mut headers = HeaderMap::new();
        let of_host = shared.options.headers.iter().map(|(name, value)| (name, value.as_str()));
        for (name, value) in of_host.chain(remote.headers().iter().map(|(name, value)| (name, value.expose_secret()))) {
            let invalid = |part: &str| {
                ConnectError::Permanent(format!(
                    "the header {name:?} has a character that is not allowed in its {part}"
                ))
            };
            let mut value = HeaderValue::try_from(value.trim()).map_err(|_| invalid("value"))?;
            value.set_sensitive(true);
            headers.insert(HeaderName::try_from(name).map_err(|_| invalid("name"))?, value);
        }
        let (clients, url) = (clients.clone(), remote.url().clone());
        let client = blocking(move || clients.get(&url)).await.unwrap_or_else(|error| Err(error.to_string()));
        // The certificates may have been out of reach for a moment.
        let client = client.map_err(ConnectError::Transient)?.keeping_cookies_of(remote.url());
        let (url, session, redirected) = (remote.url().clone(), OnceLock::new(), Mutex::default());
        Ok(Arc::new(Self { url, shared, inbox, session, redirected, client, headers, authorizer }))
    }

    /// Messages name the origin, never the whole address.
    pub(in crate::transport) fn origin(&self) -> String {
        self.shared.mask(&self.url.origin().ascii_serialization())
    }

    pub(in crate::transport) async fn post(
        &self,
        message: Outgoing,
        delivery: &Delivery,
    ) -> Result<Response, RequestFailure> {
        if message.runs_tool {
            return self.request(&self.draft_post(message, false), Purpose::ToolCall, delivery).await;
        }
        let draft = self.draft_post(message, true);
        let response = self.request(&draft, Purpose::Repeatable, delivery).await?;
        let mut reached = response.url().clone();
        // reqwest has moved these to a header.
        let _ = (reached.set_username(draft.url.username()), reached.set_password(draft.url.password()));
        *lock(&self.redirected) = Some(reached).filter(|reached| *reached != draft.url);
        Ok(response)
    }

    pub(in crate::transport) async fn get_events(
        &self,
        last_event: Option<&str>,
        purpose: Purpose,
    ) -> Result<Response, RequestFailure> {
        let mut draft = self.draft(Method::GET);
        draft.headers.insert(ACCEPT, HeaderValue::from_static("text/event-stream"));
        draft.headers.extend(last_event.and_then(|id| Some((LAST_EVENT, id.try_into().ok()?))));
        self.request(&draft, purpose, &Delivery::default()).await
    }

    pub(super) async fn delete_session(&self) -> Result<Response, RequestFailure> {
        self.send(&self.draft(Method::DELETE), self.token().await?.as_ref()).await
    }

    /// Sends a harmless request as a call would go. Gives the refusal, if there is one.
    pub(super) async fn probe(&self, token: Option<SecretString>) -> Option<Refusal> {
        let response = self.send(&self.draft_post(self.inbox.probe(), false), token.as_ref()).await.ok()?;
        if response.status().is_success() { None } else { Some(Refusal::read(self, response, token).await) }
    }

    fn draft(&self, method: Method) -> Draft {
        Draft { method, url: self.url.clone(), headers: HeaderMap::new(), body: None, follows_redirects: true }
    }

    fn draft_post(&self, message: Outgoing, follows_redirects: bool) -> Draft {
        let mut headers: HeaderMap = message.routing.into_iter().filter_map(routing_header).collect();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        let redirected = if follows_redirects { None } else { lock(&self.redirected).clone() };
        let url = redirected.unwrap_or_else(|| match self.session.get() {
            Some(SessionId::Address(url)) => lock(url).clone(),
            _ => self.url.clone(),
        });
        Draft { method: Method::POST, url, headers, body: Some(message.json.into()), follows_redirects }
    }

    /// Gives a response whose status is a success. What is no tool call is sent again with a new
    /// token, once for each kind of challenge.
    async fn request(&self, draft: &Draft, purpose: Purpose, delivery: &Delivery) -> Result<Response, RequestFailure> {
        let mut met: Vec<StatusCode> = Vec::new();
        loop {
            let token = self.token().await?;
            delivery.set(true);
            let response = self.send(draft, token.as_ref()).await?;
            let status = response.status();
            if status.is_success() {
                return Ok(response);
            }
            delivery.note_refusal();
            let diagnosing = async {
                diagnose(self, Refusal::read(self, response, token).await, purpose, !met.contains(&status)).await
            };
            match Box::pin(diagnosing).await {
                RequestFailure::TurnedAway(RequestError::NeedsAuth { .. }) if purpose != Purpose::ToolCall => {
                    met.push(status);
                }
                failure => return Err(failure),
            }
        }
    }

    async fn send(&self, draft: &Draft, token: Option<&SecretString>) -> Result<Response, RequestFailure> {
        let mut request = self.client.request(draft.method.clone(), draft.url.clone());
        request = request.headers(self.headers.clone()).headers(self.session_headers()).headers(draft.headers.clone());
        if let Some(token) = token {
            request = request.bearer_auth(token.expose_secret());
        }
        if let Some(body) = &draft.body {
            request = request.body(body.clone());
        }
        let response = match request.build() {
            Ok(request) if draft.follows_redirects => Box::pin(self.client.execute(request)).await,
            Ok(request) => self.client.execute_once(request).await,
            Err(error) => Err(error),
        };
        response.map_err(|error| self.network_failure(error))
    }

    /// HTTP+SSE has neither header.
    fn session_headers(&self) -> HeaderMap {
        let mut headers = HeaderMap::new();
        match self.session.get() {
            Some(SessionId::Address(_)) => return headers,
            Some(SessionId::Header(id)) => drop(headers.insert(SESSION, id.clone())),
            None => {}
        }
        headers.extend(self.shared.version.get().map(|version| (VERSION, HeaderValue::from_static(version.as_str()))));
        headers
    }

    pub(super) async fn token(&self) -> Result<Option<SecretString>, RequestError> {
        match &self.authorizer {
            Some(authorizer) => Ok(authorizer.token().await?),
            None => Ok(None),
        }
    }

    pub(in crate::transport) fn holdup(&self) -> Option<String> {
        self.authorizer.as_ref()?.holdup()
    }

    /// `Ok` means that the next token is worth a try. `None` if the definition has its own credential.
    pub(super) async fn meet(&self, challenge: Challenge) -> Option<Result<(), RequestError>> {
        Some(self.authorizer.as_ref()?.challenged(challenge).await.map_err(Into::into))
    }

    pub(in crate::transport) async fn body(&self, response: Response, limit: usize) -> Result<Vec<u8>, RequestFailure> {
        let body = read_body(response, limit).await.map_err(|error| self.network_failure(error))?;
        Ok(body.ok_or_else(|| RequestError::too_large(limit))?)
    }

    pub(super) fn network_failure(&self, error: reqwest::Error) -> RequestFailure {
        let (unsent, origin) = (error.is_connect() || error.is_builder(), self.origin());
        let cause = self.shared.quote(&root_cause(&error.without_url()));
        if unsent {
            let remedy = if cause.contains("not valid for") {
                "that the certificate has this host in its subjectAltName"
            } else if cause.contains("certificate") {
                "the trusted CA certificates; a self-signed certificate must be among them, as with SSL_CERT_FILE"
            } else {
                "that it is running"
            };
            RequestFailure::unsent(format!("cannot connect to {origin}: {cause}; check the URL, and {remedy}"))
        } else {
            RequestFailure::broken(format!("the connection to {origin} broke: {cause}"))
        }
    }
}

/// A value that a header cannot carry as it is goes in Base64, between the specification's marks.
fn routing_header((name, value): (String, String)) -> Option<(HeaderName, HeaderValue)> {
    let is_marked = value.starts_with("=?base64?") && value.ends_with("?=");
    let is_plain = value.bytes().all(|byte| matches!(byte, b' '..=b'~')) && value.trim() == value && !is_marked;
    let value = if is_plain { value } else { format!("=?base64?{}?=", BASE64_STANDARD.encode(value)) };
    Some((name.try_into().ok()?, value.try_into().ok()?))
}

impl From<AuthFailure> for RequestError {
    fn from(failure: AuthFailure) -> Self {
        match failure {
            AuthFailure::NeedsLogin(cause) => Self::NeedsAuth { cause },
            AuthFailure::Unavailable(cause) => Self::Declined { status: None, cause },
        }
    }
}
