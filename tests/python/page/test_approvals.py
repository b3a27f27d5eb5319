"""Deciding what an agent may do, and learning what came of it."""

from playwright.sync_api import expect

from support import TIMEOUT
from support.approvals import ask
from support.browser import click
from support.server import answer

from .conftest import CONFIG, NAMESPACE


def waiting(page):
    return page.get_by_role("article").filter(has=page.get_by_role("button", name="Approve"))


def test_a_refused_call_that_is_sent_again_gets_a_new_card(page, ns, visit, agent, keep_writing):
    keep_writing()
    visit()
    report = {"path": "/outputs/report.md", "content": "a report\n"}
    first = agent("writeWorkspaceFile", **report)
    expect(page.locator(".badge")).to_have_text("1")
    page.get_by_role("link", name="Approvals").click()
    expect(waiting(page).locator("td.text.add")).to_have_text("a report")
    click(page, "Refuse")
    assert first.result(TIMEOUT).is_error
    assert ns.text(report["path"]) is None

    second = agent("writeWorkspaceFile", **report)
    expect(page.get_by_role("article")).to_have_count(2)
    click(page, "Approve")
    assert not second.result(TIMEOUT).is_error
    expect(page.locator(".verdict")).to_have_text(["Refused", "Approved and carried out"])
    expect(page.locator(".badge")).to_have_count(0)
    assert ns.text(report["path"]) == "a report\n"


def test_one_call_in_three_namespaces_has_three_outcomes(page, server, visit):
    names = ["works", "fails", "leaves"]
    spaces = {name: server.namespace(name) for name in names}
    calls = {name: ask(space, path="/outputs/a") for name, space in spaces.items()}
    visit(view="approvals")
    expect(waiting(page)).to_have_count(3)
    works, fails, leaves = (
        page.get_by_role("article").filter(has_text=f"in {name}") for name in names
    )

    calls["leaves"].close()
    expect(leaves).to_contain_text("No longer waiting")
    spaces["fails"].write("/outputs", "a file, where the call needs a folder")
    click(fails, "Approve")
    assert answer(calls["fails"]).is_error
    expect(fails).to_contain_text("Approved, but it failed: not a directory")
    click(works, "Approve")
    assert answer(calls["works"]).is_success
    expect(works).to_contain_text("Approved and carried out")


def test_an_approval_for_an_agent_that_is_gone_says_so(page, serve, ns, visit):
    other = serve(config=CONFIG)
    with ask(other.namespace(NAMESPACE), path="/outputs/a"):
        visit(view="approvals")
        expect(waiting(page)).to_have_count(1)
        other.kill()
    click(page, "Approve")
    expect(page.locator(".verdict")).to_have_text("Approved, but no agent has taken it up")
    assert ns.text("/outputs/a") is None
