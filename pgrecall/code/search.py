"""Code search, from a request and its filters to hits, with notes on whatever makes them partial, stale or doubtful."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from pgvector import HalfVector

from pgrecall.base.text import budget_for, framing, plural, total_cost
from pgrecall.code.exact.names import bare_name, name_first
from pgrecall.code.fields import window_of
from pgrecall.code.filters import allowed_files
from pgrecall.code.paths import indexed_file
from pgrecall.code.ranking.doubts import judge, staleness, unshown_phrases
from pgrecall.code.ranking.files import POOL, SearchedCheckout, gather, rank
from pgrecall.code.ranking.hits import cut_hits
from pgrecall.code.ranking.model import Model, fitted_models, likeness
from pgrecall.code.ranking.prepared import library
from pgrecall.code.ranking.query import parse_query
from pgrecall.code.ranking.query_vector import QueryVectors
from pgrecall.code.ranking.ranker import choose, read_files, worth_reading
from pgrecall.code.replica import read_from_replica
from pgrecall.code.results import LONGEST_QUERY, Hit, Results, SearchRequest
from pgrecall.code.snapshot import snapshot_of
from pgrecall.code.symbols import VALUE_KINDS
from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.errors import DatabaseError, InputError, NotFound
from pgrecall.gate import outgoing_query
from pgrecall.projects.checkouts import Checkout
from pgrecall.providers.embedder import Vectors
from pgrecall.search.spelling import exact_spelling_first

GUESSES = 3
"""The most hits for a query none of whose words occurs."""
_ROOM_FOR_LATE_NOTES = 70
_MOST_LINES = 60


@dataclass(frozen=True)
class Example:
    checkout: Checkout
    file: int
    text: str
    vector: "Vectors | None"


def search_code(
    db: Database,
    settings: Settings,
    checkouts: Sequence[Checkout],
    request: SearchRequest,
    notes: Sequence[str] = (),
    models: Mapping[str, Model] | None = None,
) -> Results:
    if not checkouts:
        raise NotFound("No project is indexed yet. Run `pgrecall index` in a repository.")

    def search(source: Database) -> Results:
        ranked = partial(_search, source, settings, checkouts, request, notes, models)
        name = not request.like and bare_name(outgoing_query(settings, request.query))
        return name_first(source, checkouts, request, name, ranked) if name else ranked()

    if settings.read_database_url:
        try:
            if results := read_from_replica(settings.read_database_url, checkouts, search):
                return results
        except DatabaseError as failure:
            notes = [*notes, f"The primary answered, because the replica failed. {failure}"]
    return search(db)


def _search(
    db: Database,
    settings: Settings,
    checkouts: Sequence[Checkout],
    request: SearchRequest,
    notes: Sequence[str],
    models: Mapping[str, Model] | None,
) -> Results:
    checkouts = list({checkout.id: checkout for checkout in checkouts}.values())
    several, budget = len(checkouts) > 1, budget_for(request.max_tokens)
    searched = plural(len(checkouts), "project") if several else checkouts[0].label
    notes = [*notes, *(caveat for checkout in checkouts for caveat in checkout.caveats)]

    example = read_example(db, checkouts, request.like, request.cwd) if request.like else None
    text = outgoing_query(settings, request.query)
    query = parse_query(f"{text}\n{example.text}", "issue") if example else parse_query(text)
    if not (query.terms or query.phrases):
        notes.append("The query has no words. To find punctuation, put it in double quotes.")
        return Results([], notes, searched, several, budget)
    if len(request.query) > LONGEST_QUERY:
        notes.append(f"The query was cut to {LONGEST_QUERY:,} characters.")

    model = likeness() if example else (models or fitted_models())[query.kind]
    vectors = QueryVectors(settings, query.text if query.terms else "", example.checkout if example else None)
    scopes = build_scopes(db, checkouts, request, vectors, example)
    pools = [gather(db, scope, query, model.files, max(POOL, 2 * request.limit)) for scope in scopes]
    notes += vectors.notes
    if not scopes and (request.include or request.languages):
        notes.append("No indexed file passes the path and language filters.")
    ranked = rank(pools, model.files, model.trust)
    confidence = judge(query, ranked[: request.limit], notes)
    limit = min(request.limit, GUESSES) if confidence == 0 else request.limit
    hits: list[Hit] = []
    leaders, reading = read_files(db, worth_reading(ranked, query, limit), query)
    if reading:
        choices = choose(reading, np.array([leader.score for leader in leaders]), model, query, limit)
        notes += staleness([leaders[at] for at in dict.fromkeys(reading.source_of[c.passage] for c in choices)])
        room = budget - total_cost(framing(searched, notes, budget)) - _ROOM_FOR_LATE_NOTES
        hits, left_out = cut_hits(reading, choices, query, room, max(confidence, 0.05), several)
        hits = [hits[place] for place in exact_spelling_first(query.text, [hit.text for hit in hits])]
        if unshown := unshown_phrases(query, pools, hits):
            notes += unshown
        elif left_out:
            notes.append(f"{plural(left_out, 'more hit')} did not fit; raise the token limit.")
    return Results(hits, list(dict.fromkeys(notes)), searched, several, budget)


def build_scopes(
    db: Database, checkouts: Sequence[Checkout], request: SearchRequest, vectors: QueryVectors, example: Example | None
) -> list[SearchedCheckout]:
    scopes = []
    for checkout in checkouts:
        snapshot = snapshot_of(db, checkout)
        allowed = allowed_files(snapshot, request, checkout.folder)
        if example and checkout is example.checkout:
            allowed[example.file] = False
        if allowed.any():
            known = example.vector if example and checkout.model_id == example.checkout.model_id else None
            scopes.append(SearchedCheckout(checkout, snapshot, allowed, vectors.start(db, checkout, snapshot, known)))
    return scopes


def read_example(db: Database, checkouts: list[Checkout], location: str, cwd: Path | None) -> Example:
    """For "code like this": the definition at that line, or else the lines around it, in the first checkout with it."""
    place = re.fullmatch(r"(.*?)(?::(\d{1,9})(?:-(\d{1,9}))?(?: .*)?)?", location.strip(), re.DOTALL)
    assert place
    for checkout in checkouts:
        snapshot = snapshot_of(db, checkout)
        try:
            file = indexed_file(db, checkout, snapshot, place[1], cwd)
            break
        except NotFound:
            if checkout is checkouts[-1]:
                raise
    path, line, lines = snapshot.paths[file], int(place[2] or 1), int(snapshot.lines[file])
    if not 1 <= line <= lines:
        raise InputError(f"{path} has {plural(lines, 'line')}, so there is no line {line}. Give PATH:LINE.")
    (source,) = library().files(db, [(snapshot, file)])
    passage = source.passage_of_row[line - 1] if line <= source.rows else -1
    around = source.symbols[int(passage)] if passage >= 0 else None
    if place[3]:
        first, last = line, max(int(place[3]), line)
    elif around and around.kind not in VALUE_KINDS and place[2]:
        first, last = max(around.start_line, line - _MOST_LINES // 2), around.end_line
    else:
        first, last = max(line - 10, 1), line + (10 if place[2] else _MOST_LINES)
    text = "\n".join(map(source.line, range(first, min(last, first + _MOST_LINES, source.rows) + 1)))
    window = window_of(line, int(snapshot.windows_of_file[file]))
    packed = db.value("search.window_vector", **checkout.keys, path=path, model=checkout.model_id, number=window)
    return Example(
        checkout, file, text, HalfVector.from_binary(packed).to_numpy().astype(np.float32) if packed else None
    )
