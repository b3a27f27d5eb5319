//! A place in a namespace's log, from which a watch resumes.

use std::fmt;
use std::str::FromStr;

use super::log::Log;
use crate::model::{Error, ErrorKind, Operation, Result, quoted};

/// A place in one namespace's log. It prints as text that can be kept and parsed again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Cursor {
    incarnation: u64,
    /// The last record passed. At 0 the namespace did not exist, so any incarnation continues it.
    seq: u64,
}

impl Cursor {
    /// The place after record `seq`.
    pub(in crate::workspace) fn after(log: &Log, seq: u64) -> Self {
        Self { incarnation: log.head.map_or(0, |head| head.incarnation), seq }
    }

    /// The number of the first record to come, if `log` still has all that follows this place.
    pub(in crate::workspace) fn next_in(self, log: &Log) -> Result<u64> {
        let refuse = |why: &str| {
            let message = format!(
                "cannot watch {} from cursor {self}: {why}; read its files again and watch from now",
                quoted(log.namespace.as_str())
            );
            Err(Error::new(ErrorKind::NotFound, message))
        };
        if self.seq != 0 && log.head.is_none_or(|head| head.incarnation != self.incarnation) {
            return refuse("the namespace was deleted, or the cursor is another's");
        }
        if self.seq > log.last() {
            return refuse("the log ends before it");
        }
        let first = log.first();
        if self.seq >= first {
            return Ok(self.seq.saturating_add(1));
        }
        let has_gap = self.seq != 0 && self.seq + 1 < first;
        if has_gap || (log.holds(first) && matches!(log.get(first)?.op, Operation::Prune)) {
            return refuse("records after it were pruned");
        }
        Ok(first)
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}-{}", self.incarnation, self.seq)
    }
}

impl FromStr for Cursor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parsed = text.split_once('-').and_then(|(incarnation, seq)| {
            let incarnation = u64::from_str_radix(incarnation, 16).ok()?;
            Some(Self { incarnation, seq: seq.parse().ok()? })
        });
        parsed.filter(|cursor| cursor.to_string() == text).ok_or_else(|| {
            Error::invalid(format!("{} is not a cursor; give one from a watch", quoted(text)))
        })
    }
}
