"""A namespace's records, and the state after each."""

import unicodedata
from typing import NamedTuple

from .encoding import decode
from .structures import CHANGE, ENTRY, NOTE, RECORD
from .trees import read_tree


class State(NamedTuple):
    files: dict
    notes: dict


def keys_of(path, entry):
    """Every key under which the files tree has this entry."""
    key = path + "/" if entry.kind == "directory" else path
    keys, parent = [key], "/"
    for name in path[1:].split("/"):
        if (normal := unicodedata.normalize("NFC", name)) != name:
            keys.append(f"~{parent}{normal}\0{path[len(parent) :]}")
        parent += name + "/"
    if entry.attributes and entry.attributes.artifact:
        keys.append("!" + path)
    return keys


class History:
    def __init__(self, blobs, records):
        self.blobs = blobs
        self.records = {seq: decode(RECORD, data) for seq, data in records.items()}
        assert all(record.seq == seq for seq, record in self.records.items())

    def changes(self, seq):
        kind, changes = self.records[seq].changes
        if kind == "list":
            return changes
        root, count = changes
        tree = read_tree(self.blobs, root, CHANGE)
        assert len(tree) == count and self.records[seq].state[0] == "saved"
        return list(tree.values())

    def files(self, saved):
        files = read_tree(self.blobs, saved.root, ENTRY)
        counted = [e for key, e in files.items() if key[0] == "/" and e.kind != "directory"]
        assert (saved.count, saved.bytes) == (len(counted), sum(e.size for e in counted))
        return files

    def state(self, seq):
        start, state = seq, State({}, {})
        while start and self.records[start].state[0] != "saved":
            start -= 1
        if start:
            _, saved = self.records[start].state
            state = State(self.files(saved.files), read_tree(self.blobs, saved.notes, NOTE))
        for later in range(start + 1, seq + 1):
            self.apply(later, state)
        return state

    def apply(self, seq, state):
        for change in self.changes(seq):
            if change.before:
                for key in keys_of(change.path, change.before):
                    assert state.files.pop(key) == change.before
            if change.after:
                state.files.update(dict.fromkeys(keys_of(change.path, change.after), change.after))
                state.notes.pop(change.path, None)
            else:
                state.notes[change.path] = ("gone", (seq, change.before.id, change.moved_to))
        for key, before, after in self.records[seq].notes:
            assert state.notes.pop(key, None) == before
            if after:
                state.notes[key] = after
