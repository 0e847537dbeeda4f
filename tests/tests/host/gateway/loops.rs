use mcp_client::{Scope, json};
use mcp_gateway::{Gateway, HttpServer, SingleUser};

use super::{
    client::{Client, Era, column, gateway},
    http::{entry, serve},
};
use crate::support::{World, assert_contains, in_memory, soon, until};

async fn served(world: &World, name: &str) -> (Gateway, String) {
    let gateway = gateway(in_memory([world.local(name, &[])])).await;
    let url = serve(HttpServer::builder(SingleUser::with_token(gateway.clone(), "one").unwrap())).await;
    (gateway, url)
}

#[tokio::test]
async fn a_gateway_that_is_its_own_server_says_so() {
    let world = World::new();
    let (gateway, url) = served(&world, "s").await;
    let own = gateway.host().settings().add(entry("own", &url), &Scope::Global).await.unwrap();
    assert_contains(soon(own.ready()).await.unwrap_err().to_string(), "among its own servers");
}

#[tokio::test]
async fn two_gateways_that_serve_each_other_list_everything_once() {
    let world = World::new();
    let ((one, to_one), (two, to_two)) = (served(&world, "a").await, served(&world, "b").await);
    let mut client = Client::new(&one, Era::Session, json!({})).await;
    client.request("tools/list", json!({})).await;
    two.host().settings().add(entry("one", &to_one), &Scope::Global).await.unwrap().ready().await.unwrap();
    one.host().settings().add(entry("two", &to_two), &Scope::Global).await.unwrap().ready().await.unwrap();
    until("the tools came round", || two.host().tools().get("one__two__b__echo").is_some()).await;
    let listed = client.request("tools/list", json!({})).await;
    let echoes: Vec<_> =
        column(&listed["result"]["tools"], "name").into_iter().filter(|it| it.ends_with("echo")).collect();
    assert_eq!(echoes, ["a__echo", "two__b__echo"]);
    assert_eq!(column(&client.request("prompts/list", json!({})).await["result"]["prompts"], "name"), ["a__greet"]);
}
