"""Which definitions are tests, and which of those that a change reaches to run first."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from pgrecall.code.graph.facts import FIXTURE, TEST, Kind
from pgrecall.code.graph.packing import Facts
from pgrecall.code.impact.changes import Change

_NAME = re.compile(r"(?i)test|benchmark|example|fuzz|should|it_")
_AFFIX = re.compile(r"(?i)^tests?[_-]?|[._-]?(?:tests?|spec)$")
_NAMESAKE_DEPTHS = 2
"""How much nearer a test file counts for being named after a changed file."""


class Test(NamedTuple):
    path: str
    symbol: str | None
    line: int | None
    """None for a whole file, which is only named like one that has a new definition."""
    depth: int
    """0 for one that is itself changed."""


def enclosing_test(facts: Facts, line: int, is_test_file: bool) -> int | None:
    """A titled block, or else the outermost function, if it is marked as a test or named as one in a test file."""
    around = [(number, facts.declarations[number]) for number in facts.around(line)]
    if titled := [number for number, each in around if each.kind == Kind.TITLE]:
        return titled[0]
    for number, each in reversed(around):
        if each.kind == Kind.FUNCTION:
            is_test = each.flags & TEST or (is_test_file and _NAME.match(each.name))
            return number if is_test and not each.flags & FIXTURE else None
    return None


def beside_new_code(test_files: Iterable[str], changes: Sequence[Change], depth: int) -> list[Test]:
    """New code has no tests yet, but they will go beside those of its file."""
    subjects = {subject_of(change.path) for change in changes if change.symbol and change.state == "added"}
    named = (path for path in test_files if subjects and subject_of(path) in subjects)
    return [Test(path, None, None, depth) for path in named if _AFFIX.search(_stem(path))]


def ranked(tests: Collection[Test], changes: Sequence[Change]) -> list[Test]:
    """By file: the nearest, then the one with the most tests at that depth."""
    subjects = {subject_of(change.path) for change in changes}
    nearest = {test.path: test.depth for test in sorted(tests, key=lambda test: -test.depth)}
    counts = Counter(test.path for test in tests if test.depth == nearest[test.path])
    ranks = {path: depth - _NAMESAKE_DEPTHS * (subject_of(path) in subjects) for path, depth in nearest.items()}
    return sorted(tests, key=lambda test: (ranks[test.path], -counts[test.path], test.path, test.depth, test.line or 0))


def subject_of(path: str) -> str:
    """`cart` for cart.py, test_cart.py, cart.spec.ts and cart/tests.py."""
    stem, folder = _AFFIX.sub("", _stem(path)), path.rpartition("/")[0].rpartition("/")[2]
    return (_AFFIX.sub("", folder) if stem in ("", "__init__", "index") else stem).lower()


def _stem(path: str) -> str:
    return path.rpartition("/")[2].rpartition(".")[0]
