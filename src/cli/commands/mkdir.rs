use crate::Result;
use crate::cli::Session;

/// Create a directory, with its parents
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// The directory to create
    path: String,
    /// Accepted from habit: parents are always created
    #[arg(short = 'p', long = "parents", hide = true)]
    _parents: bool,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let info = session.workspace().mkdir(&session.path(&args.path)).await?;
    session.report(&info, format_args!("{}/", info.path.trim_end_matches('/')))
}
