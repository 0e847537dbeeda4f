use mcp_client::json;

use super::client::{Client, ERAS, Era, column, gateway};
use crate::support::{World, in_memory, until};

#[tokio::test]
async fn each_address_leads_to_its_own_server_and_no_other_hears_of_it() {
    for era in ERAS {
        let world = World::new();
        let servers = [world.local("a", &[]), world.local("b", &[]), world.local("c", &["fail=resources/list"])];
        let mut client = Client::new(&gateway(in_memory(servers)).await, era, json!({})).await;
        let listed = client.request("resources/list", json!({})).await;
        let [first, second] = column(&listed["result"]["resources"], "uri")[..] else { panic!("{listed}") };
        let templates = client.request("resources/templates/list", json!({})).await;
        let filled = column(&templates["result"]["resourceTemplates"], "uriTemplate")[1].replace("{id}", "7");
        let mut link = async |uri: &str| {
            let result = json!({ "content": [{ "type": "resource_link", "uri": uri, "name": "n" }] });
            let reply = format!(r#"{{"jsonrpc":"2.0","id":$ID,"result":{result}}}"#);
            client.call("b__raw", json!({ "text": reply })).await["result"]["content"][0]["uri"].take()
        };
        assert_eq!([link("note://a").await, link("other://x").await], [second, "other://x"]);
        for uri in [first, "note://5", second, &filled, "other://x"] {
            assert_eq!(
                client.request("resources/read", json!({ "uri": uri })).await["result"]["contents"][0]["uri"],
                uri
            );
        }
        let missing = client.request("resources/read", json!({ "uri": "secret://y" })).await;
        assert_eq!(missing["error"]["code"], if era == Era::Session { -32002 } else { -32602 });
        let read = |name| {
            json!(world.received(name, "resources/read").iter().map(|it| &it["params"]["uri"]).collect::<Vec<_>>())
        };
        assert_eq!(
            ["a", "b", "c"].map(read),
            [json!(["note://a", "note://5"]), json!(["note://a", "note://7", "other://x"]), json!([])]
        );
    }
}

#[tokio::test]
async fn a_subscription_lasts_until_its_last_client_has_gone() {
    let world = World::new();
    let gateway = gateway(in_memory([world.local("s", &[])])).await;
    let mut first = Client::new(&gateway, Era::Session, json!({})).await;
    let mut second = Client::new(&gateway, Era::Stateless, json!({})).await;
    first.listen(&["note://a"]).await;
    second.listen(&["note://a"]).await;
    let update = json!({ "text": "resources/updated", "params": { "uri": "note://a" } });
    first.call("s__notify", update.clone()).await;
    assert_eq!(first.hear("resources/updated").await["uri"], "note://a");
    second.hear("resources/updated").await;
    first.request("resources/unsubscribe", json!({ "uri": "note://a" })).await;
    first.call("s__notify", update).await;
    second.hear("resources/updated").await;
    first.request("ping", json!({})).await;
    assert!(first.heard.is_empty() && world.received("s", "resources/unsubscribe").is_empty());
    drop(second);
    until("it ended", || world.received("s", "resources/unsubscribe").len() == 1).await;
}

#[tokio::test]
async fn the_address_of_a_server_that_is_off_leads_to_no_other() {
    let world = World::new();
    let gateway = gateway(in_memory([world.local("a", &[]), world.local("b", &[])]).workspace(".")).await;
    let mut client = Client::new(&gateway, Era::Session, json!({})).await;
    client.request("resources/list", json!({})).await;
    gateway.host().find("a").unwrap().set_enabled(false).await.unwrap();
    let mut client = Client::new(&gateway, Era::Session, json!({})).await;
    assert_eq!(client.request("resources/read", json!({ "uri": "note://a" })).await["error"]["code"], -32002);
    assert!(world.received("b", "resources/read").is_empty());
}

#[tokio::test]
async fn a_subscriber_hears_of_the_parts_of_its_resource() {
    let world = World::new();
    let mut client = Client::new(&gateway(in_memory([world.local("s", &[])])).await, Era::Session, json!({})).await;
    client.listen(&["note://a"]).await;
    for uri in ["note://a-neighbour", "note://a/part"] {
        client.call("s__notify", json!({ "text": "resources/updated", "params": { "uri": uri } })).await;
    }
    assert_eq!(client.hear("resources/updated").await["uri"], "note://a/part");
}
