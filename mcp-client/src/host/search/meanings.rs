//! The vectors of a host's tools: from memory, else from the cache, else from the embedder.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex},
    time::Duration,
};

use mcp_config::{Fingerprint, HostError, ServerId, files::blocking};
use tokio::{
    sync::oneshot,
    time::{Instant, timeout},
};

use super::{
    Embedder, EmbeddingError,
    stored::{self, Vectors},
};
use crate::{
    cache::CacheKey,
    model::{Tools, Vector, text_to_embed},
    supervisor::Services,
    sync::lock,
    unwind::{guard, guard_sync},
};

/// The most that common local servers take by default.
const BATCH: usize = 32;
/// How many times a search's wait a batch may take.
const BATCH_WAITS: u32 = 10;
const SAVE_EVERY: Duration = Duration::from_secs(5);

type NewEmbedder = dyn FnOnce(&Services) -> Box<dyn Embedder> + Send + Sync;
type Known = HashMap<ServerId, Vectors>;

pub(in crate::host) struct SearchSettings {
    pub embedder: Option<Box<NewEmbedder>>,
    pub wait: Duration,
}

impl Default for SearchSettings {
    fn default() -> Self {
        Self { embedder: None, wait: Duration::from_secs(2) }
    }
}

pub(in crate::host) struct Meanings {
    services: Arc<Services>,
    embedder: Box<dyn Embedder>,
    pub model: String,
    wait: Duration,
    /// Held by the one task that embeds, so that no text is sent twice.
    known: Arc<tokio::sync::Mutex<Known>>,
    /// The last failure, and until when it stands for the embedder's answer.
    outage: Mutex<Option<(EmbeddingError, Instant)>>,
}

struct Input {
    server: ServerId,
    content: Fingerprint,
    text: String,
}

impl Meanings {
    pub fn new(settings: SearchSettings, services: &Arc<Services>) -> Result<Option<Arc<Self>>, HostError> {
        let Some(embedder) = settings.embedder.map(|new| new(services)) else { return Ok(None) };
        let model = guard_sync("Embedder::model", || embedder.model().to_owned())?;
        let (services, wait) = (services.clone(), settings.wait);
        Ok(Some(Arc::new(Self { services, embedder, model, wait, known: Arc::default(), outage: Mutex::default() })))
    }

    /// The vectors of a query and of the tools, within one wait.
    pub(super) async fn for_search(
        self: &Arc<Self>,
        query: &str,
        tools: &Tools,
        routes: Tools,
    ) -> Result<(Vector, Arc<[Vector]>), EmbeddingError> {
        self.check_outage()?;
        let (began, query) = (Instant::now(), text_to_embed(query, &self.services.variables.known_secrets()));
        let query = self.embed(&[query], self.wait).await?.pop().ok_or(EmbeddingError::BadVectors)?;
        let vectors =
            timeout(self.wait.saturating_sub(began.elapsed()), self.of(tools, routes, Some(query.dimensions())));
        Ok((query, vectors.await.map_err(|_| EmbeddingError::TimedOut(self.wait))??))
    }

    /// One vector for each of `tools`. The work goes on if the caller stops waiting. `routes` are the tools of all
    /// views. A vector that lacks `dimensions` came from another model under the same name, and is replaced.
    pub(super) async fn of(
        self: &Arc<Self>,
        tools: &Tools,
        routes: Tools,
        dimensions: Option<usize>,
    ) -> Result<Arc<[Vector]>, EmbeddingError> {
        if let Some(vectors) = tools.vectors().filter(|all| all.iter().all(|it| fits(it, dimensions))) {
            return Ok(vectors);
        }
        let mut known = self.known.clone().lock_owned().await;
        let (this, tools, (done, outcome)) = (self.clone(), tools.clone(), oneshot::channel());
        self.services.spawn_until_shutdown(async move {
            let vectors = this.gather(&mut known, &tools, routes, dimensions).await;
            drop(done.send(vectors.inspect(|vectors| tools.set_vectors(vectors.clone()))));
        });
        outcome.await.unwrap_or(Err(EmbeddingError::ShutDown))
    }

    async fn gather(
        &self,
        known: &mut Known,
        tools: &Tools,
        routes: Tools,
        dimensions: Option<usize>,
    ) -> Result<Arc<[Vector]>, EmbeddingError> {
        let texts = self.texts(tools.clone()).await?;
        for Input { server, .. } in &texts {
            if !known.contains_key(server) {
                known.insert(server.clone(), stored::load(&*self.services.cache, &self.key(server)).await);
            }
        }
        let find = |known: &Known, text: &Input| {
            known.get(&text.server)?.get(&text.content).filter(|it| fits(it, dimensions)).cloned()
        };
        let missing: Vec<_> = texts.iter().filter(|text| find(known, text).is_none()).collect();
        if !missing.is_empty() {
            self.check_outage()?;
            forget_all_but(known, texts.iter().chain(&self.texts(routes).await?));
            self.learn(known, &missing).await?;
        }
        let vectors = texts.iter().map(|text| find(known, text)).collect::<Option<_>>();
        vectors.ok_or_else(|| self.failed(EmbeddingError::BadVectors, Duration::ZERO))
    }

    async fn texts(&self, tools: Tools) -> Result<Vec<Input>, EmbeddingError> {
        let secrets = self.services.variables.known_secrets();
        let write = move || {
            let texts = tools.iter().map(|tool| (tool.server().clone(), tool.text_to_embed(&secrets)));
            texts.map(|(server, text)| Input { server, content: Fingerprint::of_parts([&text]), text }).collect()
        };
        blocking(write).await.map_err(|_| EmbeddingError::ShutDown)
    }

    /// Saves as it goes, so that a failure or a short-lived host loses little.
    async fn learn(&self, known: &mut Known, missing: &[&Input]) -> Result<(), EmbeddingError> {
        let (mut unsaved, mut saved_at, mut outcome) = (HashSet::new(), Instant::now(), Ok(()));
        let mut batches = missing.chunks(BATCH);
        while outcome.is_ok()
            && let Some(batch) = batches.next()
        {
            let texts: Vec<_> = batch.iter().map(|it| it.text.clone()).collect();
            outcome = self.embed(&texts, self.wait.saturating_mul(BATCH_WAITS)).await.map(|vectors| {
                for (text, vector) in batch.iter().zip(vectors) {
                    known.entry(text.server.clone()).or_default().insert(text.content, vector);
                    unsaved.insert(&text.server);
                }
            });
            if outcome.is_err() || batches.len() == 0 || saved_at.elapsed() > SAVE_EVERY {
                for server in unsaved.drain() {
                    let vectors = known.get(server).cloned().unwrap_or_default();
                    stored::save(&*self.services.cache, &self.key(server), vectors).await;
                }
                saved_at = Instant::now();
            }
        }
        outcome
    }

    async fn embed(&self, texts: &[String], limit: Duration) -> Result<Vec<Vector>, EmbeddingError> {
        let began = Instant::now();
        let asking = timeout(limit, guard("Embedder::embed", || self.embedder.embed(texts)));
        let answer = self.services.until_shutdown(asking).await.map_err(|_| EmbeddingError::ShutDown)?;
        let vectors = match answer.map(Result::flatten) {
            Ok(Ok(vectors)) => check(&vectors, texts.len()).ok_or(EmbeddingError::BadVectors),
            Ok(Err(error)) => {
                Err(EmbeddingError::Failed(self.services.variables.known_secrets().mask(&error.to_string()).into()))
            }
            Err(_) => Err(EmbeddingError::TimedOut(limit)),
        };
        vectors.map_err(|error| self.failed(error, began.elapsed()))
    }

    fn check_outage(&self) -> Result<(), EmbeddingError> {
        lock(&self.outage).clone().filter(|(_, until)| Instant::now() < *until).map_or(Ok(()), |(error, _)| Err(error))
    }

    /// The longer that a failure took, the longer the embedder is left alone, so that few searches wait for it.
    fn failed(&self, error: EmbeddingError, took: Duration) -> EmbeddingError {
        let pause = took.saturating_mul(5).clamp(Duration::from_secs(1), Duration::from_mins(1));
        *lock(&self.outage) = Some((error.clone(), Instant::now() + pause));
        error
    }

    fn key(&self, server: &ServerId) -> CacheKey {
        CacheKey::vectors(&self.model, server)
    }
}

fn fits(vector: &Vector, dimensions: Option<usize>) -> bool {
    dimensions.is_none_or(|dimensions| vector.dimensions() == dimensions)
}

fn check(vectors: &[Vec<f32>], wanted: usize) -> Option<Vec<Vector>> {
    let is_regular = vectors.len() == wanted && vectors.iter().all(|it| it.len() == vectors[0].len());
    is_regular.then(|| vectors.iter().map(|it| Vector::new(it)).collect())?
}

/// Or a server that keeps changing its descriptions would fill the memory and the cache.
fn forget_all_but<'a>(known: &mut Known, current: impl Iterator<Item = &'a Input>) {
    let current: HashSet<_> = current.map(|text| text.content).collect();
    known.retain(|_, vectors| {
        vectors.retain(|content, _| current.contains(content));
        !vectors.is_empty()
    });
}
