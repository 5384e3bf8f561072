"""The slots that cap the number of visitors. A tab's work is held for as long as its slot is."""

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

from auditor.dashboard.server import internals
from auditor.dashboard.server.internals import AppSession

if TYPE_CHECKING:
    from auditor.dashboard.state.session import Session

SWEEP_SECONDS = 2
RELOAD_SECONDS = 10  # for so long, a closed tab with work keeps its slot even on a full server
MAX_CLOSED_TABS = 5  # closed tabs whose work is kept, where visitors have no cap


@dataclass(eq=False)
class Slot:
    """One tab's share of the server. The tab stores `name`, to find its work after a reload."""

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


class Slots:
    """A slot for each tab. A closed tab keeps its own until it expires, or another needs it."""

    def __init__(self, capacity: int | None, keep_seconds: float) -> None:
        self.capacity, self._keep_seconds = capacity, keep_seconds
        self._slots: list[Slot] = []
        self._tabs: set[AppSession] = set()  # each holds data until it is closed
        self._has_freed = False
        self._lock = Lock()

    def of(self, browser: str) -> list[Slot]:
        return [slot for slot in self._slots[:] if browser and slot.browser == browser]

    def claim(self, browser: str, last_slot: str) -> Slot | None:
        """The running tab's slot: the one it has, `last_slot`, a free one, or None if full.

        A duplicated tab gets a copy of the work.
        """
        tab = internals.this_tab()
        with self._lock:
            if held := next((slot for slot in self._slots if slot.tab is tab), None):
                return held
            slot = next((slot for slot in self.of(browser) if slot.name == last_slot), None)
            if slot is None or slot.is_open:
                if not self._make_room():
                    return None
                duplicate = slot.session.duplicate() if slot and slot.session else None
                slot = Slot(browser, tab, duplicate)
                self._slots.append(slot)
            slot.tab, slot.left_at = tab, None
            self._tabs.add(tab)
            return slot

    def forget(self, browser: str) -> None:
        """Frees the work in a browser's other tabs, open or closed."""
        with self._lock:
            for slot in self.of(browser):
                if not slot.is_open:
                    self._slots.remove(slot)
                elif slot.session and slot.tab and slot.tab is not internals.this_tab():
                    slot.session.reset()
                    internals.rerun(slot.tab)
            self._has_freed = True

    async def sweep_forever(self) -> None:
        """Frees what departed visitors have left, every few seconds."""
        had_freed = False
        while True:
            await asyncio.sleep(SWEEP_SECONDS)
            with self._lock:
                self._close_departed()
                self._drop_expired()
                has_freed, self._has_freed = self._has_freed, False
            internals.delete_unused_downloads()
            if has_freed or had_freed:  # twice, as a thread that was ending may have held the data
                _return_memory()
            had_freed = has_freed

    def _make_room(self) -> bool:
        if self.capacity is None or len(self._slots) < self.capacity:
            return True
        for slot in self._closed():
            if not slot.has_work or slot.seconds_away > RELOAD_SECONDS:
                self._slots.remove(slot)
                self._has_freed = True
                return True
        return False

    def _closed(self) -> list[Slot]:
        """The slots of closed tabs, in order of eviction: without work, then longest away."""
        closed = (slot for slot in self._slots if not slot.is_open)
        return sorted(closed, key=lambda slot: (slot.has_work, -slot.seconds_away))

    def _drop_expired(self) -> None:
        for slot in self._slots:
            slot.left_at = None if slot.is_open else slot.left_at or time.monotonic()
        kept = [slot for slot in self._closed() if slot.has_work]
        expired = [slot for slot in kept if slot.seconds_away > self._keep_seconds]
        expired += [] if self.capacity else kept[:-MAX_CLOSED_TABS]
        expired += [slot for slot in self._slots if not (slot.tab or slot.has_work)]
        self._slots = [slot for slot in self._slots if slot not in expired]
        self._has_freed |= bool(expired)

    def _close_departed(self) -> None:
        """Frees Streamlit's state and the cached results of tabs that will not reconnect."""
        slots = {slot.tab: slot for slot in self._slots}
        for tab in list(self._tabs):
            slot = slots.get(tab)
            if not internals.is_connected(tab) and (not slot or internals.has_expired(tab)):
                self._tabs.remove(tab)
                internals.close(tab)
                self._has_freed = True
                if slot:
                    slot.tab = None
                    if slot.session:
                        slot.session.drop_caches()


slots: Slots | None = None  # set at startup; None without a server, as under AppTest


def _return_memory() -> None:
    """Hands freed memory back to the operating system."""
    gc.collect()
    pa.default_memory_pool().release_unused()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
