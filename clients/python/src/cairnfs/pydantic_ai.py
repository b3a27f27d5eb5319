"""Cairn as Pydantic AI's workspace: `Agent(model, capabilities=[CairnWorkspace(workspace)])`."""

import errno
import math
import posixpath
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from typing import Any

try:
    from pydantic_ai import RunContext
    from pydantic_ai import workspaces as pai
    from pydantic_ai.capabilities import AbstractCapability
except ModuleNotFoundError as missing:
    missing.msg += '; run `pip install "cairnfs[pydantic-ai]"`'
    raise

from ._adapters.common import FOREVER_MS, AnyWorkspace, begin_turn
from ._handles.workspace import Workspace
from ._transport.methods import gather
from ._transport.wire import Plan, T
from .errors import CairnError
from .models import FileInfo

__all__ = ["CairnSandboxBackend", "CairnWorkspace", "CairnWorkspaceBackend"]

# `OSError` picks the built-in class that belongs to a number.
_ERRNOS = {
    "already_exists": errno.EEXIST,
    "directory_not_empty": errno.ENOTEMPTY,
    "invalid_input": errno.EINVAL,
    "is_a_directory": errno.EISDIR,
    "limit_exceeded": errno.EDQUOT,
    "not_a_directory": errno.ENOTDIR,
    "not_found": errno.ENOENT,
    "permission_denied": errno.EACCES,
}


class CairnWorkspaceBackend:
    """A workspace's files, with `/` as the working directory. Pass it as a run's `workspace=`."""

    _ROOT = ""

    def __init__(self, workspace: AnyWorkspace) -> None:
        self._files = workspace.with_policy()

    @property
    def ref(self) -> pai.WorkspaceRef:
        """Names the namespace."""
        return pai.WorkspaceRef(provider="cairn", id=self._files.namespace)

    async def working_dir(self) -> str:
        """Where the workspace's root appears."""
        return self._ROOT or "/"

    async def read_bytes(self, path: str) -> bytes:
        """A file's bytes."""
        return await self._run(Workspace.read(self._files, self._stored(path)))

    async def write_bytes(self, path: str, data: bytes) -> None:
        """Creates or replaces a file."""
        await self._run(Workspace.write(self._files, self._stored(path), data))

    async def stat(self, path: str) -> pai.FileEntry:
        """Describes a path, or what it links to."""
        return _entry(path, await self._run(Workspace.stat(self._files, self._stored(path))))

    async def list_dir(self, path: str) -> Sequence[pai.FileEntry]:
        """A directory's entries, each described as `stat` would."""
        if not (await self.stat(path)).is_dir:
            raise NotADirectoryError(errno.ENOTDIR, "it is a file", path)
        entries = []
        for file in await self._run(gather(Workspace.list(self._files, self._stored(path)))):
            entry = _entry(posixpath.join(path, posixpath.basename(file.path)), file)
            if file.kind == "symlink":
                # A link that leads nowhere, or in a circle, is listed as it is.
                with suppress(OSError):
                    entry = await self.stat(entry.path)
            entries.append(entry)
        return entries

    async def make_dir(self, path: str) -> None:
        """Creates a directory and its parents."""
        try:
            await self._run(Workspace.mkdir(self._files, self._stored(path)))
        except NotADirectoryError as error:
            if await self.exists(path):
                raise FileExistsError(errno.EEXIST, error.strerror) from error
            raise

    async def remove(self, path: str) -> None:
        """Deletes a file, a symlink, or a directory with all that it holds."""
        if f"{self._ROOT}/".startswith(f"{posixpath.normpath(path).rstrip('/')}/"):
            raise ValueError(f"{path} holds the working directory; remove its entries instead")
        await self._run(Workspace.delete(self._files, self._stored(path), recursive=True))
        await self._keep_parent(path)

    async def exists(self, path: str) -> bool:
        """Whether a file or directory is there."""
        if not self._holds(path):
            return False
        return await self._run(Workspace.exists(self._files, self._stored(path)))

    async def realpath(self, path: str) -> str:
        """The path with symlinks followed. It need not exist."""
        if not self._holds(path):
            return posixpath.normpath(path)
        real = await self._run(Workspace.real_path(self._files, self._stored(path)))
        return (self._ROOT + real).rstrip("/") or "/"

    async def move(self, src: str, dst: str) -> None:
        """Moves a file or directory atomically."""
        from_, to = self._stored(src), self._stored(dst)
        await self._run(Workspace.rename(self._files, from_, to, overwrite=True))
        await self._keep_parent(src)

    async def copy(self, src: str, dst: str) -> None:
        """Copies a file or directory atomically."""
        from_, to = self._stored(src), self._stored(dst)
        await self._run(Workspace.copy(self._files, from_, to, overwrite=True))

    async def _keep_parent(self, path: str) -> None:
        """In a workspace, a directory that nobody made goes with its last file. Here it stays."""
        if not await self.exists(parent := posixpath.dirname(path)):
            await self.make_dir(parent)

    def _holds(self, path: str) -> bool:
        return f"{path}/".startswith(f"{self._ROOT}/")

    def _stored(self, path: str) -> str:
        """The workspace's name for a path that the agent gave."""
        if not self._holds(path):
            raise FileNotFoundError(errno.ENOENT, f"all files are under {self._ROOT}/", path)
        return path.removeprefix(self._ROOT) or "/"

    async def _run(self, plan: Plan[T]) -> T:
        try:
            return await self._files._caller.arun(plan)
        except CairnError as error:
            if error.kind in _ERRNOS:
                raise OSError(_ERRNOS[error.kind], str(error)) from error
            if error.kind == "unauthenticated":
                raise pai.WorkspaceUnavailableError(str(error)) from error
            raise


class CairnSandboxBackend(CairnWorkspaceBackend):
    """`CairnWorkspaceBackend` with commands, which run in a sandbox and can be undone too.

    Commands see the files at /workspace, so that is the working directory. All that a command
    started ends with it, and its changes appear when it has ended.
    """

    _ROOT = "/workspace"

    async def run(
        self,
        command: str | Sequence[str],
        *,
        shell: bool = False,
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> pai.CommandResult:
        """Runs a list of words, or with `shell` a bash script, as one step."""
        if shell != isinstance(command, str):
            raise TypeError("give a string with shell=True, or a list of words without it")
        if timeout is not None and not 0 < timeout < math.inf:
            raise ValueError("timeout must be a positive, finite number of seconds, or None")
        timeout_ms = FOREVER_MS if timeout is None else math.ceil(timeout * 1000)
        ran = await self._run(Workspace.exec(self._files, command, env=env, timeout_ms=timeout_ms))
        stdout, stderr = ran.stdout, "\n".join(filter(None, [ran.stderr, *ran.remarks]))
        if ran.timed_out:
            message = f"the command was ended after {timeout} seconds"
            raise pai.WorkspaceTimeoutError(message, stdout=stdout, stderr=stderr)
        if ran.stdout_truncated or ran.stderr_truncated:
            kept = len((ran.stdout if ran.stdout_truncated else ran.stderr).encode())
            message = "the command's output is too long; send it to a file"
            raise pai.WorkspaceOutputLimitError(message, limit=kept, stdout=stdout, stderr=stderr)
        if ran.replayed:
            raise pai.WorkspaceError("the command's changes were kept, but its output was lost")
        code = 128 + (ran.signal or 0) if ran.exit_code is None else ran.exit_code
        return pai.CommandResult(exit_code=code, stdout=stdout, stderr=stderr)


@dataclass
class CairnWorkspace(AbstractCapability[Any]):
    """Gives each run a workspace, and makes the run one turn, named by its `run_id`."""

    workspace: AnyWorkspace | Callable[[RunContext[Any]], AnyWorkspace]
    """The workspace, or a function that picks one from the run's context."""
    _: KW_ONLY
    commands: bool = False
    """Whether the run can execute commands, as with `CairnSandboxBackend`."""

    def get_workspace(
        self, ctx: RunContext[Any], *, ref: pai.WorkspaceRef | None
    ) -> CairnWorkspaceBackend | None:
        """The run's backend. A `ref` in the message history never leads to another namespace."""
        files = self._files(ctx)
        backend_class = CairnSandboxBackend if self.commands else CairnWorkspaceBackend
        backend = backend_class(files.with_turn(ctx.run_id) if ctx.run_id else files)
        return backend if ref in (None, backend.ref) else None

    async def before_run(self, ctx: RunContext[Any]) -> None:
        """Begins the turn, with the run's prompt."""
        if ctx.run_id:
            parts = [ctx.prompt] if isinstance(ctx.prompt, str) else ctx.prompt or []
            prompt = "\n".join(part for part in parts if isinstance(part, str))
            files = self._files(ctx)
            await files._caller.arun(begin_turn(files, ctx.run_id, prompt))

    def _files(self, ctx: RunContext[Any]) -> AnyWorkspace:
        return self.workspace(ctx) if callable(self.workspace) else self.workspace


def _entry(path: str, file: FileInfo) -> pai.FileEntry:
    size = file.size if file.kind == "file" else None
    is_dir = file.kind == "directory"
    return pai.FileEntry(name=posixpath.basename(path), path=path, is_dir=is_dir, size=size)
