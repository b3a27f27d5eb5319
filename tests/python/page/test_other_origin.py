"""An application's own page, served from another origin."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support.users import mint, zipped

SCRIPT = """async ({ server, token, archive }) => {
  const headers = { Authorization: `Bearer ${token}` };
  const thread = `${server}/v1/namespaces/${encodeURIComponent("user/42/new")}`;
  const stream = await fetch(`${server}/v1/events`, { headers });
  const events = stream.body.pipeThrough(new TextDecoderStream()).getReader();
  const body = new Blob([new Uint8Array(archive)], { type: "application/zip" });
  await fetch(`${thread}/archive?path=/in`, { method: "PUT", headers, body });
  let seen = "";
  while (!/event: record\\ndata: .*\\n/.test(seen)) seen += (await events.read()).value;
  const link = async (path) => {
    const request = { method: "POST", headers, body: JSON.stringify({ path }) };
    return server + (await (await fetch(`${thread}/links`, request)).json()).url;
  };
  const image = Object.assign(new Image(), { src: await link("/in/dot.svg") });
  await image.decode();
  const anchor = document.body.appendChild(document.createElement("a"));
  Object.assign(anchor, { href: await link("/in/résumé.txt"), textContent: "Download" });
  return { event: JSON.parse(seen.match(/event: record\\ndata: (.*)/)[1]), width: image.width };
}"""
DOT = '<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7"/>'


@pytest.fixture
def site(tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/index.html").write_text("<!doctype html><title>App</title><body>")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{site.server_port}"
        site.shutdown()


def test_it_uploads_a_zip_sees_the_change_and_downloads_by_a_link(serve, browser, site):
    server = serve("--allow-origin", site)
    token = mint(server, "user/42/*", expires="5m", rights=["read", "write"])["token"]
    archive = list(zipped({"résumé.txt": "hello", "dot.svg": DOT}))
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(site)
        seen = page.evaluate(SCRIPT, {"server": server.url, "token": token, "archive": archive})
        assert (seen["event"]["namespace"], seen["width"]) == ("user/42/new", 7)
        assert len(seen["event"]["record"]["changes"]) == 2
        with page.expect_download() as download:
            page.get_by_text("Download").click()
        assert download.value.suggested_filename == "résumé.txt"
        assert download.value.path().read_text() == "hello"
        page.goto(site.replace("127.0.0.1", "localhost"))
        attempt = "url => fetch(`${url}/healthz`).then(() => 'read', () => 'refused')"
        assert page.evaluate(attempt, server.url) == "refused"
