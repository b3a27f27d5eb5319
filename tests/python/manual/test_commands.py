"""The commands of the README and the tutorial, run as they are written in a home of their own."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from hooks.agents import Claude
from support import REPOSITORY, TIMEOUT
from support.cairn import Cairn

# These compile Cairn, which takes minutes. Other steps of .ci/run cover what they build.
BUILDS = ("cargo ", "pip install ")


class Reader(Cairn):
    """Someone who types a page's commands into a shell."""

    def __init__(self, binary, home):
        (home / "bin").mkdir()
        (home / "bin/cairn").symlink_to(binary)
        env = {"HOME": str(home), "PATH": f"{home / 'bin'}:{os.environ['PATH']}"}
        super().__init__(binary, home, store=home / ".local/share/cairn", env=env)
        self.home = self.root = home

    def type(self, script):
        """Gives all that `script` prints, and stays in the directory where it ends."""
        done = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", f'{script}\npwd > "$HOME/directory"'],
            cwd=self.root,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=TIMEOUT,
            check=False,
        )
        assert done.returncode == 0, f"{script}\n{done.stdout}"
        self.root = Path((self.home / "directory").read_text().strip())
        return done.stdout.replace(str(self.home), "/home/you")


@pytest.fixture
def reader(binary, tmp_path):
    return Reader(binary, tmp_path.resolve())


def code_blocks(page):
    tokens = MarkdownIt().parse((REPOSITORY / page).read_text())
    return [(token.info, token.content) for token in tokens if token.type == "fence"]


def stable(output):
    """The output without the parts that differ from run to run."""
    output = re.sub(r"\d{4}-\d\d-\d\dT[\d:.]+Z", "TIME", output)
    return re.sub(r"(folder:\w+)-[0-9a-f]+", r"\1", output)


def test_the_tutorial_prints_what_it_shows(reader):
    printed, compared = "", 0
    for language, text in code_blocks("docs/tutorial.md"):
        if language == "sh":
            printed = reader.type(text)
        else:
            assert stable(printed) == stable(text)
            compared += 1
    assert compared


def test_the_readme_takes_back_an_agents_work_and_serves_a_user(reader, monkeypatch):
    reader.type("mkdir -p app/src && cd app && echo kept > src/main.py && echo '# App' > README.md")
    monkeypatch.chdir(reader.root)
    source = reader.root / "src/main.py"
    printed = ""
    for language, text in code_blocks("README.md"):
        if language != "sh":
            continue
        lines = [line for line in text.splitlines() if not line.startswith(BUILDS)]
        # The server takes a free port, and ends at once because its input is closed.
        serve = "cairn serve --listen 127.0.0.1:0 --exit-with-stdin"
        printed += reader.type("\n".join(serve if x == "cairn serve" else x for x in lines))
        assert source.read_text() == "kept\n"
        if "hook install" in text:
            assert (reader.root / Claude.settings).exists()
            agent = Claude(reader)
            agent.prompt("Tidy up")
            agent.shell("rm -rf src")
            agent.end_turn()
            assert not source.exists()

    assert "Tidy up" in printed
    assert "http://127.0.0.1:" in printed
    assert (reader.root / "README.md").read_text() == "# App\n"
    assert [turn["files"] for turn in reader.json("log", "--turns")] == [1, 1]


def test_the_page_of_commands_names_every_command():
    snapshot = (REPOSITORY / "tests/snapshots/cli.txt").read_text()
    commands = set(re.findall(r"^cairn ([a-z][\w-]*)", snapshot, re.MULTILINE))
    named = set(re.findall(r"`([\w-]+)`", (REPOSITORY / "docs/reference/cli.md").read_text()))
    assert commands
    assert commands <= named
