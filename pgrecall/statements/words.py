"""A memory's text as words that can be compared: which are negated, which are values or names, which carry meaning."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property, lru_cache

from pgrecall.search.terms import STOP_WORDS, stem

COMPARED_CHARACTERS = 2_000

_CJK = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af"
_LETTER = rf"[^\W{_CJK}]"
_TOKEN = re.compile(
    rf"[{_CJK}]|(?:(?<!\S)-{{1,2}})?{_LETTER}+(?:(?:\.|(?<=\d)[:,](?=\d)){_LETTER}+)*[+#]*|[<>!=]=|[<>=]"
    r"|[.,;:!?](?!\w)|[\n。、—(]"
)
_CONTRACTIONS = [
    (re.compile(pattern, re.IGNORECASE), expansion)
    for pattern, expansion in {
        r"\bcan(?:'t|not)\b": "can not",
        r"\bwon't\b": "will not",
        r"n't\b": " not",
        r"\b(it|that|this|there|here|he|she|what|who|(?:some|every|no)thing)'s\b": r"\1 is",
        r"'re\b": " are",
        r"'m\b": " am",
        r"'ve\b": " have",
        r"'ll\b": " will",
    }.items()
]
_CODE_NAME = re.compile(r"[a-z][A-Z]|\w[_.][A-Za-z]|^[A-Z]{2}|\w[+#]|^-+[A-Za-z]")


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def stem_set(text: str) -> frozenset[str]:
    return frozenset(map(stem, text.split()))


_NUMBERS = word_set("one two three four five six seven eight nine ten eleven twelve twenty hundred thousand million")
ARTICLES = word_set("a an the")
_FILLERS = ARTICLES | word_set("do does did always ever please longer anymore really")
NEGATORS = word_set("not no never without nor neither none nothing nobody dont avoid 不 没 别 勿 禁")
_CLAUSE_ENDS = word_set(". , ; : ! ? 。 、 — ( but because unless so") | {"\n"}
_UNSPOKEN_ENDS = _CLAUSE_ENDS - {":", "unless"}
_CEASING = word_set("stop stopped quit")
_ASIDE = re.compile(
    r"\s(?:because|since|due to|so)\s|[.;!]\s|\n|\s[(—–-]|,\s(?!except|unless|only|if|when|for|in|on|and|or|not)", re.I
)
_NOT_WITHOUT = re.compile(r"\b(?:never|not|no|avoid)\b((?:(?! but | and )[^,.;:!?\n]){1,200}?) without\b", re.I)
_WITHOUT_NOT = re.compile(r"^without\b([^,.;\n]{1,200}),(?: (?:we|you|do))* (?:never|not|no)\b([^,.;\n]*)", re.I)
_NOT_FORGETTING = re.compile(r"\b(?:never|do not|dont|not) (?:ever )?(?:forget|neglect|omit) to\b", re.I)
_OPENS_WITH_CONDITION = re.compile(r"\W*(?:if|when|unless|for|in|on|before|after|during|while|to)\b", re.I)
_DECISIVE = word_set("before after up down out off over under more most only some same other or if unless until")
"""Function words that a search can ignore, but a comparison can't."""


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    """In lower case."""
    key: str
    is_negated: bool
    is_value: bool
    is_name: bool
    is_content: bool
    article: str
    """The one just before it, if any."""


@dataclass(frozen=True, eq=False)
class Statement:
    words: tuple[Word, ...]
    """Without articles, negators and punctuation other than the colon."""
    negations: int

    @cached_property
    def keys(self) -> list[str]:
        return [word.key for word in self.words]

    @cached_property
    def content(self) -> frozenset[str]:
        return frozenset(word.key for word in self.words if word.is_content)

    @cached_property
    def affirmed(self) -> frozenset[str]:
        return frozenset(word.key for word in self.words if word.is_content and not word.is_negated)

    @cached_property
    def values(self) -> list[str]:
        return [word.key for word in self.words if word.is_value]

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(word.key for word in self.words if word.is_name)


def without_contractions(text: str) -> str:
    text = text.replace("’", "'")
    if "'" in text or "cannot" in text.lower():
        for pattern, expansion in _CONTRACTIONS:
            text = pattern.sub(expansion, text)
    return text


@lru_cache(maxsize=4_096)
def read_statement(text: str) -> Statement:
    spelled = without_contractions(unicodedata.normalize("NFKC", text[:COMPARED_CHARACTERS]))
    tokens = _TOKEN.findall(_as_requirements(spelled))
    # In a headline, capitals mark nothing.
    is_headline = sum(token[0].isupper() for token in tokens) > 0.7 * len(tokens) > 2
    words, negations, is_negated, is_first = [], 0, False, True
    for previous, token, following in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        lower = "not" if _negates(previous.lower(), token.lower(), following) else token.lower()
        if lower in NEGATORS:
            negations, is_negated = negations + 1, True
        elif lower in _CLAUSE_ENDS:
            is_negated = False
        is_letter_name = token == "A" and not is_first
        if is_letter_name or not (lower in NEGATORS or lower in _FILLERS or lower in _UNSPOKEN_ENDS):
            is_capitalised = token[0].isupper() and not (is_first or is_headline or token == "I")
            words.append(
                _word(token, is_negated, is_capitalised, previous.lower() if previous.lower() in ARTICLES else "")
            )
        is_first = token in ".!?:\n"
    return Statement(tuple(words), negations)


def _as_requirements(text: str) -> str:
    """ "Never deploy without tests" bans nothing: it says "deploy given tests". Nor does "never forget to test"."""
    if "without" in text.lower():
        text = _NOT_WITHOUT.sub(r"\1 given", _WITHOUT_NOT.sub(r"\2 given \1", text))
    return _NOT_FORGETTING.sub("", text).lstrip()


def _negates(previous: str, word: str, following: str) -> bool:
    """In "stopped using" and "is off"."""
    return (word in _CEASING and following.endswith("ing")) or (word == "off" and previous in ("is", "are", "turned"))


@lru_cache(maxsize=32_768)
def _word(token: str, is_negated: bool, is_capitalised: bool, article: str) -> Word:
    lower = token.lower()
    is_name = is_capitalised or bool(_CODE_NAME.search(token))
    is_value = lower in _NUMBERS or any(character.isdigit() or character in "<>" for character in token)
    is_content = is_name or lower in _DECISIVE or not (lower in STOP_WORDS or lower in (":", "=", "given"))
    return Word(lower, token if token[0] == "-" else stem(lower), is_negated, is_value, is_name, is_content, article)


def overlap(one: Statement, other: Statement) -> float:
    """The share of their content words that they have in common."""
    return 2 * len(one.content & other.content) / max(len(one.content) + len(other.content), 1)


@lru_cache(maxsize=4_096)
def main_clause(text: str) -> Statement:
    """What a text opens with, without the reasons and asides that follow. The whole, if that says too little."""
    opening = read_statement(_ASIDE.split(text[:COMPARED_CHARACTERS], maxsplit=1)[0])
    return opening if len(opening.content) > 1 and not _OPENS_WITH_CONDITION.match(text) else read_statement(text)


def named_entities(text: str, most: int = 12) -> list[str]:
    """Product names, acronyms and identifiers."""
    names = {word.text for word in read_statement(text).words if word.is_name and len(word.text) > 1}
    spelled = (token for token in _TOKEN.findall(text[:COMPARED_CHARACTERS]) if token.lower() in names)
    return [name for name in dict.fromkeys(spelled) if name != "REDACTED" and len(name) <= 60][:most]
