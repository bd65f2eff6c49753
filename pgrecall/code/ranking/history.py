"""What a checkout's commits say of where to look: the files that were changed by those whose messages match a query."""

from collections import deque
from collections.abc import Mapping

import numpy as np

from pgrecall.code.commits import FILE, SAID, SWEEPING, CommitIndex, commit_index, list_state
from pgrecall.code.paths import paths_of
from pgrecall.code.ranking.query import Query
from pgrecall.code.snapshot import Snapshot
from pgrecall.db.database import Database
from pgrecall.projects.checkouts import Checkout
from pgrecall.search.scoring import Floats, Signals, best_first, idf, relative

MATCHING_COMMITS = 30
_BACKLOG = 30
_LONGEST_MESSAGE = 1_500


class _Changes:
    """Which commit changed which source file. Parallel arrays, with an element for each such pair."""

    def __init__(self, commits: CommitIndex, snapshot: Snapshot) -> None:
        self.commits = commits
        file, place = commits.having_each(FILE, snapshot.paths)
        is_kept = (commits.files[place] <= SWEEPING) & ~paths_of(snapshot).is_aside[file]
        self.file, self.place = file[is_kept], place[is_kept]
        self.share = 1 / np.sqrt(commits.files[self.place])
        # A file that most commits change is among those of any query's.
        self.surprise = 2 / np.log(3 + np.bincount(self.file, self.share, len(snapshot.paths)))
        lengths = np.minimum(commits.message_lengths, _LONGEST_MESSAGE) + 1
        self.brevity = 2 / (1 + lengths / lengths.mean())

    def signal(self, terms: Mapping[str, float]) -> Floats:
        commits = len(self.commits)
        term, place = self.commits.having_each(SAID, [*terms])
        weights = np.array([*terms.values()], float) * idf(np.bincount(term, minlength=len(terms)), commits)
        scores = np.bincount(place, weights[term], commits) * self.brevity
        best, pull = best_first(np.where(scores > 0, scores, -np.inf), MATCHING_COMMITS), np.zeros(commits)
        pull[best] = relative(scores[best]) ** 3
        changed: Floats = np.log1p(np.bincount(self.file, pull[self.place] * self.share, len(self.surprise)))
        return changed * self.surprise


def history_signals(db: Database, checkout: Checkout, snapshot: Snapshot, query: Query) -> Signals:
    """None while a backlog of commits is being read, since their index would be made anew for each batch."""
    state = list_state(db, checkout)
    if state is None or state.pending > _BACKLOG or not len(commits := commit_index(db, checkout, state)):
        return {}
    latest = snapshot.derived(_Changes, lambda: deque[_Changes](maxlen=1))
    if not latest or latest[0].commits is not commits:
        latest.append(_Changes(commits, snapshot))
    changes, title = latest[0], {term: 1.0 for term in query.terms if term in query.title_terms}
    signals = {"history": changes.signal({t: weight * (1 + (t in title)) for t, weight in query.terms.items()})}
    return signals | {"title_history": changes.signal(title)} if query.kind == "issue" else signals
