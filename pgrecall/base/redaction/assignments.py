"""A literal that code or configuration gives to a secret's name."""

import re

from .labels import SECRET_WORDS, Label, Span, words_of
from .values import is_placeholder, is_template, looks_made_up, looks_random

_OPERATOR = re.compile(
    r"(?:(?P<quote>\\?[\"'])\]?)?(?:"
    r"(?::[ ]?[&\w][\w.\[\]<>|?&' ]{0,40}?| [a-z]{2,10}|\[\d{0,4}\])[ ]=[ ](?=[bru]?[\"'(])"  # past a type
    r"|\s{1,40}value[:=][ ]?"  # Kubernetes and XML name the value apart
    r"|[ \t]{0,40}+(?P<sign>:=|=>|\|\||\?\?|\?=|:-|=(?![=~])|:(?!:)|,|>|(?<=\s)(?=[\"']))"
    r"(?P<gap>[ \t]{0,40}+)(?:default=)?)"
)
_QUOTED = re.compile(
    r"(?:\(?\s{0,80}+)(?:[bru@]|br|rb)?(?P<quote>\"\"\"|'''|\\\"|[\"'`])"
    r"(?P<value>(?:(?!(?P=quote))(?:[^\\\n]|\\.)){1,4096}+)(?P=quote)"
)
_CONTINUATION = re.compile(r"([\"'])\s{1,80}+b?\1((?:(?!\1)[^\\\n]){1,4096}+)(?=\1)")
_BARE = re.compile(r"[\w+/-]{200,}+=*|[^\s\"'`\\]{1,300}+")
_LINE_END = re.compile(r"[ \t]{0,80}+(?:#|\r?\n(?!\s{0,80}+[)}])|\Z)")
_LOOKUP = re.compile(r"(?:get|env|define|setdefault|fetch|config|setProperty)\(\s*[\"']\Z")
_EXPRESSION = re.compile(r"[&*!@$-]?[A-Za-z_][\w.:?>-]*(?:[(\[<].*|[,;)}]*)|[\d.]{1,5}[,;)}]*|[(\[{|>].*")
_DOCKER_VALUE = re.compile(r"[ \t]{1,40}+([^\s\"'=$\\][^\s]{0,4096}+)")
_LOGIN_PAIR = re.compile(
    r"(?:(?<=[Aa]uth)\\?[\"']?\s{0,4}[=:]\s{0,4}[(\[]|(?:(?<=Auth)|(?<=Authentication))\()"
    r"\s{0,80}+[^,()\[\]\n]{1,200}+,\s{0,80}+(?:password=)?b?(\\?[\"'])((?:(?!\1)[^\n]){1,200}+)\1,?\s{0,80}+[)\]]"
)
_RESOURCE_NAME = re.compile(r"(?:[a-z]+\d{0,2}[.-])+([a-z]+)")
_SHARED_SECRET = re.compile(r"client|consumer|app|api|jwt|session|cookie|hook|signing|shared|hmac|token|auth", re.I)


def assigned(label: Label) -> list[Span]:
    text, end, spelling, name, before = label
    if not name.is_vague and not spelling.endswith("_TOKEN"):
        pair = _LOGIN_PAIR.match(text, end)
        return [pair.span(2)] if pair and not is_placeholder(pair[2]) else []
    if before.startswith("ENV") and before.rstrip() == "ENV" and (docker := _DOCKER_VALUE.match(text, end)):
        is_secret = name.is_certain or spelling.endswith("_TOKEN") or looks_random(docker[1])
        return [docker.span(1)] if is_secret and not is_template(docker[1]) else []
    if not (operator := _OPERATOR.match(text, end)) or not (span := _literal(text, operator, before, spelling)):
        return []
    # `GITHUB_TOKEN=` is a shell variable, where `EOF_TOKEN = ` belongs to a lexer.
    is_certain = name.is_certain or (spelling.endswith("_TOKEN") and operator[0] == "=")
    value = text[span[0] : span[1]]
    if not (is_certain or (name.is_vague and _looks_secret(value, name.words))) or is_placeholder(value, name.words):
        return []
    if len(value) == 1 and name.words[-1].endswith("key"):  # on a keyboard, as in HTML's `accesskey`
        return []
    if name.words[-1] == "secret" and _is_resource(spelling, value):
        return []
    spans = [span]
    while "(" in text[operator.end() : span[0]] and (more := _CONTINUATION.match(text, spans[-1][1])):
        spans.append(more.span(2))
    return spans


def _is_resource(spelling: str, value: str) -> bool:
    """Charts name the object that holds a secret, as in `adminSecret: grafana-admin`."""
    if not (resource := _RESOURCE_NAME.fullmatch(value)):
        return False
    is_chart_key = spelling.endswith("Secret") and not _SHARED_SECRET.search(spelling)
    return is_chart_key or resource[1] in ("credentials", "creds", "secrets", "tls", "cert", "auth")


def _looks_secret(value: str, words: tuple[str, ...]) -> bool:
    """Most keys are those of a mapping, and what else is called a secret is the name of one."""
    if "\\x" in value:  # escapes look random whatever they spell, so the bytes count: a key has many, and few zeros
        return len(re.sub(r"\\x..|\\.", "x", value)) >= 16 and value.count("\\x00") < 3
    return looks_random(value) or (words[-1] in ("token", "pass", "pwd", "pw") and looks_made_up(value))


def _literal(text: str, operator: re.Match[str], before: str, name: str) -> Span | None:
    """Where the value is, if the name is given a literal one."""
    sign, start = operator["sign"], operator.end()
    if sign == ">":
        end = text.find("</", start, start + 200)
        return (
            (start, end) if before.endswith("<") and end > start and not re.search(r"[\s<]", text[start:end]) else None
        )
    if (sign == "," and not _LOOKUP.search(before)) or (sign == "" and not before.endswith(("define ", "ENV "))):
        return None
    if sign == ":" and before.rstrip("\"' ").endswith("?"):  # a conditional expression
        return None
    if quoted := _QUOTED.match(text, start):
        # In `"password=" + value + "..."`, the quote closes a string.
        closes = not operator["quote"] and before.count(quoted["quote"]) % 2 and not quoted["value"][0].isalnum()
        is_next_statement = "\n" in text[start : quoted.start("quote")] and text[start] != "(" and sign != "="
        return None if closes or is_next_statement else quoted.span("value")
    if operator["quote"] or sign not in (":", "=", ":-", ":=", "?=", None) or not (bare := _BARE.match(text, start)):
        return None
    if sign == ":-":
        end = text.find("}", start, bare.end())
        return (start, end) if before.endswith("${") and end > start else None
    return _bare_literal(text, operator, bare, before, name)


def _bare_literal(text: str, operator: re.Match[str], bare: re.Match[str], before: str, name: str) -> Span | None:
    """An unquoted value is a literal in configuration and shell, but in code it is a variable or a type."""
    value, sign = bare[0], operator["sign"]
    is_tight = operator[0] == "="
    if is_tight and (
        before.endswith(("?", "&", ";")) or re.search(r"[\w/]#\Z", before[-2:]) or name.startswith("--")
    ):  # in a URL, or an option
        value = re.split(r"[;&,)\]<]", value)[0].rstrip(".")
        return None if len(value) < 4 or value.isupper() else (bare.start(), bare.start() + len(value))
    if is_tight and re.search(r" --[\w-]+=\Z", before[-40:]):  # a pair that an option takes
        return bare.span()
    if value.endswith((",", ";", ":")) or text.startswith(("'", '"'), bare.end()) != before.endswith(("'", '"')):
        return None
    is_expression = _EXPRESSION.fullmatch(value)
    is_word = re.fullmatch(r"[A-Za-z][\w-]*", value)
    if is_tight and name.isupper() and not before.rstrip().endswith(("(", ",")):  # a shell variable
        return bare.span() if is_word or not is_expression or looks_random(value) else None
    if before.strip() not in ("", "-", "#", "export", "ENV", "- name:") or not _LINE_END.match(text, bare.end()):
        return bare.span() if is_word and looks_random(value) else None
    if sign == ":" and not operator["gap"]:
        return None
    if not is_expression or (is_word and looks_random(value)):
        return bare.span()
    if not is_word or "_" in value or not SECRET_WORDS.isdisjoint(words_of(value)[-1:]):
        return None
    has_digit = len(value) > 5 and any(map(str.isdigit, value))
    return bare.span() if has_digit or (value.islower() and len(value) > 3 and (is_tight or sign != "=")) else None
