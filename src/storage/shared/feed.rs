//! Notices on their way from the owner to its guests, over one connection for each guest.
//!
//! After the answer to `Subscribe`, each message names a namespace that may have changed; `None`
//! means all of them. So does the end of the connection, so hanging up on a guest loses nothing.

use std::io::{self, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::socket::spawn;
use super::wire;
use crate::model::{Namespace, Result};
use crate::storage::{Notices, Subscription};

/// The longest that a commit waits, once, for a guest that has stopped reading.
const SEND_TIMEOUT: Duration = Duration::from_millis(1);

/// The owner's end: its own subscriptions, and the guests that have any.
#[derive(Default)]
pub(super) struct Subscribers {
    pub own: Notices,
    guests: Mutex<Vec<Arc<UnixStream>>>,
}

impl Subscribers {
    pub fn announce(&self, moved: Option<&Namespace>) {
        self.own.announce(moved);
        let mut guests = self.guests.lock();
        if guests.is_empty() {
            return;
        }
        let notice = wire::message(&moved);
        guests.retain(|guest| {
            let sent = notice.as_ref().is_ok_and(|notice| (&**guest).write_all(notice).is_ok());
            if !sent {
                let _ = guest.shutdown(Shutdown::Both);
            }
            sent
        });
    }

    /// Answers `Subscribe`, and has notices sent to `guest` until the connection ends.
    pub fn serve(&self, guest: &Arc<UnixStream>) -> io::Result<()> {
        let answer = wire::message(&Result::<()>::Ok(())).map_err(io::Error::other)?;
        guest.set_write_timeout(Some(SEND_TIMEOUT))?;
        let mut guests = self.guests.lock();
        (&**guest).write_all(&answer)?;
        guests.push(guest.clone());
        drop(guests);
        let ended = (&**guest).read_exact(&mut [0]);
        self.guests.lock().retain(|other| !Arc::ptr_eq(other, guest));
        ended
    }
}

/// A guest's end. One thread reads it for all of the process's subscriptions.
pub(super) struct Feed {
    stream: Arc<UnixStream>,
    /// `None` once the connection has ended.
    notices: Arc<Mutex<Option<Notices>>>,
}

impl Feed {
    pub fn start(mut stream: UnixStream) -> io::Result<Self> {
        stream.write_all(&wire::message(&wire::Request::Subscribe).map_err(io::Error::other)?)?;
        wire::receive::<Result<()>>(&mut stream)?.map_err(io::Error::other)?;
        stream.set_read_timeout(None)?;
        let notices = Arc::new(Mutex::new(Some(Notices::default())));
        let feed = Self { stream: Arc::new(stream), notices: notices.clone() };
        let stream = feed.stream.clone();
        spawn(move || {
            let mut reader = BufReader::new(&*stream);
            while let Ok(moved) = wire::receive::<Option<Namespace>>(&mut reader) {
                if let Some(notices) = &*notices.lock() {
                    notices.announce(moved.as_ref());
                }
            }
            *notices.lock() = None;
        })?;
        Ok(feed)
    }

    /// `None` if the connection has ended.
    pub fn subscribe(&self, namespace: &Namespace) -> Option<Subscription> {
        Some(self.notices.lock().as_ref()?.subscribe(namespace))
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        let _ = self.stream.shutdown(Shutdown::Both);
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;
    use crate::storage::contract::name;

    #[test]
    fn a_guest_that_stops_reading_is_hung_up_on() {
        let (subscribers, (near, mut far)) = (Subscribers::default(), UnixStream::pair().unwrap());
        std::thread::scope(|scope| {
            scope.spawn(|| subscribers.serve(&Arc::new(near)));
            wire::receive::<Result<()>>(&mut far).unwrap().unwrap();
            while !subscribers.guests.lock().is_empty() {
                subscribers.announce(Some(&name("n")));
            }
        });
        assert!(far.read_to_end(&mut Vec::new()).unwrap() > 0);
    }

    #[test]
    fn a_notice_wakes_only_its_namespace() {
        let subscribers = Subscribers::default();
        let [moved, still, later] = ["a", "b", "b"].map(|n| subscribers.own.subscribe(&name(n)));
        subscribers.announce(Some(&name("a")));
        assert!(moved.notice().now_or_never().is_some());
        assert!(still.notice().now_or_never().is_none());
        subscribers.announce(None);
        assert!(later.notice().now_or_never().is_some());
    }
}
