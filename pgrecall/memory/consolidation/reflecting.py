"""Choosing who plans a consolidation, and reporting the plan: every memory that goes is named, with the reason."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from pgrecall.base.progress import SILENT, Progress
from pgrecall.base.text import inert
from pgrecall.errors import NotFound
from pgrecall.gate import Chat, allow_chat, chat_question, may_chat
from pgrecall.memory import inputs
from pgrecall.memory.consolidation.applying import Undone
from pgrecall.memory.consolidation.llm_tier import expected_usage, make_batches, plan_by_model
from pgrecall.memory.consolidation.local_tier import plan_locally
from pgrecall.memory.consolidation.plan import PlannedStep, ReflectionPlan, is_protected, without_removed
from pgrecall.memory.records import Memory
from pgrecall.memory.rendering import summary_of
from pgrecall.memory.scopes import MemoryScope, own_scopes
from pgrecall.memory.store import all_memories
from pgrecall.memory.summary import standing_summary
from pgrecall.projects.context import Context
from pgrecall.providers.chat_models import ChatModel, chosen_model
from pgrecall.providers.chat_replies import LlmError, LlmUnavailable

TIERS = {"auto": "auto", "llm": "llm", "local": "local", "haiku": "llm", "sqlite": "local"}
"""With Ghost's names for them."""


def own_scope(context: Context) -> MemoryScope:
    if not (scope := next((scope for scope in own_scopes(context) if scope.is_shared), None)):
        raise NotFound(f"{context.project() or 'This folder'} has no memories. Name a project that has.")
    return scope


def make_plan(
    context: Context, tier: str, agrees: Callable[[str], bool], progress: Progress = SILENT
) -> ReflectionPlan:
    """Changes nothing. `agrees` puts a question to the user. Only `auto` falls back to the local tier."""
    tier, scope = TIERS[inputs.one_of(tier, "tier", TIERS)], own_scope(context)
    memories = tuple(memory for memory in all_memories(context.db, [scope]) if memory.is_current(context.now))
    blank = ReflectionPlan(str(scope.project), tier, memories, summary=standing_summary(context, scope))
    model = None if tier == "local" else chosen_model(context.settings)
    if tier == "llm" and not model:
        raise LlmUnavailable("No chat model is set. Set PGRECALL_LLM and its key, or use --tier local.")
    if model:
        try:
            return _plan_if_allowed(context, blank, model, agrees, progress)
        except LlmError as error:
            if tier == "llm":
                raise type(error)(f"Nothing was changed. {error}") from None
            context.notes.append(f"The local tier ran in place of the model. {error}")
    progress.stage("Comparing memories")
    plan = plan_locally(context, scope, blank)
    # One failure is no reason to trade the model's earlier summary for extracts.
    if model and may_chat(context.settings, model) and blank.summary:
        return replace(plan, summary=without_removed(replace(plan, summary=blank.summary)))
    return plan


def _plan_if_allowed(
    context: Context, blank: ReflectionPlan, model: ChatModel, agrees: Callable[[str], bool], progress: Progress
) -> ReflectionPlan:
    batches = make_batches(model, blank.memories)
    if not may_chat(context.settings, model):
        usage = expected_usage(batches)
        if not agrees(chat_question(model, usage)):
            raise LlmUnavailable(
                f"{model.key_variable} is set, but sending memories to {model} has not been allowed "
                f"({model.describe(usage)}). Add --yes, or set PGRECALL_LLM={model.provider.name}."
            )
        allow_chat(context.settings, model)
    return plan_by_model(context, blank, Chat(context.settings, model), batches, progress)


def render_plan(plan: ReflectionPlan, is_applied: bool) -> str:
    lines = []
    for merge in plan.merges:
        lines.append(f"Merge into {merge.kept.short_id}: {summary_of(merge.content, 400)}")
        lines += [f"  {_line(m)}" for m in merge.members if m.id != merge.kept.id or m.content != merge.content]
    lines += [f"Prune {_line(v.memory)} ({summary_of(v.reason, 300)})" for v in plan.prunes]
    lines += [f"Make global {_line(v.memory)} ({v.reason})" for v in plan.promotions]
    if plan.summary:
        lines.append("Summary: " + inert(plan.summary).replace("\n", "\n  "))
    staying = _staying(plan)
    categories = ", ".join(f"{number:,} {name}" for name, number in Counter(m.category for m in staying).most_common())
    counts = (
        f"{len(plan.memories):,} before, {plan.removed - len(plan.prunes):,} merged away, {len(plan.prunes):,} pruned, "
        f"{len(plan.promotions):,} made global, {len(staying):,} after{f' ({categories})' if categories else ''}"
    )
    ending = "Applied. --restore undoes it." if is_applied else "This is a preview. --apply carries it out."
    return "\n".join([*lines, f"{plan.project}, {plan.tier} tier: {counts}.", ending])


def plan_as_json(plan: ReflectionPlan, is_applied: bool) -> dict[str, object]:
    return {
        "project": plan.project,
        "tier": plan.tier,
        "applied": is_applied,
        "before": len(plan.memories),
        "after": len(_staying(plan)),
        "protected": sum(map(is_protected, plan.memories)),
        "merged": [
            {"id": merge.kept.id, "content": merge.content, "absorbed": list(map(_brief, merge.absorbed))}
            for merge in plan.merges
        ],
        "pruned": list(map(_with_reason, plan.prunes)),
        "promoted": list(map(_with_reason, plan.promotions)),
        "summary": plan.summary,
    }


def render_restored(restored: Undone) -> str:
    lines = [f"Restored {_line(memory)}" for memory in restored.memories]
    when = f"{restored.applied_at.astimezone():%Y-%m-%d %H:%M %Z}"
    return "\n".join([*lines, f"{restored.project}: undid the consolidation of {when}. Later changes are kept."])


def restored_as_json(restored: Undone) -> dict[str, object]:
    return {"project": restored.project, "restored": list(map(_brief, restored.memories)), "summary": restored.summary}


def _staying(plan: ReflectionPlan) -> list[Memory]:
    leaving = {step.memory.id for step in plan.promotions}
    return [memory for memory in plan.survivors if memory.id not in leaving]


def _line(memory: Memory) -> str:
    return f"{memory.short_id}: {summary_of(memory.content)}"


def _brief(memory: Memory) -> dict[str, str]:
    return {"id": memory.id, "content": memory.content}


def _with_reason(step: PlannedStep) -> dict[str, str]:
    return _brief(step.memory) | {"reason": step.reason}
