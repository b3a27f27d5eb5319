"""A pack's frames."""

import struct
from types import SimpleNamespace
from typing import NamedTuple

import zstandard
from xxhash import xxh3_64_intdigest

from .encoding import decode

HEADER = struct.Struct("<2sBIHQ")
KINDS = {1: "blob", 2: "log", 3: "mark", 4: "footer"}
FIRST_TWIN, SECOND_TWIN = 0x10, 0x20


class Frame(NamedTuple):
    kind: str
    location: SimpleNamespace
    payload: bytes


def frames(directory, store_id, pack):
    """Each frame in order, and twins once."""
    data = (directory / f"packs/{pack:08}.pack").read_bytes()
    offset, first_twin = 0, None
    while data[offset : offset + 2] == b"\xca\x1f":
        _, tag, size, low_bits, check = HEADER.unpack_from(data, offset)
        end = offset + HEADER.size + size
        payload = data[end - size : end]
        seed = xxh3_64_intdigest(struct.pack("<IQBI", pack, offset, tag, size), store_id)
        assert (low_bits, check) == (seed & 0xFFFF, xxh3_64_intdigest(payload, seed)), "unsound"
        assert first_twin == (payload if tag & SECOND_TWIN else None)
        first_twin = payload if tag & FIRST_TWIN else None
        if not tag & SECOND_TWIN:
            twin = bool(tag & FIRST_TWIN)
            location = SimpleNamespace(position=(pack, offset), size=size, twin=twin)
            yield Frame(KINDS[tag & 0x0F], location, payload)
        offset = end
    assert not any(data[offset:]), "unsound"


def unpack(structure, payload):
    """The structure in a log or footer frame."""
    expand = (bytes, zstandard.decompress)[payload[0]]
    return decode(structure, expand(payload[1:]))
