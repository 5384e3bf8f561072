"""The closed forms behind findings, against statsmodels, SciPy and plain loops."""

import numpy as np
import pytest
from helpers import CLUSTERED, audit, cohort, from_counts, rows_of
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.contingency_tables import StratifiedTable
from statsmodels.stats.proportion import confint_proportions_2indep

from auditor.core.inference.intervals import Evidence

COUNTS = st.tuples(st.integers(0, 60), st.integers(0, 60)).filter(sum)


def evidence(hits, trials, **more):
    hits, trials = (np.array(counts, float).reshape(len(counts), -1) for counts in (hits, trials))
    return Evidence(hits / trials, trials, trials, np.full(len(hits), np.inf), **more)


def contrast(hits, trials, **more):
    levels = evidence(hits, trials, **more)
    return levels.against(levels.others(), 0.025)


@given(COUNTS, COUNTS)
def test_a_difference_has_newcombes_interval(first, second):
    gap = contrast([first[0], second[0]], [sum(first), sum(second)]).gap
    expected = confint_proportions_2indep(first[0], sum(first), second[0], sum(second), "newcomb")
    assert (gap.low[0], gap.high[0]) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("hits", [(76, 172), (300, 310), (900, 500)])
def test_a_ratios_interval_is_near_the_score_interval(hits):
    result = contrast(hits, [1000, 1000])
    expected = confint_proportions_2indep(hits[0], 1000, hits[1], 1000, "score", compare="ratio")
    assert np.array(result.group.divided_by(result.other))[1:, 0] == pytest.approx(
        expected, rel=0.01
    )


def test_a_ratio_with_no_hits_on_one_side():
    result = contrast([0, 30], [50, 50])
    value, low, high = np.array(result.group.divided_by(result.other))
    assert (value[0], low[0], value[1], high[1]) == (0, 0, np.inf, np.inf)
    assert 0.05 < high[0] < 0.2 and low[1] == pytest.approx(1 / high[0])


def test_p_values_are_the_corrected_likelihood_ratio_tests():
    expected = stats.chi2_contingency([[30, 70], [50, 50]], lambda_="log-likelihood").pvalue
    assert contrast([30, 50], [100, 100]).p == pytest.approx([expected] * 2)


def test_strata_are_joined_as_mantel_and_haenszel_do():
    hits, trials = (
        np.array([[30, 150, 80], [90, 60, 17]]),
        np.array([[200, 300, 100], [800, 150, 25]]),
    )
    result = contrast(hits, trials)
    table = StratifiedTable(np.stack([hits, trials - hits], axis=1))
    assert result.group.divided_by(result.other).value[0] == pytest.approx(table.riskratio_pooled)
    assert result.statistic[0] ** 2 == pytest.approx(table.test_null_odds(True).statistic, rel=0.05)


def test_settings_that_disagree_become_the_observations():
    trials = np.full((2, 4), 2000)
    agree = contrast([[1400, 1500, 1560, 1200], [1600] * 4], trials, clusters=4)
    split = contrast([[1200, 1700, 1720, 1040], [1600] * 4], trials, clusters=4)
    assert agree.gap.value == pytest.approx(split.gap.value) and agree.p[0] < 1e-20
    gaps = np.array([1200, 1700, 1720, 1040]) / 2000 - 0.8
    assert 0 <= split.p[0] - stats.ttest_1samp(gaps, 0).pvalue < 0.12  # corrected for continuity


def test_the_interval_of_a_gap_in_auroc_is_delongs():
    frame = cohort(4000, levels="ab").round(2)

    def delong(rows):
        order = (
            np.sign(np.subtract.outer(*(rows.s[rows.y == y].to_numpy() for y in (1, 0)))) / 2 + 0.5
        )
        return order.mean(), sum(np.var(order.mean(axis=k)) / order.shape[1 - k] for k in (0, 1))

    (a, noise_a), (b, noise_b) = (delong(rows) for _, rows in frame.groupby("g"))
    result = rows_of(audit(frame, by="g").find_gaps("s", metrics=["auroc"])).iloc[0]
    assert (result.level_estimate, result.rest_estimate) == pytest.approx((a, b))
    assert (result.upper - result.lower) / 3.92 == pytest.approx(
        (noise_a + noise_b) ** 0.5, rel=0.08
    )


@pytest.mark.parametrize("metric", ["sensitivity", "auroc", "observed_over_expected", "f1"])
def test_copies_in_one_cluster_add_nothing(metric):
    frame = cohort(1200).assign(id=range(1200))

    def width(data, **options):
        result = rows_of(audit(data, by="g").find_gaps("s", metrics=[metric], **options))
        return (result.upper - result.lower).to_numpy()

    assert width(frame.loc[frame.index.repeat(5)], inference=CLUSTERED) == pytest.approx(
        width(frame), rel=0.12
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("level", "rest", "cases"),
    [(0.7, 0.8, 60), (0.78, 0.8, 150), (0.96, 0.99, 120), (0.5, 0.5, 40)],
)
def test_the_events_needed_settle_the_question_four_times_in_five(level, rest, cases):
    def gap(n, caught, others):
        frame = from_counts(a=(caught, n - caught, 0, 0), b=(others, 4 * n - others, 0, 0))
        return rows_of(audit(frame).find_gaps("s", metrics=["sensitivity"])).iloc[0]

    caught, others = round(level * cases), round(rest * 4 * cases)
    n = cases + int(gap(cases, caught, others).events_needed)
    rng = np.random.default_rng(0)
    draws = rng.binomial([n, 4 * n], [caught / cases, others / cases / 4], (80, 2))
    assert 0.72 <= np.mean([gap(n, *draw).verdict != "inconclusive" for draw in draws]) <= 0.96
