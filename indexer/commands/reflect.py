"""`reflect`."""

import sys

import click

from .memory_session import MemorySession, open_memory
from .options import json_option, project_option


@click.command()
@click.argument("name", metavar="[PROJECT]", required=False)
@click.option("--apply", is_flag=True, help="Carry it out.")
@click.option("--restore", is_flag=True, help="Undo the latest one. Later saves and edits stay.")
@click.option(
    "--tier", default="auto", metavar="T", help="llm, local, or auto: the model if there is one and it works."
)
@click.option("-y", "--yes", is_flag=True, help="Allow the provider whose key is set, now and from now on.")
@project_option
@json_option
def reflect(
    name: str | None, project: str | None, apply: bool, restore: bool, tier: str, yes: bool, as_json: bool
) -> None:
    """Preview merging duplicates, pruning noise, making general knowledge global, and the learned summary."""
    if apply and restore:
        raise click.UsageError("Give --apply or --restore, not both.")
    if name and project and name != project:
        raise click.UsageError("Give PROJECT or --project, not both.")
    with open_memory(name or project, as_json) as opened:
        _restore(opened) if restore else _consolidate(opened, tier, apply, yes)


def _consolidate(opened: MemorySession, tier: str, apply: bool, yes: bool) -> None:
    from pgrecall.memory.consolidation.applying import apply_plan
    from pgrecall.memory.consolidation.plan import record_preview
    from pgrecall.memory.consolidation.reflecting import make_plan, plan_as_json, render_plan

    def agrees(question: str) -> bool:
        return yes or (sys.stdin.isatty() and click.confirm(question, err=True))

    plan = make_plan(opened.caller, tier, agrees, opened.session.progress)
    if apply:
        opened.session.progress.stage("Applying")
        plan = apply_plan(opened.caller, plan)
    else:
        record_preview(opened.caller, plan)
    opened.reply(plan_as_json(plan, apply), render_plan(plan, apply))


def _restore(opened: MemorySession) -> None:
    from pgrecall.memory.consolidation.applying import restore_latest
    from pgrecall.memory.consolidation.reflecting import own_scope, render_restored, restored_as_json

    restored = restore_latest(opened.caller, own_scope(opened.caller))
    opened.reply(restored_as_json(restored), render_restored(restored))


COMMANDS = (reflect,)
