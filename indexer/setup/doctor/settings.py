"""Where each setting came from, and which are misspelt or will not reach a client."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, fields

from pgrecall.base.environment import environment
from pgrecall.base.own_folders import config_folder
from pgrecall.config import PARSERS, VARIABLES, Settings, variable_for
from pgrecall.errors import did_you_mean
from pgrecall.sessions.consent import RECURSION_GUARDS

from ..steps import Finding

DEFAULT, ENVIRONMENT, MASK = "default", "environment", "***"
_SECRET = frozenset(field.name for field in fields(Settings) if not field.repr)
_ENVIRONMENT_ONLY = ("PGRECALL_HOME", "PGRECALL_ISOLATED", "PGRECALL_DEBUG", *RECURSION_GUARDS)
_CHOOSE_THE_STORE = ("database_url", "embedder", "embedding_url", "embedding_model", "embedding_dimensions")


@dataclass(frozen=True)
class ShownSetting:
    name: str
    value: object
    source: str


def shown_settings(settings: Settings) -> list[ShownSetting]:
    sources = {key: str(file or ENVIRONMENT) for key, file in settings.sources}
    return [ShownSetting(key, _shown(key, getattr(settings, key)), sources.get(key, DEFAULT)) for key in PARSERS]


def check_settings(settings: Settings) -> Iterator[Finding]:
    yield Finding("settings", "ok", f"Config is in {config_folder()}, and data in {settings.data_dir}.")
    for warning in settings.warnings:
        yield Finding("settings", "warning", warning, "Correct or delete it.")
    yield from shell_only_settings(settings)


def unknown_variables() -> Iterator[Finding]:
    known = [*map(variable_for, VARIABLES), *_ENVIRONMENT_ONLY]
    for name in sorted(environment()):
        if name.upper().startswith("PGRECALL_") and name not in known:
            hint = did_you_mean(name.upper(), known, cutoff=0.8)
            yield Finding("settings", "warning", f"Ignored the unknown variable {name}.{hint}", "Correct or unset it.")


def shell_only_settings(settings: Settings) -> Iterator[Finding]:
    """Without these, a server would quietly use another database or embedder."""
    keys = (*_CHOOSE_THE_STORE, "embedding_key", f"{settings.embedder}_api_key")
    names = [variable_for(key) for key, file in settings.sources if file is None and key in keys]
    if names:
        yield Finding(
            "settings",
            "warning",
            f"An agent or a git client that is not started from this shell won't have {', '.join(names)}.",
            f"Put {'them' if names[1:] else 'it'} in {config_folder() / '.env'}.",
        )


def _shown(key: str, value: object) -> object:
    if value is None or isinstance(value, bool | int | float):
        return value
    if isinstance(value, tuple):
        return [item.name if key == "agents" else str(item) for item in value]
    if key in _SECRET:
        return _masked_url(str(value)) if key.endswith("_url") else MASK
    return str(value)


def _masked_url(url: str) -> str:
    """Only the host is shown, since a login, a path or a query may each hold a secret."""
    parts = re.fullmatch(r"(\w+://)([^/?#]*@)?([\w.\-\[\]:,]*)([/?#][^@]*)?", url)
    if not parts:
        return MASK
    return f"{parts[1]}{f'{MASK}@' if parts[2] else ''}{parts[3]}{'/…' if (parts[4] or '/') != '/' else ''}"
