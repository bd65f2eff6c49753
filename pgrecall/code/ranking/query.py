"""Reading a query: its kind, its weighted terms, and the names, paths, phrases and stack frames in it."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, TypeAlias

from pgrecall.base.text import storable
from pgrecall.code.results import LONGEST_QUERY
from pgrecall.search.terms import LONGEST_WORD, STOP_WORDS, piece_terms, pieces, whole_term, word_terms, words

Kind: TypeAlias = Literal["symbol", "question", "issue"]
KINDS: tuple[Kind, ...] = ("symbol", "question", "issue")
MOST_TERMS = 150
MOST_NAMES = 150
MOST_PHRASES = 5
LONGEST_QUESTION = 200
_LONGEST_TITLE = 300
_REPEATS_SATURATE_AT = 4

_SYMBOL = re.compile(r"`?[\w.:$#\\/>@-]+[?!]?(?:\(\))?`?")
_HIDDEN_COMMENT = re.compile(r"<!--.{0,2000}?-->", re.DOTALL)
# Only a quote at the edge of a word opens or closes a phrase, so that one can hold `Error("text")`.
_PHRASE = re.compile(r'(?<!\S)["“]\s*+([^\n]+?)(?<!\\)["”](?=[,.?;:]?(?:\s|$))')
_IDENTIFIER = re.compile(r"\b[^\W\d]\w*")
_INNER_CAPITAL = re.compile(r"[a-z][A-Z]|[A-Z]{2}[a-z]{2}")
_QUALIFIED = re.compile(r"\b(\w++)(?:\.|::|#|->|\\)(?=([^\W\d]\w*))")
_PATH = re.compile(r"(?<![\w-])[\w-]++(?:(?:[./\\]|::)[\w-]++)+")
_PYTHON_FRAME = re.compile(r'File "([^"\n]{1,500})", line (\d{1,9})')
_OTHER_FRAME = re.compile(r"(?<![\w./\\-])([\w./\\-]{1,500}\.[A-Za-z]{1,6})(?::|:line |\(| on line )(\d{1,9})")
# "Tests for x" asks for tests; "how the runner retries a test" is about code that deals with them.
_ASKS_FOR = {
    "test": re.compile(
        r"\b(?:tests?|specs?|test ?cases?) (?:for|of|that|which|covering|about|on)\b|\btested\b"
        r"|\b(?:unit|integration|e2e|regression)[ -]tests?\b|\btest (?:files?|cases?|coverage)\b"
        r"|^tests\b|\btests\W*$|\btest_\w|(?-i:\bTest[A-Z_]|[a-z]Tests?\b)",
        re.IGNORECASE,
    ),
    "docs": re.compile(r"\b(?:docs|documentation|documented|readme|changelog|release notes|guide|tutorial)\b", re.I),
    "example": re.compile(r"\b(?:examples?|demos?|benchmarks?|tutorial|scripts?)\b", re.IGNORECASE),
    "config": re.compile(
        r"\b(?:ya?ml|toml|ci|dockerfile|docker-compose|github actions?|(?:config\w*|settings) files?)\b|\.json\b", re.I
    ),
}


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


def parse_query(given: str, kind: Kind | None = None) -> Query:
    text = storable(given).replace("\r\n", "\n").replace("\r", "\n").strip("\ufeff \t\n")
    if len(text) > LONGEST_QUERY:
        text = f"{text[: LONGEST_QUERY // 2]}\n{text[-LONGEST_QUERY // 2 :]}"
    is_quoted = bool(_PHRASE.fullmatch(text))
    if kind is None:
        is_long = (len(text) > LONGEST_QUESTION or "\n" in text) and not is_quoted
        kind = "issue" if is_long else "symbol" if text.isascii() and _SYMBOL.fullmatch(text) else "question"
    if kind == "issue":
        # Issue templates leave their instructions in HTML comments.
        text = _HIDDEN_COMMENT.sub("", text).strip() or text
    title = text.partition("\n")[0][:_LONGEST_TITLE]

    every_word = words(text)
    stop = (
        STOP_WORDS if kind != "symbol" and any(word.lower() not in STOP_WORDS for word in every_word) else frozenset()
    )
    word_counts = Counter(word for word in every_word if word.lower() not in stop)
    counts: Counter[str] = Counter()
    for word, count in word_counts.items():
        for term in word_terms(word[: 5 * LONGEST_WORD]):
            counts[term] += count
    title_words = [word for word in words(title) if word.lower() not in stop]
    title_terms = frozenset(term for word in title_words for term in word_terms(word))
    kept = sorted(counts, key=lambda term: (term not in title_terms, -counts[term]))[:MOST_TERMS]
    joined = (whole_term(a + b) for a, b in pairwise(words(title)) if a.lower() not in stop and (a + b).isascii())

    return Query(
        text=text,
        kind=kind,
        terms={term: counts[term] * _REPEATS_SATURATE_AT / (counts[term] + _REPEATS_SATURATE_AT - 1) for term in kept},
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
        asks_for=frozenset(role for role, sign in _ASKS_FOR.items() if kind != "issue" and sign.search(text)),
    )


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
    return tuple(sorted(names, key=lambda name: (not name.in_title, not name.looks_like_code))[:MOST_NAMES])


def quoted_phrases(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(phrase.replace('\\"', '"') for phrase in _PHRASE.findall(text)))[:MOST_PHRASES]


def _frames(text: str) -> tuple[tuple[str, int], ...]:
    # Python prints the innermost frame last; most other languages print it first.
    frames = [*reversed(_PYTHON_FRAME.findall(text)), *_OTHER_FRAME.findall(text)]
    return tuple(dict.fromkeys((path, int(line)) for path, line in frames))[:MOST_NAMES]
