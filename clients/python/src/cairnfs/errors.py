"""One exception for each kind of failure, all under `CairnError`."""

from collections.abc import Mapping, Sequence
from typing import Any

from .models import Question


class CairnError(Exception):
    """A failed call. It also stands for any kind that this package has no class for."""

    kind = "unknown"
    """The server's name for the failure."""
    paths: tuple[str, ...]
    """The paths that it is about."""
    detail: Mapping[str, Any] | None = None
    """The facts behind the message, such as `{"occurrences": {"count": 2, ...}}`."""
    hint: str | None = None
    """What to do next. The message ends with it."""
    in_doubt: bool = False
    """Whether the change may have been made all the same. Look at the log before repeating it."""

    def __init__(self, message: str, *, paths: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.paths = tuple(paths)


class NotFoundError(CairnError):
    """No such file, checkpoint, record or tool."""

    kind = "not_found"


class AlreadyExistsError(CairnError):
    """The name is taken."""

    kind = "already_exists"


class NotADirectoryError(CairnError):
    """A file stands where a directory is needed."""

    kind = "not_a_directory"


class IsADirectoryError(CairnError):
    """A directory stands where a file is needed."""

    kind = "is_a_directory"


class DirectoryNotEmptyError(CairnError):
    """The directory has entries, and the call was not recursive."""

    kind = "directory_not_empty"


class InvalidInputError(CairnError):
    """An argument is malformed."""

    kind = "invalid_input"


class NoMatchError(CairnError):
    """The text to replace is not in the file."""

    kind = "no_match"


class AmbiguousMatchError(CairnError):
    """The text to replace is in the file more than once."""

    kind = "ambiguous_match"


class NotTextError(CairnError):
    """The file is binary."""

    kind = "not_text"


class ConflictError(CairnError):
    """Another change is in the way."""

    kind = "conflict"


class NothingToUndoError(CairnError):
    """No step is left to undo or redo."""

    kind = "nothing_to_undo"


class LimitExceededError(CairnError):
    """A limit or quota would be passed."""

    kind = "limit_exceeded"


class PermissionDeniedError(CairnError):
    """The token or a policy forbids the call."""

    kind = "permission_denied"


class NeedsApprovalError(CairnError):
    """An upload needs approval, and its stream cannot be sent again with the answer."""

    kind = "needs_approval"
    question: Question
    """What the approver would have been asked."""


class UnsupportedError(CairnError):
    """The server does not offer this."""

    kind = "unsupported"


class CancelledError(CairnError):
    """The call was stopped before it finished."""

    kind = "cancelled"


class IoError(CairnError):
    """The server could not read or write its storage."""

    kind = "io"


class StorageFullError(CairnError):
    """The server's disk is full."""

    kind = "storage_full"


class DamagedError(CairnError):
    """Stored data failed its check."""

    kind = "damaged"


class UnavailableError(CairnError):
    """The server or its store cannot be reached. After a change, look at `in_doubt`."""

    kind = "unavailable"


class UnauthenticatedError(CairnError):
    """The token is missing, unknown or expired."""

    kind = "unauthenticated"


class BusyError(CairnError):
    """The server kept refusing for load."""

    kind = "busy"


class RequestTimeoutError(CairnError):
    """The server gave up waiting for the request."""

    kind = "timeout"
