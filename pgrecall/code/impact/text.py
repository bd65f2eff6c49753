"""`impact`'s reply as text: what is near the change is named, and the rest is counted.

Each part gets a share of the budget, and what one leaves goes to the others.
"""

from collections.abc import Callable, Sequence
from itertools import groupby

from pgrecall.base.text import clip, fit_lines, one_line, plural, total_cost
from pgrecall.code.impact.changes import Change
from pgrecall.code.impact.reach import DEEPEST, Caller, Reach
from pgrecall.code.impact.tests import Test
from pgrecall.code.lookup.text import short_name

_NAMED_OTHERS = 6
_NEAR_DEPTH = 2
_FEW = 10
"""So few callers or tests are all named, however far off."""
_NEAR_FILES, _NEAR_TESTS_A_FILE, _FURTHER_FILES = 5, 6, 15
_LINE_WIDTHS = (100_000, 12, 6, 3, 1)
"""Entries a file, tried in turn: every file named is worth more than every entry of the first."""


def render_impact(changes: Sequence[Change], reach: Reach, budget: int, offset: int, depth: int) -> list[str]:
    """Later pages hold only the callers. `depth` is 0 if none was asked for."""
    parts: list[Callable[[int], list[str]]] = [lambda room: _caller_lines(reach, room, offset, depth)]
    if not any(each.symbol for each in changes):
        return _change_lines(changes, budget)
    if not offset:
        parts = [lambda room: _change_lines(changes, room), *parts, lambda room: _test_lines(reach.tests, room, depth)]
    wanted = [total_cost(part(budget)) for part in parts]
    lines: dict[int, list[str]] = {}
    for position, at in enumerate(sorted(range(len(parts)), key=wanted.__getitem__)):
        room = budget // (len(parts) - position)
        lines[at] = shown if total_cost(shown := parts[at](room)) <= room else [clip(shown[0], room - 1)]
        budget -= total_cost(lines[at])
    return [line for at in sorted(lines) for line in lines[at]]


def _by_file(heading: str, entries: dict[str, list[str]], room: int, widest: int = _LINE_WIDTHS[0]) -> list[str]:
    for width in (each for each in _LINE_WIDTHS if each <= widest):
        lines = [heading]
        for path, listed in entries.items():
            shown = [*listed[:width], *([f"+{len(listed) - width:,} more"] if len(listed) > width else [])]
            lines.append(one_line(f"{path}: {'; '.join(shown)}".removesuffix(": ")))
        if total_cost(lines) <= room:
            return lines
    return [heading, *fit_lines(lines[1:], room - total_cost([heading]), "… {} more files")]


def _change_lines(changes: Sequence[Change], room: int) -> list[str]:
    entries: dict[str, list[str]] = {}
    others = []
    for each in changes:
        mark = " (new signature)" if each.signature_changed else "" if each.state == "changed" else f" ({each.state})"
        if each.symbol:
            entries.setdefault(each.path, []).append(short_name(each.symbol) + mark)
        else:
            others.append(each.path + mark)
    named = [*others[:_NAMED_OTHERS], *([f"+{len(others) - _NAMED_OTHERS:,} more"] * (len(others) > _NAMED_OTHERS))]
    rest = [clip(one_line(f"Changed in no definition: {', '.join(named)}"), room // 2)] if others else []
    heading = f"Changed: {plural(len(changes) - len(others), 'definition')} in {plural(len(entries), 'file')}"
    return (_by_file(heading, entries, room - total_cost(rest)) if entries else []) + rest


def _test_lines(tests: Sequence[Test], room: int, depth: int) -> list[str]:
    if not tests:
        return ["No test was found to reach them."]
    paths = [*dict.fromkeys(each.path for each in tests)]
    heading = f"Tests that reach them, nearest first: {len(tests):,} in {plural(len(paths), 'file')}"
    is_brief = not depth and len(tests) > _FEW
    near = paths[:_NEAR_FILES] if is_brief else paths
    entries: dict[str, list[str]] = {}
    for each in tests:
        if each.path in near and each.depth <= (depth or DEEPEST):
            entries.setdefault(each.path, []).append(short_name(each.symbol) if each.symbol else _place(each))
    further = [path for path in paths if path not in entries]
    named = [*further[:_FURTHER_FILES], *[f"+{len(further) - _FURTHER_FILES:,} more"] * (len(further) > _FURTHER_FILES)]
    rest = [clip(one_line(f"Also in: {', '.join(named)}"), room // 3)] if further else []
    widest = _NEAR_TESTS_A_FILE if is_brief else _LINE_WIDTHS[0]
    if sum(min(len(listed), widest) for listed in entries.values()) < len(tests) and depth < DEEPEST:
        rest.append(f"Use depth {DEEPEST} for the other tests' names.")
    return _by_file(heading, entries, room - total_cost(rest), widest) + rest


def _place(test: Test) -> str:
    return f"line {test.line}" if test.line else "named after a file with new code"


def _caller_lines(reach: Reach, room: int, offset: int, deepest: int) -> list[str]:
    callers, total = reach.callers, len(reach.callers)
    unlisted = [f"{plural(reach.unresolved, 'unresolved use')} of the changed names may add more."] * bool(
        reach.unresolved
    )
    if offset >= total:
        said = f"Nothing at that offset: there are {total:,} callers." if offset else "No callers outside tests."
        return [said, *unlisted]
    if not deepest:
        deepest = DEEPEST if offset or total <= _FEW else _NEAR_DEPTH
    last = near if (near := sum(each.depth <= deepest for each in callers)) > offset else total

    def lines_to(end: int) -> list[str]:
        doubt = "; ? marks a possible one" if not all(each.is_certain for each in callers[offset:end]) else ""
        lines = [f"Callers: {'at least ' * reach.is_cut}{total:,}{doubt}"]
        for depth, of_depth in groupby(callers[offset:end], key=lambda each: each.depth):
            lines.append(f"Depth {depth}:")
            for path, in_file in groupby(of_depth, key=lambda each: each.path):
                runs = groupby(in_file, key=lambda each: each.caller)
                lines.append(one_line(f"{path}: {'; '.join(_run([*run]) for _, run in runs)}"))
        lines += unlisted
        if end < total:
            first, final = callers[end].depth, callers[-1].depth
            depths = f"depth {first}" if first == final else f"depths {first}-{final}"
            lines.append(f"… {total - end:,} more at {depths}; use offset {end}")
        return lines

    end, beyond = offset, min(last, offset + room) + 1
    while beyond - end > 1:
        middle = (end + beyond) // 2
        end, beyond = (middle, beyond) if total_cost(lines_to(middle)) <= room else (end, middle)
    return lines_to(last if last - offset < room and total_cost(lines_to(last)) <= room else end)


def _run(callers: list[Caller]) -> str:
    places = ",".join(f"{each.line}{'?' * (not each.is_certain)}" for each in callers)
    return places + (f" in {short_name(callers[0].caller)}" if callers[0].caller else "")
