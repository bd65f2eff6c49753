"""What a search is asked, what it answers, and the answer's text. Front ends import this, so it does without numpy."""

from dataclasses import asdict, dataclass
from pathlib import Path

from pgrecall.base.text import framing, one_line, printable, shorten

NO_MATCH = "No matches."
_LONGEST_BESIDE = 120
"""Of a line that is shown beside its heading."""
LONGEST_QUERY = 100_000
"""Characters. Of a longer query, the start and the end are used."""


@dataclass(frozen=True)
class SearchRequest:
    query: str
    limit: int = 10
    include: tuple[str, ...] = ()
    languages: tuple[str, ...] = ()
    like: str | None = None
    max_tokens: int = 1_500
    cwd: Path | None = None


@dataclass(frozen=True)
class Hit:
    project: str
    path: str
    start_line: int
    end_line: int
    symbol: str | None
    score: float
    """From 0 to 1: this hit's share of the evidence, lowered when the query itself matches poorly."""
    text: str
    """Exactly those lines, except that a very long one is cut with an ellipsis."""
    symbol_lines: tuple[int, int] | None = None
    """The first and last of the whole definition."""


@dataclass(frozen=True)
class Results:
    hits: list[Hit]
    notes: list[str]
    searched: str
    several: bool
    """Whether more than one project was searched."""
    budget: int


def hit_as_json(hit: Hit) -> dict[str, object]:
    return asdict(hit)


def heading(hit: Hit, several: bool) -> str:
    project = f"[{hit.project}] " if several else ""
    return one_line(f"{project}{hit.path}:{hit.start_line}-{hit.end_line} {hit.symbol or ''}".rstrip(" "))


def extent(hit: Hit) -> str:
    """For the heading of a part of a definition, so that one read gets the rest."""
    first, last = hit.symbol_lines or (hit.start_line, hit.end_line)
    return f" (of {min(first, hit.start_line)}-{last})" if first < hit.start_line or hit.end_line < last else ""


def numbered(number: int, line: str) -> str:
    return f"{number} {printable(line)}".rstrip()


def render_hits(results: Results) -> str:
    """After the first, a hit of one line shares it with its heading."""
    lines: list[str] = []
    follows_code = False
    for hit in results.hits:
        if lines and hit.start_line == hit.end_line:
            lines += [""] * follows_code + [
                f"{heading(hit, results.several)} | {printable(shorten(hit.text.strip(), _LONGEST_BESIDE))}"
            ]
            follows_code = False
        else:
            lines += [""] * bool(lines) + [heading(hit, results.several) + extent(hit)]
            lines += (numbered(number, line) for number, line in enumerate(hit.text.split("\n"), hit.start_line))
            follows_code = True
    return "\n".join(lines) or NO_MATCH


def render_reply(results: Results) -> str:
    """For an agent: what was searched and any notes, then the hits."""
    return "\n".join([*framing(results.searched, results.notes, results.budget), render_hits(results)])
