"""The chat providers, their two wire formats, the model that the settings choose, and what a job would cost."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from pgrecall.base.text import cost, plural
from pgrecall.config import Settings
from pgrecall.errors import SettingError
from pgrecall.providers.endpoint import Endpoint, parse_endpoint

_BYTES_PER_TOKEN = 3


class Completion(NamedTuple):
    text: str
    is_cut_off: bool


@dataclass(frozen=True)
class WireFormat:
    path: str
    headers: Callable[[str | None], dict[str, str]]
    body: Callable[[str, str, int], dict[str, object]]
    """From the instructions, the message and the most tokens of the reply."""
    read: Callable[[Any], Completion]
    """Raises LookupError, TypeError or AttributeError for a body of another shape."""


def _bearer(key: str | None) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"} if key else {}


def _completion_body(limit_field: str, instructions: str, message: str, max_tokens: int) -> dict[str, object]:
    messages = [{"role": "system", "content": instructions}, {"role": "user", "content": message}]
    return {"messages": messages, limit_field: max_tokens}


def _read_completion(body: Any) -> Completion:
    choice = body["choices"][0]
    text = _text_of(choice["message"].get("content"))
    return Completion(text, choice.get("finish_reason") in ("length", "model_length"))


def _anthropic_headers(key: str | None) -> dict[str, str]:
    return {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})


def _messages_body(instructions: str, message: str, max_tokens: int) -> dict[str, object]:
    return {"system": instructions, "messages": [{"role": "user", "content": message}], "max_tokens": max_tokens}


def _read_message(body: Any) -> Completion:
    is_cut_off = body.get("stop_reason") in ("max_tokens", "model_context_window_exceeded")
    return Completion(_text_of(body["content"]), is_cut_off)


def _text_of(content: Any) -> str:
    """Without the blocks that hold a model's thoughts."""
    if isinstance(content, str):
        return content
    return "".join(block["text"] for block in content or () if block["type"] == "text")


COMPATIBLE = WireFormat("/chat/completions", _bearer, partial(_completion_body, "max_tokens"), _read_completion)
# OpenAI's newer models refuse `max_tokens`, and few other servers know its successor.
OPENAI = WireFormat("/chat/completions", _bearer, partial(_completion_body, "max_completion_tokens"), _read_completion)
ANTHROPIC = WireFormat("/messages", _anthropic_headers, _messages_body, _read_message)


@dataclass(frozen=True)
class Provider:
    name: str
    title: str
    urls: tuple[str, ...]
    """The default, then those of its other regions. Its key goes nowhere else."""
    model: str
    dollars: tuple[float, float] | None
    """The default model's list price for a million tokens, in and out."""
    wire_format: WireFormat = COMPATIBLE
    context_tokens: int = 100_000
    thinking_tokens: int = 0
    """Added to the limit of a reply, where the model's thoughts count against it."""
    least_effort: str = ""
    """The default model's lowest `reasoning_effort`. Another model may refuse it."""


PROVIDERS = (
    Provider(
        "openai",
        "OpenAI",
        ("https://api.openai.com/v1",),
        "gpt-6-luna",
        (0.10, 0.50),
        OPENAI,
        thinking_tokens=8_000,
        least_effort="none",
    ),
    Provider(
        "kimi",
        "Kimi",
        ("https://api.moonshot.cn/v1", "https://api.moonshot.ai/v1"),
        "kimi-k3.1-pro",
        (2.00, 10.00),
        thinking_tokens=8_000,
        least_effort="low",
    ),
    Provider(
        "minimax",
        "MiniMax",
        ("https://api.minimax.chat/v1", "https://api.minimax.io/v1", "https://api.minimaxi.com/v1"),
        "MiniMax-M2.5",
        (0.30, 1.20),
        thinking_tokens=8_000,
    ),
    Provider("anthropic", "Anthropic", ("https://api.anthropic.com/v1",), "claude-haiku-4-5", (1.00, 5.00), ANTHROPIC),
    Provider("mistral", "Mistral", ("https://api.mistral.ai/v1",), "mistral-small-latest", (0.15, 0.60)),
    Provider("custom", "The chat server", (), "", None, context_tokens=16_000, thinking_tokens=2_000),
)
"""In the order in which their keys are looked for."""


@dataclass(frozen=True)
class Usage:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.calls + other.calls, self.input_tokens + other.input_tokens, self.output_tokens + other.output_tokens
        )


@dataclass(frozen=True)
class ChatModel:
    provider: Provider
    name: str
    endpoint: Endpoint
    key: str | None = field(repr=False)
    key_variable: str
    is_official: bool
    is_named: bool
    """False if it was chosen only because its key is set."""

    def __str__(self) -> str:
        server = self.provider.title if self.is_official else self.endpoint.origin
        return f"{server} ({self.name})" if self.name else server

    def dollars(self, usage: Usage) -> float | None:
        """None where the price is unknown."""
        if not (self.provider.dollars and self.is_official and self.name == self.provider.model):
            return None
        for_input, for_output = self.provider.dollars
        return (usage.input_tokens * for_input + usage.output_tokens * for_output) / 1e6

    def describe(self, usage: Usage) -> str:
        dollars = self.dollars(usage)
        price = "price unknown" if dollars is None else "under $0.01" if dollars < 0.01 else f"about ${dollars:,.2f}"
        if dollars is not None and self.provider.thinking_tokens and self.provider.least_effort != "none":
            price += " plus its reasoning"
        return f"{plural(usage.calls, 'call')}, about {usage.input_tokens + usage.output_tokens:,} tokens, {price}"


def estimate_tokens(text: str) -> int:
    return -(-cost(text) // _BYTES_PER_TOKEN)


def chosen_model(settings: Settings) -> ChatModel | None:
    """None if chat is off, or no key is set. Nothing is sent, and the user may yet have to confirm it."""
    name = settings.llm or ("custom" if settings.llm_url else None)
    if not name and settings.llm_key:
        raise SettingError("PGRECALL_LLM_KEY is set, but not whose key it is. Set PGRECALL_LLM or PGRECALL_LLM_URL.")
    provider = next((row for row in PROVIDERS if (row.name == name if name else _own_key(settings, row))), None)
    if provider is None:
        return None
    if not (settings.llm_url or provider.urls):
        raise SettingError("PGRECALL_LLM is custom, which needs a server. Set PGRECALL_LLM_URL.")
    endpoint = parse_endpoint(settings.llm_url or provider.urls[0], "PGRECALL_LLM_URL")
    is_official = any(parse_endpoint(url).origin == endpoint.origin for url in provider.urls)
    key, variable = settings.llm_key, "PGRECALL_LLM_KEY"
    if is_official and not key:
        key, variable = _own_key(settings, provider), f"{provider.name.upper()}_API_KEY"
    return ChatModel(provider, settings.llm_model or provider.model, endpoint, key, variable, is_official, bool(name))


def _own_key(settings: Settings, provider: Provider) -> str | None:
    return getattr(settings, f"{provider.name}_api_key", None)
