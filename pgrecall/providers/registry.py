"""From settings to an embedder. Nothing heavy is imported, and nothing is sent, until it is asked for vectors."""

from collections.abc import Callable

from pgrecall.base.progress import SILENT, Progress
from pgrecall.config import Settings
from pgrecall.errors import EmbedderUnavailable, SettingError
from pgrecall.providers import local
from pgrecall.providers.embedder import Embedder, ModelSpec
from pgrecall.providers.mistral import MistralEmbedder
from pgrecall.providers.ollama import OllamaEmbedder
from pgrecall.providers.openai import OpenAIEmbedder

_REMOTE: dict[str, Callable[[Settings], MistralEmbedder | OllamaEmbedder | OpenAIEmbedder]] = {
    "mistral": MistralEmbedder,
    "ollama": OllamaEmbedder,
    "openai": OpenAIEmbedder,
}


def configured_model(settings: Settings) -> ModelSpec | None:
    """The model that these settings ask for, whether or not it can be reached. None when embedding is off."""
    if settings.embedder in _REMOTE:
        return _REMOTE[settings.embedder](settings).model
    if settings.embedder == "none":
        return None
    for variable, asked, fixed in (
        ("PGRECALL_EMBEDDING_MODEL", settings.embedding_model, local.MODEL.name),
        ("PGRECALL_EMBEDDING_DIMENSIONS", settings.embedding_dimensions, local.MODEL.dimensions),
    ):
        if asked not in (None, fixed):
            raise SettingError(
                f"{variable} is {asked!r}, but the local embedder has only {fixed!r}. "
                f"Unset it, or set PGRECALL_EMBEDDER to one of {', '.join(_REMOTE)}."
            )
    return local.MODEL


def open_embedder(settings: Settings, progress: Progress = SILENT) -> Embedder:
    if settings.embedder in _REMOTE:
        return _REMOTE[settings.embedder](settings)
    if configured_model(settings) is None:
        raise EmbedderUnavailable("Embedding is off, because PGRECALL_EMBEDDER is none. Unset it to get vectors.")
    return local.LocalEmbedder(settings, progress)


def leaves_machine(settings: Settings) -> bool:
    """Whether embedding a text would send it to another machine."""
    return settings.embedder in _REMOTE and not _REMOTE[settings.embedder](settings).endpoint.is_loopback
