"""Counts and lists as they read in a sentence."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

SHOWN = 5


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(text: str) -> str:
    return f"'{text}'" if len(text) <= 60 else f"'{text[:57]}...'"


def listed(items: Sequence[str]) -> str:
    return ", ".join(map(quoted, items[:SHOWN])) + _rest(len(items))


def rows_named(numbers: Sequence[int] | NDArray[np.int64]) -> str:
    noun = "row" if len(numbers) == 1 else "rows"
    return f"{noun} {', '.join(map(str, numbers[:SHOWN]))}{_rest(len(numbers))}"


def _rest(count: int) -> str:
    return f" and {count - SHOWN:,} more" if count > SHOWN else ""
