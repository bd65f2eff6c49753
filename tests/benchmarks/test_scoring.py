from math import log2

import pytest

from benchmarks.datasets import Target
from benchmarks.scoring import Shown, has_every_file, has_every_function, ndcg, shows_a_line, within_budget

HITS = [Shown("a.py", 1, "x\ny"), Shown("b.py", 10, "x"), Shown("a.py", 50, "x\ny\nz")]


def test_a_target_counts_at_its_first_hit():
    assert ndcg(HITS, [Target("a.py")]) == 1
    assert ndcg(HITS, [Target("b.py"), Target("c.py")]) == pytest.approx(1 / log2(3) / (1 + 1 / log2(3)))


def test_a_target_with_lines_needs_a_hit_that_shows_one():
    assert ndcg(HITS, [Target("a.py", ((52, 60),))]) == 0.5
    assert not shows_a_line(HITS, [Target("a.py", ((3, 49), (53, 60)))])


def test_file_accuracy_needs_every_file_among_the_first_distinct_ones():
    assert has_every_file([HITS[0], HITS[2], HITS[1]], [Target("a.py"), Target("b.py")], files=2)
    assert not has_every_file(HITS, [Target("a.py"), Target("b.py")], files=1)


def test_lines_beyond_the_budget_are_not_shown():
    assert within_budget(HITS, len("a.py:1-1\n\n1 x\n"), None) == [Shown("a.py", 1, "x")]


def test_function_accuracy_needs_every_function_and_a_long_hit_inside_its_own():
    assert has_every_function(HITS, [Target("a.py", functions=((2, 9), (40, 50)))])
    assert not has_every_function(HITS, [Target("a.py", functions=((2, 9), (20, 30)))])
    assert not has_every_function([Shown("a.py", 1, "\n" * 90)], [Target("a.py", functions=((2, 99),))])
