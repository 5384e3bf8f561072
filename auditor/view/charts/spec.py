"""Charts as plain Vega-Lite, whose layers hold their rows as DataFrames until they are drawn.

Altair would take longer to build a chart than a page may, and its data transformer and theme belong
to the whole process, where another visitor's thread may have switched them.
"""

import math
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pandas as pd

from auditor.text import distinct, legible, shortened

if TYPE_CHECKING:
    from altair import LayerChart

Spec = dict[str, Any]
Chart = Spec
TYPES = {"Q": "quantitative", "N": "nominal", "O": "ordinal"}
MAX_TEXT = 200
# Vega trips over the names that every JavaScript object has, and Streamlit renumbers views.
RESERVED = re.compile(
    r"__\w+__|constructor|hasOwnProperty|isPrototypeOf|propertyIsEnumerable|valueOf"
    r"|to(Locale)?String|(view|param)_[0-9a-f]+(_[0-9]+)?"
)


def field(column: str, **settings: Any) -> Spec:
    """A channel that shows a column, written with its type as in `estimate:Q`."""
    name, _, kind = column.partition(":")
    return {"field": name, **({"type": TYPES[kind]} if kind else {}), **settings}


def layer(rows: pd.DataFrame, mark: str, channels: Spec, only: str = "", **style: Any) -> Spec:
    """A mark for each of the rows for which the expression `only` holds."""
    return {
        "data": rows,
        "mark": {"type": mark, **style},
        "encoding": {name: field(c) if isinstance(c, str) else c for name, c in channels.items()},
        **({"transform": [{"filter": only}]} if only else {}),
    }


def vega_lite(chart: Chart) -> Spec:
    """The chart with its rows under `datasets`, and all its text fit to draw."""
    frames = {id(part["data"]): part["data"] for part in chart["layer"]}
    names = {key: f"rows{n}" for n, key in enumerate(frames)}
    layers = [part | {"data": {"name": names[id(part["data"])]}} for part in chart["layer"]]
    datasets = {names[key]: _records(frame) for key, frame in frames.items()}
    return _with_drawable_text(chart | {"layer": layers, "datasets": datasets})


def as_altair(chart: Chart) -> "LayerChart":
    """The chart as an Altair object, which users can restyle."""
    import altair as alt  # It is slow to import.

    layers = (
        alt.Chart.from_dict(part | {"data": {"values": []}}).properties(data=part["data"])
        for part in chart["layer"]
    )
    whole: Spec = chart | {"layer": list(layers)}
    return alt.LayerChart(**whole)


def _records(frame: pd.DataFrame) -> list[dict[Any, Any]]:
    """Rows for JSON, which has no NaN or infinity."""
    cells, names = frame.to_numpy(object, copy=True), frame.columns.tolist()
    cells[pd.isna(cells)] = None
    cells[(cells == math.inf) | (cells == -math.inf)] = None
    return [dict(zip(names, row, strict=True)) for row in cells.tolist()]


def _with_drawable_text(spec: Spec) -> Spec:
    """Text that XML cannot hold aborts the process that draws it. Names stay distinct."""
    texts: dict[str, None] = {}
    _map_text(spec, texts.setdefault)
    drawable = {text: _drawable(text) for text in texts}
    unchanged_first = sorted(texts, key=lambda text: drawable[text] != text)
    names = dict(zip(unchanged_first, distinct(drawable[t] for t in unchanged_first), strict=True))
    renamed: Spec = _map_text(spec, names.get)
    return renamed


def _drawable(text: str) -> str:
    line = shortened(legible(re.sub("[\t\n\u2028\u2029]", " ", text)), MAX_TEXT)
    return line + " " if RESERVED.fullmatch(line) else line


def _map_text(value: Any, change: Callable[[str], object]) -> Any:
    if isinstance(value, dict):
        return {key: _map_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_map_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
