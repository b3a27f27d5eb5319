//! The store as a guest sees it: calls to its owner, over a pool of connections.

use std::io::{self, BufReader, Read, Write};
use std::ops::RangeInclusive;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use parking_lot::{Condvar, Mutex};
use serde::de::DeserializeOwned;

use super::feed::Feed;
use super::socket;
use super::wire::{self, Greeting, Request};
use crate::model::{Error, ErrorDetail, ErrorKind, Hash, Namespace, Result, random_id};
use crate::storage::{
    Blob, Checked, Commit, GcRequest, Head, Holder, ObjectAdmin, Outcome, Pins, Reply, Storage,
    Subscription, disk, system,
};

/// Each costs the owner a thread and a descriptor.
const MAX_CONNECTIONS: usize = 32;

pub(super) struct Remote {
    dir: PathBuf,
    timeout: Duration,
    process: u64,
    pool: Mutex<Pool>,
    returned: Condvar,
    gone: AtomicBool,
    feed: Mutex<Option<Feed>>,
    /// Leases that have ended, and that the owner has not been told of yet.
    ended: Mutex<Vec<u64>>,
    /// Held while those are sent, so that a collection can wait for them.
    sending_releases: Mutex<()>,
}

#[derive(Default)]
struct Pool {
    idle: Vec<UnixStream>,
    in_use: usize,
}

/// Why the owner gave no answer.
pub(super) enum NoAnswer {
    /// It has ended, so another may take over.
    Gone,
    /// Trying again at once would not help.
    Refused(Error),
}

impl Remote {
    pub fn connect(dir: &Path, timeout: Duration) -> Result<Self, NoAnswer> {
        let remote = Self {
            dir: dir.to_owned(),
            timeout,
            process: random_id().map_err(NoAnswer::Refused)?,
            pool: Mutex::default(),
            returned: Condvar::new(),
            gone: AtomicBool::new(false),
            feed: Mutex::default(),
            ended: Mutex::default(),
            sending_releases: Mutex::default(),
        };
        let first = remote.dial()?;
        remote.pool.lock().idle.push(first);
        Ok(remote)
    }

    /// Whether the owner has ended. Whatever it was last asked may or may not have happened.
    pub fn is_gone(&self) -> bool {
        self.gone.load(Ordering::Acquire)
    }

    /// Leases are dropped in async code, which must not wait for the owner.
    pub fn release_soon(self: Arc<Self>, lease: u64) {
        self.ended.lock().push(lease);
        match tokio::runtime::Handle::try_current() {
            Ok(runtime) => drop(runtime.spawn_blocking(move || self.send_releases())),
            Err(_) => self.send_releases(),
        }
    }

    fn send_releases(&self) {
        let _sending = self.sending_releases.lock();
        let ended = std::mem::take(&mut *self.ended.lock());
        ended.into_iter().for_each(|lease| self.release(lease));
    }

    fn dial(&self) -> Result<UnixStream, NoAnswer> {
        let greet = || {
            let mut stream = socket::connect(&self.dir)?;
            stream.set_read_timeout(Some(self.timeout))?;
            stream.set_write_timeout(Some(self.timeout))?;
            Greeting::new(self.process).send(&mut stream)?;
            Ok((Greeting::receive(&mut stream)?, stream))
        };
        match greet().map_err(|e| self.classify(&e))? {
            (owner, stream) if owner.is_compatible() => Ok(stream),
            _ => Err(NoAnswer::Refused(Error::new(
                ErrorKind::Unavailable,
                format!(
                    "process {} has the store and runs another version of Cairn; restart it",
                    disk::lock_holder(&self.dir).unwrap_or_default()
                ),
            ))),
        }
    }

    fn classify(&self, cause: &io::Error) -> NoAnswer {
        use io::ErrorKind::*;
        match cause.kind() {
            NotFound | ConnectionRefused | ConnectionReset | ConnectionAborted | NotConnected
            | BrokenPipe | UnexpectedEof | Interrupted => NoAnswer::Gone,
            _ if system::is_closed_socket(cause) => NoAnswer::Gone,
            WouldBlock | TimedOut => NoAnswer::Refused(silent_owner(&self.dir)),
            _ => NoAnswer::Refused(Error::storage("reach the process that has the store", cause)),
        }
    }

    fn call<T: DeserializeOwned>(&self, request: &Request) -> Result<T> {
        let request = wire::message(request)?;
        let mut pool = self.pool.lock();
        self.returned.wait_while(&mut pool, |pool| pool.in_use >= MAX_CONNECTIONS);
        pool.in_use += 1;
        let idle = pool.idle.pop();
        drop(pool);

        let exchanged = idle.map_or_else(|| self.dial(), Ok).and_then(|stream| {
            let mut retrying = RetryingStream { stream: &stream, remote: self };
            let answer = retrying
                .write_all(&request)
                .and_then(|()| wire::receive(&mut BufReader::new(retrying)));
            Ok((answer.map_err(|e| self.classify(&e))?, stream))
        });

        let mut pool = self.pool.lock();
        pool.in_use -= 1;
        self.returned.notify_one();
        match exchanged {
            Ok((answer, stream)) => {
                pool.idle.push(stream);
                answer
            }
            Err(no_answer) => Err(self.give_up(no_answer)),
        }
    }

    fn give_up(&self, no_answer: NoAnswer) -> Error {
        match no_answer {
            NoAnswer::Refused(error) => error,
            NoAnswer::Gone => {
                self.gone.store(true, Ordering::Release);
                Error::new(ErrorKind::Unavailable, "the process that had the store has ended")
            }
        }
    }
}

pub(super) fn silent_owner(dir: &Path) -> Error {
    let process = disk::lock_holder(dir);
    let holder = process.map_or("another process".into(), |id| format!("process {id}"));
    let message = format!(
        "{holder} has the store {} and does not answer",
        crate::model::quoted(&dir.to_string_lossy())
    );
    Error::new(ErrorKind::Unavailable, message)
        .with_hint("if it is stopped, resume it or end it")
        .with_detail(ErrorDetail::OwnerNotAnswering { process })
}

/// Retries a read or write that times out, for as long as the owner accepts new connections.
struct RetryingStream<'a> {
    stream: &'a UnixStream,
    remote: &'a Remote,
}

impl RetryingStream<'_> {
    fn retry(
        &self,
        mut transfer: impl FnMut(&UnixStream) -> io::Result<usize>,
    ) -> io::Result<usize> {
        loop {
            match transfer(self.stream) {
                Err(e)
                    if matches!(e.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut) =>
                {
                    // A closing owner greets nobody, but it will answer or hang up.
                    if let Err(NoAnswer::Refused(_)) = self.remote.dial() {
                        return Err(e);
                    }
                }
                done => return done,
            }
        }
    }
}

impl Read for RetryingStream<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.retry(|mut stream| stream.read(buffer))
    }
}

impl Write for RetryingStream<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.retry(|mut stream| stream.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[deny(clippy::missing_trait_methods)]
impl Storage for Remote {
    fn cached_head(&self, _: &Namespace) -> Option<Head> {
        None
    }

    fn head(&self, namespace: &Namespace) -> Result<Option<Head>> {
        self.call(&Request::Head(namespace.clone()))
    }

    fn object_admin(&self) -> Option<&dyn ObjectAdmin> {
        None
    }

    fn is_remote(&self) -> bool {
        false
    }

    fn read_log(
        &self,
        namespace: &Namespace,
        incarnation: u64,
        range: RangeInclusive<u64>,
    ) -> Result<Option<Vec<Bytes>>> {
        self.call(&Request::ReadLog(namespace.clone(), incarnation, range))
    }

    fn namespaces(&self, after: Option<&Namespace>, limit: usize) -> Result<Vec<Namespace>> {
        self.call(&Request::Namespaces(after.cloned(), limit))
    }

    fn heads_under(&self, prefix: &str) -> Result<Vec<(Namespace, Head)>> {
        crate::storage::heads_one_by_one(self, prefix)
    }

    fn get_blobs(&self, keys: &[Hash]) -> Result<Vec<Result<Option<Bytes>>>> {
        self.call(&Request::GetBlobs(keys.to_vec()))
    }

    fn put_blobs(&self, blobs: Vec<Blob>) -> Result<Vec<Hash>> {
        self.call(&Request::PutBlobs(blobs))
    }

    fn list_blobs(&self, after: Option<Hash>, limit: usize) -> Result<Vec<(Hash, u64)>> {
        self.call(&Request::ListBlobs(after, limit))
    }

    fn remove_blobs(&self, keys: &[Hash]) -> Result<()> {
        self.call(&Request::RemoveBlobs(keys.to_vec()))
    }

    fn compact(&self, thorough: bool) -> Result<()> {
        self.call(&Request::Compact(thorough))
    }

    fn stored_bytes(&self) -> Result<u64> {
        self.call(&Request::StoredBytes)
    }

    fn subscribe(&self, namespace: &Namespace) -> Result<Subscription> {
        let mut feed = self.feed.lock();
        loop {
            if let Some(subscription) = feed.as_ref().and_then(|feed| feed.subscribe(namespace)) {
                return Ok(subscription);
            }
            let started = self.dial().and_then(|s| Feed::start(s).map_err(|e| self.classify(&e)));
            *feed = Some(started.map_err(|no_answer| self.give_up(no_answer))?);
        }
    }

    fn id(&self) -> Result<Option<u64>> {
        self.call(&Request::Id)
    }

    fn check(&self, part: u64, mend: bool) -> Result<Checked> {
        self.call(&Request::Check(part, mend))
    }

    fn pin(&self, lease: u64, holder: &Holder, pins: &Pins) -> Result<()> {
        self.call(&Request::Pin(lease, holder.clone(), pins.clone()))
    }

    fn release(&self, lease: u64) {
        // If this is lost, the lease ends with either process.
        let _: Result<()> = self.call(&Request::Release(lease));
    }

    fn collect(&self, lease: u64, request: &GcRequest) -> Result<Reply> {
        self.send_releases();
        self.call(&Request::Collect(lease, request.clone()))
    }

    fn sync(&self) -> Result<()> {
        self.call(&Request::Sync)
    }

    fn commit(&self, commit: &Commit) -> Result<Outcome> {
        self.call(&Request::Commit(commit.clone())).map_err(|error| match error.detail() {
            Some(ErrorDetail::OwnerNotAnswering { .. }) => error
                .suffixed(". This change may still be applied; check the log")
                .flagged_in_doubt(),
            _ => error,
        })
    }

    fn hold(&self, namespace: &Namespace, held: bool) -> Result<()> {
        self.call(&Request::Hold(namespace.clone(), held))
    }
}
