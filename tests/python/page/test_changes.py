"""Taking work back, and deciding what an agent may do."""

import pytest
from playwright.sync_api import expect

from support import TIMEOUT

from .conftest import click, confirm, steps


def test_an_agents_edit_appears_and_a_click_undoes_it(page, server, ns, agent):
    ns.write("/plan.md", "ship on Friday\n")
    page.goto(server.link)
    expect(page.get_by_text("Live", exact=True)).to_be_visible()
    expect(steps(page)).to_have_count(1)

    edit = agent("editWorkspaceFile", path="/plan.md", find="Friday", replace="Monday")
    assert not edit.result(TIMEOUT).is_error
    expect(steps(page)).to_have_count(2)
    expect(page.locator(".group h2").first).to_contain_text("coderturn-1")
    expect(page.locator("del")).to_have_text("Friday")
    expect(page.locator("ins")).to_have_text("Monday")

    click(page, "Undo")
    expect(page.get_by_role("dialog").locator("ins")).to_have_text("Friday")
    assert ns.text("/plan.md") == "ship on Monday\n"
    confirm(page, "Undo")
    assert ns.text("/plan.md") == "ship on Friday\n"
    assert ns.newest()["actor"] == "reviewer"
    expect(steps(page).first).to_contain_text("Undo")

    click(page, "Redo")
    confirm(page, "Redo")
    assert ns.text("/plan.md") == "ship on Monday\n"


@pytest.mark.parametrize(
    ("view", "button", "verb", "left"),
    [
        ({"seq": 3}, "Revert step", "Revert", "abde"),
        ({"seq": 3}, "Revert turn", "Revert", "ade"),
        ({"actor": "coder"}, "Revert actor", "Revert", "ad"),
        ({"seq": 3}, "Rewind to before turn", "Rewind", "a"),
        ({"seq": 3}, "Restore to here", "Restore", "abc"),
        ({"view": "files", "file": "/b"}, "Undo last change", "Undo", "acde"),
    ],
)
def test_each_way_back_takes_what_it_says(
    page, ns, visit, expected_errors, view, button, verb, left
):
    if "file" in view:
        # The undo takes away the file that is being shown.
        expected_errors.append("404")
    ns.write("/a", "text", actor="ann")
    ns.write("/b", "text", actor="coder", turn="one")
    ns.write("/c", "text", actor="coder", turn="one")
    ns.write("/d", "text", actor="ann")
    ns.write("/e", "text", actor="coder", turn="two")
    visit(**view)
    click(page, button)
    expect(page.get_by_role("dialog").locator(".tag.deleted")).to_have_count(5 - len(left))
    confirm(page, verb)
    assert "".join(name for name in "abcde" if ns.text(f"/{name}")) == left


def test_a_change_after_the_preview_is_previewed_again(page, ns, visit, expected_errors):
    expected_errors += ["409", "412"]
    ns.write("/first", "text")
    visit()
    click(page, "Undo")
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("/first")
    ns.write("/second", "text")
    click(dialog, "Undo")
    expect(dialog.get_by_role("alert")).to_contain_text("changed after the preview")
    expect(dialog).to_contain_text("/second")
    assert ns.newest()["seq"] == 2
    confirm(page, "Undo")
    assert (ns.text("/first"), ns.text("/second")) == ("text", None)


def test_a_revert_is_confirmed_while_an_agent_goes_on_writing(page, ns, visit):
    for text in ["one\n-\n", "two\n-\n"]:
        ns.write("/log.md", text)
    visit(seq=2)
    click(page, "Revert step")
    expect(page.get_by_role("dialog")).to_contain_text("/log.md")
    ns.write("/other", "text")
    ns.write("/log.md", "two\n-\nappended\n")
    confirm(page, "Revert")
    assert ns.text("/log.md") == "one\n-\nappended\n"


def test_a_preview_lists_an_empty_directory(page, ns, visit):
    ns.write("/kept", "text")
    ns.post("mkdir", {"path": "/empty"})
    visit()
    click(page, "Undo")
    expect(page.get_by_role("dialog")).to_contain_text("/empty/")


def test_a_revert_that_conflicts_names_the_file(page, ns, visit, expected_errors):
    expected_errors.append("409")
    for text in ["one\n", "two\n", "three\n"]:
        ns.write("/plan.md", text)
    visit(seq=2)
    click(page, "Revert step")
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_role("alert")).to_contain_text("/plan.md")
    expect(dialog.get_by_role("button", name="Revert")).to_be_disabled()


def test_one_call_is_approved_and_one_refused(page, ns, visit, agent):
    ns.write("/plan.md", "text")
    visit()
    wanted = agent("writeWorkspaceFile", path="/outputs/yes.md", content="a good report\n")
    unwanted = agent("writeWorkspaceFile", path="/outputs/no.md", content="a bad report\n")
    expect(page.locator(".badge")).to_have_text("2")
    page.get_by_role("link", name="Approvals").click()
    good, bad = (page.get_by_role("article").filter(has_text=text) for text in ["good", "bad"])
    expect(good.locator("td.text.add")).to_have_text("a good report")
    assert ns.text("/outputs/yes.md") is None

    click(good, "Approve")
    assert not wanted.result(TIMEOUT).is_error
    click(bad, "Refuse")
    assert unwanted.result(TIMEOUT).is_error
    expect(page.locator(".badge")).to_be_hidden()
    expect(page.get_by_role("article").get_by_role("button", name="Approve")).to_have_count(0)
    assert ns.text("/outputs/yes.md") == "a good report\n"
    assert ns.text("/outputs/no.md") is None
