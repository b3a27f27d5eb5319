"""Footers, the marker, runs and filters are as the page says, and agree with the frames."""

import random
import struct
from types import SimpleNamespace

import pytest
from blake3 import blake3
from xxhash import xxh3_64, xxh3_64_intdigest

from support.cairn import call

from .reader.encoding import decode
from .reader.manifest import unwrap
from .reader.packs import unpack
from .reader.structures import FOOTER, LOG, MARKER

ROW = struct.Struct("<32sIQI?")


@pytest.fixture
def marker(sample):
    return decode(MARKER, unwrap((sample.directory / "index.state").read_bytes()))


def entries(frames):
    for frame in frames:
        if frame.kind == "blob":
            yield "blob", (frame.location, frame.payload[:32])
        elif frame.kind == "log":
            log = unpack(LOG, frame.payload)
            numbers = [seq for seq, _ in log.records]
            yield "log", (frame.location, log.namespace, log.head, numbers)


def rows(run):
    data, size = run.read_bytes(), 64 * ROW.size + 8
    for number, start in enumerate(range(0, len(data), size)):
        block = data[start : start + size]
        check = xxh3_64_intdigest(block[:-8], int(run.stem) << 32 ^ number)
        assert block[-8:] == struct.pack("<Q", check)
        for key, pack, offset, length, twin in ROW.iter_unpack(block[:-8]):
            yield key, SimpleNamespace(position=(pack, offset), size=length, twin=twin)


def test_a_footer_lists_its_pack(sample):
    assert sample.store.manifest.sealed
    for pack in sample.store.manifest.sealed:
        frames, position = sample.store.packs[pack.number], (pack.number, pack.footer_offset)
        (footer,) = [frame for frame in frames if frame.location.position == position]
        assert (footer.kind, footer.location.size) == ("footer", pack.footer_size)
        assert unpack(FOOTER, footer.payload) == list(entries(frames))


def test_the_runs_and_the_marker_locate_every_blob(sample, marker):
    runs = sorted(sample.directory.glob("index/*.run"), key=lambda run: int(run.stem))
    assert runs and marker.blobs
    located = {}
    for run in runs:
        listed = dict(rows(run))
        assert list(listed) == sorted(listed)
        located |= listed
    located |= dict(marker.blobs)
    found = [entry for frames in sample.store.packs.values() for entry in entries(frames)]
    assert located == {body[1]: body[0] for kind, body in found if kind == "blob"}


def test_the_marker_vouches_for_the_index(sample, marker):
    digest = xxh3_64()
    for file in sorted(filter(lambda path: path.is_file(), sample.directory.glob("index/**/*"))):
        digest.update(bytes(file.relative_to(sample.directory)))
        status = file.stat()
        digest.update(struct.pack("<3Q", status.st_size, *divmod(status.st_mtime_ns, 10**9)))
        digest.update(b"" if file.suffix == ".run" else file.read_bytes())
    assert marker.fingerprint == digest.intdigest()

    manifest, heads = sample.store.manifest, sample.store.heads
    assert (marker.progress.id, marker.progress.generation) == (manifest.id, manifest.generation)
    waiting = {name: placed and placed[0] for name, placed in marker.heads}
    assert waiting == {name: heads.get(name) for name in waiting} != {}


def filter_of(text, size):
    bits = bytearray(size)
    for start in range(len(text) - 3):
        run = int.from_bytes(text[start : start + 4], "little")
        mixed = (run | 0x20202020) * 0x9E3779B97F4A7C15 % 2**64
        bits[(mixed >> 32) * size >> 32] |= 1 << (mixed >> 29 & 7)
    return bits


def test_a_segment_of_filters(cairn, tmp_path):
    # One line, since runs that hold a newline may be left out. A small filter is not saved.
    text = bytes(random.Random(1).choices(b"ABCdefghijklmn _", k=200_000))
    cairn.run("write", "/text", stdin=text)
    cairn.run("grep", "missing", status=1)
    (segment,) = (tmp_path / "store/filters").iterdir()
    data = segment.read_bytes()

    key, size = blake3(text).digest(), len(data) - (8 + 32) - 16 - 8 - 16
    checked = key + filter_of(text, size)
    seed = xxh3_64_intdigest(cairn.run("--version").split()[1] + b"/3")
    record = struct.pack("<Q", xxh3_64_intdigest(checked, seed)) + checked
    table, fences = key[:8] + struct.pack("<Q", size), key[:8]
    assert data == record + table + fences + struct.pack("<Q", 1) + b"cairnng1"


def test_an_import_builds_the_filter_of_a_file_too_large_to_hold(cairn, tmp_path):
    # Pieces end near whole mebibytes, and a word lies across each such place.
    text, rng = bytearray(b"-" * 1023 + b"\n") * 9300, random.Random(1)
    words = [bytes(rng.choices(b"abcdefghijklmnop", k=40)) for _ in range(9)]
    for mebibytes, word in enumerate(words, 1):
        text[(mebibytes << 20) - 20 : (mebibytes << 20) + 20] = word
    source = tmp_path / "source"
    source.mkdir()
    (source / "ascii").write_bytes(text)
    (source / "utf8").write_bytes(text + "fin de l'été".encode())
    # A few filters are not saved.
    (source / "varied").write_bytes(bytes(rng.choices(b"ABCdefghijklmn _", k=200_000)))
    cairn.run("import", source)

    (segment,) = (tmp_path / "store/filters").iterdir()
    assert blake3(text).digest() in segment.read_bytes()
    for word in words[6:8]:
        assert cairn.run("grep", "-l", word.decode(), "/ascii") == b"/ascii\n"
    assert cairn.run("grep", "-l", "été") == b"/utf8\n"


@pytest.mark.anyio
async def test_the_filters_of_binary_files_hide_no_match(cairn, tmp_path):
    rng, source = random.Random(1), tmp_path / "source"
    source.mkdir()
    program = b"\0" + bytes(rng.choices(b"abcdefghijk", k=200_000))
    (source / "other").write_bytes(program)
    (source / "program").write_bytes(program + b"\xffNeedle")
    (source / "packed").write_bytes(rng.randbytes(100_000) + b"Needle")
    cairn.run("import", source)
    cairn.run("write", "/written", stdin=b"\0Needle")
    (segment,) = (tmp_path / "store/filters/binary").iterdir()
    assert blake3(program).digest() in segment.read_bytes()

    async with cairn.client() as client:
        # The first two searches build the filters of the file that was not imported.
        for _ in range(3):
            note = (await call(client, "grepWorkspace", query="Needle"))["binaryNote"]
            named = [
                name for name in ("other", "packed", "program", "written") if f"/{name}" in note
            ]
            assert named == ["packed", "program", "written"]

    cairn.run("purge", "/other", "--yes")
    cairn.run("gc")
    kept = b"".join(file.read_bytes() for file in segment.parent.iterdir())
    assert kept and blake3(program).digest() not in kept
