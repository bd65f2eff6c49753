"""The definitions that a target names: `name`, `Parent.name`, `PATH:name` or `PATH:LINE`."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from pgrecall.base.text import shorten, storable
from pgrecall.code import fields
from pgrecall.code.graph import facts as flags
from pgrecall.code.graph.facts import Kind, alias_key, top_key
from pgrecall.code.graph.loading import Graph
from pgrecall.code.graph.values import Entity
from pgrecall.code.languages import language_of
from pgrecall.code.paths import indexed_file, paths_of
from pgrecall.code.snapshot import Postings, Snapshot, TermEntries
from pgrecall.code.symbols import TITLE_KINDS, TYPE_KINDS, VALUE_KINDS, Definition
from pgrecall.db.database import Database, Row
from pgrecall.errors import InputError, NotFound, UsageError
from pgrecall.projects.checkouts import Checkout
from pgrecall.search.terms import term_id, word_terms

MOST_FILES = 200
_PLACE = re.compile(r"(?P<path>.+?)(?<!:):(?!:)(?:(?P<line>\d{1,9})(?:[-:]\d+)?(?: .*)?|(?P<name>[^/]+))", re.DOTALL)
_SEPARATOR = re.compile(r"\.|::|#|->|\\|:")
_KINDS = {Kind.FUNCTION: "function", Kind.CLASS: "type"}


@dataclass(frozen=True, slots=True)
class PlacedDefinition(Definition):
    path: str


@dataclass(frozen=True)
class Found:
    definition: PlacedDefinition
    file: int
    entity: Entity | None
    """None while the file's facts are lacking, and for a heading."""


@dataclass(frozen=True)
class Lookup:
    name: str
    """The last part of the target."""
    found: list[Found]
    total: int
    similar: list[str] = field(default_factory=list)
    """Defined names that are spelt much alike, when nothing has this one."""
    caveat: str | None = None
    is_in_file: bool = False


def look_up(db: Database, checkout: Checkout, graph: Graph, given: str, cwd: Path | None = None) -> Lookup:
    given = storable(given).strip().strip("`").removesuffix("()")[:2_300]
    if (place := _PLACE.fullmatch(given)) and (file := _file(db, checkout, graph.snapshot, place, cwd)) is not None:
        return _in_file(db, checkout, graph, file, place["name"] or int(place["line"]))
    if "/" in given and graph.snapshot.file_at(given) is not None:
        raise InputError(f"{shorten(given, 200)} is a file. Add `:name` or `:LINE`, or ask for its summary.")
    return _by_name(db, checkout, graph, given[:300])


def _file(db: Database, checkout: Checkout, snapshot: Snapshot, place: re.Match[str], cwd: Path | None) -> int | None:
    """None if the colon only qualifies a name, as in Lua. The end of a path will do, if only one has it."""
    path = place["path"]
    try:
        return indexed_file(db, checkout, snapshot, path, cwd)
    except NotFound:
        if len(ending := [file for file, known in enumerate(snapshot.paths) if known.endswith(f"/{path}")]) == 1:
            return ending[0]
        if place["line"] or "/" in path or language_of(path):
            raise
        return None


def _parts(name: str) -> list[str]:
    if not (parts := [part for part in _SEPARATOR.split(name) if part.strip()]):
        raise UsageError("Give the name of a function, class or other definition, such as `Parent.method`.")
    return parts


def _in_file(db: Database, checkout: Checkout, graph: Graph, file: int, wanted: str | int) -> Lookup:
    path, content = graph.snapshot.paths[file], graph.snapshot.content_of(file)
    rows = db.rows("browse.outline", project=checkout.project_id, content=content)
    stored = [_found(graph, file, number, row) for number, row in enumerate(rows)]
    with graph.lock:
        declarations = graph.resolver.files.facts(file).declarations.all()
        others = [
            _unstored(graph, (file, number))
            for number, each in enumerate(declarations)
            if each.symbol < 0 and (each.name == _parts(wanted)[-1] if isinstance(wanted, str) else each.line == wanted)
            if each.kind <= (Kind.VARIABLE if isinstance(wanted, str) else Kind.CLASS)
            if not each.flags & flags.ANONYMOUS
        ]
    if isinstance(wanted, str):
        spelt = graph.resolver.files.rules[file].spelt
        ending = spelt("." + ".".join(_parts(wanted)))
        named = [
            f
            for f in stored + others
            if wanted == f.definition.name or spelt(f".{f.definition.qualified_name}").endswith(ending)
        ]
        found = [each for each in named if spelt(each.definition.qualified_name) == ending[1:]] or named
        names = [each.definition.name for each in stored if not found]
        return Lookup(
            _parts(wanted)[-1],
            found,
            len(found),
            get_close_matches(_parts(wanted)[-1], set(names), n=5),
            is_in_file=True,
        )

    def first_line(each: Found) -> int:
        return declarations[each.entity[1]].first_line if each.entity else each.definition.start_line

    around = [each for each in stored + others if first_line(each) <= wanted <= each.definition.end_line]
    named_there = [each for each in around if each.definition.start_line == wanted]
    if not (found := named_there[:1] or sorted(around, key=lambda each: -each.definition.start_line)[:1]):
        raise NotFound(f"Line {wanted:,} of {shorten(path, 200)} is in no definition. Its summary lists them.")
    return Lookup(found[0].definition.name, found, 1, is_in_file=True)


def _by_name(db: Database, checkout: Checkout, graph: Graph, given: str) -> Lookup:
    parts = _parts(given)
    name, qualified = parts[-1], ".".join(parts[-2:])
    alike = list(word_terms(name))
    wanted = [(fields.DEFINITION, n) for n in (given, qualified, name)] + [(fields.NAME, term) for term in alike]
    postings = Postings(db, graph.snapshot, [term_id(*pair) for pair in wanted])
    for spelling in dict.fromkeys((given, qualified)):
        if len((defined := postings.matches(fields.DEFINITION, [spelling])).slot):
            found = _stored(db, checkout, graph, defined)
            exact = [each for each in found if f".{each.definition.qualified_name}".endswith(f".{'.'.join(parts)}")]
            narrowed = (exact or _in_module(found, parts[-3])) if len(parts) > 2 else []
            if len(parts) == 1 and all(each.definition.kind in VALUE_KINDS for each in found):
                found += _fields(graph, name)
            return Lookup(name, narrowed or found, len(narrowed) or max(len(defined.slot), len(found)))
    with graph.lock:
        entities, caveat = _by_facts(graph, parts)
        found = [_unstored(graph, entity) for entity in entities]
    if found:
        return Lookup(name, described(db, checkout, graph, found), len(found), caveat=caveat)
    # A qualifier that is no parent may be a module, as in `models.Model`.
    found = _stored(db, checkout, graph, defined := postings.matches(fields.DEFINITION, [name]))
    if not found:
        return Lookup(name, [], 0, _similar(db, checkout, graph, postings.matches(fields.NAME, alike), name))
    if inside := _in_module(found, parts[-2]):
        inside = [each for each in inside if not each.definition.parent] or inside
        return Lookup(name, inside, len(inside))
    caveat = f"Nothing is defined as {qualified}; these are all named {name}."
    return Lookup(name, found, max(len(defined.slot), len(found)), caveat=caveat)


def _fields(graph: Graph, name: str) -> list[Found]:
    """Those of named classes that are no stored symbols, such as what `__init__` assigns."""
    files, declaration = graph.resolver.files, graph.resolver.declaration
    with graph.lock:
        named = [
            (file, number) for file in files.declaring(name)[:MOST_FILES] for number in files.facts(file).named(name)
        ]
        return [
            _unstored(graph, entity)
            for entity in named
            if (each := declaration(entity)).kind == Kind.VARIABLE and each.symbol < 0 and each.holder >= 0
            if not declaration((entity[0], each.holder)).flags & flags.ANONYMOUS
        ]


def _in_module(found: list[Found], module: str) -> list[Found]:
    return [each for each in found if module in re.split(r"[/.]", each.definition.path)]


def _by_facts(graph: Graph, parts: list[str]) -> tuple[list[Entity], str | None]:
    """What no stored symbol has: a field, an inherited member, or another name for a definition."""
    resolver, name = graph.resolver, parts[-1]
    files = resolver.files

    def declared(wanted: str, *keys: str) -> list[Entity]:
        holding = sorted({file for key in {*keys, *map(str.lower, keys)} for file in files.declaring(key)})
        named = ((file, files.facts(file).named(files.rules[file].spelt(wanted))) for file in holding[:MOST_FILES])
        return [(file, number) for file, numbers in named for number in numbers]

    if len(parts) > 1:
        holders = resolver.contents(
            tuple(
                v
                for file, n in declared(parts[-2], parts[-2], top_key(parts[-2]))
                for v in resolver.declared(file, [n])
            )
        )
        keys = (name, flags.method_key(name))
        asked = ((each, files.rules[each.file].spelt(key)) for each in holders if each.is_declared for key in keys)
        members = [member for holder, key in asked for member in resolver.inherited(holder, key)]
        if not members:  # the qualifier may be a schema
            return [e for e in declared(name, top_key(name)) if files.rules[e[0]].any_case and not holders], None
        return [*dict.fromkeys(each.entity for each in members if each.is_declared)], None
    if own := [e for e in declared(name, name, top_key(name)) if resolver.declaration(e).kind <= Kind.VARIABLE]:
        return own, None
    renamed = (
        (file, value)
        for file in files.declaring(alias_key(name))
        for value, alias in files.facts(file).renames
        if alias == name
    )
    meant = [*dict.fromkeys(v.entity for place in renamed for v in resolver.evaluate(*place) if v.is_declared)]
    meant = [each for each in meant if resolver.declaration(each).symbol >= 0] or meant  # not overloads' signatures
    return meant, f"{name} is another name for this." if meant else None


def _unstored(graph: Graph, entity: Entity) -> Found:
    file, each = entity[0], graph.resolver.declaration(entity)
    parent = graph.resolver.files.facts(file).label(entity[1]).rpartition(".")[0] or None
    kind = "method" if each.kind == Kind.FUNCTION and each.holder >= 0 else _KINDS.get(Kind(each.kind), "variable")
    path = graph.snapshot.paths[file]
    return Found(PlacedDefinition(each.name, kind, parent, "", "", each.line, each.end_line, path), file, entity)


def described(db: Database, checkout: Checkout, graph: Graph, found: list[Found]) -> list[Found]:
    """With the signatures and docs of those that are stored symbols."""
    with graph.lock:
        keys = [
            (graph.snapshot.content_of(f.file), graph.resolver.declaration(f.entity).symbol) for f in found if f.entity
        ]
    rows = _symbol_rows(db, checkout, keys)
    return [
        replace(each, definition=PlacedDefinition(*rows[key], each.definition.path)) if key in rows else each  # type: ignore[call-arg]
        for each, key in zip(found, keys, strict=True)
    ]


def _symbol_rows(db: Database, checkout: Checkout, keys: list[tuple[int, int]]) -> dict[tuple[int, int], Row]:
    contents, numbers = [key[0] for key in keys], [key[1] for key in keys]
    rows = db.rows("browse.symbols", project=checkout.project_id, contents=contents, numbers=numbers) if keys else []
    return {(content, number): tuple(row) for content, number, *row in rows}


def _found(graph: Graph, file: int, symbol: int, row: Row) -> Found:
    with graph.lock:
        number = graph.resolver.files.facts(file).of_symbol.get(symbol)
    definition = PlacedDefinition(*row, graph.snapshot.paths[file])  # type: ignore[call-arg]
    return Found(definition, file, None if number is None else (file, number))


def _stored(db: Database, checkout: Checkout, graph: Graph, matches: TermEntries) -> list[Found]:
    """In up to MOST_FILES files, with the project's own source first."""
    snapshot, side = graph.snapshot, paths_of(graph.snapshot).is_aside
    holding = np.flatnonzero(np.isin(snapshot.slot_of_file, matches.slot))
    files = defaultdict(list)
    for file in holding[np.argsort(side[holding], kind="stable")][:MOST_FILES].tolist():
        files[snapshot.content_of(file)].append(file)
    pairs = zip(snapshot.content_ids[matches.slot].tolist(), matches.unit.tolist(), strict=True)
    rows = _symbol_rows(db, checkout, [pair for pair in dict.fromkeys(pairs) if pair[0] in files][: 5 * MOST_FILES])
    found = [_found(graph, file, symbol, row) for (content, symbol), row in rows.items() for file in files[content]]

    def order(each: Found) -> tuple[bool, bool, bool, int, int]:
        kind = each.definition.kind
        return bool(side[each.file]), kind in VALUE_KINDS, kind not in TYPE_KINDS, each.file, each.definition.start_line

    return sorted(found, key=order)


def _similar(db: Database, checkout: Checkout, graph: Graph, sharing: TermEntries, name: str) -> list[str]:
    _, first, shared = np.unique(sharing.slot << 16 | sharing.unit, return_index=True, return_counts=True)
    extra_words = sharing.value[first] & fields.DETAIL_MASK
    best = first[np.lexsort((extra_words, -shared))[:MOST_FILES]]
    keys = zip(graph.snapshot.content_ids[sharing.slot[best]].tolist(), sharing.unit[best].tolist(), strict=True)
    names = {
        row[0].lower(): row[0] for row in _symbol_rows(db, checkout, [*keys]).values() if row[1] not in TITLE_KINDS
    }
    if not (close := get_close_matches(name.lower(), names, n=5, cutoff=0.6)):
        # A mistyped word shares no term with the name that was meant.
        names = {known.lower(): known for (known,) in db.rows("browse.names_near", **checkout.keys, name=name)}
        close = get_close_matches(name.lower(), names, n=5, cutoff=0.75)
    return [names[known] for known in close]
