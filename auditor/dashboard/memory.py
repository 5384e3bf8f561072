"""Keeping visitors' data in memory only, and only for as long as they stay."""

import asyncio
import ctypes
import gc
import sys
from typing import Any

import pyarrow as pa
from starlette.formparsers import MultiPartParser
from streamlit import runtime

SWEEP_SECONDS = 10


def keep_uploads_in_memory() -> None:
    """Starlette, which receives uploads, would spill any over 1 MB into a temporary file."""
    MultiPartParser.spool_max_size = sys.maxsize


async def forget_departed_visitors() -> None:
    """Left alone, Streamlit drops an expired session only when another visitor leaves."""
    known: set[str] = set()
    while True:
        await asyncio.sleep(SWEEP_SECONDS)
        manager: Any = runtime.get_instance()._session_mgr  # there is no public way
        with manager._storage_lock:
            present = {one.session.id for one in manager.list_sessions()}
            len(manager._session_storage._cache)  # counting drops the expired ones
        if known - present:
            _return_memory()
        known = present


def _return_memory() -> None:
    gc.collect()
    pa.default_memory_pool().release_unused()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
