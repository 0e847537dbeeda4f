//! What a host can set or supply for its connections, and how a request on one can fail.

pub use crate::{
    session::{Elicitation, ElicitationAnswer, Elicitor, Question},
    transport::{
        AddressFilter, Confined, Confinement, ConnectionOptions, LaunchCommand, Launcher, PublicAddresses,
        RequestError, Resolver, Sandbox,
    },
};
