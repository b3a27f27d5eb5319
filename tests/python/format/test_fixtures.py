"""The frozen stores hold every kind of thing that their format has."""

import pytest

from support import REPOSITORY

from .reader.blobs import ENCODINGS, Blobs
from .reader.encoding import decode
from .reader.history import History
from .reader.packs import KINDS
from .reader.structures import DETAILS, ENTRY, ENTRY_FIELDS, NOTES, OPERATIONS, node

RECORD_CHECK = 8
ADDED_IN_FORMAT_2 = {"save"}


def rows(frozen, table):
    """A table of the store's PostgreSQL dump, with its binary cells as bytes."""
    version = frozen.store.manifest.format
    dump = (REPOSITORY / f"tests/fixtures/format-{version}/postgres.sql").read_text()
    lines = dump.split(f"COPY format_{version}.{table} ")[1].split("\n\\.\n")[0].splitlines()[1:]
    return [
        [bytes.fromhex(cell[3:]) if cell.startswith("\\\\x") else cell for cell in line.split("\t")]
        for line in lines
    ]


def dumped_histories(frozen):
    blobs, logs = Blobs({key: data for key, _, data, *_ in rows(frozen, "blobs")}), {}
    for log, seq, data, *_ in rows(frozen, "records"):
        logs.setdefault(log, {})[int(seq)] = data[:-RECORD_CHECK]
    return [History(blobs, records) for records in logs.values()]


@pytest.fixture(params=["directory", "dump"])
def histories(request, frozen):
    if request.param == "dump":
        return dumped_histories(frozen)
    return [frozen.store.history(name) for name in frozen.store.heads]


def test_every_kind_of_frame(frozen):
    frames = [frame for pack in frozen.store.packs.values() for frame in pack]
    assert frozen.store.manifest.sealed
    assert {frame.kind for frame in frames} == set(KINDS.values())
    assert {frame.location.twin for frame in frames} == {False, True}
    assert {frame.payload[0] for frame in frames if frame.kind == "log"} == {0, 1}


def test_every_kind_of_record(frozen, histories):
    records = [record for history in histories for record in history.records.values()]
    later = ADDED_IN_FORMAT_2 if frozen.store.manifest.format == 1 else set()
    assert {record.operation[0] for record in records} == set(OPERATIONS) - later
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
    shared = [key for key, _, data, *_ in rows(frozen, "blobs") if packed.get(key) == data]
    unused = {"lost", "pages"} if frozen.store.manifest.format == 1 else {"chunks"}
    assert {packed.encoding(key) for key in shared} == set(ENCODINGS) - unused
    assert "\x01tokens" in frozen.store.heads
    assert b"\x01tokens" in [row[0] for row in rows(frozen, "heads")]


def test_format_2_has_every_optional_field(frozen_2):
    histories = [frozen_2.store.history(name) for name in frozen_2.store.heads]
    details = {name for h in histories for record in h.records.values() for name in record.details}
    assert details == {name for name, _ in DETAILS.values()}

    entries = [change.after for h in histories for seq in h.records for change in h.changes(seq)]
    fields = [entry.attributes.fields for entry in entries if entry and entry.attributes]
    assert {name for it in fields for name in it} == {name for name, _ in ENTRY_FIELDS.values()}
    assert {it.get("ignored") for it in fields} == {
        None,
        "original",
        "generated",
        "no longer saved",
    }


def test_format_2_has_every_reserved_namespace(frozen_2):
    reserved = {name[1:] for name in frozen_2.store.heads if name[0] == "\x01"}
    assert reserved == {"tokens", "settings", "deletions", "approvals:main"}
