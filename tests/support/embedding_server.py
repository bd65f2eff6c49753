"""A loopback server that speaks Mistral's, OpenAI's or Ollama's embedding protocol, limits and errors included.

Its vectors are hashed bags of words, so texts that share words are close.
"""

import json
import math
import re
import threading
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer
from socketserver import TCPServer, ThreadingMixIn

import numpy as np

PROVIDERS = ("mistral", "openai", "ollama")
KEY = "test-key-0123456789"
# Width, inputs a batch, tokens a batch, tokens an input.
_DEFAULTS = {
    "mistral": (1_536, 128, 16_384, 8_192),
    "openai": (1_536, 2_048, 300_000, 8_192),
    "ollama": (768, math.inf, math.inf, 2_048),
}


def vector_for(text: str, dimensions: int) -> list[float]:
    """Not of unit length, so that a client that forgets to normalise is caught."""
    vector = [0.0] * dimensions
    for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\x00-\x7f]", text) or [""]:
        vector[zlib.crc32(word.lower().encode()) % dimensions] += 2.0
    return vector


@dataclass(frozen=True)
class Reply:
    status: int
    body: object
    """Bytes are sent as they are; anything else as JSON."""
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class Request:
    path: str
    authorization: str | None
    body: dict
    status: int | None = None
    """None until it is answered."""

    @property
    def inputs(self) -> list[str]:
        given = self.body.get("input", [])
        return [given] if isinstance(given, str) else given


class EmbeddingServer:
    """Use as a context manager. Its attributes may be changed while it runs.

    `fail`, `reply`, `hang` and `disconnect` script the next requests: each lets `after` more through, then applies
    to `times` of them, or to all until `recover()`. With `key`, any other key gets a 401.
    """

    def __init__(self, provider="mistral", *, key=None, dimensions=None, port=0):
        self.provider, self.key = provider, key
        width, self.max_inputs, self.max_batch_tokens, self.max_input_tokens = _DEFAULTS[provider]
        self.dimensions = dimensions or width
        self.is_dense = False
        """Adds faint noise, so that Postgres can compress the vectors no more than real ones."""
        self.seconds_apart = 0.0
        """A request that follows an accepted one sooner gets a 429. On Mistral's free plan it is 1."""
        self._accepted_at = -math.inf
        self.requests: list[Request] = []
        self.hanging = threading.Event()
        self._released = threading.Event()
        self._script: list[tuple[int, float, Callable[[], Reply | None]]] = []
        self._lock = threading.Lock()
        self._http = _Server(("127.0.0.1", port), _Handler)
        self._http.answer = self._answer
        self._http.admits = lambda authorization: not self.key or authorization == f"Bearer {self.key}"
        self.port = self._http.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._released.set()
        self._http.shutdown()
        self._http.server_close()

    @property
    def inputs(self) -> list[str]:
        """Every text that was embedded, and so paid for, in order of arrival."""
        return [text for request in self.requests if request.status == 200 for text in request.inputs]

    @property
    def environ(self) -> dict[str, str]:
        """The variables that point pgrecall at this server."""
        variables = {"PGRECALL_EMBEDDER": self.provider, "PGRECALL_EMBEDDING_URL": self.url}
        if self.provider == "mistral":
            return variables | {"MISTRAL_API_KEY": self.key or KEY}
        return variables | ({"PGRECALL_EMBEDDING_KEY": self.key} if self.key else {})

    def fail(self, status=503, message=None, *, code=None, retry_after=None, after=0, times=math.inf):
        """Answer with the provider's error body. A 429 or 5xx is retried for a minute; a 400 or 401 is not."""
        if status == 429:
            message, code = message or "Rate limit exceeded", code or "1300"
        headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
        body = self._error(status, message or "Service unavailable", code).body
        self.reply(Reply(status, body, headers), after=after, times=times)

    def leave_model_out_of_plan(self, status):
        """The two ways in which Mistral says so."""
        if status == 403:
            body = self._error(403, "This model is not available in your subscription tier", "1910").body
            self.reply(Reply(403, body | {"type": "tier_not_allowed"}))
        else:
            self.reply(self._rate_limited(0))

    def reply(self, reply: Reply, *, after=0, times=math.inf):
        self._add(lambda: reply, after, times)

    def disconnect(self, *, after=0, times=math.inf):
        self._add(lambda: Reply(0, b""), after, times)

    def hang(self, *, after=0, times=math.inf):
        """Hold requests until `recover()`, then answer them. `hanging` is set once one is held."""
        released = self._released

        def hold():
            self.hanging.set()
            released.wait()

        self._add(hold, after, times)

    def recover(self):
        with self._lock:
            self._script.clear()
            self.hanging.clear()
            self._released.set()
            self._released = threading.Event()

    def _add(self, action, after, times):
        with self._lock:
            first = len(self.requests) + after
            self._script.append((first, first + times, action))

    def _answer(self, request: Request) -> Reply:
        with self._lock:
            number = len(self.requests)
            self.requests.append(request)
            action = next((action for first, end, action in self._script if first <= number < end), None)
        reply = (action and action()) or self._refusal(request) or self._vectors(request)
        request.status = reply.status
        return reply

    def _refusal(self, request: Request) -> Reply | None:
        mistral = self.provider == "mistral"
        if request.path.partition("?")[0] != ("/api/embed" if self.provider == "ollama" else "/v1/embeddings"):
            return Reply(404, b"404 page not found", {"Content-Type": "text/plain"})
        if self.key and request.authorization != f"Bearer {self.key}":
            echo = self._error(401, f"Incorrect API key provided: {request.authorization}", "invalid_api_key")
            return Reply(401, {"detail": "Unauthorized"}) if mistral else echo
        with self._lock:
            if time.monotonic() - self._accepted_at < self.seconds_apart:
                return self._rate_limited(round(60 / self.seconds_apart))
            self._accepted_at = time.monotonic()
        if not request.inputs or "" in request.inputs:
            return self._error(422 if mistral else 400, "Input must not be empty")
        tokens = [math.ceil(len(text.encode()) / 2.5) for text in request.inputs]
        if len(tokens) > self.max_inputs:
            if mistral:
                return self._error(400, "Too many inputs in request, split into more batches.", "3210")
            return self._error(413, f"batch size {len(tokens)} > maximum allowed batch size {self.max_inputs}")
        if (longest := max(tokens)) > (most := self.max_input_tokens):
            messages = {
                "mistral": f"Input id {tokens.index(longest)} has {longest} tokens, exceeding max {most} tokens.",
                "openai": f"This model's maximum context length is {most} tokens, however you requested {longest}.",
                # Some versions of Ollama say this in spite of `truncate`.
                "ollama": "the input length exceeds the context length",
            }
            return self._error(400, messages[self.provider])
        if sum(tokens) > self.max_batch_tokens:
            if mistral:
                return self._error(400, "Too many tokens overall, split into more batches.", "3210")
            message = f"Requested {sum(tokens)} tokens, max {self.max_batch_tokens} tokens per request"
            return self._error(400, message, "max_tokens_per_request")
        return None

    def _rate_limited(self, a_minute):
        body = self._error(429, "Rate limit exceeded", "1300").body | {"type": "rate_limited"}
        return Reply(429, body, {"x-ratelimit-limit-req-minute": str(a_minute)})

    def _vectors(self, request: Request) -> Reply:
        width = request.body.get("output_dimension" if self.provider == "mistral" else "dimensions")
        vectors = [vector_for(text, width or self.dimensions) for text in request.inputs]
        if self.is_dense:
            noise = np.random.default_rng(len(self.requests)).normal(0, 0.02, np.shape(vectors))
            vectors = (noise + vectors).round(5).tolist()
        model = request.body["model"]
        if self.provider == "ollama":
            return Reply(200, {"model": model, "embeddings": vectors})
        # Reversed, because only `index` promises an order.
        data = [{"object": "embedding", "index": index, "embedding": row} for index, row in enumerate(vectors)][::-1]
        usage = {"prompt_tokens": 1, "completion_tokens": 0, "total_tokens": 1}
        return Reply(200, {"id": "embd-1", "object": "list", "model": model, "data": data, "usage": usage})

    def _error(self, status, message, code=None) -> Reply:
        error = {"message": message, "type": "invalid_request_error", "param": None, "code": code}
        bodies = {"mistral": {"object": "error", **error}, "openai": {"error": error}, "ollama": {"error": message}}
        return Reply(status, bodies[self.provider])


class _Server(ThreadingMixIn, HTTPServer):
    daemon_threads = True
    request_queue_size = 64
    server_bind = TCPServer.server_bind  # HTTPServer's own looks up the host's name, which can take seconds


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        """The list of models, which costs nothing."""
        self.send_response(200 if self.server.admits(self.headers["Authorization"]) else 401)
        self.end_headers()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = self.server.answer(Request(self.path, self.headers["Authorization"], body))
        if not reply.status:
            return
        content = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        headers = {"Content-Type": "application/json", "Content-Length": str(len(content)), **reply.headers}
        with suppress(ConnectionError):  # the client may have timed out
            self.send_response(reply.status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass
