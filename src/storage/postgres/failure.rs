//! Sorts PostgreSQL's errors by what the caller may do about them.

use crate::model::{Error, ErrorKind};

/// One failed attempt.
pub(super) struct Failure {
    pub error: Error,
    pub is_transient: bool,
    /// The statement may have been carried out.
    pub is_in_doubt: bool,
}

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        let Some(refusal) = error.as_db_error() else {
            let cause =
                std::error::Error::source(&error).and_then(|e| e.downcast_ref::<std::io::Error>());
            // rustls reports a bad certificate as invalid data.
            let is_network =
                cause.is_some_and(|cause| cause.kind() != std::io::ErrorKind::InvalidData);
            let is_transient = error.is_closed() || is_network;
            return Self { error: unavailable(&causes(&error)), is_transient, is_in_doubt: true };
        };
        let code = refusal.code().code();
        // The connection or the server ended, perhaps after the commit.
        let is_in_doubt = code.starts_with("08") || code.starts_with("57P");
        // A deadlock, too many connections, or a primary that has become a standby.
        let is_transient =
            is_in_doubt || code.starts_with("40") || matches!(code, "53300" | "25006");
        let error = match code {
            "53100" => Error::new(ErrorKind::StorageFull, "its disk is full; free some space"),
            // The detail is left out: it may quote a row.
            _ => unavailable(refusal.message()),
        };
        Self { error, is_transient, is_in_doubt }
    }
}

/// An error with all that led to it.
pub(super) fn causes(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()) {
        let cause = cause.to_string();
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}

pub(super) fn unavailable(why: &str) -> Error {
    Error::new(ErrorKind::Unavailable, why)
}

pub(super) fn closed() -> Error {
    Error::new(ErrorKind::Unavailable, "a call to the store was interrupted; try again")
}
