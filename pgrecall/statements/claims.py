"""A memory's text as sentences. Real memory files hold many, and each can go stale or be contradicted by itself."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from pgrecall.base.text import split_sentences
from pgrecall.statements.words import Statement, read_statement

LONGEST = 600
MOST = 400
_BRIEF_CLAIMS, _BRIEF_CHARACTERS = 3, 700
_FENCED = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)", re.MULTILINE | re.DOTALL)
_HEADING = re.compile(r" {0,3}#{1,6}\s+(.*)")
_BULLET = re.compile(r"\s*(?:[-*+>]|\d{1,3}[.)])\s+(?:\[[ xX]\]\s+)?|\s*(?=\||\*\*[^*]+(?::\*\*|\*\*:))")
_LABEL = re.compile(r"(?:(why|alternatives|原因)|how to apply|如何应用)\s*[:：]\s*", re.IGNORECASE)
_LINK = re.compile(r"\[([^][]*)\]\([^()\s]*\)")

Role = Literal["lead", "body", "why", "how", "description"]


@dataclass(frozen=True)
class Claim:
    text: str
    role: Role
    """`why` is background, such as the incident that led to a rule, and so need not hold today."""
    heading: str = ""

    @cached_property
    def statement(self) -> Statement:
        return read_statement(self.text)


def sentences_in(text: str) -> list[str]:
    return [sentence for _, block in _blocks(text) for sentence in _split(block)]


def claims_in(text: str, description: str = "") -> list[Claim]:
    """The first is the lead. A description counts if it is about the text, and not a mere label."""
    claims: list[Claim] = []
    for heading, block in _blocks(text):
        label = _LABEL.match(block)
        role: Role = "body" if not label else "why" if label[1] else "how"
        for sentence in _split(block[label.end() :] if label else block):
            claims.append(Claim(sentence, role if claims else "lead", heading))
    summary = Claim(description[:LONGEST], "description" if claims else "lead")
    words = summary.statement.content if description else frozenset()
    if words and (not claims or (len(words) >= 4 and len(words & read_statement(text).content) >= len(words) / 2)):
        claims.insert(1, summary)
    return claims[:MOST]


def is_brief(text: str, claims: Sequence[Claim]) -> bool:
    """Whether it makes one point, so that what disproves its first sentence disproves all of it."""
    return sum(claim.role in ("lead", "body") for claim in claims) <= _BRIEF_CLAIMS and len(text) <= _BRIEF_CHARACTERS


def _blocks(text: str) -> Iterator[tuple[str, str]]:
    """Paragraphs, list items and table rows, each on one line and with the heading above it."""
    heading = ""
    block: list[str] = []
    for line in [*_FENCED.sub("", text).split("\n"), ""]:
        titled, bullet, plain = _HEADING.match(line), _BULLET.match(line), line.replace("**", "").strip()
        if block and (titled or bullet or not plain or _LABEL.match(plain)):
            yield heading, _LINK.sub(r"\1", " ".join(block).replace("**", ""))
            block = []
        if titled:
            heading = titled[1].strip()
        elif plain:
            block.append(line[bullet.end() if bullet else 0 :].strip())


def _split(block: str) -> list[str]:
    return [sentence[:LONGEST] for sentence in split_sentences(block) if re.search(r"\w", sentence)]
