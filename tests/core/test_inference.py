"""Intervals and resampling, against SciPy, statsmodels and scikit-learn."""

import os
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import CLUSTERED, CONFIGS, audit, cohort, from_counts, measure, rows_of
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import average_precision_score, roc_auc_score
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from auditor import InferenceConfig, Rule
from auditor.core.inference import kernels
from auditor.core.inference.intervals import holm, percentiles
from auditor.core.inference.resampler import POISSON, repeated, resample_counts
from auditor.metrics.catalogue import built_ins
from tests.core.test_counts import slow


@pytest.mark.parametrize(("ours", "theirs"), [("wilson", "wilson"), ("exact", "beta")])
@pytest.mark.parametrize(("hits", "n"), [(5, 5), (0, 7), (160, 200)])
def test_rate_intervals_match_statsmodels(ours, theirs, hits, n):
    config = InferenceConfig(confidence_level=0.9, rate_interval=ours)
    row = measure(from_counts(a=(hits, n - hits, 1, 1)), "sensitivity", inference=config).iloc[0]
    assert (row.lower, row.upper) == pytest.approx(proportion_confint(hits, n, 0.1, theirs))
    assert row.interval_method == ours


@pytest.mark.parametrize("distinct", [2, 40, 10**6])
def test_the_sweep_is_scikit_learn_with_sample_weights(distinct):
    rng = np.random.default_rng(0)
    scores, truth = np.sort(rng.integers(0, distinct, 300))[::-1], rng.random(300) < 0.4
    weights = rng.exponential(size=(300, 9)).astype(np.float32)
    starts, ends_tie = np.array([0, 300]), np.append(scores[1:] != scores[:-1], True)
    rows, steps = kernels.roc_steps(np.arange(300, dtype=np.int32), starts, truth, ends_tie)
    table, offsets = (weights - 1).ravel(), rows.astype(np.uint32) * 9
    no_prior = np.zeros((1, 2, 9)), np.ones((1, 9))
    sums = kernels.sweep(table, offsets, starts, steps, *no_prior, None, np.ones(300, np.float32))
    for weight, (pos, neg, misordered, precision) in zip(weights.T, sums[:, 0].T, strict=True):
        assert 1 - misordered / pos / neg == pytest.approx(
            roc_auc_score(truth, scores, sample_weight=weight)
        )
        assert precision / pos == pytest.approx(
            average_precision_score(truth, scores, sample_weight=weight)
        )


def test_resample_counts_are_multinomial_within_strata():
    starts = np.array([0, 3, 3, 103])
    counts = resample_counts(np.uint64(7), starts, 4000, POISSON).reshape(103, -1) + 1
    assert (counts[:3].sum(axis=0) == 3).all() and (counts[3:].sum(axis=0) == 100).all()
    assert stats.chisquare(counts[3:].sum(axis=1)).pvalue > 0.01
    assert counts[3:].var() == pytest.approx(0.99, abs=0.01)
    patterns, seen = np.unique(counts[:3].T, axis=0, return_counts=True)
    assert (
        stats.chisquare(seen, 4000 * stats.multinomial.pmf(patterns, 3, [1 / 3] * 3)).pvalue > 0.01
    )
    seen = np.bincount(counts[3:].ravel().clip(max=5))
    expected = np.diff(stats.binom.cdf([-1, 0, 1, 2, 3, 4, 100], 100, 0.01)) * seen.sum()
    assert stats.chisquare(seen, expected).pvalue > 0.01


@given(st.lists(st.integers(0, 9), max_size=30))
def test_rows_are_repeated_as_numpy_repeats_them(times):
    rows, times = np.arange(len(times), dtype=np.int32)[::-1].copy(), np.array(times, int)
    assert rows[repeated(times)].tolist() == np.repeat(rows, times).tolist()


@pytest.mark.parametrize("config", [CONFIGS[0], *slow([CONFIGS[1], *CONFIGS[3:5]])])
def test_in_a_large_sample_every_method_agrees_with_scipy(config):
    frame = cohort(3000).drop(columns=["g", "h"])
    statistics = {
        "auroc": lambda y, s: (
            stats.mannwhitneyu(s[y == 1], s[y == 0]).statistic / y.sum() / (1 - y).sum()
        ),
        "balanced_accuracy": lambda y, s: (
            ((s[y == 1] >= 0.3).mean() + (s[y == 0] < 0.3).mean()) / 2
        ),
    }
    rows = measure(frame, *statistics, inference=config).loc["Overall"]
    for name, statistic in statistics.items():
        data = frame.y.to_numpy(), frame.s.to_numpy()
        ends = stats.bootstrap(
            data, statistic, paired=True, n_resamples=500, method="percentile", rng=0
        ).confidence_interval
        assert rows.loc[name, ["lower", "upper"]].tolist() == pytest.approx(ends, abs=0.004)


def test_repeated_rows_count_once_when_clustered():
    patients = from_counts(a=(8, 2, 0, 0)).reset_index(names="id")
    frame = patients.loc[patients.index.repeat(10)]
    row = measure(frame, "sensitivity", inference=CLUSTERED).iloc[0]
    assert (row.lower, row.upper) == pytest.approx((0.49, 0.94), abs=0.04)


def test_copying_every_row_within_its_cluster_changes_no_interval_much():
    frame = cohort(400).assign(id=range(400))
    names = "auroc", "auprc", "mcc", "brier_score", "calibration_slope", "prevalence"
    once = measure(frame, *names).loc["Overall"]
    copied = measure(frame.loc[frame.index.repeat(6)], *names, inference=CLUSTERED).loc["Overall"]
    assert (copied.upper - copied.lower).tolist() == pytest.approx(
        (once.upper - once.lower).tolist(), rel=0.2
    )


def test_a_few_large_clusters_of_unrelated_rows_cost_little():
    frame = cohort(10_000).assign(id=np.arange(10_000) % 20)
    free, clustered = (
        measure(frame, "sensitivity", inference=c).iloc[0] for c in (None, CLUSTERED)
    )
    assert 0.7 < (clustered.upper - clustered.lower) / (free.upper - free.lower) < 1.6


def test_a_single_cluster_gives_no_interval():
    row = measure(cohort().assign(id=lambda f: f.g), "auroc", inference=CLUSTERED).loc["a", "auroc"]
    assert np.isnan(row.lower) and row.note == "no interval: only one cluster"


@pytest.mark.parametrize("config", [CONFIGS[1], CONFIGS[4]])
def test_stratified_resampling_holds_prevalence_fixed(config):
    frame = from_counts(a=(200, 0, 200, 0)).assign(s=lambda f: f.s - 0.001 * (f.index % 7))
    rows = measure(frame, "prevalence", "precision", inference=config).loc["Overall"]
    assert np.isnan(rows.lower["prevalence"]) and "stratified" in rows.note["prevalence"]
    assert rows.upper["precision"] - rows.lower["precision"] < 0.02  # 0.1 if classes could vary


@pytest.mark.parametrize("config", [CONFIGS[0], *slow(CONFIGS[1:])])
def test_numbers_do_not_depend_on_what_else_is_selected(config):
    options = {"n_bootstraps": 300, "inference": config}
    everything = measure(cohort(), *built_ins(), **options)
    for metric in built_ins():
        alone = rows_of(audit(cohort(), metric, by=["h"]).evaluate_metrics("s", **options))
        pd.testing.assert_frame_equal(alone, everything.loc[alone.index], check_exact=True)


@pytest.mark.slow
def test_numbers_do_not_depend_on_threads_or_process():
    script = "from helpers import *; print(measure(cohort(), 'auroc', 'mcc', 'log_loss').to_csv())"
    expected = measure(cohort(), "auroc", "mcc", "log_loss").to_csv()
    root = Path(__file__).parents[2]
    env = os.environ | {
        "NUMBA_NUM_THREADS": "1",
        "PYTHONPATH": os.pathsep.join(map(str, [root, root / "tests" / "support"])),
    }
    assert (
        subprocess.check_output([sys.executable, "-c", script], env=env, text=True).split()
        == expected.split()
    )
    shared = audit(cohort(), "auroc", "mcc", "log_loss")
    with ThreadPoolExecutor(4) as pool:
        assert set(
            pool.map(lambda _: rows_of(shared.evaluate_metrics("s")).to_csv(), range(4))
        ) == {expected}


def test_the_seed_matters():
    first, second = (
        measure(cohort(), "auroc", inference=InferenceConfig(random_state=s)) for s in (1, 2)
    )
    assert first.estimate.equals(second.estimate) and (first.lower != second.lower).all()


def test_memory_does_not_grow_as_rows_times_resamples():
    auditor = audit(cohort(50_000), "auroc", "mcc", "brier_score")
    auditor.evaluate_metrics("s", n_bootstraps=5, inference=CLUSTERED)
    tracemalloc.start()
    auditor.evaluate_metrics("s", n_bootstraps=4000, inference=CLUSTERED)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50_000 * 4000 / 8


def test_moving_a_threshold_neither_sorts_nor_sweeps(monkeypatch):
    auditor = audit(cohort(), "auroc", "sensitivity", "mcc")
    auditor.evaluate_metrics("s")
    expected = measure(cohort(), "auroc", "sensitivity", "mcc", threshold=0.6)
    monkeypatch.delattr(kernels, "sweep")
    sizes, argsort = [], np.argsort
    monkeypatch.setattr(np, "argsort", lambda a, **k: sizes.append(len(a)) or argsort(a, **k))
    assert rows_of(auditor.evaluate_metrics("s", 0.6)).equals(expected)
    assert max(sizes, default=0) < 20  # pandas may sort a table's columns, but nothing sorts rows.


def test_percentiles_match_numpy():
    draws = np.random.default_rng(0).normal(size=(5, 77))
    draws[draws > 1] = np.nan
    lower, upper, undefined = percentiles(draws, 0.05)
    assert np.array([lower, upper]) == pytest.approx(np.nanquantile(draws, [0.05, 0.95], axis=1))
    assert (undefined == np.isnan(draws).sum(axis=1)).all()


def test_holm_matches_statsmodels():
    p = np.random.default_rng(0).random(30) ** 5
    adjusted = holm(np.append(np.nan, p))
    assert np.isnan(adjusted[0]) and adjusted[1:] == pytest.approx(
        multipletests(p, method="holm")[1]
    )


@pytest.mark.parametrize(
    "settings",
    [
        {"confidence_level": 95},
        {"method": "bca"},
        {"resampling": "cluster"},
        {"cluster": "id"},
        {"random_state": -1},
        {"missing": "drop"},
        {"rate_interval": "wald"},
    ],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        InferenceConfig(**settings)


def test_a_setting_given_by_position_is_named_with_its_choices():
    with pytest.raises(ValueError, match=r"kind is 'best'.*'youden'"):
        Rule("best")


def test_numpy_settings_become_plain_and_a_cluster_keeps_its_name():
    config = InferenceConfig(
        np.float32(0.5), resampling="cluster", cluster=0, random_state=np.int64(3)
    )
    assert (type(config.confidence_level), type(config.random_state)) == (float, int)
    assert config.cluster == 0


@pytest.mark.parametrize("resamples", [0, -1, 2.5, True, 10**9])
def test_bad_resample_counts_are_refused(resamples):
    with pytest.raises(ValueError, match="n_bootstraps"):
        measure(cohort(), "auroc", n_bootstraps=resamples)


def test_small_groups_are_covered():
    """A quick slice of benchmarks/interval_coverage.py: 15 of each class, true AUROC 0.95."""
    rng, groups = np.random.default_rng(0), 600
    y = np.tile([0, 1], 15 * groups)
    shift = 2**0.5 * stats.norm.ppf(0.95)
    frame = pd.DataFrame({"y": y, "s": rng.normal(shift * y), "g": np.arange(len(y)) // 30})
    rows = measure(frame, "auroc", "balanced_accuracy", threshold=shift / 2).drop(
        "Overall", level=0
    )
    for name, true in {"auroc": 0.95, "balanced_accuracy": stats.norm.cdf(shift / 2)}.items():
        of_metric = rows.xs(name, level="metric")
        assert 0.92 < (of_metric.lower.le(true) & of_metric.upper.ge(true)).mean() < 0.995
