"""All that `symbol` says of a target: its definitions, who uses them, what they call, and their relatives."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from pgrecall.code.exact.texts import LONGEST_LINE, Texts
from pgrecall.code.graph import facts as flags
from pgrecall.code.graph.facts import Kind
from pgrecall.code.graph.hierarchy import overridden_by, overriding, supertypes_of
from pgrecall.code.graph.loading import Graph
from pgrecall.code.graph.references import (
    Site,
    calls_of,
    namesakes_beside,
    sites_of,
    sites_of_name,
    subtypes_of,
    unresolved_sites,
)
from pgrecall.code.graph.values import Entity
from pgrecall.code.lookup.targets import Found, Lookup
from pgrecall.code.paths import paths_of
from pgrecall.db.database import Database
from pgrecall.projects.checkouts import Checkout

MOST_TARGETS = 100
"""Definitions whose references are looked for at once."""
_RELATED_TARGETS = 8


class Reference(NamedTuple):
    path: str
    line: int
    caller: str | None
    kind: str
    target: str | None
    """Which of the definitions it means, or for a possible one the supertype's member that it names."""
    file: int


class Relative(NamedTuple):
    name: str
    path: str | None
    """None for a type that is outside the project."""
    line: int | None


Placed = TypeVar("Placed", Reference, Relative)


@dataclass(frozen=True)
class SymbolReport:
    given: str
    lookup: Lookup
    references: list[Reference]
    possible: list[Reference]
    supertypes: list[Relative]
    subtypes: list[Relative]
    calls: list[Relative] | None
    first_lines: list[int]
    """Of each definition, with its decorators."""
    texts: Texts
    is_complete: bool
    """Whether every file's facts have been read."""

    @cached_property
    def sites(self) -> list[Reference]:
        return self.references + self.possible

    def with_paths(self, shown: Callable[[str], str]) -> "SymbolReport":
        def moved(entries: list[Placed]) -> list[Placed]:
            return [each._replace(path=shown(each.path)) if each.path else each for each in entries]

        found = [replace(f, definition=replace(f.definition, path=shown(f.definition.path))) for f in self.lookup.found]
        return replace(
            self,
            lookup=replace(self.lookup, found=found),
            references=moved(self.references),
            possible=moved(self.possible),
            supertypes=moved(self.supertypes),
            subtypes=moved(self.subtypes),
            calls=self.calls and moved(self.calls),
        )

    def lines_of(self, files: Iterable[int]) -> dict[int, list[bytes]]:
        return {file: text.data.split(b"\n") for file, text in self.texts.read(sorted(set(files)), None)}

    def source_lines(self, shown: list[Reference]) -> list[str]:
        lines = self.lines_of(each.file for each in shown)
        found = (b"".join(lines.get(each.file, [])[each.line - 1 : each.line]) for each in shown)
        return [line.strip()[: 4 * LONGEST_LINE].decode(errors="ignore")[:LONGEST_LINE] for line in found]

    def bodies(self) -> list[list[str]]:
        found = self.lookup.found[:MOST_TARGETS]
        lines = self.lines_of(each.file for each in found)
        return [
            [line.decode() for line in lines.get(each.file, [])[first - 1 : each.definition.end_line]]
            for each, first in zip(found, self.first_lines, strict=False)
        ]

    def as_json(self, shown: list[Reference]) -> list[dict[str, Any]]:
        return [
            {key: value for key, value in each._asdict().items() if key != "file"} | {"text": text}
            for each, text in zip(shown, self.source_lines(shown), strict=True)
        ]


def report_on(db: Database, checkout: Checkout, graph: Graph, given: str, lookup: Lookup, calls: bool) -> SymbolReport:
    resolver = graph.resolver
    with graph.lock:
        entities = [each.entity for each in lookup.found[:MOST_TARGETS] if each.entity]
        targets = [*dict.fromkeys(beside for entity in entities for beside in namesakes_beside(resolver, entity))]
        if targets:
            key = ("listed", *targets)
            references, possible = resolver.answered(key, lambda: _listed(graph, targets))
        else:
            is_by_name = not lookup.found and not lookup.is_in_file
            references, possible = _named(graph, sites_of_name(resolver, lookup.name) if is_by_name else [], {}), []
        above, below = _relatives(graph, entities[:_RELATED_TARGETS])
        called = [each for entity in entities for each in calls_of(resolver, entity)] if calls else None
        return SymbolReport(
            given,
            lookup,
            references,
            possible,
            above,
            below,
            None if called is None else [_relative(graph, each) for each in dict.fromkeys(called)],
            [_first_line(graph, each) for each in lookup.found[:MOST_TARGETS]],
            Texts(db, checkout, graph.snapshot),
            not graph.lacking,
        )


def _first_line(graph: Graph, found: Found) -> int:
    return graph.resolver.declaration(found.entity).first_line if found.entity else found.definition.start_line


def _listed(graph: Graph, targets: list[Entity]) -> tuple[list[Reference], list[Reference]]:
    resolver, sites = graph.resolver, sites_of(graph.resolver, targets)
    labels = [_relative(graph, target) for target in targets]
    names = {}
    for target, (label, path, line) in zip(targets, labels, strict=True):
        alike = [other for other in labels if other.name == label]
        is_overload = resolver.declaration(target).flags & flags.APART and len(alike) > 1
        is_elsewhere = any(other.path != path for other in alike)
        names[target] = f"{path}:{line if is_overload else label}" if is_overload or is_elsewhere else label
    order = {name: position for position, name in enumerate(dict.fromkeys(names.values()))}
    references = sorted(_named(graph, sites.certain, names), key=lambda each: order.get(each.target or "", len(order)))
    above = {site.target: _relative(graph, site.target).name for site in sites.dispatched if site.target}
    through = sorted(_named(graph, sites.dispatched, above), key=lambda each: each.target or "~")
    # A file that names the class is the likelier to hold one.
    holders = {(file, resolver.declaration((file, number)).holder) for file, number in targets}
    near = {file for each in holders if each[1] >= 0 for file in resolver.files.using(resolver.declaration(each).name)}
    near.update(site.file for site in sites.certain)
    return references, through + sorted(
        _named(graph, unresolved_sites(resolver, targets), {}), key=lambda each: each.file not in near
    )


def _named(graph: Graph, sites: list[Site], targets: dict[Entity, str]) -> list[Reference]:
    """With the project's own source first."""
    side, references = paths_of(graph.snapshot).is_aside, []
    for file, line, kind, target, expression in sorted(sites, key=lambda site: bool(side[site.file])):
        facts = graph.resolver.files.facts(file)
        caller = next((facts.label(number) for number in facts.around(line, expression)), None)
        references.append(
            Reference(graph.snapshot.paths[file], line, caller, kind, target and targets.get(target), file)
        )
    return references


def _relative(graph: Graph, entity: Entity) -> Relative:
    file, number = entity
    label = graph.resolver.files.facts(file).label(number)
    return Relative(label, graph.snapshot.paths[file], graph.resolver.declaration(entity).line)


def _relatives(graph: Graph, entities: list[Entity]) -> tuple[list[Relative], list[Relative]]:
    """For a method, those that it overrides and those that override it."""
    resolver, side = graph.resolver, paths_of(graph.snapshot).is_aside
    above: list[Relative] = []
    below: list[Entity] = []
    for entity in entities:
        if resolver.declaration(entity).kind == Kind.CLASS:
            parents = supertypes_of(resolver, entity)
            above += [_relative(graph, p.entity) if p.is_declared else Relative(p.name, None, None) for p in parents]
            below += subtypes_of(resolver, entity)
        elif len(entities) == 1 or set(entities) <= set(namesakes_beside(resolver, entity)):
            above += [_relative(graph, each) for each in overridden_by(resolver, entity)]
            below += overriding(resolver, entity)
    below = sorted(set(below), key=lambda each: (bool(side[each[0]]), each))
    return [*dict.fromkeys(above)], [_relative(graph, each) for each in below]
