//! The authorization code flow, from the user's request to the saved tokens.

use std::{pin::pin, time::Duration};

use mcp_secrets::ExposeSecret;
use tokio::{sync::mpsc, time::timeout};
use tokio_util::sync::CancellationToken;
use url::Url;

use super::{
    Account, AuthorizationPage, LoginError,
    authorization::Authorization,
    browser::Delivery,
    callback::Callback,
    loopback::Loopback,
    provider::Discovered,
    record::{AuthMethod, ClientIdentity, Record, Tokens, widen},
    registration::register,
    renewal::Need,
    web::Web,
};
use crate::unwind::guard_sync;

const PATIENCE: Duration = Duration::from_mins(10);
/// How long the browser gets to fetch the result page, before the host may exit.
const PAGE_GRACE: Duration = Duration::from_secs(2);

/// A login whose authorization page is ready to be shown.
struct PendingLogin {
    web: Web,
    found: Discovered,
    client: ClientIdentity,
    asked: Authorization,
}

impl Account {
    /// Takes the place of a login that is still waiting, as after the user closed its tab.
    pub async fn login(&self) -> Result<(), LoginError> {
        if self.is_unattended() {
            return self.renew(Need::New).await.map(drop);
        }
        let replaced = CancellationToken::new();
        std::mem::replace(&mut self.memory().login, replaced.clone()).cancel();
        let logging_in = async {
            let _turn = self.login_turn.lock().await;
            Box::pin(self.through_browser()).await
        };
        replaced.run_until_cancelled(logging_in).await.unwrap_or(Err(LoginError::Cancelled))
    }

    async fn through_browser(&self) -> Result<(), LoginError> {
        let (web, mut known) = (self.web(), self.load().await?);
        let (found, mut scopes) = self.discover(&web, &mut known).await?;
        web.checked(&found.metadata.authorization_endpoint)?;
        if !scopes.is_empty() && found.metadata.lists("scopes_supported", "offline_access") {
            // Some servers give no refresh token without it.
            widen(&mut scopes, ["offline_access"]);
        }

        let (redirect_uri, loopback) = self.redirect(known.as_ref()).await?;
        let asked = Authorization::new(&found.metadata, redirect_uri, scopes)?;
        let client = self.client(&web, &found, known, &asked).await?;
        let url = asked.url(&web, &found, &client.id)?;

        let (page, deliveries) = AuthorizationPage::new(self.server.clone(), url, asked.state.clone());
        let attempt = PendingLogin { web, found, client, asked };
        let mut waiting = pin!(self.wait_for_user(attempt, page.clone(), deliveries));
        let Some(loopback) = loopback else {
            return waiting.await;
        };
        // Served from this future, so that dropping the login frees the port at once.
        let stop = CancellationToken::new();
        let stopping = stop.clone().drop_guard();
        let mut serving = pin!(loopback.serve(page, self.oauth.app.title().to_owned(), stop));
        let outcome = tokio::select! {
            outcome = &mut waiting => outcome,
            () = &mut serving => return Err(LoginError::Cancelled),
        };
        drop(stopping);
        let _ = timeout(PAGE_GRACE, serving).await;
        outcome
    }

    async fn redirect(&self, known: Option<&Record>) -> Result<(String, Option<Loopback>), LoginError> {
        let own = guard_sync("Browser::redirect_uri", || self.oauth.browser.redirect_uri(&self.server));
        if let Some(own) = own.map_err(LoginError::Browser)? {
            return Ok((own, None));
        }
        let settings = self.remote.oauth().settings();
        if let Some(address) = settings.redirect_uri() {
            return Ok((address.to_owned(), Some(Loopback::bind_for(address, settings.callback_port()).await?)));
        }
        let registered = known.and_then(|known| Url::parse(known.client.redirect_uri.as_ref()?).ok()?.port());
        let loopback = Loopback::bind(settings.callback_port(), registered).await?;
        Ok((loopback.redirect_uri(), Some(loopback)))
    }

    /// In the specification's order: the definition's client, a metadata document, a registration.
    async fn client(
        &self,
        web: &Web,
        found: &Discovered,
        known: Option<Record>,
        asked: &Authorization,
    ) -> Result<ClientIdentity, LoginError> {
        let oauth = self.remote.oauth();
        if let Some(id) = oauth.client_id() {
            return Ok(ClientIdentity::known(id.expose_secret()));
        }
        if let Some(document) = oauth.settings().client_metadata_url()
            && found.metadata.supports("client_id_metadata_document_supported")
        {
            let valid = Url::parse(document).is_ok_and(|url| url.scheme() == "https" && url.path() != "/");
            let why = "the client metadata document needs an https address with a path";
            return valid.then(|| ClientIdentity::known(document)).ok_or_else(|| LoginError::failed(why));
        }
        if let Some(known) = known
            && known.client.redirect_uri.as_ref() == Some(&asked.redirect_uri)
            // A registration names its scopes, and some servers grant no others.
            && asked.scopes.iter().all(|scope| known.client.scopes.contains(scope))
        {
            self.use_up_registration().await?;
            return Ok(known.client);
        }
        let Some(endpoint) = &found.metadata.registration_endpoint else {
            return Err(LoginError::Failed(format!(
                "the authorization server does not let clients register themselves; register one \
                 with the redirect address {}, and put its id and that `redirectUri` in \
                 the server's oauth block",
                asked.redirect_uri
            )));
        };
        let client = register(web, endpoint, found.issuer.is_none(), self.oauth.app.title(), asked).await?;
        self.masker.add(client.secret.as_deref().unwrap_or_default());
        Ok(client)
    }

    /// A server that has forgotten a client says so on a page of its own, and never calls back. So
    /// the next login registers afresh, unless this one succeeds.
    async fn use_up_registration(&self) -> Result<(), LoginError> {
        let account = self.shared()?;
        let marking = async move {
            let _lock = account.lock().await?;
            let Some(mut record) = account.load().await? else {
                return Ok(());
            };
            record.client.redirect_uri = None;
            account.save(&record).await
        };
        self.oauth.undroppable(marking).await
    }

    async fn wait_for_user(
        &self,
        attempt: PendingLogin,
        page: AuthorizationPage,
        mut deliveries: mpsc::Receiver<Delivery>,
    ) -> Result<(), LoginError> {
        let mut opening = self.oauth.browser.open(page);
        let delivery = tokio::select! {
            delivery = timeout(PATIENCE, deliveries.recv()) => delivery.map_err(|_| LoginError::TimedOut)?,
            Err(error) = &mut opening => return Err(LoginError::Browser(error)),
        };
        let (callback, report) = delivery.ok_or(LoginError::Cancelled)?;
        let outcome = self.redeem(attempt, callback).await;
        let _ = report.send(outcome.clone());
        // A reload or a link preview may have sent the callback twice.
        while let Ok((_, report)) = deliveries.try_recv() {
            let _ = report.send(outcome.clone());
        }
        outcome
    }

    async fn redeem(&self, mut attempt: PendingLogin, callback: Callback) -> Result<(), LoginError> {
        let PendingLogin { web, found, .. } = &attempt;
        // RFC 9207. An error from another issuer is not to be believed or shown either.
        let genuine = match &callback.issuer {
            Some(iss) => found.issuer.as_ref().is_some_and(|issuer| issuer.is_named_by(iss)),
            None => !found.metadata.supports("authorization_response_iss_parameter_supported"),
        };
        if !genuine {
            let expected = web.quote(&found.provider.issuer);
            return Err(LoginError::Failed(format!("the answer does not name {expected} as its issuer")));
        }
        let code = callback.code.map_err(|refusal| LoginError::Denied(refusal.explain(web)))?;
        self.masker.add(&code);
        self.masker.add(&attempt.asked.verifier);
        let tokens = self.exchange(&code, &mut attempt).await?;

        let record = Record::new(self.binding, attempt.found.provider, attempt.client, attempt.asked.scopes, tokens);
        let account = self.shared()?;
        let saving = async move {
            let _lock = account.lock().await?;
            account.save(&record).await
        };
        self.oauth.undroppable(saving).await
    }

    async fn exchange(&self, code: &str, attempt: &mut PendingLogin) -> Result<Tokens, LoginError> {
        let PendingLogin { web, found, client, asked } = attempt;
        let mut reply = self.endpoints(web, &found.provider, client).redeem(code, asked).await?;
        // Some servers repeat the method that was asked for, and still want the secret that they gave.
        let has_unused_secret = client.auth_method == Some(AuthMethod::None) && client.secret.is_some();
        if has_unused_secret && reply.as_ref().is_err_and(|refusal| refusal.error != "invalid_grant") {
            client.auth_method = None;
            reply = self.endpoints(web, &found.provider, client).redeem(code, asked).await?;
        }
        reply.map_err(|refusal| LoginError::Failed(format!("no token was given ({})", refusal.explain(web))))
    }
}
