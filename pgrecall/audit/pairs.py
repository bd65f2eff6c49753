"""The duplicates and conflicts among one project's memories. Each sentence is compared with its few nearest."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np

from pgrecall.audit.comparing import SAME_SUBJECT, bearing, overlap
from pgrecall.audit.meanings import Meanings
from pgrecall.audit.records import Finding, Item, Pair
from pgrecall.memory.claude_files import INDEX
from pgrecall.providers.embedder import Vectors
from pgrecall.statements.claims import Claim
from pgrecall.statements.words import read_statement, restatement_digest

NEIGHBOURS = 3
LEAST_OVERLAP = 0.25
NEAR_OVERLAP = 0.35
"""Without vectors, the overlap at which a pair is worth a model's judgement."""
_MOST_POSTINGS = 200
_BLOCK = 512
_SEVERITIES = {"denies": "high", "differs": "medium", "updates": "low"}


@dataclass(frozen=True)
class _Sentence:
    owner: int
    """Its memory's place, oldest first."""
    claim: Claim


def find_pairs(items: Sequence[Item], meanings: Meanings) -> list[Pair]:
    """At most one for any two memories. Those of the kind `near` are only worth a closer look."""
    items = sorted(items, key=lambda item: (item.written_at, item.id))
    sentences = [_Sentence(place, claim) for place, item in enumerate(items) for claim in _compared(item)]
    overlaps = {(a, b): _overlap(sentences[a], sentences[b]) for a, b in _sharing_words(sentences)}
    closest: dict[int, float] = defaultdict(float)
    for pair, shared in overlaps.items():
        closest.update({number: max(closest[number], shared) for number in pair})
    urgent_first = sorted(range(len(sentences)), key=lambda number: -closest[number])
    vectors = meanings.of([sentence.claim.text for sentence in sentences], urgent_first) if len(items) > 1 else {}
    candidates = {pair for pair, shared in overlaps.items() if shared >= LEAST_OVERLAP} | set(
        _alike(sentences, vectors)
    )

    by_owners: dict[tuple[int, int], list[Pair]] = defaultdict(list)
    for a, b in sorted(candidates):
        older, newer = sentences[a], sentences[b]
        similarity = float(vectors[a] @ vectors[b]) if a in vectors and b in vectors else None
        closeness = _overlap(older, newer) if similarity is None else similarity
        kind = bearing(newer.claim, older.claim, similarity)
        # A sentence under one heading says nothing of a like one under another: "## Staging", "## Production".
        if kind != "duplicate" and older.claim.heading and newer.claim.heading not in ("", older.claim.heading):
            kind = kind if kind == "denies" or "lead" in (older.claim.role, newer.claim.role) else None
        if kind or closeness >= (NEAR_OVERLAP if similarity is None else SAME_SUBJECT):
            texts, severity = (older.claim.text, newer.claim.text), _SEVERITIES.get(kind or "", "low")
            found = Pair(kind or "near", items[older.owner], items[newer.owner], *texts, closeness, severity=severity)
            by_owners[older.owner, newer.owner].append(found)
    pairs = {(pair.older.id, pair.newer.id): pair for pair in map(_most_telling, by_owners.values())}
    pairs |= {(pair.older.id, pair.newer.id): pair for pair in _copies(items)}
    return [pair for pair in pairs.values() if not _is_expected(pair)]


def _compared(item: Item) -> list[Claim]:
    return [claim for claim in item.claims if claim.role != "why" and len(claim.statement.content) > 1]


def _overlap(one: _Sentence, other: _Sentence) -> float:
    return overlap(one.claim.statement, other.claim.statement)


def _sharing_words(sentences: Sequence[_Sentence]) -> Iterator[tuple[int, int]]:
    """By each sentence's rarest words, so that the work grows in step with the number of sentences."""
    postings = defaultdict(list)
    for number, sentence in enumerate(sentences):
        for key in sentence.claim.statement.content:
            postings[key].append(number)
    for number, sentence in enumerate(sentences):
        lists, room = [], _MOST_POSTINGS
        for key in sorted(sentence.claim.statement.content, key=lambda key: (len(postings[key]), key)):
            if room > 0:
                lists.append(postings[key][-room:])
                room -= len(lists[-1])
        shared = Counter(chain.from_iterable(lists)).most_common()
        others = (other for other, _ in shared if sentences[other].owner != sentence.owner)
        yield from ((min(number, other), max(number, other)) for other in islice(others, NEIGHBOURS))


def _alike(sentences: Sequence[_Sentence], vectors: dict[int, Vectors]) -> Iterator[tuple[int, int]]:
    numbers = sorted(vectors)
    if len(numbers) < 2:
        return
    matrix, owners = np.stack([vectors[n] for n in numbers]), np.array([sentences[n].owner for n in numbers])
    for start in range(0, len(numbers), _BLOCK):
        similarities = matrix[start : start + _BLOCK] @ matrix.T
        similarities[owners[start : start + _BLOCK, None] == owners] = 0
        rows = np.arange(len(similarities))
        for _ in range(NEIGHBOURS):
            best = similarities.argmax(axis=1)
            for row in np.flatnonzero(similarities[rows, best] >= SAME_SUBJECT):
                a, b = numbers[start + row], numbers[best[row]]
                yield min(a, b), max(a, b)
            similarities[rows, best] = 0


def _most_telling(found: Sequence[Pair]) -> Pair:
    """One contradiction makes two memories conflict. One sentence in common doesn't make long ones duplicates."""
    best = max(found, key=lambda pair: (pair.is_conflict, pair.kind == "duplicate", pair.closeness))
    is_partial = best.kind == "duplicate" and not (_is_covered(best.older, found) or _is_covered(best.newer, found))
    return replace(best, kind="near") if is_partial else best


def _is_covered(item: Item, found: Sequence[Pair]) -> bool:
    repeated = {text for pair in found if pair.kind == "duplicate" for text in (pair.older_text, pair.newer_text)}
    claims = _compared(item)
    matched = [claim for claim in claims if claim.text in repeated]
    has_main = any(claim.role in ("lead", "description") for claim in matched)
    return (has_main and item.is_brief) or len(matched) > len(claims) / 2


def _copies(items: Sequence[Item]) -> Iterator[Pair]:
    """Each memory that repeats another word for word, with the one of them that is best kept."""
    alike = defaultdict(list)
    for item in (item for item in items if item.claims):
        alike[restatement_digest(item.text), item.description].append(item)
    for group in (group for group in alike.values() if len(group) > 1):
        kept = max(group, key=_worth)
        for item in (item for item in group if item is not kept):
            older, newer = sorted((item, kept), key=lambda one: (one.written_at, one.id))
            yield Pair("duplicate", older, newer, older.claims[0].text, newer.claims[0].text, 1)


def _is_expected(pair: Pair) -> bool:
    """An index sums up its files, and an imported memory repeats its source."""
    if pair.kind == "duplicate" and (_is_index(pair.older) or _is_index(pair.newer)):
        return True
    stored, file = sorted((pair.older, pair.newer), key=lambda item: item.path is not None)
    # Where one of them holds both sentences, the file is being compared with itself.
    sentences = {pair.older_text, pair.newer_text}
    differ = pair.is_conflict and not any(sentences <= {claim.text for claim in one.claims} for one in (stored, file))
    return not differ and bool(file.path) and f"{_origin(stored)}#".startswith(f"{file.path}#")


def _origin(item: Item) -> str:
    """The file that it was imported from, with any heading after a #."""
    return str(item.memory.provenance.get("origin", "")) if item.memory else ""


def _is_index(item: Item) -> bool:
    return item.label == INDEX or f"{os.sep}{INDEX}#" in f"{_origin(item)}#"


def _worth(item: Item) -> tuple[object, ...]:
    # Of two alike, the one that MEMORY.md lists and that has its header.
    flaws = sum(finding.kind != "pinned" for finding in item.findings)
    citations = len(item.memory.citations) if item.memory else 0
    return item.pinned, -flaws, citations, len(item.text), item.written_at, item.id


def is_copy(item: Item, kept: Item) -> bool:
    """Whether deleting it would lose nothing. An agent that reads only the files would miss one that is stored."""
    if item.folder != kept.folder or (item.memory and item.memory.decision) or _outlives(item, kept):
        return False
    # The description may be all that says what the text is about.
    unsaid = read_statement(item.description).content - read_statement(f"{kept.description}. {kept.text}").content
    return not unsaid and bool(item.text) and restatement_digest(item.text) == restatement_digest(kept.text)


def _outlives(item: Item, other: Item) -> bool:
    ours, theirs = (one.memory.expires_at if one.memory else None for one in (item, other))
    return theirs is not None and (ours is None or ours > theirs)


def pair_findings(pair: Pair) -> Iterator[tuple[Item, Finding]]:
    def about(kind: str, other: Item) -> Finding:
        quote = pair.older_text if other is pair.older else pair.newer_text
        return Finding(kind, {"other": other.label, "other_id": other.id, "quote": quote})

    if pair.kind == "duplicate":
        lesser, kept = sorted((pair.older, pair.newer), key=_worth)
        yield lesser, about("copy" if is_copy(lesser, kept) else "duplicate", kept)
        yield kept, about("repeated", lesser)
    elif pair.is_conflict:
        yield pair.older, about("replaced" if pair.kind == "updates" else "conflict", pair.newer)
        yield pair.newer, about("replaces" if pair.kind == "updates" else "conflict", pair.older)
