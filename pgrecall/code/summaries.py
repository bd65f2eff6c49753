"""A file's summary: its own leading comment, and an outline of what it defines."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from pgrecall.base.text import clip, fit_lines, one_line, plural, printable, shorten, total_cost
from pgrecall.code.paths import indexed_file
from pgrecall.code.snapshot import snapshot_of
from pgrecall.code.symbols import TITLE_KINDS, VALUE_KINDS, Definition
from pgrecall.db.database import Database
from pgrecall.projects.checkouts import Checkout

_LONGEST_ENTRY = 120


@dataclass(frozen=True)
class Summary:
    path: str
    language: str
    lines: int
    description: str
    outline: list[Definition]


def summarise(db: Database, checkout: Checkout, path: str, cwd: Path | None = None) -> Summary:
    snapshot = snapshot_of(db, checkout)
    file = indexed_file(db, checkout, snapshot, path, cwd)
    key = {"project": checkout.project_id, "content": snapshot.content_of(file)}
    description, outline = db.batch([("browse.description", key), ("browse.outline", key)])
    about = (snapshot.paths[file], snapshot.languages[file], int(snapshot.lines[file]))
    return Summary(*about, description[0][0] if description else "", [Definition(*row) for row in outline])


def render_summary(summary: Summary, budget: int) -> str:
    head = [clip(f"{one_line(summary.path)} ({summary.language}, {plural(summary.lines, 'line')})", budget // 3)]
    if summary.description:
        head.append(clip(printable(summary.description), budget // 3))
    return "\n".join(head + _outline(summary.outline, budget - total_cost(head)))


def _outline(definitions: list[Definition], budget: int) -> list[str]:
    """As much detail as fits: signatures, else names, else names without values, else titles or the top level."""
    depths = _depths(definitions)
    behaviour = [d for d in definitions if d.kind not in VALUE_KINDS] or definitions
    outermost = min((depths[d] for d in behaviour), default=0)
    top_level = [d for d in behaviour if depths[d] == outermost]
    titles = [d for d in definitions if d.kind in TITLE_KINDS] or behaviour
    top_level = top_level if len(top_level) > 3 and titles is behaviour else titles
    more = "… {} more definitions; raise max_tokens to see them"
    for shown, signatures in (
        (definitions, True),
        *((each, False) for each in (definitions, behaviour, titles, top_level)),
    ):
        lines = [_entry(d, depths[d], signatures) for d in (_unchained(shown) if signatures else shown)]
        left_out = [more.format(len(definitions) - len(shown))] if len(shown) < len(definitions) else []
        if total_cost(lines + left_out) <= budget:
            return lines + left_out
    return fit_lines(lines, budget, more, len(definitions))


def _unchained(definitions: list[Definition]) -> list[Definition]:
    """`a = b = 1` defines two names, and the signature of the first shows both."""

    def repeats(before: Definition, definition: Definition) -> bool:
        is_whole = len(before.signature) <= _LONGEST_ENTRY and before.name in before.signature
        is_chained = before.start_line == definition.start_line and definition.name in definition.signature
        return is_whole and is_chained and before.signature.endswith(f"= {definition.signature}")

    return definitions[:1] + [later for before, later in pairwise(definitions) if not repeats(before, later)]


def _depths(definitions: list[Definition]) -> dict[Definition, int]:
    """A title may hold dots, so the titles around a definition are counted by their lines."""
    depths = {}
    title_ends: list[int] = []
    for definition in definitions:
        title_ends = [end for end in title_ends if end >= definition.start_line]
        is_title = definition.kind in TITLE_KINDS
        parents = definition.parent.count(".") + 1 if definition.parent and not is_title else 0
        depths[definition] = min(len(title_ends) + parents, 4)
        title_ends += [definition.end_line] if is_title else []
    return depths


def _entry(definition: Definition, depth: int, signature: bool) -> str:
    span = f"{definition.start_line}" + (
        f"-{definition.end_line}" if definition.end_line > definition.start_line else ""
    )
    text = definition.signature if signature and definition.name in definition.signature else definition.name
    return f"{' ' * depth}{span} {one_line(shorten(text, _LONGEST_ENTRY))}"
