"""Progress reports and cancellation for long work, passed through context variables."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import TypeVar

Item = TypeVar("Item")
Returned = TypeVar("Returned")
Listener = Callable[[float], object]

_listener: ContextVar[Listener] = ContextVar("listener", default=lambda done: None)
_is_wanted: ContextVar[Callable[[], object]] = ContextVar("is_wanted", default=lambda: True)


class Cancelled(BaseException):
    """The work was cancelled. Not an `Exception`, which would pass for a metric's failure."""


@contextmanager
def while_wanted(is_wanted: Callable[[], object]) -> Iterator[None]:
    """Work inside raises `Cancelled` at its next step, once `is_wanted()` is false."""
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


def map_with_progress(
    function: Callable[[Item], Returned], items: Sequence[Item]
) -> list[Returned]:
    """`map` that reports progress. A call inside a step fills that step's share."""
    outer = _listener.get()

    def report(step: int, done: float) -> None:
        outer((step + done) / len(items))

    results = []
    for step, item in enumerate(items):
        raise_if_cancelled()
        with listening(partial(report, step)):
            results.append(function(item))
        report(step, 1)
    return results


def raise_if_cancelled() -> None:
    """Raise `Cancelled` if the enclosing `while_wanted` has been cancelled."""
    if not _is_wanted.get()():
        raise Cancelled
