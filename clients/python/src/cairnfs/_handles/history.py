"""Going back in history, marking it and branching it."""

from collections.abc import Sequence
from dataclasses import replace

from .._transport.methods import operation
from .._transport.parse import parse
from .._transport.wire import Plan, Request, fetch, given, listed
from ..models import Checkpoint, Forked, Revision, Rewind, Step
from ..options import HunkOfFile, OnConflict
from .changes import Changes


class History(Changes):
    @operation
    def undo(
        self,
        *,
        path: str | None = None,
        of_actor: str | None = None,
        force: bool = False,
        if_change: str | None = None,
    ) -> Plan[Step]:
        """Takes back the last step, the last change to one path, or one actor's last step.

        In a tracked folder, `force` goes across a change of git branch or past the first save.
        With `if_change`, it fails unless it does what the dry run with that `change_id` showed.
        """
        body = {"path": path, "of_actor": of_actor, "force": force or None}
        return self._change("/undo", body, if_change)

    @operation
    def redo(
        self,
        *,
        path: str | None = None,
        of_actor: str | None = None,
        force: bool = False,
        if_change: str | None = None,
    ) -> Plan[Step]:
        """Takes back the last undo: of everything, of one path or by one actor."""
        body = {"path": path, "of_actor": of_actor, "force": force or None}
        return self._change("/redo", body, if_change)

    @operation
    def revert(
        self,
        *,
        records: Sequence[int] | None = None,
        of_turn: str | None = None,
        of_actor: str | None = None,
        paths: Sequence[str] | None = None,
        hunk: HunkOfFile | None = None,
        on_conflict: OnConflict | None = None,
        force: bool = False,
        if_change: str | None = None,
    ) -> Plan[Step]:
        """Takes back some records, a turn or an actor's steps, and keeps later work."""
        chosen = {"records": listed(records), "of_turn": of_turn, "of_actor": of_actor}
        how = {"paths": listed(paths), "hunk": hunk, "on_conflict": on_conflict}
        return self._change("/revert", {**chosen, **how, "force": force or None}, if_change)

    @operation
    def rewind(
        self,
        turn: str,
        *,
        also: Sequence[str] | None = None,
        keep_uploads: bool = False,
        keep_actor: str | None = None,
        on_conflict: OnConflict | None = None,
        force: bool = False,
        if_change: str | None = None,
    ) -> Plan[Rewind]:
        """Puts every file back as it was before a turn, here and in the namespaces of `also`.

        `keep_uploads` keeps the later steps that belong to no turn, and `keep_actor` one actor's.
        """
        kept = {"keep_uploads": keep_uploads or None, "keep_actor": keep_actor}
        how = {"also": listed(also), "on_conflict": on_conflict, "force": force or None}
        body = {"turn": turn, **kept, **how}
        return parse(Rewind, (yield from self._post_step("/rewind", body, if_change)))

    @operation
    def restore(
        self,
        to: Revision,
        *,
        path: str | None = None,
        follow: bool = False,
        force: bool = False,
        if_change: str | None = None,
    ) -> Plan[Step]:
        """Puts every file, or one path, back as it was. `follow` finds a renamed one's old name."""
        body = {"to": to, "path": path, "follow": follow or None, "force": force or None}
        return self._change("/restore", body, if_change)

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
    def create_fork(self, namespace: str, *, must_exist: bool = False) -> Plan[Forked]:
        """As `fork`, but gives the fork's first step in place of a handle."""
        body = {"namespace": namespace, "must_exist": must_exist or None, "at": self._at}
        return parse(Forked, (yield from replace(self, _at=None)._post_step("/fork", body)))

    @operation
    def merge(
        self,
        other: str,
        *,
        paths: Sequence[str] | None = None,
        on_conflict: OnConflict | None = None,
        if_change: str | None = None,
    ) -> Plan[Step]:
        """Brings in the changes of the namespace `other`."""
        body = {"from": other, "paths": listed(paths), "on_conflict": on_conflict}
        return self._change("/merge", body, if_change)

    def _begin_turn(self, turn: str, message: str | None) -> Plan[Step]:
        route, body = self._writable_route("/begin-turn"), given({"turn": turn, "message": message})
        request = Request("POST", route, self._step_query(), body, exempt=True)
        return parse(Step, (yield from fetch(request)))
