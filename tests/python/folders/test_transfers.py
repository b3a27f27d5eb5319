"""Import and export in untidy folders."""

import pytest

WARNING = "most of the files under"


def test_deleting_most_of_a_tree_is_warned_of(project):
    project.write({"README": "r", "src/a": "a", "src/b": "b", "doc/c": "c", "doc/d": "d"})
    assert WARNING not in project.cairn("import", "--delete", ".").stderr
    assert WARNING in project.cairn("import", "--delete", "--dry-run", "src").stderr
    assert WARNING not in project.cairn("import", "--delete", "src", "/src").stderr
    assert WARNING not in project.cairn("import", "--dry-run", "src").stderr
    (project / "README").unlink()
    assert WARNING not in project.cairn("import", "--delete", ".").stderr
    done = project.cairn("import", "--delete", "--json", "src")
    assert WARNING in done.stderr and "cairn undo" in done.stderr
    assert '"deleted_most":true' in done.stdout.replace(" ", "")


@pytest.fixture
def later_ignored(project):
    """`report` was imported in steps 1 and 2, and has been ignored since step 3."""
    for files in ({"report": "1", "main": "1"}, {"report": "2"}, {".gitignore": "report\n"}):
        project.write(files)
        project.cairn("import", "--delete", ".")
    return project


def test_a_file_that_is_later_ignored_does_not_come_back(later_ignored):
    project = later_ignored
    (project / "report").unlink()
    skipped = project.json("export", ".")["skipped"]
    assert skipped == [{"path": "/report", "reason": "ignored"}]
    assert not (project / "report").exists()
    assert project.cairn("cat", "/report").stdout == "2"

    project.cairn("write", "/report", stdin="asked for")
    project.cairn("export", ".")
    assert (project / "report").read_text() == "asked for"


@pytest.mark.parametrize("undos", [1, 2, 3])
def test_a_file_that_is_later_ignored_blocks_no_export(later_ignored, undos):
    project = later_ignored
    project.write({"report": "rebuilt", "main": "2"})
    project.cairn("import", "--delete", ".")
    for _ in range(undos):
        project.cairn("undo")
    project.cairn("export", "--delete", ".")
    assert ((project / "main").read_text(), (project / "report").read_text()) == ("1", "rebuilt")


def test_a_file_counts_again_once_it_is_no_longer_ignored(later_ignored):
    (later_ignored / ".gitignore").unlink()
    later_ignored.cairn("import", "--delete", ".")
    assert later_ignored.listed() == {"main", "report"}


def test_an_ignored_file_that_was_imported_on_purpose_is_still_exported(project):
    project.write({".gitignore": ".env\n", ".env": "KEY"})
    project.cairn("import", "--no-ignore", ".")
    (project / ".env").unlink()
    project.cairn("import", "--delete", ".")
    project.cairn("export", ".")
    assert (project / ".env").read_text() == "KEY"


@pytest.mark.parametrize("umask", [0o002, 0o027, 0o077])
def test_the_umask_is_followed_and_is_no_change(project, umask):
    project.cairn("write", "/d/file", stdin="text")
    project.cairn("mkdir", "/empty")
    project.cairn("export", ".", umask=umask)
    assert (project.mode("d"), project.mode("d/file")) == (0o777 & ~umask, 0o666 & ~umask)
    assert project.json("import", "--delete", ".", umask=umask)["seq"] is None


def test_an_export_never_opens_an_existing_file_to_others(project):
    project.write({"usual": "1", "shared": "1"})
    (project / "shared").chmod(0o666)
    project.cairn("import", ".")
    for name in ("usual", "shared"):
        (project / name).chmod(0o600)
        project.cairn("write", name, stdin="2")
    assert project.json("export", ".")["written"] == 2
    assert (project.mode("usual"), project.mode("shared")) == (0o600, 0o600)


def test_names_that_differ_only_in_case_are_all_written_where_the_disk_allows(project):
    for path in ("/a", "/A", "/d/x", "/D/x"):
        project.cairn("write", path, stdin=path)
    assert project.json("export", ".")["written"] == 4
    assert project.json("export", ".")["unchanged"] == 4
