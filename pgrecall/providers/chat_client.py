"""Asking a chat model for JSON, with retries, once for every provider. Only the gate may use it."""

import re
import time
from collections.abc import Callable
from typing import Any

from pgrecall.providers.chat_models import ChatModel
from pgrecall.providers.chat_replies import (
    LateReply,
    LlmUnavailable,
    MalformedReply,
    PromptTooLarge,
    cut_off,
    json_object,
)
from pgrecall.providers.embedder import InputTooLarge, TimedOut, TryAgain
from pgrecall.providers.http_client import Purpose, Remote

TIMEOUT = 90.0
BACKOFF = (1, 2, 4)
LONGEST_WAIT = 30.0
# Servers share no status for it: some answer as to a bad key, and some as in an outage.
_RETIRED = re.compile(
    r"\(HTTP \d+: (?=.*model).*(?:deprecated|retired|discontinued|decommissioned|no longer|not (?:exist|found)"
    r"|have access to|(?:unknown|invalid) model).*\)",
    re.IGNORECASE,
)
_CHAT = Purpose(
    LlmUnavailable,
    expected="a chat completion",
    choice="PGRECALL_LLM",
    keyless_choice="none",
    url="PGRECALL_LLM_URL",
    model="PGRECALL_LLM_MODEL",
    options="PGRECALL_LLM_MODEL and the key",
)


class ChatClient:
    def __init__(self, model: ChatModel, sleep: Callable[[float], object] = time.sleep) -> None:
        self.model, self._sleep, self._wire_format = model, sleep, model.provider.wire_format
        endpoint, path = model.endpoint, self._wire_format.path
        self._url = (endpoint.base(path) if endpoint.path else f"{endpoint.origin}/v1") + path
        self._remote = Remote(
            model.provider.title,
            endpoint,
            model.key,
            model.key_variable,
            needs_key=model.is_official,
            service=_CHAT,
            headers=self._wire_format.headers(model.key),
        )

    def ask_json(self, instructions: str, message: str, max_tokens: int, timeout: float | None) -> dict[str, Any]:
        max_tokens += self.model.provider.thinking_tokens
        body = self._wire_format.body(instructions, message, max_tokens)
        if self.model.name == self.model.provider.model and self.model.provider.least_effort:
            body["reasoning_effort"] = self.model.provider.least_effort
        reply = self._post(body | ({"model": self.model.name} if self.model.name else {}), timeout or TIMEOUT)
        try:
            completion = self._wire_format.read(reply)
        except (LookupError, TypeError, AttributeError):
            raise MalformedReply(
                f"{self.model} sent a reply that is not a chat completion. Check PGRECALL_LLM and PGRECALL_LLM_URL."
            ) from None
        if completion.is_cut_off:
            raise cut_off(str(self.model))
        return json_object(completion.text, str(self.model))

    def _post(self, body: dict[str, object], timeout: float) -> dict[str, Any]:
        waits = iter(BACKOFF)
        while True:
            try:
                return self._remote.post(self._url, body, timeout)
            except TimedOut as error:
                # Not retried: the user has waited long enough, and would pay twice.
                raise LateReply(f"{error}. Try again later.") from None
            except InputTooLarge as error:
                raise PromptTooLarge(f"{error}. Set PGRECALL_LLM_MODEL to a model with a longer context.") from None
            except LlmUnavailable as error:
                raise self._if_retired(error) or error from None
            except TryAgain as error:
                if retired := self._if_retired(error):
                    raise retired from None
                if (wait := next(waits, None)) is None:
                    raise LlmUnavailable(f"{error}, and retrying did not help. Try again later.") from None
                self._sleep(min(max(wait, error.retry_after or 0), LONGEST_WAIT))

    def _if_retired(self, error: Exception) -> LlmUnavailable | None:
        if not (said := _RETIRED.search(str(error))):
            return None
        return LlmUnavailable(f"{self.model} is not on offer {said[0]}. Set PGRECALL_LLM_MODEL to one that is.")
