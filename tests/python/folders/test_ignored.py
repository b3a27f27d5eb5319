"""Ignored files are saved, shown only on request, and in nobody's way."""

import pytest

from support.server import ok


@pytest.fixture
def tracked(project):
    project.write({".gitignore": ".env\nlogs/\n", "main.py": "KEY\n", ".env": "KEY=1\n"})
    project.write({"logs/a.txt": "KEY\n", "src/.env": "KEY=2\n", "src/b.py": "b\n"})
    project.commit()
    project.cairn("track")
    return project


def test_listings_and_searches_show_them_only_on_request(tracked):
    def lines(*args):
        return tracked.cairn(*args).stdout.split()

    assert lines("ls") == ["/.gitignore", "/main.py", "/src/"]
    assert lines("ls", "src") == ["/src/b.py"]
    assert lines("ls", "--ignored") == ["/.env", "/.gitignore", "/logs/", "/main.py", "/src/"]
    assert lines("ls", "logs") == lines("glob", "logs/*") == ["/logs/a.txt"]
    assert lines("glob", "*") == ["/.gitignore", "/main.py", "/src/b.py"]
    assert lines("glob", "--ignored", ".env") == ["/.env", "/src/.env"]
    assert lines("grep", "-l", "KEY") == ["/main.py"]
    assert lines("grep", "-l", "KEY", ".env") == ["/.env"]
    assert len(lines("grep", "-l", "--ignored", "KEY")) == 4
    assert tracked.json("stat", ".env")["ignored"]


@pytest.mark.parametrize("command", ["diff", "show", "log -p -n1", "log --format mbox -n1"])
def test_patches_show_them_only_on_request(tracked, command):
    tracked.write({".env": "KEY=secret\n", "main.py": "changed\n"})
    patch = tracked.cairn(*command.split()).stdout
    assert "+changed" in patch and "secret" not in patch
    assert "+KEY=secret" in tracked.cairn(*command.split(), "--ignored").stdout


def test_a_hidden_change_is_mentioned_and_shown_when_named(tracked):
    (tracked / ".env").unlink()
    diff = tracked.cairn("diff")
    assert diff.stdout == "" and "--ignored" in diff.stderr
    assert "(--ignored shows how): /.env" in tracked.cairn("show").stdout
    assert "-KEY=1" in tracked.cairn("diff", "--path", ".env").stdout


def test_a_turn_counts_them_apart_from_its_totals(tracked):
    (tracked / ".env").unlink()
    tracked.write({"new/.env": "KEY=2\n", "main.py": "agent\n"})
    tracked.cairn("save", "--actor", "agent", "--turn", "tidy")
    assert "1 file, +1 -1  and 2 ignored files" in tracked.cairn("log", "--turns").stdout
    assert "3 files, +2 -2\n" in tracked.cairn("log", "--turns", "--ignored").stdout


def test_they_never_block_a_revert(tracked):
    tracked.write({".env": "KEY=agent\n", "main.py": "agent\n"})
    tracked.cairn("save", "--actor", "agent")
    tracked.write({".env": "KEY=mine\n"})
    reverted = tracked.json("revert", "--of-actor", "agent")
    assert [conflict["path"] for conflict in reverted["conflicts"]] == ["/.env"]
    assert (tracked / "main.py").read_text() == "KEY\n"
    assert (tracked / ".env").read_text() == "KEY=mine\n"


def test_a_source_file_still_blocks_and_is_the_only_one_named(tracked):
    tracked.write({".env": "KEY=agent\n", "main.py": "agent\n"})
    tracked.cairn("save", "--actor", "agent")
    tracked.write({".env": "KEY=mine\n", "main.py": "mine\n"})
    error = tracked.json("revert", "--of-actor", "agent", status=1)["error"]
    assert error["paths"] == ["/main.py"]


def test_they_never_block_a_merge(tracked):
    tracked.cairn("fork", "try")
    for path in ("/.env", "/src/.env", "/main.py"):
        tracked.cairn("--ns", "try", "write", path, stdin="theirs\n")
    tracked.write({".env": "ours\n"})
    tracked.cairn("merge", "try")
    texts = [(tracked / path).read_text() for path in (".env", "src/.env", "main.py")]
    assert texts == ["ours\n", "theirs\n", "theirs\n"]


@pytest.mark.parametrize("take_back", ["undo", "revert --of-actor agent"])
@pytest.mark.parametrize("later", ["changed", "deleted"])
@pytest.mark.parametrize("path", ["out/report", "target/report"])
def test_a_file_that_is_later_ignored_neither_blocks_nor_comes_back(
    tracked, path, later, take_back
):
    tracked.write({path: "first\n"})
    tracked.cairn("save")
    tracked.write({path: "agent\n", "main.py": "agent\n"})
    tracked.cairn("save", "--actor", "agent")
    tracked.write({".gitignore": ".env\nlogs/\nout/\ntarget/\n"})
    assert path not in tracked.listed() and (tracked / path).read_text() == "agent\n"
    if later == "changed":
        tracked.write({path: "rebuilt\n"})
    else:
        (tracked / path).unlink()

    tracked.cairn(*take_back.split())
    assert (tracked / "main.py").read_text() == "KEY\n"
    if later == "changed":
        assert (tracked / path).read_text() == "rebuilt\n"
    else:
        assert not (tracked / path).exists()


def test_the_routes_show_them_only_on_request(tracked, serve):
    tracked.write({".env": "KEY=secret\n", "main.py": "KEY changed\n"})
    tracked.cairn("save")
    ns = serve().namespace(tracked.json("status")["namespace"])
    queries = {"list": {}, "glob": {"pattern": "*"}, "grep": {"pattern": "KEY"}}
    for route, query in {**queries, "diff": {}, "show": {}}.items():
        hidden, shown = (ok(ns.get(route, **query, ignored=asked)) for asked in (False, True))
        hidden.pop("steps", None)
        assert "/main.py" in str(hidden) and "/.env" not in str(hidden), route
        assert "/.env" in str(shown), route
