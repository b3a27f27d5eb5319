"""Many changes as one step."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any

from .._transport.methods import Awaiting, Blocking, operation
from .._transport.parse import parse
from .._transport.wire import Plan, Request, failure, fetch, given
from ..errors import InvalidInputError, NotADirectoryError, NotFoundError
from ..models import FileInfo, GrepResult
from .batch import Batch
from .changes import Changes
from .reads import Reads


class _Reading(Batch):
    def __init__(self, workspace: Changes, read_own_writes: bool) -> None:
        super().__init__(workspace)
        self._caller = workspace._caller
        self._read_own_writes = read_own_writes

    def _peek(self, op: str, fields: Mapping[str, Any]) -> Plan[Any]:
        """Reads what the changes so far would leave. The commit fails if that has changed."""
        if not self._read_own_writes:
            raise InvalidInputError(f"`{op}` needs `transaction(read_own_writes=True)`")
        read, operations = given({"op": op, **fields}), list(self._operations)
        self._add("seen", {"read": read})
        while True:
            body = given({"base": self._base, "operations": operations, "read": read})
            route, query = self._workspace._live_route("/peek"), {"actor": self._workspace._actor}
            found = yield from fetch(Request("POST", route, query, body, repeatable=True))
            if self._base is None:
                self._base = found["base"]
            # Of two first reads that ran together, the later may have seen a newer state.
            if found["base"] == self._base:
                break
        if found.get("error"):
            raise failure(found["error"])
        return found

    def _entries(self, op: str, fields: Mapping[str, Any]) -> Plan[Sequence[FileInfo]]:
        entries: list[FileInfo] = []
        after = None
        while True:
            listing = (yield from self._peek(op, {**fields, "after": after}))["listing"]
            entries += parse(list[FileInfo], listing["entries"])
            if (after := listing["cursor"]) is None:
                return entries

    def _depend_on(self, path: str) -> Plan[bool]:
        # Before the content is read, so that a change in between fails the commit.
        try:
            file = yield from Reads.stat(self._workspace, path)
        except NotFoundError:
            self._add("require", {"path": path, "version": 0})
            return False
        self._add("require", {"path": path, "version": file.version})
        return True

    @operation
    def exists(self, path: str) -> Plan[bool]:
        """Whether a path is there. It commits only if a file there stays as it is, or absent."""
        if not self._read_own_writes:
            return (yield from self._depend_on(path))
        try:
            yield from self._peek("stat", {"path": path})
        except (NotFoundError, NotADirectoryError):
            return False
        return True

    @operation
    def read(self, path: str) -> Plan[bytes]:
        """Reads a file, and commits only if nobody else changes it."""
        if self._read_own_writes:
            return base64.b64decode((yield from self._peek("read", {"path": path}))["base64"])
        yield from self._depend_on(path)
        return (yield from Reads.read(self._workspace, path))

    @operation
    def read_text(self, path: str) -> Plan[str]:
        """Reads a file's text, and commits only if nobody else changes it."""
        if self._read_own_writes:
            return str((yield from self._peek("text", {"path": path}))["text"])
        yield from self._depend_on(path)
        return (yield from Reads.read_text(self._workspace, path))

    @operation
    def stat(self, path: str) -> Plan[FileInfo]:
        """Describes a path. It needs `read_own_writes`."""
        return parse(FileInfo, (yield from self._peek("stat", {"path": path}))["file"])

    @operation
    def glob(self, pattern: str, *, path: str | None = None) -> Plan[Sequence[FileInfo]]:
        """The files under `path` that match. It needs `read_own_writes`."""
        return self._entries("glob", {"pattern": pattern, "path": path})

    @operation
    def grep(
        self,
        pattern: str,
        *,
        path: str | None = None,
        glob: str | None = None,
        literal: bool = False,
        ignore_case: bool = False,
    ) -> Plan[GrepResult]:
        """Lines that match a regular expression. It needs `read_own_writes`."""
        where = {"pattern": pattern, "path": path, "glob": glob}
        how = {"literal": literal, "ignore_case": ignore_case}
        return parse(GrepResult, (yield from self._peek("grep", {**where, **how}))["matches"])

    @operation
    def list(self, path: str = "/", *, recursive: bool = False) -> Plan[Sequence[FileInfo]]:
        """A directory's entries. It needs `read_own_writes`."""
        return self._entries("list", {"path": path, "recursive": recursive})


class Transaction(_Reading, Blocking):
    """Gathers changes, and commits all or none when its block ends without an exception.

    Its reads see its own changes only if it was made with `read_own_writes=True`.
    """

    def __enter__(self) -> "Transaction":
        return self

    def __exit__(self, raised: object, *_: object) -> None:
        ended, self._ended = self._ended, True
        if raised is None and not ended:
            self._caller.run(self._commit())


class AsyncTransaction(_Reading, Awaiting):
    """`Transaction` for `async with`. Only its reads are awaited."""

    async def __aenter__(self) -> "AsyncTransaction":
        return self

    async def __aexit__(self, raised: object, *_: object) -> None:
        ended, self._ended = self._ended, True
        if raised is None and not ended:
            await self._caller.arun(self._commit())
