//! Limits on what a namespace may hold.

use std::collections::HashMap;

use serde::Deserialize;

use crate::model::{Error, ErrorKind, FilePath, Result};
use crate::workspace::Draft;
use crate::workspace::plan::{Key, Settings, optional_size};
use crate::workspace::state::snapshot::Snapshot;

/// Limits on a namespace's present files, by their sizes before any compression or sharing.
///
/// A limit may be reached exactly. A namespace that is past one can still take any step that does
/// not add to the excess.
///
/// ```
/// use cairnfs::{ErrorKind, Quota, Store};
///
/// # #[tokio::main] async fn main() -> cairnfs::Result<()> {
/// let files = Store::memory().with_quota(Quota::new().file_bytes(4)).workspace("guest")?;
/// assert_eq!(files.write("/a", "12345").await.unwrap_err().kind(), ErrorKind::LimitExceeded);
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct Quota {
    #[serde(deserialize_with = "optional_size")]
    file_bytes: Option<u64>,
    #[serde(deserialize_with = "optional_size")]
    namespace_bytes: Option<u64>,
    files: Option<u64>,
}

impl Quota {
    /// No limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// The size of one file.
    pub fn file_bytes(mut self, bytes: u64) -> Self {
        self.file_bytes = Some(bytes);
        self
    }

    /// The sum of the files' sizes.
    pub fn namespace_bytes(mut self, bytes: u64) -> Self {
        self.namespace_bytes = Some(bytes);
        self
    }

    /// The number of files and symlinks.
    pub fn files(mut self, count: u64) -> Self {
        self.files = Some(count);
        self
    }

    pub(in crate::workspace) fn overridden_by(self, stored: &Settings) -> Self {
        Self {
            file_bytes: stored.number(Key::FILE_BYTES, self.file_bytes),
            namespace_bytes: stored.number(Key::NAMESPACE_BYTES, self.namespace_bytes),
            files: stored.number(Key::FILES, self.files),
        }
    }

    /// Whether [`check`](Self::check) looks at each change, and not only at the totals.
    pub(in crate::workspace) fn limits_each_file(&self) -> bool {
        self.file_bytes.is_some()
    }

    pub(in crate::workspace) fn check(&self, draft: &Draft) -> Result<()> {
        if self.limits_each_file() {
            // By id too, so that a file that is too large can still be renamed.
            let before = draft.touched.values().filter_map(|touched| touched.before.as_ref());
            let sizes: HashMap<_, _> = before.map(|entry| (entry.id, entry.size)).collect();
            for (path, touched) in &draft.touched {
                let Some(after) = &touched.after else { continue };
                let here = touched.before.as_ref().map(|before| before.size);
                let before = here.max(sizes.get(&after.id).copied()).unwrap_or(0);
                self.check_file(path, before, after.size)?;
            }
        }
        let (before, after) = (draft.base.files.totals(), draft.files.totals());
        self.check_count(before.0, after.0)?;
        self.check_bytes(before.1, after.1)
    }

    /// Indexed text must fit in the room that the files and the other indexed texts leave.
    pub(in crate::workspace) fn check_indexed(
        &self,
        base: &Snapshot,
        path: &FilePath,
        size: u64,
    ) -> Result<()> {
        if *self == Self::new() {
            return Ok(());
        }
        let (texts, (files, bytes)) = (base.indexed_texts()?, base.files.totals());
        let count = files + texts.len() as u64;
        let total = texts.values().fold(bytes, |total, text| total.saturating_add(text.size));
        let old = texts.get(path).map_or(0, |text| text.size);
        self.check_file(path, old, size)?;
        self.check_count(count, count + u64::from(old == 0))?;
        self.check_bytes(total, total.saturating_sub(old).saturating_add(size))
    }

    pub(in crate::workspace) fn check_count(&self, before: u64, after: u64) -> Result<()> {
        within(self.files, "files in the namespace", DELETE, before, after)
    }

    pub(in crate::workspace) fn check_file(
        &self,
        path: &FilePath,
        before: u64,
        after: u64,
    ) -> Result<()> {
        within(self.file_bytes, "bytes in one file", DELETE, before, after)
            .map_err(|error| error.in_file(path.as_str()))
    }

    pub(in crate::workspace) fn check_bytes(&self, before: u64, after: u64) -> Result<()> {
        within(self.namespace_bytes, "bytes in the namespace", DELETE, before, after)
    }
}

/// The usual way to make room.
pub(in crate::workspace) const DELETE: &str = "delete something";

pub(in crate::workspace) fn within(
    limit: Option<u64>,
    unit: &str,
    remedy: &str,
    before: u64,
    after: u64,
) -> Result<()> {
    let Some(limit) = limit.filter(|limit| after > before.max(*limit)) else { return Ok(()) };
    let message = format!(
        "the quota is {limit} {unit}, and this would make at least {after}; \
         nothing changed, so write less or {remedy}"
    );
    Err(Error::new(ErrorKind::LimitExceeded, message))
}
