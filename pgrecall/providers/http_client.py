"""HTTP for the remote models: one client, and every failure translated once, with no secret in its message.

Errors are raised `from None` because the originals quote the server, which may have echoed a key.
"""

import json
import re
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pgrecall.errors import EmbedderUnavailable, PgrecallError
from pgrecall.providers.embedder import InputTooLarge, RateLimited, TimedOut, TryAgain, Vectors
from pgrecall.providers.endpoint import Endpoint

if TYPE_CHECKING:
    import httpx2

# Servers share no status or code for this, and some answer 500.
_SIZE_REFUSAL = re.compile(
    r"too (many (inputs|tokens)|large|long)|context (length|size|window)|exceeding max|tokens per request"
    r"|batch size|maximum input length|less than \d+ tokens|at most \d+ items",
    re.IGNORECASE,
)
_MISTRAL_BATCH_REFUSAL = re.compile(r'"code":\s*"?3210\b')
_LONGEST_QUOTE = 200


@dataclass(frozen=True)
class Purpose:
    """What a server is used for, which decides the error that it raises and the settings that its messages name."""

    unavailable: type[PgrecallError]
    expected: str
    choice: str
    keyless_choice: str
    url: str
    model: str
    options: str


EMBEDDING = Purpose(
    EmbedderUnavailable,
    expected="a list of vectors",
    choice="PGRECALL_EMBEDDER",
    keyless_choice="local",
    url="PGRECALL_EMBEDDING_URL",
    model="PGRECALL_EMBEDDING_MODEL",
    options="PGRECALL_EMBEDDING_MODEL and PGRECALL_EMBEDDING_DIMENSIONS",
)


class Remote:
    def __init__(
        self,
        name: str,
        endpoint: Endpoint,
        key: str | None,
        key_variable: str,
        *,
        needs_key: bool = False,
        if_unreachable: str = "",
        if_not_found: str = "",
        service: Purpose = EMBEDDING,
        headers: Mapping[str, str] | None = None,
        spacing: float = 0,
    ) -> None:
        """`spacing` is the seconds to leave between requests after a rate limit that names no rate."""
        self._spacing = spacing
        self._who, self._endpoint = f"{name} at {endpoint.origin}", endpoint
        self._key, self._key_variable, self._needs_key = key, key_variable, needs_key
        self._if_unreachable = if_unreachable or f"Check the network and {service.url}."
        self._if_not_found = if_not_found or f"Check {service.url} and {service.model}."
        self._service, self._unavailable = service, service.unavailable
        self._headers = headers or ({"Authorization": f"Bearer {key}"} if key else None)
        self._has_answered = False

    @cached_property
    def client(self) -> "httpx2.Client":
        if self._needs_key and not self._key:
            keyless = f"{self._service.choice}={self._service.keyless_choice}"
            raise self._unavailable(f"{self._who} needs a key. Set {self._key_variable}, or set {keyless}.")
        import httpx2

        try:
            client = httpx2.Client(
                auth=self._endpoint.login,
                headers=self._headers,
                params=self._endpoint.query,
                follow_redirects=False,
                # An explicit transport ignores HTTP_PROXY, which would carry loopback traffic off the machine.
                transport=httpx2.HTTPTransport() if self._endpoint.is_loopback else None,
            )
        except (ImportError, ValueError, OSError, httpx2.InvalidURL):
            raise self._unavailable(
                f"Can't set up a connection to {self._who}. Check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE."
            ) from None
        weakref.finalize(self, client.close)
        return client

    def post(self, url: str, body: dict[str, object], timeout: float) -> dict[str, Any]:
        with self.request(timeout):
            response = self.client.post(url, json=body, timeout=timeout)
        reply = _parse(response.text) if response.is_success else None
        if not isinstance(reply, dict) or reply.get("error") or _minimax_error(reply):
            raise self.failure(response)
        return reply

    def probe(self, url: str, timeout: float) -> None:
        """A free GET, to learn whether the server is there and takes the key. It need not know the URL."""
        with self.request(timeout):
            response = self.client.get(url, timeout=timeout)
        if response.status_code == 401:
            raise self.failure(response)

    @contextmanager
    def request(self, timeout: float) -> Iterator[None]:
        """Translates the failures that leave no reply."""
        import httpx2

        try:
            yield
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError, httpx2.InvalidURL) as error:
            reason = f"Can't reach {self._who} ({self._quote(str(error))})"
            # A server that has answered may be restarting. One that never has is not worth a minute's wait.
            if self._has_answered:
                raise TryAgain(reason) from None
            raise self._unavailable(f"{reason}. {self._if_unreachable}") from None
        except httpx2.TimeoutException:
            raise TimedOut(f"{self._who} did not answer within {round(timeout, 1):g} s") from None
        except httpx2.RequestError as error:
            raise TryAgain(f"{self._who} broke off its reply ({self._quote(str(error))})") from None
        self._has_answered = True

    def failure(self, response: "httpx2.Response") -> InputTooLarge | TryAgain | PgrecallError:
        """What a reply without an answer means."""
        self._has_answered = True
        body = _parse(response.text)
        status, message = response.status_code, _message(body) or _minimax_error(body)
        said = f"HTTP {status}: {self._quote(message)}" if message else f"HTTP {status}"
        a_minute = response.headers.get("x-ratelimit-limit-req-minute", "").strip()  # Mistral's
        if (status == 403 and "tier_not_allowed" in response.text) or (status == 429 and a_minute == "0"):
            return self._unavailable(
                f"{self._who} leaves this model out of the key's plan ({said}). "
                f"Change the plan, or choose another with {self._service.model} or {self._service.choice}."
            )
        if status == 429 and response.headers.get("x-ratelimit-remaining-tokens-month", "").strip() == "0":
            return self._unavailable(
                f"{self._who} has no tokens left for this key this month ({said}). "
                f"Change the plan, or choose another with {self._service.choice}."
            )
        if status in (401, 403):
            return self._denied(status, said)
        if 300 <= status < 400:
            return self._unavailable(
                f"{self._who} answered with a redirect, which is never followed. "
                f"Set {self._service.url} to the final address."
            )
        if status == 402 or "insufficient_quota" in response.text:
            return self._unavailable(f"{self._who} has no credit left for this key ({said}). Check its billing.")
        if _refuses_size(status, message, response.text):
            return InputTooLarge(f"{self._who} refused the size of the input ({said})")
        wait = parse_retry_after(response.headers.get("Retry-After", ""), datetime.now(UTC))
        if status == 429:
            spacing = 60 / int(a_minute) if re.fullmatch("[1-9][0-9]{0,8}", a_minute) else self._spacing
            return RateLimited(f"{self._who} is limiting requests ({said})", wait, spacing)
        if status == 408 or (status >= 500 and status != 501):
            return TryAgain(f"{self._who} failed ({said})", wait)
        if status < 300 and not message:
            return self._malformed()
        advice = f"Check {self._service.options}."
        return self._unavailable(
            f"{self._who} refused the request ({said}). {self._if_not_found if status in (404, 405) else advice}"
        )

    def vectors(self, rows: object) -> Vectors:
        import numpy as np

        try:
            table = np.array(rows)
        except ValueError:
            raise self._malformed() from None
        if table.ndim != 2 or table.dtype.kind not in "fi":
            raise self._malformed()
        with np.errstate(over="ignore"):  # an overflow becomes infinity, which batching refuses
            return table.astype(np.float32)

    def indexed_vectors(self, items: object) -> Vectors:
        """The vectors of `[{"index": …, "embedding": …}]`, which may come in any order."""
        if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
            raise self._malformed()
        # Some compatible servers leave out an index of 0, or all of them.
        indexes = [place if item.get("index") is None else item["index"] for place, item in enumerate(items)]
        if not all(isinstance(index, int) for index in indexes) or sorted(indexes) != list(range(len(items))):
            raise self._malformed()
        rows = {index: item.get("embedding") for index, item in zip(indexes, items, strict=True)}
        return self.vectors([rows[index] for index in range(len(items))])

    def _denied(self, status: int, said: str) -> PgrecallError:
        # A 401 often quotes part of the key, which no scrubbing would recognise.
        said = "HTTP 401" if status == 401 else said
        if self._endpoint.login:
            return self._unavailable(f"{self._who} refused the login ({said}). Check {self._service.url}.")
        if self._key:
            return self._unavailable(f"{self._who} refused the key ({said}). Check {self._key_variable}.")
        return self._unavailable(f"{self._who} needs a key ({said}). Set {self._key_variable}.")

    def _malformed(self) -> PgrecallError:
        return self._unavailable(
            f"{self._who} sent a reply that is not {self._service.expected}. "
            f"Check {self._service.choice} and {self._service.url}."
        )

    def _quote(self, text: str) -> str:
        """Outside text as one short printable line. Secrets go first, so that the cut can't leave half of one."""
        for secret in sorted(filter(None, [self._key, *self._endpoint.secrets()]), key=len, reverse=True):
            text = text.replace(secret, "***")
        line = "".join(filter(str.isprintable, " ".join(text.split()))).rstrip(".")
        return line if len(line) <= _LONGEST_QUOTE else line[:_LONGEST_QUOTE] + "..."


def parse_retry_after(header: str, now: datetime) -> float | None:
    """Seconds to wait, from a number or an HTTP date."""
    from email.utils import parsedate_to_datetime

    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", header):
        return float(header)
    try:
        then = parsedate_to_datetime(header)
    except (ValueError, OverflowError):
        return None
    return max(0.0, (then.replace(tzinfo=then.tzinfo or UTC) - now).total_seconds())


def _refuses_size(status: int, message: str, body: str) -> bool:
    if status == 429:
        # OpenAI's words for a batch larger than a whole minute's allowance, which no wait would let through.
        return message.startswith("Request too large")
    return status == 413 or bool(_SIZE_REFUSAL.search(message) or _MISTRAL_BATCH_REFUSAL.search(body))


def _parse(body: str) -> object:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return None


def _minimax_error(body: object) -> str:
    """MiniMax may report a failure inside an HTTP 200."""
    state = body.get("base_resp") if isinstance(body, dict) else None
    return str(state.get("status_msg")) if isinstance(state, dict) and state.get("status_code") else ""


def _message(body: object) -> str:
    """The sentence in an error body, however the server nests it."""
    while not isinstance(body, str):
        if isinstance(body, dict):
            body = next((body[key] for key in ("error", "message", "detail", "msg") if body.get(key)), "")
        else:
            body = body[0] if isinstance(body, list) and body else ""
    return body
