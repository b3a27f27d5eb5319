//! The process that holds the store's lock, and serves the others.

use std::collections::HashMap;
use std::io::{self, BufReader, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use parking_lot::{Mutex, RwLock};

use super::feed::Subscribers;
use super::guest_leases::GuestLeases;
use super::holds::{self, Holds};
use super::socket::{self, spawn};
use super::wire::{self, Greeting, Request};
use crate::model::{Error, ErrorKind, Namespace, Result};
use crate::storage::disk::{DiskStorage, Locked};
use crate::storage::{Head, Storage};

pub(super) struct Owner {
    served: Arc<Served>,
}

struct Served {
    dir: PathBuf,
    closed: AtomicBool,
    /// Each call holds this for reading. Opening and closing hold it for writing.
    disk: RwLock<Option<DiskStorage>>,
    holds: Holds,
    subscribers: Subscribers,
    leases: GuestLeases,
    /// The open connections by number; `None` once the owner is closing.
    connections: Mutex<Option<HashMap<u64, Arc<UnixStream>>>>,
}

impl Owner {
    pub fn start(dir: &Path, locked: Locked) -> Result<Self> {
        let connections = Mutex::new(Some(HashMap::new()));
        let served = Arc::new(Served {
            dir: dir.to_owned(),
            closed: AtomicBool::new(false),
            disk: RwLock::new(None),
            holds: Holds::default(),
            subscribers: Subscribers::default(),
            leases: GuestLeases::default(),
            connections,
        });
        let owner = Self { served };
        // Listening comes first, so that guests can tell a long rebuild from a stopped process.
        let mut disk = owner.served.disk.write();
        let served = owner.served.clone();
        let serve = |listener| spawn(move || served.accept(&listener));
        // Readers of a read-only store do not need one another: each opens it for itself.
        if !locked.is_read_only()
            && let Err(error) = socket::listen(dir).and_then(serve)
        {
            tracing::warn!(%error, "other processes cannot use the store until this one ends");
        }
        *disk = Some(locked.open()?);
        drop(disk);
        Ok(owner)
    }

    pub fn call<T>(&self, call: impl FnOnce(&dyn Storage) -> Result<T>) -> Result<T> {
        self.served.call(call)
    }

    /// `None`, and `call` is not made, if the store has been given up.
    pub fn call_unless_closed<T>(&self, call: impl FnOnce(&dyn Storage) -> T) -> Option<T> {
        self.served.disk.read().as_ref().map(|disk| call(disk))
    }

    pub fn is_closed(&self) -> bool {
        self.served.closed.load(Ordering::Acquire)
    }

    pub fn cached_head(&self, namespace: &Namespace) -> Option<Head> {
        self.served.disk.try_read()?.as_ref()?.cached_head(namespace)
    }

    pub fn subscribers(&self) -> &Subscribers {
        &self.served.subscribers
    }

    pub fn release(&self, leases: impl IntoIterator<Item = u64>) {
        self.served.release(leases);
    }

    pub fn holds(&self) -> &Holds {
        &self.served.holds
    }

    /// Gives the store up, so that any process can take it.
    pub fn close(&self) {
        self.served.close();
    }

    pub fn close_if_displaced(&self) {
        self.served.close_if_displaced();
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        self.close();
    }
}

impl Served {
    fn close(&self) {
        if self.closed.swap(true, Ordering::AcqRel) {
            return;
        }
        let connections = self.connections.lock().take();
        self.holds.forget_all();
        // Calls in flight finish first. A guest whose answer is cut off settles it with the next owner.
        let disk = self.disk.write().take();
        for connection in connections.into_iter().flat_map(HashMap::into_values) {
            let _ = connection.shutdown(Shutdown::Both);
        }
        // This wakes the listening thread, which then sees that it is closing.
        let _ = socket::connect(&self.dir);
        // Without the lock of the store that is there now, the socket may be another owner's.
        if disk.as_ref().is_some_and(|disk| !disk.is_displaced()) {
            socket::remove(&self.dir);
        }
        // This process's own watchers have to follow the change of owner too.
        self.subscribers.own.announce(None);
    }

    fn close_if_displaced(&self) {
        let is_displaced = self.disk.read().as_ref().is_some_and(DiskStorage::is_displaced);
        if is_displaced {
            self.close();
        }
    }

    fn call<T>(&self, call: impl FnOnce(&dyn Storage) -> Result<T>) -> Result<T> {
        match &*self.disk.read() {
            Some(disk) => call(disk),
            None => Err(Error::new(ErrorKind::Unavailable, "the store is closed")),
        }
    }

    fn release(&self, leases: impl IntoIterator<Item = u64>) {
        if let Some(disk) = &*self.disk.read() {
            leases.into_iter().for_each(|lease| disk.release(lease));
        }
    }

    fn accept(self: Arc<Self>, listener: &UnixListener) {
        for (number, accepted) in (0..).zip(listener.incoming()) {
            let mut connections = self.connections.lock();
            let Some(open) = connections.as_mut() else { return };
            let Ok(stream) = accepted.map(Arc::new) else {
                // Out of descriptors, most likely.
                drop(connections);
                thread::sleep(Duration::from_millis(10));
                continue;
            };
            let (served, own) = (self.clone(), stream.clone());
            let serve = move || {
                let _ = served.serve(&own);
                served.connections.lock().as_mut().map(|open| open.remove(&number));
            };
            if socket::is_trusted(&stream, &self.dir) && spawn(serve).is_ok() {
                open.insert(number, stream);
            }
        }
    }

    fn serve(&self, connection: &Arc<UnixStream>) -> io::Result<()> {
        let mut stream = &**connection;
        let mut reader = BufReader::new(stream);
        let guest = Greeting::receive(&mut reader)?;
        Greeting::new(holds::OWNER).send(&mut stream)?;
        self.leases.connect(guest.process);
        let mut has_held = false;
        let mut answer_next = || {
            let request: Request = wire::receive(&mut reader)?;
            // Closing hangs up, and the guest then joins the store that is there now.
            self.close_if_displaced();
            let mut notice = None;
            self.leases.note(guest.process, &request);
            match &request {
                Request::Subscribe => return self.subscribers.serve(connection),
                Request::Check(_, true) => notice = Some(None),
                Request::Commit(commit) => {
                    notice = Some(Some(commit.namespace.clone()));
                    self.holds.wait(&commit.namespace, guest.process);
                }
                Request::Hold(namespace, held) => {
                    has_held = true;
                    self.holds.hold(namespace, guest.process, *held);
                }
                _ => {}
            }
            let answer =
                match self.call(|storage| Ok(request.answer(storage))).map_err(io::Error::other)? {
                    Ok(answer) => answer,
                    // Every answer is a `Result`, and its error reads the same whatever the call.
                    Err(error) => wire::message(&Err::<(), _>(error)).map_err(io::Error::other)?,
                };
            if let Some(moved) = notice {
                self.subscribers.announce(moved.as_ref());
            }
            stream.write_all(&answer)
        };
        while guest.is_compatible() && answer_next().is_ok() {}
        self.release(self.leases.disconnect(guest.process));
        if has_held {
            self.holds.forget(guest.process);
        }
        Ok(())
    }
}
