//! The host's Tokio runtime, for futures that are polled anywhere.

use std::{
    pin::Pin,
    task::{Context, Poll},
};

use tokio::{runtime::Handle, sync::watch};

#[derive(Clone)]
pub(crate) struct HostRuntime {
    pub handle: Handle,
    /// Its sender is in a task, which the runtime drops before it stops its timers.
    running: watch::Receiver<()>,
}

/// Gives `None` if the runtime has shut down, where a timer would panic.
pub(crate) struct Entered<'a, F> {
    runtime: &'a HostRuntime,
    work: Option<Pin<Box<F>>>,
}

impl HostRuntime {
    pub fn new(handle: Handle) -> Self {
        let (sender, running) = watch::channel(());
        handle.spawn(async move { sender.closed().await });
        Self { handle, running }
    }

    /// A runtime that has stopped may have left its id to another.
    pub fn is(&self, other: &Handle) -> bool {
        self.handle.id() == other.id() && self.running.has_changed().is_ok()
    }

    /// Gives `work` this runtime's timers, sockets and tasks, on whichever thread it is polled or dropped.
    pub fn enter<F: Future>(&self, work: F) -> Entered<'_, F> {
        Entered { runtime: self, work: Some(Box::pin(work)) }
    }
}

impl<F: Future> Future for Entered<'_, F> {
    type Output = Option<F::Output>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let runtime = self.runtime;
        let Some(work) = self.work.as_mut().filter(|_| runtime.running.has_changed().is_ok()) else {
            return Poll::Ready(None);
        };
        let _entered = runtime.handle.enter();
        let output = std::task::ready!(work.as_mut().poll(context));
        self.work = None;
        Poll::Ready(Some(output))
    }
}

impl<F> Drop for Entered<'_, F> {
    fn drop(&mut self) {
        if self.work.is_some() {
            let _entered = self.runtime.handle.enter();
            self.work = None;
        }
    }
}
