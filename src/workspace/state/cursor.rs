//! A place in a namespace's log, from which a watch resumes.

use std::fmt;
use std::str::FromStr;

use super::ancestry::Ancestry;
use super::log::Log;
use crate::model::{Error, ErrorKind, Operation, Result, quoted};

/// A place in one namespace's log. It prints as text that can be kept and parsed again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Cursor {
    incarnation: u64,
    /// The last record passed. At 0 the namespace did not exist, so any incarnation continues it.
    seq: u64,
    /// That record's checksum. It is 0, and is not checked, in a cursor that Cairn 0.1 gave out.
    checksum: u64,
}

impl Cursor {
    /// The place after the record with the number `seq` and `checksum`.
    pub(in crate::workspace) fn after(log: &Log, seq: u64, checksum: u64) -> Self {
        Self { incarnation: log.head.map_or(0, |head| head.incarnation), seq, checksum }
    }

    /// Whether no record of `log` follows this place.
    pub(in crate::workspace) fn is_at_end_of(self, log: &Log) -> bool {
        self.seq == log.last()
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
        if self.checksum != 0 && log.ancestry(self.seq, self.checksum)? == Ancestry::Diverged {
            return refuse("the store lost the record that it follows");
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
        match self {
            Self { incarnation, seq, checksum: 0 } => write!(f, "{incarnation:016x}-{seq}"),
            Self { incarnation, seq, checksum } => {
                write!(f, "{incarnation:016x}{checksum:016x}-{seq}")
            }
        }
    }
}

impl FromStr for Cursor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parsed = text.split_once('-').and_then(|(history, seq)| {
            let (incarnation, checksum) = history.split_at_checked(16)?;
            let checksum = if checksum.is_empty() { "0" } else { checksum };
            let checksum = u64::from_str_radix(checksum, 16).ok()?;
            let incarnation = u64::from_str_radix(incarnation, 16).ok()?;
            Some(Self { incarnation, seq: seq.parse().ok()?, checksum })
        });
        parsed.filter(|cursor| cursor.to_string() == text).ok_or_else(|| {
            Error::invalid(format!("{} is not a cursor; give one from a watch", quoted(text)))
        })
    }
}
