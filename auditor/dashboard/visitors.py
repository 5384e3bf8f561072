"""Who has a place on the server. Their work is held for as long as their place is."""

import asyncio
import ctypes
import gc
import secrets
import sys
import time
from dataclasses import dataclass, field
from threading import Lock
from typing import TYPE_CHECKING

import pyarrow as pa

from auditor.dashboard import internals
from auditor.dashboard.internals import AppSession

if TYPE_CHECKING:
    from auditor.dashboard.session import Session

SWEEP_SECONDS = 2
RELOAD_SECONDS = 10  # for so long, nobody can take the place of a tab that has work
MOST_CLOSED = 5  # closed tabs whose work is kept, where visitors have no cap


@dataclass(eq=False)
class Place:
    browser: str
    tab: AppSession | None
    session: "Session | None" = None
    name: str = field(default_factory=secrets.token_urlsafe)
    left_at: float | None = None

    @property
    def is_open(self) -> bool:
        return self.tab is not None and internals.is_connected(self.tab)

    @property
    def has_work(self) -> bool:
        """Whether there is anything to come back to, and a way to come back."""
        return bool(self.browser and self.session and self.session.has_work)

    @property
    def seconds_away(self) -> float:
        return 0 if self.left_at is None else time.monotonic() - self.left_at


class Places:
    """A place for each tab. A closed tab keeps its own until it expires, or another needs it."""

    def __init__(self, most: int | None, keep_seconds: float) -> None:
        self.most, self._keep_seconds = most, keep_seconds
        self._places: list[Place] = []
        self._tabs: set[AppSession] = set()  # each holds data until it is closed
        self._has_freed = False
        self._lock = Lock()

    def of(self, browser: str) -> list[Place]:
        return [place for place in self._places[:] if browser and place.browser == browser]

    def claim(self, browser: str, was: str) -> Place | None:
        """The running tab's place: the one it has, the one it `was` in, or else a free one.

        A duplicated tab gets a copy of the work.
        """
        tab = internals.this_tab()
        with self._lock:
            if held := next((place for place in self._places if place.tab is tab), None):
                return held
            place = next((place for place in self.of(browser) if place.name == was), None)
            if place is None or place.is_open:
                if not self._make_room():
                    return None
                twin = place.session.twin() if place and place.session else None
                place = Place(browser, tab, twin)
                self._places.append(place)
            place.tab, place.left_at = tab, None
            self._tabs.add(tab)
            return place

    def forget(self, browser: str) -> None:
        """The work in a browser's other tabs, open or closed."""
        with self._lock:
            for place in self.of(browser):
                if not place.is_open:
                    self._places.remove(place)
                elif place.session and place.tab and place.tab is not internals.this_tab():
                    place.session.start_afresh()
                    internals.rerun(place.tab)
            self._has_freed = True

    async def keep_clearing(self) -> None:
        while True:
            await asyncio.sleep(SWEEP_SECONDS)
            with self._lock:
                self._close_departed()
                self._drop_expired()
                has_freed, self._has_freed = self._has_freed, False
            internals.delete_unused_downloads()
            if has_freed:
                _return_memory()

    def _make_room(self) -> bool:
        if self.most is None or len(self._places) < self.most:
            return True
        for place in self._closed():
            if not place.has_work or place.seconds_away > RELOAD_SECONDS:
                self._places.remove(place)
                self._has_freed = True
                return True
        return False

    def _closed(self) -> list[Place]:
        """The one that would be missed least comes first."""
        closed = (place for place in self._places if not place.is_open)
        return sorted(closed, key=lambda place: (place.has_work, -place.seconds_away))

    def _drop_expired(self) -> None:
        for place in self._places:
            place.left_at = None if place.is_open else place.left_at or time.monotonic()
        kept = [place for place in self._closed() if place.has_work]
        expired = [place for place in kept if place.seconds_away > self._keep_seconds]
        expired += [] if self.most else kept[:-MOST_CLOSED]
        expired += [place for place in self._places if not (place.tab or place.has_work)]
        self._places = [place for place in self._places if place not in expired]
        self._has_freed |= bool(expired)

    def _close_departed(self) -> None:
        places = {place.tab: place for place in self._places}
        for tab in list(self._tabs):
            place = places.get(tab)
            if not internals.is_connected(tab) and (not place or internals.has_expired(tab)):
                self._tabs.remove(tab)
                internals.close(tab)
                self._has_freed = True
                if place:
                    place.tab = None
                    if place.session:
                        place.session.drop_caches()


def _return_memory() -> None:
    gc.collect()
    pa.default_memory_pool().release_unused()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
