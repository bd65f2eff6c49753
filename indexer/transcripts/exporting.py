"""Markdown straight from a transcript's file. Nothing is stored, and no database is needed."""

import os
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from pgrecall.base.text import plural
from pgrecall.errors import InputError
from pgrecall.sessions.markdown import as_markdown
from pgrecall.sessions.records import Session, Turn

from .agents import source_for_file
from .preparing import Prepared, prepare
from .sources import Reading


def is_file_name(given: str) -> bool:
    """Rather than a session's id."""
    return os.path.isfile(given) or given.endswith((".jsonl", ".json", ".zst", ".db", ".vscdb"))


def markdown_of_file(path: Path, roles: Sequence[str], output: Path | None) -> tuple[str, list[str]]:
    """Every session in the file, redacted as if it were stored; and notes on what could not be read."""
    reading = Reading(source_for_file(path))
    if output and output.exists() and output.samefile(path):
        raise InputError(f"{output} is the transcript itself. Give another --output.")
    found: dict[str, Prepared] = {}
    for batch in reading:
        prepared, earlier = prepare(batch, b""), found.get(batch.session.id)
        if earlier and earlier.is_followed_by(prepared):
            earlier.extend(prepared)
        elif not (earlier and earlier.rank > prepared.rank):
            found[batch.session.id] = prepared
    damage = reading.damage
    if not found:
        raise InputError(damage.reason or f"{path} holds no turns, so there is nothing to export.")
    notes = [f"Left out {plural(damage.lines + damage.files, 'damaged part')}. {damage.reason}"] if damage else []
    return "\n".join(_markdown(prepared, roles) for prepared in found.values()), notes


def _markdown(prepared: Prepared, roles: Sequence[str]) -> str:
    read, ended = prepared.session, prepared.session.ended or datetime.now(UTC)
    pairs = enumerate(zip(prepared.turns, prepared.texts, strict=True))
    turns = [Turn(number, turn.role, turn.time, text) for number, (turn, text) in pairs]
    session = Session(
        *(0, read.agent, read.id, read.parent_id, read.is_subagent, read.title or "", None, read.folder),
        *(read.branch, read.model, read.started or ended, ended, len(turns), None, False),
    )
    return as_markdown(session, [turn for turn in turns if not roles or turn.role in roles])
