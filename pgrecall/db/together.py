"""Letting pieces of work that don't depend on each other share their round trips.

Each runs until it needs rows. When all are waiting, their queries go as one batch. They take turns in the caller's
thread, so they need no locks, and must not wait for one that another of them may hold.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import islice
from typing import Any, Generic, TypeVar, overload

from greenlet import getcurrent, greenlet

from pgrecall.db.database import Database, Request, Row

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
T = TypeVar("T")


@overload
def together(db: Database, a: Callable[[], A], b: Callable[[], B], /) -> tuple[A, B]: ...
@overload
def together(db: Database, a: Callable[[], A], b: Callable[[], B], c: Callable[[], C], /) -> tuple[A, B, C]: ...
def together(db: Database, *tasks: Callable[[], Any]) -> tuple[Any, ...]:
    return tuple(_run(db, tasks))


def each_together(db: Database, work: Callable[[A], B], items: Iterable[A]) -> list[B]:
    return _run(db, [partial(work, item) for item in items])


def _run(db: Database, tasks: Sequence[Callable[[], T]]) -> list[T]:
    if len(tasks) < 2:
        return [task() for task in tasks]
    caller, outer = getcurrent(), db.gatherer
    turns = [greenlet(task) for task in tasks]
    outcomes: dict[greenlet, Any] = {}
    """Of each, what it has returned or else what it is waiting for."""

    def resume(turn: greenlet, *rows: list[list[Row]]) -> None:
        db.gatherer = caller.switch
        try:
            outcomes[turn] = turn.switch(*rows)
        finally:
            db.gatherer = outer

    try:
        for turn in turns:
            turn.gr_context = caller.gr_context
            resume(turn)
        while waiting := [turn for turn in turns if not turn.dead]:
            requests: list[Request] = [request for turn in waiting for request in outcomes[turn]]
            found = iter(db.send(requests))
            for turn in waiting:
                resume(turn, [*islice(found, len(outcomes[turn]))])
    finally:
        for turn in filter(None, turns):  # those that another's failure has left waiting
            turn.throw()
    return [outcomes[turn] for turn in turns]


class lazy(Generic[T]):
    """`cached_property` for what reads the database. Python 3.11's holds one lock for all instances meanwhile."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute

    def __get__(self, instance: object, owner: type | None = None) -> T:
        found: T = vars(instance).setdefault(self._compute.__name__, self._compute(instance))
        return found
