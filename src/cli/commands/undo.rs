use serde_json::json;

use super::log;
use crate::cli::Session;
use crate::{Change, Operation, Record, Result, Workspace};

/// Reverse the newest step that is not yet undone
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// Reverse only this file's newest change
    path: Option<String>,
    /// Print what would be reversed, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let workspace = workspace(session, args.dry_run);
    let record = match &args.path {
        Some(path) => workspace.undo_path(path).await?,
        None => workspace.undo().await?,
    };
    print_reversal(&record, args.dry_run, session).await
}

pub(in crate::cli) fn workspace(session: &Session, dry_run: bool) -> Workspace {
    if dry_run { session.workspace().dry_run() } else { session.workspace() }
}

/// Prints what a step did to each path, or that it had nothing to do.
pub(super) async fn print_step(
    record: Option<Record>,
    dry_run: bool,
    session: &Session,
) -> Result<()> {
    match record {
        Some(record) => print_reversal(&record, dry_run, session).await,
        None => session.report_run(
            &json!({"seq": null, "op": null, "paths": []}),
            dry_run,
            "nothing to change".to_owned(),
        ),
    }
}

/// Prints what an undo or redo did to each path.
pub(super) async fn print_reversal(
    record: &Record,
    dry_run: bool,
    session: &Session,
) -> Result<()> {
    let out = &session.out;
    if session.json {
        let mut fields = json!(log::RecordJson::of(record));
        fields["dry_run"] = json!(dry_run);
        return out.json(&fields);
    }
    if let Some(seq) = log::reversed_by(record) {
        let verb = if dry_run { "would reverse" } else { "reversed" };
        let op = session.workspace().record(seq).await?.op;
        out.line(format_args!("{verb} record {seq} ({op})"))?;
    } else if dry_run {
        out.line(format_args!("{} would do this:", record.op))?;
    } else {
        out.line(format_args!("record {} ({})", record.seq, record.op))?;
    }
    let brought = if record.op == Operation::Merge { "added" } else { "restored" };
    let mut lines = record.changes.iter().filter_map(|change| effect(change, brought));
    lines.try_for_each(|line| out.line(out.safe(line)))
}

fn effect(change: &Change, brought: &str) -> Option<String> {
    let Change { path, before, after, moved_from, moved_to } = change;
    Some(match (moved_from, before, after) {
        (Some(from), ..) => format!("  moved    {from} -> {path}"),
        (None, _, None) if moved_to.is_some() => return None,
        (None, _, None) => format!("  removed  {path}"),
        (None, Some(_), Some(_)) if moved_to.is_none() => format!("  changed  {path}"),
        (None, _, Some(_)) => format!("  {brought:8} {path}"),
    })
}
