//! From resolved values to a connection, by whichever transport and era the server speaks.

use std::{sync::Arc, time::Duration};

use mcp_config::{App, ServerId};
use mcp_secrets::{Environment, Resolved, ResolvedTransport};
use tokio::time::{Instant, timeout};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    Connection, Deadline, Elicitor, Notice, ProtocolMemo, Roots,
    attempt::{self, Attempt, Channel, Era},
    exchange::Exchange,
    handler::Handler,
    inbound::Dispatcher,
    message::Composer,
    notice::Notices,
    responder::Responder,
};
#[cfg(feature = "http")]
use crate::transport::{
    http::{Authorizer, Clients, Endpoint, StreamableHttp},
    sse::Sse,
};
use crate::{
    protocol::code,
    transport::{
        Confinement, ConnectError, ConnectionOptions, ConnectionState, RecentOutput, RequestError, Transport,
        stdio::{Launching, Spawner},
    },
};

/// What all of a host's connections share.
pub(crate) struct Connector {
    app: App,
    options: Arc<ConnectionOptions>,
    elicitor: Option<Arc<dyn Elicitor>>,
    pub spawner: Spawner,
    #[cfg(feature = "http")]
    clients: Arc<Clients>,
    tasks: TaskTracker,
    #[cfg(feature = "testing")]
    in_process: Vec<Arc<dyn crate::transport::InProcess>>,
}

pub(crate) struct ConnectRequest {
    pub server: ServerId,
    pub resolved: Arc<Resolved>,
    pub confinement: Option<Box<Confinement>>,
    pub roots: Option<Roots>,
    pub output: RecentOutput,
    /// The connection ends with this at the latest.
    pub owner: CancellationToken,
    pub notices: Notices,
    pub memo: Option<ProtocolMemo>,
    pub start_timeout: Option<Duration>,
    #[cfg(feature = "http")]
    pub authorizer: Option<Arc<dyn Authorizer>>,
}

/// How one attempt ended.
enum Miss {
    /// No other way in would fare better.
    Final(ConnectError),
    Failed(RequestError),
    Silent,
}

impl From<RequestError> for Miss {
    fn from(error: RequestError) -> Self {
        match error {
            RequestError::NeedsAuth { .. }
            | RequestError::Rejected { .. }
            | RequestError::NotSent { .. }
            | RequestError::Declined { status: None, .. } => Self::Final(error.into()),
            error => Self::Failed(error),
        }
    }
}

impl Connector {
    pub fn new(
        app: App,
        options: ConnectionOptions,
        environment: Arc<dyn Environment>,
        launching: Launching,
        elicitor: Option<Arc<dyn Elicitor>>,
        #[cfg(feature = "http")] clients: Arc<Clients>,
    ) -> Self {
        let options = Arc::new(options);
        Self {
            #[cfg(feature = "http")]
            clients,
            spawner: Spawner::new(options.clone(), environment, launching),
            app,
            options,
            elicitor,
            tasks: TaskTracker::new(),
            #[cfg(feature = "testing")]
            in_process: Vec::new(),
        }
    }

    #[cfg(feature = "testing")]
    pub fn with_in_process(self, in_process: Vec<Arc<dyn crate::transport::InProcess>>) -> Self {
        Self { in_process, ..self }
    }

    pub fn recent_output(&self) -> RecentOutput {
        RecentOutput::new(&self.options)
    }

    /// The deadline of one operation, which begins now.
    pub fn deadline(&self, timeout: Duration) -> Deadline {
        Deadline::new(timeout, self.options.timeout_multiple)
    }

    /// The pooled clients, with the host's proxies, certificates and filter.
    #[cfg(any(feature = "oauth", feature = "catalog"))]
    pub fn http_clients(&self) -> &Arc<Clients> {
        &self.clients
    }

    /// Waits until the processes and sessions of all ended connections are gone.
    pub async fn finish(&self) {
        self.tasks.close();
        self.tasks.wait().await;
    }

    pub async fn connect(&self, request: ConnectRequest) -> Result<Connection, ConnectError> {
        let limit = request.start_timeout.unwrap_or(self.options.start_timeout);
        timeout(limit, self.try_each_protocol(&request, limit)).await.unwrap_or_else(|_| {
            Err(ConnectError::Transient(format!(
                "it did not answer within {limit:?} of starting; check its recent output, and that it is an MCP server"
            )))
        })
    }

    async fn try_each_protocol(&self, request: &ConnectRequest, limit: Duration) -> Result<Connection, ConnectError> {
        let protocol = match request.resolved.transport() {
            ResolvedTransport::Remote(remote) => Some(remote.protocol()),
            _ => None,
        };
        let mut plan = match protocol {
            Some(protocol) => attempt::remote(protocol, request.memo),
            None => attempt::local(request.memo, limit),
        };
        let expected = protocol.map_or(Channel::Stdio, attempt::expected_channel);
        let (mut failures, began) = (Vec::new(), Instant::now());
        while let Some(mut next) = plan.pop_front() {
            // The first run of the program has shown how long it takes to answer.
            let last_resort = protocol.is_none() && !failures.is_empty();
            if last_resort {
                next.patience = Some(began.elapsed() * 3 + attempt::PROBE);
            }
            let shared = ConnectionState::new(
                self.options.clone(),
                request.output.clone(),
                request.resolved.masker().clone(),
                &request.owner,
                self.tasks.clone(),
            );
            // Also when this future is dropped, so that a failed start leaves no process.
            let ending = shared.ended.clone().drop_guard();
            match Box::pin(self.try_protocol(request, next, &shared)).await {
                Ok(connection) => {
                    ending.disarm();
                    if let Some(warning) =
                        protocol.and_then(|given| attempt::type_warning(given, next.protocol.channel))
                    {
                        (request.notices)(Notice::Warning(warning));
                    }
                    return Ok(connection);
                }
                Err(Miss::Final(error)) => return Err(error),
                Err(Miss::Failed(error)) => {
                    if let Some(again) = next.counteroffer(&error) {
                        plan.push_front(again);
                    }
                    failures.push((next.protocol, error));
                }
                // Silence on a transport that nobody configured is not worth the whole start timeout.
                Err(Miss::Silent) if next.protocol.channel != expected || last_resort => {}
                Err(Miss::Silent) => plan.push_back(Attempt { patience: None, ..next }),
            }
            if !plan.is_empty() {
                shared.stop().await;
            }
        }
        let telling = failures.into_iter().min_by_key(|(protocol, error)| {
            let wrong_door = matches!(error, RequestError::Declined { status: Some(400 | 404 | 405), .. });
            let wrong_era = matches!(error.code(), Some(code::UNSUPPORTED_VERSION | code::METHOD_NOT_FOUND));
            (
                wrong_door || (wrong_era && protocol.era == Era::Modern),
                protocol.channel != expected,
                wrong_era,
                protocol.era == Era::Modern,
            )
        });
        Err(telling.map_or_else(|| ConnectError::Transient("it does not answer".into()), |(_, error)| error.into()))
    }

    async fn try_protocol(
        &self,
        request: &ConnectRequest,
        attempt: Attempt,
        shared: &Arc<ConnectionState>,
    ) -> Result<Connection, Miss> {
        let (responder, answers) = Responder::new(Handler {
            server: request.server.clone(),
            roots: request.roots.clone().filter(|_| self.options.roots),
            elicitor: self.elicitor.clone(),
            shared: shared.clone(),
        });
        let dispatcher = Dispatcher::new(Composer::new(attempt.protocol.channel), responder, request.notices.clone());
        let opening = async {
            let transport = self.open_transport(request, attempt.protocol.channel, &dispatcher).await?;
            Ok(Connection::open(Exchange::start(transport, dispatcher, answers), &self.app, attempt).await?)
        };
        match attempt.patience {
            Some(patience) => timeout(patience, opening).await.unwrap_or(Err(Miss::Silent)),
            None => opening.await,
        }
    }

    async fn open_transport(
        &self,
        request: &ConnectRequest,
        channel: Channel,
        dispatcher: &Arc<Dispatcher>,
    ) -> Result<Arc<dyn Transport>, Miss> {
        let (shared, inbox) = (&dispatcher.shared, dispatcher.clone());
        match (request.resolved.transport(), channel) {
            (ResolvedTransport::Stdio(launch), _) => {
                #[cfg(feature = "testing")]
                if let Some(server) = self.in_process.iter().find(|server| server.is_launched_by(launch)) {
                    return Ok(server.open(shared.clone(), inbox));
                }
                self.spawner
                    .spawn(&request.server, launch, request.confinement.as_deref(), shared, inbox)
                    .await
                    .map_err(Miss::Final)
            }
            #[cfg(feature = "http")]
            (ResolvedTransport::Remote(remote), channel) => {
                let endpoint = Endpoint::new(&self.clients, remote, request.authorizer.clone(), shared.clone(), inbox);
                let endpoint = endpoint.await.map_err(Miss::Final)?;
                if channel == Channel::Sse {
                    return Ok(Arc::new(Sse::open(endpoint).await?));
                }
                Ok(Arc::new(StreamableHttp::new(endpoint)))
            }
            _ => Err(Miss::Final(ConnectError::Permanent("this host was built for local servers only".into()))),
        }
    }
}
