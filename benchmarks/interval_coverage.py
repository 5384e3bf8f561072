"""How often nominal 95% intervals hold the true value, on seeded synthetic groups.

Each simulated group is one level of a feature, so a single audit evaluates a whole cell of the
grid. Coverage is counted among the groups that get an interval.
"""

import argparse
import functools
import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtr, ndtri

from auditor import Auditor, InferenceConfig
from auditor.core.inference.estimates import MetricDraws, compare, estimate
from auditor.metrics.catalogue import built_ins
from auditor.metrics.confusion import Rate

SIZES = [(30, 0.5), (50, 0.1), (100, 0.1), (300, 0.1), (1000, 0.1)]
AUROCS = [0.7, 0.9, 0.97]
SHAPES = ["normal", "wide", "skewed", "tied", "clustered"]
# Samples with weights, each with the shape of the population that it is taken from.
WEIGHTED = {
    "case-control": "normal",  # a third are cases, from a population with a fifth of the prevalence
    "heavy": "normal",  # Pareto weights with index 1.5, whose variance is infinite
    "tilted": "normal",  # high scores are oversampled, and the weights undo that
    "heavy-clustered": "clustered",  # a lognormal weight for each cluster
}
TILT = 0.7  # in standard deviations of the score
ALIASES = {"recall", "tpr", "tnr", "f1_0", "auprc"}
METRICS = [m for m in built_ins() if m.ci_eligible and m.name not in ALIASES]
REFERENCE_ROWS, REFERENCE_AUROC = 300, 0.8
POPULATION = 2_000_000
MIN_GIVEN = 0.1  # a cell in which fewer groups get an interval is not scored


def simulate(rng, groups, rows, prevalence, auroc, shape):
    """Scores are risks. Their threshold is where sensitivity equals specificity, before ties."""
    n, sampling, shape = groups * rows, shape, WEIGHTED.get(shape, shape)
    group = np.arange(n) // rows
    # Clusters average three rows, and share half the variance of both outcome and score.
    cluster = np.cumsum((rng.random(n) < 1 / 3) | (np.arange(n) % rows == 0))

    def normal():
        own = rng.normal(size=n)
        return (own + rng.normal(size=n + 1)[cluster]) / 2**0.5 if shape == "clustered" else own

    cases = 1 / 3 if sampling == "case-control" else prevalence
    y, noise = normal() < ndtri(cases), normal() + TILT * (sampling == "tilted")
    spread = 2 if shape == "wide" else 1
    shift = ndtri(auroc) * np.hypot(1, spread)

    def risk(z):
        if shape == "skewed":  # exponential in each class
            mean = auroc / (1 - auroc)
            x = -np.log(ndtr(-z)) * np.where(y, mean, 1)
            return x, lambda x: np.log(1 / mean) + np.log1p(x) * 3 * (1 - 1 / mean)
        x = np.where(y, shift + spread * z, z)
        return x, lambda x: (x - shift / 2) * shift / spread**2

    frame = pd.DataFrame({"y": y, "group": group, "cluster": cluster})
    cut = shift / (1 + spread)
    if shape == "skewed":
        cuts = np.linspace(0, 5, 5001)
        cut = cuts[np.abs(np.exp(-cuts * (1 - auroc) / auroc) - 1 + np.exp(-cuts)).argmin()]
    rival_noise = (noise + 0.6 * normal()) / np.hypot(1, 0.6)
    for name, z, handicap in (("score", noise, 0), ("rival", rival_noise, 0.15)):
        x, log_ratio = risk(z)
        x = x * (1 - handicap * y) if shape == "skewed" else x - handicap * shift * y
        if shape == "tied":  # a scale of five points
            x = cut + np.clip(np.floor(x - cut), -2, 2) + 0.5
        frame[name] = expit(logit(prevalence) + log_ratio(x)).clip(1e-9, 1 - 1e-9)
    if sampling in WEIGHTED:
        frame["weight"] = {
            "case-control": np.where(y, prevalence / cases, (1 - prevalence) / (1 - cases)),
            "heavy": 1 + rng.pareto(1.5, n),
            "tilted": np.exp(-TILT * noise),
            "heavy-clustered": rng.lognormal(size=n + 1)[cluster],
        }[sampling]
    return frame, expit(logit(prevalence) + log_ratio(cut))


def sampler(frame, threshold):
    """A function from settings to the groups' `Sample` under each score."""
    auditor = Auditor(frame, weight="weight" if "weight" in frame else None)
    auditor.add_outcome("y")
    auditor.add_feature("group")
    for score in ("score", "rival"):
        auditor.add_score(score, threshold=threshold)

    def samples(config, resamples=1000):
        studies = [
            auditor._given(s, None, {"n_bootstraps": resamples, "inference": config})._study
            for s in ("score", "rival")
        ]
        return [study.sample(study.features["group"]) for study in studies]

    return samples


@functools.cache
def true_values(*design):
    samples = sampler(*simulate(np.random.default_rng(0), 1, POPULATION, *design))(None, None)
    return [{metric.name: one.draws(metric)[0, 0] for metric in METRICS} for one in samples]


def difference(own, other, metric):
    return compare(
        own, metric, MetricDraws.of(own, metric), MetricDraws.of(other, metric), "difference", ""
    )


def study_cell(seed, options, rows, prevalence, auroc, shape):
    rng = np.random.default_rng(seed)
    population = WEIGHTED.get(shape, shape)
    prevalence /= 5 if shape == "case-control" else 1
    clusters = {"resampling": "cluster", "cluster": "cluster"} if population == "clustered" else {}
    groups = sampler(*simulate(rng, options.groups, rows, prevalence, auroc, shape))
    design = prevalence, REFERENCE_AUROC
    frame, threshold = simulate(rng, options.groups, REFERENCE_ROWS, *design, shape)
    references = sampler(frame, threshold)
    (truth, rival_truth), (reference_truth, _) = (
        true_values(prevalence, auroc, population),
        true_values(*design, population),
    )
    for method in options.methods:
        config = InferenceConfig(method=method, random_state=seed, **clusters)
        own, rival = groups(config)
        # Each group has a reference group of its own, with independent weights.
        reference, _ = references(replace(config, random_state=seed + 1))
        first, second = (replace(own, model=model) for model in own.model.paired_with(rival.model))
        for kind, metric in itertools.product(options.kinds, METRICS):
            if options.metrics and metric.name not in options.metrics:
                continue
            true = truth[metric.name]
            if kind == "level":
                found = estimate(own, metric)
            elif kind == "group":
                found, true = (
                    difference(own, reference, metric),
                    true - reference_truth[metric.name],
                )
            else:
                found, true = difference(first, second, metric), true - rival_truth[metric.name]
            given = ~np.isnan(found.lower)
            lower, upper = found.lower[given], found.upper[given]
            if given.sum() >= MIN_GIVEN * options.groups:
                yield {
                    **{"kind": kind, "metric": metric.name, "method": method, "shape": shape},
                    **{"rows": rows, "auroc": auroc, "true": true, "given": given.mean()},
                    "is_rate": isinstance(metric, Rate) and kind == "level",
                    "coverage": np.mean((lower <= true) & (true <= upper)),
                    "too_high": np.mean(lower > true),
                    "width": np.median(upper - lower),
                }


def summarise(cells):
    """Worst and mean coverage, and the default's width where the percentile interval is sound."""
    extreme_rate = cells["is_rate"] & ~cells["true"].between(0.05, 0.95)
    cells = cells.assign(floor=cells["coverage"].mask(extreme_rate))
    wide = cells.pivot(index=["kind", "metric", "shape", "rows", "auroc"], columns="method")
    by_metric = wide[["floor", "coverage"]].groupby(["kind", "metric"])
    summary = 100 * pd.concat(
        {"worst": by_metric.min()["floor"], "mean": by_metric.mean()["coverage"]}, axis=1
    )
    if "bootstrap" in wide["coverage"]:
        sound = wide["width"][wide["coverage"]["bootstrap"] >= 0.93]
        ratio = (sound["auto"] / sound["bootstrap"]).groupby(["kind", "metric"]).mean()
        summary["wider by %", "auto"] = (ratio - 1) * 100
    return summary.round(1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", type=int, default=1000)
    parser.add_argument("--metrics", nargs="+")
    parser.add_argument("--shapes", nargs="+", default=SHAPES)
    parser.add_argument("--weighted", action="store_const", dest="shapes", const=list(WEIGHTED))
    parser.add_argument("--rows", nargs="+", type=int, default=[rows for rows, _ in SIZES])
    parser.add_argument("--kinds", nargs="+", default=["level", "group", "paired"])
    parser.add_argument("--methods", nargs="+", default=["auto", "bootstrap"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cells", help="a CSV file for every cell's figures")
    options = parser.parse_args()
    grid = enumerate(
        itertools.product([*SHAPES, *WEIGHTED], SIZES, AUROCS), start=1000 * options.seed
    )
    cells = pd.DataFrame(
        row
        for seed, (shape, size, auroc) in grid
        if shape in options.shapes and size[0] in options.rows
        for row in study_cell(seed, options, *size, auroc, shape)
    )
    if options.cells:
        cells.to_csv(options.cells, index=False)
    print(summarise(cells).to_string())


if __name__ == "__main__":
    main()
