"""How files differ between states, and what some steps changed."""

import json
from collections.abc import Sequence
from typing import Any

from .._transport.methods import listing, operation, paged
from .._transport.parse import parse
from .._transport.wire import Pages, Plan
from ..models import Changeset, FileDiff, Overview, Revision
from .reads import Reads

_PAGE = 100


def _array(items: Sequence[Any] | None) -> str | None:
    return None if items is None else json.dumps(list(items))


def _path_filter(path: str | Sequence[str] | None, exclude: Sequence[str] = ()) -> dict[str, Any]:
    query = {"exclude": _array(([exclude] if isinstance(exclude, str) else exclude) or None)}
    return query | ({"path": path} if isinstance(path, str) else {"paths": _array(path)})


class Diffs(Reads):
    @listing
    def diff(
        self,
        *,
        from_: Revision | None = None,
        to: Revision | None = None,
        path: str | Sequence[str] | None = None,
        context: int | None = None,
        exclude: Sequence[str] = (),
        turn: str | None = None,
        actor: str | None = None,
        records: Sequence[int] | None = None,
        against: str | None = None,
        ignored: bool = False,
        after: str | None = None,
        limit: int | None = None,
        first_row: int | None = None,
        max_lines: int | None = None,
    ) -> Pages[FileDiff]:
        """How files differ between two states; by default, over the last step.

        `turn`, `actor` and `records` give the net change of those steps alone. `against` compares
        from another namespace's files. A file's lines are cut at `max_lines`, or 5,000, and its
        `next_row` is the `first_row` of the rest.
        """
        query: dict[str, Any] = {"from": from_, "to": to, "turn": turn, "actor": actor}
        query |= {"records": _array(records), "against": against, "ignored": ignored or None}
        query |= {"context": context, "first_row": first_row, "max_lines": max_lines}
        query |= _path_filter(path, exclude)

        def page(after: str | None, size: int) -> Plan[tuple[list[FileDiff], Any]]:
            found = yield from self._get("/diff", {**query, "after": after, "limit": size})
            files = parse(list[FileDiff], found["files"])
            return files, files[-1].change.path if found["truncated"] else None

        return paged(page, after, limit, _PAGE)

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
        ignored: bool = False,
        after: str | None = None,
        limit: int | None = None,
    ) -> Plan[Changeset]:
        """A step, a turn or an actor's steps, with their net change. `last` is the newest turn.

        It has all files, or `limit`, that follow the path `after`.
        """
        query = {"revision": revision, "of_turn": of_turn, "of_actor": of_actor}
        query |= {"context": context, "ignored": ignored or None, **_path_filter(path, exclude)}
        shown = yield from self._get("/show", {**query, "after": after, "limit": limit})
        if shown["truncated"] and shown["steps"]:
            # Other steps may be made between two pages, and must not change what is shown.
            newest = shown["steps"][-1]
            if of_turn is None and of_actor is None:
                query["revision"] = newest["seq"]
            elif of_turn == "last" and newest["turn"] != "last":
                query |= {"of_turn": newest["turn"], "of_actor": newest["actor"]}
        while shown["truncated"] and limit is None:
            after = shown["files"][-1]["change"]["path"]
            page = yield from self._get("/show", {**query, "after": after})
            shown["files"] += page["files"]
            shown["truncated"] = page["truncated"]
        return parse(Changeset, shown)

    @operation
    def changes(
        self,
        *,
        from_: Revision | None = None,
        to: Revision | None = None,
        path: str | Sequence[str] | None = None,
        turn: str | None = None,
        actor: str | None = None,
        records: Sequence[int] | None = None,
        against: str | None = None,
        offset: int = 0,
        limit: int | None = None,
    ) -> Plan[Overview]:
        """The totals of what `diff` compares, with `limit` files, or 100, but no lines."""
        query: dict[str, Any] = {"from": from_, "to": to, "turn": turn, "actor": actor}
        query |= {"records": _array(records), "against": against, **_path_filter(path)}
        query |= {"offset": offset, "limit": limit}
        return parse(Overview, (yield from self._get("/changes", query)))
