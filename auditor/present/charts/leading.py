"""Page one's chart: each leading group beside those that it was compared with."""

from functools import partial

import pandas as pd

from auditor.analyses.sides import RANKINGS
from auditor.present.charts.spec import Chart, field, layer
from auditor.present.charts.style import BLUE, GREY, INK, ORANGE, OWN_COLOUR, YELLOW, chart
from auditor.text import percent

COLOURS = {"concern": ORANGE, "noted": INK, "unsettled": YELLOW, "clear": BLUE}
LINE = 52  # pixels: a name, the figures, and the marks
BELOW = 15  # the marks, from the middle of their line


def gaps(rows: pd.DataFrame, title: str) -> Chart:
    """From rows of a judgement, each with a `label` and a `measure`. None is above 1."""

    def figures(measure: str, metric: str, own: float, other: float) -> str:
        shown = "{:.2f}".format if metric in RANKINGS else percent
        return f"{measure}: {shown(own)}, against {shown(other)}"

    parts = (rows[name] for name in ("measure", "metric", "level_estimate", "reference_estimate"))
    ends = ["level_estimate", "reference_estimate", "level_lower", "level_upper"]
    data = rows[["label", *ends]].assign(
        place=range(len(rows)), colour=rows["status"].map(COLOURS), text=list(map(figures, *parts))
    )
    scale = {
        "domain": [min(0, data[ends].min().min()), min(1, max(0.02, 1.1 * data[ends].max().max()))],
        "nice": False,
    }
    axis = {"format": "%", "tickCount": 5, "grid": False}
    line = {"y": field("place:O", axis=None)}
    bar = line | {"x": "level_lower:Q", "x2": "level_upper", "color": OWN_COLOUR}
    ring = line | {"x": "reference_estimate:Q"}
    x = field("level_estimate:Q", title=None, scale=scale, axis=axis)
    point = partial(layer, data, "point", opacity=1, yOffset=BELOW)
    words = partial(layer, data, "text", align="left", fontSize=13, color=INK)
    layers = [
        layer(data, "rule", line, color="#e3e5e8", yOffset=BELOW),
        layer(data, "rule", bar, strokeWidth=2.5, yOffset=BELOW),
        point(ring, color=GREY, fill="white", size=60),
        point(line | {"x": x, "color": OWN_COLOUR}, filled=True, size=90),
        words(line | {"x": {"value": 0}, "text": "label:N"}, dy=-14, fontWeight="bold"),
        words(line | {"x": {"value": 0}, "text": "text:N"}, dy=1),
    ]
    key = "Dot and bar: the group. Ring: those it is compared with"
    return chart(layers, LINE * len(rows), title, key)
