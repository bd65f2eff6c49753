"""What a checkout's commits say of where to look: the files that were changed by those whose messages match a query."""

import numpy as np

from pgrecall.code.commits import FILE, SAID, SWEEPING, CommitIndex, commit_index, list_state
from pgrecall.code.paths import paths_of
from pgrecall.code.ranking.query import Query
from pgrecall.code.snapshot import Snapshot
from pgrecall.db.database import Database
from pgrecall.projects.checkouts import Checkout
from pgrecall.search.scoring import Floats, best_first, idf, relative

MATCHING_COMMITS = 30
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


def history_signal(db: Database, checkout: Checkout, snapshot: Snapshot, query: Query) -> Floats:
    """For each file. Nothing is read until every commit has been, since the index would be made anew for each batch."""
    state = list_state(db, checkout)
    if state is None or state.pending > MATCHING_COMMITS or not len(commits := commit_index(db, checkout, state)):
        return np.zeros(len(snapshot.paths))
    last = snapshot.derived("changes", dict[str, _Changes])
    if (changes := last.get("")) is None or changes.commits is not commits:
        changes = last[""] = _Changes(commits, snapshot)
    term, place = commits.having_each(SAID, [*query.terms])
    weights = np.array([weight * (1 + (term in query.title_terms)) for term, weight in query.terms.items()], float)
    weights *= idf(np.bincount(term, minlength=len(weights)), len(commits))
    scores = np.bincount(place, weights[term], len(commits)) * changes.brevity
    best, pull = best_first(np.where(scores > 0, scores, -np.inf), MATCHING_COMMITS), np.zeros(len(commits))
    pull[best] = relative(scores[best]) ** 3
    signal: Floats = np.log1p(np.bincount(changes.file, pull[changes.place] * changes.share, len(snapshot.paths)))
    return signal * changes.surprise
