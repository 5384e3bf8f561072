"""Charts of how scores are spread, and of how they match outcomes."""

import pandas as pd

from auditor.view import tables
from auditor.view.charts.spec import Chart, Spec, field, layer
from auditor.view.charts.style import (
    BLUE,
    EVERY_LABEL,
    EXACT,
    GREY,
    KEY_BELOW,
    ORANGE,
    chart,
    diagonal,
    short_names,
    shortening,
)

FROM_ZERO = {"x2": "bin_upper", "y2": {"datum": 0}}  # the far corner of a histogram's bar


def score_histogram(histogram: pd.DataFrame, title: str, top: float) -> Chart:
    """One level's scores, each outcome as a share of its own rows, on an axis up to `top`."""
    data = histogram.dropna(subset="share").drop(columns=["feature", "level"])
    bars = {"x": field("bin_lower:Q", title="Score", scale=EXACT), **FROM_ZERO}
    return chart([layer(data, "rect", bars | _shares(data, top), opacity=0.55)], 130, title)


def label_shares(shares: pd.DataFrame, title: str, top: float) -> Chart:
    """The same for a score of labels, which are in `label`, in their order."""
    shares = shares.dropna(subset="share")
    data = shares[["outcome", "share", "count"]].assign(label=shortening(shares["label"]))
    tilt = -30 if data["label"].drop_duplicates().str.len().sum() > 26 else 0
    x = field("label:N", title=None, sort=None, axis={**EVERY_LABEL, "labelAngle": tilt})
    bars = {"x": x, "xOffset": "outcome:N"}
    return chart([layer(data, "bar", bars | _shares(data, top))], 130, title)


def _shares(rows: pd.DataFrame, top: float) -> Spec:
    shades = {"negative": BLUE, "positive": ORANGE, "unknown": GREY}
    outcomes = rows["outcome"].unique().tolist()
    has_key = outcomes != ["unknown"]
    colours = {
        "domain": outcomes,
        "range": [shades[name] for name in outcomes] if has_key else [BLUE],
    }
    key = {**KEY_BELOW, "offset": 4} if has_key else None
    axis = {"format": "%", "tickCount": 3}
    return {
        "y": field("share:Q", title="Share", axis=axis, scale={"domain": [0, top]}),
        "color": field("outcome:N", scale=colours, legend=key),
        "tooltip": [field("outcome:N"), field("count:Q", format=",")],
    }


def reliability_top(bins: pd.DataFrame) -> float:
    """Where both axes end, for all of `bins` to fit."""
    return float(min(1.0, 1.08 * max(0.01, bins[["mean_score", "observed", "upper"]].max().max())))


def reliability(
    bins: pd.DataFrame, curve: pd.DataFrame, histogram: pd.DataFrame, title: str, top: float
) -> Chart:
    """One level's observed rate against predicted risk, over a histogram of its risks."""
    axis = {"scale": {"domain": [0, top], "nice": False}, "axis": {"format": "%", "tickCount": 5}}
    x = field("mean_score:Q", title="Predicted risk", **axis)
    y = field("observed:Q", title="Observed rate", **axis)
    counts = histogram.groupby(["bin_lower", "bin_upper"], as_index=False)[["count"]].sum()
    counts["height"] = counts["count"] / max(counts["count"].max(), 1) * top / 5
    bars = {"x": "bin_lower:Q", "y": "height:Q", **FROM_ZERO}
    points = bins[["mean_score", "observed", "lower", "upper", "n"]]
    tooltip = [
        field("mean_score:Q", title="Predicted", format=".1%"),
        field("observed:Q", title="Observed", format=".1%"),
        field("n:Q", title="N", format=","),
    ]
    dots = {"x": x, "y": y, "tooltip": tooltip}
    layers = [
        layer(curve[["mean_score", "observed"]], "line", {"x": x, "y": y}, color=ORANGE, clip=True),
        layer(counts, "rect", bars, color=GREY, opacity=0.3, clip=True),
        diagonal(top),
        layer(points, "rule", {"x": x, "y": "lower:Q", "y2": "upper"}, color=BLUE),
        layer(points, "point", dots, filled=True, color=BLUE, size=45, opacity=1),
    ]
    return chart(layers, 240, title, "Grey bars: where the risks lie")


def heat_map(cells: pd.DataFrame, across: str, down: str) -> Chart:
    """One metric's labelled rows for an intersection, with each part's level in `x` and `y`."""
    small = cells["too_few"]
    cells = cells.assign(
        **{a: cells[a].cat.rename_categories(short_names(cells[a].cat.categories)) for a in "xy"}
    )
    data = cells[["x", "y", "n", "n_pos"]].assign(
        value=cells["estimate"].mask(small),
        text=tables.cells(cells, reasons=True),
        label=tables.cells(cells.assign(lower=float("nan")), 2).replace("NaN", "—")
        + small.map({True: "*", False: ""}),
    )
    columns, rows = (list(cells[axis].cat.categories) for axis in "xy")
    tilt = -30 if len(columns) * max(map(len, columns), default=0) > 90 else 0
    tilted = {**EVERY_LABEL, "labelAngle": tilt}
    cell = {
        "x": field("x:N", title=None, scale={"domain": columns}, axis=tilted),
        "y": field("y:N", title=None, scale={"domain": rows}, axis=EVERY_LABEL),
        "tooltip": [
            field("text:N", title="Estimate"),
            field("n:Q", title="N"),
            field("n_pos:Q", title="Events"),
        ],
    }
    blues = {"range": ["#eef5fd", "#4f9be8"], "interpolate": "rgb"}
    shaded = cell | {"color": field("value:Q", legend=None, scale=blues)}
    layers = [
        layer(data, "rect", cell, color="#d5d7db", stroke="white"),
        layer(data, "rect", shaded, "isValid(datum.value)", stroke="white"),
        layer(data, "text", cell | {"text": "label:N"}, color="#14181f"),
    ]
    title = f"{cells['metric_label'].iloc[0]} by {down} and {across}"
    key = "Grey, with *: too few people to judge" if small.any() else ""
    return chart(layers, {"step": 32}, title, key)
