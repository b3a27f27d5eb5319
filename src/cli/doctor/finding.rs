//! What one check found.

use serde::Serialize;

use crate::Error;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(in crate::cli) enum Status {
    Ok,
    /// The check does not apply here.
    Skipped,
    /// Cairn works, but something is missing, slow or at risk.
    Warning,
    /// Changes are not being saved, or may be lost.
    Problem,
}

#[derive(Serialize)]
pub(in crate::cli) struct Finding {
    pub check: &'static str,
    pub status: Status,
    pub message: String,
    /// Every warning and problem has one.
    pub cure: Option<String>,
}

impl Finding {
    pub(super) fn ok(check: &'static str, message: impl Into<String>) -> Self {
        Self { check, status: Status::Ok, message: message.into(), cure: None }
    }

    pub(super) fn skipped(check: &'static str, message: impl Into<String>) -> Self {
        Self { status: Status::Skipped, ..Self::ok(check, message) }
    }

    pub(super) fn warning(
        check: &'static str,
        message: impl Into<String>,
        cure: impl Into<String>,
    ) -> Self {
        Self { status: Status::Warning, cure: Some(cure.into()), ..Self::ok(check, message) }
    }

    pub(super) fn problem(
        check: &'static str,
        message: impl Into<String>,
        cure: impl Into<String>,
    ) -> Self {
        Self { status: Status::Problem, ..Self::warning(check, message, cure) }
    }

    /// A problem whose cure is the error's hint, or `cure` if it has none.
    pub(super) fn of_error(check: &'static str, error: &Error, cure: &str) -> Self {
        Self::problem(check, error.statement(), error.hint().unwrap_or(cure))
    }
}
