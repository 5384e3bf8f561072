"""Forest plots: an estimate with its interval, on a line for each level."""

import math
from collections.abc import Collection

import numpy as np
import pandas as pd

from auditor.core.data.grouping import OVERALL
from auditor.core.words import Words
from auditor.view import numbers, tables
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
    short_names,
)

MAX_LEVELS = 40
DOT_SIZE = {"condition": {"test": "datum.shape == 'diamond'", "value": 170}, "value": 70}
ENDS = ["estimate", "lower", "upper"]


def forest_plot(
    rows: pd.DataFrame,
    feature: str,
    *,
    highlight: str | None = None,
    concerns: Collection[str] = (),
    limit: float = math.nan,
    line: tuple[float, str] | None = None,
    most: int = MAX_LEVELS,
    beside: pd.DataFrame | None = None,
    spanning: Collection[float] = (),
    words: Words | None = None,
) -> Chart:
    """One metric's labelled rows. The line is the overall value or, for a contrast, no difference.

    `highlight` is a level that is always drawn. It and the levels in `concerns` are marked as
    concerns. `limit` is the place of a solid line. `line` moves the dashed one, and gives its
    meaning. `beside` are the rows of all charts that share this axis, and `spanning` are values
    that it always holds. `words` are by default those that the rows carry.
    """
    of_feature = rows[rows["feature"] == feature]
    shown, first = tables.largest_levels(of_feature, most, highlight), of_feature.iloc[0]
    words = words or numbers.words_of(first.to_dict())
    is_concern = shown["level"].isin([highlight, *concerns])
    colours = np.select([is_concern, shown["too_few"]], [ORANGE, GREY], BLUE)
    data = shown[["level", *ENDS, "n", "n_pos", "note"]].assign(
        text=numbers.cells(shown),
        note=list(map(numbers.note, shown.to_dict("records"))),
        colour=colours,
        shape=np.where(is_concern, "diamond", "circle"),
        label=short_labels(shown["level"]),
    )
    at, meaning = line or reference_line(rows, first)
    drawn = shown if beside is None else beside
    is_ratio = first["no_difference"] == 1
    low, high = axis_range(rows, drawn, [at, limit, *spanning], is_ratio=is_ratio)
    if is_ratio and (drawn["lower"] == 0).any():  # a log axis has no 0: the bar runs to its edge
        low, is_zero = low / 2, data["estimate"] == 0
        data = data.assign(lower=data["lower"].clip(low), note=data["note"].mask(is_zero, "0"))
    for end in ("lower", "upper"):  # a ratio to almost nothing has no upper end
        data[end] = np.clip(data[end].to_numpy(), low, high)
    estimate = np.minimum(data["estimate"].to_numpy(), high)
    data["estimate"] = np.where(is_ratio & (estimate <= 0), np.nan, estimate)

    layers = _marks(data, value_axis(first.to_dict(), low, high), words)
    if not math.isnan(at):
        layers.append(dashed("x", at, size=1.5))
    if not math.isnan(limit):
        layers.append(dashed("x", limit, size=1.5, strokeDash=[1, 0]))

    subtitles = [meaning, "Orange diamond: a concern"] if is_concern.any() else [meaning]
    if GREY in colours:
        is_cut = ((shown["lower"] < low) | (shown["upper"] > high))[shown["too_few"]].any()
        key = f"Grey: too few {words.people} to judge"
        subtitles.append(f"{key}; bars run off the axis" if is_cut else key)
    if len(shown) < len(of_feature):
        subtitles.append(f"{len(shown)} of {len(of_feature):,} groups, by size")
    return chart(layers, {"step": 24}, _title(of_feature), *subtitles)


def _title(rows: pd.DataFrame) -> str:
    """What is drawn and, if two groups are large enough to judge, how far they range."""
    first = rows.iloc[0].to_dict()
    subject = f"{numbers.head(first)} by {first['feature_label']}"
    judged = rows[~rows["too_few"] & np.isfinite(rows["estimate"])].sort_values("estimate")
    if len(judged) < 2:
        return subject
    ends = judged.iloc[[0, -1]]
    least, most = (numbers.value(row, row["estimate"]) for row in ends.to_dict("records"))
    if least == most:
        return subject
    lowest, highest = ends["level"].map(short_names(rows["level"]))
    return f"{subject}: from {least} ({lowest}) to {most} ({highest})"


def axis_range(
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


def value_axis(row: numbers.Row, low: float, high: float) -> Spec:
    measure, unit, is_ratio = numbers.head(row), numbers.unit_of(row), row["no_difference"] == 1
    ticks = {"format": ".3~p" if unit == "percent" else ",.3~r"}
    if unit == "points":
        measure, ticks = (
            f"{measure}, in points",
            {"labelExpr": "format(100 * datum.value, ',.3~r')"},
        )
    kind = "log" if is_ratio else "linear"
    return field(
        "estimate:Q",
        scale={"type": kind, "domain": [float(low), float(high)], "nice": False, "padding": 12},
        axis={
            # Vega-Lite would paste the channel's own title, unescaped, into an expression.
            "title": f"{measure} (log scale)" if is_ratio else measure,
            "tickCount": 6,
            **ticks,
            "labelOverlap": "greedy",
            "labelSeparation": 6,
        },
    )


def _marks(data: pd.DataFrame, x: Spec, words: Words) -> list[Spec]:
    """A dot and a bar for each level, or else why it has none."""
    scale, axis = {"domain": data["label"].tolist()}, {**EVERY_LABEL, "labelFlush": False}
    y = field("label:N", title=None, scale=scale, axis=axis)
    tooltip = [
        field("level:N", title="Group"),
        field("text:N", title="Estimate"),
        field("n:Q", title="N", format=","),
        # A tooltip's title is pasted into an expression, so users' text goes in the data.
        field("events:N", title="Of them"),
    ]
    data = data.assign(events=[words.count(count, words.events) for count in data["n_pos"]])
    line = {"y": y, "color": ROW_COLOUR, "tooltip": tooltip}
    shape = {"shape": field("shape:N", scale=None), "size": DOT_SIZE} if "shape" in data else {}
    why = line | {"x": {"value": 0}, "text": "note:N"}
    return [
        layer(data, "point", line | {"x": x, **shape}, filled=True, size=70, opacity=1),
        layer(data, "rule", line | {"x": "lower:Q", "x2": "upper"}, strokeWidth=2),
        layer(data, "text", why, "!isValid(datum.estimate)", align="left", dx=4, dy=-6),
    ]


def reference_line(rows: pd.DataFrame, first: pd.Series) -> tuple[float, str]:
    """Where the dashed line goes, and the subtitle that explains it."""
    if not math.isnan(line := first["no_difference"]):
        contrast, reference = "Ratio to" if line else "Difference from", first.get("reference")
        return line, f"{contrast} {reference or 'the rest'}. Dashed line: no difference"
    overall = rows["estimate"][(rows["feature"] == OVERALL) & ~rows["is_count"]].mean()
    if math.isnan(overall):
        return overall, ""
    return overall, f"Dashed line: overall, {numbers.value(first.to_dict(), overall)}"
