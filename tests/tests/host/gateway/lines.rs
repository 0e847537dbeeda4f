use mcp_client::json;
use mcp_gateway::Gateway;
use tokio::io::AsyncWriteExt;

use super::client::{Client, Era, can_be_asked, gateway, text};
use crate::support::{World, app, assert_contains, in_memory};

#[tokio::test]
async fn a_bad_or_long_line_gets_an_error_and_costs_nothing_else() {
    let gateway = Gateway::builder(&app()).message_limit(1000).start(in_memory([])).await.unwrap();
    let mut client = Client::new(&gateway, Era::Session, json!({})).await;
    let (long, deep) = (json!({ "id": 1, "method": "a".repeat(5000) }).to_string(), "[".repeat(900));
    let lines: [(&[u8], i64); 10] = [
        (b"text", -32700),
        (b"\xff\xfe", -32700),
        (deep.as_bytes(), -32700),
        (b"[]", -32600),
        (b"{}", -32600),
        (br#"{"id":null,"method":"ping"}"#, -32600),
        (br#"{"id":1,"method":"tools/call","params":[]}"#, -32600),
        (br#"{"id":1,"method":"tools/call","params":{"name":1,"_meta":2}}"#, -32602),
        (br#"{"id":1,"method":"server/discover"}"#, -32602),
        (long.as_bytes(), -32600),
    ];
    for (line, code) in lines {
        client.input.write_all(&[b"\r\n", line, b"\r\n"].concat()).await.unwrap();
        assert_eq!(client.next().await["error"]["code"], code, "{}", line.escape_ascii());
        assert_eq!(client.request("ping", json!({})).await["result"], json!({}));
    }
}

#[tokio::test]
async fn open_requests_are_bounded_and_an_id_is_not_taken_twice() {
    let world = World::new();
    let gateway = gateway(in_memory([world.local("s", &["ignore=tools/call"])])).await;
    let mut client = Client::new(&gateway, Era::Session, json!({})).await;
    let id = client.begin("tools/call", json!({ "name": "s__echo" })).await;
    client.send(json!({ "id": id, "method": "ping" })).await;
    assert_eq!(client.next().await["error"]["code"], -32600);
    for _ in 1..1024 {
        client.begin("tools/call", json!({ "name": "s__echo" })).await;
    }
    assert_contains(client.call("s__echo", json!({})).await["error"].to_string(), "did not run");
}

#[tokio::test]
async fn the_end_of_the_input_refuses_what_is_asked_and_answers_the_rest() {
    let world = World::new();
    let mut client =
        Client::new(&gateway(in_memory([world.local("s", &[])])).await, Era::Session, can_be_asked()).await;
    client.call("s__write", json!({})).await;
    client.begin("tools/call", json!({ "name": "s__sleep", "arguments": { "ms": 300, "text": "late" } })).await;
    client.input.shutdown().await.unwrap();
    assert_eq!(client.next().await["result"]["isError"], true);
    assert_eq!(text(&client.next().await), "late");
    assert!(client.output.next_line().await.unwrap().is_none());
}

#[tokio::test]
async fn a_request_that_outlasts_the_input_is_cancelled_and_answered() {
    let world = World::new();
    let gateway = gateway(in_memory([world.local("s", &["ignore=tools/call"])])).await;
    let mut client = Client::new(&gateway, Era::Session, json!({})).await;
    let id = client.begin("tools/call", json!({ "name": "s__echo" })).await;
    client.input.shutdown().await.unwrap();
    let reply = client.next().await;
    assert_eq!(reply["id"], id);
    assert_contains(reply["error"].to_string(), "may have run");
    assert!(client.output.next_line().await.unwrap().is_none());
}

#[tokio::test]
async fn a_request_as_javascript_writes_it_is_served_and_an_unreadable_one_is_answered_by_its_id() {
    let world = World::new();
    let mut client = Client::new(&gateway(in_memory([world.local("s", &[])])).await, Era::Session, json!({})).await;
    let mut call = async |text: &str| {
        let params = format!(r#"{{"name":"s__echo","arguments":{{"text":{text}}}}}"#);
        let line = format!(r#"{{"method":"tools/call","params":{params},"id":7}}"#);
        client.input.write_all(format!("{line}\n").as_bytes()).await.unwrap();
        client.next().await
    };
    assert_eq!(text(&call(r#""a\ud83d""#).await), "a\u{fffd}");
    for unreadable in ["1e999".to_owned(), "[".repeat(200) + &"]".repeat(200)] {
        let reply = call(&unreadable).await;
        assert_eq!((&reply["id"], &reply["error"]["code"]), (&json!(7), &json!(-32700)));
    }
}
