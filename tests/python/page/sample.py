"""A small project with something for each view. The picture in the docs shows its `turn`."""

from support.server import ok

from .conftest import write_all

FETCH = '''import time

from .errors import Unavailable


def fetch(client, url, attempts=3):
    """Gets a page, and retries on failure."""
    for attempt in range(attempts):
        try:
            return client.get(url, timeout=5)
        except TimeoutError:
            time.sleep(1)
    raise Unavailable(url)
'''
README = """# Fetcher

Downloads pages for the **weekly report**.
It tries three times, a second apart.

- [x] Retries, in [`fetch.py`](src/fetch.py)
- [ ] A cache

| Site | Limit |
| --- | --- |
| Docs | 5 a second |
"""
CHART = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="240" height="120" fill="#348a7c">'
    '<path d="M20 70h50v50H20zM95 20h50v100H95zM170 50h50v70h-50z"/></svg>'
)
TEST = """def test_gives_up(client):
    client.fail(times=5)
    assert not succeeds(fetch, client, "/")
"""

# Each view's address, a button to press there, and what shows that it has loaded.
VIEWS = {
    "turn": ({"turn": "backoff", "by": "coder"}, None, "td.text .keyword"),
    "step": ({"seq": 7}, None, ".remark"),
    "preview": ({"seq": 10}, "Revert step", "dialog td.text"),
    "conflict": ({"seq": 1}, "Revert step", ".conflicts td.text"),
    "source": ({"view": "files", "file": "/src/fetch.py"}, "Blame", "td.blame"),
    "markdown": ({"view": "files", "file": "/README.md"}, None, ".markdown"),
    "table": ({"view": "files", "file": "/data/failures.csv"}, None, ".data"),
    "image": ({"view": "files", "file": "/report/chart.svg"}, "Image: ", ".zoom img"),
    "deleted": ({"view": "files", "file": "/notes.txt"}, None, ".rows .step"),
    "search": ({"view": "search", "q": "fetch"}, None, ".match"),
    "forks": ({"view": "forks", "other": "user/42/cache"}, None, "td.text"),
    "approvals": ({"view": "approvals"}, None, "article td.text"),
    "namespaces": ({"view": "namespaces"}, "Keyboard shortcuts", "dialog kbd"),
}


def begin(ns, actor, turn, prompt):
    ok(ns.post("begin-turn", {"turn": turn, "message": prompt}, actor=actor))
    return {"actor": actor, "turn": turn}


def fill(ns):
    write_all(ns, {"/README.md": README, "/src/fetch.py": FETCH, "/notes.txt": "Old notes\n"})
    analyst = begin(ns, "analyst", "report", "Chart last week's failures by site")
    ns.write("/data/failures.csv", "site,failures\ndocs,12\nblog,31\nshop,20\n", **analyst)
    ns.write("/report/chart.svg", CHART, **analyst)
    ok(ns.file("DELETE", "notes.txt", **analyst))
    ok(ns.file("DELETE", "data/failures.csv", actor="coder"))
    ok(ns.post("undo", actor="reviewer"))
    prompt = "Fetching gives up too soon. Retry five times with growing pauses, and add a test."
    coder = begin(ns, "coder", "backoff", prompt)
    patient = FETCH.replace("=3", "=5").replace("sleep(1)", "sleep(2**attempt)")
    ns.write("/src/fetch.py", patient, **coder)
    ns.write("/tests/test_fetch.py", TEST, **coder)
    ok(ns.post("fork", {"namespace": f"{ns.name}/cache"}))
    cached = README.replace("[ ] A cache", "[x] A cache")
    ns.server.namespace(f"{ns.name}/cache").write("/README.md", cached, actor="coder")
