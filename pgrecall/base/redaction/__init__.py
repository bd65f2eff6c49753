"""Replace secrets in text, keeping its lines and its syntax.

A secret is known by its format, or by what stands before it: a name, a flag, a header or a parameter. Every search
starts at a literal, which is found quickly, and either looks a bounded way around it or consumes what it has looked
at. That keeps the time linear.
"""

from collections.abc import Iterator, Sequence

from . import assignments, commands, formats, prose, web
from .cues import Cue, cues_in
from .labels import Span, find_labels
from .values import looks_made_up

REDACTED = "[REDACTED]"
_BETWEEN_TEXTS = "\n\0\n"
_GROUP = 16
"""Texts to a call. More would hold the cue of every rule between them."""
_SHAPES = (web.header_values, commands.option_value, assignments.assigned, prose.stated)


def redact(text: str) -> str:
    """The text with each secret replaced by `[REDACTED]`. No line is added or removed."""
    pieces, done = [], 0
    for start, end in sorted(_spans(text)):
        if start >= done:
            pieces += [text[done:start], REDACTED]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def secrets_in(text: str) -> set[str]:
    """Those of its secrets that could be nothing else, and so are worth looking for where no label marks them."""
    return {text[start:end] for start, end in _spans(text) if looks_made_up(text[start:end])}


def redact_each(texts: Sequence[str]) -> list[str]:
    """Several times faster than a call for each, when they are short. None may hold a NUL."""
    # No secret spans a line break, and no pattern reads past a line that holds only a NUL.
    groups = (texts[start : start + _GROUP] for start in range(0, len(texts), _GROUP))
    return [text for group in groups for text in redact(_BETWEEN_TEXTS.join(group)).split(_BETWEEN_TEXTS)]


def _spans(text: str) -> list[Span]:
    # One byte to a character, so that offsets carry over.
    narrow = text.encode("ascii", "replace")
    if not (cues := cues_in(narrow)):
        return list(prose.after_foreign_labels(text, cues))
    lower = narrow.lower()
    spans = [*formats.secrets(text, narrow, cues), *commands.client_passwords(text, cues)]
    spans += [*web.url_secrets(text, lower, cues), *commands.by_position(text, cues), *prose.codes(text, cues)]
    labelled = _labelled(text, lower, cues, {end for _, end in spans})
    return [*spans, *prose.after_foreign_labels(text, cues), *labelled]


def _labelled(text: str, lower: bytes, cues: set[Cue], secrets_end_at: set[int]) -> Iterator[Span]:
    """A password may well spell a label, as in `-psecret`, but is none."""
    covered = 0
    for label in find_labels(text, lower, cues):
        if label.end > covered and label.end not in secrets_end_at:
            for shape in _SHAPES:
                if spans := shape(label):
                    yield from spans
                    covered = spans[-1][1]
                    break
