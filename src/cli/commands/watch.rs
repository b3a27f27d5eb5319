use serde::Serialize;

use crate::cli::Session;
use crate::cli::signals::Signals;
use crate::cli::ui::output;
use crate::cli::ui::records::{RecordJson, print_line};
use crate::{Result, WatchEvent, WatchOptions};

/// Print records as they are committed, until interrupted
///
/// --actor and --turn select records here.
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// Only the records that change this file or directory
    path: Option<String>,
    /// Resume after this cursor [default: now]
    #[arg(long)]
    cursor: Option<String>,
}

#[derive(Serialize)]
struct EventJson<'a> {
    #[serde(flatten)]
    record: RecordJson<'a>,
    cursor: String,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let mut options = WatchOptions::new();
    if let Some(path) = args.path {
        options = options.path(session.path(&path));
    }
    if let Some(actor) = session.actor() {
        options = options.actor(actor);
    }
    if let Some(turn) = session.turn() {
        options = options.turn(turn);
    }
    if let Some(cursor) = args.cursor {
        options = options.cursor(cursor.parse()?);
    }
    let mut watch = session.workspace().watch(options).await?;
    let mut signals = Signals::listen()?;
    output::note(format_args!("watching from cursor {}", watch.cursor()));
    loop {
        let event = tokio::select! {
            event = watch.next() => event,
            _ = signals.next() => None,
        };
        let Some(WatchEvent { record, cursor }) = event.transpose()? else { break };
        if session.json {
            let (record, cursor) = (RecordJson::of(&record), cursor.to_string());
            session.out.json(&EventJson { record, cursor })?;
        } else {
            print_line(&record, &session.out)?;
        }
        session.out.flush()?;
    }
    output::note(format_args!("resume with --cursor {}", watch.cursor()));
    Ok(())
}
