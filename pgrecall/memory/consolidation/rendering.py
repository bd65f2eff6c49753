"""A plan or its undoing, as text and JSON. Every memory that is removed is named, with the reason."""

from collections import Counter

from pgrecall.base.text import inert
from pgrecall.memory.consolidation.applying import Undone
from pgrecall.memory.consolidation.plan import Plan, Step, is_protected
from pgrecall.memory.records import Memory
from pgrecall.memory.rendering import summary_of


def render_plan(plan: Plan, is_applied: bool) -> str:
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


def plan_as_json(plan: Plan, is_applied: bool) -> dict[str, object]:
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
    when = f"{restored.applied_at:%Y-%m-%d %H:%M %Z}"
    return "\n".join([*lines, f"{restored.project}: undid the consolidation of {when}. Later changes are kept."])


def restored_as_json(restored: Undone) -> dict[str, object]:
    return {"project": restored.project, "restored": list(map(_brief, restored.memories)), "summary": restored.summary}


def _staying(plan: Plan) -> list[Memory]:
    leaving = {step.memory.id for step in plan.promotions}
    return [memory for memory in plan.survivors if memory.id not in leaving]


def _line(memory: Memory) -> str:
    return f"{memory.short_id}: {summary_of(memory.content)}"


def _brief(memory: Memory) -> dict[str, str]:
    return {"id": memory.id, "content": memory.content}


def _with_reason(step: Step) -> dict[str, str]:
    return _brief(step.memory) | {"reason": step.reason}
