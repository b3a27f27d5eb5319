"""The routes that prepare things for a reviewer."""

import json
from itertools import pairwise

import pytest

from support.approvals import CONFIG, ask, decide, question
from support.server import answer, ok, refused
from support.waiting import eventually, race

PLACE = ("from_start", "from_lines", "to_start", "to_lines")


def hunks(ns, path, **query):
    [file] = ok(ns.get("diff", path=path, **query))["files"]
    return [{"path": path, **{name: hunk[name] for name in PLACE}} for hunk in file["hunks"]]


def edited(rng, lines, label):
    """Replaces, adds and drops some lines. Each new line is unique."""
    for number, line in enumerate(lines):
        chance = rng.random()
        yield from [line] if chance > 0.15 else [f"{label} {number}\n"] * (chance > 0.05)
        yield from [f"{label} after {number}\n"] * (chance > 0.95)


@pytest.mark.parametrize("context", [0, 3])
def test_reverting_every_hunk_in_any_order_gives_the_old_file(ns, rng, context):
    old = [f"line {n}\r\n" for n in range(60)]
    ns.write("a", "".join(old) + "no ending")
    ns.write("a", "".join(edited(rng, old, "new")) + "another")
    found = hunks(ns, "/a", context=context)
    rng.shuffle(found)
    for hunk in found:
        ok(ns.post("revert", {"records": [2], "hunk": hunk}))
    assert ns.text("a") == "".join(old) + "no ending"


def test_a_turns_hunk_leaves_others_work_and_follows_a_rename(cairn, ns):
    def text(**lines):
        return "".join(f"{lines.get(f'l{n}', n)}\n" for n in range(40))

    ns.write("a", text())
    ns.write("a", text(l1="one"), turn="t")
    ns.write("a", text(l1="one", l15="ann"), actor="ann")
    ns.write("a", text(l1="one", l15="ann", l30="thirty"), turn="t")
    first, second = hunks(ns, "/a", turn="t")
    ok(ns.post("rename", {"from": "a", "to": "b"}))
    ok(ns.post("revert", {"of_turn": "t", "hunk": second}))
    assert ns.files() == {"b": text(l1="one", l15="ann").encode()}

    def mark():
        return ok(ns.get("turns"))["turns"][0]["taken_back_by"]

    assert mark() == {"seq": 6, "partly": True}
    ok(ns.post("undo"))
    assert mark() is None

    requests = [{"of_turn": "t", "hunk": hunk} for hunk in (first, second)]
    race(2, lambda number: ok(ns.post("revert", requests[number])))
    cairn.run("gc")
    cairn.run("verify")
    assert ns.files() == {"b": text(l15="ann").encode()}


def test_a_hunk_takes_back_no_part_of_a_rename(ns):
    ns.write("a", "one\n")
    ns.write("a", "two\n", turn="t")
    ok(ns.post("rename", {"from": "a", "to": "b"}, turn="t"))
    hunk = {"path": "b", **dict.fromkeys(PLACE, 1)}
    record = ok(ns.post("revert", {"of_turn": "t", "hunk": hunk}))["record"]
    assert (record["took_back"]["steps"], ns.text("b")) == ([{"start": 2, "end": 2}], "one\n")


def test_a_hunk_that_cannot_be_reverted_changes_nothing(ns):
    for content in ["one\n", "two\n", "three\n", "é\n".encode("utf-16"), "e\n".encode("utf-16")]:
        ns.write("a", content)
    hunk = {"path": "a", **dict.fromkeys(PLACE, 1)}
    for body, status, words in [
        ({"records": [2]}, 409, "overlap"),
        ({"records": [1]}, 400, "as a whole"),
        ({"records": [5]}, 400, "UTF-16"),
        ({"records": [2], "paths": ["a"]}, 400, "not both"),
        ({"records": [2], "hunk": {**hunk, "path": "b"}}, 404, "'/b'"),
        ({"records": [2], "hunk": {**hunk, "to_start": 0}}, 400, "outside"),
        ({"records": [2], "hunk": {**hunk, "from_lines": 2**64 - 1}}, 400, "outside"),
    ]:
        assert words in refused(ns.post("revert", {"hunk": hunk, **body}), status)
    assert ns.head() == 5


def test_pages_of_a_diff_hold_each_line_once_under_its_number(ns, rng):
    old = [f"line {n}\n" for n in range(200)]
    new = [f"top {n}\n" for n in range(30)] + list(edited(rng, old[20:], "new"))
    ns.write("a", "".join(old))
    ns.write("a", "".join(new))
    rows, kinds = [0], []
    while rows[-1] is not None:
        [file] = ok(ns.get("diff", first_row=rows[-1], max_lines=7))["files"]
        for hunk in file["hunks"]:
            for text, other, start in [(old, "add", "from_start"), (new, "remove", "to_start")]:
                side = [line["text"] + "\n" for line in hunk["lines"] if line["kind"] != other]
                assert side == text[hunk[start] - 1 :][: len(side)]
            kinds += [line["kind"] for line in hunk["lines"]]
        rows.append(file.get("next_row"))
    assert kinds[:6] == ["remove"] * 3 + ["add"] * 3
    assert (kinds.count("add"), kinds.count("remove")) == (file["added"], file["removed"])
    assert all(earlier < later for earlier, later in pairwise(rows[:-1]))


def test_an_overview_counts_only_its_page_when_the_diff_is_large(ns):
    for count, lines in [(30, {"added": 60, "removed": 0}), (2001, None)]:
        paths = [f"/{count}/{'ab'[n % 3 > 0]}/{n:04}" for n in range(count)]
        operations = [{"op": "write", "path": path, "text": "x\ny\n"} for path in paths]
        seq = ok(ns.post("batch", {"operations": operations}))["record"]["seq"]
        found = ok(ns.get("changes", records=json.dumps([seq]), offset=20, limit=2))
        assert (found["total"], found["kinds"], found["lines"]) == (count, {"added": count}, lines)
        listed = [(file["change"]["path"], file["added"]) for file in found["files"]]
        assert listed == [(path, 2) for path in sorted(paths)[20:22]]
        assert found["folders"][0] == {"path": f"/{count}/b", "files": count * 2 // 3}


def test_activity_keeps_to_the_scope_and_ignores_case_and_spelling(server):
    server.namespace("secret").write("a", "text")
    ok(server.namespace("secret").post("fork", {"namespace": "team/Cafe\u0301"}))
    token = server.mint("team/*")
    [found] = ok(server.get("/v1/activity", token, contains="CAFÉ"))["namespaces"]
    assert (found["name"], found["source"]) == ("team/Cafe\u0301", None)
    assert ok(server.get("/v1/activity", token, fork_of="secret"))["total"] == 0
    assert ok(server.get("/v1/activity", fork_of="secret"))["total"] == 1


def test_a_purge_changes_the_generation_and_leaves_no_name(ns):
    ns.write("kept", "text")
    before = ok(ns.get("head"))
    ns.write("secret", "text")
    ok(ns.file("DELETE", "secret"))
    assert ok(ns.get("head")) == {**before, "head": 3}
    assert [file["gone"] for file in ok(ns.get("names", contains="SECR"))["files"]] == [True]
    ok(ns.post("purge", {"path": "secret"}))
    assert ok(ns.get("head"))["generation"] != before["generation"]
    assert ok(ns.get("names", contains="secr"))["total"] == 0


def test_colours_count_utf_16_and_know_what_came_before(ns):
    ns.write("a.css", "/* one\n\U0001f600 */ \n")
    assert ok(ns.get("highlight", path="a.css", offset=1))["lines"] == [[[5, "comment"], [2, ""]]]
    ns.write("unknown.kind", "text\n")
    assert ok(ns.get("highlight", path="unknown.kind"))["lines"] == []


def test_an_outcome_says_that_the_call_asked_again_and_stays_in_its_namespace(serve):
    server = serve(config=CONFIG)
    ns = server.namespace("team")

    def state(approval, space=ns):
        return ok(space.get(f"outcomes/{approval['outcome_id']}"))["state"]

    with ask(ns) as call:
        first = question(ns)
        assert state(first) == "unknown"
        ns.write("a.md", "written meanwhile\n")
        ok(decide(ns, first, True))
        eventually(lambda: state(first) == "asked_again")
        second = question(ns)
        ok(decide(ns, second, True))
        ok(answer(call))
    assert (state(second), state(second, server.namespace("other"))) == ("done", "unknown")
