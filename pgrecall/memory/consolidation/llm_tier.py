"""The tier that asks a model, a batch at a time, handing the summary on from each to the next."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace

from pgrecall.base.progress import Progress
from pgrecall.gate import Chat, estimate
from pgrecall.memory.caller import Caller
from pgrecall.memory.consolidation.duplicates import by_topic
from pgrecall.memory.consolidation.plan import Plan, Verdict, is_protected, without_removed
from pgrecall.memory.consolidation.previews import PreviewReplies
from pgrecall.memory.consolidation.promotion import permitted
from pgrecall.memory.consolidation.proposals import INSTRUCTIONS, Proposals, add_reply, question_data, shown
from pgrecall.memory.records import Memory
from pgrecall.providers.chat_models import ChatModel, Usage, estimate_tokens
from pgrecall.providers.chat_replies import CutOffReply, LlmError, PromptTooLarge

LEAST_SHARE = 0.30
"""Of the memories that it may change, a model must leave this many."""
BATCH_MEMORIES, BATCH_TOKENS = 80, 12_000
REPLY_TOKENS = 3_000
_USUAL_REPLY_TOKENS = 800
_SMALLEST_SPLIT = 10
_TOO_LARGE = {"too_large": True}
"""Kept in place of a reply, so that `--apply` halves a batch where the preview did."""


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


def plan_by_model(caller: Caller, blank: Plan, chat: Chat, batches: list[list[Memory]], progress: Progress) -> Plan:
    """Raises LlmError, and then none of the model's proposals counts."""
    replies = PreviewReplies(caller.settings, blank.project)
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
    caller.notes += proposals.notes
    chosen = [memory for memory in plan.survivors if memory.id in proposals.promotions]
    verdicts = [Verdict(memory, "the model finds that it holds in every project") for memory in chosen]
    plan = replace(plan, promotions=permitted(caller, plan, verdicts))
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
