/// A version of the protocol that this crate speaks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Version(&'static str);

impl Version {
    pub const NEWEST: Self = Self("2026-07-28");
    pub const NEWEST_WITH_INITIALIZE: Self = Self("2025-11-25");

    /// Newest first.
    pub fn all() -> impl Iterator<Item = Self> {
        [Self::NEWEST, Self::NEWEST_WITH_INITIALIZE, Self("2025-06-18"), Self("2025-03-26"), Self("2024-11-05")]
            .into_iter()
    }

    pub fn as_str(self) -> &'static str {
        self.0
    }

    /// Whether it has the `initialize` handshake, and with it sessions and streams that resume.
    pub fn has_initialize(self) -> bool {
        self != Self::NEWEST
    }
}
