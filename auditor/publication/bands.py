"""Score bands: who is in each, and what a threshold at its edge would flag and catch."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Context
from itertools import pairwise

import numpy as np
import pandas as pd
from pydantic import TypeAdapter, ValidationError

from auditor.arrays import Array, divide
from auditor.constants import BANDS, MAX_BANDS
from auditor.core.data.cohort import Cohort
from auditor.core.data.grouping import Grouping, quantile_edges
from auditor.core.data.score import Score
from auditor.core.plan import Bands
from auditor.core.question import Need, Question
from auditor.core.study import Study
from auditor.text import as_text

UNKNOWN, NEGATIVE, POSITIVE = range(3)
EDGE_DIGITS = Context(6, ROUND_FLOOR)


@dataclass(frozen=True)
class ScoreBands(Question):
    """Each band of each level, the most likely positive first. `bands` is a number, or edges.

    In a cohort for sharing, a band that is thin in any level joins its neighbour in all the
    feature's levels, or else the overall band less the other levels would give it back. A feature
    is left out if that leaves one band, or if another feature's could be subtracted from its own.
    """

    needs = (Need.GRADES,)

    bands: int | tuple[float, ...] = BANDS

    def answer(self, study: Study) -> pd.DataFrame:
        cohort, score = study.cohort, study.score
        edges = _edges(cohort, score, self.bands)
        cuts = score.cut(edges)
        band = (len(edges) - score.binned(score.values, cuts[::-1])).astype(np.int16)
        whole = _shown(cohort, cohort.overall, band, np.arange(len(edges) + 2))
        tables, printed = list[pd.DataFrame](), list[Array]()
        for grouping in study.groupings:
            starts = _shown(cohort, grouping, band, whole)
            joined = (np.searchsorted(starts, np.arange(len(edges) + 1), "right") - 1)[band]
            cells = grouping.cell_codes(joined, len(starts))
            is_lost = len(starts) == 2 and len(edges) > 0
            if tables and (is_lost or not cohort.may_tabulate(cells, printed)):
                continue
            printed.append(cells)
            tables.append(_table(study, grouping, joined, edges[starts[1:-1] - 1]))
        return pd.concat(tables, ignore_index=True)


def checked_bands(bands: object) -> int | tuple[float, ...]:
    try:
        return TypeAdapter(Bands).validate_python(bands)
    except ValidationError:
        raise ValueError(
            f"Give a whole number of bands from 2 to {MAX_BANDS}, or a list of up to {MAX_BANDS} "
            "finite edges or thresholds."
        ) from None


def _edges(cohort: Cohort, score: Score, bands: int | tuple[float, ...]) -> Array:
    """In the score's own units, from the one that flags fewest."""
    if isinstance(bands, int) and 0 < len(score.scale.order) <= bands:  # a band for each label
        cuts = np.sort(score.sign * np.arange(1.0, len(score.scale.order) + 1))[1:]
    elif isinstance(bands, int):
        exact = quantile_edges(score.values, bands, cohort.people.everybody.mass)
        # Between scores that are all but tied, an edge would run to a dozen digits.
        short = [float(EDGE_DIGITS.create_decimal(repr(edge))) for edge in exact]
        cuts = np.array(short if len(set(short)) == len(exact) else exact)
    else:
        cuts = np.unique(score.sign * np.array(bands, float))
    return np.asarray(score.sign * cuts[::-1] + 0.0)


def _shown(cohort: Cohort, grouping: Grouping, band: Array, starts: Array) -> Array:
    """Of the bands at which rows start, with the end after them, those that every level allows."""
    if cohort.unpooled is cohort:
        return starts
    order = np.lexsort((band, grouping.codes))
    by_level = np.split(order, np.cumsum(np.bincount(grouping.codes))[:-1])
    for rows in sorted(filter(len, by_level), key=len):
        starts = np.unique(starts[cohort.shown_cuts(rows, np.searchsorted(band[rows], starts))])
    return starts


def _table(study: Study, grouping: Grouping, band: Array, edges: Array) -> pd.DataFrame:
    cohort, bands = study.cohort, len(edges) + 1
    cells = band * 3 + np.where(cohort.known, cohort.truth + NEGATIVE, UNKNOWN)
    counts = grouping.count(cells, 3 * bands).reshape(-1, bands, 3).astype(int)
    mass = grouping.tally(cells, 3 * bands).reshape(-1, bands, 3)
    people, running = counts.sum(axis=2), mass.cumsum(axis=1)
    tp, fp = running[..., POSITIVE], running[..., NEGATIVE]
    flagged = grouping.everybody.tally(band, bands).cumsum(axis=1)
    positives, negatives = tp[:, -1:], fp[:, -1:]
    rate = divide(mass[..., POSITIVE], mass[..., NEGATIVE:].sum(axis=2))
    sensitivity, fpr = divide(tp, positives), divide(fp, negatives)
    columns = {
        "threshold": np.append(edges, -study.score.sign * np.inf),
        "band": np.array(list(_names(study.score, edges)), object),
        "n": people,
        "flagged": people.cumsum(axis=1),
        "selection_rate": divide(flagged, flagged[:, -1:]),
    }
    if study.design.outcome:
        columns |= {
            "n_pos": counts[..., POSITIVE],
            "n_neg": counts[..., NEGATIVE],
            "event_rate": rate,
            "lift": divide(rate, divide(positives, positives + negatives)),
            "sensitivity": sensitivity,
            "specificity": 1 - fpr,
            "ppv": divide(tp, tp + fp),
            "number_needed_to_evaluate": divide(tp + fp, tp),
            "ks": np.abs(sensitivity - fpr),
        }
    columns = {"level": np.array(grouping.levels, object)[:, None]} | columns
    flat = {name: np.broadcast_to(values, people.shape).ravel() for name, values in columns.items()}
    return pd.DataFrame({"feature": grouping.name} | flat)


def _names(score: Score, edges: Array) -> Iterator[str]:
    """Each band includes the edge at which it would be flagged."""
    if order := score.scale.order:
        places = score.sign * np.arange(1, len(order) + 1)
        for high, low in pairwise([np.inf, *score.sign * edges, -np.inf]):
            labels = np.array(order)[(low <= places) & (places < high)].tolist()
            yield " to ".join(dict.fromkeys(labels[:1] + labels[-1:])) or "None"
    elif not len(edges):
        yield "All scores"
    elif score.scale.lower_is_positive:
        texts = list(map(as_text, edges))
        inner = (f"> {low} to {high}" for low, high in pairwise(texts))
        yield from (f"≤ {texts[0]}", *inner, f"> {texts[-1]}")
    else:
        texts = list(map(as_text, edges))
        inner = (f"{low} to < {high}" for high, low in pairwise(texts))
        yield from (f"≥ {texts[0]}", *inner, f"< {texts[-1]}")
