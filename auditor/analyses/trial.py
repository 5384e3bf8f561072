"""One model's gap, measured as the findings measure it, and how the model does over all."""

from functools import cached_property

import numpy as np

from auditor.analyses.confounds import known_side
from auditor.analyses.sides import ERRORS, Gap, Sides, counted_in
from auditor.analyses.study import Study
from auditor.arrays import Array, divide
from auditor.inference.evidence import Contrast
from auditor.inference.model import Model
from auditor.inference.summaries import Summariser


class Trial:
    """With `is_new`, an impact ratio is to the level that this model surely favours most."""

    def __init__(self, study: Study, gap: Gap, model: Model, is_new: bool = False) -> None:
        self.study, self.gap, self.model, self.tail = study, gap, model, study.design.inference.tail
        self.sides, self.benchmark = Sides.of(study, gap), ""
        evidence = self.sides.evidence(study, gap, model)
        self.own, self.other = evidence.pooled(self.sides.own), evidence.pooled(self.sides.other)
        if is_new and gap.metric == "impact_ratio":
            rates, rivals = evidence.span(self.tail), self._possible_benchmarks
            best = np.argmax(np.where(rivals, np.nan_to_num(rates.low), -1))
            if rivals[best] and rates.value[best] > rates.value[self.sides.other].max():
                self.other = evidence.pooled(np.arange(len(rivals)) == best)
                self.benchmark = self.sides.grouping.levels[best]
        contrast = self.contrast(self.tail)
        self.figures: dict[str, float] = {
            **dict(zip(("estimate", "lower", "upper"), np.ravel(gap.size(contrast)), strict=True)),
            "level_estimate": contrast.own.value[0],
            "reference_estimate": contrast.other.value[0],
            **self._overall(),
        }

    def contrast(self, tail: float) -> Contrast:
        return self.own.against(self.other, tail)

    @cached_property
    def other_errors(self) -> Contrast | None:
        """For a gap in one kind of error, the gap in the other kind."""
        if self.gap.metric not in ERRORS:
            return None
        gap = self.gap._replace(metric="fpr" if self.gap.metric == "fnr" else "fnr")
        evidence = self.sides.evidence(self.study, gap, self.model)
        return evidence.pooled(self.sides.own).against(evidence.pooled(self.sides.other), self.tail)

    @property
    def size(self) -> float:
        """The group's people or, for a measure that needs outcomes, its cases."""
        counts = self.study.cohort.counts(self.sides.grouping)
        return float(counts["n" if self.gap.metric == "impact_ratio" else "n_pos"] @ self.sides.own)

    @property
    def _possible_benchmarks(self) -> Array:
        grouping, rest = self.sides.grouping, Sides.of(self.study, self.gap._replace(against=()))
        is_free = self.study.reference_levels(grouping) is None
        return np.asarray(rest.other & grouping.can_be_benchmark & is_free)

    def flags(self, model: Model) -> dict[str, float]:
        """How many `model` flags, over all and in the group."""
        return {
            "flagged": float(np.round(self.study.cohort.people.sum(_flags_of(model)))),
            "flagged_share": self._share(model, np.ones(len(self.study.cohort), bool)),
            "level_flagged_share": self._share(model, self.sides.of_rows == 0),
        }

    def _overall(self) -> dict[str, float]:
        cohort, model, found = self.study.cohort, self.model, {}
        if cohort.n_known and not (model.score.is_decision or self.study.score.is_decision):
            ranks = Summariser(cohort, model.score, cohort.overall, None).of_ranks()
            found["auroc"] = float(ranks.value[0, 0])
        if model.flagged is None:
            return found
        if known_side(self.study) is None:
            found["sensitivity"] = self._share(model, counted_in(cohort, "fnr"))
            found["specificity"] = 1 - self._share(model, counted_in(cohort, "fpr"))
        return found | self.flags(model)

    def _share(self, model: Model, among: Array) -> float:
        people = self.study.cohort.people
        return float(divide(people.sum(among & _flags_of(model)), people.sum(among)))


def _flags_of(model: Model) -> Array:
    assert model.flagged is not None
    return model.flagged
