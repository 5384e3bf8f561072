"""Why a level's decisions differ from its comparator's, as far as the scores can say."""

from collections.abc import Mapping

import numpy as np
from scipy.special import logit

from auditor.analyses.screening import COMMON, Screen
from auditor.arrays import Array, divide
from auditor.conclusions.kinds import KINDS
from auditor.conclusions.verdicts import Verdicts
from auditor.constants import ACCOUNTED_SHARE, BASE_RATE_SHARE, FOLLOW_UP_ALPHA, SHIFTED_SHARE
from auditor.inference.evidence import Contrast


def causes(
    verdicts: Verdicts, others: Mapping[str, Verdicts], screens: Mapping[str, Screen], lean: int
) -> Array:
    """For each level the first of these, or "". `lean` is 1 where the harm is to be flagged less.

    thresholds  its own threshold leans the way of the gap, and half of that goes under a common one
    shifted     its scores are off, the way of the gap
    base_rate   its scores are about right, and its base rate leans the way of the gap
    ranking     its cases are told from its non-cases less well

    `others` are the subject's verdicts by kind. Each is measured against this gap's comparator.
    """
    found, base_rate = {"": np.zeros(len(verdicts.worse), bool)}, screens.get("prevalence")
    if common := screens.get(COMMON + verdicts.harm.name):
        own, mass = verdicts.subject.thresholds, verdicts.subject.masses["n"]
        theirs = divide(verdicts.of_comparators(own * mass), verdicts.of_comparators(mass))
        left = divide(verdicts.measure(common).gap.value, verdicts.contrast.gap.value)
        found["thresholds"] = (lean * (own - theirs) > 0) & (left < ACCOUNTED_SHARE)
    meaning = next((v for kind, v in others.items() if _is_of_scores(kind, lean)), None)
    if meaning and base_rate:
        ranking = others["ranked_worse"]
        ranks, same, base = map(verdicts.measure, (ranking.screen, meaning.screen, base_rate))
        understated, rarer = lean * _log_odds_ratio(same), -lean * _log_odds_ratio(base)
        # Its scores fall short of the others' by what they understate, and by what is rarer.
        is_off = understated > SHIFTED_SHARE * (understated + rarer).clip(0)
        is_off |= meaning.harm.is_shown_by(same, 1)
        follows = rarer > BASE_RATE_SHARE * np.abs(_log_odds_ratio(verdicts.contrast))
        found["shifted"] = is_off & (same.p <= FOLLOW_UP_ALPHA)
        found["base_rate"] = follows & (base.p <= FOLLOW_UP_ALPHA) & ~is_off & ~np.isnan(same.p)
        found["ranking"] = ranking.harm.is_shown_by(ranks, FOLLOW_UP_ALPHA)
    return np.select(list(found.values()), list(found), "").astype(object)


def _is_of_scores(kind: str, lean: int) -> bool:
    return KINDS[kind].metric == "outcomes_at_same_score" and KINDS[kind].lean == lean


def _log_odds_ratio(contrast: Contrast) -> Array:
    own, other = (logit(side.value.clip(1e-6, 1 - 1e-6)) for side in (contrast.own, contrast.other))
    return np.asarray(own - other)
