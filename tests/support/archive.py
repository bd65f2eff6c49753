"""What a sync would store, kept in memory by the rules that `Batch` and `Reading` state."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from pgrecall.config import Settings
from pgrecall.indexer.transcripts.agents import discover
from pgrecall.indexer.transcripts.locations import Machine
from pgrecall.indexer.transcripts.records import Damage, ReadSession, ReadTurn
from pgrecall.indexer.transcripts.sources import Reading


@dataclass
class Stored:
    session: ReadSession
    turns: list[ReadTurn]
    rank: int

    @property
    def said(self):
        return [(turn.role, turn.text) for turn in self.turns]

    def texts(self, role):
        return [turn.text for turn in self.turns if turn.role == role]

    @property
    def files(self):
        return {file.path: file.changed for turn in self.turns for file in turn.files}


@dataclass
class Archive:
    home: Path | None = None
    sessions: dict[str, Stored] = field(default_factory=dict)
    readings: dict[tuple[str, str], Reading] = field(default_factory=dict)
    batches: list = field(default_factory=list)
    """Those of the last sync."""

    def sync(self, folders=(), platform="linux", settings=None, **variables):
        machine = Machine({"HOME": str(self.home), "USERPROFILE": str(self.home), **variables}, platform)
        found = discover(settings or Settings(self.home, self.home), folders, machine)
        return self.read([source for agent in found for source in agent.sources])

    def read(self, sources):
        self.batches = []
        for source in sources:
            last = self.readings.get((source.agent, source.key))
            if not (last and source.is_unchanged(last.stamp)):
                self.readings[source.agent, source.key] = reading = Reading(source, last and last.bookmark)
                for batch in reading:
                    self._store(batch)
        return self

    def _store(self, batch):
        self.batches.append(batch)
        old = self.sessions.get(batch.session.id, Stored(batch.session, [], batch.rank))
        if batch.rank >= old.rank:
            assert batch.start <= len(old.turns), "a batch left a gap"
            title = batch.session.title or (old.session.title if batch.start else None)
            turns = [*old.turns[: batch.start], *batch.turns]
            self.sessions[batch.session.id] = Stored(replace(batch.session, title=title), turns, batch.rank)

    @property
    def only(self):
        (stored,) = self.sessions.values()
        return stored

    @property
    def damage(self):
        return sum((reading.damage for reading in self.readings.values()), Damage())
