"""A visitor's data goes once the visitor has."""

import asyncio
import weakref
from types import SimpleNamespace
from unittest.mock import MagicMock

from streamlit.runtime.memory_session_storage import MemorySessionStorage
from streamlit.runtime.runtime import Runtime, RuntimeConfig

from auditor.dashboard import memory


class Visit:
    id = "gone"

    def __init__(self):
        self.cycle = self  # as in a real session, so that only the collector can free it


def test_an_expired_session_is_freed_though_nobody_else_visits(monkeypatch):
    storage = MemorySessionStorage(ttl_seconds=0.2)
    monkeypatch.setattr(Runtime, "_instance", None)
    Runtime(RuntimeConfig("app.py", MagicMock(), MagicMock(), session_storage=storage))
    monkeypatch.setattr(memory, "SWEEP_SECONDS", 0.01)
    storage.save(SimpleNamespace(session=(visit := Visit())))
    left, visit = weakref.ref(visit), None

    async def wait_until_freed():
        sweeper = asyncio.create_task(memory.forget_departed_visitors())
        while left() and not sweeper.done():
            await asyncio.sleep(0.01)

    asyncio.run(asyncio.wait_for(wait_until_freed(), 20))
    assert left() is None
