import numpy as np
import pytest
from helpers import CONFIGS, audit, cohort, from_counts, measure, rows_of

from auditor.metrics import AUPRC, AUROC, Sensitivity


def custom(call, inputs=("_pred",), **members):
    members = {"name": "mine", "label": "Mine", "ci_eligible": True, "inputs": inputs} | members
    return type("Custom", (), {**members, "data_call": staticmethod(call)})()


@pytest.mark.parametrize("config", CONFIGS[3:])
def test_under_the_bootstrap_a_custom_metric_sees_the_built_ins_resamples(config):
    brier = custom(lambda d: ((d._pred - d._truth) ** 2).mean(), ["_truth", "_pred"])
    auroc = custom(lambda d: AUROC().data_call(d), ["_truth", "_pred"], name="my_auroc")
    auprc = custom(lambda d: AUPRC().data_call(d), ["_truth", "_pred"], name="my_auprc")
    frame = cohort(200).drop(columns="h").round(1)
    pairs = {"brier_score": brier, "auroc": auroc, "auprc": auprc}
    found = measure(frame, *pairs, *pairs.values(), n_bootstraps=20, inference=config)
    ends = found[["estimate", "lower", "upper"]].swaplevel().sort_index()
    for name, twin in pairs.items():
        assert ends.loc[name].to_numpy() == pytest.approx(ends.loc[twin.name].to_numpy(), abs=1e-5)


def test_a_subclass_that_overrides_data_call_is_obeyed():
    class Doubled(Sensitivity):
        def data_call(self, data):
            return 2 * super().data_call(data)

    plain, doubled = (
        measure(cohort(), m, n_bootstraps=200).iloc[0] for m in (Sensitivity(), Doubled())
    )
    assert doubled.estimate == 2 * plain.estimate
    assert doubled.lower == pytest.approx(2 * plain.lower, abs=0.05)
    assert doubled.interval_method == "percentile_bootstrap"


def test_inputs_win_over_features_of_the_same_name():
    frame = cohort().assign(tp="x", _pred="y")
    metric = custom(
        lambda d: d.tp.sum() + d._binary_pred.sum() + (d.g == "a").sum(), ["tp", "_binary_pred"]
    )
    result = audit(frame, metric, by=["tp", "_pred", "g"]).evaluate_metrics("s", n_bootstraps=None)
    flagged = frame.s >= 0.3
    expected = (flagged & frame.y).sum() + flagged.sum() + (frame.g == "a").sum()
    assert result.features["tp"].levels["x"].metrics["mine"].score == expected


def test_undefined_resamples_are_counted_and_not_taken_as_zero():
    metric = custom(lambda d: 1 / int(d._truth.sum()), ["_truth"])
    row = measure({"y": [1, 1] + [0] * 20, "s": 0.5}, metric).iloc[0]
    assert row.lower > 0 and 80 < int(row.note.split()[0]) < 170


def test_a_metric_that_edits_its_frame_harms_nothing():
    def vandal(data):
        data["_pred"] = 0.0
        return 1

    frame = cohort()
    found = measure(
        frame, custom(vandal), custom(lambda d: d._pred.mean(), name="mean"), n_bootstraps=5
    )
    assert found.estimate["Overall", "mean"] == pytest.approx(frame.s.mean())


@pytest.mark.parametrize(
    ("metrics", "message"),
    [
        ([custom(len, ["age"])], "unknown input 'age'.*'_binary_pred'"),
        ([custom(len), custom(len)], "Duplicate metric name 'mine'"),
        ([custom(len, direction="up")], "direction 'up'"),
        ([AUROC], "Pass an instance"),
        ([object()], "not a metric"),
        ([custom(lambda d: d["nope"])], "'mine' .Mine. failed on level 'Overall'"),
        ([custom(lambda d: d._pred)], "must return one number"),
    ],
)
def test_bad_metrics_are_named(metrics, message):
    with pytest.raises(ValueError, match=message):
        measure(cohort(), *metrics)


class Probe:
    name, label, inputs, ci_eligible = "probe", "Probe", ["_pred", "tp", "fn"], True

    def __init__(self, call):
        self.data_call = call


def test_five_of_five_gets_no_false_certainty_in_a_contrast():
    sensitivity = Probe(lambda data: data.tp.sum() / (data.tp + data.fn).sum())
    auditor = audit(from_counts(a=(5, 0, 0, 0), b=(160, 40, 0, 0)), sensitivity)
    row = rows_of(auditor.compare_groups("s", "g", "b", n_bootstraps=50)).iloc[0]
    assert row.estimate == pytest.approx(0.2) and np.isnan(row.lower) and "do not vary" in row.note


def test_scores_and_features_keep_their_types():
    data = {"y": 1, "s": np.float32([0.7, 0.7, 0.1]), "g": ["a", "b", "b"]}
    share = Probe(lambda data: ((data._pred >= 0.7) & (data.g + "!" == "b!")).mean())
    overall = measure(data, share, n_bootstraps=50).iloc[0]
    assert overall.estimate == 1 / 3 and overall.lower < overall.upper
