"""Keeping the index true to the disk: when to start the indexer, how long to wait for it, and what to say if late."""

import threading
import time
from collections.abc import Callable
from pathlib import Path

from pgrecall.base.processes import refresh_command
from pgrecall.base.text import one_line, plural
from pgrecall.code.snapshot import snapshot_of
from pgrecall.code.staleness import changed_notes, changed_paths
from pgrecall.code.watchers import Post
from pgrecall.errors import PgrecallError
from pgrecall.projects.checkouts import Checkout
from pgrecall.projects.identity import locate
from pgrecall.projects.models import can_embed_unasked

from .calls import Call, NotReady
from .child import Child
from .quick_check import QuickCheck
from .watching import ask_watcher, keep_watched

WAIT_SECONDS = 3.0
"""From the start of a call. It leaves time to search what there is."""
RETRY_SECONDS = 30
"""Between attempts at the vectors that an outage left pending."""


class _Keeper:
    """Looks after one checkout's index. At most one of its children is at work on keywords."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._children: list[Child] = []
        self._check: QuickCheck | None = None
        self._starting = threading.Lock()

    def is_current(self, call: Call, checkout: Checkout, may_rest: bool) -> bool:
        check = self._check
        if not (check and check.settings == call.settings and checkout.complete):
            return False
        return check.passes(snapshot_of(call.db, checkout), may_rest)

    def child(self, call: Call, checkout: Checkout | None) -> Child:
        """The child that is at work on keywords, or else a new one."""

        def on_ready(watched: dict[str, str]) -> None:
            self._check = QuickCheck(self._folder, call.settings, watched)

        with self._starting:
            if not self._children or self._children[-1].settled.is_set():
                command = refresh_command(self._folder, checkout.project if checkout else None, call.settings.env_file)
                child = Child(ask_watcher(call.settings, checkout) if checkout else (), command, on_ready)
                self._children = [*(earlier for earlier in self._children if earlier.running), child]
            return self._children[-1]

    def resume_vectors(self, call: Call, checkout: Checkout) -> None:
        children = self._children
        if not can_embed_unasked(call.settings, checkout) or any(child.running for child in children):
            return
        call.notes += [child.error for child in children if child.error][-1:]
        if time.monotonic() - children[-1].started > RETRY_SECONDS:
            self.child(call, checkout)


_keepers: dict[tuple[Path, str | None], _Keeper] = {}
_naming = threading.Lock()


def _keeper(folder: Path, project: str | None) -> _Keeper:
    with _naming:
        if (folder, project) not in _keepers:
            # A first index starts before its project has a name.
            _keepers[folder, project] = _keepers.pop((folder, None), _Keeper(folder))
        return _keepers[folder, project]


def current(call: Call, project: str | None, *, checks_its_hits: bool = False) -> Checkout:
    """The checkout, as up to date as it can be made in time. What is missing goes into the call's notes.

    A reply that compares what it shows with the disk may rely on a check of the whole folder made a moment ago.
    """
    return _brought_up_to_date(call, project, lambda keeper, found: keeper.is_current(call, found, checks_its_hits))


def refresh(call: Call, project: str | None) -> Checkout:
    """Like `current`, but the indexer runs even if no stamp has changed, and then sees to pending vectors."""
    return _brought_up_to_date(call, project, lambda keeper, found: False)


def describe(call: Call, checkout: Checkout) -> str:
    """How true the index is to the disk, in one line. It starts no work."""
    facts = [plural(checkout.files, "file"), f"indexed {checkout.indexed_at.astimezone():%Y-%m-%d %H:%M}"]
    if not checkout.complete:
        facts.append("first index unfinished")
    if checkout.pending:
        facts.append(f"{plural(checkout.pending, 'vector')} pending")
    if checkout.folder:
        changed = len(changed_paths(checkout, snapshot_of(call.db, checkout)))
        facts.append(f"{changed:,} changed on disk since" if changed else "none changed on disk since")
        facts.append("watched" if Post.of(call.settings, checkout).is_taken() else "checked at each call")
    return one_line(f"{checkout.label}: {', '.join(facts)}")


def _brought_up_to_date(call: Call, project: str | None, is_current: Callable[[_Keeper, Checkout], bool]) -> Checkout:
    target = locate(call.db, call.settings, call.cwd, project)
    call.notes += target.notes
    if target.folder is None:
        assert target.checkout
        return target.checkout
    checkout = _wait_for_index(call, target.folder, target.checkout, is_current)
    if call.cwd.is_relative_to(target.folder):
        keep_watched(call.settings, checkout)
    return checkout


def _wait_for_index(
    call: Call, folder: Path, checkout: Checkout | None, is_current: Callable[[_Keeper, Checkout], bool]
) -> Checkout:
    asked = time.monotonic()
    # A child that began before this call may have missed an edit. The one after it can't have.
    for _ in range(2):
        name = checkout.project if checkout else None
        keeper = _keeper(folder, name)
        if checkout and is_current(keeper, checkout):
            keeper.resume_vectors(call, checkout)
            return checkout
        child = keeper.child(call, checkout)
        child.settled.wait(max(call.started + WAIT_SECONDS - time.monotonic(), 0))
        # Read before the checkout, which would otherwise be older than what it vouches for.
        ready = child.ready
        checkout = locate(call.db, call.settings, folder, name).checkout
        if not ready:
            break
        if checkout and child.started >= asked:
            return checkout

    if checkout is None or not (checkout.files or checkout.complete):
        raise PgrecallError(child.error) if child.error else NotReady(child.progress)
    reason = child.error or f"{child.progress}."
    call.notes.append(f"The latest edits may be missing. {reason}" if checkout.complete else reason)
    call.notes += changed_notes(changed_paths(checkout, snapshot_of(call.db, checkout)))
    return checkout
