"""Following a namespace's records as they are made."""

from typing import Any

from .._transport.events import AwaitingEvents, BlockingEvents, Events
from .._transport.parse import parse
from .._transport.wire import Request
from ..models import Record
from .reads import Reads


class _Records(Events[Record]):
    def __init__(self, workspace: Reads, path: str | None, cursor: str | None) -> None:
        super().__init__(workspace._caller, cursor)
        self._route = workspace._live_route("/events")
        self._path = path

    @property
    def cursor(self) -> str | None:
        """Pass it to `watch` to go on after the last record that this one gave."""
        return self._cursor

    def _request(self) -> Request:
        return Request("GET", self._route, {"path": self._path, "cursor": self._cursor})

    def _item(self, event: str, data: Any) -> Record | None:
        return parse(Record, data) if event == "record" else None


class Watch(_Records, BlockingEvents[Record]):
    """Gives each record made after its block is entered, once, also across lost connections."""


class AsyncWatch(_Records, AwaitingEvents[Record]):
    """`Watch` for `async with` and `async for`."""
