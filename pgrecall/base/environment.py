"""The variables and the working folder of whoever asked. One process may be serving several askers at once."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from unicodedata import normalize

from pgrecall.base.text import is_plain
from pgrecall.errors import InputError, NotFound

_asker: ContextVar[tuple[Mapping[str, str], str] | None] = ContextVar("asker", default=None)
_PLACES = ("PGRECALL_HOME", "PGRECALL_CACHE_DIR", "PGRECALL_POSTGRES_BIN", "PGSERVICEFILE", "SSL_CERT_FILE")
"""A relative one starts where its process did, though the work is then done in other folders and processes."""


class _Environment(Mapping[str, str]):
    def __getitem__(self, name: str) -> str:
        return environment()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(environment())

    def __len__(self) -> int:
        return len(environment())


ENVIRONMENT: Mapping[str, str] = _Environment()
"""As a parameter's default: whatever `environment()` is at the time."""


def environment() -> Mapping[str, str]:
    """Read this in place of `os.environ`, and give it to child processes. A new thread does not inherit it."""
    asker = _asker.get()
    return asker[0] if asker else os.environ


def expand_home(path: str) -> str:
    """`os.path.expanduser`, with the asker's home."""
    home = environment().get("HOME")
    return home.rstrip("/") + path[1:] if home and path.partition("/")[0] == "~" else os.path.expanduser(path)


def absolute_path(given: str | Path) -> Path:
    """A path as a person types it: from the asker's working folder, or from `~`."""
    return Path(os.path.abspath(_from_working_folder(given)))


def existing_folder(path: str | Path) -> Path:
    try:
        folder = _as_on_disk(os.path.realpath(_from_working_folder(path), strict=True))
        os.scandir(folder).close()
    except NotADirectoryError:
        raise InputError(f"{path} is not a folder. Give the folder that holds the code.") from None
    except FileNotFoundError:
        raise NotFound(f"The folder {path} does not exist. Check the path.") from None
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Can't open the folder {path}: {reason}. Check the path and its permissions.") from None
    if not is_plain(folder):
        raise InputError(f"The path {folder!r} has control characters or is not UTF-8. Rename the folder.")
    return Path(folder)


def real_path(path: str | Path) -> Path:
    """With links followed, and spelt as on disk."""
    return Path(_as_on_disk(os.path.realpath(path)))


def _as_on_disk(path: str) -> str:
    """macOS and WSL's drives accept a name in any case, and `realpath` keeps the one that was typed."""
    spelt, *names = Path(path).parts
    for name in names:
        spelt = os.path.join(spelt, _as_listed(spelt, name))
    return spelt


def _as_listed(folder: str, name: str) -> str:
    twins = {name.swapcase(), normalize("NFC", name), normalize("NFD", name)} - {name}
    if any(os.path.lexists(os.path.join(folder, twin)) for twin in twins):
        with suppress(OSError):
            if name not in (listed := os.listdir(folder)) and os.path.lexists(os.path.join(folder, name)):
                folded = normalize("NFD", name).casefold()
                return next((each for each in listed if normalize("NFD", each).casefold() == folded), name)
    return name


def _from_working_folder(given: str | Path) -> str:
    asker = _asker.get()
    return os.path.join(asker[1] if asker else "", expand_home(str(given)))


@contextmanager
def acting_for(variables: Mapping[str, str], folder: str = "") -> Iterator[None]:
    token = _asker.set((variables, folder))
    try:
        yield
    finally:
        _asker.reset(token)


def is_for_libpq(name: str) -> bool:
    return name.startswith("PG") and not name.startswith(("PGRECALL_", "PGSERVICEFILE", "PGSYSCONFDIR"))


def libpq_variables() -> tuple[tuple[str, str], ...]:
    """They complete a database's URL, so two askers with one URL may still be two logins."""
    return tuple(sorted(item for item in environment().items() if item[0][:2] == "PG" and is_for_libpq(item[0])))


@contextmanager
def as_started() -> Iterator[None]:
    """For a front end: act for whoever started this process, and hide their PG variables from libpq itself.

    Those are meant for another database than the embedded one, and no parameter overrides some, such as PGSERVICE.
    """
    variables = dict(os.environ)
    for name in _PLACES:
        if place := variables.get(name, "").strip():
            variables[name] = os.path.abspath(os.path.expanduser(place))
    for name in filter(is_for_libpq, variables):
        del os.environ[name]
    with acting_for(variables):
        yield
