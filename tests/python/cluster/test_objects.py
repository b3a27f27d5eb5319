"""Large content in the object store."""

from support.services import s3

SIZE = 5 << 20
PAGE = 1000


def test_large_content_goes_to_s3_until_nothing_uses_it(cairn, noise):
    cairn.run("write", "small", stdin=b"in the database")
    assert cairn.objects() == {}
    kept, dropped = noise(SIZE), noise(SIZE)
    cairn.run("write", "large", stdin=kept)
    objects = cairn.objects()
    assert 0.95 * SIZE < sum(objects.values()) < 1.05 * SIZE
    cairn.run("--ns", "scratch", "write", "large", stdin=dropped)
    cairn.run("namespace", "delete", "scratch", "--yes")
    cairn.run("gc", "--dry-run")
    assert cairn.object_bytes() > 1.9 * SIZE
    cairn.run("gc")
    assert cairn.objects() == objects
    assert cairn.run("cat", "large") == kept


def test_objects_that_are_added_later_take_the_blobs_at_gc(cluster, noise):
    alone, content = cluster(objects=False), noise(SIZE)
    alone.run("write", "large", stdin=content)
    assert alone.objects() == {}
    alone.reached(objects=True).run("gc")
    assert alone.object_bytes() > 0.95 * SIZE
    assert alone.run("cat", "large") == content, "the store remembers its object store"
    alone.run("verify")


def test_gc_reads_every_page_of_a_listing(cairn, tmp_path, noise):
    (tmp_path / "tree").mkdir()
    for number in range(PAGE + 100):
        (tmp_path / f"tree/{number}").write_bytes(noise(33 << 10))
    cairn.run("write", "kept", stdin=noise(100_000))
    kept = cairn.objects()
    cairn.run("--ns", "scratch", "import", tmp_path / "tree")
    assert len(cairn.objects()) > PAGE + 100
    cairn.run("namespace", "delete", "scratch", "--yes")
    cairn.run("gc")
    assert cairn.objects() == kept
    cairn.run("verify")


def test_a_lost_object_is_reported_and_healed_by_writing_it_again(cairn, noise):
    content = noise(100_000)
    cairn.run("write", "large", stdin=content)
    [key] = cairn.objects()
    s3(f"/{key}", "-X", "DELETE")
    assert cairn.run("cat", "large", status=3) == b""
    assert b"/large" in cairn.run("verify", status=3)
    cairn.run("write", "again", stdin=content)
    assert cairn.run("cat", "large") == content
    cairn.run("verify")


def test_gc_spares_what_is_not_its_own(cairn, cluster, noise):
    neighbour, content = cluster(objects=cairn.url.partition("objects=")[2]), noise(100_000)
    neighbour.run("write", "large", stdin=content)
    s3(f"/{cairn.schema}/notes.txt", "-X", "PUT", "-d", "someone else's")
    objects = cairn.objects()
    cairn.run("write", "small", stdin=b"x")
    cairn.run("gc")
    assert cairn.objects() == objects
    assert neighbour.run("cat", "large") == content
