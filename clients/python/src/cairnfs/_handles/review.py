"""What the review page shows, for applications that draw their own."""

from .._transport.methods import operation
from .._transport.parse import parse
from .._transport.wire import Plan
from ..models import Highlights, Markdown, Names
from .reads import Reads


class Review(Reads):
    @operation
    def names(
        self, contains: str = "", *, offset: int = 0, limit: int | None = None
    ) -> Plan[Names]:
        """The paths that history knows and that hold a text, deleted ones too: `limit`, or 100."""
        query = {"contains": contains, "offset": offset, "limit": limit}
        return parse(Names, (yield from self._get("/names", query)))

    @operation
    def highlight(
        self, path: str, *, offset: int = 0, limit: int | None = None
    ) -> Plan[Highlights]:
        """The syntax of `limit` lines, or 1,000, after the first `offset`."""
        query = {"path": path, "offset": offset, "limit": limit}
        return parse(Highlights, (yield from self._get_files("/highlight", query)))

    @operation
    def markdown(self, path: str) -> Plan[Markdown]:
        """A Markdown file, parsed into nodes."""
        return parse(Markdown, (yield from self._get_files("/markdown", {"path": path})))
