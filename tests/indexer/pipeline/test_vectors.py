import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from pgrecall.base.progress import SILENT
from pgrecall.indexer.commands.output import TerminalProgress
from pgrecall.indexer.service import updating
from pgrecall.indexer.service.client import perform_here
from tests.support.databases import vector_indexes, wait_until
from tests.support.embedding_server import EmbeddingServer
from tests.support.repositories import commit, write
from tests.support.service import wait_for_background_work, workers

FILES = {
    "src/billing.py": '"""Charge a credit card for an invoice."""\ndef charge_card(): pass\n',
    "src/mail.py": '"""Deliver an email message."""\ndef send_mail(): pass\n',
    "src/zoo.py": '"""Feed the lions and tigers."""\ndef feed_lions(): pass\n',
}


@pytest.fixture
def plain(cli, tmp_path):
    return cli.at(commit(tmp_path / "app", FILES))


@pytest.fixture
def app(plain, mistral):
    return plain.using(**mistral.environ)


def widths(app):
    return [width for (width,) in app.sql("SELECT cardinality(embedding::real[]) FROM pgrecall.vectors ORDER BY 1")]


def progress(report):
    return report["embedded"], report["pending"]


def test_mistral_gets_the_path_and_the_whole_window_after_an_estimate(app, mistral, monkeypatch):
    notes = []
    monkeypatch.setattr(TerminalProgress, "note", lambda _, note: notes.append((note, len(mistral.requests))))
    lines = [f"value_{number} = {number}" for number in range(90)]
    write(app.cwd, {"long.py": "\n".join(lines)})
    assert progress(app.json("index")) == (5, 0)
    assert {"\n".join(["long.py", *lines[:80]]), "\n".join(["long.py", *lines[70:]])} < set(mistral.inputs)
    assert mistral.requests[0].body["model"].startswith("codestral-embed") and widths(app) == [1536] * 5
    ((estimate, sent_before),) = notes
    assert "5 texts" in estimate and "tokens" in estimate and "$" in estimate and sent_before == 0
    assert "under 1 MB on top of" in estimate and not vector_indexes(app)
    monkeypatch.setattr("pgrecall.db.space.ALWAYS_EXACT", 0)
    app.run("index")
    ((index,),) = app.sql("SELECT indexdef FROM pg_indexes WHERE indexname LIKE 'vectors_hnsw%'")
    assert "hnsw" in index and "halfvec(1536)" in index and "cosine" in index


def test_a_failure_half_way_is_reported_and_a_rerun_pays_only_for_the_rest(app, mistral):
    mistral.max_inputs = 2
    mistral.fail(401, after=2)
    assert progress(app.json("index", status=1)) == (2, 1)
    assert app.json("list")["projects"][0]["pending"] == 1
    mistral.recover()
    assert progress(app.json("index")) == (1, 0)
    assert len(mistral.inputs) == 3


def test_a_bad_key_leaves_keyword_search_working(app):
    wrong = app.using(MISTRAL_API_KEY="wrong-key-9876543210")
    line = wrong.error("index", "--quiet")
    assert "MISTRAL_API_KEY" in line and "Keyword search works" in line and "9876543210" not in line
    reply = wrong.json("search", "charge_card")
    assert reply["hits"][0]["path"] == "src/billing.py" and "Keyword matches only" in reply["notes"][0]
    wait_for_background_work(app)
    assert progress(app.json("index")) == (3, 0)


@pytest.mark.parametrize(
    "other", [{"PGRECALL_EMBEDDER": "local"}, {"PGRECALL_EMBEDDER": "none"}, {"PGRECALL_EMBEDDING_DIMENSIONS": 256}]
)
def test_other_settings_store_the_text_and_leave_its_vectors_pending(app, other):
    app.run("index")
    write(app.cwd, {"new.py": "pigeon = 1\n"})
    report = app.using(**other).json("index", "--clear")
    assert progress(report) == (0, 1) and "--reembed" in report["notes"][0]
    assert app.using(**other).paths("pigeon") == ["new.py"]
    assert progress(app.json("index")) == (1, 0) and widths(app) == [1536] * 4


def test_reembedding_resumes_and_never_mixes_models(app, mistral):
    app.using(PGRECALL_EMBEDDING_DIMENSIONS=384).run("index")
    wide = app.using(PGRECALL_EMBEDDING_DIMENSIONS=3072)
    mistral.max_inputs = 2
    mistral.fail(401, after=2)
    assert progress(wide.json("index", "--reembed", status=1)) == (2, 1)
    assert app.sql("SELECT DISTINCT cardinality(embedding::real[]) FROM pgrecall.code_chunks ORDER BY 1") == [
        (3072,),
        (None,),
    ]
    assert wide.using(PGRECALL_EMBEDDER="none").paths("feed_lions")[0] == "src/zoo.py"
    mistral.recover()
    assert progress(wide.json("index")) == (1, 0) and widths(app) == [3072] * 3
    assert wide.json("search", "feed_lions")["notes"] == []
    assert progress(wide.json("index", "--reembed")) == (0, 0)


def test_ollama_fixes_the_width_with_its_first_reply(plain):
    with EmbeddingServer("ollama", dimensions=48) as ollama:
        app = plain.using(**ollama.environ)
        assert progress(app.json("index")) == (3, 0)
        assert app.json("list")["projects"][0]["dimensions"] == 48
        ollama.dimensions = 96
        write(app.cwd, {"new.py": "pigeon = 1\n"})
        assert "--reembed" in app.error("index") and widths(app) == [48] * 3
        assert progress(app.json("index", "--reembed")) == (4, 0) and widths(app) == [96] * 4


@pytest.mark.parametrize("indexed_without_sending", [False, True])
def test_a_search_sends_nothing_until_index_has_run_with_that_embedder(plain, app, mistral, indexed_without_sending):
    if indexed_without_sending:
        plain.run("index")
    reply = app.json("search", "charge_card")
    wait_for_background_work(app)
    assert reply["hits"] and "pgrecall index" in reply["notes"][0] and mistral.requests == []
    app.run("index")
    plain.run("index")
    write(app.cwd, {"new.py": "pigeon = 1\n"})
    app.run("search", "pigeon")
    wait_for_background_work(app)
    assert "new.py\npigeon = 1" in mistral.inputs


def test_background_returns_with_keywords_ready_and_vectors_follow(app, mistral):
    mistral.hang()
    result = app.run("index", "--background")
    assert "3 being embedded in the background" in result.stdout and "tokens" in result.stderr
    assert mistral.hanging.wait(120)
    write(app.cwd, {"new.py": "pigeon = 1\n"})
    assert app.paths("pigeon") == ["new.py"]
    mistral.recover()
    wait_until(lambda: app.json("list")["projects"][0]["pending"] == 0)
    assert len(mistral.inputs) == 4
    wait_until(lambda: not workers(app))


def test_the_local_model_finds_by_meaning(plain):
    app = plain.using(PGRECALL_EMBEDDER="local")
    assert progress(app.json("index")) == (3, 0) and widths(app) == [384] * 3
    assert (app.paths("wild animals")[0], app.paths("payment")[0]) == ("src/zoo.py", "src/billing.py")


@pytest.mark.parametrize("status", [200, 403])
def test_a_failed_model_download_is_one_line_and_keeps_nothing(product, tmp_path, status):
    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(status)
            for header in (("X-Repo-Commit", "0" * 40), ("ETag", '"abc"'), ("Content-Length", "6")):
                self.send_header(*header)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(b"portal")

    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        app = product.at(write(tmp_path / "app", FILES)).using(
            PGRECALL_EMBEDDER="local",
            PGRECALL_CACHE_DIR=tmp_path / "cache",
            HF_ENDPOINT=f"http://127.0.0.1:{hub.server_port}",
        )
        try:
            line = app.error("index", "--quiet")
        finally:
            hub.shutdown()
    assert "Can't download" in line and "Keyword search works" in line
    assert ("damaged" if status == 200 else "403") in line
    assert not [*(tmp_path / "cache").rglob("*.json")] and app.count("windows") == 3


def test_only_the_first_search_waits_for_the_model_to_download(plain, monkeypatch, tmp_path):
    def offline(*_):
        raise OSError("no network")

    left_to_the_background = []
    monkeypatch.setattr("pgrecall.providers.local._download", offline)
    monkeypatch.setattr("pgrecall.indexer.service.updating.start_detached_worker", left_to_the_background.append)
    app = plain.using(PGRECALL_EMBEDDER="local", PGRECALL_CACHE_DIR=tmp_path / "cache")
    first, second = app.json("search", "feed_lions"), app.json("search", "feed_lions")
    assert first["hits"] and "no network" in first["notes"][0]
    assert second["hits"] == first["hits"] and "Keyword matches only" in second["notes"][0]
    assert len(left_to_the_background) == 1


def test_consent_is_for_one_recipient(app, mistral):
    app.run("index")
    write(app.cwd, {"new.py": "pigeon = 1\n"})
    with EmbeddingServer("mistral") as other:
        moved = app.using(PGRECALL_EMBEDDING_URL=other.url + "?key=hidden")
        assert "--reembed" in moved.using(PGRECALL_EMBEDDING_DIMENSIONS=64).json("index")["notes"][0]
        moved.run("search", "pigeon")
        wait_for_background_work(app)
        assert "new.py\npigeon = 1" not in other.inputs
        assert progress(moved.json("index")) == (1, 0)
    assert app.sql("SELECT send_to FROM pgrecall.checkouts WHERE NOT published") == [(f"mistral {other.url}",)]


def test_references_and_commits_wait_for_many_local_vectors_and_then_follow_unasked(plain, monkeypatch):
    monkeypatch.setattr(updating, "FEW_WINDOWS", 1)
    workers = []
    monkeypatch.setattr(updating, "start_detached_worker", workers.append)
    app = plain.using(PGRECALL_EMBEDDER="local")
    app.run("index", "--background")
    assert (app.count("facts"), app.count("commits"), len(workers)) == (0, 0, 1)
    perform_here(workers[0], SILENT)
    assert (app.count("vectors"), app.count("facts"), app.count("commits")) == (3, 3, 1)


@pytest.mark.parametrize(("embedder", "embedded"), [("local", 3), ("none", 0)])
def test_a_search_does_not_commit_the_project_to_a_remote_embedder(app, embedder, embedded):
    assert "pgrecall index" in app.json("search", "charge_card")["notes"][0]
    assert progress(app.using(PGRECALL_EMBEDDER=embedder).json("index")) == (embedded, 0)
