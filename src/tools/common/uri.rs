//! The `cairn://` addresses of files: the toolset's prefix, then the path.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const IN_HOST: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
const IN_PATH: &AsciiSet = &IN_HOST.remove(b'/').remove(b'~');

/// What the addresses of a toolset's files start with.
pub(in crate::tools) fn base(prefix: Option<&str>) -> String {
    format!("cairn://{}", utf8_percent_encode(prefix.unwrap_or_default(), IN_HOST))
}

pub(crate) fn of(base: &str, path: &str) -> String {
    format!("{base}{}", utf8_percent_encode(path, IN_PATH))
}

/// The path that `uri` names, if it starts with `base`.
#[cfg(feature = "mcp")]
pub(crate) fn path(base: &str, uri: &str) -> Option<String> {
    let path = uri.strip_prefix(base).filter(|path| path.starts_with('/'))?;
    Some(percent_encoding::percent_decode_str(path).decode_utf8().ok()?.into_owned())
}
