"""A name's definitions and the places that use it."""

import re
from collections import defaultdict
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np

from pgrecall.base.text import clip, fit_lines, one_line, plural, shorten, storable, total_cost
from pgrecall.code import fields
from pgrecall.code.paths import paths_of
from pgrecall.code.snapshot import Matches, Postings, Snapshot, snapshot_of
from pgrecall.code.symbols import TITLE_KINDS, TYPE_KINDS, VALUE_KINDS, Definition
from pgrecall.db.database import Database
from pgrecall.errors import InputError
from pgrecall.projects.checkouts import Checkout
from pgrecall.search.terms import term_id, word_terms

BY_NAME = "References match by name, so they may include other things of the same name."
MOST_FILES = 200
MOST_LINES_A_FILE = 20


@dataclass(frozen=True, slots=True)
class PlacedDefinition(Definition):
    path: str


@dataclass(frozen=True)
class Reference:
    path: str
    line: int
    caller: str | None


@dataclass(frozen=True)
class SymbolReport:
    name: str
    definitions: list[PlacedDefinition]
    references: list[Reference]
    total_definitions: int
    total_references: int
    referring_files: int
    similar: list[str]
    """Defined names that are spelt much alike, when nothing has this one."""
    caveat: str | None = None


def find_symbol(db: Database, checkout: Checkout, given: str) -> SymbolReport:
    given = storable(given).strip().strip("`").removesuffix("()")[:300]
    parts = [part for part in re.split(r"\.|::|#|->|\\|:", given) if part]
    if not parts:
        raise InputError("Give the name of a function, class or other definition, such as `Parent.method`.")
    name, qualified = parts[-1], ".".join(parts[-2:])
    alike = list(word_terms(name))
    wanted = [(fields.DEFINITION, n) for n in (given, qualified, name)] + [(fields.REFERENCE, name)]
    wanted += [(fields.NAME, term) for term in alike]
    snapshot = snapshot_of(db, checkout)
    rows = db.rows("search.postings", project=checkout.project_id, terms=[term_id(*pair) for pair in wanted])
    postings = Postings(snapshot, rows)

    # A qualifier that is no parent may be a module, as in `models.Model`.
    for spelling in (given, qualified, name):
        if len((defined := postings.matches(fields.DEFINITION, [spelling])).slot):
            break
    definitions = _definitions(db, checkout, snapshot, defined)
    caveat = None
    if spelling == name != qualified:
        definitions.sort(key=lambda definition: parts[-2] not in re.split(r"[/.]", definition.path))
        if definitions and parts[-2] not in re.split(r"[/.]", definitions[0].path):
            caveat = f"Nothing is defined as {qualified}; these are all named {name}."
    used = postings.matches(fields.REFERENCE, [name])
    similar = [] if definitions else _similar(db, checkout, snapshot, postings.matches(fields.NAME, alike), name)
    references = _references(db, checkout, snapshot, used, name)
    totals = (max(len(defined.slot), len(definitions)), int(used.value.sum()), len(used.slot))
    return SymbolReport(given, definitions, references, *totals, similar, caveat)


def _files_by_slot(snapshot: Snapshot, slots: list[int]) -> dict[int, list[int]]:
    """The files of up to MOST_FILES of the slots, by content id, with the project's own source first."""
    files = np.flatnonzero(np.isin(snapshot.slot_of_file, slots))
    side = paths_of(snapshot).is_aside
    by_content = defaultdict(list)
    for file in files[np.argsort(side[files], kind="stable")][:MOST_FILES].tolist():
        by_content[snapshot.content_of(file)].append(file)
    return by_content


def _definitions(db: Database, checkout: Checkout, snapshot: Snapshot, found: Matches) -> list[PlacedDefinition]:
    files = _files_by_slot(snapshot, found.slot.tolist())
    pairs = zip(snapshot.content_ids[found.slot].tolist(), found.unit.tolist(), strict=True)
    wanted = [pair for pair in dict.fromkeys(pairs) if pair[0] in files][: 5 * MOST_FILES]
    if not wanted:
        return []
    contents, numbers = map(list, zip(*wanted, strict=True))
    rows = db.rows("browse.symbols", project=checkout.project_id, contents=contents, numbers=numbers)
    side = paths_of(snapshot).is_aside
    placed = [(side[file], PlacedDefinition(*row[1:], snapshot.paths[file])) for row in rows for file in files[row[0]]]  # type: ignore[call-arg]
    placed.sort(key=lambda p: (p[0], p[1].kind in VALUE_KINDS, p[1].kind not in TYPE_KINDS, p[1].path, p[1].start_line))
    return [definition for _, definition in placed]


def _references(db: Database, checkout: Checkout, snapshot: Snapshot, used: Matches, name: str) -> list[Reference]:
    files = _files_by_slot(snapshot, used.slot.tolist())
    if not files:
        return []
    rows = db.rows(
        "browse.references", project=checkout.project_id, contents=[*files], name=name, lines=MOST_LINES_A_FILE
    )
    side = paths_of(snapshot).is_aside
    places = sorted((side[file], file, line, caller) for content, line, caller in rows for file in files[content])
    return [Reference(snapshot.paths[file], line, caller) for _, file, line, caller in places]


def _similar(db: Database, checkout: Checkout, snapshot: Snapshot, sharing: Matches, name: str) -> list[str]:
    _, first, shared = np.unique(sharing.slot << 16 | sharing.unit, return_index=True, return_counts=True)
    extra_words = sharing.value[first] & fields.DETAIL_MASK
    best = first[np.lexsort((extra_words, -shared))[:MOST_FILES]]
    chosen = Matches(sharing.term[best], sharing.slot[best], sharing.unit[best], sharing.value[best])
    names = {d.name.lower(): d.name for d in _definitions(db, checkout, snapshot, chosen) if d.kind not in TITLE_KINDS}
    if not (close := get_close_matches(name.lower(), names, n=5, cutoff=0.6)):
        # A mistyped word shares no term with the name that was meant.
        names = {known.lower(): known for (known,) in db.rows("browse.names_near", **checkout.keys, name=name)}
        close = get_close_matches(name.lower(), names, n=5, cutoff=0.75)
    return [names[known] for known in close]


def render_symbol(report: SymbolReport, budget: int) -> str:
    if not report.references:
        footer = ["No references found (they match by name)."]
        return "\n".join(_definition_lines(report, budget - total_cost(footer)) + footer)

    counts = f"{plural(report.total_references, 'reference')} in {plural(report.referring_files, 'file')}"
    heading = [f"{counts}, matched by name only:"]
    by_file: dict[str, dict[str | None, list[int]]] = defaultdict(lambda: defaultdict(list))
    for reference in report.references:
        caller = reference.caller and ".".join(reference.caller.split(".")[-2:])
        by_file[reference.path][caller].append(reference.line)
    uses = [one_line(f"{path}: {_callers(callers)}") for path, callers in by_file.items()]
    room = budget - total_cost(heading)
    # Each half may take what the other leaves.
    lines = _definition_lines(report, max(min(room * 2 // 3, room - 30), room - total_cost(uses) - 30))
    return "\n".join(
        lines + heading + fit_lines(uses, room - total_cost(lines), "… {} more files", report.referring_files)
    )


def _definition_lines(report: SymbolReport, budget: int) -> list[str]:
    """With signatures and doc comments for the first few, unless that would crowd out another definition."""
    if not report.definitions:
        hint = f" Closest: {', '.join(report.similar)}." if report.similar else ""
        return [clip(one_line(f"No definition of {shorten(report.name, 80)} is indexed.{hint}"), budget - 1)]
    caveat = [clip(one_line(report.caveat), budget // 3)] if report.caveat else []
    budget -= total_cost(caveat)
    for detailed in (5, 1, 0):
        lines = [_entry(definition, position < detailed) for position, definition in enumerate(report.definitions)]
        if total_cost(lines) <= budget or (detailed == 1 and total_cost(lines[:1]) <= budget // 3):
            break
    return caveat + fit_lines(lines, budget, "… {} more definitions", report.total_definitions)


def _entry(definition: PlacedDefinition, detailed: bool) -> str:
    place = f"{definition.path}:{definition.start_line}-{definition.end_line}"
    signature = "" if definition.signature == f"{definition.kind} {definition.name}" else definition.signature
    details = [f"  {shorten(text, 160)}" for text in (signature, definition.doc) if text and detailed]
    return "\n".join(map(one_line, [f"{place} {definition.kind} {definition.qualified_name}", *details]))


def _callers(callers: dict[str | None, list[int]]) -> str:
    entries = [",".join(map(str, lines)) + (f" in {caller}" if caller else "") for caller, lines in callers.items()]
    cut = len(entries) > 6 or sum(map(len, callers.values())) == MOST_LINES_A_FILE
    return "; ".join(entries[:6]) + ("; …" if cut else "")
