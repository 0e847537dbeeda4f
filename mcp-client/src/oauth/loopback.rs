//! The listener on loopback that the browser returns to.

use std::{
    convert::Infallible,
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    ops::RangeInclusive,
    pin::pin,
    time::Duration,
};

use futures_util::{StreamExt, stream};
use http::{Method, Request, StatusCode};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::CancellationToken;
use url::{Host, Url};

use super::{
    AuthorizationPage, LoginError,
    page::{Response, page},
};
use crate::transport::http::is_loopback;

const USUAL_PORTS: RangeInclusive<u16> = 48820..=48839;
const PATH: &str = "/callback";

pub(super) struct Loopback {
    listeners: Vec<TcpListener>,
    port: u16,
    path: String,
}

impl Loopback {
    /// Listens on `fixed` or not at all. Without one: on the port registered before, else a usual
    /// one, else any.
    pub async fn bind(fixed: Option<u16>, registered: Option<u16>) -> Result<Self, LoginError> {
        if fixed.is_none() {
            for port in registered.into_iter().chain(USUAL_PORTS) {
                if let Ok(loopback) = Self::bind_to(Ipv4Addr::LOCALHOST.into(), port).await {
                    return Ok(loopback);
                }
            }
        }
        Self::bind_to(Ipv4Addr::LOCALHOST.into(), fixed.unwrap_or(0)).await
    }

    /// Listens where a registered address leads. One that is not plain loopback must be forwarded to
    /// `forwarded_to` by something else.
    pub async fn bind_for(address: &str, forwarded_to: Option<u16>) -> Result<Self, LoginError> {
        let unreachable = || {
            LoginError::failed(
                "the answer cannot be received at `redirectUri` in the server's oauth block; use an address like \
                 http://localhost:8080/callback, or set `callbackPort` to the local port that it is forwarded to",
            )
        };
        let url = Url::parse(address).map_err(|_| unreachable())?;
        let is_local = url.scheme() == "http" && is_loopback(&url);
        let port = if is_local { url.port_or_known_default() } else { forwarded_to };
        let port = port.filter(|port| *port != 0).ok_or_else(unreachable)?;
        let host = url.host().filter(|_| is_local);
        let ip = match host {
            Some(Host::Ipv4(ip)) => IpAddr::from(ip),
            Some(Host::Ipv6(ip)) => ip.into(),
            _ => Ipv4Addr::LOCALHOST.into(),
        };
        let mut loopback = Self { path: url.path().to_owned(), ..Self::bind_to(ip, port).await? };
        // A browser may take a name for either address, so a program on the other would get the code.
        if let Some(Host::Domain(_)) = host {
            match TcpListener::bind((Ipv6Addr::LOCALHOST, port)).await {
                Ok(listener) => loopback.listeners.push(listener),
                Err(error) if error.kind() == io::ErrorKind::AddrInUse => {
                    return Err(cannot_listen(Ipv6Addr::LOCALHOST.into(), port, &error));
                }
                // This machine has no IPv6.
                Err(_) => {}
            }
        }
        Ok(loopback)
    }

    async fn bind_to(ip: IpAddr, port: u16) -> Result<Self, LoginError> {
        let failed = |error| cannot_listen(ip, port, &error);
        let listener = TcpListener::bind((ip, port)).await.map_err(failed)?;
        let port = listener.local_addr().map_err(failed)?.port();
        Ok(Self { listeners: vec![listener], port, path: PATH.to_owned() })
    }

    pub fn redirect_uri(&self) -> String {
        format!("http://127.0.0.1:{}{PATH}", self.port)
    }

    /// Delivers callbacks until `stop`, then finishes the pages that are being sent.
    pub async fn serve(self, login: AuthorizationPage, app_title: String, stop: CancellationToken) {
        let (path, login, app_title, stop) = (&self.path, &login, &app_title, &stop);
        let answer = |request: Request<Incoming>| async move {
            Ok::<_, Infallible>(if request.uri().path() != *path {
                page(StatusCode::NOT_FOUND, "Nothing here", "This address only takes the answer to a login.")
            } else if request.method() != Method::GET {
                page(StatusCode::METHOD_NOT_ALLOWED, "Nothing here", "The answer to a login comes by GET.")
            } else {
                result_page(login, app_title, login.deliver(&request.uri().to_string()).await)
            })
        };
        let converse = |stream| async move {
            let mut connection = pin!(http1::Builder::new().serve_connection(TokioIo::new(stream), service_fn(answer)));
            if stop.run_until_cancelled(connection.as_mut()).await.is_none() {
                connection.as_mut().graceful_shutdown();
                let _ = connection.await;
            }
        };
        let mut accepted = Vec::new();
        for listener in self.listeners {
            accepted.push(stream::unfold(listener, accept).take_until(stop.cancelled()).boxed());
        }
        stream::select_all(accepted).for_each_concurrent(None, converse).await;
    }
}

/// A failure, such as a shortage of files, may pass.
async fn accept(listener: TcpListener) -> Option<(TcpStream, TcpListener)> {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => return Some((stream, listener)),
            Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
}

fn cannot_listen(ip: IpAddr, port: u16, error: &io::Error) -> LoginError {
    let cause = if ip == Ipv4Addr::LOCALHOST { error.to_string() } else { format!("at {ip}: {error}") };
    LoginError::Listen { port, cause }
}

fn result_page(login: &AuthorizationPage, app_title: &str, outcome: Result<(), LoginError>) -> Response {
    let server = login.server().name();
    match outcome {
        Ok(()) => {
            let message = format!("You can close this tab and return to {app_title}.");
            page(StatusCode::OK, &format!("Logged in to {server}"), &message)
        }
        // Anyone on this machine can send one, so it does not name the server.
        Err(error @ LoginError::WrongCallback) => page(StatusCode::BAD_REQUEST, "Not logged in", &format!("{error}.")),
        Err(error) => page(StatusCode::BAD_REQUEST, &format!("Not logged in to {server}"), &format!("{error}.")),
    }
}
