"""Synthetic months whose right conclusion is known, and how often tracking comes to it."""

import argparse

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from auditor import Auditor

GROUPS = {"A": 0.45, "B": 0.25, "C": 0.2, "D": 0.1}


def right_model(rng, rows, by_month, centre=-1.7, spread=1.2):
    """Each score is the true risk. `by_month` is added to the log odds of everybody's."""
    month = np.repeat(np.arange(1, len(by_month) + 1), rows)
    risk = expit(rng.normal(centre + np.asarray(by_month)[month - 1], spread))
    return pd.DataFrame(
        {
            "month": month,
            "group": rng.choice(list(GROUPS), len(month), p=list(GROUPS.values())),
            "sex": rng.choice(["F", "M"], len(month)),
            "y": (rng.random(len(month)) < risk).astype(int),
            "score": risk,
        }
    )


def track(frame, threshold=0.2):
    auditor = Auditor(frame, flag_means="help")
    auditor.add_outcome("y")
    auditor.add_score("score", threshold=threshold)
    auditor.add_feature("group")
    auditor.add_feature("sex")
    auditor.add_period("month")
    return auditor.track("score", n_bootstraps=None)


def moved(frame, by):
    """The scores alone, in log odds."""
    return frame.assign(score=expit(logit(frame["score"]) + by))


def seasons(rng):
    return 0.25 * np.sin(2 * np.pi * (np.arange(24) + rng.integers(12)) / 12)


def is_worse_in_b(history):
    return len(history.changes.query("is_worse and level == 'B' and metric == 'sensitivity'")) > 0


def seasonal(rng, rows, threshold=0.2, centre=-1.7):
    return track(right_model(rng, rows, seasons(rng), centre), threshold).status != "worse"


def wobbling(rng, rows, threshold=0.2):
    return track(right_model(rng, rows, rng.normal(0, 0.08, 24)), threshold).status != "worse"


def seasonal_scores(rng, rows):
    return (
        track(moved(right_model(rng, rows, [0] * 24), seasons(rng).repeat(rows))).status == "worse"
    )


def shifted_scores(rng, rows, by, threshold=0.2, centre=-1.7):
    frame = right_model(rng, rows, [0] * 24, centre)
    return track(moved(frame, by * (frame["month"] > 12)), threshold).status == "worse"


def one_group_in_the_seasons(rng, rows):
    frame = right_model(rng, rows, seasons(rng))
    return is_worse_in_b(track(moved(frame, -0.6 * frame.eval("group == 'B' and month > 12"))))


def few_flagged(rng, rows):
    """At this threshold, 2.4% of cases are flagged."""
    frame = right_model(rng, rows, [0] * 24)
    is_capped = frame.eval("group == 'B' and month > 12 and score >= 0.79")
    return is_worse_in_b(track(frame.assign(score=frame["score"].mask(is_capped, 0.78)), 0.79))


def spread_halves(rng, rows, threshold=0.2, centre=-1.7):
    """About the threshold, so that the same people are flagged."""
    frame = right_model(rng, rows, [0] * 24, centre)
    inwards = (logit(threshold) - logit(frame["score"])) / 2
    worse = track(moved(frame, inwards * (frame["month"] > 12)), threshold).changes.query(
        "is_worse"
    )
    return set(worse["metric"].str.startswith("observed_over_expected")) == {True}


def top_score_thins(rng, rows):
    frame = right_model(rng, rows, [0] * 24)
    is_top = rng.random(len(frame)) < np.where(frame["month"] > 12, 0.6, 0.95)
    changes = track(frame.assign(score=np.where(is_top, 100, 50 * frame["score"])), 20).changes
    return changes["psi"].between(0.75, 1.05).any()


# Each design starts with the rows in a month.
SCENARIOS = {
    "Seasonal risk, right model: not worse": (
        seasonal,
        [(4000,), (1000,), (4000, 0.5), (4000, 0.05, -3.6)],
    ),
    "Wobbling risk, right model: not worse": (wobbling, [(4000,), (20_000,)]),
    "Seasonal scores, steady outcomes: worse": (seasonal_scores, [(4000,)]),
    "Scores shift, outcomes do not: worse": (
        shifted_scores,
        [(4000, -0.3), (4000, 0.3), (4000, 0.3, 0.05, -3.6)],
    ),
    "One group is marked down amid the seasons: worse": (one_group_in_the_seasons, [(4000,)]),
    "A sensitivity of 2.4% falls to 0: worse": (few_flagged, [(4000,)]),
    "The spread of log odds halves: calibration": (spread_halves, [(4000,), (4000, 0.5, 0)]),
    "The top score's share falls from 95% to 60%: PSI near 0.89": (top_score_thins, [(4000,)]),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--audits", type=int, default=100, help="for each design")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="*", help="the names of some of the functions")
    options = parser.parse_args()
    for title, (is_right, designs) in SCENARIOS.items():
        for design in designs if is_right.__name__ in (options.only or [is_right.__name__]) else ():
            seeds = (np.random.default_rng([options.seed, run]) for run in range(options.audits))
            print(f"{title} {design}: {np.mean([is_right(rng, *design) for rng in seeds]):.0%}")
