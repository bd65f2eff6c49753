"""The tier that asks a model, a batch at a time, handing the summary on from each to the next."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

from pgrecall.base.progress import Progress
from pgrecall.base.text import shorten
from pgrecall.gate import Chat, estimate
from pgrecall.memory import inputs
from pgrecall.memory.consolidation.plan import (
    Merge,
    PlannedStep,
    PreviewReplies,
    ReflectionPlan,
    by_topic,
    is_protected,
    without_removed,
)
from pgrecall.memory.consolidation.promotion import permitted
from pgrecall.memory.records import Memory
from pgrecall.projects.context import Context
from pgrecall.providers.chat_models import ChatModel, Usage, estimate_tokens
from pgrecall.providers.chat_replies import CutOffReply, LlmError, MalformedReply, PromptTooLarge
from pgrecall.statements.likeness import are_variants, signs_in, units_in
from pgrecall.statements.relations import Relation, relate
from pgrecall.statements.words import COMPARED_CHARACTERS, read_statement

LEAST_SHARE = 0.30
"""Of the memories that it may change, a model must leave this many."""
BATCH_MEMORIES, BATCH_TOKENS = 80, 12_000
REPLY_TOKENS = 3_000
_USUAL_REPLY_TOKENS = 800
_SMALLEST_SPLIT = 10
_TOO_LARGE = {"too_large": True}
"""Kept in place of a reply, so that `--apply` halves a batch where the preview did."""
INSTRUCTIONS = """\
You tidy the long-term memory that a coding agent keeps about one software project. You get one batch of it.
Reply with all four of these keys. A list may be empty.

{"merge": [{"ids": [1, 2], "content": "one text that keeps every fact, name and number of them all"}],
 "prune": [{"id": 3, "reason": "a few words"}],
 "global": [4],
 "summary": "..."}

merge: memories that say the same thing. Never merge two that disagree, or that are only on the same topic.
prune: chatter, the state of work that has ended, and what a newer memory plainly replaces. When in doubt, keep it.
global: the user's habits and general knowledge that hold in any project. Never a secret, or a detail of this one.
summary: at most 150 words on the project's architecture, conventions and main decisions. Start from `summary_so_far`,
keep what still holds, and add what these memories teach.

A memory that you leave out stays as it is. Use an id at most once in merge and prune together.
Those marked "fixed" are only for the summary."""
_LONGEST_SUMMARY = 4_000
_LONGEST_REASON = 300


@dataclass
class Proposals:
    merges: list[Merge] = field(default_factory=list)
    prunes: list[PlannedStep] = field(default_factory=list)
    promotions: set[str] = field(default_factory=set)
    summary: str = ""
    notes: list[str] = field(default_factory=list)


class TooFewLeft(LlmError):
    """The model would remove so much that it is not believed."""


def make_batches(model: ChatModel, memories: Sequence[Memory]) -> list[list[Memory]]:
    budget = min(BATCH_TOKENS, (model.provider.context_tokens - REPLY_TOKENS) * 3 // 4)
    batches: list[list[Memory]] = []
    room = 0
    for memory in by_topic(memories):
        tokens = estimate_tokens(str(shown(memory)))
        if tokens > room or len(batches[-1]) == BATCH_MEMORIES:
            batches.append([])
            room = budget
        batches[-1].append(memory)
        room -= tokens
    return batches


def expected_usage(batches: Sequence[Sequence[Memory]]) -> Usage:
    return sum((estimate(INSTRUCTIONS, question_data(batch, ""), _USUAL_REPLY_TOKENS) for batch in batches), Usage())


def plan_by_model(
    context: Context, blank: ReflectionPlan, chat: Chat, batches: list[list[Memory]], progress: Progress
) -> ReflectionPlan:
    """Raises LlmError, and then none of the model's proposals counts."""
    replies = PreviewReplies(context.settings, blank.project)
    progress.stage(f"Asking {chat.model}", len(blank.memories), "memories")
    try:
        proposals = _ask(chat, batches, blank.summary, replies, progress)
    finally:
        # After a failure too, so that the next try pays only for the rest.
        replies.save()
    plan = replace(
        blank, tier="llm", merges=tuple(proposals.merges), prunes=tuple(proposals.prunes), summary=proposals.summary
    )
    loose = sum(not is_protected(memory) for memory in blank.memories)
    if loose - plan.removed < LEAST_SHARE * loose:
        replies.discard()
        raise TooFewLeft(
            f"{chat.model} would keep {loose - plan.removed:,} of {loose:,} memories, which is under "
            f"{LEAST_SHARE:.0%}. Try again, or use --tier local."
        )
    context.notes += proposals.notes
    chosen = [memory for memory in plan.survivors if memory.id in proposals.promotions]
    steps = [PlannedStep(memory, "the model finds that it holds in every project") for memory in chosen]
    plan = replace(plan, promotions=permitted(context, plan, steps))
    return replace(plan, summary=without_removed(plan))


def _ask(
    chat: Chat, batches: list[list[Memory]], summary: str, replies: PreviewReplies, progress: Progress
) -> Proposals:
    proposals, waiting = Proposals(summary=summary), deque(batches)
    while waiting:
        batch = waiting.popleft()
        data = question_data(batch, proposals.summary)
        question = [str(chat.model), INSTRUCTIONS, data]
        try:
            reply = replies.get(question) or chat.ask_json(INSTRUCTIONS, data, REPLY_TOKENS)
        except (CutOffReply, PromptTooLarge):
            if len(batch) <= _SMALLEST_SPLIT:
                raise
            reply = _TOO_LARGE
        if reply == _TOO_LARGE and len(batch) > _SMALLEST_SPLIT:
            waiting.extendleft([batch[len(batch) // 2 :], batch[: len(batch) // 2]])
        else:
            add_reply(proposals, batch, reply)
            progress.advance(len(batch))
        replies.put(question, reply)
    return proposals


def is_fixed(memory: Memory) -> bool:
    """A long one is shown in part, and what has not been read whole is not changed."""
    return is_protected(memory) or len(memory.content) > COMPARED_CHARACTERS


def shown(memory: Memory) -> dict[str, object]:
    text = shorten(memory.content, COMPARED_CHARACTERS)
    fields: dict[str, object] = {"category": memory.category, "date": f"{memory.affirmed_at:%Y-%m-%d}", "content": text}
    return fields | ({"fixed": True} if is_fixed(memory) else {})


def question_data(batch: Sequence[Memory], summary: str) -> dict[str, object]:
    return {"summary_so_far": summary, "memories": [{"id": n, **shown(memory)} for n, memory in enumerate(batch, 1)]}


def add_reply(proposals: Proposals, batch: Sequence[Memory], reply: dict[str, Any]) -> None:
    """Raises MalformedReply for the wrong shape. A well-formed step that would lose something is left out."""
    merges, prunes, promotions = (_typed(reply, key, list) for key in ("merge", "prune", "global"))
    groups = [[_memory(batch, given) for given in _typed(merge, "ids", list)] for merge in merges]
    pruned = [_memory(batch, _typed(prune, "id", object)) for prune in prunes]
    used = [memory.id for memory in (*pruned, *(memory for group in groups for memory in group))]
    if len(set(used)) < len(used) or any(len(group) < 2 for group in groups):
        raise _malformed("it uses a memory twice, or merges one with nothing")
    for merge, group in zip(merges, groups, strict=True):
        kept, *absorbed = sorted(group, key=lambda memory: memory.created_at)
        _add_merge(proposals, Merge(kept, tuple(absorbed), _text(merge, "content", inputs.LONGEST_TEXT)))
    for prune, memory in zip(prunes, pruned, strict=True):
        reason = shorten(_text(prune, "reason", inputs.LONGEST_TEXT), _LONGEST_REASON)
        if is_fixed(memory):
            proposals.notes.append(f"{memory.short_id} is not pruned: it is pinned, a decision, or too long to judge.")
        else:
            proposals.prunes.append(PlannedStep(memory, reason))
    proposals.promotions |= {memory.id for given in promotions if not is_fixed(memory := _memory(batch, given))}
    if _typed(reply, "summary", str).strip():
        proposals.summary = _text(reply, "summary", _LONGEST_SUMMARY)


def _add_merge(proposals: Proposals, merge: Merge) -> None:
    if obstacle := _obstacle(merge):
        proposals.notes.append(f"{', '.join(memory.short_id for memory in merge.members)} are not merged: {obstacle}.")
    else:
        proposals.merges.append(merge)


def _obstacle(merge: Merge) -> str | None:
    if any(map(is_fixed, merge.members)):
        return "one is pinned, a decision, or too long to judge"
    texts = [memory.content for memory in sorted(merge.members, key=lambda memory: memory.affirmed_at)]
    for older, newer in combinations(texts, 2):
        if (relation := relate(newer, older)) and relation.is_conflict:
            return "they seem to disagree"
        if are_variants(newer, older) and Relation.REPEATS not in (relation, relate(older, newer)):
            return "they differ in a sign or a word that may matter"
    if any(marks(merge.content) != set().union(*map(marks, texts)) for marks in (signs_in, units_in)):
        return "the model's text drops or invents a sign or a unit"
    merged, statements = read_statement(merge.content), [read_statement(text) for text in texts]
    if set(merged.values) != {value for statement in statements for value in statement.values}:
        return "the model's text drops or invents a number"
    if bool(merged.negations) not in {bool(statement.negations) for statement in statements}:
        return "the model's text drops or invents a negation"
    return None


def _typed(holder: object, key: str, kind: type) -> Any:
    if not (isinstance(holder, dict) and key in holder and isinstance(holder[key], kind)):
        raise _malformed(f"`{key}` is missing or of the wrong type")
    return holder[key]


def _text(holder: object, key: str, longest: int) -> str:
    if not 0 < len(text := inputs.cleaned(_typed(holder, key, str), [])) <= longest:
        raise _malformed(f"`{key}` is empty or too long")
    return text


def _memory(batch: Sequence[Memory], given: object) -> Memory:
    number = str(given)
    if not (number.isdecimal() and len(number) < 6 and 1 <= int(number) <= len(batch)):
        raise _malformed("it names a memory that was not sent")
    return batch[int(number) - 1]


def _malformed(problem: str) -> MalformedReply:
    return MalformedReply(f"The model's reply has the wrong shape: {problem}. Try again, or set PGRECALL_LLM_MODEL.")
