use std::path::PathBuf;

use clap::CommandFactory;

use crate::cli::{Cli, Session};
use crate::model::quoted;
use crate::{Error, Result};

/// Write a man page for each command into a directory
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// Such as ~/.local/share/man/man1; it is created if it is missing
    dir: PathBuf,
}

pub(in crate::cli) fn run(args: Args, session: &Session) -> Result<()> {
    let dir = args.dir.to_string_lossy();
    std::fs::create_dir_all(&args.dir)
        .and_then(|()| clap_mangen::generate_to(Cli::command(), &args.dir))
        .map_err(|e| Error::io(format_args!("write to {}", quoted(&dir)), &e))?;
    session.report(&serde_json::json!({"directory": dir}), format!("wrote the man pages to {dir}"))
}
