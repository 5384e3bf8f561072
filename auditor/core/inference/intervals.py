"""Intervals from counts or from draws."""

import numpy as np
from scipy.special import betaincinv, ndtri

from auditor.arrays import Array, divide


def wilson(hits: Array, trials: Array, tail: float) -> tuple[Array, Array]:
    """Wilson's score interval for a proportion, with `tail` beyond each end."""
    return wilson_at(hits, trials, -ndtri(tail))


def wilson_at(hits: Array, trials: Array, z: Array | float) -> tuple[Array, Array]:
    """Wilson's interval at a given critical value, such as one of Student's t."""
    centre = (hits + z**2 / 2) / (trials + z**2)
    half = z * np.sqrt(divide(hits * (trials - hits), trials) + z**2 / 4) / (trials + z**2)
    return np.where(hits == 0, 0, centre - half), np.where(hits == trials, 1, centre + half)


def exact(hits: Array, trials: Array, tail: float) -> tuple[Array, Array]:
    """Clopper and Pearson's interval for a proportion."""
    lower = np.where(hits == 0, 0, betaincinv(hits, trials - hits + 1, tail))
    return lower, np.where(hits == trials, 1, betaincinv(hits + 1, trials - hits, 1 - tail))


def percentiles(draws: Array, tail: float) -> tuple[Array, Array, Array]:
    """Each row's interval from its defined draws, and how many are undefined.

    `np.nanquantile` gives the same, but loops over rows in Python.
    """
    ordered = np.sort(draws, axis=1)
    undefined = np.isnan(draws).sum(axis=1)
    last = np.maximum(draws.shape[1] - undefined - 1, 0)
    position = last[:, None] * np.array([tail, 1 - tail])
    below = np.take_along_axis(ordered, np.floor(position).astype(int), axis=1)
    above = np.take_along_axis(ordered, np.ceil(position).astype(int), axis=1)
    with np.errstate(invalid="ignore"):
        lower, upper = np.where(below == above, below, below + (above - below) * (position % 1)).T
    return lower, upper, undefined
