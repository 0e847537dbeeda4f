//! Dynamic client registration (RFC 7591).

use http::StatusCode;
use serde::Deserialize;
use serde_json::json;
use url::Url;

use super::{
    LoginError,
    authorization::Authorization,
    record::{AuthMethod, ClientIdentity, Unknown},
    refusal::Refusal,
    web::Web,
};
use crate::transport::http::is_loopback;

#[derive(Deserialize)]
struct Registered {
    client_id: String,
    client_secret: Option<String>,
    token_endpoint_auth_method: Option<String>,
}

const NO_OAUTH: &str = "the server shows no sign of OAuth: it publishes no metadata, and registers no clients. It may need no \
    login, or a key in one of its `headers`; if it does have OAuth, put a client's id in its oauth block";

/// `is_guess` says that no metadata names the endpoint.
pub(super) async fn register(
    web: &Web,
    endpoint: &str,
    is_guess: bool,
    name: &str,
    Authorization { redirect_uri, scopes, .. }: &Authorization,
) -> Result<ClientIdentity, LoginError> {
    let is_web = Url::parse(redirect_uri).is_ok_and(|url| url.scheme() == "https" && !is_loopback(&url));
    let mut client = json!({
        "client_name": name,
        "redirect_uris": [redirect_uri],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": "none",
        "application_type": if is_web { "web" } else { "native" },
    });
    if !scopes.is_empty() {
        client["scope"] = scopes.join(" ").into();
    }
    let response = web.send(web.request(http::Method::POST, endpoint)?.json(&client)).await?;
    let refused = |why: String| {
        LoginError::Failed(format!(
            "the client was not registered ({why}); register one with the redirect address {redirect_uri}, \
             and put its id in the server's oauth block"
        ))
    };
    let (status, body) = (response.status(), response.body());
    if is_guess && matches!(status, StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED) {
        return Err(LoginError::failed(NO_OAUTH));
    }
    let registered = serde_json::from_slice::<Registered>(body).ok();
    let Some(registered) = registered.filter(|client| status.is_success() && !client.client_id.is_empty()) else {
        // A success that cannot be read may hold a secret.
        let words = if status.is_success() { "no client id".into() } else { String::from_utf8_lossy(body) };
        let words = Refusal::read(body).map_or_else(|| web.quote(&words), |refusal| refusal.explain(web));
        return Err(refused(format!("HTTP {status}: {words}")));
    };
    let auth_method = match registered.token_endpoint_auth_method.as_deref() {
        None | Some("") => None,
        Some("none") => Some(AuthMethod::None),
        Some("client_secret_basic") => Some(AuthMethod::ClientSecretBasic),
        Some("client_secret_post") => Some(AuthMethod::ClientSecretPost),
        Some(other) => return Err(refused(format!("it would have to authenticate with {}", web.quote(other)))),
    };
    Ok(ClientIdentity {
        id: registered.client_id,
        secret: registered.client_secret.filter(|secret| !secret.is_empty()),
        auth_method,
        redirect_uri: Some(redirect_uri.clone()),
        scopes: scopes.clone(),
        unknown: Unknown::new(),
    })
}
