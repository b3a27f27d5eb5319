use super::take_back::{ForceArgs, PreviewArgs};
use crate::Result;
use crate::cli::Session;

/// Make the files as they were at a record or checkpoint
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// A record number or a checkpoint
    rev: String,
    /// Restore only this file or directory
    #[arg(default_value = "/")]
    path: String,
    /// If it has been renamed, keep its present name and restore what it held under its old one
    #[arg(long, requires = "path")]
    follow: bool,
    #[command(flatten)]
    preview: PreviewArgs,
    #[command(flatten)]
    force: ForceArgs,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let (workspace, revision) =
        (args.preview.workspace(session).force(args.force.force), args.rev.as_str());
    let record = if args.follow {
        workspace.restore_following(revision, &session.path(&args.path)).await?
    } else {
        workspace.restore_path(revision, &session.path(&args.path)).await?
    };
    args.preview.print(record, session).await
}
