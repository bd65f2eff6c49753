"""A project remembers its embedder. These rules say when the current settings may stand in for it."""

from pgrecall.config import Settings
from pgrecall.gate import configured_model, may_send_files
from pgrecall.projects.checkouts import Checkout
from pgrecall.providers.embedder import ModelSpec


def same_model(configured: ModelSpec | None, remembered: ModelSpec | None) -> bool:
    if not (configured and remembered):
        return False
    same_width = (
        None in (configured.dimensions, remembered.dimensions) or configured.dimensions == remembered.dimensions
    )
    return (configured.provider, configured.name) == (remembered.provider, remembered.name) and same_width


def lacks_prefixes(settings: Settings, checkout: Checkout) -> bool:
    """Its vectors are of an earlier recipe. They are searched as they were made, until `index` makes them again."""
    configured, remembered = configured_model(settings), checkout.model
    return bool(
        configured and remembered and same_model(configured, remembered) and configured.prefixes != remembered.prefixes
    )


def mismatch(settings: Settings, checkout: Checkout) -> str | None:
    """Why these settings can't make vectors for the project, if they can't."""
    configured = configured_model(settings)
    if checkout.model is None or same_model(configured, checkout.model):
        return None
    return (
        f"{checkout.project} is embedded with {checkout.model}, but the settings select {configured or 'no embedder'}. "
        "Restore the settings, or switch with `pgrecall index --reembed`."
    )


def needs_consent(settings: Settings, checkout: Checkout) -> bool:
    """Whether embedding would send the folder's text somewhere that the user has not had `index` send it."""
    return not may_send_files(settings, checkout)


def can_embed_unasked(settings: Settings, checkout: Checkout) -> bool:
    return bool(checkout.pending) and not mismatch(settings, checkout) and not needs_consent(settings, checkout)
