//! One client on a pair of streams, with one message on each line.

use std::{io, sync::Arc, time::Duration};

use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, BufWriter},
    sync::mpsc,
    time::timeout,
};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    Gateway,
    caller::Owner,
    rpc::{INTERNAL_ERROR, INVALID_REQUEST, Incoming, Outgoing, RpcError, Sink},
    session::Session,
};

const QUEUE: usize = 256;
const BUFFER: usize = 64 << 10;
/// For the requests that are open when the input ends, as they are when a script pipes them in.
const GRACE: Duration = Duration::from_secs(5);
const LAST_WORDS: Duration = Duration::from_secs(1);

/// Tokio's own standard streams hand each read and write to another thread, which costs more than the whole call.
pub(crate) fn input() -> Box<dyn AsyncRead + Send + Unpin> {
    #[cfg(unix)]
    if let Ok(pipe) = own(io::stdin()).and_then(tokio::net::unix::pipe::Receiver::from_owned_fd) {
        return Box::new(pipe);
    }
    Box::new(tokio::io::stdin())
}

pub(crate) fn output() -> Box<dyn AsyncWrite + Send + Unpin> {
    #[cfg(unix)]
    if let Ok(pipe) = own(io::stdout()).and_then(tokio::net::unix::pipe::Sender::from_owned_fd) {
        return Box::new(pipe);
    }
    Box::new(tokio::io::stdout())
}

#[cfg(unix)]
fn own(stream: impl std::os::fd::AsFd) -> io::Result<std::os::fd::OwnedFd> {
    stream.as_fd().try_clone_to_owned()
}

struct Closing(Arc<Session>);

impl Drop for Closing {
    fn drop(&mut self) {
        self.0.close();
    }
}

pub(crate) async fn serve(
    gateway: Gateway,
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
) -> io::Result<()> {
    let (session, (sink, outgoing)) = (Closing(Session::new(gateway, Owner::default())), mpsc::channel(QUEUE));
    let (last_words, reading) =
        (sink.downgrade(), AbortOnDropHandle::new(tokio::spawn(read(session.0.clone(), input, sink))));
    let mut writing = AbortOnDropHandle::new(tokio::spawn(write(outgoing, output)));
    let ended = tokio::select! {
        biased;
        read = reading => {
            session.0.wind_down();
            let written = match timeout(GRACE, &mut writing).await {
                Ok(written) => written,
                Err(_) => timeout(LAST_WORDS, give_up(&session.0, last_words.upgrade(), writing)).await.unwrap_or(Ok(Ok(()))),
            };
            read?.and(written?)
        }
        written = &mut writing => written?,
    };
    // A client that has gone is no failure.
    ended.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

/// Answers the requests that are still open, and waits until that is written.
async fn give_up<T>(session: &Session, sink: Option<Sink>, writing: impl Future<Output = T>) -> T {
    let error =
        RpcError::new(INTERNAL_ERROR, "it was cancelled, and may have run; keep the input open until the reply");
    if let Some(sink) = sink {
        for id in session.close() {
            let _ = sink.send(error.reply_to(&id)).await;
        }
    }
    writing.await
}

async fn read(session: Arc<Session>, input: impl AsyncRead + Unpin, sink: Sink) -> io::Result<()> {
    let (mut input, mut line, mut notices) = (BufReader::with_capacity(BUFFER, input), Vec::new(), None);
    let limit = session.gateway.parts().message_bytes;
    let mut read_line = async |line: &mut Vec<u8>| {
        line.clear();
        line.shrink_to(BUFFER);
        (&mut input).take((limit as u64).saturating_add(1)).read_until(b'\n', line).await
    };
    while read_line(&mut line).await? > 0 {
        let received = if line.len() > limit && !line.ends_with(b"\n") {
            while read_line(&mut line).await? > 0 && !line.ends_with(b"\n") {}
            Err(RpcError::new(INVALID_REQUEST, format!("a message may have {limit} bytes")).reply_to(&Value::Null))
        } else if line.trim_ascii().is_empty() {
            Ok(())
        } else {
            Incoming::parse(&line).and_then(|message| {
                if matches!(&message, Incoming::Notification { method, .. } if method == "notifications/initialized") {
                    let (session, sink) = (session.clone(), sink.clone());
                    let telling = async move { session.watcher.tell(&sink, None).await };
                    notices.get_or_insert_with(|| AbortOnDropHandle::new(tokio::spawn(telling)));
                }
                session.receive(message, &sink)
            })
        };
        if let Err(refusal) = received {
            let _ = sink.send(refusal).await;
        }
    }
    Ok(())
}

async fn write(mut outgoing: mpsc::Receiver<Outgoing>, output: impl AsyncWrite + Unpin) -> io::Result<()> {
    let mut output = BufWriter::with_capacity(BUFFER, output);
    while let Some(message) = outgoing.recv().await {
        output.write_all(&message.bytes).await?;
        output.write_all(b"\n").await?;
        if outgoing.is_empty() {
            output.flush().await?;
        }
    }
    output.flush().await
}
