"""Decide whether a file is worth indexing, and read it. Every skip has a reason, and most have a way out."""

import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from pgrecall.base.decoding import looks_binary, normalised, read_text
from pgrecall.base.setting_values import LARGEST_FILE_SIZE
from pgrecall.code.languages import component_name, language_in, language_of, language_of_shebang
from pgrecall.config import Settings

from .ignore import Patterns
from .machine_made import is_bulk_data, is_generated, is_lfs_pointer, is_minified
from .reading import FileTooLarge, Refused, read_inside
from .secret_files import is_secret, may_hold_secrets


@dataclass(frozen=True)
class FileRules:
    extensions: tuple[str, ...] = ()  # lower-case, without dots; they replace the default types
    max_file_size: int = Settings.max_file_size
    force_include: tuple[str, ...] = ()  # gitignore patterns
    vouched_for: tuple[str, ...] = ()  # what the user typed after --force-include, which no repository can set
    encoding: str | None = None

    def forces(self, path: str) -> bool:
        return bool(self.force_include) and self._forced.selects(path)

    @cached_property
    def suffixes(self) -> tuple[str, ...]:
        return tuple(f".{extension}" for extension in self.extensions)

    @cached_property
    def _forced(self) -> Patterns:
        return Patterns(self.force_include)


@dataclass(frozen=True)
class SourceFile:
    language: str
    text: str  # decoded, but not yet redacted
    may_be_garbled: bool = False
    component: str = ""
    data: bytes = field(default=b"", compare=False, repr=False)
    """As it is on disk."""


@dataclass(frozen=True)
class Skip:
    reason: str


SECRET = Skip("secret file; never indexed")
LIKELY_SECRET = Skip("named like a secret file, and not all placeholders; give its exact path to --force-include")
BINARY = Skip("binary")
LFS_POINTER = Skip("Git LFS pointer; fetch the file with `git lfs pull`")
LOCK_FILE = Skip("lock file; use --force-include")
DEPENDENCY = Skip("installed dependency; use --force-include")
GENERATED = Skip("generated; use --force-include")
MINIFIED = Skip("minified; use --force-include")
BULK_DATA = Skip("bulk data; use --force-include")
UNKNOWN_TYPE = Skip("not a source, config or doc type; use --extensions or --force-include")
NOT_CHOSEN = Skip("not among --extensions")
BROKEN_NOTEBOOK = Skip("not a valid notebook; save it again, or use --force-include")
VANISHED = Skip("no longer exists")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_BINARY_EXTENSIONS = _words(
    "png jpg jpeg gif webp avif ico icns bmp tif tiff psd pdf doc docx xls xlsx ppt pptx zip gz tgz bz2 xz zst 7z rar "
    "tar jar war whl so dylib dll exe o a class pyc wasm mo woff woff2 ttf otf eot mp3 mp4 mov wav ogg webm sqlite "
    "sqlite3 parquet npy npz pkl onnx safetensors"
)
_DEPENDENCY_FOLDERS = _words("node_modules bower_components site-packages")
_LOCK_FILES = _words(
    "package-lock.json npm-shrinkwrap.json pnpm-lock.yaml go.sum go.work.sum packages.lock.json package.resolved "
    "pylock.toml conda-lock.yml lazy-lock.json .terraform.lock.hcl"
)
_MINIFIED_ENDINGS = (".min.js", ".min.mjs", ".min.css", "-min.js")
_GENERATED_ENDINGS = tuple(
    _words(
        ".pb.go .pb.gw.go .pb.cc .pb.h .pb.swift _pb2.py _pb2.pyi _pb2_grpc.py _pb.js _pb.d.ts .g.dart .freezed.dart "
        ".designer.cs .g.cs .generated.cs .generated.ts .pnp.cjs"
    )
)


def skip_by_name(path: str, rules: FileRules) -> Skip | None:
    """The skip that the path alone decides. A name with no extension passes, to be judged by its content."""
    *folders, name = path.lower().split("/")
    stem, dot, extension = name.rpartition(".")
    if is_secret(path):
        return SECRET
    if stem and extension in _BINARY_EXTENSIONS:
        return BINARY
    skip = None
    if not _DEPENDENCY_FOLDERS.isdisjoint(folders):
        skip = DEPENDENCY
    elif name in _LOCK_FILES or (dot and extension in ("lock", "lockb", "lockfile")):
        skip = LOCK_FILE
    elif name.endswith(_MINIFIED_ENDINGS):
        skip = MINIFIED
    elif name.endswith(_GENERATED_ENDINGS):
        skip = GENERATED
    elif rules.extensions:
        skip = NOT_CHOSEN if stem and not name.endswith(rules.suffixes) else None
    elif stem and not language_of(name):
        skip = UNKNOWN_TYPE
    return None if skip is None or rules.forces(path) else skip


def read_source(folder: Path, path: str, rules: FileRules) -> SourceFile | Skip:
    if skip := skip_by_name(path, rules):
        return skip
    forced = rules.forces(path)
    named = language_of(path)
    # A notebook's size is mostly its outputs, so the limit applies to its cells.
    limit = LARGEST_FILE_SIZE if forced or named == "notebook" else rules.max_file_size
    try:
        data = read_inside(folder, path, limit)
    except FileTooLarge:
        return _too_large(limit)
    except Refused as error:
        return Skip(str(error.strerror))
    except (FileNotFoundError, NotADirectoryError):
        return VANISHED
    except OSError as error:
        return Skip(f"unreadable: {error.strerror}")
    if looks_binary(data):
        return BINARY
    text, may_be_garbled = read_text(data, rules.encoding)
    if is_lfs_pointer(text):
        return LFS_POINTER
    if path not in rules.vouched_for and may_hold_secrets(path, text):
        return LIKELY_SECRET
    if named == "notebook" and text.strip():
        return _read_notebook(SourceFile("text", text, may_be_garbled, data=data), rules, forced)
    language = language_in(named or language_of_shebang(text[:256].partition("\n")[0]) or "text", text)
    return (None if forced else _skip_by_content(path, text, language, rules)) or SourceFile(
        language, text, may_be_garbled, component_name(path), data
    )


def _skip_by_content(path: str, text: str, language: str, rules: FileRules) -> Skip | None:
    if rules.extensions:
        name = path.rpartition("/")[2].lower()
        if f".{name}".endswith(rules.suffixes):
            if not language_of(name):  # asking for `csv` is asking for data
                return None
        elif language == "text" or language not in map(language_of, rules.suffixes):
            return NOT_CHOSEN
    if is_generated(text, language):
        return GENERATED
    if is_minified(text, language):
        return MINIFIED
    return BULK_DATA if is_bulk_data(text, language) else None


def _read_notebook(file: SourceFile, rules: FileRules, forced: bool) -> SourceFile | Skip:
    if (script := notebook_source(file.text)) is None:
        return file if forced else BROKEN_NOTEBOOK
    fits = forced or len(script.encode()) <= rules.max_file_size
    return replace(file, language="notebook", text=script) if fits else _too_large(rules.max_file_size)


def _too_large(limit: int) -> Skip:
    unit, name = (1 << 20, "MB") if limit >= 1 << 20 else (1 << 10, "KB")
    way_out = "; raise --max-file-size" if limit < LARGEST_FILE_SIZE else ""
    return Skip(f"larger than {limit / unit:.4g}{name}{way_out}")


def notebook_source(text: str) -> str | None:
    """None when the text is not a notebook."""
    try:
        notebook = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None
    match notebook:
        case {"cells": list(cells)} | {"worksheets": [{"cells": list(cells)}, *_]}:
            if all(isinstance(cell, dict) for cell in cells):
                return "".join(f"# %% cell {number}\n{_cell(cell)}" for number, cell in enumerate(cells, 1))
    return None


def _cell(cell: dict[str, object]) -> str:
    source = cell.get("source") or cell.get("input") or ""  # `input` is format 3's name
    joined = "".join(map(str, source)) if isinstance(source, list) else str(source)
    # JSON escapes can spell NUL, CR and lone surrogates.
    text = normalised(joined).rstrip("\n")
    marker = "" if cell.get("cell_type") == "code" else "# "
    return "".join(f"{marker}{line}".rstrip() + "\n" for line in text.split("\n")) if text else ""
