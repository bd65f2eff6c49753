"""What a tool call says about files."""

import ntpath
import posixpath
import re
from functools import lru_cache
from typing import Any

from ..records import Touch
from .values import local_path, mapping

_CHANGES = re.compile(
    r"edit|write|replace|patch|diff$|insert|reapply|(?:create|delete|move|save).*(?:file|path)|^create$"
)
_READS = re.compile(r"read|view|open_?file")
_PATH_KEYS = frozenset(
    "path paths file files file_path file_paths filePath filepath filename target_file targetFile absolute_path "  # noqa: SIM905
    "notebook_path target_notebook relativeWorkspacePath relative_workspace_path source_path destination_path".split()
)
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", re.MULTILINE)
_WINDOWS_ROOT = re.compile(r"[A-Za-z]:[\\/]|\\\\")


@lru_cache(maxsize=1024)
def _effect(name: str) -> bool | None:
    """True for a tool that changes the files it names, False for one that reads them."""
    name = name.lower().rpartition("__")[2]
    return True if _CHANGES.search(name) else False if _READS.search(name) else None


def touches(name: str, arguments: Any, text: str, folder: str) -> tuple[Touch, ...]:
    """`text` is that of the arguments. A patch counts in any tool, since it is often piped through a shell."""
    changed = _effect(name)
    if "*** Begin Patch" in text and (patched := _PATCHED.findall(text)):
        paths, changed = patched, True
    elif changed is None:
        return ()
    else:
        paths = _paths_in(arguments)
        changed = changed and mapping(arguments).get("command") != "view"
    return tuple([touch(path, changed, folder) for path in dict.fromkeys(paths) if len(path) < 1024 and path.strip()])


def _paths_in(arguments: Any, nested: bool = False) -> list[str]:
    paths = []
    for key, value in mapping(arguments).items():
        if key in _PATH_KEYS:
            for item in value if isinstance(value, list) else (value,):
                paths += [item] if isinstance(item, str) else [] if nested else _paths_in(item, nested=True)
    return paths


@lru_cache(maxsize=4096)
def touch(path: str, changed: bool, folder: str) -> Touch:
    path = path.replace("\0", "").strip()
    path = local_path(path) if "://" in path else path
    style = ntpath if _WINDOWS_ROOT.match(folder) or _WINDOWS_ROOT.match(path) else posixpath
    return Touch(style.normpath(style.join(folder, path)).replace("\0", ""), changed)
