"""Reading files, as they are or as they were."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ._connection import Connection
from ._methods import listing, operation
from ._wire import Pages, Plan, Request, fetch, file_route, parse, segment
from .errors import InvalidInputError, NotADirectoryError, NotFoundError, UnsupportedError
from .models import FileInfo, GrepResult, Lines, Revision, SearchResult


@dataclass(eq=False, repr=False)
class Reads:
    _connection: Connection
    _namespace: str
    _at: Revision | None = None
    _documents: bool = field(default=False, kw_only=True)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._namespace!r}>"

    @property
    def namespace(self) -> str:
        """The namespace's name."""
        return self._namespace

    def _route(self, route: str) -> str:
        if not self._namespace:
            raise InvalidInputError("the namespace is empty; give it a name")
        return f"namespaces/{segment(self._namespace)}{route}"

    def _live_route(self, route: str) -> str:
        """For a route that knows only the present."""
        if self._at is not None:
            raise UnsupportedError(f"the view at {self._at} only reads files and forks")
        return self._route(route)

    def _get(self, route: str, query: Mapping[str, Any]) -> Plan[Any]:
        return fetch(Request("GET", self._live_route(route), query))

    def _get_files(self, route: str, query: Mapping[str, Any]) -> Plan[Any]:
        return fetch(Request("GET", self._route(route), {**query, "at": self._at}))

    def _get_texts(self, route: str, query: Mapping[str, Any]) -> Plan[Any]:
        return self._get_files(route, {**query, "documents": self._documents or None})

    def _download(self, path: str) -> Request:
        return Request("GET", self._route(file_route(path)), {"at": self._at})

    def _entries(self, route: str, query: Mapping[str, Any]) -> Pages[FileInfo]:
        def page(after: str | None) -> Plan[tuple[list[FileInfo], Any]]:
            found = yield from self._get_files(route, {**query, "after": after})
            return parse(list[FileInfo], found["entries"]), found["cursor"]

        return page

    @operation
    def read(self, path: str) -> Plan[bytes]:
        """A file's bytes."""
        return (yield self._download(path)).content

    @operation
    def read_text(self, path: str, *, encoding: str | None = None) -> Plan[str]:
        """A file's text, in `encoding` or the detected one. A binary file raises `NotTextError`."""
        return (yield from Reads.read_lines(self, path, encoding=encoding)).text

    @operation
    def read_lines(
        self, path: str, *, offset: int = 0, limit: int | None = None, encoding: str | None = None
    ) -> Plan[Lines]:
        """Up to `limit` lines after the first `offset`, with the file's description."""
        query = {"path": path, "offset": offset, "limit": limit, "encoding": encoding}
        return parse(Lines, (yield from self._get_texts("/text", query)))

    @operation
    def stat(self, path: str, *, follow: bool = True) -> Plan[FileInfo]:
        """Describes a path. With `follow=False`, a symlink is described itself."""
        return parse(
            FileInfo, (yield from self._get_files("/stat", {"path": path, "follow": follow}))
        )

    @operation
    def exists(self, path: str) -> Plan[bool]:
        """Whether a file or directory is there."""
        try:
            yield from Reads.stat(self, path)
        except (NotFoundError, NotADirectoryError):
            return False
        return True

    @operation
    def read_link(self, path: str) -> Plan[str]:
        """Where a symlink points."""
        target = (yield from self._get_files("/stat", {"path": path, "follow": False}))["target"]
        if target is None:
            raise InvalidInputError(f"{path} is not a symlink", paths=[path])
        return str(target)

    @operation
    def real_path(self, path: str) -> Plan[str]:
        """The absolute path with symlinks followed. It need not exist."""
        return str((yield from self._get_files("/real-path", {"path": path}))["path"])

    @listing
    def glob(
        self, pattern: str, *, path: str | None = None, anchored: bool = False
    ) -> Pages[FileInfo]:
        """The files under `path` that match.

        A pattern without `/` matches at any depth, unless it is `anchored`.
        """
        return self._entries("/glob", {"pattern": pattern, "path": path, "anchored": anchored})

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
        limit: int | None = None,
        offset: int = 0,
        files_only: bool = False,
        max_line_chars: int | None = None,
    ) -> Plan[GrepResult]:
        """Lines that match a regular expression: `limit`, or 1,000, after the first `offset`.

        `context` adds lines around each, `files_only` gives only each file's first, and lines
        longer than `max_line_chars` are clipped.
        """
        query = {
            "pattern": pattern,
            "path": path,
            "glob": glob,
            "literal": literal,
            "ignore_case": ignore_case,
            "context": context,
            "limit": limit,
            "offset": offset,
            "files_only": files_only,
            "max_line_chars": max_line_chars,
        }
        return parse(GrepResult, (yield from self._get_texts("/grep", query)))

    @operation
    def search(
        self,
        query: str,
        *,
        path: str | None = None,
        glob: str | None = None,
        limit: int | None = None,
        mode: str | None = None,
    ) -> Plan[SearchResult]:
        """Files ranked by how well they match. `mode` is `bm25`, `vector` or `hybrid`."""
        asked = {"query": query, "path": path, "glob": glob, "limit": limit, "mode": mode}
        return parse(SearchResult, (yield from self._get_texts("/search", asked)))

    # Last, because its name hides the built-in from the annotations after it.
    @listing
    def list(self, path: str = "/", *, recursive: bool = False) -> Pages[FileInfo]:
        """A directory's entries."""
        return self._entries("/list", {"path": path, "recursive": recursive})
