"""What a step says about itself, and how a user takes that back."""

import pytest

SECRET = "correct-horse-battery-staple"


def said(cairn, *keys):
    return [tuple(record[key] for key in keys) for record in reversed(cairn.json("log"))]


def stored(cairn, text):
    files = (path for path in cairn.store.rglob("*") if path.is_file())
    return any(text.encode() in path.read_bytes() for path in files)


def test_each_kind_of_step_carries_its_message(cairn, tmp_path):
    (tmp_path / "source").mkdir()
    (tmp_path / "source" / "imported").write_text("text")
    commands = [
        "write /a",
        "append /a",
        "edit /a --find xx --replace y",
        "checkpoint here",
        "cp /a /b",
        "mv /b /c",
        "rm /c",
        "undo",
        "redo",
        "mkdir /d",
        "finalize /a",
        f"import {tmp_path / 'source'}",
        "exec -- touch e",
        "revert 13",
        "restore here",
        "begin-turn t",
    ]
    for command in commands:
        cairn.run("--message", f"why {command}", *command.split(), stdin=b"x")
    assert said(cairn, "message") == [(f"why {command}",) for command in commands]


def test_a_message_is_never_ignored(cairn):
    cairn.run("write", "/a")
    refused = cairn.attempt("cat", "/a", "--message", "why")
    assert refused.returncode != 0 and b"leave out --message" in refused.stderr
    refused = cairn.attempt("write", "/b", "--message", "x" * 70_000)
    assert refused.returncode != 0 and b"65536 bytes" in refused.stderr
    assert cairn.json("namespace", "usage")["head"] == 1


def test_a_prompt_is_recorded_once_even_if_its_turn_has_begun(cairn):
    for prompt in ("first", "first", "second"):
        cairn.run("begin-turn", "t", "--message", prompt)
    cairn.run("begin-turn", "t")
    assert said(cairn, "turn", "message") == [("t", "first"), ("t", "second")]


def test_clearing_a_step_leads_on_to_its_turns_prompt(cairn):
    cairn.run("begin-turn", "t", "--message", SECRET)
    cairn.run("write", "/a", "--turn", "t")
    assert cairn.json("log", "--turns")[0]["prompt_seq"] == 1
    assert b"`cairn describe 1 --clear`" in cairn.attempt("describe", 2, "--clear").stderr
    assert cairn.attempt("describe", 1, "--clear").stderr == b""
    assert cairn.json("log", "--turns")[0]["prompt"] is None


def test_a_commands_step_has_its_line_and_status(cairn):
    cairn.run("exec", "--", "sh", "-c", "echo hi > a; exit 7", status=7)
    cairn.run("exec", "--", "bash", "-c", "touch b # " + "é" * 40_000)
    [short, (line, status)] = said(cairn, "command", "exit_code")
    assert short == ("sh -c 'echo hi > a; exit 7'", 7)
    assert line.startswith("touch b # é") and line.endswith("é…") and status == 0
    assert len(line.encode()) <= 65536


@pytest.mark.parametrize("remove", ["describe 1 --clear", "purge /env --yes"])
def test_a_secret_in_a_command_line_can_be_taken_off_the_disk(cairn, remove):
    cairn.run("exec", "--", "sh", "-c", f"echo {SECRET} | wc -c > env")
    assert stored(cairn, SECRET)
    cairn.run(*remove.split())
    cairn.run("gc")
    assert said(cairn, "command", "exit_code") == [(None, 0)]
    assert not stored(cairn, SECRET)


def test_describing_a_step_changes_nothing_else(cairn, tmp_path):
    cairn.run("write", "/a", "--message", SECRET, stdin=b"one")
    cairn.run("write", "/a", stdin=b"two")
    cairn.run("backup", tmp_path / "backup")
    assert cairn.json("describe", 1, "--message", "no", "--dry-run")["message"] == "no"
    assert said(cairn, "message") == [(SECRET,), (None,)]
    cairn.run("describe", 1, "--message", "better")
    assert said(cairn, "seq", "message") == [(1, "better"), (2, None)]
    cairn.run("backup", tmp_path / "backup")
    assert cairn.json("--store", tmp_path / "backup", "log") == cairn.json("log")
    cairn.run("undo")
    assert cairn.run("cat", "/a") == b"one"
    cairn.run("verify")
    assert b"there is no record 9" in cairn.attempt("describe", 9, "--clear").stderr
    assert b"--clear" in cairn.attempt("describe", 1).stderr
