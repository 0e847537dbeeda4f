//! Whose host a request is for.

use std::{fmt, net::SocketAddr, sync::Arc};

use hyper::http::request::Parts;
use mcp_client::{HostError, SecretString, async_trait, secrets::ExposeSecret};
use subtle::ConstantTimeEq;

use crate::{Error, Gateway, caller::Owner, random::unguessable};

/// Maps a request to a user's gateway. It is asked for every request, so a token that is revoked stops working at
/// once. Keep each user's [`Gateway`], and give the same one each time: its sessions and open questions end if another
/// gateway or another view takes its place.
#[async_trait]
pub trait Users: Send + Sync {
    /// `None` gives the status 401, and an error 503.
    async fn find(&self, visitor: &Visitor<'_>) -> Result<Option<User>, HostError>;
}

#[async_trait]
impl<T: Users + ?Sized> Users for Arc<T> {
    async fn find(&self, visitor: &Visitor<'_>) -> Result<Option<User>, HostError> {
        (**self).find(visitor).await
    }
}

/// A request that has a bearer token, before its body is read.
pub struct Visitor<'a> {
    pub(super) token: &'a str,
    pub(super) head: &'a Parts,
    pub(super) peer: SocketAddr,
}

impl Visitor<'_> {
    /// The token, which nobody has checked yet.
    pub fn token(&self) -> &str {
        self.token
    }

    /// The address's path, such as `/mcp`.
    pub fn path(&self) -> &str {
        self.head.uri.path()
    }

    /// A header's first value, if it is ASCII.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.headers.get(name)?.to_str().ok()
    }

    /// The other end of the connection.
    pub fn peer(&self) -> SocketAddr {
        self.peer
    }
}

impl fmt::Debug for Visitor<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Visitor").field("path", &self.path()).field("peer", &self.peer).finish_non_exhaustive()
    }
}

/// Someone whom [`Users`] knows.
#[derive(Debug, Clone)]
pub struct User {
    pub(super) owner: Owner,
    pub(super) gateway: Gateway,
}

impl User {
    /// Only a request with the same `id` can use this user's sessions, or answer their questions.
    pub fn new(id: &str, gateway: Gateway) -> Self {
        Self { owner: Owner(id.into()), gateway }
    }
}

/// One gateway, for whoever has its token.
#[derive(Debug, Clone)]
pub struct SingleUser {
    token: SecretString,
    user: User,
}

impl SingleUser {
    /// With a new, random token.
    pub fn new(gateway: Gateway) -> Result<Self, Error> {
        Self::with_token(gateway, &unguessable()?)
    }

    /// With a token that the clients already have. Spaces and line breaks around it are left out.
    pub fn with_token(gateway: Gateway, token: &str) -> Result<Self, Error> {
        let token = Some(token.trim()).filter(|it| !it.is_empty() && it.bytes().all(|byte| byte.is_ascii_graphic()));
        Ok(Self { token: token.ok_or(Error::Token)?.into(), user: User::new("", gateway) })
    }

    /// What clients send after `Authorization: Bearer`.
    pub fn token(&self) -> &SecretString {
        &self.token
    }
}

#[async_trait]
impl Users for SingleUser {
    async fn find(&self, visitor: &Visitor<'_>) -> Result<Option<User>, HostError> {
        let is_right = visitor.token.as_bytes().ct_eq(self.token.expose_secret().as_bytes());
        Ok(bool::from(is_right).then(|| self.user.clone()))
    }
}
