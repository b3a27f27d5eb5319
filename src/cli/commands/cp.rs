use crate::cli::Session;
use crate::cli::ui::exit::advise;
use crate::{ErrorKind, MoveOptions, Result};

/// Copy a file or directory
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// What to copy
    from: String,
    /// The whole path of the copy
    to: String,
    /// Replace what is at TO
    #[arg(long)]
    overwrite: bool,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let options = MoveOptions::new().overwrite(args.overwrite);
    let info = session
        .workspace()
        .copy_with(&session.path(&args.from), &session.path(&args.to), options)
        .await
        .map_err(advise(ErrorKind::AlreadyExists, "--overwrite"))?;
    session.report(&info, format_args!("copied {} to {}", args.from, info.path))
}
