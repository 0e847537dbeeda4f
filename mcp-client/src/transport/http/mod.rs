//! Remote servers: the HTTP client, and the Streamable HTTP transport.

mod authorizer;
mod body;
mod client;
mod clients;
mod cookies;
mod diagnosis;
mod endpoint;
mod events;
mod lookup;
mod refusal;
mod streamable;
#[cfg(all(unix, not(target_os = "android"), not(target_vendor = "apple")))]
mod trust;

pub(crate) use authorizer::Authorizer;
#[cfg(feature = "oauth")]
pub(crate) use authorizer::{AuthFailure, Challenge};
pub(crate) use body::{read_body, root_cause};
#[cfg(any(feature = "oauth", feature = "catalog"))]
pub(crate) use client::HttpClient;
#[cfg(feature = "oauth")]
pub(crate) use clients::is_loopback;
pub(crate) use clients::{ClientSettings, Clients};
pub(super) use diagnosis::Purpose;
pub(crate) use endpoint::Endpoint;
pub(super) use endpoint::SessionId;
pub(super) use events::{Events, is_event_stream, message_of};
pub(crate) use lookup::Lookup;
pub(crate) use streamable::StreamableHttp;
