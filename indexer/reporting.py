"""Progress as the messages that a server reads, from its child or from a watcher."""

import json
import os
import sys
from collections.abc import Callable

from pgrecall.base.progress import LatestProgress


class ReportedProgress(LatestProgress):
    def __init__(self, report: Callable[..., None]) -> None:
        super().__init__()
        self._report = report

    def stage(self, label: str, total: int | None = None, unit: str = "") -> None:
        super().stage(label, total, unit)
        self._report(progress=self.describe())

    def advance(self, amount: int = 1) -> None:
        super().advance(amount)
        self._report(progress=self.describe())


def report_to_parent(**message: object) -> None:
    try:
        sys.stdout.write(json.dumps(message) + "\n")
        sys.stdout.flush()
    except BrokenPipeError:
        os._exit(0)
