"""What explains one file or definition: the memories that cite it, the talk about it, the commits that changed it."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pgrecall.code.commits import FILE, StoredCommit
from pgrecall.memory.citations.code_notes import Shown, memories_citing
from pgrecall.memory.recall import Recalled, folder_of, newer_first, recall
from pgrecall.memory.records import memory_from_json
from pgrecall.projects.checkouts import Checkout
from pgrecall.projects.context import Context
from pgrecall.recall.finding import Archive, commit_passage, explains, memory_passage, standing, with_amendment
from pgrecall.recall.passages import PastText
from pgrecall.recall.topics import Topic, Weights, names_in, terms_of, worth
from pgrecall.search.terms import pieces, whole_term, words
from pgrecall.sessions.browsing import last_changes

MOST_MEMORIES, MOST_CONVERSATIONS, MOST_COMMITS = 6, 3, 6
_COMMITS_READ, _MOST_RENAMES = 400, 10


@dataclass(frozen=True)
class Subject:
    """A file, or a definition in it."""

    shown: Shown
    name: str | None = None
    """With its parents."""

    def __str__(self) -> str:
        return f"{self.shown.path}:{self.name}" if self.name else self.shown.path

    @property
    def word(self) -> str:
        """What people call it."""
        return (self.name or "").rpartition(".")[2] or posixpath.basename(self.shown.path)

    @property
    def weights(self) -> Weights:
        """Its parents, and the parts of its name, say little by themselves."""
        whole = whole_term(next(iter(words(self.word)), self.word))
        return dict.fromkeys(terms_of(self.name or self.word), 0.1) | {whole: 1}


def citing(context: Context, checkout: Checkout | None, shown: Sequence[Shown]) -> list[Recalled]:
    """Checked against the files as they are on disk."""
    if "memory" in context.settings.hidden_toolsets:
        return []
    project, paths = context.project(), [place.path for place in shown]
    if checkout:
        hits = memories_citing(context.db, [checkout], shown)
    else:
        asked = {"project": None, "checkout": None, "paths": paths, "owner": project, "cited": paths}
        hits = [
            Recalled(memory_from_json(row[0])) for row in context.db.rows("memories.citing", **asked, now=context.now)
        ]
    own = recall(context, [(hit.memory, 0) for hit in hits if hit.memory.project == project])
    checked = {hit.memory.id: hit for hit in own}
    return standing(newer_first([checked.get(hit.memory.id, hit) for hit in hits]))


def explanation(archive: Archive, subjects: Sequence[Subject]) -> tuple[list[PastText], Weights, int]:
    """With the weights of the subjects' own words, and how many commits are left out."""
    memories = citing(archive.context, archive.checkout, [subject.shown for subject in subjects])
    commits = {commit.sha: commit for subject in subjects for commit in _changing(archive, subject)}
    history = sorted(commits.values(), key=lambda commit: commit.at, reverse=True)
    latest_first = [
        commit
        for commit in history
        if not commit.is_sweeping or commit is history[-1] or any(_names(commit.message, each) for each in subjects)
    ]
    # The latest made it what it is, and the first says what it was for.
    ends = {commit.sha for commit in latest_first[:1] + latest_first[-1:] if not commit.is_sweeping}
    telling = sorted(latest_first, key=lambda c: (c.sha not in ends, c.is_sweeping, not explains(c)))
    kept = {commit.sha for commit in telling[:MOST_COMMITS]}
    weights = {term: weight for subject in subjects for term, weight in subject.weights.items()}
    talks = {passage.id: passage for subject in subjects for passage in _talk_about(archive, subject)}
    firm_first = sorted(talks.values(), key=lambda passage: (passage.is_firm, passage.when), reverse=True)
    passages = [
        *map(memory_passage, memories[:MOST_MEMORIES]),
        *with_amendment(archive, firm_first[:MOST_CONVERSATIONS]),
        *(commit_passage(commit) for commit in latest_first if commit.sha in kept),
    ]
    return list({(p.source, p.id): p for p in passages}.values()), weights, len(commits) - len(kept)


def _changing(archive: Archive, subject: Subject) -> Iterator[StoredCommit]:
    """Newest first, and back through the file's earlier names."""
    path, start = subject.shown.path, 0
    for _ in range(_MOST_RENAMES):
        places = np.sort(archive.commits.having(FILE, path))
        found = archive.commits.fetch(archive.context.db, places[places >= start][:_COMMITS_READ])
        for place, commit in sorted(found.items()):
            if subject.name is None or f"{path}:{subject.name}" in commit.definitions:
                yield commit
            if path in commit.renames:
                path, start = commit.renames[path], place + 1
                break
        else:
            return


def _talk_about(archive: Archive, subject: Subject) -> Iterator[PastText]:
    """Where it is named, and where the file was changed. An ordinary word names it only if written as code."""
    context, talks, word = archive.context, archive.conversations, subject.word
    if not len(talks):
        return
    terms, holding = [*subject.weights], talks.spoken_holding(subject.weights)
    edits = []
    if archive.checkout and folder_of(context, archive.checkout.project):
        changes = last_changes(context.db, context.settings, archive.checkout, subject.shown.path)
        edits = [talks.position_of(change.session.id, change.turn) for change in changes]
    edited = talks.read(np.array([position for position in edits if position is not None], np.int64))
    touching = [p for p, turn in edited.items() if subject.name is None or word in words(turn.text)]
    at_edits = [place for position in touching if (place := talks.place_near(position)) is not None]
    for episode in talks.episodes([*talks.best_places(holding, subject.weights, 4 * MOST_CONVERSATIONS)]):
        if any(_names(turn.text, subject) for turn in episode.turns):
            passage = episode.passage(terms)
            lines = [replace(line, credit=line.credit * (4 if word in line.text else 1)) for line in passage.lines]
            yield replace(passage, lines=lines)
    yield from (episode.passage(terms) for episode in talks.episodes(at_edits))


def _names(text: str, subject: Subject) -> bool:
    if subject.word not in text:
        return False
    if subject.name is None:
        return Topic.of(text).names_file(subject.shown.path)
    parent, _, word = subject.name.rpartition(".")
    if parent and len(pieces(word)) == 1:  # many classes have a `save`
        return {parent.rpartition(".")[2], word} <= set(words(text))
    return word in names_in(text) or (word in words(text) and worth(whole_term(word)) == 1)
