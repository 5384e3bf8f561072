"""Sampling weights: estimates describe the population, and uncertainty the sample."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers import CLUSTERED, CONFIGS, cohort
from scipy.special import logit
from sklearn import metrics as sk

from auditor import Auditor, InferenceConfig
from auditor.metrics.catalogue import by_name
from tests.core.test_counts import RULES, Flagged, analyses, assert_same, audit, expanded, table

pytestmark = pytest.mark.filterwarnings("ignore::auditor.text.AuditWarning")
Z = 1.959964
SIZES = ["n", "n_pos", "n_neg", "count", "n_effective", "n_pos_effective", "n_neg_effective"]


def weighted(rows=600, seed=0):
    """Weights that follow outcome and score, with a heavy tail and some zeros."""
    frame, rng = cohort(rows, seed), np.random.default_rng(seed)
    uneven = rng.lognormal(0, 0.6, rows) * (rng.random(rows) > 0.05)
    weights = np.where(frame.y, 1, 6) * (1.5 - frame.s) * uneven
    return frame.assign(s=frame.s.round(2).clip(0.01, 0.99), age=frame.id % 70, w=weights)


def rows_of(frame, *metrics, **options):
    auditor = Auditor(frame, weight="w")
    auditor.add_outcome("y")
    auditor.add_score("s", threshold=0.3)
    auditor.add_feature("g")
    auditor.set_metrics([by_name([m])[0] if isinstance(m, str) else m for m in metrics])
    rows = auditor.evaluate_metrics("s", **options).to_numeric_dataframe()
    return rows.set_index(["level", "metric"])


def fitted(rows, slope):
    x = logit(rows.s)
    design = sm.add_constant(x) if slope else np.ones(len(x))
    model = sm.GLM(rows.y, design, sm.families.Binomial(), None if slope else x, var_weights=rows.w)
    return model.fit(tol=1e-13).params.iloc[-1]


def test_estimates_are_scikit_learns():
    of_flags = {
        "sensitivity": sk.recall_score,
        "precision": sk.precision_score,
        "f1": sk.f1_score,
        "mcc": sk.matthews_corrcoef,
        "balanced_accuracy": sk.balanced_accuracy_score,
    }
    of_scores = {
        "auroc": sk.roc_auc_score,
        "average_precision": sk.average_precision_score,
        "brier_score": sk.brier_score_loss,
        "log_loss": sk.log_loss,
    }
    fits, frame = {"calibration_slope": True, "calibration_intercept": False}, weighted()
    results = rows_of(frame, *of_flags, *of_scores, *fits, "n", "n_tp")
    for level, rows in [("Overall", frame), *frame.groupby("g")]:
        expected = {m: f(rows.y, rows.s >= 0.3, sample_weight=rows.w) for m, f in of_flags.items()}
        expected |= {m: f(rows.y, rows.s, sample_weight=rows.w) for m, f in of_scores.items()}
        expected |= {m: fitted(rows[rows.w > 0], slope) for m, slope in fits.items()}
        expected |= {"n": len(rows), "n_tp": (rows.y * (rows.s >= 0.3)).sum()}
        assert results.loc[level].estimate.to_dict() == pytest.approx(expected, rel=1e-8)
        kish = rows.w.sum() ** 2 / (rows.w**2).sum()
        assert results.loc[(level, "n")].n_effective == pytest.approx(kish)


def test_whole_weights_give_the_estimates_of_repeated_rows():
    frame = table(1).query("k > 0 and g in ['a', 'b', 'c']")
    ours = audit(frame, ["f1", "auroc"], weight="k")
    theirs = audit(expanded(frame), ["f1", "auroc"])
    for auditor in (ours, theirs):
        auditor.add_feature("g")
    results, expected = (analyses(auditor, n_bootstraps=None) for auditor in (ours, theirs))
    del expected["curve"]  # which is smoothed more in a smaller sample
    for name in ("impact", "median"):  # whose standard deviation is corrected more
        for tables in (results, expected):
            tables[name] = tables[name].query("metric != 'smd'")
    assert_same(results, expected, but=[*SIZES, "tp", "fp", "fn", "tn"])
    for rule in RULES:
        assert (
            len({auditor.tune_threshold("s", rule).threshold[0] for auditor in (ours, theirs)}) == 1
        )


@pytest.mark.slow
@pytest.mark.parametrize("config, factor", [(CONFIGS[0], 1e-200), (CONFIGS[5], 7.3e150)])
def test_the_scale_of_the_weights_changes_nothing(config, factor):
    frame = weighted().assign(w=lambda rows: rows.w.round())  # whole, so that sums tie
    both = [audit(frame.assign(w=frame.w * scale), weight="w") for scale in (1, factor)]
    results = [analyses(auditor, inference=config, n_bootstraps=50) for auditor in both]
    for tables, auditor in zip(results, both, strict=True):
        tables["findings"] = auditor.findings("s", inference=config).groups
        tables |= {str(rule): auditor.tune_threshold("s", rule, inference=config) for rule in RULES}
    assert_same(*results, rtol=1e-5)


@pytest.mark.parametrize("config", [CONFIGS[0], pytest.param(CONFIGS[2], marks=pytest.mark.slow)])
def test_equal_weights_are_no_weights(config):
    frame = weighted().assign(w=0.1)
    both = audit(frame, weight="w"), audit(frame)
    results = [analyses(auditor, inference=config, n_bootstraps=50) for auditor in both]
    for tables, auditor in zip(results, both, strict=True):
        tables["gaps"] = auditor.find_gaps("s", inference=config).to_numeric_dataframe()
    assert_same(*results, but=SIZES[-3:], rtol=1e-5)


@pytest.mark.parametrize(
    "config", [config for config in CONFIGS if config.resampling != "stratified"]
)
def test_a_rates_interval_is_as_wide_as_the_linearisation(config):
    frame = weighted(6000)
    if config.cluster:  # a cluster's rows agree
        frame = frame.sort_values(["y", "s"]).assign(id=np.arange(6000) // 4)
    flagged = frame.s >= 0.3
    rates = {
        "sensitivity": (frame.y == 1, flagged),
        "precision": (flagged, frame.y),
        "prevalence": (frame.y >= 0, frame.y),
    }
    results = rows_of(frame, *rates, inference=config, n_bootstraps=2000).loc["Overall"]
    units = frame.id if config.cluster else frame.index
    for name, (among, hits) in rates.items():
        w = frame.w * among
        sums = (w * (hits - np.average(hits, weights=w)) / w.sum()).groupby(units).sum()
        error = np.sqrt(len(sums) / (len(sums) - 1) * (sums**2).sum())
        width = results.upper[name] - results.lower[name]
        assert width / (2 * Z) == pytest.approx(error, rel=0.02 if config.closed_form else 0.07)


def test_weighting_the_classes_leaves_what_is_measured_within_them():
    frame, names = cohort(400), ["sensitivity", "specificity", "auroc"]
    plain, favoured = (
        rows_of(frame.assign(w=1 + odds * (1 - frame.y)), *names) for odds in (0, 49)
    )
    assert_same({"": favoured}, {"": plain}, but=SIZES, rtol=1e-5)


def test_too_few_follows_the_sample_and_not_the_weights():
    frame = cohort(3000).assign(w=1.0, age=1)
    kinds = np.repeat(["few", "light", "lopsided"], [8, 200, 200])
    frame.loc[:407, "g"] = kinds
    frame.loc[:407, "w"] = np.where(kinds == "few", 500, 0.001)
    frame.loc[407, "w"] = 1
    auditor = audit(frame, ["sensitivity", "selection_rate"], weight="w")
    auditor.add_feature("g")
    rows = auditor.evaluate_metrics("s").labelled.query("metric == 'selection_rate'")
    assert set(rows.level[rows.too_few]) == {"few", "lopsided"}
    groups = auditor.findings("s").groups.query("feature == 'g'")
    assert set(groups.level[groups.too_few]) == {"few"}  # one heavy row spoils only its own class


def test_people_affected_are_counted_in_the_population():
    """The oversampled group has the larger gap and more rows, but fewer people."""
    rng, g = np.random.default_rng(0), np.repeat(["best", "large", "small"], [3000, 3000, 9000])
    rate, w = (
        pd.Series(g).map(dict(zip(sorted(set(g)), values, strict=True)))
        for values in ([0.6, 0.4, 0.3], [30, 30, 1])
    )
    auditor = Auditor(
        pd.DataFrame({"g": g, "d": rng.random(len(g)) < rate, "w": w}), "opportunity", weight="w"
    )
    auditor.add_decision("d")
    auditor.add_feature("g")
    first, second = auditor.findings("d").table.itertuples()
    assert (first.level, second.level) == ("large", "small")
    share = w[g == "large"].sum() / w.sum()
    gap = first.reference_estimate - first.level_estimate
    assert first.people == round(gap * share * 15_000)
    assert "for every 15,000 people in all" in first.sentence


class WeightedFlagged(Flagged):
    inputs = ["_binary_pred", "_weight"]

    def data_call(self, data):
        return np.average(data["_binary_pred"], weights=data["_weight"])


def test_a_custom_metric_gets_the_weights_or_is_refused():
    frame, plain = weighted(), InferenceConfig(method="bootstrap")
    for config in (plain, replace(CLUSTERED, method="bootstrap")):
        results = rows_of(
            frame, WeightedFlagged(), "selection_rate", inference=config, n_bootstraps=40
        )
        ours, built_in = (results.xs(m, level="metric") for m in ("flagged", "selection_rate"))
        assert_same({"": ours}, {"": built_in}, rtol=1e-5)
    with pytest.raises(ValueError, match=r"would ignore the weights\. List '_weight'"):
        rows_of(frame, Flagged())


def test_a_plain_resample_that_lacks_a_class_is_undefined():
    frame = weighted(12).assign(y=[1] + [0] * 11, w=np.linspace(0.1, 3.3, 12))
    rows = rows_of(frame, "sensitivity", "auroc", inference=CONFIGS[3]).loc["Overall"]
    lost = rows.note.str.extract(r"(\d+) of 1,000 resamples were undefined")[0].astype(int)
    assert lost.to_numpy() == pytest.approx(1000 * (11 / 12) ** 12, abs=50)


def test_a_level_that_weighs_nothing_has_no_estimates():
    frame = weighted().assign(w=lambda rows: rows.w * (rows.g != "c"))
    auditor = audit(frame, weight="w")
    rows = auditor.evaluate_metrics("s", n_bootstraps=20).to_numeric_dataframe()
    rows = rows.query("level == 'c'").set_index("metric")
    assert rows.estimate.drop(["n", "n_tp"]).isna().all() and (rows.n_effective == 0).all()
    assert auditor.findings("s").groups.query("level == 'c'").too_few.all()


def test_proxy_groups_understate_a_gap_and_count_each_person_once():
    rng, people = np.random.default_rng(0), 20_000
    chance = rng.beta(0.3, 0.7, people)
    is_b = rng.random(people) < chance
    frame = pd.DataFrame({"id": range(people), "a": 1 - chance, "b": chance})
    frame["d"] = rng.random(people) < np.where(is_b, 0.3, 0.6)
    long = frame.melt(["id", "d"], var_name="g", value_name="w")
    auditor = Auditor(long, "opportunity", weight="w")
    auditor.add_decision("d")
    auditor.add_feature("g")
    auditor.set_metrics(by_name(["selection_rate"]))
    gap = auditor.compare_groups("d", "g", "a", inference=CLUSTERED).to_numeric_dataframe().iloc[0]
    rates = {g: np.average(frame.d, weights=frame[g]) for g in "ab"}
    assert gap.estimate == pytest.approx(rates["b"] - rates["a"])
    assert -0.3 < gap.lower < gap.upper < 0
    # Each person is in both groups, and the interval knows it.
    moves = {g: frame[g] * (frame.d - rates[g]) / frame[g].sum() for g in "ab"}
    error = np.sqrt(((moves["b"] - moves["a"]) ** 2).sum())
    assert (gap.upper - gap.lower) / (2 * Z) == pytest.approx(error, rel=0.1)
    results = auditor.findings("d", inference=CLUSTERED)
    assert results.table.level.tolist() == ["b"] and "understate gaps" in results.cautions[0]
    assert not audit(weighted(), weight="w").findings("s", inference=CLUSTERED).cautions


def test_a_level_with_no_heavy_case_is_not_judged_on_its_light_ones():
    """Low scores are sampled one in forty, and by chance none of one small level's is a case."""
    frame = cohort(40_000, levels="a" * 30 + "b" * 30 + "c").assign(age=1)
    frame = frame.assign(w=np.where(frame.s < 0.3, 40, 1))[
        (frame.s >= 0.3) | (frame.index % 40 == 0)
    ]
    frame = frame.query("not (g == 'c' and y == 1 and w > 1)")
    auditor = audit(frame, weight="w")
    gaps = auditor.find_gaps("s", metrics=["auroc"], depth=1).to_numeric_dataframe()
    lucky = gaps.set_index("level").loc["c"]
    assert lucky.estimate > 0.1 and lucky.verdict == "inconclusive"
