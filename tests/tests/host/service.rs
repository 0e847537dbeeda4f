//! Many hosts in one process, and what a user of one cannot make it reach.

use std::{
    collections::HashMap,
    net::{IpAddr, SocketAddr},
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use axum::{
    Json, Router,
    extract::ConnectInfo,
    http::{HeaderMap, StatusCode},
    response::IntoResponse,
    routing::{any, post},
};
use mcp_client::{
    App, HostError, McpHost, McpHostBuilder, Mode, ServerState, Shared, async_trait,
    cache::MemoryCache,
    config::{Dialect, Launch, Remote, ServerDefinition, Transport},
    connection::Resolver,
    json,
    oauth::LoopbackBrowser,
    serde_json::Value,
};
use tokio::net::TcpListener;

/// Stand for an address of the internet, and for one of the service's own network.
const OUTSIDE: [u8; 4] = [127, 0, 0, 2];
const INSIDE: [u8; 4] = [127, 0, 0, 1];

/// Each name's answers, in turn. The last repeats.
struct Names(Mutex<HashMap<&'static str, Vec<Vec<IpAddr>>>>);

#[async_trait]
impl Resolver for Names {
    async fn resolve(&self, name: &str) -> Result<Vec<IpAddr>, HostError> {
        let mut names = self.0.lock().unwrap();
        let answers = names.get_mut(name).ok_or_else(|| HostError::new("no such name"))?;
        Ok(if answers.len() > 1 { answers.remove(0) } else { answers[0].clone() })
    }
}

fn names() -> Names {
    let (inside, outside, mapped) = (INSIDE.into(), OUTSIDE.into(), "::ffff:127.0.0.1".parse().unwrap());
    Names(Mutex::new(HashMap::from([
        ("outside.test", vec![vec![outside]]),
        ("inside.test", vec![vec![inside]]),
        ("localhost", vec![vec![inside]]),
        ("mapped.test", vec![vec![mapped]]),
        ("both.test", vec![vec![inside, outside]]),
        ("turning.test", vec![vec![outside], vec![inside]]),
    ])))
}

/// Its one tool tells the caller's address, cookie and token. Whoever comes with a token gets it back as a cookie.
async fn mcp(peer: ConnectInfo<SocketAddr>, headers: HeaderMap, Json(request): Json<Value>) -> impl IntoResponse {
    let header = |name| headers.get(name).map_or("", |value| value.to_str().unwrap());
    let seen = format!("{} {} {}", peer.0, header("cookie"), header("authorization"));
    let body = match request["method"].as_str().unwrap() {
        "initialize" => json!({ "result": { "protocolVersion": "2025-11-25", "capabilities": { "tools": {} } } }),
        "tools/list" => {
            json!({ "result": { "tools": [{ "name": "who", "description": header("x-about"), "inputSchema": {} }] } })
        }
        "tools/call" => json!({ "result": { "content": [{ "type": "text", "text": seen }] } }),
        _ => json!({ "error": { "code": -32601, "message": "no" } }),
    };
    let mut reply = json!({ "jsonrpc": "2.0", "id": request["id"] });
    reply.as_object_mut().unwrap().extend(body.as_object().unwrap().clone());
    let connection = if header("host").starts_with("turning") { "close" } else { "keep-alive" };
    ([("set-cookie", format!("user={}", header("authorization"))), ("connection", connection.into())], Json(reply))
}

/// Servers on one port of both addresses. Gives the port, and how many connections the inner one has had.
async fn network() -> (u16, Arc<AtomicUsize>) {
    let (inner, outer, port) = loop {
        let inner = TcpListener::bind((IpAddr::from(INSIDE), 0)).await.unwrap();
        let port = inner.local_addr().unwrap().port();
        if let Ok(outer) = TcpListener::bind((IpAddr::from(OUTSIDE), port)).await {
            break (inner, outer, port);
        }
    };
    let reached = Arc::new(AtomicUsize::new(0));
    let counter = reached.clone();
    tokio::spawn(async move {
        while let Ok(_connection) = inner.accept().await {
            counter.fetch_add(1, Ordering::SeqCst);
        }
    });
    let moved = async move || (StatusCode::TEMPORARY_REDIRECT, [("location", format!("http://127.0.0.1:{port}/mcp"))]);
    let challenge = format!(r#"Bearer resource_metadata="http://outside.test:{port}/metadata""#);
    let metadata = json!({
        "resource": format!("http://outside.test:{port}/guarded"),
        "authorization_servers": [format!("https://inside.test:{port}"), format!("https://0x7f.1:{port}")],
    });
    let routes = Router::new()
        .route("/mcp", post(mcp))
        .route("/moved", any(moved))
        .route("/guarded", any((StatusCode::UNAUTHORIZED, [("www-authenticate", challenge)])))
        .route("/metadata", any(Json(metadata)));
    tokio::spawn(axum::serve(outer, routes.into_make_service_with_connect_info::<SocketAddr>()).into_future());
    (port, reached)
}

fn only_outside() -> Shared {
    Shared::default().with_resolver(names()).with_address_filter(|_: &str, address| address == IpAddr::from(OUTSIDE))
}

fn builder(shared: &Shared, transport: impl Into<Transport>) -> McpHostBuilder {
    let server = ServerDefinition::new("s".parse().unwrap(), transport);
    McpHost::builder(App::named("service").unwrap()).for_service(shared).servers([server])
}

async fn who(host: &McpHost) -> Result<String, String> {
    let output = host.with_mode(Mode::FullAccess).find("s").unwrap().call("who", json!({})).await;
    output.map(|output| output.text()).map_err(|error| error.to_string())
}

#[tokio::test]
async fn no_spelling_name_or_redirect_reaches_an_address_that_is_filtered() {
    let (port, reached) = network().await;
    let hosts = "127.0.0.1 127.1 0x7f.0.0.1 0177.0.0.1 2130706433 127.0.0.1. [::ffff:127.0.0.1] [::ffff:7f00:1] \
        outside.test@127.0.0.1 localhost LOCALHOST inside.test mapped.test";
    for shared in [only_outside(), Shared::default().with_resolver(names())] {
        for (host, scheme) in hosts.split(' ').flat_map(|host| [(host, "http"), (host, "https")]) {
            let address = format!("{scheme}://{host}:{port}");
            let user = builder(&shared, Remote::new(format!("{address}/mcp"))).start().await.unwrap();
            assert!(who(&user).await.unwrap_err().contains("may contact"), "{address}");
            let found = async { user.catalog(&address)?.search("a").await };
            assert!(found.await.is_err(), "{address}");
        }
    }
    let start = async |path: &str| {
        let proxy = HashMap::from([("ALL_PROXY", format!("http://127.0.0.1:{port}"))]);
        let builder = builder(&only_outside(), Remote::new(path.replace("PORT", &port.to_string()))).environment(proxy);
        builder.browser(LoopbackBrowser::new(|_| Ok(()))).start().await.unwrap()
    };
    assert!(who(&start("http://both.test:PORT/mcp").await).await.is_ok());
    assert!(who(&start("http://turning.test:PORT/mcp").await).await.unwrap_err().contains("may contact"));
    assert!(who(&start("http://outside.test:PORT/moved").await).await.is_err());
    let login = start("http://outside.test:PORT/guarded").await.find("s").unwrap().login().await;
    assert!(login.unwrap_err().to_string().contains("may contact"));
    assert_eq!(reached.load(Ordering::SeqCst), 0);

    let open = Shared::default().with_resolver(names()).with_address_filter(|_: &str, _| true);
    let _ = who(&builder(&open, Remote::new(format!("http://inside.test:{port}"))).start().await.unwrap()).await;
    assert_ne!(reached.load(Ordering::SeqCst), 0);
}

#[tokio::test]
async fn a_host_without_a_filter_lends_no_connection_to_one_with_it() {
    let ((port, _), shared) = (network().await, Shared::default().with_resolver(names()));
    let server = Remote::new(format!("http://outside.test:{port}/mcp"));
    let own = crate::support::in_memory([ServerDefinition::new("s".parse().unwrap(), server.clone())])
        .shared(&shared)
        .environment(HashMap::from([("NO_PROXY", "*"), ("ALL_PROXY", "a")]));
    assert!(who(&own.start().await.unwrap()).await.is_ok());
    let user =
        builder(&shared, server).shared(&shared).environment(HashMap::from([("NO_PROXY", "*"), ("ALL_PROXY", "a")]));
    assert!(who(&user.start().await.unwrap()).await.unwrap_err().contains("may contact"));
}

#[tokio::test]
async fn a_user_of_a_service_gets_no_program_and_no_variable() {
    let (folder, (port, _)) = (tempfile::tempdir().unwrap(), network().await);
    let launch = Launch::new("/usr/bin/touch").with_args([folder.path().join("ran").as_path()]);
    assert!(
        who(&builder(&only_outside(), launch).start().await.unwrap()).await.unwrap_err().contains("no local programs")
    );
    assert!(!folder.path().join("ran").exists());
    let remote = Remote::new(format!("http://outside.test:{port}/mcp")).with_header("Authorization", "${env:PATH}");
    let host = builder(&only_outside(), remote).start().await.unwrap();
    assert!(who(&host).await.is_err());
    assert_eq!(host.servers()[0].state(), ServerState::NeedsSecret);
}

#[tokio::test]
async fn a_user_of_a_service_imports_nothing_from_outside_a_workspace() {
    let folder = tempfile::tempdir().unwrap();
    let [operators, own] = ["operator.json", "work/.mcp.json"].map(|name| folder.path().join(name));
    for file in [&operators, &own] {
        crate::support::write(file, r#"{"mcpServers": {"a": {"url": "https://a.example/mcp"}}}"#);
    }
    let builder = builder(&only_outside(), Launch::new("a")).workspace(folder.path().join("work"));
    let settings = builder.start().await.unwrap().settings();
    assert!(settings.read_import(&operators, Dialect::ClaudeCode).await.unwrap_err().to_string().contains("service"));
    assert!(settings.read_import(&own, Dialect::ClaudeCode).await.is_ok());
    assert_eq!(settings.find_imports().await.unwrap().len(), 1);
}

#[tokio::test]
async fn hosts_share_connections_and_equal_tools_but_no_token_cookie_or_choice() {
    let ((port, _), shared, mut hosts) = (network().await, only_outside(), Vec::new());
    for (token, about) in [("first", "same"), ("second", "same"), ("third", "other")] {
        let remote = Remote::new(format!("http://outside.test:{port}/mcp")).with_header("Authorization", token);
        hosts.push(builder(&shared, remote.with_header("X-About", about)).start().await.unwrap());
    }
    let mut peers = Vec::new();
    for (host, token) in hosts.iter().zip(["first", "second", "third"]).cycle().take(60) {
        let seen = who(host).await.unwrap();
        assert!(seen.ends_with(&format!(" user={token} {token}")), "{seen}");
        peers.push((seen.split(' ').next().unwrap().to_owned(), token));
    }
    assert!(peers.iter().any(|(peer, token)| peers.iter().any(|other| other.0 == *peer && other.1 != *token)));

    let tools: Vec<_> = hosts.iter().map(McpHost::tools).collect();
    let first = |at: usize| tools[at].iter().next().unwrap();
    assert!(std::ptr::eq(first(0), first(1)) && first(2).tool().description() == Some("other"));
    hosts[0].find("s").unwrap().set_tool_enabled("who", false).await.unwrap();
    assert_eq!((hosts[0].tools().len(), hosts[1].tools().len()), (0, 1));
}

#[tokio::test]
async fn an_idle_host_has_no_task_and_wakes_for_a_call() {
    let ((port, _), shared, cache) = (network().await, only_outside(), MemoryCache::default());
    let start = async || {
        let builder =
            builder(&shared, Remote::new(format!("http://outside.test:{port}/mcp"))).cache_store(cache.clone());
        let host = builder.idle_timeout(Duration::from_millis(100)).start().await.unwrap();
        host.settled().await;
        host
    };
    let tasks = || tokio::runtime::Handle::current().metrics().num_alive_tasks();
    let mut hosts = vec![start().await];
    for _ in 0..100 {
        hosts.push(start().await);
    }
    assert!(hosts[100].tools().len() == 1 && tasks() < 20, "{} tasks", tasks());
    for _ in 0..2 {
        for host in &hosts {
            who(host).await.unwrap();
        }
        while tasks() >= 20 || hosts.iter().any(|host| host.servers()[0].state() != ServerState::Idle) {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }
    hosts[0].shutdown().await;
    assert_eq!(hosts[0].servers()[0].state(), ServerState::Stopped);
}
