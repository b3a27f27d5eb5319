use anstyle::AnsiColor;
use serde::Serialize;

use crate::cli::Session;
use crate::cli::ui::output::{Stdout, count};
use crate::cli::ui::parse_time;
use crate::{LogOptions, Operation, Record, Result, Timestamp};

/// How many records are held in memory at once. One record may name a whole tree.
const PAGE: usize = 64;
const PATHS_NAMED: usize = 3;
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
}

/// A record as every command prints it under `--json`.
#[derive(Serialize)]
pub(super) struct RecordJson<'a> {
    seq: u64,
    time: Timestamp,
    op: String,
    actor: Option<&'a str>,
    turn: Option<&'a str>,
    paths: Vec<&'a str>,
    paths_omitted: u64,
    of: Option<u64>,
    name: Option<&'a str>,
    message: Option<&'a str>,
    command: Option<&'a str>,
    exit_code: Option<i32>,
    took_back: Option<&'a crate::TakenBack>,
    merged: Option<&'a str>,
    moves: &'a [crate::DirectoryMove],
}

impl<'a> RecordJson<'a> {
    pub fn of(record: &'a Record) -> Self {
        Self {
            seq: record.seq,
            time: record.time,
            op: record.op.to_string(),
            actor: record.actor.as_deref(),
            turn: record.turn.as_deref(),
            paths: record.changes.iter().map(|change| change.path.as_str()).collect(),
            paths_omitted: record.changes_omitted,
            of: record.op.of(),
            name: record.op.name(),
            message: record.message.as_deref(),
            command: record.command.as_deref(),
            exit_code: record.exit_code,
            took_back: record.took_back.as_ref(),
            merged: record.merged.as_deref(),
            moves: &record.moves,
        }
    }
}

/// The record that an undo or redo reversed.
pub(super) fn reversed_by(record: &Record) -> Option<u64> {
    match record.op {
        Operation::Undo { of } | Operation::Redo { of } => Some(of),
        _ => None,
    }
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let snapshot = session.snapshot(None).await?;
    let (out, mut array) = (&session.out, session.out.json_array());
    let mut options = args.path.as_deref().into_iter().fold(LogOptions::new(), LogOptions::path);
    options = session.actor().into_iter().fold(options, LogOptions::actor);
    options = session.turn().into_iter().fold(options, LogOptions::turn);
    options = args.since.into_iter().fold(options, LogOptions::since);
    options = args.until.into_iter().fold(options, LogOptions::until);
    let most = args.max_paths.or((!session.json).then_some(CHANGES_READ));
    options = most.into_iter().fold(options, LogOptions::max_changes);
    let mut remaining = args.limit.unwrap_or(usize::MAX);
    while remaining > 0 {
        let records = snapshot.log(options.clone().limit(remaining.min(PAGE))).await?;
        for record in &records {
            if session.json {
                array.push(&RecordJson::of(record))?;
            } else {
                print_line(record, out)?;
            }
        }
        let Some(oldest) = records.last().filter(|_| records.len() == PAGE) else { break };
        options = options.before(oldest.seq);
        remaining -= PAGE;
    }
    if session.json { array.finish() } else { Ok(()) }
}

pub(super) fn print_line(record: &Record, out: &Stdout) -> Result<()> {
    let seq = out.paint(AnsiColor::Yellow, record.seq);
    out.line(format_args!("{seq}  {}  {}", record.time, out.safe(describe(record))))
}

fn describe(record: &Record) -> String {
    let mut parts = vec![match reversed_by(record) {
        Some(of) => format!("{} of {of}", record.op),
        None => record.op.to_string(),
    }];
    // In a partial list, the path that a file left may be all that shows of its rename.
    let is_partial = record.changes_omitted > 0;
    let mut changes =
        record.changes.iter().filter(|c| is_partial || c.after.is_some() || c.moved_to.is_none());
    let mut named: Vec<_> = (changes.by_ref().take(PATHS_NAMED))
        .map(|change| match (&change.moved_from, &change.moved_to) {
            (Some(from), _) => format!("{from} -> {}", change.path),
            (None, Some(to)) if change.after.is_none() => format!("{} -> {to}", change.path),
            _ => change.path.clone(),
        })
        .collect();
    match changes.count() as u64 + record.changes_omitted {
        0 => {}
        more if named.is_empty() => named.push(count(more, "path")),
        more if is_partial => named.push(format!("and {}", count(more, "more path"))),
        more => named.push(format!("and {more} more")),
    }
    parts.extend(record.op.name().map(str::to_owned));
    parts.push(named.join(", "));
    parts.extend(record.actor.iter().map(|actor| format!("by {actor}")));
    parts.extend(record.turn.iter().map(|turn| format!("in turn {turn}")));
    parts.retain(|part| !part.is_empty());
    parts.join("  ")
}
