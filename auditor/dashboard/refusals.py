"""Why a control's change was refused, shown beside the control."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from auditor.api.workspace import Workspace
from auditor.core.data.outcome import UnclearOutcome
from auditor.core.data.score import UnclearDecision
from auditor.core.plan import Plan
from auditor.core.rows import IncompleteRows
from auditor.dashboard import show
from auditor.dashboard.session import current
from auditor.text import as_text

_below_row: ContextVar[DeltaGenerator | None] = ContextVar("below_row", default=None)


class Refusal(NamedTuple):
    words: str
    entered: object
    held: object  # the value that stayed in force


def attempt(name: str, label: str, action: Callable[[], object], held: object = None) -> None:
    """Act for the control with the key `name`. Bad input is kept, to be explained there."""
    _refusals().pop(name, None)
    try:
        action()
    except ValueError as error:
        words = f"{label}: {str(error).removeprefix('Settings: ')}"
        _refusals()[name] = Refusal(words, st.session_state.get(name), held)


def standing(name: str, value: object) -> Refusal | None:
    """A control's refusal lapses once its value has been changed in another way."""
    if name in _refusals() and _refusals()[name].held != value:
        del _refusals()[name]
    return _refusals().get(name)


def explain(name: str, place: Any = st, *, lasting: bool = False) -> None:
    """Once; or, while a box still holds the text that was refused, for as long as it does."""
    if refusal := _refusals().get(name):
        is_held = lasting and refusal.held not in ("", None)
        stays = f"Still in force: {as_text(refusal.held)}" if is_held else "Nothing was changed"
        show.note("error", f"{refusal.words} {stays}.", _below_row.get() or place)
        if not lasting:
            del _refusals()[name]


@contextmanager
def row(*widths: int, **options: Any) -> Iterator[list[DeltaGenerator]]:
    """Cells of so many pixels, which wrap in a narrow window. Refusals go below them all."""
    whole = st.container(gap="xsmall")
    line = whole.container(horizontal=True, **options)
    earlier = _below_row.set(whole)
    try:
        yield [line.container(width=width) for width in widths]
    finally:
        _below_row.reset(earlier)


def adopt_if_usable(plan: Plan) -> None:
    """Refuse a change that would stop a working audit, so that its control can say why."""
    session = current()
    if (fault := _fault(session.audit.with_plan(plan))) and not _fault(session.audit):
        raise fault
    session.adopt(plan)


def _fault(audit: Workspace) -> ValueError | None:
    try:
        _ = audit.features
    except (IncompleteRows, UnclearOutcome, UnclearDecision):  # the Data page asks about these
        return None
    except ValueError as error:
        return error
    return None


def _refusals() -> dict[str, Refusal]:
    refusals: dict[str, Refusal] = current().views.setdefault("refusals", {})
    return refusals
