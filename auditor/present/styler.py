"""A pandas Styler in which users' text stays text, in HTML and in LaTeX."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import pandas as pd
from markupsafe import escape
from pandas.io.formats.style import Styler

LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    # pdfLaTeX prints the first three as other signs, and stops at the rest.
    | {"<": "$<$", ">": "$>$", "|": "$|$", "≥": r"$\geq$", "≤": r"$\leq$", "−": "$-$"}
    | {"[": "{[}", "*": "{*}"}  # after the end of a row, they would be read as its options
)
_escaping: ContextVar[Callable[[str], str]] = ContextVar("escaping", default=escape)


class TextStyler(Styler):
    """pandas fixes the escaping when a format is set, before the output is known."""

    def to_latex(self, *args: Any, **options: Any) -> Any:
        defaults: dict[str, Any] = {"convert_css": True, "multirow_align": "naive"}
        earlier = _escaping.set(lambda text: text.translate(LATEX))
        try:
            return super().to_latex(*args, **defaults | options)
        finally:
            _escaping.reset(earlier)


def with_shades(table: pd.DataFrame, shades: pd.DataFrame) -> Styler:
    styler = TextStyler(table).apply(lambda _: shades.to_numpy(), axis=None).format(_escaped)
    return styler.format_index(_escaped, axis=0).format_index(_escaped, axis=1)


def _escaped(value: object) -> str:
    return str(_escaping.get()(str(value)))
