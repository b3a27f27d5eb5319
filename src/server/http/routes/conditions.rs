//! Conditional requests and ranges on one file, as RFC 9110 has them.

use std::ops::{Bound, Range};

use axum::http::{HeaderMap, StatusCode, header};
use axum::response::Response;
use headers::{ETag, HeaderMapExt, IfMatch, IfNoneMatch, IfRange};

use crate::model::{FileInfo, FilePath};
use crate::server::http::call::{Call, IDEMPOTENCY_KEY};
use crate::server::http::failure::{Answer, json};

/// The headers of a route that changes one file.
pub(super) const HEADERS: &[&str] = &[IDEMPOTENCY_KEY, "If-Match", "If-None-Match"];

/// It includes the hash, because versions start again when a namespace is deleted and made again.
pub(super) fn etag(file: &FileInfo) -> Option<ETag> {
    let hash = file.hash.map(|hash| hash.to_string()).unwrap_or_default();
    format!("\"{}-{}\"", file.version, hash.get(..16).unwrap_or_default()).parse().ok()
}

pub(super) fn with_etag(mut response: Response, file: Option<&FileInfo>) -> Response {
    if let Some(tag) = file.and_then(etag) {
        response.headers_mut().typed_insert(tag);
    }
    response
}

pub(super) struct Conditions {
    if_match: Option<IfMatch>,
    if_none_match: Option<IfNoneMatch>,
}

impl Conditions {
    pub fn of(call: &Call) -> Answer<Self> {
        Ok(Self { if_match: call.typed_header()?, if_none_match: call.typed_header()? })
    }

    fn are_given(&self) -> bool {
        self.if_match.is_some() || self.if_none_match.is_some()
    }

    /// Whether `If-Match` passes.
    pub fn matches(&self, file: Option<&FileInfo>) -> bool {
        let Some(wanted) = &self.if_match else { return true };
        file.and_then(etag).is_some_and(|tag| wanted.precondition_passes(&tag))
    }

    /// Whether `If-None-Match` passes.
    pub fn differs(&self, file: Option<&FileInfo>) -> bool {
        let Some(unwanted) = &self.if_none_match else { return true };
        file.and_then(etag).is_none_or(|tag| unwanted.precondition_passes(&tag))
    }
}

/// Makes the request's conditions on `path` a part of its commit, so that no write comes between.
pub(super) fn bind(call: &Call, path: &str) -> Answer<()> {
    let (conditions, path) = (Conditions::of(call)?, FilePath::parse(path)?);
    if conditions.are_given() {
        let hold =
            move |file: Option<&FileInfo>| conditions.matches(file) && conditions.differs(file);
        call.preconditions.if_file(path, hold);
    }
    Ok(())
}

/// The answer to a change of one file: its step and new tag, or 412 if a condition failed.
pub(super) async fn answer(call: &Call, outcome: Answer<Option<FileInfo>>) -> Answer {
    match call.step(outcome).await {
        Ok(step) => Ok(with_etag(json(&step), step.file.as_ref())),
        Err(mut failure) => {
            if failure.kind == "conflict" && Conditions::of(call)?.are_given() {
                failure.status = StatusCode::PRECONDITION_FAILED;
            }
            Err(failure)
        }
    }
}

/// The bytes of `file` that `Range` asks for, which are empty if they lie past its end. `None`
/// means the whole file: the range is missing, malformed, in several parts or for another version.
pub(super) fn range(headers: &HeaderMap, file: &FileInfo) -> Option<Range<u64>> {
    if headers.contains_key(header::IF_RANGE)
        && headers.typed_get::<IfRange>()?.is_modified(etag(file).as_ref(), None)
    {
        return None;
    }
    let asked = headers.typed_get::<headers::Range>()?;
    let mut parts = asked.satisfiable_ranges(file.size);
    match (parts.next()?, parts.next()) {
        ((Bound::Included(first), Bound::Unbounded), None) => Some(first..file.size),
        ((Bound::Included(first), Bound::Included(last)), None) if first <= last => {
            Some(first..file.size.min(last.saturating_add(1)))
        }
        _ => None,
    }
}
