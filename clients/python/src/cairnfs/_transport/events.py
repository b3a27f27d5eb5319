"""Reading a stream of server-sent events, across lost connections."""

import json
import time
from collections import deque
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from typing import Any, Generic, TypeVar

import anyio
import httpx

from .caller import Caller
from .wire import Request, T, failure

B = TypeVar("B", bound="BlockingEvents[Any]")
A = TypeVar("A", bound="AwaitingEvents[Any]")

_RECONNECT_PAUSE = 0.1
_PASSING_KINDS = {"cancelled", "unavailable", "busy"}


class Events(Generic[T]):
    def __init__(self, caller: Caller, cursor: str | None = None) -> None:
        self._caller = caller
        self._response: httpx.Response | None = None
        self._closed = False
        self._ready = False
        self._partial = b""
        self._events: deque[bytes] = deque()
        self._cursor = cursor

    def _request(self) -> Request:
        raise NotImplementedError

    def _item(self, event: str, data: Any) -> T | None:
        """What the caller is given for an event, if anything."""
        raise NotImplementedError

    def _resume(self) -> Request:
        self._partial = b""
        return self._request()

    def _feed(self, chunk: bytes) -> None:
        # Split as bytes: as text, a file name with U+2028 in it would end a line.
        *events, self._partial = (self._partial + chunk).split(b"\n\n")
        self._events.extend(events)

    def _take(self) -> T | None:
        lines = (line.partition(b":") for line in self._events.popleft().split(b"\n"))
        fields = {name: value.strip().decode() for name, _, value in lines}
        if b"event" not in fields:
            return None
        event, data = fields[b"event"], json.loads(fields[b"data"])
        if event == "error":
            error = failure(data["error"])
            if error.kind not in _PASSING_KINDS:
                raise error
            return None
        item = self._item(event, data)
        self._cursor = fields.get(b"id", self._cursor)
        self._ready = self._ready or event == "ready"
        return item


class BlockingEvents(Events[T]):
    _chunks: Iterator[bytes]

    def __enter__(self: B) -> B:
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

    def __iter__(self: B) -> B:
        return self

    def __next__(self) -> T:
        while not self._closed:
            if item := self._advance():
                return item
        raise StopIteration

    def _advance(self) -> T | None:
        if self._events:
            return self._take()
        if not self._response:
            self._response = self._caller.send(self._resume(), stream=True)
            self._chunks = self._response.iter_bytes()
        with suppress(httpx.TransportError, StopIteration):
            self._feed(next(self._chunks))
            return None
        self._response.close()
        self._response = None
        time.sleep(_RECONNECT_PAUSE)
        return None


class AwaitingEvents(Events[T]):
    _chunks: AsyncIterator[bytes]

    async def __aenter__(self: A) -> A:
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

    def __aiter__(self: A) -> A:
        return self

    async def __anext__(self) -> T:
        while not self._closed:
            if item := await self._advance():
                return item
        raise StopAsyncIteration

    async def _advance(self) -> T | None:
        if self._events:
            return self._take()
        if not self._response:
            self._response = await self._caller.asend(self._resume(), stream=True)
            self._chunks = self._response.aiter_bytes()
        with suppress(httpx.TransportError, StopAsyncIteration):
            self._feed(await anext(self._chunks))
            return None
        await self._response.aclose()
        self._response = None
        await anyio.sleep(_RECONNECT_PAUSE)
        return None
