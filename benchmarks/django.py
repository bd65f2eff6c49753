"""The speed corpus: those of Django's files that both tools index, as a repository of their own."""

import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from pgrecall.indexer.repo.selection import FileRules, SourceFile, read_source

from .datasets import Corpus
from .peer import Semble, ask
from .workspace import Workspace, git

DJANGO = Corpus("swe-bench/django__django", "4a72da71001f154ea60906a2f74898d32b7322a7")


def shared_files(workspace: Workspace, semble: Semble) -> Path:
    folder = workspace.work / "corpora" / "django"
    if not (folder / ".git").exists():
        tree = workspace.check_out(DJANGO, "speed-trees")
        with semble.start_worker() as worker:
            paths = ask(worker, tree, [])["files"]
        copy_files(
            tree, (path for path in paths if isinstance(read_source(tree, path, FileRules()), SourceFile)), folder
        )
        commit_all(folder)
    return folder


def queries(workspace: Workspace, count: int) -> list[str]:
    """The subjects of the commits before that one, without their ticket numbers. No two are alike."""
    log = git(workspace.clone(DJANGO), "log", f"--max-count={2 * count}", "--format=%s", DJANGO.revision)
    return list(dict.fromkeys(re.sub(r"^.*? -- ", "", subject) for subject in log.split("\n")))[:count]


def copy_files(source: Path, paths: Iterable[str], target: Path) -> None:
    for path in paths:
        (target / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / path, target / path)


def commit_all(folder: Path) -> None:
    git(folder, "init", "--quiet", "--initial-branch=main")
    git(folder, "-c", "core.safecrlf=false", "add", "--all", "--force")
    identity = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid")
    git(folder, *identity, "-c", "gc.auto=0", "commit", "--quiet", "--no-verify", "--message", "corpus")
