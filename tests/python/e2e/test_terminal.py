"""What needs a terminal, or an ordinary user, to show."""

import contextlib
import json
import os
import pty
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

NOBODY = 65534


def on_terminal(command):
    ours, theirs = pty.openpty()
    with subprocess.Popen(command, stdout=theirs, stderr=theirs):
        os.close(theirs)
        shown = b""
        # Linux reports the end of a terminal's output as an error.
        with contextlib.suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    return shown


@pytest.mark.parametrize("args", [["ls"], ["log"], ["grep", "k"], ["diff"], ["undo", "--dry-run"]])
def test_control_characters_are_escaped_on_a_terminal_alone(tmp_path, args):
    cairn = [os.environ["CAIRN_BIN"], "--store", tmp_path / "store"]
    subprocess.run([*cairn, "write", "/a\x1b[2J"], input=b"k\x1b[2J\n", check=True)
    shown = on_terminal([*cairn, *args])
    assert b"\\u{1b}[2J" in shown
    assert b"\x1b[2J" not in shown
    piped = subprocess.check_output([*cairn, *args])
    assert b"\x1b[2J" in piped
    assert b"\x1b" not in piped.replace(b"\x1b[2J", b"")


def test_an_unreadable_file_is_not_taken_for_a_deleted_one():
    # Root reads everything, so there the command runs as another user, from a place open to it.
    user = NOBODY if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        root.chmod(0o777)
        binary = shutil.copy(os.environ["CAIRN_BIN"], root)
        (root / "source/locked").mkdir(parents=True)
        for path in ["locked/a", "secret", "gone"]:
            (root / "source" / path).write_text(path)

        def cairn(*args):
            command = [binary, "--store", "store", "--json", *args]
            return json.loads(subprocess.check_output(command, cwd=root, user=user))

        assert cairn("import", "source")["written"] == 3
        (root / "source/gone").unlink()
        for path in ["locked", "secret"]:
            (root / "source" / path).chmod(0)
        assert cairn("import", "source", "--delete")["skipped"] == [
            {"path": "/locked", "reason": "unreadable"},
            {"path": "/secret", "reason": "unreadable"},
        ]
        assert [info["path"] for info in cairn("glob", "*")] == ["/locked/a", "/secret"]


def test_a_diff_marks_changed_words_on_a_terminal_and_is_a_patch_elsewhere(tmp_path, monkeypatch):
    monkeypatch.setenv("CLICOLOR_FORCE", "1")
    monkeypatch.delenv("NO_COLOR", raising=False)
    cairn = [os.environ["CAIRN_BIN"], "--store", tmp_path / "store"]
    for day in [b"Friday", b"Monday"]:
        subprocess.run([*cairn, "write", "/a"], input=b"ship on %s\n" % day, check=True)
    shown = on_terminal([*cairn, "diff"])
    assert b"\x1b[7m\x1b[31mFriday\x1b[0m" in shown
    assert b"\x1b[7m\x1b[32mMonday\x1b[0m" in shown
    assert shown.count(b"\x1b[7m") == 2
    assert subprocess.check_output([*cairn, "diff"]).endswith(b"+ship on Monday\n")
