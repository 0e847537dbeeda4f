//! What a host can set or supply for its connections, and how a request on one can fail.

pub use crate::{
    session::{Elicitation, ElicitationAnswer, Elicitor, Question},
    transport::{
        Confined, Confinement, ConnectionOptions, LaunchCommand, Launcher, RequestError, Sandbox, is_public_address,
    },
};
