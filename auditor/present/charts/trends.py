"""Estimates over time: a line and a band for each level, with the changes marked."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from auditor.present import tables
from auditor.present.charts.spec import Chart, Spec, field, layer
from auditor.present.charts.style import GREY, chart, series, short_names, shortening

MAX_LINES = 6
MAX_POINTS = 60  # beyond this many periods, points would merge into the line
MAX_LABELS = 12
ENDS = ["estimate", "lower", "upper"]
TOOLTIP = [
    field("period:N", title="Period"),
    field("level:N", title="Level"),
    field("text:N", title="Estimate"),
    field("n:Q", title="N", format=","),
]


def lines(
    rows: pd.DataFrame,
    periods: Sequence[str],
    measure: str,
    *,
    title: str = "",
    baseline: Sequence[str] = (),
    changes: Sequence[tuple[str, str, str]] = (),
    short: Sequence[str] = (),
) -> Chart:
    """One metric's tidy rows. `changes` holds the level and the first and last period of each."""
    sizes = rows.groupby("level", sort=False)["n"].sum()
    weights = sizes.mask(sizes.index.isin([level for level, *_ in changes]), sizes + sizes.max())
    levels = sizes.index[weights.rank(method="first", ascending=False) <= MAX_LINES]
    grid = pd.MultiIndex.from_product([levels, list(periods)], names=["level", "period"])
    # A period with no figure must break the line, and not be bridged.
    shown = rows.set_index(["level", "period"]).reindex(grid).reset_index()
    label = short_names(periods, 18)
    is_late = shown.get("is_late", pd.Series(False, shown.index)).eq(True)
    is_open = is_late | shown["period"].isin(short)
    data = shown[["level", "period", "n"]].assign(
        **{end: shown[end].mask(is_late) for end in ENDS},
        point=shown["estimate"],
        is_open=is_open,
        text=tables.cells(shown.assign(note="", is_count=False)),
        series=shortening(shown["level"]),
        at=shown["period"].map(label),
    )
    # The few outcomes of a late period would squeeze all the others.
    spanned = np.ravel(data[ENDS] if data["estimate"].notna().any() else data["point"])
    spanned = spanned[np.isfinite(spanned)]
    low, high = (spanned.min(), spanned.max()) if spanned.size else (0, 1)
    data["point"] = data["point"].where(data["point"].between(low, high))
    ticks = list(label.values())[:: -(-len(periods) // MAX_LABELS)]
    x = field(
        "at:O",
        scale={"type": "band", "domain": list(label.values()), "paddingInner": 0},
        axis={"title": None, "values": ticks, "labelAngle": -40 * (max(map(len, ticks)) > 4)},
    )
    y = field(
        "estimate:Q",
        scale={"domain": [float(low), float(high)], "nice": True, "zero": False},
        axis={"title": measure, "tickCount": 6, "format": ",.3~r"},
    )
    line = {"x": x, "color": series(data["series"].unique())}
    dots = line | {"y": "point:Q", "tooltip": TOOLTIP}
    size = 30 if len(periods) <= MAX_POINTS else 8
    changed = {one for _, first, last in changes for one in _run(list(periods), first, last)}
    layers = [
        *_shading([label[one] for one in baseline], x, GREY),
        *_shading([label[one] for one in periods if one in changed], x, "#e6b000"),
        layer(data, "area", line | {"y": "lower:Q", "y2": "upper"}, opacity=0.16),
        layer(data, "line", line | {"y": y}, strokeWidth=2),
        layer(data, "point", dots, "!datum.is_open", filled=True, opacity=1, size=size),
        layer(data, "point", dots, "datum.is_open", filled=False, opacity=1, size=45),
    ]
    keys = {"Grey: the baseline": baseline, "Yellow: a change": changed}
    notes = (
        ". ".join(words for words, applies in keys.items() if len(applies)),
        "Hollow: a short period, or outcomes still to come" * bool(is_open.any()),
        "There are no figures to show" * (not spanned.size),
        f"{len(levels)} of {len(sizes):,} levels: the changed and the largest"
        * (len(levels) < len(sizes)),
    )
    return chart(layers, 220, title or f"{measure} over time", *notes)


def _run(periods: list[str], first: str, last: str) -> list[str]:
    return periods[periods.index(first) : periods.index(last) + 1]


def _shading(periods: list[str], x: Spec, colour: str) -> list[Spec]:
    marks = layer(pd.DataFrame({"at": periods}), "rect", {"x": x}, color=colour, opacity=0.16)
    return [marks] if periods else []
