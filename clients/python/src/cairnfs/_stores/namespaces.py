"""Listing namespaces, and what they hold."""

from collections.abc import Mapping
from typing import Any

from .._transport.methods import listing, operation, paged
from .._transport.parse import parse
from .._transport.wire import Pages, Plan, Request, fetch
from ..models import Activities, Approval, DiskUsage, NamespaceInfo


class Namespaces:
    def _page(self, query: Mapping[str, Any], after: str | None, size: int) -> Plan[Any]:
        return fetch(Request("GET", "namespaces", {**query, "after": after, "limit": size}))

    @listing
    def namespaces(
        self, *, prefix: str | None = None, after: str | None = None, limit: int | None = None
    ) -> Pages[str]:
        """The names of the namespaces that the token reaches: all, or `limit`, after `after`."""

        def page(after: str | None, size: int) -> Plan[tuple[list[str], Any]]:
            found = yield from self._page({"prefix": prefix}, after, size)
            return found["namespaces"], found["cursor"]

        return paged(page, after, limit)

    @listing
    def describe_namespaces(
        self, *, prefix: str | None = None, after: str | None = None, limit: int | None = None
    ) -> Pages[NamespaceInfo]:
        """Each namespace's size and age, and for a fork its source and whether it is merged."""

        def page(after: str | None, size: int) -> Plan[tuple[list[NamespaceInfo], Any]]:
            found = yield from self._page({"prefix": prefix, "long": True}, after, size)
            return parse(list[NamespaceInfo], found["details"]), found["cursor"]

        return paged(page, after, limit)

    @operation
    def activity(
        self,
        contains: str = "",
        *,
        fork_of: str | None = None,
        offset: int = 0,
        limit: int | None = None,
    ) -> Plan[Activities]:
        """The namespaces whose names hold a text, the last changed first: `limit`, or 100."""
        query = {"contains": contains, "fork_of": fork_of, "offset": offset, "limit": limit}
        return parse(Activities, (yield from fetch(Request("GET", "activity", query))))

    @operation
    def approvals(self) -> Plan[list[Approval]]:
        """The calls that wait for a person in any namespace, oldest first."""
        return parse(list[Approval], (yield from fetch(Request("GET", "approvals")))["approvals"])

    @operation
    def disk_usage(self, *, prefix: str | None = None, limit: int | None = None) -> Plan[DiskUsage]:
        """What takes the space. It reads all content, and needs a token with the scope `*`."""
        request = Request("GET", "du", {"prefix": prefix, "limit": limit}, patient=True)
        return parse(DiskUsage, (yield from fetch(request)))

    @operation
    def metrics(self) -> Plan[str]:
        """The server's counts and times, in Prometheus's format. It needs the scope `*`."""
        return (yield Request("GET", "../metrics")).text
