"""The operations that follow references: `symbol` and `impact`."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from itertools import chain
from typing import Any

from pgrecall.base.text import budget_for, inert_line, plural, total_cost
from pgrecall.code.graph.files import has_facts
from pgrecall.code.graph.loading import Graph
from pgrecall.code.impact.changes import MOST_FILES, Change, changed_definitions, changed_files, clone_of
from pgrecall.code.impact.reach import Reach, reach_of
from pgrecall.code.impact.text import render_impact
from pgrecall.code.languages import language_of
from pgrecall.code.lookup.report import SymbolReport, report_on
from pgrecall.code.lookup.targets import look_up
from pgrecall.code.lookup.text import Page, render_symbol
from pgrecall.errors import InputError, NotFound, NotReady, UsageError
from pgrecall.memory.citations.code_notes import Shown, memories_citing, note_lines, seen_from
from pgrecall.memory.recall import Recalled
from pgrecall.memory.rendering import hit_as_json as memory_as_json
from pgrecall.ops.code import base_folder, checkouts_here, checkouts_named, current_graph
from pgrecall.ops.requests import FindImpact, FindSymbol
from pgrecall.ops.running import Reply
from pgrecall.projects.checkouts import Checkout
from pgrecall.projects.context import Context, Depth

BODY_BUDGETS = 4
"""A body may take this many of the usual budget besides, unless the call names its own."""
USUAL_JSON_SITES = 1_000
_WHERE_REMOVED = 1 << 30
"""A line that no definition has, so that only the memories whose definition is missing match."""


def symbol(context: Context, request: FindSymbol) -> Reply:
    if request.offset < 0 or (request.limit is not None and request.limit < 1):
        raise UsageError("`offset` starts at 0, and `limit` at 1.")
    checkouts = checkouts_named(context, request.projects, Depth.KEYWORDS)
    if not checkouts:
        raise InputError("No project is indexed yet. Run `pgrecall index` in a repository.")
    context.notes += [caveat for checkout in checkouts for caveat in checkout.caveats]
    reports: dict[str, SymbolReport] = {}
    for checkout in checkouts:
        graph, base = current_graph(context, checkout), base_folder(context, checkout, request.name.partition(":")[0])
        try:
            lookup = look_up(context.db, checkout, graph, request.name, base)
        except NotFound:
            if reports or checkout is not checkouts[-1]:  # another project may have the file
                continue
            raise
        report = report_on(context.db, checkout, graph, request.name, lookup, request.calls)
        relative = context.relative(checkout.project)
        reports[checkout.project] = report.with_paths(relative.shown) if relative else report
    found = {name: report for name, report in reports.items() if report.lookup.found or report.references}
    shown = found or dict([next(iter(reports.items()))])
    page = Page(request.offset, request.limit, request.body)

    def text(budget: int) -> str:
        headings = {name: [inert_line(f"[{name}]")] * bool(found and len(checkouts) > 1) for name in shown}
        share = budget // len(shown) - (len(shown) > 1)
        besides = 0 if request.max_tokens else BODY_BUDGETS * share
        return "\n".join(
            line
            for name, report in shown.items()
            for line in (*headings[name], render_symbol(report, page, share - total_cost(headings[name]), besides)[0])
        )

    def fields() -> dict[str, Any]:
        context.notes += [report.lookup.caveat for report in shown.values() if report.lookup.caveat]
        return _symbols_as_json(shown, request)

    return Reply(text, fields, checkouts[0].label if len(checkouts) == 1 else plural(len(checkouts), "project"))


def _symbols_as_json(reports: dict[str, SymbolReport], request: FindSymbol) -> dict[str, Any]:
    (project, first), *_ = reports.items()
    fields: dict[str, Any] = {"project": project, "name": first.given, "similar": first.lookup.similar}
    next_offset = None
    for name, report in reports.items():
        start, certain = request.offset, len(report.references)
        end = start + (request.limit or USUAL_JSON_SITES)
        if request.max_tokens and not request.limit:
            end = render_symbol(report, Page(start), budget_for(request.max_tokens) // len(reports))[1]
        next_offset = end if end < len(report.sites) else next_offset
        definitions = [asdict(each.definition) for each in report.lookup.found]
        for definition, body in zip(definitions, report.bodies() if request.body else (), strict=False):
            definition["text"] = "\n".join(body)
        lists = {
            "definitions": definitions,
            "references": report.as_json(report.references[start:end]),
            "possible": report.as_json(report.sites[max(start, certain) : end]),
            "supertypes": [each._asdict() for each in report.supertypes],
            "subtypes": [each._asdict() for each in report.subtypes],
        } | ({} if report.calls is None else {"calls": [each._asdict() for each in report.calls]})
        for key, entries in lists.items():
            fields.setdefault(key, []).extend(entry | {"project": name} for entry in entries)
        totals = {"total_definitions": report.lookup.total, "total_references": certain}
        totals |= {"total_possible": len(report.possible), "referring_files": len({e.file for e in report.references})}
        fields |= {key: fields.get(key, 0) + count for key, count in totals.items()}
    return fields | {"next_offset": next_offset}


def impact(context: Context, request: FindImpact) -> Reply:
    if request.offset < 0 or request.depth < 0:
        raise UsageError("`offset` starts at 0, and `depth` at 1.")
    checkouts, revision = checkouts_here(context, request.project, Depth.KEYWORDS), request.revision.strip()
    each_changes, each_reach, each_memories = zip(*(_impact_on(context, c, request) for c in checkouts), strict=True)
    changes, reach = [*chain(*each_changes)], Reach.joined(each_reach)
    memories = [*{hit.memory.id: hit for hit in chain(*each_memories)}.values()]
    what = revision or ("what is staged" if request.staged else "the uncommitted changes")

    def text(budget: int) -> str:
        if not changes:
            return (
                f"No changes in {inert_line(what)[:80]}." if revision or request.staged else "No uncommitted changes."
            )
        noted = [] if request.offset else note_lines(memories, budget)
        lines = render_impact(changes, reach, budget - total_cost(noted), request.offset, request.depth)
        return "\n".join([*lines, *noted])

    def fields() -> dict[str, Any]:
        return {
            "project": checkouts[0].project,
            "changed": [
                {"path": c.path, "symbol": c.symbol, "state": c.state, "line": c.line} for c in changes if c.symbol
            ],
            "other_files": [{"path": c.path, "state": c.state} for c in changes if not c.symbol],
            "callers": [each._asdict() for each in reach.callers[request.offset :]],
            "tests": [each._asdict() for each in reach.tests],
            "memories": [*map(memory_as_json, memories)],
            "unresolved": reach.unresolved,
            "is_cut": reach.is_cut,
        }

    return Reply(text, fields, checkouts[0].label if len(checkouts) == 1 else plural(len(checkouts), "project"))


def _impact_on(context: Context, checkout: Checkout, request: FindImpact) -> tuple[list[Change], Reach, list[Recalled]]:
    """With the paths as the asker would open them."""
    context.notes += checkout.caveats
    folder = clone_of(checkout, None if request.project else context.cwd)
    files = changed_files(folder, request.revision.strip(), request.staged)
    db, graph = context.db, current_graph(context, checkout)
    sources = [each for each in files if has_facts(each.path, language_of(each.path) or "text")]
    if len(sources) > MOST_FILES:
        context.notes.append(
            f"Only {MOST_FILES} of the {len(sources):,} changed files were read. Give a smaller range."
        )
        unread = set(sources[MOST_FILES:])
        files = [each for each in files if each not in unread]
    if (updater := context.updater) is None:
        raise NotReady("Nothing here can parse the earlier versions")
    read = partial(updater.read_symbols, context)
    changes = changed_definitions(db, checkout, graph.snapshot, folder, files, context.settings.encoding, read)
    memories = memories_citing(db, [checkout], _places(checkout.project, graph, changes), is_changing=True)
    reach = reach_of(graph, changes)
    if relative := context.relative(checkout.project):
        changes = [replace(each, path=relative.shown(each.path)) for each in changes]
        reach = reach.with_paths(relative.shown)
    return changes, reach, seen_from(context, memories)


def _places(project: str, graph: Graph, changes: Sequence[Change]) -> list[Shown]:
    """Where each changed definition is now."""
    places = []
    for change in changes:
        with graph.lock:
            file = graph.snapshot.file_at(change.path)
            facts = None if file is None else graph.resolver.files.facts(file)
            declarations = [facts.declarations[number] for number in facts.named(change.name)] if facts else []
        spans = [(each.line, each.end_line) for each in declarations if change.symbol and each.label == change.symbol]
        places += [Shown(project, change.path, *span) for span in spans or [(_WHERE_REMOVED, _WHERE_REMOVED)]]
    return places
