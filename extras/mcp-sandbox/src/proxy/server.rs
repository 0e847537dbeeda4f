//! Tunnels for HTTPS, and forwarding for plain HTTP. Each request is judged by itself.

use std::{
    collections::HashSet,
    convert::Infallible,
    io,
    net::SocketAddr,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use http_body_util::Either;
use hyper::{
    Method, Request, Response, StatusCode,
    body::Incoming,
    client,
    header::{self, HeaderValue},
    server,
    service::service_fn,
    upgrade::OnUpgrade,
};
use hyper_util::rt::{TokioIo, TokioTimer};
use mcp_client::connection::Confinement;
use tokio::{
    net::{TcpListener, TcpStream},
    task::JoinSet,
    time::{sleep, timeout},
};

use super::destination::{Destination, Obstacle};

/// Each takes two of the host's descriptors. More wait their turn.
const MOST_CONNECTIONS: usize = 128;
/// After so many destinations, refusals go untold.
const MOST_TOLD: usize = 256;
const CONNECT_LIMIT: Duration = Duration::from_secs(10);
const SHORTAGE_PAUSE: Duration = Duration::from_millis(100);

type Reply = Response<Either<Incoming, String>>;

struct Proxy {
    confinement: Arc<Confinement>,
    told: Mutex<HashSet<Destination>>,
}

/// What one client's requests have left running.
#[derive(Default)]
struct Outgoing {
    /// A client sends one request at a time, so this is the last one's.
    forwarding: JoinSet<()>,
    tunnel: Option<(OnUpgrade, TcpStream)>,
}

/// Dropping it closes every connection.
pub(crate) async fn serve(listener: TcpListener, confinement: Arc<Confinement>) -> ! {
    let (proxy, mut clients) = (Arc::new(Proxy { confinement, told: Mutex::default() }), JoinSet::new());
    loop {
        tokio::select! {
            accepted = listener.accept(), if clients.len() < MOST_CONNECTIONS => match accepted {
                Ok((client, _)) => drop(clients.spawn(proxy.clone().serve_client(client))),
                Err(_) => sleep(SHORTAGE_PAUSE).await,
            },
            Some(_) = clients.join_next() => {}
        }
    }
}

impl Proxy {
    async fn serve_client(self: Arc<Self>, client: TcpStream) {
        let (outgoing, _) = (Mutex::new(Outgoing::default()), client.set_nodelay(true));
        let service = service_fn(async |request| Ok::<_, Infallible>(self.answer(request, &outgoing).await));
        let mut builder = server::conn::http1::Builder::new();
        let builder = builder.timer(TokioTimer::new()).half_close(true);
        let _ = builder.serve_connection(TokioIo::new(client), service).with_upgrades().await;
        let tunnel = outgoing.lock().unwrap_or_else(PoisonError::into_inner).tunnel.take();
        if let Some((upgrade, mut server)) = tunnel
            && let Ok(client) = upgrade.await
        {
            let _ = tokio::io::copy_bidirectional(&mut TokioIo::new(client), &mut server).await;
        }
    }

    async fn answer(&self, request: Request<Incoming>, outgoing: &Mutex<Outgoing>) -> Reply {
        let Some(destination) = Destination::of(&request) else {
            return own_reply(
                StatusCode::BAD_REQUEST,
                "this is the sandbox's proxy; use CONNECT, or a whole http:// address",
            );
        };
        let outcome = match destination.addresses(&self.confinement.layers).await {
            Ok(addresses) => pass(request, &addresses, outgoing).await.map_err(Obstacle::Unreachable),
            Err(obstacle) => Err(obstacle),
        };
        outcome.unwrap_or_else(|obstacle| match obstacle {
            Obstacle::Unreachable(cause) => own_reply(StatusCode::BAD_GATEWAY, &format!("{destination}: {cause}")),
            Obstacle::Refused(words) => {
                let mut told = self.told.lock().unwrap_or_else(PoisonError::into_inner);
                if told.len() < MOST_TOLD && told.insert(destination.clone()) {
                    self.confinement.tell_of_refusal(&destination.to_string(), &words);
                }
                own_reply(StatusCode::FORBIDDEN, &words)
            }
        })
    }
}

async fn pass(
    mut request: Request<Incoming>,
    addresses: &[SocketAddr],
    outgoing: &Mutex<Outgoing>,
) -> io::Result<Reply> {
    let server = connect(addresses).await?;
    if request.method() == Method::CONNECT {
        outgoing.lock().unwrap_or_else(PoisonError::into_inner).tunnel = Some((hyper::upgrade::on(request), server));
        return Ok(Response::new(Either::Right(String::new())));
    }
    // The server must see the name that was judged, whatever the client's own header says.
    let uri = request.uri().clone();
    let host = uri.authority().and_then(|it| it.as_str().rsplit('@').next()).unwrap_or_default();
    request.headers_mut().insert(header::HOST, HeaderValue::from_str(host).map_err(io::Error::other)?);
    for name in ["proxy-connection", "proxy-authorization", "upgrade"] {
        request.headers_mut().remove(name);
    }
    *request.uri_mut() = uri.path_and_query().cloned().map(Into::into).unwrap_or_default();
    let (mut sender, connection) =
        client::conn::http1::handshake(TokioIo::new(server)).await.map_err(io::Error::other)?;
    let mut forwarding = JoinSet::new();
    forwarding.spawn(async { drop(connection.await) });
    outgoing.lock().unwrap_or_else(PoisonError::into_inner).forwarding = forwarding;
    Ok(sender.send_request(request).await.map_err(io::Error::other)?.map(Either::Left))
}

async fn connect(addresses: &[SocketAddr]) -> io::Result<TcpStream> {
    let mut last = io::Error::from(io::ErrorKind::TimedOut);
    for address in addresses {
        match timeout(CONNECT_LIMIT, TcpStream::connect(address)).await {
            Ok(Ok(server)) => return server.set_nodelay(true).map(|()| server),
            Ok(Err(error)) => last = error,
            Err(_) => {}
        }
    }
    Err(last)
}

fn own_reply(status: StatusCode, words: &str) -> Reply {
    let mut reply = Response::new(Either::Right(format!("{words}\n")));
    reply.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("text/plain"));
    *reply.status_mut() = status;
    reply
}
