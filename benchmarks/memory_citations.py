"""Citations replayed over a Python repository's real commits. Python's own parser says which symbols have changed."""

import argparse
import ast
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pgrecall.indexer.pipeline.binding import IndexChoice
from pgrecall.indexer.pipeline.run import IndexRun
from pgrecall.memory.citations.checks import check_citation
from pgrecall.memory.citations.citing import cite
from pgrecall.memory.citations.indexed_code import IndexedCode

from .datasets import Corpus
from .product import Product, fresh_product
from .workspace import Workspace, git

FLASK = Corpus("pallets/flask", "2ac89889f4cc330eabd50f295dcef02828522c69")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def definitions(folder: Path, paths: list[str]) -> dict[tuple[str, str], str]:
    """For each path and name of a class, function or method, its syntax tree without docstrings."""
    found: dict[tuple[str, str], str] = defaultdict(str)

    def visit(path: str, body: list[ast.stmt], prefix: str) -> None:
        for node in (node for node in body if isinstance(node, _DEFINITIONS)):
            found[path, prefix + node.name] += ast.dump(node)
            visit(path, node.body if isinstance(node, ast.ClassDef) else [], f"{prefix}{node.name}.")

    for path in paths:
        with suppress(OSError, SyntaxError):
            tree = ast.parse((folder / path).read_bytes())
            for node in ast.walk(tree):
                if isinstance(node, _DEFINITIONS) and ast.get_docstring(node) is not None:
                    node.body = node.body[1:]
            visit(path, tree.body, "")
    return dict(found)


def replay(product: Product, workspace: Workspace, corpus: Corpus, commits: int) -> Counter[tuple[str, str]]:
    """How often each truth met each verdict, for every symbol in a file that a commit touches."""
    log = git(workspace.clone(corpus), "log", "--first-parent", "--format=%H", corpus.revision, "--", "*.py").split()
    outcomes: Counter[tuple[str, str]] = Counter()

    def index_at(revision: str) -> tuple[Path, IndexedCode]:
        folder = workspace.check_out(replace(corpus, revision=revision), "citation-trees")
        run = IndexRun.start(product.db, product.settings, IndexChoice(folder))
        run.update_keywords()
        return folder, IndexedCode(product.db, run.checkout)

    previous, *later = reversed(log[: commits + 1])
    folder, code = index_at(previous)
    for revision in later:
        paths = git(folder, "diff", "--name-only", "--no-renames", previous, revision, "--", "*.py").splitlines()
        before = definitions(folder, paths)
        citations = {key: cite(code, ":".join(key), folder) for key in before}
        (folder, code), previous = index_at(revision), revision
        after = definitions(folder, paths)
        elsewhere = {(name, tree) for (_, name), tree in after.items()}
        for key, citation in citations.items():
            missing = "moved" if (key[1], before[key]) in elsewhere else "deleted or renamed"
            truth = missing if key not in after else "untouched" if after[key] == before[key] else "changed"
            outcomes[truth, check_citation(code, citation).state] += 1
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.memory_citations", description=__doc__)
    Workspace.add_arguments(parser)
    parser.add_argument("--github", default=FLASK.github)
    parser.add_argument("--revision", default=FLASK.revision, help="the last commit to replay")
    parser.add_argument("--commits", type=int, default=200, help="counting those that touch Python files")
    arguments = parser.parse_args()
    workspace = Workspace.from_arguments(arguments)
    with fresh_product(replace(workspace.settings("citations"), embedder="none")) as product:
        outcomes = replay(product, workspace, Corpus(arguments.github, arguments.revision), arguments.commits)
    for truth in sorted({truth for truth, _ in outcomes}):
        print(f"{truth}:", ", ".join(f"{n:,} {state}" for (of, state), n in outcomes.most_common() if of == truth))
    for truths in (("changed", "deleted or renamed"), ("untouched", "moved")):
        chosen = [(state, n) for (truth, state), n in outcomes.items() if truth in truths]
        flagged = sum(n for state, n in chosen if state in ("changed", "gone")) / sum(n for _, n in chosen)
        print(f"flagged, of {' and '.join(truths)}: {flagged:.2%}")


if __name__ == "__main__":
    main()
