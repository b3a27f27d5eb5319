"""What the read, write, edit and grep of every profile say of encodings and documents."""

import pytest

from support.documents import SCAN, docx, line, paragraph, pdf, xlsx
from support.server import ok

READS = {
    "crux": ("readWorkspaceFile", "path"),
    "voltagent": ("read_file", "file_path"),
    "dawn": ("readFile", "path"),
    "code": ("read", "path"),
    "astro": ("read_file", "path"),
}
WRITES = {
    "crux": ("writeWorkspaceFile", "path"),
    "voltagent": ("write_file", "file_path"),
    "dawn": ("writeFile", "path"),
    "code": ("write", "path"),
}
SEARCHES = [
    ("crux", "grepWorkspace", "query"),
    ("voltagent", "grep", "pattern"),
    ("voltagent", "workspace_search", "query"),
    ("code", "grep", "pattern"),
]
DOCUMENTS = {
    "/a.pdf": pdf(line("Cover"), line("The zebra grazes")),
    "/b.docx": docx(paragraph("A zebra runs")),
    "/c.xlsx": xlsx({"Plants": [["fern"]], "Animals": [["kind"], ["zebra"]]}),
}
POUND = b"Dear Sam,\nThe fee is \xa3500 a month, and the deposit is \xa31,000.\nRegards\n"


@pytest.fixture
def files(serve):
    return serve().namespace("n")


def tool(files, profile, name, arguments, **query):
    return ok(files.post(f"tools/{name}", arguments, profile=profile, **query))["text"]


def test_every_read_names_the_encoding_and_takes_another(files):
    files.write("/pound", POUND)
    files.write("/windows", b"\xef\xbb\xbfa\r\nb\r\n")
    files.write("/plain", "é\n")
    for profile, (name, path) in READS.items():
        guessed = tool(files, profile, name, {path: "/pound"})
        assert "was read as windows-125" in guessed
        assert "give another as encoding" in guessed
        chosen = tool(files, profile, name, {path: "/pound", "encoding": "latin-1"})
        assert "£500" in chosen
        assert "guess" not in chosen
        assert "byte order mark and CRLF" in tool(files, profile, name, {path: "/windows"})
        assert "/plain" not in tool(files, profile, name, {path: "/plain"})
    read = ok(files.get("text", path="/pound", encoding="cp1252"))
    assert (read["encoding"], read["text"]) == ("windows-1252", POUND.decode("cp1252"))
    assert "utf-16le" in files.get("text", path="/pound", encoding="klingon").text


def test_a_write_says_what_form_it_drops(files):
    for profile, (name, path) in WRITES.items():
        extra = {"overwrite": True} if profile == "voltagent" else {}
        for old, new, said in [
            (b"\xef\xbb\xbfa\r\n", "b\n", "lost its byte order mark, and now has LF"),
            ("a\n".encode("utf-16"), "b\n", "is now UTF-8 and was UTF-16LE"),
            (b"a\r\n", "b\r\n", None),
        ]:
            files.write("/f", old)
            tool(files, profile, READS[profile][0], {path: "/f"})
            answer = tool(files, profile, name, {path: "/f", "content": new, **extra})
            assert said in answer if said else "form" not in answer


def test_an_edit_never_splits_a_character(cairn):
    content = "表 a\\b\n".encode("shift_jis")
    cairn.run("write", "/f", stdin=content)
    edit = ["edit", "/f", "--find", "\\", "--replace", "/", "--all"]
    assert b"Shift_JIS" in cairn.attempt(*edit).stderr
    assert cairn.run("cat", "/f") == content
    cairn.run(*edit, "--encoding", "shift_jis")
    assert cairn.run("cat", "/f", "--text", "--encoding", "sjis").decode() == "表 a/b\n"


def test_every_profile_reads_and_searches_documents_once_enabled(files):
    for path, content in DOCUMENTS.items():
        files.write(path, content)
    for profile, (name, path) in READS.items():
        for document in DOCUMENTS:
            assert "zebra" in tool(files, profile, name, {path: document}, enable="documents")
    for profile, name, pattern in SEARCHES:
        found = tool(files, profile, name, {pattern: "zebra"}, enable="documents")
        assert all(part in found for part in ["page 2", "b.docx", "sheet Animals"]), found
        passed = tool(files, profile, name, {pattern: "zebra"})
        assert "Not searched: 3 PDF or Office files" in passed
        assert "grazes" not in passed
    in_file = tool(
        files, "dawn", "readFile", {"path": "/a.pdf", "grep": "zebra"}, enable="documents"
    )
    assert in_file == "5: [page 2] The zebra grazes"


def test_a_match_is_at_its_line_of_the_documents_text(files):
    files.write("/a.pdf", DOCUMENTS["/a.pdf"])
    lines = ok(files.get("document", path="/a.pdf"))["text"].splitlines()
    (match,) = ok(files.get("grep", pattern="zebra", documents="true"))["matches"]
    (hit,) = ok(files.get("search", query="zebra", documents="true"))["hits"]
    for found in [match, hit]:
        assert (lines[found["line"] - 1], found["location"]) == ("The zebra grazes", "page 2")


def test_the_commands_say_what_they_did_not_search(cairn):
    unreadable = {"/scan.pdf": pdf(SCAN), "/cut.docx": DOCUMENTS["/b.docx"][:80]}
    for path, content in (DOCUMENTS | unreadable).items():
        cairn.run("write", path, stdin=content)
    for command in ["grep", "search"]:
        passed = cairn.attempt(command, "zebra")
        assert (passed.returncode, passed.stdout) == (1, b"")
        assert b"passed over 5 PDF or Office files" in passed.stderr
        found = cairn.attempt(command, "zebra", "--documents")
        assert b"/a.pdf:5:[page 2] " in found.stdout
        assert len(found.stdout.splitlines()) == 3
        assert all(path.encode() in found.stderr for path in unreadable)
