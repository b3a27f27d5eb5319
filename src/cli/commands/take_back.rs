//! The flags and the output that undo, redo, revert, merge, restore and rewind share.

use serde_json::json;

use crate::cli::Session;
use crate::cli::ui::output::{count, note};
use crate::cli::ui::records::{self, RecordJson};
use crate::{
    Change, Error, ErrorDetail, FileKind, GitOperation, Hash, LogOptions, MergeOptions,
    MergeOutcome, OnConflict, Operation, Record, Result, Workspace,
};

/// Of the steps taken back, this many are checked for a git operation.
const MAX_STEPS_CHECKED: usize = 200;

#[derive(clap::Args)]
pub(super) struct PreviewArgs {
    /// Print what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Go ahead only if the change is still the one that a dry run printed with this id
    #[arg(long, value_name = "ID", value_parser = parse_change_id)]
    if_change: Option<Hash>,
}

#[derive(clap::Args)]
pub(super) struct ForceArgs {
    /// In a tracked folder, go ahead across a change of git branch, or back past the first save
    #[arg(long)]
    pub force: bool,
}

#[derive(clap::Args)]
pub(super) struct MergeArgs {
    /// Only this file or directory; repeatable
    #[arg(long = "path", value_name = "PATH")]
    paths: Vec<String>,
    /// What to do about conflicts
    #[arg(long, value_name = "HOW", value_enum, default_value_t, overrides_with = "on_conflict")]
    on_conflict: OnConflict,
}

impl PreviewArgs {
    pub fn workspace(&self, session: &Session) -> Workspace {
        let workspace = session.writer(self.dry_run);
        match self.if_change {
            Some(id) => workspace.if_change(id),
            None => workspace,
        }
    }

    /// Prints what a step did to each path, or that there was nothing to do.
    pub async fn print(&self, record: Option<Record>, session: &Session) -> Result<()> {
        let left_alone = record.iter().flat_map(|record| record.left_alone.clone()).collect();
        let outcome = MergeOutcome { record, conflicts: Vec::new(), left_alone };
        self.print_with(outcome, OnConflict::Refuse, session).await
    }

    async fn print_with(
        &self,
        MergeOutcome { record, conflicts, left_alone }: MergeOutcome,
        on_conflict: OnConflict,
        session: &Session,
    ) -> Result<()> {
        let (out, change_id) = (&session.out, record.as_ref().and_then(|record| record.change_id));
        if session.json {
            let mut fields = match &record {
                Some(record) => json!(RecordJson::of(record)),
                None => json!({"seq": null, "op": null, "paths": []}),
            };
            fields["dry_run"] = json!(self.dry_run);
            if let Some(id) = change_id {
                fields["change_id"] = json!(id);
            }
            if on_conflict != OnConflict::Refuse || !conflicts.is_empty() {
                fields["conflicts"] = json!(conflicts);
            }
            if !left_alone.is_empty() {
                fields["left_alone"] = json!(left_alone);
            }
            return out.json(&fields);
        }
        let mut lines = Vec::new();
        if let Some(record) = &record {
            lines.push(self.headline(record, session).await?);
            lines.extend(record.changes.iter().filter_map(|change| effect(change, &record.op)));
            lines.extend(git_remark(record, session).await?);
        } else {
            lines.push("nothing to change".to_owned());
        }
        if !conflicts.is_empty() {
            let outcome = match on_conflict {
                OnConflict::Markers => "with both versions kept for you to edit",
                OnConflict::Ours => "settled our way",
                OnConflict::Theirs => "settled their way",
                OnConflict::Refuse | OnConflict::Skip => "skipped",
            };
            lines.push(format!("{}, {outcome}:", count(conflicts.len() as u64, "conflict")));
            lines.extend(conflicts.iter().map(|conflict| format!("  {conflict}")));
        }
        lines.extend(records::left_alone(&left_alone));
        lines.into_iter().try_for_each(|line| out.line(out.safe(line)))?;
        if let Some(id) = change_id {
            out.flush()?;
            note(format_args!("to make exactly this change, add --if-change {id}"));
        }
        Ok(())
    }

    async fn headline(&self, record: &Record, session: &Session) -> Result<String> {
        // In a folder, `last` is not always the newest turn, so the one that was meant is named.
        let what =
            if session.folder().is_some() { records::kind(record) } else { record.op.to_string() };
        Ok(match record.op {
            Operation::Undo { of } | Operation::Redo { of } => {
                let verb = if self.dry_run { "would reverse" } else { "reversed" };
                let step = session.workspace().record_without_changes(of).await?;
                let mut parts = vec![format!("{verb} record {of} ({})", step.op)];
                if step.op == Operation::Save {
                    parts.extend(records::authorship(&step));
                }
                parts.join("  ")
            }
            _ if self.dry_run => format!("{what} would do this:"),
            _ => format!("record {} ({what})", record.seq),
        })
    }
}

impl MergeArgs {
    pub fn options(&self, session: &Session) -> MergeOptions {
        MergeOptions::new()
            .paths(self.paths.iter().map(|path| session.path(path)))
            .on_conflict(self.on_conflict)
    }

    pub async fn print(
        &self,
        outcome: Result<MergeOutcome>,
        preview: &PreviewArgs,
        session: &Session,
    ) -> Result<()> {
        preview.print_with(outcome.map_err(with_next_command)?, self.on_conflict, session).await
    }
}

/// Says so if git had a part in what `record` took back, since git's own state stays as it is.
async fn git_remark(record: &Record, session: &Session) -> Result<Option<String>> {
    let steps = record.took_back.iter().flat_map(|taken| taken.steps.iter().cloned().flatten());
    for seq in steps.rev().take(MAX_STEPS_CHECKED) {
        let only = LogOptions::new().before(seq.saturating_add(1)).limit(1).max_changes(0);
        let step = session.workspace().log(only).await?.pop();
        let operation = step.and_then(|step| step.git?.operation);
        if let Some(operation) = operation.filter(|it| *it != GitOperation::Commit) {
            return Ok(Some(format!(
                "not taken back: what git {operation} did to HEAD, the index and the stash in step {seq}"
            )));
        }
    }
    Ok(None)
}

fn parse_change_id(text: &str) -> Result<Hash> {
    serde_json::from_value(json!(text))
        .map_err(|_| Error::invalid("give the id that --dry-run printed"))
}

fn effect(change: &Change, op: &Operation) -> Option<String> {
    let Change { path, before, after, moved_from, moved_to } = change;
    let is_directory = after.as_ref().or(before.as_ref())?.kind == FileKind::Directory;
    let path = if is_directory { format!("{path}/") } else { path.clone() };
    Some(match (moved_from, before, after) {
        (Some(from), ..) => format!("  moved    {from} -> {path}"),
        (None, _, None) if moved_to.is_some() => return None,
        (None, _, None) => format!("  removed  {path}"),
        (None, Some(_), Some(_)) if moved_to.is_none() => format!("  changed  {path}"),
        (None, _, Some(_)) if *op == Operation::Merge => format!("  added    {path}"),
        (None, _, Some(_)) => format!("  restored {path}"),
    })
}

/// Gives a refused revert or merge the command line that goes on from there.
fn with_next_command(error: Error) -> Error {
    if !matches!(error.detail(), Some(ErrorDetail::Conflicts { .. })) {
        return error;
    }
    let arguments = std::env::args_os().skip(1).map(|word| shell_word(&word.to_string_lossy()));
    let mut words: Vec<_> = arguments.collect();
    let end_of_flags = words.iter().position(|word| word == "--").unwrap_or(words.len());
    words.insert(end_of_flags, "--on-conflict markers".to_owned());
    let command = words.join(" ");
    error.with_hint(format!(
        "go on with `cairn {command}`, or with ours, theirs or skip for markers"
    ))
}

/// `word` as it can be typed in a shell. A URL is cut short, because it may hold a password.
fn shell_word(word: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_/.:=@,+".contains(c);
    match word.split_once("://") {
        Some((scheme, _)) => format!("{}://…", shell_word(scheme)),
        None if !word.is_empty() && word.chars().all(is_plain) => word.to_owned(),
        None => format!("'{}'", word.replace(char::is_control, "?").replace('\'', r"'\''")),
    }
}
