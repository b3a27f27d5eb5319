"""The handles on one namespace."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace
from typing import Literal, TypeVar

from .._transport.caller import Approver
from .._transport.methods import Awaiting, Blocking
from .._transport.streams import async_chunks, chunks
from ..models import Revision
from ..options import ArchiveFormat, Policy
from .archives import Archives
from .commands import Commands
from .diffs import Diffs
from .find import Find
from .folders import Folders
from .history import History
from .log import Log
from .review import Review
from .space import Space
from .tools import Tools
from .transaction import AsyncTransaction, Transaction
from .watch import AsyncWatch, Watch

W = TypeVar("W", bound="_Operations")


class _Operations(Archives, Commands, Folders, History, Space, Tools, Diffs, Find, Log, Review):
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

    def with_policy(self: W, policy: Policy | None = None) -> W:
        """A handle for a model: the server's policy, and this one too, bind all its calls.

        It has tools, files and commands, and can begin a turn. It cannot reach history.
        """
        return replace(self, _caller=self._caller.with_policy(policy))

    def with_approver(self: W, approver: Approver | Literal["reviewer"]) -> W:
        """A handle that asks a function whenever a policy wants approval. True lets it go ahead.

        With `"reviewer"`, a tool call waits for `decide` or the review page, as it does by default
        on a server's URL.
        """
        return replace(self, _caller=replace(self._caller, approver=approver))

    def dry_run(self: W, *, diff: bool = False) -> W:
        """A handle whose changes are worked out and not made. `diff` adds each step's lines."""
        return replace(self, _dry_run=True, _diff=diff)

    def if_head(self: W, head: int) -> W:
        """A handle whose changes raise `ConflictError` unless the newest record has this number."""
        return replace(self, _if_head=head)

    def at(self: W, revision: Revision) -> W:
        """A view of the files as they were. It only reads files and forks."""
        return replace(self, _at=revision)

    def _in(self: W, namespace: str) -> W:
        return replace(self, _namespace=namespace, _at=None)


class Workspace(_Operations, Blocking):
    """One namespace's files and history. It is cheap to make, and threads may share it."""

    @contextmanager
    def read_stream(
        self, path: str, *, offset: int = 0, length: int | None = None, final: bool = False
    ) -> Iterator[Iterator[bytes]]:
        """What `read` gives, a piece at a time, for use in a `with` block."""
        with chunks(self._caller, self._download(path, offset, length, final)) as pieces:
            yield pieces

    @contextmanager
    def download_archive(
        self, path: str = "/", *, format: ArchiveFormat = "zip", ignored: bool = False
    ) -> Iterator[Iterator[bytes]]:
        """A directory as one archive, a piece at a time, for use in a `with` block."""
        with chunks(self._caller, self._archive(path, format, ignored)) as pieces:
            yield pieces

    def begin_turn(self, turn: str, *, message: str | None = None) -> "Workspace":
        """Marks the start of a turn, for `rewind`, and gives a handle for its changes.

        `message` is the turn's prompt.
        """
        self._caller.run(self._begin_turn(turn, message))
        return self.with_turn(turn)

    def fork(self, namespace: str) -> "Workspace":
        """Starts `namespace` with this handle's files, and gives a handle on it."""
        self.create_fork(namespace)
        return self._in(namespace)

    def fork_existing(self, namespace: str) -> "Workspace":
        """As `fork`, but raises `NotFoundError` if this namespace does not exist."""
        self.create_fork(namespace, must_exist=True)
        return self._in(namespace)

    def transaction(self, *, read_own_writes: bool = False) -> Transaction:
        """Many changes as one step, for use in a `with` block."""
        return Transaction(self, read_own_writes)

    def watch(self, *, path: str | None = None, cursor: str | None = None) -> Watch:
        """The records to come, for use in a `with` block."""
        return Watch(self, path, cursor)


class AsyncWorkspace(_Operations, Awaiting):
    """`Workspace` for async code."""

    @asynccontextmanager
    async def read_stream(
        self, path: str, *, offset: int = 0, length: int | None = None, final: bool = False
    ) -> AsyncIterator[AsyncIterator[bytes]]:
        """What `read` gives, a piece at a time, for use in an `async with` block."""
        request = self._download(path, offset, length, final)
        async with async_chunks(self._caller, request) as pieces:
            yield pieces

    @asynccontextmanager
    async def download_archive(
        self, path: str = "/", *, format: ArchiveFormat = "zip", ignored: bool = False
    ) -> AsyncIterator[AsyncIterator[bytes]]:
        """A directory as one archive, a piece at a time, for use in an `async with` block."""
        async with async_chunks(self._caller, self._archive(path, format, ignored)) as pieces:
            yield pieces

    async def begin_turn(self, turn: str, *, message: str | None = None) -> "AsyncWorkspace":
        """Marks the start of a turn, for `rewind`, and gives a handle for its changes.

        `message` is the turn's prompt.
        """
        await self._caller.arun(self._begin_turn(turn, message))
        return self.with_turn(turn)

    async def fork(self, namespace: str) -> "AsyncWorkspace":
        """Starts `namespace` with this handle's files, and gives a handle on it."""
        await self.create_fork(namespace)
        return self._in(namespace)

    async def fork_existing(self, namespace: str) -> "AsyncWorkspace":
        """As `fork`, but raises `NotFoundError` if this namespace does not exist."""
        await self.create_fork(namespace, must_exist=True)
        return self._in(namespace)

    def transaction(self, *, read_own_writes: bool = False) -> AsyncTransaction:
        """Many changes as one step, for use in an `async with` block."""
        return AsyncTransaction(self, read_own_writes)

    def watch(self, *, path: str | None = None, cursor: str | None = None) -> AsyncWatch:
        """The records to come, for use in an `async with` block."""
        return AsyncWatch(self, path, cursor)
