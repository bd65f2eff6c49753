"""Reads a folder of real transcripts: `python -m tests.check_samples DIR`.

Each subfolder is named after its agent, as in `claude-code/` or `zed/`, and may be laid out in any way.
"""

import os
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from pgrecall.errors import InputError
from pgrecall.indexer.transcripts.agents import AGENTS
from pgrecall.indexer.transcripts.exporting import source_for_file
from pgrecall.indexer.transcripts.sources import Reading, Source
from tests.support.archive import Archive

INJECTED = (
    *("<system-reminder>", "<command-name>", "<local-command-", "<task-notification>", "<bash-", "Caveat: The mess"),
    *("<environment_", "# AGENTS.md instructions", "<user_query>", "<task>", "<user_input", "<session_context>"),
)
"""No person starts a prompt so."""


def faults_in(source: Source, agent: str, roles: Counter[str]) -> Iterator[str]:
    if source.agent != agent:
        yield f"was taken for {source.agent}"
    archive = Archive().read([source])
    (reading,) = archive.readings.values()
    # Real files have damaged lines, but none is damaged as a whole.
    if reading.status != "ok" or archive.damage.files or archive.damage.unknown_schemas:
        yield archive.damage.reason
    first = {name: stored.turns for name, stored in archive.sessions.items()}
    for turn in (turn for turns in first.values() for turn in turns):
        roles[turn.role] += 1
        if turn.role == "user" and turn.text.startswith(INJECTED):
            yield f"has injected text as a prompt: {turn.text[:60]!r}"
        if not turn.text or b"\0" in turn.text.encode():
            yield "has a turn that Postgres would refuse"
    for batch in Reading(source, reading.bookmark):
        if first[batch.session.id][batch.start : batch.start + len(batch.turns)] != list(batch.turns):
            yield "gives other turns when read again"


def check(folder: Path) -> list[str]:
    faults = []
    agents = [agent.name for agent in AGENTS if (folder / agent.name).is_dir()]
    for agent in agents:
        roles: Counter[str] = Counter()
        files = sorted(path for path in (folder / agent).rglob("*") if path.is_file())
        transcripts = 0
        for path in files:
            try:
                source = source_for_file(path)
            except InputError:
                continue  # an index, a manifest, or a part of a session
            transcripts += 1
            faults += [f"{path}: {fault}" for fault in faults_in(source, agent, roles)]
        print(f"{agent}: {transcripts} of {len(files)} files are transcripts, with turns {dict(sorted(roles.items()))}")
        faults += [f"{folder / agent}: no turn of the role {role}" for role in ("user", "agent") if not roles[role]]
    return faults if agents else [f"{folder} has no subfolder named after an agent"]


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    os.environ["PGRECALL_DEBUG"] = "1"
    if faults := check(Path(sys.argv[1])):
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
