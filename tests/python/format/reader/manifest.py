"""The manifest, and the envelope that holds it."""

import struct

from xxhash import xxh3_64_intdigest

from .encoding import decode
from .structures import MANIFEST

ENVELOPE = struct.Struct("<8sQQ")


def unwrap(envelope):
    magic, size, check = ENVELOPE.unpack_from(envelope)
    body = envelope[ENVELOPE.size :][:size]
    assert (magic, size, check) == (b"cairnfs\n", len(body), xxh3_64_intdigest(body))
    return body


def read_manifest(directory):
    data = (directory / "manifest").read_bytes()
    half = len(data) // 2
    assert data[:half] == data[half:]
    body = unwrap(data[:half])
    manifest = decode(MANIFEST, body)
    manifest.format = body[0]
    assert manifest.format == 1 or not manifest.features, "a required feature"
    return manifest
