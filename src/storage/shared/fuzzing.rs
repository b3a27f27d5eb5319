//! Checks of socket messages.

use bytes::Bytes;

use super::wire::{Request, message, receive};
use crate::model::Result;
use crate::storage::{MemoryStorage, Outcome, Storage};

/// Answers each request in `stream`. A request survives being sent again, a part of one is never
/// taken for a whole, and a commit's answer says what it did.
pub fn check_messages(mut stream: &[u8]) {
    let storage = MemoryStorage::default();
    while let Ok(request) = receive::<Request>(&mut stream) {
        let sent = message(&request).unwrap();
        assert!(receive::<Request>(&mut &sent[..sent.len() - 1]).is_err());
        let again: Request = receive(&mut &sent[..]).unwrap();
        assert_eq!(again, request);
        let before = match &request {
            Request::Commit(commit) => storage.head(&commit.namespace).unwrap(),
            _ => None,
        };
        if again == Request::Subscribe {
            return;
        }
        let answer = again.answer(&storage).unwrap();
        match request {
            Request::Commit(commit) => {
                let outcome: Result<Outcome> = receive(&mut &answer[..]).unwrap();
                let head = if outcome == Ok(Outcome::Committed) { commit.head } else { before };
                assert_eq!(storage.head(&commit.namespace).unwrap(), head);
            }
            Request::GetBlobs(keys) => {
                let blobs: Result<Vec<Result<Option<Bytes>>>> = receive(&mut &answer[..]).unwrap();
                assert_eq!(blobs, storage.get_blobs(&keys));
            }
            _ => {}
        }
    }
}
