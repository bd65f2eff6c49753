"""What a memory's own text and record show. No rule condemns a memory for a word that it contains."""

import re
from collections.abc import Iterator
from datetime import datetime

from pgrecall.audit.records import PERSONAL_TYPES, AuditFinding, AuditItem
from pgrecall.base.redaction import REDACTED
from pgrecall.config import Settings
from pgrecall.statements.lapses import passed_date
from pgrecall.statements.words import read_statement

MINOR_IMPORTANCE = 0.2
_LABEL_WORDS = 5
"""As many as it takes to say what a secret is for."""
RELATIVE_DAYS = 14
"""After this, "tomorrow" and "next week" are over."""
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


def is_old(item: AuditItem, settings: Settings, now: datetime) -> bool:
    limits = {"project": settings.audit_stale_days_project, "user": settings.audit_stale_days_user}
    return item.age(now) > limits.get(item.type, settings.audit_stale_days)


def age_findings(item: AuditItem, settings: Settings, now: datetime) -> list[AuditFinding]:
    """Age alone casts doubt only on a note about a project's state."""
    if not is_old(item, settings, now):
        return []
    return [AuditFinding("old_state" if item.type == "project" else "old", {"days": str(item.age(now))})]


def record_findings(item: AuditItem, now: datetime) -> Iterator[AuditFinding]:
    if item.memory and item.memory.importance <= MINOR_IMPORTANCE and not item.pinned:
        yield AuditFinding("minor", {"importance": f"{item.memory.importance:g}"})
    if item.memory and item.memory.expires_at and item.memory.has_expired(now):
        yield AuditFinding("expired", {"date": f"{item.memory.expires_at.astimezone():%Y-%m-%d}"})


def text_findings(item: AuditItem, now: datetime) -> Iterator[AuditFinding]:
    if sum(len(claim.statement.content) for claim in item.claims[:3]) < 2 and len(item.text) < 50:
        yield AuditFinding("thin")
    if passed := passed_date(item.claims, item.text, item.written_at.astimezone().date(), now.astimezone().date()):
        is_all = passed.ends_the_note and item.is_brief and item.type != "user"
        yield AuditFinding(
            "lapsed" if is_all else "date_passed", {"date": passed.day.isoformat(), "quote": passed.quote}
        )
    elif item.claims and item.is_brief and _is_momentary(item, item.claims[0].text, now):
        yield AuditFinding("momentary", {"quote": item.claims[0].text})


def secret_finding(redacted: AuditItem) -> AuditFinding:
    """For a memory from which a secret has been taken out. One that says more is worth editing, not deleting."""
    stated = [claim.text for claim in redacted.claims if claim.role != "description"]
    rest = read_statement(" ".join(word for text in stated for word in text.split() if REDACTED not in word))
    is_all = redacted.is_brief and all(REDACTED in text for text in stated) and len(rest.content) <= _LABEL_WORDS
    return AuditFinding("only_secret" if is_all else "secret")


def _is_momentary(item: AuditItem, lead: str, now: datetime) -> bool:
    if item.type in PERSONAL_TYPES:
        return False
    return bool(_UNDER_WAY.search(lead) or (item.age(now) > RELATIVE_DAYS and _RELATIVE.search(lead)))
