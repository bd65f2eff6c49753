"""What every embedding provider offers, and the ways one request can fail."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeAlias

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Vectors: TypeAlias = "NDArray[np.float32]"
"""One row per text."""


class Prefixes(NamedTuple):
    """What a model has been trained to find before each kind of text."""

    query: str = ""
    document: str = ""


NO_PREFIXES = Prefixes()


@dataclass(frozen=True)
class ModelSpec:
    provider: str
    name: str
    dimensions: int | None
    """None when only the server knows: its first reply then fixes the width."""
    prefixes: Prefixes = NO_PREFIXES

    @property
    def columns(self) -> dict[str, object]:
        """Of its row in `models`."""
        named = {"provider": self.provider, "name": self.name}
        return {**named, "dimensions": self.dimensions or 0, "prefixes": [*self.prefixes]}

    def __str__(self) -> str:
        width = f", {self.dimensions} dimensions" if self.dimensions else ""
        return f"{self.provider} ({self.name}{width})"


@dataclass(frozen=True)
class Limits:
    input_tokens: int
    batch_inputs: int
    batch_tokens: int
    concurrent_requests: int = 1


class Embedder(Protocol):
    model: ModelSpec
    limits: Limits
    dollars_per_million_tokens: float | None
    """None when the model is free, or its price is unknown."""

    def embed(self, texts: Sequence[str], timeout: float) -> Vectors:
        """Send one request. Raises InputTooLarge, TryAgain or EmbedderUnavailable."""
        ...


class InputTooLarge(Exception):
    """The provider refused the size of the batch, or of one input in it."""


class TryAgain(Exception):
    """A rate limit, a timeout or a server fault."""

    def __init__(self, reason: str, retry_after: float | None = None) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


class RateLimited(TryAgain):
    def __init__(self, reason: str, retry_after: float | None = None, spacing: float = 0) -> None:
        """`spacing` is the seconds that the plan wants between requests, if that is known."""
        super().__init__(reason, retry_after)
        self.spacing = spacing


class TimedOut(TryAgain):
    """The request was sent, and may have been paid for."""
