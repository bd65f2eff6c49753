import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgrecall.errors import EmbedderUnavailable
from pgrecall.providers import batching
from pgrecall.providers.batching import embed_all, embed_query, estimate_tokens
from pgrecall.providers.embedder import InputTooLarge, Limits, ModelSpec, TryAgain
from tests.support.embedding_server import EmbeddingServer


class Scripted:
    """Runs `behave(texts)` for each request, which may raise or return rows of its own."""

    dollars_per_million_tokens = None

    def __init__(self, behave=lambda texts: None, *, inputs=8, tokens=1_000, input_tokens=100, threads=1):
        self.model = ModelSpec("test", "scripted", None)
        self.limits = Limits(input_tokens, inputs, tokens, threads)
        self.behave, self.calls = behave, []

    def embed(self, texts, timeout):
        self.calls.append(list(texts))
        return np.array(self.behave(texts) or [[len(text), 1] for text in texts], dtype=np.float32)


def raising(error, when=lambda texts: True):
    def behave(texts):
        if when(texts):
            raise error

    return behave


def run(embedder, texts, delivered=None, waits=None):
    delivered = [] if delivered is None else delivered
    for indexes, _ in embed_all(embedder, texts, sleep=pytest.fail if waits is None else waits.append):
        delivered += indexes
    return sorted(delivered)


@given(st.lists(st.text(max_size=120), max_size=30), st.integers(1, 6), st.integers(10, 80), st.integers(1, 3))
def test_every_text_is_delivered_once_within_the_limits(texts, inputs, tokens, threads):
    embedder = Scripted(inputs=inputs, tokens=tokens, input_tokens=30, threads=threads)
    assert run(embedder, texts) == list(range(len(texts)))
    for call in embedder.calls:
        sizes = [estimate_tokens(len(text.encode())) for text in call]
        assert len(call) <= inputs and sum(sizes) <= tokens and max(sizes) <= 30
        assert all(text.strip() for text in call)


def test_texts_of_similar_length_go_together():
    embedder = Scripted(inputs=2)
    run(embedder, ["a" * 200, "b", "c" * 190, "d" * 5])
    assert [[text[0] for text in call] for call in embedder.calls] == [["b", "d"], ["c", "a"]]


def test_non_ascii_text_is_cut_sooner():
    embedder = Scripted()
    run(embedder, ["a" * 999, "語" * 999])
    assert embedder.calls == [["a" * 250, "語" * 50]]


def test_a_smaller_batch_size_is_remembered():
    embedder = Scripted(raising(InputTooLarge(), lambda texts: len(texts) > 3))
    assert run(embedder, ["text"] * 16) == list(range(16))
    assert [len(call) for call in embedder.calls] == [8, 4] + [2] * 8


def test_one_refused_input_neither_cuts_nor_slows_the_rest():
    embedder = Scripted(raising(InputTooLarge(), lambda texts: "#" * 50 in texts))
    assert run(embedder, ["#" * 50] + ["a" * 60] * 23) == list(range(24))
    assert ["#" * 33] in embedder.calls
    assert embedder.calls[-2:] == [["a" * 60] * 8] * 2


def test_a_server_that_refuses_any_size_is_given_up_on():
    with pytest.raises(EmbedderUnavailable, match="Too big, even at"):
        run(Scripted(raising(InputTooLarge("Too big"))), ["a" * 200] * 20)


@pytest.mark.parametrize(
    ("retry_after", "expected"), [(None, [1, 2, 4, 8, 16, 32]), (5, [5, 5, 5, 8, 16, 32]), (86_400, [60] * 6)]
)
def test_waits_grow_honour_retry_after_and_end(retry_after, expected):
    embedder, waits = Scripted(raising(TryAgain("Busy", retry_after)), threads=4), []
    with pytest.raises(EmbedderUnavailable, match="Busy"):
        run(embedder, ["text"] * 100, waits=waits)
    assert waits == expected
    assert len(embedder.calls) == 7


def test_retries_end_early_when_they_have_taken_too_long(monkeypatch):
    monkeypatch.setattr(batching, "PATIENCE", -1)
    with pytest.raises(EmbedderUnavailable, match="Silent"):
        run(Scripted(raising(TryAgain("Silent"))), ["text"])


def test_progress_renews_the_retries():
    embedder, waits = Scripted(raising(TryAgain("Busy"), lambda _: len(embedder.calls) % 2), inputs=1), []
    assert run(embedder, ["text"] * 10, waits=waits) == list(range(10))
    assert waits == [1] * 10


def test_an_input_that_crashes_the_server_does_not_hold_up_the_rest():
    delivered = []
    with pytest.raises(EmbedderUnavailable):
        run(Scripted(raising(TryAgain("Crash"), lambda texts: "!" in texts), inputs=1), list("!abc"), delivered, [])
    assert delivered == [1, 2, 3]


@pytest.mark.parametrize("error", [EmbedderUnavailable("No credit"), ZeroDivisionError()])
def test_a_batch_in_flight_is_delivered_before_a_failure_is_raised(error):
    together, failing = threading.Barrier(2, timeout=30), []

    def behave(texts):
        if texts == ["b"]:
            failing.append(threading.current_thread())
            together.wait()
            raise error
        if texts == ["c"]:
            together.wait()
            failing[0].join()

    embedder, delivered = Scripted(behave, inputs=1, threads=2), []
    with pytest.raises(type(error)):
        run(embedder, list("abcde"), delivered)
    assert delivered == [0, 2]
    assert len(embedder.calls) == 3


@pytest.mark.parametrize(
    ("behave", "words"),
    [
        (lambda texts: [[1] * len(texts[0])], "9 dimensions where 1 were expected"),
        (lambda texts: [[1] * 4_096], "at most 4000"),
        (lambda texts: [[1], [1]], "one vector for each"),
        (lambda texts: [[0, 0]], "zero or not finite"),
        (lambda texts: [[np.inf, 0]], "zero or not finite"),
    ],
)
def test_unusable_vectors_are_refused(behave, words):
    with pytest.raises(EmbedderUnavailable, match=words):
        run(Scripted(behave, inputs=1), ["a", "b" * 9])


def test_a_query_is_one_unit_vector_even_when_it_must_be_shortened():
    vector = embed_query(Scripted(raising(InputTooLarge(), lambda texts: len(texts[0]) > 50)), "word " * 500)
    assert vector.shape == (2,)
    assert np.linalg.norm(vector) == pytest.approx(1)


@pytest.mark.parametrize("error", [TryAgain("Busy", 1), InputTooLarge("Big"), EmbedderUnavailable("Off")])
def test_a_query_is_not_retried(error):
    embedder = Scripted(raising(error))
    with pytest.raises(EmbedderUnavailable, match=str(error)):
        embed_query(embedder, "text")
    assert len(embedder.calls) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_does_not_wait_for_requests_in_flight():
    script = """
import dataclasses, pathlib, signal, sys
from pgrecall.config import Settings
from pgrecall.providers import batching, remote_embedders
signal.signal(signal.SIGINT, signal.default_int_handler)
batching.BATCH_TIMEOUT = 3_600
embedder = remote_embedders.OpenAIEmbedder(Settings(pathlib.Path(), pathlib.Path(), embedding_url=sys.argv[1]))
embedder.limits = dataclasses.replace(embedder.limits, concurrent_requests=4)
list(batching.embed_all(embedder, ["text"] * 200))
"""
    with EmbeddingServer("openai", dimensions=4) as server:
        server.hang(after=1)
        with subprocess.Popen([sys.executable, "-c", script, server.url], stderr=subprocess.PIPE) as child:
            try:
                assert server.hanging.wait(60)
                child.send_signal(signal.SIGINT)
                assert b"KeyboardInterrupt" in child.communicate(timeout=60)[1]
            finally:
                child.kill()
