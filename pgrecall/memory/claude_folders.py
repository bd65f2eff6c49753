"""Where Claude Code keeps its memory folders, and which real folder each is about. `claude_files` reads them."""

import json
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from pgrecall.base.decoding import decode
from pgrecall.projects import git

LONGEST_SLUG = 200
"""A longer one is cut here, and gets a hash that differs between builds of Claude Code."""
_CWD = re.compile(rb'"cwd":\s*("(?:[^"\\]|\\.)*")')
_LOCAL_SETTINGS = ".claude/settings.local.json"
_TRANSCRIPTS_READ, _HEAD_BYTES = 20, 256 << 10


@dataclass(frozen=True)
class MemoryFolder:
    path: Path
    slug: str | None
    """None for the user's `autoMemoryDirectory`, which serves every project."""
    owner: Path | None = None
    """The real folder, where Claude Code's own settings name it. `real_folder` looks further."""


def config_folder(environ: Mapping[str, str] = os.environ) -> Path:
    return Path(os.path.expanduser(environ.get("CLAUDE_CONFIG_DIR") or _home(environ) / ".claude"))


def slug_of(folder: Path | str) -> str:
    """Uncut. Compare with `has_slug`."""
    # JavaScript sees two characters in an emoji.
    name = unicodedata.normalize("NFC", str(folder))
    return re.sub(r"[^A-Za-z0-9]", lambda other: "--" if ord(other[0]) > 0xFFFF else "-", name)


def has_slug(folder: Path | str, slug: str) -> bool:
    own = slug_of(folder)
    return own == slug or (len(own) > LONGEST_SLUG and slug.startswith(f"{own[:LONGEST_SLUG]}-"))


def find_memory_folders(environ: Mapping[str, str] = os.environ) -> list[MemoryFolder]:
    """All that exist, those that an override has left behind included."""
    config = config_folder(environ)
    settings = _json_object(config / "settings.json")
    variables = {**_table(settings.get("env")), **environ}
    state = (config if environ.get("CLAUDE_CONFIG_DIR") else _home(environ)) / ".claude.json"
    opened = [Path(name) for name in _table(_json_object(state).get("projects"))]

    roots = [config, *filter(None, [_given_folder(variables.get("CLAUDE_CODE_REMOTE_MEMORY_DIR"))])]
    found = [_with_owner(folder, opened) for root in roots for folder in folders_under(root)]
    if shared := _given_folder(settings.get("autoMemoryDirectory")):
        found.append(MemoryFolder(shared, None))
    for project in opened:
        # Claude Code ignores this setting in the project's checked-in file.
        own = _given_folder(_json_object(project / _LOCAL_SETTINGS).get("autoMemoryDirectory"))
        if own and not _came_with_the_repository(project):
            found.append(MemoryFolder(own, slug_of(project), project))
    first: dict[str, MemoryFolder] = {}
    for folder in found:
        first.setdefault(os.path.realpath(folder.path), folder)
    return list(first.values())


def folders_under(root: Path) -> list[MemoryFolder]:
    """Those of a config folder, of its `projects`, or of one project there. A memory folder gives itself."""
    candidates = (root, root / "memory", *sorted(root.glob("*/memory")), *sorted(root.glob("projects/*/memory")))
    return [
        MemoryFolder(path, path.parent.name)
        for path in candidates
        if path.name == "memory" and re.fullmatch(r"(?:[A-Za-z]-)?-[\w-]*", path.parent.name) and os.path.isdir(path)
    ]


def folders_of(project: Path, folders: Iterable[MemoryFolder]) -> list[MemoryFolder]:
    """Those that Claude Code uses for work in this folder. Worktrees share their main checkout's."""
    places = [project, *filter(None, [git.find_root(project)])]
    if (common := git.common_dir(project)) and common.name == ".git":
        places.append(common.parent)
    return [folder for folder in folders if not folder.slug or any(has_slug(place, folder.slug) for place in places)]


def real_folder(folder: MemoryFolder, known: Iterable[Path] = ()) -> Path | None:
    """A slug can't be reversed, so it is matched against transcripts, `known` checkouts, then the file system.

    The result may no longer exist. None if nothing matches, or if several folders on disk do.
    """
    if folder.owner or not folder.slug:
        return folder.owner
    places = (place for seen in chain(_working_folders(folder.path.parent), known) for place in (seen, *seen.parents))
    if match := next((place for place in places if has_slug(place, folder.slug)), None):
        return match
    anchor = Path("/" if folder.slug.startswith("-") else f"{folder.slug[0]}:\\")
    on_disk = list(islice(_descend(anchor, folder.slug), 2)) if anchor.is_absolute() else []
    return on_disk[0] if len(on_disk) == 1 else None


def _came_with_the_repository(project: Path) -> bool:
    """Local settings that are committed, or behind a link, are not the user's own and could name any folder."""
    file, root = Path(os.path.realpath(project), _LOCAL_SETTINGS), git.find_root(project)
    if os.path.realpath(file) != str(file):
        return True
    with suppress(git.GitError):
        return bool(root and git.run_git(root, "ls-files", "--", f":(literal){file.relative_to(root)}").stdout)
    return True


def _with_owner(folder: MemoryFolder, opened: list[Path]) -> MemoryFolder:
    owners = [project for project in opened if has_slug(project, folder.slug or "")]
    return MemoryFolder(folder.path, folder.slug, owners[0]) if len(owners) == 1 else folder


def _working_folders(transcripts: Path) -> Iterator[Path]:
    for path in islice(transcripts.glob("*.jsonl"), _TRANSCRIPTS_READ):
        with suppress(OSError, ValueError), path.open("rb") as file:
            if found := _CWD.search(file.read(_HEAD_BYTES)):
                yield Path(json.loads(found[1]))


def _descend(folder: Path, slug: str) -> Iterator[Path]:
    if has_slug(folder, slug):
        yield folder
        return
    with suppress(OSError):
        for name in sorted(os.listdir(folder)):
            start = f"{slug_of(folder / name)}-"[:LONGEST_SLUG]
            if f"{slug}-".startswith(start) and os.path.isdir(folder / name):
                yield from _descend(folder / name, slug)


def _home(environ: Mapping[str, str]) -> Path:
    return Path(environ.get("HOME") or Path.home())


def _given_folder(value: object) -> Path | None:
    folder = Path(os.path.expanduser(value)) if isinstance(value, str) else Path()
    return folder if folder.is_absolute() and os.path.isdir(folder) else None


def _json_object(path: Path) -> dict[str, Any]:
    """Empty for a file that Claude Code could not use either."""
    try:
        return _table(json.loads(decode(path.read_bytes()))) if os.path.isfile(path) else {}
    except (OSError, ValueError, RecursionError):
        return {}


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
