"""The further checks on memories that are volunteered: against all the others, and against git's history."""

from collections.abc import Sequence
from dataclasses import replace

from pgrecall.memory.caller import Caller
from pgrecall.memory.postings import neighbours
from pgrecall.memory.recall import Recalled, contradiction, folder_of, recall
from pgrecall.memory.scopes import Scope
from pgrecall.memory.working_tree import removed_files
from pgrecall.projects.git import GitError


def with_all_doubts(caller: Caller, scopes: Sequence[Scope], hits: Sequence[Recalled]) -> list[Recalled]:
    """The same hits, with what contradicts them from outside the reply, and the removed files that they name."""
    near = neighbours(caller.db, scopes, [hit.memory.content for hit in hits], caller.now)
    rivals = [
        [other for other in others if contradiction(Recalled(other), hit)]
        for hit, others in zip(hits, near, strict=True)
    ]
    # One whose own code has changed contradicts nothing.
    stale = {hit.memory.id for hit in recall(caller, [(m, 0) for found in rivals for m in found]) if hit.is_stale}
    checked = []
    for hit, found, removed in zip(hits, rivals, _removed(caller, hits), strict=True):
        latest = max((m for m in found if m.id not in stale), key=lambda memory: memory.affirmed_at, default=None)
        checked.append(replace(hit, contradicted_by=hit.contradicted_by or (latest and latest.id), removed=removed))
    return checked


def _removed(caller: Caller, hits: Sequence[Recalled]) -> list[tuple[str, ...]]:
    own = [hit.memory for hit in hits if hit.memory.project]
    removed = {}
    if own and (folder := folder_of(caller, str(own[0].project))):
        try:
            removed = dict(zip((memory.id for memory in own), removed_files(folder, own, caller.now), strict=True))
        except GitError as error:
            caller.notes.append(f"The files that memories name were not checked. {error}")

    def is_cited(path: str, hit: Recalled) -> bool:
        """A citation follows its code, and so knows better."""
        return any(f"/{check.citation.path}".endswith(f"/{path}") for check in hit.checks)

    return [tuple(path for path in removed.get(hit.memory.id, ()) if not is_cited(path, hit)) for hit in hits]
