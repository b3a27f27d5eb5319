"""The handles on one namespace."""

from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, asynccontextmanager, closing, contextmanager
from dataclasses import replace
from typing import TypeVar

import httpx

from ._agents import Agents
from ._attempts import lost
from ._methods import Awaiting, Blocking
from ._reports import Reports
from ._transaction import AsyncTransaction, Transaction
from ._watch import AsyncWatch, Watch
from .models import Revision

W = TypeVar("W", bound="_Operations")


class _Operations(Reports, Agents):
    def with_documents(self: W) -> W:
        """A handle whose text reads, greps and searches see the text of PDF and Office files."""
        return replace(self, _documents=True)

    def with_actor(self: W, actor: str) -> W:
        """A handle whose changes are recorded as this actor's."""
        return replace(self, _actor=actor)

    def with_turn(self: W, turn: str) -> W:
        """A handle whose changes belong to this turn."""
        return replace(self, _turn=turn)

    def with_message(self: W, message: str) -> W:
        """A handle whose changes say why they were made."""
        return replace(self, _message=message)

    def at(self: W, revision: Revision) -> W:
        """A view of the files as they were. It only reads files and forks."""
        return replace(self, _at=revision)


class Workspace(_Operations, Blocking):
    """One namespace's files and history. It is cheap to make, and threads may share it."""

    @contextmanager
    def read_stream(self, path: str) -> Iterator[Iterator[bytes]]:
        """A file's bytes, a piece at a time, for use in a `with` block."""

        def chunks() -> Iterator[bytes]:
            try:
                yield from response.iter_bytes()
            except httpx.TransportError as error:
                raise lost(error) from error

        with closing(self._connection.send(self._download(path), stream=True)) as response:
            yield chunks()

    def begin_turn(self, turn: str, *, message: str | None = None) -> "Workspace":
        """Marks the start of a turn, for `rewind`, and gives a handle for its changes.

        `message` is the turn's prompt.
        """
        self._connection.run(self._begin_turn(turn, message))
        return self.with_turn(turn)

    def fork(self, namespace: str) -> "Workspace":
        """Starts `namespace` with this handle's files, and gives a handle on it."""
        self._connection.run(self._fork(namespace))
        return replace(self, _namespace=namespace, _at=None)

    def fork_existing(self, namespace: str) -> "Workspace":
        """As `fork`, but raises `NotFoundError` if this namespace does not exist."""
        self._connection.run(self._fork(namespace, must_exist=True))
        return replace(self, _namespace=namespace, _at=None)

    def transaction(self) -> Transaction:
        """Many changes as one step, for use in a `with` block."""
        return Transaction(self)

    def watch(self, *, path: str | None = None, cursor: str | None = None) -> Watch:
        """The records to come, for use in a `with` block."""
        return Watch(self, path, cursor)


class AsyncWorkspace(_Operations, Awaiting):
    """`Workspace` for async code."""

    @asynccontextmanager
    async def read_stream(self, path: str) -> AsyncIterator[AsyncIterator[bytes]]:
        """A file's bytes, a piece at a time, for use in an `async with` block."""

        async def chunks() -> AsyncIterator[bytes]:
            try:
                async for chunk in response.aiter_bytes():
                    yield chunk
            except httpx.TransportError as error:
                raise lost(error) from error

        response = await self._connection.asend(self._download(path), stream=True)
        async with aclosing(response):
            yield chunks()

    async def begin_turn(self, turn: str, *, message: str | None = None) -> "AsyncWorkspace":
        """Marks the start of a turn, for `rewind`, and gives a handle for its changes.

        `message` is the turn's prompt.
        """
        await self._connection.arun(self._begin_turn(turn, message))
        return self.with_turn(turn)

    async def fork(self, namespace: str) -> "AsyncWorkspace":
        """Starts `namespace` with this handle's files, and gives a handle on it."""
        await self._connection.arun(self._fork(namespace))
        return replace(self, _namespace=namespace, _at=None)

    async def fork_existing(self, namespace: str) -> "AsyncWorkspace":
        """As `fork`, but raises `NotFoundError` if this namespace does not exist."""
        await self._connection.arun(self._fork(namespace, must_exist=True))
        return replace(self, _namespace=namespace, _at=None)

    def transaction(self) -> AsyncTransaction:
        """Many changes as one step, for use in an `async with` block."""
        return AsyncTransaction(self)

    def watch(self, *, path: str | None = None, cursor: str | None = None) -> AsyncWatch:
        """The records to come, for use in an `async with` block."""
        return AsyncWatch(self, path, cursor)
