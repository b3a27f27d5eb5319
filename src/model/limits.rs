//! Every size limit, and the one refusal that names it. `docs/reference/limits.md` lists them.

use super::{Error, ErrorKind, Result};

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;

pub(crate) const PATH: Limit = Limit::bytes("a path", 4096);
pub(crate) const NAME: Limit = Limit::bytes("one name in a path", 255);
pub(crate) const DEPTH: Limit = Limit::count("a path", 256, "levels");
pub(crate) const SYMLINK_HOPS: Limit = Limit::count("a path", 40, "symlinks");
pub(crate) const NAMESPACE: Limit = Limit::bytes("a namespace's name", 512);
pub(crate) const LABEL: Limit = Limit::bytes("an actor, turn, checkpoint, kind or MIME type", 512);
pub(crate) const MESSAGE: Limit = Limit::bytes("a step's message or command line", 64 * KIB);
pub(crate) const METADATA: Limit = Limit::bytes("a file's metadata", 64 * KIB);
pub(crate) const FILE: Limit = Limit::bytes("a file", 16 * GIB);
pub(crate) const TEXT: Limit = Limit::bytes("a text to edit or diff", 256 * MIB);
pub(crate) const ROWS: Limit = Limit::count("a text to edit by lines", 4_000_000, "lines");
pub(crate) const PATCH: Limit = Limit::bytes("a patch", 8 * MIB);
pub(crate) const PATCH_PARTS: Limit = Limit::count("a patch", 2000, "files and hunks");
pub(crate) const BLAME: Limit = Limit::count("a text to blame", 1_000_000, "lines");
pub(crate) const LINE: Limit = Limit::bytes("one line to search", 256 * MIB);
pub(crate) const RANKED: Limit = Limit::bytes("a text for ranked search", 2 * MIB);
pub(crate) const REQUEST: Limit = Limit::bytes("one tool call or JSON request", 64 * MIB);
pub(crate) const PROCESSES: Limit = Limit::count("one program", 256, "background processes");
pub(crate) const NAMESPACE_PROCESSES: Limit =
    Limit::count("a namespace", 16, "background processes");
pub(crate) const CONFIG: Limit = Limit::bytes("a configuration file", MIB);
/// The TypeScript SDK closes the connection on a message over 10 MiB.
#[cfg(feature = "mcp")]
pub(crate) const RESOURCE_ANSWER: Limit =
    Limit::bytes("an MCP resource, once it is encoded as JSON,", 9 * MIB);
#[cfg(feature = "mcp")]
pub(crate) const RESOURCE: Limit = Limit::bytes("a file read as an MCP resource", 8 * MIB);
#[cfg(feature = "mcp")]
pub(crate) const SUBSCRIPTIONS: Limit = Limit::count("a subscription", 1024, "resources");
pub(crate) const PATTERN: Limit = Limit::bytes("a pattern", 16 * KIB);
pub(crate) const COMPILED_REGEX: Limit = Limit::bytes("a compiled regex", 32 * MIB);
pub(crate) const GLOB_NESTING: Limit = Limit::count("a glob", 32, "nested braces");
pub(crate) const ARCHIVE: Limit =
    Limit::bytes("an archive to unpack, or all that it holds", 4 * GIB);
pub(crate) const ARCHIVE_FILES: Limit = Limit::count("an archive to unpack", 100_000, "entries");
pub(crate) const ARCHIVE_NAMES: Limit = Limit::bytes("all the names in an archive", 16 * MIB);
pub(crate) const PACKED_FILES: Limit = Limit::count("an archive to make", 250_000, "entries");
pub(crate) const ROW: Limit = Limit::bytes("one row of a table", MIB);
pub(crate) const HEADER_ROW: Limit = Limit::count("the place of a table's header", 1000, "rows");

#[cfg(feature = "documents")]
pub(crate) use documents::*;

#[cfg(feature = "documents")]
mod documents {
    use super::{Limit, MIB};

    pub const PDF: Limit = Limit::bytes("a PDF to read", 256 * MIB);
    pub const PDF_STREAM: Limit = Limit::bytes("one unpacked page or part of a PDF", 32 * MIB);
    pub const UNPACKED: Limit = Limit::bytes("an unpacked document", 512 * MIB);
    pub const DOCUMENT_TEXT: Limit = Limit::bytes("the text of a document", 64 * MIB);
    pub const DOCUMENT_PART: Limit =
        Limit::bytes("one part of an Office file, or a workbook's values", 128 * MIB);
    pub const DOCUMENT_NESTING: Limit = Limit::count("the XML of a document", 128, "levels");
    pub const DOCUMENT_NODES: Limit =
        Limit::count("one table, slide or part of a document", 2_000_000, "XML elements");
    pub const CELLS: Limit =
        Limit::count("an XLS or ODS workbook, or a document's table", 8_000_000, "cells");
    pub const PDF_OPERANDS: Limit =
        Limit::count("a PDF's drawing", 131_072, "saved states, or glyphs in one operator");
    pub const PDF_DEEP_FORMS: Limit =
        Limit::count("a PDF whose drawings repeat each other", 1024, "deeply nested forms");
    pub const ARCHIVE_ENTRIES: Limit = Limit::count("a workbook", 10_000, "parts");
    pub const COLUMNS: Limit = Limit::count("a sheet", 16_384, "columns");
}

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

    pub const fn count(subject: &'static str, most: u64, unit: &'static str) -> Self {
        Self { subject, most, unit }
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
