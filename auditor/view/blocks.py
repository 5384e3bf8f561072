"""What a section is made of. A page and the report each set these in their own way."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import pandas as pd
from markupsafe import Markup

from auditor.view import html
from auditor.view.charts.spec import Chart


class Heading(NamedTuple):
    text: str


class Aside(NamedTuple):
    """An explanation, set smaller than what it explains."""

    text: str


class Figure(NamedTuple):
    chart: Chart
    caption: str = ""


class Figures(NamedTuple):
    """Side by side."""

    figures: list[Figure]
    columns: int = 2


class Table(NamedTuple):
    """Tidy rows or, with `html.plain_table`, any. A long one is paged or cut."""

    rows: pd.DataFrame
    key: str
    view: Callable[[pd.DataFrame], Markup] = html.metric_table


Block = str | Markup | Heading | Aside | Figure | Figures | Table
Blocks = Iterator[Block]
