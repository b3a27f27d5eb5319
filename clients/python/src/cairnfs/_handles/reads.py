"""Reading files, as they are or as they were."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .._transport.caller import Caller
from .._transport.methods import operation
from .._transport.parse import parse
from .._transport.wire import Plan, Request, fetch, file_route, segment
from ..errors import InvalidInputError, NotADirectoryError, NotFoundError, UnsupportedError
from ..models import DocumentPage, FileInfo, Lines, Revision, Table


@dataclass(eq=False, repr=False)
class Reads:
    _caller: Caller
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

    def _download(self, path: str, offset: int, length: int | None, final: bool) -> Request:
        # The server would take a malformed range for none, and send the whole file.
        if offset < 0 or (length is not None and length < 1):
            raise InvalidInputError("give an offset of 0 or more, and a length of 1 or more")
        last = "" if length is None else offset + length - 1
        headers = {"Range": f"bytes={offset}-{last}"} if offset or length else {}
        query = {"at": self._at, "final": final or None}
        return Request("GET", self._route(file_route(path)), query, headers=headers)

    @operation
    def read(
        self, path: str, *, offset: int = 0, length: int | None = None, final: bool = False
    ) -> Plan[bytes]:
        """A file's bytes, or up to `length` from `offset`. `final` gives those last finalised."""
        return (yield self._download(path, offset, length, final)).content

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
    def read_document(
        self, path: str, *, offset: int = 0, limit: int | None = None, encoding: str | None = None
    ) -> Plan[DocumentPage]:
        """About `limit` bytes, or 1 MiB, of the text of a PDF, Office or text file."""
        query = {"path": path, "offset": offset, "limit": limit, "encoding": encoding}
        return parse(DocumentPage, (yield from self._get_files("/document", query)))

    @operation
    def read_table(
        self, path: str, *, sheet: str | None = None, offset: int = 0, limit: int | None = None
    ) -> Plan[Table]:
        """Up to `limit` rows, or 100, of a CSV file or a workbook, after the first `offset`."""
        query = {"path": path, "sheet": sheet, "offset": offset, "limit": limit}
        return parse(Table, (yield from self._get_files("/table", query)))

    @operation
    def stat(self, path: str, *, follow: bool = True, edition: int | None = None) -> Plan[FileInfo]:
        """Describes a path, or one of its editions. `follow=False` describes a symlink itself."""
        query = {"path": path, "follow": follow, "edition": edition}
        return parse(FileInfo, (yield from self._get_files("/stat", query)))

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
        target = (yield from Reads.stat(self, path, follow=False)).target
        if target is None:
            raise InvalidInputError(f"{path} is not a symlink", paths=[path])
        return target

    @operation
    def real_path(self, path: str) -> Plan[str]:
        """The absolute path with symlinks followed. It need not exist."""
        return str((yield from self._get_files("/real-path", {"path": path}))["path"])
