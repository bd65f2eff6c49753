"""The duplicates and conflicts among one project's memories. Each sentence is compared with its few nearest."""

import os
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import blake2b
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from pgrecall.audit.records import AuditFinding, AuditItem, Pair, PairKind, audit_folder
from pgrecall.base.progress import Progress
from pgrecall.base.redaction import REDACTED
from pgrecall.base.whole_files import write_private
from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.errors import EmbedderUnavailable
from pgrecall.memory.files.claude_files import INDEX
from pgrecall.providers.batching import embed_all
from pgrecall.providers.embedder import Vectors
from pgrecall.providers.local import MODEL, LocalEmbedder
from pgrecall.statements.claims import Claim
from pgrecall.statements.relations import Relation, are_close, relate
from pgrecall.statements.sameness import restatement_digest, restates
from pgrecall.statements.words import overlap

NEIGHBOURS = 3
SAME_SUBJECT = 0.6
"""The similarity at which two sentences are compared, whatever their words."""
NEAR_OVERLAP = 0.35
"""Without vectors, the overlap at which a pair is worth a model's judgement."""
_MOST_POSTINGS = 200
_BLOCK = 512
_KINDS: dict[Relation | None, PairKind] = {
    Relation.REPEATS: "duplicate",
    Relation.DUPLICATES: "duplicate",
    Relation.DENIES: "denies",
    Relation.DIFFERS: "differs",
    Relation.UPDATES: "updates",
    None: "near",
}
_SEVERITIES = {"denies": "high", "differs": "medium", "updates": "low"}
SECONDS = 10.0
"""The longest that one report spends on new sentences. The next goes on from there."""
MOST_CACHED = 100_000
_BATCH = 128
_ROW = np.dtype([("key", "<u8"), ("vector", "<f2", MODEL.dimensions)])


class Meanings:
    """Vectors for sentences, always from the local model: nothing is sent, and the thresholds were set on it."""

    def __init__(self, db: Database, settings: Settings, progress: Progress, seconds: float = SECONDS) -> None:
        self._db, self._settings, self._progress, self._seconds_left = db, settings, progress, seconds
        self._path = audit_folder(settings) / "vectors.bin"
        self._has_grown = False
        self.is_off = settings.embedder == "none"
        self.failure: str | None = None
        self.missing = 0
        """Sentences that were asked for and got no vector."""

    def of(self, texts: Sequence[str], urgent_first: Sequence[int]) -> dict[int, Vectors]:
        """By the text's position."""
        if self.is_off:
            return {}
        keys = [_key(text) for text in texts]
        if pending := [*dict.fromkeys(texts[number] for number in urgent_first if keys[number] not in self._known)]:
            if not self._has_grown:
                self._borrow()
            self._embed([text for text in pending if _key(text) not in self._known])
        found = {number: self._known[key].astype(np.float32) for number, key in enumerate(keys) if key in self._known}
        self.missing += len(texts) - len(found)
        return found

    def save(self) -> None:
        if self._has_grown:
            write_private(self._path, np.array(list(self._known.items())[-MOST_CACHED:], _ROW).tobytes())

    @cached_property
    def _known(self) -> dict[int, NDArray[np.float16]]:
        with suppress(FileNotFoundError, ValueError):
            rows = np.frombuffer(self._path.read_bytes(), _ROW)
            return dict(zip(rows["key"].tolist(), rows["vector"], strict=True))
        return {}

    def _borrow(self) -> None:
        """A stored memory of one sentence has its vector already."""
        self._has_grown = True
        for text, packed in self._db.rows("audit.vectors", provider=MODEL.provider, name=MODEL.name):
            self._known.setdefault(_key(text), np.frombuffer(packed, ">f2", offset=4).astype(np.float16))

    def _embed(self, texts: Sequence[str]) -> None:
        if not texts or self.failure or self._seconds_left <= 0:
            return
        try:
            embedder = LocalEmbedder(self._settings, self._progress)
            self._progress.stage("Comparing meanings", len(texts), "sentences")
            for start in range(0, len(texts), _BATCH):
                batch, started = texts[start : start + _BATCH], time.monotonic()
                for indexes, rows in embed_all(embedder, batch):
                    self._known.update(zip((_key(batch[i]) for i in indexes), rows.astype(np.float16), strict=True))
                self._progress.advance(len(batch))
                self._seconds_left -= time.monotonic() - started
                if self._seconds_left <= 0:
                    break
        except EmbedderUnavailable as error:
            self.failure = str(error)


def _key(text: str) -> int:
    return int.from_bytes(blake2b(f"{MODEL.name}\0{text}".encode(), digest_size=8).digest())


@dataclass(frozen=True)
class _Sentence:
    owner: int
    """Its memory's place, oldest first."""
    claim: Claim


def find_pairs(items: Sequence[AuditItem], meanings: Meanings) -> list[Pair]:
    """At most one for any two memories. Those of the kind `near` are only worth a closer look."""
    items = sorted(items, key=lambda item: (item.written_at, item.id))
    sentences = [_Sentence(place, claim) for place, item in enumerate(items) for claim in _compared(item)]
    overlaps = {(a, b): _overlap(sentences[a], sentences[b]) for a, b in _sharing_words(sentences)}
    closest: dict[int, float] = defaultdict(float)
    for pair, shared in overlaps.items():
        closest.update({number: max(closest[number], shared) for number in pair})
    urgent_first = sorted(range(len(sentences)), key=lambda number: -closest[number])
    vectors = meanings.of([sentence.claim.text for sentence in sentences], urgent_first) if len(items) > 1 else {}
    candidates = {(a, b) for a, b in overlaps if are_close(sentences[a].claim.text, sentences[b].claim.text)}

    by_owners: dict[tuple[int, int], list[Pair]] = defaultdict(list)
    for a, b in sorted(candidates.union(_alike(sentences, vectors))):
        older, newer = sentences[a], sentences[b]
        similarity = float(vectors[a] @ vectors[b]) if a in vectors and b in vectors else None
        closeness = _overlap(older, newer) if similarity is None else similarity
        kind, found = _kind(newer.claim, older.claim, similarity), by_owners[older.owner, newer.owner]
        if kind != "near" or closeness >= (NEAR_OVERLAP if similarity is None else SAME_SUBJECT):
            found.append(
                Pair(kind, items[older.owner], items[newer.owner], older.claim.text, newer.claim.text, closeness)
            )
    judged = (_as_wholes(items[older], items[newer], found) for (older, newer), found in by_owners.items())
    pairs = {(pair.older.id, pair.newer.id): pair for pair in map(_most_telling, filter(None, judged))}
    pairs |= {(pair.older.id, pair.newer.id): pair for pair in _copies(items)}
    return [pair for pair in pairs.values() if not _is_expected(pair)]


def _compared(item: AuditItem) -> list[Claim]:
    """One word says nothing, unless it is banned."""
    return [c for c in item.claims if c.role != "why" and len(c.statement.content) + c.statement.negations > 1]


def _kind(newer: Claim, older: Claim, similarity: float | None) -> PairKind:
    kind = _KINDS[relate(newer.text, older.text, similarity)]
    # A sentence under one heading says nothing of a like one under another: "## Staging", "## Production".
    is_apart = older.heading and newer.heading not in ("", older.heading) and "lead" not in (older.role, newer.role)
    return "near" if is_apart and kind in ("differs", "updates") else kind


def _as_wholes(older: AuditItem, newer: AuditItem, found: list[Pair]) -> list[Pair]:
    """Two brief memories conflict just if a save of the newer would say so. A description is not part of that."""
    if not (older.is_brief and newer.is_brief) or len(older.claims) == len(newer.claims) == 1:
        return found
    relation = relate(newer.text, older.text)
    if not (relation and relation.is_conflict):
        described = {older.description, newer.description}
        return [
            p if not p.is_conflict or described & {p.older_text, p.newer_text} else replace(p, kind="near")
            for p in found
        ]
    if any(pair.is_conflict for pair in found):
        return found
    return [Pair(_KINDS[relation], older, newer, older.claims[0].text, newer.claims[0].text)]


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
    return replace(best, kind="near" if is_partial else best.kind, severity=_SEVERITIES.get(best.kind, "low"))


def _is_covered(item: AuditItem, found: Sequence[Pair]) -> bool:
    repeated = {text for pair in found if pair.kind == "duplicate" for text in (pair.older_text, pair.newer_text)}
    claims = _compared(item)
    matched = [claim for claim in claims if claim.text in repeated]
    has_main = any(claim.role in ("lead", "description") for claim in matched)
    return (has_main and item.is_brief) or len(matched) > len(claims) / 2


def _copies(items: Sequence[AuditItem]) -> Iterator[Pair]:
    """Each memory that repeats another word for word, with the one of them that is best kept."""
    alike: dict[tuple[str, str], list[AuditItem]] = defaultdict(list)
    for item in sorted((item for item in items if item.claims), key=_worth, reverse=True):
        originals = alike[restatement_digest(item.text), item.description]
        if kept := next((other for other in originals if restates(item.text, other.text)), None):
            older, newer = sorted((item, kept), key=lambda one: (one.written_at, one.id))
            yield Pair("duplicate", older, newer, older.claims[0].text, newer.claims[0].text, 1)
        else:
            originals.append(item)


def _is_expected(pair: Pair) -> bool:
    """An index sums up its files, and an import that has parted from its file still resembles it."""
    if pair.kind == "duplicate" and (_is_index(pair.older) or _is_index(pair.newer)):
        return True
    stored, file = sorted((pair.older, pair.newer), key=lambda item: item.path is not None)
    # Where one of them holds both sentences, the file is being compared with itself.
    sentences = {pair.older_text, pair.newer_text}
    differ = pair.is_conflict and not any(sentences <= {claim.text for claim in one.claims} for one in (stored, file))
    return not differ and bool(file.path) and f"{_origin(stored)}#".startswith(f"{file.path}#")


def _origin(item: AuditItem) -> str:
    """The file that it was imported from, with any heading after a #."""
    return str(item.memory.provenance.get("origin", "")) if item.memory else ""


def _is_index(item: AuditItem) -> bool:
    return item.label == INDEX or f"{os.sep}{INDEX}#" in f"{_origin(item)}#"


def _worth(item: AuditItem) -> tuple[object, ...]:
    # Of two alike, the one that MEMORY.md lists and that has its header.
    flaws = sum(finding.kind != "pinned" for finding in item.findings)
    citations = len(item.memory.citations) if item.memory else 0
    is_served = item.memory is not None
    return item.pinned, -flaws, is_served, citations, len(item.text), not item.text.islower(), item.written_at, item.id


def is_copy(item: AuditItem, kept: AuditItem) -> bool:
    """Whether deleting it would lose nothing, for an agent that reads the files or for one that reads the database."""
    if item.folder != kept.folder or _outlives(item, kept):
        return False
    if item.memory and (item.memory.decision or not kept.memory or kept.memory.private > item.memory.private):
        return False
    if item.path and REDACTED in item.description + item.text and item.file_digest != kept.file_digest:
        return False  # their secrets may differ
    # The description may be all that says what the text is about.
    said = (kept.description, *(claim.text for claim in kept.claims))
    is_described = not item.description or any(restates(item.description, text) for text in said)
    return is_described and bool(item.text) and restates(item.text, kept.text)


def _outlives(item: AuditItem, other: AuditItem) -> bool:
    ours, theirs = (one.memory.expires_at if one.memory else None for one in (item, other))
    return theirs is not None and (ours is None or ours > theirs)


def pair_findings(pair: Pair) -> Iterator[tuple[AuditItem, AuditFinding]]:
    def about(kind: str, other: AuditItem) -> AuditFinding:
        quote = pair.older_text if other is pair.older else pair.newer_text
        return AuditFinding(kind, {"other": other.label, "other_id": other.id, "quote": quote})

    if pair.kind == "duplicate":
        lesser, kept = sorted((pair.older, pair.newer), key=_worth)
        yield lesser, about("copy" if is_copy(lesser, kept) else "duplicate", kept)
        yield kept, about("repeated", lesser)
    elif pair.is_conflict:
        yield pair.older, about("replaced" if pair.kind == "updates" else "conflict", pair.newer)
        yield pair.newer, about("replaces" if pair.kind == "updates" else "conflict", pair.older)
