"""A memory's text as words that can be compared: which are negated, which are values or names, which carry meaning."""

import re
import unicodedata
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from pgrecall.search.terms import STOP_WORDS, stem

COMPARED_CHARACTERS = 2_000

_CJK = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af"
_LETTER = rf"[^\W{_CJK}]"
_TOKEN = re.compile(
    rf"[{_CJK}]|(?:(?<!\S)-{{1,2}})?{_LETTER}+(?:(?:\.|(?<=\d)[:,](?=\d)){_LETTER}+)*[+#]*|[<>!=]=|[<>=]"
    rf"|[.,;:!?](?!{_LETTER})|(?<=[{_CJK}])[,;:!?]|[\n。、—()⊘]"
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
_CODE_NAME = re.compile(r"[a-z][A-Z]|\w[_.][A-Za-z]|^[A-Z]{2}|^[A-Z][a-z]*\d|\w[+#]|^-+[A-Za-z]")


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def stem_set(text: str) -> frozenset[str]:
    return frozenset(map(stem, text.split()))


_NUMBERS = word_set("one two three four five six seven eight nine ten eleven twelve twenty hundred thousand million")
ARTICLES = word_set("a an the")
_FILLERS = ARTICLES | word_set("do does did always ever please longer anymore either really")
NEGATORS = word_set("not no never without nor neither none nothing nobody dont avoid 不 没 别 勿 禁 未 无")
_CLAUSE_ENDS = word_set(". , ; : ! ? 。 、 — ( ) but because unless so") | {"\n"}
_NOUN_ENDS = word_set("and in on at after before when if until while is are")
_PRONOUNS = word_set("it them this these")
_UNSPOKEN_ENDS = _CLAUSE_ENDS - {":", "unless"}
_REJECTS = re.compile(
    r"\b(?:instead of|rather than|in place of|(?:prefer|cho+se|pick|favou?r)\w*\b[^.;:,]*?\sover"
    r"|prefer\w*\s(?!to )[^.;:,]*?\sto(?= \w+ing\b| \w+[.,;]| \w+$)"
    r"|(?:mov|switch|migrat)\w+\b[^.;:,]*?\sfrom(?=[^.;:,]* to )"
    r"|to avoid|skip|ignore|omit|reject|ban)s?\s|而非|放弃|避免",
    re.IGNORECASE,
)
_REJECTION = "⊘"
_NOT_NEGATING = re.compile(
    "(?<=[特区级类分识性告差])别|别(?=[名人的处])|不(?=[同仅但断过管论少])|未(?=来)|无(?=[论线限状])"
)
"""In these Chinese words the character negates nothing."""
_IRREGULAR = dict(
    pair.split(">")
    for pair in [
        "written>write",
        "wrote>write",
        "sent>send",
        "built>build",
        "kept>keep",
        "taken>take",
        "held>hold",
        "made>make",
        "shown>show",
        "chosen>choose",
        "hidden>hide",
        "thrown>throw",
        "caught>catch",
        "queued>queue",
        "automatically>automatic",
        "auto>automatic",
    ]
)
_CODE = re.compile(r"`[^`\n]*`|(?<=\w)\([^()\n]*\)")
_CEASING = word_set("stop stopped quit")
_ASIDE = re.compile(
    r"\s(?:because|since|due to|so)\s|[.;!]\s|\n|\s[(—–-]|,\s(?!except|unless|only|if|when|for|in|on|and|or|not)", re.I
)
_LACKING = (
    r"without|with no|(?:that|which) (?:ha(?:s|ve) no|lacks?)|(?:if|when) (?:there (?:is|are)|it has|they have) no"
)
_NOT_WITHOUT = re.compile(
    rf"\b(?:never|not|no|avoid)\b((?:(?! but | and |\.\s)[^,;:!?\n]){{1,200}}?) (?:{_LACKING})\b", re.I
)
_WITHOUT_NOT = re.compile(r"^without\b([^,.;\n]{1,200})(?:,| →)(?: (?:we|you|do))* (?:never|not|no)\b([^,.;\n]*)", re.I)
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
    is_rejected: bool = False
    """It is what something else is chosen over. The sentence has no negation for that."""
    is_doubted: bool = False
    """A negation follows it in its clause, so that it is only what the denial is about."""

    @property
    def is_denied(self) -> bool:
        return self.is_negated or self.is_rejected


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
        return frozenset(word.key for word in self.words if word.is_content and not word.is_denied)

    @cached_property
    def asserted(self) -> frozenset[str]:
        return frozenset(w.key for w in self.words if w.is_content and not (w.is_denied or w.is_doubted))

    @cached_property
    def denied(self) -> frozenset[str]:
        return frozenset(word.key for word in self.words if word.is_content and word.is_denied)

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


@lru_cache(maxsize=16_384)
def read_statement(text: str) -> Statement:
    spelled = without_contractions(unicodedata.normalize("NFKC", text[:COMPARED_CHARACTERS]))
    prose = _as_requirements(_CODE.sub(_unpunctuated, spelled)).replace("而不是", "而非")
    tokens = _TOKEN.findall(_REJECTS.sub(rf"\g<0>{_REJECTION} ", _NOT_NEGATING.sub("", prose)))
    # In a headline, capitals mark nothing.
    is_headline = sum(token[0].isupper() for token in tokens) > 0.7 * len(tokens) > 2
    words, negations, is_negated, is_rejected, is_first = list[Word](), 0, False, False, True
    start, governs_a_noun = 0, False
    for previous, token, following in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        lower = "not" if _negates(previous.lower(), token.lower(), following) else token.lower()
        if (lower, following.lower()) in (("not", "only"), ("not", "just"), ("no", "more"), ("avoid", _REJECTION)):
            continue
        if token == _REJECTION:
            is_rejected = not is_negated
            continue
        if lower in NEGATORS:
            negations, is_negated = negations + 1, True
            governs_a_noun = lower in ("no", "without", "nothing") and len(words) > start
            if lower not in ("no", "without"):
                words[start:] = _doubted(words[start:])
        elif lower in _CLAUSE_ENDS:
            is_negated, is_rejected, start = False, False, len(words)
        elif lower == "given":  # what a requirement is for is not asked for
            words[start:] = _doubted(words[start:])
        elif lower in _PRONOUNS and is_negated and [word.is_negated for word in words[-2:]] == [False, True]:
            words = _doubted(words)  # as in "Don't use them"
        if governs_a_noun and lower in _NOUN_ENDS:
            is_negated = governs_a_noun = False
        is_rejected &= lower not in ("to", "for", "in", "when")
        is_letter_name = token == "A" and not is_first
        if is_letter_name or not (lower in NEGATORS or lower in _FILLERS or lower in _UNSPOKEN_ENDS):
            is_capitalised = token[0].isupper() and not (is_first or is_headline or token == "I")
            article = previous.lower() if previous.lower() in ARTICLES else ""
            words.append(_word(token, is_negated, is_capitalised, article, is_rejected))
        is_first = token in ".!?:\n"
    return Statement(tuple(words), negations)


def _doubted(words: list[Word]) -> list[Word]:
    return [replace(word, is_doubted=True) for word in words]


def _unpunctuated(code: re.Match[str]) -> str:
    """The brackets and commas of code end no clause."""
    return re.sub(r"[(),;]|[:.!?](?!\w)", " ", code[0])


def _as_requirements(text: str) -> str:
    """ "Never deploy without tests" bans nothing: it says "deploy given tests". Nor does "never forget to test"."""
    if any(cue in text.lower() for cue in ("without", " no ", " lack")):
        text = _NOT_WITHOUT.sub(r"\1 given", _WITHOUT_NOT.sub(r"\2 given \1", text))
    return _NOT_FORGETTING.sub("", text).lstrip()


def _negates(previous: str, word: str, following: str) -> bool:
    """In "stopped using" and "is off"."""
    return (word in _CEASING and following.endswith("ing")) or (word == "off" and previous in ("is", "are", "turned"))


@lru_cache(maxsize=32_768)
def _word(token: str, is_negated: bool, is_capitalised: bool, article: str, is_rejected: bool) -> Word:
    lower = token.lower()
    is_name = is_capitalised or bool(_CODE_NAME.search(token))
    is_value = lower in _NUMBERS or any(character.isdigit() or character in "<>" for character in token)
    is_content = is_name or lower in _DECISIVE or not (lower in STOP_WORDS or lower in (":", "=", "given"))
    key = token if token[0] == "-" else stem(_IRREGULAR.get(lower, lower))
    return Word(lower, key, is_negated, is_value, is_name, is_content, article, is_rejected)


def overlap(one: Statement, other: Statement) -> float:
    """The share of their content words that they have in common."""
    return 2 * len(one.content & other.content) / max(len(one.content) + len(other.content), 1)


@lru_cache(maxsize=4_096)
def main_clause(text: str) -> Statement:
    """What a text opens with, without the reasons and asides that follow. The whole, if that says too little."""
    whole, opening = read_statement(text), read_statement(_ASIDE.split(text[:COMPARED_CHARACTERS], maxsplit=1)[0])
    if len(opening.content) < 2 or _OPENS_WITH_CONDITION.match(text) or opening.keys == whole.keys:
        return whole
    return opening if opening.asserted <= whole.asserted else whole  # what follows may take it back


def named_entities(text: str, most: int = 12) -> list[str]:
    """Product names, acronyms and identifiers."""
    names = {word.text for word in read_statement(text).words if word.is_name and len(word.text) > 1}
    spelled = (token for token in _TOKEN.findall(text[:COMPARED_CHARACTERS]) if token.lower() in names)
    return [name for name in dict.fromkeys(spelled) if name != "REDACTED" and len(name) <= 60][:most]
