"""Finding one's way: by mouse, by keyboard, in a narrow window and in a long log."""

import re
from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

from support.server import ok

from .conftest import NAMESPACE, click, confirm, steps


def svg(width):
    return f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="9"/>'


def test_namespaces_are_paged_and_filtered(page, server):
    for number in range(53):
        server.namespace(f"team/{number:02}").write("/a", "text")
    page.goto(server.link)
    names = page.get_by_role("navigation", name="Namespaces").get_by_role("link")
    expect(names).to_have_count(50)
    click(page, "Next", "link")
    expect(names).to_have_text(["team/50", "team/51", "team/52"])
    page.get_by_role("searchbox").fill("team/07")
    expect(names).to_have_text(["team/07"])
    page.keyboard.press("Enter")
    expect(steps(page)).to_have_count(1)
    expect(page.locator(".picker")).to_have_text("team/07")


def test_a_diff_side_by_side_and_inline(page, ns, visit):
    ns.write("/a", "same\nold one\nold two\nlast\n")
    ns.write("/a", "same\nnew one\nlast\nextra\n")
    visit()

    def rows():
        cells = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent).join('|'))"
        return page.locator("tr").evaluate_all(cells)

    expect(page.locator("table.split")).to_be_visible()
    minus = "\N{MINUS SIGN}"
    assert rows() == [
        "1||same|1||same",
        f"2|{minus}|old one|2|+|new one",
        f"3|{minus}|old two|||",
        "4||last|3||last",
        "|||4|+|extra",
    ]
    click(page, "Inline")
    assert rows() == [
        "1|1||same",
        f"2||{minus}|old one",
        f"3||{minus}|old two",
        "|2|+|new one",
        "4|3||last",
        "|4|+|extra",
    ]


def test_a_changed_phrase_is_one_highlight_and_emoji_stay_whole(page, ns, visit):
    emoji = "\u26a0\ufe0f \U0001f469\u200d\U0001f4bb"
    ns.write("/a", f"{emoji} ship it on Friday\n")
    ns.write("/a", f"{emoji} ship it next Monday\n")
    ns.write("/b", f"{emoji} a\u200db\ufe0f\n")
    visit(seq=2)
    expect(page.locator("ins")).to_have_text(["next Monday"])
    steps(page).first.click()
    expect(page.locator(".invisible")).to_have_text(["U+200D", "U+FE0F"])


def test_images_before_and_after_a_step_and_its_undo(page, ns, visit):
    ns.write("/logo.svg", svg(10))
    ns.write("/logo.svg", svg(20))
    visit()
    expect(page.get_by_alt_text("Before")).to_have_js_property("naturalWidth", 10)
    expect(page.get_by_alt_text("After")).to_have_js_property("naturalWidth", 20)
    click(page, "Undo")
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_alt_text("Before")).to_have_js_property("naturalWidth", 20)
    expect(dialog.get_by_alt_text("After")).to_have_js_property("naturalWidth", 10)


def test_an_old_tree_a_files_history_and_restoring_one_file(page, ns, visit):
    ns.write("/notes/plan.md", "first\n")
    ok(ns.post("checkpoint", {"name": "draft"}))
    ns.write("/notes/plan.md", "second\n")
    ns.write("/later.md", "text")
    visit(view="files")
    tree = page.get_by_role("navigation", name="Files")
    expect(tree).to_contain_text("later.md")
    tree.get_by_text("notes").click()
    tree.get_by_text("plan.md").click()
    expect(page.locator("td.text")).to_have_text("second")
    click(page, "History", "link")
    expect(steps(page).locator(".seq")).to_have_text(["3", "1"])

    page.go_back()
    page.get_by_label("At", exact=True).fill("draft")
    page.keyboard.press("Enter")
    expect(page.locator("td.text")).to_have_text("first")
    page.reload()
    expect(tree).to_contain_text("plan.md")
    expect(tree).not_to_contain_text("later.md")
    click(page, "Restore this version")
    confirm(page, "Restore")
    assert (ns.text("/notes/plan.md"), ns.text("/later.md")) == ("first\n", "text")


def test_each_kind_of_search_leads_to_the_file(page, ns, visit):
    ns.write("/long.txt", "filler\n" * 700 + "the needle\n")
    ns.write("/other.md", "hay\n")
    visit(view="search")
    for mode, query, path in [
        ("Ranked", "needle", "/long.txt"),
        ("File name", "other", "/other.md"),
        ("Regex", "ne+dle$", "/long.txt"),
        ("Text", "HAY", "/other.md"),
        ("Text", "needle", "/long.txt"),
    ]:
        page.get_by_role("searchbox").fill(query)
        page.get_by_role("combobox").select_option(mode)
        click(page, "Search")
        expect(page.locator(".path")).to_have_text([path])
    page.locator(".match").click()
    expect(page.locator(".found")).to_have_text("701the needle")
    expect(page.locator(".found")).to_be_in_viewport()


def test_the_keyboard_alone_reviews_and_undoes(page, ns, visit):
    for name in "abc":
        ns.write(f"/{name}", "text")
    visit()
    heading = page.get_by_role("heading", level=1)
    expect(heading).to_have_text("Write /c")
    for key, path in ["jb", "ja", "kb"]:
        page.keyboard.press(key)
        expect(heading).to_have_text(f"Write /{path}")
    ns.write("/d", "text")
    expect(steps(page)).to_have_count(4)
    expect(steps(page).nth(2)).to_be_focused()

    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Next item")
    page.keyboard.press("Escape")
    page.keyboard.press("u")
    expect(page.get_by_role("dialog").get_by_role("button", name="Undo")).to_be_enabled()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(heading).to_have_text("Undo /d")
    assert ns.text("/d") is None
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()


def test_a_narrow_dark_window_shows_one_pane_at_a_time(page, ns, visit):
    path = "/" + "long-name-" * 12
    ns.write(path, "word " * 80)
    ns.write(path, "w" * 400)
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    visit()
    steps(page).first.click()
    expect(page.locator("table.inline")).to_be_visible()
    expect(steps(page)).to_have_count(0)
    expect(page.locator("body")).to_have_css("background-color", re.compile(r"rgb\(\d\d, \d\d, "))
    for selector in ["html", ".detail"]:
        assert page.locator(selector).evaluate("node => node.scrollWidth <= node.clientWidth")
    page.get_by_role("link", name="← Timeline").click()
    expect(steps(page)).to_have_count(2)


def test_the_timeline_goes_on_after_a_restart(page, server, serve, ns, expected_errors):
    expected_errors.append("net::ERR_")
    ns.write("/a", "text")
    page.goto(f"{server.url}/#token={server.mint('user/*')}&ns={NAMESPACE}")
    expect(page.locator(".live")).to_have_text("Live")
    server.kill()
    expect(page.locator(".live")).to_have_text("Reconnecting…")
    restarted = serve(address=server.url.removeprefix("http://"))
    restarted.namespace(NAMESPACE).write("/b", "text")
    expect(steps(page)).to_have_count(2)
    expect(page.locator(".live")).to_have_text("Live")


def test_the_page_stays_small_while_a_log_grows_long(page, ns, visit):
    ns.write("/first", "text")
    visit()
    expect(page.locator(".live")).to_have_text("Live")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: ns.write(f"/{n}", "text", turn=n), range(1999)))
    numbers = steps(page).locator(".seq")
    expect(numbers.first).to_have_text("2000")
    assert page.locator("*").count() < 1000
    click(page, "Older", "link")
    expect(numbers).to_have_text([str(seq) for seq in range(1950, 1900, -1)])
    page.get_by_label("Go to step").fill("1")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Write /first")

    click(page, "Files", "link")
    expect(page.get_by_role("button", name="Next entries")).to_be_attached()
    assert page.locator("*").count() < 1000
