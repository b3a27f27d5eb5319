//! Prints diffs: as totals, as a patch, or highlighted for a terminal.

use std::collections::BTreeSet;

use anstyle::{AnsiColor, Style};
use serde_json::{Value, json};

use super::output::{self, Stdout, count};
use crate::model::usual_mode;
use crate::text::{is_in_git_directory, one_line};
use crate::{Change, FileDiff, FileKind, Hunk, LineKind, Overlap, Record, Result};

/// Whether to print the totals, the patch or both.
#[derive(Clone, Copy)]
pub(in crate::cli) struct DiffStyle {
    pub stat: bool,
    pub patch: bool,
}

impl DiffStyle {
    pub fn print(self, files: &[FileDiff], out: &Stdout) -> Result<()> {
        if self.stat {
            files.iter().try_for_each(|file| print_stat(file, out))?;
            let paths = files.chunk_by(|a, b| a.change.path == b.change.path).count();
            let added = files.iter().map(FileDiff::added).sum::<usize>();
            let removed = files.iter().map(FileDiff::removed).sum::<usize>();
            out.line(format_args!("{} changed, +{added} -{removed}", count(paths, "file")))?;
        }
        if !self.patch {
            return Ok(());
        }
        if out.is_terminal() {
            return files.iter().try_for_each(|file| print_readable(file, out));
        }
        let left_out = files.iter().filter(|file| is_in_git_directory(&file.change.path)).count();
        if left_out > 0 {
            let left_out = count(left_out, "path");
            output::note(format_args!("left out {left_out} inside .git, which git would reject"));
        }
        files.iter().try_for_each(|file| out.bytes(&file.patch()))
    }

    pub fn json(self, diff: &FileDiff) -> Value {
        let mut fields = json!(diff.change);
        fields["binary"] = json!(diff.binary);
        fields["too_large"] = json!(diff.too_large);
        fields["added"] = json!(diff.added());
        fields["removed"] = json!(diff.removed());
        if self.patch {
            fields["hunks"] = json!(diff.hunks);
        }
        fields
    }
}

/// Names the ignored files that `steps` changed and that `shown` leaves out.
pub(in crate::cli) fn print_hidden(
    steps: &[Record],
    shown: &[FileDiff],
    out: &Stdout,
) -> Result<()> {
    const MAX_NAMED: usize = 5;
    let changes = steps.iter().flat_map(|step| &step.changes);
    let files = changes.filter_map(|change| change.after.as_ref().or(change.before.as_ref()));
    let mut hidden: BTreeSet<_> =
        files.filter(|file| file.ignored && !file.is_dir()).map(|file| &*file.path).collect();
    for Change { path, moved_from, .. } in shown.iter().map(|file| &file.change) {
        moved_from.iter().chain([path]).for_each(|path| _ = hidden.remove(path.as_str()));
    }
    if hidden.is_empty() {
        return Ok(());
    }
    let mut named: Vec<_> = hidden.iter().take(MAX_NAMED).map(|path| one_line(path)).collect();
    named.extend((hidden.len() > MAX_NAMED).then(|| "and more".to_owned()));
    out.line(format_args!("Ignored files changed too (--ignored shows how): {}", named.join(", ")))
}

/// Says how the permissions changed, if that is more than the executable bit.
fn mode_change(Change { before, after, .. }: &Change) -> Option<String> {
    let (old, new) = before.as_ref().zip(after.as_ref())?;
    let [from, to] =
        [old, new].map(|file| file.mode.unwrap_or(usual_mode(file.kind, file.executable)));
    (old.kind == new.kind && old.mode != new.mode).then(|| format!(" (mode {from:o} to {to:o})"))
}

pub(in crate::cli) fn note_overlaps(overlaps: &[Overlap]) {
    overlaps.iter().map(describe).for_each(output::note);
}

pub(in crate::cli) fn describe(Overlap { path, seq, actor }: &Overlap) -> String {
    let by = actor.as_ref().map(|actor| format!(" by {actor}")).unwrap_or_default();
    one_line(&format!(
        "{path} is shown in parts: step {seq}{by} changed the same lines in between, and cannot \
         be separated"
    ))
}

fn print_stat(diff: &FileDiff, out: &Stdout) -> Result<()> {
    let path = out.safe(name(diff) + &mode_change(&diff.change).unwrap_or_default());
    if diff.binary {
        return out.line(format_args!("{path} | binary"));
    }
    let added = out.paint(AnsiColor::Green, format_args!("+{}", diff.added()));
    let removed = out.paint(AnsiColor::Red, format_args!("-{}", diff.removed()));
    out.line(format_args!("{path} | {added} {removed}"))
}

/// The diff for a person: decoded text, in colour, with the changed words marked.
fn print_readable(diff: &FileDiff, out: &Stdout) -> Result<()> {
    let change = &diff.change;
    let remarks = match (&change.before, &change.after) {
        (None, _) => vec![(true, "created")],
        (_, None) => vec![(true, "deleted")],
        (Some(old), Some(new)) => vec![
            (old.kind != new.kind && new.kind == FileKind::Symlink, "became a symlink"),
            (old.kind != new.kind && new.kind == FileKind::File, "became a file"),
            (!old.executable && new.executable, "became executable"),
            (old.executable && !new.executable, "no longer executable"),
            (old.hash != new.hash && !diff.binary && diff.hunks.is_empty(), "encoding changed"),
        ],
    };
    let unshown = (diff.binary, if diff.too_large { "too large to show" } else { "binary" });
    let mut title = out.styled(Style::new().bold(), name(diff));
    for (_, remark) in remarks.into_iter().chain([unshown]).filter(|(applies, _)| *applies) {
        title += &format!(" ({remark})");
    }
    out.line(title + &mode_change(change).unwrap_or_default())?;
    diff.hunks.iter().try_for_each(|hunk| print_hunk(hunk, out))
}

fn print_hunk(hunk: &Hunk, out: &Stdout) -> Result<()> {
    let Hunk { from_start, from_lines, to_start, to_lines, lines } = hunk;
    let span = format_args!("@@ -{from_start},{from_lines} +{to_start},{to_lines} @@");
    out.line(out.paint(AnsiColor::Cyan, span))?;
    let has_lf_line = lines.iter().any(|line| line.ending == "\n");
    for (line, words) in lines.iter().zip(hunk.changed_words()) {
        let style = match line.kind {
            LineKind::Context => Style::new(),
            LineKind::Add => AnsiColor::Green.on_default(),
            LineKind::Remove => AnsiColor::Red.on_default(),
        };
        let (mut shown, mut at) = (out.styled(style, line.kind.sign()), 0);
        for word in words {
            shown += &out.styled(style, &line.text[at..word.start]);
            at = word.end;
            shown += &out.styled(style.invert(), &line.text[word]);
        }
        shown += &out.styled(style, &line.text[at..]);
        match line.ending {
            "\r\n" if has_lf_line => shown += &out.styled(style.dimmed(), '\r'),
            "" => shown += "\n\\ No newline at end of file",
            _ => {}
        }
        out.line(shown)?;
    }
    Ok(())
}

fn name(diff: &FileDiff) -> String {
    match &diff.change.moved_from {
        Some(from) => format!("{from} -> {}", diff.change.path),
        None => diff.change.path.clone(),
    }
}
