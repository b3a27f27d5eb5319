"""Copies of a database that name one object store, and object stores that are not the right one."""

import os
import shutil
import subprocess

import pytest

from support.server import refused
from support.services import MARKER, output, sql

SIZE = 100_000


def objects_in(directory):
    return {path.name for path in directory.rglob("*") if path.is_file()} - {MARKER}


def discard(cairn, path):
    """Gives what `gc` said on stderr."""
    cairn.run("purge", path, "--yes")
    done = cairn.attempt("gc")
    assert done.returncode == 0, done.stderr.decode()
    return done.stderr.decode()


@pytest.fixture
def share(tmp_path):
    return tmp_path / "share"


@pytest.fixture
def production(cluster, primary, share):
    return cluster(url=primary.url, objects=share.as_uri())


def by_template(production, primary, instances):
    primary.sql("CREATE DATABASE branch TEMPLATE postgres")
    return production.reached(url=primary.url.removesuffix("postgres") + "branch", objects=False)


def by_renamed_dump(production, primary, instances):
    dump = output("pg_dump", "--schema", production.schema, primary.url)
    renamed = dump.replace(production.schema, "staging")
    subprocess.run(
        ["psql", "-Xq", "-o", os.devnull, primary.url], input=renamed.encode(), check=True
    )
    options = {"url": primary.url, "objects": False, "schema": "staging"}
    return type(production)(production.binary, production.scratch, **options)


def by_promotion(production, primary, instances):
    standby = instances.standby_of(primary).control("promote")
    return production.reached(url=standby.url, objects=False)


def by_disk_snapshot(production, primary, instances):
    """It even has the same port, as it would on another machine."""
    copy = instances.copy_of_disk(primary.stop())
    copy.port = primary.port
    copy.put("postgresql.auto.conf", "listen_addresses = '127.0.0.2'")
    primary.start()
    return production.reached(url=copy.start().url, address=f"127.0.0.2:{copy.port}", objects=False)


@pytest.mark.parametrize("copy_of", [by_template, by_renamed_dump, by_promotion, by_disk_snapshot])
def test_a_copy_and_its_original_delete_only_their_own(
    production, primary, instances, share, noise, copy_of
):
    before, after, copys = noise(SIZE), noise(SIZE), noise(SIZE)
    production.run("write", "before", stdin=before)
    copy = copy_of(production, primary, instances)
    production.run("write", "after", stdin=after)
    productions = objects_in(share)
    copy.run("write", "own", stdin=copys)
    discard(copy, "before")
    production.run("gc")
    assert production.files(share.parent) == {"/before": before, "/after": after}
    assert copy.run("cat", "own") == copys
    discard(copy, "own")
    assert objects_in(share) == productions
    discard(production, "after")
    assert len(objects_in(share)) == 1


def test_a_restart_keeps_ownership(production, primary, share, noise):
    production.run("write", "large", stdin=noise(SIZE))
    primary.stop().start()
    assert discard(production, "large") == ""
    assert objects_in(share) == set()


def test_a_new_primary_claims_the_old_ones_objects(production, primary, instances, share, noise):
    production.run("write", "large", stdin=noise(SIZE))
    successor = by_promotion(production, primary, instances)
    primary.stop()
    assert "cairn objects claim" in discard(successor, "large")
    successor.run("objects", "claim", status=2)
    assert successor.json("objects", "claim", "--yes") == {"url": share.as_uri(), "objects": 1}
    successor.run("gc")
    assert objects_in(share) == set()


def test_a_copy_moves_to_objects_of_its_own(production, primary, instances, share, noise):
    first, second, own = noise(SIZE), noise(SIZE), share.with_name("own")
    production.run("write", "first", stdin=first)
    production.run("write", "second", stdin=second)
    copy = by_template(production, primary, instances)
    moved = copy.json("objects", "move", own.as_uri())
    assert moved == {"url": own.as_uri(), "copied": 2, "missing": 0}
    discard(production, "first")
    assert copy.run("cat", "first") == first
    discard(copy, "first")
    assert objects_in(own) == objects_in(share) != set()

    assert copy.json("objects", "move", share.as_uri())["copied"] == 0
    discard(copy, "second")
    assert production.run("cat", "second") == second, "moving back gives no right to delete"


def test_running_servers_follow_a_move(cairn, ns, share, noise):
    earlier, later = noise(SIZE), noise(SIZE)
    ns.write("earlier", earlier)
    plain, in_s3 = cairn.reached(objects=False), cairn.objects()
    plain.run("objects", "move", "elsewhere", status=2)
    plain.run("objects", "move", share.as_uri())
    plain.run("--ns", ns.name, "write", "later", stdin=later)
    assert ns.read("later") == later
    ns.write("last", noise(SIZE))
    assert (len(objects_in(share)), cairn.objects()) == (3, in_s3)
    assert plain.run("--ns", ns.name, "cat", "earlier") == earlier
    plain.run("verify")


@pytest.mark.parametrize("has_objects", [True, False])
def test_an_unmounted_share_takes_no_write(cairn, cluster, serve, share, noise, has_objects):
    cairn.command = cluster(objects=share.as_uri()).command
    ns, content = serve().namespace("default"), noise(SIZE if has_objects else 10)
    ns.write("old", content)
    away = share.rename(share.with_name("away"))
    share.mkdir()
    assert "mounted" in refused(ns.file("PUT", "new", noise(SIZE)), 503, "unavailable")
    for command in [["gc"], ["cat", "old"], ["verify"]] if has_objects else [["gc"]]:
        done = cairn.attempt(*command)
        assert (done.returncode, b"mounted" in done.stderr) == (3, True), done
    assert list(share.iterdir()) == []
    away.rename(share)
    ns.write("new", noise(SIZE))
    assert cairn.run("cat", "old") == content


def test_a_missing_bucket_is_not_damage(cairn, noise):
    cairn.run("write", "large", stdin=noise(SIZE))
    sql(f"UPDATE {cairn.schema}.store SET objects = 's3://no-such-bucket/prefix'")
    for command in (["cat", "large"], ["verify"], ["repair"]):
        done = cairn.reached(objects=False).attempt("--json", *command)
        assert b'"unavailable"' in done.stdout + done.stderr, done


def test_a_share_is_found_again_at_another_path_or_given_up(cluster, share, noise):
    cairn, content, renamed = cluster(objects=share.as_uri()), noise(SIZE), share.with_name("new")
    cairn.run("write", "large", stdin=content)
    share.rename(renamed)
    cairn = cairn.reached(objects=False)
    cairn.run("objects", "move", share.with_name("mistyped").as_uri(), status=3)
    assert not share.with_name("mistyped").exists()
    assert cairn.json("objects", "move", renamed.as_uri())["copied"] == 0
    assert cairn.run("cat", "large") == content

    shutil.rmtree(renamed)
    assert b"1 object" in cairn.run("objects", "move", share.as_uri(), "--accept-loss", status=3)
    assert b"/large" in cairn.run("verify", status=3)
    cairn.run("write", "again", stdin=content)
    cairn.run("verify")


def test_the_objects_of_format_1_are_kept_until_they_are_claimed(cluster, released, share, noise):
    old, content = released(objects=share.as_uri()), noise(SIZE)
    old.run("write", "kept", stdin=content)
    old.run("write", "dropped", stdin=noise(SIZE))
    cairn = cluster(schema=old.schema, objects=False)
    away = share.rename(share.with_name("away"))
    assert b"mounted" in cairn.attempt("write", "new", stdin=noise(SIZE)).stderr
    away.rename(share)
    assert "cairn objects claim" in discard(cairn, "dropped")
    assert len(objects_in(share)) == 2
    cairn.run("objects", "claim", "--yes")
    cairn.run("gc")
    assert len(objects_in(share)) == 1
    assert cairn.run("cat", "kept") == content


def test_a_directory_has_no_objects(directory, share):
    assert b"PostgreSQL" in directory.attempt("objects", "move", share.as_uri()).stderr
