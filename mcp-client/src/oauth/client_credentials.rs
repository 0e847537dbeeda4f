//! The grant for unattended agents: the client's own secret or key, and no browser.

use mcp_secrets::ExposeSecret;
use serde_json::json;

use super::{
    Account, LoginError,
    authorization::unguessable,
    provider::Discovered,
    record::{ClientIdentity, Record, now},
    signing::Algorithm,
};

/// In seconds.
const ASSERTION_LIFE: u64 = 300;
const INCOMPLETE: &str =
    "the client credentials grant needs a client id, and a client secret or a private key, in the oauth block";

impl Account {
    pub(super) async fn grant_to_client(&self, mut known: Option<Record>) -> Result<Record, LoginError> {
        let oauth = self.remote.oauth();
        let id = oauth.client_id().ok_or_else(|| LoginError::failed(INCOMPLETE))?.expose_secret();
        let web = self.web();
        let (found, mut scopes) = self.discover(&web, &mut known).await?;
        // This grant has no refresh token to ask for.
        scopes.retain(|scope| scope != "offline_access");

        let client = ClientIdentity::known(id);
        let assertion = match (oauth.private_key(), oauth.client_secret()) {
            (Some(key), _) => {
                let algorithm = oauth.settings().signing_algorithm().unwrap_or("RS256").to_ascii_uppercase();
                Some(assertion(&found, id, key.expose_secret(), &algorithm)?)
            }
            (None, Some(_)) => None,
            (None, None) => return Err(LoginError::failed(INCOMPLETE)),
        };
        self.masker.add(assertion.as_deref().unwrap_or_default());
        let endpoints = self.endpoints(&web, &found.provider, &client);
        let tokens = endpoints.grant_to_client(&scopes, assertion.as_deref()).await?;
        Ok(Record::new(self.binding, found.provider, client, scopes, tokens))
    }
}

/// The client's signed word that it is itself, good at this issuer alone (RFC 7523).
fn assertion(found: &Discovered, id: &str, key: &str, name: &str) -> Result<String, LoginError> {
    // A key in a one-line variable has its line ends spelled out, and PEM has no backslash.
    let pem = key.replace("\\n", "\n");
    let algorithm = Algorithm::named(name)
        .ok_or_else(|| LoginError::failed("the signing algorithm must be RS256, RS384, RS512, ES256 or ES384"))?;
    let is_refused = found.metadata.excludes("token_endpoint_auth_methods_supported", "private_key_jwt")
        || found.metadata.excludes("token_endpoint_auth_signing_alg_values_supported", name);
    let issuer = found.issuer.as_ref().filter(|_| !is_refused).ok_or_else(|| {
        LoginError::Failed(format!(
            "the authorization server does not offer private_key_jwt with {name}; \
             change `signingAlgorithm` in the server's oauth block, or use a client secret"
        ))
    })?;
    let header = json!({ "typ": "client-authentication+jwt", "alg": name });
    let now = now();
    let claims = json!({
        "iss": id,
        "sub": id,
        "aud": issuer.stated,
        "iat": now,
        "exp": now + ASSERTION_LIFE,
        "jti": unguessable()?,
    });
    let unusable = || LoginError::Failed(format!("`privateKey` in the server's oauth block is no PEM key for {name}"));
    algorithm.token(&header, &claims, &pem).ok_or_else(unusable)
}
