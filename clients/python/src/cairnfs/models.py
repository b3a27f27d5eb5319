"""What calls return. These may gain fields, so read them and do not build them."""

# Written by scripts/generate.py from the server's OpenAPI document. Do not edit.

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

Revision = int | str
"""A record's number or a checkpoint's name."""


@dataclass(frozen=True, kw_only=True)
class Activity:
    """A namespace and its newest step."""

    name: str = ""
    """The name of the namespace."""
    modified: datetime
    """When its newest step was made."""
    actor: str | None = None
    """Who made that step."""
    source: str | None = None
    """The namespace that it is a fork of."""


@dataclass(frozen=True, kw_only=True)
class Activities:
    """The namespaces that were found."""

    namespaces: list[Activity] = field(default_factory=list, hash=False)
    """One page of them."""
    total: int = 0
    """How many were found."""
    truncated: bool = False
    """More than 5,000 names match, and only the first 5,000 in byte order were looked at."""


@dataclass(frozen=True, kw_only=True)
class Pinned:
    """The published version of an artifact."""

    edition: int = 0
    """The file's edition number at the time."""
    hash: str = ""
    """The hash of its content."""
    size: int = 0
    """The length of its content."""


@dataclass(frozen=True, kw_only=True)
class Artifact:
    """What marks a file as a product of an agent's work."""

    status: str = ""
    """Whether it is published. One of `draft`, `final`."""
    kind: str | None = None
    """What sort of product it is, such as `report`."""
    pinned: Pinned | None = None
    """The version that was last finalised. Later edits and pruning leave it alone."""


@dataclass(frozen=True, kw_only=True)
class FileInfo:
    """The facts about one file, directory or symlink."""

    path: str = ""
    """The path in its one spelling, such as `/notes/a.txt`."""
    kind: str = ""
    """Whether it is a file, a directory or a symlink. One of `file`, `directory`, `symlink`."""
    size: int = 0
    """The content's length in bytes."""
    hash: str | None = None
    """The blake3 hash of the whole content. A directory has none."""
    version: int = 0
    """The number of the record that last changed it. It never repeats. It is 0 for a directory
    that exists only through its files.
    """
    edition: int = 0
    """Counts this file's own changes, from 1."""
    executable: bool = False
    """Whether the executable bit is set."""
    mime_type: str | None = None
    """The MIME type that a writer gave it. See `FileInfo.content_type`."""
    metadata: dict[str, Any] | None = field(default=None, hash=False)
    """What the application keeps with the file."""
    artifact: Artifact | None = None
    """Set if the file is marked as an artifact."""
    created: datetime
    """When it was first written."""
    modified: datetime
    """When it last changed."""
    ignored: bool = False
    """Whether a folder's ignore rules cover it. Listings, searches and diffs leave such a file
    out unless they are asked for it.
    """
    mode: int | None = None
    """The permission bits that it had in a real folder, unless they are the usual ones: 0o644,
    or 0o755 for a directory or an executable.
    """
    content_type: str | None = field(default=None, compare=False)
    """The MIME type that it was given, or else the one that its name suggests. Only `stat` sets
    it.
    """
    target: str | None = field(default=None, compare=False)
    """A symlink's target. Only `stat` sets it."""


@dataclass(frozen=True, kw_only=True)
class Change:
    """What one record did to one path."""

    path: str = ""
    """The path that changed."""
    before: FileInfo | None = None
    """What it held before; `None` if it was created."""
    after: FileInfo | None = None
    """What it holds after; `None` if it was deleted or moved away."""
    moved_from: str | None = None
    """Where `after` was moved from, in a rename."""
    moved_to: str | None = None
    """Where `before` was moved to, in a rename."""


@dataclass(frozen=True, kw_only=True)
class Words:
    """A piece of a changed line."""

    text: str = ""
    """The piece's text."""
    changed: bool = False
    """Whether the other side lacks it."""


@dataclass(frozen=True, kw_only=True)
class DiffLine:
    """A line of a diff."""

    kind: str = ""
    """Whether it was added, removed or kept. One of `context`, `add`, `remove`."""
    text: str = ""
    """The line without its ending."""
    ending: str = ""
    """Its ending, which a last line may lack."""
    words: list[Words] | None = field(default=None, hash=False)
    """The text in pieces, where some of its words changed and others did not."""


@dataclass(frozen=True, kw_only=True)
class Hunk:
    """The starts are those of the lines that are given. The lengths are always the whole hunk's."""

    from_start: int = 0
    """Its first line in the older text, from 1."""
    from_lines: int = 0
    """How many lines of the older text it covers."""
    to_start: int = 0
    """Its first line in the newer text, from 1."""
    to_lines: int = 0
    """How many lines of the newer text it covers."""
    lines: list[DiffLine] = field(default_factory=list, hash=False)
    """In the order of a unified diff."""


@dataclass(frozen=True, kw_only=True)
class FileDiff:
    """How one path differs between two states."""

    change: Change
    """The file in each state."""
    binary: bool = False
    """The content changed, and cannot be shown as lines."""
    too_large: bool = False
    """That is because of its size."""
    added: int = 0
    """How many lines were added."""
    removed: int = 0
    """How many lines were removed."""
    truncated: bool = False
    """It has more lines than these."""
    hunks: list[Hunk] = field(default_factory=list, hash=False)
    """The changes to the text."""
    next_row: int | None = None
    """If it was cut: the `first_row` at which the rest starts. A row is an unchanged line, or a
    removed line with the added one beside it, so a cut keeps both sides of a change.
    """
    total_rows: int | None = None
    """If only some lines are given: how many rows there are in all."""


@dataclass(frozen=True, kw_only=True)
class Diff:
    """How two states differ, sorted by path."""

    files: list[FileDiff] = field(default_factory=list, hash=False)
    """The files that differ."""
    truncated: bool = False
    """More files differ."""


@dataclass(frozen=True, kw_only=True)
class Approval:
    """A tool call that waits for a person."""

    id: str = ""
    """Names it in a decision."""
    outcome_id: str = ""
    """Leads to its outcome. Unlike `id`, it differs when the same call is sent again."""
    namespace: str = ""
    """Where the call was made."""
    tool: str = ""
    """The tool's name."""
    arguments: Any = None
    """The model's arguments; if they are very long, a text that starts with them."""
    reasons: list[str] = field(default_factory=list, hash=False)
    """Why it needs approval."""
    actor: str | None = None
    """Who made the call."""
    turn: str | None = None
    """The turn that the call belongs to."""
    created: datetime
    """When it was asked."""
    expires: datetime
    """When the call is refused for lack of an answer."""
    diff: Diff
    """What the call would change. It has no files if that cannot be known beforehand."""


@dataclass(frozen=True, kw_only=True)
class BlameLine:
    """One line of a file, with the step that wrote it."""

    line: int = 0
    """Its number, from 1."""
    text: str = ""
    """The line without its ending."""
    seq: int = 0
    """The step that wrote it."""
    actor: str | None = None
    """Who made that step."""
    turn: str | None = None
    """The turn that the step belongs to."""
    time: datetime
    """When the step was made."""
    boundary: bool = False
    """Whether the line is older than the history, which is a fork's or was pruned. `seq` is then
    the oldest step, and there is no actor or turn.
    """


@dataclass(frozen=True, kw_only=True)
class CallOutcome:
    """What is known of a call that waited for approval."""

    state: str = ""
    """One of `unknown`, `refused`, `running`, `done`, `failed`, `asked_again`, `interrupted`."""
    kind: str | None = None


@dataclass(frozen=True, kw_only=True)
class Checkpoint:
    """A named state. Pruning never discards it."""

    name: str = ""
    """Its name, which stands for a `Revision`."""
    seq: int = 0
    """The record that made it."""
    time: datetime
    """When it was made."""
    path: str = ""
    """The file or directory that restoring it changes; `/` for the whole namespace."""
    files: int = 0
    """The number of files and symlinks under `path`."""
    bytes: int = 0
    """The sum of their sizes."""


@dataclass(frozen=True, kw_only=True)
class NamespaceSpace:
    """One namespace in a `DiskUsage`."""

    name: str = ""
    """Its name."""
    files: int = 0
    """The present files."""
    history: int = 0
    """The records, and the versions that only they need."""
    checkpoints: int = 0
    """What checkpoints keep beyond the present files."""
    merge_bases: int = 0
    """What is kept beyond those, so that forks and their sources can be merged."""
    working_directories: int = 0
    """The copies on this machine in which commands run."""


@dataclass(frozen=True, kw_only=True)
class DiskUsage:
    """What `Store.disk_usage` returns. All sizes are bytes as stored, after compression and
    sharing.
    """

    total: int = 0
    """The sum of all parts."""
    files: int = 0
    """The present files."""
    history: int = 0
    """The records, and the versions that only they need."""
    checkpoints: int = 0
    """What checkpoints keep beyond the present files."""
    merge_bases: int = 0
    """What is kept beyond those, so that forks and their sources can be merged."""
    working_directories: int = 0
    """The copies on this machine in which commands run."""
    caches: int | None = None
    """The search filters of a directory store. `None` unless the whole store was measured."""
    unused: int | None = None
    """Content that nothing uses any more. `None` unless the whole store was measured."""
    overhead: int | None = None
    """Indexes, spare copies and tokens. `None` unless the whole store was measured."""
    namespaces: list[NamespaceSpace] = field(default_factory=list, hash=False)
    """Each namespace, the largest first. Shared content counts for the first by name."""


@dataclass(frozen=True, kw_only=True)
class DocumentPage:
    """A part of a document's text."""

    text: str = ""
    """In a document, lines such as `[Page 3]`, `[Slide 2]` and `[Sheet Q1]` mark its parts."""
    kind: str = ""
    """`text`, or the kind of document: `pdf`, `docx`, `pptx`, `xlsx`, `xlsb`, `xls` or `ods`."""
    encoding: str | None = None
    """The encoding that a text was read in."""
    bom: bool = False
    """Whether the file starts with a byte order mark, which `text` leaves out."""
    crlf: bool = False
    """Whether a line ends in CRLF."""
    pages: int | None = None
    """The pages of a PDF, or the slides of a presentation."""
    partial: bool = False
    """Whether a document has scanned pages or unknown characters. The text says where."""
    file: FileInfo
    """The version of the file that was read."""
    offset: int = 0
    """The byte of the whole text at which this part starts."""
    next_offset: int | None = None
    """Set if more follows."""
    total: int = 0
    """The bytes of the whole text."""


@dataclass(frozen=True, kw_only=True)
class Unreached:
    """Something that stays after an erasure."""

    kind: str = ""
    """What it is. One of `namespace`, `copy`, `workdir`, `held`, `bytes`, `objects`."""
    namespace: str | None = None
    """The namespace that it is about, if there is one."""
    message: str = ""
    """Why it stays, and what to do."""


@dataclass(frozen=True, kw_only=True)
class Erasure:
    """What an erasure did."""

    dry_run: bool = False
    """Whether the store was left as it was."""
    namespaces: int = 0
    """The namespaces that were deleted."""
    files: int = 0
    """The files in those."""
    bytes: int = 0
    """The sum of their sizes."""
    tokens: int = 0
    """The tokens that were revoked."""
    settings: int = 0
    """The scopes and namespaces whose settings were removed."""
    complete: bool = False
    """Whether `unreached` is empty."""
    unreached: list[Unreached] = field(default_factory=list, hash=False)
    """What stays, each with what to do about it."""
    audit_log: bool = False
    """Whether this server keeps an audit log. That names paths, and an erasure leaves it alone."""


@dataclass(frozen=True, kw_only=True)
class Question:
    """What a call asks of its caller. Send the call again with `approved` or `refused`."""

    id: str = ""
    """Names it in the answer."""
    tool: str = ""
    """The tool's name. For a request that calls none, that of a tool which does the same."""
    arguments: Any = None
    """The model's arguments; if they are very long, a text that starts with them."""
    reasons: list[str] = field(default_factory=list, hash=False)
    """Why it needs approval."""
    diff: Diff
    """What the call would change. It has no files if that cannot be known beforehand."""
    patch: str = ""
    """The same as text, to show to a person."""


@dataclass(frozen=True, kw_only=True)
class Failure:
    """Why a request failed."""

    kind: str = ""
    """Such as `not_found` or `conflict`. More kinds may come."""
    message: str = ""
    """The cause, and what to do."""
    paths: list[str] = field(default_factory=list, hash=False)
    """The files in conflict or affected, if any."""
    detail: Any = None
    """The facts behind the message, for the failures that have any: an object with one key."""
    hint: str | None = None
    """What to do next. The message ends with it."""
    in_doubt: bool | None = None
    """Present if the change may have been made all the same."""
    question: Question | None = None
    """Present if the kind is `needs_approval`."""


@dataclass(frozen=True, kw_only=True)
class StepRange:
    start: int = 0
    end: int = 0


@dataclass(frozen=True, kw_only=True)
class TakenBack:
    """The earlier steps that a step took back."""

    steps: list[StepRange] = field(default_factory=list, hash=False)
    """Their numbers, as runs of consecutive steps, oldest first. Both ends are in the run."""
    steps_omitted: int = 0
    """How many older steps are not listed. Only the newest 4,096 runs are kept."""
    turn: str | None = None
    """The turn that they were chosen by."""


@dataclass(frozen=True, kw_only=True)
class TakenBackBy:
    """Says that a later step has taken a step or a turn back, and that this still stands."""

    seq: int = 0
    """The step that did it. Of several, the newest."""
    partly: bool = False
    """Whether some of the changes are still in effect."""


@dataclass(frozen=True, kw_only=True)
class DirectoryMove:
    """A directory that a step moved as a whole. The step's changes still list each file."""

    from_: str = ""
    """Its path before the step."""
    to: str = ""
    """Its path after the step."""


@dataclass(frozen=True, kw_only=True)
class GitState:
    """Where git stood when a folder was saved."""

    commit: str | None = None
    """The commit at `HEAD`, in hex. A new repository has none."""
    branch: str | None = None
    """The branch, such as `main`. A detached `HEAD` has none."""
    previous_branch: str | None = None
    """The branch that was left since the save before."""
    operation: str | None = None
    """What git did since the save before. Of several things, the newest that is not a commit.
    One of `commit`, `checkout`, `merge`, `pull`, `rebase`, `reset`, `stash`, `cherry-pick`,
    `revert`, `other`.
    """


@dataclass(frozen=True, kw_only=True)
class Contributor:
    """One of several actors that were at work when a change appeared. Any of them may have made
    it.
    """

    actor: str = ""
    """The actor's name."""
    turn: str | None = None
    """The turn that it was in."""


@dataclass(frozen=True, kw_only=True)
class Record:
    """One atomic step in a namespace's log."""

    seq: int = 0
    """Its number, from 1."""
    time: datetime
    """When it was committed."""
    op: str = ""
    """Such as `write`, `edit` or `undo`. More kinds may come."""
    actor: str | None = None
    """Who made it."""
    turn: str | None = None
    """The turn that it belongs to."""
    changes: list[Change] = field(default_factory=list, hash=False)
    """What it changed, by path."""
    changes_omitted: int = 0
    """How many more changes it made. `log` and `diff` give them."""
    of: int | None = None
    """The record that an undo or redo reversed, or that a restore returned to."""
    name: str | None = None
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
    moves: list[DirectoryMove] = field(default_factory=list, hash=False)
    """The directories that it moved as a whole."""
    first_save: bool = False
    """It is the save with which a folder's tracking began."""
    git: GitState | None = None
    """Where git stood, if it saved a folder in a git work tree."""
    shared_by: list[Contributor] = field(default_factory=list, hash=False)
    """The actors that may have made its changes, if several were at work at once."""


@dataclass(frozen=True, kw_only=True)
class ExecResult:
    """How a command ended."""

    exit_code: int | None = None
    """None if a signal ended it, or if the answer is replayed."""
    signal: int | None = None
    """The number of the signal that ended it."""
    stdout: str = ""
    """Its output."""
    stderr: str = ""
    """Its error output."""
    stdout_truncated: bool = False
    """It was cut, at 5 MiB."""
    stderr_truncated: bool = False
    """Likewise for `stderr`."""
    timed_out: bool = False
    """It was ended for taking too long."""
    conflicts: dict[str, str | None] = field(default_factory=dict, hash=False)
    """The paths that another writer changed meanwhile, each with where the command's own version
    was put.
    """
    refused: Failure | None = None
    """Why none of its changes were recorded."""
    remarks: list[str] = field(default_factory=list, hash=False)
    """Conflicts, refusals and what could not be recorded, for a person or a model."""
    record: Record | None = None
    """Its changes. None if it made none."""
    replayed: bool = False
    """An earlier request with the same key ran it. Its output is not kept."""


@dataclass(frozen=True, kw_only=True)
class Skipped:
    """Something that an import or export left alone."""

    path: str = ""
    """Its path in the workspace. Bytes that are not UTF-8 appear as U+FFFD. A directory stands
    for everything inside it.
    """
    reason: str = ""
    """Why it was left alone. One of `ignored`, `git`, `store`, `special`, `not_unicode`,
    `path_too_long`, `too_large`, `unreadable`, `never_held`, `name_taken`, `system_metadata`,
    `leads_outside`, `rebuildable`, `excluded`, `changing`.
    """


@dataclass(frozen=True, kw_only=True)
class ExportReport:
    """What an export did. The counts are of files and symlinks."""

    written: int = 0
    """How many were created or replaced."""
    unchanged: int = 0
    """How many were already right, and were not touched."""
    deleted: int = 0
    """How many were deleted from the directory."""
    bytes: int = 0
    """The size of those written."""
    skipped: list[Skipped] = field(default_factory=list, hash=False)
    """What was not written or not deleted, sorted by path."""
    deleted_paths: list[str] = field(default_factory=list, hash=False)
    """Everything that was deleted, sorted. A directory's path ends with `/`."""
    written_paths: list[str] = field(default_factory=list, hash=False)
    """In a dry run, the files that would be written."""
    damaged: list[str] = field(default_factory=list, hash=False)
    """The files that were not written, because their content is damaged."""
    changed_owners: list[str] = field(default_factory=list, hash=False)
    """The replaced files whose owner or group this user could not keep."""
    split_links: list[str] = field(default_factory=list, hash=False)
    """The replaced files that had other hard links. Those still hold the old content."""


@dataclass(frozen=True, kw_only=True)
class UnsavedChange:
    """A change in a tracked folder that no step holds yet."""

    path: str = ""
    """Its path in the namespace. A directory is named only if it is empty or its mode changed."""
    change: str = ""
    """What happened to it. One of `added`, `changed`, `deleted`, `renamed`."""
    from_: str | None = None
    """The path that it was renamed from."""
    ignored: bool = False
    """Whether the ignore rules cover it."""


@dataclass(frozen=True, kw_only=True)
class FolderStatus:
    """How a tracked folder stands."""

    namespace: str = ""
    """The namespace that holds its history."""
    folder: str = ""
    """Where it is."""
    changes: list[UnsavedChange] = field(default_factory=list, hash=False)
    """What has changed since the last save, sorted by path."""
    unprotected: list[Skipped] = field(default_factory=list, hash=False)
    """What is not saved, and so cannot be brought back. At most 1,000 paths are named."""
    unwritten: list[str] = field(default_factory=list, hash=False)
    """The paths at which the folder is behind its namespace, because they could not be written."""
    watcher: bool = False
    """Whether a watcher is running for it."""


@dataclass(frozen=True, kw_only=True)
class LineRange:
    start: int = 0
    end: int = 0


@dataclass(frozen=True, kw_only=True)
class ConflictingStep:
    """A step that is in the way of a revert, a merge or an undo."""

    seq: int = 0
    """Its record's number."""
    actor: str | None = None
    """Who made it."""
    turn: str | None = None
    """The conversation turn that it belongs to."""


@dataclass(frozen=True, kw_only=True)
class Conflict:
    """One file in conflict."""

    path: str = ""
    """The file's present path, or their path for a file that we do not have."""
    kind: str = ""
    """How the two sides disagree. One of `both_changed`, `both_added`, `deleted_by_us`,
    `deleted_by_them`, `both_moved`, `name_taken`, `file_and_directory`, `equal_names`,
    `directory_moved`.
    """
    lines: list[LineRange] = field(default_factory=list, hash=False)
    """The lines of the present text that are in conflict, counted from 1. Both ends are
    included.
    """
    steps: list[ConflictingStep] = field(default_factory=list, hash=False)
    """This namespace's steps that are in the way, newest first."""
    other_path: str | None = None
    """The other path in a conflict over a name, or where the version that gave way was put."""


@dataclass(frozen=True, kw_only=True)
class LeftAlone:
    """A step that an undo passed over, or that a turn or an actor has only a share in."""

    seq: int = 0
    """The step's number. Reverting it by number takes it back."""
    reason: str = ""
    """Why it was left. One of `outside`, `shared`, `generated`."""
    shared_by: list[Contributor] = field(default_factory=list, hash=False)
    """Who may have made it, if it is shared."""
    paths: list[str] = field(default_factory=list, hash=False)
    """The first 256 paths that it changed."""
    paths_omitted: int = 0
    """How many more it changed."""


@dataclass(frozen=True, kw_only=True)
class Step:
    """What a change did."""

    record: Record | None = None
    """None if nothing changed."""
    file: FileInfo | None = None
    """The file that the change was about, as it left it."""
    replacements: int = 0
    """How many places an edit replaced."""
    replayed: bool = False
    """An earlier request with the same idempotency key made this step."""
    diff: Diff | None = None
    """Set by `dry_run=true&diff=true`."""
    change_id: str | None = None
    """Set by `dry_run=true`: names the change, for `if_change`."""
    conflicts: list[Conflict] = field(default_factory=list, hash=False)
    """The conflicts that a revert or merge dealt with as its `on_conflict` said. A replayed
    answer does not repeat them.
    """
    left_alone: list[LeftAlone] = field(default_factory=list, hash=False)
    """The steps that an undo passed over, or that a reverted turn or actor shares with others. A
    replayed answer does not repeat them.
    """


@dataclass(frozen=True, kw_only=True)
class Forked(Step):
    """A fork's first step."""

    source_exists: bool = False
    """False if there is no such source namespace, so that the fork is empty."""


@dataclass(frozen=True, kw_only=True)
class HeldContent:
    """Content that only a running process keeps: through a snapshot, a reader, a command or a
    write in progress. A collection removes it once every process that holds it has let go.
    """

    process: int = 0
    """The process's id."""
    host: str | None = None
    """The machine that it runs on, for a store in PostgreSQL."""
    namespace: str | None = None
    """The namespace that it reads; `None` for a write in progress."""
    blobs: int = 0
    """How many blobs it holds. Another process may hold the same ones."""
    bytes: int = 0
    """Their stored size."""


@dataclass(frozen=True, kw_only=True)
class Damage:
    """Something in a namespace that cannot be read."""

    namespace: str = ""
    """The namespace that it is in."""
    kind: str = ""
    """What it is. One of `file`, `record`, `changes`, `tree`."""
    path: str | None = None
    """The file. For part of a list or a tree, the first path in that part, if it is known."""
    version: int = 0
    """The file's version, or the record's number."""
    current: bool = False
    """Whether the namespace's present state is affected, and not only its history."""


@dataclass(frozen=True, kw_only=True)
class GcReport:
    """What `Store.gc` did, or would do."""

    dry_run: bool = False
    """Whether the store was left as it was."""
    blobs_kept: int = 0
    """The blobs that are in use."""
    blobs_removed: int = 0
    """The blobs that nothing uses."""
    bytes_removed: int = 0
    """The stored size of those."""
    blobs_rewritten: int = 0
    """The blobs that are stored whole, because the version that they built on is removed."""
    bytes_before: int = 0
    """The store's size before."""
    bytes_after: int = 0
    """The store's size after. A dry run does not change it."""
    held: list[HeldContent] = field(default_factory=list, hash=False)
    """What no history uses any more, and stays only because a running process still reads it."""
    damage: list[Damage] = field(default_factory=list, hash=False)
    """The files that are in use and cannot be read. What is left of them stays."""


@dataclass(frozen=True, kw_only=True)
class TokenInfo:
    """What a token allows."""

    id: str = ""
    """Names the token in lists and logs. It is the start of its hash."""
    name: str | None = None
    """The default actor."""
    scope: str = ""
    read_only: bool = False
    """It has no right but `read`."""
    agent: bool = False
    """It reaches only the tools."""
    created: datetime
    """When it was made."""
    expires: datetime | None = None
    """When it ends, if it does."""
    rights: list[str] = field(default_factory=list, hash=False)
    """What it may do. One of `read`, `write`, `history`, `destroy`, `exec`, `approve`."""
    admin: bool = False
    """It may also manage the tokens, settings and erasures of its scope."""
    bound: bool = False
    """It acts only under its name."""
    maker: str | None = None
    """The id of the stored token that made it, and with which it ends."""


@dataclass(frozen=True, kw_only=True)
class GrepMatch:
    """One matching line."""

    path: str = ""
    """The file that holds it."""
    line: int = 0
    """Its number, from 1."""
    text: str = ""
    """The line without its ending."""
    clipped: bool = False
    """Whether `text` is only a part of the line."""
    columns: list[int] = field(default_factory=list, hash=False)
    """Where each of the first 1,000 occurrences starts in the whole line, in UTF-16 units from
    1.
    """
    before: list[str] = field(default_factory=list, hash=False)
    """The lines before it, matching or not."""
    after: list[str] = field(default_factory=list, hash=False)
    """The lines after it, matching or not."""
    location: str | None = None
    """In a document, where the line is: `page 3`, `slide 2` or `sheet Q1`."""


@dataclass(frozen=True, kw_only=True)
class GrepResult:
    """The lines that a grep found."""

    matches: list[GrepMatch] = field(default_factory=list, hash=False)
    """Sorted by path, then by line."""
    truncated: bool = False
    """Whether more lines match than the limit let through."""
    documents_skipped: int = 0
    """How many PDF and Office files were passed over, because they were not asked for."""
    damaged: list[str] = field(default_factory=list, hash=False)
    """The files that were passed over because they are damaged. They may hold more matches."""
    unreadable: list[str] = field(default_factory=list, hash=False)
    """The documents whose text could not all be read, such as scans and files with a password."""


@dataclass(frozen=True, kw_only=True)
class Highlights:
    """A file's syntax colours."""

    lines: list[list[list[Any]]] = field(default_factory=list, hash=False)
    """Each line's pieces, each as `[length in UTF-16 units, kind]`. It ends early in a large
    file, and is empty for an unknown language.
    """
    hash: str | None = None
    """The content that was read."""


@dataclass(frozen=True, kw_only=True)
class ImportReport:
    """What an import did. The counts are of files and symlinks."""

    seq: int | None = None
    """The number of the import's record; `None` if nothing changed."""
    read: int = 0
    """How many were read. The rest had not changed since the last import."""
    written: int = 0
    """How many were added or changed."""
    unchanged: int = 0
    """How many the workspace already had."""
    deleted: int = 0
    """How many were deleted from the workspace."""
    bytes: int = 0
    """The size of those written."""
    skipped: list[Skipped] = field(default_factory=list, hash=False)
    """What was left out, sorted by path."""
    deleted_paths: list[str] = field(default_factory=list, hash=False)
    """Everything that was deleted, sorted. A directory's path ends with `/`."""
    written_paths: list[str] = field(default_factory=list, hash=False)
    """In a dry run, the files that would be added or changed."""
    equal_names: list[list[str]] = field(default_factory=list, hash=False)
    """The groups of paths that now look the same and differ in their Unicode form. All are kept."""
    changing: list[str] = field(default_factory=list, hash=False)
    """The files that kept changing while they were read. Each may hold parts of several
    versions.
    """
    deleted_most: bool = False
    """Whether it deleted most of the files that were there, as an import of a subdirectory or of
    another project does.
    """


@dataclass(frozen=True, kw_only=True)
class Lines:
    """`text` has the lines, with their endings."""

    text: str = ""
    """In a document, lines such as `[Page 3]`, `[Slide 2]` and `[Sheet Q1]` mark its parts."""
    kind: str = ""
    """`text`, or the kind of document: `pdf`, `docx`, `pptx`, `xlsx`, `xlsb`, `xls` or `ods`."""
    encoding: str | None = None
    """The encoding that a text was read in."""
    bom: bool = False
    """Whether the file starts with a byte order mark, which `text` leaves out."""
    crlf: bool = False
    """Whether a line ends in CRLF."""
    pages: int | None = None
    """The pages of a PDF, or the slides of a presentation."""
    partial: bool = False
    """Whether a document has scanned pages or unknown characters. The text says where."""
    file: FileInfo
    """The version of the file that was read."""
    total_lines: int = 0
    """How many lines the whole file has."""


@dataclass(frozen=True, kw_only=True)
class Link:
    """A signed URL, which needs no token."""

    url: str = ""
    """A path and a query, to put after the server's address."""
    expires: datetime
    """When it stops working."""


@dataclass(frozen=True, kw_only=True)
class LogPosition:
    """Where a namespace's log stands."""

    first: int = 0
    """The number of the oldest record that is kept."""
    head: int = 0
    """The number of the newest record; 0 if there is no such namespace."""
    generation: str = ""
    """Changes when records are replaced or dropped, as by a purge, which sends no event."""


@dataclass(frozen=True, kw_only=True)
class MarkdownNode:
    """A part of a Markdown file."""

    node: str = ""
    """One of `open`, `close`, `leaf`."""
    kind: str | None = None
    detail: str | None = None
    text: str | None = None


@dataclass(frozen=True, kw_only=True)
class Markdown:
    """A Markdown file's structure."""

    nodes: list[MarkdownNode] = field(default_factory=list, hash=False)
    """Its parts, in order."""


@dataclass(frozen=True, kw_only=True)
class KnownPath:
    """A file that the namespace holds, or has held."""

    path: str = ""
    """Its path, then or now."""
    seq: int = 0
    """The step that last changed it."""
    gone: bool = False
    """Whether that step deleted it or moved it away."""
    moved_to: str | None = None
    """Where that step moved it."""


@dataclass(frozen=True, kw_only=True)
class Names:
    """The present and deleted files that were found."""

    files: list[KnownPath] = field(default_factory=list, hash=False)
    """The most recently changed first."""
    total: int = 0
    """How many were found, on all pages."""


@dataclass(frozen=True, kw_only=True)
class NamespaceInfo:
    """One namespace in `Store.describe_namespaces`."""

    name: str = ""
    """Its name."""
    files: int = 0
    """Its files and symlinks."""
    bytes: int = 0
    """The sum of their sizes, before any compression or sharing."""
    records: int = 0
    """The records in its log."""
    created: datetime | None = None
    """When its first step was made, unless that has been pruned."""
    modified: datetime
    """When its newest step was made."""
    source: str | None = None
    """The namespace that it is a fork of. A fork that has been pruned no longer knows."""
    merged: bool | None = None
    """Whether its source has taken in all its changes. `None` if there is no source any more."""


@dataclass(frozen=True, kw_only=True)
class NewToken:
    """A token that has just been made."""

    token: str = ""
    """The secret. It cannot be shown again."""
    id: str = ""
    """Names it in lists, and to revoke it."""
    name: str | None = None
    """The actor of its changes, unless a request names another."""
    scope: str = ""
    """The namespace or prefix that it reaches."""
    rights: list[str] = field(default_factory=list, hash=False)
    """What it may do. One of `read`, `write`, `history`, `destroy`, `exec`, `approve`."""
    read_only: bool = False
    """It may only read."""
    agent: bool = False
    """It reaches only the tools."""
    bound: bool = False
    """It acts only under its name."""
    admin: bool = False
    """It may manage tokens, settings and erasures."""
    created: datetime
    """When it was made."""
    expires: datetime | None = None
    """When it ends. None if it does not."""


@dataclass(frozen=True, kw_only=True)
class ChangedFile:
    """One file of a diff, without its lines."""

    change: Change
    """For a file whose diff comes in parts, its first part."""
    added: int = 0
    """How many lines were added."""
    removed: int = 0
    """How many lines were removed."""


@dataclass(frozen=True, kw_only=True)
class LineCounts:
    """The size of a change to text."""

    added: int = 0
    """How many lines were added."""
    removed: int = 0
    """How many lines were removed."""


@dataclass(frozen=True, kw_only=True)
class ChangedFolder:
    """A folder that holds changed files."""

    path: str = ""
    """The folder's path."""
    files: int = 0
    """How many files changed in it."""


@dataclass(frozen=True, kw_only=True)
class Overview:
    """A diff's files and totals, without its lines."""

    files: list[ChangedFile] = field(default_factory=list, hash=False)
    """One page of the files."""
    total: int = 0
    """How many files differ, on all pages."""
    kinds: dict[str, int] = field(default_factory=dict, hash=False)
    """How many of those were `added`, `changed`, `deleted` or `moved`."""
    lines: LineCounts | None = None
    """The lines of all files. None past 2,000 files or 64 MiB."""
    folders: list[ChangedFolder] = field(default_factory=list, hash=False)
    """The folders with the most changed files, just below the one that holds them all."""


@dataclass(frozen=True, kw_only=True)
class ProcessInfo:
    """How a background process stands."""

    id: str = ""
    """Its name among the namespace's processes. It is not the system's process id."""
    command: str = ""
    """Its command line."""
    actor: str | None = None
    """Who started it."""
    running: bool = False
    """Whether it has yet to end."""
    exit_code: int | None = None
    """Its exit code, once it has ended, unless a signal ended it."""
    signal: int | None = None
    """The signal that ended it."""
    timed_out: bool = False
    """Whether it was ended for taking too long."""
    killed: bool = False
    """Whether Cairn ended it on request."""
    steps: list[int] = field(default_factory=list, hash=False)
    """The newest 1,000 steps that hold its changes, oldest first."""
    remarks: list[str] = field(default_factory=list, hash=False)
    """Conflicts, refusals and what could not be recorded, for a person or a model."""


@dataclass(frozen=True, kw_only=True)
class StreamText:
    """A part of a process's output."""

    text: str = ""
    """The output, read as UTF-8."""
    next: int = 0
    """Where to go on reading, in bytes."""
    skipped: int = 0
    """How many bytes before `text` are no longer kept. The last MiB is."""


@dataclass(frozen=True, kw_only=True)
class ProcessOutput:
    """A process's state, with its new output."""

    process: ProcessInfo
    """Its state when the output was read."""
    stdout: StreamText
    """Its output."""
    stderr: StreamText
    """Its error output."""


@dataclass(frozen=True, kw_only=True)
class PruneReport:
    """What `Workspace.prune` did."""

    discarded: int = 0
    """The records discarded."""
    kept: int = 0
    """The records left, each of which can still be undone."""


@dataclass(frozen=True, kw_only=True)
class PurgeReport:
    """What `Workspace.purge` erased, and where the file may still be found."""

    paths: list[str] = field(default_factory=list, hash=False)
    """Every path that the file has had."""
    records: int = 0
    """The records that were rewritten."""
    copies: list[str] = field(default_factory=list, hash=False)
    """The paths at which another file has, or has had, the same content as one of its versions."""
    shared_paths: list[str] = field(default_factory=list, hash=False)
    """Those of `paths` at which other files stay in history, such as one that it replaced."""
    namespaces: list[str] = field(default_factory=list, hash=False)
    """The other namespaces that hold the file through a fork or merge, or could not be searched."""


@dataclass(frozen=True, kw_only=True)
class RewoundNamespace:
    """What a rewind did in another namespace."""

    namespace: str = ""
    """Its name."""
    record: Record | None = None
    """None if nothing changed."""
    conflicts: list[Conflict] = field(default_factory=list, hash=False)
    """The conflicts that were dealt with as `on_conflict` said."""


@dataclass(frozen=True, kw_only=True)
class Rewind(Step):
    """What a rewind did."""

    also: list[RewoundNamespace] = field(default_factory=list, hash=False)
    """What it did in each of the other namespaces. A replayed answer leaves it out."""


@dataclass(frozen=True, kw_only=True)
class Saved:
    """What it took to bring a tracked folder and its namespace together."""

    records: list[Record] = field(default_factory=list, hash=False)
    """The steps that saved the folder's changes; none if it had none."""
    written: int = 0
    """How many real files were written or removed."""
    skipped: list[Skipped] = field(default_factory=list, hash=False)
    """What was left out, and so cannot be brought back."""
    conflicts: dict[str, str | None] = field(default_factory=dict, hash=False)
    """The paths that both sides had changed, each with where the folder's version was kept."""
    unwritten: list[str] = field(default_factory=list, hash=False)
    """The paths at which the folder is behind, because they could not be written."""


@dataclass(frozen=True, kw_only=True)
class ScopeSettings:
    """A scope's stored settings."""

    scope: str = ""
    """The namespace or prefix that they are for."""
    settings: dict[str, Any] = field(default_factory=dict, hash=False)
    """What is set for exactly this scope."""
    effective: dict[str, Any] = field(default_factory=dict, hash=False)
    """The same, with what wider scopes add."""


@dataclass(frozen=True, kw_only=True)
class ScopeUsage:
    """How much the namespaces of a scope hold together, before any compression or sharing."""

    namespaces: int = 0
    """How many namespaces there are."""
    files: int = 0
    """Their files and symlinks."""
    bytes: int = 0
    """The sum of those files' sizes."""
    history_bytes: int = 0
    """The size of the replaced and deleted versions that their steps keep."""
    records: int = 0
    """The records in their logs."""
    quota_bytes: int | None = None
    """The scope's own `quota.total_bytes`, if it has one."""
    counted_bytes: int = 0
    """What counts against that quota: `bytes`, with `history_bytes` if it counts history."""


@dataclass(frozen=True, kw_only=True)
class SearchHit:
    """A text that matches the query."""

    path: str = ""
    """The file, or the path that the text was indexed under."""
    score: float = 0.0
    """From 0 to 1, by the mode: `bm25_scaled`, `vector`, or their weighted mean."""
    bm25: float = 0.0
    """The BM25 score."""
    bm25_scaled: float = 0.0
    """`bm25` divided by the highest one."""
    line: int = 0
    """The line of the snippet's match, from 1."""
    first_line: int = 0
    """The first line that holds a word of the query, or that of the nearest passage."""
    last_line: int = 0
    """The last such line."""
    snippet: str = ""
    """The text around a word of the query, or the start of the nearest passage, on one line."""
    content: str = ""
    """As much of the text as `SearchOptions.content_bytes` asks for."""
    content_truncated: bool = False
    """Whether `content` is less than the whole text."""
    size: int = 0
    """The stored size in bytes."""
    modified: datetime | None = None
    """When the file last changed; `None` for indexed text."""
    metadata: dict[str, Any] | None = field(default=None, hash=False)
    """The JSON object that was kept with the file or text."""
    location: str | None = None
    """In a document, where that line is: `page 3`, `slide 2` or `sheet Q1`."""
    vector: float | None = None
    """The cosine between the query and the nearest passage, unless the mode is BM25."""


@dataclass(frozen=True, kw_only=True)
class SearchResult:
    """What a ranked search found."""

    hits: list[SearchHit] = field(default_factory=list, hash=False)
    """The best first, and equals by path."""
    matched: int = 0
    """How many texts match, of which `hits` has as many as the limit allows."""
    searched: int = 0
    """How many texts within the path and glob were searched."""
    skipped: int = 0
    """How many files there were passed over as binary or too large."""
    documents_skipped: int = 0
    """How many of those are PDF or Office files, which were not asked for."""
    damaged: list[str] = field(default_factory=list, hash=False)
    """The files there that were passed over because they are damaged."""
    embedded: int | None = None
    """How many of them were compared by meaning, unless the mode is BM25."""
    unreadable: list[str] = field(default_factory=list, hash=False)
    """The documents there whose text could not all be read, such as scans and files with a
    password.
    """


@dataclass(frozen=True, kw_only=True)
class Overlap:
    """A step that is not shown, but changed the same lines between two steps that are. The
    file's diff comes in parts: the work before that step, and the work after it.
    """

    path: str = ""
    """The file."""
    seq: int = 0
    """The last step that changed it in between."""
    actor: str | None = None
    """Who made that step."""


@dataclass(frozen=True, kw_only=True)
class Changeset:
    """Some steps, with what they changed together."""

    steps: list[Record] = field(default_factory=list, hash=False)
    """Oldest first."""
    steps_omitted: int = 0
    """How many older steps are not listed. Their changes still count."""
    files: list[FileDiff] = field(default_factory=list, hash=False)
    """The files that differ."""
    truncated: bool = False
    """More files differ."""
    overlaps: list[Overlap] = field(default_factory=list, hash=False)
    """Why a path is in `files` more than once."""
    left_alone: list[LeftAlone] = field(default_factory=list, hash=False)
    """The steps that the turn or actor shares with others. They are not in the diff."""


@dataclass(frozen=True, kw_only=True)
class Usage:
    """A namespace that does not exist is an empty one, whose head is 0."""

    head: int = 0
    """The number of the newest record."""
    files: int = 0
    """Its files and symlinks."""
    bytes: int = 0
    """The sum of their sizes, before any compression or sharing."""
    records: int = 0
    """The records in its log."""


@dataclass(frozen=True, kw_only=True)
class Table:
    """A page of a CSV file or a workbook."""

    sheets: list[str] = field(default_factory=list, hash=False)
    """The names of a workbook's sheets, the hidden ones last."""
    preamble: list[str] = field(default_factory=list, hash=False)
    """The rows above the header."""
    columns: list[Any] = field(default_factory=list, hash=False)
    """The cells of the header."""
    rows: list[Any] = field(default_factory=list, hash=False)
    """Each is a list of cells."""
    next_offset: int | None = None
    """Set if there are more rows."""
    total: int = 0
    """How many rows the table has."""


@dataclass(frozen=True, kw_only=True)
class Image:
    """A picture that a tool read."""

    mime_type: str = ""
    """Its type, such as `image/png`."""
    base64: str = ""
    """Its bytes."""


@dataclass(frozen=True, kw_only=True)
class ToolResult:
    """A tool's answer."""

    text: str = ""
    """The answer for the model."""
    structured: Any = None
    """The full result, for the application."""
    image: Image | None = None
    """A picture for the model."""
    replayed: bool = False
    """An earlier request with the same key made the call. Its output is not kept."""


@dataclass(frozen=True, kw_only=True)
class TrackedFolder:
    """A real folder that is kept in step with a namespace."""

    path: str = ""
    """Where it is, with symlinks resolved."""
    namespace: str = ""
    """The namespace that holds its history."""


@dataclass(frozen=True, kw_only=True)
class TurnSummary:
    """What one actor did in one turn."""

    turn: str = ""
    """The turn's name. Two actors may use the same one."""
    actor: str | None = None
    """Who made its steps."""
    prompt: str | None = None
    """The message that it was begun with, or else the first message on one of its steps."""
    prompt_seq: int | None = None
    """The step that holds the prompt, which `describe` can replace or clear."""
    seq: int = 0
    """The newest of its steps that the filters admit. Give it as `before` to get the next page."""
    time: datetime
    """When its first step was made."""
    steps: list[int] = field(default_factory=list, hash=False)
    """The numbers of the steps that changed something, oldest first."""
    shared_steps: list[int] = field(default_factory=list, hash=False)
    """The steps that it shares with others, oldest first. They are not in its totals."""
    files: int = 0
    """How many files differ because of it."""
    ignored_files: int = 0
    """How many ignored files differ because of it, and are left out of the other totals."""
    added: int = 0
    """How many lines it added, on balance."""
    removed: int = 0
    """How many lines it removed, on balance."""
    taken_back_by: TakenBackBy | None = None
    """Set if a step outside it has taken it back, in whole or in part."""


@dataclass(frozen=True, kw_only=True)
class Unpacked(Step):
    """The step that unpacked an archive, with its counts."""

    written: int = 0
    """How many files were added or changed."""
    unchanged: int = 0
    """How many files were there already, with the same content."""
    deleted: int = 0
    """How many were deleted because the archive lacks them."""
    skipped: list[Skipped] = field(default_factory=list, hash=False)
    """The entries that were left out."""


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
class ScopeEvent:
    """What happened in one namespace of a scope."""

    kind: str
    """`record`, `deleted`, or `reset`, after which to load again what was known."""
    namespace: str | None = None
    """None in a `reset` of the whole scope, which follows a lost connection."""
    record: Record | None = None
    """The step that was made."""
