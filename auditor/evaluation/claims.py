"""What may be claimed of calibration, of net benefit, of a new model and of impact ratios."""

import math
from collections.abc import Collection
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from auditor.constants import CALIBRATION_SLACK, OUTCOME_RATIO
from auditor.core.tolerances import is_below_four_fifths

Run = tuple[float, float]  # the first and the last of consecutive thresholds
TIED = 1e-12  # net benefits that differ by less are equal but for rounding


class CalibrationClaim(NamedTuple):
    """Whether risks are too low or too high on average, and spread too widely or too narrowly."""

    ratio: float  # observed over expected
    average: Literal["undefined", "right", "unsure", "low", "high"]
    spread: Literal["", "wide", "narrow"]
    ends: tuple[str, str]  # "low", "high" or "", for the lowest and for the highest bin of risks


def calibration(summary: pd.DataFrame, bins: pd.DataFrame) -> CalibrationClaim:
    """Judge one level. A fault must be both beyond chance and beyond `CALIBRATION_SLACK`.

    The slope says how risks are spread, but only the bins say in which direction each end errs.
    """
    rows = summary.set_index("metric")[["estimate", "lower", "upper"]]
    ratio, lower, upper = rows.loc["observed_over_expected"].to_numpy()
    slope, slope_lower, slope_upper = rows.loc["calibration_slope"].to_numpy()
    average: Literal["undefined", "right", "unsure", "low", "high"] = "unsure"
    if math.isnan(ratio):
        average = "undefined"
    elif lower > 1 and ratio > CALIBRATION_SLACK:
        average = "low"
    elif upper < 1 and ratio < 1 / CALIBRATION_SLACK:
        average = "high"
    elif lower >= 1 / OUTCOME_RATIO and upper <= OUTCOME_RATIO:
        average = "right"
    spread: Literal["", "wide", "narrow"] = ""
    if slope_upper < 1 and slope < CALIBRATION_SLACK**-2:
        spread = "wide"
    elif slope_lower > 1 and slope > CALIBRATION_SLACK**2:
        spread = "narrow"
    errors = np.select(
        [bins["lower"] > bins["mean_score"], bins["upper"] < bins["mean_score"]],
        ["low", "high"],
        "",
    )
    ends = (str(errors[0]), str(errors[-1])) if len(errors) > 1 else ("", "")
    return CalibrationClaim(ratio, average, spread, ends)


def winning_runs(curve: pd.DataFrame, column: str) -> list[Run]:
    """The runs of one level's thresholds at which `column` beats acting on all and on none."""
    wins = curve[column] > curve["act_all"].clip(lower=0) + TIED
    runs = curve["threshold"][wins].groupby((~wins).cumsum()[wins])
    return [(run.min(), run.max()) for _, run in runs]


def beats_nobody(curve: pd.DataFrame) -> bool:
    """Whether, at any threshold, the model does better than acting on nobody."""
    return bool((curve["net_benefit"] > TIED).any())


def weighed_changes(rows: pd.DataFrame, confidence: float) -> pd.DataFrame:
    """Add `loss` and `verdict` to the rows of a labelled comparison of two models.

    One of many intervals will miss by chance, so a "loss" or a "gain" must hold after a Bonferroni
    correction for their number. A loss that only the uncorrected interval shows is a "hint".
    """
    rows = rows[
        rows["direction"].isin(["higher", "lower"]) & rows["lower"].notna() & ~rows["too_few"]
    ]
    tail, sign = (1 - confidence) / 2, np.where(rows["direction"] == "higher", 1, -1)
    loss = sign * (rows["no_difference"] - rows["estimate"])
    above, below = rows["upper"] - rows["estimate"], rows["estimate"] - rows["lower"]
    to_gain, to_loss = above.where(sign > 0, below), below.where(sign > 0, above)
    widening = ndtri(tail / max(len(rows), 1)) / ndtri(tail)
    verdicts = {
        "loss": loss > to_gain * widening,
        "gain": -loss > to_loss * widening,
        "hint": loss > to_gain,
    }
    return rows.assign(loss=loss, verdict=np.select(list(verdicts.values()), list(verdicts), ""))


def four_fifths(ratios: pd.DataFrame, proven: Collection[str] | None) -> pd.Series:
    """For labelled impact ratios: "below", "perhaps" (by chance), "above", or "" if too few.

    `proven` are the levels for which the findings rule out chance, if they judged these ratios.
    """
    is_benchmark = ratios["level"] == ratios["reference"]
    is_judged = (
        ~ratios["too_few"]
        & ratios["estimate"].notna()
        & (not ratios["too_few"][is_benchmark].any())
    )
    is_below = is_below_four_fifths(ratios["estimate"])
    is_sure = ratios["level"].isin(ratios["level"] if proven is None else proven)
    verdicts = np.select([~is_judged, ~is_below, is_sure], ["", "above", "below"], "perhaps")
    return pd.Series(verdicts, ratios.index)
