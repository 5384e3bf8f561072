"""One thread that prefetches results for all visitors, and pauses for any page or upload."""

import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from threading import Condition
from typing import TYPE_CHECKING, NamedTuple

from starlette.types import ASGIApp, Receive, Scope, Send

from auditor import progress

if TYPE_CHECKING:
    from auditor.dashboard.state.session import Session

Task = Callable[["Session"], object]
# Prefetching waits this long after a page has run: the browser is drawing it, often on this CPU.
DRAWING_SECONDS = 0.5


class _Visit(NamedTuple):
    session: "weakref.ref[Session]"  # weak, so that leaving frees the data
    is_open: Callable[[], bool]


class Prefetcher:
    """A queue of visitors, served latest first, and only while no page or upload is running."""

    def __init__(self) -> None:
        self._condition = Condition()
        self._pauses = 0  # the pages and uploads that are under way
        self._queue: list[_Visit] = []

    @contextmanager
    def paused(self) -> Iterator[None]:
        with self._condition:
            self._pauses += 1
        try:
            yield
        finally:
            with self._condition:
                self._pauses -= 1
                self._condition.notify()

    @contextmanager
    def after_page(self, session: "Session", is_open: Callable[[], bool]) -> Iterator[None]:
        """Pauses while a page runs, and then puts its visitor first in the queue."""
        with self.paused():
            try:
                yield
            finally:
                with self._condition:
                    others = [
                        visit for visit in self._queue if visit.session() not in (None, session)
                    ]
                    self._queue = [*others, _Visit(weakref.ref(session), is_open)]

    def after_uploads(self, app: ASGIApp) -> ASGIApp:
        """Middleware. Each chunk of an upload would otherwise have to wait for the GIL."""

        async def serve(scope: Scope, receive: Receive, send: Send) -> None:
            with self.paused() if scope.get("method") == "PUT" else nullcontext():
                await app(scope, receive, send)

        return serve

    def run_forever(self, task: Task) -> None:
        while True:
            with self._condition:
                self._condition.wait_for(lambda: self._queue and not self._pauses)
                if self._condition.wait(DRAWING_SECONDS) or self._pauses:
                    continue
            self.work(task)

    def work(self, task: Task) -> None:
        """Runs `task` for the latest visitor, who stays in the queue if a pause interrupts it."""
        latest = self._queue[-1]
        try:
            with progress.while_wanted(lambda: not self._pauses and latest.is_open()):
                if session := latest.session():
                    task(session)
        except progress.Cancelled:
            if latest.is_open():
                return
        with self._condition:
            self._queue = [visit for visit in self._queue if visit is not latest]


PREFETCHER = Prefetcher()
