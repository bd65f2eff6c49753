"""`upgrade`: a newer embedded Postgres, then pgrecall itself, by the installer and from the source that it came from.

No command here takes the bare name: it is not ours on PyPI, so anyone could put a package there.
"""

import json
import os
import shlex
import shutil
import site
import subprocess
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import distributions
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit
from urllib.request import url2pathname

from pgrecall import __version__
from pgrecall.base.environment import environment
from pgrecall.base.processes import module_command
from pgrecall.base.progress import Progress
from pgrecall.config import Settings
from pgrecall.db.connect import connect_as_is
from pgrecall.db.embedded import minor_upgrade
from pgrecall.errors import NotFound, PgrecallError
from pgrecall.projects import git

from .steps import Finding, attempt

_BY_HAND = "Give your installer the repository's path or git URL."
_TOOL_RECEIPTS = {"pipx": "pipx_metadata.json", "uv tool": "uv-receipt.toml"}


@dataclass(frozen=True)
class Command:
    words: list[str]
    variables: Mapping[str, str] = field(default_factory=dict)

    def run(self) -> None:
        """Its output goes to stderr, with the other progress."""
        if not shutil.which(self.words[0]):
            raise NotFound(f"{self.words[0]} is needed for this, but is not on PATH. Put it there, then try again.")
        if status := subprocess.run(self.words, env={**environment(), **self.variables}, stdout=2).returncode:
            name = "pip" if self.words[0] == sys.executable else self.words[0]
            raise PgrecallError(f"{name} failed with exit status {status}. Fix what it reports above, then try again.")


@dataclass(frozen=True)
class Installation:
    installer: str
    prefix: Path
    source: str
    """As an installer takes it."""
    is_editable: bool = False
    is_for_user: bool = False

    @classmethod
    def current(cls) -> Self:
        for found in distributions(name="pgrecall"):
            if origin := found.read_text("direct_url.json"):
                for_user = Path(str(found.locate_file(""))) == Path(site.getusersitepackages())
                return cls.of(Path(sys.prefix), found.read_text("INSTALLER") or "", json.loads(origin), for_user)
        raise NotFound(
            f"This installation has no record of where it came from, and the name is not on PyPI. {_BY_HAND}"
        )

    @classmethod
    def of(cls, prefix: Path, installer: str, origin: Mapping[str, Any], for_user: bool = False) -> Self:
        """`origin` is the direct_url.json that installers write."""
        tools = (tool for tool, receipt in _TOOL_RECEIPTS.items() if (prefix / receipt).exists())
        editable = bool(origin.get("dir_info", {}).get("editable"))
        return cls(next(tools, installer.strip()), prefix, _source(origin), editable, for_user)

    def commands(self) -> list[Command]:
        pull = self.is_editable and _has_upstream(Path(self.source))
        return [*([Command(["git", "-C", self.source, "pull", "--ff-only"])] if pull else []), *self._installs()]

    def _installs(self) -> list[Command]:
        """Each reinstalls even at the same version number, which a new commit need not have changed."""
        target = ["--editable", self.source] if self.is_editable else [self.source]
        match self.installer:
            case "pipx":
                return [Command(["pipx", "install", "--force", *target], {"PIPX_HOME": str(self.prefix.parents[1])})]
            case "uv tool":
                words = ["uv", "tool", "install", "--force", "--reinstall-package", "pgrecall", *target]
                return [Command(words, {"UV_TOOL_DIR": str(self.prefix.parent)})]
            case "uv":
                options = ["--python", sys.executable, "--reinstall-package", "pgrecall"]
                return [Command(["uv", "pip", "install", *options, *target])]
            case "pip":
                pip = module_command("pip", "install", "--quiet", *(["--user"] if self.is_for_user else []))
                again = [] if os.path.isdir(self.source) else [[*pip, "--force-reinstall", "--no-deps", *target]]
                return [Command(words) for words in ([*pip, "--upgrade", *target], *again)]
        raise NotFound(f"pgrecall was installed by {self.installer or 'an unknown tool'}. Upgrade it with that.")


def installed_version() -> str:
    """Asked of a new process, since this one still runs the old code."""
    command = module_command("pgrecall.indexer", "version")
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if result.returncode:
        reason = result.stderr.strip().rpartition("\n")[2]
        raise PgrecallError(f"The new pgrecall does not start: {reason}. {_BY_HAND}")
    return result.stdout.split()[-1]


def _source(origin: Mapping[str, Any]) -> str:
    url, inner = str(origin["url"]), origin.get("subdirectory")
    fragment = f"#subdirectory={inner}" if inner else ""
    if vcs := origin.get("vcs_info"):
        revision = f"@{vcs['requested_revision']}" if vcs.get("requested_revision") else ""
        return f"{vcs['vcs']}+{url}{revision}{fragment}"
    if urlsplit(url).scheme != "file":
        return url + fragment
    path = os.path.abspath(url2pathname(urlsplit(url).path))
    if not os.path.exists(path):
        raise NotFound(f"pgrecall was installed from {path}, which no longer exists. {_BY_HAND}")
    return url + fragment if inner else path


def _has_upstream(clone: Path) -> bool:
    if git.find_root(clone) != clone.resolve():
        return False
    return git.run_git(clone, "rev-parse", "--verify", "--quiet", "@{upstream}", accept=(0, 1, 128)).returncode == 0


def upgrade_everything(settings: Settings, dry_run: bool, progress: Progress) -> Iterator[Finding]:
    # Postgres first: once the program is replaced, this process can't safely import any more of it.
    yield from attempt("postgres", partial(_upgrade_postgres, settings, dry_run, progress))
    yield from attempt("pgrecall", partial(_upgrade_program, dry_run, progress))


def _upgrade_postgres(settings: Settings, dry_run: bool, progress: Progress) -> Iterator[Finding]:
    if not (major := minor_upgrade.downloaded_major(settings)):
        return
    if dry_run:
        yield Finding("postgres", "planned", f"Look for a newer Postgres {major} and pgvector on conda-forge.")
        return
    if newer := minor_upgrade.newer_versions(settings, major):
        minor_upgrade.replace_programs(settings, major, progress)
    # In any case, since another data folder's upgrade may have replaced the programs that the two share.
    with connect_as_is(settings, progress) as db:
        if db.value("upgrade.has_pgvector"):
            db.rows("upgrade.update_pgvector")
    versions = ", ".join(f"{name} {version}" for name, version in newer.items())
    yield Finding(
        "postgres", "done" if newer else "ok", f"Now {versions}." if newer else f"The newest {major} on offer."
    )


def _upgrade_program(dry_run: bool, progress: Progress) -> Iterator[Finding]:
    installation = Installation.current()
    for command in installation.commands():
        if dry_run:
            yield Finding("pgrecall", "planned", shlex.join(command.words))
        else:
            progress.note(f"Running {shlex.join(command.words)}")
            command.run()
    if not dry_run:
        change = (
            f"{installed_version()} (it was {__version__}), from {installation.source} with {installation.installer}"
        )
        yield Finding("pgrecall", "done", f"{change}. Restart your agents to use it.")
