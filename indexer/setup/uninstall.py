"""`uninstall`: undoing what the ledger holds. What can't be undone stays in it for another try."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from pgrecall.base.own_folders import config_folder
from pgrecall.base.text import plural, shell_word

from .clients import CLIENTS
from .edits import files
from .edits.editing import undo
from .edits.files import LeftAlone
from .edits.ledger import Ledger, ledger_path, open_ledger
from .git_hooks import GitHooks
from .launch import Launch
from .steps import Finding, attempt


def planned(ledger: Ledger) -> list[Finding]:
    places = [*reversed(ledger.files), *(f"the git hooks of {root}" for root in ledger.repositories)]
    return [Finding("undo", "planned", f"The changes to {place}.") for place in places]


def undo_all() -> Iterator[Finding]:
    with open_ledger() as ledger:
        # Latest first, so that a folder is empty by the time of the file that it was made for.
        for path in reversed([*ledger.files]):
            yield from attempt("undo", partial(_undo_file, ledger, path))
        for root in [*ledger.repositories]:
            yield from attempt("git-hooks", partial(_remove_hooks, ledger, root))


def tidy() -> Iterator[Finding]:
    """What an `init` left that was killed before its record was saved. A backup goes only if it holds nothing else."""
    paths = [client.config() for client in CLIENTS] + [client.hooks_file for client in CLIENTS if client.hooks]
    backups = {path.with_name(path.name + files.BACKUP): path for path in paths}
    removed = []
    with suppress(LeftAlone, OSError):
        removed = files.remove_drafts(ledger_path(), *paths, *backups)
    for backup, path in backups.items():
        with suppress(LeftAlone, OSError):
            if os.path.isfile(backup) and not backup.samefile(path) and files.read(backup) == files.read(path):
                backup.unlink()
                removed.append(backup)
    yield from (Finding("undo", "done", f"{path}, left by an `init` that was cut short.") for path in removed)


def leftovers() -> Iterator[Finding]:
    """Registrations that the user made, or an `init` with another PGRECALL_HOME."""
    for client in CLIENTS:
        with suppress(LeftAlone):
            if launch := Launch.of_entry(client.registration()):
                home = launch.variables.get("PGRECALL_HOME")
                fix = f"Delete `{client.servers}.pgrecall` from that file."
                if home and Path(home) != config_folder():
                    fix = f"Run `PGRECALL_HOME={shell_word(home)} pgrecall uninstall`."
                yield Finding(client.name, "warning", f"{client.config()} still has a pgrecall server.", fix)


def _undo_file(ledger: Ledger, path: str) -> Iterator[Finding]:
    kept = undo(Path(path), ledger.files[path])
    del ledger.files[path]
    ledger.save()
    but = f", except {plural(kept, 'part')} that you have edited since" if kept else ""
    yield Finding("undo", "done", f"The changes to {path}{but}.")


def _remove_hooks(ledger: Ledger, root: str) -> Iterator[Finding]:
    changed = os.path.exists(Path(root, ".git")) and GitHooks.of(Path(root)).remove()
    ledger.repositories.remove(root)
    ledger.save()
    yield Finding("git-hooks", "done" if changed else "ok", f"{'Removed from' if changed else 'None are in'} {root}.")
