"""Slices in which harm is concentrated: found in one part of the rows, and judged on the other."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from auditor.analyses.confounds import copies_of, has_repeats
from auditor.analyses.periods import followed_groupings, periods_of
from auditor.analyses.question import Need, Question
from auditor.analyses.study import Study
from auditor.arrays import Array
from auditor.cache import cached
from auditor.conclusions.gaps import Terms
from auditor.conclusions.judging import Judgement
from auditor.conclusions.kinds import KINDS
from auditor.conclusions.leads import Lead, guides_of, leads_in
from auditor.conclusions.rows import judged_rows
from auditor.conclusions.trial import Row, distinct, shortened, trial
from auditor.conclusions.verdicts import THE_REST
from auditor.constants import MAX_SEARCHED_ROWS
from auditor.data.slices import INSIDE, Slice
from auditor.data.splits import Splits, splits_of
from auditor.inference.search import Portion, Space
from auditor.inference.weights import generator
from auditor.thresholds.tuning import random_share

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
        for one, own in _confirmed(Study(cohort.unpooled, study.design), self):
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
def _confirmed(study: Study, question: Discovery) -> list[tuple[Slice, list[Row]]]:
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
