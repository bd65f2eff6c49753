"""Finding the names that may announce a secret, and telling how surely each does."""

import re
import string
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from .cues import Cue

Span = tuple[int, int]

PASSWORD_WORDS = frozenset(
    {"password", "passwd", "passphrase", "passcode", "passin", "passout", "pass", "pwd", "pw", "psk"}
)
SECRET_WORDS = PASSWORD_WORDS | {"secret", "token", "key", "apikey", "credential"}
_OTHER_LABELS = frozenset(
    {"auth", "authorization", "authentication", "bearer", "basic", "cookie", "signature"}
    | {"login", "credentials", "creds", "by", "passwort"}
)
LINKING_VERBS = "is|was|are|becomes|remains|stays|equals|ist|lautet|es|est"
CHANGING_VERBS = "set|reset|changed|rotated|updated|defaults"
HELPING_VERBS = "has been|had been|got|gets|will be|would be|should be|must be"
QUALIFIERS = "for|of|on|to|in|at|from|we|i|you|that|used"
# Then something that could lead to a value. The group is for plain words, which only an option takes as one.
_REST_OF_NAME = (
    r"[a-z0-9_-]{0,40}+(?![\"'>]\r?\n\s{0,40}+(?!value)|[\"']\)|\(\)|(?<=\spass)\n|:\"\n|\?\?)"
    r"(?=[]\s\"'`\\:=>|?*([]|, ?\\?[\"']|, [a-z`.-]{0,40}+[\d!@#$%^&+]|\.\s|\.?\Z)"
    rf"(?=( (?!(?:{LINKING_VERBS}|{HELPING_VERBS}|{QUALIFIERS}|as|with|and)\b|(?:{CHANGING_VERBS}) to)"
    r"[a-z]{1,15}+(?: [a-z]|[\",.]\s))|)"
).encode()
# Each is a pass over the text, which is quickest if it starts at a rare letter. So stems that share one share a pass.
_STEMS = {
    Cue(f"(?i){cue}"): re.compile(stem + _REST_OF_NAME)
    for cue, stem in (
        ("key|token|cookie", rb"k(?:ey|(?<=tok)en|(?<=cook)ie)"),
        ("pass|pw|psk", rb"p(?:ass|w|sk)"),
        ("secret|cred", rb"cre(?:(?<=secre)t|d)"),
        ("auth", rb"uth(?<=auth)"),
        ("login", rb"gin(?<=login)"),
        ("-signature|x-session", rb"-s(?:ignature|(?<=x-s)ession)"),
        ("(?:bearer|basic|identified by) ", rb"b(?:earer|asic|y(?<=identified by))(?= )"),
    )
}
_NAME_CHARACTERS = string.ascii_letters + string.digits + "_-."
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_CERTAIN = re.compile(
    r"(?:pass(?:word|wd|phrase|code|in|out)|secret|secret key base|\bpsk"
    r"|(?:db|smtp|mail|admin|root|redis|mysql|ssh|store|key|require|bind) ?(?:pass|pwd|pw)"
    r"|(?:secret|api|access|private|signing|encryption|master|license|pre ?shared) ?key"
    r"|(?:api|auth|access|refresh|bot) ?token)$"
)
# The name of a secret that is kept elsewhere, as in Kubernetes; or of a message about one.
_REFERENCE = re.compile(
    r"\bexisting\b|\b(?:pull|tls|ssl|ca|cert|certificate|external|sealed|kubernetes|env|from|config|credentials?"
    r"|password|volume) secret$|^(?:forgot|forgotten|show|hide|enter|invalid|incorrect|missing)\b"
)
HARMLESS_WORDS = frozenset(
    {"public", "pub", "publishable", "cache", "primary", "foreign", "id", "name", "url", "uri", "path", "file", "hash"}
    | {"sort", "partition", "idempotency", "page", "next", "continuation"}
)


class LabelName(NamedTuple):
    words: tuple[str, ...]
    is_certain: bool
    """Under such a name any literal is a secret."""
    is_vague: bool
    """Under such a name, `token` for one, only a value that looks like a secret is."""


class Label(NamedTuple):
    text: str
    end: int
    spelling: str
    name: LabelName
    before: str
    """Its line up to it, within a bound."""


def find_labels(text: str, lower: bytes, cues: set[Cue]) -> Iterator[Label]:
    matches = (match for cue, stem in _STEMS.items() if cue in cues for match in stem.finditer(lower))
    for end in sorted({m.end() for m in matches if not m[1] or b"-" in lower[max(0, m.start() - 30) : m.end()]}):
        line = text[max(0, end - 200) : end].rpartition("\n")[2]
        before = line.rstrip(_NAME_CHARACTERS)
        spelling = line[len(before) :]
        if before.endswith("\\") and spelling.startswith(("n", "t")):  # an escape in a string
            before, spelling = "", spelling[1:]
        if name := read_name(spelling):
            yield Label(text, end, spelling, name, before)


@lru_cache(maxsize=4096)
def read_name(spelling: str) -> LabelName | None:
    """None if it has nothing to do with secrets."""
    if "-PSK" in spelling:  # a mode, as WPA2-PSK is
        return None
    words = words_of(spelling.rpartition(".")[2] if "_" in spelling else spelling)
    phrase = " ".join(words)
    is_named = bool(_CERTAIN.search(phrase))
    is_vague = is_named or (not SECRET_WORDS.isdisjoint(words) and HARMLESS_WORDS.isdisjoint(words))
    if not words or not (is_vague or words[-1] in _OTHER_LABELS or phrase.endswith(("token", "x session id"))):
        return None
    return LabelName(words, is_named and not _REFERENCE.search(phrase), is_vague)


def words_of(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in _WORD.findall(name))
