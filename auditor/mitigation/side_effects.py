"""What an option that was found for one concern does to the other concerns, and whom it hurts."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from auditor.arrays import Array
from auditor.core.data.score import Model, Score
from auditor.core.data_quality import duplication_factor, flag_of_known_outcomes
from auditor.core.design import Cutoff, Scorer
from auditor.core.inference.summaries import Summariser, Tally
from auditor.core.question import Need, unmet
from auditor.core.study import Study
from auditor.core.tolerances import ROUNDING, too_few
from auditor.findings.gap import (
    OF_FLAGS,
    Gap,
    GapQuestion,
    GapSides,
    denominator_rows,
    flags_in_force,
    model_in_force,
)
from auditor.findings.kinds import CONCERNS, KINDS, OF_DECISIONS
from auditor.findings.model_checks import new_model_losses
from auditor.findings.screening import BOTH_CLASSES
from auditor.findings.verdicts import Harm, ScreeningSettings
from auditor.mitigation.candidates import Option, shifted
from auditor.mitigation.judge import MeasuredGap, OptionComparison, performance

MAX_OPTIONS_WEIGHED = 5  # against every concern, to keep a report quick
# `before` and `after` are the group's rates of the harm, or its AUROC. `people` is how many
# more bear the harm, and `size` is the loss in multiples of its bound.
LOSS_COLUMNS = ["feature", "level", "metric", "before", "after", "people", "size"]


class Remedy(NamedTuple):
    """An option with its setting."""

    option: Option
    scorer: Scorer | None = None  # of another model
    target: Gap | None = None  # whose group is treated apart
    threshold: float = math.nan
    shift: float = math.nan

    def model(self, study: Study) -> Model:
        """Every row's score and flag under it. With no threshold, it has no flags."""
        score = scored = study.score_of(self.scorer or study.design.score)
        in_group = None if self.target is None else GapSides.of(study, self.target).row_sides == 0
        if in_group is not None and not math.isnan(self.shift):
            moved = shifted(score, score.raw, self.shift)
            scored = Score(score.scale, np.where(in_group, moved, score.raw))
        if math.isnan(self.threshold):
            return Model(scored)
        flagged = np.asarray(score.values >= score.cut(self.threshold))
        if in_group is not None:
            flagged = np.where(in_group, flagged, flags_in_force(study))
        return Model(scored, flagged)

    def checks(self, study: Study) -> list[str]:
        """The measures on which `Losses` can tell that a group is worse off."""
        return [*self.rates_checked(study), *(["auroc"] if self.is_ranking_checked(study) else [])]

    def rates_checked(self, study: Study) -> list[str]:
        if math.isnan(self.threshold):
            return []
        has_errors = (
            study.model.flagged is not None
            and study.cohort.n_known
            and flag_of_known_outcomes(study) is None
        )
        kinds = (kind for kind in OF_DECISIONS if kind in CONCERNS[study.design.flag_means])
        return [KINDS[kind].metric for kind in kinds if has_errors or kind == "selected_less"]

    def is_ranking_checked(self, study: Study) -> bool:
        """Only another model is compared so, and that takes outcomes and resampling."""
        if self.scorer is None or not (study.design.resamples and study.cohort.n_known):
            return False
        is_small = too_few(study.cohort.counts(study.cohort.overall), BOTH_CLASSES)[0]
        return not (is_small or unmet(self.as_challenger(study), [Need.GRADES, Need.TWO_SCORES]))

    def as_challenger(self, study: Study) -> Study:
        """With its model as the new one. It has no threshold, so that only ranking is compared."""
        assert self.scorer
        scores = study.design.score, self.scorer.unvalidated_copy(threshold=Cutoff())
        return study.but(scores=scores, audited_score=None, new_score=None)


@dataclass(frozen=True)
class OtherGaps(GapQuestion):
    """A remedy's verdict on each of some gaps that it was not chosen for, with the gap it leaves.

    The verdict is blank if it cannot be measured.
    """

    remedy: Remedy
    gaps: Sequence[tuple[Gap, Harm]]

    def answer(self, study: Study) -> pd.DataFrame:
        return pd.DataFrame(self._rows(study), columns=["verdict", "estimate"])

    def _rows(self, study: Study) -> Iterator[tuple[str, float]]:
        model, tail = self.remedy.model(study), study.design.inference.tail
        overall_now, overall = performance(study, study.model), performance(study, model)
        for gap, harm in self.gaps:
            needs_flags = gap.metric in (*OF_FLAGS, "youden")
            if model.flagged is None if needs_flags else model.score.is_decision:
                yield "", math.nan
                continue
            in_force = model_in_force(study) if gap.metric in OF_FLAGS else study.model
            now = MeasuredGap(study, gap, in_force, overall=overall_now)
            new = MeasuredGap(study, gap, model, is_new=True, overall=overall)
            judge = OptionComparison(gap, harm, ())
            verdict = judge.assess(now, new, 2 * tail / MAX_OPTIONS_WEIGHED).verdict
            yield "" if verdict == "not_offered" else verdict, new.figures["estimate"]


@dataclass(frozen=True)
class Losses(GapQuestion):
    """A row for each group that a remedy leaves really, and much, worse off than it is now.

    Rates come before ranking, and then the gravest first. All rows together are a group too.
    """

    remedy: Remedy
    settings: ScreeningSettings

    def answer(self, study: Study) -> pd.DataFrame:
        rows = sorted(self._in_rates(study), key=lambda row: -row[-1])
        if self.remedy.is_ranking_checked(study):
            ranks = pd.DataFrame(new_model_losses(self.remedy.as_challenger(study), self.settings))
            ranks = ranks.query("status == 'concern'").sort_values("gravity", ascending=False)
            figures = ["reference_estimate", "level_estimate", "people", "gravity"]
            rows += ranks[[*LOSS_COLUMNS[:3], *figures]].itertuples(index=False, name=None)
        return pd.DataFrame(rows, columns=LOSS_COLUMNS).drop_duplicates(["feature", "level"])

    def _in_rates(self, study: Study) -> Iterator[tuple[str, str, str, float, float, float, float]]:
        """McNemar's test: of those whose decision changes, do surely more than half lose?"""
        metrics, flagged = self.remedy.rates_checked(study), self.remedy.model(study).flagged
        if flagged is None or not metrics:
            return
        flagged_now, inference = flags_in_force(study), study.design.inference
        tail = inference.tail / (len(metrics) * sum(map(len, study.groupings)))  # Bonferroni
        for grouping in study.groupings:
            summariser = Summariser(
                study.cohort, study.score, grouping, inference.cluster, duplication_factor(study)
            )
            for metric in metrics:
                among = denominator_rows(study.cohort, metric)
                is_flag_bad = metric == "fpr" or study.design.flag_means == "penalty"
                was, is_harmed = flagged_now == is_flag_bad, flagged == is_flag_bad
                before, after = (
                    summariser.of_counts(Tally(among, harmed)).value[:, 0]
                    for harmed in (was, is_harmed)
                )
                changes = summariser.of_counts(Tally(among & (was != is_harmed), is_harmed))
                size = (after - before) / self._bound(before)
                people = (after - before) * grouping.tally(among, 2)[:, 1]
                is_worse = (changes.interval(tail).low > 0.5) & (size > 1 + ROUNDING)
                for at in np.flatnonzero(is_worse):
                    yield (
                        grouping.name,
                        grouping.levels[at],
                        metric,
                        before[at],
                        after[at],
                        people[at],
                        size[at],
                    )

    def _bound(self, before: Array) -> Array:
        """As for a new model: harms may multiply by the ratio, and the rest be divided by it."""
        ratio = self.settings.ratio_tolerance
        by_ratio = np.minimum((ratio - 1) * before, (1 - before) * (1 - 1 / ratio))
        return np.asarray(by_ratio.clip(max=self.settings.tolerance).clip(min=ROUNDING))
