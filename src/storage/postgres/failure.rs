//! Sorts PostgreSQL's errors by what the caller may do about them.

use crate::model::{Error, ErrorKind};

/// One failed attempt.
pub(super) struct Failure {
    pub error: Error,
    pub is_transient: bool,
    /// The statement may have been carried out.
    pub is_in_doubt: bool,
    /// The store lacks the function that was called, so its format is not the present one.
    pub is_other_format: bool,
}

impl Failure {
    pub fn permanent(error: Error) -> Self {
        Self { error, is_transient: false, is_in_doubt: false, is_other_format: false }
    }

    pub fn transient(why: &str) -> Self {
        Self { is_transient: true, ..Self::permanent(unavailable(why)) }
    }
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
            return Self { is_transient, is_in_doubt: true, ..Self::transient(&causes(&error)) };
        };
        let code = refusal.code().code();
        // The connection or the server ended, perhaps after the commit.
        let is_in_doubt = code.starts_with("08") || code.starts_with("57P");
        // A deadlock, `lock_timeout`, too many connections, or a primary that has become a standby.
        let is_transient =
            is_in_doubt || code.starts_with("40") || matches!(code, "55P03" | "53300" | "25006");
        let error = match code {
            "53100" => Error::new(ErrorKind::StorageFull, "its disk is full; free some space"),
            "42501" => Error::new(ErrorKind::PermissionDenied, refusal.message()),
            // The detail is left out: it may quote a row.
            _ => unavailable(refusal.message()),
        };
        Self { error, is_transient, is_in_doubt, is_other_format: code == "42883" }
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

pub(super) fn interrupted() -> Error {
    Error::new(ErrorKind::Unavailable, "a call to the store was interrupted; try again")
}
