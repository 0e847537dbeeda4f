//! The socket and its connections.

use std::{
    convert::Infallible,
    fmt,
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    net::{TcpListener, TcpStream},
    task::JoinSet,
    time::{interval, sleep},
};

use super::{Users, endpoint::Endpoint, origins::Origins, sessions::Sessions};
use crate::Error;

const MOST_CONNECTIONS: usize = 20_000;
/// Longer than clients keep an idle connection, so that none is closed just as a call goes out on it.
const IDLE: Duration = Duration::from_mins(2);
const HEAD_BYTES: usize = 64 << 10;

/// Serves gateways over Streamable HTTP, without TLS.
///
/// ```no_run
/// use mcp_gateway::{Gateway, HttpServer, SingleUser};
///
/// # async fn run(gateway: Gateway, token: &str) -> Result<(), mcp_gateway::Error> {
/// let server = HttpServer::builder(SingleUser::with_token(gateway, token)?).port(8931).bind().await?;
/// println!("{}", server.url());
/// server.serve().await;
/// # Ok(()) }
/// ```
pub struct HttpServer {
    listener: TcpListener,
    address: SocketAddr,
    endpoint: Arc<Endpoint>,
}

/// Configures an [`HttpServer`].
#[must_use]
pub struct HttpServerBuilder {
    address: SocketAddr,
    endpoint: Endpoint,
}

impl HttpServer {
    /// By default it listens on a free port of `127.0.0.1`.
    pub fn builder(users: impl Users + 'static) -> HttpServerBuilder {
        let endpoint = Endpoint { users: Box::new(users), origins: Origins::default(), sessions: Sessions::default() };
        HttpServerBuilder { address: (Ipv4Addr::LOCALHOST, 0).into(), endpoint }
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The address for a client's settings.
    pub fn url(&self) -> String {
        format!("http://{}/mcp", self.address)
    }

    /// Serves until the future is dropped, which ends every connection and session.
    pub async fn serve(self) {
        let (mut connections, mut sweep) = (JoinSet::new(), interval(Duration::from_mins(1)));
        loop {
            tokio::select! {
                accepted = self.listener.accept(), if connections.len() < MOST_CONNECTIONS => match accepted {
                    Ok((stream, peer)) => drop(connections.spawn(serve_connection(self.endpoint.clone(), stream, peer))),
                    Err(cause) => {
                        tracing::warn!(%cause, "a connection could not be accepted");
                        sleep(Duration::from_millis(100)).await;
                    }
                },
                Some(_) = connections.join_next() => {}
                _ = sweep.tick() => self.endpoint.sessions.end_idle(),
            }
        }
    }
}

async fn serve_connection(endpoint: Arc<Endpoint>, stream: TcpStream, peer: SocketAddr) {
    let (_, endpoint) = (stream.set_nodelay(true), &*endpoint);
    let service = service_fn(|request| async move { Ok::<_, Infallible>(endpoint.respond(request, peer).await) });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(IDLE).max_buf_size(HEAD_BYTES);
    let _ = builder.serve_connection(TokioIo::new(stream), service).await;
}

impl HttpServerBuilder {
    /// Listens on this port.
    pub fn port(mut self, port: u16) -> Self {
        self.address.set_port(port);
        self
    }

    /// Listens here. Tokens travel in the clear, so put a proxy with TLS in front of any address but loopback.
    pub fn address(mut self, address: SocketAddr) -> Self {
        self.address = address;
        self
    }

    /// Takes requests for this name, such as `mcp.example.com`, beside `localhost` and IP addresses.
    pub fn allow_host(mut self, name: impl Into<String>) -> Self {
        self.endpoint.origins.hosts.push(name.into());
        self
    }

    /// Takes requests whose `Origin` is this, such as `https://app.example.com`, beside those from loopback.
    pub fn allow_origin(mut self, origin: impl Into<String>) -> Self {
        self.endpoint.origins.origins.push(origin.into());
        self
    }

    /// Limits the open sessions of all users together: 10,000 by default.
    pub fn session_limit(mut self, sessions: usize) -> Self {
        self.endpoint.sessions.most = sessions;
        self
    }

    /// Limits the open sessions of each user: 100 by default.
    pub fn user_session_limit(mut self, sessions: usize) -> Self {
        self.endpoint.sessions.most_for_user = sessions;
        self
    }

    /// Takes the address. Requests wait until [`serve`](HttpServer::serve) runs.
    pub async fn bind(self) -> Result<HttpServer, Error> {
        let failed = |cause| Error::Bind { address: self.address, cause };
        let listener = TcpListener::bind(self.address).await.map_err(failed)?;
        Ok(HttpServer { address: listener.local_addr().map_err(failed)?, listener, endpoint: Arc::new(self.endpoint) })
    }
}

impl fmt::Debug for HttpServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpServer").field("address", &self.address).finish_non_exhaustive()
    }
}

impl fmt::Debug for HttpServerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpServerBuilder").field("address", &self.address).finish_non_exhaustive()
    }
}
