//! The watcher's loop: it takes events and requests in turn, on one thread.
//!
//! To know that it has seen every change made before a request, it creates a marker file in its own
//! directory and waits for that file's event. The kernel queues all events in order, so the folder's
//! earlier ones have then arrived, and nothing was written into the folder.

use std::collections::VecDeque;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::journal::{Changes, WatchToken};
use super::tree::WatchedTree;
use crate::storage::shared::{socket, wire};

const IDLE_TIMEOUT: Duration = Duration::from_secs(30 * 60);
/// How often it checks that its folder and its store are still there.
const POLL_INTERVAL: Duration = Duration::from_secs(2);
const IO_TIMEOUT: Duration = Duration::from_secs(2);
/// A few changes raise no event: a new mount, a write through a memory map that stays open, or one
/// through a hard link made later outside the folder. Starting afresh this often makes the next
/// caller scan, which finds them. It is also the pause after the system refused the watches.
const RENEWAL_INTERVAL: Duration = Duration::from_secs(5 * 60);

/// The answer to each is an `Option<Changes>`.
#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    Changes(Option<WatchToken>),
    Stop,
}

enum Message {
    /// With the number of the tree that it comes from, since a dropped tree's may still be queued.
    Event(u64, notify::Result<notify::Event>),
    Request(Request, UnixStream),
}

enum Watching {
    Tree(Box<WatchedTree>),
    /// Events were missed. The next request starts afresh.
    Lost,
    Refused,
}

pub(super) struct Server {
    dir: PathBuf,
    root: PathBuf,
    unwatched: Vec<String>,
    /// Of `dir` and `root`, to notice when either is replaced.
    identities: [(u64, u64); 2],
    lock: File,
    sender: Sender<Message>,
    messages: Receiver<Message>,
    requests: VecDeque<(Request, UnixStream)>,
    watching: Watching,
    tree_number: u64,
    tree_started: Instant,
    markers: u64,
}

impl Server {
    /// `None` if the folder already has a watcher.
    pub fn open(dir: &Path, root: &Path, unwatched: Vec<String>) -> io::Result<Option<Self>> {
        match DirBuilder::new().mode(0o700).create(dir) {
            Err(e) if e.kind() != io::ErrorKind::AlreadyExists => return Err(e),
            _ => {}
        }
        let lock = File::open(dir)?;
        if lock.try_lock().is_err() {
            return Ok(None);
        }
        let (dir, root) = (fs::canonicalize(dir)?, fs::canonicalize(root)?);
        let (sender, messages) = mpsc::channel();
        let server = Self {
            identities: [identity(&dir)?, identity(&root)?],
            dir,
            root,
            unwatched,
            lock,
            sender,
            messages,
            requests: VecDeque::new(),
            watching: Watching::Lost,
            tree_number: 0,
            tree_started: Instant::now(),
            markers: 0,
        };
        let (listener, dir, sender) =
            (socket::listen(&server.dir)?, server.dir.clone(), server.sender.clone());
        socket::spawn(move || accept(&listener, &dir, &sender))?;
        Ok(Some(server))
    }

    pub fn run(mut self) -> io::Result<()> {
        self.start_afresh();
        let stopper = self.answer_requests();
        let Self { dir, lock, watching, messages, identities, .. } = self;
        drop((watching, messages));
        // A directory that was replaced may hold another watcher's socket.
        if identity(&dir).is_ok_and(|now| now == identities[0]) {
            // This wakes the thread in `accept`, which then finds that nobody listens.
            let _ = socket::connect(&dir).and_then(|stream| send(&stream, &Request::Stop));
            socket::remove(&dir);
        }
        lock.unlock()?;
        stopper.map_or(Ok(()), |stream| send(&stream, &None::<Changes>))
    }

    /// Returns the connection that asked it to stop, if one did.
    fn answer_requests(&mut self) -> Option<UnixStream> {
        let (mut asked, mut checked) = (Instant::now(), Instant::now());
        while asked.elapsed() < IDLE_TIMEOUT {
            if let Ok(message) = self.messages.recv_timeout(POLL_INTERVAL) {
                self.take(message);
            }
            if !self.requests.is_empty() || checked.elapsed() >= POLL_INTERVAL {
                checked = Instant::now();
                let now = [&self.dir, &self.root].map(|dir| identity(dir).ok());
                if now != self.identities.map(Some) {
                    break;
                }
            }
            while let Some((request, stream)) = self.requests.pop_front() {
                let Request::Changes(since) = request else { return Some(stream) };
                let _ = send(&stream, &self.changes(since));
                asked = Instant::now();
            }
        }
        None
    }

    fn take(&mut self, message: Message) {
        match (message, &mut self.watching) {
            (Message::Request(request, stream), _) => self.requests.push_back((request, stream)),
            (Message::Event(number, event), Watching::Tree(tree)) if number == self.tree_number => {
                if event.map_err(io::Error::other).and_then(|event| tree.apply(&event)).is_err() {
                    self.watching = Watching::Lost;
                }
            }
            (Message::Event(..), _) => {}
        }
    }

    fn changes(&mut self, since: Option<WatchToken>) -> Option<Changes> {
        if matches!(self.watching, Watching::Tree(_)) && self.catch_up().is_err() {
            self.watching = Watching::Lost;
        }
        if matches!(self.watching, Watching::Lost) || self.tree_started.elapsed() > RENEWAL_INTERVAL
        {
            self.start_afresh();
        }
        let Watching::Tree(tree) = &self.watching else { return None };
        Some(tree.changes(since))
    }

    /// Takes every event of a change that was made before now.
    fn catch_up(&mut self) -> io::Result<()> {
        self.markers += 1;
        let marker = self.dir.join(format!("marker-{}", self.markers));
        File::create(&marker)?;
        fs::remove_file(&marker)?;
        let deadline = Instant::now() + IO_TIMEOUT;
        while matches!(self.watching, Watching::Tree(_)) {
            let left = deadline.checked_duration_since(Instant::now());
            let message = left.and_then(|left| self.messages.recv_timeout(left).ok());
            match message.ok_or(io::ErrorKind::TimedOut)? {
                Message::Event(_, Ok(event)) if event.paths.contains(&marker) => break,
                message => self.take(message),
            }
        }
        Ok(())
    }

    fn start_afresh(&mut self) {
        // The old watches go first, since they count against the system's limit.
        self.watching = Watching::Refused;
        self.tree_number += 1;
        self.tree_started = Instant::now();
        let (number, sender) = (self.tree_number, self.sender.clone());
        let handler = move |event| drop(sender.send(Message::Event(number, event)));
        if let Ok(tree) = WatchedTree::new(&self.root, &self.unwatched, &self.dir, handler) {
            self.watching = Watching::Tree(Box::new(tree));
        }
    }
}

fn accept(listener: &UnixListener, dir: &Path, sender: &Sender<Message>) {
    for stream in listener.incoming().map_while(Result::ok) {
        let request = stream
            .set_read_timeout(Some(IO_TIMEOUT))
            .and_then(|()| stream.set_write_timeout(Some(IO_TIMEOUT)))
            .and_then(|()| wire::receive(&mut &stream));
        if let Ok(request) = request
            && socket::is_trusted(&stream, dir)
            && sender.send(Message::Request(request, stream)).is_err()
        {
            return;
        }
    }
}

pub(super) fn send(mut stream: &UnixStream, value: &impl Serialize) -> io::Result<()> {
    stream.write_all(&wire::message(value).map_err(io::Error::other)?)
}

fn identity(dir: &Path) -> io::Result<(u64, u64)> {
    fs::metadata(dir).map(|metadata| (metadata.dev(), metadata.ino()))
}
