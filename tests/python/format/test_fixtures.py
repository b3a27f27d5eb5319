"""The frozen stores hold every kind of thing that format 1 has."""

import pytest

from support.format_1 import FIXTURES

from .reader.blobs import ENCODINGS, Blobs
from .reader.encoding import decode
from .reader.history import History
from .reader.packs import KINDS
from .reader.structures import ENTRY, NOTES, OPERATIONS, node

RECORD_CHECK = 8
ADDED_IN_FORMAT_2 = {"save"}


def rows(table):
    """A table of the PostgreSQL dump, with its binary cells as bytes."""
    dump = (FIXTURES / "postgres.sql").read_text()
    lines = dump.split(f"COPY format_1.{table} ")[1].split("\n\\.\n")[0].splitlines()[1:]
    return [
        [bytes.fromhex(cell[3:]) if cell.startswith("\\\\x") else cell for cell in line.split("\t")]
        for line in lines
    ]


def dumped_histories():
    blobs, logs = Blobs({key: data for key, _, data, *_ in rows("blobs")}), {}
    for log, seq, data, *_ in rows("records"):
        logs.setdefault(log, {})[int(seq)] = data[:-RECORD_CHECK]
    return [History(blobs, records) for records in logs.values()]


@pytest.fixture(params=["directory", "dump"])
def histories(request, frozen):
    if request.param == "dump":
        return dumped_histories()
    return [frozen.store.history(name) for name in frozen.store.heads]


def test_every_kind_of_frame(frozen):
    frames = [frame for pack in frozen.store.packs.values() for frame in pack]
    assert frozen.store.manifest.sealed
    assert {frame.kind for frame in frames} == set(KINDS.values())
    assert {frame.location.twin for frame in frames} == {False, True}
    assert {frame.payload[0] for frame in frames if frame.kind == "log"} == {0, 1}


def test_every_kind_of_record(histories):
    records = [record for history in histories for record in history.records.values()]
    assert {record.operation[0] for record in records} == set(OPERATIONS) - ADDED_IN_FORMAT_2
    assert {record.changes[0] for record in records} == {"list", "tree"}
    assert {record.state[0] for record in records} == {"since", "saved"}


def test_every_kind_of_note(histories):
    states = [history.state(seq) for history in histories for seq in history.records]
    assert {kind for state in states for kind, _ in state.notes.values()} == set(NOTES)


def test_both_kinds_of_node(histories):
    roots = [
        history.blobs.node(saved.files.root)
        for history in histories
        for kind, saved in (record.state for record in history.records.values())
        if kind == "saved" and saved.files.root
    ]
    assert {decode(node(ENTRY), root)[0] for root in roots} == {"leaf", "branch"}


def test_both_stores_hold_every_encoding_and_the_tokens(frozen):
    packed = frozen.store.blobs
    # Backup receipts have no encoding byte, and differ between the two.
    shared = [key for key, _, data, *_ in rows("blobs") if packed.get(key) == data]
    assert {packed.encoding(key) for key in shared} == set(ENCODINGS) - {"lost", "pages"}
    assert "\x01tokens" in frozen.store.heads
    assert b"\x01tokens" in [row[0] for row in rows("heads")]
