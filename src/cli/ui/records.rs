//! Prints steps and turns: as one line each, or as JSON.

use anstyle::AnsiColor;
use serde::Serialize;

use super::output::{Stdout, count};
use crate::text::one_line;
use crate::{
    Change, Contributor, GitOperation, GitState, LeftAlone, LeftAloneReason, Operation, Record,
    Result, TakenBackBy, Timestamp, TurnSummary,
};

/// A line gives this much of a message or a command.
const MAX_TEXT_CHARS: usize = 72;
/// A line names this many paths, and counts the rest.
const MAX_PATHS_NAMED: usize = 3;
/// Of the steps that were left alone, this many get a line.
const MAX_STEPS_NAMED: usize = 10;

/// A record as every command prints it under `--json`.
#[derive(Serialize)]
pub(in crate::cli) struct RecordJson<'a> {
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
    #[serde(skip_serializing_if = "Option::is_none")]
    git: Option<&'a crate::GitState>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    shared_by: &'a [crate::Contributor],
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    first_save: bool,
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
            git: record.git.as_ref(),
            shared_by: &record.shared_by,
            first_save: record.first_save,
        }
    }
}

/// The record that an undo or redo reversed.
fn reversed_by(record: &Record) -> Option<u64> {
    match record.op {
        Operation::Undo { of } | Operation::Redo { of } => Some(of),
        _ => None,
    }
}

pub(in crate::cli) fn print_line(record: &Record, out: &Stdout) -> Result<()> {
    let seq = out.paint(AnsiColor::Yellow, record.seq);
    out.line(format_args!("{seq}  {}  {}", record.time, out.safe(describe(record))))
}

pub(in crate::cli) fn print_turn(turn: &TurnSummary, out: &Stdout) -> Result<()> {
    let mut parts = vec![out.paint(AnsiColor::Yellow, one_line(&turn.turn)), turn.time.to_string()];
    parts.extend(turn.actor.iter().map(|actor| format!("by {}", one_line(actor))));
    parts.push(format!(
        "{}, {}, {} {}",
        count(turn.steps.len(), "step"),
        count(turn.files, "file"),
        out.paint(AnsiColor::Green, format_args!("+{}", turn.added)),
        out.paint(AnsiColor::Red, format_args!("-{}", turn.removed)),
    ));
    if turn.ignored_files > 0 {
        parts.push(format!("and {}", count(turn.ignored_files, "ignored file")));
    }
    if !turn.shared_steps.is_empty() {
        parts.push(format!("and {}", count(turn.shared_steps.len(), "shared step")));
    }
    parts.extend(turn.prompt.iter().map(|prompt| format!("\"{}\"", shortened(prompt))));
    parts.extend(turn.taken_back_by.map(|mark| format!("({})", status(mark))));
    out.line(parts.join("  "))
}

/// All that a line says about a step, after its number and time.
pub(in crate::cli) fn describe(record: &Record) -> String {
    let mut parts = vec![kind(record), paths(record)];
    parts.extend(authorship(record));
    parts.extend(record.taken_back_by.map(|mark| format!("({})", status(mark))));
    parts.retain(|part| !part.is_empty());
    parts.join("  ")
}

/// Who made a step, and why.
pub(in crate::cli) fn authorship(record: &Record) -> Vec<String> {
    let mut parts = Vec::new();
    if record.shared_by.is_empty() {
        parts.extend(record.actor.iter().map(|actor| format!("by {actor}")));
    } else {
        parts.push(format!("shared by {}", contributors(&record.shared_by)));
    }
    parts.extend(record.turn.iter().map(|turn| format!("in turn {turn}")));
    let command = record.command.as_deref().map(shortened);
    parts.extend(command.map(|line| format!("$ {line}{}", exit_status(record))));
    parts.extend(record.message.iter().map(|message| format!("\"{}\"", shortened(message))));
    parts.extend(record.git.as_ref().and_then(git_operation).map(|what| format!("[{what}]")));
    parts
}

pub(in crate::cli) fn contributors(all: &[Contributor]) -> String {
    let named = all.iter().map(|by| match &by.turn {
        Some(turn) => format!("{} (turn {turn})", by.actor),
        None => by.actor.clone(),
    });
    named.collect::<Vec<_>>().join(" and ")
}

/// What git did to the files, such as `git checkout: main -> fix`.
pub(in crate::cli) fn git_operation(git: &GitState) -> Option<String> {
    let what = match git.operation? {
        GitOperation::Commit => return None,
        GitOperation::Other => "git moved HEAD".to_owned(),
        operation => format!("git {operation}"),
    };
    let Some(left) = &git.previous_branch else { return Some(what) };
    Some(format!("{what}: {left} -> {}", git.branch.as_deref().unwrap_or("a detached HEAD")))
}

/// A line for each step that was left alone, and what to do about it.
pub(in crate::cli) fn left_alone(steps: &[LeftAlone]) -> Vec<String> {
    let (listed, more) = steps.split_at(steps.len().min(MAX_STEPS_NAMED));
    let mut lines = Vec::new();
    for LeftAlone { seq, reason, shared_by, paths, paths_omitted } in listed {
        let (why, most) = match reason {
            LeftAloneReason::Outside => ("made outside any agent".to_owned(), MAX_PATHS_NAMED),
            LeftAloneReason::Generated => {
                ("only files that git ignores".to_owned(), MAX_PATHS_NAMED)
            }
            LeftAloneReason::Shared => {
                (format!("shared by {}", contributors(shared_by)), paths.len())
            }
        };
        let (named, rest) = paths.split_at(paths.len().min(most));
        let rest = rest.len() as u64 + paths_omitted;
        let rest = if rest > 0 { format!(", and {rest} more") } else { String::new() };
        lines.push(format!("left out step {seq} ({why}): {}{rest}", named.join(", ")));
    }
    if !more.is_empty() {
        lines.push(format!("left out {}; --json lists them", count(more.len(), "older step")));
    }
    if let Some(LeftAlone { seq, .. }) =
        steps.iter().find(|it| it.reason == LeftAloneReason::Shared)
    {
        lines.push(format!(
            "see a shared step with `cairn show {seq}`; `cairn revert {seq}` takes it back"
        ));
    }
    lines
}

/// The operation, with the steps or the namespace that it acted on.
pub(in crate::cli) fn kind(record: &Record) -> String {
    let op = &record.op;
    if record.first_save {
        "first save".to_owned()
    } else if let Some(of) = reversed_by(record) {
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
pub(in crate::cli) fn command(record: &Record) -> Option<String> {
    record.command.as_ref().map(|line| format!("{line}{}", exit_status(record)))
}

fn exit_status(record: &Record) -> String {
    record.exit_code.map(|code| format!(" (exit {code})")).unwrap_or_default()
}

pub(in crate::cli) fn status(TakenBackBy { seq, partly }: TakenBackBy) -> String {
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
    let mut named: Vec<_> = all.by_ref().take(MAX_PATHS_NAMED).collect();
    match all.count() as u64 + omitted {
        0 => {}
        more if named.is_empty() => named.push(count(more, "path")),
        more if omitted > 0 => named.push(format!("and {}", count(more, "more path"))),
        more => named.push(format!("and {more} more")),
    }
    named.join(", ")
}
