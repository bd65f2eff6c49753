"""Secrets that their own format gives away: providers' tokens and private keys."""

import re
import string
from collections.abc import Iterator

from .cues import Cue
from .labels import Span

# Provider tokens are long unbroken words, so only those are searched.
_WORD_MASK = bytes(ord("x" if chr(n) in string.ascii_letters + string.digits + "_-" else " ") for n in range(256))
_LONG_WORD = b"x" * 20
# Most long words are names, which it is quicker to rule out than to search.
_IDENTIFIER = re.compile(
    rb"(?:[A-Z]?[a-z]{1,15}+\d?[_-]|[A-Z]?[a-z]{3,15}+(?![a-z])|[_-])++[a-z]{0,2}|[A-Z]++_[A-Z_]++"
)
_PROVIDER_FORMATS = (
    r"(?:AKIA|ASIA)[A-Z0-9]{16}\b"
    r"|gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,}|gl(?:pat|rt|dt|ptt)-[\w-]{20,}"
    r"|[sr]k_(?:live|test)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9]{24,}"
    r"|sk-(?:ant|proj|svcacct|admin|or)-[\w-]{20,}|sk-[A-Za-z0-9]{20,}"
    r"|(?:xox[abeprs]|xapp)-\d[\w-]{10,}|AIza[\w-]{35}|GOCSPX-[\w-]{24,}"
    r"|(?:hf|npm|gsk|r8|sbp|lin_api|dop_v1|shpat|shpss|ntn)_[A-Za-z0-9]{30,}|(?:xai|pplx)-[A-Za-z0-9]{40,}"
    r"|sb_secret_[\w-]{20,}|pypi-AgE[\w-]{40,}|dckr_pat_[\w-]{20,}|dapi[0-9a-f]{32}|AGE-SECRET-KEY-1[A-Z0-9]{50,}"
)
_PROVIDER_TOKEN = re.compile(rf"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%3D))(?:{_PROVIDER_FORMATS})", re.ASCII)
# These are several words, at least one of them long.
_PUNCTUATED_TOKEN = re.compile(
    r"(eyJ(?:(?<![\w-]eyJ)|(?<=\\[nrt]eyJ))[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*)|(SG\.[\w-]{22}\.[\w-]{43})|(ya29\.[\w-]{30,})"
    r"|/services/T[A-Z0-9]{6,12}/B[A-Z0-9]{6,12}/(\w{20,})|/bot\d{6,12}:([\w-]{30,})",
    re.ASCII,
)
# Cut to eight characters after a prefix, since RE2 has a state for each one that it counts.
_TOKEN_CUE = Cue(re.sub(r"\{\d+,?\}(?:\\b)?", "{8}", _PROVIDER_FORMATS) + r"|eyJ|SG\.|ya29\.|/services/T|/bot\d")
_KEY_CUE = Cue("PRIVATE KEY")
_LONGEST_LEAD = 42
_UNBROKEN = re.compile(r"[\w.-]*+", re.ASCII)

_KEY_HEADER = re.compile(r"BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)? ?-{4,5}")
# Between two lines of a key there may be armour headers, or the syntax of the string or comment that holds it.
_KEY_LINE = re.compile(
    r"(?:\s{1,200}|\\{1,4}[rn]?|[\"'`,;#*>.)]|(?:\+|//)(?=[\s\"'])|[bru](?=[\"'])|[\w.]{1,30}\("
    r"|[A-Z][\w-]{2,20}: [^\n\\\"']{0,80}){0,30}+([A-Za-z0-9+/=]++)"
)


def secrets(text: str, narrow: bytes, cues: set[Cue]) -> Iterator[Span]:
    if _TOKEN_CUE in cues:
        yield from _tokens(text, narrow)
    if _KEY_CUE in cues:
        yield from _private_keys(text)


def _tokens(text: str, narrow: bytes) -> Iterator[Span]:
    mask, end, searched = narrow.translate(_WORD_MASK) + b" ", 0, 0
    while (start := mask.find(_LONG_WORD, end)) >= 0:
        end = mask.index(b" ", start)
        if _IDENTIFIER.fullmatch(narrow, start, end):
            continue
        yield from (match.span() for match in _PROVIDER_TOKEN.finditer(text, start, end))
        is_joined = narrow[start - 1 : start] in (b".", b"/", b":") or narrow[end : end + 1] == b"."
        if is_joined and start >= searched and (rest := _UNBROKEN.match(text, end)):
            tokens = _PUNCTUATED_TOKEN.finditer(text, max(searched, start - _LONGEST_LEAD), searched := rest.end())
            yield from (token.span(token.lastindex or 0) for token in tokens)


def _private_keys(text: str) -> Iterator[Span]:
    """Each line of a key by itself, which keeps the quotes of a key that is split over several strings."""
    position = 0
    while header := _KEY_HEADER.search(text, position):
        position = header.end()
        while line := _KEY_LINE.match(text, position):
            is_last = position > header.end() and "--END " in text[line.end() : line.end() + 100]
            if len(line[1]) < 16 and not is_last:
                break
            yield line.span(1)
            position = line.end()
