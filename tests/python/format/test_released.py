"""The upgrade from format 1, and the released program beside a store that has been upgraded."""

import random
import shutil
import subprocess
from contextlib import closing, contextmanager

import pytest
from xxhash import xxh3_64_intdigest

from support import TIMEOUT
from support.cairn import Cairn
from support.format_1 import FIXTURES, expected
from support.frozen import assert_sound
from support.server import Server, refused
from support.waiting import eventually

from .reader.manifest import ENVELOPE, read_manifest

READS = [
    ["cat", "/notes.txt"],
    ["ls", "-R"],
    ["log"],
    ["diff"],
    ["grep", "first"],
    ["undo", "--dry-run"],
    ["namespace", "list"],
    ["token", "list"],
    ["verify"],
]
CHANGES = [
    ["write", "/other"],
    ["undo"],
    ["exec", "--", "touch", "other"],
    ["prune", "--keep-last", "0"],
    ["purge", "/notes.txt", "--yes"],
    ["gc"],
    ["repair"],
]


@pytest.fixture
def store(tmp_path):
    subprocess.check_call(["tar", "-xf", FIXTURES / "store.tar.xz", "-C", tmp_path])
    return tmp_path / "store"


@pytest.fixture
def released(released_binary, tmp_path):
    return Cairn(released_binary, tmp_path)


def files_in(store, pattern="**/*"):
    """Each file's bytes, and the time that would show if they were written again."""
    found = filter(lambda path: path.is_file(), store.glob(pattern))
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in found}


def history_in(store):
    return files_in(store, "manifest") | files_in(store, "packs/*")


@contextmanager
def serving(cairn, name="server"):
    """Gives a server and its handle on the namespace `main`. Starting it writes nothing."""
    with closing(Server(cairn, cairn.scratch / f"{name}.log", ["--no-link"])) as server:
        yield server, server.namespace("main", expected()["token"])


def assert_refuses_all(cairn, words):
    for command in [*READS, *CHANGES]:
        done = cairn.attempt("--ns", "main", *command)
        assert done.returncode != 0 and words in done.stderr.decode(), (command, done.stderr)


@pytest.mark.parametrize("keeps_index", [True, False])
def test_reading_leaves_a_store_in_format_1(cairn, released, store, tmp_path, keeps_index):
    if not keeps_index:
        shutil.rmtree(store / "index")
    before = history_in(store)
    for command in [*READS, ["backup", tmp_path / "copy"], ["export", tmp_path / "out"]]:
        cairn.run("--ns", "main", *command)
    assert history_in(store) == before

    released.run("--ns", "main", "append", "/notes.txt", stdin=b"more\n")
    assert_sound(released)
    assert cairn.run("--ns", "main", "cat", "/notes.txt").endswith(b"last\nmore\n")


def test_the_first_write_upgrades_and_rewrites_nothing(cairn, store):
    before = {path: data for path, (data, _) in files_in(store, "packs/*").items()}
    assert read_manifest(store).format == 1
    cairn.run("--ns", "main", "write", "/new", stdin=b"new")

    assert (read_manifest(store).format, read_manifest(store).features) == (2, [])
    after = {path: path.read_bytes() for path in store.glob("packs/*")}
    assert all(after[path].startswith(data) for path, data in before.items())
    assert sum(map(len, after.values())) - sum(map(len, before.values())) < 2000


def test_the_released_program_refuses_an_upgraded_store_untouched(cairn, released, store, tmp_path):
    cairn.run("--ns", "main", "write", "/new", stdin=b"new")
    before = files_in(store)
    assert_refuses_all(released, "upgrade Cairn")

    source = Cairn(released.binary, tmp_path, tmp_path / "source")
    source.run("write", "/a", stdin=b"a")
    assert b"upgrade Cairn" in source.attempt("backup", store).stderr
    assert files_in(store) == before


def test_a_required_feature_is_refused_by_name_untouched(cairn, store):
    cairn.run("--ns", "main", "write", "/new", stdin=b"new")
    # A feature may change all that follows the list of features.
    body = b"\x02\x02\x07sealing\x06shards and a layout of their own"
    envelope = ENVELOPE.pack(b"cairnfs\n", len(body), xxh3_64_intdigest(body)) + body
    (store / "manifest").write_bytes(envelope * 2)
    before = files_in(store)
    assert_refuses_all(cairn, "lacks: 'sealing', 'shards'")
    assert files_in(store) == before


def test_nothing_upgrades_a_store_that_the_released_program_owns(cairn, released, store):
    with serving(released) as (owner, files):
        assert_refuses_all(cairn, f"process {owner.process.pid} has the store")
        files.write("old", b"old")
        assert read_manifest(store).format == 1
    cairn.run("--ns", "main", "append", "/old", stdin=b" and new")
    assert cairn.run("--ns", "main", "cat", "/old") == b"old and new"
    assert_sound(cairn)


def test_a_released_guest_can_neither_join_a_new_owner_nor_succeed_it(cairn, released, store):
    with serving(released, "owner") as (owner, _), serving(released, "guest") as (_, guest):
        guest.write("old", b"old")
        owner.stop()
        with serving(cairn) as (_, files):
            assert "another version" in refused(guest.file("PUT", "late", b""), 503)
            files.write("new", b"new")
            assert "upgrade Cairn" in refused(guest.file("PUT", "late", b""), 503)
        # The new owner was killed, so the store is free and waits to be recovered.
        before = files_in(store)
        assert "upgrade Cairn" in refused(guest.file("PUT", "late", b""), 503)
        assert files_in(store) == before

    assert [cairn.run("--ns", "main", "cat", name) for name in ("old", "new")] == [b"old", b"new"]
    assert cairn.attempt("--ns", "main", "cat", "/late").returncode != 0
    assert_sound(cairn)


def test_the_work_of_a_released_command_outlasts_an_upgrade(cairn, released, store):
    script = "touch wait; while test -e wait; do sleep 0.02; done; echo work > made"
    with (
        serving(released) as (owner, _),
        released.start("--ns", "wide", "exec", "--", "sh", "-c", script) as command,
    ):
        try:
            (wait,) = eventually(lambda: list(store.glob("workdirs/**/wait")))
            owner.stop()
            cairn.run("--ns", "wide", "write", "/new", stdin=b"new\n")
            before = history_in(store)
            wait.unlink()
            assert command.wait(TIMEOUT) != 0
        finally:
            command.kill()
    assert history_in(store) == before
    assert cairn.run("--ns", "wide", "exec", "--", "cat", "made", "new") == b"work\nnew\n"
    assert_sound(cairn)


def test_a_prune_frees_the_forks_that_the_released_program_pinned(cairn, released):
    size = 200_000

    def copies_kept(program):
        program.run("prune", "--keep-last", 0)
        program.run("gc")
        return sum(pack.stat().st_size for pack in program.store.glob("packs/*")) // size

    for fork in ["first", "second", "third", "living"]:
        released.run("write", "/large", stdin=random.Random(fork).randbytes(size))
        released.run("fork", fork)
        released.run("--ns", fork, "write", "/note", stdin=fork.encode())
        released.run("merge", fork)
        if fork != "living":
            released.run("namespace", "delete", fork, "--yes")
    assert copies_kept(released) == 4
    assert copies_kept(cairn) == 1

    cairn.run("--ns", "living", "write", "/note", stdin=b"changed again")
    assert cairn.json("merge", "living")["paths"] == ["/note"]
    cairn.run("verify")


def test_a_large_file_of_format_1_can_be_mended_and_appended_to(released, cairn, tmp_path):
    content = random.Random(1).randbytes(1_200_000)
    released.run("write", "/large", stdin=content)
    pack = tmp_path / "store/packs/00000001.pack"
    pack.write_bytes(pack.read_bytes().replace(content[:20], bytes(20)))
    # The same bytes make no step, so the store stays one that the released program can read.
    cairn.run("write", "/large", stdin=content)
    assert released.attempt("cat", "/large").stdout == content
    for line in (b"resumed from the whole file", b"resumed from its pages"):
        cairn.run("append", "/large", stdin=line)
        content += line
    assert cairn.attempt("cat", "/large").stdout == content
