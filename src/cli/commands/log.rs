use anstyle::AnsiColor;
use futures_util::StreamExt;
use serde::Serialize;
use serde_json::json;

use crate::cli::Session;
use crate::cli::ui::diffs::DiffStyle;
use crate::cli::ui::output::{Stdout, count};
use crate::cli::ui::parse_time;
use crate::text::one_line;
use crate::{
    Change, Error, LogOptions, Operation, Record, Result, TakenBackBy, Timestamp, TurnSummary,
};

/// A line gives this much of a message or a command.
const MAX_TEXT_CHARS: usize = 72;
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
    /// Print each record's changes, as `diff` does
    #[arg(short, long)]
    patch: bool,
    /// Print how many lines each file gains and loses in each record
    #[arg(long)]
    stat: bool,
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
    taken_back_by: Option<TakenBackBy>,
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
            taken_back_by: record.taken_back_by,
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
        let mut options = LogOptions::new().limit(self.limit.unwrap_or(usize::MAX));
        if let Some(path) = &self.path {
            options = options.path(path);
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

pub(super) fn print_line(record: &Record, out: &Stdout) -> Result<()> {
    let seq = out.paint(AnsiColor::Yellow, record.seq);
    out.line(format_args!("{seq}  {}  {}", record.time, out.safe(describe(record))))
}

fn print_turn(turn: &TurnSummary, out: &Stdout) -> Result<()> {
    let mut parts = vec![out.paint(AnsiColor::Yellow, one_line(&turn.turn)), turn.time.to_string()];
    parts.extend(turn.actor.iter().map(|actor| format!("by {}", one_line(actor))));
    parts.push(format!(
        "{}, {}, {} {}",
        count(turn.steps.len(), "step"),
        count(turn.files, "file"),
        out.paint(AnsiColor::Green, format_args!("+{}", turn.added)),
        out.paint(AnsiColor::Red, format_args!("-{}", turn.removed)),
    ));
    parts.extend(turn.prompt.iter().map(|prompt| format!("\"{}\"", shortened(prompt))));
    parts.extend(turn.taken_back_by.map(|mark| format!("({})", status(mark))));
    out.line(parts.join("  "))
}

/// All that a line says about a step, after its number and time.
pub(super) fn describe(record: &Record) -> String {
    let mut parts = vec![kind(record), paths(record)];
    parts.extend(record.actor.iter().map(|actor| format!("by {actor}")));
    parts.extend(record.turn.iter().map(|turn| format!("in turn {turn}")));
    let command = record.command.as_deref().map(shortened);
    parts.extend(command.map(|line| format!("$ {line}{}", exit_status(record))));
    parts.extend(record.message.iter().map(|message| format!("\"{}\"", shortened(message))));
    parts.extend(record.taken_back_by.map(|mark| format!("({})", status(mark))));
    parts.retain(|part| !part.is_empty());
    parts.join("  ")
}

/// The operation, with the steps or the namespace that it acted on.
pub(super) fn kind(record: &Record) -> String {
    let op = &record.op;
    if let Some(of) = reversed_by(record) {
        format!("{op} of {of}")
    } else if let Operation::Restore { to } = op {
        format!("{op} to {to}")
    } else if let Some(name) = op.name() {
        format!("{op}  {name}")
    } else if let Some(other) = &record.merged {
        format!("{op} from {other}")
    } else if let Some(turn) = record.took_back.as_ref().and_then(|taken| taken.turn.as_ref()) {
        format!("{op} of turn {turn}")
    } else if let Some(taken) = &record.took_back {
        let runs = taken.steps.iter().map(|run| match (run.start(), run.end()) {
            (start, end) if start == end => start.to_string(),
            (start, end) => format!("{start}-{end}"),
        });
        format!("{op} of {}", shortened(&runs.collect::<Vec<_>>().join(", ")))
    } else {
        op.to_string()
    }
}

/// The whole command line, with its exit status.
pub(super) fn command(record: &Record) -> Option<String> {
    record.command.as_ref().map(|line| format!("{line}{}", exit_status(record)))
}

fn exit_status(record: &Record) -> String {
    record.exit_code.map(|code| format!(" (exit {code})")).unwrap_or_default()
}

pub(super) fn status(TakenBackBy { seq, partly }: TakenBackBy) -> String {
    format!("{}taken back by {seq}", if partly { "partly " } else { "" })
}

/// The start of the first line of `text`.
fn shortened(text: &str) -> String {
    let text = text.trim();
    let start: String = text.chars().take_while(|c| *c != '\n').take(MAX_TEXT_CHARS).collect();
    one_line(start.trim_end()) + if start.len() < text.len() { "..." } else { "" }
}

/// The first few paths, and how many more there are. A directory's move counts as one.
fn paths(record: &Record) -> String {
    let is_in_moved_directory = |change: &Change| {
        let mut ends = record.moves.iter().flat_map(|moved| [&moved.from, &moved.to]);
        let is_inside = |directory: &String| {
            let rest = change.path.strip_prefix(directory.as_str());
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        (change.moved_from.is_some() || change.moved_to.is_some()) && ends.any(is_inside)
    };
    // A rename changes nothing beside the directory, however many of its changes were not read.
    let is_one_move = record.op == Operation::Rename && !record.moves.is_empty();
    let omitted = if is_one_move { 0 } else { record.changes_omitted };
    // In a partial list, the path that a file left may be all that shows of its rename.
    let changes = (record.changes.iter().filter(|change| !is_in_moved_directory(change)))
        .filter(|change| omitted > 0 || change.after.is_some() || change.moved_to.is_none())
        .map(|change| match (&change.moved_from, &change.moved_to) {
            (Some(from), _) => format!("{from} -> {}", change.path),
            (None, Some(to)) if change.after.is_none() => format!("{} -> {to}", change.path),
            _ => change.path.clone(),
        });
    let moves = record.moves.iter().map(|moved| format!("{}/ -> {}/", moved.from, moved.to));
    let mut all = moves.chain(changes);
    let mut named: Vec<_> = all.by_ref().take(PATHS_NAMED).collect();
    match all.count() as u64 + omitted {
        0 => {}
        more if named.is_empty() => named.push(count(more, "path")),
        more if omitted > 0 => named.push(format!("and {}", count(more, "more path"))),
        more => named.push(format!("and {more} more")),
    }
    named.join(", ")
}
