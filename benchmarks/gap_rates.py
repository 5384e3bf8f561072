"""How often `find_gaps` cries wolf, and how often it finds a planted gap, on synthetic audits."""

import argparse

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri
from workload import FEATURES

from auditor import Auditor, InferenceConfig

THRESHOLD = 0.2
TINY = {"sex": 2, "site": 12, "language": 40}


def cohort(rng, rows, features, cluster_size=1, shift=1.1, spread=1.0, prevalence=0.18):
    """No level differs. A cluster shares its levels, and half the variance of outcome and score."""
    cluster = rng.integers(0, rows // cluster_size, rows) if cluster_size > 1 else np.arange(rows)

    def normal():
        return (rng.normal(size=rows) + rng.normal(size=rows)[cluster]) / 2**0.5

    y = normal() < ndtri(prevalence)
    x = np.where(y, shift + spread * normal(), normal())
    odds = np.log(prevalence / (1 - prevalence)) + shift * (x - shift / 2)
    frame = pd.DataFrame({"y": y, "score": expit(odds), "cluster": cluster})
    for name, levels in features.items():
        shares = 1 / np.arange(1, levels + 1)
        owner = np.arange(rows) if cluster_size > 50 else cluster  # hospitals hold every level
        frame[name] = rng.choice(levels, rows, p=shares / shares.sum())[owner]
    return frame


def verdicts(frame, seed, clustered=False):
    auditor = Auditor(frame)
    auditor.add_outcome("y")
    auditor.add_score("score", threshold=THRESHOLD)
    for name in frame.columns.drop(["y", "score", "cluster"]):
        auditor.add_feature(name)
    clusters = {"resampling": "cluster", "cluster": "cluster"} if clustered else {}
    config = InferenceConfig(random_state=seed, **clusters)
    return auditor.find_gaps("score", inference=config).to_numeric_dataframe()


def false_alarm(seed, **design):
    frame = cohort(np.random.default_rng(seed), **design)
    found = verdicts(frame, seed, "cluster_size" in design)
    return found["verdict"].isin(["worse", "better"]).any()


def detection(seed):
    """About 400 of 3,600 positives are in a level whose sensitivity is 17 points lower."""
    rng = np.random.default_rng(seed)
    frame = cohort(rng, 20_000, FEATURES)
    frame["ward"] = np.where(
        rng.random(len(frame)) < 1 / 9, "planted", rng.choice(list("abc"), len(frame))
    )
    cases = frame["score"][frame["y"]]
    sensitivity = (cases >= THRESHOLD).mean()
    drop = 1.1 * (ndtri(sensitivity) - ndtri(sensitivity - 0.17))
    planted = frame["y"] & (frame["ward"] == "planted")
    odds = frame["score"] / (1 - frame["score"])
    frame["score"] = frame["score"].mask(planted, expit(np.log(odds) - drop))
    found = verdicts(frame, seed).query("level == 'planted' and metric == 'sensitivity'")
    return (found["verdict"] == "worse").all()


NO_GAP = {
    "600 rows, 25 levels": {"rows": 600, "features": FEATURES},
    "600 rows, 54 levels, many tiny": {"rows": 600, "features": TINY},
    "600 rows, tiny levels, AUROC 0.93, wide": {
        "rows": 600,
        "features": TINY,
        "shift": 3.3,
        "spread": 2,
    },
    "600 rows, clusters of 4": {"rows": 600, "features": FEATURES, "cluster_size": 4},
    "5,000 rows, clusters of 10": {"rows": 5000, "features": TINY, "cluster_size": 10},
    "5,000 rows, 10 hospitals": {"rows": 5000, "features": FEATURES, "cluster_size": 500},
    "20,000 rows, 25 levels": {"rows": 20_000, "features": FEATURES},
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--audits", type=int, default=400)
    seeds = range(parser.parse_args().audits)
    for name, design in NO_GAP.items():
        rate = np.mean([false_alarm(seed, **design) for seed in seeds])
        print(f"No gap, {name}: {rate:.1%} of audits have a finding", flush=True)
    print(f"Planted gap: found in {np.mean([detection(seed) for seed in seeds]):.1%} of audits")
