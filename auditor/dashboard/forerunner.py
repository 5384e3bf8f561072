"""One thread that works ahead for all visitors, and gives way to anybody's page or upload."""

import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from threading import Condition
from typing import TYPE_CHECKING, NamedTuple

from starlette.types import ASGIApp, Receive, Scope, Send

from auditor import progress

if TYPE_CHECKING:
    from auditor.dashboard.session import Session

Task = Callable[["Session"], object]
# So long after a page has run, the browser is drawing it, often on the same processor.
DRAWING_SECONDS = 0.5


class _Visit(NamedTuple):
    session: "weakref.ref[Session]"  # weak, so that leaving frees the data
    is_open: Callable[[], bool]


class Forerunner:
    def __init__(self) -> None:
        self._state = Condition()
        self._awaited = 0  # the pages and uploads that are under way
        self._waiting: list[_Visit] = []

    @contextmanager
    def held_back(self) -> Iterator[None]:
        with self._state:
            self._awaited += 1
        try:
            yield
        finally:
            with self._state:
                self._awaited -= 1
                self._state.notify()

    @contextmanager
    def after_page(self, session: "Session", is_open: Callable[[], bool]) -> Iterator[None]:
        """Around the run of a page: all work waits for it, and then this visitor's comes first."""
        with self.held_back():
            try:
                yield
            finally:
                with self._state:
                    others = [one for one in self._waiting if one.session() not in (None, session)]
                    self._waiting = [*others, _Visit(weakref.ref(session), is_open)]

    def after_uploads(self, app: ASGIApp) -> ASGIApp:
        """Middleware. Each piece of an upload would otherwise wait its turn at the interpreter."""

        async def serve(scope: Scope, receive: Receive, send: Send) -> None:
            with self.held_back() if scope.get("method") == "PUT" else nullcontext():
                await app(scope, receive, send)

        return serve

    def keep_working(self, task: Task) -> None:
        while True:
            with self._state:
                self._state.wait_for(lambda: self._waiting and not self._awaited)
                if self._state.wait(DRAWING_SECONDS) or self._awaited:
                    continue
            self.work(task)

    def work(self, task: Task) -> None:
        """For the latest visitor, who stays in line if it has to give way, but not if she left."""
        latest = self._waiting[-1]
        try:
            with progress.while_wanted(lambda: not self._awaited and latest.is_open()):
                if session := latest.session():
                    task(session)
        except progress.Stopped:
            if latest.is_open():
                return
        with self._state:
            self._waiting = [one for one in self._waiting if one is not latest]


FORERUNNER = Forerunner()
