"""What all charts share."""

import altair as alt
import pandas as pd

BLUE, ORANGE, GREY = "#2f80d8", "#e8641e", "#8a8f98"
# Okabe and Ito's palette, which colour-blind readers can tell apart, less black and yellow.
PALETTE = [BLUE, ORANGE, "#009e73", "#cc79a7", "#e6b000", "#56b4e9", "#8c6bd1", GREY]
WIDTH = 420
MAX_PANELS = 12


def series(title: str | None = None) -> alt.Color:
    """Colour by the field `series`, in the order of the data."""
    legend = alt.Legend(orient="bottom", columns=4, labelLimit=150, title=title, symbolOpacity=1)
    return alt.Color("series:N", sort=None, scale=alt.Scale(range=PALETTE), legend=legend)


def heading(text: str, *subtitles: str) -> alt.Title:
    lines = [line for line in subtitles if line]
    return alt.Title(
        text, subtitle=lines, anchor="start", fontSize=14, limit=WIDTH + 100, subtitleColor=GREY
    )


def diagonal(top: float = 1) -> alt.Chart:
    line = alt.Chart(pd.DataFrame({"at": [0, top]})).mark_line(
        color=GREY, strokeDash=[4, 4], strokeWidth=1
    )
    chart: alt.Chart = line.encode(x="at:Q", y="at:Q")
    return chart
