"""Finding one's way: by mouse, by keyboard, with a screen reader, on a phone and in a long log."""

import json
import os
import subprocess
from pathlib import Path

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from support.approvals import ask
from support.browser import WIDE, click, confirm, steps, title, watched_page
from support.waiting import eventually

from .conftest import numbered_lines, write_all
from .sample import VIEWS, fill


def test_namespaces_appear_and_are_found_with_the_latest_first(page, server):
    page.goto(server.link)
    expect(page.locator(".welcome")).to_contain_text("cairn mcp")
    names = page.get_by_role("navigation", name="Namespaces").locator(".grow")
    server.namespace("Ann/Thread").write("/a", "text")
    expect(names).to_have_text(["Ann/Thread"])
    for number in range(52):
        server.namespace(f"team/{number:02}").write("/a", "text")
    expect(page.locator(".pager")).to_contain_text("1 to 50 of 53")
    server.namespace("team/07").write("/b", "text")
    expect(names.first).to_have_text("team/07")
    click(page, "Next")
    expect(names).to_have_count(3)
    page.get_by_role("searchbox").fill("THREAD")
    page.keyboard.press("Enter")
    expect(steps(page)).to_have_count(1)
    expect(page.locator(".picker")).to_have_text("Ann/Thread")


def test_the_keyboard_alone_reviews_and_undoes(page, ns, visit):
    for name in "abc":
        ns.write(f"/{name}", "text")
    visit()
    expect(title(page)).to_have_text("Write /c")
    for key, path in ["jb", "ja", "kb"]:
        page.keyboard.press(key)
        expect(title(page)).to_have_text(f"Write /{path}")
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
    expect(title(page)).to_have_text("Undo /d")
    assert ns.text("/d") is None
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()


def test_paging_keeps_the_focus_and_back_keeps_the_place(page, ns, visit, keep_writing):
    write_all(ns, {"/a": numbered_lines(80), "/b": numbered_lines(80)})
    for number in range(120):
        ns.write(f"/n/{number}", "text")
    visit()
    click(page, "Older")
    expect(steps(page).first.locator(".seq")).to_have_text("21")
    expect(steps(page).first).to_be_in_viewport()
    expect(page.get_by_role("button", name="Older")).to_be_focused()
    keep_writing()

    steps(page).last.click()
    expect(page.locator("table")).to_have_count(2)
    view = page.get_by_role("link", name="View").last
    view.scroll_into_view_if_needed()
    place = page.locator(".detail").evaluate("pane => pane.scrollTop")
    view.click()
    expect(title(page)).to_have_text("/b")
    page.go_back()
    assert place > 0
    expect(page.locator(".detail")).to_have_js_property("scrollTop", place)
    expect(steps(page)).to_have_count(21)

    page.get_by_label("Go to step").fill("60")
    page.keyboard.press("Enter")
    expect(title(page)).to_have_text("Write /n/58")


def test_a_phone_shows_one_pane_at_a_time(page, ns, visit):
    path = "/" + "long-name-" * 12
    ns.write(path, "word " * 80)
    ns.write(path, "w" * 400)
    page.set_viewport_size({"width": 360, "height": 700})
    visit()
    steps(page).first.click()
    expect(page.locator("table.inline")).to_be_visible()
    expect(steps(page)).to_have_count(0)
    for selector in ["html", ".detail"]:
        assert page.locator(selector).evaluate("node => node.scrollWidth <= node.clientWidth")
    page.get_by_role("link", name="← Timeline").click()
    expect(steps(page)).to_have_count(2)


def test_axe_finds_nothing_in_any_view(page, server, ns, visit, expected_errors):
    expected_errors += ["404", "409"]
    axe, found = Axe(), {}

    def check(name, ready):
        expect(page.locator(ready).first).to_be_visible()
        expect(page.locator("[aria-busy=true]")).to_have_count(0)
        if (result := axe.run(page)).violations_count:
            found[name] = result.generate_report()

    page.goto(server.url)
    check("sign in", ".sign-in")
    page.goto(server.link)
    check("empty", ".welcome")
    fill(ns)
    with ask(ns, path="/outputs/report.md"):
        for name, (fields, button, ready) in VIEWS.items():
            visit(**fields)
            if button:
                page.get_by_role("button", name=button).first.click()
            check(name, ready)
            page.keyboard.press("Escape")
    visit(**VIEWS["turn"][0])
    page.emulate_media(color_scheme="dark")
    check("dark", VIEWS["turn"][2])
    page.set_viewport_size({**WIDE, "width": 360})
    check("phone", "table.inline")
    assert found == {}


def test_review_opens_the_present_folder_and_a_revert_changes_it(browser, cairn, tmp_path):
    folder, opened, opener = tmp_path / "project", tmp_path / "opened", tmp_path / "browser"
    folder.mkdir()
    (folder / "plan").write_text("ship on Friday\n")
    cairn.run("track", folder)
    (folder / "plan").write_text("ship on Monday\n")
    opener.write_text(f'#!/bin/sh\necho "$@" > {opened}.new && mv {opened}.new {opened}\n')
    opener.chmod(0o755)
    cairn.env = {**os.environ, "BROWSER": str(opener)}
    with cairn.start("--json", "review", cwd=folder, stdout=subprocess.PIPE) as review:
        try:
            printed = json.loads(review.stdout.readline())
            eventually(opened.exists)
            redirect = Path(opened.read_text().strip())
            assert redirect.stat().st_mode & 0o077 == 0
            with watched_page(browser, [f"{printed['url']}/", redirect.as_uri()]) as page:
                page.goto(redirect.as_uri(), wait_until="commit")
                expect(page.locator("ins")).to_have_text("Monday")
                click(page, "Revert hunk")
                confirm(page, "Revert")
        finally:
            review.terminate()
    assert (folder / "plan").read_text() == "ship on Friday\n"
    assert (review.returncode, redirect.exists()) == (0, False)
