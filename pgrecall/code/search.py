"""Code search, from a request and its filters to hits, with notes on whatever makes them partial, stale or doubtful."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pgrecall.base.text import budget_for, composed, framing, plural, total_cost
from pgrecall.code.fields import window_of
from pgrecall.code.languages import resolve_language
from pgrecall.code.paths import indexed_file
from pgrecall.code.ranking.doubts import judge, staleness, unshown_phrases
from pgrecall.code.ranking.files import LIKENESS, POOL, Scope, fitted_weights, gather, rank
from pgrecall.code.ranking.hits import cut_hits
from pgrecall.code.ranking.passages import Wanted, fetch_excerpts
from pgrecall.code.ranking.query import parse_query
from pgrecall.code.ranking.query_vector import QueryVectors
from pgrecall.code.replica import read_from_replica
from pgrecall.code.results import LONGEST_QUERY, Hit, Results, SearchRequest
from pgrecall.code.snapshot import Snapshot, snapshot_of
from pgrecall.code.symbols import VALUE_KINDS
from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.errors import DatabaseError, InputError, NotFound
from pgrecall.gate import outgoing_query
from pgrecall.projects.checkouts import Checkout
from pgrecall.search.scoring import Weights
from pgrecall.search.spelling import exact_spelling_first

GUESSES = 3
"""The most hits for a query none of whose words occurs."""
_ROOM_FOR_LATE_NOTES = 70
MOST_PATTERNS = 100
_BRACES = re.compile(r"\{([^{},]*+,[^{}]*+)\}")
_STAR_BEFORE_ANOTHER = re.compile(r"\[\^/\]\*((?:\[\^/\]|[^/])*?)(?=\[\^/\]\*)")
"""In a glob's regular expression, a star and what follows it, up to the next star of the same name."""
_MOST_LINES = 60


@dataclass(frozen=True)
class Example:
    checkout: Checkout
    file: int
    text: str
    vector: str | None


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
        hits = [hits[place] for place in exact_spelling_first(query.text, [hit.text for hit in hits])]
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


def allowed_files(snapshot: Snapshot, request: SearchRequest, folder: Path | None) -> NDArray[np.bool_]:
    """Filters apply before ranking, so they never shorten the list."""
    allowed = np.ones(len(snapshot.paths), bool)
    if languages := {
        resolve_language(name) for given in request.languages for name in given.split(",") if name.strip()
    }:
        allowed &= np.array([language in languages for language in snapshot.languages], bool)
    if patterns := [pattern for given in request.include for pattern in _expand(given)]:
        wanted = [_from_root(pattern, folder, request.cwd) for pattern in patterns if not pattern.startswith("!")]
        unwanted = [_from_root(pattern[1:], folder, request.cwd) for pattern in patterns if pattern.startswith("!")]
        if wanted:
            allowed &= _matching(wanted, snapshot.paths)
        if unwanted:
            allowed &= ~_matching(unwanted, snapshot.paths)
    return allowed


def _expand(given: str) -> list[str]:
    """Split at commas, and spell out `{a,b}`, which gitignore patterns lack."""
    patterns = [part.strip() for part in re.findall(r"(?:\{[^{}]*\}|[^,])+", given) if part.strip()]
    while len(patterns) <= MOST_PATTERNS:
        if not (braces := next(filter(None, map(_BRACES.search, patterns)), None)):
            return patterns
        patterns.remove(whole := braces.string)
        patterns += [whole[: braces.start()] + choice + whole[braces.end() :] for choice in braces[1].split(",")]
    raise InputError(f"The path filter has more than {MOST_PATTERNS} patterns. Use wider ones.")


def _from_root(pattern: str, folder: Path | None, cwd: Path | None) -> str:
    """A pattern that starts at the current folder, or at the file system's root, restated from the checkout's."""
    is_relative = pattern.partition("/")[0] in (".", "..")
    if folder and (is_relative or os.path.isabs(pattern)):
        full = Path(os.path.realpath(os.path.join(cwd or folder, pattern)))
        if full.is_relative_to(folder):
            return "*" if full == folder else f"/{full.relative_to(folder).as_posix()}"
    return pattern.removeprefix(".") if pattern.startswith("./") else pattern


def _matching(patterns: Sequence[str], paths: Sequence[str]) -> NDArray[np.bool_]:
    from pathspec import PathSpec

    patterns, paths = [*map(composed, patterns)], [*map(composed, paths)]
    try:
        spec = PathSpec.from_lines("gitignore", patterns)
    except (ValueError, re.error):
        raise InputError(
            f"{', '.join(patterns)[:200]!r} is not a valid glob. Use one such as src/** or *.ts."
        ) from None
    # Folder names such as `[id]` would otherwise be read only as character classes.
    literal = tuple(f"{pattern.strip('/*')}/" for pattern in patterns)
    regexes = (getattr(pattern, "regex", None) for pattern in spec.patterns if pattern.include)
    # Atomic groups keep `*a*a*a*a*b` from taking exponential time.
    globs = [re.compile(_STAR_BEFORE_ANOTHER.sub(r"(?>[^/]*?\1)", regex.pattern)) for regex in regexes if regex]
    return np.array(
        [any(glob.search(path) for glob in globs) or f"{path}/".startswith(literal) for path in paths], bool
    )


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
    count = int(snapshot.window_counts[snapshot.slot_of_file[file]])
    window = window_of(line, count)
    near = range(max(window - 1, 0), min(window + 2, count))
    (excerpt,) = fetch_excerpts(db, [Wanted(checkout.project_id, snapshot.content_of(file), near)])

    around = [s for s in excerpt.symbols if s.start_line <= line <= s.end_line and s.kind not in VALUE_KINDS]
    if place[3]:
        first, last = line, max(int(place[3]), line)
    elif around and place[2]:
        first, last = max(around[-1].start_line, line - _MOST_LINES // 2), around[-1].end_line
    else:
        first, last = max(line - 10, 1), line + (10 if place[2] else _MOST_LINES)
    text = "\n".join(excerpt.lines.get(number, "") for number in range(first, min(last, first + _MOST_LINES) + 1))
    vector = db.value("search.window_vector", **checkout.keys, path=path, model=checkout.model_id, number=window)
    return Example(checkout, file, text, vector)
