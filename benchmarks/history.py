"""A generated Claude Code history. Its prose and code are drawn from Django, so that the vocabulary is real."""

import json
import random
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import Any

TURNS = 100
"""In each session."""
PROJECTS = 20
_FIRST_DAY = datetime(2026, 1, 1, tzinfo=UTC)

Record = dict[str, Any]


@dataclass(frozen=True)
class Material:
    paragraphs: list[str]
    files: list[tuple[str, list[str]]]

    @classmethod
    def from_tree(cls, django: Path) -> "Material":
        pages = (path.read_text("utf-8") for path in sorted((django / "docs").rglob("*.txt")))
        paragraphs = [" ".join(part.split()) for page in pages for part in page.split("\n\n")]
        sources = ((path, path.read_text("utf-8").split("\n")) for path in sorted((django / "django").rglob("*.py")))
        return cls(
            [paragraph for paragraph in paragraphs if len(paragraph) > 60 and paragraph[0].isalpha()],
            [(path.relative_to(django).as_posix(), lines) for path, lines in sources if len(lines) > 40],
        )


def message(role: str, content: object) -> Record:
    return {"type": role, "message": {"role": role, "content": content}}


def write_session(home: Path, cwd: str, session_id: str, start: datetime, messages: list[Record]) -> None:
    """One record a message, with the fields that Claude Code puts around it."""
    folder = home / ".claude" / "projects" / cwd.replace("/", "-")
    folder.mkdir(parents=True, exist_ok=True)
    shared = {"sessionId": session_id, "cwd": cwd, "gitBranch": "main", "version": "2.1.0", "isSidechain": False}
    parent = None
    with (folder / f"{session_id}.jsonl").open("w", encoding="utf-8") as file:
        for number, record in enumerate(messages):
            own = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{session_id} {number}"))
            at = (start + timedelta(seconds=20 * number)).strftime("%Y-%m-%dT%H:%M:%S.000Z")
            file.write(json.dumps(record | shared | {"uuid": own, "parentUuid": parent, "timestamp": at}) + "\n")
            parent = own


def generate(home: Path, material: Material, sessions: int, folder: Path | None = None) -> None:
    """All in that folder, or else spread over many."""
    dice = random.Random(0)
    for number in range(sessions):
        cwd = f"/work/project{dice.randrange(PROJECTS)}" if folder is None else str(folder)
        session_id = str(uuid.UUID(int=dice.getrandbits(128), version=4))
        messages = list(islice(_conversation(dice, material, cwd), TURNS))
        write_session(home, cwd, session_id, _FIRST_DAY + timedelta(hours=4 * number), messages)


def _conversation(dice: random.Random, material: Material, cwd: str) -> Iterator[Record]:
    """A prompt, up to two tool calls with their results, and a reply; and again."""
    while True:
        yield message("user", dice.choice(material.paragraphs))
        for _ in range(dice.randrange(3)):
            path, lines = dice.choice(material.files)
            first = dice.randrange(len(lines) - 30)
            code = "\n".join(lines[first : first + dice.randrange(5, 30)])
            call_id, given = f"toolu_{dice.getrandbits(96):x}", {"file_path": f"{cwd}/{path}"}
            name, given, result = dice.choice(
                [
                    ("Read", given, code),
                    ("Edit", given | {"old_string": lines[first], "new_string": code}, "The file has been updated."),
                    ("Bash", {"command": f"sed -n {first},+30p {path}"}, code),
                ]
            )
            yield message("assistant", [{"type": "tool_use", "id": call_id, "name": name, "input": given}])
            yield message("user", [{"type": "tool_result", "tool_use_id": call_id, "content": result}])
        reply = "\n\n".join(dice.choices(material.paragraphs, k=dice.randint(1, 4)))
        yield message("assistant", [{"type": "text", "text": reply}])
