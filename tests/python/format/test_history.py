"""The reader finds in the packs what the binary shows."""

import json

from blake3 import blake3

from support.frozen import EDIT, assert_holds, serving

from . import view
from .reader.blobs import ENCODINGS
from .reader.encoding import decode
from .reader.store import Store
from .reader.structures import DETAILS, RECEIPT


def latest(store, namespace):
    return store.history(namespace).state(store.heads[namespace].last)


def test_every_record_and_the_files_after_it(frozen_1, frozen_2, fresh):
    assert_holds(view.namespaces(frozen_1.store), frozen_1.shown["namespaces"])
    # Later programs also show things that they work out, and that are not stored.
    for sample in (frozen_2, fresh):
        assert_holds(sample.shown["namespaces"], view.namespaces(sample.store))


def test_the_history_has_every_detail(fresh):
    histories = [fresh.store.history(name) for name in fresh.store.heads]
    found = {name for h in histories for record in h.records.values() for name in record.details}
    assert found == {name for name, _ in DETAILS.values()}


def test_the_history_uses_every_encoding_and_both_kinds_of_pack(sample):
    store, history = sample.store, sample.store.history("main")
    entries = [change.after for seq in history.records for change in history.changes(seq)]
    keys = [entry.hash for entry in entries if entry and entry.kind == "file"]
    unused = {"lost", "pages" if store.manifest.format == 1 else "chunks"}
    assert {store.blobs.encoding(key) for key in keys} == set(ENCODINGS) - unused
    assert store.manifest.sealed
    assert "log" in {frame.kind for frame in store.packs[store.manifest.open]}


def test_a_replay_gives_the_trees_that_were_saved(frozen_1, frozen_2, fresh):
    compared, stores = set(), (frozen_1.store, frozen_2.store, fresh.store)
    for history in (store.history(name) for store in stores for name in store.heads):
        for seq, record in history.records.items():
            if record.state[0] == "saved" and seq - 1 in history.records:
                state = history.state(seq - 1)
                history.apply(seq, state)
                assert state == history.state(seq)
                compared |= {key[0] for key in state.files}
                compared |= {kind for kind, _ in state.notes.values()}
    assert compared == {*"/~!", "gone", "turn", "checkpoint", "base", "indexed", "request"}


def test_notes(sample):
    store, history = sample.store, sample.store.history("main")
    notes = latest(store, "main").notes
    first_of_turn = {record.turn: seq for seq, record in reversed(history.records.items())}
    turns = {key: seq for key, (kind, seq) in notes.items() if kind == "turn"}
    starts = {key: seq for key, seq in turns.items() if key.startswith("turn:")}
    assert starts == {f"turn:{turn}": seq for turn, seq in first_of_turn.items() if turn} != {}

    _, text = notes["indexed:/memo"]
    assert store.blobs.content(text.hash) == b"basalt columns"

    _, base = notes[f"base:{store.heads['branch'].incarnation:016x}"]
    assert history.records[base.noted].operation[0] == "merge"
    assert store.manifest.format == 1 or base.namespace == "branch"
    assert history.files(base.files) == store.history("branch").state(base.seq).files

    _, receipt = notes["request:frozen-key"]
    request = f"POST /v1/namespaces/main/edit? fixture\0{json.dumps(EDIT)}"
    assert receipt.hash == blake3(request.encode()).digest(8)
    assert (history.records[receipt.seq].operation[0], receipt.replaced) == ("edit", 1)


def test_tokens(sample):
    name = blake3(sample.token.encode()).hexdigest()
    entry = latest(sample.store, "\x01tokens").files[f"/{name}"]
    grant = json.loads(sample.store.blobs.content(entry.hash))
    shown = [token for token in sample.shown["tokens"] if token["name"] == "fixture"]
    assert [grant] == shown and grant["id"] == name[:12]
    of_format_1 = ["id", "name", "scope", "read_only", "agent", "created", "expires"]
    added = ["rights", "admin", "bound", "maker"] if sample.store.manifest.format > 1 else []
    assert list(grant) == of_format_1 + added


def test_a_backups_receipt(cairn, tmp_path):
    cairn.run("write", "/a", stdin=b"a")
    cairn.run("backup", tmp_path / "copy")
    source, copy = Store(tmp_path / "store"), Store(tmp_path / "copy")
    key = blake3(b"default", derive_key_context="cairn backup receipt").digest()
    receipt = vars(decode(RECEIPT, copy.blobs[key]))
    head = copy.heads["default"]
    assert receipt == {"source": source.manifest.id, "rewrites": 0, "head": head, "whole": True}


def test_a_store_whose_writer_is_running(cairn, tmp_path):
    token = cairn.json("token", "create", "--scope", "*")["token"]
    with serving(cairn, token) as send:
        for n in range(20):
            write = {"op": "write", "path": "count", "text": str(n)}
            send("main/batch", {"operations": [write]})
        assert (tmp_path / "store/packs/00000001.pack").read_bytes().endswith(bytes(1024))
        store = Store(tmp_path / "store")
    assert store.blobs.content(latest(store, "main").files["/count"].hash) == b"19"
