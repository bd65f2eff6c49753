"""Where pgrecall keeps its files. No settings file can move these two, so finding them reads none."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from pgrecall.base.environment import ENVIRONMENT, absolute_path

if TYPE_CHECKING:
    from platformdirs import PlatformDirsABC

_LONGEST_SOCKET_FOLDER = 87


def config_folder(environ: Mapping[str, str] = ENVIRONMENT) -> Path:
    return _one_folder(environ) or _usual_folders().user_config_path


def data_folder(environ: Mapping[str, str] = ENVIRONMENT) -> Path:
    return _one_folder(environ) or _usual_folders().user_data_path


def _usual_folders() -> "PlatformDirsABC":
    from platformdirs import PlatformDirs

    return PlatformDirs("pgrecall", appauthor=False)


def service_sockets(data_dir: Path) -> Path:
    """A socket's whole path holds about 100 bytes."""
    folder = data_dir / "sockets"
    return folder if len(os.fsencode(folder)) <= _LONGEST_SOCKET_FOLDER else _in_tmp("pgrecall-sockets")


def postgres_sockets() -> Path:
    """Not in the data folder, whose path may be long, and which the user that root runs Postgres as can't enter."""
    return _in_tmp("pgrecall")


def _in_tmp(name: str) -> Path:
    """A sandbox's rules name real paths, and on macOS /tmp is a link."""
    return Path(os.path.realpath("/tmp"), f"{name}-{os.getuid()}")


def _one_folder(environ: Mapping[str, str]) -> Path | None:
    home = environ.get("PGRECALL_HOME", "").strip()
    return absolute_path(home) if home else None
