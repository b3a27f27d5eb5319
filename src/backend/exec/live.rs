//! The streams of a background process, which are read and written while it runs.

use std::collections::VecDeque;
use std::fmt;
use std::io::{self, PipeReader, PipeWriter};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::watch;

/// How much of the end of each stream is kept.
const KEPT_BYTES: usize = 1 << 20;

/// A place in a background process's two output streams, as the bytes that come before it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct OutputPosition {
    /// The place in stdout.
    pub stdout: u64,
    /// The place in stderr.
    pub stderr: u64,
}

/// A stretch of one output stream. While the process runs, it never ends inside a character.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct OutputPiece {
    /// What the process wrote.
    pub bytes: Bytes,
    /// How many bytes before these were asked for, and are no longer kept.
    pub skipped: u64,
    /// Where to go on reading.
    pub next: u64,
}

/// The end of a stream.
#[derive(Default)]
pub(super) struct Tail {
    bytes: VecDeque<u8>,
    dropped: u64,
}

impl Tail {
    pub fn push(&mut self, bytes: &[u8], room: usize) {
        self.bytes.extend(bytes);
        let mut excess = self.bytes.len().saturating_sub(room);
        if excess > 0 {
            excess +=
                self.bytes.range(excess..).take(3).take_while(|b| is_continuation(**b)).count();
            self.bytes.drain(..excess);
            self.dropped += excess as u64;
        }
    }

    /// Where the stream ends. Unless it `is_whole`, a character that has only begun is held back.
    pub fn end(&self, is_whole: bool) -> u64 {
        let mut last = self.bytes.iter().rev().take(3).enumerate();
        let begun = match last.find(|(_, byte)| !is_continuation(**byte)) {
            Some((after, first)) if !is_whole && first.leading_ones() as usize > after + 1 => {
                after + 1
            }
            _ => 0,
        };
        self.dropped + (self.bytes.len() - begun) as u64
    }

    pub fn since(&self, from: u64, is_whole: bool) -> OutputPiece {
        let next = self.end(is_whole);
        let start = from.clamp(self.dropped, next);
        let range = (start - self.dropped) as usize..(next - self.dropped) as usize;
        let bytes = self.bytes.range(range).copied().collect();
        OutputPiece { bytes, skipped: start.saturating_sub(from), next }
    }
}

fn is_continuation(byte: u8) -> bool {
    byte.leading_ones() == 1
}

#[derive(Default)]
pub(super) struct Progress {
    pub has_started: bool,
    pub stdout: Tail,
    pub stderr: Tail,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Stream {
    Stdout,
    Stderr,
}

/// The side of the streams that a launcher gets. Clones share them.
#[derive(Clone)]
pub(crate) struct Live(Arc<AssertUnwindSafe<Shared>>);

struct Shared {
    progress: watch::Sender<Progress>,
    stdin: Mutex<Option<PipeReader>>,
}

impl Live {
    /// Also gives the writing end of stdin, which never blocks.
    pub(super) fn new() -> io::Result<(Self, PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&writer, true)?;
        let (progress, stdin) = (watch::Sender::default(), Mutex::new(Some(reader)));
        Ok((Self(Arc::new(AssertUnwindSafe(Shared { progress, stdin }))), writer))
    }

    pub(super) fn take_stdin(&self) -> Option<PipeReader> {
        self.0.stdin.lock().take()
    }

    pub(super) fn started(&self) {
        self.0.progress.send_modify(|progress| progress.has_started = true);
    }

    pub(super) fn push(&self, stream: Stream, bytes: &[u8]) {
        self.0.progress.send_modify(|progress| match stream {
            Stream::Stdout => progress.stdout.push(bytes, KEPT_BYTES),
            Stream::Stderr => progress.stderr.push(bytes, KEPT_BYTES),
        });
    }

    pub(super) fn progress(&self) -> watch::Receiver<Progress> {
        self.0.progress.subscribe()
    }
}

impl PartialEq for Live {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Live {}

impl fmt::Debug for Live {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}
