"""What a provider's plan allows, and what a model must be told."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest

from pgrecall.gate import file_embedder, query_embedder, recipient
from tests.support.databases import wait_until
from tests.support.embedding_server import EmbeddingServer, Reply
from tests.support.repositories import commit


@pytest.fixture
def app(cli, tmp_path):
    return cli.at(commit(tmp_path / "app", {"core.py": "def walrus():\n    return 1\n"})).without_service()


@pytest.mark.parametrize("status", [403, 429])
def test_a_model_outside_the_plan_is_final_and_says_so(app, mistral, status):
    app = app.using(**mistral.environ)
    app.run("index")
    mistral.leave_model_out_of_plan(status)
    (app.cwd / "more.py").write_text("seal = 2\n")
    for say in (
        lambda: app.run("index", status=1).stderr.splitlines()[-1],
        lambda: app.run("hooks", "run").stderr,
    ):
        before = len(mistral.requests)
        assert "out of the key's plan" in say() and len(mistral.requests) == before + 1
    mistral.recover()
    assert app.json("index")["embedded"] == 1
    mistral.leave_model_out_of_plan(status)
    found = app.json("search", "walrus returns")
    assert found["hits"] and "out of the key's plan" in found["notes"][0]


def test_a_month_whose_tokens_are_spent_is_not_waited_for(app, mistral):
    mistral.reply(Reply(429, {"message": "Rate limit exceeded"}, {"X-RateLimit-Remaining-Tokens-Month": "0"}))
    assert "no tokens left for this key this month" in app.using(**mistral.environ).run("index", status=1).stderr
    assert len(mistral.requests) == 1


def test_a_run_keeps_to_the_plans_rate_and_lets_a_search_through(cli, mistral, monkeypatch):
    monkeypatch.setattr("pgrecall.providers.batching.BACKOFF", (0.1,) * 6)
    monkeypatch.setattr("pgrecall.providers.batching.QUERY_PAUSE", 0.06)
    monkeypatch.setattr("pgrecall.providers.batching.QUERY_TIMEOUT", 60)
    settings = cli.using(**mistral.environ, PGRECALL_EMBEDDING_DIMENSIONS=8).settings
    folder = SimpleNamespace(folder=Path("app"), send_to=recipient(settings), model=None)
    mistral.seconds_apart, texts = 0.1, [f"{number} " + "x" * 20_000 for number in range(24)]
    with ThreadPoolExecutor(1) as thread:
        run = thread.submit(lambda: list(file_embedder(settings, folder).embed_all(texts)))
        wait_until(lambda: len(mistral.inputs) > 4)
        assert len(query_embedder(settings, folder).embed_query("walrus")) == 8
        assert len(run.result()) == 24
    refused = [request for request in mistral.requests if request.status == 429 and request.inputs != ["walrus"]]
    assert len(mistral.inputs) == 25 and len(refused) < 12  # with no pace, it is more than one a batch


def test_nomic_gets_its_prefixes_and_older_vectors_are_searched_as_they_were_made(app):
    with EmbeddingServer("ollama") as ollama:
        app = app.using(**ollama.environ)
        app.run("index")
        assert ollama.inputs[0].startswith("search_document: core.py\n")
        app.sql("UPDATE pgrecall.models SET prefixes = DEFAULT")  # as 0.1.0 left it
        assert app.json("search", "walrus returns")["notes"] == [] and ollama.inputs[-1] == "walrus returns"
        assert app.json("index")["embedded"] == 1 and app.json("index")["embedded"] == 0
        assert app.json("search", "return walrus")["notes"] == [] and app.count("vectors") == 1
        assert ollama.inputs[-1] == "search_query: return walrus"
