"""Choosing who plans a consolidation, and falling back when the model fails."""

from collections.abc import Callable
from dataclasses import replace

from pgrecall.base.progress import SILENT, Progress
from pgrecall.errors import NotFound
from pgrecall.gate import Chat, allow_chat, chat_question, may_chat
from pgrecall.memory import inputs
from pgrecall.memory.caller import Caller
from pgrecall.memory.consolidation.llm_tier import expected_usage, make_batches, plan_by_model
from pgrecall.memory.consolidation.local_tier import plan_locally
from pgrecall.memory.consolidation.plan import Plan, without_removed
from pgrecall.memory.scopes import Scope
from pgrecall.memory.store import all_memories
from pgrecall.memory.summary import standing_summary
from pgrecall.providers.chat_models import ChatModel, chosen_model
from pgrecall.providers.chat_replies import LlmError, LlmUnavailable

TIERS = {"auto": "auto", "llm": "llm", "local": "local", "haiku": "llm", "sqlite": "local"}
"""With Ghost's names for them."""


def own_scope(caller: Caller) -> Scope:
    if not (scope := next((scope for scope in caller.scopes() if scope.is_shared), None)):
        raise NotFound(f"{caller.project() or 'This folder'} has no memories. Name a project that has.")
    return scope


def make_plan(caller: Caller, tier: str, agrees: Callable[[str], bool], progress: Progress = SILENT) -> Plan:
    """Changes nothing. `agrees` puts a question to the user. Only `auto` falls back to the local tier."""
    tier, scope = TIERS[inputs.one_of(tier, "tier", TIERS)], own_scope(caller)
    memories = tuple(memory for memory in all_memories(caller.db, [scope]) if memory.is_current(caller.now))
    blank = Plan(str(scope.project), tier, memories, summary=standing_summary(caller, scope))
    model = None if tier == "local" else chosen_model(caller.settings)
    if tier == "llm" and not model:
        raise LlmUnavailable("No chat model is set. Set PGRECALL_LLM and its key, or use --tier local.")
    if model:
        try:
            return _plan_if_allowed(caller, blank, model, agrees, progress)
        except LlmError as error:
            if tier == "llm":
                raise type(error)(f"Nothing was changed. {error}") from None
            caller.notes.append(f"The local tier ran in place of the model. {error}")
    progress.stage("Comparing memories")
    plan = plan_locally(caller, scope, blank)
    # One failure is no reason to trade the model's earlier summary for extracts.
    if model and may_chat(caller.settings, model) and blank.summary:
        return replace(plan, summary=without_removed(replace(plan, summary=blank.summary)))
    return plan


def _plan_if_allowed(
    caller: Caller, blank: Plan, model: ChatModel, agrees: Callable[[str], bool], progress: Progress
) -> Plan:
    batches = make_batches(model, blank.memories)
    if not may_chat(caller.settings, model):
        usage = expected_usage(batches)
        if not agrees(chat_question(model, usage)):
            raise LlmUnavailable(
                f"{model.key_variable} is set, but sending memories to {model} has not been allowed "
                f"({model.describe(usage)}). Add --yes, or set PGRECALL_LLM={model.provider.name}."
            )
        allow_chat(caller.settings, model)
    return plan_by_model(caller, blank, Chat(caller.settings, model), batches, progress)
