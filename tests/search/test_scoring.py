from math import log

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgrecall.search.postings import ENTRY, pack, unpack, without_repeats
from pgrecall.search.scoring import best_first, fuse, idf, saturate, shares


def test_bm25_follows_its_formula():
    assert idf(np.array([1, 50]), 100) == pytest.approx([log(1 + 99.5 / 1.5), log(2)])
    assert saturate(np.array([3]), 2.0) == pytest.approx([3 / (3 + 1.2 * (0.25 + 0.75 * 2))])


def test_signals_are_fused_by_name():
    signals = {"a": np.array([1.0, 0.0]), "b": np.array([0.5, 1.0])}
    assert fuse(signals, {"b": 2, "a": -1}, 2).tolist() == [0, 2]


def test_shares_survive_large_scores():
    assert shares(np.array([1000.0, 1000.0 + log(3)])) == pytest.approx([0.25, 0.75])


def test_ties_keep_their_order_and_excluded_scores_never_come_back():
    scores = np.array([1, -np.inf, 2, 1, 1])
    assert best_first(scores, 3).tolist() == [2, 0, 3]
    assert best_first(scores, 9).tolist() == [2, 0, 3, 4]


@given(st.lists(st.tuples(st.integers(-3, 3), st.integers(0, 2**32 - 1), st.integers(0, 65535), st.integers(0, 65535))))
def test_packing_keeps_each_terms_entries_in_order(rows):
    terms, entries = np.array([row[0] for row in rows], np.int64), np.array([row[1:] for row in rows], ENTRY)
    terms, entries = unpack(pack(terms, entries))
    unpacked = [(term, *entry) for term, entry in zip(terms.tolist(), entries.tolist(), strict=True)]
    assert unpacked == sorted(rows, key=lambda row: row[0])


def test_repeated_entries_go_and_a_documents_entries_stay_together():
    entries = np.array([(9, 0, 5), (9, 1, 1), (2, 0, 3), (9, 0, 5), (9, 1, 1)], ENTRY)
    assert np.frombuffer(without_repeats(entries.tobytes()), ENTRY).tolist() == [(9, 0, 5), (9, 1, 1), (2, 0, 3)]
