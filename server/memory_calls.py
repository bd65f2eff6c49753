"""What the memory tools need around their one call, and the thread that embeds what they save."""

import logging
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from pgrecall.base.text import budget_for, framing, total_cost
from pgrecall.config import Settings
from pgrecall.errors import PgrecallError

from .arguments import tokens_for
from .calls import Call, Calls, NotReady

if TYPE_CHECKING:
    from pgrecall.memory.caller import Caller
    from pgrecall.projects.checkouts import Checkout

GATHER_SECONDS = 0.5
"""So that a burst of saves is embedded together."""

Render = Callable[[int], str]
"""From a budget to a reply's body."""


class MemoryCalls:
    def __init__(self, calls: Calls) -> None:
        self._calls = calls
        self._embedding = _Embedding()

    async def read(
        self,
        cwd: str,
        project: str,
        max_tokens: int,
        work: "Callable[[Caller], Render]",
        searches: bool = False,
        heading: str = "",
    ) -> str:
        def framed(call: Call) -> str:
            everywhere = searches and project.strip() == "*"
            caller = caller_of(call, "" if everywhere else project)
            render, budget = work(caller), budget_for(tokens_for(call, max_tokens))
            if searches and caller.notes:  # among which may be that the model or some vectors are missing
                self._embedding.start(call.settings)
            subject = heading or ("all projects" if everywhere else caller.project() or "no project here yet")
            frame = framing(subject, caller.notes, budget)
            return "\n".join([*frame, render(budget - total_cost(frame))])

        return await self._calls.answer(cwd, framed)

    async def write(self, cwd: str, project: str, work: "Callable[[Caller], str]") -> str:
        def noted(call: Call) -> str:
            caller = caller_of(call, project)
            text = work(caller)
            self._embedding.start(call.settings)
            return "\n".join([text, *framing("", caller.notes, budget_for(call.settings.max_tokens))[1:]])

        return await self._calls.answer(cwd, noted, writes=True)


def caller_of(call: Call, project: str) -> "Caller":
    from pgrecall.memory.caller import Caller

    def refresh(name: str) -> "Checkout":
        from .freshness import current

        try:
            return current(call, name)
        except NotReady as waiting:
            raise PgrecallError(f"The index is not ready: {waiting}.") from None

    return Caller(call.db, call.settings, call.cwd, project.strip() or None, "mcp", refresh, call.notes)


class _Embedding:
    """One thread at a time. What it doesn't finish stays pending in the database."""

    def __init__(self) -> None:
        self._wanted: Settings | None = None
        self._is_running = False
        self._lock = threading.Lock()

    def start(self, settings: Settings) -> None:
        with self._lock:
            self._wanted = settings if settings.embedder != "none" else None
            if self._wanted and not self._is_running:
                self._is_running = True
                threading.Thread(target=self._run, name="memory vectors", daemon=True).start()

    def _next(self) -> Settings | None:
        with self._lock:
            settings, self._wanted = self._wanted, None
            self._is_running = settings is not None
            return settings

    def _run(self) -> None:
        from pgrecall.db.connect import connect
        from pgrecall.memory.index.vectors import embed_pending
        from pgrecall.memory.scopes import read_scopes

        while settings := self._next():
            time.sleep(GATHER_SECONDS)
            try:
                with connect(settings) as db:
                    embed_pending(db, settings, read_scopes(db, everywhere=True))
            except Exception as error:  # noqa: BLE001 - the next search tries again, and says why it can't
                logging.info("Memories were left without vectors: %s", error)
