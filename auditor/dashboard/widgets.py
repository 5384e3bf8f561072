"""Widgets that show a value held elsewhere, and hand back the user's changes.

The plan, not the widget, is the state. So settings survive page changes, nothing goes stale after
an upload, and a threshold is never rounded by being displayed.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar, cast

import streamlit as st

from auditor.core.plan import Plan
from auditor.dashboard import typed
from auditor.dashboard.refusals import attempt, explain, standing
from auditor.dashboard.session import current
from auditor.text import as_text

Option = TypeVar("Option")
MAX_BROWSER_INTEGER = 2**53 - 1
BOXES = ("text_input", "number_input")
READERS = {"tolerance": typed.gap}  # for the plan's fields that take more than any number


def guarded(action: Callable[[], object]) -> Callable[[], None]:
    """A callback whose bad input becomes a message under the page's title."""

    def call() -> None:
        try:
            action()
        except ValueError as error:
            current().messages.append(("error", str(error)))

    return call


def bound(
    widget: Callable[..., object],
    label: str,
    value: object,
    on_change: Callable[[Any], object],
    *,
    key: str | None = None,
    **options: Any,
) -> None:
    """A widget that shows `value`, even one that it would not offer.

    A box keeps text that was refused, with the reason below it, so that a slip can be mended.
    """
    place = getattr(widget, "__self__", st)  # the column, for `column.number_input`
    if isinstance(value, int) and value > MAX_BROWSER_INTEGER:
        bound(
            place.text_input,
            label,
            str(value),
            lambda text: on_change(typed.whole_number(text)),
            key=key,
        )
        return
    kind = getattr(widget, "__name__", "")
    if kind == "multiselect":  # a tuple would pass for a change
        value = list(cast(Iterable[object], value))
    if kind == "number_input":  # with any other default, emptying the box would enter that
        widget = partial(widget, value=None)
    name, options, is_box = key or label, _stretched(options, value), kind in BOXES
    refusal = standing(name, value)
    # Even if equal: on another page, the key is a new widget's.
    st.session_state[name] = refusal.entered if refusal and is_box else value

    def change() -> None:
        if kind == "number_input" and st.session_state[name] is None:
            raise ValueError(typed.EMPTY)
        on_change(st.session_state[name])

    widget(label, key=name, on_change=lambda: attempt(name, label, change, value), **options)
    explain(name, place, lasting=is_box)


def setting(widget: Callable[..., object], label: str, field: str, **options: Any) -> None:
    """A widget for one of the plan's own fields."""
    session = current()
    if Plan.model_fields[field].annotation is float:
        typed_setting(label, field, getattr(widget, "__self__", st), help=options.get("help"))
        return
    bound(
        widget,
        label,
        getattr(session.plan, field),
        lambda new: session.change(**{field: new}),
        **options,
    )


def typed_setting(label: str, field: str, place: Any = st, **options: Any) -> None:
    """For any but a whole number: a number box would refuse 10%, and turn 2,5 into 25."""
    session, read = current(), READERS.get(field, typed.required_number)

    def change(text: str) -> None:
        session.change(**{field: read(text)})

    bound(place.text_input, label, as_text(getattr(session.plan, field)), change, **options)


def choice(labels: Mapping[Any, str]) -> dict[str, Any]:
    """The options of a widget whose values have labels."""
    return {"options": list(labels), "format_func": lambda one: labels.get(one, str(one))}


def optional(
    label: str,
    value: str | None,
    on_change: Callable[[str | None], object],
    options: Iterable[str] | Mapping[str, str],
    nothing: str,
    **more: Any,
) -> None:
    """A select box with a line for `nothing`. One that can be emptied is emptied by Escape too."""
    labels = {"": nothing, **_labelled(options)}
    bound(
        st.selectbox,
        label,
        value or "",
        lambda new: on_change(new or None),
        **choice(labels),
        **more,
    )


def button(label: str, action: Callable[[], object], **options: Any) -> None:
    """`action` must read what it needs when it runs: the same click may have left a box."""
    name = options.get("key", label)
    st.button(label, on_click=lambda: attempt(name, label, action), **options)
    explain(name)


def view(
    label: str,
    options: Sequence[Option] | Mapping[Option, str],
    widget: Callable[..., object] = st.selectbox,
    **more: Any,
) -> Option:
    """Choose what to look at. The choice is no part of the plan, but follows from page to page."""
    labels, views = _labelled(options), current().views
    chosen: Option = (
        views[label] if label in views and views[label] in labels else next(iter(labels))
    )
    bound(widget, label, chosen, lambda new: views.update({label: new}), **choice(labels), **more)
    return chosen


def feature_view(features: Sequence[str], *, or_all: bool = False) -> str | None:
    """A feature to break results down by, or None for all rows together."""
    everyone = {"": "All rows together"} if or_all or not features else {}
    return view("Group by", everyone | {name: name for name in features}) or None


def _stretched(options: dict[str, Any], value: object) -> dict[str, Any]:
    """A widget's limits and choices, taking in the value. A saved plan can hold any valid one."""
    held = [] if value is None else value if isinstance(value, list | tuple) else [value]
    stretch: dict[str, Callable[[list[Any]], Any]] = {"min_value": min, "max_value": max}
    wider = {end: pick([options[end], *held]) for end, pick in stretch.items() if end in options}
    if "options" in options:
        wider["options"] = list(dict.fromkeys([*options["options"], *held]))
    return options | wider


def _labelled(options: Iterable[Option] | Mapping[Option, str]) -> Mapping[Option, str]:
    return options if isinstance(options, Mapping) else {one: str(one) for one in options}
