"""Knowing a tab again, by what it remembers.

Not by a cookie, which all tabs share and which is sent to every port of a host.
"""

from functools import cache
from typing import Any, NamedTuple

import streamlit as st

from auditor.dashboard import internals

# A tab's sessionStorage lasts through reloads, Back and reopening, and is in no address.
SCRIPT = """
export default function ({ data, setStateValue }) {
  const tab = { browser: "", was: "" };
  try {
    localStorage.auditor_browser ||= crypto.getRandomValues(new Uint32Array(8)).join("-");
    tab.was = sessionStorage.auditor_place ?? "";
    tab.browser = localStorage.auditor_browser;
    if (data.place !== null) sessionStorage.auditor_place = data.place;
  } catch {}
  if (data.asks) setStateValue("tab", tab);
}
"""


class Tab(NamedTuple):
    browser: str  # shared by a browser's tabs, so it unlocks nothing alone; "" with no storage
    was: str  # the place that it had before it was loaded, or ""


def this_tab() -> Tab | None:
    """None until the tab has said."""
    match st.session_state.get(_key(), {}).get("tab"):
        case {"browser": str(browser), "was": str(was)}:
            return Tab(browser, was)
    return None


def this_browser() -> str:
    return tab.browser if (tab := this_tab()) else ""


def remember_place(place: str | None) -> None:
    """With None, the tab keeps the one that it has. A tab that has not said which is asked."""
    st.html("<style>[class*=st-key-place-of] { display: none; }</style>")
    data = {"place": place, "asks": this_tab() is None}
    _memory()(key=_key(), data=data, on_tab_change=lambda: None)


def _key() -> str:
    """New for a tab that reconnects after Streamlit has let it go, so that it answers again."""
    return f"place-of-{hash(internals.this_tab().id)}"


@cache
def _memory() -> Any:
    return st.components.v2.component("place", js=SCRIPT)
