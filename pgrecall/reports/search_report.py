"""A code search, with the gotchas and decisions that cite its hits. Together they fit the request's budget."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil

from pgrecall.base.text import CHARACTERS_PER_TOKEN, cost, total_cost
from pgrecall.code.results import Results, SearchRequest, render_reply
from pgrecall.code.search import search_code
from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.projects.checkouts import Checkout


@dataclass(frozen=True)
class SearchReport:
    results: Results
    memory_lines: Sequence[str] = ()
    memory_records: Sequence[dict[str, object]] = ()


def report_on_search(
    db: Database, settings: Settings, checkouts: Sequence[Checkout], request: SearchRequest, notes: Sequence[str]
) -> SearchReport:
    results = search_code(db, settings, checkouts, request, notes)
    if not (results.hits and db.value("search.is_cited", projects=[checkout.project_id for checkout in checkouts])):
        return SearchReport(results)
    # Importing these takes longer than a search.
    from pgrecall.memory.citations.code_notes import Shown, memories_citing, note_lines
    from pgrecall.memory.rendering import hit_as_json

    cited = memories_citing(db, checkouts, [Shown(h.project, h.path, h.start_line, h.end_line) for h in results.hits])
    lines = note_lines(cited, results.budget)
    if lines and cost(render_reply(results)) + total_cost(lines) > results.budget:
        tokens = request.max_tokens - ceil(total_cost(lines) / CHARACTERS_PER_TOKEN)
        results = search_code(db, settings, checkouts, replace(request, max_tokens=tokens), notes)
    return SearchReport(results, lines, [*map(hit_as_json, cited)])
