"""Trees."""

from .encoding import decode
from .structures import node


def read_tree(blobs, root, value):
    """All of a tree, as a dictionary in key order."""

    def pairs(key, expected_height=None):
        kind, body = decode(node(value), blobs.node(key))
        height, items = (0, body) if kind == "leaf" else body
        assert expected_height in (None, height)
        if kind == "leaf":
            return items
        children = [pairs(child, height - 1) for _, child in items]
        assert [child[0][0] for child in children] == [first for first, _ in items]
        return [pair for child in children for pair in child]

    found = pairs(root) if root else []
    keys = [key.encode() for key, _ in found]
    assert keys == sorted(set(keys))
    return dict(found)
