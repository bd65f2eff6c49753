"""What a literal or a regular expression matches, a line at a time and in linear time."""

import re
from collections.abc import Iterator
from functools import cached_property, reduce
from operator import or_
from typing import Any, NamedTuple

import numpy as np

from pgrecall.base.redaction import REDACTED
from pgrecall.base.text import one_line, shorten, storable
from pgrecall.errors import UsageError

LONGEST_PATTERN = 4_000
_SHORTEST_NEEDLE = 2
_MOST_NEEDLES = 6
_OVERHEAD_BYTES = 600
_FILTER_SIZES = 9, 16
_MIXER = np.uint32(0x9E3779 << 8)
"""Its low byte of zeros makes the fourth byte overflow."""
_TOKEN = re.compile(
    r"\\Q.*?(?:\\E|$)|\\[pPx]\{[^}]*\}|\\[pP].|\\x..|\\[0-7]{1,3}|\\."
    r"|\[\^?\]?(?:\[:\^?[a-z]+:\]|\\.|[^\]])*\]|\{\d+(?:,\d*)?\}|.",
    re.DOTALL,
)
_IGNORES_CASE = re.compile(r"\(\?[msU]*i")
_LINE_ANCHORS = {r"\A": "^", r"\z": "$"}
_NOT_LINEAR = re.compile(r"\(\?<?[=!]|\\[1-9]")


class MatchingLine(NamedTuple):
    number: int
    text: str
    column: int
    """The characters before its first match."""


class FileText:
    """A file's lines, joined by line feeds, in UTF-8."""

    def __init__(self, data: bytes) -> None:
        self.data, self.redactions = data, data.count(REDACTED.encode())
        self.size = len(data) * 5 // 4 + _OVERHEAD_BYTES
        """In memory, with its trigrams."""

    @cached_property
    def trigrams(self) -> tuple[int, int]:
        """A Bloom filter and its size. It rules out most files for most needles, without reading them."""
        size = min(max(len(self.data).bit_length(), _FILTER_SIZES[0]), _FILTER_SIZES[1])
        return _trigram_bits(self.data, size), size


def _trigram_bits(data: bytes, size: int) -> int:
    """Of 2 ** size bits, one for each run of three bytes, in either case."""
    fours = np.ndarray((max(len(data) - 2, 0),), "<u4", data.lower() + b"\0", strides=(1,))
    bits = np.zeros(1 << size, bool)
    bits[fours * _MIXER >> 32 - size] = True
    return int.from_bytes(np.packbits(bits).tobytes())


class Pattern:
    def __init__(self, given: str, is_regex: bool = False, ignore_case: bool = False) -> None:
        _check(given, is_regex)
        self.ignores_case = ignore_case or bool(is_regex and _IGNORES_CASE.search(given))
        tokens = _TOKEN.findall(given) if is_regex else []
        literal = _as_literal(tokens) if is_regex else given
        # Python's engine is linear for a literal too, and counts without a call for each line.
        self._is_plain = literal is not None and (literal.isascii() or not ignore_case)
        if literal is not None and self._is_plain:
            self._engine: Any = re.compile(re.escape(self._folded(literal.encode())) + rb"[^\n]*")
        else:
            self._engine = _compile(given, tokens, ignore_case)
        self._required = [self._usable(runs) for runs in (_required_runs(tokens) if is_regex else [[given]])]
        is_worth_it = len(self._required) <= _MOST_NEEDLES and all(self._required)
        self.needles = tuple(runs[0] for runs in self._required) if is_worth_it else ()
        """Every match holds one of these, in lower case if case is ignored. Without any, a match could be anywhere."""
        self._filters: dict[int, list[tuple[list[bytes], int]]] = {}

    def may_match(self, text: FileText) -> bool:
        if not self.needles:
            return True
        held, size = text.trigrams
        if size not in self._filters:
            self._filters[size] = [
                (runs, reduce(or_, (_trigram_bits(run, size) for run in runs))) for runs in self._required
            ]
        for runs, wanted in self._filters[size]:
            if held & wanted == wanted and all(map(self._folded(text.data).__contains__, runs)):
                return True
        return False

    def count(self, text: bytes) -> int:
        """The lines that match."""
        if self._is_plain:
            return len(self._engine.findall(self._folded(text)))
        found = self._engine.finditer(text)
        # A match runs to its line's end, where an empty one may follow.
        return len(list(found) if self.needles else {match.span()[1] for match in found})

    def lines(self, text: bytes) -> Iterator[MatchingLine]:
        number, counted = 1, 0
        for start in self._starts(self._folded(text) if self._is_plain else text):
            number, counted = number + text.count(b"\n", counted, start), start
            first, last = text.rfind(b"\n", 0, start) + 1, text.find(b"\n", start)
            line = text[first : last if last >= 0 else None]
            yield MatchingLine(number, line.decode(), len(line[: start - first].decode(errors="ignore")))

    def _starts(self, text: bytes) -> Iterator[int]:
        search, position = self._engine.search, 0
        while found := search(text, position):
            yield (start := found.start())
            if not (position := text.find(b"\n", start) + 1):
                return

    def _folded(self, text: bytes) -> bytes:
        return text.lower() if self.ignores_case else text

    def _usable(self, runs: list[str]) -> list[bytes]:
        """The longest first."""
        # Only ASCII has the same lower case in Python, in Postgres and in RE2.
        parts = [part for run in runs for part in re.split(r"[^\0-\x7f]", run)] if self.ignores_case else runs
        encoded = sorted((self._folded(part.encode()) for part in parts), key=len, reverse=True)
        return [part for part in encoded[:_MOST_NEEDLES] if len(part) >= _SHORTEST_NEEDLE]


def _check(given: str, is_regex: bool) -> None:
    if not given:
        raise UsageError("The pattern is empty. Give some text to look for.")
    if len(given) > LONGEST_PATTERN:
        raise UsageError(f"The pattern is over {LONGEST_PATTERN:,} characters. Look for a part of it.")
    if "\n" in given or "\r" in given or (is_regex and r"\n" in _TOKEN.findall(given)):
        raise UsageError("Lines are matched one at a time, so a line break never matches. Look for one line.")
    if storable(given) != given:
        raise UsageError("The pattern has a NUL or a byte that is not UTF-8, as no indexed text has. Leave it out.")


def _compile(given: str, tokens: list[str], ignore_case: bool) -> Any:
    """Without tokens, it is a literal."""
    import re2

    options = re2.Options()
    options.case_sensitive, options.never_nl, options.never_capture = not ignore_case, True, True
    options.log_errors = False
    source = "".join(_LINE_ANCHORS.get(token, token) for token in tokens) if tokens else re2.escape(given)
    try:
        re2.compile(source.encode(), options)  # alone first, or `a)(b` would pass
        is_quoting = tokens and tokens[-1].startswith(r"\Q") and not tokens[-1].endswith(r"\E")
        closing = r"\E" if is_quoting else ""
        return re2.compile(f"(?m:{source}{closing}).*".encode(), options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace")
        way_out = "RE2 has no look-around or back-references: rewrite" if _NOT_LINEAR.search(reason) else "Correct"
        raise UsageError(
            f"Not a valid regular expression ({one_line(shorten(reason, 100))}). {way_out} it, or search literally."
        ) from None


def _character(token: str) -> str | None:
    """What a token matches, if that is just one character."""
    if len(token) == 1:
        return None if token in r"\.^$*+?()[|" else token
    is_escaped = len(token) == 2 and token[0] == "\\" and token[1].isascii() and not token[1].isalnum()
    return token[1] if is_escaped else None


def _as_literal(tokens: list[str]) -> str | None:
    characters = list(map(_character, tokens))
    return None if None in characters else "".join(filter(None, characters))


def _required_runs(tokens: list[str]) -> list[list[str]]:
    """For each outermost alternative, stretches of text that its every match holds. Groups are not looked into."""
    # A repeat after a bare flag or an empty quotation reaches back past it.
    if re.search(r"\\Q\\E|\(\?[-imsU]*\)[?*{]", "".join(tokens)):
        return [[""]]
    alternatives, depth = [[""]], 0
    for token in tokens:
        runs = alternatives[-1]
        depth += (token == "(") - (token == ")")
        if token == "|" and not depth:
            alternatives.append([""])
        elif not depth and (character := _character(token)):
            runs[-1] += character
        elif token[0] in "?*{" and runs[-1]:
            runs[-1:] = [runs[-1][:-1], ""]
        else:
            runs.append("")
    return alternatives
