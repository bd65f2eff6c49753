"""The stored memories that a text seems to repeat or contradict."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from pgrecall.db.database import Database
from pgrecall.memory.index.postings import text_terms
from pgrecall.memory.records import Citation, Memory
from pgrecall.memory.scopes import MemoryScope
from pgrecall.statements.opposition import Bearing
from pgrecall.statements.relations import Relation, relate
from pgrecall.statements.sameness import restates
from pgrecall.statements.words import COMPARED_CHARACTERS

CANDIDATES = 12
MOST_TERMS = 30


@dataclass(frozen=True)
class Related:
    memory: Memory
    relation: Relation


def relate_memories(newer: Memory, older: Memory) -> Relation | None:
    """Two decisions under one title answer one question, whatever their words."""
    new, old = newer.decision, older.decision
    if new and old and restates(new.title, old.title):
        is_same = relate(new.choice, old.choice) in (Relation.REPEATS, Relation.DUPLICATES)
        return Relation.DUPLICATES if is_same else Relation.DIFFERS
    return relate(
        newer.content, older.content, Bearing(cite_other_code=cite_other_code(newer.citations, older.citations))
    )


def cite_other_code(ours: Sequence[Citation], theirs: Sequence[Citation]) -> bool:
    """ "It retries three times" and "It retries once" are no conflict if they were said of two functions."""
    pairs = [(one, other) for one in ours for other in theirs]
    is_same = (a.symbol == b.symbol if a.symbol and b.symbol else a.path == b.path for a, b in pairs)
    return any(one.explicit and other.explicit for one, other in pairs) and not any(is_same)


def related_to(db: Database, scopes: Sequence[MemoryScope], new: Memory, now: datetime) -> list[Related]:
    """Closest first."""
    return related_among(candidates_for(db, scopes, new, now), new)


def related_among(candidates: Sequence[Memory], new: Memory) -> list[Related]:
    relations = ((memory, relate_memories(new, memory)) for memory in candidates)
    return [Related(memory, relation) for memory, relation in relations if relation]


def candidates_for(db: Database, scopes: Sequence[MemoryScope], new: Memory, now: datetime) -> list[Memory]:
    """The current memories that share most of its words."""
    import numpy as np  # not at the top, because the start hook compares memories too

    from pgrecall.memory.index.keyword_scores import Documents, KeywordScores, Term
    from pgrecall.search.scoring import best_first

    documents = Documents([scope for scope in scopes if scope.documents])
    if not documents.size:
        return []
    terms = [Term(term) for term in text_terms(new.content[:COMPARED_CHARACTERS])][:MOST_TERMS]
    scores = KeywordScores(db, documents, terms, [], now).keywords
    newest_first = np.flatnonzero(scores)[::-1]
    candidates = documents.fetch(db, newest_first[best_first(scores[newest_first], CANDIDATES)]).values()
    return [memory for memory in candidates if memory.is_current(now)]
