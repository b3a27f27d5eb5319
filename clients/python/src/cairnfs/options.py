"""The types of structured arguments, which are plain dictionaries and strings."""

# Written by scripts/generate.py from the server's OpenAPI document. Do not edit.

from typing import Literal

from typing_extensions import NotRequired, TypedDict

ArchiveFormat = Literal["zip", "tar.gz"]
"""A kind of archive."""

ArtifactStatus = Literal["draft", "final"]
"""Whether an artifact is published."""


class AttachedFile(TypedDict):
    """A file that came with the user's turn."""

    name: str
    """As the user knows it."""
    path: str
    """Where it is stored."""
    shown_as_image: NotRequired[bool]
    """The turn shows it to the model already, so the note leaves it out."""


class HunkOfFile(TypedDict):
    """A file's path in a diff, and the four numbers of one of its hunks."""

    path: str
    """The file."""
    from_start: int
    """The hunk's first line in the older text."""
    from_lines: int
    """How many lines of the older text it covers."""
    to_start: int
    """Its first line in the newer text."""
    to_lines: int
    """How many lines of the newer text it covers."""


OnConflict = Literal["refuse", "markers", "ours", "theirs", "skip"]
"""What a revert or a merge does about a `Conflict`. Changes that do not conflict are made in
every case but the first.
"""


class ToolPolicy(TypedDict):
    """Settings for one tool, or the defaults for all. What is left unset comes from the layer
    below.
    """

    enabled: NotRequired[bool | None]
    """Whether the tool is listed and callable."""
    needs_approval: NotRequired[bool | None]
    """Whether each call needs approval."""
    require_read_before_write: NotRequired[bool | None]
    """Whether content must have been read before it is replaced or deleted."""
    undo_own_steps_only: NotRequired[bool | None]
    """Whether an undo tool reverses only the steps of the call's actor."""


class DenyRules(TypedDict):
    """What is refused. A path covers all that lies under it."""

    bash: NotRequired[list[str]]
    """The first words of commands."""
    listDir: NotRequired[list[str]]
    """Paths that may not be listed."""
    readFile: NotRequired[list[str]]
    """Paths that may not be read or searched."""
    tool: NotRequired[list[str]]
    """The names of tools, with their prefix."""
    writeFile: NotRequired[list[str]]
    """Paths that may not be changed."""


class Guardrails(TypedDict):
    """Rules that every change must pass."""

    approval_under: NotRequired[list[str]]
    """A change at or under one of these paths needs approval."""
    artifact_kinds: NotRequired[list[str] | None]
    """An artifact must be of one of these kinds."""
    file_names: NotRequired[list[str] | None]
    """A file's name must match one of these globs."""
    mime_types: NotRequired[list[str] | None]
    """A file's type must match one of these, such as `text/*`."""
    no_binary: NotRequired[bool]
    """No file may be left with binary content."""


MountAccess = Literal["read", "readwrite"]


class PolicyMount(TypedDict):
    """A directory that the model may reach."""

    path: str
    """The directory."""
    access: MountAccess
    """Whether it may be changed."""
    description: NotRequired[str | None]
    """Tells the model what the directory is for."""
    source: NotRequired[str | None]
    """Another namespace, whose root is shown here."""


class SandboxLimits(TypedDict):
    """Limits on commands, beside those of the server's sandbox."""

    memory_mb: NotRequired[int | None]
    """The most memory that one process may map, in MiB."""
    network: NotRequired[bool | None]
    """False closes the network. True is refused unless the server has it open."""


class Policy(TypedDict):
    """Rules for the model's requests. They hold beside the server's own, and loosen none of
    those.
    """

    defaults: NotRequired[ToolPolicy]
    """The settings of the tools that have no entry, and for what an entry leaves out."""
    deny: NotRequired[DenyRules]
    """What is refused."""
    guardrails: NotRequired[Guardrails]
    """Rules that every change must pass."""
    mounts: NotRequired[list[PolicyMount] | None]
    """The only directories in reach. If the server has mounts, each must lie within one."""
    read_only: NotRequired[bool]
    """Nothing may be changed, and no command may run."""
    require_approval: NotRequired[list[str]]
    """Globs of the tools that need approval, such as `delete*`."""
    sandbox: NotRequired[SandboxLimits]
    """Limits on commands."""
    tools: NotRequired[dict[str, ToolPolicy]]
    """Settings by a tool's name, with or without its prefix."""


class Replacement(TypedDict):
    """Without `all` or `occurrence`, the text must occur once."""

    find: str
    """The text to look for."""
    replace: str
    """What takes its place."""
    all: NotRequired[bool]
    """Replace every match."""
    occurrence: NotRequired[int | None]
    """Counted from 1."""


Right = Literal["read", "write", "history", "destroy", "exec", "approve"]
"""One kind of thing that a token may do."""
