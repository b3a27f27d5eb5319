"""The review page on one server, while an agent works through another."""

from playwright.sync_api import expect

from support.approvals import CONFIG, ask
from support.browser import chromium, click, confirm, steps, watched_page
from support.server import answer, ok


def test_the_page_reviews_what_comes_through_the_other_server(serve):
    near, agent = serve(), serve(config=CONFIG).namespace("team")
    with chromium() as browser, watched_page(browser, [f"{near.url}/"], ["404"]) as page:
        page.goto(near.link)
        expect(page.locator(".welcome")).to_be_visible()
        agent.write("/plan", "ship on Friday\n")
        page.get_by_role("link", name="team").click()
        expect(steps(page)).to_have_count(1)
        agent.write("/plan", "ship on Monday\n", actor="coder", turn="1")
        page.get_by_role("link", name="coder 1").click()
        click(page, "Revert hunk")
        expect(page.get_by_role("dialog").locator("ins")).to_have_text("Friday")
        agent.write("/other", "text")
        confirm(page, "Revert")
        assert agent.text("/plan") == "ship on Friday\n"

        expect(page.locator("main")).to_contain_text("Monday")
        ok(agent.post("purge", {"path": "/plan"}))
        expect(page.locator("main")).not_to_contain_text("Monday")

        with ask(agent) as call:
            page.get_by_role("link", name="Approvals").click()
            click(page, "Approve")
            ok(answer(call))
        expect(page.locator(".verdict")).to_have_text("Approved and carried out")
