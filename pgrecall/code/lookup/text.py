"""`symbol`'s reply as text. Its pages run through the bodies, if asked for, then the references, then the possible."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from pgrecall.base.text import clip, cost, fit_lines, one_line, plural, printable, shorten, total_cost
from pgrecall.code.lookup.report import MOST_TARGETS, Reference, Relative, SymbolReport
from pgrecall.code.lookup.targets import PlacedDefinition
from pgrecall.code.symbols import TYPE_KINDS

QUOTED_SITES, FIRST_POSSIBLE = 20, 15
"""More sites than the first are listed without their code. The second is how many unresolved ones come unasked."""
_LONGEST_QUOTE = 120
_FOOTER = "… {}; use offset {}"
_FOOTER_ROOM = len(_FOOTER) + 30


class Page(NamedTuple):
    offset: int = 0
    limit: int | None = None
    body: bool = False


def render_symbol(report: SymbolReport, page: Page, budget: int, body_budget: int = 0) -> tuple[str, int]:
    """The text, and where in `report.sites` it stops. `body_budget` is what bodies may take besides."""
    offset, relatives = page.offset, [] if page.offset else _relative_lines(report, budget // 3)
    room = budget - total_cost(relatives)
    if page.body and report.lookup.found:
        lines, shown, length = _body_lines(report, offset, room + body_budget - _FOOTER_ROOM)
        if shown < length:
            return "\n".join([*lines, _FOOTER.format(f"{length - shown:,} more lines", shown), *relatives]), 0
        room = min(room + body_budget - total_cost(lines), max(room - total_cost(lines), budget // 4))
        sites, end = _site_lines(report, page._replace(offset=max(offset - length, 0)), room, length)
        return "\n".join(lines + relatives + sites), end
    wanted = total_cost(_site_lines(report, page._replace(body=True), room)[0])
    # Each half may take what the other leaves.
    lines = _definition_lines(report, max(min(room // 2, room - _FOOTER_ROOM), room - wanted), bool(offset))
    sites, end = _site_lines(report, page, room - total_cost(lines))
    return "\n".join(lines + relatives + sites), end


def _definition_lines(report: SymbolReport, budget: int, is_brief: bool) -> list[str]:
    """With signatures and doc comments for the first few, unless that would crowd out another definition."""
    lookup = report.lookup
    if not lookup.found:
        hint = f" Closest: {', '.join(lookup.similar)}." if lookup.similar else ""
        return [clip(one_line(f"No definition of {shorten(report.given, 80)} is indexed.{hint}"), budget - 1)]
    caveat = [clip(one_line(lookup.caveat), budget // 3)] if lookup.caveat else []
    budget -= total_cost(caveat)
    for detailed in (0,) if is_brief else (5, 1, 0):
        lines = [
            _entry(each.definition, at < detailed) for at, each in enumerate(lookup.found[: 1 if is_brief else None])
        ]
        if total_cost(lines) <= budget or (detailed == 1 and total_cost(lines[:1]) <= budget // 3):
            break
    lines = fit_lines(lines, budget, "… {} more definitions", lookup.total)
    return caveat + lines if total_cost(lines) <= budget else caveat


def _entry(definition: PlacedDefinition, detailed: bool) -> str:
    place = f"{definition.path}:{definition.start_line}-{definition.end_line}"
    signature = "" if definition.signature == f"{definition.kind} {definition.name}" else definition.signature
    details = [f"  {shorten(text, 160)}" for text in (signature, definition.doc) if text and detailed]
    return "\n".join(map(one_line, [f"{place} {definition.kind} {definition.qualified_name}", *details]))


def _body_lines(report: SymbolReport, offset: int, budget: int) -> tuple[list[str], int, int]:
    """The lines, how far they get, and how many there are. Only the first body is cut; others get a heading."""
    found, bodies = report.lookup.found, report.bodies()
    lines = [clip(one_line(report.lookup.caveat), budget // 4)] if report.lookup.caveat else []
    lines.append(clip(_entry(found[0].definition, False), budget // 2))
    if (doc := found[0].definition.doc) and not offset and not any(doc[:15] in line for line in bodies[0]):
        lines.append(clip(one_line(f"  {doc}"), min(budget // 8, 300)))
    numbered = [
        [printable(f"{number} {line}").rstrip() for number, line in enumerate(body, first)]
        for body, first in zip(bodies, report.first_lines, strict=True)
    ]
    room, length = budget - total_cost(lines), len(numbered[0])
    for position in range(offset, length):
        line = numbered[0][position]
        if cost(line) >= room and position > offset:
            return lines, position, length
        lines.append(clip(line, room - 1))
        room -= cost(lines[-1]) + 1
    if offset >= length:
        return lines, length, length
    headings = [_entry(each.definition, False) for each in found[1:]]
    kept = fit_lines(headings, room // 2, "… {} more definitions", report.lookup.total - 1) if room > 80 else []
    room = min(room, budget // 2) - total_cost(kept)
    for position, heading in enumerate(kept, 1):
        body = numbered[position] if position < len(numbered) and heading == headings[position - 1] else []
        lines += [heading, *(body if (fits := total_cost(body) <= room) else [])]
        room -= total_cost(body) * fits
    return lines, length, length


def _relative_lines(report: SymbolReport, budget: int) -> list[str]:
    is_type = any(each.definition.kind in TYPE_KINDS for each in report.lookup.found)
    lists = {
        "Calls": report.calls or [],
        "Supertypes" if is_type else "Overrides": report.supertypes,
        "Subtypes" if is_type else "Overridden by": report.subtypes,
    }
    lines = ["Calls nothing that is defined in the project."] if report.calls == [] and budget > 50 else []
    filled = sorted((label for label in lists if lists[label]), key=lambda label: len(lists[label]))
    by_label: dict[str, str] = {}
    for position, label in enumerate(filled):
        share = (budget - total_cost([*lines, *by_label.values()])) // (len(filled) - position)
        by_label[label] = listing(label, lists[label], share - 1)
    return lines + [by_label[label] for label in lists if by_label.get(label)]


def listing(label: str, relatives: Sequence[Relative], budget: int) -> str:
    """`Label: a.py: A 3, B 9; b.py: C 4`, as far as it fits."""
    by_path: dict[str | None, list[Relative]] = {}
    for each in relatives:
        by_path.setdefault(each.path, []).append(each)
    line, shown = f"{label}:", 0
    for path, group in by_path.items():
        for position, each in enumerate(group):
            lead = "," if position else ";" * bool(shown) + (f" {path}:" if path else " outside:")
            longer = one_line(f"{line}{lead} {each.name}{f' {each.line}' if each.line else ''}")
            if cost(longer) > budget - 16 * (shown + 1 < len(relatives)):
                return clip(f"{line} … {len(relatives) - shown:,} more", budget) if budget > 20 else ""
            line, shown = longer, shown + 1
    return line


def _site_lines(report: SymbolReport, page: Page, budget: int, skipped: int = 0) -> tuple[list[str], int]:
    total, certain = len(report.sites), len(report.references)
    if not total or page.offset >= total:
        said = f"Nothing at that offset: there are {total:,}." if total else "No references found."
        said = said if total or report.is_complete else "No references have been read yet."
        return [said] * (cost(said) < budget), total
    most = min(total, page.offset + (page.limit or budget))
    if page.limit is None and page.offset < max(certain, 1):
        unasked = 0 if skipped and certain else FIRST_POSSIBLE  # whoever asks for a body is after the code
        most = min(most, certain + sum(bool(each.target) for each in report.possible) + unasked)

    def lines_to(end: int, quotes: dict[Reference, str]) -> list[str]:
        lines = [_heading(report)]
        lines += _grouped(report.references[page.offset : end], quotes, "To {}:" if _has_several(report) else "")
        if possible := report.sites[max(page.offset, certain) : end]:
            named = [each for each in possible if each.target]
            lines += _grouped(named, quotes, "Possible, through {}:")
            unknown = possible[len(named) :]
            lines += ["Possible, unresolved:", *_grouped(unknown, quotes, "")] if unknown else []
        return lines + ([_FOOTER.format(f"{total - end:,} more", skipped + end)] if end < total else [])

    end, beyond = page.offset, most + 1
    while beyond - end > 1:
        middle = most if beyond > most else (end + beyond) // 2
        end, beyond = (middle, beyond) if total_cost(lines_to(middle, {})) <= budget else (end, middle)
    if total_cost(lines := lines_to(end, {})) > budget:
        return [clip(_heading(report), budget - 1)] if budget > 10 else [], page.offset
    for chosen in (report.sites[page.offset : end], report.references[page.offset : end]):
        quotable = [each for each in chosen if each.kind != "import"]
        if 0 < len(quotable) <= QUOTED_SITES and not page.body:
            quoted = lines_to(end, dict(zip(quotable, report.source_lines(quotable), strict=True)))
            if total_cost(quoted) <= budget:
                return quoted, end
    return lines, end


def _has_several(report: SymbolReport) -> bool:
    """Whether it needs saying which definition is meant."""
    places = {(each.definition.qualified_name, each.file) for each in report.lookup.found}
    names = {None, *(name for name, _ in places)}
    return len(places) > 1 or any(each.target not in names for each in report.references[:1])


def _heading(report: SymbolReport) -> str:
    files = plural(len({each.file for each in report.references}), "file")
    noun = "reference" if report.lookup.found else "use"
    counted = f"{plural(len(report.references), noun)} in {files}" if report.references else "No resolved references"
    partly = f" to the first {MOST_TARGETS} definitions" if report.lookup.total > MOST_TARGETS else ""
    return f"{counted}{partly}{f', and {len(report.possible):,} possible' if report.possible else ''}:"


def _grouped(references: Sequence[Reference], quotes: dict[Reference, str], heading: str) -> list[str]:
    lines = []
    for target, of_target in groupby(references, key=lambda each: each.target):
        lines += [one_line(heading.format(target or "one of the overloads"))] if heading else []
        for path, in_file in groupby(of_target, key=lambda each: each.path):
            sites = [*in_file]
            runs = groupby(sites, key=lambda each: (each.kind, each.caller))
            lines.append(one_line(f"{path}: {'; '.join(_run([*run]) for _, run in runs)}"))
            lines += [one_line(f"  {e.line} {shorten(quotes[e], _LONGEST_QUOTE)}") for e in sites if e in quotes]
    return lines


def _run(sites: list[Reference]) -> str:
    """A call is the usual kind, and goes unsaid."""
    kind, caller = sites[0].kind, sites[0].caller
    words = [",".join(str(each.line) for each in sites), *[kind] * (kind != "call")]
    return " ".join(words + ([f"in {short_name(caller)}"] if caller else []))


def short_name(label: str) -> str:
    """A test's title is cut sooner than a name, which has to be typed whole."""
    return shorten(label, 50) if " " in label else shorten(".".join(label.split(".")[-2:]), 100)
