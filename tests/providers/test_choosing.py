"""What settings mean. No test here sends a request."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest

from pgrecall.config import Settings
from pgrecall.errors import EmbedderUnavailable, SettingError
from pgrecall.gate import configured_model, configured_price, file_embedder, recipient, sends_text
from pgrecall.providers import local
from pgrecall.providers.embedder import ModelSpec, Prefixes
from pgrecall.providers.remote_embedders import REMOTE_EMBEDDERS


def settings(embedder, **values):
    return Settings(Path("data"), Path(os.environ["PGRECALL_CACHE_DIR"]), embedder=embedder, **values)


def open_embedder(chosen):
    return file_embedder(chosen, SimpleNamespace(folder=Path("app"), send_to=recipient(chosen), model=None))


def client_of(chosen):
    return REMOTE_EMBEDDERS[chosen.embedder](chosen)._remote.client


@pytest.mark.parametrize(
    ("embedder", "values", "name", "dimensions", "price"),
    [
        ("mistral", {}, "codestral-embed", 1_536, 0.15),
        ("mistral", {"embedding_dimensions": 3_072}, "codestral-embed", 3_072, 0.15),
        ("mistral", {"embedding_model": "mistral-embed"}, "mistral-embed", None, None),
        ("openai", {}, "text-embedding-3-small", 1_536, 0.02),
        ("openai", {"embedding_url": "http://127.0.0.1:1"}, "text-embedding-3-small", None, None),
        ("ollama", {}, "nomic-embed-text", None, None),
    ],
)
def test_the_model_and_its_price_are_known_without_a_key(embedder, values, name, dimensions, price):
    chosen = settings(embedder, **values)
    prefixes = Prefixes("search_query: ", "search_document: ") if embedder == "ollama" else Prefixes()
    assert configured_model(chosen) == open_embedder(chosen).model == ModelSpec(embedder, name, dimensions, prefixes)
    assert configured_price(chosen) == price


def test_none_has_no_model():
    assert configured_model(settings("none")) is None
    with pytest.raises(EmbedderUnavailable, match="PGRECALL_EMBEDDER"):
        open_embedder(settings("none"))


def test_local_accepts_its_own_model_and_width():
    chosen = settings("local", embedding_model=local.MODEL.name, embedding_dimensions=local.MODEL.dimensions)
    assert configured_model(chosen) == open_embedder(chosen).model == local.MODEL


@pytest.mark.parametrize("call", [configured_model, open_embedder])
@pytest.mark.parametrize(
    ("embedder", "key", "value"),
    [
        ("local", "embedding_model", "x"),
        ("local", "embedding_dimensions", 7),
        ("mistral", "embedding_dimensions", 3_073),
    ],
)
def test_an_override_that_cannot_be_honoured_is_refused(call, embedder, key, value):
    with pytest.raises(SettingError, match=f"PGRECALL_{key.upper()}"):
        call(settings(embedder, **{key: value}))


@pytest.mark.parametrize(
    ("embedder", "url", "leaves"),
    [
        ("none", "https://example.invalid", False),
        ("local", "https://example.invalid", False),
        ("ollama", None, False),
        ("mistral", None, True),
        ("openai", None, True),
        ("mistral", "http://127.0.0.2:1", False),
        ("openai", "http://me:pw@[::1]:1/v1", False),
        ("openai", "http://LOCALHOST:1", False),
        ("ollama", "http://0.0.0.0:1", False),
        ("ollama", "http://192.0.2.1:1", True),
        ("ollama", "http://localhost.example.invalid", True),
        ("ollama", "http://localhost@example.invalid", True),
    ],
)
def test_only_loopback_keeps_text_on_the_machine(embedder, url, leaves):
    chosen = settings(embedder, embedding_url=url)
    assert (embedder in REMOTE_EMBEDDERS and not REMOTE_EMBEDDERS[embedder](chosen).endpoint.is_loopback) is leaves
    assert sends_text(chosen) is (leaves or embedder in ("mistral", "openai"))  # these may be proxies


@pytest.mark.parametrize(
    ("url", "authorization"),
    [
        (None, "Bearer for-openai"),
        ("https://API.openai.com:443/v1/", "Bearer for-openai"),
        ("http://api.openai.com/v1", None),
        ("https://api.openai.com.example.invalid/v1", None),
        ("https://api.openai.com@example.invalid/v1", None),
    ],
)
def test_the_openai_key_is_kept_for_openai_over_https(url, authorization):
    client = client_of(settings("openai", embedding_url=url, openai_api_key="for-openai"))
    assert client.headers.get("Authorization") == authorization


def test_openai_without_a_key_names_its_variable():
    with pytest.raises(EmbedderUnavailable, match="Set OPENAI_API_KEY"):
        client_of(settings("openai"))


def test_a_malformed_proxy_is_named_without_its_password(monkeypatch):
    monkeypatch.setenv("https_proxy", "ftp://me:hunter2@example.invalid")
    with pytest.raises(EmbedderUnavailable, match="HTTPS_PROXY") as caught:
        client_of(settings("openai", embedding_url="https://example.invalid"))
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    "url",
    [
        "http://",
        "http://me:hunter2",
        "http://me:12/hunter2@h",
        "http://[hunter2",
        "http://a b",
        "http://a..b",
        "http://h/\0",
    ],
)
def test_a_malformed_url_is_refused_without_being_shown(url):
    with pytest.raises(SettingError, match="PGRECALL_EMBEDDING_URL") as caught:
        configured_model(settings("openai", embedding_url=url))
    assert "hunter2" not in str(caught.value)


def test_choosing_an_embedder_imports_nothing_heavy():
    script = """
import pathlib, sys
from pgrecall.config import Settings
from pgrecall import gate
for name in ("mistral", "ollama", "openai"):
    gate.configured_model(Settings(pathlib.Path(), pathlib.Path(), embedder=name))
print(*{"numpy", "httpx", "httpx2", "mistralai", "onnxruntime"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_threads_share_one_local_model_and_get_the_same_vectors():
    texts = ["refund a payment", "feed the lions", "sign a cookie"] * 4
    local._load.cache_clear()
    with ThreadPoolExecutor(6) as threads:
        vectors = list(threads.map(lambda text: open_embedder(settings("local")).embed_query(text).tolist(), texts))
    assert vectors == vectors[:3] * 4 and vectors[0] != vectors[1]
    assert local._load.cache_info().misses == 1
