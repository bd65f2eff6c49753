"""One contract for Mistral, OpenAI and Ollama, against a loopback server."""

import traceback
from base64 import b64encode
from datetime import UTC, datetime

import numpy as np
import pytest

from pgrecall.config import PARSERS, Settings, variable_for
from pgrecall.errors import EmbedderUnavailable
from pgrecall.providers import batching
from pgrecall.providers.batching import embed_all, embed_query
from pgrecall.providers.embedder import InputTooLarge, TryAgain
from pgrecall.providers.http_client import parse_retry_after
from pgrecall.providers.remote_embedders import REMOTE_EMBEDDERS
from tests.support.embedding_server import KEY, PROVIDERS, EmbeddingServer, Reply, vector_for

TEXTS = [f"def handler{number}(): return {'word ' * (number % 7)}" for number in range(140)]


def only(*providers):
    return pytest.mark.parametrize("server", providers, indirect=True)


@pytest.fixture(params=PROVIDERS)
def server(request):
    with EmbeddingServer(request.param, key=KEY) as running:
        yield running


@pytest.fixture
def connect(server, tmp_path):
    def connect(**overrides):
        values = {key: server.environ[variable_for(key)] for key in PARSERS if variable_for(key) in server.environ}
        return REMOTE_EMBEDDERS[server.provider](Settings(tmp_path, tmp_path, **values | overrides))

    return connect


def collect(embedder, texts, waits=None):
    sleep = pytest.fail if waits is None else waits.append
    batches = embed_all(embedder, texts, sleep=sleep)
    rows = {index: row for indexes, vectors in batches for index, row in zip(indexes, vectors, strict=True)}
    return np.array([rows[index] for index in range(len(texts))])


def expected(texts, dimensions):
    rows = np.array([vector_for(text, dimensions) for text in texts])
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def failure_of(embedder, waits=None):
    with pytest.raises(EmbedderUnavailable) as caught:
        collect(embedder, ["one", "two"], waits)
    assert str(caught.value).isprintable()
    return caught.value


def test_each_text_gets_its_own_unit_vector_and_is_sent_once(server, connect):
    vectors = collect(connect(), TEXTS)
    assert vectors.dtype == np.float32
    assert np.allclose(vectors, expected(TEXTS, server.dimensions))
    assert sorted(server.inputs) == sorted(TEXTS)
    assert {request.status for request in server.requests} == {200}


def test_a_query_is_closest_to_the_text_that_shares_its_words(connect):
    embedder = connect()
    vectors = collect(embedder, ["def parseConfigFile(path)", "class RetryPolicy", "SELECT 1"])
    assert np.argmax(vectors @ embed_query(embedder, "retry policy")) == 1


def test_model_and_dimensions_can_be_overridden(server, connect):
    assert embed_query(connect(embedding_model="other", embedding_dimensions=24), "text").shape == (24,)
    assert server.requests[0].body["model"] == "other"


def test_no_width_is_asked_of_an_unknown_model(server, connect):
    embed_query(connect(embedding_model="other"), "text")
    assert not {"dimensions", "output_dimension"} & set(server.requests[0].body)


def test_urls_work_as_people_paste_them(server, connect):
    suffixes = ["/", "/v1", "/v1/", "/v1/embeddings", "/v1/embeddings/"]
    for suffix in suffixes + ["/api", "/api/embed", "/api/embeddings"] * (server.provider == "ollama"):
        embed_query(connect(embedding_url=server.url + suffix), "text")


def test_a_gateway_keeps_its_path_and_query(server, connect):
    assert "HTTP 404" in str(failure_of(connect(embedding_url=f"{server.url}/team/v1?api-version=1")))
    tail = "api/embed" if server.provider == "ollama" else "v1/embeddings"
    assert server.requests[0].path == f"/team/{tail}?api-version=1"


def test_empty_huge_and_undecodable_texts_are_taken_at_the_first_try(server, connect):
    texts = ["", " \n", "x" * 100_000, "修正" * 50_000, "caf\udce9.py", "nul\0"]
    assert len(collect(connect(), texts)) == len(texts)
    assert {request.status for request in server.requests} == {200}


@pytest.mark.parametrize(("limit", "value"), [("max_inputs", 10), ("max_batch_tokens", 150)])
def test_a_refused_batch_is_split(server, connect, limit, value):
    setattr(server, limit, value)
    assert np.allclose(collect(connect(embedding_dimensions=32), TEXTS[:30]), expected(TEXTS[:30], 32))
    assert sorted(server.inputs) == sorted(TEXTS[:30])


def test_an_input_over_the_models_limit_is_shortened(server, connect):
    server.max_input_tokens = 100
    collect(connect(), ["short", "long " * 200])
    short, long = server.inputs
    assert short == "short"
    assert long.startswith("long ")
    assert 160 < len(long) <= 250


def test_rate_limits_faults_and_dropped_connections_are_retried(server, connect):
    server.fail(429, retry_after=7, times=1)
    server.reply(Reply(502, b"<html>Bad gateway</html>"), after=1, times=1)
    server.disconnect(after=2, times=1)
    waits = []
    assert len(collect(connect(), ["text"], waits)) == 1
    assert waits == [7, 2, 4]


def test_a_lasting_outage_ends_after_seven_requests(server, connect):
    server.fail(429, "Service tier capacity exceeded", code="3505")
    assert "capacity exceeded" in str(failure_of(connect(), []))
    assert len(server.requests) == 7


def test_batches_before_a_failure_are_delivered(server, connect):
    server.fail(401, after=1)
    delivered = []
    with pytest.raises(EmbedderUnavailable):
        for indexes, _ in embed_all(connect(embedding_dimensions=8), TEXTS):
            delivered += [TEXTS[index] for index in indexes]
    assert delivered == server.inputs != []


def test_a_query_gives_up_on_a_silent_server(server, connect, monkeypatch):
    monkeypatch.setattr(batching, "QUERY_TIMEOUT", 0.1)
    server.hang()
    with pytest.raises(EmbedderUnavailable, match=r"did not answer within 0\.1 s"):
        embed_query(connect(), "text")


def test_a_server_that_is_down_fails_at_once_unless_it_has_answered_before(server, connect):
    used = connect()
    embed_query(used, "text")
    server.__exit__()
    message = str(failure_of(connect()))
    assert server.url in message
    assert ("ollama serve" in message) == (server.provider == "ollama")
    with pytest.raises(TryAgain):
        used.embed(["text"], 5)


def test_a_wrong_key_names_its_variable_and_is_not_retried(server, connect):
    embedder = connect()
    server.key = "another"
    variable = "MISTRAL_API_KEY" if server.provider == "mistral" else "PGRECALL_EMBEDDING_KEY"
    assert f"refused the key (HTTP 401). Check {variable}." in str(failure_of(embedder))
    assert len(server.requests) == 1


def test_a_missing_key_names_its_variable(server, connect, monkeypatch):
    monkeypatch.setenv("MISTRAL_API_KEY", KEY)  # the SDK would fall back on this
    message = str(failure_of(connect(embedding_key=None, mistral_api_key=None)))
    assert f"Set {'MISTRAL_API_KEY' if server.provider == 'mistral' else 'PGRECALL_EMBEDDING_KEY'}" in message


def test_a_key_goes_only_to_its_own_provider(server, connect):
    server.key = None
    embed_query(connect(embedding_key=None, mistral_api_key="for-mistral", openai_api_key="for-openai"), "text")
    embed_query(connect(embedding_key="explicit", mistral_api_key="for-mistral"), "text")
    first = "Bearer for-mistral" if server.provider == "mistral" else None
    assert [request.authorization for request in server.requests] == [first, "Bearer explicit"]


def test_a_redirect_is_not_followed(server, connect):
    with EmbeddingServer(server.provider) as other:
        server.reply(Reply(307, b"", {"Location": f"{other.url}/v1/embeddings"}))
        assert "redirect" in str(failure_of(connect()))
        assert other.requests == []


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_loopback_requests_ignore_a_proxy(connect, monkeypatch, scheme):
    with EmbeddingServer() as proxy:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", f"{scheme}://127.0.0.1:{proxy.port}")
        embed_query(connect(), "text")
        assert proxy.requests == []


@pytest.mark.parametrize("status", [200, 400, 401, 403, 413, 500])
def test_echoed_secrets_reach_no_message_or_traceback(server, connect, status):
    password, token = "pass/word", b64encode(b"me:pass/word").decode()
    secrets = [KEY, password, "pass%2Fword", token, "query-secret"]
    embedder = connect(embedding_url=server.url.replace("//", "//me:pass%2Fword@") + "?key=query-secret")
    server.fail(status, f"Bad\n\x1b[31m {' '.join(secrets)} {'x' * 160}{KEY}")
    shown = "".join(traceback.format_exception(failure_of(embedder, [])))
    assert [secret for secret in secrets if secret[:8] in shown] == []
    assert server.requests[0].authorization == f"Basic {token}"


def test_a_reply_that_is_not_vectors_is_refused(server, connect):
    def holding(rows, indexes=(0, 1)):
        data = [{"index": index, "embedding": row} for index, row in zip(indexes, rows, strict=False)]
        return {"id": "1", "object": "list", "model": "m", "usage": {}, "data": data, "embeddings": rows}

    embedder = connect(embedding_dimensions=2)
    good = [1.0, 2.0]
    bodies = [b"<html>Sign in</html>", b"", b"\xff\xfe", [], {}, {"data": [1, 2], "embeddings": "no"}, holding([])]
    bodies += [holding([good, row]) for row in (None, "AAAA", [1.0], ["a", "b"], [None, 1], [good, good], {})]
    bodies += [holding([good, row]) for row in ([0, 0], [float("nan"), 1], [1e300, 1])]
    bodies += [holding([good]), holding([[1.0] * 3] * 2)]
    if server.provider != "ollama":
        bodies += [holding([good, good], indexes) for indexes in ((0, 0), (1, 2), (0, "x"))]
    for body in bodies:
        server.reply(Reply(200, body), times=1)
        assert "vector" in (message := str(failure_of(embedder))) or "3 dimensions where 2" in message
    server.reply(Reply(200, holding([good, good], (None, None))))
    assert collect(embedder, ["one", "two"]).shape == (2, 2)


@only("ollama")
def test_a_missing_ollama_model_says_how_to_pull_it(server, connect):
    server.fail(404, 'model "nomic-embed-text" not found, try pulling it first')
    assert "`ollama pull nomic-embed-text`" in str(failure_of(connect()))


@only("mistral", "openai")
@pytest.mark.parametrize(
    ("status", "body", "kind", "words"),
    [
        (429, {"error": {"message": "Over quota", "code": "insufficient_quota"}}, EmbedderUnavailable, "billing"),
        (429, {"error": {"message": "Request too large for the model on tokens per min"}}, InputTooLarge, "per min"),
        (429, {"message": "Too many tokens this minute"}, TryAgain, "limiting"),
        (500, {"error": {"message": "input is too large to process"}}, InputTooLarge, "too large"),
        (413, b"<html>Request Entity Too Large</html>", InputTooLarge, "413"),
        (400, {"object": "error", "message": "Reworded", "code": "3210"}, InputTooLarge, "Reworded"),
        (400, {"object": "error", "message": "Invalid model: x"}, EmbedderUnavailable, "Invalid model: x"),
        (422, {"message": {"detail": [{"msg": "Extra inputs", "input": 1}]}}, EmbedderUnavailable, "Extra inputs"),
    ],
)
def test_errors_are_told_apart_by_their_bodies(server, connect, status, body, kind, words):
    server.reply(Reply(status, body))
    with pytest.raises(kind, match=words):
        connect().embed(["text"], 5)


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("12", 12),
        ("0.5", 0.5),
        ("Thu, 01 Jan 2026 00:00:30 GMT", 30),
        ("Thu Jan  1 00:00:30 2026", 30),
        ("Wed, 31 Dec 2025 00:00:00 GMT", 0),
        *((junk, None) for junk in ("", "soon", "-1", "nan")),
    ],
)
def test_retry_after_is_seconds_or_a_date(header, seconds):
    assert parse_retry_after(header, datetime(2026, 1, 1, tzinfo=UTC)) == seconds
