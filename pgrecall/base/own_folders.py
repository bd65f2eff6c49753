"""Where pgrecall keeps its files. No settings file can move these two, so finding them reads none."""

from collections.abc import Mapping
from pathlib import Path

import platformdirs

from pgrecall.base.environment import ENVIRONMENT, absolute_path


def config_folder(environ: Mapping[str, str] = ENVIRONMENT) -> Path:
    return _one_folder(environ) or platformdirs.user_config_path("pgrecall", appauthor=False)


def data_folder(environ: Mapping[str, str] = ENVIRONMENT) -> Path:
    return _one_folder(environ) or platformdirs.user_data_path("pgrecall", appauthor=False)


def _one_folder(environ: Mapping[str, str]) -> Path | None:
    home = environ.get("PGRECALL_HOME", "").strip()
    return absolute_path(home) if home else None
