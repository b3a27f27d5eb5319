"""Reading what a turn or a step did, however large it is."""

from playwright.sync_api import expect

from support.browser import card, click, steps, title
from support.server import ok

from .conftest import numbered_lines, write_all

MINUS = "\N{MINUS SIGN}"


def svg(width):
    return f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="9"/>'


def test_a_turn_shows_its_prompt_net_diff_files_and_steps(page, ns, visit):
    ns.write("/a", "one\n")
    ok(ns.post("begin-turn", {"turn": "1", "message": "Count to three"}, actor="coder"))
    coder = {"actor": "coder", "turn": "1"}
    ns.write("/a", "one\nscratch\n", **coder)
    ns.write("/other", "text", actor="ann")
    ns.write("/a", "one\ntwo\nthree\n", **coder)
    ns.write("/b", "new\n", **coder)
    visit()
    expect(page.locator("a.group-head")).to_contain_text("Count to three2 files+3")
    page.locator("a.group-head").click()
    detail = page.get_by_role("region", name="Changes")
    expect(detail.locator(".prompt")).to_have_text("Count to three")
    expect(detail.locator(".index .row")).to_have_text(["changed/a+2", "added/b+1"])
    expect(detail.locator("td.text.add")).to_have_text(["two", "three", "new"])
    expect(detail.locator(".step .seq")).to_have_text(["6", "5", "3", "2"])


def test_a_command_shows_its_line_and_exit_status(page, cairn, ns, visit):
    cairn.run("--ns", ns.name, "exec", "--", "sh", "-c", "echo x > made; exit 3", status=3)
    visit()
    expect(page.locator(".command")).to_contain_text("echo x > made; exit 3")
    expect(page.locator(".command .tag")).to_have_text("exit 3")
    expect(steps(page).locator(".tag")).to_have_text("exit 3")


def test_a_diff_side_by_side_and_inline(page, ns, visit):
    ns.write("/a", "same\nold one\nold two\nlast\n")
    ns.write("/a", "same\nnew one\nlast\nextra\n")
    visit()

    def rows():
        cells = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent).join('|'))"
        return page.locator("tr:not(.hunk)").evaluate_all(cells)

    expect(page.locator("table.split")).to_be_visible()
    assert rows() == [
        "1||same|1||same",
        f"2|{MINUS}|old one|2|+|new one",
        f"3|{MINUS}|old two|||",
        "4||last|3||last",
        "|||4|+|extra",
    ]
    click(page, "Inline")
    assert rows() == [
        "1|1||same",
        f"2||{MINUS}|old one",
        f"3||{MINUS}|old two",
        "|2|+|new one",
        "4|3||last",
        "|4|+|extra",
    ]

    emoji = "\u26a0\ufe0f \U0001f469\u200d\U0001f4bb"
    ns.write("/b", f"{emoji} a\u200db\ufe0f ship it on Friday\n")
    ns.write("/b", f"{emoji} a\u200db\ufe0f ship it next Monday\n")
    visit(seq=4)
    expect(page.locator("ins")).to_have_text(["next Monday"])
    expect(page.locator(".add .invisible")).to_have_text(["U+200D", "U+FE0F"])


def test_every_file_of_a_large_step_can_be_reached(page, ns, visit):
    deep = "/src/" + "a-long-folder/" * 12 + "the-end.txt"
    files = {f"/src/{'ab'[n % 2]}/{n:03}": f"text {n}\n" for n in range(450)}
    write_all(ns, {**files, deep: "deep\n"})
    ok(ns.file("DELETE", "src", recursive=True))
    visit()
    expect(page.locator(".totals")).to_contain_text(f"451 files deleted{MINUS}451")
    expect(card(page, deep).locator(".tail")).to_be_in_viewport(ratio=1)
    assert card(page, deep).locator(".head").evaluate("head => head.scrollWidth > head.clientWidth")

    click(page, "Next")
    expect(page.locator(".detail .pager")).to_contain_text("Files 101 to 200 of 451")
    expect(page.get_by_role("button", name="Next")).to_be_focused()
    expect(page.locator(".totals")).to_be_in_viewport()
    page.get_by_role("button", name="/src/b/ 225").click()
    for first in (101, 201):
        expect(page.locator(".detail .pager")).to_contain_text(f"to {first - 1} of 225")
        click(page, "Next")
    card(page, "/src/b/449").get_by_role("button", expanded=False).click()
    expect(page.locator("td.text.remove")).to_have_text("text 449")


def test_a_long_line_shows_its_changes_and_a_cut_diff_both_sides(page, ns, visit):
    line = ",".join(f"item{n}" for n in range(19_500))
    ns.write("/data", line)
    ns.write("/data", line.replace("item5000,", "first,").replace("item19000,", "second,"))
    visit()
    expect(page.locator("ins")).to_have_text(["first", "second"])
    added = page.locator("td.text.add")
    expect(added).to_contain_text("item4999,first,item5001")
    assert len(added.text_content()) < 600
    added.get_by_role("button").first.click()
    expect(added).to_contain_text("item0,item1,")

    ns.write("/rewritten", "".join(f"old {n}\n" for n in range(600)))
    ns.write("/rewritten", "".join(f"new {n}\n" for n in range(600)))
    visit(seq=4)
    expect(page.locator("td.text.remove").first).to_have_text("old 0")
    expect(added.first).to_have_text("new 0")
    click(page, "Next")
    expect(page.locator("tr:not(.hunk)").first).to_have_text(f"501{MINUS}old 500501+new 500")


def test_images_before_and_after_a_step_and_its_undo(page, ns, visit):
    ns.write("/logo.svg", svg(10))
    ns.write("/logo.svg", svg(20))
    visit()
    expect(page.get_by_alt_text("Before")).to_have_js_property("naturalWidth", 10)
    page.get_by_alt_text("After").click()
    dialog = page.get_by_role("dialog")
    click(dialog, "Zoom in")
    expect(dialog.get_by_alt_text("After")).to_have_js_property("width", 40)
    click(dialog, "Close")
    click(page, "Undo")
    expect(dialog.get_by_alt_text("Before")).to_have_js_property("naturalWidth", 20)
    expect(dialog.get_by_alt_text("After")).to_have_js_property("naturalWidth", 10)


def test_what_is_being_read_stays_while_an_agent_writes(page, ns, visit, keep_writing):
    write_all(ns, {f"/docs/{n}": numbered_lines(60) for n in range(4)})
    visit()
    expect(page.locator("table")).to_have_count(4)
    page.locator(".detail").evaluate("pane => { pane.scrollTop = 700 }")
    line = page.locator("td.text").first.element_handle()
    keep_writing()
    expect(steps(page).nth(3)).to_be_visible()
    expect(title(page)).to_have_text("Transaction 4 paths")
    expect(page.locator(".detail")).to_have_js_property("scrollTop", 700)
    assert line.evaluate("cell => cell.isConnected")

    click(page, "Files", "link")
    click(page, "docs")
    for n in range(4):
        row = page.get_by_role("link", name=f"{n} 471 bytes")
        # The press lasts until the files have changed again.
        row.hover()
        with page.expect_response(lambda response: "/list?" in response.url):
            page.mouse.down()
        page.mouse.up()
        expect(title(page)).to_have_text(f"/docs/{n}")
