"""Forest plots: an estimate with its interval, on a line for each level."""

import math

import numpy as np
import pandas as pd

from auditor.core.data.grouping import OVERALL
from auditor.view import tables
from auditor.view.charts.spec import Chart, Spec, field, layer
from auditor.view.charts.style import (
    BLUE,
    EVERY_LABEL,
    GREY,
    ORANGE,
    ROW_COLOUR,
    chart,
    dashed,
    short_labels,
)

MAX_LEVELS = 40
ENDS = ["estimate", "lower", "upper"]
TOOLTIP = [
    field("level:N", title="Level"),
    field("text:N", title="Estimate"),
    field("n:Q", title="N", format=","),
    field("n_pos:Q", title="Events", format=","),
]


def forest_plot(
    rows: pd.DataFrame,
    feature: str,
    *,
    highlight: str | None = None,
    limit: float = math.nan,
    line: tuple[float, str] | None = None,
    most: int = MAX_LEVELS,
    beside: pd.DataFrame | None = None,
) -> Chart:
    """One metric's labelled rows. The line is the overall value or, for a contrast, no difference.

    `highlight` is a level to draw in orange, and `limit` the place of a second line. `line` puts
    the first elsewhere, with its meaning. `beside` are the rows of all charts that share this axis.
    """
    of_feature = rows[rows["feature"] == feature]
    shown, first = tables.largest_levels(of_feature, most, highlight), of_feature.iloc[0]
    colours = np.select([shown["level"] == highlight, shown["too_few"]], [ORANGE, GREY], BLUE)
    data = shown[["level", *ENDS, "n", "n_pos", "note"]].assign(
        text=tables.cells(shown, reasons=True), colour=colours, label=short_labels(shown["level"])
    )
    at, meaning = line or _reference_line(rows, first)
    drawn = shown if beside is None else beside
    is_ratio = first["no_difference"] == 1
    low, high = _axis_range(rows, drawn, [at, limit], is_ratio=is_ratio)
    if is_ratio and (drawn["lower"] == 0).any():  # a log axis has no 0: the bar runs to its edge
        low, is_zero = low / 2, data["estimate"] == 0
        data = data.assign(lower=data["lower"].clip(low), note=data["note"].mask(is_zero, "0"))
    for end in ("lower", "upper"):  # a ratio to almost nothing has no upper end
        data[end] = np.clip(data[end].to_numpy(), low, high)
    estimate = np.minimum(data["estimate"].to_numpy(), high)
    data["estimate"] = np.where(is_ratio & (estimate <= 0), np.nan, estimate)

    layers = _marks(data, _axis(first["metric_label"], low, high, is_ratio=is_ratio))
    for place, colour in ((at, GREY), (limit, ORANGE)):
        if not math.isnan(place):
            layers.append(dashed("x", place, color=colour, size=1.5))

    subtitles = [meaning]
    if GREY in colours:
        is_cut = ((shown["lower"] < low) | (shown["upper"] > high))[shown["too_few"]].any()
        key = "Grey: too few people to judge"
        subtitles.append(f"{key}; bars run off the axis" if is_cut else key)
    if len(shown) < len(of_feature):
        subtitles.append(f"{len(shown)} of {len(of_feature):,} levels, by size")
    title = f"{first['metric_label']} by {first['feature_label']}"
    return chart(layers, {"step": 24}, title, *subtitles)


def _axis_range(
    rows: pd.DataFrame, drawn: pd.DataFrame, lines: list[float], *, is_ratio: bool
) -> tuple[float, float]:
    """It spans the estimates of all `rows`, so that a trivial gap does not fill a chart.

    The wide intervals of tiny levels would squeeze all the others, so they do not count.
    """
    whole = drawn if drawn["too_few"].all() else drawn[~drawn["too_few"]]
    estimates = drawn["estimate"], rows["estimate"][~rows["too_few"]]
    spanned = np.concatenate([np.ravel(whole[ENDS]), *estimates, lines])
    spanned = spanned[np.isfinite(spanned) & ((spanned > 0) | (not is_ratio))]
    return (spanned.min(), spanned.max()) if spanned.size else (0, 1)


def _axis(measure: str, low: float, high: float, *, is_ratio: bool) -> Spec:
    kind = "log" if is_ratio else "linear"
    return field(
        "estimate:Q",
        scale={"type": kind, "domain": [float(low), float(high)], "nice": False, "padding": 12},
        axis={
            # Vega-Lite would paste the channel's own title, unescaped, into an expression.
            "title": f"{measure} (log scale)" if is_ratio else measure,
            "tickCount": 6,
            "format": ",.3~r",
            "labelOverlap": "greedy",
            "labelSeparation": 6,
        },
    )


def _marks(data: pd.DataFrame, x: Spec) -> list[Spec]:
    """A dot and a bar for each level, or else why it has none."""
    scale, axis = {"domain": data["label"].tolist()}, {**EVERY_LABEL, "labelFlush": False}
    y = field("label:N", title=None, scale=scale, axis=axis)
    line = {"y": y, "color": ROW_COLOUR, "tooltip": TOOLTIP}
    why = line | {"x": {"value": 0}, "text": "note:N"}
    return [
        layer(data, "point", line | {"x": x}, filled=True, size=70, opacity=1),
        layer(data, "rule", line | {"x": "lower:Q", "x2": "upper"}, strokeWidth=2),
        layer(data, "text", why, "!isValid(datum.estimate)", align="left", dx=4, dy=-6),
    ]


def _reference_line(rows: pd.DataFrame, first: pd.Series) -> tuple[float, str]:
    """Where the dashed line goes, and the subtitle that explains it."""
    if not math.isnan(line := first["no_difference"]):
        contrast, reference = "Ratio to" if line else "Difference from", first.get("reference")
        return line, f"{contrast} {reference or 'the rest'}. Dashed line: no difference"
    overall = rows["estimate"][(rows["feature"] == OVERALL) & ~rows["is_count"]].mean()
    return overall, "" if math.isnan(overall) else f"Dashed line: overall, {overall:.3f}"
