"""Who changed what, and when: records, turns, patches and the author of each line."""

from datetime import datetime
from typing import Any

from .._transport.methods import listing, operation, paged
from .._transport.parse import parse
from .._transport.wire import Pages, Plan, Request, fetch, instant
from ..models import BlameLine, LogPosition, Record, TurnSummary
from .reads import Reads

_PAGE = 100
_BLAME_PAGE = 10_000


def _filter(
    path: str | None,
    actor: str | None,
    turn: str | None,
    since: datetime | None,
    until: datetime | None,
) -> dict[str, Any]:
    times = {"since": instant(since), "until": instant(until)}
    return {"path": path, "actor": actor, "turn": turn, **times}


class Log(Reads):
    @listing
    def log(
        self,
        *,
        path: str | None = None,
        actor: str | None = None,
        turn: str | None = None,
        before: int | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        limit: int | None = None,
        max_changes: int | None = None,
    ) -> Pages[Record]:
        """Records, newest first: all that match, or `limit`. `before` is a record's number.

        Each lists up to `max_changes` of its changes, or 100.
        """
        query = {**_filter(path, actor, turn, since, until), "max_changes": max_changes}

        def page(before: int | None, size: int) -> Plan[tuple[list[Record], Any]]:
            found = yield from self._get("/log", {**query, "before": before, "limit": size})
            records = parse(list[Record], found["records"])
            return records, records[-1].seq if records else None

        return paged(page, before, limit, _PAGE)

    @listing
    def history(self, path: str) -> Pages[Record]:
        """The records that changed a path, newest first."""
        return Log.log(self, path=path)

    @listing
    def turns(
        self,
        *,
        path: str | None = None,
        actor: str | None = None,
        turn: str | None = None,
        before: int | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        limit: int | None = None,
    ) -> Pages[TurnSummary]:
        """Turns with their prompts and totals, newest first. It takes the filters of `log`."""
        query = _filter(path, actor, turn, since, until)

        def page(before: int | None, size: int) -> Plan[tuple[list[TurnSummary], Any]]:
            found = yield from self._get("/turns", {**query, "before": before, "limit": size})
            turns = parse(list[TurnSummary], found["turns"])
            return turns, turns[-1].seq if len(turns) == size else None

        return paged(page, before, limit, _PAGE)

    @operation
    def mbox(
        self,
        *,
        path: str | None = None,
        actor: str | None = None,
        turn: str | None = None,
        before: int | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        limit: int | None = None,
    ) -> Plan[bytes]:
        """The records that `log` would give, as patches for `git am`: one for each turn."""
        query = _filter(path, actor, turn, since, until) | {"before": before, "limit": limit}
        return (yield Request("GET", self._live_route("/mbox"), query)).content

    @operation
    def blame(
        self, path: str, *, offset: int = 0, limit: int | None = None
    ) -> Plan[list[BlameLine]]:
        """A text file's lines, each with the step that wrote it: all, or `limit`, from `offset`."""
        lines: list[BlameLine] = []
        at = self._at
        while limit is None or len(lines) < limit:
            size = _BLAME_PAGE if limit is None else min(limit - len(lines), _BLAME_PAGE)
            query = {"path": path, "offset": offset + len(lines), "limit": size, "at": at}
            found = yield from fetch(Request("GET", self._route("/blame"), query))
            lines += parse(list[BlameLine], found["lines"])
            if offset + len(lines) >= found["total_lines"]:
                break
            # Later pages must come from the same version.
            at = found["at"] if at is None else at
        return lines

    @operation
    def head(self) -> Plan[LogPosition]:
        """Where the log starts and ends, and its generation, which a rewritten history changes."""
        return parse(LogPosition, (yield from self._get("/head", {})))
