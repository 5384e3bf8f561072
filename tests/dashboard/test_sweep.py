"""Freeing a visitor's data, without a server."""

import asyncio
import gc
import weakref

import pytest

from auditor.dashboard.server import visitors


class Data:
    def __init__(self):
        self.itself = self  # as a cohort and its cache hold each other


def test_data_that_a_thread_held_through_one_sweep_goes_at_the_next(monkeypatch):
    slots, threads = visitors.Slots(None, 60), [None, Data(), None]
    data = weakref.ref(threads[1])

    async def sleep(_):
        threads.pop()  # the data goes before the second sweep, and the fourth ends the loop

    monkeypatch.setattr(visitors.asyncio, "sleep", sleep)
    monkeypatch.setattr(visitors.internals, "delete_unused_downloads", lambda: None)
    slots.forget("a browser")
    gc.disable()
    try:
        with pytest.raises(IndexError):
            asyncio.run(slots.sweep_forever())
        assert data() is None
    finally:
        gc.enable()
