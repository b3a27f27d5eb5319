"""`cairn hook install` and `uninstall`."""

import json

import pytest

from support.cairn import tree

FILES = {
    "claude": (".claude/settings.json", ".claude/settings.json"),
    "codex": (".codex/hooks.json", ".codex/hooks.json"),
    "gemini": (".gemini/settings.json", ".gemini/settings.json"),
    "cursor": (".cursor/hooks.json", ".cursor/hooks.json"),
    "opencode": (".opencode/plugins/cairn.js", ".config/opencode/plugins/cairn.js"),
}
CLAUDE = FILES["claude"][0]
THEIRS = """{
    // Reviewed by the team.
    "model": "large", /* for now */
    "hooks": {
        "PreToolUse": [
            {"matcher": "Bash", "hooks": [{"type": "command", "command": "audit hook claude"}]}
        ]
    },
    "z": 1.50
}
"""


@pytest.mark.parametrize("agent", FILES)
def test_both_can_be_repeated_and_leave_nothing_behind(project, agent, monkeypatch):
    before = tree(project.root)
    files = [str(project.root / FILES[agent][0]), str(project.home / FILES[agent][1])]
    monkeypatch.chdir(project.root / "docs")
    for flags, file in zip([[], ["--user"]], files, strict=True):
        results = [project.json("hook", "install", agent, *flags) for _ in range(2)]
        assert [(it["file"], it["changed"]) for it in results] == [(file, True), (file, False)]
    assert project.json("status")["hooks"] == [{"agent": agent, "file": file} for file in files]
    for flags in [[], ["--user"]]:
        results = [project.json("hook", "uninstall", agent, *flags) for _ in range(2)]
        assert [it["changed"] for it in results] == [True, False]
    assert project.json("status")["hooks"] == []
    assert tree(project.root) == before


@pytest.mark.parametrize(
    "text",
    [THEIRS, THEIRS.replace("\n", "\r\n"), "\ufeff" + THEIRS, THEIRS.replace("    ", "\t")],
    ids=["plain", "crlf", "bom", "tabs"],
)
def test_comments_and_other_hooks_stay_to_the_byte(project, text):
    project.write(CLAUDE, text)
    file = project.root / CLAUDE
    file.chmod(0o600)
    project.run("hook", "install", "claude")
    installed = file.read_bytes().decode()
    assert all(line.rstrip(",") in installed for line in text.splitlines())
    assert installed.count("hook claude --store") == 9
    assert installed.count("\r\n") in (0, installed.count("\n"))
    assert file.stat().st_mode & 0o777 == 0o600
    project.run("hook", "uninstall", "claude")
    assert file.read_bytes().decode() == text


@pytest.mark.parametrize(
    "text",
    ['{"a": ', "[]", '{"hooks": []}', '{"hooks": {"Stop": 1}}', '{"hooks": {}, "hooks": {}}'],
)
def test_settings_that_cannot_take_them_are_refused_untouched(project, text):
    project.write(CLAUDE, text)
    said = project.refusal("hook", "install", "claude")
    assert project.read(CLAUDE) == text
    assert "PreToolUse" in json.loads(said.partition("add these hooks:")[2])["hooks"]


def test_someone_elses_plugin_is_neither_replaced_nor_removed(project):
    project.write(FILES["opencode"][0], "export default {};\n")
    assert "Cairn did not write it" in project.refusal("hook", "install", "opencode")
    assert not project.json("hook", "uninstall", "opencode")["changed"]
    assert project.read(FILES["opencode"][0]) == "export default {};\n"


def test_an_older_line_is_renewed_and_its_neighbour_stays(project):
    theirs = [{"command": "cairn hook claude && notify"}, {"command": "lint"}]
    group = {"hooks": [{"command": "/old/cairn hook claude"}, *theirs]}
    project.write(CLAUDE, json.dumps({"hooks": {"Stop": [group]}}))
    project.run("hook", "install", "claude")
    [group] = json.loads(project.read(CLAUDE))["hooks"]["Stop"]
    assert group["hooks"][0]["command"].startswith(project.binary)
    project.run("hook", "uninstall", "claude")
    assert json.loads(project.read(CLAUDE)) == {"hooks": {"Stop": [{"hooks": theirs}]}}


def test_linked_settings_stay_linked(project):
    real, link = project.scratch / "dotfile.json", project.home / "moved/settings.json"
    real.write_text("")
    link.parent.mkdir()
    link.symlink_to(real)
    project.env["CLAUDE_CONFIG_DIR"] = str(link.parent)
    project.run("hook", "install", "claude", "--user")
    assert "Stop" in json.loads(real.read_text())["hooks"]
    project.run("hook", "uninstall", "claude", "--user")
    assert link.is_symlink()
    assert json.loads(real.read_text()) == {}


def test_the_program_is_named_plainly_if_the_path_has_it(project):
    (project.home / "cairn").symlink_to(project.binary)
    project.env["PATH"], project.command = str(project.home), [project.binary]
    said = project.text("hook", "install", "cursor")
    assert "run `cairn track`" in said
    settings = json.loads(project.read(FILES["cursor"][0]))
    assert settings["version"] == 1
    assert settings["hooks"]["stop"] == [{"command": "cairn hook cursor --pid=$PPID || true"}]
