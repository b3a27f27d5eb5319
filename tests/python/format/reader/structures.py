"""The fields of each encoded structure, in order."""

from types import SimpleNamespace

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
    whole,
)


def head(stream):
    incarnation, rewrites, first = row(number, number, number)(stream)
    if first == 0:
        first, last, checksum = row(number, number, number)(stream)
    else:
        last, checksum = number(stream), None
    return SimpleNamespace(
        incarnation=incarnation, rewrites=rewrites, first=first, last=last, checksum=checksum
    )


def little_endian(size, signed=False):
    return lambda stream: int.from_bytes(fixed(size)(stream), "little", signed=signed)


POSITION = row(number, number)
LOCATION = fields(position=POSITION, size=number, twin=boolean)
HEAD = head
OPTIONAL_FIELDS = list_of(fields(tag=number, value=octets, contents=list_of(row(digest, number))))

SEALED = fields(number=number, footer_offset=number, footer_size=number)
PACKS = {"id": number, "generation": number, "sealed": list_of(SEALED), "open": number}
MANIFEST = {1: fields(**PACKS), 2: fields(features=list_of(text), **PACKS)}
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
ENTRY_FIELDS = {
    1: ("mode", number),
    2: ("ignored", names("original", "generated", "no longer saved")),
}


def by_name(found, meanings):
    """The values of optional fields. Unknown ones are passed over."""
    tags = [field.tag for field in found]
    assert tags == sorted(set(tags))
    known = [(*meanings[field.tag], field.value) for field in found if field.tag in meanings]
    return {name: whole(structure, value) for name, structure, value in known}


def attributes(stream):
    kind = names("none", "plain", "extended")(stream)
    if kind == "none":
        return None
    value = ATTRIBUTES(stream)
    value.fields = by_name(OPTIONAL_FIELDS(stream) if kind == "extended" else [], ENTRY_FIELDS)
    return value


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
    attributes=attributes,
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
STORED_NOTE = choice(**NOTES, extended=fields(note=option(choice(**NOTES)), fields=OPTIONAL_FIELDS))


def note(stream):
    """A base comes with the name that its optional field gives, or with None."""
    kind, value = STORED_NOTE(stream)
    optional = []
    if kind == "extended" and value.note:
        (kind, value), optional = value.note, value.fields
    if kind == "base":
        value.namespace = next((f.value.decode() for f in optional if f.tag == 1), None)
    return kind, value


NOTE = note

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
    "save": None,
}
GIT_OPERATION = names(
    *["commit", "checkout", "merge", "pull", "rebase"],
    *["reset", "stash", "cherry-pick", "revert", "other"],
)
GIT = fields(
    commit=option(text),
    branch=option(text),
    previous_branch=option(text),
    operation=option(GIT_OPERATION),
)
DETAILS = {
    1: ("message", text),
    2: ("command", text),
    3: ("exit_code", little_endian(4, signed=True)),
    4: ("took_back", fields(runs=list_of(row(number, number)), omitted=number, turn=option(text))),
    5: ("merged", text),
    16: ("origin", text),
    6: ("moves", list_of(row(text, text))),
    7: ("pruned_checksums", list_of(little_endian(4))),
    8: ("git", GIT),
    9: ("shared_by", list_of(fields(actor=text, turn=option(text)))),
    10: ("first_save", lambda stream: True),
    11: ("only_source", lambda stream: True),
    20: ("only_a_hunk", lambda stream: True),
}


def details(stream):
    return by_name(OPTIONAL_FIELDS(stream), DETAILS)


STEP = {
    "seq": number,
    "time": number,
    "operation": choice(**OPERATIONS),
    "actor": option(text),
    "turn": option(text),
    "id": fixed(8),
    "changes": choice(list=list_of(CHANGE), tree=row(digest, number)),
    "notes": list_of(row(text, option(NOTE), option(NOTE))),
    "undo_below": number,
    "redo_below": number,
    "state": choice(since=number, saved=fields(files=FILES, notes=option(digest))),
}


def record_of_format_1(stream):
    record = fields(**STEP)(stream)
    record.checksum, record.details = int.from_bytes(record.id, "little"), {}
    return record


RECORD = {1: record_of_format_1, 2: fields(**STEP, checksum=little_endian(8), details=details)}


def node(value):
    return choice(leaf=list_of(row(text, value)), branch=row(byte, list_of(row(text, digest))))
