//! OpenAI's embeddings API, which most providers and local servers copy.

use std::{fmt, sync::Arc};

use mcp_config::{HostError, async_trait, files::blocking};
use mcp_secrets::{Masker, SecretString};
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::{Embedder, EmbeddingError};
use crate::{
    McpHostBuilder,
    transport::http::{Clients, read_body, root_cause},
};

const ANSWER_LIMIT: usize = 16 << 20;
const QUOTED_BYTES: usize = 300;

/// An OpenAI-style embeddings endpoint, for [`McpHostBuilder::embedding_endpoint`].
#[derive(Clone)]
pub struct EmbeddingEndpoint {
    url: Url,
    model: String,
    api_key: Option<SecretString>,
}

impl EmbeddingEndpoint {
    /// `url` is the whole address, such as `http://localhost:11434/v1/embeddings`. Nothing is contacted yet.
    pub fn new(url: &str, model: impl Into<String>) -> Result<Self, EmbeddingError> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        Ok(Self { url: url.ok_or(EmbeddingError::InvalidAddress)?, model: model.into(), api_key: None })
    }

    /// Sends this key as a bearer token, to the address's origin alone.
    #[must_use]
    pub fn with_api_key(mut self, key: impl Into<SecretString>) -> Self {
        self.api_key = Some(key.into());
        self
    }
}

impl McpHostBuilder {
    /// As [`embedder`](Self::embedder), with an endpoint that is reached by the host's proxies and certificates.
    pub fn embedding_endpoint(mut self, endpoint: EmbeddingEndpoint) -> Self {
        self.search.embedder =
            Some(Box::new(|services| Box::new(Connected { endpoint, clients: services.own_clients.clone() })));
        self
    }
}

struct Connected {
    endpoint: EmbeddingEndpoint,
    clients: Arc<Clients>,
}

#[derive(Deserialize)]
struct Answer {
    data: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    index: Option<usize>,
    embedding: Vec<f32>,
}

#[async_trait]
impl Embedder for Connected {
    fn model(&self) -> &str {
        &self.endpoint.model
    }

    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, HostError> {
        let EmbeddingEndpoint { url, model, api_key } = &self.endpoint;
        let http = self.clients.get(url).map_err(HostError::new)?;
        let mut request =
            http.request(http::Method::POST, url.clone()).json(&json!({ "model": model, "input": texts }));
        if let Some(key) = api_key {
            request = request.bearer_auth(key.expose_secret().trim());
        }
        let response = http.execute(request.build().map_err(unreachable)?).await.map_err(unreachable)?;
        let status = response.status();
        let body = read_body(response, ANSWER_LIMIT).await.map_err(unreachable)?;
        let body = body.ok_or_else(|| HostError::new(format!("the answer is over {} MiB", ANSWER_LIMIT >> 20)))?;
        if !status.is_success() {
            let words = self.complaint(&body).map(|words| format!(": {words}")).unwrap_or_default();
            return Err(HostError::new(format!("the endpoint answered with HTTP status {}{words}", status.as_u16())));
        }
        let Ok(Answer { mut data }) = blocking(move || serde_json::from_slice(&body)).await? else {
            return Err(HostError::new("the answer is not a list of embeddings; check the endpoint's address"));
        };
        data.sort_by_key(|item| item.index);
        Ok(data.into_iter().map(|item| item.embedding).collect())
    }
}

impl Connected {
    /// The endpoint's own words, which may quote a credential.
    fn complaint(&self, body: &[u8]) -> Option<String> {
        let body: Value = serde_json::from_slice(body).ok()?;
        let words = body["error"]["message"].as_str().or(body["error"].as_str())?;
        let (EmbeddingEndpoint { url, api_key, .. }, masker) = (&self.endpoint, Masker::default());
        api_key.iter().map(ExposeSecret::expose_secret).chain(url.password()).for_each(|secret| masker.add(secret));
        url.query_pairs().for_each(|(_, value)| masker.add(&value));
        let words = masker.mask(words);
        Some(words[..words.floor_char_boundary(QUOTED_BYTES)].to_owned())
    }
}

/// Without the URL, which may hold a key.
fn unreachable(error: reqwest::Error) -> HostError {
    HostError::new(format!("the endpoint cannot be reached: {}", root_cause(&error.without_url())))
}

impl fmt::Debug for EmbeddingEndpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EmbeddingEndpoint")
            .field("origin", &self.url.origin().ascii_serialization())
            .field("model", &self.model)
            .finish_non_exhaustive()
    }
}
