//! Every size limit, and the one refusal that names it. `docs/limits.md` lists them.

use super::{Error, ErrorKind, Result};

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;

pub(crate) const PATH: Limit = Limit::bytes("a path", 4096);
pub(crate) const NAME: Limit = Limit::bytes("one name in a path", 255);
pub(crate) const DEPTH: Limit = Limit { subject: "a path", most: 256, unit: "levels" };
pub(crate) const SYMLINK_HOPS: Limit = Limit { subject: "a path", most: 40, unit: "symlinks" };
pub(crate) const NAMESPACE: Limit = Limit::bytes("a namespace's name", 512);
pub(crate) const LABEL: Limit = Limit::bytes("an actor, turn, checkpoint, kind or MIME type", 512);
pub(crate) const METADATA: Limit = Limit::bytes("a file's metadata", 64 * KIB);
pub(crate) const FILE: Limit = Limit::bytes("a file", 16 * GIB);
pub(crate) const TEXT: Limit = Limit::bytes("a text to edit or diff", 256 * MIB);
pub(crate) const LINE: Limit = Limit::bytes("one line to search", 256 * MIB);
pub(crate) const RANKED: Limit = Limit::bytes("a text for ranked search", 2 * MIB);
pub(crate) const REQUEST: Limit = Limit::bytes("one tool call or JSON request", 64 * MIB);
#[cfg(feature = "cli")]
pub(crate) const CONFIG: Limit = Limit::bytes("a configuration file", MIB);
pub(crate) const PATTERN: Limit = Limit::bytes("a pattern", 16 * KIB);
pub(crate) const COMPILED_REGEX: Limit = Limit::bytes("a compiled regex", 32 * MIB);
pub(crate) const GLOB_NESTING: Limit = Limit { subject: "a glob", most: 32, unit: "nested braces" };

#[derive(Debug, Clone, Copy)]
pub(crate) struct Limit {
    subject: &'static str,
    pub most: u64,
    unit: &'static str,
}

impl Limit {
    pub const fn bytes(subject: &'static str, most: u64) -> Self {
        Self { subject, most, unit: "bytes" }
    }

    pub fn check(self, amount: impl TryInto<u64>) -> Result<()> {
        match amount.try_into() {
            Ok(amount) if amount <= self.most => Ok(()),
            _ => Err(self.exceeded()),
        }
    }

    pub fn exceeded(self) -> Error {
        let Self { subject, most, unit } = self;
        let amount = match most {
            _ if unit == "bytes" && most >= GIB && most % GIB == 0 => format!("{} GiB", most / GIB),
            _ if unit == "bytes" && most >= MIB && most % MIB == 0 => format!("{} MiB", most / MIB),
            _ => format!("{most} {unit}"),
        };
        Error::new(ErrorKind::LimitExceeded, format!("the limit for {subject} is {amount}"))
    }
}
