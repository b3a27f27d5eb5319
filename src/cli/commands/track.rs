use std::path::PathBuf;

use indicatif::HumanBytes;
use serde_json::json;

use super::status::note_unprotected;
use crate::cli::Session;
use crate::cli::ui::output::{count, note};
use crate::cli::ui::transfer;
use crate::model::quoted;
use crate::{Result, TrackOptions};

/// Start saving a real folder, so that changes to it can be undone
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// The folder [default: the tracked folder that you are in, or the current directory]
    dir: Option<PathBuf>,
    /// List the tracked folders and their namespaces
    #[arg(long, conflicts_with_all = ["dir", "force"])]
    list: bool,
    /// Also track / or your home directory, and save an empty folder's files as deleted
    #[arg(long)]
    force: bool,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    if args.list {
        let folders = session.store().folders().await?;
        let lines = folders.iter().map(|it| format!("{}  {}", it.path.display(), it.namespace));
        return session.report_lines(&folders, lines);
    }
    let dir = args.dir.or(session.folder().map(|folder| folder.path.clone()));
    let dir = dir.unwrap_or_else(|| ".".into());
    let (workspace, bar) = (session.workspace_for_folder(&dir).await?, transfer::Bar::new());
    let options = TrackOptions::new().force(args.force).on_progress(bar.callback());
    let report = workspace.track(&dir, options).await?;
    drop(bar);

    let (usage, folder) = (workspace.usage().await?, workspace.folder().await?);
    let folder = folder.map_or(dir, |folder| folder.path);
    let changes = || report.steps.iter().flat_map(|step| &step.changes);
    let files = changes().filter_map(|change| change.after.as_ref()).filter(|file| !file.is_dir());
    let ignored = files.filter(|file| file.ignored).count();
    let deleted = changes().filter(|it| it.after.is_none() && it.moved_to.is_none()).count();
    if !session.json {
        note_unprotected(&report.skipped);
        if ignored > 0 {
            note(format_args!(
                "copied {} that git ignores into the store; .cairnignore names what to leave out",
                count(ignored, "file")
            ));
        }
        if deleted > 0 {
            note(format_args!("saved {} that the folder lacks as deleted", count(deleted, "path")));
        }
    }
    let fields = json!({
        "namespace": workspace.namespace(),
        "path": folder,
        "seq": report.steps.last().map(|step| step.seq),
        "files": usage.files,
        "bytes": usage.bytes,
        "skipped": report.skipped,
    });
    session.report(
        &fields,
        format_args!(
            "tracking {} in the namespace {}: {} ({})",
            folder.display(),
            quoted(workspace.namespace()),
            count(usage.files, "file"),
            HumanBytes(usage.bytes)
        ),
    )
}
