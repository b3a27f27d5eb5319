"""Records chain, and heads name the newest, as "Checksums" says."""

import subprocess

from xxhash import xxh3_64_intdigest

from support.format_1 import FIXTURES

from .reader.store import Store


def assert_chains(records, seqs):
    assert seqs
    for seq in seqs:
        previous = records[seq - 1].checksum if seq - 1 in records else 0
        assert records[seq].checksum == xxh3_64_intdigest(records[seq].id, previous), seq


def test_every_record_chains_and_every_head_names_the_newest(fresh):
    for name, head in fresh.store.heads.items():
        records = fresh.store.history(name).records
        assert_chains(records, [seq for seq in records if records[seq].operation[0] != "prune"])
        assert head.checksum == records[head.last].checksum


def test_a_prune_keeps_the_checksums_of_what_it_discards(cairn):
    for count in range(5):
        cairn.run("write", "/count", stdin=b"%d" % count)
    before = Store(cairn.store).history("default").records
    for kept in (3, 1):
        cairn.run("prune", "--keep-last", kept)
    store = Store(cairn.store)
    prune = store.history("default").records[4]
    assert prune.checksum == before[4].checksum
    assert prune.details == {"pruned_checksums": [before[n].checksum % 2**32 for n in (3, 2, 1)]}
    assert store.heads["default"].checksum == before[5].checksum


def test_an_upgraded_store_holds_both_formats(cairn, tmp_path):
    subprocess.check_call(["tar", "-xf", FIXTURES / "store.tar.xz", "-C", tmp_path])
    for _ in range(2):
        cairn.run("--ns", "main", "append", "/notes.txt", stdin=b"more\n")
    store = Store(cairn.store)
    head = store.heads["main"]
    newest = range(head.last - 2, head.last + 1)
    assert [store.records[head.incarnation, seq][0] for seq in newest] == [1, 2, 2]
    assert_chains(store.history("main").records, newest[1:])
    assert [name for name, head in store.heads.items() if head.checksum] == ["main"]
    notes = store.history("main").state(head.last).files["/notes.txt"]
    assert store.blobs.content(notes.hash) == b"first\n2nd\n3rd\nlast\nmore\nmore\n"
