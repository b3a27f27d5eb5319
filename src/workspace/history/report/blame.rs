//! Which step wrote each line of a file.
//!
//! The work goes from the newest version back. A version hands each line that it shares with an
//! earlier one to that version, and is the author of the lines that are left.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use crate::content::Content;
use crate::model::{
    Entry, Error, ErrorKind, FileKind, FilePath, Result, StoredChange, StoredRecord, Timestamp,
    limits,
};
use crate::text;
use crate::workspace::Workspace;
use crate::workspace::history::taken_back::Targets;
use crate::workspace::state::snapshot::Snapshot;

/// One line of a file, with the step that wrote it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct BlameLine {
    /// Its number, from 1.
    pub line: usize,
    /// The line without its ending.
    pub text: String,
    /// The step that wrote it.
    pub seq: u64,
    /// Who made that step.
    pub actor: Option<String>,
    /// The turn that the step belongs to.
    pub turn: Option<String>,
    /// When the step was made.
    pub time: Timestamp,
    /// Whether the line is older than the history, which is a fork's or was pruned. `seq` is then
    /// the oldest step, and there is no actor or turn.
    pub boundary: bool,
}

impl Workspace {
    /// Each line of a text file, with the step that wrote it. It follows the file through renames.
    /// A line that an undo, redo, revert, restore or rewind brought back keeps its first author.
    ///
    /// For an earlier version, call this on the handle from [`at`](Self::at).
    pub async fn blame(&self, path: &str) -> Result<Vec<BlameLine>> {
        let path = FilePath::parse(path)?;
        self.view(move |snapshot| snapshot.blame(&path)).await
    }
}

/// A file as one step left it. The entry's `version` is that step's number.
struct FileVersion {
    path: FilePath,
    entry: Arc<Entry>,
}

/// A line whose author is still sought.
struct OpenLine {
    /// Its index in the version that holds it now.
    here: usize,
    /// Its index in the answer.
    answer: usize,
}

impl Snapshot {
    fn blame(&self, asked: &FilePath) -> Result<Vec<BlameLine>> {
        let (path, entry) = self.files.require_file(asked)?;
        let content = &self.log.content;
        let text = text_of(content, &entry).map_err(|error| error.in_file(path.as_str()))?;
        let text =
            text.ok_or_else(|| Error::invalid(format!("{path} is binary, so it has no lines")))?;
        let lines: Vec<_> = text.lines().collect();
        let open = (0..lines.len()).map(|index| OpenLine { here: index, answer: index });

        let mut blamed = Vec::with_capacity(lines.len());
        let mut waiting = BTreeMap::from([((entry.version, path), (entry, Vec::from_iter(open)))]);
        while let Some(((seq, path), (entry, mut open))) = waiting.pop_last() {
            let step = self.log.get(seq.max(self.log.first()))?;
            let change = if step.seq == seq { self.log.change(&step, &path)? } else { None };
            if let Some(change) = &change {
                for earlier in self.sources(&step, change, &entry)? {
                    let shared = take_shared(content, &mut open, &earlier.entry, &entry)
                        .map_err(|error| error.in_file(path.as_str()))?;
                    if !shared.is_empty() {
                        let key = (earlier.entry.version, earlier.path);
                        waiting.entry(key).or_insert((earlier.entry, Vec::new())).1.extend(shared);
                    }
                }
            }
            let label = |label: &Option<Arc<str>>| {
                label.as_deref().filter(|_| change.is_some()).map(str::to_owned)
            };
            blamed.extend(open.into_iter().map(|OpenLine { answer, .. }| BlameLine {
                line: answer + 1,
                text: lines[answer].to_owned(),
                seq: step.seq,
                actor: label(&step.actor),
                turn: label(&step.turn),
                time: step.time,
                boundary: change.is_none(),
            }));
        }
        blamed.sort_unstable_by_key(|line| line.line);
        Ok(blamed)
    }

    /// The versions from which the lines of `entry` may have come, the likeliest first.
    fn sources(
        &self,
        step: &StoredRecord,
        change: &StoredChange,
        entry: &Entry,
    ) -> Result<Vec<FileVersion>> {
        let mut sources = Vec::new();
        let targets = self.targets(step)?;
        // An editor saves by moving a new file over the old one, whose lines keep their authors.
        // But an undo that moves a file back owes nothing to the one that it displaces.
        let displaces = targets.is_some() && change.difference.moved_from.is_some();
        if change.difference.moved_to.is_none() && !displaces {
            sources.extend(version_before(change));
        }
        if let Some(from) = &change.difference.moved_from {
            sources.extend(self.log.change(step, from)?.as_ref().and_then(version_before));
        }
        if let Some(targets) = targets {
            let restored = self.versions_brought_back(step, change, entry, &targets)?;
            match restored.iter().position(|version| version.entry.hash == entry.hash) {
                Some(exact) => sources = restored.into_iter().skip(exact).take(1).collect(),
                None => sources.extend(restored),
            }
        }
        sources.retain(|source| source.entry.version < step.seq);
        Ok(sources)
    }

    /// The versions of the file that the steps in `targets` replaced, newest first.
    fn versions_brought_back(
        &self,
        step: &StoredRecord,
        change: &StoredChange,
        file: &Entry,
        targets: &Targets,
    ) -> Result<Vec<FileVersion>> {
        let oldest = match targets {
            Targets::Steps(taken) => taken.steps.first().map_or(step.seq, |run| *run.start()),
            Targets::After(seq) => seq.saturating_add(1),
            Targets::Unknown => 0,
        };
        let is_file = |entry: &Option<Arc<Entry>>| entry.as_ref().is_some_and(|e| e.id == file.id);
        let (mut found, mut seq, mut path) = (Vec::new(), step.seq, change.difference.path.clone());
        while seq >= oldest && self.log.holds(seq) {
            let record = self.log.get(seq)?;
            let mut change = self.log.change(&record, &path)?;
            if let Some(arrival) = change.as_ref().filter(|c| is_file(&c.difference.after))
                && let Some(from) = &arrival.difference.moved_from
            {
                change = self.log.change(&record, from)?;
            }
            let Some(change) = change else { break };
            let is_target = match targets {
                Targets::Steps(taken) => taken.contains(seq),
                Targets::After(_) | Targets::Unknown => seq != step.seq,
            };
            if is_target && is_file(&change.difference.before) {
                // A return to an earlier state brings back only the version from that time.
                if matches!(targets, Targets::After(_)) {
                    found.clear();
                }
                found.extend(version_before(&change));
            }
            (seq, path) = (change.previous.min(seq - 1), change.difference.path);
        }
        Ok(found)
    }
}

fn version_before(change: &StoredChange) -> Option<FileVersion> {
    let entry = change.difference.before.clone().filter(|entry| entry.kind == FileKind::File)?;
    Some(FileVersion { path: change.difference.path.clone(), entry })
}

/// Removes from `open` the lines of `newer` that `older` has too, and returns them as `older`
/// numbers them.
fn take_shared(
    content: &Content,
    open: &mut Vec<OpenLine>,
    older: &Entry,
    newer: &Entry,
) -> Result<Vec<OpenLine>> {
    if open.is_empty() || older.hash == newer.hash {
        return Ok(std::mem::take(open));
    }
    let old = match text_of(content, older) {
        // Like a binary version, one that is too large shares no lines.
        Err(error) if error.kind() == ErrorKind::LimitExceeded => None,
        old => old?,
    };
    let Some((old, new)) = old.zip(text_of(content, newer)?) else { return Ok(Vec::new()) };
    let in_older = text::unchanged_lines(&old, &new);
    let mut shared = Vec::new();
    open.retain(|&OpenLine { here, answer }| {
        let there = in_older.get(here).copied().flatten();
        shared.extend(there.map(|here| OpenLine { here, answer }));
        there.is_none()
    });
    Ok(shared)
}

/// `None` if the content is binary.
fn text_of(content: &Content, entry: &Entry) -> Result<Option<String>> {
    limits::TEXT.check(entry.size)?;
    let bytes = content.read(entry)?;
    let Some(text) = text::decode(&bytes) else { return Ok(None) };
    limits::BLAME.check(text.lines().count())?;
    Ok(Some(text.into_owned()))
}
