"""Every failure that a user can act on. A message is one line: the cause, then the way out."""

from collections.abc import Iterable


class PgrecallError(Exception):
    """The root. Front ends print its message and never its traceback."""


class SettingError(PgrecallError):
    """A setting or a settings file is malformed."""


class InputError(PgrecallError):
    """An argument can't be used as given."""


class UsageError(InputError):
    """It is wrong whatever is stored or on disk. A command exits 2, as for what its parser finds."""


class NotFound(PgrecallError):
    """A project, file or folder is unknown."""


class NotReady(PgrecallError):
    """There is nothing to answer from yet. The message says what is under way."""


class NoDatabase(PgrecallError):
    """None has been made yet, and what was asked for is no reason to make one."""


class DatabaseError(PgrecallError):
    """Postgres refused an operation."""


class DatabaseUnavailable(DatabaseError):
    """Postgres can't be started or reached."""


class DownloadFailed(PgrecallError):
    """Postgres or the local model could not be fetched."""


class EmbedderUnavailable(PgrecallError):
    """No vectors can be had right now. Keyword search is unaffected."""


def explain(error: OSError) -> str:
    """For a failure of the file system that nothing nearer to it has put into words."""
    where = f" ({error.filename})" if error.filename else ""
    return f"{error.strerror or error}{where}. Check the path, its permissions and the free disk space."


def did_you_mean(wanted: str, known: Iterable[str], cutoff: float = 0.5) -> str:
    """A sentence naming the closest known names, with a leading space; empty when none is close."""
    from difflib import get_close_matches

    close = get_close_matches(wanted, list(known), n=3, cutoff=cutoff)
    return f" Closest: {', '.join(close)}." if close else ""
