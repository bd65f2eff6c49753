"""Tying a memory to code: the files and symbols that it is told to cite, and those that its text names."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from pgrecall.base.text import plural, shorten, storable
from pgrecall.code.symbols import TITLE_KINDS, VALUE_KINDS
from pgrecall.errors import InputError, NotFound, UsageError, did_you_mean
from pgrecall.memory.citations.indexed_code import LONGEST_EXCERPT, CodeFile, IndexedCode, places_of
from pgrecall.memory.records import Citation
from pgrecall.search.terms import UNSPACED

MOST_MENTIONS = 16
LANDMARKS = 3
_PATH = re.compile(r"(?<![\w/:.@~-])(?:\./)?((?:[\w@.-]+/)*[\w.-]*\w\.[A-Za-z]\w{0,9})(?![\w/-]|\.\w)")
_BARE_PATH = re.compile(
    r"(?<![\w/:.@~-])(?:(?:\./)?((?:[\w@.-]+/)+\.?[\w-]*\w)|\./([\w-]*\w)|(\.[A-Za-z][\w-]*\w|[A-Z][a-z]+file))(?![\w/-]|\.\w)"
)
"""With no extension: `scripts/test`, `./configure`, `.gitignore` or `Makefile`."""
_FOLDER = re.compile(r"(?<![\w/:.@~-])(?:\./)?((?:[\w.-]*\w/)+)(?![.-]\w|[\w*<{])")
_NAME = re.compile(r"(?<![\w/.$-])[A-Za-z_$][\w$]*(?:(?:\.|::|#)[A-Za-z_$][\w$]*)*(?![\w/-])")
_CODE_SHAPE = re.compile(r"[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}|[A-Z][a-z]+\d|[^_]_|_[^_]|\w(?:\.|::|#)\w")
_SCRIPT_CHANGE = re.compile(rf"(?<=[{UNSPACED}])(?=[A-Za-z_])|(?<=[A-Za-z0-9_])(?=[{UNSPACED}])")
"""Chinese and its like set no space around a name."""
T = TypeVar("T")


def path_mentions(text: str) -> list[str]:
    spellings = dict.fromkeys((text, _SCRIPT_CHANGE.sub(" ", text)))  # a file's own name may mix scripts
    found = (path for each in spellings for path in _PATH.findall(each) if path.rpartition(".")[2].isascii())
    return list(dict.fromkeys(found))[:MOST_MENTIONS]


def bare_path_mentions(text: str) -> list[str]:
    """They look like "and/or", so only one that names a real file means anything."""
    spaced = _SCRIPT_CHANGE.sub(" ", text)
    return list(dict.fromkeys("".join(found) for found in _BARE_PATH.findall(spaced)))[:MOST_MENTIONS]


def may_name_code(text: str) -> bool:
    return bool(path_mentions(text) or name_mentions(text) or bare_path_mentions(text))


def folder_mentions(text: str) -> list[str]:
    """Each ends with a slash."""
    return _FOLDER.findall(text)


def name_mentions(text: str) -> list[str]:
    """Only what is written as code: in backticks, called, or shaped like an identifier. `order` alone is a word."""
    text = "`".join(part if n % 2 else _SCRIPT_CHANGE.sub(" ", part) for n, part in enumerate(text.split("`")))
    in_backticks = set(text.split("`")[1:-1])
    names = (
        re.sub("::|#", ".", name[0])
        for name in _NAME.finditer(text)
        if _CODE_SHAPE.search(name[0]) or text[name.end() : name.end() + 1] == "(" or name[0] in in_backticks
    )
    return [name for name in dict.fromkeys(names) if len(name) > 2][:MOST_MENTIONS]


def split_citation(given: str) -> tuple[str, str | None]:
    """PATH, PATH:SYMBOL or PATH:LINE. A hit's heading will do too."""
    given = re.sub(r":\d+(?:-\d+)? +(?=\S)", ":", storable(given).strip().strip("`"))
    parts = re.fullmatch(r"((?:[A-Za-z]:[\\/])?[^:]+)(?::+(.+))?", given, re.DOTALL)
    if not parts:
        raise UsageError(f"{shorten(given, 80)!r} is not a citation. Write PATH or PATH:SYMBOL.")
    return parts[1], parts[2] and parts[2].strip().removesuffix("()").replace("::", ".")


def look_ahead(code: IndexedCode, given: Sequence[str], text: str, cwd: Path | None) -> None:
    """In three round trips, what `cite` and `mentioned_in` would read in one for each step of each citation."""
    cited, names = [*map(split_citation, given)], name_mentions(text)
    paths = [*_inner_paths(code, text), *(reading for path, _ in cited for reading in _readings(code, path, cwd))]
    endings = [*paths, *(path for path, _ in cited)]
    code.look_up(paths, endings, [*names, *(name.rpartition(".")[2] for name in names if name not in paths)])
    found = [*map(code.file, paths), *(_only(code.files_ending(ending)) for ending in endings)]
    files = [*filter(None, found), *(file for name in names for file in code.files_defining(name)[:2])]
    code.read_texts(files)
    named = [*names, *(symbol for _, symbol in cited if symbol)]
    symbols = (symbol for file in files for name in named for symbol in _named(file, name))
    code.look_up(names=[*symbols, *(name for file in filter(None, found) for name in _likely_landmarks(file))])


def cite(code: IndexedCode, given: str, cwd: Path | None) -> Citation:
    from pgrecall.code.paths import indexed_file
    from pgrecall.code.snapshot import snapshot_of

    path, symbol = split_citation(given)
    paths = _readings(code, path, cwd)
    if file := next(filter(None, map(code.file, paths)), None) or _only(code.files_ending(path)):
        found = symbol and _symbol_in(file, symbol)
        if symbol and not found:
            first, _, last = symbol.partition("-")
            return anchor_lines(code, file, int(first), int(last or first))
        return anchor(code, file, found, explicit=True)
    if unindexed := next(filter(code.is_unindexed, paths), None):
        return Citation(unindexed, None if _is_line(symbol) else symbol)
    if not symbol and (named := _only(_definitions_of(code, path, []))):
        return anchor(code, *named, explicit=True)
    indexed_file(code.db, code.checkout, snapshot_of(code.db, code.checkout), path, cwd)  # raises, with the closest
    raise NotFound(f"{code.checkout.project} has no file {shorten(path, 200)!r}.")


def _readings(code: IndexedCode, path: str, cwd: Path | None) -> list[str]:
    """In a sub-project, a path may also start at the repository's root."""
    from pgrecall.code.paths import readings

    found = [reading for reading in readings(path, code.checkout, cwd) if reading and not reading.startswith("../")]
    return [*dict.fromkeys([*found, *(each.removeprefix(f"{code.checkout.options.subfolder}/") for each in found)])]


def cite_unindexed(given: str) -> Citation:
    path, symbol = split_citation(given)
    return Citation(posixpath.normpath(path.replace("\\", "/")), None if _is_line(symbol) else symbol)


def mentioned_in(code: IndexedCode, text: str) -> list[Citation]:
    """Each file and symbol that the text names without ambiguity. A path may start at the repository's root."""
    paths, inner = [*path_mentions(text), *bare_path_mentions(text)], _inner_paths(code, text)
    code.read_ahead(inner)
    files = [file for path in inner if (file := code.file(path) or _only(code.files_ending(path)))]
    names = (name for name in name_mentions(text) if name not in paths or not code.files_ending(name))
    symbols = [found for name in names if (found := _only(_definitions_of(code, name, files)))]
    with_symbols = {file.path for file, _ in symbols}
    whole = [anchor(code, file, None, explicit=False) for file in files if file.path not in with_symbols]
    return without_repeats([*(anchor(code, *found, explicit=False) for found in symbols), *whole])


def _inner_paths(code: IndexedCode, text: str) -> list[str]:
    subfolder = code.checkout.options.subfolder
    return [path.removeprefix(f"{subfolder}/") for path in (*path_mentions(text), *bare_path_mentions(text))]


def without_repeats(citations: Iterable[Citation]) -> list[Citation]:
    first: dict[str, Citation] = {}
    for citation in citations:
        first.setdefault(str(citation), citation)
    return list(first.values())


def anchor(code: IndexedCode, file: CodeFile, symbol: str | None, explicit: bool) -> Citation:
    """Cite the code as it is now."""
    names = [symbol] if symbol else _likely_landmarks(file)
    landmarks = [name for name in names if len(code.files_defining(name)) == 1][:LANDMARKS]
    digests = file.code_digest(symbol), file.text_digest(symbol)
    return Citation(
        file.path, symbol, explicit, file.content_hash, *digests, tuple(landmarks), file.exact_digest(symbol)
    )


def _likely_landmarks(file: CodeFile) -> list[str]:
    defined = [found for found in file.symbols if found.kind not in TITLE_KINDS]
    longest_first = sorted(defined, key=lambda found: (found.kind in VALUE_KINDS, -len(found.qualified_name)))
    return [*dict.fromkeys(found.qualified_name for found in longest_first)][: 2 * LANDMARKS]


def anchor_lines(code: IndexedCode, file: CodeFile, first: int, last: int) -> Citation:
    """Lines that no definition holds. Blank ones, or very many, stand for the whole file."""
    if not 1 <= first <= len(file.lines):
        raise InputError(f"{file.path} has {plural(len(file.lines), 'line')}, so there is no line {first}.")
    whole, excerpt = anchor(code, file, None, explicit=True), tuple(file.lines[first - 1 : max(first, last)])
    if not 0 < len("\n".join(excerpt).strip()) <= LONGEST_EXCERPT:
        return whole
    return replace(whole, line=first, excerpt=excerpt, copies=len(places_of(excerpt, file.lines)))


def _only(found: Sequence[T]) -> T | None:
    return found[0] if len(found) == 1 else None


def _is_line(symbol: str | None) -> bool:
    return bool(symbol and re.fullmatch(r"\d{1,9}(-\d{1,9})?", symbol))


def _names_ending(file: CodeFile, name: str) -> list[str]:
    names = [*dict.fromkeys(symbol.qualified_name for symbol in file.symbols)]
    return [name] if name in names else [known for known in names if known.endswith(f".{name}")]


def _named(file: CodeFile, given: str) -> list[str]:
    """By the end of a name, or by a line."""
    if not _is_line(given):
        return _names_ending(file, given)
    line = int(given.partition("-")[0])
    around = [symbol for symbol in file.symbols if symbol.start_line <= line <= symbol.end_line]
    # A line of prose stands for itself, and only a heading for its section.
    around = [symbol for symbol in around if symbol.kind != "section" or symbol.start_line == line]
    return [max(around, key=lambda symbol: symbol.start_line).qualified_name] if around else []


def _symbol_in(file: CodeFile, given: str) -> str | None:
    names = _named(file, given)
    if _is_line(given):
        return _only(names)
    if len(names) > 1:
        raise InputError(f"{file.path} has several definitions of {given}. Cite one of: {', '.join(names[:10])}.")
    if not names:
        known = [symbol.qualified_name for symbol in file.symbols]
        hint = did_you_mean(given, known) or " Cite the file alone, or see its summary."
        raise NotFound(f"{file.path} defines no {shorten(given, 80)}.{hint}")
    return names[0]


def _definitions_of(code: IndexedCode, name: str, preferred: Sequence[CodeFile]) -> list[tuple[CodeFile, str]]:
    """In the files that the text names, if any of them has it."""
    module, _, last = name.rpartition(".")
    candidates = code.files_defining(name)
    if module and not candidates:
        # `billing.refund` names a module, not a parent.
        candidates = [f for f in code.files_defining(last) if module.rpartition(".")[2] in re.split(r"[/.]", f.path)]
        name = last
    if candidates and (near := [(file, found) for file in preferred for found in _names_ending(file, name)]):
        return near
    short = ".".join(name.split(".")[-2:])
    return [(file, found) for file in candidates[:2] for found in _names_ending(file, short)]
