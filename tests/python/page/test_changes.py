"""Taking work back, in whole and in part, and merging forks."""

import subprocess

from playwright.sync_api import expect

from support import TIMEOUT
from support.browser import card, click, confirm, steps, title
from support.server import ok

from .conftest import NAMESPACE, numbered_lines, write_all


def test_an_agents_edit_appears_and_a_click_undoes_it(page, server, ns, agent, expected_errors):
    expected_errors.append("409")
    ns.write("/plan.md", "ship on Friday\n")
    page.goto(server.link)
    expect(steps(page)).to_have_count(1)
    click(page, "Redo")
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("Nothing to redo")
    expect(page.get_by_role("alert")).to_have_count(0)
    confirm(page, "Cancel")

    edit = agent("editWorkspaceFile", path="/plan.md", find="Friday", replace="Monday")
    assert not edit.result(TIMEOUT).is_error
    page.get_by_role("link", name="coder turn-1").click()
    expect(page.locator("del")).to_have_text("Friday")
    expect(page.locator("ins")).to_have_text("Monday")

    click(page, "Undo")
    expect(dialog.locator("ins")).to_have_text("Friday")
    assert ns.text("/plan.md") == "ship on Monday\n"
    confirm(page, "Undo")
    assert (ns.text("/plan.md"), ns.newest()["actor"]) == ("ship on Friday\n", "reviewer")
    expect(page.locator(".remark")).to_contain_text("Takes back step 2 by coder")
    expect(steps(page).first).to_contain_text("step 2 by coder")
    expect(steps(page).nth(1)).to_contain_text("taken back")

    click(page, "Redo")
    confirm(page, "Redo")
    assert ns.text("/plan.md") == "ship on Monday\n"
    expect(steps(page).nth(2)).not_to_contain_text("taken back")


def test_each_way_back_takes_what_it_says(page, ns, visit, expected_errors):
    # One undo takes away the file that is being shown.
    expected_errors.append("404")
    ns.write("/a", "text", actor="ann")
    ns.write("/b", "text", actor="coder", turn="1")
    ns.write("/c", "text", actor="coder", turn="1")
    ns.write("/d", "text", actor="ann", turn="1")
    ns.write("/e", "text", actor="coder", turn="2")
    ns.write("/f", "text", turn="1")
    for view, button, verb, left in [
        ({"view": "files", "file": "/b"}, "Undo last change", "Undo", "acdef"),
        ({"seq": 3}, "Revert step", "Revert", "abdef"),
        ({"turn": "1", "by": "coder"}, "Revert turn", "Revert", "adef"),
        ({"turn": "1"}, "Revert turn", "Revert", "abcde"),
        ({"actor": "coder"}, "Revert actor", "Revert", "adf"),
        ({"turn": "2", "by": "coder"}, "Rewind to before turn", "Rewind", "abcd"),
        ({"seq": 3}, "Restore to here", "Restore", "abc"),
    ]:
        visit(**view)
        click(page, button)
        expect(page.get_by_role("dialog").locator(".tag.deleted")).to_have_count(6 - len(left))
        confirm(page, verb)
        assert "".join(ns.files()) == left, button
        ok(ns.post("restore", {"to": 6}))


def test_restoring_a_version_from_before_a_rename(page, ns, visit, keep_writing):
    ns.write("/old.txt", "first\n")
    ns.write("/old.txt", "second\n")
    ok(ns.post("rename", {"from": "/old.txt", "to": "/new.txt"}))
    keep_writing()
    visit(view="files", file="/new.txt")
    click(page, "History", "link")
    expect(steps(page).locator(".seq")).to_have_text(["3", "2", "1"])
    steps(page).last.click()
    expect(title(page)).to_have_text("Write /old.txt")
    click(page, "Restore this version")
    confirm(page, "Restore")
    assert (ns.text("/new.txt"), ns.text("/old.txt")) == ("first\n", None)


def test_a_hunk_a_file_and_a_turn_are_reverted_while_the_agent_goes_on(
    page, ns, visit, keep_writing
):
    write_all(ns, {"/a": numbered_lines(40), "/b": "old\n"})
    coder = {"actor": "coder", "turn": "1"}
    ns.write("/a", numbered_lines(40, l2="two"), **coder)
    ns.write("/a", numbered_lines(40, l2="two", l20="twenty"), **coder)
    ns.write("/b", "new\n", **coder)
    visit(turn="1", by="coder")
    expect(page.locator(".index .row")).to_have_count(2)
    keep_writing("/a", **coder)
    expect(page.get_by_role("button", name="newer step")).to_be_visible()

    card(page, "/a").get_by_role("button", name="Revert hunk").last.click()
    expect(page.get_by_role("dialog").locator("td.text.remove")).to_have_text(["twenty"])
    confirm(page, "Revert")
    assert ns.text("/a").startswith(numbered_lines(40, l2="two") + "more\n")
    expect(page.get_by_text("Partly taken back by")).to_be_visible()

    click(card(page, "/b"), "Revert file")
    confirm(page, "Revert")
    assert ns.text("/b") == "old\n"
    assert ns.text("/a").startswith(numbered_lines(40, l2="two"))

    click(page, "Revert turn")
    confirm(page, "Revert")
    assert ns.text("/a").startswith(numbered_lines(40) + "more\n")


def test_a_change_after_the_preview_is_previewed_again(page, ns, visit, expected_errors):
    expected_errors.append("409")
    ns.write("/kept", "text")
    ok(ns.post("mkdir", {"path": "/empty"}))
    visit()
    click(page, "Undo")
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("/empty/")
    ns.write("/second", "text")
    click(dialog, "Undo")
    expect(dialog.get_by_role("alert")).to_contain_text("changed after the preview")
    expect(dialog).to_contain_text("/second")
    assert ns.head() == 3

    held = []
    page.route(lambda url: "if_change=" in url, lambda request: held.append(request))
    with page.expect_request(lambda request: "if_change=" in request.url):
        click(dialog, "Undo")
    page.keyboard.press("Escape")
    expect(dialog.get_by_role("button", name="Cancel")).to_have_count(0)
    expect(dialog).to_be_visible()
    while not held:
        page.evaluate("null")
    held[0].continue_()
    expect(dialog).to_have_count(0)
    assert ns.files() == {"kept": b"text"}


def test_each_way_through_a_conflict(page, ns, visit, expected_errors):
    expected_errors.append("409")
    ns.write("/a", numbered_lines(9))
    ns.write("/a", numbered_lines(9, l1="agent", l9="agent"))
    write_all(ns, {"/a": numbered_lines(9, l1="later", l9="agent")}, actor="ann")
    marked = "<<<<<<< ours\nlater\n=======\nline 1\n>>>>>>> theirs"
    visit(seq=2)
    dialog = page.get_by_role("dialog")
    click(page, "Revert step")
    expect(dialog.locator(".conflicts")).to_contain_text("In the way: step 3 by ann")
    expect(dialog.locator(".conflicts td.text.add")).to_have_text("later")
    expect(dialog.get_by_role("button", name="Revert")).to_be_disabled()
    dialog.get_by_label("Skip these files").check()
    expect(dialog).to_contain_text("Nothing would change")
    confirm(page, "Cancel")
    for choice, first in [
        ("Keep the present lines", "later"),
        ("Take the reverted lines", "line 1"),
        ("Write conflict markers", marked),
    ]:
        click(page, "Revert step")
        dialog.get_by_label(choice).check()
        confirm(page, "Revert")
        assert ns.text("/a") == numbered_lines(9, l1=first)
        ok(ns.post("undo"))


def test_a_fork_is_compared_and_merged(page, server, ns, visit):
    ns.write("/a", "draft\n")
    ok(ns.post("fork", {"namespace": "user/42/trial"}))
    server.namespace("user/42/trial").write("/a", "better\n")
    visit(view="forks")
    page.get_by_role("navigation", name="Forks").get_by_text("user/42/trial").click()
    expect(page.locator("td.text")).to_have_text(["draft", "better"])
    click(page, "Merge it into this namespace")
    confirm(page, "Merge")
    assert ns.text("/a") == "better\n"
    expect(page.locator(".facts")).to_contain_text("from user/42/trial")


def test_a_token_that_writes_may_merge_without_the_right_to_history(page, server, ns):
    ns.write("/a", "draft\n")
    ok(ns.post("fork", {"namespace": "user/42/trial"}))
    server.namespace("user/42/trial").write("/a", "better\n")
    token = server.mint("user/*", "--rights", "read,write")
    page.goto(f"{server.url}/#token={token}&ns={NAMESPACE}&view=forks&other=user/42/trial")
    click(page, "Merge it into this namespace")
    confirm(page, "Merge")
    assert ns.text("/a") == "better\n"


def test_a_revert_across_a_change_of_branch_needs_a_second_yes(
    page, cairn, tmp_path, visit, expected_errors
):
    expected_errors.append("409")
    plan = tmp_path / "project/plan"

    def git(*args):
        who = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", "-C", plan.parent, *who, *args], check=True, capture_output=True)

    plan.parent.mkdir()
    plan.write_text("ship on Friday\n")
    git("init")
    git("commit", "--allow-empty", "-m", "Start")
    cairn.run("--ns", NAMESPACE, "track", plan.parent)
    plan.write_text("ship on Monday\n")
    visit(seq=2)
    expect(page.locator("ins")).to_have_text("Monday")
    git("checkout", "-b", "other")
    plan.with_name("more").write_text("work on the other branch\n")
    git("add", "more")
    git("commit", "-m", "More")
    click(page, "Revert hunk")
    expect(page.get_by_role("dialog").locator(".reason")).to_contain_text("branch")
    click(page, "Preview it anyway")
    confirm(page, "Revert")
    assert plan.read_text() == "ship on Friday\n"


def test_a_turn_names_the_ignored_file_that_it_deleted(
    page, cairn, visit, tmp_path, expected_errors
):
    # The history of a deleted file asks whether it is there now.
    expected_errors.append("404")
    secret = tmp_path / "project" / ".env"
    secret.parent.mkdir()
    secret.write_text("KEY=1\n")
    secret.with_name(".gitignore").write_text(".env\n")
    cairn.run("--ns", NAMESPACE, "track", secret.parent)
    cairn.run("--ns", NAMESPACE, "--actor", "coder", "--turn", "tidy", "rm", "/.env")
    assert not secret.exists()

    visit(view="search", q="KEY")
    click(page, "Search file names, deleted ones too", "link")
    expect(page.get_by_label("Kind of search")).to_have_value("File name")

    visit(turn="tidy", by="coder")
    expect(page.locator(".group-head .counts")).to_contain_text("0 files, 1 ignored")
    notice = page.locator(".reason")
    expect(notice).to_have_text("The diff leaves out these ignored files: /.env (deleted).")
    click(notice, "/.env", "link")
    click(page, "Revert file")
    confirm(page, "Revert")
    assert secret.read_text() == "KEY=1\n"
    expect(steps(page).first).to_contain_text("/.env of step 2 by coder")
