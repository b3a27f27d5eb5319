"""Reading files of each kind, and finding them."""

import io
import zipfile

from playwright.sync_api import expect

from support.browser import click, confirm, steps, title
from support.server import ok

from .conftest import numbered_lines, write_all


def docx(text):
    body = f"<w:body><w:p><w:r><w:t>{text}</w:t></w:r></w:p></w:body>"
    space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("word/document.xml", f'<w:document xmlns:w="{space}">{body}</w:document>')
    return content.getvalue()


def test_source_has_colours_and_blame_and_is_copied_whole(page, ns, visit):
    text = '{\n\n\t"a\u200b": 1,\n\n\n  "b": true\n}'
    ns.write("/a.json", text.replace("true", "null"), actor="ann")
    ns.write("/a.json", text, actor="coder")
    visit(view="files", file="/a.json")
    expect(page.locator("td.text .constant")).to_have_text(["1", "true"])
    page.locator("table").evaluate("table => getSelection().selectAllChildren(table)")
    page.keyboard.press("Control+c")
    assert page.evaluate("navigator.clipboard.readText()") == text
    click(page, "Blame")
    expect(page.locator(".blame a")).to_have_text(["1 ann", "2 coder", "1 ann"])
    click(page, "2 coder", "link")
    expect(page.locator("ins")).to_have_text("true")


def test_markdown_tables_and_documents(page, ns, visit):
    ns.write("/docs/a.md", "# Plan\n\n- **See** [the data](../costs.csv)\n\n|x|\n|-|\n|`y`|\n")
    ns.write("/costs.csv", "Costs\n\nitem;cost\n" + "".join(f"n{n};{n}\n" for n in range(120)))
    ns.write("/letter.docx", docx("Dear reader"))
    visit(view="files", file="/docs/a.md")
    expect(page.locator(".markdown").get_by_role("heading")).to_have_text("Plan")
    expect(page.locator(".markdown li strong")).to_have_text("See")
    expect(page.locator(".markdown td code")).to_have_text("y")
    click(page, "the data", "link")
    expect(page.locator(".data th")).to_have_text(["item", "cost"])
    click(page, "Next")
    expect(page.locator(".data td").first).to_have_text("n100")
    page.get_by_role("link", name="letter.docx").click()
    expect(page.locator("td.text")).to_have_text("Dear reader")


def test_a_file_and_a_folder_are_downloaded(page, ns, visit, expected_errors):
    # The page finds out that a file is binary by asking for its text.
    expected_errors.append("409")
    ns.write("/docs/a #1.bin", b"\0old")
    ns.write("/docs/a #1.bin", b"\0new")
    visit(view="files", file="/docs/a #1.bin", at=1)
    with page.expect_download() as file:
        click(page, "Download")
    assert file.value.suggested_filename == "a #1.bin"
    assert file.value.path().read_bytes() == b"\0old"
    visit(view="files")
    click(page, "About /docs", "link")
    with page.expect_download() as folder:
        click(page.get_by_role("region", name="File"), "Download folder")
    with zipfile.ZipFile(folder.value.path()) as archive:
        [name] = [name for name in archive.namelist() if not name.endswith("/")]
        assert (name.rpartition("/")[2], archive.read(name)) == ("a #1.bin", b"\0new")


def test_an_old_tree_and_restoring_one_file(page, ns, visit):
    ns.write("/notes/plan", "first\n")
    ok(ns.post("checkpoint", {"name": "draft"}))
    write_all(ns, {"/notes/plan": "second\n", "/later": "text"})
    visit(view="files", file="/notes/plan")
    expect(page.locator("td.text")).to_have_text("second")
    page.get_by_label("At", exact=True).fill("draft")
    page.keyboard.press("Enter")
    expect(page.locator("td.text")).to_have_text("first")
    expect(page.locator(".tree a.row .grow")).to_have_text(["plan"])
    click(page, "Restore this version")
    confirm(page, "Restore")
    assert ns.files() == {"later": b"text", "notes/plan": b"first\n"}


def test_the_newest_checkpoints_are_suggested(page, ns, visit):
    ns.write("/a", "text")
    for number in range(101):
        ok(ns.post("checkpoint", {"name": f"c{number}"}))
    visit(view="files")
    options = page.locator("#checkpoints option")
    expect(options).to_have_count(100)
    expect(options.first).to_have_attribute("value", "c100")


def search(page, mode, query):
    page.get_by_role("searchbox").fill(query)
    page.get_by_role("combobox").select_option(mode)
    click(page, "Search")
    return page.locator(".results .path")


def test_each_kind_of_search_leads_to_the_place(page, ns, visit):
    names = ["/README.md", "/src/server/main", "/pages/[slug].tsx"]
    write_all(ns, {**dict.fromkeys(names, "hay\n"), "/long": numbered_lines(800, l701="a needle")})
    visit(view="search")
    for query, path in zip(["readme", "src/server", "[slug].tsx"], names, strict=True):
        expect(search(page, "File name", query)).to_have_text([path])
    expect(search(page, "Regex", "ne+dle$")).to_have_text(["/long"])
    expect(search(page, "Text", "HAY")).to_have_count(3)
    ns.write("/new", "hay\n")
    click(page, "Search")
    expect(page.locator(".results .path")).to_have_count(4)

    expect(search(page, "Ranked", "needle")).to_have_text(["/long"])
    page.locator(".match").click()
    expect(page.locator(".found")).to_have_text("701a needle")
    expect(page.locator(".found")).to_be_in_viewport()


def test_a_deleted_file_is_found_and_brought_back(page, ns, visit, expected_errors):
    expected_errors.append("404")
    ns.write("/Notes", "text")
    ok(ns.file("DELETE", "Notes", actor="coder"))
    visit(view="search")
    search(page, "File name", "notes").click()
    expect(page.locator(".reason")).to_have_text("This was deleted in step 2 by coder.")
    expect(page.locator(".step .op")).to_have_text(["Delete", "Write"])
    click(page, "Restore the deleted file")
    confirm(page, "Restore")
    expect(page.locator("td.text")).to_have_text("text")


def test_a_purged_file_leaves_every_open_view(page, cairn, ns, visit, expected_errors):
    expected_errors.append("404")
    for view in [{"seq": 1}, {"turn": "1"}, {"view": "files", "file": "/secret", "at": 3}]:
        write_all(ns, {"/secret": "hunter2", "/kept": str(view)}, turn="1")
        visit(**view)
        expect(page.locator("main")).to_contain_text("hunter2")
        cairn.run("--ns", ns.name, "purge", "/secret", "--yes")
        expect(page.locator("main")).not_to_contain_text("hunter2")
    expect(title(page)).to_have_text("/secret")
    expect(steps(page)).to_have_count(0)
