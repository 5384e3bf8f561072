"""Whether an option would close a concern's gap, and at what price."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from auditor.analyses.alternatives import Alternative, Alternatives
from auditor.analyses.holdout import Holdout
from auditor.analyses.sides import RATIOS, Gap, GapQuestion
from auditor.analyses.study import Study
from auditor.analyses.trial import Trial
from auditor.conclusions.bounds import ROUNDING
from auditor.conclusions.verdicts import Harm
from auditor.constants import FOLLOW_UP_ALPHA, MAX_LOSS, MAX_RATIO, MIN_NARROWING, SETTLING_POWER
from auditor.data.cohort import Cohort
from auditor.design import Scorer
from auditor.inference.evidence import Contrast, Span
from auditor.inference.model import Model
from auditor.inference.power import GROWTHS
from auditor.progress import stepwise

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
