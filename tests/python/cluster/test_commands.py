"""Every command, against what it does on a directory."""

import json
import re
import shlex
import subprocess

import pytest

from support.cairn import Cairn, call, tree
from support.waiting import eventually

# Each line is an exit status, a command, and after `<` its input.
SCRIPT = """
0 import {source}
0 write notes/a.md < one two
1 write notes/a.md --if-version 0 < refused
0 append notes/a.md < three
0 checkpoint start
0 begin-turn t1
0 --turn t1 edit notes/a.md --find two --replace 2
0 --turn t1 cp large.bin copy.bin
0 --turn t1 append copy.bin < more
0 --turn t1 mv notes/a.md notes/b.md
0 stat copy.bin
0 rewind t1
0 cat notes/a.md
1 cat notes/b.md
0 mkdir empty/inner
0 rm src/main.rs
0 undo
0 redo
0 restore start
0 --actor bot write secret < hunter2
0 revert --of-actor bot
0 fork side
0 --ns side write from-side < forked
0 merge side
0 finalize notes/a.md --kind report
0 artifacts
0 checkpoints
0 exec -- sh -c 'wc -c large.bin > size'
0 cat size
0 ls
0 glob **/*.md
1 search absent
0 grep main
1 grep absent-everywhere
0 cat notes/a.md --at 2
0 log
0 log notes/a.md
0 diff
0 describe 2 --message noted
0 log --turns
0 log -p
0 show --of-turn t1
0 blame notes/a.md
0 purge secret --yes
0 prune --keep-last 3
0 log
0 settings set quota.file_bytes 50MB
0 settings get
0 namespace list
0 namespace list --long
0 --ns unused workdirs free
0 namespace usage
0 namespace delete side --yes
0 --ns user/1/a write a < erased
0 erase user/1/* --dry-run
0 namespace list
0 tools
0 check
"""
CHECKED_APART = {
    "du",
    "export",
    "gc",
    "verify",
    "repair",
    "backup",
    "watch",
    "mcp",
    "serve",
    "review",
    "token",
}
CHECKED_APART |= {"hook", "run", "objects", "doctor"}
CHECKED_APART |= {"track", "untrack", "status", "save", "checkout"}
NEED_NO_STORE = {"completions", "man"}
TIME = re.compile(rb"\d{4}-\d\d-\d\dT[\d:.]+Z|\"duration_ms\":\d+")

with_and_without_objects = pytest.mark.parametrize("objects", [True, False], ids=["s3", "alone"])


def test_no_command_is_left_out(directory):
    commands = set(directory.commands())
    assert commands - set(SCRIPT.split()) - CHECKED_APART == NEED_NO_STORE


@with_and_without_objects
def test_commands_do_what_they_do_on_a_directory(cluster, directory, objects, tmp_path, noise):
    cairn, source = cluster(objects=objects), tmp_path / "source"
    (source / "src").mkdir(parents=True)
    (source / "src/main.rs").write_text("fn main() {}\n")
    (source / "large.bin").write_bytes(noise(1_500_000))
    (source / "link").symlink_to("src/main.rs")
    for line in SCRIPT.format(source=source).strip().splitlines():
        command, _, stdin = line.partition(" < ")
        status, *arguments = shlex.split(command)
        options = {"stdin": stdin.encode(), "status": int(status)}
        expected, found = (
            TIME.sub(b"", store.run("--json", *arguments, **options))
            for store in (directory, cairn)
        )
        assert found == expected, line
    assert cairn.json("du")["unused"] == cairn.json("gc", "--dry-run")["bytes_removed"]
    assert cairn.json("gc", "--dry-run")["blobs_removed"] > 0
    assert cairn.json("gc")["blobs_removed"] > 0
    assert cairn.json("gc")["blobs_removed"] == 0
    assert cairn.json("repair") == {"mended": [], "rebuilt": [], "damage": [], "accepted": []}
    assert cairn.json("verify") == directory.json("verify")
    store, disk, *_ = cairn.json("doctor")["checks"]
    assert (store["status"], disk["status"]) == ("ok", "skipped") and "://" not in store["message"]
    directory.run("export", tmp_path / "expected")
    cairn.run("export", tmp_path / "found")
    assert tree(tmp_path / "found") == tree(tmp_path / "expected")
    assert bool(cairn.objects()) == objects


@with_and_without_objects
def test_watch_prints_the_records_of_other_processes(cluster, objects, tmp_path):
    cairn, printed = cluster(objects=objects), tmp_path / "printed"
    command = [*cairn.command, "--json", "watch"]
    with (
        printed.open("wb") as stdout,
        subprocess.Popen(command, stdout=stdout, stderr=subprocess.PIPE) as watcher,
    ):
        try:
            assert watcher.stderr.readline().startswith(b"watching")
            for name in ("first", "second", "last"):
                cairn.run("write", name, stdin=b"x")
            eventually(lambda: "/last" in printed.read_text())
        finally:
            watcher.kill()
    assert [json.loads(line)["seq"] for line in printed.read_text().splitlines()] == [1, 2, 3]


@pytest.mark.anyio
async def test_mcp_serves_the_store(cluster):
    # The client gives its server few variables, and an object store must never go without its own.
    cairn = cluster(objects=False)
    async with cairn.client() as client:
        await call(client, "writeWorkspaceFile", path="/a.md", content="by an agent")
    assert cairn.run("cat", "a.md") == b"by an agent"


@with_and_without_objects
def test_backup_takes_history_to_a_cluster_and_back(cluster, directory, objects, tmp_path, noise):
    cairn, large = cluster(objects=objects), noise(3 << 20)
    directory.run("write", "large", stdin=large)
    directory.run("write", "a", stdin=b"first")
    directory.run("checkpoint", "laptop")
    directory.run("fork", "side")
    directory.run("rm", "large")
    directory.run("backup", cairn.url)
    assert cairn.json("log") == directory.json("log")
    assert (cairn.object_bytes() >= len(large)) == objects
    assert directory.json("backup", cairn.url)["records"] == 0
    cairn.run("backup", cairn.url, status=2)

    cairn.run("write", "a", stdin=b"second")
    other = cluster(objects=not objects)
    cairn.run("backup", other.url)
    back = Cairn(cairn.binary, tmp_path / "back")
    other.run("backup", tmp_path / "back/store")
    assert back.json("log") == cairn.json("log")
    assert back.json("checkpoints") == directory.json("checkpoints")
    for store in (back, cairn):
        assert store.run("--ns", "side", "cat", "large") == large
        store.run("undo")
        assert store.run("cat", "a") == b"first"
        store.run("undo", "large")
        assert store.run("cat", "large") == large
        store.run("verify")


def test_a_command_does_not_bring_back_a_namespace_that_another_process_deleted(cairn):
    cairn.run("write", "/secret", stdin=b"hunter2")
    script = "echo; read line; cp secret copy"
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with cairn.start("exec", "--", "sh", "-c", script, **pipes) as command:
        command.stdout.readline()
        cairn.run("namespace", "delete", "default", "--yes")
        _, said = command.communicate(b"\n")
    assert command.returncode == 1 and b"was deleted while the command ran" in said
    assert cairn.json("namespace", "list") == []
