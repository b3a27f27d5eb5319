"""The changes that a transaction gathers, and their commit."""

import base64
from collections.abc import Mapping
from typing import Any

from .._transport.wire import Plan, given
from ..errors import InvalidInputError
from ..models import Step
from .changes import Changes
from .edits import edit_fields, move_fields, replacement, write_fields


class Batch:
    step: Step | None = None
    """What was committed, once the block has ended."""

    def __init__(self, workspace: Changes) -> None:
        self._workspace = workspace
        self._required: list[dict[str, Any]] = []
        self._operations: list[dict[str, Any]] = []
        # The record whose state was read, if reads see the transaction's own changes.
        self._base: int | None = None
        self._ended = False

    def _add(self, op: str, fields: Mapping[str, Any]) -> None:
        if self._ended:
            raise InvalidInputError("the transaction has ended; start another")
        (self._required if op == "require" else self._operations).append(
            given({"op": op, **fields})
        )

    def _commit(self) -> Plan[None]:
        # What is required was read before any of the changes, so it is checked first.
        if operations := self._required + self._operations:
            body = {"operations": operations, "base": self._base}
            self.step = yield from self._workspace._change("/batch", body)

    def write(
        self,
        path: str,
        content: str | bytes,
        *,
        if_version: int | None = None,
        mime_type: str | None = None,
        executable: bool | None = None,
        metadata: Mapping[str, Any] | None = None,
        artifact_kind: str | None = None,
    ) -> None:
        """Creates or replaces a file."""
        fields = write_fields(if_version, mime_type, executable, metadata, artifact_kind)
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
        artifact_kind: str | None = None,
    ) -> None:
        """Adds to the end of a file."""
        fields = write_fields(if_version, mime_type, executable, metadata, artifact_kind)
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
        encoding: str | None = None,
    ) -> None:
        """Replaces text."""
        edits = [replacement(find, replace, all, occurrence)]
        self._add("edit", edit_fields(path, edits, if_version, encoding))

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
