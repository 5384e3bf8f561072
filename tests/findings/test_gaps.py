from dataclasses import replace

import numpy as np
import pytest
from helpers import CLUSTERED, SAMPLES, audit, cohort, from_counts, rows_of
from scipy.special import expit, logit
from scipy.stats import fisher_exact

from auditor import Audit, InferenceConfig, Plan, load_table


def gaps(frame, **options):
    return audit(frame).find_gaps("s", **options)


def listed_rows(result):
    return result.to_numeric_dataframe().query("verdict == 'worse' and explained_by == ''")


def titles(result):
    return listed_rows(result).group.unique().tolist()


def shifted(frame, where, by):
    return frame.assign(s=expit(logit(frame.s) + by * where))


@pytest.mark.slow
@pytest.mark.parametrize("config", [None, CLUSTERED])
def test_noise_is_rarely_a_finding(config):
    alarms = sum(
        rows_of(
            gaps(
                cohort(seed=seed, levels="aaaaaaaaaaabbbbbbccdefg"),
                inference=config,
                n_bootstraps=300,
            )
        )
        .verdict.isin(["worse", "better"])
        .any()
        for seed in range(40)
    )
    assert alarms <= 2


def test_one_bad_site_is_one_finding():
    frame = cohort(30_000, levels="abcd")
    result = gaps(shifted(frame, frame.g == "d", -1))
    assert titles(result) == ["g = d"]
    table = result.to_numeric_dataframe().query("metric == 'sensitivity'")
    assert set(table.level[table.verdict.isin(["worse", "better"])]) == {"d", "d × x", "d × y"}
    assert set(table.explained_by[table.level.isin(["d × x", "d × y"])]) == {"g = d"}


@pytest.mark.parametrize("levels", ["abc", "abcde", "abcdefgh"])
@pytest.mark.parametrize("by", [-1, 1])
def test_a_shifted_site_does_not_make_the_others_worse_at_the_opposite_rate(levels, by):
    for seed in range(3):
        frame = cohort(9000, seed, levels)
        result = gaps(shifted(frame, frame.g == "a", by), n_bootstraps=200)
        table = result.to_numeric_dataframe()
        assert titles(result) == ["g = a"]
        assert "accounted for by g = a" in set(table.note)


def test_with_two_levels_each_is_listed_for_its_own_kind_of_error():
    groups = titles(gaps(from_counts(a=(500, 500, 100, 900), b=(800, 200, 400, 600))))
    assert set(groups) == {"g = a", "g = b"}


def test_four_cases_settle_nothing_even_under_the_plain_bootstrap():
    frame = from_counts(few=(4, 0, 0, 0), many=(980, 20, 0, 0))
    result = gaps(frame, metrics=["sensitivity"], inference=InferenceConfig(method="bootstrap"))
    assert rows_of(result).verdict["few"].item() == "inconclusive"


def test_numbered_columns_give_the_same_verdicts():
    frame = cohort(3000).assign(id=lambda rows: rows.index // 30)
    numbered = audit(frame.rename(columns={"id": 0, "g": 1, "h": 2}), by=(1, 2))
    by_number = numbered.find_gaps("s", inference=replace(CLUSTERED, cluster=0))
    by_text = audit(frame.rename(columns={"g": "1", "h": "2"}), by="12")
    assert rows_of(by_number).equals(rows_of(by_text.find_gaps("s", inference=CLUSTERED)))


def test_absent_intervals_are_explained():
    frame = from_counts(a=(500, 500, 9, 9), b=(800, 200, 9, 9))
    assert "no verdict without resamples" in set(rows_of(gaps(frame, n_bootstraps=None)).note)
    assert titles(gaps(frame, metrics=["sensitivity"], n_bootstraps=1)) == ["g = a"]


def test_a_fault_in_one_intersection_is_reported_there():
    frame = cohort(40_000, levels="abcd")
    result = gaps(
        shifted(frame, (frame.g == "d") & (frame.h == "x"), -1.5), metrics=["sensitivity"]
    )
    assert titles(result) == ["g = d and h = x"]


def test_two_bad_levels_of_three_are_both_worse():
    rows = rows_of(
        gaps(
            from_counts(a=(500, 500, 0, 9), b=(500, 500, 0, 9), c=(900, 100, 0, 9)),
            metrics=["sensitivity"],
        )
    )
    assert rows.verdict.tolist()[:2] == ["worse", "worse"]


def test_verdicts_and_p_values():
    frame = from_counts(
        big=(8000, 2000, 0, 0), same=(4000, 1000, 0, 0), few=(4, 2, 0, 0), bad=(30, 20, 0, 0)
    )
    rows = rows_of(gaps(frame, metrics=["sensitivity"])).droplevel("metric")
    assert rows.verdict.to_dict() == {
        "bad": "worse",
        "big": "within_tolerance",
        "few": "inconclusive",
        "same": "within_tolerance",
    }
    assert rows.events_needed.notna().tolist() == [False, False, True, False]
    assert rows.rest_estimate["bad"] == pytest.approx(12004 / 15006)
    one_sided = fisher_exact([[30, 20], [12004, 3002]], "less").pvalue
    assert rows.p_adjusted["bad"] == pytest.approx(4 * 2 * one_sided, rel=0.25)


def test_the_rest_is_not_flattered_by_differing_base_rates():
    frame, rng = cohort(30_000), np.random.default_rng(0)
    frame["y"] = (rng.random(len(frame)) < frame.g.map({"a": 0.3, "b": 0.05, "c": 0.6})) * 1
    frame["s"] = rng.normal(frame.y + frame.g.map({"a": 0, "b": -2, "c": 2}))
    rows = rows_of(gaps(frame, metrics=["auroc"], depth=1))
    assert (rows.verdict == "within_tolerance").all()


def test_for_observed_over_expected_worse_is_further_from_one():
    frame = cohort(30_000)
    rows = rows_of(gaps(shifted(frame, frame.g == "a", 1), metrics=["observed_over_expected"]))
    assert rows.verdict["a"].item() == "worse" and rows.estimate["a"].item() < 0.8


def test_a_metric_without_a_direction_is_refused():
    with pytest.raises(ValueError, match="'prevalence' cannot show"):
        gaps(cohort(), metrics=["prevalence"])


def test_the_samples_planted_faults_come_first():
    path = SAMPLES / "readmission_synthetic.csv"
    rows = listed_rows(Audit(load_table(path), Plan.load(path.with_suffix(".plan.json"))).gaps())
    assert set(rows.group[rows.metric != "specificity"]) == {"site = D", "age ≥ 80"}
