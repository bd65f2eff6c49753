"""Mistral's, Ollama's and OpenAI's embedding APIs, and servers that copy them. Only the gate may use these."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from pgrecall.config import Settings
from pgrecall.errors import EmbedderUnavailable, SettingError
from pgrecall.providers.embedder import NO_PREFIXES, Limits, ModelSpec, Prefixes, Vectors
from pgrecall.providers.endpoint import parse_endpoint
from pgrecall.providers.http_client import Remote

if TYPE_CHECKING:
    from mistralai.client import Mistral

MISTRAL = "https://api.mistral.ai"
CODESTRAL = "codestral-embed"
CODESTRAL_DIMENSIONS, CODESTRAL_WIDEST = 1_536, 3_072
CODESTRAL_PRICE = 0.15
FREE_PLAN_SPACING = 1.0
OLLAMA, OLLAMA_MODEL = "http://localhost:11434", "nomic-embed-text"
# By how the name starts. Ollama adds none itself.
_OLLAMA_PREFIXES = {OLLAMA_MODEL: Prefixes("search_query: ", "search_document: ")}
OPENAI = "https://api.openai.com"
OPENAI_MODEL = "text-embedding-3-small"
# Width, and dollars per million tokens. Another server may put any model behind these names.
_OPENAI_MODELS = {OPENAI_MODEL: (1_536, 0.02), "text-embedding-3-large": (3_072, 0.13)}
_OPENAI_LIMITS = Limits(input_tokens=8_192, batch_inputs=256, batch_tokens=32_000, concurrent_requests=4)


class MistralEmbedder:
    def __init__(self, settings: Settings) -> None:
        name, dimensions = settings.embedding_model or CODESTRAL, settings.embedding_dimensions
        self.dollars_per_million_tokens: float | None = None
        if name.startswith(CODESTRAL):
            dimensions = dimensions or CODESTRAL_DIMENSIONS
            self.dollars_per_million_tokens = CODESTRAL_PRICE
            if dimensions > CODESTRAL_WIDEST:
                raise SettingError(
                    f"PGRECALL_EMBEDDING_DIMENSIONS is {dimensions}; {name} gives at most {CODESTRAL_WIDEST}."
                )
        self.model = ModelSpec("mistral", name, dimensions)
        # Mistral publishes no batch limits. These are the lowest that its users report.
        self.limits = Limits(input_tokens=8_192, batch_inputs=128, batch_tokens=16_000, concurrent_requests=4)
        self.endpoint = parse_endpoint(settings.embedding_url or MISTRAL)
        self._key = settings.embedding_key or settings.mistral_api_key
        self._variable = "PGRECALL_EMBEDDING_KEY" if settings.embedding_key else "MISTRAL_API_KEY"
        # The URL may have been meant for another provider, by someone who has forgotten the key in their shell.
        self._is_key_astray = (
            settings.embedder_is_inferred and not settings.embedding_key and self.endpoint.origin != MISTRAL
        )

    @cached_property
    def _remote(self) -> Remote:
        if self._is_key_astray:
            raise EmbedderUnavailable(
                f"MISTRAL_API_KEY was not sent to {self.endpoint.origin}, which is not Mistral. "
                "Set PGRECALL_EMBEDDER to what that server speaks: mistral, which sends the key, openai or ollama."
            )
        return Remote("Mistral", self.endpoint, self._key, self._variable, needs_key=True, spacing=FREE_PLAN_SPACING)

    @cached_property
    def _sdk(self) -> "Mistral":
        # Ours, because the SDK's own client follows redirects. A missing key fails here, before the slow import.
        client = self._remote.client

        import httpx2
        from mistralai.client import Mistral

        return Mistral(
            api_key=self._key,
            server_url=self.endpoint.base(r"(/v1)?(/embeddings)?"),
            client=client,
            # Never used, but the SDK would build one, and fail on a proxy setting that we don't need.
            async_client=httpx2.AsyncClient(trust_env=False),
            retry_config=None,
        )

    def check(self, timeout: float) -> None:
        self._remote.probe(self.endpoint.base(r"(/v1)?(/embeddings)?") + "/v1/models", timeout)

    def embed(self, texts: Sequence[str], timeout: float) -> Vectors:
        embeddings = self._sdk.embeddings

        from mistralai.client.errors import MistralError
        from mistralai.client.types import UNSET

        try:
            with self._remote.request(timeout):
                reply = embeddings.create(
                    model=self.model.name,
                    inputs=list(texts),
                    output_dimension=self.model.dimensions or UNSET,
                    timeout_ms=max(1, round(timeout * 1000)),
                )
        except MistralError as error:
            raise self._remote.failure(error.raw_response) from None
        return self._remote.indexed_vectors([{"index": item.index, "embedding": item.embedding} for item in reply.data])


class OllamaEmbedder:
    def __init__(self, settings: Settings) -> None:
        name = settings.embedding_model or OLLAMA_MODEL
        known = (
            words for start, words in _OLLAMA_PREFIXES.items() if name.lower().rpartition("/")[2].startswith(start)
        )
        self.model = ModelSpec("ollama", name, settings.embedding_dimensions, next(known, NO_PREFIXES))
        # Small batches, so that one ends within the timeout on a CPU.
        self.limits = Limits(input_tokens=2_048, batch_inputs=32, batch_tokens=8_192)
        self.dollars_per_million_tokens: float | None = None
        self.endpoint = parse_endpoint(settings.embedding_url or OLLAMA)
        self._url = self.endpoint.base(r"/(api|v1)(/embed|/embeddings)?") + "/api/embed"
        self._remote = Remote(
            "Ollama",
            self.endpoint,
            settings.embedding_key,
            "PGRECALL_EMBEDDING_KEY",
            if_unreachable="Start it with `ollama serve`, or check PGRECALL_EMBEDDING_URL.",
            if_not_found=f"Run `ollama pull {self.model.name}`, or check PGRECALL_EMBEDDING_URL.",
        )

    def check(self, timeout: float) -> None:
        self._remote.probe(self._url.removesuffix("embed") + "tags", timeout)

    def embed(self, texts: Sequence[str], timeout: float) -> Vectors:
        body: dict[str, object] = {"model": self.model.name, "input": list(texts), "truncate": True}
        if self.model.dimensions:
            body["dimensions"] = self.model.dimensions
        return self._remote.vectors(self._remote.post(self._url, body, timeout).get("embeddings"))


class OpenAIEmbedder:
    def __init__(self, settings: Settings) -> None:
        self.endpoint = parse_endpoint(settings.embedding_url or OPENAI)
        official = self.endpoint.origin == OPENAI
        name = settings.embedding_model or OPENAI_MODEL
        width, price = _OPENAI_MODELS[name] if official and name in _OPENAI_MODELS else (None, None)
        self.model = ModelSpec("openai", name, settings.embedding_dimensions or width)
        self.dollars_per_million_tokens = price
        # Another server may run on a CPU, where a large batch would outlast the timeout.
        self.limits = _OPENAI_LIMITS if official else Limits(8_192, 32, 8_192, 1 if self.endpoint.is_loopback else 4)

        key, variable = settings.embedding_key, "PGRECALL_EMBEDDING_KEY"
        if official and not key:
            key, variable = settings.openai_api_key, "OPENAI_API_KEY"
        self._remote = Remote(
            "OpenAI" if official else "The embedding server", self.endpoint, key, variable, needs_key=official
        )
        base = self.endpoint.base("/embeddings") if self.endpoint.path else f"{self.endpoint.origin}/v1"
        self._url = f"{base}/embeddings"
        # Only when asked for: many models refuse the field.
        self._options = {"dimensions": settings.embedding_dimensions} if settings.embedding_dimensions else {}

    def check(self, timeout: float) -> None:
        self._remote.probe(self._url.removesuffix("embeddings") + "models", timeout)

    def embed(self, texts: Sequence[str], timeout: float) -> Vectors:
        reply = self._remote.post(self._url, {"model": self.model.name, "input": list(texts), **self._options}, timeout)
        return self._remote.indexed_vectors(reply.get("data"))


REMOTE_EMBEDDERS: dict[str, Callable[[Settings], MistralEmbedder | OllamaEmbedder | OpenAIEmbedder]] = {
    "mistral": MistralEmbedder,
    "ollama": OllamaEmbedder,
    "openai": OpenAIEmbedder,
}
"""Making one imports nothing heavy, and sends nothing."""
