"""The free tier: rules on words, which prefer to leave a memory alone."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import datetime
from functools import partial

from pgrecall.base.text import cost, split_sentences
from pgrecall.memory.consolidation.plan import PlannedStep, ReflectionPlan, find_merges, is_protected, without_removed
from pgrecall.memory.consolidation.promotion import permitted, proposed_locally
from pgrecall.memory.recall import recall, with_all_doubts
from pgrecall.memory.records import Memory
from pgrecall.memory.scopes import MemoryScope
from pgrecall.projects.context import Context
from pgrecall.statements.words import word_set

PASSING_DAYS = 14
_LONGEST_NOISE = 200
_FILLER = word_set(
    """ok okay yes yep done thanks thank you got it noted sure hi hello world test testing memory note todo tbd wip
    asdf foo bar baz placeholder lorem ipsum null none undefined redacted a this is just 123"""
)
PASSING = re.compile(
    r"(?:(?:I am|I'm|we are|we're|user is) )?"
    r"(?:(?:currently|still|now) (?:working on|debugging|investigating|looking (?:at|into)|waiting (?:for|on))"
    r"|(?:wip|in progress|current task|next step):)",
    re.IGNORECASE,
)
_SAYS_MORE = re.compile(r"[.!;]\s+\w|\n\s*\S|\s[—–-]\s|\b(?:because|but|turns out)\b", re.IGNORECASE)
"""What follows the state of the work is often what was learned from it."""
LONGEST_SUMMARY = 1_000
"""By `cost`: about 150 words."""
_LONGEST_SENTENCE = 240
_TRIED_A_PLACE = 4
_SHARES = {"architecture": 4, "decision": 3, "convention": 3, "preference": 2, "pattern": 1, "gotcha": 2, "fact": 2}
"""The most sentences from each category, in the order in which they are given."""


def plan_locally(context: Context, scope: MemoryScope, blank: ReflectionPlan) -> ReflectionPlan:
    loose = [memory for memory in blank.memories if not is_protected(memory)]
    reasons = {memory.id: why_noise(memory, context.now) for memory in loose}
    plan = replace(
        blank,
        tier="local",
        prunes=tuple(PlannedStep(memory, reason) for memory in loose if (reason := reasons[memory.id])),
        merges=tuple(find_merges([memory for memory in loose if not reasons[memory.id]])),
    )
    survivors = plan.survivors
    promotions = permitted(context, plan, proposed_locally(context, scope, survivors))
    plan = replace(plan, promotions=promotions)
    leaving = {step.memory.id for step in promotions}
    staying = [memory for memory in survivors if memory.id not in leaving]
    summary = extract_summary(staying, context.now, partial(_doubted, context, scope))
    return replace(plan, summary=summary or without_removed(plan))


def _doubted(context: Context, scope: MemoryScope, memories: list[Memory]) -> set[str]:
    hits = with_all_doubts(context, [scope], recall(context, [(memory, 0) for memory in memories]))
    return {hit.memory.id for hit in hits if hit.is_doubted}


def why_noise(memory: Memory, now: datetime) -> str | None:
    """Age alone never prunes a memory, nor does a word that it merely contains."""
    if memory.importance > Memory.importance or memory.wordings or any(cited.explicit for cited in memory.citations):
        return None
    if len(memory.content) > _LONGEST_NOISE:
        return None
    if set(re.findall(r"\w+", memory.content.lower())) <= _FILLER:
        return "it says nothing"
    is_passing = PASSING.match(memory.content) and not _SAYS_MORE.search(memory.content)
    if is_passing and (days := (now - memory.affirmed_at).days) >= PASSING_DAYS:
        return f"a note on work in progress, {days:,} days old"
    return None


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
