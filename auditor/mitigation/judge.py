"""One model's gap, measured as the findings measure it, and how the model does over all.

Whether an option would close a concern's gap, and at what price.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from auditor.arrays import Array, divide
from auditor.constants import FOLLOW_UP_ALPHA, MAX_LOSS, MAX_RATIO, MIN_NARROWING, SETTLING_POWER
from auditor.core.artefacts import known_side
from auditor.core.data.cohort import Cohort
from auditor.core.data.score import Model
from auditor.core.design import Scorer
from auditor.core.inference.evidence import GROWTHS, Contrast, Span
from auditor.core.inference.summaries import Summariser
from auditor.core.study import Study
from auditor.core.tolerances import ROUNDING
from auditor.findings.sides import ERRORS, RATIOS, Gap, GapQuestion, Sides, counted_in
from auditor.findings.verdicts import Harm
from auditor.mitigation.candidates import Alternative, Alternatives
from auditor.mitigation.threshold_sweep import Holdout
from auditor.progress import stepwise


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


FIGURES = [
    "estimate", "lower", "upper", "level_estimate", "reference_estimate",
    "flagged", "flagged_share", "level_flagged_share", "sensitivity", "specificity", "auroc",
    "level_other_errors", "reference_other_errors", "threshold", "shift", "needed",
]  # fmt: skip
COLUMNS = ["option", "verdict", "why", "model", "benchmark", *FIGURES, "at_hand"]
HELPFUL = {"narrows": 1, "may_close": 2, "closes": 3}


@dataclass(frozen=True)
class Remedies(GapQuestion):
    """A row for today's model and for each option, whose `verdict` is one of these.

    closes       the gap is really narrower, and surely within its bound
    may_close    it is really narrower, and its estimate is within the bound
    narrows      it is really narrower, by enough to matter
    costly       it looks narrower, but the model is much worse, or the group is no better off or
                 only has the other kind of error instead
    unsure       it looks narrower, which chance could explain
    no_help      it is not narrower by enough to matter
    not_offered  see `why`
    """

    gap: Gap
    harm: Harm
    others: Sequence[Scorer]
    tuning: Cohort | None = None  # the rows that are set aside to choose thresholds

    def answer(self, study: Study) -> pd.DataFrame:
        holdout = Holdout.of(study, self.tuning)
        alternatives = Alternatives(holdout, self.gap, self.harm.sign, self.harm.bounds.is_within)
        every = list(alternatives.every(self.others))
        now = Trial(holdout.measured, self.gap, alternatives.now)
        # One chance in twenty, at the usual level, that any useless option is called helpful.
        tail = 2 * now.tail / max(sum(one.held_out is not None for one in every), 1)

        def judged(model: Model) -> dict[str, Any]:
            trial = Trial(holdout.measured, self.gap, model, is_new=True)
            verdict = self._verdict(now, trial, min(tail, now.tail))
            return {**trial.figures, "benchmark": trial.benchmark, **verdict}

        def row(one: Alternative) -> dict[str, Any]:
            if one.held_out is None:
                verdict = "no_help" if one.why == "none_in_range" else "not_offered"
                return one._asdict() | {"verdict": verdict}
            found = judged(one.held_out)
            # On a coarse score, folds that overshoot can make up for those that fall short.
            if one.offered and found["verdict"] in HELPFUL:
                found = min(
                    found, judged(one.offered), key=lambda it: HELPFUL.get(it["verdict"], 0)
                )
            return one._asdict() | found | (now.flags(one.offered) if one.offered else {})

        rows = stepwise(row, every)
        more = {"option": "more_data", "verdict": "no_help", "needed": self._to_confirm(now)}
        return _as_table([{"option": "now", **now.figures}, *rows, more]).assign(at_hand=now.size)

    def _verdict(self, now: Trial, then: Trial, tail: float) -> dict[str, Any]:
        bounds, contrast = self.harm.bounds, then.contrast(then.tail)
        before, after = (self._harm_of(one.contrast(tail)) for one in (now, then))
        if np.isnan(after).any():
            return {"verdict": "not_offered", "why": "unmeasured"}
        is_large, is_reversed = bounds.is_large(contrast)[0], after.value[0] < 0
        if is_reversed and is_large:  # it is then the others' gap that must be narrower
            after = Span(-after.value, -after.high, -after.low)
        why = "overshoots" if is_reversed and is_large else "past_bound"
        if after.value[0] >= (1 - MIN_NARROWING * is_large) * before.value[0]:
            return {"verdict": "no_help", "why": why if is_reversed else "little"}
        if cost := self._cost(now, then):
            return {"verdict": "costly", "why": cost}
        if (
            (other := then.other_errors)
            and now.other_errors
            and self._opens(now.other_errors, other)
        ):
            rates = {"level_other_errors": other.own, "reference_other_errors": other.other}
            return {
                "verdict": "costly",
                "why": "trades",
                **{k: v.value[0] for k, v in rates.items()},
            }
        # The two are taken as independent. That is stricter than pairing them, and so allows for
        # today's gap having been singled out as a large one.
        narrowing, least, _ = np.ravel(before.less(after))
        if not least > 0:
            growth = ((1 - least / narrowing) * (1 - ndtri(SETTLING_POWER) / ndtri(tail))) ** 2
            return {"verdict": "unsure", "needed": np.ceil(growth * now.size)}
        if is_large:
            return {"verdict": "narrows", "why": why}
        reach = bounds.reach(contrast)
        is_sure = (reach.high if self.harm.sign > 0 else -reach.low)[0] <= 1 + ROUNDING
        return {"verdict": "closes" if is_sure else "may_close"}

    def _opens(self, before: Contrast, after: Contrast) -> bool:
        """Whether a gap in errors becomes real and large, and grows by more than the tolerance."""
        growth = after.gap.value - before.gap.value.clip(0)
        return bool(
            (self.harm.is_shown_by(after, FOLLOW_UP_ALPHA) & (growth > self.harm.bounds.points))[0]
        )

    def _harm_of(self, contrast: Contrast) -> Span:
        """The gap, so turned that none is 0 and more is worse."""
        size = np.array(self.gap.size(contrast))
        if self.gap.metric in RATIOS:
            size = np.log(size.clip(1 / MAX_RATIO, MAX_RATIO))
        size = self.harm.sign * size
        return Span(size[0], *np.sort(size[1:], axis=0))

    def _cost(self, now: Trial, then: Trial) -> str:
        before, after = now.figures, then.figures
        change = {name: after[name] - before[name] for name in before if name in after}
        accuracy = (change.get("sensitivity", math.nan) + change.get("specificity", math.nan)) / 2
        if accuracy < -MAX_LOSS or change.get("auroc", 0) < -MAX_LOSS:
            return "worse_overall"
        is_no_better = self.harm.sign * change["level_estimate"] >= 0
        return "levels_down" * bool(is_no_better and self.gap.metric != "outcomes_at_same_score")

    def _to_confirm(self, now: Trial) -> float:
        """How many a new sample needs in the group, to show clear a gap that has closed."""
        level = now.own._replace(value=now.other.value).against(now.other, now.tail)
        growth = self.harm.bounds.growth_to_settle(level, now.tail, 1)[0]
        return now.size if growth == GROWTHS[0] else float(np.ceil(growth * now.size))


def _as_table(rows: list[dict[str, Any]]) -> pd.DataFrame:
    words = ["option", "verdict", "why", "model", "benchmark"]
    table = pd.DataFrame(rows, columns=COLUMNS).astype(dict.fromkeys(FIGURES, float))
    return table.assign(**table[words].astype("str").fillna(""))
