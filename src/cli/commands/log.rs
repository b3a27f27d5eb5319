use futures_util::StreamExt;
use serde_json::json;

use crate::cli::Session;
use crate::cli::ui::diffs::DiffStyle;
use crate::cli::ui::parse_time;
use crate::cli::ui::records::{RecordJson, print_line, print_turn};
use crate::{Error, LogOptions, Result, Timestamp};

/// Up to this many changes are read for a line, so that a rename's two paths count as one.
const CHANGES_READ: usize = 256;

/// Print the history, newest first
///
/// --actor and --turn select records here. TIME is an age (2h, "3 days ago"), today, yesterday, or
/// a date or time, which is local unless it has an offset.
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// Only the records that changed this file or directory
    path: Option<String>,
    /// Print at most N records
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
    /// Only records made at or after TIME
    #[arg(long, value_name = "TIME", value_parser = parse_time::parse)]
    since: Option<Timestamp>,
    /// Only records made before TIME
    #[arg(long, value_name = "TIME", value_parser = parse_time::parse)]
    until: Option<Timestamp>,
    /// List at most N paths of each record, and count the rest
    #[arg(long, value_name = "N")]
    max_paths: Option<usize>,
    /// Print each record's changes, as `diff` does
    #[arg(short, long)]
    patch: bool,
    /// Print how many lines each file gains and loses in each record
    #[arg(long)]
    stat: bool,
    /// Also show the changes of saved files that git ignores, in patches and totals
    #[arg(long)]
    ignored: bool,
    /// Print one line for each turn, with its prompt and totals; -n counts turns
    #[arg(long, conflicts_with_all = ["patch", "stat", "max_paths"])]
    turns: bool,
    /// Print the records in another form
    #[arg(long, conflicts_with_all = ["patch", "stat", "max_paths", "turns"])]
    format: Option<Format>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Patches for `git am`, oldest first: one for each turn, and for each record outside a turn
    Mbox,
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    if args.ignored && !(args.patch || args.stat || args.turns || args.format.is_some()) {
        let message =
            "--ignored needs -p, --stat, --turns or --format; a plain log names all paths";
        return Err(Error::invalid(message));
    }
    let snapshot = session.snapshot(None).await?;
    let (out, json, options) = (session.out.clone(), session.json, args.options(session));
    if args.format.is_some() {
        if json {
            return Err(Error::invalid("give --format or --json, not both"));
        }
        let mut mails = snapshot.mbox(options).await?;
        while let Some(mail) = mails.next().await {
            out.bytes(&mail?)?;
        }
        return Ok(());
    }
    if args.turns {
        let turns = snapshot.turns(options).await?;
        if json {
            return out.json(&turns);
        }
        return turns.iter().try_for_each(|turn| print_turn(turn, &out));
    }
    let most = args.max_paths.unwrap_or(if json { usize::MAX } else { CHANGES_READ });
    let style = DiffStyle { stat: args.stat, patch: args.patch };
    let diffs = style.stat || style.patch;
    let printed =
        snapshot.read_log(options.max_changes(most).mark_taken_back(), diffs, move |log| {
            let mut array = out.json_array();
            for entry in log {
                let (record, files) = entry?;
                if json && diffs {
                    let mut fields = json!(RecordJson::of(&record));
                    fields["files"] = files.iter().map(|file| style.json(file)).collect();
                    array.push(&fields)?;
                } else if json {
                    array.push(&RecordJson::of(&record))?;
                } else {
                    print_line(&record, &out)?;
                    if !files.is_empty() {
                        style.print(&files, &out)?;
                        out.line("")?;
                    }
                }
            }
            if json { array.finish() } else { Ok(()) }
        });
    printed.await
}

impl Args {
    fn options(&self, session: &Session) -> LogOptions {
        let mut options =
            LogOptions::new().ignored(self.ignored).limit(self.limit.unwrap_or(usize::MAX));
        if let Some(path) = &self.path {
            options = options.path(session.path(path));
        }
        if let Some(time) = self.since {
            options = options.since(time);
        }
        if let Some(time) = self.until {
            options = options.until(time);
        }
        options.by(session.turn().map(str::to_owned), session.actor().map(str::to_owned))
    }
}
