"""What in a project's memories, conversations and commits bears on a text. Most often nothing does."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from itertools import compress

import numpy as np

from pgrecall.base.text import cost
from pgrecall.code.commits import DEFINED, SAID, SHORT_SHA, CommitIndex, ListState, StoredCommit, commit_index
from pgrecall.code.fields import DEFINITION
from pgrecall.db.together import each_together, lazy, together
from pgrecall.memory.index.keyword_scores import Documents, KeywordScores, Term
from pgrecall.memory.recall import Recalled, newer_first, recall
from pgrecall.memory.records import Memory
from pgrecall.memory.scopes import scopes_of
from pgrecall.projects.checkouts import Checkout
from pgrecall.projects.context import Context
from pgrecall.recall.conversations import Conversations
from pgrecall.recall.passages import Line, PastText, written_lines
from pgrecall.recall.topics import Topic, Weights, most_likeness, names_in, terms_of
from pgrecall.search.scoring import Floats, Integers, best_first
from pgrecall.search.terms import term_id, whole_term, words

ENOUGH = 1.4
"""The strength at which a passage is volunteered."""
TIE = 1.25
"""What it adds that a passage is about a definition or a file that was named."""
TRUST = {"memory": 1.3, "commit": 1.0, "session": 1.0}
"""A memory was saved on purpose."""
NO_RULE = 0.7
"""What is left of the strength of a passage in which nobody lays down a rule or gives a reason."""
RUNNER_UP = 0.6
"""Of the best passage's strength, which any other must have."""
SAME_RULE = 1.7
"""How strongly an amendment must match the rule. What does not call itself one needs twice that."""
MOST_PIECES = 3
_CANDIDATES, _EPISODES = 12, 5
_LOOKED_UP_NAMES = 3
_NEW_TERMS = 3


@dataclass
class Archive:
    """All that the asker may see of one project's past."""

    context: Context
    checkout: Checkout | None
    commit_state: ListState | None
    current: str | None = None
    """The id of the asker's own conversation, which they need not be told."""
    amendments: dict[Hashable, PastText | None] = field(default_factory=dict)
    """Those that have been looked for."""

    @lazy
    def commits(self) -> CommitIndex:
        return commit_index(self.context.db, self.checkout, self.commit_state)

    @lazy
    def conversations(self) -> Conversations:
        return Conversations(self.context, self.current)

    @lazy
    def memories(self) -> Documents:
        is_hidden = "memory" in self.context.settings.hidden_toolsets
        return Documents([] if is_hidden else [scope for scope in scopes_of(self.context) if scope.documents])

    def defines(self, name: str) -> bool:
        term = term_id(DEFINITION, name)
        return bool(self.checkout and self.context.db.value("recall.defines", **self.checkout.keys, term=term))


class Search:
    """One topic's candidates, by the keyword indexes alone. No model is asked, so a prompt goes nowhere."""

    def __init__(self, archive: Archive, topic: Topic) -> None:
        self._archive, self._db, self.topic = archive, archive.context.db, topic
        conversations, documents = archive.conversations, archive.memories
        holding = partial(conversations.spoken_holding, topic.terms)
        spoken, self._noted, commits = together(self._db, holding, self._noting, lambda: archive.commits)
        self._spoken = {term: held for term, held in spoken.items() if len(held)}
        self._said = {term: commits.having(SAID, term) for term in topic.terms}
        self._changed = {term: commits.having(DEFINED, term) for term in topic.naming}
        self.weights = topic.weights(
            [
                ({term: conversations.count(places) for term, places in self._spoken.items()}, conversations.count()),
                ({term: len(places) for term, places in self._said.items()}, len(commits)),
                ({term: len(places) for term, places in self._changed.items()}, len(commits)),
                ({term: len(held) for term, held in self._noted.items()}, sum(s.documents for s in documents.scopes)),
            ]
        )

    def strength(self, passage: PastText) -> float:
        found = self.topic.likeness(self.weights, passage.matched) + TIE * passage.tie
        return found * TRUST[passage.source] * (1 if passage.is_firm else NO_RULE)

    def candidates(
        self, with_conversations: bool = True, after: datetime | None = None
    ) -> tuple[list[Memory], list[PastText], list[PastText]]:
        """Memories, commits and conversations, before any is compared with the code."""
        talks = partial(self._conversations, after) if with_conversations else list[PastText]
        return together(self._db, self._memories, self._commits, talks)

    def unchecked(self, memories: Sequence[Memory]) -> list[PastText]:
        return [self._of_memory(Recalled(memory)) for memory in memories]

    def checked(self, memories: Sequence[Memory]) -> list[PastText]:
        hits = recall(self._archive.context, [(memory, 0.0) for memory in memories])
        return [self._of_memory(hit) for hit in standing(newer_first(hits))]

    def tied(self, passage: PastText, is_checked: bool = True) -> PastText:
        """A conversation, with the weight of a definition that it and the topic both name."""
        naming = self.topic.naming
        written = (*self.topic.names, *names_in("\n".join(line.text for line in passage.lines)))
        shared = {name: term for name in written if (term := whole_term(name)) in naming and term in passage.terms}
        ties = sorted(((self.weights[term] * naming[term], name) for name, term in shared.items()), reverse=True)
        names = [name for _, name in ties[:_LOOKED_UP_NAMES]]
        are_defined = each_together(self._db, self._archive.defines, names) if is_checked else [True] * len(names)
        return replace(passage, tie=next((tie for tie, _ in compress(ties, are_defined)), 0))

    def strongest(self, candidates: Sequence[PastText]) -> list[PastText]:
        asked = frozenset(self.topic.terms)
        scored = [(self.strength(passage), passage) for passage in candidates if _tells_more(passage, asked)]
        scored.sort(key=lambda pair: (round(pair[0], 1), pair[1].moment), reverse=True)
        least = max(ENOUGH, RUNNER_UP * scored[0][0]) if scored else ENOUGH
        return [p for strength, p in scored if strength >= (ENOUGH if p.source == "memory" else least)][:MOST_PIECES]

    def _noting(self) -> dict[str, Integers]:
        documents, terms = self._archive.memories, self.topic.terms
        if not documents.scopes:
            return {}
        scores = KeywordScores(self._db, documents, list(map(Term, terms)), [], self._archive.context.now)
        return {term: np.flatnonzero(scores.having_any([term])) for term in terms}

    def _memories(self) -> list[Memory]:
        documents, scores = self._archive.memories, np.zeros(self._archive.memories.size)
        for term, held in self._noted.items():
            scores[held] += self.weights[term]
        found = documents.fetch(self._db, _best(scores)).values()
        current = (memory for memory in found if memory.is_current(self._archive.context.now))
        return [memory for memory in current if self.strength(self._of_memory(Recalled(memory))) >= ENOUGH]

    def _commits(self) -> list[PastText]:
        scores = np.zeros(len(self._archive.commits))
        for term, places in (*self._said.items(), *self._changed.items()):
            scores[places] += self.weights[term]
        found = self._archive.commits.fetch(self._db, _best(scores))
        return [self._of_commit(commit, depth) for depth, commit in sorted(found.items()) if explains(commit)]

    def _conversations(self, after: datetime | None) -> list[PastText]:
        talks = self._archive.conversations
        places = talks.best_places(self._spoken, self.weights, _EPISODES, after.timestamp() if after else 0)
        # Reading a conversation is most of the work, so those that could not reach the bar are not read.
        tie = max((self.weights[term] * self.topic.naming.get(term, 0) for term in self._spoken), default=0)
        near = [place for place, mass in places.items() if most_likeness(mass, self.weights) + TIE * tie >= ENOUGH]
        passages = (episode.passage(self.topic.terms) for episode in talks.episodes(near))
        return [passage for passage in passages if self.strength(replace(passage, tie=1)) >= ENOUGH]

    def _of_memory(self, hit: Recalled) -> PastText:
        memory = hit.memory
        cited = {whole_term(name) for each in memory.citations for name in words(each.symbol or "")[-1:]}
        files = [each.path for each in memory.citations if each.explicit and not each.symbol]
        tie = max([*(self.topic.naming.get(name, 0) for name in cited), any(map(self.topic.names_file, files))])
        labels = " ".join((*memory.tags, *memory.entities, *map(str, memory.citations)))
        return replace(memory_passage(hit), matched=terms_of(f"{memory.content} {labels}"), tie=tie)

    def _of_commit(self, commit: StoredCommit, depth: int) -> PastText:
        changed = {whole_term(name) for each in commit.definitions for name in words(each.rpartition(":")[2])[-1:]}
        named = [] if commit.is_sweeping else sorted(changed.intersection(self._changed))
        tie = max((self.weights[term] * self.topic.naming[term] for term in named), default=0)
        matched = [*terms_of(commit.message), *(term for term in named if self.topic.naming[term] == 1)]
        return replace(commit_passage(commit), matched=matched, tie=tie, depth=depth)


def bearing_on(archive: Archive, text: str, with_conversations: bool = True) -> tuple[list[PastText], Weights]:
    if not (topic := Topic.of(text)).terms:
        return [], {}
    db, search = archive.context.db, Search(archive, topic)
    memories, commits, talks = search.candidates(with_conversations)
    # The code seldom changes which is best, so the likely one's amendment is looked for while the code is asked.
    likely = search.strongest([*search.unchecked(memories), *commits, *(search.tied(each, False) for each in talks)])
    noted, spoken, _ = together(
        db,
        partial(search.checked, memories),
        lambda: each_together(db, search.tied, talks),
        partial(with_amendment, archive, likely),
    )
    return with_amendment(archive, search.strongest([*noted, *commits, *spoken])), search.weights


def with_amendment(archive: Archive, found: list[PastText]) -> list[PastText]:
    if not found:
        return found
    best = found[0]
    if (key := (best.id, best.moment, best.subject)) not in archive.amendments:
        archive.amendments[key] = _amendment(archive, best)
    latest = archive.amendments[key]
    if latest is None or any((p.source, p.id) == (latest.source, latest.id) for p in found):
        return found
    return [*found[: MOST_PIECES - 1], latest]


def _amendment(archive: Archive, rule: PastText) -> PastText | None:
    """What changes a rule is put in the rule's words, which need not be the asker's."""
    search = Search(archive, Topic(rule.subject))

    def amends(passage: PastText) -> bool:
        is_later = passage.moment > rule.moment and passage.id != rule.id and passage.is_firm
        return is_later and search.strength(replace(passage, tie=0)) >= (SAME_RULE if passage.amends else 2 * SAME_RULE)

    memories, commits, talks = search.candidates(after=rule.when)
    noted = search.checked(memories) if any(map(amends, search.unchecked(memories))) else []
    return max(filter(amends, (*noted, *commits, *talks)), key=lambda passage: passage.moment, default=None)


def standing(hits: Sequence[Recalled]) -> list[Recalled]:
    return [hit for hit in hits if not (hit.has_lapsed or hit.contradicted_by)]


def memory_passage(hit: Recalled) -> PastText:
    memory = hit.memory
    stale = [str(check) for check in hit.shown_checks if check.is_stale]
    detail = memory.category + (f", STALE: {stale[0]}" if stale else "")
    # Its author has kept it short, and any code in it is part of the point.
    is_short = cost(memory.content) <= 600
    lines = [Line(" ".join(memory.content.split()))] if is_short else written_lines(memory.content)
    return PastText("memory", memory.id, memory.affirmed_at, detail, lines)


def commit_passage(commit: StoredCommit) -> PastText:
    subject = commit.subject if commit.subject.endswith((".", "!", "?")) or not commit.body else f"{commit.subject}."
    return PastText("commit", commit.sha[:SHORT_SHA], commit.at, "", written_lines(f"{subject}\n\n{commit.body}"))


def explains(commit: StoredCommit) -> bool:
    """Most subjects only say what the diff does."""
    return len(terms_of(commit.body)) >= _NEW_TERMS or Line(commit.subject).rules


def _tells_more(passage: PastText, asked: frozenset[str]) -> bool:
    """The same request, made before, is no news."""
    return passage.source == "memory" or len(passage.terms - asked) >= (1 if passage.is_firm else _NEW_TERMS)


def _best(scores: Floats) -> Integers:
    return best_first(np.where(scores > 0, scores, -np.inf), _CANDIDATES)
