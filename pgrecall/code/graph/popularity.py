"""How much the rest of a checkout uses each file and each top-level name, by what its imports and names resolve to."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pgrecall.code.graph.facts import NAMESPACE, PARTIAL, TOP, Op
from pgrecall.code.graph.loading import Graph
from pgrecall.code.graph.resolver import Resolver
from pgrecall.code.graph.rules import COMMON_NAMES
from pgrecall.code.graph.values import Sort, Value
from pgrecall.code.paths import paths_of
from pgrecall.search.scoring import Floats

MOST_SAMPLED = 4_000
"""Files whose uses are counted. In a larger checkout they are an even sample."""
_ASIDE_VOTE, _MODULE_VOTE = 0.3, 0.5
"""A test's use counts for less, and so does an import whose names are defined elsewhere, as through a barrel."""


@dataclass(frozen=True)
class Popularity:
    of_file: Floats
    """Roughly, how many files use it."""
    names: dict[int, list[str]]
    """Each file's used names, most used first."""


def popularity_of(graph: Graph) -> Popularity:
    return _measure(graph) if graph.lacking else graph.snapshot.derived(Popularity, lambda: _measure(graph))


def _measure(graph: Graph) -> Popularity:
    resolver, side = graph.resolver, paths_of(graph.snapshot).is_aside
    users = [file for file, packed in enumerate(resolver.files.packed) if packed and packed.used]
    of_file = np.zeros(len(side))
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    for user in users[:: len(users) // MOST_SAMPLED + 1]:
        votes: dict[int, float] = {}
        with graph.lock:
            for value in {each[:3]: each for each in _used_by(resolver, user)}.values():
                if value.file in (user, -1) or (side[value.file] and not side[user]):
                    continue
                if value.sort == Sort.MODULE:
                    votes.setdefault(value.file, _MODULE_VOTE)
                elif value.is_declared and _is_outermost(resolver, value):
                    declared = resolver.declaration(value)
                    votes[value.file] = 1
                    counts[value.file].update([declared.name] * (not declared.name.startswith("__")))
        for file, vote in votes.items():
            of_file[file] += vote * (_ASIDE_VOTE if side[user] else 1)
    names = {file: sorted(counted, key=lambda name: (-counted[name], name)) for file, counted in counts.items()}
    return Popularity(of_file, names)


def _is_spread(resolver: Resolver, file: int, number: int) -> bool:
    """A namespace that any file may open, and so the work of none."""
    return number >= 0 and resolver.declaration((file, number)).flags & (NAMESPACE | PARTIAL) == NAMESPACE | PARTIAL


def _is_outermost(resolver: Resolver, value: Value) -> bool:
    holder = resolver.declaration(value).holder
    return not _is_spread(resolver, *value.entity) and (holder == TOP or _is_spread(resolver, value.file, holder))


def _used_by(resolver: Resolver, file: int) -> Iterator[Value]:
    """What its names and its modules' members mean. Receivers' types are left alone, which would take far longer."""
    facts, rules = resolver.files.facts(file), resolver.files.rules[file]
    is_open = rules.visible not in ("file", "scripts") or facts.stars
    imported = set(facts.imported)
    containers = set()
    for number, (op, *operands) in enumerate(facts.expressions.all()):
        is_unimported = op in (Op.NAME, Op.GUESS) and not rules.typed and operands[0] not in imported
        if is_unimported and (operands[0] in COMMON_NAMES or operands[0] in rules.common_members):
            continue
        if op == Op.NAME and (is_open or operands[0] in imported) and not operands[0].endswith("("):
            values = resolver.name(file, operands[0], *(n for n in operands[1:] if _is_spread(resolver, file, n)))
        elif op in (Op.MODULE, Op.GUESS) or (op == Op.MEMBER and operands[0] in containers):
            values = resolver.evaluate(file, number)
        else:
            continue
        if any(v.sort in (Sort.MODULE, Sort.FOLDER, Sort.PACKAGE) or _is_spread(resolver, *v.entity) for v in values):
            containers.add(number)
        yield from values
