"""Numbers, lists and dates as people type them. What could mean two things is refused."""

import datetime
import re

from auditor.core.data.conditions import Bound
from auditor.core.data.score import Score
from auditor.core.thresholds.policy import checked_number
from auditor.text import quoted

EMPTY = "Type a number."
THOUSANDS = r"-?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"


def number(entry: str | None) -> float | None:
    """A comma may mark decimals, and 10% is 0.1, as in a file."""
    if not (text := (entry or "").strip().replace("−", "-")):
        return None
    if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
        raise ValueError(
            f"The comma in {text} may mark decimals or thousands. Use a point, or none."
        )
    plain = text.replace(",", "" if re.fullmatch(THOUSANDS, text) else ".")
    try:
        return checked_number(re.sub(r"\s*%$", "e-2", plain))
    except ValueError:
        raise ValueError(f"{quoted(text)} is not a finite number.") from None


def required_number(entry: str) -> float:
    if (value := number(entry)) is None:
        raise ValueError(EMPTY)
    return value


def gap(entry: str) -> float:
    """A gap between two rates. A bare 10 may mean 10 points, and would be taken as 1,000."""
    if (value := required_number(entry)) >= 1:
        raise ValueError("A gap between two rates is below 1. For 10 points, type 10% or 0.1.")
    return value


def whole_number(entry: str) -> int:
    if not entry.strip().isdecimal():
        raise ValueError(f"{quoted(entry)} is not a whole number.")
    return int(entry)


def threshold(entry: str, score: Score) -> float | None:
    """In the score's own units: 10% is 0.1 of a probability, and 10 of a risk from 0 to 100."""
    if score.scale.percent:
        return number(entry.strip().removesuffix("%"))
    if "%" in entry and not score.is_probability:
        low, high = score.extent
        raise ValueError(
            f"'{score.scale.column}' runs from {low:g} to {high:g}, and is not declared as a risk "
            "from 0 to 100. Leave out the % sign."
        )
    return number(entry)


def edges(entry: str) -> list[float]:
    """Bin edges, sorted. With semicolons between them, a comma is a decimal mark."""
    if ";" in entry:
        pieces = entry.split(";")
    else:
        words = re.sub(r"\s+%", "%", entry).replace(", ", " ").strip(", ").split()
        pieces = [piece for word in words for piece in _split_edges(word, is_alone=len(words) == 1)]
    if odd := [piece for piece in pieces if re.fullmatch(r"0\d\d", piece)]:
        raise ValueError(f"{quoted(odd[0])} looks like part of a number. Write 25000, 50000.")
    return sorted({edge for edge in map(number, pieces) if edge is not None})


def _split_edges(word: str, is_alone: bool) -> list[str]:
    """The edges in some text without spaces."""
    pieces = word.strip(",").split(",")
    if re.fullmatch(THOUSANDS, word):
        if not is_alone or any(piece.startswith("0") for piece in pieces):
            return ["".join(pieces)]
        if len(pieces) == 2:
            raise ValueError(
                f"{word} may be one edge or two. Write {''.join(pieces)}, or {', '.join(pieces)}."
            )
    if len(pieces) > 1 and not is_alone:
        raise ValueError(
            f"The comma in {word} may mark decimals or part two edges. Put a semicolon between "
            "the edges."
        )
    return pieces


def range_end(entry: str, *, is_date: bool) -> Bound | None:
    """One end of a filter's range, or None if it is left open."""
    if not (is_date and entry.strip()):
        return number(entry)
    try:
        return datetime.datetime.strptime(entry.strip(), "%Y-%m-%d").date()
    except ValueError:
        raise ValueError(f"{quoted(entry)} is not a date such as 2024-12-31.") from None
