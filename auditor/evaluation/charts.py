"""Charts of curves over thresholds, of scores and of calibration, drawn from tidy rows."""

from collections.abc import Iterable

import pandas as pd

from auditor.core.words import DEFAULT_WORDS, Words
from auditor.evaluation.decision_curves import benefit_cells
from auditor.text import distinct
from auditor.view import numbers
from auditor.view.charts.spec import Chart, Spec, field, layer
from auditor.view.charts.style import (
    BLUE,
    EVERY_LABEL,
    EXACT,
    GREY,
    KEY_BELOW,
    PALETTE,
    chart,
    dashed,
    diagonal,
    series,
    short_labels,
    short_names,
)
from auditor.view.tables import RATES

CLICK = "point_on_curve"  # the name of the selection that a click makes
ROC = "ROC curve"
CURRENT = "Current"  # the mark of the threshold in force
AXES = {
    ROC: (("fpr", "False alarm rate (1 − specificity)"), ("sensitivity", "Sensitivity")),
    "Precision-recall curve": (
        ("sensitivity", "Sensitivity (recall)"),
        ("precision", "Precision (PPV)"),
    ),
}
MARK = PALETTE[1]  # beside a blue line or bar
UNIT = {"domain": [0, 1]}
PERCENT = {"format": "%", "tickCount": 5}
THRESHOLD = field("written:N", title="Threshold")
TOOLTIP = [field(f"{name}:Q", title=label, format=".2p") for name, label in RATES.items()]
FROM_ZERO = {"x2": "bin_upper", "y2": {"datum": 0}}  # the far corner of a histogram's bar
# On a layered chart, a click needs an invisible layer of nearest points.
NEAREST = {"type": "point", "fields": ["point"], "nearest": True, "toggle": False}


def operating_curve(
    kind: str, points: pd.DataFrame, marks: pd.DataFrame, scope: str = "", clickable: bool = False
) -> Chart:
    """A line for each `series` of `points`, and a symbol for each row of `marks`, by its `mark`.

    `scope` says which rows they are of.
    """
    labels = short_names(points["series"])
    points, marks = (rows.assign(series=rows["series"].map(labels)) for rows in (points, marks))
    position = {
        axis: field(f"{column}:Q", title=title, scale=UNIT, axis=PERCENT)
        for axis, (column, title) in zip("xy", AXES[kind], strict=True)
    }
    colour = series(labels.values()) | ({} if len(labels) > 1 else {"legend": None})
    data = points[["series", "written", "fpr", *RATES]].assign(point=range(len(points)))
    layers = [layer(data, "line", position | {"color": colour, "order": "point:Q"})]
    if len(marks):
        shade = {"value": MARK} if clickable else colour
        layers.append(_symbols(marks, position | {"color": shade}, with_key=clickable))
    if kind == ROC:
        layers.append(diagonal())
    if not clickable:
        return chart(layers, 300, kind, scope, "" if marks.empty else "Dots: the current threshold")
    targets = layer(data, "point", position | {"tooltip": [THRESHOLD, *TOOLTIP]}, opacity=0)
    click = {"name": CLICK, "select": NEAREST, "views": ["targets"]}
    return chart([*layers, targets | {"name": "targets"}], 200, kind, scope) | {"params": [click]}


def _symbols(marks: pd.DataFrame, channels: Spec, *, with_key: bool) -> Spec:
    names = list(dict.fromkeys([CURRENT, *marks["mark"]]))
    shapes = {"domain": names, "range": ["circle", "diamond", "triangle-up", "square"]}
    key = {"columns": 2, "symbolFillColor": MARK, "symbolSize": 90, "symbolStrokeWidth": 0}
    shape = field("mark:N", scale=shapes, legend={**KEY_BELOW, **key} if with_key else None)
    return layer(
        marks[["series", "mark", "fpr", *RATES]],
        "point",
        channels | {"shape": shape, "tooltip": TOOLTIP},
        filled=True,
        size=150,
        opacity=1,
        stroke="white",
        strokeWidth=1,
    )


def rates_by_threshold(points: pd.DataFrame, threshold: float | None, *notes: str) -> Chart:
    data = points.rename(columns=RATES).melt(
        ["threshold", "written"], list(RATES.values()), "series", "rate"
    )
    channels = {
        "x": field("threshold:Q", title="Threshold", scale=EXACT),
        "y": field("rate:Q", title=None, scale=UNIT, axis=PERCENT),
        "color": series(RATES.values()),
        "tooltip": [THRESHOLD, field("rate:Q", format=".2p")],
    }
    line = [] if threshold is None else [dashed("x", threshold)]
    return chart([layer(data, "line", channels), *line], 300, "Rates against the threshold", *notes)


def net_benefit_top(curves: Iterable[pd.DataFrame]) -> float:
    """Where the axis ends, for all of `curves` to fit."""
    return float(max(0.01, pd.concat(curves)[["net_benefit", "upper", "act_all"]].max().max()))


def net_benefit(curves: dict[str, pd.DataFrame], title: str, top: float) -> Chart:
    """One level's decision curve for each model, beside acting on all and on none."""
    labels, first = short_names(curves), next(iter(curves.values()))
    columns = ["threshold", "net_benefit", "lower", "upper"]
    data = pd.concat(curve[columns].assign(series=labels[name]) for name, curve in curves.items())
    defaults = first.rename(columns={"act_all": "Act on all", "act_none": "Act on none"})
    defaults = defaults.melt("threshold", ["Act on all", "Act on none"], "policy", "benefit")
    x = field("threshold:Q", title="Threshold probability", axis={"format": "%"}, scale=EXACT)
    scale = {"domain": [-top / 5, top * 1.05], "nice": False}
    y = field("net_benefit:Q", title="Net benefit", scale=scale)
    models = {"x": x, "color": series(labels.values(), columns=1)}
    key = {**KEY_BELOW, "columns": 1, "symbolStrokeColor": GREY, "symbolSize": 400}
    dashes = field("policy:N", scale={"range": [[6, 4], [2, 2]]}, legend=key)
    policies = {"x": x, "y": "benefit:Q", "strokeDash": dashes}
    layers = [
        layer(data, "line", models | {"y": y}, clip=True),
        layer(data, "area", models | {"y": "lower:Q", "y2": "upper"}, opacity=0.2, clip=True),
        layer(defaults, "line", policies, color=GREY, clip=True),
        _net_benefit_tooltips({labels[name]: curve for name, curve in curves.items()}),
    ]
    return chart(layers, 260, title)


def _net_benefit_tooltips(curves: dict[str, pd.DataFrame]) -> Spec:
    """An invisible strip for each risk, so that pointing anywhere reads off every line."""
    first = next(iter(curves.values()))
    risks = first["threshold"].to_numpy()
    borders = [*risks[:1], *(risks[:-1] + risks[1:]) / 2, *risks[-1:]]
    figures = [
        [f"{name}: {cell}" for cell in benefit_cells(curve)] for name, curve in curves.items()
    ]
    strips = first[["threshold", "act_all"]].assign(
        start=borders[:-1], end=borders[1:], models=list(map("; ".join, zip(*figures, strict=True)))
    )
    tooltip = [
        field("threshold:Q", title="Threshold probability", format=".3~%"),
        field("models:N", title="Net benefit"),
        field("act_all:Q", title="Acting on all", format=".3f"),
    ]
    return layer(strips, "rect", {"x": "start:Q", "x2": "end", "tooltip": tooltip}, opacity=0)


def score_histogram(
    histogram: pd.DataFrame, title: str, top: float, words: Words = DEFAULT_WORDS
) -> Chart:
    """One level's scores, each outcome as a share of its own rows, on an axis up to `top`."""
    data = histogram.dropna(subset="share").drop(columns=["feature", "level"])
    data, shares = _shares(data, top, words)
    bars = {"x": field("bin_lower:Q", title="Score", scale=EXACT), **FROM_ZERO}
    return chart([layer(data, "rect", bars | shares, opacity=0.55)], 130, title, is_narrow=True)


def label_shares(rows: pd.DataFrame, title: str, top: float, words: Words = DEFAULT_WORDS) -> Chart:
    """The same for a score of labels, which are in `label`, in their order."""
    rows = rows.dropna(subset="share")
    data = rows[["outcome", "share", "count"]].assign(label=short_labels(rows["label"]))
    data, shares = _shares(data, top, words)
    tilt = -30 if data["label"].drop_duplicates().str.len().sum() > 26 else 0
    x = field("label:N", title=None, sort=None, axis={**EVERY_LABEL, "labelAngle": tilt})
    return chart(
        [layer(data, "bar", {"x": x, "xOffset": "outcome:N"} | shares)], 130, title, is_narrow=True
    )


def _shares(rows: pd.DataFrame, top: float, words: Words) -> tuple[pd.DataFrame, Spec]:
    """The rows with each outcome's `name`, and the channels of their bars."""
    shades = {"negative": BLUE, "positive": MARK, "unknown": GREY}
    names = dict(zip(shades, distinct([words.non_events, words.events, "unknown"]), strict=True))
    outcomes = rows["outcome"].unique().tolist()
    has_key = outcomes != ["unknown"]
    colours = {
        "domain": [names[outcome] for outcome in outcomes],
        "range": [shades[outcome] for outcome in outcomes] if has_key else [BLUE],
    }
    key = {**KEY_BELOW, "offset": 4, "columns": 2} if has_key else None
    axis = {"format": "%", "tickCount": 3}
    return rows.assign(name=rows["outcome"].map(names)), {
        "y": field("share:Q", title="Share", axis=axis, scale={"domain": [0, top]}),
        "color": field("name:N", scale=colours, legend=key),
        "tooltip": [field("name:N", title="Outcome"), field("count:Q", format=",")],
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
        field("mean_score:Q", title="Predicted", format=".2p"),
        field("observed:Q", title="Observed", format=".2p"),
        field("n:Q", title="N", format=","),
    ]
    dots = {"x": x, "y": y, "tooltip": tooltip}
    layers = [
        layer(curve[["mean_score", "observed"]], "line", {"x": x, "y": y}, color=MARK, clip=True),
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
        text=numbers.cells(cells),
        label=pd.Series(
            [numbers.cell(row).value for row in cells.to_dict("records")], cells.index, "str"
        )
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
            field("n_pos:Q", title="Cases"),
        ],
    }
    blues = {"range": ["#eef5fd", "#4f9be8"], "interpolate": "rgb"}
    shaded = cell | {"color": field("value:Q", legend=None, scale=blues)}
    layers = [
        layer(data, "rect", cell, color="#d5d7db", stroke="white"),
        layer(data, "rect", shaded, "isValid(datum.value)", stroke="white"),
        layer(data, "text", cell | {"text": "label:N"}, color="#14181f"),
    ]
    first = cells.iloc[0].to_dict()
    title = f"{numbers.head(first)} by {down} and {across}"
    key = f"Grey, with *: too few {numbers.words_of(first).people} to judge" if small.any() else ""
    return chart(layers, {"step": 32}, title, key)
