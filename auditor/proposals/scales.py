"""A score that is a fraction in some files or months, and points or a percentage in others."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from auditor.proposals import words
from auditor.proposals.profile import Column
from auditor.text import listed

CHANCE = 1e-6  # that a part's scores are all below 1, though it has the scale of the rest
MOST_TRIED = 5


def mixed(score: Column, columns: Sequence[Column]) -> str | None:
    """The question, which names the parts on each scale."""
    if len(score.finite) <= 2:
        return None
    sources = [one for one in columns if one.named(words.TIME, words.VARIANT) and one.classes]
    sources = [*(one for one in columns if one.named(words.FILE) and one.classes), *sources]
    # A sample may miss a small file.
    if not sources or not ((numbers := score.whole().numbers) > 1).any():
        return None
    for source in sources[:MOST_TRIED]:
        parts = pd.Series(numbers).groupby(source.cells.array, observed=True, sort=False)
        is_wider = parts.max() > 1
        above = (numbers > 1).sum() / (parts.count()[is_wider].sum() + 1)
        fractions = (
            ~is_wider
            & (parts.min() >= 0)
            & (parts.nunique() > 2)
            & (parts.count() * np.log1p(-min(above, 0.99)) < math.log(CHANCE))
        )
        if fractions.any() and is_wider.any():
            return (
                f"Is '{score.name}' on two scales? It runs from 0 to 1 where '{source.name}' is "
                f"{listed(fractions.index[fractions])}, and up to {parts.max().max():g} where "
                f"it is {listed(is_wider.index[is_wider])}. If so, figures that pool them are "
                "wrong: put both on one scale, or keep the rows of one."
            )
    return None
