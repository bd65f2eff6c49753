"""A memory's text as sentences, each with its subject. Any one can go stale or be contradicted."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Literal

from pgrecall.base.text import split_sentences
from pgrecall.search.terms import STOP_WORDS
from pgrecall.statements.markdown import Block, blocks_in
from pgrecall.statements.words import Statement, read_statement, stem_set

LONGEST = 600
MOST = 400
_LONGEST_SUBJECT = 16
"""Words. A longer one is a statement of its own, and would drown what hangs from it."""
_BRIEF_CLAIMS, _BRIEF_CHARACTERS = 3, 700
_ROLE = re.compile(r"(?:(why|alternatives|原因)|how to apply|如何应用)\s*[:：]\s*", re.IGNORECASE)
_DECORATION = re.compile(r"\*\*|\A\[[ xX]\]\s+|\[\[[^][]*\]\]|\[([^][]*)\]\([^()\s]*\)")
_LABEL = re.compile(r"([^:：.;]{1,40})(?:: |：)(\S+(?: \S+){0,3})(?: \(.*)?")
_EXCLUDES = re.compile(r"\b(?:not|never|no|avoid|out of|non)\b|n't|不|禁", re.IGNORECASE)
_MARKER = re.compile(
    r"\b[A-Z]{1,5}-\d+|\b[A-Z]\d+[a-z]?\b|#\d+|\b20\d\d-\d\d-\d\d|\b(?=\d*[a-f])(?=[a-f]*\d)[\da-f]{7,40}\b"
)
_HAPPENED = re.compile(
    r"\b(?:was|were|had|did|ran|done|merged|shipped|passed|green|fixed|verified)\b|→|·| = |\bnext\b(?! to)", re.I
)
_BARE_PARTICIPLE = re.compile(r"(?:(?!(?:is|are|be|been|not|never)\b)[\w-]+ ){1,4}\w{3,}ed(?: \(|\.?$)")
"""As in "Two tests added"."""
_CODE = re.compile(r"`[^`]*`")
_LONGEST_PLAIN = 24
_VERSION = re.compile(r"[`~^=<> ]*v?\d+\.[\dx]")
_ORDERS = stem_set("use prefer run keep")
_EMPTY_SUBJECTS = stem_set(
    """note memory project context overview summary detail background rule fact key important general misc current
    version stack tech dependency environment tool tooling library setup setting config configuration convention
    decision preference status incident report bug issue apply following list pinned 版 本 依 赖 说 明"""
)
"""A heading or an introduction of these alone says nothing of what its lines are about."""

Role = Literal["lead", "body", "why", "how", "description"]


@dataclass(frozen=True)
class Claim:
    text: str
    role: Role = "lead"
    """`why` is background, such as the incident that led to a rule, and so need not hold today."""
    intro: str = ""
    """The line that introduces its list."""
    heading: str = ""
    """With those above it."""
    topic: str = ""
    """What its note is about: its name and description, or else the first sentence."""

    @cached_property
    def statement(self) -> Statement:
        return read_statement(self.text)

    @cached_property
    def markers(self) -> frozenset[str]:
        """Its tickets, phases, days and commits, which say what event is meant."""
        return frozenset(_MARKER.findall(self.text))

    @cached_property
    def without_markers(self) -> Statement:
        return read_statement(_MARKER.sub(" ", self.text))

    @cached_property
    def titles(self) -> Statement:
        return read_statement(f"{self.heading}. {self.intro}")

    @cached_property
    def is_logged(self) -> bool:
        """It tells what was done. Notes that log the work differ in every line, and all of them hold."""
        return bool(
            _HAPPENED.search(_CODE.sub("", self.text)) or _BARE_PARTICIPLE.match(self.text) or len(self.markers) > 1
        )

    @cached_property
    def is_plain(self) -> bool:
        """It states one rule or fact."""
        words = self.statement.words
        return len(words) <= _LONGEST_PLAIN and len(self.statement.values) <= 3 and not self.is_logged

    @cached_property
    def label(self) -> Statement | None:
        """Of a line such as "Status: open". A version's label names a product, which is subject enough."""
        found = _LABEL.fullmatch(self.text)
        return read_statement(found[1]) if found and not _VERSION.match(found[2]) else None

    @cached_property
    def subject(self) -> str:
        """What it is about, which it may not say: its list's introduction, or for a label the nearest title."""
        leans = self.label or self.text[:4].lower() == "not "
        is_fragment = self.text[-1:].isalnum() and all(
            w.is_content and w.key not in _ORDERS for w in self.statement.words
        )
        if not leans and (_LABEL.fullmatch(self.text) or is_fragment):  # a version may be one part's
            return next((title for title in (self.intro, self.heading) if telling_words(title)), "")
        titles = (self.intro, self.heading, self.topic) if leans else (self.intro,)
        return next((title for title in titles if telling_words(title)), "")

    @cached_property
    def readings(self) -> tuple[str, ...]:
        """With its subject, and alone too unless that would say something else or nothing."""
        if not self.subject or len(self.subject.split()) > _LONGEST_SUBJECT:
            return (self.text,)
        opening = self.subject.rstrip(":：. ")
        is_unfinished = opening.rpartition(" ")[2].lower() in STOP_WORDS or _EXCLUDES.search(opening)
        is_bare = self.text[:4].lower() == "not " or (self.label and len(self.label.content) < 2)
        goes_on = is_unfinished and self.subject.endswith((":", "："))
        return (f"{opening} {self.text}",) if is_bare or goes_on else (self.text, f"{opening}: {self.text}")

    @cached_property
    def surroundings(self) -> frozenset[str]:
        """Its own words and those of all that it stands under."""
        return self.statement.content.union(*map(telling_words, (self.intro, self.heading, self.topic)))


def telling_words(title: str) -> frozenset[str]:
    return read_statement(title).content - _EMPTY_SUBJECTS


def sentences_in(text: str) -> list[str]:
    return [sentence for block in blocks_in(text) for sentence in _split(_plain(block.text))]


def claims_in(text: str, description: str = "", title: str = "") -> list[Claim]:
    """The first is the lead. A description counts if it is about the text, and not a mere label."""
    claims = list(islice((claim for block in blocks_in(text) for claim in _claims_of(block)), MOST))
    topic = f"{title.replace('_', ' ')} {description}".strip()[:LONGEST]
    if not telling_words(topic):
        topic = next((claim.text for claim in claims if not claim.label), "")
    claims = [
        replace(claim, role=claim.role if place else "lead", topic=topic * (topic != claim.text))
        for place, claim in enumerate(claims)
    ]
    summary = Claim(description[:LONGEST], "description" if claims else "lead")
    words = summary.statement.content if description else frozenset()
    if words and (not claims or (len(words) >= 4 and len(words & read_statement(text).content) >= len(words) / 2)):
        claims.insert(1, summary)
    return claims[:MOST]


def _claims_of(block: Block) -> list[Claim]:
    text, intro = _plain(block.text), _plain(block.intro)
    marked = _ROLE.match(text) or _ROLE.match(intro)
    role: Role = "body" if not marked else "why" if marked[1] else "how"
    intro = "".join(_split(_ROLE.sub("", intro, 1) if _ROLE.match(intro) else intro)[-1:])
    heading = _plain(" ".join(block.headings))[:LONGEST]
    sentences = _split(_ROLE.sub("", text, 1) if _ROLE.match(text) else text)
    return [Claim(sentence, role, "" if place else intro, heading) for place, sentence in enumerate(sentences)]


def is_brief(text: str, claims: Sequence[Claim]) -> bool:
    """Whether it makes one point, so that what disproves its first sentence disproves all of it."""
    return sum(claim.role in ("lead", "body") for claim in claims) <= _BRIEF_CLAIMS and len(text) <= _BRIEF_CHARACTERS


def _plain(text: str) -> str:
    """A link keeps its words. A [[link]] has none, only another note's name."""
    return _DECORATION.sub(r"\1", text)


def _split(block: str) -> list[str]:
    return [sentence[:LONGEST] for sentence in split_sentences(block) if re.search(r"\w", sentence)]
