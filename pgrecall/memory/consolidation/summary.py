"""The local tier's summary: the opening sentences of the memories that say most about a project."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import datetime

from pgrecall.base.text import cost, split_sentences
from pgrecall.memory.consolidation.noise import PASSING
from pgrecall.memory.records import Memory

LONGEST_SUMMARY = 1_000
"""By `cost`: about 150 words."""
_LONGEST_SENTENCE = 240
_TRIED_A_PLACE = 4
_SHARES = {"architecture": 4, "decision": 3, "convention": 3, "preference": 2, "pattern": 1, "gotcha": 2, "fact": 2}
"""The most sentences from each category, in the order in which they are given."""


def extract_summary(memories: Iterable[Memory], now: datetime, doubted: Callable[[list[Memory]], set[str]]) -> str:
    """Nothing is reworded or cut mid-sentence, so the summary says only what a memory says."""
    eligible = [m for m in memories if m.category in _SHARES and not (m.expires_at or PASSING.match(m.content))]
    # Rounded, so that the passing of an hour does not reorder it.
    eligible.sort(key=lambda memory: (-round(memory.standing(now), 2), -memory.affirmed_at.timestamp(), memory.id))
    candidates: dict[str, list[Memory]] = {category: [] for category in _SHARES}
    for memory in eligible:
        if len(candidates[memory.category]) < _TRIED_A_PLACE * _SHARES[memory.category] and _opening(memory.content):
            candidates[memory.category].append(memory)
    tried = [memory for found in candidates.values() for memory in found]
    holding = {memory.id for memory in tried} - doubted(tried)
    chosen: dict[str, str] = {}
    used: Counter[str] = Counter()
    room = LONGEST_SUMMARY
    for memory in (m for m in eligible if m.id in holding and used[m.category] < _SHARES[m.category]):
        if (sentence := _opening(memory.content)) and sentence not in chosen and cost(sentence) < room:
            chosen[sentence] = memory.category
            used[memory.category] += 1
            room -= cost(sentence) + 1
    return " ".join(sorted(chosen, key=lambda sentence: list(_SHARES).index(chosen[sentence])))


def _opening(text: str) -> str | None:
    """Past any headings, and without Markdown's bullets."""
    prose = re.sub(r"\A(?:\s*#+ .*\n)+\s*", "", text[: 4 * _LONGEST_SENTENCE] + "\n")
    paragraph = re.split(r"\n\s*\n|\n(?=\s*(?:[-*+#]|\d+\.) |Why: |Alternatives: )", prose)[0]
    sentence = next(iter(split_sentences(" ".join(paragraph.split()).removeprefix("- "))), "")
    if not 10 <= cost(sentence) <= _LONGEST_SENTENCE or sentence.endswith(":") or sentence.startswith(("```", "|")):
        return None
    return sentence if sentence[-1] in ".!?。！？" else f"{sentence}."
