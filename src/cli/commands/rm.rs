use crate::Result;
use crate::cli::Session;
use crate::cli::ui::output::count;
use crate::cli::ui::records;

/// Delete a file or directory; `undo` brings it back
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// What to delete
    path: String,
    /// Delete a directory with all that it holds
    #[arg(short, short_alias = 'R', long)]
    recursive: bool,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let workspace = session.workspace();
    let record = if args.recursive {
        workspace.delete_all(&session.path(&args.path)).await?
    } else {
        workspace.delete(&session.path(&args.path)).await?
    };
    let deleted = match record.changes.as_slice() {
        [only] => only.path.clone(),
        changes => count(changes.len(), "path"),
    };
    session.report(&records::RecordJson::of(&record), format_args!("deleted {deleted}"))
}
