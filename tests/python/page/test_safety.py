"""Tokens, and stored text that must never act."""

from playwright.sync_api import expect

from support.browser import click, confirm, steps, title

from .conftest import NAMESPACE

MARKUP = "<img src=x onerror=alert(1)>"
HTML = f"<script>alert(2)</script>{MARKUP}"
SVG = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="30" onload="alert(3)">'
    "<script>alert(4)</script></svg>"
)


def test_stored_markup_and_names_stay_text(page, server, ns, visit):
    ns.write("/page", HTML)
    ns.write("/picture.svg", SVG)
    links = f"[run](javascript:alert(5)) ![far]({server.url}/healthz) ![near](picture.svg)"
    ns.write("/notes.md", f"{HTML}\n\n{links} {MARKUP}\n\n{'>' * 5000} deep\n")
    labels = {"actor": MARKUP, "turn": MARKUP, "message": MARKUP}
    ns.write(f"/{MARKUP} #?%.txt", "if admin\u202e\x1b[2J\n", **labels)
    visit()
    expect(steps(page).first).to_contain_text(MARKUP)
    expect(page.locator(".who").first).to_contain_text(MARKUP * 2)
    expect(page.locator(".prompt")).to_have_text(MARKUP)
    expect(page.locator("td.text")).to_have_text("if adminU+202EU+001B[2J")
    click(page, "View", "link")
    expect(title(page)).to_have_text(f"/{MARKUP} #?%.txt")

    page.get_by_role("link", name="page").click()
    expect(page.locator("td.text")).to_have_text(HTML)
    expect(page.locator("main").locator("img, script, iframe")).to_have_count(0)

    page.get_by_role("link", name="notes.md").click()
    for text in [HTML, "Image not loaded: far", "deep"]:
        expect(page.locator(".markdown")).to_contain_text(text)
    expect(page.locator("main img")).to_have_js_property("naturalWidth", 40)
    assert page.locator("main img").get_attribute("src").startswith("data:image/svg+xml;")
    expect(page.locator(".markdown").locator("a, svg, script, iframe, object")).to_have_count(0)

    visit(view="search", q="<script>")
    expect(page.locator("mark")).to_have_text(["<script>"] * 3)


def test_a_token_leaves_the_address_and_lasts_until_sign_out(page, server, ns):
    ns.write("/a", "text")
    page.goto(server.link)
    expect(steps(page)).to_have_count(1)
    assert "token" not in page.url
    tab = page.context.new_page()
    tab.goto(page.url)
    expect(steps(tab)).to_have_count(1)
    click(tab, "Sign out")
    for each in (page, tab):
        expect(each.get_by_label("Token")).to_be_visible()
        assert each.evaluate("sessionStorage.length + localStorage.length") == 0


def sign_in(page, secret):
    page.get_by_label("Token").fill(secret)
    click(page, "Sign in")


def test_a_token_that_ends_is_explained_and_the_place_is_kept(page, server, ns, expected_errors):
    expected_errors += ["401", "403"]
    ns.write("/a", "text")
    ns.write("/b", "text")
    page.goto(f"{server.url}/#ns={NAMESPACE}&seq=1")
    for token, words in [("wrong", "unknown"), (server.mint("user/*", "--agent"), "agent")]:
        sign_in(page, token)
        expect(page.get_by_role("alert")).to_contain_text(words)
    sign_in(page, token := server.mint("user/*", "--name", "ann"))
    click(page, "Revert step")
    confirm(page, "Revert")
    assert ns.newest()["actor"] == "ann"
    server.revoke(token)
    expect(page.get_by_role("alert")).to_have_text("Your token was revoked.")

    # The page's clock passes the token's end, and a revocation makes the server agree at once.
    sign_in(page, token := server.mint("user/*", "--expires", "1h"))
    expect(title(page)).to_have_text("Write /a")
    page.clock.set_system_time("2200-01-01")
    server.revoke(token)
    expect(page.get_by_role("alert")).to_have_text("Your token has expired.")
    sign_in(page, server.link)
    expect(title(page)).to_have_text("Write /a")


def test_a_restart_is_explained_and_the_page_goes_on(page, server, serve, ns, expected_errors):
    expected_errors += ["net::ERR_", "401"]

    def restart(old):
        expect(page.locator(".live")).to_have_text("Live")
        old.kill()
        expect(page.locator(".live")).to_have_text("Reconnecting…")
        expect(title(page)).to_have_text("Write /a")
        return serve(address=server.url.removeprefix("http://"))

    ns.write("/a", "text")
    page.goto(server.link)
    expect(title(page)).to_have_text("Write /a")
    second = restart(server)
    expect(page.get_by_role("alert")).to_contain_text("The server has restarted")
    sign_in(page, second.mint("user/*"))
    expect(title(page)).to_have_text("Write /a")
    restart(second).namespace(NAMESPACE).write("/b", "text")
    expect(steps(page)).to_have_count(2)
    expect(page.locator(".live")).to_have_text("Live")


def test_a_read_only_token_gets_no_buttons_that_change(page, server, ns, agent):
    ns.write("/a", "text", turn="one")
    call = agent("writeWorkspaceFile", path="/outputs/a", content="text")
    page.goto(f"{server.url}/#token={server.mint('user/*', '--read-only')}&ns={NAMESPACE}")
    buttons = page.locator("main button:not(.label)")
    for view in ["Timeline", "Approvals"]:
        page.get_by_role("link", name=view).click()
        expect(page.locator("td.text")).to_be_visible()
        expect(buttons).to_have_text(["Side by side", "Inline"])
    call.cancel()
