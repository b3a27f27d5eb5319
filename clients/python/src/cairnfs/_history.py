"""Looking at history, and going back in it."""

from collections.abc import Sequence
from typing import Any

from ._changes import Changes
from ._methods import listing, operation
from ._reads import Revision
from ._wire import Pages, Plan, parse
from .models import Checkpoint, FileDiff, Record, Step, Usage


class History(Changes):
    @listing
    def log(
        self, *, path: str | None = None, actor: str | None = None, turn: str | None = None
    ) -> Pages[Record]:
        """Records, newest first."""

        def page(before: int | None) -> Plan[tuple[list[Record], Any]]:
            query = {"path": path, "actor": actor, "turn": turn, "before": before}
            records = parse(list[Record], (yield from self._get("/log", query))["records"])
            return records, records[-1].seq if records else None

        return page

    @listing
    def history(self, path: str) -> Pages[Record]:
        """The records that changed a path, newest first."""
        return History.log(self, path=path)

    @listing
    def diff(
        self,
        start: Revision | None = None,
        end: Revision | None = None,
        *,
        path: str | None = None,
        context: int | None = None,
    ) -> Pages[FileDiff]:
        """How files differ between two records or checkpoints. `end` defaults to the present."""

        def page(after: str | None) -> Plan[tuple[list[FileDiff], Any]]:
            query = {"from": start, "to": end, "path": path, "context": context, "after": after}
            found = yield from self._get("/diff", query)
            files = parse(list[FileDiff], found["files"])
            return files, files[-1].change.path if found["truncated"] else None

        return page

    @operation
    def undo(self, path: str | None = None) -> Plan[Step]:
        """Takes back the last step, or the last change to one path."""
        return self._change("/undo", {"path": path})

    @operation
    def redo(self, path: str | None = None) -> Plan[Step]:
        """Takes back the last undo."""
        return self._change("/redo", {"path": path})

    @operation
    def revert(
        self,
        records: Sequence[int] | None = None,
        *,
        turn: str | None = None,
        actor: str | None = None,
    ) -> Plan[Step]:
        """Takes back some records, a turn or an actor's steps, and keeps later work."""
        numbers = None if records is None else list(records)
        return self._change("/revert", {"records": numbers, "turn": turn, "actor": actor})

    @operation
    def rewind(self, turn: str) -> Plan[Step]:
        """Puts every file back as it was before a turn."""
        return self._change("/rewind", {"turn": turn})

    @operation
    def restore(self, to: Revision, *, path: str | None = None) -> Plan[Step]:
        """Puts every file, or one path, back as it was at a record or checkpoint."""
        return self._change("/restore", {"to": str(to), "path": path})

    @operation
    def checkpoint(self, name: str, *, path: str | None = None) -> Plan[Step]:
        """Names the present state."""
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
    def merge(self, other: str) -> Plan[Step]:
        """Brings in the changes of the namespace `other`."""
        return self._change("/merge", {"from": other})

    @operation
    def usage(self) -> Plan[Usage]:
        """The namespace's size."""
        return parse(Usage, (yield from self._get("", {})))

    def _begin_turn(self, turn: str) -> Plan[Step]:
        return self._change("/begin-turn", {"turn": turn})

    def _fork(self, name: str, at: Revision | None) -> Plan[Step]:
        return self._change("/fork", {"name": name, "at": None if at is None else str(at)})
