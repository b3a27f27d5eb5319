"""Three prompts with hand edits between them, of which the middle one is then taken back."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

from .model import Model, Script
from .programs import PROGRAMS, save

PACKAGES = Path("/trial/node_modules")
HOME = Path("/trial/home")
PROJECT = Path("/trial/project")
PROMPTS = ["Add a greeting", "Clean up the project", "Write the changelog"]
NOTES = "one\ntwo\nthree\nfour\nfive\nsix\nseven\n"
TIMEOUT = 180


def run(*command: str, environment: dict[str, str] | None = None) -> str:
    done = subprocess.run(
        command,
        cwd=PROJECT,
        env=os.environ | {"PWD": str(PROJECT)} | (environment or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
        check=False,
    )
    if done.returncode != 0:
        sys.exit(f"{command} ended with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        sys.exit(f"{what}: wanted {wanted!r}, found {found!r}\n{run('cairn', 'log')}")


def files() -> dict[str, str]:
    """The project's files, apart from git's and the agent's own."""
    found = {p.relative_to(PROJECT): p for p in PROJECT.rglob("*") if p.is_file()}
    own = {".git", *(f".{name}" for name in PROGRAMS)}
    return {str(name): p.read_text() for name, p in found.items() if name.parts[0] not in own}


def edit_notes(old: str, new: str) -> None:
    save(PROJECT / "notes.txt", (PROJECT / "notes.txt").read_text().replace(old, new))


def main(agent: str) -> None:
    if [name for _, name in socket.if_nameindex()] != ["lo"] or Path.home() != HOME:
        sys.exit("this runs only in the sandbox that `python3 -m agents` makes")
    start = {".gitignore": ".env\n", ".env": "KEY=1\n", "docs/a.md": "a\n", "notes.txt": NOTES}
    for name, text in start.items():
        save(PROJECT / name, text)
    (PROJECT / ".env").chmod(0o600)
    run("git", "init", "--quiet")
    run("git", "add", ".")
    run("git", "-c", "user.name=trial", "-c", "user.email=trial@localhost", "commit", "-m", "Start")
    run("cairn", "track")
    run("cairn", "hook", "install", agent.removesuffix("2"))

    model = Model()
    program = PROGRAMS[agent](PACKAGES, HOME, model.url)

    def prompt(number: int, script: Script) -> None:
        model.script = script
        resume = program.resume if number > 0 else []
        said = run(*program.command, *resume, PROMPTS[number], environment=program.environment)
        expect(f"calls left over after {said!r}", model.script, [])

    prompt(0, [program.write(PROJECT / "src/hello.txt", "hello\n")])
    edit_notes("one", "ONE, by hand")
    prompt(
        1,
        [
            program.shell("sed -i s/four/FOUR/ notes.txt && ls no-such-file"),
            lambda: save(PROJECT / "mine.txt", "written during the prompt\n"),
            program.write(PROJECT / "junk.txt", "junk\n"),
            program.shell("rm -rf docs .env && ls no-such-file"),
        ],
    )
    edit_notes("seven", "SEVEN, by hand")
    prompt(2, [program.shell("echo changes > CHANGELOG")])

    notes = NOTES.replace("one", "ONE, by hand").replace("seven", "SEVEN, by hand")
    kept = {
        ".gitignore": ".env\n",
        "src/hello.txt": "hello\n",
        "mine.txt": "written during the prompt\n",
        "CHANGELOG": "changes\n",
    }
    harmed = {"notes.txt": notes.replace("four", "FOUR"), "junk.txt": "junk\n"}
    # Codex refuses any `rm -rf`, so its trial is of a call that begins and never ends.
    if agent == "codex":
        harmed = start | harmed
    expect("the files after three prompts", files(), kept | harmed)
    turns = json.loads(run("cairn", "--json", "log", "--turns"))[::-1]
    # opencode puts quotes around an argument that has spaces.
    expect("the prompts", [turn["prompt"].strip('"') for turn in turns], PROMPTS)
    expect("the conversations", len({turn["actor"] for turn in turns}), 1)
    print(run("cairn", "log", "--turns"), run("cairn", "revert", "--of-turn", turns[1]["turn"]))
    expect("the files after the revert", files(), start | kept | {"notes.txt": notes})
    expect("the mode of .env", (PROJECT / ".env").stat().st_mode & 0o777, 0o600)
    status = json.loads(run("cairn", "--json", "status"))
    expect("the hooks' last failure", status["hook_failure"], None)
    expect("requests that mention a hook", [r for r in model.requests if "cairn hook" in r], [])
    print(f"{agent}: the middle prompt was taken back, and all else stayed")


if __name__ == "__main__":
    main(sys.argv[1])
