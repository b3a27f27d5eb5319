//! Reversing one hunk of what some steps did to one file.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::merge::{Ancestor, MergeOutcome, OnConflict, Patch};
use super::net_change::NetChange;
use super::selection::Selection;
use crate::model::{
    Conflict, Difference, Entry, Error, ErrorKind, FileId, FileKind, FilePath, Operation, Result,
    StoredChange, TakenBack, limits,
};
use crate::text::has_byte_lines;
use crate::workspace::file_diffs::join_renames;
use crate::workspace::{Draft, Workspace};

/// Where a hunk lies in a diff: its first line and its length on each side, as in a [`crate::Hunk`].
#[derive(Debug, Clone, Copy)]
pub(crate) struct HunkPlace {
    pub from: (usize, usize),
    pub to: (usize, usize),
}

impl Workspace {
    /// [`revert_with`](Self::revert_with) for one hunk of the selected steps' net diff of `path`.
    pub(crate) async fn revert_hunk(
        &self,
        selection: Selection,
        path: &str,
        hunk: HunkPlace,
        on_conflict: OnConflict,
    ) -> Result<MergeOutcome> {
        let path = FilePath::parse(path)?;
        let force = self.is_forced();
        let revert =
            move |draft: &mut Draft| draft.revert_hunk(&selection, &path, hunk, on_conflict, force);
        let (conflicts, record) = self.mutate(Operation::Revert, revert).await?;
        Ok(MergeOutcome { record, conflicts, left_alone: Vec::new() })
    }
}

impl Draft {
    fn revert_hunk(
        &mut self,
        selection: &Selection,
        path: &FilePath,
        hunk: HunkPlace,
        on_conflict: OnConflict,
        force: bool,
    ) -> Result<Vec<Conflict>> {
        let base = self.base.clone();
        let (mut net, mut steps) = (NetChange::new(&base.log.content), Vec::new());
        for step in base.selected(selection)?.iter().rev() {
            let changes = base.log.changes(step, &FilePath::root())?;
            net.add(&changes)?;
            steps.push((step.seq, files_left_by(&changes)));
        }
        let [(_, older), (left, newer)] = versions_of(path, net, self)?;
        let reverted = with_older_lines(&older, &newer, hunk)?;

        // Where others wrote between the steps, no stored version holds only the steps' own work.
        let kept = self.store(newer, None)?;
        let left = Entry { hash: kept.hash, size: kept.size, ..Entry::clone(&left) };
        let stored = self.store(reverted.into(), self.files.get(path)?.as_deref())?;
        let wanted = Entry { hash: stored.hash, size: stored.size, ..left.clone() };

        steps.retain(|(_, files)| files.contains_key(&left.id));
        let [first, last] = [steps.first(), steps.last()].map(|step| step.map_or(0, |s| s.0));
        if !force {
            steps
                .iter()
                .try_for_each(|(seq, _)| base.check_can_take_back(&*base.log.get(*seq)?))?;
        }
        let editing = steps.iter().filter(|(_, files)| files[&left.id]);
        let numbers = editing.map(|(seq, _)| *seq..=*seq);
        self.details.took_back = Some(TakenBack::new(numbers, None));
        self.details.only_a_hunk = true;
        let difference = Difference::new(path.clone(), Some(left.into()), Some(wanted.into()));
        let ancestor = Ancestor::AfterStep(last);
        let patch = Patch { differences: vec![difference], ancestor, known_to: first };
        let refusal = "nothing was reverted, because later changes overlap in";
        Ok(self.apply_patches(vec![patch], on_conflict, refusal)?.conflicts)
    }
}

/// Each file that the changes leave, with whether they changed its content.
fn files_left_by(changes: &[StoredChange]) -> HashMap<FileId, bool> {
    let found = changes.iter().filter_map(|change| change.difference.before.as_ref());
    let found: HashSet<_> = found.map(|file| (file.id, file.hash)).collect();
    let left = changes.iter().filter_map(|change| change.difference.after.as_ref());
    left.map(|file| (file.id, !found.contains(&(file.id, file.hash)))).collect()
}

/// The file before and after the net change, each with its content.
fn versions_of(path: &FilePath, net: NetChange, draft: &Draft) -> Result<[(Arc<Entry>, Bytes); 2]> {
    let mut found = Vec::new();
    for part in net.into_parts() {
        let own = join_renames(part.differences).into_iter().find(|d| d.path == *path);
        found.extend(own.map(|own| (own.before, own.after, part.merged)));
    }
    let refuse = |why: &str| {
        Err(Error::invalid(format!("{path} {why}")).with_hint("revert the whole file instead"))
    };
    let (before, after, merged) = match &found[..] {
        [] => {
            let message = format!("none of the chosen records changed {path}");
            return Err(Error::new(ErrorKind::NotFound, message));
        }
        [(Some(before), Some(after), merged)]
            if before.kind == FileKind::File && after.kind == FileKind::File =>
        {
            (before, after, merged)
        }
        [_] => return refuse("was added, deleted or replaced as a whole"),
        _ => return refuse("was changed by others too, between these records"),
    };
    let read = |entry: &Arc<Entry>| -> Result<_> {
        limits::TEXT.check(entry.size)?;
        let stored = || draft.base.log.content.read(entry);
        Ok((entry.clone(), merged.get(&entry.hash).cloned().map_or_else(stored, Ok)?))
    };
    let versions = [read(before)?, read(after)?];
    if versions.iter().any(|(_, bytes)| !has_byte_lines(bytes)) {
        return refuse("is binary or UTF-16");
    }
    Ok(versions)
}

/// `newer`, with the hunk's lines as they are in `older`.
fn with_older_lines(older: &[u8], newer: &[u8], hunk: HunkPlace) -> Result<Vec<u8>> {
    let Some((old, new)) = byte_range(older, hunk.from).zip(byte_range(newer, hunk.to)) else {
        let hint = "give the four numbers of a hunk of these records' diff";
        return Err(Error::invalid("the hunk lies outside the file").with_hint(hint));
    };
    Ok([&newer[..new.start], &older[old], &newer[new.end..]].concat())
}

/// Lines count from 1, and a range without lines names the line before it.
fn byte_range(text: &[u8], (start, lines): (usize, usize)) -> Option<Range<usize>> {
    let before = if lines == 0 { start } else { start.checked_sub(1)? };
    let mut lengths = text.split_inclusive(|byte| *byte == b'\n').map(<[u8]>::len);
    let mut bytes_of = |count| (0..count).map(|_| lengths.next()).sum::<Option<usize>>();
    let start = bytes_of(before)?;
    Some(start..start + bytes_of(lines)?)
}
