//! Staying logged in.

use std::{env, process::Stdio, time::Duration};

use axum::http::StatusCode;
use mcp_client::{ServerState, Startup, json};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Command,
    time::{sleep, timeout},
};

use super::world::{World, builder, call, listen, settle, state, streamable};
use crate::support::until;

const SHARED_FOLDER: &str = "MCP_OAUTH_TEST_FOLDER";
const SERVER_URL: &str = "MCP_OAUTH_TEST_URL";

/// Leaves a saved token whose time is up, and no host.
async fn expired_login() -> World {
    let world = World::new().await;
    world.authority().token_life = 1;
    let (host, server) = world.start(world.remote()).await;
    let login = world.begin(&server).await;
    login.page.deliver(&login.consent().await).await.unwrap();
    host.shutdown().await;
    sleep(Duration::from_millis(1050)).await;
    world.protected().refusals = 0;
    let mut authority = world.authority();
    (authority.token_life, authority.refreshes) = (3600, 0);
    drop(authority);
    world
}

/// Starts this test again five times, and lets all five call at the same moment.
async fn five_processes_call(world: &World) {
    let test = std::thread::current().name().unwrap().to_owned();
    let start = |_| {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(["--exact", &test, "--nocapture"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        command.env(SHARED_FOLDER, world.folder.path()).env(SERVER_URL, format!("{}/mcp", world.origin));
        command.kill_on_drop(true).spawn().unwrap()
    };
    let mut callers: Vec<_> = (0..5).map(start).collect();
    for caller in &mut callers {
        let mut lines = BufReader::new(caller.stdout.as_mut().unwrap()).lines();
        while !lines.next_line().await.unwrap().unwrap().ends_with("waiting") {}
    }
    let gate = world.authority().gate.clone();
    let gate = gate.lock().await;
    for caller in &mut callers {
        caller.stdin.take();
    }
    // The first refresh stays open for long enough that all the others want one too.
    until("a refresh began", || world.authority().refreshes > 0).await;
    sleep(Duration::from_millis(500)).await;
    drop(gate);
    for caller in &mut callers {
        assert!(caller.wait().await.unwrap().success());
    }
    assert_eq!(world.authority().refreshes, 1);
    assert_eq!(world.protected().calls.len(), 5);
}

/// In one of those five processes, makes its call.
async fn called_as_one_of_five() -> bool {
    let (Some(folder), Ok(url)) = (env::var_os(SHARED_FOLDER), env::var(SERVER_URL)) else {
        return false;
    };
    let (host, server) = settle(builder(folder.as_ref(), streamable(&url)).startup(Startup::Manual)).await;
    println!("waiting");
    std::io::stdin().read_line(&mut String::new()).unwrap();
    call(&server, "read").await.unwrap();
    host.shutdown().await;
    true
}

#[tokio::test]
async fn five_processes_with_one_expired_token_refresh_once() {
    if !called_as_one_of_five().await {
        let world = expired_login().await;
        five_processes_call(&world).await;
        assert_eq!(world.protected().refusals, 0);
    }
}

#[tokio::test]
async fn five_processes_with_one_refused_token_refresh_once() {
    if !called_as_one_of_five().await {
        let world = World::new().await;
        world.logged_in(world.remote()).await.0.shutdown().await;
        world.authority().access_tokens.clear();
        five_processes_call(&world).await;
    }
}

#[tokio::test]
async fn calls_that_meet_a_401_together_share_one_refresh_and_run_once() {
    let world = World::new().await;
    for (n, remote) in (1..).zip(world.both_transports()) {
        let (_host, server) = world.logged_in(remote).await;
        world.authority().access_tokens.clear();
        futures::future::try_join_all((0..10).map(|_| call(&server, "read"))).await.unwrap();
        assert_eq!(world.authority().refreshes, n);
        assert_eq!(world.protected().calls.len(), 10 * n);
    }
}

#[tokio::test]
async fn a_restart_needs_no_new_login() {
    let world = World::new().await;
    world.logged_in(world.remote()).await.0.shutdown().await;
    for refreshes in 0..3 {
        let (host, server) = world.start(world.remote()).await;
        call(&server, "read").await.unwrap();
        assert_eq!(world.authority().refreshes, refreshes);
        host.shutdown().await;
        world.authority().access_tokens.clear();
    }
    assert_eq!(world.authority().authorizations.len(), 1);
}

#[tokio::test]
async fn a_call_dropped_in_the_middle_of_a_refresh_needs_no_new_login() {
    let world = World::new().await;
    let (host, server) = world.logged_in(world.remote()).await;
    world.authority().access_tokens.clear();
    let gate = world.authority().gate.clone();
    let closed = gate.lock().await;
    tokio::select! {
        outcome = call(&server, "read") => panic!("{outcome:?}"),
        () = until("the refresh token was spent", || world.authority().refreshes == 1) => {}
    }
    // A process that exited now would lose the new token.
    assert!(timeout(Duration::from_millis(300), host.shutdown()).await.is_err());
    drop(closed);
    host.shutdown().await;

    world.authority().access_tokens.clear();
    call(&world.start(world.remote()).await.1, "read").await.unwrap();
    assert_eq!(world.authority().refreshes, 2);
}

#[tokio::test]
async fn only_a_definite_rejection_ends_a_login() {
    let world = World::new().await;
    let (_host, server) = world.logged_in(world.remote()).await;
    for outage in [
        (StatusCode::INTERNAL_SERVER_ERROR, r#"{"error": "invalid_grant"}"#),
        (StatusCode::TOO_MANY_REQUESTS, ""),
        (StatusCode::BAD_REQUEST, r#"{"error": "temporarily_unavailable"}"#),
        (StatusCode::FORBIDDEN, "<h1>Blocked by the proxy</h1>"),
        (StatusCode::OK, "<h1>Welcome to the hotel's network</h1>"),
    ] {
        world.authority().access_tokens.clear();
        world.authority().outage = Some(outage);
        let message = call(&server, "read").await.unwrap_err().to_string();
        assert!(message.contains("the authorization server is not available"), "{outage:?}: {message}");
        assert_ne!(state(&server), ServerState::NeedsAuth);
        world.authority().outage = None;
        call(&server, "read").await.unwrap();
    }

    world.authority().end_all_grants();
    let message = call(&server, "read").await.unwrap_err().to_string();
    assert!(message.contains("expired or was revoked; log in again"), "{message}");
    until("a login was offered", || state(&server) == ServerState::NeedsAuth).await;
    let refreshes = world.authority().refreshes;
    world.log_in(&server).await;
    assert_eq!(world.authority().refreshes, refreshes);
}

#[tokio::test]
async fn a_network_error_does_not_end_a_login() {
    let (world, (relay, relay_origin)) = (World::new().await, listen().await);
    world.authority().metadata.insert("token_endpoint".into(), json!(format!("{relay_origin}/token")));
    let (target, cut) = (world.authority().issuer.replace("http://", ""), tokio::sync::watch::Sender::new(false));
    let cuts = cut.subscribe();
    tokio::spawn(async move {
        while let Ok((mut near, _)) = relay.accept().await {
            let (mut far, mut cuts) = (tokio::net::TcpStream::connect(&target).await.unwrap(), cuts.clone());
            tokio::spawn(async move {
                tokio::select! {
                    biased;
                    _ = cuts.wait_for(|cut| *cut) => {}
                    _ = tokio::io::copy_bidirectional(&mut near, &mut far) => {}
                }
            });
        }
    });
    let (_host, server) = world.logged_in(world.remote()).await;
    world.authority().access_tokens.clear();
    cut.send_replace(true);
    let message = call(&server, "read").await.unwrap_err().to_string();
    assert!(message.contains(&format!("not available ({relay_origin}")), "{message}");
    cut.send_replace(false);
    call(&server, "read").await.unwrap();
}

#[tokio::test]
async fn a_login_is_possible_when_renewing_keeps_failing() {
    let world = expired_login().await;
    world.authority().outage = Some((StatusCode::BAD_REQUEST, "no"));
    let (_host, server) = world.start(world.remote()).await;
    assert_eq!(state(&server), ServerState::Failed);
    let login = world.begin(&server).await;
    world.authority().outage = None;
    login.page.deliver(&login.consent().await).await.unwrap();
    login.outcome.await.unwrap().unwrap();
    call(&server, "read").await.unwrap();
}

#[tokio::test]
async fn a_refusal_in_a_providers_own_form_is_quoted_and_costs_no_token() {
    let world = expired_login().await;
    world.authority().outage = Some((StatusCode::UNAUTHORIZED, r#"{"detail": "Refresh token expired"}"#));
    let (_host, server) = world.start(world.remote()).await;
    let message = call(&server, "read").await.unwrap_err().to_string();
    assert!(message.contains("Refresh token expired") && message.contains("log in again"), "{message}");
    world.authority().outage = None;
    let (_later, server) = world.start(world.remote()).await;
    call(&server, "read").await.unwrap();
}
