"""Code search, from a request to hits with notes on whatever makes them partial, stale or doubtful."""

from collections.abc import Mapping, Sequence

from pgrecall.base.text import budget_for, framing, plural, total_cost
from pgrecall.code.doubts import judge, staleness, unshown_phrases
from pgrecall.code.filters import allowed_files
from pgrecall.code.hits import cut_hits
from pgrecall.code.likeness import Example, read_example
from pgrecall.code.query import parse_query
from pgrecall.code.query_vector import QueryVectors
from pgrecall.code.ranking import LIKENESS, POOL, Scope, fitted_weights, gather, rank
from pgrecall.code.replica import read_from_replica
from pgrecall.code.request import LONGEST_QUERY, SearchRequest
from pgrecall.code.results import Hit, Results
from pgrecall.code.snapshot import snapshot_of
from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.errors import DatabaseError, NotFound
from pgrecall.gate import outgoing_query
from pgrecall.projects.checkouts import Checkout
from pgrecall.search.fusion import Weights

GUESSES = 3
"""The most hits for a query none of whose words occurs."""
_ROOM_FOR_LATE_NOTES = 70


def search_code(
    db: Database,
    settings: Settings,
    checkouts: Sequence[Checkout],
    request: SearchRequest,
    notes: Sequence[str] = (),
    weights: Mapping[str, Weights] | None = None,
) -> Results:
    if not checkouts:
        raise NotFound("No project is indexed yet. Run `pgrecall index` in a repository.")

    def search(source: Database) -> Results:
        return _search(source, settings, checkouts, request, notes, weights)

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
    weights: Mapping[str, Weights] | None,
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

    chosen = LIKENESS if example else (weights or fitted_weights())[query.kind]
    with QueryVectors(settings, query.text if query.terms else "", example.checkout if example else None) as vectors:
        scopes = build_scopes(db, checkouts, request, vectors, example)
        pools = [gather(db, scope, query, chosen, max(POOL, 2 * request.limit)) for scope in scopes]
    notes += vectors.notes
    if not scopes and (request.include or request.languages):
        notes.append("No indexed file passes the path and language filters.")
    ranked = rank(pools, chosen)
    confidence = judge(query, ranked[: request.limit], notes)
    limit = min(request.limit, GUESSES) if confidence == 0 else request.limit
    notes = list(dict.fromkeys([*notes, *staleness(ranked[:limit])]))

    room = budget - total_cost(framing(searched, notes, budget)) - _ROOM_FOR_LATE_NOTES
    hits: list[Hit] = []
    if ranked:
        hits, left_out = cut_hits(db, ranked, query, limit, room, max(confidence, 0.05), several)
        if unshown := unshown_phrases(query, pools, hits):
            notes += unshown
        elif left_out:
            notes.append(f"{plural(left_out, 'more hit')} did not fit; raise the token limit.")
    return Results(hits, notes, searched, several, budget)


def build_scopes(
    db: Database, checkouts: Sequence[Checkout], request: SearchRequest, vectors: QueryVectors, example: Example | None
) -> list[Scope]:
    scopes = []
    for checkout in checkouts:
        snapshot = snapshot_of(db, checkout)
        allowed = allowed_files(snapshot, request, checkout.folder)
        if example and checkout is example.checkout:
            allowed[example.file] = False
        if allowed.any():
            known = example.vector if example and checkout.model_id == example.checkout.model_id else None
            scopes.append(Scope(checkout, snapshot, allowed, vectors.start(checkout, known)))
    return scopes
