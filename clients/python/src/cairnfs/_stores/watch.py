"""Following all namespaces of a scope."""

from typing import Any

from .._transport.caller import Caller
from .._transport.events import AwaitingEvents, BlockingEvents, Events
from .._transport.parse import parse
from .._transport.wire import Request
from ..models import ScopeEvent


class _ScopeEvents(Events[ScopeEvent]):
    def __init__(self, caller: Caller, scope: str | None) -> None:
        super().__init__(caller)
        self._scope = scope

    def _request(self) -> Request:
        return Request("GET", "events", {"scope": self._scope})

    def _item(self, event: str, data: Any) -> ScopeEvent | None:
        if event == "ready":
            # This stream cannot be resumed, so events may be missing before a second start.
            return ScopeEvent(kind="reset") if self._ready else None
        return parse(ScopeEvent, {**data, "kind": event})


class ScopeWatch(_ScopeEvents, BlockingEvents[ScopeEvent]):
    """Gives what happens after its block is entered, and a `reset` after a lost connection."""


class AsyncScopeWatch(_ScopeEvents, AwaitingEvents[ScopeEvent]):
    """`ScopeWatch` for `async with` and `async for`."""
