"""Secrets in HTTP: headers, cookies, and a URL's password, parameters and webhook path."""

import re
from collections.abc import Iterator

from .cues import Cue
from .labels import HARMLESS_WORDS, PASSWORD_WORDS, Label, Span, words_of
from .values import (
    is_english,
    is_placeholder,
    is_plain_word,
    is_technical,
    is_template,
    is_unmistakable,
    looks_generated,
    looks_made_up,
    looks_random,
)

# As on the wire, in a mapping, in an assignment, in a call that sets it, or as an option.
_HEADER_VALUE = re.compile(
    r"(?:\\?[\"']\]?[ \t]{0,8}(?:=>|[:=,])|[ \t]{0,8}(?:=>|[:=])|[ ](?=\\?[\"']))[ \t]{0,40}+(?P<quote>[bf]?\\?[\"'`])?"
)
_CREDENTIALS = re.compile(r"(?:(?P<scheme>[A-Za-z][\w-]{1,30})[ \t]{1,8})?(?P<value>[^\s\"'`\\,;]{1,4096}+)")
_HEADERS = frozenset({"authorization", "cookie", "bearer", "basic"})
_COMMON_SCHEMES = frozenset({"basic", "bearer", "token", "apikey", "api-key", "key", "bot", "negotiate", "ntlm"})
_BARE_CREDENTIALS = re.compile(r" ([\w.~+/-]{16,}+=*)", re.ASCII)
_VALUE_END = re.compile(r"[ \t]{0,8}(?:[\"'`\\\r\n]|\Z)")
_PAIR = re.compile(r"[;,]?[ ]{0,4}([\w.$-]{1,80}+)=(?:(\\?\")([^\n\"\\]{0,4096}+)\2|([^\s\"'`\\;,]{0,4096}+))")
_COOKIE_ATTRIBUTES = re.compile(r"path|domain|expires|max-age|samesite|priority|version|comment", re.I)
_COOKIE_FILLING = re.compile(r"(?:, \d\d[ -]\w{3}[ -][\d :]{8,16} GMT|; ?(?:secure|httponly|partitioned)\b){0,4}", re.I)
_AUTHORISING = re.compile(
    r"(?:token|secret|pass(?:word|wd|code|phrase)?|pwd?|signature|\bsig|\bsign|hmac|\bauth|authorization|credential|jwt"
    r"|(?:api|access|secret|private|auth|subscription|app|license) ?key|\bsas|\botp|sess(?:ion)? ?(?:id|key)?|\bsid)$"
)
_MAY_AUTHORISE = frozenset({"key", "code", "ticket", "response", "mac", "appid", "rlkey", "invite"})

_URL_PASSWORD = re.compile(
    r"://[^\s/:\"'`]{0,100}+:(?!\d{1,5}[/?#])([^\s@\"'`<>\\]{1,200}+(?:@[^\s@/\"'`,]{0,50}+(?=@))?)@"
)
_URL_TOKEN = re.compile(r"://([\w-]{20,200}+)@")
_DSN_PASSWORD = re.compile(r"\w:([^\s:\"'`]{1,200})\Z")
"""Before the `@tcp(` of Go's drivers."""
_BARE_LOGIN = re.compile(
    r"(?<![^\s\"'`=(,])(?P<user>[A-Za-z][\w.-]{0,60}+):(?P<password>[^\s@:/\"'`<>\\]{3,200}+(?:@[^\s@/:\"'`,]{0,50}+(?=@))?)"
    r"@(?!sha\d+:)(?:(?P<local>\d{1,3}(?:\.\d{1,3}){3}|localhost\b)|[A-Za-z][\w.-]{0,200}+)(?P<more>:\d{2,5}\b|/\w)?"
)
# What comes before an address or a package, in place of a user.
_NO_USER = re.compile(
    r"mailto|sips?|xmpp|acct|smtp|from|to|b?cc|e?-?mail|author|contact|owner|group|serviceaccount|npm|jsr|pkg|patch",
    re.I,
)
_LOGIN_CUE = Cue(r":\S*@")
_HOOK_CUE = Cue("(?i)hook")
_PARAMETERS = {
    (mark, Cue(rf"[{mark}][A-Za-z][\w.?;-]*=")): re.compile(
        start + r"([A-Za-z][\w.-]{1,60}+)=([^\s\"'`\\&#<>|]{1,4096}+)"
    )
    for mark, start in {"?": r"\?", "&": "&(?:amp;)?", ";": r";(?=(?i:[a-z]{0,4}sess(?:ion)?_?id)=)"}.items()
}
_HOOK = re.compile(rb"k(?<=hook)(?:s|b2|_[a-z]{1,12})?(?:(?=[./])|[\w \"'`:=*]{1,30}?(?=https?://))")
_URL_REST = re.compile(r"[^\s\"'`\\<>()\[\]{}?#,;|]{0,1000}+")
_SEGMENT = re.compile(r"/([\w=~@-]+)(?![\w=~@-]|\.\w)")
_REPOSITORY_PAGE = re.compile(r"/(?:blob|tree|commits?|compare|raw|pull|issues)/")


def header_values(label: Label) -> list[Span]:
    text, end, spelling, name, before = label
    last = name.words[-1]
    if last not in _HEADERS and "-" not in spelling and "-H " not in before and "header " not in before:
        return []
    if last in ("bearer", "basic"):
        bare = _BARE_CREDENTIALS.match(text, end)
        return [bare.span(1)] if bare and looks_random(bare[1]) else []
    is_header = spelling[:2] in ("X-", "x-") or before.endswith(("-H '", '-H "', '-H \\"', "header '", 'header "'))
    is_header = is_header or bool("-" in spelling and re.fullmatch(r"[A-Z]\w*(?:-[A-Z]\w*)+", spelling))
    if not (is_header or last in ("authorization", "cookie")) or not (opening := _HEADER_VALUE.match(text, end)):
        return []
    if last == "cookie":
        return cookies(text, opening.end())
    is_wire = opening[0].startswith(":")
    if not (opening["quote"] or is_wire or opening[0] == "=") or not HARMLESS_WORDS.isdisjoint(name.words[:-1]):
        return []
    if last == "authorization" or last == "key" or _AUTHORISING.search(" ".join(name.words)):
        return _credentials(label, opening, may_be_word=last != "authorization")
    return []


def _credentials(label: Label, opening: re.Match[str], may_be_word: bool) -> list[Span]:
    text, words = label.text, label.name.words
    if not (found := _CREDENTIALS.match(text, opening.end())):
        return []
    scheme, span = found["scheme"] or "", found.span("value")
    if scheme and (looks_made_up(scheme) and not scheme.isupper()):  # it is the value, and other words follow
        return [found.span("scheme")]
    if scheme and re.match(r"\w+=(?:[^=\s\"'`\\]|\\?\"\w)", text[span[0] : span[0] + 40]):
        return _pairs(text, span[0], is_cookie=False)
    value = found["value"] if is_template(found["value"]) else found["value"].rstrip(".)}")
    span = span[0], span[0] + len(value)
    if not value or value.startswith("$") or is_placeholder(value, (*words, scheme.lower(), "credentials")):
        return []
    if looks_made_up(value):
        return [span]
    is_common = scheme.lower() in _COMMON_SCHEMES
    if is_plain_word(value):
        is_expected = is_common or (may_be_word and not scheme and bool(opening["quote"] or label.before[-1:] in "\"'"))
        is_stand_in = value.lower() in _COMMON_SCHEMES or value.isupper() or is_english(value)
        return [span] if is_expected and not is_stand_in and _VALUE_END.match(text, span[1]) else []
    # Without a scheme or quotes it may be a variable, in an object that code builds. There a hyphen would need quotes.
    is_on_wire = "-" in label.spelling and opening[0].startswith(":") and not label.before.strip(" <>")
    is_literal = scheme or opening["quote"] or is_on_wire or label.before.endswith(("'", '"'))
    is_whole = is_literal and _VALUE_END.match(text, span[1]) and not is_technical(value) and not is_english(scheme)
    return [span] if is_common or is_whole else []


def cookies(text: str, position: int) -> list[Span]:
    return _pairs(text, position, is_cookie=True)


def _pairs(text: str, position: int, is_cookie: bool) -> list[Span]:
    """Of cookies, or of a scheme such as Digest. A theme or a realm stays."""
    spans = []
    while pair := _PAIR.match(text, position):
        group = 3 if pair[2] else 4
        name, value = pair[1], pair[group]
        is_named = _authorises(name, value) or (is_cookie and re.search("sess|auth|csrf|xsrf|remember", name, re.I))
        is_secret = is_named or (is_cookie and (looks_generated(value) or looks_made_up(value)))
        if value and is_secret and not _COOKIE_ATTRIBUTES.fullmatch(name) and not _is_stand_in(value, name):
            spans.append(pair.span(group))
        filling = _COOKIE_FILLING.match(text, pair.end())
        position = filling.end() if filling else pair.end()
    return spans


def url_secrets(text: str, lower: bytes, cues: set[Cue]) -> Iterator[Span]:
    if _LOGIN_CUE in cues:
        yield from (match.span(1) for match in _URL_PASSWORD.finditer(text) if not is_placeholder(match[1]))
        yield from (match.span(1) for match in _URL_TOKEN.finditer(text) if looks_generated(match[1]))
        for at in re.finditer(r"@(?:tcp|unix)\(", text):
            login = _DSN_PASSWORD.search(text, max(0, at.start() - 202), at.start())
            if login and not is_placeholder(login[1]):
                yield login.span(1)
        yield from (login.span("password") for login in _BARE_LOGIN.finditer(text) if _is_login(login))
    if _HOOK_CUE in cues:
        yield from _webhooks(text, lower)
    for (mark, cue), pattern in _PARAMETERS.items():
        for parameter in pattern.finditer(text) if cue in cues else ():
            name, value = parameter[1], parameter[2]
            value = value.partition("?")[0] if mark == ";" else value  # a path's parameter ends at the query
            value = value if is_template(value) else re.split(r"[;,)\]]", value)[0].rstrip(".:")
            if value and _authorises(name, value) and not _is_stand_in(value, name):
                yield parameter.start(2), parameter.start(2) + len(value)


def _is_login(found: re.Match[str]) -> bool:
    """Without a scheme, `a:b@c` may be a label and someone's address. So a plain word needs more to show for it."""
    password = found["password"]
    if _NO_USER.fullmatch(found["user"]) or is_placeholder(password):
        return False
    is_server = found["local"] or found["more"] or found["user"] in ("root", "admin", "postgres")
    return looks_made_up(password) or bool(is_server and not is_technical(password))


def _authorises(name: str, value: str) -> bool:
    words = words_of(name)
    if not words or not HARMLESS_WORDS.isdisjoint(words[:-1]):
        return False
    if _AUTHORISING.search(" ".join(words)):
        # Short ones are switches and counters, as in `auth=1`.
        return len(value) > 3 or words[-1] in PASSWORD_WORDS or words[-1] == "token"
    return words[-1] in _MAY_AUTHORISE and is_unmistakable(value)


def _is_stand_in(value: str, name: str) -> bool:
    return (
        value.startswith(("$", "{"))
        or bool(re.fullmatch("[A-Z]{1,15}", value))
        or is_placeholder(value, words_of(name))
    )


def _webhooks(text: str, lower: bytes) -> Iterator[Span]:
    """The token-like parts of the path, in a URL that says it is a hook or that follows the word."""
    covered = 0
    for hook in _HOOK.finditer(lower):
        if hook.start() < covered:
            continue
        rest = _URL_REST.match(text, hook.end())
        covered = rest.end() if rest else hook.end()
        lead = re.split(r"[\s\"'`]", text[max(0, hook.start() - 200) : hook.start()])[-1]
        url = lead + text[hook.start() : covered]
        if ("://" in url or re.match(r"[\w.-]+\.[a-z]{2,}/", url)) and not _REPOSITORY_PAGE.search(url):
            for segment in _SEGMENT.finditer(text, hook.end(), covered):
                follows_id = re.search(r"/\d+\Z", text[max(0, segment.start() - 30) : segment.start()])
                if looks_generated(segment[1]) or (follows_id and looks_made_up(segment[1])):
                    yield segment.span(1)
