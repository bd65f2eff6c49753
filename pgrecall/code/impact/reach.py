"""What reaches some changed definitions: their callers, those callers' callers, and the tests among them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pgrecall.code.graph import facts as flags
from pgrecall.code.graph.facts import LOCAL, TOP, Kind, Op, Use
from pgrecall.code.graph.hierarchy import members_named, types_of
from pgrecall.code.graph.loading import Graph
from pgrecall.code.graph.references import Site, namesakes_beside, sites_of, unresolved_sites
from pgrecall.code.graph.values import Entity, Sort, Value
from pgrecall.code.impact.changes import Change
from pgrecall.code.paths import paths_of

DEEPEST = 6
MOST_VISITS = 800
"""Files that are looked at for callers beyond the first, once for each name. A change to a core type reaches all."""
_TEST_NAME = re.compile(r"(?i)_?(?:test|benchmark|example|fuzz|should|it_)")
_TEST_AFFIX = re.compile(r"(?i)^tests?[_-]?|[._-]?(?:tests?|spec)$")


class Caller(NamedTuple):
    path: str
    line: int
    caller: str | None
    depth: int
    of: str
    """What it uses."""
    kind: str
    is_certain: bool


class Test(NamedTuple):
    path: str
    symbol: str | None
    line: int | None
    """None for a whole file, which is only named like one that has a new definition."""
    depth: int
    """0 for one that is itself changed."""


@dataclass
class Reach:
    callers: list[Caller] = field(default_factory=list)
    tests: list[Test] = field(default_factory=list)
    is_cut: bool = False

    def __len__(self) -> int:
        return len(self.callers) + len(self.tests)


def reach_of(graph: Graph, changes: Sequence[Change]) -> Reach:
    with graph.lock:
        return graph.resolver.answered(("reach", *changes), lambda: _Walk(graph).run(changes))


class _Walk:
    def __init__(self, graph: Graph) -> None:
        self._resolver, self._files, self._paths = graph.resolver, graph.resolver.files, graph.snapshot.paths
        self._is_test = paths_of(graph.snapshot).roles["test"]
        self._is_aside = paths_of(graph.snapshot).is_aside
        self._callers: dict[tuple[int, int], Caller] = {}
        self._tests: dict[tuple[int, str | None], Test] = {}
        self._seen: set[Entity] = set()
        self._next: list[Entity] = []
        self._depths: dict[tuple[int, str | None], int] = {}
        self._sought: set[str] = set()
        self._allowance, self._is_cut = MOST_VISITS, False

    def run(self, changes: Sequence[Change]) -> Reach:
        for change in changes:
            self._start(change)
        changed, self._next = self._next, []
        for change in changes:
            for site in self._dangling(change) if change.state == "removed" and change.symbol else ():
                self._reached(site, change.symbol or "", 1, is_certain=False)
        for depth in range(1, DEEPEST + 1):
            if depth > 1:
                changed, self._next = self._affordable(self._next), []
            for entity in changed:
                self._follow(entity, depth)

        def order(place: tuple[int, int]) -> tuple[object, ...]:
            return (
                self._callers[place].depth,
                not self._callers[place].is_certain,
                bool(self._is_aside[place[0]]),
                place,
            )

        callers = [self._callers[place] for place in sorted(self._callers, key=order)]
        return Reach(callers, self._ranked_tests(changes), self._is_cut or bool(self._next))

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
        is_unnamed = declared.holder >= 0 and (declared.flags & flags.CONSTRUCTOR or declared.name.endswith("__"))
        return self._resolver.declaration((entity[0], declared.holder)).name if is_unnamed else declared.name

    def _start(self, change: Change) -> None:
        if (file := self._files.numbers.get(change.path)) is None or change.state == "removed":
            return
        facts = self._files.facts(file)
        named = [number for number in facts.named(change.name) if facts.declarations[number].label == change.symbol]
        for number in [each for each in named if facts.declarations[each].line == change.line] or named:
            if self._is_test[file] and (test := self._test_around(file, facts.declarations[number].line)) is not None:
                self._add_test(file, test, facts.declarations[number].line, 0)
            self._queue((file, number))

    def _queue(self, entity: Entity) -> None:
        if entity not in self._seen:
            self._seen.add(entity)
            self._next.append(entity)

    def _follow(self, entity: Entity, depth: int) -> None:
        resolver, declared = self._resolver, self._resolver.declaration(entity)
        if declared.kind > Kind.VARIABLE:
            return
        label = self._files.facts(entity[0]).label(entity[1])
        sites = sites_of(resolver, beside := namesakes_beside(resolver, entity))
        is_overload = declared.flags & flags.APART and len(beside) > 1
        certain = [s for s in sites.certain if not is_overload or s.target in (entity, None)]
        used = [site for site in (*certain, *sites.dispatched) if site.kind != "import"]
        for site in used:
            self._reached(site, label, depth, is_certain=site.target in beside or site.target is None)
        if declared.holder >= 0 and self._is_run_unnamed(entity, is_named=bool(used)):
            for holder in types_of(resolver, (entity[0], declared.holder)):
                for site in sites_of(resolver, [holder]).certain:
                    if site.kind not in ("import", "type"):
                        self._reached(site, resolver.declaration(holder).name, depth, is_certain=False)
        elif depth == 1 and not used:
            for site in unresolved_sites(resolver, beside):
                self._reached(site, label, depth, is_certain=False, goes_on=False)

    def _is_run_unnamed(self, member: Entity, is_named: bool) -> bool:
        """By the language, as `__eq__` is, or by a library whose class it extends."""
        file, declared = member[0], self._resolver.declaration(member)
        if declared.flags & flags.CONSTRUCTOR or (declared.name.startswith("__") and declared.name.endswith("__")):
            return not is_named
        if all(each.is_declared for each in self._resolver.ancestors(Value(Sort.DECLARED, file, declared.holder))):
            return False
        # One that calls the library's method of the same name overrides it.
        own = (
            use
            for use in self._files.facts(file).uses_of(declared.name)
            if declared.line <= use.line <= declared.end_line
        )
        return not is_named or any(self._resolver.meaning(file, use) == ((), True) for use in own)

    def _reached(self, site: Site, of: str, depth: int, is_certain: bool, goes_on: bool = True) -> None:
        file, line = site.file, site.line
        facts = self._files.facts(file)
        around = [*facts.around(line)]
        if self._is_test[file] and (test := self._test_around(file, line)) is not None:
            self._add_test(file, test, line, depth)
            return
        if any((file, number) in self._seen and facts.label(number) == of for number in around):
            return  # it only calls itself
        caller = facts.label(around[0]) if around else None
        if self._depths.setdefault((file, caller), depth) < depth:
            return
        self._callers.setdefault(
            (file, line), Caller(self._paths[file], line, caller, depth, of, site.kind, is_certain)
        )
        if self._is_test[file] and not around:
            self._add_test(file, None, line, depth)
        # An annotation runs nothing, but a subclass has all that its base has.
        if (
            around
            and (goes_on or self._is_test[file])
            and (site.kind != "type" or facts.declarations[around[0]].kind == Kind.CLASS)
        ):
            for number in around:
                self._queue((file, number))
                if facts.declarations[number].holder != LOCAL and not self._is_in_literal(file, number):
                    break

    def _is_in_literal(self, file: int, number: int) -> bool:
        declarations = self._files.facts(file).declarations
        holder = declarations[number].holder
        return holder >= 0 and declarations[holder].holder == LOCAL

    def _test_around(self, file: int, line: int) -> int | None:
        """A titled block, or else the outermost function, if it is named or marked as a test."""
        facts = self._files.facts(file)
        around = [(number, facts.declarations[number]) for number in facts.around(line)]
        if titled := [number for number, each in around if each.kind == Kind.TITLE]:
            return titled[0]
        for number, each in reversed(around):
            if each.kind == Kind.FUNCTION:
                is_marked = self._files.rules[file].family != "python" and any(
                    each.first_line <= use.line <= each.line for name in _TEST_MARKS for use in facts.uses_of(name)
                )
                return number if (_TEST_NAME.match(each.name) or is_marked) and not each.flags & flags.FIXTURE else None
        return None

    def _add_test(self, file: int, number: int | None, line: int, depth: int) -> None:
        facts = self._files.facts(file)
        label = None if number is None else facts.label(number)
        line = line if number is None else facts.declarations[number].line
        self._tests.setdefault((file, label), Test(self._paths[file], label, line, depth))

    def _ranked_tests(self, changes: Sequence[Change]) -> list[Test]:
        """By file: one that is named after a changed file, then the nearest, then the one with the most tests."""
        subjects = {_subject(change.path) for change in changes}
        # New code has no tests yet, but they will go beside those of its file.
        extended = {_subject(change.path) for change in changes if change.symbol and change.state == "added"}
        listed = {file for file, _ in self._tests}
        for file in np.flatnonzero(self._is_test).tolist() if extended else ():
            if file not in listed and self._files.packed[file] and _is_named_after(self._paths[file], extended):
                self._tests[file, None] = Test(self._paths[file], None, None, DEEPEST)
        nearest: dict[str, int] = {}
        for test in self._tests.values():
            nearest[test.path] = min(nearest.get(test.path, test.depth), test.depth)
        counts = Counter(test.path for test in self._tests.values() if test.depth == nearest[test.path])

        def order(test: Test) -> tuple[int, int, str, int, int]:
            path = test.path
            return nearest[path] - 2 * (_subject(path) in subjects), -counts[path], path, test.depth, test.line or 0

        return sorted(self._tests.values(), key=order)

    def _dangling(self, change: Change) -> Iterator[Site]:
        """The uses that a removed definition leaves with nothing to mean."""
        is_member = change.symbol != change.name
        for file in self._files.using(change.name):
            for use in self._files.facts(file).uses_of(change.name):
                if not self._resolver.meaning(file, use).entities and self._meant(file, use, change, is_member):
                    yield Site(file, use.line, "import" if use.kind == flags.UseKind.IMPORT else "call", None)

    def _meant(self, file: int, use: Use, change: Change, is_member: bool) -> bool:
        facts, rules = self._files.facts(file), self._files.rules[file]
        expression = facts.expressions[use.expression]
        if expression[0] == Op.CALL:
            expression = facts.expressions[expression[1]]
        if expression[0] == Op.NAME and (imports := facts.members[TOP, change.name]):
            expression = facts.expressions[facts.declarations[imports[0]].value]
        if expression[0] == Op.MEMBER:
            receivers = self._resolver.typed(file, expression[1])
            if not receivers:  # as when the whole module has gone
                is_import = facts.expressions[expression[1]][0] == Op.MODULE
                return is_import or (is_member and not any(members_named(self._resolver, file, change.name)))
            is_own = (
                any(each.is_declared for each in receivers)
                if is_member
                else any(each.sort in _CONTAINERS for each in receivers)
            )
            spelling = facts.expressions[expression[1]]
            return is_own or (
                spelling[0] == Op.MODULE and _subject(change.path) == re.split(r"[./]", spelling[1])[-1].lower()
            )
        if change.name in rules.builtins or (
            is_member and rules.bare_members != "always" and expression[0] != Op.GUESS
        ):
            return False
        return self._paths[file] == change.path or rules.visible not in ("file", "scripts") or bool(facts.stars)


_CONTAINERS = (Sort.MODULE, Sort.FOLDER, Sort.PACKAGE)
_TEST_MARKS = ("Test", "ParameterizedTest", "RepeatedTest", "Fact", "Theory", "TestMethod", "test")


def _is_named_after(path: str, subjects: set[str]) -> bool:
    return _subject(path) in subjects and bool(_TEST_AFFIX.search(path.rpartition("/")[2].rpartition(".")[0]))


def _subject(path: str) -> str:
    """`cart` for cart.py, test_cart.py, cart.spec.ts and cart/tests.py."""
    *folders, name = path.split("/")
    stem = _TEST_AFFIX.sub("", name.rpartition(".")[0])
    return (stem if stem not in ("", "__init__", "index") or not folders else _TEST_AFFIX.sub("", folders[-1])).lower()
