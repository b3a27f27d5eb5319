//! Entity tags and ranges, as RFC 9110 has them.

use std::ops::Range;

use crate::model::FileInfo;
use crate::server::http::call::Call;
use crate::server::http::failure::Answer;

/// The hash is in it because a namespace that is made again numbers its versions again.
pub(super) fn etag(file: &FileInfo) -> String {
    let hash = file.hash.map(|hash| hash.to_string()).unwrap_or_default();
    format!("\"{}-{}\"", file.version, hash.get(..16).unwrap_or_default())
}

pub(super) struct Conditions {
    if_match: Option<String>,
    if_none_match: Option<String>,
}

impl Conditions {
    pub fn of(call: &Call) -> Answer<Self> {
        let list = |name: &str| -> Answer<_> {
            let lines = call.request.headers.get_all(name).iter();
            let lines: Vec<_> = lines.filter_map(|line| line.to_str().ok()).collect();
            Ok(call.header(name)?.map(|_| lines.join(",")))
        };
        Ok(Self { if_match: list("If-Match")?, if_none_match: list("If-None-Match")? })
    }

    pub fn are_given(&self) -> bool {
        self.if_match.is_some() || self.if_none_match.is_some()
    }

    /// Whether `If-Match` passes. A weak tag never does.
    pub fn matches(&self, file: Option<&FileInfo>) -> bool {
        self.if_match.as_deref().is_none_or(|tags| lists(tags, file))
    }

    /// Whether `If-None-Match` passes.
    pub fn differs(&self, file: Option<&FileInfo>) -> bool {
        self.if_none_match.as_deref().is_none_or(|tags| !lists(&tags.replace("W/", ""), file))
    }
}

fn lists(tags: &str, file: Option<&FileInfo>) -> bool {
    let own = file.map(etag);
    own.is_some_and(|own| tags.split(',').map(str::trim).any(|tag| tag == "*" || tag == own))
}

/// The bytes that a `Range` asks for: empty if none exist. One that is malformed or has several
/// parts is ignored.
pub(super) fn range(header: &str, size: u64) -> Option<Range<u64>> {
    let number = |digits: &str| {
        let is_number = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
        is_number.then(|| digits.parse().unwrap_or(u64::MAX))
    };
    match header.strip_prefix("bytes=")?.trim().split_once('-')? {
        ("", length) => Some(size.saturating_sub(number(length)?)..size),
        (first, "") => Some(number(first)?..size),
        (first, last) => {
            let (first, last) = (number(first)?, number(last)?);
            (first <= last).then(|| first..size.min(last.saturating_add(1)))
        }
    }
}
