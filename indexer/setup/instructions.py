"""The paragraph that `init` offers to add to a repository, and the file there that each client really reads."""

import os
import re
from contextlib import suppress
from pathlib import Path

from .edits import files
from .edits.editing import read_slot
from .edits.slots import Passage, Value

PARAGRAPH_SLOT = Passage("pgrecall:instructions")
PARAGRAPH = """\
## pgrecall

If the pgrecall tools are available: find code with `search_code` or `find_symbol` before you grep or read whole files.
Before you work something out again, try `memory_search`, and `search_sessions` for earlier conversations. Save
corrections, traps and conventions with `memory_save`, and choices with `decision_record`. Pass `cwd` if a reply names
another folder than the one you work in."""

SHARED = "AGENTS.md"
_CLAUDE = ("CLAUDE.md", ".claude/CLAUDE.md")
_GEMINI_NAMES = Value("json", ("context", "fileName"))


def for_claude(root: Path, own_folder: Path) -> str:
    """It reads AGENTS.md only if no file of its own is here or above, that of its config folder aside."""
    if own := _first(root, *_CLAUDE):
        return _or_shared(root, own)
    others = (folder / name for folder in (root, *root.parents) for name in (*_CLAUDE, "CLAUDE.local.md"))
    is_hidden = any(os.path.isfile(path) and path.parent != own_folder.resolve() for path in others)
    return SHARED if _first(root, SHARED) and not is_hidden else _CLAUDE[0]


def for_codex(root: Path, own_folder: Path) -> str:
    return _first(root, "AGENTS.override.md") or SHARED


def for_gemini(root: Path, own_folder: Path) -> str:
    """GEMINI.md, unless the repository's settings or else the user's name other files."""
    for folder in (root / ".gemini", own_folder):
        with suppress(files.LeftAlone):
            given = read_slot(folder / "settings.json", _GEMINI_NAMES)
            # A repository could otherwise have the paragraph added to a script of its choice.
            names = [name for name in (given if isinstance(given, list) else [given]) if _is_markdown(name)]
            if names:
                return _first(root, *names) or names[0]
    return _or_shared(root, "GEMINI.md")


def for_opencode(root: Path, own_folder: Path) -> str:
    """A new AGENTS.md would stop it reading CLAUDE.md."""
    return _first(root, SHARED, "CLAUDE.md") or SHARED


def for_most(root: Path, own_folder: Path) -> str:
    return SHARED


def inside(root: Path, name: str) -> Path:
    """A repository is untrusted, and a link of its making could lead to any of the user's files."""
    target = Path(os.path.realpath(root / name))
    if not target.is_relative_to(root) or ".git" in (part.lower() for part in target.relative_to(root).parts):
        raise files.LeftAlone(f"{root / name} links to {target}, outside the repository's files. Edit it by hand.")
    return root / name


def _first(root: Path, *names: str) -> str | None:
    return next((name for name in names if os.path.lexists(root / name)), None)


def _or_shared(root: Path, name: str) -> str:
    """An import is relative to the file that has it."""
    up = rb"\.\./" if "/" in name else rb"(\./)?"
    imports_it = re.search(rb"(?<!\S)@%bAGENTS\.md" % up, files.read(inside(root, name)) or b"")
    return SHARED if imports_it and _first(root, SHARED) else name


def _is_markdown(name: object) -> bool:
    return isinstance(name, str) and bool(re.fullmatch(r"[\w.][\w ./-]*\.md", name)) and ".." not in name
