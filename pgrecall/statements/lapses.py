"""Whether time has overtaken a note: a date that it waits for has passed, or a thing that it names was removed."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from pgrecall.statements.claims import Claim

SAME_SITTING = timedelta(hours=12)
"""A memory is often written about work that is committed, or summed up, a little later."""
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
_TELLS_OF_REMOVAL = re.compile(
    r"\b(?:removed|deleted|dropped|renamed|replace[ds]|moved|gone|no longer|formerly|used to)\b|删除|移除|改名|不再",
    re.I,
)
_WARNS = re.compile(r"\b(?:never|don't|do not|avoid|instead of|old|legacy|deprecated)\b|不要", re.IGNORECASE)


@dataclass(frozen=True)
class PassedDate:
    day: date
    quote: str
    ends_the_note: bool = False
    """The note opens with something that lasts until that day, and says nothing of the time after it."""


def passed_date(claims: Iterable[Claim], text: str, written: date, today: date) -> PassedDate | None:
    """A date that one of the text's claims looks forward to. One on which something merely happened is no fault."""
    stated = (claim for claim in claims if claim.role in ("lead", "body", "how"))
    return next(filter(None, (_passed_in(claim, text, written, today) for claim in stated)), None)


def _passed_in(claim: Claim, text: str, written: date, today: date) -> PassedDate | None:
    dates = sorted(_dates(claim.text, written))
    if not dates or dates[-1][0] >= today or _HISTORY.search(claim.text):
        return None
    day, start = dates[-1]
    before = claim.text[:start]
    if until := _LASTS_UNTIL.search(before):
        if until.start() == 0 and day < written:  # "Until May the API returned XML" tells history
            return None
        is_all = claim.role == "lead" and not _GOES_ON.search(text) and written <= day
        return PassedDate(day, claim.text, is_all and all(other < today for other, _ in _dates(text, written)))
    is_awaited = _PLANNED.search(claim.text) or (day > written and _AHEAD.search(before))
    return PassedDate(day, claim.text) if is_awaited and not _RECORDED.search(before) else None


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


def knows_of_removal(sentence: str, written_at: datetime, removed_at: datetime) -> bool:
    """Whether the sentence was written in the knowledge that what it names had gone."""
    since = removed_at - written_at
    return (since < SAME_SITTING and _says(sentence, _TELLS_OF_REMOVAL)) or (since.days < 0 and _says(sentence, _WARNS))


def speaks_of_the_past(sentence: str) -> bool:
    """It tells of a removal, or warns against something old."""
    return _says(sentence, _TELLS_OF_REMOVAL) or _says(sentence, _WARNS)


def _says(sentence: str, cues: re.Pattern[str]) -> bool:
    return bool(cues.search(re.sub(r"`[^`]*`|(?<![\w./-])[\w-]*+[/.][\w./-]*\w", " ", sentence)))
