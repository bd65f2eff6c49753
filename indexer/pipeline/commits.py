"""Bringing a checkout's stored commits up to its HEAD. Only those that no worktree has stored yet are read."""

from hashlib import sha256

from pgrecall.base.progress import SILENT, Progress
from pgrecall.code.commits import list_state, put_commits
from pgrecall.db.arrays import BinaryArray
from pgrecall.db.database import Database
from pgrecall.projects import git
from pgrecall.projects.checkouts import Checkout
from pgrecall.search.terms import TERMS_VERSION

from .scan import READER_VERSION

COMMITS_VERSION = 1
"""Raise it when a commit would be read otherwise."""
_BATCH = 100


def update_commits(db: Database, checkout: Checkout, most: int | None, progress: Progress = SILENT) -> int:
    """Reads the newest of those that are missing, and returns how many are left. Only None clears a backlog."""
    root = git.find_root(checkout.folder) if checkout.folder else None
    head = git.head(root) if root else ""
    state, subfolder = list_state(db, checkout), checkout.options.subfolder
    if not (head or state) or not checkout.folder or not db.writable:
        return 0
    cut = git.shallow_commits(root) if root else frozenset()
    recipe = f"commits {COMMITS_VERSION}, reader {READER_VERSION}, terms {TERMS_VERSION}, in /{subfolder}"
    stamp = sha256(ascii((recipe, head, sorted(cut))).encode()).hexdigest()
    if state and state.stamp == stamp and not (state.pending and most is None):
        return state.pending

    from ..repo.commits import read_commits, recent_shas

    progress.stage("Reading commits")
    shas = recent_shas(root, head, subfolder) if root and head else []
    recipes = {sha: f"{recipe}, cut" if sha in cut else recipe for sha in shas}
    listed = {"shas": BinaryArray([*map(bytes.fromhex, shas)]), "recipes": [*recipes.values()], "is_shallow": bool(cut)}
    missing = [sha.hex() for sha in db.value("commits.put_list", **checkout.keys, stamp=stamp, **listed)]
    left, now = len(missing), missing[:most]
    progress.stage("Reading commits", len(now), "commits")
    for start in range(0, len(now), _BATCH):
        assert root
        commits = read_commits(root, batch := now[start : start + _BATCH], subfolder, cut)
        with db.transaction():
            if not db.value("commits.advance", **checkout.keys, stamp=stamp, pending=left - len(batch)):
                break
            put_commits(db, checkout.project_id, [(recipes[commit.sha], commit) for commit in commits])
        left -= len(batch)
        progress.advance(len(batch))
    return left
