//! Who the host is to the authorization server.

use mcp_client::{
    ServerState,
    config::{Grant, OAuthSettings},
    json,
};
use mcp_tests::fake::http::FakeHttp;

use super::{
    authorization_server::{CLIENT_ID, CLIENT_SECRET},
    world::{World, call, listen, login_error, state, streamable, visit},
};

fn registered(secret: &str) -> OAuthSettings {
    OAuthSettings::default().with_client_id(CLIENT_ID).with_client_secret(secret)
}

#[tokio::test]
async fn a_registered_client_sends_its_secret_the_way_that_the_server_takes_it() {
    for in_body in [false, true] {
        let world = World::new().await;
        if in_body {
            world
                .authority()
                .metadata
                .insert("token_endpoint_auth_methods_supported".into(), json!(["client_secret_post"]));
        }
        let oauth = registered(CLIENT_SECRET).with_scopes(["read", "write"]);
        let (_host, server) = world.logged_in(world.remote().with_oauth(oauth)).await;
        world.authority().access_tokens.clear();
        call(&server, "write").await.unwrap();
        server.logout().await.unwrap();
        let authority = world.authority();
        assert_eq!((authority.registrations.len(), authority.refreshes, authority.revoked.len()), (0, 1, 2));
    }
}

#[tokio::test]
async fn a_wrong_secret_in_the_definition_does_not_cost_the_login() {
    let world = World::new().await;
    let with_secret = |secret| world.remote().with_oauth(registered(secret));
    world.logged_in(with_secret(CLIENT_SECRET)).await.0.shutdown().await;
    world.authority().access_tokens.clear();

    let (_host, server) = world.start(with_secret("mistyped")).await;
    let status = server.status().unwrap();
    assert!(status.error().unwrap().contains("check the id and secret"), "{status:?}");
    call(&world.start(with_secret(CLIENT_SECRET)).await.1, "read").await.unwrap();
}

#[tokio::test]
async fn a_registered_clients_secret_does_not_follow_the_server_to_a_new_issuer() {
    for grant in [Grant::AuthorizationCode, Grant::ClientCredentials] {
        let mut world = World::new().await;
        let (_host, server) = world.start(world.remote().with_oauth(registered(CLIENT_SECRET).with_grant(grant))).await;
        if grant == Grant::AuthorizationCode {
            world.log_in(&server).await;
        }
        world.change_authority().await;
        assert!(call(&server, "read").await.is_err());
        let message = login_error(server.login().await).to_string();
        assert!(message.contains("authorization server has changed"), "{message}");
        assert!(world.authority().headers.iter().all(|headers| !headers.contains_key("authorization")));
    }
}

#[tokio::test]
async fn a_login_to_a_server_without_oauth_says_that_it_may_need_none() {
    let (world, plain) = (World::new().await, FakeHttp::start(&[]));
    let (_host, server) = world.start(streamable(&plain.url("/mcp"))).await;
    let message = login_error(server.login().await).to_string();
    assert!(message.contains("may need no login") && world.has_no_page(), "{message}");
    assert_eq!(state(&server), ServerState::Ready);

    // An endpoint that the metadata names is no guess.
    world.authority().metadata.insert("registration_endpoint".into(), plain.url("/register").into());
    let (_host, server) = world.start(world.remote()).await;
    let message = login_error(server.login().await).to_string();
    assert!(message.contains("not registered (HTTP 404"), "{message}");
}

#[tokio::test]
async fn without_registration_the_error_says_what_to_register() {
    let world = World::new().await;
    world.authority().metadata.insert("registration_endpoint".into(), json!(null));
    let (_host, server) = world.start(world.remote()).await;
    let message = login_error(server.login().await).to_string();
    assert!(message.contains("register one with the redirect address http://127.0.0.1:"), "{message}");
}

#[tokio::test]
async fn a_metadata_document_is_the_client_id_where_that_is_supported() {
    let (world, document) = (World::new().await, "https://agent.example/client.json");
    let remote = world.remote().with_oauth(OAuthSettings::default().with_client_metadata_url(document));
    let (_host, server) = world.start(remote).await;
    assert!(world.begin(&server).await.page.url().contains("client_id=client-0"));
    world.authority().metadata.insert("client_id_metadata_document_supported".into(), json!(true));
    assert!(world.begin(&server).await.page.url().contains("client_id=https%3A%2F%2Fagent.example%2Fclient.json"));
    assert_eq!(world.authority().registrations.len(), 1);
}

#[tokio::test]
async fn a_registration_is_used_again_until_the_server_forgets_it() {
    let (world, port) = (World::new().await, listen().await.0.local_addr().unwrap().port());
    let remote = world.remote().with_oauth(OAuthSettings::default().with_callback_port(port));
    world.logged_in(remote.clone()).await.0.shutdown().await;

    // With no port in the definition, the registered one is tried first.
    let (_host, server) = world.logged_in(world.remote()).await;
    assert_eq!(world.authority().registrations.len(), 1);

    world.authority().clients.clear();
    assert_eq!(visit(world.begin(&server).await.page.url()).await.0, 400);
    world.log_in(&server).await;
    assert_eq!(world.authority().registrations.len(), 2);
}

#[tokio::test]
async fn client_credentials_need_no_user_to_connect_renew_or_step_up() {
    let world = World::new().await;
    for remote in world.both_transports() {
        let oauth = registered(CLIENT_SECRET).with_grant(Grant::ClientCredentials);
        let (_host, server) = world.start(remote.with_oauth(oauth)).await;
        assert_eq!(state(&server), ServerState::Ready, "{:?}", server.status());
        world.authority().end_all_grants();
        for tool in ["read", "write", "read"] {
            call(&server, tool).await.unwrap();
        }
    }
    assert!(world.has_no_page());
    assert_eq!(world.protected().calls.len(), 6);
}

#[tokio::test]
async fn refused_client_credentials_are_reported_without_the_secret() {
    let world = World::new().await;
    let oauth = registered("sentinel-mistyped").with_grant(Grant::ClientCredentials);
    let (_host, server) = world.start(world.remote().with_oauth(oauth)).await;
    let status = server.status().unwrap();
    let message = status.error().unwrap();
    assert!(message.contains("invalid_client") && !message.contains("sentinel"), "{message}");
    assert_eq!(status.state(), ServerState::NeedsAuth);
}
