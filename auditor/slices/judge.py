"""Confirmation of slices: those found in one part of the rows are tested on the other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit, ndtri

from auditor.arrays import Array
from auditor.constants import BASE_RATE_SHARE, CONDITION_SHARE, FOLLOW_UP_ALPHA, MAX_SEARCHED_ROWS
from auditor.core.cache import cached
from auditor.core.data.conditions import INSIDE, OUTSIDE
from auditor.core.data.grouping import Grouping
from auditor.core.data_quality import duplication_factor, has_repeats
from auditor.core.inference.resampler import generator
from auditor.core.question import Need, Question
from auditor.core.study import Study
from auditor.core.thresholds.tuning import random_share
from auditor.findings.columns import judged_rows
from auditor.findings.judge import Judgement
from auditor.findings.kinds import KINDS, OF_ERRORS
from auditor.findings.verdicts import THE_REST, ScreeningSettings
from auditor.slices.beam_search import Objective, RuleSpace, Subsample
from auditor.slices.candidates import (
    Candidate,
    ConcernJudgement,
    find_candidates,
    objectives_of,
    repeats,
)
from auditor.slices.columns import SearchColumn, Splits, splits_of

Row = dict[Any, Any]  # of a judgement

MAX_CONDITIONS = 3
# A slice is shortened on the held-out rows only past this z, which chance reaches in 1 of 30,000,
# so that looking adds no false slice. A condition must then add this much to its z², as it is the
# only one tried.
SURE_Z = 4
HELD_CONDITION_COST = 4


@dataclass(frozen=True)
class Discovery(Question):
    """The rows of a `Judgement` for each confirmed slice, with the `slice` itself.

    Rates and intervals are of the held-out rows. Counts, and people affected, are of all rows.
    """

    columns: tuple[SearchColumn, ...]
    settings: ScreeningSettings  # its `depth` is the most conditions that a slice may have

    def __post_init__(self) -> None:
        depth = self.settings.depth
        if isinstance(depth, bool) or depth not in range(1, MAX_CONDITIONS + 1):
            raise ValueError(f"depth is {depth!r}. Give 1, 2 or 3: the most conditions in a slice.")

    def all_needs(self, study: Study) -> set[Need]:
        return Judgement(self.settings).all_needs(study)

    def metadata(self, study: Study) -> dict[str, Any]:
        return Judgement(self.settings).metadata(study)

    def answer(self, study: Study) -> pd.DataFrame:
        rows = _discovered(Study(study.cohort.unpooled, study.design), self)
        return pd.DataFrame(rows or judged_rows(0, is_protected=False, slice=None))


@cached
def _discovered(study: Study, question: Discovery) -> list[Row]:
    cohort, settings = study.cohort, question.settings
    splits = [splits_of(cohort, name, in_ranges) for name, in_ranges, _ in question.columns]
    objectives, taken = objectives_of(study, settings), _searched_rows(study, splits)
    left = ~taken if taken.dtype == bool else cohort.people.counts - taken
    if not (splits and taken.any() and left.any()):
        return []
    searched = Subsample(np.flatnonzero(taken), cohort.people.part(taken))
    held = Subsample(np.flatnonzero(left), cohort.people.part(left))
    space = RuleSpace(splits, [column.is_protected for column in question.columns], searched)
    if not (candidates := find_candidates(space, study, objectives, int(settings.depth))):
        return []
    candidates = [
        _shortened(space, held, objectives[candidate.kind], candidate) for candidate in candidates
    ]
    judged = _test_held_out(Study(cohort.part(left), study.design), held, candidates, settings)
    return [
        row
        for place in _distinct(study, held, objectives, candidates, judged)
        for row in _described(study, space, candidates[place], judged[place])
    ]


def _searched_rows(study: Study, splits: Sequence[Splits]) -> Array:
    """The random part of the rows to search.

    Clusters stay whole, and so do copies of a row, or chance would seem to repeat itself.
    """
    cohort, config = study.cohort, study.design.inference
    share = min(0.5, MAX_SEARCHED_ROWS / len(cohort))
    if duplication_factor(study) == 1 and not has_repeats(study):
        return random_share(cohort, config, "slices", share)
    cells = pd.DataFrame(dict(enumerate([study.score.values, *(split.codes for split in splits)])))
    units = pd.util.hash_pandas_object(cells, index=False).factorize()[0]
    return np.asarray(generator(config.random_state, "slices").random(len(units))[units] < share)


def _shortened(
    space: RuleSpace, held: Subsample, objective: Objective, candidate: Candidate
) -> Candidate:
    """Without the conditions that add nothing in the held-out rows.

    One on a protected group always stays, since confirmation itself tests what it adds.
    """
    if len(candidate.rule) == 1:
        return candidate
    terms = objective.terms(held, np.zeros(len(held.rows), int))
    if (z := candidate.strength(objective, terms, held)) < SURE_Z:
        return candidate
    needed = z**2 * (1 - CONDITION_SHARE) - HELD_CONDITION_COST
    for pair in sorted(space.context(candidate.rule)):
        shorter = Candidate.of(space, candidate.rule - {pair}, candidate.merit, candidate.kind)
        if shorter.strength(objective, terms, held) >= max(needed, 0) ** 0.5:
            return _shortened(space, held, objective, shorter)
    return candidate


@dataclass(frozen=True)
class _SliceStudy(Study):
    """A study whose only features are some slices."""

    slices: dict[str, Grouping]
    unprotected: set[str]

    @cached_property
    def features(self) -> dict[str, Grouping]:
        return self.slices

    @cached_property
    def references(self) -> dict[str, str]:
        return {}

    @cached_property
    def context(self) -> set[str]:
        return self.unprotected

    def but(self, **changes: Any) -> "_SliceStudy":
        return replace(self, design=self.design.unvalidated_copy(**changes))


def _test_held_out(
    study: Study, held: Subsample, candidates: Sequence[Candidate], settings: ScreeningSettings
) -> list[list[Row]]:
    """Each candidate's real and large gaps in the study's rows, corrected for all tried."""
    slices, unprotected, is_decision = {}, set(), study.score.is_decision
    for place, candidate in enumerate(candidates):
        name = f"slice {place}"
        codes = 2 - candidate.rows[held.rows].astype(int) - candidate.peers[held.rows]
        slices[name] = study.cohort.divided(name, (INSIDE, OUTSIDE), codes)
        if not (candidate.is_protected or candidate.is_intended or is_decision):
            unprotected.add(name)
    question = ConcernJudgement(replace(settings, depth=1), use=study.design.flag_means)
    table = question.answer(_SliceStudy(study.cohort, study.design, slices, unprotected))
    rows = [row for row in table.to_dict("records") if row["feature"] in slices]
    return [
        _confirmed(candidate, [row for row in rows if row["feature"] == name], is_decision)
        for candidate, name in zip(candidates, slices, strict=True)
    ]


def _confirmed(candidate: Candidate, rows: list[Row], is_decision: bool) -> list[Row]:
    """One slice's real and large gaps. Selecting by unprotected columns is a model's purpose."""
    gaps = [row for row in rows if row["level"] == INSIDE and row["status"] in ("concern", "noted")]
    if candidate.is_intended:
        return [row | {"status": "noted"} for row in gaps if row["kind"] == "selected_less"]
    # With only a decision to go by, a search can always find the low or the high risks of a right
    # model, where few or most are flagged. Their base rate shows that.
    others = next((row["base_rate"] for row in rows if row["level"] == OUTSIDE), np.nan)
    errors = [row for row in gaps if row["kind"] in OF_ERRORS]
    if (
        is_decision
        and not candidate.is_protected
        and any(_follows_base_rate(row, others) for row in errors)
    ):
        return [row | {"status": "noted", "why": "base_rate"} for row in errors]
    return gaps


def _follows_base_rate(row: Row, base_rate: float) -> bool:
    """Whether the slice's base rate accounts for much of its gap in errors, in log odds."""
    shares = [base_rate, row["base_rate"], row["level_estimate"], row["reference_estimate"]]
    elsewhere, here, errors, their_errors = logit(np.clip(shares, 1e-6, 1 - 1e-6))
    rarer = KINDS[row["kind"]].lean * (elsewhere - here)
    return bool(rarer > BASE_RATE_SHARE * (errors - their_errors))


def _distinct(
    study: Study,
    held: Subsample,
    objectives: Mapping[str, Objective],
    candidates: Sequence[Candidate],
    judged: Sequence[list[Row]],
) -> list[int]:
    """The places of the candidates that keep a gap once those before them are allowed for."""
    kept: list[int] = []
    given = np.zeros(len(held.rows), int)

    def stands(candidate: Candidate, kind: str) -> bool:
        z = candidate.strength(objectives[kind], objectives[kind].terms(held, given), held)
        return bool(z > -ndtri(FOLLOW_UP_ALPHA / 2))

    for status, (place, candidate) in product(("concern", "noted"), enumerate(candidates)):
        kinds = [row["kind"] for row in judged[place] if row["status"] == status]
        if not kinds or any(repeats(study, candidate, candidates[other]) for other in kept):
            continue
        # A decision's ranking has no objective of its own: it was found through its errors.
        if not kept or any(
            stands(candidate, kind if kind in objectives else candidate.kind) for kind in kinds
        ):
            kept.append(place)
            given = candidate.dividing(given, held)
    return kept


def _described(study: Study, space: RuleSpace, candidate: Candidate, rows: list[Row]) -> list[Row]:
    """A slice's judged rows, with its name and with counts that are of all rows."""
    cohort = study.cohort
    conditions, context = space.slice(candidate.rule), space.context(candidate.rule)
    whole = cohort.counts(cohort.divided(conditions.name, [INSIDE], ~candidate.rows))
    is_mixed = candidate.is_protected and bool(context)
    common = {name: whole[name][0] for name in ("n", "n_pos", "n_neg")} | {
        "group": str(conditions),
        "feature": conditions.name,
        "reference": f"others where {space.slice(context)}" if is_mixed else THE_REST,
        "is_protected": candidate.is_protected,
        "explained_by": "",
        "slice": conditions,
    }

    def people(row: Row) -> float:
        among = KINDS[row["kind"]].among or "n"
        return float(row["people"] * common[among] / row[among])

    return [row | common | {"people": people(row)} for row in rows]
