"""Enough of a reader, after docs/format.md, to tell which kinds of thing a store holds."""

OPERATIONS = (
    *("write", "append", "edit", "rename", "copy", "delete", "mkdir", "touch", "import", "undo"),
    *("redo", "repair", "transaction", "finalize", "checkpoint", "delete_checkpoint", "begin_turn"),
    *("restore", "rewind", "revert", "fork", "merge", "prune", "expire", "index", "exec"),
    "offload",
)
NOTES = ("gone", "turn", "checkpoint", "base", "indexed", "receipt")
FRAME_HEADER = 17


def frames(pack):
    """Each frame's tag and payload."""
    offset = 0
    while pack[offset : offset + 2] == b"\xca\x1f":
        start = offset + FRAME_HEADER
        end = start + int.from_bytes(pack[offset + 3 : offset + 7], "little")
        yield pack[offset + 2], pack[start:end]
        offset = end
    assert not any(pack[offset:])


def rows(dump, table):
    lines = dump.split(f"COPY format_1.{table} ")[1].split("\n\\.\n")[0].splitlines()[1:]
    return [
        [bytes.fromhex(cell[3:]) if cell.startswith("\\\\x") else cell for cell in line.split("\t")]
        for line in lines
    ]


class Reader:
    def __init__(self, rest):
        self.rest = rest

    @classmethod
    def encoded(cls, data):
        assert data[0] == 1
        return cls(data[1:])

    def take(self, size):
        taken, self.rest = self.rest[:size], self.rest[size:]
        assert len(taken) == size
        return taken

    def number(self):
        (first,) = self.take(1)
        return first if first < 251 else int.from_bytes(self.take(2 << first - 251), "little")

    def numbers(self, count):
        return [self.number() for _ in range(count)]

    def text(self):
        return self.take(self.number()).decode()

    def hash(self):
        return self.take(32)

    def option(self, read):
        return read() if self.number() else None

    def list(self, *fields):
        return [[read() for read in fields] for _ in range(self.number())]

    def artifact(self):
        _status, _kind = self.number(), self.option(self.text)
        self.option(lambda: (self.number(), self.hash(), self.number()))

    def attributes(self):
        return self.option(self.text), self.option(self.text), self.option(self.artifact)

    def entry(self):
        return self.numbers(2), self.hash(), self.numbers(6), self.option(self.attributes)

    def change(self):
        optional = (self.entry, self.entry, self.text, self.text)
        return self.text(), [self.option(read) for read in optional], self.numbers(2)

    def files_root(self):
        root, _totals = self.option(self.hash), self.numbers(2)
        return root

    def kept(self):
        return self.numbers(3), self.text(), self.files_root()

    def note(self):
        kind = NOTES[self.number()]
        {
            "gone": lambda: (self.numbers(2), self.option(self.text)),
            "turn": self.number,
            "checkpoint": self.kept,
            "base": self.kept,
            "indexed": self.entry,
            "receipt": lambda: (self.number(), self.take(8), self.number()),
        }[kind]()
        return kind

    def record(self):
        _seq, _time, operation = self.number(), self.number(), OPERATIONS[self.number()]
        if operation in ("undo", "redo", "restore"):
            self.number()
        elif operation in ("checkpoint", "delete_checkpoint", "rewind"):
            self.text()
        _actor, _turn, _id = self.option(self.text), self.option(self.text), self.take(8)
        record = {"operation": operation, "changes": ("list", "tree")[self.number()]}
        if record["changes"] == "list":
            self.list(self.change)
        else:
            _root, _count = self.hash(), self.number()
        notes = self.list(self.text, *[lambda: self.option(self.note)] * 2)
        record["notes"] = [after for _, _, after in notes if after]
        _undo_below, _redo_below = self.numbers(2)
        record["state"] = ("since", "saved")[self.number()]
        if record["state"] == "since":
            self.number()
        else:
            record.update(files_root=self.files_root(), notes_root=self.option(self.hash))
        assert not self.rest
        return record
