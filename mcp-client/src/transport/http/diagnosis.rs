//! What a refusal proves.
//!
//! A lost session, an expired token and a moved address refuse every request alike, before any work.
//! A tool may give the same status, with any words, after its work. A second, harmless request tells
//! the two apart.

use std::time::Duration;

use mcp_secrets::SecretString;
use reqwest::StatusCode;
use tokio::time::timeout;

use super::{Endpoint, refusal::Refusal};
use crate::transport::{RequestError, RequestFailure};

const PROBE_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::transport) enum Purpose {
    ToolCall,
    /// It changes nothing.
    Repeatable,
    /// A stream that the server need not offer, so a refusal says nothing about the session.
    Optional,
}

/// What else the server refuses.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    /// Nothing, as far as can be told.
    ThisRequest,
    /// The probe too, but in other words. The cause may have arisen after the request ran.
    Unclear,
    Everything,
}

/// Mends the cause where it can: it renews the token, or asks for a new connection.
pub(super) async fn diagnose(
    endpoint: &Endpoint,
    refusal: Refusal,
    purpose: Purpose,
    may_renew: bool,
) -> RequestFailure {
    let ran_tool = purpose == Purpose::ToolCall;
    if refusal.lacks_scope() {
        return match renew(endpoint, &refusal, may_renew).await {
            Ok(()) => RequestFailure::TurnedAway(new_token_refused()),
            Err(RequestError::Rejected { .. }) => refusal.into_failure(ran_tool),
            Err(error) => error.into(),
        };
    }
    let in_session =
        purpose != Purpose::Optional && endpoint.session.get().is_some() && endpoint.shared.version.get().is_some();
    let extent = match refusal.status.as_u16() {
        401 if !ran_tool && !in_session => Extent::Everything,
        401 => extent(endpoint, &refusal).await,
        // Many servers use 400 in place of 404, and some 410.
        400 | 404 | 410 if in_session => extent(endpoint, &refusal).await,
        307 | 308 if ran_tool => extent(endpoint, &refusal).await,
        _ => Extent::ThisRequest,
    };
    let did_not_run = !ran_tool || extent == Extent::Everything;
    let in_general = extent != Extent::ThisRequest;

    // Some servers ask for a login only at the tools that need one.
    if refusal.status == StatusCode::UNAUTHORIZED && (in_general || refusal.www_authenticate.is_some()) {
        let renewal = renew(endpoint, &refusal, may_renew).await;
        if !(in_general && in_session && blames_session(endpoint, &refusal, &renewal).await) {
            return match renewal {
                Ok(()) if did_not_run => RequestFailure::TurnedAway(new_token_refused()),
                Err(error @ RequestError::NeedsAuth { .. }) => error.into(),
                Err(error) if in_general && did_not_run => error.into(),
                _ => refusal.into_failure(ran_tool),
            };
        }
    } else if !in_general {
        return refusal.into_failure(ran_tool);
    }
    let lost = if in_session { "has lost the session" } else { "has moved" };
    endpoint.shared.retire(RequestError::NotSent { cause: format!("{} {lost}", endpoint.origin()) });
    if did_not_run { RequestFailure::TurnedAway(refusal.declined()) } else { refusal.into_failure(ran_tool) }
}

async fn extent(endpoint: &Endpoint, refusal: &Refusal) -> Extent {
    match probe(endpoint, refusal.token.clone(), refusal.status).await {
        Some(second) if second.reads_like(refusal) => Extent::Everything,
        Some(_) => Extent::Unclear,
        None => Extent::ThisRequest,
    }
}

/// The probe's refusal, if it has this status and is not merely of the probe's method.
async fn probe(endpoint: &Endpoint, token: Option<SecretString>, status: StatusCode) -> Option<Refusal> {
    let refusal = timeout(PROBE_TIMEOUT, endpoint.probe(token)).await.ok().flatten();
    refusal.filter(|refusal| refusal.status == status && !refusal.is_unknown_method())
}

async fn renew(endpoint: &Endpoint, refusal: &Refusal, may_renew: bool) -> Result<(), RequestError> {
    if !may_renew {
        return Err(new_token_refused());
    }
    endpoint.meet(refusal.challenge()).await.unwrap_or_else(|| {
        let cause = "rejected the credential (HTTP 401); check the server's headers and saved variables";
        Err(RequestError::Rejected { cause: format!("{} {cause}", endpoint.origin()) })
    })
}

/// Some servers answer 401 for a session that they do not know. If the credential is bad after all,
/// the new session's handshake shows it.
async fn blames_session(endpoint: &Endpoint, refusal: &Refusal, renewal: &Result<(), RequestError>) -> bool {
    let token = || async { endpoint.token().await.ok().flatten() };
    match renewal {
        Ok(()) => probe(endpoint, token().await, refusal.status).await.is_some(),
        Err(RequestError::Declined { .. }) => false,
        Err(_) => refusal.token.is_none() || token().await.is_some(),
    }
}

fn new_token_refused() -> RequestError {
    RequestError::NeedsAuth { cause: "the server refuses a new token; log in again".into() }
}
