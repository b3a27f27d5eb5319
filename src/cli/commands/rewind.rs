use super::take_back::PreviewArgs;
use crate::Result;
use crate::cli::Session;

/// Make the files as they were before a turn began
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// The first turn to take back
    #[arg(value_name = "TURN")]
    first_turn: String,
    #[command(flatten)]
    preview: PreviewArgs,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let record = args.preview.workspace(session).rewind(&args.first_turn).await?;
    args.preview.print(record, session).await
}
