//! Lets concurrent callers share one piece of work, done on the thread of one of them.

use std::sync::mpsc::{SyncSender, sync_channel};

use parking_lot::Mutex;

pub(super) struct Group<Request, Answer> {
    queue: Mutex<Queue<Request, Answer>>,
}

struct Queue<Request, Answer> {
    has_leader: bool,
    waiting: Vec<(Request, SyncSender<Signal<Answer>>)>,
}

enum Signal<Answer> {
    Lead,
    Done(Answer),
}

impl<Request, Answer> Group<Request, Answer> {
    pub fn new() -> Self {
        Self { queue: Mutex::new(Queue { has_leader: false, waiting: Vec::new() }) }
    }

    /// Has `request` served, along with all others that are waiting, by one caller's `serve`,
    /// which answers them in order. `None` if that caller panicked.
    pub fn submit(
        &self,
        request: Request,
        serve: impl FnOnce(Vec<Request>) -> Vec<Answer>,
    ) -> Option<Answer> {
        let (sender, receiver) = sync_channel(1);
        let follows = {
            let mut queue = self.queue.lock();
            queue.waiting.push((request, sender));
            std::mem::replace(&mut queue.has_leader, true)
        };
        if follows && let Signal::Done(answer) = receiver.recv().ok()? {
            return Some(answer);
        }
        let handover = Handover(self);
        let waiting = std::mem::take(&mut self.queue.lock().waiting);
        let (requests, senders): (Vec<_>, Vec<_>) = waiting.into_iter().unzip();
        let answers = serve(requests);
        // The next group's sync can start while this one's callers are being woken.
        drop(handover);
        for (sender, answer) in senders.into_iter().zip(answers) {
            let _ = sender.send(Signal::Done(answer));
        }
        match receiver.recv().ok()? {
            Signal::Done(answer) => Some(answer),
            Signal::Lead => None,
        }
    }
}

/// Passes the lead on when the leader is done, even if it panicked.
struct Handover<'a, Request, Answer>(&'a Group<Request, Answer>);

impl<Request, Answer> Drop for Handover<'_, Request, Answer> {
    fn drop(&mut self) {
        let mut queue = self.0.queue.lock();
        let next = queue.waiting.first();
        queue.has_leader = next.is_some_and(|(_, sender)| sender.send(Signal::Lead).is_ok());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn those_who_waited_are_served_together_even_after_a_panic() {
        let group = &Group::<u32, (u32, usize)>::new();
        let serve = |all: Vec<u32>| all.iter().map(|request| (*request, all.len())).collect();
        std::thread::scope(|scope| {
            let mut followers = Vec::new();
            let stall = |_| {
                followers.extend((1..=5).map(|n| scope.spawn(move || group.submit(n, serve))));
                while group.queue.lock().waiting.len() < 5 {
                    std::thread::yield_now();
                }
                panic!("the leader fails");
            };
            let led = std::panic::AssertUnwindSafe(|| group.submit(0, stall));
            assert!(std::panic::catch_unwind(led).is_err());
            for (n, follower) in (1..).zip(followers) {
                assert_eq!(follower.join().unwrap(), Some((n, 5)));
            }
        });
    }
}
