"""Choosing whom Postgres runs as. It refuses root, and root's folders must not be opened up to let it in."""

import os
import pwd
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pgrecall.db.embedded import programs
from pgrecall.db.embedded.programs import Programs
from pgrecall.errors import DatabaseUnavailable

# Neither Debian nor systemd hands these out, and a rootless container's 65,536 ids include them.
_SPARE_IDS = range(65521, 65532)
_NOBODY = 65534


@dataclass(frozen=True)
class Account:
    wrapper: tuple[str, ...] = ()  # goes in front of a command
    owner: tuple[int, int] | None = None  # the uid and gid that its files need, if not ours

    def give(self, folder: Path) -> None:
        """Hand over one of our own folders. Its top goes last, so that an interrupted handover is done again."""
        if self.owner is None or folder.stat().st_uid == self.owner[0]:
            return
        for parent, folders, files in os.walk(folder, topdown=False):
            for name in (*folders, *files):
                os.lchown(os.path.join(parent, name), *self.owner)
        os.chown(folder, *self.owner)


def for_server(postgres: Programs, data_dir: Path) -> Account:
    if os.geteuid() != 0:
        return Account()
    found = data_dir.stat()
    # Never `nobody`: other services run as that user, and could connect.
    ids = (found.st_uid, found.st_gid) if found.st_uid else (_spare_id(),) * 2
    modes = ("plain", "capability") if found.st_uid else ("plain", "capability", "namespace")
    return _first_that_works(modes, ids, postgres, data_dir.resolve().parent, "Postgres refuses to run as root")


def for_initdb(postgres: Programs, private_folder: Path) -> Account:
    """initdb insists on a user with a name. It borrows `nobody`, in a folder that the real one can't enter."""
    if os.geteuid() == 0:
        modes, problem = ["capability", "namespace"], "Postgres refuses to run as root"
    elif not _has_name(os.geteuid()):
        modes, problem = ["namespace"], f"Postgres needs a name for user {os.geteuid()} in /etc/passwd"
    else:
        return Account()
    return _first_that_works(modes, (_NOBODY, _NOBODY), postgres, private_folder, problem)


def take_back(folder: Path) -> None:
    """Undo `for_initdb`'s loan."""
    Account(owner=(os.geteuid(), os.getegid())).give(folder)


def _first_that_works(
    modes: Sequence[str], ids: tuple[int, int], postgres: Programs, folder: Path, problem: str
) -> Account:
    script = str(Path(__file__).with_name("drop_root.py"))
    trial = ["/bin/sh", "-c", 'cd "$1" && exec "$2" --version', "sh", str(folder), postgres.path("postgres")]
    failures = []
    for mode in modes if sys.platform == "linux" else ():
        wrapper = (sys.executable, "-I", "-S", script, mode, *map(str, ids))
        result = programs.run([*wrapper, *trial])
        if result.returncode == 0:
            return Account(wrapper, None if mode == "namespace" else ids)
        failures.append(f"{mode}: {programs.failure_reason(result.stdout)}")
    raise DatabaseUnavailable(
        f"{problem}, and can't be run as another user here ({'; '.join(failures[-2:]) or 'that needs Linux'}). "
        "Run pgrecall as an ordinary user, or set PGRECALL_DATABASE_URL."
    )


def _spare_id() -> int:
    for uid in _SPARE_IDS:
        if not _has_name(uid):
            return uid
    raise DatabaseUnavailable(
        "Postgres refuses to run as root, and no user id is free for it. "
        "Run pgrecall as an ordinary user, or set PGRECALL_DATABASE_URL."
    )


def _has_name(uid: int) -> bool:
    try:
        pwd.getpwuid(uid)
    except KeyError:
        return False
    return True
