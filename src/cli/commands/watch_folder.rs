use std::path::PathBuf;

use crate::folder::Watcher;
use crate::{Error, Result};

/// Watch a tracked folder for other commands, which start this one by themselves
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    dir: PathBuf,
    root: PathBuf,
    unwatched: Vec<String>,
}

pub(in crate::cli) fn run(args: Args) -> Result<()> {
    // In a session of its own, it outlives the terminal or the hook that started it.
    let _ = rustix::process::setsid();
    Watcher::serve(&args.dir, &args.root, args.unwatched)
        .map_err(|e| Error::io("watch the folder", &e))
}
