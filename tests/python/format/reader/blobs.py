"""Blobs, in each encoding."""

import struct

import zstandard
from blake3 import blake3

from .encoding import VERSION

ENCODINGS = ("raw", "zstd", "delta", "chunks")
DELTA = struct.Struct("<32sHII")
CHUNK = struct.Struct("<32sI")


class Blobs(dict):
    """Stored bytes by key."""

    def encoding(self, key):
        assert self[key][0] == VERSION
        return ENCODINGS[self[key][1]]

    def content(self, key):
        data = self.decoded(key)
        assert blake3(data).digest() == key
        return data

    def node(self, key):
        assert self.encoding(key) in ("raw", "zstd")
        data = self.decoded(key)
        assert blake3(data, derive_key_context="cairn tree node").digest() == key
        return data

    def decoded(self, key):
        body = self[key][2:]
        match self.encoding(key):
            case "raw":
                return body
            case "zstd":
                return zstandard.decompress(body)
            case "delta":
                return self.patched(body)
            case "chunks":
                return self.joined(key, body)

    def patched(self, body):
        base_key, _generation, start, end = DELTA.unpack_from(body)
        base = self.content(base_key)
        stop = len(base) - end
        prefix = zstandard.ZstdCompressionDict(base[start:stop], zstandard.DICT_TYPE_RAWCONTENT)
        middle = zstandard.ZstdDecompressor(prefix).decompress(body[DELTA.size :])
        return base[:start] + middle + base[stop:]

    def joined(self, key, body):
        check, listed = body[:32], body[32:]
        assert blake3(listed, key=key).digest() == check
        chunks = [(self.content(chunk), size) for chunk, size in CHUNK.iter_unpack(listed)]
        assert all(len(chunk) == size for chunk, size in chunks)
        return b"".join(chunk for chunk, _ in chunks)
