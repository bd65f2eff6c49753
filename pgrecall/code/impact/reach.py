"""What reaches some changed definitions: their callers, those callers' callers, and the tests among them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pgrecall.code.graph.facts import APART, CONSTRUCTOR, LOCAL, Kind
from pgrecall.code.graph.hierarchy import types_of
from pgrecall.code.graph.loading import Graph
from pgrecall.code.graph.references import Site, namesakes_beside, sites_of, unresolved_sites
from pgrecall.code.graph.values import Entity, Sort, Value
from pgrecall.code.impact.changes import Change
from pgrecall.code.impact.removals import dangling_sites
from pgrecall.code.impact.tests import Test, beside_new_code, enclosing_test, ranked
from pgrecall.code.paths import paths_of

DEEPEST = 6
MOST_VISITS = 800
"""Files that are looked at for callers beyond the first, once for each name. A change to a core type reaches all."""
_MOST_UNRESOLVED = 30
"""That are listed for a definition that has no other callers."""


class Caller(NamedTuple):
    path: str
    line: int
    caller: str | None
    depth: int
    of: str
    """What it uses."""
    kind: str
    is_certain: bool


@dataclass(frozen=True)
class Reach:
    callers: list[Caller]
    tests: list[Test]
    unresolved: int
    """Uses of the changed names that could mean them, and are not listed."""
    is_cut: bool

    def __len__(self) -> int:
        return len(self.callers) + len(self.tests)

    def with_paths(self, shown: Callable[[str], str]) -> "Reach":
        callers = [each._replace(path=shown(each.path)) for each in self.callers]
        return replace(self, callers=callers, tests=[each._replace(path=shown(each.path)) for each in self.tests])

    @staticmethod
    def joined(parts: Sequence["Reach"]) -> "Reach":
        """Of several projects, nearest first."""
        if len(parts) == 1:
            return parts[0]
        callers = sorted((each for part in parts for each in part.callers), key=lambda each: each.depth)
        tests = sorted((each for part in parts for each in part.tests), key=lambda each: each.depth)
        return Reach(callers, tests, sum(part.unresolved for part in parts), any(part.is_cut for part in parts))


def reach_of(graph: Graph, changes: Sequence[Change]) -> Reach:
    with graph.lock:
        return graph.resolver.answered(("reach", *changes), lambda: _Walk(graph).run(changes))


class _Walk:
    def __init__(self, graph: Graph) -> None:
        self._resolver, self._files, self._paths = graph.resolver, graph.resolver.files, graph.snapshot.paths
        self._is_test = paths_of(graph.snapshot).roles["test"]
        self._is_aside = paths_of(graph.snapshot).is_aside
        self._callers: dict[tuple[int, int], Caller] = {}
        self._depths: dict[tuple[int, str | None], int] = {}
        self._tests: dict[tuple[int, int | None], Test] = {}
        self._unresolved: set[Site] = set()
        self._seen: set[Entity] = set()
        self._next: list[Entity] = []
        self._sought: set[str] = set()
        self._allowance, self._is_cut = MOST_VISITS, False

    def run(self, changes: Sequence[Change]) -> Reach:
        for change in changes:
            self._start(change)
        changed, self._next = self._next, []
        for removed in (change for change in changes if change.state == "removed"):
            for site in dangling_sites(self._resolver, removed) if removed.symbol else ():
                self._reached(site, removed.symbol or "", 1, is_certain=False)
        for depth in range(1, DEEPEST + 1):
            if depth > 1:
                changed, self._next = self._affordable(self._next), []
            for entity in changed:
                self._follow(entity, depth)

        def order(place: tuple[int, int]) -> tuple[object, ...]:
            caller = self._callers[place]
            return caller.depth, not caller.is_certain, bool(self._is_aside[place[0]]), place

        reached = {file for file, _ in self._tests}
        others = (f for f in np.flatnonzero(self._is_test).tolist() if self._files.packed[f] and f not in reached)
        tests = [*self._tests.values(), *beside_new_code(map(self._paths.__getitem__, others), changes, DEEPEST)]
        callers = [self._callers[place] for place in sorted(self._callers, key=order)]
        return Reach(callers, ranked(tests, changes), len(self._unresolved), self._is_cut or bool(self._next))

    def _start(self, change: Change) -> None:
        if (file := self._files.numbers.get(change.path)) is None or change.state == "removed":
            return
        facts = self._files.facts(file)
        named = [number for number in facts.named(change.name) if facts.declarations[number].label == change.symbol]
        for number in [each for each in named if facts.declarations[each].line == change.line] or named:
            if not self._is_in_test(file, facts.declarations[number].line, 0):
                self._queue((file, number))

    def _queue(self, entity: Entity) -> None:
        if entity not in self._seen and self._resolver.declaration(entity).kind <= Kind.VARIABLE:
            self._seen.add(entity)
            self._next.append(entity)

    def _affordable(self, entities: list[Entity]) -> list[Entity]:
        """Those whose names the fewest files use come first, and a name that has been looked for is free."""
        names = {entity: self._sought_name(entity) for entity in entities}
        costs = {name: len(self._files.using(name)) for name in set(names.values()) - self._sought}
        for name in sorted(costs, key=lambda each: (costs[each], each)):
            if costs[name] <= self._allowance:
                self._allowance -= costs[name]
                self._sought.add(name)
        affordable = [entity for entity in entities if names[entity] in self._sought]
        self._is_cut |= len(affordable) < len(entities)
        return affordable

    def _sought_name(self, entity: Entity) -> str:
        declared = self._resolver.declaration(entity)
        return (
            self._resolver.declaration((entity[0], declared.holder)).name if self._is_special(entity) else declared.name
        )

    def _is_special(self, entity: Entity) -> bool:
        """A member that the language runs without naming it, such as a constructor or `__eq__`."""
        declared = self._resolver.declaration(entity)
        return declared.holder >= 0 and bool(declared.flags & CONSTRUCTOR or declared.name.endswith("__"))

    def _follow(self, entity: Entity, depth: int) -> None:
        resolver, declared = self._resolver, self._resolver.declaration(entity)
        label = self._files.facts(entity[0]).label(entity[1])
        sites = sites_of(resolver, beside := namesakes_beside(resolver, entity))
        certain = [site for site in sites.certain if not declared.flags & APART or site.target in (entity, None)]
        used = [site for site in (*certain, *sites.dispatched) if site.kind != "import"]
        for site in used:
            self._reached(site, label, depth, is_certain=site.target in beside)
        if declared.holder >= 0 and self._is_run_unnamed(entity, is_named=bool(used)):
            for holder in types_of(resolver, (entity[0], declared.holder)):
                for site in sites_of(resolver, [holder]).certain:
                    if site.kind not in ("import", "type"):
                        self._reached(site, resolver.declaration(holder).name, depth, is_certain=False)
        if depth == 1 and not self._is_special(entity):
            unresolved = unresolved_sites(resolver, beside)
            listed = [] if used else unresolved[:_MOST_UNRESOLVED]
            self._unresolved.update(unresolved[len(listed) :])
            for site in listed:
                self._reached(site, label, depth, is_certain=False, goes_on=bool(self._is_test[site.file]))

    def _is_run_unnamed(self, member: Entity, is_named: bool) -> bool:
        """By the language, or by a library whose class it extends."""
        file, declared = member[0], self._resolver.declaration(member)
        if self._is_special(member):
            return not is_named
        if all(each.is_declared for each in self._resolver.ancestors(Value(Sort.DECLARED, file, declared.holder))):
            return False
        # One that calls the library's method of the same name overrides it.
        uses = self._files.facts(file).uses_of(declared.name)
        own = (self._resolver.meaning(file, use) for use in uses if declared.line <= use.line <= declared.end_line)
        return not is_named or any(meaning.is_certain and not meaning.entities for meaning in own)

    def _reached(self, site: Site, of: str, depth: int, is_certain: bool, goes_on: bool = True) -> None:
        file, line, facts = site.file, site.line, self._files.facts(site.file)
        around = [*facts.around(line, site.expression)]
        is_recursion = any((file, number) in self._seen and facts.label(number) == of for number in around)
        if self._is_in_test(file, line, depth) or is_recursion:
            return
        name = facts.label(around[0]) if around else None
        if self._depths.setdefault((file, name), depth) == depth:
            self._callers.setdefault(
                (file, line), Caller(self._paths[file], line, name, depth, of, site.kind, is_certain)
            )
        if self._is_test[file] and not around:
            self._tests.setdefault((file, None), Test(self._paths[file], None, line, depth))
        # An annotation runs nothing, but a subclass has all that its base has.
        if around and goes_on and (site.kind != "type" or facts.declarations[around[0]].kind == Kind.CLASS):
            for number in around:
                self._queue((file, number))
                holder = facts.declarations[number].holder
                # A local function, or one in an object literal, is also run by way of what encloses it.
                if LOCAL not in (holder, facts.declarations[holder].holder if holder >= 0 else None):
                    break

    def _is_in_test(self, file: int, line: int, depth: int) -> bool:
        """If so, that test has been reached."""
        facts = self._files.facts(file)
        if (number := enclosing_test(facts, line, bool(self._is_test[file]))) is not None:
            test = Test(self._paths[file], facts.label(number), facts.declarations[number].line, depth)
            self._tests.setdefault((file, number), test)
        return number is not None
