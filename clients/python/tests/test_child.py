import os
import select
import signal
import stat
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

import cairnfs
from cairnfs import errors
from cairnfs._transport.child import find_binary

HANG_SECONDS = 600
PARENT = """
import os, sys, cairnfs
store = cairnfs.open(sys.argv[1])
if sys.argv[2] == "fork" and os.fork() == 0:
    sys.stdin.read()
    os._exit(0)
print(store._connection._child._process.pid, flush=True)
sys.stdin.read()
"""


@contextmanager
def ending(pid):
    """Checks that the process runs before the block and ends after it."""
    with os.fdopen(os.pidfd_open(pid)) as process:
        assert not select.select([process], [], [], 0)[0]
        yield
        assert select.select([process], [], [], HANG_SECONDS)[0]


@pytest.mark.parametrize("how", ["exit", "kill", "fork"])
def test_it_ends_with_its_parent(tmp_path, how):
    command = [sys.executable, "-c", PARENT, tmp_path, how]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent,
        ending(int(parent.stdout.readline())),
    ):
        if how == "exit":
            parent.stdin.close()
            assert parent.wait(HANG_SECONDS) == 0
        else:
            parent.kill()


def test_it_is_private_and_leaves_nothing(tmp_path):
    store = cairnfs.open(tmp_path)
    child = store._connection._child
    pid = child._process.pid
    assert stat.S_IMODE(child.socket.parent.stat().st_mode) == 0o700
    command_line = Path(f"/proc/{pid}/cmdline").read_text()
    assert str(tmp_path) not in command_line
    assert child.token() not in command_line
    held = {str(link.readlink()) for link in Path(f"/proc/{pid}/fd").iterdir()}
    for line in Path("/proc/net/tcp").read_text().splitlines()[1:]:
        assert f"socket:[{line.split()[9]}]" not in held
    with httpx.Client(transport=httpx.HTTPTransport(uds=str(child.socket))) as client:
        assert client.get("http://localhost/v1/namespaces").status_code == 401
    with ending(pid):
        store.close()
    assert not child.socket.parent.exists()


def test_it_is_started_again_in_the_same_place(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with cairnfs.open("relative") as store:
        workspace = store.workspace()
        with workspace.watch() as records:
            workspace.write("/a", "1")
            monkeypatch.chdir(tmp_path / "relative")
            os.kill(store._connection._child._process.pid, signal.SIGKILL)
            workspace.append("/a", "2")
            assert [next(records).seq, next(records).seq] == [1, 2]
        assert workspace.read("/a") == b"12"


def test_a_workspace_keeps_it_running(tmp_path):
    workspace = cairnfs.open(tmp_path).workspace()
    assert workspace.write("/a", "1").record.seq == 1
    with ending(workspace._caller.connection._child._process.pid):
        del workspace


def test_a_long_temporary_directory(tmp_path, monkeypatch):
    (deep := tmp_path / ("d" * 120)).mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(deep))
    with cairnfs.open(tmp_path / "store") as store:
        assert list(store.namespaces()) == []


def test_a_config_file_decides_the_tools(tmp_path):
    (config := tmp_path / "cairn.toml").write_text('enable = ["undo"]')
    with cairnfs.open(tmp_path / "store", config=config) as store:
        assert "undoWorkspaceFile" in [tool.name for tool in store.workspace().tools()]
        with pytest.raises(cairnfs.CairnError, match="exec"):
            store.workspace().exec("true")


def test_a_failed_start_says_why(tmp_path):
    (config := tmp_path / "cairn.toml").write_text("no_such_key = 1")
    with pytest.raises(errors.UnavailableError, match="no_such_key"):
        cairnfs.open(tmp_path / "store", config=config)


def test_a_missing_binary_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.delenv("CAIRN_BIN", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("importlib.metadata.files", lambda _: None)
    with pytest.raises(errors.UnavailableError, match="cargo install cairnfs"):
        cairnfs.open(tmp_path)


@pytest.mark.skipif("CAIRN_BIN" in os.environ, reason="needs the installed wheel")
def test_the_wheel_carries_the_binary(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert Path(find_binary()).is_relative_to(Path(sys.prefix).resolve())
