"""Finding memories by keyword and meaning."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pgrecall.base.text import storable
from pgrecall.code.ranking.phrases import phrase_pattern
from pgrecall.code.ranking.query import quoted_phrases
from pgrecall.db.database import Database
from pgrecall.memory.index.keyword_scores import Documents, KeywordScores, Mask, Term
from pgrecall.memory.index.postings import mark
from pgrecall.memory.index.vectors import EXACT_DOCUMENTS, Patience, QueryVector, query_vector
from pgrecall.memory.recall import Recalled, in_order, recall
from pgrecall.memory.records import LONGEST_QUERY, MemoryRequest
from pgrecall.memory.scopes import scopes_of, searchable
from pgrecall.projects.context import Context
from pgrecall.search.scoring import Floats, Integers, Signals, Weights, best_first, fuse
from pgrecall.search.spelling import exact_spelling_first
from pgrecall.search.terms import (
    LONGEST_WORD,
    STOP_WORDS,
    TERMS_VERSION,
    content_words,
    pieces,
    plain,
    stem,
    word_terms,
)

WEIGHTS: Weights = {"keywords": 1.0, "coverage": 1.06, "context": 0.75, "similarity": 1.54}
"""Fitted by `python -m benchmarks.memory_quality`."""
CLOSE_IN_MEANING = 0.3
"""The least similarity of a hit that shares no word with the query."""
POOL, NEAREST = 50, 20
MOST_TERMS = 40
SHORTEST_PREFIX = 3


@dataclass(frozen=True)
class MemoryPool:
    documents: Documents
    positions: Integers
    signals: Signals


def search_memories(
    context: Context, request: MemoryRequest, patience: Patience, weights: Weights = WEIGHTS
) -> list[Recalled]:
    pool = gather(context, request, patience)
    scores = fuse(pool.signals, weights, len(pool.positions))
    # More than the limit, since stale and outdated ones will sink.
    best = best_first(scores, request.limit + min(request.limit, 20) + 5)
    memories = pool.documents.fetch(context.db, pool.positions[best])
    is_literal = quoted_phrases(request.query) or not query_terms(request.query[:LONGEST_QUERY])
    if len(best) and not is_literal and not pool.signals["keywords"].any():
        context.notes.append("No memory shares a word with the query; these are the closest in meaning.")
    ranked = [(memories[position], float(scores[i])) for i in best if (position := int(pool.positions[i])) in memories]
    order = exact_spelling_first(request.query[:LONGEST_QUERY], [memory.content for memory, _ in ranked])
    scored = [(ranked[taker][0], ranked[place][1]) for place, taker in enumerate(order)]
    found = recall(context, scored, request.everywhere)
    return in_order(context, found, request)


def gather(context: Context, request: MemoryRequest, patience: Patience) -> MemoryPool:
    """The candidates, newest first so that it wins a tie, with their signals."""
    query = storable(request.query).strip()
    if len(query) > LONGEST_QUERY:
        context.notes.append(f"The query was cut to {LONGEST_QUERY:,} characters.")
    query, db = query[:LONGEST_QUERY], context.db
    documents = Documents(
        [searchable(db, scope) for scope in scopes_of(context, request.everywhere, beside=True) if scope.documents]
    )
    if any(scope.terms_version < TERMS_VERSION for scope in documents.scopes):
        context.notes.append("Words outside ASCII may be missed until someone with write access searches here.")
    terms = query_terms(query)
    # What has no searchable word, such as `&&` or a name like Will, is looked for as it stands.
    phrases = quoted_phrases(query) if terms else (query.strip('"“”') or query,)
    found = KeywordScores(db, documents, terms, _marks(request), context.now)
    allowed = _with_phrases(db, documents, found, phrases) if phrases else found.allowed
    keywords = np.where(allowed, found.keywords, 0)
    around = _context(documents, keywords)
    matching = np.flatnonzero(allowed if phrases else keywords)[::-1]
    rough = (keywords + WEIGHTS["coverage"] * found.coverage + WEIGHTS["context"] * around)[matching]
    positions = matching[best_first(rough, max(POOL, 2 * request.limit + 5))]

    similarity: Floats = np.zeros(documents.size)
    wants_vector = terms and allowed.any()
    if wants_vector and (
        vector := query_vector(db, context.settings, documents.scopes, query, patience, context.notes)
    ):
        among = allowed if found.is_filtered or phrases else None
        similarity = _similarities(db, documents, vector, positions, among)
        positions = np.union1d(positions, np.flatnonzero(allowed & (similarity >= CLOSE_IN_MEANING)))
    positions = np.sort(positions)[::-1]
    signals = {"keywords": keywords, "coverage": found.coverage, "context": around, "similarity": similarity}
    return MemoryPool(documents, positions, {name: values[positions] for name, values in signals.items()})


def query_terms(query: str) -> list[Term]:
    terms: dict[str, Term] = {}
    for word in content_words(query):
        whole = {term[:LONGEST_WORD]: Term(term[:LONGEST_WORD]) for term in word_terms(word)}
        starts = (piece for piece in map(plain, pieces(word)) if SHORTEST_PREFIX <= len(piece) <= LONGEST_WORD)
        terms |= whole | {stem(piece): Term(stem(piece), piece) for piece in starts if not piece.isdigit()}
    return list(terms.values())[:MOST_TERMS]


def _marks(request: MemoryRequest) -> list[list[str]]:
    groups = [[mark("tag", tag)] for tag in request.tags] + [[mark("entity", name) for name in request.entities]]
    return [group for group in (*groups, [mark("category", request.category)] if request.category else []) if group]


def _with_phrases(db: Database, documents: Documents, found: KeywordScores, phrases: Sequence[str]) -> Mask:
    has_words = any(query_terms(phrase) for phrase in phrases)
    candidates = found.allowed & (found.keywords > 0) if has_words else found.allowed
    holding, patterns = np.zeros(documents.size, bool), [_bounded(phrase) for phrase in phrases]
    for place, scope in enumerate(documents.scopes):
        if numbers := np.flatnonzero(candidates[documents.span(place)]).tolist():
            among = numbers if len(numbers) <= EXACT_DOCUMENTS else None
            rows = db.rows("memory_index.with_phrases", scope=scope.id, among=among, patterns=patterns)
            holding[documents.span(place)][[number for (number,) in rows if number <= scope.last_document]] = True
    return holding & candidates


def _bounded(phrase: str) -> str:
    """So that "it" is not found in "commit"."""
    start = r"\m" if phrase[:1].isascii() and phrase[:1].isalpha() else ""
    end = r"\M" if phrase.rpartition(" ")[2].lower() in STOP_WORDS else ""
    return start + phrase_pattern(phrase) + end


def _context(documents: Documents, keywords: Floats) -> Floats:
    """How much better the memory saved just before or after it matches. Notes made together share a subject."""
    around = np.zeros(documents.size)
    around[1:] = keywords[:-1]
    np.maximum(around[:-1], keywords[1:], out=around[:-1])
    gain: Floats = np.where(keywords > 0, np.maximum(around - keywords, 0), 0)
    return gain


def _similarities(
    db: Database, documents: Documents, vector: QueryVector, positions: Integers, among: Mask | None
) -> Floats:
    requests = []
    for place, scope in enumerate(documents.scopes):
        span = documents.span(place)
        found = positions[(positions >= span.start) & (positions < span.stop)] - span.start
        chosen = None if among is None else np.flatnonzero(among[span]).tolist()
        is_few = chosen is not None and len(chosen) <= EXACT_DOCUMENTS
        limits = {"among": chosen if is_few else None, "approximate": not is_few and scope.documents > EXACT_DOCUMENTS}
        given = {"scope": scope.id, "model": vector.model_id, "vector": vector.text, "found": found.tolist()}
        requests.append(("memory_index.similarities", given | limits | {"wanted": NEAREST}))
    similarity = np.zeros(documents.size)
    for place, rows in enumerate(db.batch(requests)):
        within = similarity[documents.span(place)]
        for number, value in rows:
            if number < len(within):
                within[number] = max(value, 0)
    return similarity
