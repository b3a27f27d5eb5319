"""Requests and answers as plain values, with no input or output."""

import dataclasses
from collections.abc import AsyncIterable, Callable, Generator, Iterable, Mapping
from datetime import datetime, timedelta
from typing import IO, Any, TypeVar
from urllib.parse import quote

import httpx

from .. import errors
from ..models import Question
from .parse import parse

T = TypeVar("T")
Content = str | bytes | IO[bytes] | Iterable[bytes] | AsyncIterable[bytes]
Expiry = int | str | timedelta | datetime


@dataclasses.dataclass(frozen=True)
class Request:
    method: str
    route: str
    query: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    body: Mapping[str, Any] | None = None
    content: Content | None = None
    # It may wait for a command or a person, so it has no time limit.
    patient: bool = False
    # It changes something, yet its route takes no idempotency key, so it is sent once.
    keyless: bool = False
    # It is no GET, yet sending it twice does no harm, so it needs no key.
    repeatable: bool = False
    # A handle's policy does not bind it, since it reaches no file.
    exempt: bool = False
    headers: Mapping[str, str] = dataclasses.field(default_factory=dict)

    @property
    def is_change(self) -> bool:
        return self.method != "GET" and not self.repeatable


# An operation yields each request and is sent the answer, so one text serves sync and async code.
Plan = Generator[Request, httpx.Response, T]
# Fetches the page after a cursor, and gives the next cursor, or None at the end.
Pages = Callable[[Any], Plan[tuple[list[T], Any]]]

_ERRORS = {error.kind: error for error in errors.CairnError.__subclasses__()}


def segment(text: str) -> str:
    """Encodes dots too, since URL handling would resolve `..` before the server saw it."""
    if not isinstance(text, str | bytes):
        raise errors.InvalidInputError(f"a namespace, path or id must be a str, not {text!r}")
    try:
        return quote(text, safe="").replace(".", "%2E")
    except UnicodeEncodeError as error:
        raise not_unicode() from error


def file_route(path: str) -> str:
    return f"/files/{segment(path or '/')}"


def checked_content(content: Content) -> Content:
    """`None` would be sent as no bytes, and so empty the file."""
    if isinstance(content, Mapping) or not (
        isinstance(content, Iterable | AsyncIterable) or hasattr(content, "read")
    ):
        raise errors.InvalidInputError(
            "content must be a str, bytes, a file opened with 'rb' or an iterable of bytes, "
            f"not {type(content).__name__}"
        )
    return content


def not_unicode() -> errors.CairnError:
    return errors.InvalidInputError("the text holds a lone surrogate, which UTF-8 cannot store")


def given(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def instant(time: datetime | None) -> str | None:
    return time.astimezone().isoformat() if time else None


def expiry(expires: Expiry | None) -> int | str | None:
    if isinstance(expires, timedelta):
        return int(expires.total_seconds())
    return instant(expires) if isinstance(expires, datetime) else expires


def listed(items: Iterable[T] | None) -> Iterable[T] | None:
    """For a JSON array. The server refuses a string, where a list of its letters might pass."""
    return items if items is None or isinstance(items, str) else list(items)


def fetch(request: Request) -> Plan[Any]:
    response = yield request
    try:
        return response.json()
    except ValueError:
        raise errors.UnavailableError("the answer is not JSON; is this a Cairn server?") from None


def failure(error: Mapping[str, Any]) -> errors.CairnError:
    kind = error["kind"]
    raised = _ERRORS.get(kind, errors.CairnError)(error["message"], paths=error.get("paths", ()))
    raised.kind = kind
    raised.detail, raised.hint = error.get("detail"), error.get("hint")
    raised.in_doubt = bool(error.get("in_doubt"))
    if isinstance(raised, errors.NeedsApprovalError):
        raised.question = parse(Question, error["question"])
    return raised


def refusal(response: httpx.Response) -> errors.CairnError:
    try:
        return failure(response.json()["error"])
    except (ValueError, KeyError, TypeError):
        got = f"HTTP {response.status_code}: {response.text[:200]!r}"
        unknown = errors.UnavailableError(f"expected an answer from Cairn, got {got}")
        # A proxy may give up after it has passed the request on.
        unknown.in_doubt = response.is_server_error
        return unknown
