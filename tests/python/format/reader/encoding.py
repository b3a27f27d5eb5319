"""The types of "Encoding". Each is a function that takes its value from a stream."""

from io import BytesIO
from types import SimpleNamespace

VERSION = 1


def fixed(size):
    def read(stream):
        data = stream.read(size)
        assert len(data) == size, "cut short"
        return data

    return read


def byte(stream):
    return fixed(1)(stream)[0]


def number(stream):
    first = byte(stream)
    if first < 251:
        return first
    return int.from_bytes(fixed({251: 2, 252: 4, 253: 8}[first])(stream), "little")


def boolean(stream):
    return (False, True)[byte(stream)]


def octets(stream):
    return fixed(number(stream))(stream)


def text(stream):
    return octets(stream).decode()


def path(stream):
    value = text(stream)
    assert value.startswith("/"), value
    return value


digest = fixed(32)


def option(item):
    return lambda stream: item(stream) if boolean(stream) else None


def row(*items):
    return lambda stream: tuple(item(stream) for item in items)


def list_of(item):
    return lambda stream: [item(stream) for _ in range(number(stream))]


def fields(**items):
    return lambda stream: SimpleNamespace(**{name: item(stream) for name, item in items.items()})


def choice(**variants):
    """Gives the variant's name and its value. A variant with no fields is None."""

    def read(stream):
        name, item = list(variants.items())[number(stream)]
        return name, item and item(stream)

    return read


def names(*variants):
    """A choice in which no variant has fields."""
    return lambda stream: variants[number(stream)]


def whole(structure, data):
    """Reads a structure that has no version byte."""
    stream = BytesIO(data)
    value = structure(stream)
    assert not stream.read(), "bytes are left over"
    return value


def decode(structure, data):
    """A structure whose layout has changed is a dictionary of layouts by format."""
    layouts = structure if isinstance(structure, dict) else {VERSION: structure}
    assert data[0] in layouts, "another format"
    return whole(layouts[data[0]], data[1:])
