"""The further checks on memories that are volunteered: against all the others, and against git's history."""

from collections.abc import Sequence
from dataclasses import replace

from pgrecall.memory.caller import Caller
from pgrecall.memory.postings import neighbours
from pgrecall.memory.recall import LONGEST_COMPARED, Recalled, contradiction, folder_of, recall
from pgrecall.memory.records import Memory
from pgrecall.memory.scopes import Scope
from pgrecall.memory.working_tree import removed_files
from pgrecall.projects.git import GitError
from pgrecall.statements.claims import sentences_in


def with_all_doubts(caller: Caller, scopes: Sequence[Scope], hits: Sequence[Recalled]) -> list[Recalled]:
    """The same hits, with what contradicts them from outside the reply, and the removed files that they name."""
    compared = [gist(hit.memory) for hit in hits]
    near = neighbours(caller.db, scopes, [memory.content if memory else "" for memory in compared], caller.now)
    gists = {key: gist(other) for key, other in {other.id: other for found in near for other in found}.items()}
    rivals = [
        [m for m in others if older and (newer := gists[m.id]) and contradiction(Recalled(newer), Recalled(older))]
        for older, others in zip(compared, near, strict=True)
    ]
    # One whose own code has changed contradicts nothing.
    stale = {hit.memory.id for hit in recall(caller, [(m, 0) for found in rivals for m in found]) if hit.is_stale}
    checked = []
    for hit, found, removed in zip(hits, rivals, _removed(caller, hits), strict=True):
        latest = max((m for m in found if m.id not in stale), key=lambda memory: memory.affirmed_at, default=None)
        checked.append(replace(hit, contradicted_by=hit.contradicted_by or (latest and latest.id), removed=removed))
    return checked


def gist(memory: Memory) -> Memory | None:
    """What is compared of it. A long note is slow to compare, and stands or falls with its first sentence."""
    if len(memory.content) <= LONGEST_COMPARED:
        return memory
    lead = next(iter(sentences_in(memory.content[: 2 * LONGEST_COMPARED])), "")
    return replace(memory, content=lead) if 0 < len(lead) <= LONGEST_COMPARED // 2 else None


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
