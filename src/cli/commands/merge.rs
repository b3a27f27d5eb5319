use super::take_back::{MergeArgs, PreviewArgs};
use crate::Result;
use crate::cli::Session;

/// Bring in the changes of a fork, or of this fork's source
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// The other namespace
    fork: String,
    #[command(flatten)]
    merge: MergeArgs,
    #[command(flatten)]
    preview: PreviewArgs,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let outcome =
        args.preview.workspace(session).merge_with(&args.fork, args.merge.options(session)).await;
    args.merge.print(outcome, &args.preview, session).await
}
