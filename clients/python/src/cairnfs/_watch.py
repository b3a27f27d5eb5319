"""Following a namespace's records as they are made."""

import json
import time
from collections import deque
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress

import anyio
import httpx

from ._reads import Reads
from ._wire import Request, failure, parse
from .models import Record

_RECONNECT_PAUSE = 0.1
_PASSING_KINDS = {"cancelled", "unavailable", "busy"}


class _Events:
    def __init__(self, workspace: Reads, path: str | None, cursor: str | None) -> None:
        self._connection = workspace._connection
        self._route = workspace._live_route("/events")
        self._path = path
        self._response: httpx.Response | None = None
        self._closed = False
        self._ready = False
        self._partial = b""
        self._events: deque[bytes] = deque()
        self._cursor = cursor

    @property
    def cursor(self) -> str | None:
        """Pass it to `watch` to go on after the last record that this one gave."""
        return self._cursor

    def _resume(self) -> Request:
        self._partial = b""
        return Request("GET", self._route, {"path": self._path, "cursor": self._cursor})

    def _feed(self, chunk: bytes) -> None:
        # Split as bytes: as text, a file name with U+2028 in it would end a line.
        *events, self._partial = (self._partial + chunk).split(b"\n\n")
        self._events.extend(events)

    def _take(self) -> Record | None:
        lines = (line.partition(b":") for line in self._events.popleft().split(b"\n"))
        fields = {name: value.strip().decode() for name, _, value in lines}
        event = fields.get(b"event")
        if event == "error":
            error = failure(json.loads(fields[b"data"])["error"])
            if error.kind not in _PASSING_KINDS:
                raise error
        self._cursor = fields.get(b"id", self._cursor)
        self._ready = self._ready or event == "ready"
        return parse(Record, json.loads(fields[b"data"])) if event == "record" else None


class Watch(_Events):
    """Gives each record made after its block is entered, once, also across lost connections."""

    _chunks: Iterator[bytes]

    def __enter__(self) -> "Watch":
        while not self._ready:
            self._advance()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends the watch, as leaving its block does."""
        self._closed = True
        if self._response:
            self._response.close()

    def __iter__(self) -> "Watch":
        return self

    def __next__(self) -> Record:
        while not self._closed:
            if record := self._advance():
                return record
        raise StopIteration

    def _advance(self) -> Record | None:
        if self._events:
            return self._take()
        if not self._response:
            self._response = self._connection.send(self._resume(), stream=True)
            self._chunks = self._response.iter_bytes()
        with suppress(httpx.TransportError, StopIteration):
            self._feed(next(self._chunks))
            return None
        self._response.close()
        self._response = None
        time.sleep(_RECONNECT_PAUSE)
        return None


class AsyncWatch(_Events):
    """`Watch` for `async with` and `async for`."""

    _chunks: AsyncIterator[bytes]

    async def __aenter__(self) -> "AsyncWatch":
        while not self._ready:
            await self._advance()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Ends the watch, as leaving its block does."""
        self._closed = True
        if self._response:
            await self._response.aclose()

    def __aiter__(self) -> "AsyncWatch":
        return self

    async def __anext__(self) -> Record:
        while not self._closed:
            if record := await self._advance():
                return record
        raise StopAsyncIteration

    async def _advance(self) -> Record | None:
        if self._events:
            return self._take()
        if not self._response:
            self._response = await self._connection.asend(self._resume(), stream=True)
            self._chunks = self._response.aiter_bytes()
        with suppress(httpx.TransportError, StopAsyncIteration):
            self._feed(await anext(self._chunks))
            return None
        await self._response.aclose()
        self._response = None
        await anyio.sleep(_RECONNECT_PAUSE)
        return None
