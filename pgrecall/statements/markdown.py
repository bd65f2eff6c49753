"""A note's prose as a Markdown parser sees it: each paragraph, list item and table row, with what it stands under."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

LONGEST_READ = 200_000
"""Characters."""
_HAS_STRUCTURE = re.compile(r"\A(?:[\s#>|~*+_=-]|```|\d+[.)]\s)|\n.")
_OPENS_WITH_LABEL = re.compile(r"\n(?=\*\*[^*\n]+(?::\*\*|\*\*:)|(?:[^\W\d][\w/-]* ?){1,3}(?:: |：)|\|)")


class Block(NamedTuple):
    text: str
    headings: tuple[str, ...] = ()
    """The outermost first."""
    intro: str = ""
    """Of a list item: the item around it, or else the paragraph before its list."""


@cache
def _parser(reads_inline: bool) -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    return parser if reads_inline else parser.disable("inline")


def blocks_in(text: str) -> Iterator[Block]:
    """Code blocks are left out. The start hook should not load a parser for a memory of one plain line."""
    if not _HAS_STRUCTURE.search(text):
        yield Block(text.strip())
        return
    headings: dict[str, str] = {}
    intros: list[str] = []
    last, opener, cells = "", "", list[str]()
    for token in _parser(reads_inline=False).parse(text[:LONGEST_READ]):
        if token.type.endswith("_list_open"):
            intros.append(last)
        elif token.type.endswith("_list_close"):
            intros.pop()
            last = ""
        elif token.type == "list_item_open":
            last = ""
        elif token.type == "tr_close" and cells:
            yield Block(": ".join([cells[0], ", ".join(cells[1:])]).rstrip(": "), tuple(headings.values()))
            cells = []
        elif token.type != "inline":
            opener = token.tag
        elif opener == "td":
            cells += filter(None, [token.content])
        elif opener == "p":
            # A line that opens with a label is a statement of its own, though no blank line sets it off.
            for part in _OPENS_WITH_LABEL.split(token.content):
                last = " ".join(part.split())
                yield Block(last, tuple(headings.values()), intros[-1] if intros else "")
        elif opener != "th":
            headings, last = (
                {tag: title for tag, title in headings.items() if tag < opener} | {opener: token.content},
                "",
            )


def prose_in(text: str) -> str:
    """Without its code, whether fenced, indented or between backticks."""
    lines = (token.children or () for token in _parser(reads_inline=True).parse(text[:LONGEST_READ]))
    return "\n".join("".join(part.content if part.type == "text" else " " for part in line) for line in lines)
