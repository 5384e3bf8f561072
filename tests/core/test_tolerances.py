"""When a gap is large, when it is surely small, and how many more people would settle it."""

import numpy as np
import pandas as pd
import pytest
from helpers import audit, cohort, from_counts, rows_of
from scipy.stats import norm

from auditor.constants import SETTLING_POWER
from auditor.core.inference.intervals import Contrast, Interval
from auditor.core.tolerances import Bounds
from auditor.findings.verdicts import ScreeningSettings
from auditor.metrics import AUROC, FNR, Sensitivity

pytestmark = pytest.mark.filterwarnings("ignore::auditor.text.AuditWarning")
POINTS, ERRORS, TAIL = Bounds(0.05), Bounds(0.05, 1.5), 0.025


def contrast(level, other, errors=(0, 0)):
    """Two normal estimates, with their standard errors."""
    level, other = np.atleast_1d(level, other)
    halves = norm.isf(TAIL) * np.array(errors)
    sides = (Interval(at, at - h, at + h) for at, h in zip((level, other), halves, strict=True))
    z = (level - other) / max(np.hypot(*errors), 1e-12)
    return Contrast(*sides, z, 2 * norm.sf(abs(z)))


@pytest.mark.parametrize(
    ("bounds", "level", "other", "is_large"),
    [
        (POINTS, 0.35, 0.3, False),  # at the bound, on either side
        (POINTS, 0.3, 0.35, False),
        (POINTS, 0.351, 0.3, True),
        (POINTS, 0.3, 0.351, True),
        (ERRORS, 0.031, 0.02, True),
        (ERRORS, 0.029, 0.02, False),
        (ERRORS, 0.01, 0.0, True),
        (ERRORS, 0.0, 0.01, True),
        (ERRORS, 0.0, 0.0, False),
    ],
)
def test_an_exact_gap_is_either_large_or_within_bounds(bounds, level, other, is_large):
    gap = contrast(level, other)
    assert bounds.is_large(gap) == is_large
    assert is_large or bounds.is_within(gap)
    assert not (is_large and bounds.is_within(gap))


@pytest.mark.parametrize(
    ("metric", "level", "other", "is_large"),
    [(FNR(), 0.04, 0.01, True), (Sensitivity(), 0.96, 0.99, True), (AUROC(), 0.96, 0.99, False)],
)
def test_only_errors_are_also_judged_by_their_ratio(metric, level, other, is_large):
    assert ScreeningSettings().harm(metric).bounds.is_large(contrast(level, other)) == is_large


@pytest.mark.parametrize(
    ("terms", "need"),
    [({"tolerance": -1}, "not negative"), ({"ratio_tolerance": 0.5}, "1 or more")],
)
def test_a_bound_out_of_range_is_told_its_range(terms, need):
    with pytest.raises(ValueError, match=need):
        ScreeningSettings(**terms)


def test_with_an_ideal_worse_is_further_from_it():
    class Slope(AUROC):
        direction, ideal = "none", 1.0

    harm = ScreeningSettings().harm(Slope())
    gaps = contrast([0.5, 1.5, 0.9, 1.1], [1.2, 0.8, 1.2, 0.8])
    assert harm.is_worse(gaps).tolist() == [True, True, False, False]


def share_settled(bounds, level, other, errors, tests):
    """By simulation: how often a gap proves real and large, or surely small."""
    rng = np.random.default_rng(0)
    drawn = contrast(*rng.normal([level, other], errors, (20_000, 2)).T, errors)
    is_found = bounds.is_large(drawn) & (drawn.p * tests <= 2 * TAIL)
    return (is_found | bounds.is_within(drawn)).mean()


@pytest.mark.parametrize("is_swapped", [False, True])
@pytest.mark.parametrize(
    ("bounds", "level", "other", "errors"),
    [
        (POINTS, 0.6, 0.3, (0.2, 0.05)),  # large, so it only has to prove real
        (POINTS, 0.357, 0.3, (0.04, 0.01)),  # real sooner than it is surely past the bound
        (POINTS, 0.33, 0.3, (0.04, 0.01)),
        (POINTS, 0.303, 0.3, (0.04, 0.01)),  # either end of the interval may stick out
        (ERRORS, 0.032, 0.02, (0.005, 0.01)),
        (ERRORS, 0.032, 0.02, (0.01, 0.002)),
        (ERRORS, 0.025, 0.02, (0.005, 0.01)),
        (ERRORS, 0.0202, 0.02, (0.01, 0.002)),
        (ERRORS, 0.0202, 0.02, (0.002, 0.01)),
    ],
)
def test_the_growth_that_is_asked_for_is_enough_and_little_more(
    bounds, level, other, errors, is_swapped
):
    if is_swapped:
        level, other, errors = other, level, errors[::-1]
    (growth,) = bounds.growth_to_settle(contrast(level, other, errors), TAIL, tests=20)
    less, asked = (
        share_settled(bounds, level, other, np.array(errors) / np.sqrt(factor), tests=20)
        for factor in (growth / 1.15, growth)
    )
    assert less < SETTLING_POWER < asked + 0.01


def test_the_events_that_are_needed_are_those_to_add():
    frame = from_counts(a=(60, 40, 10, 90), b=(70, 30, 10, 90))
    gaps = rows_of(audit(frame).find_gaps("s", metrics=[FNR()]))
    shown = gaps.loc["a", "fnr"]
    error = np.sqrt(np.array([0.4 * 0.6, 0.3 * 0.7]) / (100 + shown.events_needed))
    assert share_settled(ERRORS, 0.4, 0.3, error, tests=2) == pytest.approx(0.83, abs=0.025)


def test_a_level_of_too_few_needs_at_least_enough_to_be_judged():
    frame = from_counts(a=(0, 8, 0, 2), b=(900, 100, 100, 900))
    gaps = rows_of(audit(frame).find_gaps("s", metrics=[AUROC()]))
    assert gaps.events_needed["a", "auroc"] == 32  # five times the rows bring ten non-cases


def test_copies_count_as_rows_in_the_interval_but_not_in_the_verdict():
    once, thrice = (
        rows_of(audit(pd.concat([cohort()] * copies), by="g").find_gaps("s", metrics=[FNR()]))
        for copies in (1, 3)
    )
    widths = [(gaps.upper - gaps.lower).to_numpy() for gaps in (once, thrice)]
    assert widths[0] / widths[1] == pytest.approx(np.sqrt(3), rel=0.03)
    assert thrice.p_adjusted.to_numpy() == pytest.approx(once.p_adjusted.to_numpy())
