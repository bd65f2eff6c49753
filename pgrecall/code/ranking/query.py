"""Reading a query: its kind, its weighted terms, and the names, paths, phrases and stack frames in it."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, TypeAlias

from pgrecall.base.text import storable
from pgrecall.code.results import LONGEST_QUERY
from pgrecall.search.terms import (
    LONGEST_WORD,
    STOP_WORDS,
    content_words,
    piece_terms,
    pieces,
    whole_term,
    word_terms,
    words,
)

Kind: TypeAlias = Literal["symbol", "question", "report", "issue"]
KINDS: tuple[Kind, ...] = ("symbol", "question", "report", "issue")
MOST_TERMS = 150
MOST_NAMES = 150
MOST_PHRASES = 5
LONGEST_QUESTION = 200
_LONGEST_TITLE = 300
_REPEATS_SATURATE_AT = 4
_SHORTEST_SENTENCE = 5

_SYMBOL = re.compile(r"`?[\w.:$#\\/>@-]+[?!]?(?:\(\))?`?")
_HIDDEN_COMMENT = re.compile(r"<!--.{0,2000}?-->", re.DOTALL)
_VERSION_LINE = re.compile(
    r"(?<=\n)[ *-]{0,20}+[\w.-]{1,40}+(?: [\w-]{1,20}+(?= *:))?[ :=@|]{1,60}+(?:v?\d+\.\d.{0,120}|None *)(?:\n|$)"
)
# Only a quote at the edge of a word opens or closes a phrase, so that one can hold `Error("text")`.
_PHRASE = re.compile(r'(?<!\S)["“]\s*+([^\n]+?)(?<!\\)["”](?=[,.?;:]?(?:\s|$))')
_IDENTIFIER = re.compile(r"\b[^\W\d]\w*")
_INNER_CAPITAL = re.compile(r"[a-z][A-Z]|[A-Z]{2}[a-z]{2}")
_QUALIFIED = re.compile(r"\b(\w++)(?:\.|::|#|->|\\)(?=([^\W\d]\w*))")
_PATH = re.compile(r"(?<![\w-])[\w-]++(?:(?:[./\\]|::)[\w-]++)+")
_PYTHON_FRAME = re.compile(r'File "([^"\n]{1,500})", line (\d{1,9})')
_OTHER_FRAME = re.compile(r"(?<![\w./\\-])([\w./\\-]{1,500}\.[A-Za-z]{1,6})(?::|:line |\(| on line )(\d{1,9})")
# "Tests for x" asks for tests; "how the runner retries a test" only hints at them, and may be about the runner.
_ASKS_FOR = {
    "test": r"\b(?:tests?|specs?|test ?cases?) (?:for|of|that|which|covering|about|on)\b|\btested\b"
    r"|\b(?:unit|integration|e2e|regression|which|we|by a)[ -]tests?\b|\btest (?:files?|cases?|coverage)\b"
    r"|^(?:tests?|specs?)\b|^(?!how\b).*\btests?\W*$|\btest_\w|(?-i:\bTest[A-Z_]|[a-z]Tests?\b)",
    "docs": r"\b(?:docs|documentation|documented|readme|changelog|release notes|guide|tutorial|faq|manual)\b",
    "example": r"\b(?:examples?|demos?|benchmarks?|tutorial|scripts?)\b",
    "config": r"\b(?:ya?ml|toml|ci|docker\w*|makefile|github actions?|workflows?|\w*lint\w*)\b"
    r"|\b(?:config\w*|settings) files?\b|(?-i:\.json)\b",
}
_HINTS_AT = {
    "test": r"\b(?:tests?|specs?|should)\b",
    "docs": r"\bhow (?:to|(?:do|can|should) (?:i|we|you|one|an?))\b|^who\b"
    r"|\b(?:licen[cs]e|contribut\w+|polic(?:y|ies)|install\w*|releas\w+|overview|requirements|supported)\b",
    "config": r"\b(?:versions?|dependencies|configured|enabled|disabled|turned o(?:n|ff)|publish\w*|releases?|coverage"
    r"|formatter|we|our|(?:this|the) (?:repo\w*|project)|(?:make|build|npm) (?:targets?|scripts?|commands?))\b",
    "manifest": r"\b(?:versions?|dependencies|depends? on|packages?|publish\w*)\b",
}
_BLAME = (
    r"n['’]t\b|\b(?:not|no longer|cannot|never|still|instead|twice|wrong\w*|incorrect\w*|unexpected\w*|missing"
    r"|broken|bug|regression|fix\w*|fail(?:s|ed|ing)?|crash\w*|hangs|leaks|breaks|raises|throws|panics|ignore[sd])\b"
)
# A topic has no finite verb, and a question opens with its question word. A report has one, or a word of blame.
_REPORTS = re.compile(
    r"^why\b|^(?!(?:how|wh\w+|is|are|do|does|can)\b)(?!.*\b(?:that|which|how)\b).*"
    rf"(?:{_BLAME}|\b(?:is|are|was|were|has|gets?|does|returns)\b)",
    re.IGNORECASE,
)
_BLAMES_SOURCE = re.compile(rf"(?!.*\b(?:tests?|specs?)\b).*(?:{_BLAME})", re.IGNORECASE)
"""A fault may speak of a version, a package or what should be, and yet lie in the source."""
_FIX = re.compile(r"^fix(?:e[sd])?(?:\(\w+\))?:? +(?=\w)", re.IGNORECASE)
_ASKS_FOR_VALUE = re.compile(
    r"\b(?:default|max(?:imum)?|min(?:imum)?|limit|how (?:many|much|long|often|big|large)|value of|version)\b",
    re.IGNORECASE,
)
_CONFIGURING = re.compile(r"\b(?:config(?:s|ur\w+)?|settings|set ?up|options)\b", re.IGNORECASE)
_HERE = re.compile(r"\b(?:this|the|our) (?:repo\w*|project|codebase)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Name:
    """A word that may be an identifier, as written."""

    text: str
    looks_like_code: bool
    is_capitalised: bool
    in_title: bool
    count: int


@dataclass(frozen=True)
class Query:
    text: str
    kind: Kind
    terms: dict[str, float]
    prose_terms: dict[str, float]
    """Of an issue's sentences, without its title, code and output."""
    title_terms: frozenset[str]
    """Of the first line."""
    title_pieces: frozenset[str]
    """Its words, unstemmed."""
    compounds: tuple[str, ...]
    """Neighbouring words of the title, joined: "query set" should find `QuerySet`."""
    whole_terms: frozenset[str]
    """The terms that stand for a whole identifier of several words."""
    names: tuple[Name, ...]
    qualified_names: tuple[str, ...]
    paths: tuple[str, ...]
    frames: tuple[tuple[str, int], ...]
    """The paths and lines of a stack trace, innermost first."""
    phrases: tuple[str, ...]
    asks_for: frozenset[str]
    """The roles of file, such as "test", that are wanted although they usually rank low."""
    hints_at: frozenset[str]
    asks_for_value: bool
    configured: frozenset[str]
    """The terms of the thing whose settings are asked for."""

    @property
    def is_broad(self) -> bool:
        """Several files may answer it, where a fault has one cause and a question of fact one answer."""
        return self.kind in ("symbol", "question") and not (self.asks_for or self.hints_at or self.asks_for_value)


def parse_query(given: str, kind: Kind | None = None) -> Query:
    text = storable(given).replace("\r\n", "\n").replace("\r", "\n").strip("\ufeff \t\n")
    if len(text) > LONGEST_QUERY:
        text = f"{text[: LONGEST_QUERY // 2]}\n{text[-LONGEST_QUERY // 2 :]}"
    is_quoted = bool(_PHRASE.fullmatch(text))
    if kind is None:
        is_long = (len(text) > LONGEST_QUESTION or "\n" in text) and not is_quoted
        kind = "issue" if is_long else "symbol" if text.isascii() and _SYMBOL.fullmatch(text) else "question"
    asks_for = _roles(_ASKS_FOR, text) if kind != "issue" else frozenset()
    hints_at = _roles(_HINTS_AT, text) if kind == "question" else frozenset()
    may_report = kind == "question" and not (asks_for or is_quoted) and (not hints_at or _BLAMES_SOURCE.match(text))
    if may_report and _REPORTS.search(text):
        kind, text, hints_at = "report", _FIX.sub("", text) or text, frozenset()
    if kind == "issue":
        # Issue templates leave their instructions in HTML comments, and ask for the versions of everything installed.
        text = _VERSION_LINE.sub("", _HIDDEN_COMMENT.sub("", text)).strip() or text
    title = text.partition("\n")[0][:_LONGEST_TITLE]

    every_word = words(text)
    stop = (
        STOP_WORDS if kind != "symbol" and any(word.lower() not in STOP_WORDS for word in every_word) else frozenset()
    )
    counts = _count_terms(every_word, stop)
    title_words = [word for word in words(title) if word.lower() not in stop]
    title_terms = frozenset(term for word in title_words for term in word_terms(word))
    kept = sorted(counts, key=lambda term: (term not in title_terms, -counts[term]))[:MOST_TERMS]
    joined = (whole_term(a + b) for a, b in pairwise(words(title)) if a.lower() not in stop and (a + b).isascii())

    return Query(
        text=text,
        kind=kind,
        terms={term: _saturated(counts[term]) for term in kept},
        prose_terms={term: _saturated(count) for term, count in _count_terms(_prose_words(text), stop).items()},
        title_terms=title_terms,
        title_pieces=frozenset(piece for word in title_words for piece in pieces(word)),
        compounds=tuple(term for term in dict.fromkeys(joined) if term not in counts),
        whole_terms=frozenset(word_terms(word)[-1] for word in title_words if len(piece_terms(word)) > 1),
        names=_names(text, len(title), kind),
        qualified_names=tuple(dict.fromkeys(f"{a}.{b}" for a, b in _QUALIFIED.findall(text)))[:MOST_NAMES],
        paths=tuple(dict.fromkeys(path[-500:] for path in _PATH.findall(text)))[:MOST_NAMES],
        frames=_frames(text),
        # In a pasted issue, quotes are just string literals.
        phrases=quoted_phrases(text) if kind != "issue" else (),
        asks_for=asks_for,
        hints_at=hints_at,
        asks_for_value=kind == "question" and bool(_ASKS_FOR_VALUE.search(text)),
        configured=_configured(text) if kind == "question" else frozenset(),
    )


def _configured(text: str) -> frozenset[str]:
    rest, cues = _CONFIGURING.subn(" ", _HERE.sub(" ", text))
    return subject_terms(rest) if cues else frozenset()


def subject_terms(text: str) -> frozenset[str]:
    return frozenset(term for word in content_words(text) for term in piece_terms(word))


def _count_terms(found: list[str], stop: frozenset[str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for word, count in Counter(word for word in found if word.lower() not in stop).items():
        for term in word_terms(word[: 5 * LONGEST_WORD]):
            counts[term] += count
    return counts


def _saturated(count: int) -> float:
    return count * _REPEATS_SATURATE_AT / (count + _REPEATS_SATURATE_AT - 1)


def _prose_words(text: str) -> list[str]:
    """Of the lines after the first that lie outside fences, and are long enough and rich in function words."""
    found = []
    for part in text.partition("\n")[2].split("```")[::2]:
        for line in part.split("\n"):
            spaced = line.lower().split()
            if len(spaced) >= _SHORTEST_SENTENCE and 5 * sum(map(STOP_WORDS.__contains__, spaced)) >= len(spaced):
                found += words(line)
    return found


def _roles(signs: dict[str, str], text: str) -> frozenset[str]:
    return frozenset(role for role, sign in signs.items() if re.search(sign, text, re.IGNORECASE))


def _names(text: str, title_length: int, kind: Kind) -> tuple[Name, ...]:
    counts: Counter[str] = Counter()
    code, capitalised, in_title = set(), set(), set()
    for match in _IDENTIFIER.finditer(text):
        word, start, end = match[0], match.start(), match.end()
        before, after = text[start - 1 : start] if start else "", text[end : end + 2]
        is_marked = before in ("`", ".", ":") or after[:1] in ("(", "`") or after == "::"
        is_qualifier = after[:1] == "." and after[1:].isalpha()
        if kind == "symbol" or is_marked or is_qualifier or "_" in word or _INNER_CAPITAL.search(word):
            code.add(word)
        elif word.lower() in STOP_WORDS:
            continue
        counts[word] += 1
        if start and word[0].isupper():
            capitalised.add(word)
        if start < title_length:
            in_title.add(word)
    names = [Name(word, word in code, word in capitalised, word in in_title, count) for word, count in counts.items()]
    names = [
        name for name in names if name.looks_like_code or name.is_capitalised or (name.in_title and kind == "issue")
    ]
    return tuple(sorted(names, key=lambda name: (not name.in_title, not name.looks_like_code))[:MOST_NAMES])


def quoted_phrases(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(phrase.replace('\\"', '"') for phrase in _PHRASE.findall(text)))[:MOST_PHRASES]


def _frames(text: str) -> tuple[tuple[str, int], ...]:
    # Python prints the innermost frame last; most other languages print it first.
    frames = [*reversed(_PYTHON_FRAME.findall(text)), *_OTHER_FRAME.findall(text)]
    return tuple(dict.fromkeys((path, int(line)) for path, line in frames))[:MOST_NAMES]
