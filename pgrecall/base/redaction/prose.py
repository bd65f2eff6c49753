"""A secret that a sentence states: "the admin password is …", "log in with token …".

Most of what follows such a word is English, so here the value must look the part, unless the sentence leaves no doubt.
"""

import re
from collections.abc import Iterator

from .cues import Cue
from .labels import (
    CHANGING_VERBS,
    HARMLESS_WORDS,
    HELPING_VERBS,
    LINKING_VERBS,
    PASSWORD_WORDS,
    QUALIFIERS,
    SECRET_WORDS,
    Label,
    Span,
    read_name,
)
from .values import is_english, is_placeholder, is_technical, looks_generated, looks_made_up

_VERB = rf"(?:(?:is|was|are|{HELPING_VERBS})(?: now)? )?(?:{CHANGING_VERBS}) to|{HELPING_VERBS}|{LINKING_VERBS}"
_VALUE = (
    r"(?:\*\*|\((?=[^\s)]{6,100}\)))?(?:(?P<quote>\\?[\"']|``?|[“‘])(?P<quoted>[^\s\"'`”’\\][^\n\"'`”’\\]{0,200}+)(?:(?P=quote)|[”’])"
    r"|(?P<bare>(?![(-])[!#-&(-\[\]-_a-{}~À-ÿ]{3,200}+[A-Za-z\d+/=._-]*+))"
)
_SIGN = r"[ \t]{0,8}(?P<sign>:(?!:)|=>|->|=(?!=)|→|(?<= )[-–—|](?= ))(?:\*\*)?[ \t]{0,8}"
_ADVERB = r"(?: (?:now|still|just|currently|always|actually|simply))?:? "
_QUALIFIER = rf"(?: (?:{QUALIFIERS})(?: [^\s,;:=]{{1,60}}+(?<![.!?])){{1,6}}?| \([^\n()]{{1,40}}\))"
# The value comes right after the name, after some words that say which one is meant, or on the next line.
_STATEMENTS = tuple(
    re.compile(rf"(?:\*\*|`)?(?i:{link}){_VALUE}")
    for link in (
        rf"(?: |['’](?=s ))(?P<verb>{_VERB}|s){_ADVERB}|{_SIGN}| (?:to |as |of )?",
        rf"{_QUALIFIER}(?: (?P<verb>{_VERB}|to){_ADVERB}|{_SIGN})",
        r"(?: is:?|:(?=\s{1,40}+[^\s:]{6,200}+(?:\r?\n|\Z)))\r?\n[ \t]{0,40}+(?P<verb>)(?P<sign>)",
    )
)
_REVERSED = re.compile(
    r"(?<![^\s(])[`\"']?([^\s`\"']{6,100}?)[`\"']? (?:is|was|as) (?:the|our|my|your|its) (?:[\w-]+ ){0,3}\Z"
)
_LOGIN = re.compile(
    r"(?: (?:for|to|on) [\w.-]{1,40}(?: [\w.-]{1,40})??)?(?:\*\*)?(?::|:\*\*| is:?| are:?| as| with)? "
    r"`?[\w.@-]{1,60}+`?(?: / |[/:])`?([^\s\"'`\\/]{6,200}+)(?!/)"
)
_FOREIGN_LABELS = {
    label: max(label)
    for label in ("密码", "密碼", "口令", "密钥", "令牌", "パスワード", "비밀번호", "ароль", "ontraseña")
}
_LATIN_WORDS = ("Kennwort", "ot de passe", "achtwoord", "senha", "Senha")
_LATIN_LABELS = re.compile(rf"(?:{'|'.join(_LATIN_WORDS)})(?: (?:ist|est|is|é):?| ?[:=]) ")
_LATIN_CUE = Cue("|".join(_LATIN_WORDS))
# Boards have pins too, but with fewer digits; and one pins "to" a version or a year.
_CODE_NAMES = r"pin|otp|cv[cv]2?|(?:verification|security|one-time|2fa|mfa|recovery|unlock) code"
_CODE = re.compile(
    rf"(?:(?<![A-Za-z])(?i:{_CODE_NAMES})|(?<=[a-z])Pin)(?i:[ _-](?:code|number))?(?:\*\*|\\?[\"'`])?"
    rf"(?:(?i:{_QUALIFIER}?(?: (?:{_VERB}){_ADVERB}|{_SIGN}))|(?<=PIN) (?:to )?)"
    r"(?:\*\*|\\?[\"'`])?(?P<code>\d{4,10}|\d{3}[ -]\d{3})(?![\w-]|[.,:/]\d| (?:digits|bytes|ms|seconds)\b)"
)
_CODE_CUE = Cue(rf"(?i)(?:{_CODE_NAMES})(?:[^a-z\n].*)?\d\d\d")
_APPOSITION = re.compile(rf"(?:, | [-–—] ){_VALUE}")
_DEFINITE = re.compile(r"\b(?:the|our|my|your|its|this|his|her|their) (?:[\w-]+ ){0,3}\Z", re.I)
_FOREIGN_STATEMENT = re.compile(r"(?:是|为|為|は|는| es| [-—])?[ ]?[:：=]?[ ]?" + _VALUE)
_CLAUSE_END = re.compile(r"[.,;!)]{1,2}(?:\s|\Z)|[ \t]{0,8}(?:\r?\n(?![ \t#*]{0,40}[a-z`:])|\Z)| \(| (?:and|for|on) ")
_NOT_ITS_OWN = re.compile(
    r"\b(?:if|when|whether|unless|until|once|a|an|no|each|every|any|whose) (?:[\w'-]+ ){0,3}\Z", re.I
)
_CODE_BEFORE = re.compile(r"[\w\]>]\(|\{")
_CODE_AFTER = re.compile(r"[,;]?[ \t]{0,8}(?:[=+|?{]|if\b|or\b)|[,;)]+[ \t]{0,8}(?:[\r\n/#]|\Z)")


def stated(label: Label) -> list[Span]:
    text, end, spelling, name, before = label
    last = name.words[-1]
    if last in ("login", "credentials", "creds") and (login := _LOGIN.match(text, end)):
        value = _trimmed(login[1])
        return [(login.start(1), login.start(1) + len(value))] if looks_made_up(value) else []
    is_password = (last in PASSWORD_WORDS and spelling.lower() != "pass") or last.endswith(("password", "passwort"))
    if last == "by":  # SQL's IDENTIFIED BY
        is_password = text.startswith(" '", end) and (spelling.isupper() or " user " in before)
    is_label = is_password or (name.is_vague and (last in SECRET_WORDS or name.is_certain))
    if not is_label or spelling.startswith("-") or (before.endswith((":", "=", "/")) and spelling[0] != "_"):
        return []
    for statement in _STATEMENTS:
        if found := statement.match(text, end):
            start, stop = _span(found)
            if _is_secret(label, found, text[start:stop], is_password):
                return [(start, stop)]
    if (aside := _APPOSITION.match(text, end)) and _DEFINITE.search(before[-80:]):
        start, stop = _span(aside)
        is_whole = aside["quoted"] or _CLAUSE_END.match(text, stop)
        if is_whole and looks_made_up(value := text[start:stop]) and (is_password or _is_token(label, value)):
            return [(start, stop)]
    if " the " in before or " our " in before or " my " in before or " your " in before:
        earlier = _CLAUSE_END.match(text, end) and _REVERSED.search(before[-140:])
        if earlier and looks_made_up(earlier[1]) and (is_password or _is_token(label, earlier[1])):
            offset = end - len(spelling) - len(before[-140:])
            return [(offset + earlier.start(1), offset + earlier.end(1))]
    return []


def codes(text: str, cues: set[Cue]) -> list[Span]:
    """A PIN or a one-time code, which is only a number."""
    return [found.span("code") for found in _CODE.finditer(text)] if _CODE_CUE in cues else []


def after_foreign_labels(text: str, cues: set[Cue]) -> Iterator[Span]:
    for said in _LATIN_LABELS.finditer(text) if _LATIN_CUE in cues else ():
        if (found := _FOREIGN_STATEMENT.match(text, said.end())) and looks_made_up(text[slice(*_span(found))]):
            yield _span(found)
    for label, rarest in () if text.isascii() else _FOREIGN_LABELS.items():
        at = text.find(label) if rarest in text else -1  # one character is found far more quickly
        while at >= 0:
            at += len(label)
            if found := _FOREIGN_STATEMENT.match(text, at):
                start, at = _span(found)
                if looks_made_up(text[start:at]):
                    yield start, at
            at = text.find(label, at)


def _is_secret(label: Label, found: re.Match[str], value: str, is_password: bool) -> bool:
    text, _, spelling, name, before = label
    is_quoted, sign = bool(found["quoted"]), found["sign"]
    if not (is_quoted or (is_password and (found["verb"] or sign))) and value.isalpha() and len(value) < 16:
        return False
    if sign == "|" and not label.spelling.isalpha():  # a table of settings, whose next column may be anything
        return looks_generated(value)
    if sign in (":", "=", "=>", "->") and _is_code(label, found, value):
        return False
    if looks_made_up(value):
        return not (is_quoted and _closes_string(label, found)) and (is_password or _is_token(label, value))
    # An ordinary word, a number or a phrase: only as the whole of what is said of one particular password.
    if not (is_password and (name.is_certain or name.words[-1] == "by")) or len(value) < 4:
        return False
    if (
        is_placeholder(value, name.words)
        or is_english(value.rstrip("!"))
        or (is_technical(value) and "`" in (found["quote"] or "`"))
    ):
        return False
    is_adjacent = found.re is _STATEMENTS[0]
    if is_quoted:
        return (
            not _closes_string(label, found)
            and not sign
            and bool(found["verb"] or (is_adjacent and "`" not in found["quote"]))
        )
    is_said = found["verb"] not in (None, "", "to", "s", "es", "est", "got", "gets") or (
        sign == ":" and is_adjacent and before.endswith(", ")
    )
    is_whole = re.fullmatch(r"[A-Za-z]+(?:(?:-[A-Za-z]+){2,})?!?|\d+", value) and _CLAUSE_END.match(
        text, found.start("bare") + len(value)
    )
    return bool(is_said and is_whole and spelling.isalpha() and not _NOT_ITS_OWN.search(before[-80:]))


def _closes_string(label: Label, found: re.Match[str]) -> bool:
    """As in `"Enter the password " + name + "."`, where what lies between two quotes is code."""
    return found["quote"] != "`" and bool(re.match(r"[,+;.)%]", found["quoted"])) and found["quote"] in label.before


def _is_token(label: Label, value: str) -> bool:
    """Parsers have tokens and mappings have keys, so under those words more is asked of a value."""
    previous = label.before.rstrip().rpartition(" ")[2].lower()
    if previous in HARMLESS_WORDS:
        return False
    phrase = read_name(f"{previous}-{label.spelling}") if previous.isalpha() else None
    if label.name.is_certain or (phrase and phrase.is_certain and label.name.words[-1] != "secret"):
        return label.name.words != ("secret",) or not re.fullmatch(r"[a-z]+\d?(?:-[a-z\d]+)+", value)
    has_both_cases = not value.islower() and not value.isupper()
    return looks_generated(value) or (len(value) >= 8 and (has_both_cases or label.name.words[-1] == "token"))


def _is_code(label: Label, found: re.Match[str], value: str) -> bool:
    """Whether the sign assigns or annotates, and so has had its turn."""
    is_spaced = found[0].startswith(" ")
    if found["quoted"]:
        return found["sign"] != ":" or not label.before.strip(" -#") or bool(_CODE_BEFORE.search(label.before))
    if not label.name.is_certain and not label.before.strip(" -#") and label.name.words[-1] in ("key", "secret"):
        return True
    if not re.fullmatch(r"[!&*@+]?[\w.$]+|.*[(\[].*|.*,\w+[:=].*", value):
        return False
    if found["sign"] in ("=", "=>") and is_spaced and not re.search(r"[a-z] \Z", label.before):
        return True
    is_declared = label.before.endswith(("let ", "var ", "const ", "val ", "tring ", "mut ", "lambda "))
    after = found.start("bare") + len(value)
    return bool(is_declared or _CODE_BEFORE.search(label.before) or _CODE_AFTER.match(label.text, after))


def _span(found: re.Match[str]) -> Span:
    if found["quoted"]:
        return found.span("quoted")
    return found.start("bare"), found.start("bare") + len(_trimmed(found["bare"]))


def _trimmed(value: str) -> str:
    """Without the sentence's punctuation. An exclamation mark is more often the password's."""
    return value.rstrip(".,;:?)}").removesuffix("**")
