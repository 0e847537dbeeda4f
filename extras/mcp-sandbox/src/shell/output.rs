use std::collections::VecDeque;

use serde::Serialize;
use tokio::io::{AsyncRead, AsyncReadExt};

/// How a line has ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ShellOutput {
    /// Its exit status, which is 128 and the signal's number if a signal has ended it. None if its time ran out.
    pub status: Option<i32>,
    /// What it printed. Past the limit the middle is left out, and a line in its place says how much.
    pub stdout: String,
    /// The same for its errors.
    pub stderr: String,
    /// What the sandbox has to say, such as which connections it refused.
    pub notes: Vec<String>,
}

/// Reads to the end, and keeps the first and the last half of `limit` bytes.
pub(super) async fn read_bounded(stream: Option<impl AsyncRead + Unpin>, limit: usize) -> String {
    let Some(mut stream) = stream else { return String::new() };
    let (mut head, mut tail, mut left_out, mut buffer) = (Vec::new(), VecDeque::new(), 0, vec![0; 64 * 1024]);
    while let Ok(count @ 1..) = stream.read(&mut buffer).await {
        let (first, rest) = buffer[..count].split_at(count.min(limit.div_ceil(2) - head.len()));
        head.extend(first);
        tail.extend(rest);
        left_out += tail.drain(..tail.len().saturating_sub(limit / 2)).len();
    }
    if left_out > 0 {
        head.extend(format!("\n[{left_out} bytes left out]\n").bytes());
    }
    head.extend::<VecDeque<u8>>(tail);
    String::from_utf8_lossy(&head).into_owned()
}

#[cfg(test)]
mod tests {
    use super::read_bounded;

    #[tokio::test]
    async fn only_the_middle_of_long_output_goes() {
        assert_eq!(read_bounded(Some("aébc".as_bytes()), 5).await, "aébc");
        assert_eq!(read_bounded(Some("é".as_bytes()), 2).await, "é");
        assert_eq!(read_bounded(Some("abcdefgh".as_bytes()), 5).await, "abc\n[3 bytes left out]\ngh");
    }
}
