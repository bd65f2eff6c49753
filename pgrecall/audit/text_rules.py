"""What a memory's own text and record show. No rule condemns a memory for a word that it contains."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime

from pgrecall.audit.claims import Claim
from pgrecall.audit.records import PERSONAL_TYPES, Finding, Item
from pgrecall.base.redaction import REDACTED
from pgrecall.config import Settings
from pgrecall.statements.words import read_statement

MINOR_IMPORTANCE = 0.2
_LABEL_WORDS = 5
"""As many as it takes to say what a secret is for."""
RELATIVE_DAYS = 14
"""After this, "tomorrow" and "next week" are over."""
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?P<month>Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?"
    r"|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b\.?"
)
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?\b", r"(?:,? (?P<year>20\d\d)\b)?"
_DATES = [
    re.compile(r"(?<![\w/`-])(?P<year>20\d\d)[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)(?![\w/`-])", re.ASCII),
    re.compile(r"(?:(?P<year>20\d\d) ?年 ?)?(?P<month>\d\d?) ?月 ?(?P<day>\d\d?) ?[日号]"),
    re.compile(rf"\b{_MONTH} {_DAY}{_YEAR}"),
    re.compile(rf"(?<![\w.]){_DAY} (?:of )?{_MONTH}{_YEAR}"),
]
_WEEKDAY = r"(?:\w+day,? \(?)?"
_LASTS_UNTIL = re.compile(rf"(?:\b(?:until|till|through)|截至|持续到|直到) ?(?:the end of )?{_WEEKDAY}$", re.IGNORECASE)
_PLANNED = re.compile(
    r"\b(?:deadline|due(?! to)|expires?|scheduled|planned|freeze|will|upcoming|ships|launches)\b|截止|计划|冻结|将于",
    re.IGNORECASE,
)
_AHEAD = re.compile(r"\b(?:by|before|begins|starts|ends|is on)\b[^.;]{0,15}$", re.IGNORECASE)
_RECORDED = re.compile(r"\b(?:as of|since|from|\w+ed(?<!scheduled)(?<!planned)(?: on| in)?)[ :(]+$", re.IGNORECASE)
_HISTORY = re.compile(r"\b(?:was|were|had|did|used to)\b|曾|已于", re.IGNORECASE)
_GOES_ON = re.compile(r"\b(?:after|afterwards|then|since|now|so|but|always|never)\b|;|之后|以后", re.IGNORECASE)
_UNDER_WAY = re.compile(
    r"^(?:(?:I|we|the user|user)(?:'m|'re| am| are| is) )?(?:currently|right now|still|in the middle of) \w+ing\b"
    r"|^(?:WIP|in progress|current task)\b ?[:—-]|\b(?:in|for) this (?:session|conversation)\b|^(?:目前|当前)?正在",
    re.IGNORECASE,
)
_RELATIVE = re.compile(
    r"\b(?:tomorrow|tonight|yesterday|(?:this|next) (?:morning|afternoon|week|sprint)|(?:by|this|next|until) "
    r"(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day)\b(?![\"'`”])|明天|昨天|今晚|下周|本周",
    re.IGNORECASE,
)


def is_old(item: Item, settings: Settings, now: datetime) -> bool:
    limits = {"project": settings.audit_stale_days_project, "user": settings.audit_stale_days_user}
    return item.age(now) > limits.get(item.type, settings.audit_stale_days)


def age_findings(item: Item, settings: Settings, now: datetime) -> list[Finding]:
    """Age alone casts doubt only on a note about a project's state."""
    if not is_old(item, settings, now):
        return []
    return [Finding("old_state" if item.type == "project" else "old", {"days": str(item.age(now))})]


def text_findings(item: Item, now: datetime) -> Iterator[Finding]:
    if sum(len(claim.statement.content) for claim in item.claims[:3]) < 2 and len(item.text) < 50:
        yield Finding("thin")
    if item.memory and item.memory.importance <= MINOR_IMPORTANCE and not item.pinned:
        yield Finding("minor", {"importance": f"{item.memory.importance:g}"})
    if item.memory and item.memory.expires_at and item.memory.has_expired(now):
        yield Finding("expired", {"date": f"{item.memory.expires_at:%Y-%m-%d}"})
    passed = (_passed_date(item, claim, now.date()) for claim in item.claims if claim.role in ("lead", "body", "how"))
    if finding := next(filter(None, passed), None):
        yield finding
    elif item.claims and item.is_brief and _is_momentary(item, item.claims[0].text, now):
        yield Finding("momentary", {"quote": item.claims[0].text})


def secret_finding(redacted: Item) -> Finding:
    """For a memory from which a secret has been taken out. One that says more is worth editing, not deleting."""
    stated = [claim.text for claim in redacted.claims if claim.role != "description"]
    rest = read_statement(" ".join(word for text in stated for word in text.split() if REDACTED not in word))
    is_all = redacted.is_brief and all(REDACTED in text for text in stated) and len(rest.content) <= _LABEL_WORDS
    return Finding("only_secret" if is_all else "secret")


def _is_momentary(item: Item, lead: str, now: datetime) -> bool:
    if item.type in PERSONAL_TYPES:
        return False
    return bool(_UNDER_WAY.search(lead) or (item.age(now) > RELATIVE_DAYS and _RELATIVE.search(lead)))


def _passed_date(item: Item, claim: Claim, today: date) -> Finding | None:
    """A date that the sentence looks forward to. One on which something merely happened is no fault."""
    text, written = claim.text, item.written_at.date()
    dates = sorted(_dates(text, written))
    if not dates or dates[-1][0] >= today or _HISTORY.search(text):
        return None
    day, start = dates[-1]
    before, details = text[:start], {"date": day.isoformat(), "quote": text}
    if until := _LASTS_UNTIL.search(before):
        if until.start() == 0 and day < written:  # "Until May the API returned XML" tells history
            return None
        is_all = claim.role == "lead" and item.is_brief and item.type != "user" and not _GOES_ON.search(item.text)
        is_all = is_all and written <= day and all(other < today for other, _ in _dates(item.text, written))
        return Finding("lapsed" if is_all else "date_passed", details)
    is_awaited = _PLANNED.search(text) or (day > written and _AHEAD.search(before))
    return Finding("date_passed", details) if is_awaited and not _RECORDED.search(before) else None


def _dates(text: str, written: date) -> Iterator[tuple[date, int]]:
    """Each with its offset. One without a year is the first such day from about when the text was written."""
    if not re.search(r"\d", text):
        return
    for match in (match for pattern in _DATES for match in pattern.finditer(text)):
        month = int(match["month"]) if match["month"].isdigit() else _MONTHS.index(match["month"][:3].lower()) + 1
        with suppress(ValueError):
            day = date(int(match["year"] or written.year), month, int(match["day"]))
            is_next_year = not match["year"] and (written - day).days > 30
            yield day.replace(year=day.year + 1) if is_next_year else day, match.start()
