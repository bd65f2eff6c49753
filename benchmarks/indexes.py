"""Indexing every corpus with the product's indexer, and keeping each commit's file list for later runs."""

import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from pgrecall.config import Settings
from pgrecall.db.database import Database
from pgrecall.indexer.pipeline.binding import IndexChoice
from pgrecall.indexer.pipeline.commits import update_commits
from pgrecall.indexer.pipeline.run import IndexRun
from pgrecall.projects.checkouts import Checkout, find_checkouts

from .datasets import Corpus
from .workspace import Workspace

_KEPT = "benchmark"
"""The machine name under which file lists are kept."""
_KEEP = (Path(__file__).parent / "keep_checkout.sql").read_text()


def index_all(
    db: Database, settings: Settings, workspace: Workspace, corpora: Iterable[Corpus], only_kept: bool = False
) -> dict[Corpus, Checkout]:
    ordered = workspace.in_history_order(corpora)
    checkouts = {}
    for done, corpus in enumerate(ordered):
        label = Path(corpus.repository, corpus.revision, corpus.subfolder)
        if not (kept := find_checkouts(db, _KEPT, folders=[label])):
            if only_kept:
                continue
            print(f"indexing {done + 1}/{len(ordered)}: {label}", file=sys.stderr)
            folder, project = workspace.check_out(corpus), "-".join([corpus.repository, *Path(corpus.subfolder).parts])
            run = IndexRun.start(db, settings, IndexChoice(folder, project=project))
            run.update_keywords()
            run.choose_model()
            run.allow_sending()
            run.update_vectors()
            if run.checkout.pending:
                raise SystemExit(run.tally.embedder_error)
            db.connection.execute(_KEEP, {"checkout": run.checkout.id, "machine": _KEPT, "folder": str(label)})
            kept = find_checkouts(db, _KEPT, folders=[label])
            update_commits(db, replace(kept[0], folder=folder), None)
        checkouts[corpus] = replace(kept[0], folder=None)
    db.rows("checkouts.refresh_statistics")
    return checkouts
