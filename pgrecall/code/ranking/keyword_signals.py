"""Keyword evidence for one query in one checkout: a value per file for each named signal.

Each signal lies between 0 and about 1. docs/ranking.md describes them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pgrecall.base.caching import Cache
from pgrecall.code import fields
from pgrecall.code.paths import paths_of
from pgrecall.code.ranking.path_signals import PathWords, mention_signals
from pgrecall.code.ranking.query import Query
from pgrecall.code.snapshot import Postings, Snapshot, TermEntries
from pgrecall.search.scoring import Floats, Integers, Signals, idf, saturate, to_shares
from pgrecall.search.terms import term_id, whole_term, word_terms, words

RELATIVE = frozenset(
    {"window", "windows", "file", "names", "best_name", "doc_comments", "path", "definitions"}
    | {"title_file", "title_names", "title_path"}
)
"""These are divided by their highest value: what counts is how a file compares with the best."""
_PROJECT_NAME_WEIGHT = 0.2
"""People name the project in questions about it, which says nothing of where to look."""
_TEST_DEFINITION_WEIGHT = 0.3
_CACHED_BYTES = 32 << 20


@dataclass(frozen=True)
class KeywordEvidence:
    by_slot: Signals
    by_file: Signals
    coverage: Floats
    """For each file, the share of the query that its text or path holds, with rare words counting most."""
    term_weights: dict[str, float]
    missing_terms: frozenset[str]


def wanted_terms(query: Query) -> list[int]:
    ids = [term_id(field, term) for field in (fields.BODY, fields.NAME, fields.DOC) for term in query.terms]
    ids += [term_id(fields.BODY, term) for term in query.compounds]
    names = [*(name.text for name in query.names), *query.qualified_names]
    return ids + [term_id(fields.DEFINITION, name) for name in names]


def weigh_evidence(snapshot: Snapshot, postings: Postings, query: Query, project: str) -> KeywordEvidence:
    terms = [*query.terms, *query.compounds]
    own_name = {term for word in words(project) for term in word_terms(word)} if len(query.terms) > 2 else set()
    weights = np.array([query.terms.get(t, 0) * (_PROJECT_NAME_WEIGHT if t in own_name else 1) for t in terms], float)
    in_title = np.array([term in query.title_terms for term in terms], float)
    body = _Body(snapshot, [_body_term(snapshot, postings, term) for term in terms])
    names = _Names(snapshot, postings.matches(fields.NAME, terms), body)
    docs = postings.matches(fields.DOC, terms)

    by_name = names.best(weights)
    defined = _definitions(snapshot, postings, query, dict(zip(terms, body.rarity, strict=True)))
    is_compound = np.arange(len(terms)) >= len(query.terms)
    by_slot = {
        **body.by_window(weights),
        "file": body.files(weights),
        "compounds": body.files(is_compound * 1.0, total=float(in_title @ body.rarity)),
        "names": names.all(weights),
        "best_name": by_name,
        "name_fit": by_name,
        **_doc_signals(snapshot, docs, weights * body.rarity),
        **defined,
    }
    if query.kind == "issue":
        by_slot |= {"title_file": body.files(in_title), "title_names": names.all(in_title)}
        by_slot["title_coverage"] = body.coverage(in_title * body.rarity)

    paths = paths_of(snapshot)
    path_words = snapshot.derived(PathWords, lambda: PathWords(paths))
    by_file = path_words.signals(query, dict(zip(terms, weights.tolist(), strict=True)))
    by_file |= mention_signals(paths, query) if query.paths or query.frames else {}
    # Here a word that no file has counts as the rarest, so that a query made mostly of such words reads as weak.
    importance = weights * idf(body.files_with_term, snapshot.slots)
    coverage = np.maximum(body.coverage(importance), by_slot["compounds"])[snapshot.slot_of_file]
    coverage = np.maximum(coverage, by_file["path"])
    for compound in query.compounds:
        coverage[path_words.named_by(compound)] += 2 / len(query.terms)
    return KeywordEvidence(
        by_slot,
        by_file,
        np.minimum(coverage, 1),
        dict(zip(terms, ((weights + is_compound / 2) * body.window_rarity).tolist(), strict=True)),
        frozenset(term for term, count in zip(query.terms, body.files_with_term, strict=False) if not count),
    )


class _BodyTerm(NamedTuple):
    """Where one term occurs, and BM25's part for how often."""

    windows: Integers
    in_window: Floats
    slots: Integers
    in_file: Floats


_body_terms: Cache[tuple[int, str], _BodyTerm] = Cache(_CACHED_BYTES, lambda term: sum(a.nbytes + 150 for a in term))
_ABSENT = _BodyTerm(np.zeros(0, np.intp), np.zeros(0), np.zeros(0, np.intp), np.zeros(0))


def _body_term(snapshot: Snapshot, postings: Postings, term: str) -> _BodyTerm:
    if not postings.has(fields.BODY, term):
        return _ABSENT
    if kept := _body_terms.get((snapshot.serial, term)):
        return kept
    matches = postings.matches(fields.BODY, [term])
    windows, starts = snapshot.first_window[matches.slot] + matches.unit, matches.groups()
    slots = matches.slot[starts]
    # A whole file repeats its subject many times, so its counts saturate later than a window's.
    in_file = saturate(_sums(matches.value, starts), snapshot.content_sizes[slots], k1=4, b=0.6)
    found = _BodyTerm(windows, saturate(matches.value, snapshot.window_sizes[windows]), slots, in_file)
    _body_terms[snapshot.serial, term] = found
    return found


class _Body:
    """BM25 over windows and over whole files."""

    def __init__(self, snapshot: Snapshot, terms: Sequence[_BodyTerm]) -> None:
        self._snapshot, self._terms = snapshot, terms
        self.files_with_term = np.array([len(term.slots) for term in terms], np.intp)
        self.occurs = self.files_with_term > 0
        self.rarity = idf(self.files_with_term, snapshot.slots) * self.occurs
        self.window_rarity = idf(np.array([len(term.windows) for term in terms]), snapshot.windows) * self.occurs

    def by_window(self, weights: Floats) -> Signals:
        """For each file, from its windows."""
        snapshot = self._snapshot
        scores, held = np.zeros((2, snapshot.windows + 1))
        for term, share in self._weighed(to_shares(weights * self.window_rarity)):
            np.add.at(scores, term.windows, share * term.in_window)
            np.add.at(held, term.windows, share)
        starts, has_windows = snapshot.first_window, snapshot.window_counts > 0
        return {
            "window": np.maximum.reduceat(scores, starts) * has_windows,
            "windows": np.cbrt(np.add.reduceat(scores * scores * scores, starts)) * has_windows,
            "window_coverage": np.maximum.reduceat(held, starts) * has_windows,
        }

    def files(self, weights: Floats, total: float | None = None) -> Floats:
        scores = np.zeros(self._snapshot.slots)
        for term, share in self._weighed(to_shares(weights * self.rarity, total)):
            np.add.at(scores, term.slots, share * term.in_file)
        return scores

    def coverage(self, importance: Floats) -> Floats:
        held = np.zeros(self._snapshot.slots)
        for term, share in self._weighed(to_shares(importance)):
            np.add.at(held, term.slots, share)
        return held

    def _weighed(self, shares: Floats) -> list[tuple[_BodyTerm, float]]:
        return [(t, share) for t, share in zip(self._terms, shares.tolist(), strict=True) if share and t is not _ABSENT]


class _Names:
    """The words of the names that a file defines."""

    def __init__(self, snapshot: Snapshot, matches: TermEntries, body: _Body) -> None:
        self._snapshot, self._matches, self._body = snapshot, matches, body
        _, self._first, self._symbol = np.unique(
            matches.slot << 16 | matches.unit, return_index=True, return_inverse=True
        )

    def all(self, weights: Floats) -> Floats:
        matches, snapshot = self._matches, self._snapshot
        starts = matches.groups()
        term, slot = matches.term[starts], matches.slot[starts]
        rarity = idf(np.bincount(term, minlength=len(weights)), snapshot.slots) * self._body.occurs
        counts = np.diff(starts, append=len(matches.term))
        strength = saturate(counts, snapshot.symbol_sizes[slot], b=0.5)
        return _total(slot, to_shares(weights * rarity)[term] * strength, snapshot.slots)

    def best(self, weights: Floats) -> Floats:
        """Per file, the one name that best covers the query and is best covered by it."""
        matches, symbols = self._matches, len(self._first)
        slot, value = matches.slot[self._first], matches.value[self._first]
        of_query = _total(self._symbol, to_shares(weights * self._body.window_rarity)[matches.term], symbols)
        of_name = _total(self._symbol, (weights > 0)[matches.term] * 1.0, symbols) / np.maximum(
            value & fields.DETAIL_MASK, 1
        )
        fit = of_query * np.minimum(of_name, 1)
        return _highest(slot, fit, self._snapshot.slots)


def _doc_signals(snapshot: Snapshot, docs: TermEntries, importance: Floats) -> Signals:
    share, starts = to_shares(importance), docs.groups()
    slot = docs.slot[starts]
    strength = saturate(_sums(docs.value & fields.DETAIL_MASK, starts), snapshot.symbol_sizes[slot], b=0.5)
    leading = docs.where(docs.unit == fields.FILE_DESCRIPTION)
    return {
        "doc_comments": _total(slot, share[docs.term[starts]] * strength, snapshot.slots),
        "description": _total(leading.slot, share[leading.term], snapshot.slots),
    }


def _definitions(snapshot: Snapshot, postings: Postings, query: Query, rarity: dict[str, float]) -> Signals:
    """Files that define a name exactly as the query spells it. A name defined in many files says less."""
    qualified = [0.0] * len(query.qualified_names)
    found = postings.matches(fields.DEFINITION, [*(name.text for name in query.names), *query.qualified_names])
    starts = found.groups()
    counts_fully = snapshot.derived("definers", lambda: _weights_as_definers(snapshot))
    definers = _total(found.term[starts], counts_fully[found.slot[starts]], len(query.names) + len(qualified))
    specificity = 1 / np.sqrt(np.maximum(definers, 1))

    in_text = [n.looks_like_code * rarity.get(whole_term(n.text), 0) * n.count**0.5 for n in query.names]
    in_title = [float(n.in_title and (n.looks_like_code or n.is_capitalised)) for n in query.names]
    is_value = found.value & fields.IS_VALUE > 0
    is_prominent = found.value & (fields.IS_TYPE | fields.IS_TOP_LEVEL) > 0
    by_entry = {
        "definitions": (np.array(in_text + qualified) / np.log(snapshot.slots + 1) * specificity)[found.term]
        * ~is_value,
        "title_definition": (np.array(in_title + qualified) * specificity)[found.term] * np.where(is_value, 0.5, 1),
        "top_level_definition": (np.array(in_title + qualified) * specificity)[found.term] * (is_prominent & ~is_value),
        "qualified_definition": specificity[found.term] * (found.term >= len(query.names)),
    }
    return {
        name: np.log1p(_total(found.slot[starts], _maxima(values, starts), snapshot.slots))
        for name, values in by_entry.items()
    }


def _weights_as_definers(snapshot: Snapshot) -> Floats:
    weights = np.full(snapshot.slots, _TEST_DEFINITION_WEIGHT)
    weights[snapshot.slot_of_file[~paths_of(snapshot).roles["test"]]] = 1
    return weights


def _total(position: Integers, values: Floats, size: int) -> Floats:
    return np.bincount(position, values, size).astype(float, copy=False)


def _highest(position: Integers, values: Floats, size: int) -> Floats:
    result = np.zeros(size)
    np.maximum.at(result, position, values)
    return result


def _sums(values: Integers, starts: Integers) -> Floats:
    return np.add.reduceat(values, starts, dtype=float) if len(starts) else np.zeros(0)


def _maxima(values: Floats, starts: Integers) -> Floats:
    return np.maximum.reduceat(values, starts) if len(starts) else np.zeros(0)
