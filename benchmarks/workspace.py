"""A benchmark's folders: the clones that it reads, and the work trees and database that it keeps between runs."""

import argparse
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pgrecall.config import Settings, load_settings

from .datasets import Corpus


@dataclass(frozen=True)
class Workspace:
    clones: Path
    work: Path

    @staticmethod
    def add_arguments(parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--clones", type=Path, required=True, help="clones named OWNER__NAME; missing ones are made"
        )
        parser.add_argument("--work", type=Path, required=True, help="a scratch folder, reused by later runs")

    @classmethod
    def from_arguments(cls, arguments: argparse.Namespace) -> "Workspace":
        return cls(arguments.clones.resolve(), arguments.work.resolve())

    def settings(self, home: str) -> Settings:
        """The defaults, whatever the user's own settings say."""
        return Settings(self.work / home, load_settings().cache_dir)

    def clone(self, corpus: Corpus) -> Path:
        clone = self.clones / corpus.repository
        if not clone.exists():
            self.clones.mkdir(parents=True, exist_ok=True)
            git(self.clones, "clone", "--quiet", "--no-checkout", f"https://github.com/{corpus.github}", clone.name)
        return clone

    def check_out(self, corpus: Corpus, purpose: str = "trees") -> Path:
        """The corpus's folder, in a work tree that later calls move to other commits."""
        tree = self.work / purpose / corpus.repository
        if not tree.exists():
            tree.parent.mkdir(parents=True, exist_ok=True)
            git(tree.parent, "clone", "--quiet", "--shared", "--no-checkout", str(self.clone(corpus)), tree.name)
        # A clone may lack a few very large blobs, which git reports as a failure after writing all the rest.
        subprocess.run(["git", "-C", tree, "checkout", "--force", "--detach", corpus.revision], capture_output=True)
        if git(tree, "rev-parse", "HEAD") != corpus.revision:
            raise SystemExit(f"Can't check out {corpus.revision} of {self.clone(corpus)}. Fetch that commit.")
        return tree / corpus.subfolder

    def in_history_order(self, corpora: Iterable[Corpus]) -> list[Corpus]:
        """So that each checkout differs little from the one before."""

        def position(corpus: Corpus) -> tuple[str, str, int]:
            seconds = git(self.clone(corpus), "show", "--no-patch", "--format=%ct", corpus.revision)
            return corpus.github, corpus.subfolder, int(seconds)

        return sorted(set(corpora), key=position)


def git(folder: Path, *arguments: str) -> str:
    return subprocess.run(
        ["git", "-C", folder, *arguments], check=True, stdout=subprocess.PIPE, text=True, errors="replace"
    ).stdout.strip()
