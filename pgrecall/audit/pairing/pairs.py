"""The duplicates and conflicts among one project's memories, and their conflicts with the others that it reads."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pgrecall.audit.pairing.meanings import Meanings
from pgrecall.audit.pairing.neighbours import compared_claims, neighbouring
from pgrecall.audit.records import AuditFinding, AuditItem, Pair, PairKind
from pgrecall.base.redaction import REDACTED
from pgrecall.memory.files.claude_files import INDEX
from pgrecall.memory.index.related import relate_memories
from pgrecall.statements.relations import Relation, relate
from pgrecall.statements.sameness import restatement_digest, restates
from pgrecall.statements.words import overlap

NEAR_SIMILARITY, NEAR_OVERLAP = 0.6, 0.35
"""At which a pair is worth a chat model's judgement: with vectors, and without."""
WORD_FOR_WORD = 2
"""The closeness of two memories of which one restates the other, above any similarity."""
_KINDS: dict[Relation | None, PairKind] = {
    Relation.REPEATS: "duplicate",
    Relation.DUPLICATES: "duplicate",
    Relation.DENIES: "denies",
    Relation.DIFFERS: "differs",
    Relation.UPDATES: "updates",
    None: "near",
}
_SEVERITIES = {"denies": "high", "differs": "medium", "updates": "low"}


def find_pairs(
    items: Sequence[AuditItem], meanings: Meanings, others: Sequence[AuditItem] = (), only: AuditItem | None = None
) -> list[Pair]:
    """At most one for any two memories, and with `only`, those that hold it. `near` ones merit a closer look."""
    own = {item.id for item in items}
    everything = sorted((*items, *others), key=lambda item: (item.written_at, item.id))
    by_owners: dict[tuple[int, int], list[Pair]] = defaultdict(list)
    focus = [item is only if only else item.id in own for item in everything]
    for older, newer, bearing in neighbouring(everything, meanings, focus):
        kind, found = _KINDS[relate(newer.claim, older.claim, bearing)], by_owners[older.owner, newer.owner]
        has_vectors = bearing.similarity is not None
        closeness = bearing.similarity or overlap(older.claim.statement, newer.claim.statement)
        if kind != "near" or closeness >= (NEAR_SIMILARITY if has_vectors else NEAR_OVERLAP):
            sides = everything[older.owner], everything[newer.owner]
            found.append(Pair(kind, *sides, older.claim.text, newer.claim.text, closeness))
    judged = (_as_wholes(everything[a], everything[b], found) for (a, b), found in by_owners.items())
    pairs = {(pair.older.id, pair.newer.id): pair for pair in map(_most_telling, filter(None, judged))}
    pairs |= {
        (pair.older.id, pair.newer.id): pair
        for pair in _copies(items)
        if not only or only.id in (pair.older.id, pair.newer.id)
    }
    # A project may well repeat a global memory for its team.
    kept = (pair for key, pair in pairs.items() if pair.kind != "duplicate" or own.issuperset(key))
    return [pair for pair in kept if not _is_expected(pair)]


def _as_wholes(older: AuditItem, newer: AuditItem, found: list[Pair]) -> list[Pair]:
    """Two brief memories conflict if a save of the newer would say so."""
    is_one_sentence_each = len(older.claims) == len(newer.claims) == 1 and not (older.memory and older.memory.decision)
    if not (older.is_brief and newer.is_brief) or is_one_sentence_each or any(pair.is_conflict for pair in found):
        return found
    relation = (
        relate_memories(newer.memory, older.memory)
        if newer.memory and older.memory and not (newer.path or older.path)
        else relate(newer.text, older.text)
    )
    is_titled = any(claim.subject for item in (older, newer) if item.description for claim in item.claims)
    if not (relation and relation.is_conflict) or is_titled:
        return found
    return [Pair(_KINDS[relation], older, newer, older.claims[0].text, newer.claims[0].text)]


def _most_telling(found: Sequence[Pair]) -> Pair:
    """One contradiction makes two memories conflict. One sentence in common doesn't make long ones duplicates."""
    best = max(found, key=lambda pair: (pair.is_conflict, pair.kind == "duplicate", pair.closeness))
    is_partial = best.kind == "duplicate" and not (_is_covered(best.older, found) or _is_covered(best.newer, found))
    return replace(best, kind="near" if is_partial else best.kind, severity=_SEVERITIES.get(best.kind, "low"))


def _is_covered(item: AuditItem, found: Sequence[Pair]) -> bool:
    repeated = {text for pair in found if pair.kind == "duplicate" for text in (pair.older_text, pair.newer_text)}
    claims = compared_claims(item)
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
            yield Pair("duplicate", older, newer, older.claims[0].text, newer.claims[0].text, WORD_FOR_WORD)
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
        yield lesser, about("copy" if pair.closeness == WORD_FOR_WORD and is_copy(lesser, kept) else "duplicate", kept)
        yield kept, about("repeated", lesser)
    elif pair.is_conflict:
        yield pair.older, about("replaced" if pair.kind == "updates" else "conflict", pair.newer)
        yield pair.newer, about("replaces" if pair.kind == "updates" else "conflict", pair.older)
