"""Many changes as one step."""

import base64
from collections.abc import Mapping
from typing import Any

from ._changes import Changes
from ._edits import edit_fields, move_fields, write_fields
from ._methods import Awaiting, Blocking, operation
from ._reads import Reads
from ._wire import Plan, given
from .errors import InvalidInputError, NotFoundError
from .models import Step


class _Gathering:
    step: Step | None = None
    """What was committed, once the block has ended."""

    def __init__(self, workspace: Changes) -> None:
        self._workspace = workspace
        self._connection = workspace._connection
        self._required: list[dict[str, Any]] = []
        self._operations: list[dict[str, Any]] = []
        self._ended = False

    def _add(self, op: str, fields: Mapping[str, Any]) -> None:
        if self._ended:
            raise InvalidInputError("the transaction has ended; start another")
        (self._required if op == "require" else self._operations).append(
            given({"op": op, **fields})
        )

    def _commit(self) -> Plan[None]:
        # Reads saw the state before any of the changes, so they are checked first.
        if operations := self._required + self._operations:
            self.step = yield from self._workspace._change("/batch", {"operations": operations})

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
        return self._depend_on(path)

    @operation
    def read(self, path: str) -> Plan[bytes]:
        """Reads a file as it is stored, and commits only if it stays so."""
        yield from self._depend_on(path)
        return (yield from Reads.read(self._workspace, path))

    @operation
    def read_text(self, path: str) -> Plan[str]:
        """Reads a file's text as it is stored, and commits only if it stays so."""
        yield from self._depend_on(path)
        return (yield from Reads.read_text(self._workspace, path))

    def write(
        self,
        path: str,
        content: str | bytes,
        *,
        if_version: int | None = None,
        mime_type: str | None = None,
        executable: bool | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> None:
        """Creates or replaces a file."""
        fields = write_fields(if_version, mime_type, executable, metadata)
        self._add("write", {"path": path, **_inline(content), **fields})

    def append(
        self,
        path: str,
        content: str | bytes,
        *,
        if_version: int | None = None,
        mime_type: str | None = None,
        executable: bool | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> None:
        """Adds to the end of a file."""
        fields = write_fields(if_version, mime_type, executable, metadata)
        self._add("append", {"path": path, **_inline(content), **fields})

    def edit(
        self,
        path: str,
        find: str,
        replace: str,
        *,
        all: bool = False,
        occurrence: int | None = None,
        if_version: int | None = None,
    ) -> None:
        """Replaces text."""
        self._add("edit", edit_fields(path, find, replace, all, occurrence, if_version))

    def rename(self, from_: str, to: str, *, overwrite: bool = False) -> None:
        """Moves a file or directory."""
        self._add("rename", move_fields(from_, to, overwrite))

    def copy(self, from_: str, to: str, *, overwrite: bool = False) -> None:
        """Copies a file or directory."""
        self._add("copy", move_fields(from_, to, overwrite))

    def delete(self, path: str, *, recursive: bool = False) -> None:
        """Deletes a file or directory."""
        self._add("delete", {"path": path, "recursive": recursive})

    def mkdir(self, path: str) -> None:
        """Creates a directory and its parents."""
        self._add("mkdir", {"path": path})

    def touch(self, path: str) -> None:
        """Updates an existing path's time."""
        self._add("touch", {"path": path})


def _inline(content: str | bytes) -> dict[str, str]:
    if isinstance(content, str):
        return {"text": content}
    return {"base64": base64.b64encode(content).decode()}


class Transaction(_Gathering, Blocking):
    """Gathers changes, and commits all or none when its block ends without an exception.

    Its reads do not see its own changes.
    """

    def __enter__(self) -> "Transaction":
        return self

    def __exit__(self, raised: object, *_: object) -> None:
        ended, self._ended = self._ended, True
        if raised is None and not ended:
            self._connection.run(self._commit())


class AsyncTransaction(_Gathering, Awaiting):
    """`Transaction` for `async with`. Only its reads are awaited."""

    async def __aenter__(self) -> "AsyncTransaction":
        return self

    async def __aexit__(self, raised: object, *_: object) -> None:
        ended, self._ended = self._ended, True
        if raised is None and not ended:
            await self._connection.arun(self._commit())
