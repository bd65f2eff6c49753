"""Cutting a file into overlapping windows, and writing each one's card: a few words that stand for it.

The local model is too slow, and reads too little, to be given the window. A file's first window is mostly licence and
imports, so its card describes the whole file.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from sys import intern

from pgrecall.base.text import split_sentences
from pgrecall.code.fields import WINDOW_LINES, WINDOW_STRIDE
from pgrecall.code.symbols import VALUE_KINDS, Symbol
from pgrecall.search.terms import STOP_WORDS, Memo, pieces, words

LONGEST_CARD = 400
_KEYWORDS = STOP_WORDS | frozenset(
    """self return def class function const let var else import public private static void int true false none null new
    end string str pub mut val fun local nil try catch final override internal func struct char type""".split()  # noqa: SIM905
)


@dataclass(frozen=True, slots=True)
class Window:
    start_line: int
    end_line: int
    text: str


def cut_windows(text: str) -> list[Window]:
    if not text.strip():
        return []
    # Not splitlines(): editors don't start a line at a form feed or U+2028.
    lines = text.removesuffix("\n").split("\n")
    starts = range(0, max(len(lines) - (WINDOW_LINES - WINDOW_STRIDE), 1), WINDOW_STRIDE)
    return [
        Window(start + 1, min(start + WINDOW_LINES, len(lines)), "\n".join(lines[start : start + WINDOW_LINES]))
        for start in starts
    ]


FILE_WORDS, FILE_SENTENCE, FILE_FILL = 32, 25, 24
WINDOW_WORDS, WINDOW_SENTENCE = 18, 14


def write_cards(windows: Sequence[Window], symbols: Sequence[Symbol], description: str) -> list[str]:
    if not windows:
        return []
    largest_first = sorted(symbols, key=lambda symbol: symbol.start_line - symbol.end_line)
    overlapping: list[list[Symbol]] = [[] for _ in windows]
    stride = windows[1].start_line - 1 if len(windows) > 1 else windows[0].end_line
    for symbol in largest_first:
        for number in range(max((symbol.start_line - 1) // stride - 1, 0), (symbol.end_line - 1) // stride + 1):
            if number < len(windows) and symbol.start_line <= windows[number].end_line:
                overlapping[number].append(symbol)
    cards = [_file_card(windows[0], largest_first, description), *map(_window_card, windows[1:], overlapping[1:])]
    return [" ".join(card)[:LONGEST_CARD] for card in cards]


def _file_card(first: Window, symbols: Sequence[Symbol], description: str) -> list[str]:
    symbols = [symbol for symbol in symbols if symbol.kind not in VALUE_KINDS] or symbols
    about = _first_sentence([description, *(symbol.doc for symbol in symbols[:3])], FILE_SENTENCE)
    return _filled([*about, *_name_words(symbols[:200], FILE_WORDS)][:FILE_WORDS], first, FILE_FILL)


def _window_card(window: Window, symbols: Sequence[Symbol]) -> list[str]:
    about = _first_sentence((s.doc for s in symbols if s.start_line >= window.start_line), WINDOW_SENTENCE)
    return _filled([*_name_words(symbols, WINDOW_WORDS - len(about)), *about], window, WINDOW_WORDS)


def _first_sentence(texts: Iterable[str], limit: int) -> list[str]:
    return "".join(split_sentences(next(filter(None, texts), ""))[:1]).split()[:limit]


def _name_words(symbols: Sequence[Symbol], most: int) -> list[str]:
    found: dict[str, None] = {}
    for symbol in symbols:
        found.update(dict.fromkeys(chain.from_iterable(map(pieces, words(symbol.name)))))
        if len(found) >= most:
            break
    return [*found][:most]


def _filled(card: list[str], window: Window, length: int) -> list[str]:
    """The card, made up to `length` with the window's commonest words."""
    if len(card) >= length:
        return card
    counts = Counter(chain.from_iterable(map(_topic_words.__getitem__, words(window.text))))
    commonest = sorted(counts, key=counts.__getitem__, reverse=True)[: length + len(card)]
    return [*card, *(word for word in commonest if word not in card)][:length]


@Memo
def _topic_words(word: str) -> tuple[str, ...]:
    long_enough = 3 if word.isascii() else 2
    return tuple([intern(p) for p in pieces(word) if len(p) >= long_enough and p.isalpha() and p not in _KEYWORDS])
