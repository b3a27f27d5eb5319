"""Cairn as a deepagents backend: `create_deep_agent(backend=CairnBackend(workspace))`."""

import base64
import unicodedata

try:
    from deepagents.backends import protocol as da
    from deepagents.backends.utils import _get_backend_read_file_type, normalize_read_bounds
except ModuleNotFoundError as missing:
    missing.msg += '; run `pip install "cairnfs[deepagents]"`, on Python 3.11 or later'
    raise

from collections.abc import Callable
from typing import Concatenate

from ._adapters.common import FOREVER_MS, AnyWorkspace
from ._adapters.resolve import Source, in_agent_run, resolve
from ._handles.workspace import Workspace
from ._transport.methods import P, gather
from ._transport.wire import Plan, T
from .errors import CairnError, PermissionDeniedError
from .models import FileInfo, GrepResult, Lines

__all__ = ["CairnBackend", "CairnSandbox"]

# Media reaches the model whole, and providers refuse more than about this.
_MEDIA_BYTES = 20 * 1024 * 1024
_GREP_PAGE = 1000
_TRANSFER_ERRORS = {
    "not_found": da.FILE_NOT_FOUND,
    "permission_denied": da.PERMISSION_DENIED,
    "is_a_directory": da.IS_DIRECTORY,
    "not_a_directory": da.INVALID_PATH,
    "invalid_input": da.INVALID_PATH,
}
# The phrases that deepagents' own backends use, which prompts and callers look for.
_PHRASES = {
    "not_found": "File not found: ",
    "no_match": "String not found: ",
    "ambiguous_match": "String appears multiple times; add context or set replace_all: ",
}


def _explain(error: CairnError) -> str:
    return f"{_PHRASES.get(error.kind, '')}{error}"


class CairnBackend(da.BackendProtocol):
    """Keeps an agent's files in a workspace, where every change can be undone.

    `workspace` may be a function that picks one from the run's config, for each call. The
    server's policy binds every call, and so does the handle's own.

    deepagents applies its permissions to a path as the model wrote it, so a path that reaches a
    file through a symlink or by another spelling is refused, and the model is told the real one.
    An agent that has no permissions can do without this check, with `follow_links=True`.
    """

    def __init__(self, workspace: Source, *, follow_links: bool = False) -> None:
        self._source = workspace
        self._follow_links = follow_links

    def ls(self, path: str) -> da.LsResult:
        return self._run(self._ls, path)

    async def als(self, path: str) -> da.LsResult:
        return await self._arun(self._ls, path)

    def read(self, file_path: str, offset: int = 0, limit: int = 2000) -> da.ReadResult:
        return self._run(self._read, file_path, offset, limit)

    async def aread(self, file_path: str, offset: int = 0, limit: int = 2000) -> da.ReadResult:
        return await self._arun(self._read, file_path, offset, limit)

    def write(self, file_path: str, content: str) -> da.WriteResult:
        return self._run(self._write, file_path, content)

    async def awrite(self, file_path: str, content: str) -> da.WriteResult:
        return await self._arun(self._write, file_path, content)

    def edit(
        self, file_path: str, old_string: str, new_string: str, replace_all: bool = False
    ) -> da.EditResult:
        return self._run(self._edit, file_path, old_string, new_string, replace_all)

    async def aedit(
        self, file_path: str, old_string: str, new_string: str, replace_all: bool = False
    ) -> da.EditResult:
        return await self._arun(self._edit, file_path, old_string, new_string, replace_all)

    def delete(self, file_path: str) -> da.DeleteResult:
        return self._run(self._delete, file_path)

    async def adelete(self, file_path: str) -> da.DeleteResult:
        return await self._arun(self._delete, file_path)

    def grep(
        self,
        pattern: str,
        path: str | None = None,
        glob: str | None = None,
        *,
        max_count: int | None = None,
    ) -> da.GrepResult:
        return self._run(self._grep, pattern, path, glob, max_count)

    async def agrep(
        self,
        pattern: str,
        path: str | None = None,
        glob: str | None = None,
        *,
        max_count: int | None = None,
    ) -> da.GrepResult:
        return await self._arun(self._grep, pattern, path, glob, max_count)

    def glob(self, pattern: str, path: str | None = None) -> da.GlobResult:
        return self._run(self._glob, pattern, path)

    async def aglob(self, pattern: str, path: str | None = None) -> da.GlobResult:
        return await self._arun(self._glob, pattern, path)

    def upload_files(self, files: list[tuple[str, bytes]]) -> list[da.FileUploadResponse]:
        return [self._run(self._upload, *file) for file in files]

    async def aupload_files(self, files: list[tuple[str, bytes]]) -> list[da.FileUploadResponse]:
        return [await self._arun(self._upload, *file) for file in files]

    def download_files(self, paths: list[str]) -> list[da.FileDownloadResponse]:
        return [self._run(self._download, path) for path in paths]

    async def adownload_files(self, paths: list[str]) -> list[da.FileDownloadResponse]:
        return [await self._arun(self._download, path) for path in paths]

    def _run(
        self,
        plan: Callable[Concatenate[AnyWorkspace, P], Plan[T]],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        files = resolve(self._source).with_policy()
        return files._caller.run(plan(files, *args, **kwargs))

    async def _arun(
        self,
        plan: Callable[Concatenate[AnyWorkspace, P], Plan[T]],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        files = resolve(self._source).with_policy()
        return await files._caller.arun(plan(files, *args, **kwargs))

    def _stored(self, path: str | None) -> str:
        """The workspace's name for a path that the agent gave."""
        return path or "/"

    def _locate(self, files: AnyWorkspace, path: str | None, *, follow: bool = True) -> Plan[str]:
        """`_stored`, after the check that the file has no other name than the one given."""
        stored = self._stored(path)
        if not self._follow_links:
            yield from _refuse_alias(files, stored, follow)
        return stored

    def _shown(self, path: str) -> str:
        """The agent's name for a path of the workspace."""
        return path

    def _describe(self, file: FileInfo) -> da.FileInfo:
        is_dir = file.kind == "directory"
        return {
            # The `ls` tool prints only paths, so the slash is how a model knows a directory.
            "path": self._shown(file.path) + ("/" if is_dir else ""),
            "is_dir": is_dir,
            "size": file.size,
            "modified_at": file.modified.isoformat(),
        }

    def _ls(self, files: AnyWorkspace, path: str) -> Plan[da.LsResult]:
        try:
            stored = yield from self._locate(files, path)
            entries = yield from gather(Workspace.list(files, stored))
        except CairnError as error:
            return da.LsResult(error=_explain(error))
        return da.LsResult(entries=[self._describe(entry) for entry in entries])

    def _read(self, files: AnyWorkspace, path: str, offset: int, limit: int) -> Plan[da.ReadResult]:
        try:
            stored = yield from self._locate(files, path)
            # The middleware takes these for base64 by their names alone, so its rule decides.
            if _get_backend_read_file_type(path) != "text":
                return (yield from _read_media(files, stored))
            return (yield from _read_window(files, stored, offset, limit))
        except CairnError as error:
            return da.ReadResult(error=_explain(error))

    def _write(self, files: AnyWorkspace, path: str, content: str) -> Plan[da.WriteResult]:
        try:
            stored = yield from self._locate(files, path)
            step = yield from Workspace.write(files, stored, content)
        except CairnError as error:
            return da.WriteResult(error=_explain(error))
        return da.WriteResult(path=self._shown(step.file.path) if step.file else path)

    def _edit(
        self, files: AnyWorkspace, path: str, find: str, replace: str, all: bool
    ) -> Plan[da.EditResult]:
        try:
            stored = yield from self._locate(files, path)
            step = yield from Workspace.edit(files, stored, find, replace, all=all)
        except CairnError as error:
            return da.EditResult(error=_explain(error))
        shown = self._shown(step.file.path) if step.file else path
        return da.EditResult(path=shown, occurrences=step.replacements)

    def _delete(self, files: AnyWorkspace, path: str) -> Plan[da.DeleteResult]:
        try:
            stored = yield from self._locate(files, path, follow=False)
            yield from Workspace.delete(files, stored, recursive=True)
        except CairnError as error:
            return da.DeleteResult(error=_explain(error))
        return da.DeleteResult(path=path)

    def _grep(
        self,
        files: AnyWorkspace,
        pattern: str,
        path: str | None,
        glob: str | None,
        most: int | None,
    ) -> Plan[da.GrepResult]:
        try:
            stored = yield from self._locate(files, path)
        except CairnError as error:
            return da.GrepResult(error=_explain(error))
        matches: list[da.GrepMatch] = []
        while True:
            try:
                found = yield from Workspace.grep(
                    files,
                    pattern,
                    path=stored,
                    glob=glob or None,
                    literal=True,
                    limit=_GREP_PAGE,
                    offset=len(matches),
                )
            except CairnError as error:
                return da.GrepResult(error=_explain(error))
            for match in found.matches:
                if len(matches) == most:
                    return da.GrepResult(matches=matches, truncated=True)
                text = f"[{match.location}] {match.text}" if match.location else match.text
                matches.append({"path": self._shown(match.path), "line": match.line, "text": text})
            if not (found.truncated and found.matches) or len(matches) == most:
                return da.GrepResult(_passed_over(found), matches, found.truncated)

    def _glob(self, files: AnyWorkspace, pattern: str, path: str | None) -> Plan[da.GlobResult]:
        try:
            stored = yield from self._locate(files, path)
            found = yield from gather(Workspace.glob(files, pattern, path=stored))
        except CairnError as error:
            return da.GlobResult(error=_explain(error))
        return da.GlobResult(matches=[self._describe(file) for file in found])

    def _upload(
        self, files: AnyWorkspace, path: str, content: bytes
    ) -> Plan[da.FileUploadResponse]:
        try:
            stored = yield from self._locate(files, path)
            yield from Workspace.write(files, stored, content)
        except CairnError as error:
            return da.FileUploadResponse(path, _TRANSFER_ERRORS.get(error.kind, str(error)))
        return da.FileUploadResponse(path)

    def _download(self, files: AnyWorkspace, path: str) -> Plan[da.FileDownloadResponse]:
        try:
            stored = yield from self._locate(files, path)
            content = yield from Workspace.read(files, stored)
        except CairnError as error:
            return da.FileDownloadResponse(path, None, _TRANSFER_ERRORS.get(error.kind, str(error)))
        return da.FileDownloadResponse(path, content)


def _refuse_alias(files: AnyWorkspace, path: str, follow: bool) -> Plan[None]:
    if follow:
        real = yield from Workspace.real_path(files, path)
    else:
        real = (yield from Workspace.stat(files, path, follow=False)).path
    if real.strip("/") != path.removeprefix("/").removesuffix("/"):
        raise PermissionDeniedError(f"{path} is another name for {real}; use that path")
    # A new name that is not composed would become what the composed spelling finds.
    names = real.split("/")
    while names and unicodedata.is_normalized("NFC", names[-1]):
        names.pop()
    if names and not (yield from Workspace.exists(files, "/".join(names))):
        composed = unicodedata.normalize("NFC", real)
        raise PermissionDeniedError(f"{path} has decomposed characters; use {composed}")


def _passed_over(found: GrepResult) -> str | None:
    """deepagents shows an error beside the matches. It names no path, which may be a denied one."""
    counts = {
        "PDF or Office": found.documents_skipped,
        "unreadable": len(found.unreadable),
        "damaged": len(found.damaged),
    }
    kinds = ", ".join(f"{count} {kind}" for kind, count in counts.items() if count)
    if not (kinds and in_agent_run()):
        return None
    return f"{'' if found.matches else 'No matches found. '}Files that were not searched: {kinds}."


def _with_encoding(window: Lines) -> str:
    """A result has no place for a note, so a model gets it after the lines."""
    text = window.text.replace("\r\n", "\n")
    if (window.encoding or "utf-8").lower() == "utf-8" or not in_agent_run():
        return text
    ending = "" if text.endswith("\n") else "\n"
    return f"{text}{ending}[Not part of the file: its encoding is {window.encoding}.]"


def _read_media(files: AnyWorkspace, path: str) -> Plan[da.ReadResult]:
    size = (yield from Workspace.stat(files, path)).size
    if size > _MEDIA_BYTES:
        return da.ReadResult(
            error=f"The file has {size} bytes; at most {_MEDIA_BYTES} can be shown"
        )
    content = base64.b64encode((yield from Workspace.read(files, path))).decode()
    return da.ReadResult(file_data={"content": content, "encoding": "base64"})


def _read_window(files: AnyWorkspace, path: str, offset: int, limit: int) -> Plan[da.ReadResult]:
    offset, limit = normalize_read_bounds(offset, limit)
    window = yield from Workspace.read_lines(files, path, offset=offset, limit=max(limit, 1))
    total = window.total_lines
    if total == 0 or limit == 0:
        nothing: da.FileData = {"content": "", "encoding": "utf-8"}
        return da.ReadResult(file_data=nothing, no_lines_requested=total > 0)
    if offset >= total:
        return da.ReadResult(error=f"Line offset {offset} exceeds file length ({total} lines)")
    end = min(offset + limit, total)
    return da.ReadResult(
        file_data={
            "content": _with_encoding(window),
            "encoding": "utf-8",
            "created_at": window.file.created.isoformat(),
            "modified_at": window.file.modified.isoformat(),
        },
        total_lines=total,
        start_line=offset + 1,
        end_line=end,
        next_offset=end if end < total else None,
    )


class CairnSandbox(CairnBackend, da.SandboxBackendProtocol):
    """`CairnBackend` with commands, which run in a sandbox and can be undone too.

    Commands see the files at /workspace, so the file tools show them there as well. `timeout` is
    the seconds allowed to a command that names none.
    """

    _ROOT = "/workspace"

    def __init__(self, workspace: Source, *, timeout: int = 120) -> None:
        # A command can reach every file anyway, so deepagents allows no permissions here.
        super().__init__(workspace, follow_links=True)
        self._timeout = timeout

    @property
    def id(self) -> str:
        return f"cairn:{resolve(self._source).namespace}"

    def execute(self, command: str, *, timeout: int | None = None) -> da.ExecuteResponse:
        return self._run(self._execute, command, timeout)

    async def aexecute(self, command: str, *, timeout: int | None = None) -> da.ExecuteResponse:
        return await self._arun(self._execute, command, timeout)

    def _stored(self, path: str | None) -> str:
        # Other paths are kept too, since the middleware saves to places like /large_tool_results.
        if path and f"{path}/".startswith(f"{self._ROOT}/"):
            path = path.removeprefix(self._ROOT)
        return path or "/"

    def _shown(self, path: str) -> str:
        return self._ROOT + path

    def _execute(
        self, files: AnyWorkspace, command: str, timeout: int | None
    ) -> Plan[da.ExecuteResponse]:
        seconds = self._timeout if timeout is None else timeout
        try:
            result = yield from Workspace.exec(
                files, command, timeout_ms=seconds * 1000 or FOREVER_MS
            )
        except CairnError as error:
            return da.ExecuteResponse(f"Error: {error}", exit_code=1)
        notes, code = list(result.remarks), result.exit_code
        if result.timed_out:
            notes.append("The command ran out of time and was ended.")
            code = 124
        elif result.signal is not None:
            code = 128 + result.signal
        elif result.replayed:
            notes.append("The command ran and its changes were kept, but its output was lost.")
        output = "\n".join(filter(None, [result.stdout, result.stderr, *notes]))
        return da.ExecuteResponse(output, code, result.stdout_truncated or result.stderr_truncated)
