"""A namespace's size, and discarding for good. None of these changes is a step, or is retried."""

from .._transport.methods import operation
from .._transport.parse import parse
from .._transport.wire import Plan, Request, fetch
from ..models import PruneReport, PurgeReport, Record, Usage
from .changes import Changes


class Space(Changes):
    @operation
    def usage(self) -> Plan[Usage]:
        """The namespace's size."""
        return parse(Usage, (yield from self._get("", {})))

    @operation
    def prune(
        self, *, keep_last: int | None = None, older_than: str | None = None
    ) -> Plan[PruneReport]:
        """Discards the oldest records. `older_than` is an age, such as `30d`."""
        body = {"keep_last": keep_last, "older_than": older_than}
        return parse(PruneReport, (yield from self._post_once("/prune", body)))

    @operation
    def purge(self, path: str) -> Plan[PurgeReport]:
        """Erases a file or directory from all history. This cannot be undone."""
        return parse(PurgeReport, (yield from self._post_once("/purge", {"path": path})))

    @operation
    def describe(
        self, seq: int, *, message: str | None = None, command: str | None = None
    ) -> Plan[Record]:
        """Replaces a step's message or command line. An empty text clears it."""
        body = {"seq": seq, "message": message, "command": command}
        return parse(Record, (yield from self._post_once("/describe", body)))

    @operation
    def delete_namespace(self) -> Plan[Usage]:
        """Deletes the namespace with its history. This cannot be undone, and is not retried."""
        route = self._writable_route("")
        request = Request("DELETE", route, self._conditions(), patient=True, keyless=True)
        return parse(Usage, (yield from fetch(request)))
