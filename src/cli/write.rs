use super::Session;
use super::output::count;
use crate::{Result, WriteOptions};

/// Create or replace a file with standard input
#[derive(clap::Args)]
pub(super) struct Args {
    /// The file to write; its parents are created
    path: String,
    /// Write only if the file is at this version; 0 means that it must not exist
    #[arg(long, value_name = "N")]
    if_version: Option<u64>,
}

pub(super) async fn run(args: Args, session: &Session) -> Result<()> {
    let mut options = WriteOptions::new();
    if let Some(version) = args.if_version {
        options = options.if_version(version);
    }
    from_stdin(&args.path, options, session).await
}

pub(super) async fn from_stdin(path: &str, options: WriteOptions, session: &Session) -> Result<()> {
    let info = session.workspace().write_stream(path, tokio::io::stdin(), options).await?;
    let size = count(info.size, "byte");
    session.report(&info, format_args!("{}: {size}, version {}", info.path, info.version))
}
