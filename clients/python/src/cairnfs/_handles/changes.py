"""Changing files. Each call is one step of history."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._transport.methods import operation
from .._transport.parse import parse
from .._transport.wire import Content, Plan, Request, checked_content, fetch, file_route, given
from ..errors import PermissionDeniedError
from ..models import Step
from ..options import Replacement
from .edits import edit_fields, move_fields, replacement, write_fields
from .reads import Reads


@dataclass(eq=False, repr=False)
class Changes(Reads):
    _actor: str | None = None
    _turn: str | None = None
    _message: str | None = None
    _dry_run: bool = False
    _diff: bool = False
    _if_head: int | None = None

    def _conditions(self) -> dict[str, Any]:
        """Sent with everything that has an effect. A route that cannot honour one refuses it."""
        preview = {"dry_run": self._dry_run or None, "diff": self._diff or None}
        return {**preview, "if_head": self._if_head}

    def _step_query(self) -> dict[str, Any]:
        author = {"actor": self._actor, "turn": self._turn, "message": self._message}
        return author | self._conditions()

    def _writable_route(self, route: str) -> str:
        if self._at is not None:
            raise PermissionDeniedError(f"the view at {self._at} is read-only")
        return self._route(route)

    def _post_step(
        self, route: str, body: Mapping[str, Any], if_change: str | None = None
    ) -> Plan[Any]:
        query = {**self._step_query(), "if_change": if_change}
        return fetch(Request("POST", self._writable_route(route), query, given(body)))

    def _change(
        self, route: str, body: Mapping[str, Any], if_change: str | None = None
    ) -> Plan[Step]:
        return parse(Step, (yield from self._post_step(route, body, if_change)))

    def _post_once(self, route: str, body: Mapping[str, Any]) -> Plan[Any]:
        """For an effect that makes no step, and so has no idempotency key."""
        route, query = self._writable_route(route), self._conditions()
        return fetch(Request("POST", route, query, given(body), patient=True, keyless=True))

    def _change_file(
        self, method: str, path: str, fields: Mapping[str, Any], content: Content | None = None
    ) -> Plan[Step]:
        query = {**self._step_query(), **fields}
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
        artifact_kind: str | None = None,
    ) -> Plan[Step]:
        """Creates or replaces a file. An open file or an iterable of bytes is streamed.

        With `if_version`, it fails unless the file has that version; 0 means absent.
        """
        fields = write_fields(if_version, mime_type, executable, metadata, artifact_kind)
        return self._change_file("PUT", path, fields, checked_content(content))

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
        artifact_kind: str | None = None,
    ) -> Plan[Step]:
        """Adds to the end of a file, which is created if need be. The options are `write`'s."""
        fields = write_fields(if_version, mime_type, executable, metadata, artifact_kind)
        return self._change_file("POST", path, fields, checked_content(content))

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
        edits = [replacement(find, replace, all, occurrence)]
        return self._change("/edit", edit_fields(path, edits, if_version, encoding))

    @operation
    def edit_many(
        self,
        path: str,
        edits: Sequence[Replacement],
        *,
        if_version: int | None = None,
        encoding: str | None = None,
    ) -> Plan[Step]:
        """Makes several replacements in one file, in order: all of them or none."""
        return self._change("/edit", edit_fields(path, edits, if_version, encoding))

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

    @operation
    def finalize(self, path: str, *, kind: str | None = None) -> Plan[Step]:
        """Marks a file as a final artifact, and pins its content for `read(final=True)`."""
        return self._change("/finalize", {"path": path, "kind": kind})

    @operation
    def index(
        self, path: str, text: str, *, metadata: Mapping[str, Any] | None = None
    ) -> Plan[Step]:
        """Gives `search` a text that is not a file, to be found as `path`."""
        facts = None if metadata is None else dict(metadata)
        return self._change("/index", {"path": path, "text": text, "metadata": facts})
