"""Making other people's text safe to store and print, and fitting replies to a budget."""

import re
from collections.abc import Callable, Iterable
from functools import cache, partial

CHARACTERS_PER_TOKEN = 4
MIN_TOKENS, MAX_TOKENS = 100, 20_000


def _pattern(text: str, flags: int = 0) -> Callable[[], re.Pattern[str]]:
    """Every command imports this module, and compiling them all would be a tenth of a search's time."""
    return cache(partial(re.compile, text, flags))


_UNSTORABLE = _pattern("[\0\ud800-\udfff]")
_CONTROLS = "\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
"""With those that reorder the text around them."""
_UNSAFE_IN_TEXT = _pattern(f"[{_CONTROLS}]")
_UNSAFE_IN_LINE = _pattern(f"[{_CONTROLS}\t\n]")
# Joiners and direction marks belong in emoji and in some scripts, but next to ASCII alone they only hide something.
_INVISIBLE = _pattern(
    "[\u200b\u2060-\u2064\ufeff\U000e0000-\U000e007f]|(?<![^\0-\x7f])[\xad\u034f\u200c-\u200f\ufe00-\ufe0e]+(?![^\0-\x7f])"
)
_TAG_START = _pattern(
    r"[<\uff1c\ufe64](?=(?P<lead>\s*+/?\s*+\|?)(?P<name>[A-Za-z]\w*+(?:[:-]\w++)*+)(?:(?P<end>\s*+[/|]?[>\uff1e\ufe65])|\s|$))"
)
_FRAMING_WORDS = _pattern(
    r"(?:^|[-_:])(?:pgrecall|system|user|human|assistant|developer|admin|instructions?|important|reminder|prompt"
    r"|context|memory|function|tool|invoke|thinking|im|inst|sys|endoftext)(?:$|[-_:])",
    re.IGNORECASE,
)
_ABBREVIATIONS = "".join(rf"(?<!\b{re.escape(word)}\.)" for word in ("e.g", "i.e", "vs", "cf", "approx"))
# Not after the dot of `git add .`, nor inside "call save! in jobs".
_SENTENCE_END = _pattern(rf"(?<=\S\.){_ABBREVIATIONS}\s+|(?<=\S[!?])\s+(?![\sa-z])|(?<=[。！？])")


def storable(text: str) -> str:
    """Without the characters that Postgres text can't hold."""
    return _UNSTORABLE().sub(" ", text)


def composed(text: str) -> str:
    """`é` may be one character or two, on disk as when typed. Compare names in this form."""
    if text.isascii():
        return text
    from unicodedata import normalize

    return normalize("NFC", text)


def is_plain(text: str) -> bool:
    return not _UNSAFE_IN_LINE().search(text)


def _escape(match: re.Match[str]) -> str:
    return ascii(match[0])[1:-1]


def printable(text: str) -> str:
    """With terminal escapes and other control characters spelled out."""
    return _UNSAFE_IN_TEXT().sub(_escape, text)


def one_line(text: str) -> str:
    """For names and paths, where a line break could pass for the start of another entry."""
    return _UNSAFE_IN_LINE().sub(_escape, text)


def inert(text: str) -> str:
    """Recalled text for a model: printable, with nothing hidden, and with no tag that could pass for its host's."""
    return _TAG_START().sub(_defuse, _INVISIBLE().sub(_escape, printable(text)))


def inert_line(text: str) -> str:
    return inert(one_line(text))


def _defuse(tag: re.Match[str]) -> str:
    """Hosts name their tags for a role, or in several words. `List<int>`, `a < b`, `<div>` and `<Button>` stay."""
    name, is_framing = tag["name"], _FRAMING_WORDS().search(tag["name"])
    follows_a_word = tag.string[tag.start() - 1 : tag.start()].isalnum()
    if "/" not in tag["lead"] and (tag["lead"].isspace() or follows_a_word):  # a comparison or a type argument?
        is_tag = is_framing and (re.search("-[A-Za-z]", name) or (tag["end"] and not name.istitle()))
    else:
        is_tag = is_framing or re.search("[-_:][A-Za-z]", name)
    return "‹" if is_tag else tag[0]


def shell_word(text: str) -> str:
    import shlex

    return shlex.quote(text)


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def split_sentences(paragraph: str) -> list[str]:
    return [sentence for part in _SENTENCE_END().split(paragraph) if (sentence := part.strip())]


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def cost(text: str) -> int:
    """Budgeted characters. Text outside ASCII takes more tokens a character, as it takes more bytes."""
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def total_cost(lines: Iterable[str]) -> int:
    return sum(cost(line) + 1 for line in lines)


def clip(text: str, budget: int) -> str:
    """Like `shorten`, but by cost."""
    if cost(text) <= budget:
        return text
    return text.encode(errors="replace")[: max(budget - 3, 0)].decode(errors="ignore") + "…"


def fit_lines(lines: list[str], budget: int, more: str, total: int = 0) -> list[str]:
    """As many leading lines as fit, then `more`, formatted with how many are left out of `lines` or of `total`."""
    if total_cost(lines) <= budget and total <= len(lines):
        return lines
    room = budget - cost(more) - 10
    kept = []
    for line in lines:
        room -= cost(line) + 1
        if room < 0:
            break
        kept.append(line)
    return [*kept, more.format(f"{max(total, len(lines)) - len(kept):,}")]


def budget_for(max_tokens: int) -> int:
    return max_tokens * CHARACTERS_PER_TOKEN


def framing(subject: str, notes: Iterable[str], budget: int) -> list[str]:
    """A reply's first lines: what it is about, then its notes. They take at most half of the budget."""
    lines = [clip(inert_line(f"[{subject}]"), budget // 6)]
    noted = [clip(inert_line(f"Note: {note}"), budget // 4) for note in dict.fromkeys(notes)]
    return lines + fit_lines(noted, budget // 3, "… {} more notes")
