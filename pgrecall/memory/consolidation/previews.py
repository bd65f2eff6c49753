"""What is kept of the last preview, so that `--apply` does what was shown, or says where it doesn't."""

import json
from hashlib import sha256
from pathlib import Path
from typing import Any

from pgrecall.base.text import shorten
from pgrecall.base.whole_files import read_json, write_json
from pgrecall.config import Settings
from pgrecall.memory.caller import Caller
from pgrecall.memory.consolidation.plan import Plan
from pgrecall.memory.records import SHORT_ID


class PreviewReplies:
    """The model's replies. One is reused only for the very same question."""

    def __init__(self, settings: Settings, project: str) -> None:
        self._path = settings.data_dir / f"reflect-preview-{_key(project)}.json"
        self._earlier: dict[str, dict[str, Any]] = read_json(self._path)
        self._latest: dict[str, dict[str, Any]] = {}

    def get(self, question: object) -> dict[str, Any] | None:
        return self._earlier.get(_key(question))

    def put(self, question: object, reply: dict[str, Any]) -> None:
        self._latest[_key(question)] = reply

    def save(self) -> None:
        if self._latest:
            write_json(self._path, self._latest)

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)


def record_preview(caller: Caller, plan: Plan) -> None:
    write_json(_shown_path(caller, plan), {"steps": _steps(plan)})


def close_preview(caller: Caller, applied: Plan) -> None:
    """A save since the preview, or a model that has come back, makes another plan."""
    done, path = _steps(applied), _shown_path(caller, applied)
    previewed = read_json(path).get("steps", done)
    if unseen := [memory_id[:SHORT_ID] for memory_id, step in done.items() if previewed.get(memory_id) != step]:
        caller.notes.append(f"The last preview did not show what was done to {shorten(', '.join(unseen), 200)}.")
    path.unlink(missing_ok=True)
    PreviewReplies(caller.settings, applied.project).discard()


def _steps(plan: Plan) -> dict[str, str]:
    """For each memory that leaves the project, where it goes."""
    steps = {memory.id: _key(merge.content) for merge in plan.merges for memory in merge.absorbed}
    steps |= {verdict.memory.id: "pruned" for verdict in plan.prunes}
    return steps | {verdict.memory.id: "global" for verdict in plan.promotions}


def _shown_path(caller: Caller, plan: Plan) -> Path:
    return caller.settings.data_dir / f"reflect-shown-{_key([caller.db.label, plan.project])}.json"


def _key(value: object) -> str:
    return sha256(json.dumps(value).encode()).hexdigest()[:32]
