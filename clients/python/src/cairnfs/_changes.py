"""Changing files. Each call is one step of history."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ._edits import edit_fields, move_fields, write_fields
from ._methods import operation
from ._reads import Reads
from ._wire import Content, Plan, Request, fetch, file_route, given, parse
from .errors import PermissionDeniedError
from .models import Step


@dataclass(eq=False, repr=False)
class Changes(Reads):
    _actor: str | None = None
    _turn: str | None = None
    _message: str | None = None

    def _author(self) -> dict[str, Any]:
        return {"actor": self._actor, "turn": self._turn, "message": self._message}

    def _writable_route(self, route: str) -> str:
        if self._at is not None:
            raise PermissionDeniedError(f"the view at {self._at} is read-only")
        return self._route(route)

    def _change(self, route: str, body: Mapping[str, Any]) -> Plan[Step]:
        request = Request("POST", self._writable_route(route), self._author(), given(body))
        return parse(Step, (yield from fetch(request)))

    def _change_file(
        self, method: str, path: str, fields: Mapping[str, Any], content: Content | None = None
    ) -> Plan[Step]:
        query = {**self._author(), **fields}
        if "metadata" in query:
            query["metadata"] = json.dumps(query["metadata"])
        request = Request(method, self._writable_route(file_route(path)), query, content=content)
        return parse(Step, (yield from fetch(request)))

    @operation
    def write(
        self,
        path: str,
        content: Content,
        *,
        if_version: int | None = None,
        mime_type: str | None = None,
        executable: bool | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Plan[Step]:
        """Creates or replaces a file. An open file or an iterable of bytes is streamed.

        With `if_version`, it fails unless the file has that version; 0 means absent.
        """
        fields = write_fields(if_version, mime_type, executable, metadata)
        return self._change_file("PUT", path, fields, content)

    @operation
    def append(
        self,
        path: str,
        content: Content,
        *,
        if_version: int | None = None,
        mime_type: str | None = None,
        executable: bool | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Plan[Step]:
        """Adds to the end of a file, which is created if need be. The options are `write`'s."""
        fields = write_fields(if_version, mime_type, executable, metadata)
        return self._change_file("POST", path, fields, content)

    @operation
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
    ) -> Plan[Step]:
        """Replaces text atomically. It must occur once, unless `all` or `occurrence` is given."""
        fields = edit_fields(path, find, replace, all, occurrence, if_version)
        return self._change("/edit", {**fields, "encoding": encoding})

    @operation
    def rename(self, from_: str, to: str, *, overwrite: bool = False) -> Plan[Step]:
        """Moves a file or directory."""
        return self._change("/rename", move_fields(from_, to, overwrite))

    @operation
    def copy(self, from_: str, to: str, *, overwrite: bool = False) -> Plan[Step]:
        """Copies a file or directory."""
        return self._change("/copy", move_fields(from_, to, overwrite))

    @operation
    def delete(self, path: str, *, recursive: bool = False) -> Plan[Step]:
        """Deletes a file or an empty directory; with `recursive`, a full one too."""
        return self._change_file("DELETE", path, {"recursive": recursive})

    @operation
    def mkdir(self, path: str) -> Plan[Step]:
        """Creates a directory and its parents."""
        return self._change("/mkdir", {"path": path})

    @operation
    def touch(self, path: str) -> Plan[Step]:
        """Updates an existing path's time."""
        return self._change("/touch", {"path": path})
