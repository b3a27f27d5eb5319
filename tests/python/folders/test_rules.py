"""Which files count: compared with real git, and in untidy repositories."""

import random

import pytest

DIRECTORIES = ["a", "B", "doc", "x y", "{a,b}"]
NAMES = ["a.txt", "b.TXT", "b.log", "C.log", "doc", "{a,b}.txt", "#x", "!x", "x ", "é.txt", "$x"]
PATTERNS = [
    *[
        "*.txt",
        "*.log",
        "*.LOG",
        "{a,b}.txt",
        "*.{log,txt}",
        "{a,b}/",
        "[a-b].*",
        "[!a].*",
        "?.log",
    ],
    *["a", "a/", "/a", "b/", "doc", "doc/", "/doc/*", "a/**", "**/B", "a/**/b.log", "*/a.txt"],
    *["\\#x", "#x", "\\!x", "x\\ ", "x ", "x y/", "é*", "$x", "*", "*/", "[[:upper:]].log", ""],
]


def ignore_file(rng):
    lines = [rng.choice(["", "", "!"]) + rng.choice(PATTERNS) for _ in range(rng.randint(1, 4))]
    return rng.choice(["", "", "\ufeff"]) + rng.choice(["\n", "\r\n"]).join(lines)


def seeded_tree(project, rng):
    """Gives the paths of its files."""
    directories = [""]
    for _ in range(10):
        directories.append(f"{rng.choice(directories)}{rng.choice(DIRECTORIES)}/")
    paths = {rng.choice(directories) + rng.choice(NAMES) for _ in range(70)}
    files = {path: "text" for path in sorted(paths) if f"{path}/" not in directories}
    project.write(files)
    project.git("init", "-q")
    project.git("config", "core.ignorecase", rng.choice(["true", "false"]))
    project.git("config", "index.version", rng.choice("24"))
    project.git("--literal-pathspecs", "add", "--", *rng.sample(sorted(files), 8))
    rules = {f"{at}.gitignore": ignore_file(rng) for at in ["", *rng.sample(directories, 3)]}
    project.write({**rules, ".git/info/exclude": ignore_file(rng)})
    return {*files, *rules}


def source_for_git(project, at="."):
    listed = project.git("ls-files", "-z", "--cached", "--others", "--exclude-standard", at=at)
    return set(listed.split("\0")) - {""}


@pytest.mark.parametrize("seed", range(6))
def test_the_rules_are_those_of_git(project, seed):
    rng = random.Random(seed)
    everything = seeded_tree(project, rng)
    project.cairn("--ns", "imported", "import", ".")
    assert project.listed("--ns", "imported") == source_for_git(project)

    (project.home / ".config/git").mkdir(parents=True)
    (project.home / ".config/git/ignore").write_text(ignore_file(rng))
    project.cairn("track")
    assert project.listed() == source_for_git(project)
    assert project.listed("--ignored") == everything

    project.write({".gitignore": ignore_file(rng), ".git/info/exclude": ignore_file(rng)})
    project.git("--literal-pathspecs", "add", "-f", "--", *rng.sample(sorted(everything), 3))
    assert project.listed() == source_for_git(project)
    assert project.listed("--ignored") == everything


def test_an_import_leaves_the_global_ignores_out_and_a_tracked_folder_does_not(project):
    (project.home / "ignores").write_text("*.bak\n")
    project.git("config", "--global", "core.excludesFile", "~/ignores")
    project.write({"a.bak": "", "b": ""})
    project.git("init", "-q")
    project.cairn("--ns", "imported", "import", ".")
    project.cairn("track")
    assert (project.listed("--ns", "imported"), project.listed()) == ({"a.bak", "b"}, {"b"})


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_a_subdirectory_follows_the_rules_and_the_index_above_it(project, object_format):
    project.write({".gitignore": "*.log\n/app/gen/\n", "app/gen/kept": "", "app/gen/made": ""})
    project.write({"app/a.log": "", "app/main": ""})
    project.git("init", "-q", f"--object-format={object_format}")
    project.git("add", "-f", "app/gen/kept")
    project.git("update-index", "--split-index")
    project.cairn("track", at="app")
    assert project.listed(at="app") == source_for_git(project, at="app") == {"gen/kept", "main"}


def test_a_folder_that_the_repository_around_it_ignores_has_only_its_own_rules(project):
    project.write(
        {".gitignore": "*\n", "notes/.gitignore": "*.log", "notes/a": "", "notes/b.log": ""}
    )
    project.git("init", "-q")
    project.cairn("track", at="notes")
    assert project.listed(at="notes") == {".gitignore", "a"}


def test_nested_repositories_and_submodules_have_rules_of_their_own(project):
    inner = {".gitignore": "*.tmp\n", "a.log": "", "b.tmp": "", "forced.tmp": ""}
    for name in ("../library", "nested"):
        project.write({f"{name}/{path}": text for path, text in inner.items()})
        project.git("init", "-q", at=name)
        project.git("add", "-f", "forced.tmp", at=name)
        project.commit(at=name)
    project.write({".gitignore": "*.log\n/vendor/\n", "a.log": "", "vendor/loose": ""})
    project.git("init", "-q")
    project.git("submodule", "add", "-f", project.scratch / "library", "vendor/library")
    project.write({"vendor/library/b.tmp": ""})

    kept = [".gitignore", "a.log", "forced.tmp"]
    source = {f"{name}/{path}" for name in ("nested", "vendor/library") for path in kept}
    source |= {".gitignore", ".gitmodules"}
    project.cairn("--ns", "imported", "import", ".")
    project.cairn("track")
    assert project.listed() == project.listed("--ns", "imported") == source
    ignored = {"a.log", "vendor/loose", "nested/b.tmp", "vendor/library/b.tmp"}
    assert project.listed("--ignored") == source | ignored


def test_a_linked_worktree_has_its_own_index_and_branch_and_the_shared_excludes(project):
    project.commit()
    project.write({".git/info/exclude": "*.log\n"})
    project.git("worktree", "add", "-q", "-b", "side", "../side")
    project.write({"../side/forced.log": "", "../side/other.log": ""})
    project.git("add", "-f", "forced.log", at="../side")
    project.cairn("track", at="../side")
    assert project.listed(at="../side") == {"forced.log"}
    git = project.json("log", at="../side")[0]["git"]
    assert (git["branch"], git["commit"]) == ("side", project.git("rev-parse", "HEAD").strip())


def test_caches_and_what_is_past_a_budget_are_named_and_not_saved(project):
    saved = {".env": "", "data/notes": "", "target/tracked": "", "src/node_modules.txt": ""}
    project.write({".gitignore": "*\n", **saved, "target/made": "", "src/main.o": ""})
    project.write({"node_modules/a": "", "env/pyvenv.cfg": "", "data/index/CACHEDIR.TAG": ""})
    project.write({f"many/{n}": "" for n in range(1001)})
    with (project / "data/huge").open("wb") as huge:
        huge.truncate((32 << 20) + 1)
    project.git("init", "-q")
    project.git("add", "-f", "target/tracked")
    project.cairn("track")
    assert project.listed("--ignored") == {".gitignore", *saved}
    unprotected = project.json("status")["unprotected"]
    assert {left["path"] for left in unprotected if left["reason"] == "rebuildable"} == {
        *["/node_modules", "/env", "/data/index", "/data/huge", "/many"],
        *["/target/made", "/src/main.o"],
    }


def test_cairnignore_names_what_is_never_saved_and_what_always_is(project):
    project.write({".gitignore": "node_modules/\n*.o\n", "secret.pem": "", "private/a": ""})
    project.write({".cairnignore": "*.pem\nprivate/\n!node_modules/patched/*.js\n!only.o\n"})
    project.write({"node_modules/patched/a.js": "", "node_modules/patched/b.css": ""})
    project.write({"node_modules/other/a.js": "", "only.o": "", "other.o": ""})
    project.commit()
    project.cairn("track")
    assert project.listed() == {".gitignore", ".cairnignore"}
    assert project.listed("--ignored") - project.listed() == {"node_modules/patched/a.js", "only.o"}


def test_a_step_says_what_git_did(project):
    def saved_after(*commands):
        for command in commands:
            project.git(*command.split())
        git = project.json("log")[0]["git"]
        assert git["commit"] == project.git("rev-parse", "HEAD").strip()
        return git["operation"], git["previous_branch"], git["branch"]

    project.write({"a": "1"})
    project.commit()
    project.cairn("track")
    assert project.json("log")[0]["first_save"]
    assert saved_after() == (None, None, "main")
    project.write({"a": "2"})
    assert saved_after("checkout -q -b side", "commit -qam two") == ("checkout", "main", "side")
    project.write({"b": "3"})
    assert saved_after("add b", "commit -qm three") == ("commit", None, "side")
    project.write({"a": "edited"})
    assert saved_after("pack-refs --all") == (None, None, "side")
    assert saved_after("stash") == ("stash", None, "side")
    assert saved_after("stash pop") == ("stash", None, "side")
    assert saved_after("reset --hard") == ("reset", None, "side")
    assert saved_after("switch main") == ("checkout", "side", "main")
    assert saved_after("cherry-pick side") == ("cherry-pick", None, "main")
    assert saved_after("revert --no-edit HEAD") == ("revert", None, "main")
    assert saved_after("reset --hard HEAD~2", "merge side") == ("merge", None, "main")
    assert saved_after("checkout --detach HEAD~2") == ("checkout", "main", None)
