"""Replace secrets in text, keeping its lines and its syntax.

Every pattern starts at a literal, which `re` finds quickly, and either looks a bounded way ahead or consumes what it
has looked at. That keeps the time linear.
"""

import re
import string
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise

REDACTED = "[REDACTED]"
Span = tuple[int, int]
_BETWEEN_TEXTS = "\n\0\n"

# Provider tokens are long unbroken words, so only those are searched.
_WORD_MASK = bytes(ord("x" if chr(n) in string.ascii_letters + string.digits + "_-" else " ") for n in range(256))
_LONG_WORD = re.compile(b"x" * 20 + b"x*")
_PROVIDER_TOKEN = re.compile(
    r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%3D))(?:"
    r"(?:AKIA|ASIA)[A-Z0-9]{16}\b"
    r"|gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,}|gl(?:pat|rt|dt|ptt)-[\w-]{20,}"
    r"|[sr]k_(?:live|test)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9]{24,}"
    r"|sk-(?:ant|proj|svcacct|admin|or)-[\w-]{20,}|sk-[A-Za-z0-9]{20,}"
    r"|(?:xox[abeprs]|xapp)-\d[\w-]{10,}|AIza[\w-]{35}|GOCSPX-[\w-]{24,}"
    r"|(?:hf|npm|gsk|r8|sbp|lin_api|dop_v1|shpat|shpss|ntn)_[A-Za-z0-9]{30,}|(?:xai|pplx)-[A-Za-z0-9]{40,}"
    r"|sb_secret_[\w-]{20,}|pypi-AgE[\w-]{40,}|dckr_pat_[\w-]{20,}|dapi[0-9a-f]{32}|AGE-SECRET-KEY-1[A-Z0-9]{50,}"
    r")",
    re.ASCII,
)
_PUNCTUATED_TOKENS = tuple(
    re.compile(pattern, re.ASCII)
    for pattern in (
        r"(eyJ(?:(?<![\w-]eyJ)|(?<=\\[nrt]eyJ))[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*)",
        r"(SG\.[\w-]{22}\.[\w-]{43})",
        r"(ya29\.[\w-]{30,})",
        r"/services/T[A-Z0-9]{6,12}/B[A-Z0-9]{6,12}/(\w{20,})",
    )
)
_URL_PASSWORD = re.compile(
    r"://[^\s/:\"'`]{0,100}+:(?!\d{1,5}[/?#])([^\s@\"'`<>\\]{1,200}+(?:@[^\s@/\"'`,]{0,50}+(?=@))?)@"
)
_AUTHORIZATION = (re.compile(r"Bearer ([\w.~+/-]{16,}=*)", re.ASCII), re.compile(r"Basic ([A-Za-z0-9+/]{16,}=*)"))
_DOCKER_ENV = re.compile(r"ENV(?<![^\n]ENV)[ \t]{1,40}+(\w{1,80}+)[ \t]{1,40}+([^\s\"'=$\\][^\s]{0,4096}+)")
_USER_OPTION = re.compile(r"-u(?:(?<=\s-u) ?|(?<=\s--u)ser[ =])[\"']?[^\s:\"']{0,100}+:([^\s\"'`\\]{1,200}+)")
_LOGIN_PAIR = re.compile(
    r"uth(?:(?<=[Aa]uth)\\?[\"']?\s{0,4}[=:]\s{0,4}[(\[]|(?<=Auth)\(|(?<=Auth)entication\()"
    r"\s{0,80}+[^,()\[\]\n]{1,200}+,\s{0,80}+(?:password=)?b?(\\?[\"'])((?:(?!\1)[^\n]){1,200}+)\1,?\s{0,80}+[)\]]"
)

_KEY_HEADER = re.compile(r"BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)? ?-{4,5}")
# Between two lines of a key there may be armour headers, or the syntax of the string or comment that holds it.
_KEY_LINE = re.compile(
    r"(?:\s{1,200}|\\{1,4}[rn]?|[\"'`,;#*>.)]|(?:\+|//)(?=[\s\"'])|[bru](?=[\"'])|[\w.]{1,30}\("
    r"|[A-Z][\w-]{2,20}: [^\n\\\"']{0,80}){0,30}+([A-Za-z0-9+/=]++)"
)

_KEYWORDS = tuple(
    # The rest of the name, then something that an assignment could start with.
    re.compile(word + rb"[a-z0-9_-]{0,40}+(?=\\?[\"']|[ \t]{0,40}+[]:=>|?\"']| \w{2,10} =|\s{1,40}+value)")
    for word in (b"pass", b"pwd", b"secret", b"token", b"key", b"credential")
)
_NAME_CHARACTERS = string.ascii_letters + string.digits + "_-."
_NAME_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# Under these names any literal is a secret. Under a vaguer one, such as `token`, only a random-looking one is.
_SECRET_NAME = re.compile(
    r"(?:pass(?:word|wd|phrase)|(?:db|smtp|mail|admin|root|redis|mysql) (?:pass|pwd)|secret|secret key base"
    r"|(?:secret|api|access|private|signing|encryption|master|license) ?key|(?:api|auth|access|refresh|bot) ?token)$"
)
_VAGUE_WORDS = frozenset({"password", "passwd", "pass", "pwd", "secret", "token", "key", "apikey", "credential"})
_HARMLESS_WORDS = frozenset(
    {"public", "pub", "publishable", "cache", "primary", "foreign", "id", "name", "url", "uri", "path", "file", "hash"}
)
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
_PLACEHOLDER = re.compile(
    r"^(?:\$\w+|\$\(.*|%\(?\w*\)?[sr%]|<.*|\[.*\]|\W+|(.)\1+|[A-Z]+(?:_[A-Z]+)+|:[a-z_]+|~?\.{0,2}/[a-z._/-]+"
    r"|[a-z]+(?:\|[a-z_:,\d]+)+|\w+://.*|__\w+__|[~^]?\d+\.\d+\.\d+)$"
    r"|\\\(|\$\{|\{\{|\{%|#\{|\{[\w.\[\]()'\"!:]{0,60}\}|\.\.\.|\*\*\*|REDACTED|^-----"
    r"|(?i:xxxx|^(?:your|insert|enter|replace)(?![a-z]{0,3}\d)|change[_ -]?(?:me|this)|placeholder|[_ -]here$)"
)
_STOCK_WORDS = _VAGUE_WORDS | frozenset(
    _NAME_WORD.findall(
        "api access auth private my the a new old current confirm user x test example sample dummy fake todo none null "
        "nil undefined true false yes no on off required optional include omit inherit str string bytes text any bool "
        "boolean int number object unknown never self this value input"
    )
)
_JOINED_WORDS = re.compile(r"(?:(?:[A-Z]?[a-z]++|[A-Z]++)\d{0,3}+[_.:/-]){2,}+[A-Za-z]*+\d{0,3}")
_EXPRESSION = re.compile(r"[&*!@$-]?[A-Za-z_][\w.:?>-]*(?:[(\[<].*|[,;)}]*)|[\d.]{1,5}[,;)}]*|[(\[{|>].*")


def redact(text: str) -> str:
    """The text with each secret replaced by `[REDACTED]`. No line is added or removed."""
    # One byte to a character, so that offsets carry over.
    narrow = text.encode("ascii", "replace")
    pieces, done = [], 0
    spans = chain(_tokens(text, narrow), _arguments(text), _private_keys(text), _assignments(text, narrow.lower()))
    for start, end in sorted(spans):
        if start >= done:
            pieces += [text[done:start], REDACTED]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def redact_each(texts: Sequence[str]) -> list[str]:
    """Several times faster than a call for each, when they are short. None may hold a NUL."""
    # No secret spans a line break, and no pattern reads past a line that holds only a NUL.
    return redact(_BETWEEN_TEXTS.join(texts)).split(_BETWEEN_TEXTS) if texts else []


def _tokens(text: str, narrow: bytes) -> Iterator[Span]:
    for word in _LONG_WORD.finditer(narrow.translate(_WORD_MASK)):
        for match in _PROVIDER_TOKEN.finditer(text, *word.span()):
            yield match.span()
    for pattern in _PUNCTUATED_TOKENS:
        yield from (match.span(1) for match in pattern.finditer(text))
    for pattern in _AUTHORIZATION:
        yield from (match.span(1) for match in pattern.finditer(text) if _looks_random(match[1]))
    yield from (match.span(1) for match in _URL_PASSWORD.finditer(text) if not _is_placeholder(match[1], []))


def _arguments(text: str) -> Iterator[Span]:
    """Secrets that only their position marks: `ENV NAME value`, `curl -u user:password` and `auth=(user, "…")`."""
    yield from (match.span(2) for match in _LOGIN_PAIR.finditer(text) if not _is_placeholder(match[2], []))
    for match in _DOCKER_ENV.finditer(text):
        words, value = _words(match[1]), match[2]
        certain = _SECRET_NAME.search(" ".join(words)) or match[1].endswith("_TOKEN")
        vague = not _VAGUE_WORDS.isdisjoint(words) and _HARMLESS_WORDS.isdisjoint(words)
        if (certain or (vague and _looks_random(value))) and not _PLACEHOLDER.search(value):
            yield match.span(2)
    for match in _USER_OPTION.finditer(text):
        before = text[max(0, match.start() - 400) : match.start()].replace("\\\n", " ")
        # Other commands, such as `docker run`, take `-u user:group`.
        command = re.split(r"[\n|]|&&", before)[-1]
        if "curl " in command and not _PLACEHOLDER.search(match[1]):
            yield match.span(1)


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


def _assignments(text: str, lower: bytes) -> Iterator[Span]:
    covered = 0
    for end in sorted({match.end() for pattern in _KEYWORDS for match in pattern.finditer(lower)}):
        if end < covered or not (operator := _OPERATOR.match(text, end)):
            continue
        line = text[max(0, end - 200) : end].rpartition("\n")[2]
        before = line.rstrip(_NAME_CHARACTERS)
        name = line[len(before) :]
        words = _words(name.rpartition(".")[2] if "_" in name else name)
        # `GITHUB_TOKEN=` is a shell variable, where `EOF_TOKEN = ` belongs to a lexer.
        certain = _SECRET_NAME.search(" ".join(words)) or (name.endswith("_TOKEN") and operator[0] == "=")
        if not certain and (_VAGUE_WORDS.isdisjoint(words) or not _HARMLESS_WORDS.isdisjoint(words)):
            continue
        if span := _literal(text, operator, before, name):
            value = text[span[0] : span[1]]
            if not _is_placeholder(value, words) and (certain or _looks_random(value)):
                yield span
                covered = span[1]
                while "(" in text[operator.end() : span[0]] and (more := _CONTINUATION.match(text, covered)):
                    yield more.span(2)
                    covered = more.end(2)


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
    if is_tight and (before.endswith(("?", "&", ";")) or name.startswith("--")):  # a query string, or an option
        value = re.split(r"[;&,)\]<]", value)[0]
        return None if len(value) < 4 or value.isupper() else (bare.start(), bare.start() + len(value))
    if value.endswith((",", ";", ":")) or text.startswith(("'", '"'), bare.end()) != before.endswith(("'", '"')):
        return None
    is_expression = _EXPRESSION.fullmatch(value)
    is_word = re.fullmatch(r"[A-Za-z][\w-]*", value)
    if is_tight and name.isupper() and not before.rstrip().endswith(("(", ",")):  # a shell variable
        return bare.span() if is_word or not is_expression or _looks_random(value) else None
    if before.strip() not in ("", "-", "#", "export", "ENV", "- name:") or not _LINE_END.match(text, bare.end()):
        return bare.span() if is_word and _looks_random(value) else None
    if sign == ":" and not operator["gap"]:
        return None
    if not is_expression or (is_word and _looks_random(value)):
        return bare.span()
    if not is_word or "_" in value or not _VAGUE_WORDS.isdisjoint(_words(value)[-1:]):
        return None
    has_digit = len(value) > 5 and any(map(str.isdigit, value))
    return bare.span() if has_digit or (value.islower() and len(value) > 3 and (is_tight or sign != "=")) else None


def _words(name: str) -> list[str]:
    return [word.lower() for word in _NAME_WORD.findall(name)]


def _is_placeholder(value: str, name_words: list[str]) -> bool:
    """Whether a value is a stand-in, a template, a label or the name over again."""
    if _PLACEHOLDER.search(value):
        return True
    words = _words(value)
    if " " in value and (not value.islower() or not _VAGUE_WORDS.isdisjoint(words) or "%" in value):
        return not any(map(_looks_random, value.split()))
    return bool(re.fullmatch(r"[A-Za-z_./:= -]+", value)) and _STOCK_WORDS.union(name_words).issuperset(words)


def _looks_random(value: str) -> bool:
    """Words keep to one kind of character for a while; keys keep switching between digits and the two cases."""
    if len(value) < 16 or " " in value or not value.isascii() or _JOINED_WORDS.fullmatch(value):
        return False
    kinds = [(c.isdigit(), c.isupper()) for c in value[:200] if c.isalnum()]
    # A capital before a small letter is how words start, and so doesn't count.
    switches = sum(a != b and (a, b) != ((False, True), (False, False)) for a, b in pairwise(kinds))
    return switches >= max(4, len(kinds) / (5 if any(digit for digit, _ in kinds) else 4.2))
