use anstyle::AnsiColor;
use serde::Serialize;

use super::Session;
use super::output::Stdout;
use crate::{LogOptions, Operation, Record, Result, Timestamp};

/// How many records are held in memory at once. One record may name a whole tree.
const PAGE: usize = 64;
const PATHS_NAMED: usize = 3;

/// Print the history, newest first
#[derive(clap::Args)]
pub(super) struct Args {
    /// Only the records that changed this file or directory
    path: Option<String>,
    /// Print at most N records
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    of: Option<u64>,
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
            of: reversed_by(record),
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

pub(super) async fn run(args: Args, session: &Session) -> Result<()> {
    let snapshot = session.snapshot(None).await?;
    let (out, mut array) = (&session.out, session.out.json_array());
    let mut options = args.path.as_deref().into_iter().fold(LogOptions::new(), LogOptions::path);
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
    let changes = || record.changes.iter().filter(|c| c.after.is_some() || c.moved_to.is_none());
    let mut named: Vec<_> = changes()
        .take(PATHS_NAMED)
        .map(|change| match &change.moved_from {
            Some(from) => format!("{from} -> {}", change.path),
            None => change.path.clone(),
        })
        .collect();
    if let more @ 1.. = changes().skip(PATHS_NAMED).count() {
        named.push(format!("and {more} more"));
    }
    parts.push(named.join(", "));
    parts.extend(record.actor.iter().map(|actor| format!("by {actor}")));
    parts.extend(record.turn.iter().map(|turn| format!("in turn {turn}")));
    parts.join("  ")
}
