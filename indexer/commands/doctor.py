"""`doctor`."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path

import click

from pgrecall.base.text import one_line
from pgrecall.config import Settings, load_settings
from pgrecall.errors import SettingError

from ..setup.steps import Finding, attempt, from_message
from .options import json_option
from .output import TerminalProgress, echo
from .setup import conclude, show


@click.command()
@json_option
@click.pass_context
def doctor(context: click.Context, as_json: bool) -> None:
    """Check the installation, and say how to fix what is wrong. Exits 1 if anything has failed."""
    from ..setup.doctor.clients import ClientChecks
    from ..setup.doctor.settings import DEFAULT, shown_settings, unknown_variables
    from .asking import current_folder

    folder, env_file, progress = current_folder(), context.find_root().params["env_file"], TerminalProgress()
    try:
        settings = load_settings(folder, env_file)
    except SettingError as error:
        shown, findings = [], show([from_message("settings", "failed", str(error))], as_json)
    else:
        shown, findings = shown_settings(settings), show(_check_with(settings, folder, progress), as_json, progress)
    findings += show([*unknown_variables(), *attempt("clients", ClientChecks(folder, env_file).run)], as_json)
    if not as_json and (given := [each for each in shown if each.source != DEFAULT]):
        lines = [f"  {each.name} = {json.dumps(each.value, ensure_ascii=False)}  ({each.source})" for each in given]
        echo("\n".join(["", "Settings, where not the default:", *map(one_line, lines)]))
    conclude(findings, as_json, "checks", settings=[asdict(each) for each in shown])


def _check_with(settings: Settings, folder: Path, progress: TerminalProgress) -> Iterator[Finding]:
    from ..setup.doctor.settings import check_settings
    from ..setup.doctor.storage import check_database, check_embedder

    yield from check_settings(settings)
    yield from attempt("database", partial(check_database, settings, folder, progress))
    yield from attempt("embedder", partial(check_embedder, settings))
    yield from attempt("service", partial(_check_service, settings))


def _check_service(settings: Settings) -> Iterator[Finding]:
    from pgrecall.ops.status import describe_service

    from ..service.client import service_state

    yield Finding("service", "ok", describe_service(service_state(), settings.watch))


COMMANDS = (doctor,)
