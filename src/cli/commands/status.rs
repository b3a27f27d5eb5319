use serde_json::json;

use crate::cli::Session;
use crate::cli::missing::require_folder;
use crate::cli::ui::output::{count, note};
use crate::hooks::{HookFailure, Settings};
use crate::model::quoted;
use crate::{ChangeKind, FolderStatus, Result, SkipReason, Skipped, UnsavedChange};

/// The text names this many of the paths that are not protected.
const MAX_UNPROTECTED_NAMED: usize = 10;

/// Show a tracked folder's unsaved changes, and what is not protected
#[derive(clap::Args)]
pub(in crate::cli) struct Args {}

pub(in crate::cli) async fn run(_: Args, session: &Session) -> Result<()> {
    require_folder(session).await?;
    let status = session.workspace().status().await?;
    let installed = Settings::installed(&status.folder);
    let failure = HookFailure::last(&session.workspace(), &session.store_place()?)?;
    let mut lines = lines(&status);
    lines.extend(hook_lines(&installed, failure.as_ref()));
    let hook = |it: &Settings| json!({"agent": it.agent, "file": it.path.to_string_lossy()});
    let mut fields = json!(status);
    fields["hooks"] = installed.iter().map(hook).collect();
    fields["hook_failure"] = json!(failure);
    session.report_lines(&fields, lines)
}

fn hook_lines(installed: &[Settings], failure: Option<&HookFailure>) -> Vec<String> {
    let title = match installed {
        [] => "No agent's hooks are installed; `cairn hook install AGENT` adds them.",
        _ => "Hooks:",
    };
    let mut lines = vec![title.to_owned()];
    lines.extend(installed.iter().map(|it| format!("  {}: {}", it.agent, it.path.display())));
    lines.extend(failure.map(|HookFailure { time, agent, message }| {
        format!("A hook for {agent} last failed at {time}: {message}")
    }));
    lines
}

fn lines(status: &FolderStatus) -> Vec<String> {
    let namespace = quoted(&status.namespace);
    let mut lines = vec![format!("{} is tracked in {namespace}", status.folder.display())];
    if status.changes.is_empty() {
        lines.push("Everything is saved.".to_owned());
    }
    let mut section = |title: &str, items: Vec<String>| {
        if !items.is_empty() {
            lines.push(title.to_owned());
            lines.extend(items.into_iter().map(|item| format!("  {item}")));
        }
    };
    section("Unsaved changes:", status.changes.iter().map(describe).collect());
    section("Saved, and not yet written to the folder:", status.unwritten.clone());
    section("Not protected:", unprotected(&status.unprotected));
    lines
}

fn describe(UnsavedChange { path, change, from, ignored }: &UnsavedChange) -> String {
    let verb = match change {
        ChangeKind::Added => "added  ",
        ChangeKind::Changed => "changed",
        ChangeKind::Deleted => "deleted",
        ChangeKind::Renamed => "renamed",
    };
    let from = from.as_ref().map(|from| format!("{from} -> ")).unwrap_or_default();
    format!("{verb}  {from}{path}{}", if *ignored { " (ignored)" } else { "" })
}

/// The surprising ones come first.
fn unprotected<'a>(skipped: impl IntoIterator<Item = &'a Skipped>) -> Vec<String> {
    let mut skipped: Vec<_> = skipped.into_iter().collect();
    skipped.sort_by_key(|left| {
        (left.reason == SkipReason::Rebuildable, left.path.matches('/').count())
    });
    let named = skipped.iter().take(MAX_UNPROTECTED_NAMED);
    let mut lines: Vec<_> = named.map(|left| format!("{}: {}", left.path, left.reason)).collect();
    if skipped.len() > MAX_UNPROTECTED_NAMED {
        let more = count(skipped.len() - MAX_UNPROTECTED_NAMED, "more path");
        lines.push(format!("{more}; see `cairn status --json`"));
    }
    lines
}

/// Names what a save left out, but for git's own data, which nobody expects it to take.
pub(super) fn note_unprotected<'a>(skipped: impl IntoIterator<Item = &'a Skipped>) {
    for line in unprotected(skipped.into_iter().filter(|left| left.reason != SkipReason::Git)) {
        note(format_args!("not protected: {line}"));
    }
}
