"""Starting the server. It answers at once, and loads pandas and the analyses behind the scenes."""

import asyncio
import gc
import warnings
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from functools import cached_property
from threading import Event, Thread

import streamlit as st
from starlette.middleware import Middleware
from starlette.types import ASGIApp, Receive, Scope, Send

from auditor.dashboard import hosts, internals
from auditor.dashboard.forerunner import FORERUNNER
from auditor.dashboard.hosting import HOSTED_VISITORS, settings
from auditor.dashboard.visitors import Places
from auditor.text import AuditWarning, counted

places: Places | None = None  # None when pages run without a server, as under AppTest
_is_loaded = Event()


@asynccontextmanager
async def lifespan(_: st.App) -> AsyncIterator[None]:
    global places
    hosts.allow(settings().allowed_hosts)
    hosts.announce()
    most = settings().max_visitors or (HOSTED_VISITORS if hosts.are_public() else None)
    if most:
        hosts.LOG.info("It takes %s at once (AUDITOR_MAX_VISITORS).", counted(most, "visitor"))
    places = Places(most, 60 * settings().keep_minutes)
    internals.keep_uploads_in_memory()
    internals.keep_downloads_with_their_page()
    internals.drop_callbacks_with_their_widgets()
    unlock_cached_properties()
    warnings.simplefilter("ignore", AuditWarning)  # the data check says the same
    Thread(target=_load_and_work, daemon=True).start()
    sweeper = asyncio.create_task(places.keep_clearing())
    yield
    sweeper.cancel()


def unlock_cached_properties() -> None:
    """Python 3.11 has one lock for all instances, so one visitor's slow step would block another's.

    Later versions have none.
    """
    cached_property.lock = property(lambda _: nullcontext(), lambda *_: None)  # type: ignore[attr-defined]


def _after_loading(app: ASGIApp) -> ASGIApp:
    """No session starts earlier. It would be frozen with the modules, and never be freed."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket" and not _is_loaded.is_set():
            await asyncio.to_thread(_is_loaded.wait)
        await app(scope, receive, send)

    return serve


def _load_and_work() -> None:
    """The browser fetches Streamlit's own scripts meanwhile, which takes about as long."""
    gc.disable()
    try:
        from auditor.dashboard import ahead, shell  # noqa: F401
    finally:
        gc.freeze()  # Streamlit collects garbage after every page, and need not search the modules
        gc.enable()
        _is_loaded.set()
    FORERUNNER.keep_working(ahead.prepare)


MIDDLEWARE = [
    Middleware(hosts.explaining_refusals),
    Middleware(FORERUNNER.after_uploads),
    Middleware(_after_loading),
]
