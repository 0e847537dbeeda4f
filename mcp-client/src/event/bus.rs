use std::sync::{
    OnceLock,
    atomic::{AtomicU64, Ordering},
};

use mcp_config::HostError;
use tokio::sync::{broadcast, watch};
use tokio_util::sync::CancellationToken;

use super::Event;
use crate::unwind::guard_sync;

/// How far an [`Events`] may fall behind.
const BACKLOG: usize = 1024;

/// The events from the moment that it was made. One that falls 1,024 behind gets
/// [`Event::Lagged`]; a log that must miss nothing uses
/// [`McpHostBuilder::on_event`](crate::McpHostBuilder::on_event).
#[derive(Debug)]
pub struct Events {
    receiver: broadcast::Receiver<Event>,
    shutdown: CancellationToken,
}

impl Events {
    /// The next event; none once the host has shut down and all are read. Safe to cancel.
    pub async fn next(&mut self) -> Option<Event> {
        tokio::select! {
            biased;
            received = self.receiver.recv() => match received {
                Ok(event) => Some(event),
                Err(broadcast::error::RecvError::Lagged(_)) => Some(Event::Lagged),
                Err(broadcast::error::RecvError::Closed) => None,
            },
            () = self.shutdown.cancelled() => None,
        }
    }
}

pub(crate) type Listener = Box<dyn Fn(&Event) -> Result<(), HostError> + Send + Sync>;

pub(crate) struct EventBus {
    /// Made for the first reader, since it takes the memory for its whole backlog at once.
    sender: OnceLock<broadcast::Sender<Event>>,
    listeners: Vec<Listener>,
    /// Counts the changes that outdate a snapshot of the tools.
    generation: AtomicU64,
    changes: watch::Sender<()>,
}

impl EventBus {
    pub fn new(listeners: Vec<Listener>) -> Self {
        Self { sender: OnceLock::new(), listeners, generation: AtomicU64::new(0), changes: watch::Sender::default() }
    }

    pub fn subscribe(&self, shutdown: CancellationToken) -> Events {
        Events { receiver: self.sender.get_or_init(|| broadcast::Sender::new(BACKLOG)).subscribe(), shutdown }
    }

    /// Listeners may read the host, so call this with no lock held.
    pub fn emit(&self, event: impl FnOnce() -> Event) {
        self.tell(event);
        self.note_change();
    }

    /// For an event that tells of no change.
    pub fn tell(&self, event: impl FnOnce() -> Event) {
        let _ = self.try_emit(event);
    }

    pub fn note_change(&self) {
        self.changes.send_replace(());
    }

    /// Waits until `look` finds something. It looks now, and after every change to a server or a choice.
    pub async fn until<T>(&self, look: impl Fn() -> Option<T>) -> T {
        let mut changes = self.changes.subscribe();
        loop {
            if let Some(found) = look() {
                return found;
            }
            // The sender is this bus's own, so it outlives the wait.
            let _ = changes.changed().await;
        }
    }

    /// As [`tell`](Self::tell), with the failure of any listener.
    pub fn try_emit(&self, event: impl FnOnce() -> Event) -> Result<(), HostError> {
        let sender = self.sender.get();
        if self.listeners.is_empty() && sender.is_none_or(|sender| sender.receiver_count() == 0) {
            return Ok(());
        }
        let (event, mut heard) = (event(), Ok(()));
        for listener in &self.listeners {
            heard = heard.and(guard_sync("event listener", || listener(&event)).flatten());
        }
        if let Some(sender) = sender {
            let _ = sender.send(event);
        }
        heard
    }

    pub fn generation(&self) -> u64 {
        self.generation.load(Ordering::Acquire)
    }

    pub fn outdate_tools(&self) {
        self.generation.fetch_add(1, Ordering::AcqRel);
    }

    pub fn tools_changed(&self) {
        self.outdate_tools();
        self.emit(|| Event::ToolsChanged);
    }
}
