"""Numbers, lists and dates as people type them. What could mean two things is refused."""

import datetime
import re

from auditor.core.data.conditions import Bound
from auditor.core.data.score import Score
from auditor.core.thresholds.policy import checked_number
from auditor.text import quoted

EMPTY = "Type a number."
THOUSANDS = r"-?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"


def number(typed: str | None) -> float | None:
    """A comma may mark decimals, and 10% is 0.1, as in a file."""
    if not (text := (typed or "").strip().replace("−", "-")):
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


def required_number(typed: str) -> float:
    if (found := number(typed)) is None:
        raise ValueError(EMPTY)
    return found


def gap(typed: str) -> float:
    """Between two rates. A bare 10 may mean 10 points, and would be taken as 1,000."""
    if (found := required_number(typed)) >= 1:
        raise ValueError("A gap between two rates is below 1. For 10 points, type 10% or 0.1.")
    return found


def whole_number(typed: str) -> int:
    if not typed.strip().isdecimal():
        raise ValueError(f"{quoted(typed)} is not a whole number.")
    return int(typed)


def threshold(typed: str, score: Score) -> float | None:
    """In the score's own units: 10% is 0.1 of a probability, and 10 of a risk from 0 to 100."""
    if score.scale.percent:
        return number(typed.strip().removesuffix("%"))
    if "%" in typed and not score.is_probability:
        low, high = score.extent
        raise ValueError(
            f"'{score.scale.column}' runs from {low:g} to {high:g}, and is not declared as a risk "
            "from 0 to 100. Leave out the % sign."
        )
    return number(typed)


def edges(typed: str) -> list[float]:
    """With semicolons between the edges, a comma is a decimal mark."""
    if ";" in typed:
        pieces = typed.split(";")
    else:
        words = re.sub(r"\s+%", "%", typed).replace(", ", " ").strip(", ").split()
        pieces = [piece for word in words for piece in _apart(word, is_alone=len(words) == 1)]
    if odd := [piece for piece in pieces if re.fullmatch(r"0\d\d", piece)]:
        raise ValueError(f"{quoted(odd[0])} looks like part of a number. Write 25000, 50000.")
    return sorted({edge for edge in map(number, pieces) if edge is not None})


def _apart(word: str, is_alone: bool) -> list[str]:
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


def bound(typed: str, *, is_date: bool) -> Bound | None:
    if not (is_date and typed.strip()):
        return number(typed)
    try:
        return datetime.datetime.strptime(typed.strip(), "%Y-%m-%d").date()
    except ValueError:
        raise ValueError(f"{quoted(typed)} is not a date such as 2024-12-31.") from None
