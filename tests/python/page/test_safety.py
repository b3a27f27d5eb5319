"""Tokens, and stored text that must never act."""

from playwright.sync_api import expect

from .conftest import NAMESPACE, click, confirm, steps

MARKUP = "<img src=x onerror=alert(1)>"
HTML = f"<script>alert(2)</script>{MARKUP}"
SVG = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="30" onload="alert(3)">'
    "<script>alert(4)</script></svg>"
)


def test_stored_markup_and_names_stay_text(page, ns, visit):
    ns.write("/page.html", HTML)
    ns.write("/picture.svg", SVG)
    ns.write(f"/{MARKUP} #?%.txt", "if admin\u202e\x1b[2J\n", actor=MARKUP, turn=MARKUP)
    visit()
    expect(steps(page).first).to_contain_text(MARKUP)
    expect(page.locator(".group h2").first).to_contain_text(MARKUP * 2)
    expect(page.locator("td.text")).to_have_text("if adminU+202EU+001B[2J")
    click(page, "View", "link")
    expect(page.get_by_role("heading")).to_have_text(f"/{MARKUP} #?%.txt")

    page.get_by_role("link", name="page.html").click()
    expect(page.locator("td.text")).to_have_text(HTML)
    expect(page.locator("main").locator("img, script, iframe")).to_have_count(0)

    page.get_by_role("link", name="picture.svg").click()
    expect(page.locator("main img")).to_have_js_property("naturalWidth", 40)
    assert page.locator("main img").get_attribute("src").startswith("data:image/svg+xml;")
    expect(page.locator("main").locator("svg, script, iframe, object")).to_have_count(0)

    click(page, "Search", "link")
    page.get_by_role("searchbox").fill("<script>")
    click(page, "Search")
    expect(page.locator("mark")).to_have_text(["<script>", "<script>"])


def test_the_token_leaves_the_address_and_lasts_until_sign_out(page, server, ns):
    ns.write("/a", "text")
    page.goto(server.link)
    expect(steps(page)).to_have_count(1)
    assert "token" not in page.url
    page.reload()
    expect(steps(page)).to_have_count(1)
    click(page, "Sign out")
    expect(page.get_by_label("Token")).to_be_visible()
    assert page.evaluate("sessionStorage.length") == 0


def test_signing_in_by_hand_until_the_token_is_revoked(page, server, ns, expected_errors):
    expected_errors += ["401", "403"]
    ns.write("/a", "text")
    page.goto(server.url)
    for token, words in [("wrong", "token"), (server.mint("user/*", "--agent"), "agent")]:
        page.get_by_label("Token").fill(token)
        click(page, "Sign in")
        expect(page.get_by_role("alert")).to_contain_text(words)
    page.get_by_label("Token").fill(server.mint("user/*", "--name", "ann"))
    click(page, "Sign in")
    click(page, "Undo")
    confirm(page, "Undo")
    assert ns.newest()["actor"] == "ann"

    for token in server.cairn.json("token", "list"):
        server.revoke(token["id"])
    expect(page.get_by_label("Token")).to_be_visible()


def test_a_read_only_token_gets_no_buttons_that_change(page, server, ns, agent):
    ns.write("/a", "text", turn="one")
    call = agent("writeWorkspaceFile", path="/outputs/a", content="text")
    page.goto(f"{server.url}/#token={server.mint('user/*', '--read-only')}&ns={NAMESPACE}")
    buttons = page.locator("main").get_by_role("button")
    expect(buttons).to_have_text(["Side by side", "Inline"])
    page.get_by_role("link", name="Approvals").click()
    expect(page.get_by_role("article")).to_be_visible()
    expect(buttons).to_have_text(["Side by side", "Inline"])
    call.cancel()
