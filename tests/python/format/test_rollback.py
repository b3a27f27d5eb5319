"""A store is put back to an older copy under running processes, and its numbers are used again."""

import shutil
from contextlib import closing

import pytest

from support import TIMEOUT
from support.cairn import Cairn
from support.frozen import assert_sound
from support.server import Server, ok
from support.waiting import eventually


def copy_store(source, target):
    """Replaces the history, and leaves the working directories."""
    for name in ("packs", "index"):
        shutil.rmtree(target / name, ignore_errors=True)
    (target / "index.state").unlink(missing_ok=True)
    shutil.copytree(source / "packs", target / "packs")
    shutil.copy(source / "manifest", target)


def server(cairn, name):
    return closing(Server(cairn, cairn.scratch / f"{name}.log", ["--no-link"]))


@pytest.mark.parametrize("program", ["binary", "released_binary"])
@pytest.mark.parametrize("written", [["a"], ["a", "b"]])
def test_a_server_notices_another_history(cairn, tmp_path, request, program, written):
    writer = Cairn(request.getfixturevalue(program), tmp_path)
    token = writer.json("token", "create", "--scope", "*")["token"]
    writer.run("write", "/first", stdin=b"1")
    copy_store(cairn.store, tmp_path / "copy")
    writer.run("write", "/lost", stdin=b"lost")

    with server(cairn, "owner") as owner, server(cairn, "guest") as guest:
        files = guest.namespace("default", token)
        assert files.text("lost") == "lost"
        owner.stop()
        copy_store(tmp_path / "copy", cairn.store)
        for name in written:
            writer.run("write", name, stdin=b"new")

        assert (files.text("lost"), files.text("a")) == (None, "new")
        ok(files.post("checkpoint", {"name": "after"}))
    assert cairn.files(tmp_path) == {"/first": b"1"} | {f"/{name}": b"new" for name in written}
    assert_sound(cairn)


def test_a_command_that_ran_meanwhile_leaves_no_stale_working_directory(cairn, tmp_path):
    cairn.run("token", "create", "--scope", "*")
    cairn.run("write", "/first", stdin=b"1")
    copy_store(cairn.store, tmp_path / "copy")
    cairn.run("write", "/lost", stdin=b"lost")

    with server(cairn, "owner") as owner:
        script = "touch wait; while test -e wait; do sleep 0.02; done; touch made"
        with cairn.start("exec", "--", "sh", "-c", script) as command:
            try:
                (wait,) = eventually(lambda: list(cairn.store.glob("workdirs/**/wait")))
                owner.stop()
                copy_store(tmp_path / "copy", cairn.store)
                cairn.run("write", "/new", stdin=b"new")
                wait.unlink()
                assert command.wait(TIMEOUT) == 0
            finally:
                command.kill()
    assert cairn.run("exec", "--", "ls").split() == [b"first", b"made", b"new"]


@pytest.mark.parametrize("first", ["owner", "guest"])
@pytest.mark.parametrize("keeps_lock", [False, True])
def test_servers_follow_a_store_replaced_under_its_owner(cairn, tmp_path, first, keeps_lock):
    token = cairn.json("token", "create", "--scope", "*")["token"]
    cairn.run("write", "/first", stdin=b"1")
    copy_store(cairn.store, tmp_path / "copy")

    with server(cairn, "owner") as owner, server(cairn, "guest") as guest:
        guest.namespace("default", token).write("lost", b"lost")
        if not keeps_lock:
            shutil.rmtree(cairn.store)
        copy_store(tmp_path / "copy", cairn.store)
        cairn.run("write", "/new", stdin=b"new")

        for one in (owner, guest) if first == "owner" else (guest, owner):
            files = one.namespace("default", token)
            files.write(one.log.stem, b"acknowledged")
            assert (files.text("lost"), files.text("new")) == (None, "new")
        # The old owner has left the new one's socket alone.
        assert sorted(cairn.files(tmp_path)) == ["/first", "/guest", "/new", "/owner"]
        owner.stop()
    assert sorted(cairn.files(tmp_path)) == ["/first", "/guest", "/new", "/owner"]
    assert_sound(cairn)
