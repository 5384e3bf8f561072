"""Lets long work say how far it is, and be stopped, without knowing who listens."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
Listener = Callable[[float], object]

_listener: ContextVar[Listener] = ContextVar("listener", default=lambda done: None)
_is_wanted: ContextVar[Callable[[], object]] = ContextVar("is_wanted", default=lambda: True)


class Stopped(BaseException):
    """Not an `Exception`, which could be taken for a custom metric's failure."""


@contextmanager
def while_wanted(is_wanted: Callable[[], object]) -> Iterator[None]:
    """Work inside raises `Stopped` at its next step, once nobody waits for it."""
    token = _is_wanted.set(is_wanted)
    try:
        yield
    finally:
        _is_wanted.reset(token)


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
        stop_if_unwanted()
        with listening(partial(report, step)):
            outcomes.append(function(item))
        report(step, 1)
    return outcomes


def stop_if_unwanted() -> None:
    if not _is_wanted.get()():
        raise Stopped
