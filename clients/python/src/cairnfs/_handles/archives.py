"""Directories as zip or tar.gz files, and links that need no token."""

from dataclasses import replace

from .._transport.methods import operation
from .._transport.parse import parse
from .._transport.wire import Content, Expiry, Plan, Request, checked_content, expiry, fetch, given
from ..errors import InvalidInputError
from ..models import Link, Unpacked
from ..options import ArchiveFormat
from .changes import Changes


class Archives(Changes):
    def _archive(self, path: str, format: ArchiveFormat, ignored: bool) -> Request:
        query = {"path": path, "format": format, "ignored": ignored, "at": self._at}
        return Request("GET", self._route("/archive"), query)

    @operation
    def upload_archive(
        self,
        content: Content,
        *,
        path: str = "/",
        format: ArchiveFormat | None = None,
        delete: bool = False,
    ) -> Plan[Unpacked]:
        """Unpacks an archive's bytes into a directory, as one step.

        `format` refuses any other, and `delete` also removes what the archive lacks.
        """
        if isinstance(content, str):
            raise InvalidInputError("give the archive's bytes, as from `open(name, 'rb')`")
        query = {**self._step_query(), "path": path, "format": format, "delete": delete}
        route = self._writable_route("/archive")
        request = Request("PUT", route, query, content=checked_content(content), patient=True)
        return parse(Unpacked, (yield from fetch(request)))

    @operation
    def create_link(
        self, path: str, *, format: ArchiveFormat | None = None, expires: Expiry | None = None
    ) -> Plan[Link]:
        """Signs a URL for a file or, with `format`, for an archive of a directory.

        `expires` is a time, or a span such as `"1h"` or 3600. The default is 15 minutes. A private
        store has no address, so its `url` is only a path and a query.
        """
        body = {"path": path, "format": format, "at": self._at, "expires": expiry(expires)}
        request = Request("POST", self._route("/links"), body=given(body), repeatable=True)
        link = parse(Link, (yield from fetch(request)))
        return replace(link, url=self._caller.connection.address + link.url)
