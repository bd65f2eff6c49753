"""Whether one text provably says nothing that another doesn't, which is the only ground for keeping just one of them.

Texts are compared as typed, from space to space. What may differ is listed here. All else counts, since an unknown
sign or word may be a negation.
"""

import re
import unicodedata
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple

from pgrecall.search.terms import STOP_WORDS
from pgrecall.statements.words import ARTICLES, NEGATORS, without_contractions, word_set

_CHUNK = re.compile(r"""(?:```.*?```|`[^`\n]*`|"[^"\n]*"|(?<!\w)'[^'\n]*'(?!\w)|\S)+|(?<=\n)[ \t]+(?=\S)""", re.DOTALL)
_CODE_SPAN = re.compile(r"`([^`\n]+)`")
_PAUSE = re.compile(r"(?<=[^.,;:!?/\\])[.,;:!。，；：！]$")
_PLAIN_WORD = re.compile(r"(?![a-z]+[A-Z])[^\W_]+(?:-[^\W_]+)*")
_PROSE_WORD = re.compile(r"[^\W\d_]+(?:['-][^\W\d_]+)*")
_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")
_FILLERS = word_set("always ever really actually basically simply definitely certainly generally also very quite our")
_OPENING_FILLERS = word_set("we just")
_PREAMBLE = re.compile(
    r"(?:(?:note|remember)(?: that|:)|(?:remember|make sure|be sure) to|actually,|basically,|also,) (?=\w)", re.I
)
_STRESSED = NEGATORS | word_set("always must only do")
"""Their capitals are emphasis."""
_IDLE_LINKS = {("all", "of"), ("both", "of"), ("ensure", "that"), ("sure", "that")}
_IMPLYING_CHANGES = word_set("commit committing push pushing merge merging")


class _Token(NamedTuple):
    text: str
    is_code: bool = False
    pauses: bool = False
    """A comma, a full stop or the like followed it."""

    @property
    def word(self) -> str:
        """Empty for code, and for capitals that may be a name: `US`, plan `A`."""
        lower = self.text.lower()
        return "" if self.is_code or (self.text.isupper() and lower not in _STRESSED) else lower


_EDGE = _Token("", pauses=True)


def repeats(text: str, kept: str) -> bool:
    """Whether it differs from `kept` only in fillers, contractions, pauses and capitals that mean nothing."""
    if sameness_key(text) != sameness_key(kept):
        return False
    ours, theirs = _essentials(text), _essentials(kept)
    pauses = [{place for place, token in enumerate(tokens[:-1]) if token.pauses} for tokens in (ours, theirs)]
    if not (pauses[0] <= pauses[1] or pauses[1] <= pauses[0]):  # a comma that has moved is not one that is left out
        return False
    return all(
        one.text == other.text or _is_same_word(one, other, previous, text, kept)
        for previous, one, other in zip((_EDGE, *ours), ours, theirs, strict=False)
    )


def restates(text: str, kept: str) -> bool:
    """It repeats `kept` word for word, so that even its fillers are the same."""
    return restatement_digest(text) == restatement_digest(kept) and repeats(text, kept)


@lru_cache(maxsize=4_096)
def sameness_key(text: str) -> tuple[str, ...]:
    """Equal for any two texts of which one repeats the other."""
    return tuple(token.text.lower() for token in _essentials(text))


def restatement_digest(text: str) -> str:
    """What finds the stored memories that a text may restate. Only `restates` tells: 10 Mb and 10 MB share a digest.

    It is stored with each memory, and so must not change.
    """
    kept = []
    for position, chunk in enumerate(without_contractions(unicodedata.normalize("NFKC", text)).split()):
        token = chunk.lstrip("\"'`“‘(").rstrip("\"'`”).,;:!?。") or chunk
        if token.lower() not in ARTICLES or (token == "A" and position):
            kept.append(token.casefold() if _PLAIN_WORD.fullmatch(token) else token)
    return blake2b((" ".join(kept) or text).encode(errors="replace"), digest_size=16).hexdigest()


def _is_same_word(one: _Token, other: _Token, previous: _Token, text: str, kept: str) -> bool:
    """Of two that differ in case."""
    if one.is_code or other.is_code or not (_PLAIN_WORD.fullmatch(one.text) and _PLAIN_WORD.fullmatch(other.text)):
        return False
    if one.word in _STRESSED or _is_retyped(text, kept):
        return True
    may_be_unit = any(map(str.isdigit, one.text + ("" if previous.pauses else previous.text[-1:])))
    if may_be_unit or (len(one.text) < 3 and not (one.word in STOP_WORDS and other.word in STOP_WORDS)):
        return False
    return _is_retyped(kept, text) or all(token.text in _usual_spellings(one.text) for token in (one, other))


def _usual_spellings(word: str) -> tuple[str, ...]:
    return word.lower(), word.capitalize(), word.title()


def _is_retyped(text: str, original: str) -> bool:
    """Who drops even the opening capital means nothing by lower case."""
    return text.islower() and original.lstrip()[:1].isupper()


@lru_cache(maxsize=4_096)
def _essentials(text: str) -> tuple[_Token, ...]:
    tokens = _tokens(text)
    kept: list[_Token] = []
    for previous, token, following in zip([_EDGE, *tokens], tokens, [*tokens[1:], _EDGE], strict=False):
        if _is_filler(previous, token, following):
            if token.pauses and kept:
                kept[-1] = kept[-1]._replace(pauses=True)
        elif token.word == "not" and previous.word == "do" and not previous.pauses:
            kept[-1] = token._replace(text="never")
        else:
            kept.append(token._replace(text="each") if token.word == "every" else token)
    return tuple(kept or tokens)


def _is_filler(previous: _Token, token: _Token, following: _Token) -> bool:
    word = "a" if token.text == "A" and previous.pauses else token.word
    if word == "please" or (word == "changes" and previous.word in _IMPLYING_CHANGES):
        return token.pauses or following is _EDGE or (word == "please" and previous.pauses)
    # A filler leans on the next word. Without one it is a value ("set it to always"), or another language's.
    if token.pauses or not (following.is_code or following.text[:1].isalnum()):
        return False
    if word in ARTICLES:
        return word == "the" or not (following.word in STOP_WORDS or following.word in ("few", "little"))
    if (previous.word, word) in _IDLE_LINKS and not previous.pauses:
        return following.word in ("the", "our")
    if word in _OPENING_FILLERS:
        is_opening = previous.pauses or previous.word in ("we", "please")
        return is_opening and (word == "we" or (following.word.isalpha() and following.word not in STOP_WORDS))
    # "Not always" is not "not", and neither is "almost always" "almost".
    return word in _FILLERS and (word in ("ever", "our") or previous.word not in NEGATORS | {"almost", "nearly"})


def _tokens(text: str) -> list[_Token]:
    text = unicodedata.normalize("NFC", text).strip()
    chunks = _CHUNK.findall(text[preamble.end() :] if (preamble := _PREAMBLE.match(text)) else text)
    tokens = []
    for chunk, following in zip(chunks, [*chunks[1:], ""], strict=False):
        pauses = _ends_in_pause(chunk, following)
        bare = chunk[:-1] if pauses else chunk
        if span := _CODE_SPAN.fullmatch(bare):
            parts = [_Token(part, is_code=True) for part in span[1].split(" ")]
        elif _PROSE_WORD.fullmatch(straight := bare.translate(_STRAIGHT_QUOTES)):
            parts = [*map(_Token, without_contractions(straight).split())]
        else:
            parts = [_Token(bare)]
        tokens += [*parts[:-1], parts[-1]._replace(pauses=pauses)]
    return tokens


def _ends_in_pause(chunk: str, following: str) -> bool:
    """Rather than in a sign, as `save!` in "call save! first" does, or `x;` at the very end."""
    if not _PAUSE.search(chunk) or chunk[:-1].lower() in ("no", "not"):  # "No, retry" is not "No retry"
        return False
    if chunk[-1] == "!":
        return not following[:1].islower() and (chunk[:-1].isalnum() or chunk[-2] == "`")
    return bool(following) or chunk[-1] in ".。！"
