"""Archives in and out, against Python's own readers and writers."""

import gzip
import io
import random
import struct
import tarfile
import zipfile

import pytest

from support.cairn import tree
from support.server import ok, refused
from support.users import configure, upload, zipped

LONG = "d/" + "ü" * 120 + "/name.txt"
FILES = {
    "a.txt": b"one\r\n",
    "empty": b"",
    LONG: b"x",
    "big": random.Random(1).randbytes(1_200_001),
}
APPLE_DOUBLE = b"\0\5\x16\7" + bytes(20)


def tarred(files, **kinds):
    """`kinds` gives further entries, each as its type and its target."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
        for name, (kind, target) in kinds.items():
            info = tarfile.TarInfo(name)
            info.type, info.linkname = kind, target
            archive.addfile(info)
    return buffer.getvalue()


def with_raw_names(*names):
    """A zip file whose names are these bytes, and not marked as UTF-8."""
    stand_ins = [chr(ord("A") + number) * len(name) for number, name in enumerate(names)]
    archive = zipped(dict.fromkeys(stand_ins, b"x"))
    for stand_in, name in zip(stand_ins, names, strict=True):
        archive = archive.replace(stand_in.encode(), name)
    return archive


both = pytest.mark.parametrize("pack", [zipped, tarred])


@both
def test_an_upload_is_one_step_that_a_retry_does_not_repeat(ns, pack):
    ns.write("in/old", b"x")
    archive, key = pack(FILES), {"Idempotency-Key": "k"}
    assert ok(upload(ns, archive, path="in", dry_run=True))["written"] == 4
    assert ok(upload(ns, archive, key, path="in"))["record"]["seq"] == 2
    assert ok(upload(ns, archive, key, path="in"))["replayed"]
    assert ns.files() == {"in/old": b"x", **{f"in/{name}": FILES[name] for name in FILES}}
    again = ok(upload(ns, archive, path="in", delete=True))
    assert (again["written"], again["unchanged"], again["deleted"]) == (0, 4, 1)
    ok(ns.post("undo"))
    ok(ns.post("undo"))
    assert ns.files() == {"in/old": b"x"}


def test_a_download_is_what_other_programs_read(ns):
    ok(upload(ns, zipped(FILES), path="out"))
    ns.write("out/later", b"x")
    ns.write("outside", b"x")
    answer = ns.get("archive", path="out", at=1)
    assert answer.headers["Content-Disposition"].endswith("out.zip")
    with zipfile.ZipFile(io.BytesIO(answer.content)) as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == FILES
    packed = ns.get("archive", path="out", at=1, format="tar.gz").content
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        assert {it.name: archive.extractfile(it).read() for it in archive} == FILES
    refused(ns.get("archive", path="typo"), 404)


@pytest.mark.parametrize("name", ["files.zip", "files.TAR.GZ"])
def test_the_command_line_keeps_links_modes_and_empty_directories(cairn, tmp_path, name):
    source, archive = tmp_path / "source", tmp_path / name
    (source / "d/empty").mkdir(parents=True)
    (source / "run").write_text("#!/bin/sh\n")
    (source / "run").chmod(0o755)
    (source / "d/link").symlink_to("../run")
    cairn.run("import", source)
    cairn.run("export", archive, "--dry-run")
    cairn.run("export", archive)
    cairn.run("export", archive, status=1)
    cairn.run("export", archive, "--delete", "--force", status=2)
    cairn.run("--ns", "copy", "import", archive)
    cairn.run("--ns", "copy", "export", tmp_path / "copy")
    assert tree(tmp_path / "copy") == tree(source)


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp437", ["Résumé.txt", "Müller\\Größe.txt"]),
        ("shift_jis", ["報告書\\見積もり表.txt", "議事録のまとめ.txt"]),
        ("cp866", ["Документы\\отчёт за год.txt"]),
        ("gbk", ["新建文件夹\\年度工作报告.txt"]),
        ("utf-8", ["Re\u0301sume\u0301.txt"]),
    ],
)
def test_names_as_windows_and_macos_write_them(ns, encoding, names):
    ok(upload(ns, with_raw_names(*(name.encode(encoding) for name in names))))
    assert set(ns.files()) == {name.replace("\\", "/") for name in names}


@both
def test_the_metadata_of_macos_is_left_out_and_no_twin_appears(ns, pack):
    ns.write("é.md", b"old")
    extras = {"__MACOSX/d/._a": APPLE_DOUBLE, "d/._a": APPLE_DOUBLE, "d/.DS_Store": b"x"}
    files = {"./e\u0301.md": b"new", "._notes": b"mine", "d/.git/config": b"x", **extras}
    padding = bytes(500) if pack is tarred else b""
    skipped = ok(upload(ns, pack(files) + padding))["skipped"]
    assert [it["path"] for it in skipped] == ["/__MACOSX", "/d/.DS_Store", "/d/._a", "/d/.git"]
    assert ns.files() == {"é.md": b"new", "._notes": b"mine"}


@both
def test_no_entry_leaves_its_path(ns, pack):
    ok(upload(ns, tarred({"secret": b"x", "d/a": b""}, **{"in/up": (tarfile.SYMTYPE, "../d")})))
    names = ["../a", "d/../../a", "/a", "C:/a", "up/b", *(["..\\a"] if pack is zipped else [])]
    for name in names:
        assert "outside" in refused(upload(ns, pack({"ok": b"x", name: b"x"}), path="in"), 400)
    assert ns.head() == 1


def test_links_that_lead_outside_are_skipped(ns):
    links = {"here": ".", "chain": "here/../secret", "absolute": "/in/a", "inside": "a"}
    kinds = {name: (tarfile.SYMTYPE, target) for name, target in links.items()}
    kinds |= {"hard": (tarfile.LNKTYPE, "a"), "pipe": (tarfile.FIFOTYPE, "")}
    skipped = ok(upload(ns, tarred({"a": b"x"}, **kinds), path="in"))["skipped"]
    assert [it["path"] for it in skipped] == ["/in/absolute", "/in/chain", "/in/pipe"]
    assert ns.read("in/hard") == ns.read("in/inside") == b"x"


def test_one_that_is_too_large_or_damaged_stores_nothing(server, ns, cairn):
    huge, long_name = tarfile.TarInfo("huge"), tarfile.TarInfo("name")
    huge.size, long_name.size, long_name.type = 5 << 30, 3 << 30, tarfile.GNUTYPE_LONGNAME
    assert "4 GiB" in refused(upload(ns, gzip.compress(huge.tobuf())), 413)
    refused(upload(ns, gzip.compress(long_name.tobuf() + bytes(2 << 20))), 400)
    zeros = zipped({"zeros": bytes(3 << 20)})
    understated = zeros.replace(struct.pack("<I", 3 << 20), struct.pack("<I", 9))
    whole = tarred({"a": b"x" * 999})
    for damaged in (b"", b"text", zeros[:-30], understated, whole[:-3], whole[:-8] + bytes(8)):
        refused(upload(ns, damaged), 400)
    refused(upload(ns, zeros, format="tar.gz"), 400)
    ok(configure(server, "user/*", {"quota.total_bytes": "1MB"}))
    for pack in (zipped, tarred):
        assert "quota" in refused(upload(ns, pack(FILES)), 413)
    assert ns.head() == 0
    assert cairn.json("gc", "--dry-run")["bytes_removed"] < 1000
