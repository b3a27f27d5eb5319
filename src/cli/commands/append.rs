use super::write;
use crate::cli::Session;
use crate::{Result, WriteOptions};

/// Add standard input to the end of a file
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// The file to extend; it is created if it is missing
    path: String,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    write::from_stdin(&args.path, WriteOptions::new().append(true), session).await
}
