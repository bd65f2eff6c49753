"""`reflect`."""

from typing import TYPE_CHECKING

import click

from .asking import open_context, reply
from .options import json_option, project_option

if TYPE_CHECKING:
    from pgrecall.projects.context import Context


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
    with open_context(name or project, yes) as context:
        _restore(context, as_json) if restore else _consolidate(context, tier, apply, as_json)


def _consolidate(context: "Context", tier: str, apply: bool, as_json: bool) -> None:
    from pgrecall.memory.consolidation.applying import apply_plan
    from pgrecall.memory.consolidation.plan import record_preview
    from pgrecall.memory.consolidation.reflecting import make_plan, plan_as_json, render_plan

    assert context.confirm
    plan = make_plan(context, tier, context.confirm, context.progress)
    if apply:
        context.progress.stage("Applying")
        plan = apply_plan(context, plan)
    else:
        record_preview(context, plan)
    reply(context, plan_as_json(plan, apply), render_plan(plan, apply), as_json)


def _restore(context: "Context", as_json: bool) -> None:
    from pgrecall.memory.consolidation.applying import restore_latest
    from pgrecall.memory.consolidation.reflecting import own_scope, render_restored, restored_as_json

    restored = restore_latest(context, own_scope(context))
    reply(context, restored_as_json(restored), render_restored(restored), as_json)


COMMANDS = (reflect,)
