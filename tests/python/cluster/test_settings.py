"""Roles and settings that a database's administrator may have chosen."""

import subprocess

import pytest

from support.services import database, sql
from support.waiting import eventually


@pytest.fixture
def role(cairn):
    """Makes a role with the name of the test's schema, and gives the store as that role sees it."""
    sql(f"CREATE ROLE {cairn.schema} LOGIN PASSWORD '{database().password}'")
    return cairn.reached(url=database().geturl().replace("//cairn:", f"//{cairn.schema}:"))


@pytest.mark.parametrize(
    ("format_", "is_read_only_by_default"), [(1, False), (2, False), (2, True)]
)
def test_a_read_only_role_reads(
    cairn, released, role, tmp_path, noise, format_, is_read_only_by_default
):
    content, name = noise(100_000), cairn.schema
    writer = released(schema=name) if format_ == 1 else cairn
    writer.run("write", "large", stdin=content)
    writer.run("write", "text", stdin=b"needle\n")
    sql(f"GRANT USAGE ON SCHEMA {name} TO {name}")
    sql(f"GRANT SELECT ON ALL TABLES IN SCHEMA {name} TO {name}")
    if is_read_only_by_default:
        sql(f"ALTER ROLE {name} SET default_transaction_read_only = on")
    else:
        assert b'"permission_denied"' in role.attempt("--json", "write", "a").stdout
    assert role.files(tmp_path) == {"/large": content, "/text": b"needle\n"}
    for command in (["cat", "large"], ["grep", "needle"], ["log"], ["diff"], ["verify"]):
        done = role.attempt(*command)
        assert (done.returncode, done.stderr) == (0, b""), command
    role.run("backup", tmp_path / "backup")


def test_an_ordinary_role_owns_a_store_and_its_objects(cairn, role, noise):
    sql(f"CREATE SCHEMA AUTHORIZATION {cairn.schema}")
    role.run("write", "large", stdin=noise(100_000))
    role.run("purge", "large", "--yes")
    role.run("gc")
    assert cairn.objects() == {}


def test_a_lock_timeout_is_retried(cairn, role):
    name = cairn.schema
    sql(f"CREATE SCHEMA AUTHORIZATION {name}; ALTER ROLE {name} SET lock_timeout = '50ms'")
    role.run("write", "a")
    waiting = (
        f"SELECT pid FROM pg_stat_activity WHERE usename = '{name}' AND wait_event_type = 'Lock'"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["psql", "-XAtq", cairn.database], **pipes) as holder:
        print(
            f"BEGIN; LOCK {name}.heads IN SHARE MODE; SELECT 'held';", file=holder.stdin, flush=True
        )
        assert holder.stdout.readline() == "held\n"
        writer, attempts = role.start("write", "b", stdin=subprocess.DEVNULL), set()

        def has_retried():
            assert writer.poll() is None, "it gave up"
            attempts.update(sql(waiting).split())
            return len(attempts) > 1

        eventually(has_retried)
    assert writer.wait() == 0


@pytest.mark.parametrize("format_", [1, 2])
def test_gc_works_under_logical_replication(cluster, released, primary, noise, format_):
    cairn = cluster(url=primary.url)
    (released(url=primary.url, schema=cairn.schema) if format_ == 1 else cairn).run("write", "a")
    primary.sql("CREATE PUBLICATION everything FOR ALL TABLES")
    cairn.run("write", "large", stdin=noise(2 << 20))
    cairn.run("purge", "large", "--yes")
    assert cairn.json("gc")["blobs_removed"] > 0
    assert cairn.objects() == {}


def test_commits_are_synchronous_whatever_the_session_says(cluster):
    cairn = cluster(options="-c%20synchronous_commit%3Doff")
    cairn.run("write", "first")
    # A deferred trigger runs as the transaction commits.
    sql(f"""SET search_path = {cairn.schema}; CREATE TABLE seen (setting text);
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            INSERT INTO {cairn.schema}.seen VALUES (current_setting('synchronous_commit'));
            RETURN NULL; END $$;
        CREATE CONSTRAINT TRIGGER note AFTER INSERT ON records INITIALLY DEFERRED
            FOR EACH ROW EXECUTE FUNCTION note()""")
    cairn.run("write", "second")
    assert sql(f"SELECT setting FROM {cairn.schema}.seen") == "on"
