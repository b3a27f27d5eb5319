"""What a store made from the fixtures in tests/fixtures/format-1 must hold and do."""

import json

from support import REPOSITORY
from support.frozen import KEYED_EDIT, assert_holds, assert_sound, observe, serving

FIXTURES = REPOSITORY / "tests/fixtures/format-1"


def expected():
    return json.loads((FIXTURES / "expected.json").read_text())


def check_history(cairn):
    assert_holds(observe(cairn), expected()["store"])
    assert_sound(cairn)


def check_work_goes_on(cairn):
    """Undoes a step, and then relies on each kind of note."""

    def main(*args, **options):
        return cairn.run("--ns", "main", *args, **options)

    assert main("cat", "/notes.txt") == b"first\n2nd\n3rd\nlast\n"
    main("undo")
    assert main("cat", "/notes.txt") == b"first\n2nd\n3rd\n"

    with serving(cairn, expected()["token"]) as send:
        assert send(*KEYED_EDIT)["replayed"]
        assert [hit["path"] for hit in send("main/search?query=basalt")["hits"]] == ["/memo"]

    cairn.run("--ns", "wide", "undo", "/gone.txt")
    assert cairn.run("--ns", "wide", "cat", "/gone.txt") == b"deleted\n"

    # Against any older base than that of the last merge, this would conflict.
    cairn.run("--ns", "branch", "write", "/branch.txt", stdin=b"again\n")
    main("merge", "branch")
    assert main("cat", "/branch.txt") == b"again\n"

    main("rewind", "turn-2")
    assert main("cat", "/notes.txt") == b"first\n2nd\nthird\n"
    assert cairn.run("--ns", "pruned", "cat", "/count.txt", "--at", "early") == b"1\n"
    assert_sound(cairn)
