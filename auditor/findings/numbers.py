"""How a gap is printed, on its measure's own scale."""

import math

from auditor.constants import FOUR_FIFTHS
from auditor.findings.gap import RANKINGS, RATIOS


def ratio_text(ratio: float) -> str:
    """With two decimals, or as many as keep it from rounding onto four fifths."""
    digits = next((d for d in range(2, 9) if round(ratio, d) != FOUR_FIFTHS), 2)
    return "beyond measure" if math.isinf(ratio) else f"{ratio:.{digits}f}"


def point_digits(gap: float) -> int:
    """The decimals that give a gap, in points, two significant digits."""
    return 0 if gap >= 0.095 else 1 if gap >= 0.0095 else 2


def figure(metric: str, value: float, beside: float) -> str:
    """A gap without its unit. `beside`, the largest figure next to it, sets the digits."""
    if metric in RATIOS:
        return ratio_text(value)
    if metric in RANKINGS:
        return f"{value:z.{3 if abs(beside) < 0.01 else 2}f}"
    return f"{100 * value:z.{2 if abs(beside) < 0.01 else 1}f}"


def unit(metric: str) -> str:
    return " points" if metric in ("fnr", "fpr") else ""


def with_interval(metric: str, value: float, low: float, high: float) -> str:
    """A gap for a table's cell, such as "4.0 points (2.1 to 5.9)"."""
    if math.isnan(value):
        return "—"
    largest = max(abs(value), abs(low), abs(high))
    gap = f"{figure(metric, value, largest)}{unit(metric)}"
    match [figure(metric, end, largest) for end in (low, high) if math.isfinite(end)]:
        case [lower, upper]:
            return f"{gap} ({lower} to {upper})"
        case [lower]:
            return f"{gap} (at least {lower})"
    return gap
