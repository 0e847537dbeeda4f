use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::{
    Json, Router,
    extract::State,
    http::{HeaderMap, StatusCode},
    routing::post,
};
use mcp_client::{
    Embedder, EmbeddingEndpoint, EmbeddingError, HostError, LocalTool, McpHost, McpHostBuilder, Narrowing, async_trait,
    cache::MemoryCache,
    model::{Provider, ToolBudget},
    testing::FakeServer,
};
use serde_json::{Value, json};
use tokio::{net::TcpListener, sync::RwLock};

use super::{Heard, echo, fake_echo, names};
use crate::support::{World, assert_contains, in_memory, settled, soon, until};

/// Each is one dimension.
const TOPICS: [[&str; 2]; 3] = [["forecast", "umbrella"], ["invoice", "money"], ["letter", "postman"]];

/// An embeddings endpoint on loopback.
#[derive(Clone, Default)]
struct Endpoint(Arc<Served>);

#[derive(Default)]
struct Served {
    requests: Mutex<Vec<Value>>,
    fault: Mutex<Option<(u16, String)>>,
    extra_dimensions: Mutex<usize>,
    /// Whoever writes it holds up all but requests for one text.
    batches: RwLock<()>,
}

impl Endpoint {
    async fn start(&self, model: &str) -> EmbeddingEndpoint {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/v1/embeddings", listener.local_addr().unwrap());
        let routes = Router::new().route("/v1/embeddings", post(Self::answer)).with_state(self.clone());
        tokio::spawn(axum::serve(listener, routes).into_future());
        EmbeddingEndpoint::new(&url, model).unwrap()
    }

    async fn answer(State(this): State<Self>, headers: HeaderMap, Json(mut body): Json<Value>) -> (StatusCode, String) {
        body["key"] = headers.get("authorization").map(|it| it.to_str().unwrap()).into();
        this.0.requests.lock().unwrap().push(body.clone());
        if let Some((status, text)) = this.0.fault.lock().unwrap().clone() {
            return (StatusCode::from_u16(status).unwrap(), text);
        }
        let texts = body["input"].as_array().unwrap();
        if texts.len() > 1 {
            drop(this.0.batches.read().await);
        }
        let item = |(index, text): (usize, &Value)| {
            let has = |topic: [&str; 2]| u8::from(topic.iter().any(|word| text.as_str().unwrap().contains(word)));
            let padding = vec![0; *this.0.extra_dimensions.lock().unwrap()];
            json!({ "index": index, "embedding": ([padding, TOPICS.map(has).to_vec()].concat()) })
        };
        (StatusCode::OK, json!({ "data": texts.iter().enumerate().rev().map(item).collect::<Value>() }).to_string())
    }

    /// The texts that it got since the last look.
    fn texts(&self) -> Vec<String> {
        let requests = std::mem::take(&mut *self.0.requests.lock().unwrap());
        requests.iter().flat_map(|it| it["input"].as_array().unwrap()).map(|it| it.as_str().unwrap().into()).collect()
    }
}

fn office() -> FakeServer {
    let tools = [("weather", "Gives a forecast"), ("bill", "Sends an invoice"), ("post", "Sends a letter")];
    let server = FakeServer::new("s".parse().unwrap());
    tools
        .iter()
        .fold(server, |server, (name, about)| server.with_tool(fake_echo(name).with_field("description", *about)))
}

fn builder(server: &FakeServer, endpoint: EmbeddingEndpoint) -> McpHostBuilder {
    in_memory([]).fake_server(server).embedding_endpoint(endpoint).embedding_timeout(Duration::from_secs(30))
}

async fn found(host: &McpHost, query: &str) -> Vec<String> {
    let output = soon(host.call("search_tools", json!({ "query": query }))).await.unwrap();
    let tools = output.structured_content().unwrap()["tools"].as_array().unwrap();
    tools.iter().map(|tool| tool["name"].as_str().unwrap().into()).collect()
}

#[tokio::test]
async fn a_search_goes_by_meaning_only_with_an_embedder() {
    let endpoint = Endpoint::default();
    let host = settled(builder(&office(), endpoint.start("m").await.with_api_key("key-12345"))).await;
    assert!(host.tools().search("umbrella", 5).is_empty() && found(&host, " ").await.is_empty());
    assert!(endpoint.texts().is_empty());
    assert_eq!(found(&host, "umbrella").await, ["s__weather"]);
    assert_eq!(found(&host, "send money").await, ["s__bill", "s__post"]);
    assert_eq!(found(&host, "s__post").await[0], "s__post");
    let first = json!({ "model": "m", "input": ["umbrella"], "key": "Bearer key-12345" });
    assert_eq!(endpoint.0.requests.lock().unwrap()[0], first);

    let plain = settled(in_memory([]).fake_server(&office())).await;
    assert_eq!(plain.embed_tools().await, Ok(()));
    assert!(found(&plain, "umbrella").await.is_empty());
}

#[tokio::test]
async fn tools_are_embedded_in_batches_and_once_for_each_model_and_text() {
    let (endpoint, server, cache) = (Endpoint::default(), office(), MemoryCache::default());
    (0..67).for_each(|n| server.add_tool(fake_echo(&format!("t{n}")).with_field("description", "é".repeat(900))));
    let start = async |model| settled(builder(&server, endpoint.start(model).await).cache_store(cache.clone())).await;
    let host = start("m").await;
    let task = host.task("t".parse().unwrap());
    tokio::try_join!(host.embed_tools(), host.embed_tools(), task.embed_tools()).unwrap();
    let sizes: Vec<_> =
        endpoint.0.requests.lock().unwrap().iter().map(|it| it["input"].as_array().unwrap().len()).collect();
    assert_eq!(sizes, [32, 32, 6]);
    assert!(endpoint.texts().iter().all(|text| text.len() <= 1000));

    server.add_tool(fake_echo("bill").with_field("description", "Takes money"));
    let again = start("m").await;
    assert_eq!(found(&again, "umbrella").await, ["s__weather"]);
    assert_eq!(endpoint.texts(), ["umbrella", "bill (s): Takes money"]);
    // The vector of the old text has been forgotten.
    server.add_tool(fake_echo("bill").with_field("description", "Sends an invoice"));
    start("m").await.embed_tools().await.unwrap();
    assert_eq!(endpoint.texts().len(), 1);
    start("other").await.embed_tools().await.unwrap();
    assert_eq!(endpoint.texts().len(), 70);

    *endpoint.0.extra_dimensions.lock().unwrap() = 2;
    assert_eq!(found(&start("m").await, "umbrella").await, ["s__weather"]);
    assert_eq!(endpoint.texts().len(), 71);
}

#[tokio::test]
async fn a_damaged_cache_is_filled_again_and_no_secret_leaves() {
    let (world, endpoint) = (World::new(), Endpoint::default());
    let mut entry = world.entry("a", &[]);
    entry["env"] = json!({ "API_KEY": "hunter2-hunter2" });
    world.write_settings(&json!({ "a": entry }));
    let about = format!("forecast{}hunter2-hunter2", " ".repeat(965));
    let leaky = LocalTool::new("leaky", &about, json!({}), async |_: Value, _| Ok(""));
    for _ in 0..2 {
        let host = settled(world.builder().tool(leaky.clone()).embedding_endpoint(endpoint.start("m").await)).await;
        host.embed_tools().await.unwrap();
        assert_eq!(found(&host, "umbrella hunter2-hunter2").await[0], "leaky");
        let texts = endpoint.texts();
        assert!(texts.len() == host.tools().len() + 1 && !texts.concat().contains("hunter"), "{texts:?}");
        host.shutdown().await;
        for file in std::fs::read_dir(world.places().cache_dir().join("mcp")).unwrap().map(Result::unwrap) {
            if file.file_name().to_str().unwrap().starts_with("vectors-") {
                std::fs::write(file.path(), "{\"").unwrap();
            }
        }
    }
}

#[tokio::test]
async fn a_view_finds_and_sends_only_its_own_tools() {
    let endpoint = Endpoint::default();
    let host = settled(builder(&office(), endpoint.start("m").await)).await;
    let task = host.task("t".parse().unwrap());
    task.find("s").unwrap().set_tool_enabled("weather", false).await.unwrap();
    let views = [task, host.narrow(Narrowing::default().except(["*weather"]))];
    for is_embedded in [false, true] {
        for view in &views {
            assert_eq!(found(view, "umbrella money").await, ["s__bill"]);
            assert!(!found(view, "s__weather").await.contains(&"s__weather".into()));
        }
        assert!(is_embedded || !endpoint.texts().concat().contains("forecast"));
        assert_eq!(found(&host, "umbrella").await, ["s__weather"]);
    }
}

#[tokio::test]
async fn a_tool_that_is_switched_off_during_a_search_is_not_found() {
    let endpoint = Endpoint::default();
    let host = settled(builder(&office(), endpoint.start("m").await)).await;
    let held = endpoint.0.batches.write().await;
    let switching = async {
        until("the tools were sent", || endpoint.0.requests.lock().unwrap().len() == 2).await;
        host.find("s").unwrap().set_tool_enabled("weather", false).await.unwrap();
        drop(held);
    };
    assert_eq!(tokio::join!(found(&host, "umbrella money"), switching).0, ["s__bill"]);
}

#[tokio::test]
async fn a_failing_endpoint_leaves_the_words_and_a_warning() {
    let huge = " ".repeat(17 << 20);
    for (status, body, warning) in [
        (401, r#"{"error":{"message":"key-12345 is wrong"}}"#, "HTTP status 401: [secret] is wrong"),
        (503, "<html>", "HTTP status 503"),
        (200, "<html>", "not a list of embeddings"),
        (200, r#"{"data":[]}"#, "one vector for each text"),
        (200, r#"{"data":[{"embedding":[]}]}"#, "one vector for each text"),
        (200, r#"{"data":[{"embedding":[1]}]}"#, "one vector for each text"),
        (200, &huge, "over 16 MiB"),
    ] {
        let (endpoint, heard) = (Endpoint::default(), Heard::default());
        *endpoint.0.fault.lock().unwrap() = Some((status, body.into()));
        let host = settled(heard.on(builder(&office(), endpoint.start("m").await.with_api_key("key-12345")))).await;
        assert_eq!(found(&host, "umbrella invoice").await, ["s__bill"]);
        assert_contains(heard.of("warning")[0]["message"].as_str().unwrap(), warning);
        assert_contains(host.embed_tools().await.unwrap_err().to_string(), warning);
    }
    assert_eq!(EmbeddingEndpoint::new("localhost:1/v1", "m").unwrap_err(), EmbeddingError::InvalidAddress);
}

/// Takes this many seconds for a query, and for a batch. It panics if that is 0.
struct Slow(Mutex<[u64; 2]>);

#[async_trait]
impl Embedder for Slow {
    fn model(&self) -> &'static str {
        "slow"
    }

    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, HostError> {
        let seconds = self.0.lock().unwrap()[usize::from(texts.len() > 1)];
        assert!(seconds > 0);
        tokio::time::sleep(Duration::from_secs(seconds)).await;
        Ok(vec![vec![1.0]; texts.len()])
    }
}

#[tokio::test(start_paused = true)]
async fn a_slow_embedder_holds_up_one_search_for_one_wait_and_is_tried_again() {
    let (slow, heard) = (Arc::new(Slow(Mutex::new([999, 999]))), Heard::default());
    let host =
        heard.on(in_memory([])).tool(echo("one")).tool(echo("two")).embedder(slow.clone()).start().await.unwrap();
    let search = async || {
        let began = tokio::time::Instant::now();
        (host.search_tools("two", 9).await.len(), began.elapsed().as_secs())
    };
    let later = async |seconds| {
        *slow.0.lock().unwrap() = seconds;
        tokio::time::sleep(Duration::from_secs(61)).await;
    };
    assert_eq!([search().await, search().await], [(1, 2), (1, 0)]);
    later([999, 999]).await;
    assert_eq!(host.embed_tools().await, Err(EmbeddingError::TimedOut(Duration::from_secs(20))));
    later([0, 0]).await;
    assert_eq!(search().await, (1, 0));
    later([1, 9]).await;
    assert_eq!(search().await, (1, 2));
    // The batch has gone on without that search.
    later([1, 0]).await;
    assert_eq!(search().await, (2, 1));
    assert_eq!(heard.of("warning").len(), 4);
    host.shutdown().await;
    assert_eq!(search().await, (1, 0));
}

#[tokio::test]
async fn a_budget_declares_only_a_views_tools_and_defers_under_no_name_that_is_taken() {
    let server = office().with_tool(fake_echo("big").with_field("description", "x".repeat(9000)));
    let host = settled(in_memory([]).fake_server(&server).tool(echo("bash")).tool(echo("tool_search_tool_bm25"))).await;
    let budget = ToolBudget::new(1000).with_pinned(["bash", "s__p*"]).with_deferred_loading();
    let declared = |view: &McpHost| -> Value {
        budget.fit(&view.tools(), Provider::Anthropic).items().iter().map(|it| it["name"].clone()).collect()
    };
    assert_eq!(declared(&host), json!(["bash", "s__post", "search_tools", "call_tool"]));
    let view = host.narrow(Narrowing::default().only(["s__bi*"]));
    assert_eq!(declared(&view), json!(["tool_search_tool_bm25", "s__big", "s__bill"]));
    let small = host.narrow(Narrowing::default().except(["s__big"]));
    assert_eq!(declared(&small), json!(names(&small)));
}
