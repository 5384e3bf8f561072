"""Judging the slices that a search proposed, on rows that it did not see.

Slices in which harm is concentrated: found in one part of the rows, and judged on the other.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logit, ndtri

from auditor.arrays import Array
from auditor.constants import BASE_RATE_SHARE, CONDITION_SHARE, FOLLOW_UP_ALPHA, MAX_SEARCHED_ROWS
from auditor.core.artefacts import copies_of, has_repeats
from auditor.core.cache import cached
from auditor.core.data.conditions import INSIDE, OUTSIDE, Slice
from auditor.core.data.grouping import Grouping
from auditor.core.inference.random_weights import generator
from auditor.core.question import Need, Question
from auditor.core.study import Study
from auditor.core.thresholds.tuning import random_share
from auditor.findings.columns import judged_rows
from auditor.findings.judge import Judgement
from auditor.findings.kinds import KINDS, OF_ERRORS
from auditor.findings.metric_gaps import Terms
from auditor.findings.verdicts import THE_REST
from auditor.monitoring.periods import followed_groupings, periods_of
from auditor.slices.beam_search import Guide, Portion, Space
from auditor.slices.candidates import Lead, OfConcerns, guides_of, leads_in, repeats
from auditor.slices.splits import Splits, splits_of

# A slice is reworded on the held-out rows only past this z, which chance reaches in 1 of 30,000,
# so that looking adds no false slice. A condition must then add this much to its z², as it is the
# only one tried.
SURE_Z, HELD_CONDITION_COST = 4, 4

Row = dict[Any, Any]  # of a judgement


@dataclass(frozen=True)
class Trial(Study):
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

    def but(self, **changes: Any) -> "Trial":
        return replace(self, design=self.design.replacing(**changes))


def shortened(space: Space, held: Portion, guide: Guide, lead: Lead) -> Lead:
    """Without the conditions that add nothing in the held-out rows.

    One on a protected group always stays, since the trial itself tests what it adds.
    """
    if len(lead.rule) == 1:
        return lead
    terms = guide.terms(held, np.zeros(len(held.rows), int))
    if (z := lead.strength(guide, terms, held)) < SURE_Z:
        return lead
    needed = z**2 * (1 - CONDITION_SHARE) - HELD_CONDITION_COST
    for pair in sorted(space.context(lead.rule)):
        shorter = Lead.of(space, lead.rule - {pair}, lead.merit, lead.kind)
        if shorter.strength(guide, terms, held) >= max(needed, 0) ** 0.5:
            return shortened(space, held, guide, shorter)
    return lead


def trial(study: Study, held: Portion, leads: Sequence[Lead], terms: Terms) -> list[list[Row]]:
    """Each lead's gaps in the study's rows, corrected for all that are tried there."""
    slices, unprotected, is_decision = {}, set(), study.score.is_decision
    for place, lead in enumerate(leads):
        name, codes = f"slice {place}", 2 - lead.rows[held.rows].astype(int) - lead.peers[held.rows]
        slices[name] = study.cohort.divided(name, (INSIDE, OUTSIDE), codes)
        unprotected |= set() if lead.is_protected or lead.is_purpose or is_decision else {name}
    question = OfConcerns(replace(terms, depth=1), use=study.design.flag_means)
    table = question.answer(Trial(study.cohort, study.design, slices, unprotected))
    rows = [row for row in table.to_dict("records") if row["feature"] in slices]
    return [
        _confirmed(lead, [row for row in rows if row["feature"] == name], is_decision)
        for lead, name in zip(leads, slices, strict=True)
    ]


def _confirmed(lead: Lead, rows: list[Row], is_decision: bool) -> list[Row]:
    """One slice's real and large gaps. Selecting by unprotected columns is a model's purpose."""
    own = [row for row in rows if row["level"] == INSIDE and row["status"] in ("concern", "noted")]
    if lead.is_purpose:
        return [row | {"status": "noted"} for row in own if row["kind"] == "selected_less"]
    # With only a decision to go by, a search can always find the low or the high risks of a right
    # model, where few or most are flagged. Their base rate shows that.
    others = next((row["base_rate"] for row in rows if row["level"] == OUTSIDE), np.nan)
    errors = [row for row in own if row["kind"] in OF_ERRORS]
    if is_decision and not lead.is_protected and any(_follows(row, others) for row in errors):
        return [row | {"status": "noted", "why": "base_rate"} for row in errors]
    return own


def _follows(row: Row, base_rate: float) -> bool:
    shares = [base_rate, row["base_rate"], row["level_estimate"], row["reference_estimate"]]
    elsewhere, here, errors, their_errors = logit(np.clip(shares, 1e-6, 1 - 1e-6))
    rarer = KINDS[row["kind"]].lean * (elsewhere - here)
    return bool(rarer > BASE_RATE_SHARE * (errors - their_errors))


def distinct(
    study: Study,
    held: Portion,
    guides: Mapping[str, Guide],
    leads: Sequence[Lead],
    judged: Sequence[list[Row]],
) -> list[int]:
    """One cause, one slice: each must keep a gap once those before it are allowed for."""
    kept: list[int] = []
    given = np.zeros(len(held.rows), int)

    def stands(lead: Lead, kind: str) -> bool:
        z = lead.strength(guides[kind], guides[kind].terms(held, given), held)
        return bool(z > -ndtri(FOLLOW_UP_ALPHA / 2))

    for status, (place, lead) in product(("concern", "noted"), enumerate(leads)):
        kinds = [row["kind"] for row in judged[place] if row["status"] == status]
        if not kinds or any(repeats(study, lead, leads[other]) for other in kept):
            continue
        # A decision's ranking has no guide of its own: it was found through its errors.
        if not kept or any(stands(lead, kind if kind in guides else lead.kind) for kind in kinds):
            kept.append(place)
            given = lead.dividing(given, held)
    return kept


MAX_CONDITIONS = 3


class Searched(NamedTuple):
    column: str
    in_ranges: bool  # of numbers, and not by its levels
    is_protected: bool


@dataclass(frozen=True)
class Discovery(Question):
    """The rows of a `Judgement` for each confirmed slice, with the `slice` itself.

    Rates and intervals are of the held-out rows. Counts, and people affected, are of all rows.
    """

    columns: tuple[Searched, ...]
    terms: Terms  # its `depth` is the most conditions that a slice may have

    def __post_init__(self) -> None:
        if isinstance(self.terms.depth, bool) or self.terms.depth not in range(
            1, MAX_CONDITIONS + 1
        ):
            raise ValueError(
                f"depth is {self.terms.depth!r}. Give 1, 2 or 3: the most conditions in a slice."
            )

    def wants(self, study: Study) -> set[Need]:
        """Periods are groups too, from which a slice could be subtracted."""
        periods = {Need.PERIODS} if study.design.period else set()
        return Judgement(self.terms).wants(study) | periods

    def metadata(self, study: Study) -> dict[str, Any]:
        return Judgement(self.terms).metadata(study)

    def answer(self, study: Study) -> pd.DataFrame:
        """Where small groups are protected, a slice that would give one away `is_withheld`."""
        cohort, shown, rows = study.cohort, _shown_over_time(study), list[Row]()
        for one, own in _discovered(Study(cohort.unpooled, study.design), self):
            marks = None if cohort is cohort.unpooled else one.rows(cohort.frame)
            is_withheld = marks is not None and not cohort.may_show(marks, shown)
            shown += [] if marks is None or is_withheld else [marks]
            rows += [row | {"slice": one, "is_withheld": is_withheld} for row in own]
        extra = {"is_protected": False, "slice": None, "is_withheld": False}
        return pd.DataFrame(rows or judged_rows(0, **extra))


def _shown_over_time(study: Study) -> list[Array]:
    """Each row's period, and its cell in each feature, where small groups are protected."""
    cohort = study.cohort
    if study.design.period is None or cohort is cohort.unpooled:
        return []
    periods, (_, *features) = periods_of(study).grouping, followed_groupings(study)
    return [periods.codes, *(cohort.crossed("", [one, periods]).codes for one in features)]


@cached
def _discovered(study: Study, question: Discovery) -> list[tuple[Slice, list[Row]]]:
    cohort, terms = study.cohort, question.terms
    splits = [splits_of(cohort, one.column, one.in_ranges) for one in question.columns]
    guides, taken = guides_of(study, terms), _searched_rows(study, splits)
    left = ~taken if taken.dtype == bool else cohort.people.counts - taken
    if not (splits and taken.any() and left.any()):
        return []
    searched, held = (
        Portion(np.flatnonzero(one), cohort.people.part(one)) for one in (taken, left)
    )
    space = Space(splits, [one.is_protected for one in question.columns], searched)
    if not (leads := leads_in(space, study, guides, int(terms.depth))):
        return []
    leads = [shortened(space, held, guides[lead.kind], lead) for lead in leads]
    judged = trial(Study(cohort.part(left), study.design), held, leads, terms)
    return [
        _described(study, space, leads[place], judged[place])
        for place in distinct(study, held, guides, leads, judged)
    ]


def _searched_rows(study: Study, splits: Sequence[Splits]) -> Array:
    """Clusters stay whole, and so do copies of a row, or chance would seem to repeat itself."""
    cohort, config = study.cohort, study.design.inference
    share = min(0.5, MAX_SEARCHED_ROWS / len(cohort))
    if copies_of(study) == 1 and not has_repeats(study):
        return random_share(cohort, config, "slices", share)
    cells = pd.DataFrame(dict(enumerate([study.score.values, *(one.codes for one in splits)])))
    units = pd.util.hash_pandas_object(cells, index=False).factorize()[0]
    return np.asarray(generator(config.random_state, "slices").random(len(units))[units] < share)


def _described(study: Study, space: Space, lead: Lead, rows: list[Row]) -> tuple[Slice, list[Row]]:
    found, context, cohort = space.slice(lead.rule), space.context(lead.rule), study.cohort
    whole = cohort.counts(cohort.divided(found.name, [INSIDE], ~lead.rows))
    is_mixed = lead.is_protected and bool(context)
    common = {name: whole[name][0] for name in ("n", "n_pos", "n_neg")} | {
        "group": str(found),
        "feature": found.name,
        "reference": f"others where {space.slice(context)}" if is_mixed else THE_REST,
        "is_protected": lead.is_protected,
        "explained_by": "",
    }

    def people(row: Row) -> float:
        among = KINDS[row["kind"]].among or "n"
        return float(row["people"] * common[among] / row[among])

    return found, [row | common | {"people": people(row)} for row in rows]
