"""The whole report on three real memory folders beside their code. git says what was ever defined."""

import argparse
import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

from pgrecall.memory.files.claude_files import slug_of

from .audit import report_of
from .audit_folders import IN_REPOSITORIES
from .product import fresh_product
from .workspace import Workspace, git


def was_defined(tree: Path, finding: Mapping[str, str]) -> bool:
    """A file must have been there before the commit, and a name must have followed a keyword that declares."""
    before = subprocess.run(
        ["git", "-C", tree, "show", f"{finding['commit']}^:{finding['place']}"], capture_output=True
    )
    if f"/{finding['name']}" in f"/{finding['place']}":
        return not before.returncode
    word = finding["name"].rpartition(".")[2]
    declared = rf"\b(?:class|module|def|function|const|interface|record|enum|type) (?:self\.)?{word}\b"
    return bool(re.search(declared, before.stdout.decode(errors="replace")))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.audit_history", description=__doc__)
    Workspace.add_arguments(parser)
    workspace = Workspace.from_arguments(parser.parse_args())
    with fresh_product(workspace.settings("audit-history")) as product:
        for name, corpus in IN_REPOSITORIES.items():
            tree = workspace.check_out(corpus, "audit-trees")
            folder = shutil.copytree(
                tree / ".claude/memory", product.home / ".claude/projects" / slug_of(tree) / "memory"
            )
            for file in folder.iterdir():
                os.utime(file, (int(git(tree, "log", "-1", "--format=%ct", "--", f".claude/memory/{file.name}")),) * 2)
            report = report_of(product, tree)
            found = [each for memory in report["memories"] for each in memory["evidence"]]
            removed = [each for each in found if each["kind"] in ("code_removed", "code_undefined")]
            wrong = [each["name"] for each in removed if not was_defined(tree, each)]
            missing = [each["name"] for each in found if each["kind"] == "code_missing"]
            print(f"{name}: {report['counts']}, conflicts {len(report['conflicts'])}, never there {missing}")
            print(f"  removed code {len(removed)}, of which never defined {wrong}")


if __name__ == "__main__":
    main()
