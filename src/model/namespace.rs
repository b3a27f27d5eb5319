//! A namespace's name.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Error, Result, limits, quoted};

const RESERVED: char = '\u{1}';

/// A namespace's name. It is opaque: names are compared whole, byte for byte.
///
/// Users' names hold no control characters, which leaves those free for Cairn's own.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Namespace(Arc<str>);

impl Namespace {
    pub fn parse(name: &str) -> Result<Self> {
        limits::NAMESPACE.check(name.len())?;
        if name.trim().is_empty() {
            return Err(Error::invalid("a namespace needs a name, such as 'thread:123'"));
        }
        if name.contains(char::is_control) {
            let name = quoted(name);
            return Err(Error::invalid(format!("the namespace {name} holds a control character")));
        }
        Ok(Self(name.into()))
    }

    /// One of Cairn's own.
    pub fn reserved(name: &str) -> Self {
        Self(format!("{RESERVED}{name}").into())
    }

    pub fn is_reserved(&self) -> bool {
        self.0.starts_with(RESERVED)
    }

    /// The user's namespace that one of Cairn's own is kept for. Such a one is named `KIND:OWNER`.
    pub fn owner(&self) -> Option<Self> {
        Some(Self(self.0.strip_prefix(RESERVED)?.split_once(':')?.1.into()))
    }

    /// For a name that storage gave, or a bound among names.
    pub fn unchecked(name: &str) -> Self {
        Self(name.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Namespace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&quoted(&self.0))
    }
}
