"""Small synthetic cohorts, and short ways to audit them."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from auditor import Auditor, InferenceConfig
from auditor.metrics.catalogue import by_name

SAMPLES = Path(__file__).parents[2] / "sample_data"
CLUSTERED = InferenceConfig(resampling="cluster", cluster="id")
CONFIGS = [
    InferenceConfig(method=method, resampling=resampling, cluster=cluster)
    for method in ("auto", "bootstrap")
    for resampling, cluster in (("iid", None), ("stratified", None), ("cluster", "id"))
]
AWKWARD = ["=1+1", "<b>x</b>", "18~25~", "![x](y)"]


def cohort(rows=600, seed=0, levels="abc"):
    """Calibrated risks `s`, a noisier rival `r`, groups `g` and `h`, and a repeating `id`."""
    rng = np.random.default_rng(seed)
    logits = rng.normal(-1, 1.3, rows)
    return pd.DataFrame(
        {
            "y": (rng.random(rows) < expit(logits)).astype(int),
            "s": expit(logits),
            "r": expit(logits + rng.normal(0, 0.7, rows)),
            "g": rng.choice(list(levels), rows),
            "h": rng.choice(["x", "y"], rows),
            "id": rng.integers(0, rows // 2 + 1, rows),
        }
    )


def audit(data, *metrics, threshold=0.3, by=("g", "h")):
    frame = data if isinstance(data, pd.DataFrame) else pd.DataFrame(data)
    auditor = Auditor(frame)
    auditor.add_outcome("y")
    for score in frame.columns.intersection(["s", "r"]):
        auditor.add_score(score, threshold=threshold)
    for feature in by:
        if feature in frame:
            auditor.add_feature(feature)
    auditor.set_metrics([by_name([m])[0] if isinstance(m, str) else m for m in metrics])
    return auditor


def study_of(auditor, threshold=None, score="s"):
    return auditor._given(score, threshold, {"n_bootstraps": None})._study


def flagged(auditor, threshold=None):
    return study_of(auditor, threshold).flagged


def rows_of(result):
    return result.to_numeric_dataframe().set_index(["level", "metric"])


def measure(data, *metrics, threshold=0.3, **options):
    return rows_of(audit(data, *metrics, threshold=threshold).evaluate_metrics("s", **options))


def from_counts(**groups):
    """Each group's (TP, FN, FP, TN) as rows, for any threshold between 0.1 and 0.9."""
    cells = [(1, 0.9), (1, 0.1), (0, 0.9), (0, 0.1)]
    rows = [
        (*cell, name)
        for name, counts in groups.items()
        for cell, count in zip(cells, counts, strict=True)
        for _ in range(count)
    ]
    return pd.DataFrame(rows, columns=["y", "s", "g"])
