use std::{
    os::unix::net::{UnixDatagram, UnixListener},
    sync::{Arc, Mutex},
};

use axum::{Router, http::HeaderMap};
use mcp_client::{Event, json, serde_json::Value};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpListener,
};
use tokio_rustls::{TlsAcceptor, rustls};

use super::world::{World, assert_refused, probe, sh, write};

/// It answers with the `Host` that it was given, and the body.
async fn web_server() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    let echo = async |headers: HeaderMap, body: String| format!("{}{body}", headers["host"].to_str().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().fallback(echo)).into_future());
    port
}

fn reaching(allowed: &[String], denied: &[&str]) -> Value {
    json!({ "network": { "allowedDomains": allowed, "deniedDomains": denied } })
}

#[tokio::test]
async fn there_is_no_network_by_default_and_no_way_around_the_proxy() {
    let (port, other) = (web_server().await, web_server().await);
    let direct =
        [format!("curl -fs --noproxy '*' http://127.0.0.1:{port}"), format!("echo > /dev/tcp/127.0.0.1/{port}")];
    assert_refused("", &json!(true), &[&format!("curl -fs http://127.0.0.1:{port}"), &direct[0]]).await;
    let others = [
        format!("curl -fs http://127.0.0.1:{other}"),
        format!("curl -fsp http://127.0.0.1:{other}"),
        format!("curl -fs http://localhost:{port}"),
        format!("curl -fs -H 'Host: 127.0.0.1:{port}' http://127.0.0.1:{other}"),
        // The second request takes the first one's connection to the proxy.
        format!("curl -fs http://127.0.0.1:{port} http://127.0.0.1:{other}"),
    ];
    let lines: Vec<_> = direct.iter().chain(&others).map(String::as_str).collect();
    assert_refused("", &reaching(&[format!("127.0.0.1:{port}")], &[]), &lines).await;
}

#[tokio::test]
async fn allowed_destinations_are_reached_by_http_and_https() {
    let (world, port) = (World::new(""), web_server().await);
    let identity = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    write(&world.workspace.join("ca.pem"), &identity.cert.pem());
    let key = identity.signing_key.serialize_der().try_into().unwrap();
    let tls = rustls::ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    let tls = tls
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![identity.cert.der().clone()], key);
    let (acceptor, listener) =
        (TlsAcceptor::from(Arc::new(tls.unwrap())), TcpListener::bind("127.0.0.1:0").await.unwrap());
    let secure = listener.local_addr().unwrap().port();
    tokio::spawn(async move {
        let mut stream = acceptor.accept(listener.accept().await.unwrap().0).await.unwrap();
        let _ = stream.read(&mut [0; 4096]).await.unwrap();
        stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nsecure").await.unwrap();
        stream.shutdown().await.unwrap();
    });

    let host = world.host(&reaching(&["localhost".into(), "127.0.0.1".into()], &[])).await;
    assert_eq!(sh(&host, "echo \"[$NO_PROXY$no_proxy]\"").await, Ok("[]\n".into()));
    let plain = format!("curl -fsS -H 'Host: other.test' -d ' body' http://localhost:{port}/a?b");
    assert_eq!(sh(&host, &plain).await, Ok(format!("localhost:{port} body")));
    assert_eq!(sh(&host, &format!("curl -fsS --cacert ca.pem https://localhost:{secure}")).await, Ok("secure".into()));
    let python = format!("python3 -c 'import urllib.request as it; it.urlopen(\"http://127.0.0.1:{port}\")'");
    assert_eq!(sh(&host, &python).await.err(), None);
    host.shutdown().await;
}

#[tokio::test]
async fn a_name_that_leads_to_a_private_address_needs_that_address_and_a_denial_wins() {
    let port = web_server().await;
    let (by_name, by_address) = (format!("curl -fs http://localhost:{port}"), format!("curl -fs http://0x7f.1:{port}"));
    let both = ["localhost".to_owned(), "127.0.0.1".into()];
    assert_refused("", &reaching(&["localhost".into(), "*".into()], &[]), &[&by_name, &by_address]).await;
    assert_refused("", &reaching(&both, &["LOCALHOST."]), &[&by_name]).await;
    assert_refused("", &reaching(&both, &["127.0.0.1"]), &[&by_name, &by_address]).await;
}

#[tokio::test]
async fn a_refusal_is_an_event_and_a_line_that_name_the_key() {
    let (world, port, heard) = (World::new(""), web_server().await, Arc::new(Mutex::new(Vec::new())));
    let listener = heard.clone();
    let builder = world.builder(&json!({ "s": probe(&json!(true)) })).on_event(move |event| {
        if let Event::ConnectionBlocked { destination, .. } = event {
            listener.lock().unwrap().push(destination.clone());
        }
    });
    let host = builder.start().await.unwrap();
    let remedy = format!(r#"add "localhost:{port}" to sandbox.network.allowedDomains"#);
    assert!(sh(&host, &format!("curl -s http://localhost:{port}/[1-2]")).await.unwrap().contains(&remedy));
    assert_eq!(*heard.lock().unwrap(), [format!("localhost:{port}")]);
    assert!(matches!(host.servers()[0].recent_output(), [line] if line.contains(&remedy)));
    host.shutdown().await;
}

#[tokio::test]
async fn no_unix_socket_is_in_reach_even_in_a_granted_folder() {
    let sockets = World::new("");
    let (agent, bus) = (sockets.workspace.join("agent"), sockets.workspace.join("bus"));
    let _listening = (UnixListener::bind(&agent).unwrap(), UnixDatagram::bind(&bus).unwrap());
    let python = |code: String| format!("python3 -c \"from socket import *; {code}\"");
    let lines = [
        python(format!("socket(AF_UNIX).connect('{}')", agent.display())),
        python(format!("socketpair(AF_UNIX, SOCK_DGRAM)[0].sendto(b'a', '{}')", bus.display())),
        python(format!("socketpair(AF_UNIX, SOCK_RAW)[0].sendto(b'a', '{}')", bus.display())),
    ];
    let sandbox = json!({ "filesystem": { "allowWrite": [sockets.workspace] } });
    assert_refused("", &sandbox, &lines.each_ref().map(String::as_str)).await;
}
