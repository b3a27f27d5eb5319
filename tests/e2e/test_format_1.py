"""A directory store of format 1 still opens, with all its history."""

import shutil
import subprocess

import pytest
from format_1 import FIXTURES, check_history, check_work_goes_on
from format_1_reader import NOTES, OPERATIONS, Reader, frames, rows


@pytest.fixture
def store(tmp_path):
    # Python's tarfile would round the times by which the index is recognised.
    subprocess.check_call(["tar", "-xf", FIXTURES / "store.tar.xz", "-C", tmp_path])
    return tmp_path / "store"


def test_it_opens_with_its_index(cairn, store):
    def runs():
        return {run.name: run.stat().st_mtime_ns for run in store.glob("index/*.run")}

    frozen = runs()
    check_history(cairn)
    assert frozen and runs() == frozen, "the index was rebuilt, so it was not tested"
    check_work_goes_on(cairn)


def test_it_opens_without_its_index(cairn, store):
    shutil.rmtree(store / "index")
    (store / "index.state").unlink()
    check_history(cairn)
    check_work_goes_on(cairn)


def test_the_fixtures_hold_every_kind(store):
    manifest = Reader.encoded((store / "manifest").read_bytes()[24:])
    _id, _generation = manifest.number(), manifest.number()
    assert manifest.number() >= 1, "no pack is sealed"
    found = [frame for pack in store.glob("packs/*") for frame in frames(pack.read_bytes())]
    assert {tag & 0x0F for tag, _ in found} == {1, 2, 3, 4}
    assert {tag & 0xF0 for tag, _ in found} == {0, 0x10, 0x20}
    assert {payload[0] for tag, payload in found if tag & 0x0F == 2} == {0, 1}
    packed = {payload[:32]: payload[32:] for tag, payload in found if tag & 0x0F == 1}

    # The dump is a backup of the directory, and its records are not compressed.
    dump = (FIXTURES / "postgres.sql").read_text()
    records = [Reader.encoded(row[2][:-8]).record() for row in rows(dump, "records")]
    assert {record["operation"] for record in records} == set(OPERATIONS)
    assert {record["changes"] for record in records} == {"list", "tree"}
    assert {record["state"] for record in records} == {"since", "saved"}
    assert b"\x01tokens" in [row[0] for row in rows(dump, "heads")]

    dumped = {row[0]: row[2] for row in rows(dump, "blobs")}
    # Backup receipts have no encoding byte, and differ between the two.
    shared = [key for key in dumped if packed.get(key) == dumped[key]]
    assert {dumped[key][1] for key in shared} == {0, 1, 2, 3}

    def raw_nodes(tree):
        blobs = [dumped[record[tree]] for record in records if record.get(tree)]
        return [Reader.encoded(blob[2:]) for blob in blobs if blob[1] == 0]

    assert 1 in {node.number() for node in raw_nodes("files_root")}, "no node is a branch"
    notes = {note for record in records for note in record["notes"]}
    for node in raw_nodes("notes_root"):
        if node.number() == 0:
            notes.update(note for _, note in node.list(node.text, node.note))
    assert notes == set(NOTES)
