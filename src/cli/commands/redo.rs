use super::take_back::{ForceArgs, PreviewArgs};
use crate::cli::Session;
use crate::{Result, UndoOptions};

/// Reverse the newest undo
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// Redo only this file's change
    path: Option<String>,
    /// Reverse the newest undo that this actor made
    #[arg(long, value_name = "NAME")]
    of_actor: Option<String>,
    #[command(flatten)]
    preview: PreviewArgs,
    #[command(flatten)]
    force: ForceArgs,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let options =
        UndoOptions { path: args.path.map(|path| session.path(&path)), actor: args.of_actor };
    let record = args.preview.workspace(session).force(args.force.force).redo_with(options).await?;
    args.preview.print(Some(record), session).await
}
