//! The one reader of definitions, for every syntax and dialect, and its inverse.

mod credentials;
mod descriptor;
mod doubts;
mod field;
mod oauth;
mod opencode;
mod reader;
mod sandbox;
#[cfg(test)]
mod schema_tests;
mod serial;
mod server;
mod servers;
mod strays;
mod switches;
mod transport;
mod write;

pub(crate) use field::{Field, OAUTH_KEYS};
pub(crate) use reader::Rules;
pub(crate) use server::read_one;
pub(crate) use servers::{FILE_NESTING, find_wrapper, read_servers, too_many_servers};
#[cfg(feature = "import")]
pub(crate) use switches::Switches;
pub(crate) use transport::{is_header_name, is_header_value};
pub(crate) use write::{check_written, written_fields};
