"""On Python's standard library, `cairn` agrees with ripgrep and b3sum."""

import json
import os
import re
import shutil
import subprocess
import sysconfig

import pytest

SEARCHES = [
    ["import os"],
    [r"^class \w+\(.*Error\):$"],
    [r"\bdef __(enter|exit)__\b"],
    [r"[0-9]{4}-[0-9]{2}-[0-9]{2}"],
    [r"TODO|FIXME|XXX"],
    [r"return\s+None\s+#"],
    [r"\Aimport sys\z"],
    [r"^$", "-g", "json/*.py"],
    ["self"],
    ["-i", "deprecated"],
    ["-i", "CHARSET", "-g", "**/email/**"],
    ["-F", "f("],
    ["-F", "-i", "[KEY]"],
    ["-F", "-e", "-->"],
    ["-l", "asyncio"],
    ["-l", "-i", "copyright", "-g", "!*.py"],
    ["-l", "yield from", "-g", "!test"],
    ["-C", "2", "raise NotImplementedError"],
    ["-C", "1", "-g", "*.{txt,rst}", "Python"],
    ["no line holds this text"],
]


class Stdlib:
    def __init__(self, root):
        self.dir = root / "stdlib"
        self.store = root / "store"

    def cairn(self, *args):
        command = [os.environ["CAIRN_BIN"], "--store", self.store, *args]
        return subprocess.run(command, capture_output=True, check=False)

    def files(self):
        return [path for path in self.dir.rglob("*") if path.is_file() and not path.is_symlink()]


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    stdlib = Stdlib(tmp_path_factory.mktemp("peers"))
    left_out = shutil.ignore_patterns("site-packages", "__pycache__")
    shutil.copytree(sysconfig.get_path("stdlib"), stdlib.dir, symlinks=True, ignore=left_out)
    assert stdlib.cairn("import", stdlib.dir, "--no-ignore").returncode == 0
    return stdlib


def is_utf8(data):
    return data.decode(errors="ignore").encode() == data


def comparable(ours, theirs):
    """Cairn decodes legacy encodings where ripgrep prints raw bytes: there, compare the ASCII."""
    if is_utf8(theirs):
        return ours, theirs
    return tuple(re.match(rb"[\x00-\x7f]*", line).group() for line in (ours, theirs))


def ripgrep(directory, args):
    """ripgrep's exit code and lines, with Cairn's paths and order, and without line endings."""
    command = ["rg", "--no-config", "--no-ignore", "--hidden", "-n", "--null", *args, "."]
    result = subprocess.run(command, cwd=directory, capture_output=True, check=False)
    if "-l" in args:
        return result.returncode, sorted(path[1:] for path in result.stdout.split(b"\0")[:-1])
    rows = re.findall(rb"^\.(/[^\0\n]*)\0(\d+)([:-])(.*?)\r?$", result.stdout, re.MULTILINE)
    rows.sort(key=lambda row: (row[0], int(row[1])))
    return result.returncode, [path + mark + n + mark + text for path, n, mark, text in rows]


@pytest.mark.parametrize("args", SEARCHES, ids=" ".join)
def test_grep_gives_the_files_and_lines_of_ripgrep(imported, args):
    code, expected = ripgrep(imported.dir, args)
    assert bool(expected) == (args is not SEARCHES[-1])
    result = imported.cairn("grep", *args)
    assert result.returncode == code, result.stderr
    lines = [line for line in result.stdout.split(b"\n")[:-1] if line != b"--"]
    for pair in zip(lines, expected, strict=True):
        ours, theirs = comparable(*pair)
        assert ours == theirs


@pytest.mark.parametrize("args", [[r"\p{Greek}"], ["-i", "É"], [r"[^\x00-\x7f]{3}"]], ids=" ".join)
def test_grep_beyond_ascii_agrees_with_ripgrep_on_utf8_files(imported, args):
    """In other files Cairn matches the decoded text, and ripgrep whatever looks like UTF-8."""

    def in_utf8_files(lines):
        paths = {line.split(b":")[0] for line in lines}
        kept = {path for path in paths if is_utf8((imported.dir / path[1:].decode()).read_bytes())}
        return [line for line in lines if line.split(b":")[0] in kept]

    expected = in_utf8_files(ripgrep(imported.dir, args)[1])
    assert expected
    assert in_utf8_files(imported.cairn("grep", *args).stdout.split(b"\n")[:-1]) == expected


def test_every_hash_is_the_hash_of_b3sum(imported):
    files = imported.files()
    names = ["/" + str(path.relative_to(imported.dir)) for path in files]
    hashes = subprocess.check_output(["b3sum", "--no-names", *files], text=True).split()
    expected = dict(zip(names, hashes, strict=True))
    assert len(expected) > 500

    listing = json.loads(imported.cairn("ls", "-R", "--json").stdout)
    assert {info["path"]: info["hash"] for info in listing if info["kind"] == "file"} == expected

    by_size = sorted(zip((path.stat().st_size for path in files), names, strict=True))
    for size, name in [*by_size[:: len(by_size) // 20], by_size[-1]]:
        info = json.loads(imported.cairn("stat", name, "--json").stdout)
        assert (info["size"], info["hash"]) == (size, expected[name])
