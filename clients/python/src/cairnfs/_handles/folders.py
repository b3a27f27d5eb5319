"""Real folders on the server's host. A private store allows these; a server needs a flag."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._transport.connection import Place
from .._transport.methods import operation
from .._transport.parse import parse
from .._transport.wire import Plan, Request, fetch
from ..models import ExportReport, FolderStatus, ImportReport, Saved, TrackedFolder
from .changes import Changes


class Folders(Changes):
    def _host_path(self, directory: Place) -> str:
        # Only a private server shares this process's home and working directory.
        if self._caller.connection.address or not os.fspath(directory):
            return os.fspath(directory)
        return str(Path(directory).expanduser().absolute())

    def _transfer(self, route: str, query: Mapping[str, Any], body: Mapping[str, Any]) -> Plan[Any]:
        return fetch(Request("POST", route, query, body, patient=True, keyless=True))

    @operation
    def import_folder(
        self,
        directory: Place,
        *,
        path: str = "/",
        no_ignore: bool = False,
        delete: bool = False,
        reread: bool = False,
    ) -> Plan[ImportReport]:
        """Copies a folder's files to `path`, as one step.

        `no_ignore` also takes ignored files, `delete` removes what the folder lacks, and `reread`
        reads files that look unchanged.
        """
        body = {"dir": self._host_path(directory), "path": path, "dry_run": self._dry_run}
        body |= {"no_ignore": no_ignore, "delete": delete, "reread": reread}
        route, query = self._writable_route("/import"), {**self._step_query(), "dry_run": None}
        return parse(ImportReport, (yield from self._transfer(route, query, body)))

    @operation
    def export_folder(
        self, directory: Place, *, delete: bool = False, force: bool = False
    ) -> Plan[ExportReport]:
        """Writes the files into a folder.

        `delete` removes what the workspace lacks, and `force` overwrites the folder's own changes.
        """
        body = {"dir": self._host_path(directory), "delete": delete, "force": force}
        body["dry_run"] = self._dry_run
        query = {**self._conditions(), "dry_run": None, "at": self._at}
        return parse(ExportReport, (yield from self._transfer(self._route("/export"), query, body)))

    @operation
    def track(self, directory: Place, *, force: bool = False) -> Plan[Saved]:
        """Keeps a folder and this namespace the same. `/` and the home directory need `force`."""
        route, body = self._writable_route("/track"), {"dir": self._host_path(directory)}
        saved = yield from self._transfer(route, self._step_query(), {**body, "force": force})
        return parse(Saved, saved)

    @operation
    def save(self) -> Plan[Saved]:
        """Records what has changed in the tracked folder."""
        route = self._writable_route("/save")
        return parse(Saved, (yield from self._transfer(route, self._step_query(), {})))

    @operation
    def status(self) -> Plan[FolderStatus]:
        """The tracked folder's unsaved changes."""
        return parse(FolderStatus, (yield from self._get("/status", {})))

    @operation
    def untrack(self) -> Plan[TrackedFolder]:
        """Stops tracking the folder. Its files and the history stay."""
        return parse(TrackedFolder, (yield from self._post_once("/untrack", {})))
