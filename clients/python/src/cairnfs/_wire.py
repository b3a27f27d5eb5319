"""Requests and answers as plain values, with no input or output."""

import dataclasses
import re
from collections.abc import AsyncIterable, Callable, Generator, Iterable, Mapping
from datetime import datetime
from functools import cache
from types import UnionType
from typing import IO, Any, TypeVar, cast, get_args, get_origin, get_type_hints
from urllib.parse import quote

import httpx

from . import errors

T = TypeVar("T")
Content = str | bytes | IO[bytes] | Iterable[bytes] | AsyncIterable[bytes]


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


# An operation yields each request and is sent the answer, so one text serves sync and async code.
Plan = Generator[Request, httpx.Response, T]
# Fetches the page after a cursor, and gives the next cursor, or None at the end.
Pages = Callable[[Any], Plan[tuple[list[T], Any]]]

_ERRORS = {error.kind: error for error in errors.CairnError.__subclasses__()}


def segment(text: str) -> str:
    """Encodes dots too, since URL handling would resolve `..` before the server saw it."""
    try:
        return quote(text, safe="").replace(".", "%2E")
    except UnicodeEncodeError as error:
        raise not_unicode() from error


def file_route(path: str) -> str:
    return f"/files/{segment(path or '/')}"


def not_unicode() -> errors.CairnError:
    return errors.InvalidInputError("the text holds a lone surrogate, which UTF-8 cannot store")


def given(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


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


def parse(model: type[T], value: Any) -> T:
    """Builds a model from JSON, and ignores fields that it does not know."""
    return cast(T, _parser(cast(Any, model))(value))


@cache
def _parser(model: Any) -> Callable[[Any], Any]:
    if isinstance(model, UnionType):
        present = _parser(get_args(model)[0])
        return lambda value: None if value is None else present(value)
    if get_origin(model) is list:
        item = _parser(get_args(model)[0])
        return lambda values: [item(value) for value in values or ()]
    if model is datetime:
        return _time
    if isinstance(model, type) and dataclasses.is_dataclass(model):
        fields = {name: _parser(hint) for name, hint in get_type_hints(model).items()}
        return lambda value: model(**{name: read(value.get(name)) for name, read in fields.items()})
    return lambda value: value


def _time(text: str) -> datetime:
    # Python 3.10 reads neither `Z` nor a fraction of any length.
    text = re.sub(r"\.(\d+)", lambda digits: f".{digits[1]:0<6.6}", text)
    return datetime.fromisoformat(text.replace("Z", "+00:00"))
