use crate::cli::Session;
use crate::cli::ui::output::count;
use crate::{Checkpoint, Result};

/// List the checkpoints, newest first
#[derive(clap::Args)]
pub(in crate::cli) struct Args {}

pub(in crate::cli) async fn run(_: Args, session: &Session) -> Result<()> {
    let (all, out) = (session.workspace().checkpoints().await?, &session.out);
    if session.json {
        return out.json(&all);
    }
    all.iter().try_for_each(|Checkpoint { name, seq, time, path, files, .. }| {
        out.line(out.safe(format_args!(
            "{name}  record {seq}  {time}  {} in {path}",
            count(*files, "file")
        )))
    })
}
