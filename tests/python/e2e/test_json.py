"""What a script gets from `--json`."""

import json
import select
import subprocess

import pytest

from support import TIMEOUT


def pick(document, *keys):
    return tuple(document[key] for key in keys)


@pytest.fixture(autouse=True)
def file(cairn):
    cairn.run("write", "/a", stdin=b"one one\n")


def test_a_record_names_what_it_refers_to(cairn):
    cairn.run("checkpoint", "good")
    cairn.run("write", "/a", "--turn", "t1", stdin=b"two\n")
    for command in ("rewind t1", "undo", "restore 1"):
        cairn.run(*command.split())
    deleted = cairn.json("checkpoint", "good", "--delete")
    log = cairn.json("log")
    assert deleted.items() >= log[0].items()
    assert [pick(record, "op", "of", "name", "paths_omitted") for record in reversed(log)] == [
        ("write", None, None, 0),
        ("checkpoint", None, "good", 0),
        ("write", None, None, 0),
        ("rewind", None, "t1", 0),
        ("undo", 4, None, 0),
        ("restore", 1, None, 0),
        ("delete_checkpoint", None, "good", 0),
    ]


def test_a_step_that_changes_nothing_has_no_number(cairn):
    assert pick(cairn.json("restore", 1), "seq", "op", "paths") == (None, None, [])


def test_a_turn_begins_only_without_dry_run(cairn):
    assert pick(cairn.json("begin-turn", "t1", "--dry-run"), "turn", "dry_run") == ("t1", True)
    assert cairn.json("namespace", "usage")["head"] == 1
    cairn.run("begin-turn", "t1")
    assert cairn.json("namespace", "usage")["head"] == 2


def test_stat_gives_a_links_target_and_a_files_type(cairn, tmp_path):
    source = tmp_path / "source"
    source.mkdir()
    (source / "b.md").write_text("text")
    (source / "link").symlink_to("b.md")
    cairn.run("import", source)
    assert cairn.json("stat", "/link", "--no-follow")["target"] == "b.md"
    assert pick(cairn.json("stat", "/link"), "target", "content_type") == (None, "text/markdown")


def test_a_diff_says_whether_a_file_is_too_large(cairn):
    [file] = cairn.json("diff")
    assert pick(file, "path", "added", "too_large") == ("/a", 1, False)


def test_exec_gives_each_stream_with_its_encoding(cairn):
    ran = cairn.json("exec", "--", "sh", "-c", r"cat a; printf '\377' >&2; mkfifo pipe")
    keys = ("{}", "{}_encoding", "{}_truncated")
    assert [ran[key.format("stdout")] for key in keys] == ["one one\n", "utf-8", False]
    assert [ran[key.format("stderr")] for key in keys] == ["/w==", "base64", False]
    [remark] = ran["remarks"]
    assert "pipe" in remark


def test_workdirs_gives_each_namespace_with_its_space(cairn):
    cairn.run("exec", "--", "true")
    [used] = cairn.json("workdirs", "list")
    assert pick(used, "namespace", "used_by", "unrecorded") == ("default", None, False)
    [freed] = cairn.json("workdirs", "free")
    assert pick(freed, "bytes", "bytes_freed") == (0, used["bytes"]) and used["bytes"] > 0


@pytest.mark.parametrize(
    ("command", "flag"),
    [
        ("mv /a /b", "--overwrite"),
        ("cp /a /b", "--overwrite"),
        ("edit /a --find one --replace 1", "--all"),
    ],
)
def test_an_error_names_the_flag_that_would_help(cairn, command, flag):
    cairn.run("write", "/b", stdin=b"taken")
    error = json.loads(cairn.run("--json", *command.split(), status=1))["error"]
    assert set(error) - {"detail", "hint"} == {"kind", "message", "paths"}
    assert flag in error["message"]
    cairn.run(*command.split(), flag)


@pytest.mark.parametrize(
    ("flags", "first"), [("--actor ann", 3), ("--turn t1", 4), ("--actor ann --turn t1", 5)]
)
def test_watch_selects_by_actor_and_turn(cairn, flags, first):
    command = [*cairn.command, "--json", "watch", *flags.split()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as watcher:
        try:
            assert watcher.stderr.readline().startswith(b"watching")
            cairn.run("append", "/a", stdin=b"x")
            for actor, turn in [("ann", "t0"), ("bob", "t1"), ("ann", "t1")]:
                cairn.run("append", "/a", "--actor", actor, "--turn", turn, stdin=b"x")
            assert select.select([watcher.stdout], [], [], TIMEOUT)[0], "it printed nothing"
            assert json.loads(watcher.stdout.readline())["seq"] == first
        finally:
            watcher.kill()


def test_show_and_blame_name_the_step(cairn):
    shown = cairn.json("show", "--stat")
    assert (shown["steps"], shown["files"][0]["added"]) == (cairn.json("log"), 1)
    [line] = cairn.json("blame", "/a")
    assert pick(line, "line", "text", "seq", "actor", "turn") == (1, "one one", 1, None, None)


def test_du_names_the_command_that_frees_a_working_directory(cairn):
    cairn.run("write", "/large", stdin=b"x" * 1_000_000)
    cairn.run("exec", "--", "true")
    usage = cairn.json("du")
    assert usage["working_directories"] >= 1_000_000 > usage["files"] > 0
    assert usage["total"] == sum(usage[part] for part in usage["freed_by"])
    for part in ("working_directories", "caches", "unused"):
        assert usage["freed_by"][part].encode() in cairn.run("du")
        cairn.run(*usage["freed_by"][part].split()[1:])
    assert cairn.json("du")["working_directories"] < 100_000
    cairn.run("du", "typo", status=1)
