"""Blobs, in each encoding."""

import struct

import zstandard
from blake3 import blake3

from .encoding import VERSION

ENCODINGS = ("raw", "zstd", "delta", "chunks", "lost", "pages")
DELTA = struct.Struct("<32sHII")
CHUNK = struct.Struct("<32sI")
PAGE_MARK = b"cairn chunk list\0"
SMALLEST_SUBTREE = 16 << 10


def checked(key, body):
    assert blake3(body[32:], key=key).digest() == body[:32]
    return body[32:]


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
                return self.joined(checked(key, body))
            case "pages":
                return self.paged(checked(key, body))

    def patched(self, body):
        base_key, _generation, start, end = DELTA.unpack_from(body)
        base = self.content(base_key)
        stop = len(base) - end
        prefix = zstandard.ZstdCompressionDict(base[start:stop], zstandard.DICT_TYPE_RAWCONTENT)
        middle = zstandard.ZstdDecompressor(prefix).decompress(body[DELTA.size :])
        return base[:start] + middle + base[stop:]

    def paged(self, body):
        size = int.from_bytes(body[:8], "little")
        pages = [self.content(page) for (page,) in struct.iter_unpack("32s", body[8:])]
        assert all(page.startswith(PAGE_MARK) for page in pages)
        held = b"".join(page.removeprefix(PAGE_MARK) for page in pages)
        subtrees = ((size - 1) // SMALLEST_SUBTREE).bit_count()
        data = self.joined(held[: -32 * subtrees])
        assert len(data) == size
        return data

    def joined(self, listed):
        chunks = [(self.content(chunk), size) for chunk, size in CHUNK.iter_unpack(listed)]
        assert all(len(chunk) == size for chunk, size in chunks)
        return b"".join(chunk for chunk, _ in chunks)
