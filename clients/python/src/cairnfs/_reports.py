"""What a turn changed, who wrote a line, and history as patches."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from ._history import History, log_filter, path_filter
from ._methods import listing, operation
from ._wire import Pages, Plan, Request, fetch, parse
from .models import BlameLine, Changeset, Revision, TurnSummary

_TURNS_PAGE = 100


class Reports(History):
    @operation
    def show(
        self,
        revision: Revision | None = None,
        *,
        of_turn: str | None = None,
        of_actor: str | None = None,
        path: str | Sequence[str] | None = None,
        exclude: Sequence[str] = (),
        context: int | None = None,
    ) -> Plan[Changeset]:
        """A step, a turn or an actor's steps, with their net change. `last` is the newest turn."""
        query = {"revision": revision, "of_turn": of_turn, "of_actor": of_actor}
        query |= {"context": context, **path_filter(path, exclude)}
        shown = page = yield from self._get("/show", query)
        if shown["truncated"] and shown["steps"]:
            # Other steps may be made between two pages, and must not change what is shown.
            newest = shown["steps"][-1]
            if of_turn is None and of_actor is None:
                query["revision"] = newest["seq"]
            elif of_turn == "last" and newest["turn"] != "last":
                query |= {"of_turn": newest["turn"], "of_actor": newest["actor"]}
        while page["truncated"]:
            after = page["files"][-1]["change"]["path"]
            page = yield from self._get("/show", {**query, "after": after})
            shown["files"] += page["files"]
        return parse(Changeset, shown)

    @operation
    def blame(self, path: str) -> Plan[list[BlameLine]]:
        """Each line of a text file, with the step that wrote it."""
        found = yield from self._get_files("/blame", {"path": path})
        lines, at = found["lines"], found["at"] if self._at is None else self._at
        while len(lines) < found["total_lines"]:
            query = {"path": path, "offset": len(lines), "at": at}
            found = yield from fetch(Request("GET", self._route("/blame"), query))
            lines += found["lines"]
        return parse(list[BlameLine], lines)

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
        query = log_filter(path, actor, turn, since, until)

        def page(cursor: tuple[int, int] | None) -> Plan[tuple[list[TurnSummary], Any]]:
            below, count = cursor or (before, 0)
            size = _TURNS_PAGE if limit is None else min(limit - count, _TURNS_PAGE)
            if size <= 0:
                return [], None
            found = yield from self._get("/turns", {**query, "before": below, "limit": size})
            turns = parse(list[TurnSummary], found["turns"])
            return turns, (turns[-1].seq, count + size) if len(turns) == size else None

        return page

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
        query = log_filter(path, actor, turn, since, until) | {"before": before, "limit": limit}
        return (yield Request("GET", self._live_route("/mbox"), query)).content
