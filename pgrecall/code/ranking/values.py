"""For a query that asks for a value, or for a tool's settings: the lines that set them."""

import re
from collections.abc import Sequence

from pgrecall.code.ranking.passage_text import PassageText
from pgrecall.code.ranking.query import Query, subject_terms
from pgrecall.search.scoring import Floats, best_first
from pgrecall.search.terms import piece_terms, whole_term

_MOST_LINES = 500
_LITERAL = re.compile(r"[=:,]\s*+(?:[^\"'\n]{0,80}?\b\d|[\"']|true|false)|\bv?\d+\.\d", re.IGNORECASE)
_ASSIGNMENT = re.compile(
    r"(?<!\w)(\w++)[\"'\]]{0,2}(?:\s*+(?:\?\?|\|\||:)?=(?![=>])|:)"
    r"(?=[^\"'\n]{0,80}?(?:\b\d|\btrue\b|\bfalse\b)|\s*[\"'])"
)
_IF_UNSET = re.compile(r"\?\?|\|\|=")
_SECTION = re.compile(r"\[\[?(?:tool[.:])?([\w-]++)([.:][^\]]*+)?\]\]?\s*+(?:[#;]|$)")


def literal_rows(query: Query, text: PassageText, title: Floats) -> dict[int, float]:
    """For each, the share of the query that it and its definition's name hold."""
    if not query.asks_for_value:
        return {}
    passage = text.passage_of_row[text.rows]
    held = (text.in_line | text.in_name[passage]) @ title * ~text.is_comment[text.rows]
    rows = {int(text.rows[at]): float(held[at]) for at in best_first(held, _MOST_LINES).tolist()}
    return {row: share for row, share in rows.items() if _LITERAL.search(text.line(row)[:500])}


def setting_row(query: Query, text: PassageText, rows: Sequence[int], is_source: Sequence[bool]) -> int | None:
    """The first of these lines of source that assigns to a name which the query spells, as `maxAge` for "max age".

    One that assigns only if it is unset goes before the others, since that is a default.
    """

    def is_spelt(name: str) -> bool:
        pieces = piece_terms(name)
        return whole_term(name) in query.compounds or (len(pieces) > 1 and query.title_terms.issuperset(pieces))

    lines = {row: text.line(row)[:500] for row in rows if is_source[text.source_of[text.passage_of_row[row]]]}
    found = (row for row, line in lines.items() if any(map(is_spelt, _ASSIGNMENT.findall(line))))
    return min(found, key=lambda row: not _IF_UNSET.search(lines[row]), default=None)


def section_row(query: Query, text: PassageText, config_depths: Sequence[int | None]) -> int | None:
    """The heading of the TOML or INI section that is named for the thing, as `[tool.x]`. The outermost one wins."""
    headings = []
    for row in text.rows.tolist() if query.configured else ():
        depth = config_depths[text.source_of[text.passage_of_row[row]]]
        found = _SECTION.match(text.line(row)[:500]) if depth is not None else None
        if found and subject_terms(found[1]) == query.configured:
            headings.append((depth, bool(found[2]), row))
    return min(headings)[-1] if headings else None
