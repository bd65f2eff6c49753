"""What a cleanup would remove. It is written down, and a cleanup removes nothing else."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

from pgrecall.audit.records import Item, Report, Verdict, audit_folder, digest
from pgrecall.base.environment import absolute_path
from pgrecall.base.whole_files import read_json, write_json
from pgrecall.errors import InputError, NotFound, did_you_mean
from pgrecall.memory.caller import Caller
from pgrecall.memory.files.claude_files import INDEX
from pgrecall.memory.inputs import SHORTEST_PREFIX

VALID_FOR = timedelta(hours=24)


@dataclass(frozen=True)
class Previewed:
    """One memory, as it was when the preview showed it."""

    id: str
    label: str
    fingerprint: str
    relies_on: dict[str, str]
    """The ids and fingerprints of the memories that make it needless."""


def choose(report: Report, names: Sequence[str]) -> list[Verdict]:
    """The named memories, or else those that the report would delete."""
    items = [verdict.item for verdict in report.verdicts]
    named = {_removable(_named(name, items)).id for name in names}
    return [v for v in report.verdicts if (v.item.id in named if names else v.action == "delete")]


def record_preview(caller: Caller, report: Report, shown: Sequence[Verdict], by_name: bool, channel: str) -> None:
    """`channel` tells one asker from another."""
    fingerprints = {verdict.item.id: verdict.item.fingerprint for verdict in report.verdicts}
    entries = []
    for verdict in shown:
        others = [f.details["other_id"] for f in verdict.findings if f.kind in ("copy", "superseded") and not by_name]
        relies_on = {other: fingerprints[other] for other in others if other in fingerprints}
        entries.append(asdict(Previewed(verdict.item.id, verdict.item.label, verdict.item.fingerprint, relies_on)))
    path = _path(caller, report.subject, channel)
    for old in [path for path in path.parent.glob("*.json") if not _is_valid(caller, read_json(path))]:
        old.unlink(missing_ok=True)
    write_json(path, {"at": caller.now.timestamp(), "shown": entries})


def previewed(
    caller: Caller, subject: str | None, items: Sequence[Item], names: Sequence[str], channel: str
) -> list[Previewed]:
    """All that the last preview showed, or the named ones of them."""
    stored = read_json(_path(caller, subject, channel))
    if not _is_valid(caller, stored):
        raise InputError(
            "Nothing was removed, because there is no preview from the last 24 hours. "
            "Ask for the same cleanup without `apply` first."
        )
    shown = {entry["id"]: Previewed(**entry) for entry in stored["shown"]}
    named = [_named(name, items) for name in names]
    if unseen := [item.label for item in named if item.id not in shown]:
        raise InputError(f"Nothing was removed, because the last preview did not show {unseen[0]}. Preview it first.")
    return [*{item.id: shown[item.id] for item in named}.values()] if names else [*shown.values()]


def discard_preview(caller: Caller, subject: str | None, channel: str) -> None:
    _path(caller, subject, channel).unlink(missing_ok=True)


def _path(caller: Caller, subject: str | None, channel: str) -> Path:
    return audit_folder(caller.settings) / "previews" / f"{digest(caller.db.label, subject, channel)}.json"


def _is_valid(caller: Caller, stored: dict[str, Any]) -> bool:
    return bool(caller.now.timestamp() - stored.get("at", 0) < VALID_FOR.total_seconds())


def _named(given: str, items: Sequence[Item]) -> Item:
    """By file name, path or the start of an id."""
    name = given.strip()
    found = [item for item in items if item.path and (name == item.label or absolute_path(name) == item.path)]
    found = found or [item for item in items if len(name) >= SHORTEST_PREFIX and _has_id(item, name.lower())]
    if len(found) > 1:
        choices = ", ".join(f"{item.id[:12]} ({item.project or 'global'})" for item in found[:5])
        raise InputError(f"Several memories go by {name[:60]!r}: {choices}. Give the id, or the project.")
    if not found:
        hint = did_you_mean(name, {item.label for item in items}, 0.75) or " Give a name or an id from the report."
        raise NotFound(f"No memory here goes by {name[:60]!r}.{hint}")
    return found[0]


def _has_id(item: Item, prefix: str) -> bool:
    """An imported file goes by its own id too."""
    return item.id.startswith(prefix) or (item.path is not None and digest(str(item.path)).startswith(prefix))


def _removable(item: Item) -> Item:
    if item.pinned:
        raise InputError(f"{item.label} is pinned, so a cleanup won't remove it. Unpin it first.")
    if item.label == INDEX or not item.fingerprint:
        raise InputError(f"A cleanup won't remove {item.label}, which is the index or can't be read. Edit it by hand.")
    return item
