//! An MCP server that does as little as it can, so that a benchmark's time is the client's.
//!
//! It runs in a child process: a benchmark starts itself again with [`arguments`], and calls
//! [`serve_if_asked`] first thing.

use std::{
    env,
    io::{self, BufRead, BufReader, Read, Write},
    net::TcpListener,
    thread,
};

use axum::{
    Router,
    body::{Body, Bytes},
    http::{StatusCode, header::CONTENT_TYPE},
    response::IntoResponse,
    routing::post,
    serve::ListenerExt,
};
use mcp_client::config::{Launch, ServerDefinition};
use serde::Deserialize;
use serde_json::{json, value::RawValue};

use crate::{Result, corpus};

const STDIO: &str = "--serve-stdio";
/// The one argument that makes the program serve Streamable HTTP. It prints its URL, and ends with its input.
/// Each path below that URL has 20 tools, a session, and a stream for notices that stays open.
pub const HTTP: &str = "--serve-http";

#[derive(Deserialize)]
struct Request<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    method: &'a str,
    #[serde(default)]
    params: Params<'a>,
}

#[derive(Default, Deserialize)]
struct Params<'a> {
    #[serde(borrow)]
    arguments: Option<Arguments<'a>>,
}

#[derive(Deserialize)]
struct Arguments<'a> {
    #[serde(borrow)]
    text: &'a RawValue,
}

/// The arguments that make the program serve `tools` tools over stdio. The first is `echo`.
pub fn arguments(tools: usize) -> [String; 2] {
    [STDIO.to_owned(), tools.to_string()]
}

/// The definition of such a server.
pub fn definition(name: &str, tools: usize) -> Result<ServerDefinition> {
    Ok(ServerDefinition::new(name.parse()?, Launch::new(env::current_exe()?.as_path()).with_args(arguments(tools))))
}

/// Serves until the input ends, if that is what the program was started for.
pub fn serve_if_asked() -> Option<Result<()>> {
    match env::args().skip(1).collect::<Vec<_>>().as_slice() {
        [flag, tools] if flag == STDIO => Some(tools.parse().map_err(Into::into).and_then(serve_stdio)),
        [flag] if flag == HTTP => Some(serve_http()),
        _ => None,
    }
}

fn serve_stdio(tools: usize) -> Result<()> {
    let (mut input, mut output) = (BufReader::with_capacity(1 << 16, io::stdin().lock()), io::stdout().lock());
    let (mut line, mut replies) = (Vec::new(), Vec::new());
    while input.read_until(b'\n', &mut line)? > 0 {
        answer(&line, tools, &mut replies)?;
        line.clear();
        if input.buffer().is_empty() {
            output.write_all(&replies)?;
            replies.clear();
        }
    }
    Ok(())
}

fn serve_http() -> Result<()> {
    fn handle(body: &Bytes, tools: usize) -> impl IntoResponse + use<> {
        let mut reply = Vec::new();
        let status = match answer(body, tools, &mut reply) {
            Ok(()) if reply.is_empty() => StatusCode::ACCEPTED,
            Ok(()) => StatusCode::OK,
            Err(_) => StatusCode::BAD_REQUEST,
        };
        (status, [(CONTENT_TYPE, "application/json")], reply)
    }

    let silence = async || {
        let body = Body::from_stream(futures::stream::pending::<io::Result<Bytes>>());
        ([(CONTENT_TYPE, "text/event-stream")], body)
    };
    let with_session = async |body: Bytes| ([("mcp-session-id", "1")], handle(&body, 20));
    let routes = Router::new()
        .route("/mcp", post(async |body: Bytes| handle(&body, 10)))
        .route("/mcp/{name}", post(with_session).get(silence));
    let listener = TcpListener::bind("127.0.0.1:0")?;
    listener.set_nonblocking(true)?;
    writeln!(io::stdout(), "http://{}/mcp", listener.local_addr()?)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    thread::spawn(move || {
        runtime.block_on(async {
            let listener = tokio::net::TcpListener::from_std(listener)?.tap_io(|stream| drop(stream.set_nodelay(true)));
            axum::serve(listener, routes).await
        })
    });
    io::stdin().read_to_end(&mut Vec::new())?;
    Ok(())
}

/// Appends the line that answers `message`, if it is a request.
fn answer(message: &[u8], tools: usize, reply: &mut Vec<u8>) -> Result<()> {
    let Request { id, method, params } = serde_json::from_slice(message)?;
    let Some(id) = id else { return Ok(()) };
    write!(reply, r#"{{"jsonrpc":"2.0","id":{id},"#)?;
    match (method, params.arguments) {
        ("tools/call", Some(Arguments { text })) => {
            write!(reply, r#""result":{{"content":[{{"type":"text","text":{text}}}]}}"#)?;
        }
        ("initialize", _) => {
            let info = json!({ "name": "echo", "version": "1" });
            let result =
                json!({ "protocolVersion": "2025-11-25", "capabilities": { "tools": {} }, "serverInfo": info });
            write!(reply, r#""result":{result}"#)?;
        }
        ("tools/list", _) => {
            let schema = json!({ "type": "object", "properties": { "text": { "type": "string" } } });
            let echo = json!({ "name": "echo", "inputSchema": schema });
            let tools: Vec<_> = std::iter::once(echo).chain((1..tools).map(corpus::tool)).collect();
            write!(reply, r#""result":{}"#, json!({ "tools": tools }))?;
        }
        _ => write!(reply, r#""error":{{"code":-32601,"message":"Method not found"}}"#)?,
    }
    Ok(writeln!(reply, "}}")?)
}
