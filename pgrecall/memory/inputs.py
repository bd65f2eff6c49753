"""Checking what people and agents give us. Text is redacted and kept whole, or refused."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Protocol, TypeVar

from pgrecall.base.setting_values import parse_time
from pgrecall.base.text import inert_line, shorten, storable
from pgrecall.errors import InputError, NotFound, UsageError, did_you_mean
from pgrecall.memory.records import CATEGORIES, Decision

LONGEST_TEXT = 20_000
LONGEST_TITLE = 500
LONGEST_LABEL = 100
MOST_LABELS = 50
MOST_LISTED = 10_000
SHORTEST_PREFIX = 4
REDACTED = "A secret in the text was replaced by [REDACTED]."


class _Identified(Protocol):
    @property
    def id(self) -> str: ...


Record = TypeVar("Record", bound=_Identified)


def cleaned(text: str, notes: list[str]) -> str:
    """Safe to store: with plain line ends, and without secrets."""
    from pgrecall.base.redaction import redact

    text = re.sub(r"\r\n?", "\n", storable(text)).lstrip("\ufeff").strip()
    if (redacted := redact(text)) != text and REDACTED not in notes:
        notes.append(REDACTED)
    return redacted


def cleaned_choice(decision: Decision, notes: list[str]) -> Decision:
    """Its title may be all that marks its choice as a secret."""
    lead = f"{decision.title}: "
    told = cleaned(lead + decision.choice, notes)
    return replace(decision, choice=told.removeprefix(lead)) if told.startswith(lead) else decision


def checked_text(text: str, what: str, notes: list[str], required: bool = True, longest: int = LONGEST_TEXT) -> str:
    if len(text) > longest:
        raise UsageError(
            f"The {what} has {len(text):,} characters, and the limit is {longest:,}. "
            "Nothing was saved; shorten it or split it."
        )
    if not (text := cleaned(text, notes)) and required:
        raise UsageError(f"The {what} is empty. Give some text.")
    return text


def checked_list(texts: Iterable[str], what: str, notes: list[str], longest: int = LONGEST_LABEL) -> tuple[str, ...]:
    given = list(texts)
    if len(given) > MOST_LABELS:
        raise UsageError(f"There are {len(given):,} of `{what}`, and the limit is {MOST_LABELS}. Give fewer.")
    return merged(checked_text(text, what, notes, required=False, longest=longest) for text in given)


def merged(*groups: Iterable[str]) -> tuple[str, ...]:
    """In order, without blanks or repeats in another case."""
    first_spellings: dict[str, str] = {}
    for text in (text for group in groups for text in group if text):
        first_spellings.setdefault(text.casefold(), text)
    return tuple(first_spellings.values())


def one_of(given: str, what: str, valid: Collection[str]) -> str:
    if (value := given.strip().lower()) not in valid:
        hint = did_you_mean(value[:60], valid, cutoff=0.75)
        raise UsageError(f"{shorten(given, 60)!r} is not a {what}. Use one of: {', '.join(valid)}.{hint}")
    return value


def checked_category(given: str) -> str:
    return one_of(given, "category", CATEGORIES)


def checked_importance(given: float) -> float:
    if not 0 <= given <= 1:
        raise UsageError(f"The importance is {given:g}. Use a number from 0 to 1.")
    return given


def checked_limit(given: int) -> int:
    if given < 1:
        raise UsageError(f"`limit` is {given}. Use 1 or more.")
    return min(given, MOST_LISTED)


def parse_expiry(given: str, now: datetime) -> datetime | None:
    if (text := given.strip()).lower() == "never":
        return None
    try:
        moment = parse_time(text, now, ahead=True)
    except ValueError:
        raise UsageError(
            f"{shorten(given, 60)!r} is not an expiry. Use a span such as 12h, 30d or 2w, an ISO 8601 date, or never."
        ) from None
    if moment <= now:
        raise UsageError(f"The expiry {text} has already passed. Give a later one.")
    return moment


def id_prefix(given: str, what: str) -> str:
    prefix = given.strip().strip("[]#`").replace("-", "").lower()
    if not re.fullmatch(f"[0-9a-f]{{{SHORTEST_PREFIX},32}}", prefix):
        raise UsageError(
            f"{shorten(given, 60)!r} is not a {what} id. Give at least its first {SHORTEST_PREFIX} hex digits, "
            "as lists and searches show them."
        )
    return prefix


def only_match(prefix: str, matches: Sequence[Record], what: str) -> Record:
    if len(matches) > 1:
        ids = ", ".join(match.id[: len(prefix) + 6] for match in matches[:5]) + (", …" if len(matches) > 5 else "")
        raise InputError(f"More than one {what} has an id that starts with {prefix}: {ids}. Give more of it.")
    if not matches:
        raise UnknownId(f"No {what} has the id {prefix}.")
    return matches[0]


class UnknownId(NotFound):
    def offering(self, known: Sequence[tuple[str, str]], total: int) -> "UnknownId":
        """The same error, with some valid ids and their texts."""
        listed = ", ".join(f"{short_id} ({inert_line(shorten(text, 30))})" for short_id, text in known)
        more = f", and {total - len(known):,} more" if total > len(known) else ""
        return UnknownId(f"{self} Valid here: {listed}{more}." if known else f"{self} There are none here yet.")
