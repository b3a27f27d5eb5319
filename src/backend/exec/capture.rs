//! Keeps what a command writes. What does not fit is read and dropped, so the writer never blocks.

use std::io::{self, Write};
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;

use super::live::{Live, Stream, Tail};
use super::site::Site;

/// One output stream. Clones share it.
#[derive(Clone)]
pub(super) enum Capture {
    Kept(Arc<Mutex<Kept>>),
    Live(Live, Stream),
}

#[derive(Default)]
pub(super) struct Kept {
    head: Vec<u8>,
    head_room: usize,
    tail: Tail,
    tail_room: usize,
    has_failed: bool,
}

impl Capture {
    pub fn new(stream: Stream, limit: u64, site: &Site) -> Self {
        if let Some(live) = &site.live {
            return Self::Live(live.clone(), stream);
        }
        let room = usize::try_from(limit).unwrap_or(usize::MAX);
        let tail_room = if site.interleaved { room / 2 } else { 0 };
        let kept = Kept { head_room: room - tail_room, tail_room, ..Kept::default() };
        Self::Kept(Arc::new(Mutex::new(kept)))
    }

    /// Blocks until the end of `stream`.
    pub fn read_from(mut self, mut stream: impl io::Read) {
        if let (Err(_), Self::Kept(kept)) = (io::copy(&mut stream, &mut self), &self) {
            kept.lock().has_failed = true;
        }
    }

    /// What was kept, and whether any was left out.
    pub fn finish(self) -> (Bytes, bool) {
        let Self::Kept(kept) = self else { return Default::default() };
        let Kept { mut head, tail, tail_room, has_failed, .. } = std::mem::take(&mut *kept.lock());
        let tail = tail.since(0, true);
        if tail.skipped > 0 && tail_room > 0 {
            head.extend(format!("\n[{} bytes were not kept]\n", tail.skipped).bytes());
        }
        head.extend_from_slice(&tail.bytes);
        (head.into(), has_failed || tail.skipped > 0)
    }
}

impl Write for Capture {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Live(live, stream) => live.push(*stream, bytes),
            Self::Kept(kept) => {
                let Kept { head, head_room, tail, tail_room, .. } = &mut *kept.lock();
                let (first, rest) = bytes.split_at(bytes.len().min(*head_room));
                head.extend_from_slice(first);
                *head_room -= first.len();
                tail.push(rest, *tail_room);
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
