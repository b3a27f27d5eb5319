"""A store: its blobs, and each namespace's log."""

from .blobs import Blobs
from .history import History
from .manifest import read_manifest
from .packs import frames, unpack
from .structures import LOG


class Store:
    def __init__(self, directory):
        self.manifest = read_manifest(directory)
        numbers = [*(pack.number for pack in self.manifest.sealed), self.manifest.open]
        self.packs = {pack: list(frames(directory, self.manifest.id, pack)) for pack in numbers}
        self.blobs, self.heads, self.records = Blobs(), {}, {}
        for pack in self.packs.values():
            for frame in pack:
                if frame.kind == "blob":
                    self.blobs[frame.payload[:32]] = frame.payload[32:]
                elif frame.kind == "log":
                    self.commit(unpack(LOG, frame.payload))

    def commit(self, log):
        if log.head:
            self.heads[log.namespace] = log.head
        else:
            self.heads.pop(log.namespace, None)
        for seq, record in log.records:
            self.records[log.head.incarnation, seq] = record

    def history(self, namespace):
        head = self.heads[namespace]
        kept = range(head.first, head.last + 1)
        return History(self.blobs, {seq: self.records[head.incarnation, seq] for seq in kept})
