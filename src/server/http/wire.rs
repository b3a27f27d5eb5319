//! The JSON that several routes share.

use std::borrow::Cow;
use std::ops::Range;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::{Change, FileInfo, Hash, Result, Scope, Timestamp};
use crate::{LineKind, Proposal};

const MAX_CHANGES: usize = 1000;
pub(super) const MAX_FILES: usize = 100;
/// The most text in one diff, over all of its files.
const MAX_BYTES: usize = 8 << 20;

macro_rules! text_schema {
    ($kind:ident, $schema:tt) => {
        impl JsonSchema for $kind {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                stringify!($kind).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    };
}
text_schema!(Timestamp, {"type": "string", "format": "date-time"});
text_schema!(Hash, {"type": "string", "pattern": "^[0-9a-f]{64}$"});

/// No parameters or fields.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Nothing {}

/// One atomic step in a namespace's log.
#[derive(Serialize, JsonSchema)]
pub(super) struct Record {
    /// Its number, from 1.
    seq: u64,
    /// When it was committed.
    time: Timestamp,
    /// Such as `write`, `edit` or `undo`. More kinds may come.
    op: String,
    /// Who made it.
    actor: Option<String>,
    /// The turn that it belongs to.
    turn: Option<String>,
    /// What it changed, by path.
    changes: Vec<Change>,
    /// How many more changes it made. `log` and `diff` give them.
    changes_omitted: u64,
    /// The record that an undo or redo reversed, or that a restore returned to.
    of: Option<u64>,
    /// A checkpoint's name, or the turn that was rewound.
    name: Option<String>,
    /// Why it was made. On a turn's first step, the turn's prompt.
    message: Option<String>,
    /// The command line that made its changes.
    command: Option<String>,
    /// That command's exit status.
    exit_code: Option<i32>,
    /// The earlier steps that it took back.
    took_back: Option<crate::TakenBack>,
    /// Set if a later step has taken it back. Only `log` and `show` look for that.
    taken_back_by: Option<crate::TakenBackBy>,
    /// The namespace that it merged. On a fork's first record, the fork's source.
    merged: Option<String>,
    /// The directories that it moved as a whole.
    moves: Vec<crate::DirectoryMove>,
    /// Where git stood, if it saved a folder in a git work tree.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    git: Option<crate::GitState>,
    /// The actors that may have made its changes, if several were at work at once.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    shared_by: Vec<crate::Contributor>,
    /// It is the save with which a folder's tracking began.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    first_save: bool,
}

impl Record {
    /// The record as a token for `scope` sees it. It names no namespace outside that scope.
    pub fn new(record: crate::Record, scope: &Scope) -> Self {
        Self::with_at_most(record, scope, MAX_CHANGES)
    }

    pub fn with_at_most(record: crate::Record, scope: &Scope, most: usize) -> Self {
        let crate::Record { seq, time, op, actor, turn, mut changes, changes_omitted, .. } = record;
        let crate::Record { message, command, exit_code, took_back, merged, moves, .. } = record;
        let changes_omitted = changes_omitted + changes.len().saturating_sub(most) as u64;
        changes.truncate(most);
        let (of, name) = (op.of(), op.name().map(str::to_owned));
        Self {
            seq,
            time,
            op: op.to_string(),
            actor,
            turn,
            changes,
            changes_omitted,
            of,
            name,
            message,
            command,
            exit_code,
            took_back,
            taken_back_by: record.taken_back_by,
            merged: merged.filter(|source| scope.covers(source)),
            moves,
            git: record.git,
            shared_by: record.shared_by,
            first_save: record.first_save,
        }
    }
}

/// What a change did.
#[derive(Default, Serialize, JsonSchema)]
pub(super) struct Step {
    /// Null if nothing changed.
    pub record: Option<Record>,
    /// The file that the change was about, as it left it.
    pub file: Option<FileInfo>,
    /// How many places an edit replaced.
    pub replacements: u64,
    /// An earlier request with the same idempotency key made this step.
    pub replayed: bool,
    /// Set by `dry_run=true&diff=true`.
    pub diff: Option<Diff>,
    /// Set by `dry_run=true`: names the change, for `if_change`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change_id: Option<Hash>,
    /// The conflicts that a revert or merge dealt with as its `on_conflict` said. A replayed
    /// answer does not repeat them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conflicts: Vec<crate::Conflict>,
    /// The steps that an undo passed over, or that a reverted turn or actor shares with others. A
    /// replayed answer does not repeat them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_alone: Vec<crate::LeftAlone>,
}

/// What a call asks of its caller. Send the call again with `approved` or `refused`.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub(super) struct Question {
    /// Names it in the answer.
    pub id: String,
    /// The tool's name. For a request that calls none, that of a tool which does the same.
    tool: String,
    /// The model's arguments; if they are very long, a text that starts with them.
    arguments: Value,
    /// Why it needs approval.
    pub reasons: Vec<String>,
    /// What the call would change. It has no files if that cannot be known beforehand.
    #[schemars(with = "Diff")]
    diff: Value,
    /// The same as text, to show to a person.
    patch: String,
}

impl Question {
    /// It compares words, and so may block.
    pub fn new(
        id: String,
        tool: String,
        arguments: Value,
        reasons: Vec<String>,
        files: &[crate::FileDiff],
    ) -> Self {
        let mut patch = String::new();
        for file in files {
            patch += &file.to_text();
            if patch.len() > MAX_BYTES {
                patch.truncate(patch.floor_char_boundary(MAX_BYTES));
                patch += "\n[The rest is left out.]\n";
                break;
            }
        }
        let diff = serde_json::json!(Diff::new(files, MAX_FILES));
        Self { id, tool, arguments, reasons, diff, patch }
    }
}

/// How two states differ, sorted by path.
#[derive(Serialize, JsonSchema)]
pub(super) struct Diff {
    /// The files that differ.
    files: Vec<FileDiff>,
    /// More files differ.
    truncated: bool,
}

/// How one path differs between two states.
#[derive(Serialize, JsonSchema)]
struct FileDiff {
    /// The file in each state.
    change: Change,
    /// The content changed, and cannot be shown as lines.
    binary: bool,
    /// That is because of its size.
    too_large: bool,
    /// How many lines were added.
    added: usize,
    /// How many lines were removed.
    removed: usize,
    /// It has more lines than these.
    truncated: bool,
    /// If it was cut: the `first_row` at which the rest starts. A row is an unchanged line, or a
    /// removed line with the added one beside it, so a cut keeps both sides of a change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    next_row: Option<usize>,
    /// If only some lines are given: how many rows there are in all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    total_rows: Option<usize>,
    /// The changes to the text.
    hunks: Vec<Hunk>,
}

/// Which of each file's lines are given.
#[derive(Clone, Copy)]
pub(super) struct LineWindow {
    pub first_row: usize,
    pub max_lines: usize,
}

impl LineWindow {
    pub const FIRST: Self = Self { first_row: 0, max_lines: 5000 };
}

/// The starts are those of the lines that are given. The lengths are always the whole hunk's.
#[derive(Serialize, JsonSchema)]
struct Hunk {
    /// Its first line in the older text, from 1.
    from_start: usize,
    /// How many lines of the older text it covers.
    from_lines: usize,
    /// Its first line in the newer text, from 1.
    to_start: usize,
    /// How many lines of the newer text it covers.
    to_lines: usize,
    /// In the order of a unified diff.
    lines: Vec<DiffLine>,
}

/// A line of a diff.
#[derive(Serialize, JsonSchema)]
struct DiffLine {
    /// Whether it was added, removed or kept.
    kind: LineKind,
    /// The line without its ending.
    text: String,
    /// Its ending, which a last line may lack.
    ending: &'static str,
    /// The text in pieces, where some of its words changed and others did not.
    words: Option<Vec<Words>>,
}

/// A piece of a changed line.
#[derive(Serialize, JsonSchema)]
struct Words {
    /// The piece's text.
    text: String,
    /// Whether the other side lacks it.
    changed: bool,
}

impl Diff {
    /// The first `most` of `files`. It compares words, and so may block.
    pub fn new(files: &[crate::FileDiff], most: usize) -> Self {
        Self::within(files, most, LineWindow::FIRST)
    }

    pub fn within(files: &[crate::FileDiff], most: usize, window: LineWindow) -> Self {
        let mut room = MAX_BYTES;
        let shown = files.iter().take(most).map(|file| FileDiff::new(file, window, &mut room));
        Self { files: shown.collect(), truncated: files.len() > most }
    }

    pub fn of_proposal(proposal: &Proposal) -> Result<Self> {
        Ok(Self::new(&proposal.first_diffs(MAX_FILES + 1)?, MAX_FILES))
    }
}

impl FileDiff {
    fn new(file: &crate::FileDiff, window: LineWindow, room: &mut usize) -> Self {
        let mut sizes = Vec::new();
        let rows: Vec<_> = file.hunks.iter().map(|hunk| number_rows(hunk, &mut sizes)).collect();
        let mut lines_left = window.max_lines.max(2);
        let fitting = sizes.iter().skip(window.first_row).take_while(|(lines, bytes)| {
            let left = lines_left.checked_sub(*lines).zip(room.checked_sub(*bytes));
            left.inspect(|left| (lines_left, *room) = *left).is_some()
        });
        let shown = window.first_row..window.first_row + fitting.count();
        let hunks = file.hunks.iter().zip(&rows);
        let truncated = shown.end < sizes.len();
        Self {
            change: file.change.clone(),
            binary: file.binary,
            too_large: file.too_large,
            added: file.added(),
            removed: file.removed(),
            truncated,
            // A row that no answer has room for is passed over.
            next_row: truncated.then(|| shown.end.max(shown.start + 1)),
            total_rows: (truncated || shown.start > 0).then_some(sizes.len()),
            hunks: hunks.filter_map(|(hunk, rows)| Hunk::part_of(hunk, rows, &shown)).collect(),
        }
    }
}

/// The row of each of the hunk's lines. Each new row adds its lines and bytes to `sizes`.
fn number_rows(hunk: &crate::Hunk, sizes: &mut Vec<(usize, usize)>) -> Vec<usize> {
    let mut unpaired = sizes.len();
    let row_of = |line: &crate::DiffLine| {
        let row = if line.kind == LineKind::Add { unpaired } else { sizes.len() };
        if line.kind != LineKind::Remove {
            unpaired = row + 1;
        }
        sizes.resize(sizes.len().max(row + 1), (0, 0));
        sizes[row] = (sizes[row].0 + 1, sizes[row].1 + line.text.len());
        row
    };
    hunk.lines.iter().map(row_of).collect()
}

impl Hunk {
    /// The lines of `hunk` whose `rows` are `shown`, if there are any.
    fn part_of(hunk: &crate::Hunk, rows: &[usize], shown: &Range<usize>) -> Option<Self> {
        rows.iter().find(|row| shown.contains(row))?;
        let crate::Hunk { mut from_start, from_lines, mut to_start, to_lines, .. } = *hunk;
        let mut lines = Vec::new();
        for ((line, changed), row) in hunk.lines.iter().zip(hunk.changed_words()).zip(rows) {
            if *row < shown.start {
                from_start += usize::from(line.kind != LineKind::Add);
                to_start += usize::from(line.kind != LineKind::Remove);
            } else if *row < shown.end {
                let words = (!changed.is_empty()).then(|| pieces(&line.text, &changed));
                let text = line.text.clone();
                lines.push(DiffLine { kind: line.kind, text, ending: line.ending, words });
            }
        }
        Some(Self { from_start, from_lines, to_start, to_lines, lines })
    }
}

fn pieces(text: &str, changed: &[Range<usize>]) -> Vec<Words> {
    let inner = changed.iter().flat_map(|range| [range.start, range.end]);
    let cuts: Vec<_> = [0].into_iter().chain(inner).chain([text.len()]).collect();
    let pieces = cuts.windows(2).enumerate().filter_map(|(number, cut)| {
        let text = text.get(cut[0]..cut[1]).filter(|piece| !piece.is_empty())?;
        Some(Words { text: text.to_owned(), changed: number % 2 == 1 })
    });
    pieces.collect()
}
