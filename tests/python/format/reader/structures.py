"""The fields of each encoded structure, in order."""

from .encoding import (
    boolean,
    byte,
    choice,
    digest,
    fields,
    fixed,
    list_of,
    names,
    number,
    octets,
    option,
    path,
    row,
    text,
)

POSITION = row(number, number)
LOCATION = fields(position=POSITION, size=number, twin=boolean)
HEAD = fields(incarnation=number, rewrites=number, first=number, last=number)

SEALED = fields(number=number, footer_offset=number, footer_size=number)
MANIFEST = fields(id=number, generation=number, sealed=list_of(SEALED), open=number)
LOG = fields(namespace=text, head=option(HEAD), records=list_of(row(number, octets)))
FOOTER = list_of(
    choice(
        blob=row(LOCATION, digest),
        log=row(LOCATION, text, option(HEAD), list_of(number)),
        loss=POSITION,
    )
)
PROGRESS = fields(id=number, generation=number, position=POSITION)
MARKER = fields(
    progress=PROGRESS,
    fingerprint=option(number),
    heads=list_of(row(text, option(row(HEAD, POSITION)))),
    records=list_of(row(row(number, number), LOCATION)),
    blobs=list_of(row(digest, LOCATION)),
)
RECEIPT = fields(source=number, rewrites=number, head=HEAD, whole=boolean)

PIN = fields(edition=number, hash=digest, size=number)
ARTIFACT = fields(status=names("draft", "final"), kind=option(text), pin=option(PIN))
ATTRIBUTES = fields(mime_type=option(text), metadata=option(text), artifact=option(ARTIFACT))
ENTRY = fields(
    kind=names("file", "directory", "symlink"),
    id=number,
    hash=digest,
    size=number,
    executable=boolean,
    created=number,
    modified=number,
    version=number,
    edition=number,
    attributes=option(ATTRIBUTES),
)
CHANGE = fields(
    path=path,
    before=option(ENTRY),
    after=option(ENTRY),
    moved_from=option(path),
    moved_to=option(path),
    previous=number,
    reverses=number,
)

FILES = fields(root=option(digest), count=number, bytes=number)
KEPT = fields(seq=number, noted=number, time=number, path=path, files=FILES)
NOTES = {
    "gone": row(number, number, option(path)),
    "turn": number,
    "checkpoint": KEPT,
    "base": KEPT,
    "indexed": ENTRY,
    "request": fields(seq=number, hash=fixed(8), replaced=number),
}
NOTE = choice(**NOTES)

OPERATIONS = {
    **dict.fromkeys(["write", "append", "edit", "rename", "copy", "delete", "mkdir", "touch"]),
    "import": None,
    "undo": number,
    "redo": number,
    **dict.fromkeys(["repair", "transaction", "finalize"]),
    "checkpoint": text,
    "delete_checkpoint": text,
    "begin_turn": None,
    "restore": number,
    "rewind": text,
    **dict.fromkeys(["revert", "fork", "merge", "prune", "expire", "index", "exec", "offload"]),
}
RECORD = fields(
    seq=number,
    time=number,
    operation=choice(**OPERATIONS),
    actor=option(text),
    turn=option(text),
    id=fixed(8),
    changes=choice(list=list_of(CHANGE), tree=row(digest, number)),
    notes=list_of(row(text, option(NOTE), option(NOTE))),
    undo_below=number,
    redo_below=number,
    state=choice(since=number, saved=fields(files=FILES, notes=option(digest))),
)


def node(value):
    return choice(leaf=list_of(row(text, value)), branch=row(byte, list_of(row(text, digest))))
