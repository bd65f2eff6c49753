"""The learned summary is derived from memories, so a sentence of it is served only while what it came from holds.

A model rewords, and an imported summary names no sources. So each sentence is traced by its words when it is read.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time
from functools import cached_property

from pgrecall.base.text import split_sentences
from pgrecall.memory.index.postings import neighbours
from pgrecall.memory.index.related import relate_memories
from pgrecall.memory.recall import Recalled, gist, recall, with_all_doubts
from pgrecall.memory.records import Memory
from pgrecall.memory.scopes import MemoryScope
from pgrecall.projects.context import Context
from pgrecall.search.terms import STOP_WORDS, word_terms, words
from pgrecall.statements.claims import sentences_in
from pgrecall.statements.words import COMPARED_CHARACTERS, named_entities

MOST_ENDED = 200
_EMPTY_WORDS = STOP_WORDS | {"use", "uses", "used", "using", "project", "always", "never", "must"}
_REFERS_BACK = re.compile(r"(?:It|Its|They|Their|This|That|These|Those)\b(?! (?:project|repo|codebase|is an?)\b)")


@dataclass(frozen=True)
class SourceText:
    """A text from which a sentence may have come."""

    text: str
    is_recent: bool = False
    """It has ceased to hold, and the summary's writer may have read it while it held."""

    @cached_property
    def terms(self) -> frozenset[str]:
        return _terms(self.text[:COMPARED_CHARACTERS])

    @cached_property
    def sentences(self) -> frozenset[str]:
        return frozenset(sentence.rstrip(".") for sentence in sentences_in(self.text[:COMPARED_CHARACTERS]))


def _terms(text: str) -> frozenset[str]:
    return frozenset(term for word in words(text) if word.lower() not in _EMPTY_WORDS for term in word_terms(word))


def standing_summary(context: Context, scope: MemoryScope, seen: Sequence[Recalled] = ()) -> str:
    """The stored summary without what no longer holds. `seen` are memories whose doubts are known already."""
    if not (sentences := _sentences(scope.summary)):
        return ""
    dates, rows = context.db.batch(
        [
            ("reflections.summary_dates", {"scope": scope.id}),
            ("reflections.ended_texts", {"scope": scope.id, "now": context.now, "limit": MOST_ENDED}),
        ]
    )
    written_at, last_forgetting = dates[0]
    reworded = [text for text in sentences if not any(text.rstrip(".") in hit.memory.content for hit in seen)]
    own = [Memory(text, scope.project, affirmed_at=written_at or context.now) for text in reworded]
    known = {hit.memory.id for hit in seen}
    near = {m.id: m for found in neighbours(context.db, [scope], sentences, context.now) for m in found}
    unseen = [memory for memory in near.values() if memory.id not in known]
    # A sentence can lapse or name a removed file by itself. What contradicts it is judged below, whatever its age.
    hits = with_all_doubts(context, [scope], recall(context, [(memory, 0) for memory in (*own, *unseen)]))
    doubted = {hit.memory.content for hit in hits[: len(own)] if hit.is_stale or hit.passed}
    hits = [*seen, *hits[len(own) :]]

    def was_read(since: datetime, until: datetime | None = None) -> bool:
        return bool(written_at and since <= written_at and (until is None or written_at < until))

    holding = [hit.memory for hit in hits if not hit.is_doubted]
    ended = [SourceText(text, was_read(since, until)) for text, since, until in rows]
    affirmed = {hit.memory.id: hit.memory.affirmed_at for hit in hits}
    for hit in (hit for hit in hits if hit.is_doubted):
        ended.append(SourceText(hit.memory.content, was_read(hit.memory.created_at, _doubted_since(hit, affirmed))))
    # What a teammate has forgotten can't be read, but it has ended all the same.
    ended += [SourceText("", is_recent=True)] if written_at and last_forgetting and written_at < last_forgetting else []
    return still_said(scope.summary, holding, ended, doubted)


def _doubted_since(hit: Recalled, affirmed: Mapping[str, datetime]) -> datetime | None:
    """None if that is not known, as for a change to code."""
    if hit.passed:
        return datetime.combine(hit.passed.day, time.max, UTC)
    return None if hit.is_stale else affirmed.get(hit.contradicted_by or "")


def still_said(
    summary: str, holding: Sequence[Memory], ended: Sequence[SourceText], doubted: Iterable[str] = ()
) -> str:
    """Without the sentences that came from an ended text, or that a memory which holds contradicts."""
    sources = [SourceText(text) for memory in holding for text in (memory.content, *memory.wordings)]
    # What was merged lives on as another wording.
    texts, doubted = {source.text for source in sources}, set(doubted)
    ended = [source for source in ended if source.text not in texts]
    gists = [(SourceText(memory.content).terms, memory) for memory in map(gist, holding) if memory]
    sentences, kept, is_last_kept = _sentences(summary), [], True
    for sentence in sentences:
        said = SourceText(sentence)
        if not (is_kept := any(said.sentences <= source.sentences for source in sources)):
            is_orphan = not is_last_kept and _REFERS_BACK.match(sentence)
            is_kept = not (is_orphan or sentence in doubted or _has_ended(said, sources, ended))
            is_kept = is_kept and not _is_contradicted(said, gists)
        kept += [sentence] * is_kept
        is_last_kept = is_kept
    return summary if kept == sentences else " ".join(kept)


def _sentences(summary: str) -> list[str]:
    """A line that goes on in lower case was only wrapped."""
    lines = re.split(r"\n(?![ \t]*[a-z])", summary)
    return [sentence for line in lines for sentence in split_sentences(" ".join(line.split()))]


def _has_ended(sentence: SourceText, holding: Sequence[SourceText], ended: Sequence[SourceText]) -> bool:
    """The sentence is no memory's own, so it errs towards yes: the memories themselves are still served."""
    overlaps = [(sentence.terms & source.terms, source) for source in holding]
    bearing = [shared for shared, source in overlaps if len(shared) >= min(2, len(source.terms) / 2)]
    unexplained, best = sentence.terms.difference(*bearing), max(map(len, bearing), default=0)
    for source in ended:
        # It may be this text in wholly other words.
        if source.is_recent and 2 * len(unexplained) > len(sentence.terms):
            return True
        if not (shared := sentence.terms & source.terms):
            continue
        is_best = sentence.sentences <= source.sentences or (len(shared) > 1 and len(shared) + source.is_recent > best)
        telling = shared & unexplained
        if (is_best or telling) and (source.is_recent or _is_close(shared, sentence, source)):
            return True
        if telling and telling & _particulars(source):
            return True
    return False


def _is_close(shared: frozenset[str], one: SourceText, other: SourceText) -> bool:
    fewer = min(len(one.terms), len(other.terms))
    return len(shared) >= max(min(2, fewer), fewer / 3)


def _particulars(source: SourceText) -> frozenset[str]:
    """Its names and its longer numbers."""
    return _terms(" ".join([*named_entities(source.text), *re.findall(r"\d{3,}", source.text)]))


def _is_contradicted(sentence: SourceText, gists: Sequence[tuple[frozenset[str], Memory]]) -> bool:
    near = (memory for terms, memory in gists if len(sentence.terms & terms) >= min(2, len(terms) / 2))
    relations = (relate_memories(memory, replace(memory, content=sentence.text, decision=None)) for memory in near)
    return any(relation and relation.is_conflict for relation in relations)
