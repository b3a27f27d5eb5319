"""Stores that this user may only read, and stores that root has written to."""

import os
import random
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from support import TIMEOUT
from support.cairn import Cairn, tree
from support.mounts import mounted

NOBODY = 65534
LARGE = random.Random(1).randbytes(3 << 20)


@pytest.fixture
def users(root, binary):
    """Root's and an ordinary user's view of a store that the ordinary user made."""
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        os.chown(home, NOBODY, NOBODY)
        as_root, owner = (Cairn(shutil.copy(binary, home), home) for _ in range(2))
        become = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
        owner.command = [*become, *owner.command]
        owner.run("write", "/a", stdin=b"one")
        yield as_root, owner


def test_a_read_only_mount_is_read_verified_and_restored_from(root, cairn, tmp_path):
    cairn.run("write", "/large", stdin=LARGE)
    cairn.run("write", "/a", stdin=b"one")
    cairn.run("write", "/a", stdin=b"two")
    before = tree(cairn.store)
    with mounted(tmp_path / "mount", "-o", "bind,ro", cairn.store) as point:
        reader = Cairn(cairn.binary, tmp_path, point)
        with reader.start("cat", "/large", stdout=subprocess.PIPE) as blocked:
            start = blocked.stdout.read(1)
            for args in [["verify"], ["log"], ["grep", "two"], ["gc", "--dry-run"]]:
                done = reader.attempt(*args)
                assert (done.returncode, done.stderr) == (0, b"")
            assert start + blocked.stdout.read() == LARGE
        assert reader.files(tmp_path) == {"/large": LARGE, "/a": b"two"}
        reader.run("backup", tmp_path / "restored")
        for args in [["write", "/b"], ["undo"], ["gc"], ["repair"]]:
            done = reader.attempt(*args)
            assert done.returncode == 1
            assert b"can only be read" in done.stderr
    assert tree(cairn.store) == before
    restored = Cairn(cairn.binary, tmp_path, tmp_path / "restored")
    restored.run("undo")
    assert restored.files(tmp_path) == {"/large": LARGE, "/a": b"one"}


def test_a_store_without_write_permission_is_read(users):
    _, owner = users
    subprocess.run(["chmod", "-R", "a-w", owner.store], check=True)
    assert owner.run("cat", "/a") == b"one"
    assert b"store/lock" in owner.attempt("write", "/b").stderr


def test_what_root_writes_stays_the_owners(users):
    as_root, owner = users
    outside = owner.scratch / "outside"
    outside.write_text("root's own")
    (owner.store / "link").symlink_to(outside)
    os.link(outside, owner.store / "second name")
    as_root.run("write", "/large", stdin=LARGE)
    as_root.run("gc")
    as_root.run("exec", "--no-sandbox", "--", "touch", "made")
    assert outside.stat().st_uid == 0
    for name in ["link", "second name"]:
        (owner.store / name).unlink()
    assert {path.lstat().st_uid for path in owner.store.rglob("*")} == {NOBODY}
    owner.run("write", "/b", stdin=b"two")
    assert owner.run("cat", "/large") == LARGE


def test_the_owner_works_beside_a_process_of_roots_and_after_it_is_killed(users):
    as_root, owner = users
    with as_root.start("write", "/large", stdin=subprocess.PIPE) as writer:
        # The pipe is small, so most of this is in new packs when the write returns.
        writer.stdin.write(random.Random(2).randbytes(24 << 20))
        writer.stdin.flush()
        owner.run("write", "/b", stdin=b"two")
        writer.send_signal(signal.SIGKILL)
        writer.wait(TIMEOUT)
    assert len(list((owner.store / "packs").iterdir())) > 1
    done = owner.attempt("gc")
    assert (done.returncode, done.stderr) == (0, b"")
    assert owner.run("cat", "/b") == b"two"


@pytest.mark.parametrize("name", ["manifest", "lock", "packs/00000001.pack"])
def test_a_permission_error_names_the_file(users, name):
    as_root, owner = users
    os.chown(owner.store / name, 0, 0)
    assert f"store/{name}".encode() in owner.attempt("cat", "/a").stderr
    as_root.run("ls")
    assert owner.run("cat", "/a") == b"one"
