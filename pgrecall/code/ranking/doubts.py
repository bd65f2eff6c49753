"""What a reply must admit: matches that are weak or not all shown, and files that changed after indexing."""

import re
from collections.abc import Sequence
from itertools import filterfalse
from math import isnan

from pgrecall.base.text import plural, shorten
from pgrecall.code.ranking.files import LOCAL_SIMILARITY_FLOOR, Candidate, Pool
from pgrecall.code.ranking.phrases import phrase_pattern
from pgrecall.code.ranking.query import Query
from pgrecall.code.results import Hit
from pgrecall.projects.freshness import changed_notes, has_changed
from pgrecall.search.terms import piece_terms, words

WEAK_COVERAGE = 0.3
"""When no hit holds this much of a query, the reply says that the matches are weak."""
DOUBTFUL_COVERAGE = 0.5
"""So it does below this, if the local model finds nothing close either."""


def judge(query: Query, leaders: Sequence[Candidate], notes: list[str]) -> float:
    """How far the best matches can be trusted, from 0 to 1."""
    if leaders and leaders[0].pool.has_phrases:
        return 1
    if query.phrases:
        notes.append("No file holds the exact phrase" + ("; these are looser matches." if leaders else "."))
    if not leaders:
        return 0
    coverage = max(float(candidate.pool.evidence.coverage[candidate.file]) for candidate in leaders)
    missing = frozenset.intersection(*(candidate.pool.evidence.missing_terms for candidate in leaders))
    absent = [word for word in dict.fromkeys(words(query.text)) if missing.intersection(piece_terms(word))]
    if coverage == 0:
        notes.append(
            "Weak matches: none of the query's words occurs. These are nearest in meaning, and may be unrelated."
        )
    elif query.kind != "issue" and coverage < (DOUBTFUL_COVERAGE if _far_in_meaning(leaders) else WEAK_COVERAGE):
        lacking = (
            f"no file has {shorten(', '.join(absent), 80)}" if absent else "no file has more than a little of the query"
        )
        notes.append(f"Weak matches: {lacking}.")
    elif query.kind == "symbol" and missing:
        notes.append(f"No exact match for {shorten(query.text, 80)}; these share some of its words.")
    return min(coverage / (2 * WEAK_COVERAGE), 1)


def _far_in_meaning(leaders: Sequence[Candidate]) -> bool:
    nearest = (
        float(candidate.pool.meanings[candidate.position, 0])
        for candidate in leaders
        if (model := candidate.pool.scope.checkout.model) and model.provider == "local"
    )
    return max(filterfalse(isnan, nearest), default=1) < LOCAL_SIMILARITY_FLOOR


def unshown_phrases(query: Query, pools: Sequence[Pool], hits: Sequence[Hit]) -> list[str]:
    """Someone who quotes a phrase may take the hits for all its occurrences."""
    counts = [count for pool in pools for count in pool.phrase_counts]
    if not counts:
        return []
    shown = sum(len(re.findall(phrase_pattern(p), hit.text, re.IGNORECASE)) for p in query.phrases for hit in hits)
    total = f"{sum(counts):,} exact matches in {plural(len(counts), 'file')}"
    return [f"Showing {shown:,} of {total}."] if shown < sum(counts) else []


def staleness(leaders: Sequence[Candidate]) -> list[str]:
    """For a file that is edited between the check of its folder and the reply."""
    changed = []
    for candidate in leaders:
        checkout, snapshot = candidate.pool.scope.checkout, candidate.pool.scope.snapshot
        path, stamp = snapshot.paths[candidate.file], snapshot.stamps[candidate.file]
        if checkout.folder and has_changed(str(checkout.folder / path), stamp, checkout.indexed_at.timestamp()):
            changed.append(path)
    return changed_notes(changed)
