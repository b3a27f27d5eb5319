"""A collection that is cut off while it deletes, in batches, what it has condemned."""

import pytest

from support.services import sql

TEXT = "".join(f"line {number}\n" for number in range(300)).encode()


def count(cairn, table):
    return int(sql(f"SELECT count(*) FROM {cairn.schema}.{table}"))


def condemn_all(cairn):
    sql(f"INSERT INTO {cairn.schema}.condemned SELECT key FROM {cairn.schema}.blobs")


@pytest.fixture
def half_swept(cairn):
    """The row of a dead delta is left, and that of its base is gone."""
    cairn.run("--ns", "old", "write", "a", stdin=TEXT)
    cairn.run("--ns", "old", "append", "a", stdin=b"more\n")
    cairn.run("--ns", "old", "write", "b", stdin=b"unused")
    dead = sql(f"SELECT array_agg(key) FROM {cairn.schema}.blobs")
    cairn.run("namespace", "delete", "old", "--yes")
    sql(f"""SET search_path = {cairn.schema};
        INSERT INTO condemned SELECT unnest('{dead}'::bytea[]);
        UPDATE store SET is_sweeping = true;
        DELETE FROM blobs WHERE key = (SELECT key FROM condemned JOIN blobs USING (key)
            ORDER BY size DESC LIMIT 1)""")
    return cairn


def test_content_that_is_written_again_outlasts_the_rest_of_the_sweep(half_swept):
    texts = {"delta": TEXT + b"more\n", "base": TEXT}
    for path, text in texts.items():
        half_swept.run("write", path, stdin=text)
    assert count(half_swept, "condemned") == 1
    half_swept.run("gc")
    assert count(half_swept, "condemned") == 0
    assert sql(f"SELECT is_sweeping FROM {half_swept.schema}.store") == "f"
    assert {path: half_swept.run("cat", path) for path in texts} == texts
    half_swept.run("verify")


def test_a_list_whose_sweep_never_began_removes_nothing(cairn):
    cairn.run("write", "a", stdin=TEXT)
    condemn_all(cairn)
    cairn.run("append", "a", stdin=b"more\n")
    assert cairn.json("gc")["blobs_removed"] == 0
    assert count(cairn, "condemned") == 0
    cairn.run("verify")


def test_a_backup_does_not_rely_on_what_is_being_swept(directory, cairn):
    cairn.run("--ns", "old", "write", "a", stdin=TEXT)
    condemn_all(cairn)
    cairn.run("namespace", "delete", "old", "--yes")
    sql(f"UPDATE {cairn.schema}.store SET is_sweeping = true")
    directory.run("write", "a", stdin=TEXT)
    assert b"try again" in directory.attempt("backup", cairn.url).stderr
    directory.run("backup", cairn.url)
    cairn.run("gc")
    assert cairn.run("cat", "a") == TEXT


def test_a_backup_that_is_tried_again_trusts_no_tree_of_the_failed_one(directory, cairn, tmp_path):
    cairn.run("--ns", "old", "write", "a", stdin=TEXT)
    condemn_all(cairn)
    cairn.run("namespace", "delete", "old", "--yes")
    directory.run("write", "first", stdin=b"first")
    directory.run("backup", cairn.url)
    sql(f"UPDATE {cairn.schema}.store SET is_sweeping = true")
    # So many changes are stored as a tree.
    (tmp_path / "tree").mkdir()
    for number in range(20):
        (tmp_path / f"tree/{number}").write_bytes(TEXT)
    directory.run("import", tmp_path / "tree")
    assert b"try again" in directory.attempt("backup", cairn.url).stderr
    directory.run("backup", cairn.url)
    cairn.run("verify")
    assert cairn.run("cat", "0") == TEXT
