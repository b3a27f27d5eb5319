"""What a newcomer is told: the first page of help, and why an answer is empty."""

import os
import re
from pathlib import Path

from support.cairn import Cairn


def test_the_examples_in_the_help_work(untracked):
    before = untracked.create({"agent.sh": "rm -rf src .env"}).real()
    examples = untracked.run("--help").partition("Examples:\n")[2].partition("\n\n")[0]
    untracked.env["PATH"] = f"{Path(untracked.binary).parent}{os.pathsep}{untracked.env['PATH']}"
    untracked.sh(examples)
    assert "revert" in [step["op"] for step in untracked.steps()]
    assert before.items() <= untracked.real().items()


def test_the_help_lists_every_command_once_and_in_a_group(untracked, tmp_path):
    untracked.run("man", tmp_path / "man")
    pages = (tmp_path / "man/cairn.1").read_text().replace("\\-", "-")
    defined = set(re.findall(r"^cairn-([\w-]+)\(1\)", pages, re.M)) - {"help"}
    assert Cairn(untracked.binary, tmp_path).commands() == sorted(defined)
    others = untracked.run("help").partition("Other commands:\n")[2].partition("\n\n")[0]
    assert re.findall(r"^  (\S+)", others, re.M) == ["completions", "man"]


def test_a_mistyped_store_or_namespace_gets_a_hint_and_the_same_answer(untracked):
    untracked.run("--ns", "thread:1", "write", "/a", stdin=b"a")
    answers = [
        (["ls"], 0, b""),
        (["--json", "log"], 0, b"[]\n"),
        (["grep", "a"], 1, b""),
        (["cat", "/a"], 1, b""),
    ]
    for options, hint in [
        (["--store", f"{untracked.store}s"], "there is no store at"),
        (["--ns", "thraed:1"], "there is no namespace 'thraed:1'; did you mean 'thread:1'?"),
        (["--ns", "other"], "cairn namespace list"),
        ([], "you are in no tracked folder"),
    ]:
        for command, status, stdout in answers:
            done = untracked.attempt(*options, *command)
            assert (done.returncode, done.stdout) == (status, stdout)
            last = done.stderr.decode().splitlines()[-1]
            assert last.startswith("hint: ") and hint in last
    listed = untracked.attempt("--store", "typo", "namespace", "list")
    assert (listed.returncode, listed.stdout) == (0, b"") and b"no store" in listed.stderr
    assert not (untracked.root / "typo").exists()


def test_no_hint_where_nothing_is_missing(untracked):
    for command in (["write", "/a"], ["rm", "/a"], ["ls"], ["grep", "absent"], ["verify"]):
        assert b"hint" not in untracked.attempt("--ns", "new", *command).stderr


def test_a_folder_command_outside_names_the_tracked_folders(project):
    outside = project.at(project.scratch)
    for command in (["status"], ["save"], ["untrack"], ["run", "--", "true"]):
        said = outside.refusal(*command)
        assert "in no tracked folder" in said and f"go into '{project.root}'" in said
    assert f"go into '{project.root}'" in outside.refusal("undo")
