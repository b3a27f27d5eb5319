"""Reading files, as they are or as they were."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ._connection import Connection
from ._methods import listing, operation
from ._wire import Pages, Plan, Request, fetch, parse, segment
from .errors import InvalidInputError, NotDirectoryError, NotFoundError
from .models import FileInfo, GrepResult, SearchResult, Text

Revision = int | str


@dataclass(eq=False)
class Reads:
    _connection: Connection = field(repr=False)
    namespace: str
    _at: Revision | None = field(default=None, repr=False)

    def _route(self, route: str) -> str:
        if not self.namespace:
            raise InvalidInputError("the namespace is empty; give it a name")
        return f"namespaces/{segment(self.namespace)}{route}"

    def _get(self, route: str, query: Mapping[str, Any]) -> Plan[Any]:
        return fetch(Request("GET", self._route(route), {**query, "at": self._at}))

    def _file_route(self, path: str) -> str:
        return self._route(f"/files/{segment(path or '/')}")

    def _download(self, path: str) -> Request:
        return Request("GET", self._file_route(path), {"at": self._at})

    def _entries(self, route: str, query: Mapping[str, Any]) -> Pages[FileInfo]:
        def page(after: str | None) -> Plan[tuple[list[FileInfo], Any]]:
            found = yield from self._get(route, {**query, "after": after})
            return parse(list[FileInfo], found["entries"]), found["cursor"]

        return page

    @operation
    def read(self, path: str) -> Plan[bytes]:
        """A file's bytes."""
        return (yield self._download(path)).content

    @operation
    def read_text(self, path: str) -> Plan[str]:
        """A file's text, decoded by the server."""
        return (yield from Reads.read_lines(self, path)).text

    @operation
    def read_lines(self, path: str, *, offset: int = 0, limit: int | None = None) -> Plan[Text]:
        """Up to `limit` lines after the first `offset`, with the file's description."""
        query = {"path": path, "offset": offset, "limit": limit}
        return parse(Text, (yield from self._get("/text", query)))

    @operation
    def stat(self, path: str, *, follow: bool = True) -> Plan[FileInfo]:
        """Describes a path. With `follow=False`, a symlink is described itself."""
        return parse(FileInfo, (yield from self._get("/stat", {"path": path, "follow": follow})))

    @operation
    def exists(self, path: str) -> Plan[bool]:
        """Whether a file or directory is there."""
        try:
            yield from Reads.stat(self, path)
        except (NotFoundError, NotDirectoryError):
            return False
        return True

    @listing
    def glob(self, pattern: str, *, path: str | None = None) -> Pages[FileInfo]:
        """The files under `path` that match. A pattern without `/` matches at any depth."""
        return self._entries("/glob", {"pattern": pattern, "path": path})

    @operation
    def grep(
        self,
        pattern: str,
        *,
        path: str | None = None,
        glob: str | None = None,
        literal: bool = False,
        ignore_case: bool = False,
        context: int = 0,
        limit: int = 1000,
        skip: int = 0,
    ) -> Plan[GrepResult]:
        """Up to `limit` lines that match a regular expression, after the first `skip`."""
        query = {"pattern": pattern, "path": path, "glob": glob, "literal": literal}
        rest = {"ignore_case": ignore_case, "context": context, "limit": limit, "skip": skip}
        return parse(GrepResult, (yield from self._get("/grep", {**query, **rest})))

    @operation
    def search(
        self,
        query: str,
        *,
        path: str | None = None,
        glob: str | None = None,
        limit: int | None = None,
    ) -> Plan[SearchResult]:
        """Files ranked by how well they match some words."""
        asked = {"query": query, "path": path, "glob": glob, "limit": limit}
        return parse(SearchResult, (yield from self._get("/search", asked)))

    # Last, because its name hides the built-in from the annotations after it.
    @listing
    def list(self, path: str = "/", *, recursive: bool = False) -> Pages[FileInfo]:
        """A directory's entries."""
        return self._entries("/list", {"path": path, "recursive": recursive})
