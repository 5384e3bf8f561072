"""Faults in the rows that could pass for a gap: duplicates, placeholder IDs, missing outcomes."""

from collections.abc import Iterator

import numpy as np
from scipy.special import chdtrc

from auditor.arrays import Array, divide
from auditor.constants import (
    MIN_DISTINCT_ROWS,
    MIN_PEOPLE,
    PLACEHOLDER_SHARE,
    PLACEHOLDER_SIZE,
    TOLERANCE,
)
from auditor.core.cache import cached
from auditor.core.data.cohort import Cohort
from auditor.core.data.columns import column
from auditor.core.data.grouping import Grouping
from auditor.core.data.kernels import combined
from auditor.core.data.score import Score
from auditor.core.inference.design_effects import members_of
from auditor.core.study import Study

MIN_MULTIPLES = 0.95  # of the distinct rows; a few may have been repeated for another reason


def duplication_factor(study: Study) -> int:
    """How many times every row is duplicated, as after a faulty join; usually 1.

    Clusters and counts already say which people are alike, so with either it is 1.
    """
    return _copies(study.cohort, study.score) if _are_rows_independent(study) else 1


def has_repeats(study: Study) -> bool:
    """Whether some rows look like copies. That is too unsure to change a number."""
    return _are_rows_independent(study) and _has_repeats(study.cohort, study.score)


@cached
def are_score_bands(cohort: Cohort, score: Score, feature: Grouping) -> bool:
    """Whether each level's scores all lie above the last one's. Real groups' may too: only ask."""
    is_large = (feature.sizes >= MIN_PEOPLE) & ~feature.is_blank
    if is_large.sum() < 2 or score.is_decision:
        return False
    lows, highs = (sign * feature.maxima(sign * score.raw)[is_large] for sign in (-1, 1))
    order = np.argsort(lows)
    return bool((highs[order][:-1] < lows[order][1:]).all())


def _are_rows_independent(study: Study) -> bool:
    return study.design.inference.cluster is None and study.cohort.people.counts is None


@cached
def _copies(cohort: Cohort, score: Score) -> int:
    """Chance leaves some rows single. It does not make all of many rows come in twos or threes."""
    for codes in _duplicate_codes(cohort, score):
        if (times := int((sizes := np.bincount(codes)).min())) == 1:
            return 1
    is_common = (sizes == times).sum() >= max(MIN_DISTINCT_ROWS, len(sizes) / 5)
    # A table with few columns has equal rows too, but their counts are not multiples of one number.
    return times if is_common and (sizes % times == 0).mean() >= MIN_MULTIPLES else 1


@cached
def _has_repeats(cohort: Cohort, score: Score) -> bool:
    """Rows that share a score by chance would often differ in their outcome."""
    ties, rate = _tie_codes(cohort, score), cohort.people.mean(cohort.truth)
    sizes, cases = np.bincount(ties), np.bincount(ties, cohort.truth)
    shared = sizes[sizes > 1]
    expected = (1 - rate**shared - (1 - rate) ** shared).sum()
    if expected < MIN_DISTINCT_ROWS or ((cases > 0) & (cases < sizes)).sum() > expected / 5:
        return False
    repeats = ((np.bincount(codes) > 1).sum() for codes in _duplicate_codes(cohort, score))
    return bool(list(repeats)[-1] >= MIN_DISTINCT_ROWS)


@cached
def _tie_codes(cohort: Cohort, score: Score) -> Array:
    """A number for each row, shared by those with the same score."""
    ordered, ties = score.values.take(score.order), np.zeros(len(cohort), np.int32)
    ties[score.order[1:]] = np.cumsum(ordered[1:] != ordered[:-1])
    return ties


def _duplicate_codes(cohort: Cohort, score: Score) -> Iterator[Array]:
    """Codes of the rows that agree in the score, then also in each further column in turn."""
    yield (codes := _tie_codes(cohort, score))
    for _, values in cohort.frame.items():
        try:
            added = values.factorize()[0]
        except (TypeError, NotImplementedError):  # lists
            added = values.map(str).factorize()[0]
        yield (codes := combined([codes, added + 1])[0])


def placeholder_id(study: Study) -> tuple[object, int] | None:
    """An ID whose cluster is so much larger than the others that it may mean "unknown"."""
    if (name := study.design.inference.cluster) is None:
        return None
    units, people = study.cohort.clusters(name), study.cohort.people
    sizes = np.bincount(units, people.counts)
    largest = int(sizes.argmax())
    if sizes[largest] < max(PLACEHOLDER_SHARE * people.total, PLACEHOLDER_SIZE * np.median(sizes)):
        return None
    ids = column(study.cohort.frame, name)
    return ids.iloc[int(np.argmax(units == largest))], int(sizes[largest])


def proxy_feature(study: Study) -> Grouping | None:
    """A feature whose levels look imputed: each cluster is shared among them by its weights."""
    cohort, name = study.cohort, study.design.inference.cluster
    if name is None or not cohort.people.is_weighted:
        return None
    totals = np.bincount(cohort.clusters(name), cohort.people.weights)
    if (
        len(totals) == len(cohort)
        or np.ptp(np.quantile(totals, [0.1, 0.9])) > TOLERANCE * totals.mean()
    ):
        return None
    features = study.features.values()
    return next(
        (
            feature
            for feature in features
            if len(members_of(cohort, feature, name).level) == len(cohort)
        ),
        None,
    )


def uneven_unknowns(study: Study) -> Iterator[tuple[Grouping, Array, tuple[int, int]]]:
    """Each protected feature whose levels differ in their share of unknown outcomes.

    The test is Pearson's chi-squared, with Bonferroni's correction. With the feature come the
    shares, and the levels with the highest and the lowest.
    """
    cohort = study.cohort
    features = [f for f in study.features.values() if not study.is_context(f)]
    for feature in features if 0 < cohort.n_known < len(cohort) else ():
        mass, sizes = feature.tally(~cohort.known, 2), feature.effective_sizes
        shares, judged = divide(mass[:, 1], feature.masses), np.flatnonzero(sizes >= MIN_PEOPLE)
        counts = mass * divide(sizes, feature.masses)[:, None]
        if len(judged) > 1 and np.ptp(shares[judged]) > TOLERANCE:
            expected = np.outer(sizes[judged], counts[judged].sum(axis=0) / counts[judged].sum())
            p = chdtrc(len(judged) - 1, ((counts[judged] - expected) ** 2 / expected).sum())
            if p * len(features) <= 2 * study.design.inference.tail:
                highest, lowest = judged[shares[judged].argmax()], judged[shares[judged].argmin()]
                yield feature, shares, (highest, lowest)


def flag_of_known_outcomes(study: Study) -> bool | None:
    """True if only flagged rows have outcomes, False if only unflagged ones, or else None.

    This is the selective labels problem: only approved loans can default.
    """
    if study.model.flagged is None or not 0 < study.cohort.n_known < len(study.cohort):
        return None
    flags = study.flagged[study.cohort.known]
    return bool(flags[0]) if flags.all() or not flags.any() else None


def has_verification_bias(study: Study, grouping: Grouping) -> Array:
    """The levels in which outcomes are known over twice as often on one side of the threshold.

    This is verification bias: their error rates would be those of whoever was followed up.
    """
    cohort, flagged = study.cohort, study.model.flagged
    if flagged is None or cohort.n_known in (0, len(cohort)):
        return np.zeros(len(grouping), bool)
    counts = grouping.tally(2 * flagged + cohort.known, 4).reshape(-1, 2, 2)
    known = divide(counts[..., 1], counts.sum(axis=2))
    is_scarce = (2 * known < known[:, ::-1]) & (counts[..., 0] >= MIN_PEOPLE)
    return np.asarray(is_scarce.any(axis=1))
