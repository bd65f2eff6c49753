"""What embedding will cost in money and in disk, worked out before anything is paid."""

from dataclasses import dataclass

from pgrecall.base.text import plural
from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.db.space import index_bytes, megabytes, needs_vector_index, room_in, vector_bytes
from pgrecall.errors import EmbedderUnavailable
from pgrecall.gate import configured_price
from pgrecall.projects.checkouts import Checkout
from pgrecall.providers.batching import estimate_tokens

PAID_PROVIDERS = ("mistral", "openai")
_FEW_TEXTS = 200
"""So few of a free model's are not worth a round trip."""
_USUAL_WIDTH = 1_024
"""For a server that has yet to choose its own."""


@dataclass(frozen=True)
class Backlog:
    texts: int
    characters: int


def estimate(db: Database, settings: Settings, checkout: Checkout, backlog: Backlog) -> str | None:
    """None for a free model. Raises EmbedderUnavailable if the vectors would not fit."""
    model = checkout.model
    is_paid = model is not None and model.provider in PAID_PROVIDERS
    if not (model and backlog.texts and (is_paid or (settings.database_url and backlog.texts > _FEW_TEXTS))):
        return None
    room, width = room_in(db, settings), model.dimensions or _USUAL_WIDTH
    size = backlog.texts * vector_bytes(width)
    if checkout.model_id in room.indexed_models:
        size += backlog.texts * index_bytes(width)
    elif needs_vector_index(db, settings, checkout.windows):
        size += checkout.windows * index_bytes(width)
    room.require(size, "Nothing was embedded: the vectors need", "Index fewer files", EmbedderUnavailable)
    if not is_paid:
        return None
    tokens, price = estimate_tokens(backlog.characters), configured_price(settings)
    dollars = tokens * (price or 0) / 1e6
    cost = "price unknown" if price is None else "under $0.01" if dollars < 0.01 else f"about ${dollars:,.2f}"
    return (
        f"Embedding {plural(backlog.texts, 'text')} with {model.name}: about {tokens:,} tokens, {cost}, "
        f"and {megabytes(size)} on top of the database's {megabytes(room.used)}."
    )
