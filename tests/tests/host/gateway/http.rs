use std::collections::HashMap;

use mcp_client::{
    Answer, HostError, async_trait,
    config::{Remote, ServerDefinition},
    json,
    serde_json::Value,
    testing::ScriptedUser,
};
use mcp_gateway::{Gateway, HttpServer, HttpServerBuilder, SingleUser, User, Users, Visitor};
use reqwest::{Method, Response};

use super::client::{can_be_asked, gateway, stateless, text};
use crate::support::{World, app, assert_contains, in_memory, settled, soon, until};

/// A user's token is their name. With `-demoted` after it, they get a narrower view.
struct ByToken(HashMap<&'static str, Gateway>);

#[async_trait]
impl Users for ByToken {
    async fn find(&self, visitor: &Visitor<'_>) -> Result<Option<User>, HostError> {
        if visitor.token() == "broken" {
            return Err(HostError::new("sentinel"));
        }
        Ok(self
            .0
            .get(visitor.token())
            .map(|gateway| User::new(visitor.token().trim_end_matches("-demoted"), gateway.clone())))
    }
}

pub async fn serve(server: HttpServerBuilder) -> String {
    let server = server.bind().await.unwrap();
    assert!(server.address().ip().is_loopback());
    let url = server.url();
    tokio::spawn(server.serve());
    url
}

fn for_two(gateway: &Gateway) -> HttpServerBuilder {
    let demoted = ("one-demoted", gateway.with_view(|host| host.with_mode(mcp_client::Mode::ReadOnly)));
    HttpServer::builder(ByToken(HashMap::from([("one", gateway.clone()), ("two", gateway.clone()), demoted])))
}

pub fn entry(name: &str, url: &str) -> ServerDefinition {
    ServerDefinition::new(name.parse().unwrap(), Remote::new(url).with_header("Authorization", "Bearer one"))
}

/// A header that is given replaces the default, and an empty one removes it.
async fn send(url: &str, method: Method, headers: &[(&str, &str)], body: &Value) -> Response {
    let defaults = [("authorization", "Bearer one"), ("content-type", "application/json")];
    let headers: HashMap<_, _> = defaults.iter().chain(headers).copied().collect();
    let request = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap().request(method, url);
    let request = headers.into_iter().filter(|it| !it.1.is_empty()).fold(request, |all, it| all.header(it.0, it.1));
    soon(request.body(body.to_string()).send()).await.unwrap()
}

fn initialize() -> Value {
    json!({ "id": 0, "method": "initialize", "params": { "capabilities": can_be_asked() } })
}

async fn open(url: &str, token: &str) -> Result<String, u16> {
    let response = send(url, Method::POST, &[("authorization", token)], &initialize()).await;
    Ok(response.headers().get("mcp-session-id").ok_or(response.status().as_u16())?.to_str().unwrap().to_owned())
}

async fn next_event(response: &mut Response) -> Value {
    loop {
        let chunk = soon(response.chunk()).await.unwrap().unwrap();
        if let Some((_, data)) = std::str::from_utf8(&chunk).unwrap().split_once("data: ") {
            return data.lines().next().unwrap().parse().unwrap();
        }
    }
}

async fn call_stateless(url: &str, token: &str, params: Value) -> Response {
    let name = params["name"].as_str().unwrap().to_owned();
    let headers = [
        ("mcp-protocol-version", "2026-07-28"),
        ("mcp-method", "tools/call"),
        ("mcp-name", &name),
        ("authorization", token),
    ];
    let request = json!({ "id": 1, "method": "tools/call", "params": stateless(params, &can_be_asked()) });
    send(url, Method::POST, &headers, &request).await
}

#[tokio::test]
async fn a_request_needs_its_token_a_known_host_and_origin_and_a_bounded_body() {
    let gateway = Gateway::builder(&app()).message_limit(1000).start(in_memory([])).await.unwrap();
    let url = serve(for_two(&gateway).allow_host("MCP.example.com").allow_origin("https://app.example.com")).await;
    for (name, values, status) in [
        ("authorization", "bearer one|Bearer  two", 200),
        ("authorization", "|Bearer|Bearer on|Bearer ONE|Basic one|one", 401),
        ("authorization", "Bearer broken", 503),
        ("host", "localhost|LOCALHOST:1|[::1]:80|10.0.0.1|mcp.example.com:443", 200),
        (
            "host",
            "evil.example|localhost.evil.example|127.0.0.1.evil.example|evil.example@localhost|a.mcp.example.com",
            403,
        ),
        ("origin", "http://localhost:3000|http://127.0.0.1|https://app.example.com", 200),
        (
            "origin",
            "null|https://evil.example|http://localhost.evil.example|http://app.example.com|http://10.0.0.1",
            403,
        ),
        ("content-type", "application/json; charset=utf-8", 200),
        ("content-type", "|text/plain", 415),
    ] {
        for value in values.split('|') {
            let response = send(&url, Method::POST, &[(name, value)], &initialize()).await;
            assert_eq!(response.status(), status, "{name}: {value}");
            assert_eq!(response.headers().contains_key("www-authenticate"), status == 401);
            assert!(!response.text().await.unwrap().contains("sentinel"));
        }
    }
    for chunked in ["", "chunked"] {
        let response = send(&url, Method::POST, &[("transfer-encoding", chunked)], &json!("a".repeat(1000))).await;
        assert_eq!(response.status(), 413);
    }
    assert_eq!(send(&url, Method::POST, &[], &json!({ "id": 1, "method": "ping" })).await.status(), 400);
    assert_eq!(send(&url, Method::GET, &[], &json!({})).await.status(), 405);
    assert!(["", " ", "a b", "\u{e9}"].iter().all(|token| SingleUser::with_token(gateway.clone(), token).is_err()));
}

#[tokio::test]
async fn a_session_and_its_questions_belong_to_the_user_who_opened_it() {
    let world = World::new();
    let gateway = gateway(in_memory([world.local("s", &[])])).await;
    let url = serve(for_two(&gateway)).await;
    let (own, others) = (open(&url, "Bearer one").await.unwrap(), open(&url, "Bearer two").await.unwrap());
    let (as_owner, as_other) = ([("mcp-session-id", own.as_str())], ("authorization", "Bearer two"));
    let mut notices = send(&url, Method::GET, &as_owner, &json!({})).await;
    let write = json!({ "name": "s__write", "arguments": { "text": "written" } });
    let mut call =
        send(&url, Method::POST, &as_owner, &json!({ "id": 1, "method": "tools/call", "params": write })).await;
    let yes = json!({ "id": next_event(&mut call).await["id"], "result": { "action": "accept" } });
    for method in [Method::POST, Method::GET, Method::DELETE] {
        assert_eq!(send(&url, method, &[as_owner[0], as_other], &yes).await.status(), 404);
    }
    assert_eq!(send(&url, Method::POST, &[("mcp-session-id", &others), as_other], &yes).await.status(), 202);

    let mut again = write.clone();
    again["requestState"] =
        call_stateless(&url, "Bearer one", write).await.json::<Value>().await.unwrap()["result"]["requestState"].take();
    again["inputResponses"] = json!({ "question-1": { "action": "accept" } });
    for token in ["Bearer two", "Bearer one-demoted"] {
        assert_contains(call_stateless(&url, token, again.clone()).await.text().await.unwrap(), "-32602");
        assert_eq!(send(&url, Method::POST, &[as_owner[0], ("authorization", token)], &yes).await.status(), 404);
    }
    assert!(world.received("s", "tools/call").is_empty());

    send(&url, Method::POST, &as_owner, &yes).await;
    assert_eq!(text(&next_event(&mut call).await), "written");
    gateway.host().find("s").unwrap().set_tool_enabled("echo", false).await.unwrap();
    assert_eq!(next_event(&mut notices).await["method"], "notifications/tools/list_changed");
    assert_eq!(send(&url, Method::DELETE, &as_owner, &json!({})).await.status(), 200);
    assert_eq!(send(&url, Method::POST, &as_owner, &yes).await.status(), 404);
}

#[tokio::test]
async fn a_question_that_may_be_either_users_goes_to_neither() {
    let world = World::new();
    let url = serve(for_two(&gateway(in_memory([world.local("s", &[])])).await)).await;
    let slow =
        json!({ "name": "s__sleep", "arguments": { "ms": 60_000, "progress": 10 }, "_meta": { "progressToken": 1 } });
    let waiting = call_stateless(&url, "Bearer two", slow).await;
    let request = json!({ "method": "elicitation/create", "params": { "message": "?", "requestedSchema": {} } });
    let reply =
        call_stateless(&url, "Bearer one", json!({ "name": "s__ask", "arguments": { "request": request } })).await;
    assert_eq!(reply.json::<Value>().await.unwrap()["result"]["structuredContent"]["action"], "cancel");
    drop(waiting);
    until("hanging up cancelled the call", || world.received("s", "notifications/cancelled").len() == 1).await;
}

#[tokio::test]
async fn sessions_are_bounded_and_no_user_pushes_out_anothers() {
    let url = serve(for_two(&gateway(in_memory([])).await).session_limit(2)).await;
    let stream = async |id: &str| send(&url, Method::GET, &[("mcp-session-id", id)], &json!({})).await;
    let (busy, idle) = (open(&url, "Bearer one").await.unwrap(), open(&url, "Bearer one").await.unwrap());
    let _held = stream(&busy).await;
    assert_eq!(open(&url, "Bearer two").await, Err(429));
    let newest = stream(&open(&url, "Bearer one").await.unwrap()).await;
    assert_eq!((newest.status().as_u16(), stream(&idle).await.status().as_u16()), (200, 404));
    assert_eq!(open(&url, "Bearer one").await, Err(429));
}

#[tokio::test]
async fn a_user_at_their_own_limit_leaves_room_for_others() {
    let url = serve(for_two(&gateway(in_memory([])).await).user_session_limit(1)).await;
    let id = open(&url, "Bearer one").await.unwrap();
    let _held = send(&url, Method::GET, &[("mcp-session-id", &id)], &json!({})).await;
    assert_eq!(open(&url, "Bearer one").await, Err(429));
    assert!(open(&url, "Bearer two").await.is_ok());
}

#[tokio::test]
async fn a_host_uses_a_gateway_like_any_server() {
    let (world, user) = (World::new(), ScriptedUser::default().answers([Answer::Once]));
    let gateway = gateway(in_memory([world.local("s", &[])])).await;
    let url = serve(HttpServer::builder(SingleUser::with_token(gateway, "one\n").unwrap())).await;
    let user = user.fills([mcp_client::connection::ElicitationAnswer::Accept(mcp_client::serde_json::Map::new())]);
    let host = settled(in_memory([entry("g", &url)]).scripted_user(&user)).await;
    assert_eq!(host.call("g__s__write", json!({ "text": "through" })).await.unwrap().text(), "through");
    assert_eq!(open(&url, "Bearer onf").await, Err(401));
}

/// Admits nobody, and tells what it was shown.
struct Doorman(tokio::sync::mpsc::UnboundedSender<Value>);

#[async_trait]
impl Users for Doorman {
    async fn find(&self, visitor: &Visitor<'_>) -> Result<Option<User>, HostError> {
        let headers = [visitor.header("X-Team"), visitor.header("x-absent")];
        self.0.send(json!([visitor.token(), visitor.path(), headers, visitor.peer().ip()])).unwrap();
        Ok(None)
    }
}

#[tokio::test]
async fn users_can_be_found_by_path_header_and_peer() {
    let (tell, mut told) = tokio::sync::mpsc::unbounded_channel();
    let url = serve(HttpServer::builder(Doorman(tell))).await;
    let response = send(&format!("{url}?query=1"), Method::POST, &[("x-team", "blue")], &initialize()).await;
    assert_eq!(response.status(), 401);
    assert_eq!(told.try_recv().unwrap(), json!(["one", "/mcp", ["blue", null], "127.0.0.1"]));
}
