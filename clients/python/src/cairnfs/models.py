"""What calls return. Any of these may gain fields, so read them and do not build them."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

Revision = int | str
"""A record's number or a checkpoint's name."""

OnConflict = Literal["refuse", "markers", "ours", "theirs", "skip"]
"""What a revert or a merge does about a conflict. `ours` is the present file."""


@dataclass(frozen=True, kw_only=True)
class FileInfo:
    """A file, directory or symlink."""

    path: str
    """The path in its one spelling, such as `/notes/a.txt`."""
    kind: str
    """`file`, `directory` or `symlink`. A later server may add others."""
    size: int
    """The content's length in bytes."""
    hash: str | None
    """The blake3 hash of the content. A directory has none."""
    version: int
    """The record that last changed it, which `if_version` takes."""
    edition: int
    """Counts the file's own changes, from 1."""
    executable: bool
    """Whether the executable bit is set."""
    mime_type: str | None
    """The MIME type that a writer gave it."""
    metadata: dict[str, Any] | None
    """What the application keeps with the file."""
    created: datetime
    """When it was first written."""
    modified: datetime
    """When it last changed."""


@dataclass(frozen=True, kw_only=True)
class Lines:
    """A part of a text file."""

    text: str
    """The lines, with their endings."""
    total_lines: int
    """How many lines the whole file has."""
    file: FileInfo
    """The file as it was read."""
    encoding: str | None = None
    """The encoding that it was read in, or None for a document."""
    bom: bool = False
    """Whether the file starts with a byte order mark."""
    crlf: bool = False
    """Whether a line ends in CRLF."""
    pages: int | None = None
    """The pages of a PDF, or the slides of a presentation."""


@dataclass(frozen=True, kw_only=True)
class Change:
    """What one step did to one path."""

    path: str
    """The path that changed."""
    before: FileInfo | None
    """What it held, or None if it was created."""
    after: FileInfo | None
    """What it holds, or None if it was deleted or moved away."""
    moved_from: str | None
    """Where `after` came from, in a rename."""
    moved_to: str | None
    """Where `before` went, in a rename."""


@dataclass(frozen=True, kw_only=True)
class StepRange:
    """Consecutive steps."""

    start: int
    """The first one's number."""
    end: int
    """The last one's number."""


@dataclass(frozen=True, kw_only=True)
class TakenBack:
    """The earlier steps that a step took back."""

    steps: list[StepRange]
    """Oldest first."""
    steps_omitted: int
    """How many older steps are not listed."""
    turn: str | None
    """The turn that they were chosen by."""


@dataclass(frozen=True, kw_only=True)
class TakenBackBy:
    """Says that a later step has taken a step or a turn back."""

    seq: int
    """The step that did it. Of several, the newest."""
    partly: bool
    """Whether some of the changes are still in effect."""


@dataclass(frozen=True, kw_only=True)
class Record:
    """One step of a namespace's history."""

    seq: int
    """Its number, from 1."""
    time: datetime
    """When it was committed."""
    op: str
    """The kind of step, such as `write` or `undo`."""
    actor: str | None
    """Who made it."""
    turn: str | None
    """The turn that it belongs to."""
    changes: list[Change]
    """What it changed, by path."""
    changes_omitted: int
    """How many changes of a large step are left out. `diff` gives them all."""
    of: int | None
    """The record that an undo or redo reversed, or that a restore went to."""
    name: str | None
    """A checkpoint's name, or the turn that was rewound."""
    message: str | None = None
    """Why it was made. On a turn's first step, the turn's prompt."""
    command: str | None = None
    """The command line that made its changes."""
    exit_code: int | None = None
    """That command's exit status."""
    took_back: TakenBack | None = None
    """The earlier steps that it took back."""
    taken_back_by: TakenBackBy | None = None
    """Set if a later step has taken it back. Only `log` and `show` look for that."""
    merged: str | None = None
    """The namespace that it merged. On a fork's first record, the fork's source."""


@dataclass(frozen=True, kw_only=True)
class ConflictingStep:
    """A step that is in the way of a revert or a merge."""

    seq: int
    """Its record's number."""
    actor: str | None
    """Who made it."""
    turn: str | None
    """The turn that it belongs to."""


@dataclass(frozen=True, kw_only=True)
class Conflict:
    """One file in conflict."""

    path: str
    """Its present path, or the other side's for a file that is not here."""
    kind: str
    """Such as `both_changed` or `deleted_by_us`. More kinds may come."""
    lines: list[dict[str, int]]
    """The `start` and `end` of each run of lines in conflict, from 1 and inclusive."""
    steps: list[ConflictingStep]
    """The steps in the way, newest first."""
    other_path: str | None
    """The other path in a conflict over a name, or where the other version was put."""


@dataclass(frozen=True, kw_only=True)
class Step:
    """The result of a change."""

    record: Record | None
    """What was committed, or None if nothing changed."""
    file: FileInfo | None
    """The file that the change was about, as it left it."""
    replacements: int
    """How many places an edit replaced."""
    replayed: bool
    """An earlier attempt made the change, and its answer was lost."""
    conflicts: list[Conflict] = field(default_factory=list)
    """The conflicts that a revert or a merge dealt with as `on_conflict` said."""


@dataclass(frozen=True, kw_only=True)
class GrepMatch:
    """A line that matches."""

    path: str
    """The file that holds it."""
    line: int
    """Its number, from 1."""
    text: str
    """The line without its ending."""
    clipped: bool
    """Whether `text` is only a part of the line."""
    columns: list[int]
    """Where each match starts in the whole line, in UTF-16 units from 1."""
    before: list[str]
    """The lines of context before it."""
    after: list[str]
    """The lines of context after it."""
    location: str | None = None
    """In a document, where the line is: `page 3`, `slide 2` or `sheet Q1`."""


@dataclass(frozen=True, kw_only=True)
class GrepResult:
    """What `grep` found."""

    matches: list[GrepMatch]
    """Sorted by path and line."""
    truncated: bool
    """Whether more follow, which `offset` reaches."""
    damaged: list[str]
    """The files that were passed over because they are damaged."""
    documents_skipped: int = 0
    """How many PDF and Office files were passed over, without `with_documents`."""
    unreadable: list[str] = field(default_factory=list)
    """The documents whose text could not all be read, such as scans."""


@dataclass(frozen=True, kw_only=True)
class SearchHit:
    """A file that matches a query."""

    path: str
    """The file."""
    score: float
    """Its relevance, from 0 to 1."""
    first_line: int
    """The first line that holds a word of the query, from 1."""
    last_line: int
    """The last such line."""
    snippet: str
    """The text around a word of the query."""
    line: int = 0
    """The line of the snippet's match, from 1."""
    location: str | None = None
    """In a document, where the line is: `page 3`, `slide 2` or `sheet Q1`."""


@dataclass(frozen=True, kw_only=True)
class SearchResult:
    """What `search` found."""

    hits: list[SearchHit]
    """The best first."""
    searched: int
    """How many files were searched."""
    skipped: int
    """How many were passed over as binary or too large."""
    damaged: list[str]
    """The files that were passed over because they are damaged."""
    matched: int = 0
    """How many files match, of which `hits` has as many as the limit allows."""
    documents_skipped: int = 0
    """How many PDF and Office files were passed over, without `with_documents`."""
    unreadable: list[str] = field(default_factory=list)
    """The documents whose text could not all be read, such as scans."""


@dataclass(frozen=True, kw_only=True)
class DiffLine:
    """A line of a diff."""

    kind: str
    """`context`, `add` or `remove`. A later server may add others."""
    text: str
    """The line without its ending."""
    ending: str
    """Its ending, which a last line may lack."""


@dataclass(frozen=True, kw_only=True)
class Hunk:
    """Neighbouring changed lines, with their context."""

    from_start: int
    """Its first line in the older text, from 1."""
    from_lines: int
    """How many lines of the older text it covers."""
    to_start: int
    """Its first line in the newer text, from 1."""
    to_lines: int
    """How many lines of the newer text it covers."""
    lines: list[DiffLine]
    """In the order of a unified diff."""


@dataclass(frozen=True, kw_only=True)
class FileDiff:
    """How one path differs between two states."""

    change: Change
    """The file in each state."""
    binary: bool
    """Whether the content changed but cannot be shown as lines."""
    too_large: bool
    """Whether that is because of its size."""
    added: int
    """How many lines were added."""
    removed: int
    """How many lines were removed."""
    truncated: bool
    """Whether some lines are left out of `hunks`."""
    hunks: list[Hunk]
    """The changes to the text."""


@dataclass(frozen=True, kw_only=True)
class Overlap:
    """A step that is not shown, but changed the same lines between two steps that are."""

    path: str
    """The file, whose diff comes in parts."""
    seq: int
    """The last step that changed it in between."""
    actor: str | None
    """Who made that step."""


@dataclass(frozen=True, kw_only=True)
class Changeset:
    """Some steps, with what they changed together."""

    steps: list[Record]
    """Oldest first."""
    steps_omitted: int
    """How many older steps are not listed. Their changes still count."""
    files: list[FileDiff]
    """Their net change, sorted by path."""
    overlaps: list[Overlap]
    """Why a path is in `files` more than once."""


@dataclass(frozen=True, kw_only=True)
class BlameLine:
    """One line of a file, with the step that wrote it."""

    line: int
    """Its number, from 1."""
    text: str
    """The line without its ending."""
    seq: int
    """The step that wrote it."""
    actor: str | None
    """Who made that step."""
    turn: str | None
    """The turn that the step belongs to."""
    time: datetime
    """When the step was made."""
    boundary: bool
    """Whether the line is older than the history, which is a fork's or was pruned."""


@dataclass(frozen=True, kw_only=True)
class TurnSummary:
    """What one actor did in one turn."""

    turn: str
    """The turn's name. Two actors may use the same one."""
    actor: str | None
    """Who made its steps."""
    prompt: str | None
    """The message that it was begun with, or else the first message on one of its steps."""
    prompt_seq: int | None
    """The step that holds the prompt."""
    seq: int
    """The newest of its steps that the filters admit."""
    time: datetime
    """When its first step was made."""
    steps: list[int]
    """The numbers of the steps that changed something, oldest first."""
    files: int
    """How many files differ because of it."""
    added: int
    """How many lines it added, on balance."""
    removed: int
    """How many lines it removed, on balance."""
    taken_back_by: TakenBackBy | None
    """Set if a step outside it has taken it back."""


@dataclass(frozen=True, kw_only=True)
class Checkpoint:
    """A named state."""

    name: str
    """Its name, which stands for a revision."""
    seq: int
    """The record that made it."""
    time: datetime
    """When it was made."""
    path: str
    """What restoring it changes; `/` for everything."""
    files: int
    """How many files that held."""
    bytes: int
    """The sum of their sizes."""


@dataclass(frozen=True, kw_only=True)
class NamespaceInfo:
    """A namespace with its size, its age and, for a fork, its source."""

    name: str
    """Its name."""
    files: int
    """How many files it holds."""
    bytes: int
    """The sum of their sizes."""
    records: int
    """How many records its history holds."""
    created: datetime | None
    """When its first step was made, unless that has been pruned."""
    modified: datetime
    """When its newest step was made."""
    source: str | None
    """The namespace that it is a fork of, if the token reaches that."""
    merged: bool | None
    """Whether its source has taken in all its changes, or None without a source."""


@dataclass(frozen=True, kw_only=True)
class NamespaceSpace:
    """The stored bytes of one namespace."""

    name: str
    """Its name."""
    files: int
    """The present files."""
    history: int
    """The records, and the versions that only they need."""
    checkpoints: int
    """What checkpoints keep beyond the present files."""
    merge_bases: int
    """What is kept so that forks and their sources can be merged."""
    working_directories: int
    """The copies in which commands run."""


@dataclass(frozen=True, kw_only=True)
class DiskUsage:
    """What takes the space, in bytes as stored."""

    total: int
    """The sum of all parts."""
    files: int
    """The present files."""
    history: int
    """The records, and the versions that only they need."""
    checkpoints: int
    """What checkpoints keep beyond the present files."""
    merge_bases: int
    """What is kept so that forks and their sources can be merged."""
    working_directories: int
    """The copies in which commands run."""
    caches: int | None
    """The search filters, or None with a prefix."""
    unused: int | None
    """Content that nothing uses any more, or None with a prefix."""
    overhead: int | None
    """Indexes, spare copies and tokens, or None with a prefix."""
    namespaces: list[NamespaceSpace]
    """The largest 1,000 namespaces, the largest first."""


@dataclass(frozen=True, kw_only=True)
class Usage:
    """A namespace's size."""

    head: int
    """The number of its newest record, or 0."""
    files: int
    """How many files it holds."""
    bytes: int
    """The sum of their sizes."""
    records: int
    """How many records its history holds."""


@dataclass(frozen=True, kw_only=True)
class Failure:
    """An error that a result reports, and that is not raised."""

    kind: str
    """The server's name for it, as in `CairnError.kind`."""
    message: str
    """What went wrong."""
    paths: list[str]
    """The paths that it is about."""


@dataclass(frozen=True, kw_only=True)
class ExecResult:
    """How a command ended."""

    exit_code: int | None
    """It is None if a signal ended the command, or if `replayed`."""
    signal: int | None
    """The number of the signal that ended it."""
    stdout: str
    """Its output."""
    stderr: str
    """Its error output."""
    stdout_truncated: bool
    """Whether `stdout` was cut."""
    stderr_truncated: bool
    """Whether `stderr` was cut."""
    timed_out: bool
    """Whether it was ended for taking too long."""
    conflicts: dict[str, str | None]
    """The paths that another writer changed meanwhile, each with where the command's copy went."""
    refused: Failure | None
    """Why none of its changes were recorded."""
    remarks: list[str]
    """Conflicts, refusals and what could not be recorded, for a person or a model."""
    record: Record | None
    """Its changes, or None if it made none."""
    replayed: bool
    """An earlier attempt ran the command, and its output was lost."""


@dataclass(frozen=True, kw_only=True)
class ToolDefinition:
    """An agent tool, as a model is told of it."""

    name: str
    """The name that `call_tool` takes."""
    description: str
    """What it does."""
    input_schema: dict[str, Any]
    """The JSON Schema of its arguments."""


@dataclass(frozen=True, kw_only=True)
class Image:
    """A picture that a tool read."""

    mime_type: str
    """Its type, such as `image/png`."""
    base64: str
    """Its bytes."""


@dataclass(frozen=True, kw_only=True)
class ToolResult:
    """A tool's answer."""

    text: str
    """What the model should read."""
    structured: Any
    """The full result, as JSON."""
    image: Image | None
    """A picture for the model."""
    replayed: bool
    """An earlier attempt made the call, and its output was lost."""
