"""Settings, merged from files and the environment. Later layers win.

A repository is untrusted: its `.env` is never read, and its config files may set only PROJECT_KEYS.
PGRECALL_ISOLATED=1 skips the two files that PGRECALL_HOME doesn't move: the system's config and the clone's `.env`.
"""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs

from pgrecall.base import setting_values as parse
from pgrecall.base.environment import environment
from pgrecall.base.own_folders import config_folder, data_folder
from pgrecall.base.text import MAX_TOKENS, MIN_TOKENS
from pgrecall.errors import SettingError, did_you_mean

EMBEDDERS = ("mistral", "local", "ollama", "openai", "none")
LLMS = ("openai", "kimi", "minimax", "anthropic", "mistral", "custom", "none")
TOOLSETS = ("code", "memory", "sessions", "audit")
SYSTEM_CONFIG = Path("/etc/pgrecall/config.toml")
CLONE = Path(__file__).parent.parent
PROJECT_KEYS = frozenset({"max_file_size", "force_include", "encoding", "max_tokens"})
LARGEST_PROJECT_FILE = 16 << 10  # tomllib's memory grows with the square of a dotted key's length
MAX_DIMENSIONS = 4_000  # the widest halfvec that HNSW indexes
_PROVIDER_KEYS = ("MISTRAL_API_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "KIMI_API_KEY", "MINIMAX_API_KEY")


@dataclass(frozen=True)
class Settings:
    data_dir: Path
    cache_dir: Path
    database_url: str | None = field(default=None, repr=False)
    read_database_url: str | None = field(default=None, repr=False)
    database_limit: int | None = None
    postgres_bin: Path | None = None
    embedder: str = "local"
    embedder_is_inferred: bool = False
    """Nobody named it: a key that happens to be set chose it."""
    embedding_url: str | None = field(default=None, repr=False)
    embedding_model: str | None = None
    embedding_dimensions: int | None = None
    embedding_key: str | None = field(default=None, repr=False)
    mistral_api_key: str | None = field(default=None, repr=False)
    openai_api_key: str | None = field(default=None, repr=False)
    anthropic_api_key: str | None = field(default=None, repr=False)
    kimi_api_key: str | None = field(default=None, repr=False)
    minimax_api_key: str | None = field(default=None, repr=False)
    llm: str | None = None
    llm_url: str | None = field(default=None, repr=False)
    llm_model: str | None = None
    llm_key: str | None = field(default=None, repr=False)
    max_file_size: int = 2 << 20
    force_include: tuple[str, ...] = ()
    encoding: str | None = None
    max_tokens: int = 1_500
    hidden_toolsets: tuple[str, ...] = ()
    watch: bool = True
    recall: bool = True
    keep_unused_days: float = 14
    remote_memory_vectors: bool = False
    remote_transcripts: bool = False
    poll_interval_seconds: int = 300
    auto_discover: bool = True
    registry_url: str | None = field(default=None, repr=False)
    project_roots: tuple[Path, ...] = ()
    exclude_projects: tuple[str, ...] = ()
    exclude_agents: tuple[str, ...] = ()
    agents: tuple[parse.AgentSettings, ...] = ()
    language: str = "auto"
    audit_weight_importance: float = 0.40
    audit_weight_recency: float = 0.25
    audit_weight_credibility: float = 0.15
    audit_weight_accuracy: float = 0.20
    audit_keep_above: float = 3.5
    audit_delete_below: float = 2.5
    audit_stale_days: int = 90
    audit_stale_days_project: int = 90
    audit_stale_days_user: int = 180
    env_file: Path | None = None
    warnings: tuple[str, ...] = ()
    sources: tuple[tuple[str, Path | None], ...] = field(default=(), compare=False, repr=False)
    """For each key that was set, its file, or None for the environment."""


class _Given(NamedTuple):
    value: object
    name: str
    file: Path | None


PARSERS: dict[str, Callable[[object], Any]] = {
    "cache_dir": parse.path,
    "database_url": parse.database_url,
    "read_database_url": parse.url("postgresql", "postgres"),
    "database_limit": parse.disk_size,
    "postgres_bin": parse.path,
    "embedder": parse.one_of(*EMBEDDERS),
    "embedding_url": parse.url("https", "http"),
    "embedding_model": parse.text,
    "embedding_dimensions": parse.whole_number(1, MAX_DIMENSIONS),
    "embedding_key": parse.key,
    "llm": parse.one_of(*LLMS),
    "llm_url": parse.url("https", "http"),
    "llm_model": parse.text,
    "llm_key": parse.key,
    **{variable.lower(): parse.key for variable in _PROVIDER_KEYS},
    "max_file_size": parse.parse_size,
    "force_include": parse.items,
    "encoding": parse.encoding,
    "max_tokens": parse.whole_number(MIN_TOKENS, MAX_TOKENS),
    "hidden_toolsets": parse.some_of(*TOOLSETS),
    "watch": parse.switch,
    "recall": parse.switch,
    "keep_unused_days": parse.number(0, 3650),
    "remote_memory_vectors": parse.switch,
    "remote_transcripts": parse.switch,
    "poll_interval_seconds": parse.whole_number(0, 86_400),
    "auto_discover": parse.switch,
    "registry_url": parse.url("https", "http"),
    "project_roots": parse.folders,
    "exclude_projects": parse.items,
    "exclude_agents": parse.items,
    "agents": parse.agents,
    "language": parse.one_of("auto", "en", "zh"),
    **{f"audit_weight_{name}": parse.number(0, 100) for name in ("importance", "recency", "credibility", "accuracy")},
    "audit_keep_above": parse.number(0, 5),
    "audit_delete_below": parse.number(0, 5),
    **{f"audit_stale_days{kind}": parse.whole_number(1, 36_500) for kind in ("", "_project", "_user")},
}


VARIABLES = [key for key in PARSERS if key != "agents"]
"""The keys that also have a variable. A table has none."""


def variable_for(key: str) -> str:
    return key.upper() if key.upper() in _PROVIDER_KEYS else f"PGRECALL_{key.upper()}"


_KEYS = {variable_for(key): key for key in VARIABLES}


def load_settings(
    folder: Path | None = None, env_file: Path | None = None, environ: Mapping[str, str] | None = None
) -> Settings:
    """The settings in force for work in `folder`."""
    environ = environment() if environ is None else environ
    config_dir = config_folder(environ)
    warnings: list[str] = []
    found: dict[str, _Given] = {}
    isolated = environ.get("PGRECALL_ISOLATED", "").strip().lower() not in ("", "0", "false", "no", "off")
    system_files = [] if isolated else [SYSTEM_CONFIG]
    clone_files = [CLONE / ".env"] if not isolated and (CLONE / "indexer" / "cli.py").is_file() else []

    for path in (*system_files, config_dir / "config.toml"):
        found.update(_from_toml(path, frozenset(PARSERS), warnings))
    for path in _project_files(folder, config_dir):
        if os.path.isfile(path) and os.path.getsize(path) > LARGEST_PROJECT_FILE:
            raise SettingError(f"{path} is larger than {LARGEST_PROJECT_FILE >> 10} KB. Shorten or remove it.")
        found.update(_from_toml(path, PROJECT_KEYS, warnings))
    if env_file and not env_file.is_file():
        raise SettingError(f"The settings file {env_file} does not exist or is not a file. Check --env-file.")
    in_files: dict[str, str] = {}
    for dotenv in (config_dir / ".env", *clone_files, env_file):
        if dotenv and os.path.isfile(dotenv):
            in_files |= (variables := _read_dotenv(dotenv, warnings))
            found.update(_from_variables(variables, dotenv))
    found.update(_from_variables(environ, None))
    if "database_url" not in found:
        warnings += parse.supabase_advice({**in_files, **environ})

    values: dict[str, Any] = {}
    for key, (value, name, file) in found.items():
        value = value.strip() if isinstance(value, str) else value
        if file and PARSERS[key] is parse.path and isinstance(value, str):
            # Not from the current folder, where a repository could supply the programs.
            value = os.path.join(file.parent, os.path.expanduser(value))
        try:
            values[key] = PARSERS[key](value)
        except ValueError as error:
            raise SettingError(f"{name}{f' in {file}' if file else ''} {error}.") from None
    if "embedder" not in values and "mistral_api_key" in values:
        values |= {"embedder": "mistral", "embedder_is_inferred": True}
    if "cache_dir" not in values:
        values["cache_dir"] = platformdirs.user_cache_path("pgrecall", appauthor=False)
    values["sources"] = tuple((key, given.file) for key, given in found.items())
    return Settings(data_folder(environ), env_file=env_file and env_file.absolute(), warnings=tuple(warnings), **values)


def _project_files(folder: Path | None, config_dir: Path) -> list[Path]:
    for ancestor in (folder, *folder.parents) if folder else ():
        if os.path.isdir(f"{ancestor}/.pgrecall") and (ancestor / ".pgrecall").resolve() != config_dir.resolve():
            paths = (ancestor / ".pgrecall" / name for name in ("config.toml", "config.local.toml"))
            # A link could make an error message quote a file outside the repository.
            return [path for path in paths if not path.is_symlink() and not path.parent.is_symlink()]
        if os.path.exists(f"{ancestor}/.git"):
            break
    return []


def _read_text(path: Path) -> str:
    from pgrecall.base.decoding import decode

    try:
        return decode(path.read_bytes())
    except OSError as error:
        raise SettingError(f"Can't read {path}: {error.strerror}. Fix its permissions or remove it.") from None


def _from_toml(path: Path, allowed: frozenset[str], warnings: list[str]) -> Iterator[tuple[str, _Given]]:
    if not os.path.isfile(path):
        return
    import tomllib

    try:
        table = tomllib.loads(_read_text(path))
    except (ValueError, RecursionError) as error:
        raise SettingError(f"{path} is not valid TOML: {error}. Fix or remove it.") from None
    for key, value in table.items():
        if key in allowed:
            if not isinstance(value, str) or value.strip():
                yield key, _Given(value, f"`{key}`", path)
        elif key in PARSERS:
            warnings.append(f"Ignored `{key}` in {path}: a repository can't set it. Use your own config.toml.")
        else:
            hint = did_you_mean(key.lower(), PARSERS)
            hint = " Settings go at the top level, under no [heading]." if isinstance(value, dict) else hint
            warnings.append(f"Ignored the unknown setting {key!r} in {path}.{hint}")


def _read_dotenv(path: Path, warnings: list[str]) -> dict[str, str]:
    from io import StringIO

    from dotenv.parser import parse_stream

    variables = {}
    for binding in parse_stream(StringIO(_read_text(path))):
        if binding.error or (binding.key and binding.value is None):
            text = binding.original.string
            line = binding.original.line + text[: len(text) - len(text.lstrip())].count("\n")
            raise SettingError(f"Line {line} of {path} is not NAME=value. Fix or remove it.")
        if binding.key and binding.value is not None:
            variables[binding.key] = binding.value
            if binding.key.upper().startswith(("PGRECALL_", *_PROVIDER_KEYS)) and binding.key not in _KEYS:
                hint = did_you_mean(binding.key.upper(), _KEYS)
                warnings.append(f"Ignored {binding.key} in {path}: it is not a setting of this file.{hint}")
    return variables


def _from_variables(variables: Mapping[str, str], file: Path | None) -> Iterator[tuple[str, _Given]]:
    for variable, key in _KEYS.items():
        if variable in variables and (value := variables[variable].strip()):
            yield key, _Given(value, variable, file)
