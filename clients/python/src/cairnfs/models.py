"""What calls return. The server's `/openapi.json` describes every field."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any


@dataclass(frozen=True, kw_only=True)
class FileInfo:
    """A `file`, `directory` or `symlink`. Pass `version` as a change's `if_version`."""

    path: str
    kind: str
    size: int
    hash: str | None
    version: int
    revision: int
    executable: bool
    mime_type: str | None
    metadata: dict[str, Any] | None
    created: datetime
    modified: datetime

    @property
    def is_dir(self) -> bool:
        return self.kind == "directory"


@dataclass(frozen=True, kw_only=True)
class Change:
    """One path before and after a step."""

    path: str
    before: FileInfo | None
    after: FileInfo | None
    moved_from: str | None
    moved_to: str | None


@dataclass(frozen=True, kw_only=True)
class Record:
    """One step of a namespace's history."""

    seq: int
    time: datetime
    op: str
    actor: str | None
    turn: str | None
    changes: list[Change]
    changes_omitted: int
    of: int | None
    name: str | None


@dataclass(frozen=True, kw_only=True)
class Step:
    """The answer to a change. `record` is None if nothing changed."""

    record: Record | None
    file: FileInfo | None
    replacements: int
    replayed: bool


@dataclass(frozen=True, kw_only=True)
class Text:
    """Decoded lines of a file, with their endings."""

    text: str
    total_lines: int
    file: FileInfo


@dataclass(frozen=True, kw_only=True)
class GrepMatch:
    """A matching line, counted from 1."""

    path: str
    line: int
    text: str
    clipped: bool
    before: list[str]
    after: list[str]


@dataclass(frozen=True, kw_only=True)
class GrepResult:
    """Matches, and whether more follow."""

    matches: list[GrepMatch]
    truncated: bool


@dataclass(frozen=True, kw_only=True)
class SearchHit:
    """A file that matches a query, with its best passage."""

    path: str
    score: float
    first_line: int
    last_line: int
    snippet: str


@dataclass(frozen=True, kw_only=True)
class SearchResult:
    """Hits, best first, and how many files were searched and skipped."""

    hits: list[SearchHit]
    searched: int
    skipped: int


@dataclass(frozen=True, kw_only=True)
class Line:
    """A line of a diff: `context`, `add` or `remove`."""

    kind: str
    text: str
    ending: str


@dataclass(frozen=True, kw_only=True)
class Hunk:
    """Neighbouring changed lines."""

    from_start: int
    from_lines: int
    to_start: int
    to_lines: int
    lines: list[Line]


@dataclass(frozen=True, kw_only=True)
class FileDiff:
    """How one file differs between two revisions."""

    change: Change
    binary: bool
    too_large: bool
    truncated: bool
    added: int
    removed: int
    hunks: list[Hunk]


@dataclass(frozen=True, kw_only=True)
class Checkpoint:
    """A named state."""

    name: str
    seq: int
    time: datetime
    path: str
    files: int
    bytes: int


@dataclass(frozen=True, kw_only=True)
class Usage:
    """A namespace's size, and the number of its newest record."""

    version: int
    files: int
    bytes: int
    records: int


@dataclass(frozen=True, kw_only=True)
class ExecResult:
    """A command's outcome. One that is `replayed` has its record, but no output or exit code."""

    exit_code: int | None
    signal: int | None
    stdout: str
    stderr: str
    truncated: bool
    timed_out: bool
    remarks: list[str]
    record: Record | None
    replayed: bool


@dataclass(frozen=True, kw_only=True)
class Tool:
    """An agent tool. `input_schema` is JSON Schema."""

    name: str
    description: str
    input_schema: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Image:
    """A picture that a tool read."""

    mime_type: str
    base64: str


@dataclass(frozen=True, kw_only=True)
class ToolResult:
    """A tool's answer. `text` is for the model."""

    text: str
    structured: Any
    image: Image | None
    replayed: bool
