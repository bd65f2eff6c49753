"""`audit`."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from pgrecall.base.text import budget_for, one_line

from .options import json_option
from .output import echo, print_json, print_notes

if TYPE_CHECKING:
    from pgrecall.audit.auditing import Spending
    from pgrecall.audit.cleanup import Outcome
    from pgrecall.audit.wording import Wording
    from pgrecall.memory.caller import Caller

    from .output import TerminalProgress

Command = TypeVar("Command", bound=Callable[..., Any])
_CHANNEL = "cli"
_UNLIMITED = sys.maxsize

_yes_option = click.option("-y", "--yes", is_flag=True, help="Allow the LLM whose key is set, now and from now on.")
_no_llm_option = click.option("--no-llm", is_flag=True, help="Use evidence and rules alone.")


def _scope_options(command: Command) -> Command:
    project_help = "A project or a folder. Default: the current folder's project if it is one, else all."
    project = click.option("-p", "--project", metavar="NAME", help=project_help)
    return project(click.option("--all", "everywhere", is_flag=True, help="Every project.")(json_option(command)))


@dataclass(frozen=True)
class _Audit:
    caller: "Caller"
    say: "Wording"
    progress: "TerminalProgress"
    as_json: bool

    def spending(self, yes: bool) -> "Spending":
        from pgrecall.audit.auditing import Spending

        def confirm(question: str) -> bool:
            self.progress.clear()
            return yes or (sys.stdin.isatty() and sys.stderr.isatty() and click.confirm(question, err=True))

        return Spending(may_call=True, confirm=confirm)

    def reply(self, fields: Mapping[str, object], text: Callable[[], str], notes_shown: bool = False) -> None:
        self.progress.clear()
        notes = list(dict.fromkeys(self.caller.notes))
        if self.as_json:
            print_json({**fields, "notes": notes})
        else:
            echo(text())
            print_notes([] if notes_shown else notes)

    def reply_with(self, outcome: "Outcome", key: str) -> None:
        from pgrecall.audit.rendering import render_outcome

        fields = {"stamp": outcome.stamp, key: outcome.done, "left": [left._asdict() for left in outcome.left]}
        undo = f"pgrecall audit restore {outcome.stamp}"
        self.reply(fields, lambda: render_outcome(outcome, key, self.say, _UNLIMITED, undo))
        if outcome.has_failed:
            sys.exit(1)


def _given(name: str) -> Any:
    """An option counts before the subcommand too."""
    context = click.get_current_context()
    return context.params.get(name) or (context.parent.params.get(name) if context.parent else None)


@contextmanager
def _opened(with_transcripts: bool = False) -> Iterator[_Audit]:
    from pgrecall.audit.inventory import EVERYWHERE
    from pgrecall.audit.wording import wording_for

    from .memory_session import open_memory
    from .sessions import sync_first

    if _given("project") and _given("everywhere"):
        raise click.UsageError("Give --project or --all, not both.")
    with open_memory(EVERYWHERE if _given("everywhere") else _given("project"), bool(_given("as_json"))) as memory:
        caller, progress = memory.caller, memory.session.progress
        if _given("no_llm"):
            caller.settings = replace(caller.settings, llm="none")
        if with_transcripts and "sessions" not in caller.settings.hidden_toolsets:
            caller.notes += sync_first(memory.session)
        yield _Audit(caller, wording_for(caller.settings), progress, memory.as_json)


@click.group(invoke_without_command=True)
@_scope_options
def audit(**_: object) -> None:
    """Check memories against the code, the transcripts and each other. Alone: a quick count, with no LLM."""
    if click.get_current_context().invoked_subcommand:
        return
    from pgrecall.audit.overview import quick_check
    from pgrecall.audit.rendering import overview_json, render_overview

    with _opened() as run:
        overview = quick_check(run.caller)
        run.reply(overview_json(overview), lambda: render_overview(overview, run.say, _UNLIMITED))


@audit.command()
@_scope_options
@click.option("--verbose", is_flag=True, help="List the memories to keep too.")
@click.option("--max-tokens", type=click.IntRange(100), help="The size of the reply. Default: all of it.")
@_no_llm_option
@_yes_option
def report(verbose: bool, max_tokens: int | None, yes: bool, **_: object) -> None:
    """Score every memory, and show the conflicts and what to review or delete."""
    from pgrecall.audit import auditing
    from pgrecall.audit.rendering import render_report, report_json

    with _opened(with_transcripts=True) as run:
        made = auditing.audit(run.caller, run.spending(yes), run.progress)
        budget = budget_for(max_tokens) if max_tokens else _UNLIMITED
        run.reply(report_json(made, run.say), lambda: render_report(made, run.say, budget, verbose), notes_shown=True)


@audit.command()
@click.argument("names", metavar="[MEMORY]...", nargs=-1)
@_scope_options
@click.option("--apply", is_flag=True, help="Remove what the last preview showed, unless it has changed.")
@_no_llm_option
def cleanup(names: tuple[str, ...], apply: bool, **_: object) -> None:
    """Preview the removal of what the report would delete, or of the named files and ids."""
    from pgrecall.audit import auditing
    from pgrecall.audit.cleanup import apply_cleanup, choose, record_preview
    from pgrecall.audit.rendering import fit_preview, verdict_json

    with _opened(with_transcripts=not apply) as run:
        if apply:
            run.reply_with(apply_cleanup(run.caller, names, _CHANNEL), "removed")
            return
        made = auditing.audit(run.caller, progress=run.progress)
        shown, text = fit_preview(choose(made, names), made, run.say, _UNLIMITED, _CHANNEL)
        record_preview(run.caller, made, shown, bool(names), _CHANNEL)
        run.reply({"preview": True, "memories": [verdict_json(v, made.at, run.say) for v in shown]}, lambda: text)


@audit.command()
@click.argument("stamp", metavar="[CLEANUP]", required=False)
@click.option("--list", "only_list", is_flag=True, help="Show the cleanups that can be undone.")
@json_option
def restore(stamp: str | None, only_list: bool, **_: object) -> None:
    """Undo the last cleanup, or the named one."""
    from pgrecall.audit.cleanup import restore_cleanup, undoable

    with _opened() as run:
        if not only_list:
            run.reply_with(restore_cleanup(run.caller, stamp), "restored")
            return
        known = [{"stamp": name, "count": count} for name, count in undoable(run.caller).items()]
        lines = [run.say("cleanup.undoable", **entry) for entry in known] or [run.say("cleanup.none_undoable")]
        run.reply({"cleanups": known}, lambda: "\n".join(lines))


@audit.command()
@click.argument("text")
@click.option("--type", "kind", default="", metavar="TYPE", help="user, feedback, project, reference, or a category.")
@click.option("-p", "--project", metavar="NAME", help="The project to check it against. Default: the current one.")
@json_option
@_no_llm_option
@_yes_option
def score(text: str, kind: str, yes: bool, **_: object) -> None:
    """Score one text without saving it. `-` reads stdin."""
    from pgrecall.audit.auditing import score_text
    from pgrecall.audit.rendering import render_score, verdict_json
    from pgrecall.base.decoding import decode

    text = decode(sys.stdin.buffer.read()) if text == "-" else text
    with _opened(with_transcripts=True) as run:
        made = score_text(run.caller, text, kind, run.spending(yes), run.progress)
        fields = verdict_json(made.verdicts[0], made.at, run.say) | {"model": made.model}
        run.reply(fields, lambda: render_score(made, run.say, _UNLIMITED), notes_shown=True)


@audit.command()
@_scope_options
@click.option("--demo", is_flag=True, help="Show example data.")
@click.option("--output", metavar="FILE", type=click.Path(dir_okay=False, path_type=Path), help="Where to write it.")
@click.option("--no-open", is_flag=True, help="Only write the file.")
def dashboard(demo: bool, output: Path | None, no_open: bool, **_: object) -> None:
    """Write the report as one HTML file, and open it in the browser."""
    from pgrecall.audit import auditing
    from pgrecall.audit.dashboard import demo_report, open_in_browser, write_dashboard
    from pgrecall.audit.wording import wording_for
    from pgrecall.memory.records import utc_now

    from .session import current_folder, settings_for

    settings = settings_for(current_folder(), quiet=not demo)
    say = wording_for(settings)
    if demo:
        made = demo_report(settings, say, utc_now())
    else:
        with _opened(with_transcripts=True) as run:
            made = auditing.audit(run.caller, progress=run.progress)
    path = write_dashboard(made, say, settings, output)
    if not no_open:
        open_in_browser(path)
    if _given("as_json"):
        print_json({"path": str(path), "health": made.health, "counts": made.counts, "notes": list(made.notes)})
    else:
        echo(one_line(say("page.written", path=path)))


COMMANDS = [audit]
