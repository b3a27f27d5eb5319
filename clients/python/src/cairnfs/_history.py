"""Looking at history, and going back in it."""

import json
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from ._changes import Changes
from ._methods import listing, operation
from ._wire import Pages, Plan, Request, fetch, parse
from .models import Checkpoint, FileDiff, OnConflict, Record, Revision, Step, Usage

_LOG_PAGE = 100


def _instant(time: datetime | None) -> str | None:
    return time.astimezone().isoformat() if time else None


def log_filter(
    path: str | None,
    actor: str | None,
    turn: str | None,
    since: datetime | None,
    until: datetime | None,
) -> dict[str, Any]:
    """The parameters that choose records of the log."""
    times = {"since": _instant(since), "until": _instant(until)}
    return {"path": path, "actor": actor, "turn": turn, **times}


def path_filter(path: str | Sequence[str] | None, exclude: Sequence[str]) -> dict[str, Any]:
    """The parameters that limit a diff to some paths."""
    if isinstance(exclude, str):
        exclude = [exclude]
    query = {"exclude": json.dumps(list(exclude)) if exclude else None}
    if path is None or isinstance(path, str):
        return query | {"path": path}
    return query | {"paths": json.dumps(list(path))}


def _merging(paths: Sequence[str] | None, on_conflict: OnConflict | None) -> dict[str, Any]:
    # A string is a sequence too. The server refuses it, where a list of its letters might pass.
    listed = paths if paths is None or isinstance(paths, str) else list(paths)
    return {"paths": listed, "on_conflict": on_conflict}


class History(Changes):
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
    ) -> Pages[Record]:
        """Records, newest first: all that match, or `limit`. `before` is a record's number."""
        query = log_filter(path, actor, turn, since, until)

        def page(cursor: tuple[int, int] | None) -> Plan[tuple[list[Record], Any]]:
            below, count = cursor or (before, 0)
            size = _LOG_PAGE if limit is None else min(limit - count, _LOG_PAGE)
            if size <= 0:
                return [], None
            found = yield from self._get("/log", {**query, "before": below, "limit": size})
            records = parse(list[Record], found["records"])
            return records, (records[-1].seq, count + len(records)) if records else None

        return page

    @listing
    def history(self, path: str) -> Pages[Record]:
        """The records that changed a path, newest first."""
        return History.log(self, path=path)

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
        against: str | None = None,
    ) -> Pages[FileDiff]:
        """How files differ between two states; by default, over the last step.

        `turn` and `actor` give the net change of their steps alone. `against` compares from
        another namespace's files.
        """
        query = {"from": from_, "to": to, "turn": turn, "actor": actor, "against": against}
        query |= {"context": context, **path_filter(path, exclude)}

        def page(after: str | None) -> Plan[tuple[list[FileDiff], Any]]:
            found = yield from self._get("/diff", {**query, "after": after})
            files = parse(list[FileDiff], found["files"])
            return files, files[-1].change.path if found["truncated"] else None

        return page

    @operation
    def undo(self, *, path: str | None = None, of_actor: str | None = None) -> Plan[Step]:
        """Takes back the last step, the last change to one path, or one actor's last step."""
        return self._change("/undo", {"path": path, "of_actor": of_actor})

    @operation
    def redo(self, *, path: str | None = None, of_actor: str | None = None) -> Plan[Step]:
        """Takes back the last undo: of everything, of one path or by one actor."""
        return self._change("/redo", {"path": path, "of_actor": of_actor})

    @operation
    def revert(
        self,
        *,
        records: Sequence[int] | None = None,
        of_turn: str | None = None,
        of_actor: str | None = None,
        paths: Sequence[str] | None = None,
        on_conflict: OnConflict | None = None,
    ) -> Plan[Step]:
        """Takes back some records, a turn or an actor's steps, and keeps later work."""
        numbers = None if records is None else list(records)
        body = {"records": numbers, "of_turn": of_turn, "of_actor": of_actor}
        return self._change("/revert", body | _merging(paths, on_conflict))

    @operation
    def rewind(self, turn: str) -> Plan[Step]:
        """Puts every file back as it was before a turn."""
        return self._change("/rewind", {"turn": turn})

    @operation
    def restore(self, to: Revision, *, path: str | None = None, follow: bool = False) -> Plan[Step]:
        """Puts every file, or one path, back as it was. `follow` finds a renamed one's old name."""
        return self._change("/restore", {"to": to, "path": path, "follow": follow or None})

    @operation
    def checkpoint(self, name: str, *, path: str | None = None) -> Plan[Step]:
        """Names the present state, of everything or of one path."""
        return self._change("/checkpoint", {"name": name, "path": path})

    @operation
    def checkpoints(self) -> Plan[list[Checkpoint]]:
        """Every checkpoint."""
        return parse(list[Checkpoint], (yield from self._get("/checkpoints", {}))["checkpoints"])

    @operation
    def delete_checkpoint(self, name: str) -> Plan[Step]:
        """Forgets a checkpoint's name."""
        return self._change("/delete-checkpoint", {"name": name})

    @operation
    def merge(
        self,
        other: str,
        *,
        paths: Sequence[str] | None = None,
        on_conflict: OnConflict | None = None,
    ) -> Plan[Step]:
        """Brings in the changes of the namespace `other`."""
        return self._change("/merge", {"from": other} | _merging(paths, on_conflict))

    @operation
    def usage(self) -> Plan[Usage]:
        """The namespace's size."""
        return parse(Usage, (yield from self._get("", {})))

    @operation
    def delete_namespace(self) -> Plan[Usage]:
        """Deletes the namespace with its history. This cannot be undone, and is not retried."""
        request = Request("DELETE", self._writable_route(""), patient=True, keyless=True)
        return parse(Usage, (yield from fetch(request)))

    def _begin_turn(self, turn: str, message: str | None) -> Plan[Step]:
        return self._change("/begin-turn", {"turn": turn, "message": message})

    def _fork(self, namespace: str, must_exist: bool = False) -> Plan[Step]:
        # A server from before `must_exist` would refuse the field.
        body = {"namespace": namespace, **({"must_exist": True} if must_exist else {})}
        return replace(self, _at=None)._change("/fork", {**body, "at": self._at})
