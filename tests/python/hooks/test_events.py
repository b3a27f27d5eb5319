"""Whose change it is, and that a hook never gets in the agent's way."""

import json
import subprocess
import sys

import pytest

from .agents import ALL, Claude, Codex, Cursor
from .conftest import LINES


@pytest.mark.parametrize("kind", ALL)
def test_the_middle_prompt_is_taken_back_and_all_else_stays(project, kind):
    agent = kind(project)
    (project.root / ".env").chmod(0o600)
    agent.prompt("Greet")
    agent.write("src/hello.txt", "hello\n")
    agent.end_turn()
    project.edit("one", "ONE")
    agent.prompt("Clean up")
    agent.write("junk.txt", "junk\n", meanwhile=lambda: project.write("mine.txt", "mine\n"))
    project.edit("seven", "SEVEN")
    agent.shell("sed -i s/four/FOUR/ notes.txt; rm -rf docs .env; false")
    agent.end_turn()
    agent.prompt("Log it")
    agent.write("CHANGELOG", "changes\n")

    turns = project.json("log", "--turns")[::-1]
    named = [(turn["turn"], turn["prompt"]) for turn in turns]
    assert named == [("t1", "Greet"), ("t2", "Clean up"), ("t3", "Log it")]
    assert {turn["actor"] for turn in turns} == {agent.actor}
    project.run("revert", "--of-turn", "t2")
    expected = {
        "notes.txt": LINES.replace("one", "ONE").replace("seven", "SEVEN"),
        ".env": "KEY=1\n",
        "docs/a.md": "a\n",
        "junk.txt": None,
        "mine.txt": "mine\n",
        "src/hello.txt": "hello\n",
        "CHANGELOG": "changes\n",
    }
    assert {name: project.read(name) for name in expected} == expected
    assert (project.root / ".env").stat().st_mode & 0o777 == 0o600
    assert project.json("status")["hook_failure"] is None


def test_overlapping_commands_share_what_no_call_names(project):
    one, two, three = Claude(project), Codex(project), Claude(project)
    actors = []
    for agent in (one, two, three):
        agent.prompt()
        actors.append(agent.actor)
    assert len(set(actors)) == 3
    with one.call():
        project.write("alone.txt", "1")
        with two.call():
            three.write("named.txt", "3", meanwhile=lambda: project.write("whose.txt", "?"))
        project.write("alone-again.txt", "1")
    assert project.author("alone.txt") == project.author("alone-again.txt") == actors[0]
    assert project.author("named.txt") == actors[2]
    assert project.author("whose.txt") == set(actors[:2])

    shared = project.json("log", "whose.txt")[0]["seq"]
    turns = {turn["turn"]: turn["shared_steps"] for turn in project.json("log", "--turns")}
    assert turns == {"t1": [shared], "t2": [shared], "t3": []}
    assert "and 1 shared step" in project.text("log", "--turns")
    assert "/whose.txt" in project.text("show", "--of-turn", "t2")
    said = project.text("revert", "--of-actor", actors[0])
    assert f"left out step {shared} (shared by {actors[0]} (turn t1) and " in said
    assert [project.read(n) for n in ("alone.txt", "whose.txt", "named.txt")] == [None, "?", "3"]
    project.run("revert", shared)
    assert project.read("whose.txt") is None
    assert "left_alone" not in project.json("revert", "--of-turn", "t2")


def test_a_command_typed_during_a_call_leaves_its_work_to_the_agent(project):
    agent = Claude(project)
    agent.prompt()
    with agent.call():
        project.write("made.txt", "1")
        assert project.author("made.txt") == agent.actor
    assert project.json("log", "made.txt")[0]["command"] == "make"


@pytest.mark.parametrize("end", ["Interrupt", "Stop"])
def test_an_interrupted_call_ends_with_its_turn(project, end):
    agent = Claude(project)
    agent.prompt()
    agent.begin()
    project.write("half.txt", "1")
    agent.send(end)
    project.write("mine.txt", "2")
    assert (project.author("half.txt"), project.author("mine.txt")) == (agent.actor, "outside")


@pytest.mark.parametrize("next_event", ["UserPromptSubmit", "PostToolBatch", "SessionEnd"])
def test_a_call_that_never_ended_does_not_claim_hand_edits(project, next_event):
    agent = Claude(project)
    agent.prompt()
    agent.begin("Edit", {"file_path": "notes.txt"})
    project.edit("one", "ONE")
    agent.turn = "second"
    agent.send(next_event)
    assert project.author("notes.txt") == "outside"

    agent.begin()
    project.write("whose.txt", "?")
    agent.turn = "third"
    agent.send(next_event)
    project.write("mine.txt", "1")
    assert project.author("whose.txt") == {agent.actor, "outside"}
    assert project.author("mine.txt") == "outside"
    shared = project.json("log", "whose.txt")[0]["seq"]
    assert f"cairn revert {shared}" in project.refusal("undo")


def test_the_call_of_a_killed_agent_does_not_stay_open(project):
    agent = Claude(project)
    events = [agent.payload("UserPromptSubmit"), agent.payload("PreToolUse", tool_name="Bash")]
    program = f"""if True:
        import subprocess
        for event in {events!r}:
            subprocess.run({agent.command("Stop")!r}, shell=True, input=event)
    """
    subprocess.run([sys.executable, "-c", program], env=project.env, check=True)
    project.write("whose.txt", "?")
    killed, successor = agent.actor, Claude(project)
    successor.prompt()
    successor.shell("touch later.txt")
    assert project.author("whose.txt") == {killed, "outside"}
    assert project.author("later.txt") == successor.actor


def test_a_subagent_works_in_its_parents_turn(project):
    agent = Claude(project)
    agent.prompt("Delegate")
    with agent.call("Agent", {"prompt": "Do it"}):
        project.write("mine.txt", "1")
        agent.send("UserPromptSubmit", prompt="Do it", prompt_id="other", agent_id="a1")
        call = agent.begin(agent_id="a1", prompt_id="other")
        project.write("theirs.txt", "2")
        agent.send("PostToolBatch")
        agent.send("PostToolUse", **call)
    assert [turn["prompt"] for turn in project.json("log", "--turns")] == ["Delegate"]
    assert (project.author("mine.txt"), project.author("theirs.txt")) == ("outside", agent.actor)


def test_an_event_that_comes_through_two_hooks_counts_once(project):
    claude, cursor = Claude(project), Cursor(project)
    cursor.prompt("Once")
    event = cursor.payload("beforeSubmitPrompt", prompt="Once")
    claude.spawn(["sh", "-c", claude.command("Stop")], event)
    assert [turn["actor"] for turn in project.json("log", "--turns")] == [cursor.actor]


def test_a_file_is_known_through_a_symlink_and_from_another_directory(project):
    agent = Claude(project)
    (project.scratch / "link").symlink_to(project.root)
    (project.root / "alias.txt").symlink_to("notes.txt")
    agent.prompt()
    call = agent.begin("Edit", {"file_path": "link/docs/../alias.txt"}, cwd=str(project.scratch))
    project.edit("one", "ONE")
    agent.send("PostToolUse", **call)
    assert project.author("notes.txt") == agent.actor


def test_a_call_counts_even_if_no_event_came_before_its_end(project):
    agent = Claude(project)
    project.run("log")
    project.write("made.txt", "1")
    agent.send("PostToolUse", tool_name="mcp__other__tool", tool_input={})
    assert project.author("made.txt") == agent.actor


def test_a_long_or_ill_formed_prompt_is_kept_as_far_as_it_can_be(project):
    agent = Claude(project)
    agent.prompt("cut \ud83d")
    agent.prompt("\u20ac" * 30_000)
    prompts = [turn["prompt"] for turn in project.json("log", "--turns")]
    assert prompts == ["\u20ac" * (65_536 // 3), "cut \ufffd"]


@pytest.mark.parametrize("stdin", [b"", b"{", b"[]", b"\xff", b'{"hook_event_name": 7}'])
def test_a_bad_event_fails_only_in_status(project, stdin):
    assert project.run("hook", "gemini", stdin=stdin) == b""
    assert project.json("status")["hook_failure"]["agent"] == "gemini"
    assert "A hook for gemini last failed" in project.text("status")


def test_a_store_that_cannot_be_opened_fails_only_in_status(project):
    event = Claude(project).payload("UserPromptSubmit")
    project.store.rename(project.scratch / "aside")
    project.store.write_text("not a store")
    assert project.run("hook", "claude", stdin=event) == b""
    project.store.unlink()
    (project.scratch / "aside").rename(project.store)
    assert project.json("status")["hook_failure"]["agent"] == "claude"


def test_outside_a_tracked_folder_a_hook_leaves_no_trace(project):
    project.command[-1] = str(project.scratch / "no-store")
    event = {"hook_event_name": "UserPromptSubmit", "cwd": str(project.home), "prompt": "Secret"}
    assert project.run("hook", "claude", stdin=json.dumps(event).encode()) == b""
    assert not (project.scratch / "no-store").exists()
    assert list(project.home.iterdir()) == []


def test_the_installed_line_succeeds_when_cairn_is_gone(project):
    line = Claude(project).command("PreToolUse").replace(project.binary, "/no/such/cairn")
    done = subprocess.run(line, shell=True, capture_output=True, check=False)
    assert (done.returncode, done.stdout) == (0, b"")
    assert b"/no/such/cairn" in done.stderr
