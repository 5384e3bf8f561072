"""Lets long work say how far it is, without knowing who listens."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
Listener = Callable[[float], object]

_listener: ContextVar[Listener] = ContextVar("listener", default=lambda done: None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send the share of the work that is done, from 0 to 1, to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def stepwise(function: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
    """`map` that reports progress. A call inside a step fills that step's share."""
    outer = _listener.get()

    def report(step: int, done: float) -> None:
        outer((step + done) / len(items))

    outcomes = []
    for step, item in enumerate(items):
        with listening(partial(report, step)):
            outcomes.append(function(item))
        report(step, 1)
    return outcomes


def report(done: float) -> None:
    _listener.get()(done)
