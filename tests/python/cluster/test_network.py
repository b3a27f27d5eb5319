"""What passes between Cairn and PostgreSQL, and what happens when some of it is lost."""

import pytest

from support.server import ok

from .proxy import Proxy, is_commit


@pytest.fixture
def proxy():
    with Proxy() as proxy:
        yield proxy
        proxy.shutdown()


@pytest.fixture
def direct(cluster):
    return cluster()


@pytest.fixture
def cairn(direct, proxy):
    return direct.reached(address=proxy.address, sslmode="disable")


@pytest.mark.parametrize("losses", ["answer", "request", "answer answer", "request answer request"])
@pytest.mark.parametrize("earlier", [b"", b"earlier\n"], ids=["first", "later"])
def test_a_commit_that_is_cut_off_is_applied_once(cairn, direct, proxy, losses, earlier):
    direct.run("--ns", "default" if earlier else "other", "write", "a", stdin=earlier)
    proxy.to_lose = losses.split()
    cairn.run("append", "a", stdin=b"once\n")
    assert proxy.to_lose == []
    assert direct.run("cat", "a") == earlier + b"once\n"
    assert len(direct.json("log")) == 1 + bool(earlier)


def test_a_lost_answer_is_settled_after_another_writer_went_on(cairn, direct, proxy):
    direct.run("write", "a", stdin=b"first\n")
    proxy.to_lose = ["answer"]
    proxy.meanwhile = lambda: direct.run("append", "a", stdin=b"other\n")
    cairn.run("append", "a", stdin=b"once\n")
    assert direct.run("cat", "a") == b"first\nonce\nother\n"


def test_a_lost_answer_keeps_the_objects_of_its_commit(cairn, direct, proxy, noise):
    content = noise(2 << 20)
    proxy.to_lose = ["answer"]
    cairn.run("append", "large", stdin=content)
    assert proxy.to_lose == []
    direct.run("gc")
    assert direct.run("cat", "large") == content
    direct.run("verify")


def round_trips(proxy, action):
    """Those that a caller waits for: notices and leases are reported in the background."""
    proxy.round_trips.clear()
    action()
    return [statement for statement in proxy.round_trips if "report(" not in statement]


def fewest(proxy, action):
    """A connection's first use of a statement also prepares it."""
    return min((round_trips(proxy, lambda n=n: action(n)) for n in range(8)), key=len)


def test_a_warm_write_takes_one_round_trip_and_an_edit_two(ns, proxy):
    ns.write("text", "".join(f"line {number};\n" for number in range(500)))
    write = fewest(proxy, lambda n: ns.write(f"file{n}", f"content {n}"))
    assert [is_commit(statement) for statement in write] == [True], write

    def edit(number):
        edits = [{"find": f"line {number};", "replace": "edited"}]
        ok(ns.post("edit", {"path": "text", "edits": edits}))

    trips = fewest(proxy, edit)
    assert len(trips) <= 2, trips


def test_an_import_and_a_grep_batch_their_blobs(cairn, direct, proxy, tmp_path):
    files = 1000
    for number in range(files):
        path = tmp_path / f"tree/{number % 20}/{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"needle {number}\n")
    direct.run("--ns", "other", "write", "a")
    found = []
    importing = round_trips(proxy, lambda: cairn.run("import", tmp_path / "tree"))
    grepping = round_trips(proxy, lambda: found.extend(cairn.run("grep", "needle").splitlines()))
    print(f"round trips for {files} files: import {len(importing)}, cold grep {len(grepping)}")
    assert len(found) == files
    assert len(importing) < files / 10, importing
    assert len(grepping) < files / 10, grepping


def test_jobs_over_the_store_batch_their_blobs(cairn, direct, proxy, tmp_path):
    files = 400
    (tmp_path / "tree").mkdir()
    for number in range(files):
        (tmp_path / f"tree/{number}.txt").write_text(f"text {number}\n")
    direct.run("import", tmp_path / "tree")
    for job in (["verify"], ["backup", tmp_path / "copy"], ["gc"]):
        trips = round_trips(proxy, lambda job=job: cairn.run(*job))
        print(f"round trips for {files} files: {job[0]} {len(trips)}")
        assert len(trips) < files / 5, trips


def test_a_busy_server_prepares_its_commits(ns, proxy):
    for number in range(100):
        ns.write("a", f"content {number}")
    proxy.parsed.clear()
    for number in range(100):
        ns.write("a", f"more {number}")
    # Each of the pool's connections prepares it once. Which ones get a write is chance.
    assert sum(map(is_commit, proxy.parsed)) <= 16


def test_a_lost_answer_is_never_repeated_once_its_record_is_pruned(cairn, direct, proxy):
    def write_and_prune():
        for name in "bc":
            direct.run("write", name, stdin=b"other")
        direct.run("prune", "--keep-last", "1")

    direct.run("write", "a", stdin=b"first\n")
    proxy.to_lose, proxy.meanwhile = ["answer"], write_and_prune
    cairn.run("append", "a", stdin=b"once\n", status=3)
    assert direct.run("cat", "a") == b"first\nonce\n"
