use std::{fmt, str::FromStr, sync::Arc};

use crate::Error;

/// Whose data it is: a user's or a team's id in the service. Case and spaces count.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TenantId(Arc<str>);

impl TenantId {
    /// The id as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for TenantId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let is_valid = (1..=256).contains(&text.len()) && !text.contains(char::is_control);
        if is_valid { Ok(Self(text.into())) } else { Err(Error::TenantId) }
    }
}

impl fmt::Display for TenantId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
