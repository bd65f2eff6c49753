"""The variables and the working folder of whoever asked. One process may be serving several askers at once."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

_asker: ContextVar[tuple[Mapping[str, str], str] | None] = ContextVar("asker", default=None)


def environment() -> Mapping[str, str]:
    """Read this in place of `os.environ`, and give it to child processes. A new thread does not inherit it."""
    asker = _asker.get()
    return asker[0] if asker else os.environ


def absolute_path(given: str | Path) -> Path:
    """A path as a person types it: from the asker's working folder, or from `~`."""
    asker = _asker.get()
    return Path(os.path.abspath(os.path.join(asker[1] if asker else "", os.path.expanduser(given))))


@contextmanager
def acting_for(variables: Mapping[str, str], folder: str = "") -> Iterator[None]:
    token = _asker.set((variables, folder))
    try:
        yield
    finally:
        _asker.reset(token)
