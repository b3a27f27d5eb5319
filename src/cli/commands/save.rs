use serde_json::json;

use super::status::note_unprotected;
use crate::cli::Session;
use crate::cli::missing::require_folder;
use crate::cli::ui::records::{RecordJson, print_line};
use crate::{Error, Result, SkipReason};

/// Save a tracked folder's changes as one step
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// Short for --message
    #[arg(short = 'm', value_name = "TEXT", allow_hyphen_values = true)]
    text: Option<String>,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let workspace = match (args.text, session.message()) {
        (Some(_), Some(_)) => return Err(Error::invalid("give -m or --message, and not both")),
        (Some(text), None) => session.workspace().with_message(text),
        (None, _) => session.workspace(),
    };
    require_folder(session).await?;
    let report = workspace.save().await?;
    if !session.json {
        let is_routine = |reason| matches!(reason, SkipReason::Rebuildable | SkipReason::Excluded);
        note_unprotected(report.skipped.iter().filter(|left| !is_routine(left.reason)));
    }
    match report.steps.first() {
        Some(step) if session.json => session.out.json(&RecordJson::of(step)),
        Some(step) => print_line(step, &session.out),
        None => session.report(&json!({"seq": null, "op": null, "paths": []}), "nothing to save"),
    }
}
