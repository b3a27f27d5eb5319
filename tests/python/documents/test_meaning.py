"""Vector and hybrid search, through an embeddings endpoint.

With CAIRN_REAL_EMBEDDINGS set, the endpoint runs all-MiniLM-L6-v2. Otherwise it runs a stand-in
that needs no download, and knows only which of the words below belong together.
"""

import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import TIMEOUT
from support.cairn import call
from support.documents import line, pdf
from support.embeddings import Endpoint, minilm
from support.server import ok

QUESTION = "How do I get my money back?"
ANSWER = "Refunds are paid within five days of a return."
OTHERS = {
    "/garden.md": "Tomatoes need sun and regular watering.",
    "/deploy.md": "The server restarts after each release.",
}
TOPICS = ["money refunds paid", "tomatoes sun watering", "server release restarts"]


def words(text):
    return set(re.findall(r"\w+", text.lower()))


@pytest.fixture(scope="module")
def model():
    if os.environ.get("CAIRN_REAL_EMBEDDINGS"):
        return minilm()
    return lambda text: [len(words(text) & words(topic)) for topic in TOPICS] + [0.5]


@pytest.fixture
def endpoint(model):
    endpoint = Endpoint(model)
    yield endpoint
    endpoint.close()


@pytest.fixture
def config(endpoint, tmp_path):
    path = tmp_path / "config.toml"
    path.write_text(f'profile = "voltagent"\n[embeddings]\nurl = "{endpoint.url}"\nmodel = "m"\n')
    return path


def write(cairn, files):
    for path, content in files.items():
        cairn.run("write", path, stdin=content.encode())


@pytest.mark.anyio
async def test_a_question_finds_an_answer_that_shares_no_word_with_it(cairn, config):
    assert not words(QUESTION) & words(ANSWER)
    write(cairn, {**OTHERS, "/policy.md": ANSWER})
    async with cairn.client("--config", str(config)) as client:

        async def hits(**mode):
            return (await call(client, "workspace_search", query=QUESTION, **mode))["results"]

        assert await hits(mode="bm25") == []
        before, hybrid = (await hits(mode="vector"))[0], (await hits())[0]
        assert (before["path"], before["snippet"]) == ("/policy.md", ANSWER)
        assert (hybrid["path"], hybrid["score"]) == ("/policy.md", before["score"] / 2)
        assert hybrid["scoreDetails"] == {"bm25": 0, "vector": before["vectorScore"]}
        assert (await hits(lexical_weight=0))[0]["score"] == before["score"]

        write(cairn, {"/policy.md": "Penguins cannot fly."})
        assert all(hit["score"] < before["score"] for hit in await hits(mode="vector"))
        cairn.run("undo")
        after = (await hits(mode="vector"))[0]
        assert (after["snippet"], after["score"]) == (ANSWER, before["score"])
        assert (await call(client, "workspace_index"))["vectorIndexed"] == 3


def test_a_passage_is_embedded_once_for_each_model(cairn, config, endpoint):
    def embedded(*options):
        endpoint.texts.clear()
        cairn.run(*options, "search", QUESTION, "--config", config)
        return [text for text in endpoint.texts if text != QUESTION]

    paragraphs = [f"Part {n}. " + "Tomatoes need sun. " * 15 + "End." for n in range(40)]
    write(cairn, {"/long.md": "\n\n".join(paragraphs), "/copy.md": paragraphs[0]})
    assert endpoint.texts == []
    assert sorted(embedded()) == sorted(paragraphs)
    cairn.run("mv", "/long.md", "/moved.md")
    cairn.run("edit", "/moved.md", "--find", "Part 7.", "--replace", "Seventh part.")
    assert embedded() == [paragraphs[7].replace("Part 7.", "Seventh part.")]
    cairn.run("undo")
    cairn.run("fork", "other")
    cairn.run("gc")
    assert embedded() == embedded("--namespace", "other") == []
    config.write_text(config.read_text().replace('"m"', '"n"'))
    assert len(embedded()) == 40


def test_a_hit_by_meaning_cites_its_page(cairn, config):
    cairn.run("write", "/a.pdf", stdin=pdf(*map(line, [*OTHERS.values(), ANSWER])))
    (hit,) = cairn.json("search", QUESTION, "--documents", "--config", config)["hits"]
    assert (hit["location"], hit["snippet"]) == ("page 3", f"[Page 3] {ANSWER}")


def test_an_endpoint_that_hangs_delays_no_write(serve, config, endpoint):
    files = serve("--config", config).namespace("n")
    files.write("/policy.md", ANSWER)
    endpoint.may_answer.clear()
    with ThreadPoolExecutor() as pool:
        search = pool.submit(files.get, "search", query=QUESTION)
        assert endpoint.asked.wait(TIMEOUT)
        files.write("/policy.md", "Gone.")
        assert ok(files.get("search", query="gone", mode="bm25"))["matched"] == 1
        assert not search.done()
        endpoint.may_answer.set()
        assert ok(search.result())["hits"][0]["snippet"] == ANSWER


def test_an_endpoint_that_fails_is_named(cairn, config, endpoint):
    def failure():
        done = cairn.attempt("search", QUESTION, "--config", config)
        assert done.returncode > 1
        return done.stderr.decode()

    write(cairn, OTHERS)
    for answer, cause in [
        ((404, "no such model"), "no such model"),
        ((200, "<html>"), "OpenAI's form"),
        ((200, '{"data": [{"embedding": [1]}]}'), "1 vectors for 2 texts"),
        ((200, '{"data": [{"embedding": []}]}'), "empty"),
    ]:
        endpoint.answer = answer
        assert cause in failure()
    endpoint.close()
    assert re.search("embeddings endpoint at http://127.* cannot be reached.*bm25", failure(), re.S)
    cairn.run("search", "sun", "--mode", "bm25", "--config", config)


def test_the_key_comes_from_the_environment_and_is_never_shown(cairn, config, endpoint):
    config.write_text(config.read_text() + 'api_key_env = "TEST_KEY"\n')
    search = [*cairn.command, "search", QUESTION, "--config", config]
    assert b"TEST_KEY" in cairn.attempt(*search[len(cairn.command) :]).stderr
    endpoint.answer = (401, "bad key k-123")
    done = subprocess.run(search, env={"TEST_KEY": "k-123"}, capture_output=True, check=False)
    assert endpoint.keys == {"Bearer k-123"}
    assert b"refused the key" in done.stderr
    assert b"k-123" not in done.stderr


def test_what_was_derived_goes_with_its_content(cairn, config):
    def sizes():
        files = [file for file in (cairn.store / "filters").rglob("*") if file.is_file()]
        return {file.parent.name: file.stat().st_size for file in files}

    many = " ".join(f"word{n}" for n in range(1500))
    cairn.run("write", "/a.pdf", stdin=pdf(line(many)))
    cairn.run("write", "/b.md", stdin=many.upper().encode())
    cairn.run("search", QUESTION, "--documents", "--config", config)
    assert set(sizes()) == {"words", "documents", "document-words", "passages", "vectors"}
    for path, left in [("/a.pdf", {"words", "passages", "vectors"}), ("/b.md", set())]:
        before = sizes()["vectors"]
        cairn.run("purge", path, "--yes")
        cairn.run("gc")
        assert set(sizes()) == left
        assert sizes().get("vectors", 0) < before
