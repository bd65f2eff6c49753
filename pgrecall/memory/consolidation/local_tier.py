"""The free tier: rules on words, which prefer to leave a memory alone."""

from dataclasses import replace
from functools import partial

from pgrecall.memory.caller import Caller
from pgrecall.memory.consolidation.duplicates import find_merges
from pgrecall.memory.consolidation.noise import why_noise
from pgrecall.memory.consolidation.plan import Plan, Verdict, is_protected, without_removed
from pgrecall.memory.consolidation.promotion import permitted, proposed_locally
from pgrecall.memory.consolidation.summary import extract_summary
from pgrecall.memory.doubts import with_all_doubts
from pgrecall.memory.recall import recall
from pgrecall.memory.records import Memory
from pgrecall.memory.scopes import Scope


def plan_locally(caller: Caller, scope: Scope, blank: Plan) -> Plan:
    loose = [memory for memory in blank.memories if not is_protected(memory)]
    reasons = {memory.id: why_noise(memory, caller.now) for memory in loose}
    plan = replace(
        blank,
        tier="local",
        prunes=tuple(Verdict(memory, reason) for memory in loose if (reason := reasons[memory.id])),
        merges=tuple(find_merges([memory for memory in loose if not reasons[memory.id]])),
    )
    survivors = plan.survivors
    promotions = permitted(caller, plan, proposed_locally(caller, scope, survivors))
    leaving = {verdict.memory.id for verdict in promotions}
    staying = [memory for memory in survivors if memory.id not in leaving]
    summary = extract_summary(staying, caller.now, partial(_doubted, caller, scope))
    return replace(
        plan, promotions=promotions, summary=summary or without_removed(replace(plan, promotions=promotions))
    )


def _doubted(caller: Caller, scope: Scope, memories: list[Memory]) -> set[str]:
    hits = with_all_doubts(caller, [scope], recall(caller, [(memory, 0) for memory in memories]))
    return {hit.memory.id for hit in hits if hit.is_doubted}
