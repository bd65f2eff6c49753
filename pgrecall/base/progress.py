"""How long work reports itself, without knowing who listens."""


class Progress:
    """Listens to nothing. The command line and the server subclass it."""

    def stage(self, label: str, total: int | None = None, unit: str = "") -> None:
        """Begin a step, which ends the previous one. `unit` is "bytes" or a plural noun."""

    def advance(self, amount: int = 1) -> None:
        """Count work done in the current step. May be called from any thread."""

    def note(self, message: str) -> None:
        """Tell the user something now, before the work ends."""


SILENT = Progress()


class LatestProgress(Progress):
    """Remembers the current step, so that another thread can describe it."""

    def __init__(self) -> None:
        self._label, self._unit, self._done = "", "", 0
        self._total: int | None = None

    def stage(self, label: str, total: int | None = None, unit: str = "") -> None:
        self._label, self._total, self._unit, self._done = label, total, unit, 0

    def advance(self, amount: int = 1) -> None:
        self._done += amount

    def describe(self) -> str:
        if not self._total:
            return self._label
        if self._unit == "bytes":
            return f"{self._label}, {self._done / 1e6:.0f} of {self._total / 1e6:.0f} MB"
        return f"{self._label}, {self._done:,} of {self._total:,} {self._unit}"
