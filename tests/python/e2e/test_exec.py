"""A destructive shell script over a real tree is one step."""

from support.cairn import tree

SCRIPT = """
set -e
sed -i 's/import/IMPORT/' json/*.py os.py
mv email mail
mv abc.py this.py
rm -rf asyncio xml
"""


def test_one_undo_takes_back_a_script(cairn, stdlib, tmp_path):
    original = tree(stdlib)
    cairn.run("import", "--no-ignore", stdlib)
    cairn.run("exec", "--", "sh", "-c", SCRIPT)

    cairn.run("export", tmp_path / "changed")
    changed = tree(tmp_path / "changed")
    assert b"IMPORT" in changed["os.py"][2]
    assert b"IMPORT" in changed["json/decoder.py"][2]
    assert changed["mail/message.py"] == original["email/message.py"]
    assert changed["this.py"] == original["abc.py"]
    assert not {"email", "abc.py", "asyncio", "xml"} & changed.keys()

    cairn.run("undo")
    cairn.run("export", tmp_path / "restored")
    restored = tree(tmp_path / "restored")
    paths = original.keys() | restored.keys()
    assert sorted(path for path in paths if original.get(path) != restored.get(path)) == []

    # The next command sees the files as they were, too.
    names = ["os.py", "abc.py", "this.py", "email/message.py", "asyncio/tasks.py"]
    seen = cairn.run("exec", "--", "sh", "-c", 'test ! -e mail && cat "$@"', "sh", *names)
    assert seen == b"".join(original[name][2] for name in names)
