"""Every analysis through the library, at three sizes and on awkward shapes. Times are seconds.

Each run starts from a new `Auditor`, so it includes factorising and sorting.
"""

import argparse
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from workload import seconds, set_up, synthetic

from auditor import InferenceConfig, Rule
from auditor.dashboard.server.hosting import SITE
from auditor.metrics.catalogue import from_file

ANALYSES = {
    "metrics": lambda a, **k: a.evaluate_metrics("score", **k),
    "errors": lambda a, **k: a.evaluate_errors("score", **k),
    "calibration": lambda a, **k: a.evaluate_calibration("score", **k),
    "decisions": lambda a, **k: a.decision_curve(
        "score", np.arange(1, 51) / 100, feature="region", **k
    ),
    "groups": lambda a, **k: a.compare_groups("score", "site", "site0", **k),
    "models": lambda a, **k: a.compare_scores("score", "rival", **k),
    "tuning": lambda a, **k: a.tune_threshold(
        "score", Rule("sensitivity", 0.8), feature="region", **k
    ),
    "findings": lambda a, **k: a.findings("score", **k),
}
WIDE = {"site": 12, "region": 5} | {f"f{i}_": 2 + i % 4 for i in range(18)}
# Each shape's rows, and its inference settings.
SHAPES = {
    "standard": (synthetic, None),
    "heavy ties": (lambda rows: synthetic(rows).round(1), None),
    "1% prevalence": (partial(synthetic, base_logit=-5.3), None),
    "2,000 levels": (partial(synthetic, features={"site": 2000, "region": 5}), None),
    "20 features": (partial(synthetic, features=WIDE), None),
    "clusters": (synthetic, InferenceConfig(resampling="cluster", cluster="patient")),
    "plain bootstrap": (synthetic, InferenceConfig(method="bootstrap")),
}


def time_shape(frame, config, repeats):
    return {
        name: seconds(lambda analyse=analyse: analyse(set_up(frame), inference=config), repeats)
        for name, analyse in ANALYSES.items()
    }


def threshold_move():
    frame = synthetic(1_000_000)
    auditor, thresholds = set_up(frame), iter(np.linspace(0.1, 0.5, 9))
    auditor.evaluate_metrics("score")
    move = seconds(lambda: auditor.evaluate_metrics("score", next(thresholds)), 9)
    auroc = seconds(lambda: roc_auc_score(frame["y"], frame["score"]), 5)
    print(
        f"A new threshold at a million rows: {move:.3f} s, {move / auroc:.2f} times one "
        "roc_auc_score"
    )


def custom_metric(rows, resamples=256):
    (metric, *_), inside = from_file(SITE / "sample_data" / "custom_metrics.py"), []
    own = metric.data_call

    def timed(data):
        start, value = time.perf_counter(), own(data)
        inside.append(time.perf_counter() - start)
        return value

    metric.data_call = timed
    auditor = set_up(synthetic(rows), [metric])
    whole = seconds(lambda: auditor.evaluate_metrics("score", n_bootstraps=resamples))
    return (
        f"A custom metric: {whole * 1000 / resamples:.0f} s, scaled up from {resamples} resamples; "
        f"{whole / sum(inside):.1f} times the time inside its data_call"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 100_000, 1_000_000])
    parser.add_argument("--shapes", nargs="+", default=list(SHAPES))
    options = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    custom_metric(500, 2)  # compile
    for _, config in SHAPES.values():
        time_shape(synthetic(500), config, 1)  # compile
    standard = pd.Series(time_shape(synthetic(), None, 7))
    print("The standard workload, as multiples of evaluate_metrics:")
    print((standard / standard["metrics"]).round(1).to_frame().T.to_string(index=False))
    threshold_move()
    for rows in options.rows:
        times = {
            name: time_shape(SHAPES[name][0](rows), SHAPES[name][1], 1) for name in options.shapes
        }
        print(f"\n{rows:,} rows\n{pd.DataFrame(times).T.round(2).to_string()}")
        print(custom_metric(rows), flush=True)
