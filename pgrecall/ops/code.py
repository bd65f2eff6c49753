"""Searching and browsing the code, with what is remembered about it."""

import os
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from math import ceil
from pathlib import Path
from typing import Any

from pgrecall.base.environment import real_path
from pgrecall.base.text import CHARACTERS_PER_TOKEN, budget_for, cost, inert_line, plural, shorten, storable, total_cost
from pgrecall.code.codebase_map import draw_map
from pgrecall.code.exact.matches import find_matches, grep_hints, matches_as_json, render_matches
from pgrecall.code.exact.patterns import Pattern
from pgrecall.code.graph.loading import Graph, graph_of
from pgrecall.code.results import Results, SearchRequest, hit_as_json, render_hits, render_reply
from pgrecall.code.search import search_code
from pgrecall.code.summaries import render_summary, summarise
from pgrecall.errors import DatabaseUnavailable, NotFound, PgrecallError, UsageError
from pgrecall.ops.requests import MOST_HITS, UNLIMITED, DrawMap, MatchLines, SearchCode, SummariseFile
from pgrecall.ops.running import Reply, tokens_for
from pgrecall.projects.checkouts import Checkout
from pgrecall.projects.context import Context, Depth
from pgrecall.projects.identity import list_projects, target_for


def search(context: Context, request: SearchCode) -> Reply:
    """The hits, and the memories that cite them. Together they fit the budget."""
    if request.limit < 1:
        raise UsageError(f"`limit` is {request.limit}; use 1 to {MOST_HITS}.")
    db, tokens, checkouts = context.db, tokens_for(context, request), checkouts_named(context, request.projects)
    filters = request.include, request.languages
    # A sub-project's paths get longer on their way out.
    longest = max((len(shown_path(context, checkout.project, "x")) - 1 for checkout in checkouts), default=0)
    tokens -= min(longest * min(request.limit, MOST_HITS) // CHARACTERS_PER_TOKEN, tokens // 4)
    asked = SearchRequest(request.query, min(request.limit, MOST_HITS), *filters, request.like, tokens, context.cwd)
    results = search_code(db, context.settings, checkouts, asked, context.notes)
    lines, memories = _remembered(context, checkouts, results)
    if lines and cost(render_reply(results)) + total_cost(lines) > results.budget:
        asked = replace(asked, max_tokens=tokens - ceil(total_cost(lines) / CHARACTERS_PER_TOKEN))
        results = search_code(db, context.settings, checkouts, asked, context.notes)
    context.notes[:] = results.notes
    results = replace(results, hits=[replace(h, path=shown_path(context, h.project, h.path)) for h in results.hits])

    def text(budget: int) -> str:
        # The hits were cut to the budget that their heading and notes leave, so those are framed with them.
        return "\n".join([render_reply(results) if context.source == "mcp" else render_hits(results), *lines])

    def fields() -> dict[str, Any]:
        return {
            "hits": list(map(hit_as_json, results.hits)),
            "memories": memories,
            "checkouts": [{"project": c.project, "path": c.folder and str(c.folder)} for c in checkouts],
        }

    return Reply(text, fields, holds_notes=context.source == "mcp")


def _remembered(context: Context, checkouts: list[Checkout], results: Results) -> tuple[list[str], list[object]]:
    """The memories that cite the hits, as lines and as JSON. Their modules are slow to import, and often not needed."""
    db, ids = context.db, [checkout.project_id for checkout in checkouts]
    if not (results.hits and (context.relatives() or db.steady_value("search.is_cited", projects=ids))):
        return [], []
    from pgrecall.memory.citations.code_notes import Shown, memories_citing, note_lines, seen_from
    from pgrecall.memory.rendering import hit_as_json as memory_as_json

    shown = [Shown(hit.project, hit.path, hit.start_line, hit.end_line) for hit in results.hits]
    cited = seen_from(context, memories_citing(db, checkouts, shown))
    return note_lines(cited, results.budget), list(map(memory_as_json, cited))


def match_lines(context: Context, request: MatchLines) -> Reply:
    if request.offset < 0 or (request.limit is not None and request.limit < 1):
        raise UsageError("`offset` counts from 0, and `limit` from 1. Correct it, or leave it out.")
    pattern, tokens = Pattern(request.pattern, request.is_regex, request.ignore_case), tokens_for(context, request)
    checkouts = [*{each.id: each for each in checkouts_named(context, request.projects, Depth.KEYWORDS)}.values()]
    if not checkouts:
        raise NotFound("No project is indexed yet. Run `pgrecall index` in a repository.")
    limit, filters = request.limit or UNLIMITED, (request.include, request.languages)
    asked = SearchRequest(request.pattern, limit, *filters, max_tokens=tokens, cwd=context.cwd)
    found = find_matches(context.db, context.settings, checkouts, asked, pattern, request.offset)
    context.notes += [*(grep_hints(request.pattern) if request.is_regex and not found.total else ()), *found.notes]
    found.page = [replace(match, path=shown_path(context, match.project, match.path)) for match in found.page]
    subject = plural(len(checkouts), "project") if found.several else checkouts[0].label
    return Reply(partial(render_matches, found), lambda: matches_as_json(found, budget_for(tokens)), subject)


def codebase_map(context: Context, request: DrawMap) -> Reply:
    checkouts = _browsed(context, request.project, request.folder)
    checkout = checkouts[0]
    for each in checkouts:
        current_graph(context, each)

    def drawn(each: Checkout, budget: int) -> str:
        folder = request.folder if len(checkouts) == 1 else ""
        place = shown_path(context, each.project, "") if context.relative(each.project) else ""
        heading = [inert_line(f"In {place}/ ({each.project}):")] if place else []
        base = base_folder(context, each, folder) if folder or not place else None
        return "\n".join([*heading, draw_map(context.db, each, folder, budget - total_cost(heading), base)])

    def text(budget: int) -> str:
        return "\n".join(drawn(each, budget // len(checkouts) - (len(checkouts) > 1)) for each in checkouts)

    whole = budget_for(tokens_for(context, request))
    return Reply(text, lambda: {"project": checkout.project, "map": text(whole)}, checkout.label)


def file_summary(context: Context, request: SummariseFile) -> Reply:
    """With what is remembered about the file, and the conversations that last changed it."""
    from pgrecall.memory.citations.code_notes import Shown, memories_citing, note_lines, seen_from
    from pgrecall.memory.rendering import hit_as_json as memory_as_json
    from pgrecall.sessions.browsing import change_as_json, last_changes, render_changes

    db, checkout = context.db, _browsed(context, request.project, request.path)[0]
    summary = summarise(db, checkout, request.path, base_folder(context, checkout, request.path))
    memories = seen_from(context, memories_citing(db, [checkout], [Shown(checkout.project, summary.path)]))
    changes = last_changes(db, context.settings, checkout, summary.path)
    summary = replace(summary, path=shown_path(context, checkout.project, summary.path))

    def text(budget: int) -> str:
        extras = [*note_lines(memories, budget), *render_changes(changes, budget // 4)]
        return "\n".join([render_summary(summary, budget - total_cost(extras)), *extras])

    def fields() -> dict[str, Any]:
        known = {"memories": list(map(memory_as_json, memories)), "sessions": list(map(change_as_json, changes))}
        whole = text(budget_for(tokens_for(context, request)))
        return {"project": checkout.project, **asdict(summary), **known, "summary": whole}

    return Reply(text, fields, checkout.label)


def current_graph(context: Context, checkout: Checkout) -> Graph:
    """With the facts that can be read in time. A note says if that is not all."""
    graph, reason = graph_of(context.db, checkout), ""
    if graph.lacking and context.updater:
        try:
            context.updater.read_facts(context, checkout)
        except DatabaseUnavailable:
            raise
        except PgrecallError as error:
            reason = f" {str(error).rstrip('.')}."
        graph = graph_of(context.db, checkout)
    if graph.lacking:
        unread = plural(len(graph.lacking), "file")
        context.notes.append(f"Partial results: references in {unread} are still to be read. Ask again soon.{reason}")
    return graph


def _browsed(context: Context, project: str | None, path: str) -> list[Checkout]:
    """Where only sub-projects are indexed: the one that holds the path, or else those that the path holds."""
    names, place = [project], real_path(context.cwd / storable(path).partition(":")[0])
    if parts := [] if project else context.subprojects():
        around = [part.project for part in parts if place.is_relative_to(part.folder)]
        within = [part.project for part in parts if part.folder.is_relative_to(place)]
        names = [
            *(around or within or [p.project for p in parts if os.path.lexists(p.folder / storable(path))])
        ] or names
    checkouts = [context.current(name) for name in names]
    context.notes += [caveat for checkout in checkouts for caveat in checkout.caveats]
    return checkouts


def base_folder(context: Context, checkout: Checkout, path: str) -> Path | None:
    """An agent has its paths from our replies, so for it the working folder is only the second guess."""
    is_from_root = context.source == "mcp" and checkout.folder and os.path.lexists(checkout.folder / path)
    return None if is_from_root else context.cwd


def checkouts_named(context: Context, given: Sequence[str], depth: Depth = Depth.VECTORS) -> list[Checkout]:
    names = [name.strip(", ") for name in given]
    if any("," in name for name in names):  # an old project may have a comma in its name
        known = {name for (name,) in context.db.rows("checkouts.project_names")}
        names = [part.strip() for name in names for part in ([name] if name in known else name.split(","))]
    if "*" in names:
        listed = list_projects(context.db, context.settings, context.cwd)
        return [context.refreshed(target_for(checkout), depth) for checkout in listed]
    if not any(names):
        return checkouts_here(context, None, depth)
    return [context.current(name, depth) for name in dict.fromkeys(filter(None, names))]


def checkouts_here(context: Context, project: str | None, depth: Depth) -> list[Checkout]:
    """That project's, or this folder's, or those of the sub-projects that stand in for it."""
    if project or not (parts := context.subprojects()):
        return [context.current(project, depth)]
    places = shorten(", ".join(f"{part.shown('')}/" for part in parts), 150)
    context.notes.append(f"Only {places} can be searched here. `pgrecall index` adds the rest.")
    return [context.current(name, depth) for name in dict.fromkeys(part.project for part in parts)]


def shown_path(context: Context, project: str, path: str) -> str:
    """As it opens from where the asker is, if the project is another of the same working tree."""
    relative = context.relative(project)
    return relative.shown(path) if relative else path
