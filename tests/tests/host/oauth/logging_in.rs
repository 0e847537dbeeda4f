//! From a 401 to a ready server, and back.

use std::{
    fs,
    path::Path,
    sync::{Arc, Mutex},
};

use axum::http::StatusCode;
use mcp_client::{
    Error, ServerState,
    config::{Places, ServerDefinition},
    oauth::LoginError,
};

use super::world::{World, call, settle, state, streamable, visit};
use crate::support::until;

fn text_under(folder: &Path, except: Option<&Path>) -> String {
    let entries = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let read = |path: &Path| fs::read_to_string(path).unwrap_or_else(|_| text_under(path, except));
    entries.filter(|path| Some(&**path) != except).map(|path| read(&path)).collect()
}

#[tokio::test]
async fn a_401_waits_for_the_user_and_a_login_reconnects_by_itself() {
    let world = World::new().await;
    for remote in world.both_transports() {
        let (host, server) = world.start(remote).await;
        assert_eq!(state(&server), ServerState::NeedsAuth);
        assert!(matches!(call(&server, "read").await, Err(Error::Unavailable { state: ServerState::NeedsAuth, .. })));
        assert!(world.has_no_page());

        let login = world.begin(&server).await;
        let (status, page) = visit(&login.consent().await).await;
        assert!(status == 200 && page.contains("return to My Agent"), "{page}");
        login.outcome.await.unwrap().unwrap();
        until("the server was ready", || state(&server) == ServerState::Ready).await;
        host.call("docs__read", mcp_client::json!({})).await.unwrap();
    }
    assert_eq!(world.protected().calls, ["read", "read"]);
    let authority = world.authority();
    assert_eq!(authority.registrations[0]["client_name"], "My Agent");
    assert_eq!(authority.authorizations[0]["code_challenge_method"], "S256");
    assert!(authority.authorizations[0]["redirect_uri"].starts_with("http://127.0.0.1:"));
}

#[tokio::test]
async fn a_host_with_an_address_of_its_own_hands_back_the_callback() {
    let mut world = World::new().await;
    world.tabs.own_address = Some("https://editor.example/callback?window=7");
    let (_host, server) = world.start(world.remote()).await;
    let login = world.begin(&server).await;
    let callback = login.consent().await;
    assert!(
        callback.starts_with("https://editor.example/callback?window=7&code=")
            && callback.ends_with(login.page.state())
    );

    assert!(matches!(login.page.deliver("not an address").await, Err(LoginError::WrongCallback)));
    login.page.deliver(&callback).await.unwrap();
    login.outcome.await.unwrap().unwrap();
    call(&server, "read").await.unwrap();
    assert_eq!(world.authority().registrations[0]["application_type"], "web");
    assert!(matches!(login.page.deliver(&callback).await, Err(LoginError::Cancelled)));
}

#[tokio::test]
async fn a_missing_scope_asks_for_a_login_that_keeps_the_earlier_ones() {
    let world = World::new().await;
    for remote in world.both_transports() {
        let (host, server) = world.logged_in(remote.clone()).await;
        let message = call(&server, "write").await.unwrap_err().to_string();
        assert!(message.contains("needs more permissions (write); log in again"), "{message}");
        until("a login was offered", || state(&server) == ServerState::NeedsAuth).await;
        call(&server, "read").await.unwrap();
        host.shutdown().await;

        // Another process knows what to ask for.
        let (_host, server) = world.logged_in(remote).await;
        assert_eq!(world.authority().authorizations.last().unwrap()["scope"], "read write");
        call(&server, "write").await.unwrap();
    }
    assert_eq!(world.protected().calls, ["read", "write", "read", "write"]);
    assert_eq!(world.authority().refreshes, 0);
}

#[tokio::test]
async fn logging_out_forgets_and_revokes() {
    let world = World::new().await;
    let (host, server) = world.logged_in(world.remote()).await;
    server.logout().await.unwrap();
    host.settled().await;
    assert_eq!(state(&server), ServerState::NeedsAuth);
    assert!(!text_under(world.folder.path(), None).contains("sentinel"));
    let authority = world.authority();
    let [refresh, access] = &authority.revoked[..] else { panic!("{:?}", authority.revoked) };
    assert!(authority.vouchers.contains_key(refresh) && authority.access_tokens.contains_key(access));
}

#[tokio::test]
async fn logging_out_revokes_the_tokens_of_an_earlier_address() {
    let world = World::new().await;
    world.logged_in(world.remote()).await.0.shutdown().await;
    let (_host, moved) = world.start(streamable(&format!("{}/other", world.origin))).await;
    moved.logout().await.unwrap();
    assert_eq!(world.authority().revoked.len(), 2);
}

#[tokio::test]
async fn logging_out_works_while_the_authorization_server_is_down() {
    let world = World::new().await;
    let (_host, server) = world.logged_in(world.remote()).await;
    world.authority().outage = Some((StatusCode::BAD_GATEWAY, ""));
    server.logout().await.unwrap();
    assert!(call(&server, "read").await.is_err());
    assert!(!text_under(world.folder.path(), None).contains("sentinel"));
}

#[tokio::test]
async fn another_process_can_log_in_and_out_for_this_one() {
    let world = World::new().await;
    let (host, server) = world.start(world.remote()).await;
    let (_other_host, other) = world.logged_in(world.remote()).await;
    call(&server, "read").await.unwrap();

    other.logout().await.unwrap();
    server.restart().unwrap();
    host.settled().await;
    assert_eq!(state(&server), ServerState::NeedsAuth);
}

#[tokio::test]
async fn a_token_is_for_one_server_at_one_address() {
    let world = World::new().await;
    world.logged_in(world.remote()).await.0.shutdown().await;
    let twin = ServerDefinition::new("twin".parse().unwrap(), world.remote());
    let (host, moved) = settle(world.builder(streamable(&format!("{}/other", world.origin))).servers([twin])).await;
    assert_eq!([state(&moved), state(&host.find("twin").unwrap())], [ServerState::NeedsAuth; 2]);
}

#[tokio::test]
async fn a_new_authorization_server_gets_a_new_client_and_no_old_token() {
    let mut world = World::new().await;
    let (_host, server) = world.logged_in(world.remote()).await;
    let old = world.change_authority().await;
    assert!(call(&server, "read").await.is_err());
    world.log_in(&server).await;
    call(&server, "read").await.unwrap();
    assert_eq!(old.lock().unwrap().authorizations.len(), 1);
    let new = world.authority();
    assert_eq!((new.registrations.len(), new.refreshes), (1, 0));
}

#[tokio::test]
async fn the_definitions_headers_do_not_go_to_the_authorization_server() {
    let world = World::new().await;
    world.logged_in(world.remote().with_header("X-Gateway", "key")).await;
    let headers = &world.authority().headers;
    assert!(!headers.is_empty() && headers.iter().all(|headers| !headers.contains_key("x-gateway")));
}

#[tokio::test]
async fn a_server_with_its_own_authorization_header_has_no_login() {
    let world = World::new().await;
    let (_host, server) = world.start(world.remote().with_header("authorization", "Bearer stale")).await;
    assert_eq!(state(&server), ServerState::Failed);
    let error = server.login().await.unwrap_err();
    assert!(matches!(error, Error::Unsupported(_)), "{error}");
    assert!(world.authority().headers.is_empty());
}

#[tokio::test]
async fn tokens_are_in_the_secret_store_and_nowhere_else() {
    let (world, seen) = (World::new().await, Arc::new(Mutex::new(Vec::new())));
    let events = seen.clone();
    let builder =
        world.builder(world.remote()).on_event(move |event| events.lock().unwrap().push(format!("{event:?}")));
    let (host, server) = settle(builder).await;
    world.log_in(&server).await;
    let refused = call(&server, "write").await.unwrap_err();
    until("a login was offered", || state(&server) == ServerState::NeedsAuth).await;

    let secrets = Places::under(world.folder.path()).secrets_dir();
    assert!(text_under(&secrets, None).contains("sentinel-access"));
    let files = text_under(world.folder.path(), Some(&secrets));
    let all = format!("{refused} {refused:?} {host:?} {:?} {:?} {files}", host.servers(), seen.lock().unwrap());
    assert!(!all.contains("sentinel"), "{all}");
}
