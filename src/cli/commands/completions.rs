use clap::CommandFactory;

use crate::Result;
use crate::cli::{Cli, Session};

/// Print the script that completes these commands in a shell
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// The shell
    shell: clap_complete::Shell,
}

pub(in crate::cli) fn run(args: Args, session: &Session) -> Result<()> {
    // Into memory, because the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "cairn", &mut script);
    if session.json {
        session.out.json(&serde_json::json!({"script": String::from_utf8_lossy(&script)}))
    } else {
        session.out.bytes(&script)
    }
}
