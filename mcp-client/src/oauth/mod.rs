//! Logging in to remote servers.
//!
//! A server that answers 401 waits in `needs_auth`. Nothing opens until the user asks for a login;
//! then the [`Browser`] shows the authorization page. Tokens live in the secret store and are
//! renewed without the user, under a lock that every process shares.

mod account;
mod authorization;
mod browser;
mod callback;
mod challenge;
mod client_credentials;
mod discovery;
mod error;
mod issuer;
mod login;
mod loopback;
mod page;
mod provider;
mod record;
mod refusal;
mod registration;
mod renewal;
mod service;
mod signing;
mod token_endpoint;
mod web;

pub use browser::{AuthorizationPage, Browser, LoopbackBrowser};
pub use error::LoginError;
pub(crate) use {
    account::Account,
    service::{OAuth, has_authorization},
};
