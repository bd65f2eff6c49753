"""The keyword index of memories. A document that has gone is marked as dead, and its terms are erased."""

import struct
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from math import log
from typing import NamedTuple

from pgrecall.db.database import Database
from pgrecall.memory.records import Memory, memory_from_json
from pgrecall.memory.scopes import MemoryScope
from pgrecall.search.terms import LONGEST_WORD, STOP_WORDS, TERMS_VERSION, word_terms, words

BLOCK_DOCUMENTS = 512
DEAD = "#dead"
_FEW_WORDS = 3
_LARGEST = 0xFFFF
_NEIGHBOURS, _OPENING_TERMS, _RAREST_TERMS, _LATEST_HOLDERS = 8, 24, 10, 400


def mark(kind: str, value: str) -> str:
    """A term that no word can equal, for a filter."""
    return f"#{kind}:{value.casefold()[:200]}"


def text_terms(text: str) -> Counter[str]:
    """Function words count only in a text that has little else."""
    found = words(text)
    meaningful = [word for word in found if word.lower() not in STOP_WORDS]
    chosen = meaningful if len(meaningful) >= _FEW_WORDS else found
    return Counter(term[:LONGEST_WORD] for word in chosen for term in word_terms(word))


class Document(NamedTuple):
    terms: Counter[str]
    length: int
    """Of the text alone, so that tags and citations don't weaken its words."""


def document_of(memory: Memory) -> Document:
    terms = text_terms(memory.content)
    length = terms.total()
    for text in (*memory.wordings, *memory.tags, *memory.entities, *map(str, memory.citations)):
        terms |= Counter(text_terms(text).keys())
    labels = {"category": [memory.category], "tag": memory.tags, "entity": memory.entities}
    terms.update({mark(kind, value) for kind, values in labels.items() for value in values})
    return Document(terms, length)


def add_documents(db: Database, scope: MemoryScope, documents: Sequence[Document], is_current: bool = False) -> range:
    """Returns their numbers. The scope must be locked, and `is_current` if nothing was added to it since."""
    counts = {"scope": scope.id, "added": len(documents), "removed": 0, "terms": sum(each.length for each in documents)}
    if is_current:
        db.defer("memories.count_documents", **counts)
    last = scope.last_document + len(documents) if is_current else db.value("memories.count_documents", **counts)
    numbers = range(last - len(documents) + 1, last + 1)
    _write(db, scope, numbers, documents)
    return numbers


def rebuild_postings(db: Database, scope: MemoryScope) -> MemoryScope:
    """With today's terms. Documents keep their numbers, and so their vectors. The scope must be locked."""
    db.rows("memory_index.clear_postings", scope=scope.id, kept=DEAD)
    total = last = 0
    while rows := db.rows("memory_index.documents_after", scope=scope.id, after=last, limit=4 * BLOCK_DOCUMENTS):
        documents = [document_of(memory_from_json(record)) for _, record in rows]
        _write(db, scope, [number for number, _ in rows], documents)
        total, last = total + sum(document.length for document in documents), rows[-1][0]
    db.rows("memory_index.record_rebuild", scope=scope.id, terms=total, version=TERMS_VERSION)
    return replace(scope, terms=total, terms_version=TERMS_VERSION)


def _write(db: Database, scope: MemoryScope, numbers: Sequence[int], documents: Sequence[Document]) -> None:
    blocks: dict[tuple[str, int], bytes] = defaultdict(bytes)
    for number, (terms, length) in zip(numbers, documents, strict=True):
        for term, count in terms.items():
            blocks[term, number // BLOCK_DOCUMENTS] += _entry(number, length, count)
    _append(db, scope, blocks)


def remove_document(db: Database, scope: MemoryScope, number: int, document: Document) -> None:
    db.defer("memories.count_documents", scope=scope.id, added=0, removed=1, terms=-document.length)
    db.defer("memory_index.erase_postings", scope=scope.id, document=number, terms=[*document.terms])
    db.defer("memory_index.drop_vectors", scope=scope.id, document=number)
    _append(db, scope, {(DEAD, number // BLOCK_DOCUMENTS): _entry(number, 0, 0)})


def _entry(number: int, length: int, count: int) -> bytes:
    """A `search.postings.ENTRY`."""
    return struct.pack("<IHH", number, min(length, _LARGEST), min(count, _LARGEST))


def _append(db: Database, scope: MemoryScope, blocks: dict[tuple[str, int], bytes]) -> None:
    terms, numbers = [term for term, _ in blocks], [block for _, block in blocks]
    db.defer("memory_index.append_postings", scope=scope.id, terms=terms, blocks=numbers, entries=[*blocks.values()])


def neighbours(db: Database, scopes: Sequence[MemoryScope], texts: Sequence[str], now: datetime) -> list[list[Memory]]:
    """For each text, the current memories that share its rarest words.

    Cruder than a search, but any number of texts take two round trips and no numpy, as the start hook needs.
    """
    wanted = [[*text_terms(text)][:_OPENING_TERMS] for text in texts]
    terms = [DEAD, *{term for found in wanted for term in found}]
    holders: dict[str, list[tuple[int, int]]] = defaultdict(list)
    counts: Counter[str] = Counter()
    for scope, place, data in db.rows("memory_index.postings", scopes=[s.id for s in scopes], lows=terms, highs=terms):
        numbers = struct.unpack(f"<{len(data) // 4}I", data)[::2] if data else ()
        counts[terms[place]] += len(numbers)
        holders[terms[place]] += [(scope, n) for n in (sorted(numbers)[-_LATEST_HOLDERS:] if place else numbers)]
    dead, total, closest = set(holders[DEAD]), sum(scope.documents for scope in scopes), []
    for found in wanted:
        scores: dict[tuple[int, int], float] = defaultdict(float)
        for term in sorted(filter(counts.get, found), key=counts.__getitem__)[:_RAREST_TERMS]:
            rarity = log(1 + total / counts[term])
            for document in holders[term]:
                scores[document] += rarity
        closest.append(sorted(scores.keys() - dead, key=lambda d: (scores[d], d), reverse=True)[:_NEIGHBOURS])
    if not (chosen := [*{document for found in closest for document in found}]):
        return [[] for _ in texts]
    rows = db.rows("memory_index.records", scopes=[s for s, _ in chosen], documents=[n for _, n in chosen])
    memories = {chosen[place]: memory_from_json(record) for place, record in rows}
    return [[m for d in found if (m := memories.get(d)) and m.is_current(now)] for found in closest]
