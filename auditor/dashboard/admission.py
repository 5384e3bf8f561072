"""Letting visitors in, and keeping or forgetting their work."""

import streamlit as st

from auditor.dashboard import browsers, server
from auditor.dashboard.hosting import settings
from auditor.dashboard.session import Session, current
from auditor.dashboard.visitors import Places

RETRY_SECONDS = 3


def wait_for_a_place() -> None:
    """Gives the tab its work. Stops the page, before it loads any data, if the server is full."""
    if (places := server.places) is None:
        return
    if (tab := browsers.this_tab()) is None:
        browsers.remember_place(None)
        st.stop()
    browser, was = tab
    if (place := places.claim(browser, was)) is None:
        browsers.remember_place(None)
        st.title("The dashboard is full", anchor=False)
        st.text(
            "Sorry, it has as many visitors as it can serve. Leave this tab open, and it will "
            "carry on by itself when someone leaves."
        )
        _try_again(places, tab)
        st.stop()
    st.session_state["session"] = place.session = place.session or Session()
    if was and "has_answered" not in st.session_state:
        st.session_state["has_answered"] = True
        if was not in [one.name for one in places.of(browser)]:
            words = f"This tab's earlier work is no longer on the server. {keeping()}"
            place.session.messages.append(("warning", words))
    browsers.remember_place(place.name if place.has_work else "")


def keeping() -> str:
    """For how long the visitor's work is kept, in words."""
    if server.places and not browsers.this_browser():
        return "This browser blocks site data, so reloading starts afresh. Save the plan first."
    minutes = settings().keep_minutes
    return (
        "Your file and settings stay in the server's memory, for this tab only, until "
        f"{minutes:g} minute{'s' * (minutes != 1)} after you close it"
        + (", or sooner if the server fills up." if server.places and server.places.most else ".")
    )


def forget() -> None:
    current().start_afresh()
    current().messages.append(("info", "Your files and settings are forgotten."))
    if server.places:
        server.places.forget(browsers.this_browser())


@st.fragment(run_every=RETRY_SECONDS)
def _try_again(places: Places, tab: browsers.Tab) -> None:
    if places.claim(*tab):
        st.rerun()
