"""How long work reports itself, without knowing who listens."""

import time
from collections.abc import Callable
from typing import NamedTuple


class Progress:
    """Listens to nothing. The command line and the server subclass it."""

    def stage(self, label: str, total: int | None = None, unit: str = "") -> None:
        """Begin a step, which ends the previous one. An empty label only does that. `unit` is "bytes" or a noun."""

    def advance(self, amount: int = 1) -> None:
        """Count work done in the current step. May be called from any thread."""

    def note(self, message: str) -> None:
        """Tell the user something now, before the work ends."""

    def follow(self, step: "Callable[[], Step | None]") -> None:
        """For work that can't report by itself: ask `step` what it is doing, whenever no stage has begun."""


SILENT = Progress()


class Step(NamedTuple):
    label: str
    total: int | None = None
    unit: str = ""
    done: int = 0
    since: float = 0
    """When the run of steps that this one belongs to began, on the monotonic clock."""

    def __str__(self) -> str:
        if not self.total:
            return self.label
        if self.unit == "bytes":
            return f"{self.label}, {self.done / 1e6:.0f} of {self.total / 1e6:.0f} MB"
        return f"{self.label}, {self.done:,} of {self.total:,} {self.unit}"


class LatestProgress(Progress):
    """Remembers the current step, so that another thread can describe it."""

    def __init__(self) -> None:
        self._step: Step | None = None
        self._followed: Callable[[], Step | None] = lambda: None

    def stage(self, label: str, total: int | None = None, unit: str = "") -> None:
        since = earlier.since if (earlier := self._step) else time.monotonic()
        self._step = Step(label, total, unit, 0, since) if label else None

    def advance(self, amount: int = 1) -> None:
        if step := self._step:
            self._step = step._replace(done=step.done + amount)

    def follow(self, step: Callable[[], Step | None]) -> None:
        self._followed = step

    @property
    def step(self) -> Step | None:
        return self._step or self._followed()


class Mirror:
    """Repeats to a listener the steps that another thread or process is seen to take."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._shown = Step("")

    def show(self, step: Step | None) -> None:
        step = step or Step("")
        if step[:3] != self._shown[:3]:
            self._progress.stage(*step[:3])
            self._shown = step._replace(done=0)
        self._progress.advance(step.done - self._shown.done)
        self._shown = step
