"""The private `cairn serve` behind a store that was opened by its place."""

import json
import os
import shutil
import subprocess
import tempfile
import threading
import weakref
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from ..errors import UnavailableError

_MEMORY = "memory://"
_SOCKET_PATH_BYTES = 100
# The server gives its requests 30 seconds to finish.
_STOP_SECONDS = 35


def find_binary() -> str:
    if named := os.environ.get("CAIRN_BIN"):
        return named
    try:
        carried = metadata.files("cairnfs") or []
    except metadata.PackageNotFoundError:
        carried = []
    for file in carried:
        if file.name == "cairn" and (path := Path(file.locate())).is_file():
            return str(path.resolve())
    if found := shutil.which("cairn"):
        return found
    raise UnavailableError(
        "the `cairn` program was not found; install the cairnfs wheel, which carries it, "
        "or run `cargo install cairnfs`, or set CAIRN_BIN to its path"
    )


def _private_directory() -> Path:
    directory = Path(tempfile.mkdtemp(prefix="cairn-"))
    if len(os.fsencode(directory / "s")) < _SOCKET_PATH_BYTES:
        return directory
    directory.rmdir()
    return Path(tempfile.mkdtemp(prefix="cairn-", dir="/tmp"))


class Child:
    """Ends when its stdin closes, which the system sees to however this process ends."""

    def __init__(self, place: str, config: str | os.PathLike[str] | None, network: bool) -> None:
        binary = find_binary()
        # A restart may come after the working directory has changed.
        self._command = [str(Path(shutil.which(binary) or binary).absolute()), "serve"]
        is_directory = "://" not in place
        self._place = str(Path(place).expanduser().absolute()) if is_directory else place
        self.socket = _private_directory() / "s"
        self._command += ["--listen", f"unix:{self.socket}", "--json", "--quiet"]
        self._command += ["--exit-with-stdin", "--allow-folders"]
        self._command += ["--memory"] if place == _MEMORY else []
        self._command += ["--network"] if network else []
        self._command += ["--config", str(Path(config).absolute())] if config else ["--enable=exec"]
        self._owner = os.getpid()
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._stopped = False
        self._token = ""
        _children.add(self)

    def token(self) -> str:
        """The running server's token. Starts the server if none runs."""
        if os.getpid() != self._owner:
            raise UnavailableError("this store was opened before a fork; open it again here")
        with self._lock:
            if self._stopped:
                raise UnavailableError("the store is closed")
            if self.token_if_running() is None:
                if self._token and self._place == _MEMORY:
                    raise UnavailableError(
                        "the store in memory ended with its server; open another"
                    )
                self._start()
            return self._token

    def token_if_running(self) -> str | None:
        process = self._process
        running = process and os.getpid() == self._owner and process.poll() is None
        return self._token if running else None

    def stop(self) -> None:
        if os.getpid() != self._owner:
            return
        with self._lock:
            self._stopped = True
            self._end()
            shutil.rmtree(self.socket.parent, ignore_errors=True)

    def release(self) -> None:
        if self._process and self._process.stdin:
            self._process.stdin.close()

    def _end(self) -> None:
        self.release()
        process, self._process = self._process, None
        if process:
            try:
                process.wait(_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()

    def _start(self) -> None:
        self._end()
        self.socket.unlink(missing_ok=True)
        # A file, since a pipe that nobody reads would stall the server once it filled.
        with tempfile.TemporaryFile() as log:
            try:
                process = subprocess.Popen(
                    self._command,
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    # Any user can read a command line, and the place may hold a password.
                    env={**os.environ, "CAIRN_STORE": self._place},
                    # Ctrl-C is for the parent, which may still have work to save.
                    start_new_session=True,
                )
            except OSError as error:
                raise UnavailableError(f"cannot run {self._command[0]}: {error}") from error
            assert process.stdout
            with process.stdout:
                greeting = process.stdout.readline()
            try:
                self._token = json.loads(greeting)["token"]
            except (ValueError, KeyError, TypeError):
                self._process = process
                self._end()
                log.seek(0)
                reason = log.read(4096).decode(errors="replace").strip()
                with suppress(ValueError, KeyError, TypeError):
                    reason = json.loads(greeting)["error"]["message"]
                raise UnavailableError(f"`cairn serve` did not start: {reason}") from None
            self._process = process


_children: weakref.WeakSet[Child] = weakref.WeakSet()


def _release_all() -> None:
    for child in _children:
        child.release()


# A fork's copy of the pipe would keep the server alive after its parent.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_release_all)
