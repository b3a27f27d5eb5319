//! Errors as HTTP responses.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;

use super::wire::Question;
use crate::model::{Error, ErrorKind};

pub(super) type Answer<T = Response> = Result<T, Failure>;

/// Why a request failed.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub(super) struct Failure {
    #[serde(skip)]
    pub status: StatusCode,
    /// Such as `not_found` or `conflict`. More kinds may come.
    pub kind: String,
    /// The cause, and what to do.
    message: String,
    /// The files in conflict or affected, if any.
    paths: Vec<String>,
    /// The facts behind the message, for the failures that have any: an object with one key.
    #[serde(skip_serializing_if = "Option::is_none")]
    detail: Option<Box<serde_json::Value>>,
    /// What to do next. The message ends with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<Box<str>>,
    /// Present if the change may have been made all the same.
    #[serde(skip_serializing_if = "Option::is_none")]
    in_doubt: Option<bool>,
    /// Present if the kind is `needs_approval`.
    #[serde(skip_serializing_if = "Option::is_none")]
    question: Option<Box<Question>>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct ErrorBody {
    pub error: Failure,
}

impl Failure {
    pub fn new(status: StatusCode, kind: &str, message: impl Into<String>) -> Self {
        let (kind, message) = (kind.to_owned(), message.into());
        let (paths, detail, hint, in_doubt, question) = Default::default();
        Self { status, kind, message, paths, detail, hint, in_doubt, question }
    }

    pub fn needs_approval(question: Question) -> Self {
        let why = question.reasons.join("; ");
        let message = format!("this call needs approval ({why}); nothing changed");
        let question = Some(Box::new(question));
        Self { question, ..Self::new(StatusCode::CONFLICT, "needs_approval", message) }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Error::invalid(message).into()
    }

    pub fn forbidden(message: impl Into<String>) -> Self {
        Error::new(ErrorKind::PermissionDenied, message).into()
    }

    pub fn unauthenticated(message: &str) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, "unauthenticated", message)
    }

    pub fn invalid_token() -> Self {
        Self::unauthenticated("the token is unknown, revoked or expired")
    }

    pub fn prefixed(mut self, prefix: &str) -> Self {
        self.message.insert_str(0, prefix);
        self
    }

    pub fn busy(status: StatusCode, limit: impl std::fmt::Display) -> Self {
        Self::new(status, "busy", format!("{limit}; try again shortly"))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        use ErrorKind::*;
        let status = match error.kind() {
            InvalidInput => StatusCode::BAD_REQUEST,
            PermissionDenied => StatusCode::FORBIDDEN,
            NotFound => StatusCode::NOT_FOUND,
            AlreadyExists | NotADirectory | IsADirectory | DirectoryNotEmpty | NoMatch
            | AmbiguousMatch | NotText | Conflict | NothingToUndo | Cancelled => {
                StatusCode::CONFLICT
            }
            LimitExceeded => StatusCode::PAYLOAD_TOO_LARGE,
            Unsupported => StatusCode::UNPROCESSABLE_ENTITY,
            Io | Damaged => StatusCode::INTERNAL_SERVER_ERROR,
            Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            StorageFull => StatusCode::INSUFFICIENT_STORAGE,
        };
        Self {
            paths: error.paths().to_vec(),
            detail: error.detail().map(|detail| Box::new(serde_json::json!(detail))),
            hint: error.hint().map(Box::from),
            in_doubt: error.is_in_doubt().then_some(true),
            ..Self::new(status, &error.kind().name(), error.to_string())
        }
    }
}

/// Marks a response as a failure's, for the audit log.
#[derive(Clone)]
pub(super) struct FailureKind(pub String);

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let advice = match self.status {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                Some((header::RETRY_AFTER, "1"))
            }
            _ => None,
        };
        let kind = FailureKind(self.kind.clone());
        let mut response = (self.status, json(&ErrorBody { error: self })).into_response();
        let advice = advice.map(|(name, value)| (name, HeaderValue::from_static(value)));
        response.headers_mut().extend(advice);
        response.extensions_mut().insert(kind);
        response
    }
}

pub(super) fn json(value: &impl Serialize) -> Response {
    match serde_json::to_vec(value) {
        Ok(bytes) => ([(header::CONTENT_TYPE, "application/json")], bytes).into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}
