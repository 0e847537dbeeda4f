//! The stdio transport: one JSON message a line.

use std::{
    collections::BTreeMap,
    future::poll_fn,
    io::{self, IoSlice},
    pin::Pin,
    sync::{Arc, Mutex, Weak},
    task::{Context, Poll, Waker, ready},
};

use mcp_config::async_trait;
use tokio::{
    io::AsyncWrite,
    process::{ChildStdin, ChildStdout},
    runtime::Handle,
    sync::oneshot,
};
use tokio_util::sync::CancellationToken;

use super::lines::{Line, Lines};
use crate::{
    sync::lock,
    transport::{ConnectionState, Delivery, Inbox, Outgoing, RequestFailure, Transport},
};

/// How many waiting messages go out in one write.
const BATCH: usize = 32;

/// The queue holds only messages whose senders still wait, and the one that is half written.
#[derive(Default)]
pub(super) struct Pipes {
    queue: Mutex<Queue>,
    /// The writer owns it, and it is locked only under the queue's lock.
    input: Weak<Mutex<ChildStdin>>,
    input_broke: CancellationToken,
    pub output_ended: CancellationToken,
}

#[derive(Default)]
struct Queue {
    /// By ticket, and so in order.
    lines: BTreeMap<u64, QueuedLine>,
    tickets: u64,
    idle_writer: Option<Waker>,
    just_woken: bool,
    /// The last write had several lines, so the next line is unlikely to stay alone.
    batches: bool,
}

struct QueuedLine {
    bytes: Vec<u8>,
    written: usize,
    /// Dropped when the line is out.
    _done: oneshot::Sender<()>,
}

/// Takes a line back, unless some of it has been written. The rest of such a line still follows,
/// since a broken line may end the server.
struct Ticket<'a> {
    pipes: &'a Pipes,
    number: u64,
    delivery: &'a Delivery,
}

impl Pipes {
    /// The server's input closes when the connection ends.
    pub fn open(stdin: ChildStdin, stdout: ChildStdout, shared: &ConnectionState, inbox: Arc<dyn Inbox>) -> Arc<Self> {
        let stdin = Arc::new(Mutex::new(stdin));
        let pipes = Arc::new(Self { input: Arc::downgrade(&stdin), ..Self::default() });
        shared.spawn_while_open(pipes.clone().write(stdin));
        let lines = Lines::new(stdout, shared.options.message_bytes).with_frames();
        shared.spawn_while_open(pipes.clone().read(lines, inbox));
        pipes
    }

    /// Waits until the server has closed either pipe.
    pub async fn hung_up(&self) {
        self.input_broke.run_until_cancelled(self.output_ended.cancelled()).await;
    }

    async fn read(self: Arc<Self>, mut lines: Lines<ChildStdout>, inbox: Arc<dyn Inbox>) {
        let deliver = |line: Line<'_>| match line {
            Line::Whole(bytes) => inbox.receive(bytes, None),
            Line::TooLong { outline, .. } => inbox.receive_oversized(outline),
        };
        // Tokio reads a pipe until it is empty, and whoever has just got a reply need not wait for that last read.
        // But with several workers, stepping back wakes another of them, which costs more than it saves.
        let has_one_worker = Handle::current().metrics().num_workers() == 1;
        while lines.read(deliver).await {
            if has_one_worker {
                step_back().await;
            }
        }
        self.output_ended.cancel();
    }

    /// A failure is told to no sender: the end of the process settles them, with a better reason.
    async fn write(self: Arc<Self>, stdin: Arc<Mutex<ChildStdin>>) {
        while poll_fn(|context| lock(&self.queue).poll_write(&mut lock(&stdin), context)).await.is_ok() {}
        self.input_broke.cancel();
    }

    /// Spares an idle writer its wake-up, and gives the count of bytes. What the pipe does not take
    /// is left to the writer, and so is any failure.
    fn write_at_once(&self, queue: &Queue, bytes: &[u8]) -> usize {
        let is_quiet = queue.idle_writer.is_some() && !queue.batches;
        let Some(stdin) = self.input.upgrade().filter(|_| is_quiet) else { return 0 };
        let written = Pin::new(&mut *lock(&stdin)).poll_write(&mut Context::from_waker(Waker::noop()), bytes);
        if let Poll::Ready(Ok(count)) = written { count } else { 0 }
    }
}

/// Goes to the back of the worker's queue. Unlike `yield_now`, it costs no poll of the system.
async fn step_back() {
    let mut has_waited = false;
    poll_fn(|context| {
        if std::mem::replace(&mut has_waited, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}

impl Queue {
    /// One write that does not block. It is made under the lock, so it cannot cross a withdrawal.
    fn poll_write(&mut self, stdin: &mut ChildStdin, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.lines.is_empty() {
            (self.idle_writer, self.just_woken) = (Some(context.waker().clone()), true);
            return Poll::Pending;
        }
        // Tokio runs a woken task next. Going to the back of its queue lets other callers join this write.
        if std::mem::take(&mut self.just_woken) {
            context.waker().wake_by_ref();
            return Poll::Pending;
        }
        self.batches = self.lines.len() > 1;
        let unwritten = self.lines.values().take(BATCH).map(|line| IoSlice::new(&line.bytes[line.written..]));
        let mut count = ready!(Pin::new(stdin).poll_write_vectored(context, &unwritten.collect::<Vec<_>>()))?;
        if count == 0 {
            return Poll::Ready(Err(io::ErrorKind::WriteZero.into()));
        }
        while let Some(mut first) = self.lines.first_entry().filter(|_| count > 0) {
            let line = first.get_mut();
            let taken = count.min(line.bytes.len() - line.written);
            (line.written, count) = (line.written + taken, count - taken);
            if line.written == line.bytes.len() {
                first.remove();
            }
        }
        Poll::Ready(Ok(()))
    }
}

#[async_trait]
impl Transport for Pipes {
    async fn send(&self, message: Outgoing, delivery: &Delivery) -> Result<(), RequestFailure> {
        let mut bytes = message.json;
        bytes.push(b'\n');
        delivery.set(true);
        let (number, writer, is_out) = {
            let mut queue = lock(&self.queue);
            let written = if message.is_alone { self.write_at_once(&queue, &bytes) } else { 0 };
            if written == bytes.len() {
                return Ok(());
            }
            queue.tickets += 1;
            let (number, (done, is_out)) = (queue.tickets, oneshot::channel());
            queue.lines.insert(number, QueuedLine { bytes, written, _done: done });
            (number, queue.idle_writer.take(), is_out)
        };
        let _ticket = Ticket { pipes: self, number, delivery };
        writer.into_iter().for_each(Waker::wake);
        let _ = is_out.await;
        Ok(())
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        let lines = &mut lock(&self.pipes.queue).lines;
        if lines.get(&self.number).is_some_and(|line| line.written == 0) {
            lines.remove(&self.number);
            self.delivery.set(false);
        }
    }
}
