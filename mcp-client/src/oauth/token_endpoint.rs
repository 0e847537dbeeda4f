//! Getting and revoking tokens, with no discovery.

use url::form_urlencoded::byte_serialize;

use super::{
    LoginError,
    authorization::Authorization,
    provider::Provider,
    record::{AuthMethod, ClientIdentity, TokenReply, Tokens},
    refusal::Refusal,
    web::Web,
};

const ASSERTION_TYPE: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";

/// The answer to a refresh, where it is a definite one.
pub(super) enum Refreshed {
    Granted(Tokens),
    /// The refresh token is revoked or has expired.
    GrantGone,
    /// The authorization server no longer accepts the client.
    ClientGone,
}

/// A client at its authorization server.
pub(super) struct Endpoints<'a> {
    pub web: &'a Web,
    pub provider: &'a Provider,
    pub client: &'a ClientIdentity,
    /// The definition's client secret.
    pub configured_secret: Option<&'a str>,
}

impl Endpoints<'_> {
    pub async fn redeem(&self, code: &str, asked: &Authorization) -> Result<Result<Tokens, Refusal>, LoginError> {
        let form = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("code_verifier", &asked.verifier),
            ("redirect_uri", &asked.redirect_uri),
        ];
        let reply = self.token(&form, &[]).await?;
        Ok(reply.map(|reply| Tokens { scopes: reply.part_of(&asked.scopes), ..Tokens::new(reply, None) }))
    }

    pub async fn refresh(&self, refresh_token: &str, scopes: &[String]) -> Result<Refreshed, LoginError> {
        let form = [("grant_type", "refresh_token"), ("refresh_token", refresh_token)];
        let mut reply = self.token(&form, scopes).await?;
        // Some servers take no `scope` here, or granted less than they said. Such a refusal spends nothing.
        let may_blame_scope = |refusal: &Refusal| matches!(&*refusal.error, "invalid_scope" | "invalid_request");
        if !scopes.is_empty() && reply.as_ref().is_err_and(may_blame_scope) {
            reply = self.token(&form, &[]).await?;
        }
        match reply {
            Ok(reply) => Ok(Refreshed::Granted(Tokens::new(reply, Some(refresh_token)))),
            Err(refusal) => match &*refusal.error {
                // The second is GitHub's word for the first.
                "invalid_grant" | "bad_refresh_token" => Ok(Refreshed::GrantGone),
                "invalid_client" | "unauthorized_client" => Ok(Refreshed::ClientGone),
                _ => Err(LoginError::Failed(format!("the token was not renewed ({})", refusal.explain(self.web)))),
            },
        }
    }

    /// The client credentials grant, with a signed assertion (RFC 7523) or else the client's secret.
    pub async fn grant_to_client(&self, scopes: &[String], assertion: Option<&str>) -> Result<Tokens, LoginError> {
        let mut form = vec![("grant_type", "client_credentials")];
        if let Some(assertion) = assertion {
            form.extend([("client_assertion_type", ASSERTION_TYPE), ("client_assertion", assertion)]);
        }
        self.token(&form, scopes).await?.map(|reply| Tokens::new(reply, None)).map_err(|refusal| {
            let why = refusal.explain(self.web);
            LoginError::Failed(format!("the client got no token ({why}); check the server's oauth block"))
        })
    }

    /// The outer error is for all that is no definite answer.
    async fn token(&self, form: &[(&str, &str)], scopes: &[String]) -> Result<Result<TokenReply, Refusal>, LoginError> {
        let (mut form, scope) = (form.to_vec(), scopes.join(" "));
        form.extend((!scope.is_empty()).then_some(("scope", &*scope)));
        form.extend(self.provider.resource.as_deref().map(|resource| ("resource", resource)));
        let response = self.post(&self.provider.token_endpoint, &form).await?;
        let status = response.status();
        if status.is_success()
            && let Ok(reply) = serde_json::from_slice::<TokenReply>(response.body())
            && !reply.access_token.is_empty()
        {
            return Ok(Ok(reply));
        }
        match Refusal::read(response.body()) {
            Some(Refusal { error, .. }) if matches!(&*error, "server_error" | "temporarily_unavailable") => {
                Err(LoginError::Unavailable(error))
            }
            Some(refusal) => Ok(Err(refusal)),
            // A provider's own form of refusal, such as FastAPI's. It does not prove that the grant is gone.
            None if matches!(status.as_u16(), 400 | 401 | 422) && response.body().trim_ascii().starts_with(b"{") => {
                let words = self.web.quote(&String::from_utf8_lossy(response.body()));
                Err(LoginError::Failed(format!(
                    "no token was given (HTTP {status}: {words}); if that lasts, log in again"
                )))
            }
            // A proxy's or a captive portal's page says nothing about the token.
            None => Err(LoginError::Unavailable(format!("HTTP {status}, with no token in the answer"))),
        }
    }

    /// Does nothing where revoking is not offered.
    pub async fn revoke(&self, tokens: &Tokens) -> Result<(), LoginError> {
        let Some(endpoint) = &self.provider.revocation_endpoint else {
            return Ok(());
        };
        let tokens = [("refresh_token", tokens.refresh.as_deref()), ("access_token", Some(&*tokens.access))];
        for (kind, token) in tokens {
            let Some(token) = token else { continue };
            let status = self.post(endpoint, &[("token", token), ("token_type_hint", kind)]).await?.status();
            if !status.is_success() {
                tracing::warn!("the authorization server did not revoke the {kind}: HTTP {status}");
            }
        }
        Ok(())
    }

    async fn post(&self, endpoint: &str, form: &[(&str, &str)]) -> Result<http::Response<Vec<u8>>, LoginError> {
        let (mut request, client) = (self.web.request(http::Method::POST, endpoint)?, self.client);
        let mut form = form.to_vec();
        let usual =
            if self.provider.secret_in_body { AuthMethod::ClientSecretPost } else { AuthMethod::ClientSecretBasic };
        match (client.auth_method.unwrap_or(usual), client.secret.as_deref().or(self.configured_secret)) {
            // The assertion names the client.
            _ if form.contains(&("client_assertion_type", ASSERTION_TYPE)) => {}
            (AuthMethod::ClientSecretBasic, Some(secret)) => {
                // RFC 6749, 2.3.1: both are form-encoded first.
                let encoded = |text: &str| byte_serialize(text.as_bytes()).collect::<String>();
                request = request.basic_auth(encoded(&client.id), Some(encoded(secret)));
            }
            (AuthMethod::ClientSecretPost, Some(secret)) => {
                form.extend([("client_id", &*client.id), ("client_secret", secret)]);
            }
            _ => form.push(("client_id", &client.id)),
        }
        self.web.send(request.form(&form)).await
    }
}
