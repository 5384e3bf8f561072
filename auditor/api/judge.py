"""The part of `Auditor` that draws conclusions."""

import warnings
from collections.abc import Sequence

from auditor.adjustment.strata import checked_columns
from auditor.api import conclusion as alerts
from auditor.api.builder import Builder
from auditor.api.conclusion import findings_of
from auditor.constants import RATIO_TOLERANCE, TOLERANCE
from auditor.core.inference.config import InferenceConfig
from auditor.core.thresholds.policy import Threshold
from auditor.evaluation.impact import Impact
from auditor.evaluation.result import Result
from auditor.findings.judge import Judgement
from auditor.findings.metric_gaps import Gaps, Terms, usual_metrics
from auditor.findings.result import Findings
from auditor.metrics import AuditorMetric, base
from auditor.metrics.catalogue import by_name
from auditor.monitoring.result import verdict_of
from auditor.text import AuditWarning


class Judge(Builder):
    def findings(
        self,
        score_name: str,
        threshold: Threshold | str | None = None,
        tolerance: float = TOLERANCE,
        ratio_tolerance: float = RATIO_TOLERANCE,
        adjust_for: Sequence[str] | None = None,
        *,
        depth: int = 2,
        n_bootstraps: int | None = 1000,
        inference: InferenceConfig | None = None,
        cohort: str | None = None,
    ) -> Findings:
        """For whom the model works worse: a headline, a scorecard and a short list.

        A concern is a gap that survives Holm's correction for everything screened, is past one of
        the tolerances, and is of a kind that does harm under `flag_means`.

        Parameters
        ----------
        score_name : str
            A score or a decision that was added.
        threshold : float, label, ConditionalThreshold or LevelThreshold, optional
            Wins over the stored one.
        tolerance : float, default 0.05
            The largest gap that does not matter, in points of a rate or of AUROC.
        ratio_tolerance : float, default 1.5
            The largest ratio of two error rates that does not matter.
        adjust_for : sequence of str, optional
            Columns of case mix. Each gap is also measured among people who are alike in them, as
            ``adjusted``, ``adjusted_lower`` and ``adjusted_upper``. No status changes.
        depth : {1, 2}, default 2
            With 2, each intersection of two features is screened too.
        n_bootstraps, inference, cohort
            As `Auditor` describes them. Findings come from formulas, and draw no resamples.

        Returns
        -------
        Findings
            Each of its `cautions` is also given as a warning. After `add_period`, its headline
            says if `track` finds a change for the worse.

        Examples
        --------
        >>> found = auditor.findings("risk_current")
        >>> sorted(set(found.table.query("status == 'concern'")["group"]))
        ['age ≥ 80', 'site = D', 'site = D and age ≥ 80']
        """
        answers = self._answers(
            [self._scorer(score_name, threshold)], n_bootstraps, inference, cohort
        )
        judgement = Judgement(Terms(depth, tolerance, ratio_tolerance))
        found = findings_of(answers, judgement, checked_columns(adjust_for))
        for caution in found.cautions:
            warnings.warn(caution, AuditWarning, stacklevel=2)
        changes = alerts.of_changes(lambda: verdict_of(answers.table, (), judgement.terms))
        return alerts.added_to(found, changes)

    def evaluate_impact(
        self,
        score_name: str,
        threshold: Threshold | str | None = None,
        above_median: bool = False,
        *,
        n_bootstraps: int | None = 1000,
        inference: InferenceConfig | None = None,
        cohort: str | None = None,
    ) -> Result:
        """How often each level gets the favourable decision, against the benchmark.

        ``impact_ratio`` is the level's ``favourable_rate`` over the benchmark's. For a score,
        ``smd`` is the difference in mean score over the two levels' pooled standard deviation.
        It needs no outcome, and `flag_means` must be "opportunity" or "penalty".

        Parameters
        ----------
        score_name : str
            A score or a decision that was added.
        threshold : float, label, ConditionalThreshold or LevelThreshold, optional
            Wins over the stored one.
        above_median : bool, default False
            In place of a threshold, count as favourable a score that is better than the median of
            all rows: under a penalty, one below it. The median counts only if no score is better.
        n_bootstraps, inference, cohort
            As `Auditor` describes them.

        Returns
        -------
        Result
            `reference` names the benchmark: the feature's reference, or else the level with the
            highest rate among those with at least 2% of the rows that are not blank or unknown.

        Examples
        --------
        >>> hiring = Auditor(applicants, flag_means="opportunity")
        >>> hiring.add_score("screening_score")
        >>> hiring.add_feature("race")
        >>> races = hiring.evaluate_impact("screening_score", above_median=True).features["race"]
        >>> races.levels["Black"].metrics["impact_ratio"].score < 0.8
        True
        """
        answers = self._answers(
            [self._scorer(score_name, threshold)], n_bootstraps, inference, cohort
        )
        return answers.result(Impact(above_median))

    def find_gaps(
        self,
        score_name: str,
        threshold: Threshold | None = None,
        *,
        metrics: Sequence[AuditorMetric | str] | None = None,
        depth: int = 2,
        tolerance: float = TOLERANCE,
        ratio_tolerance: float = RATIO_TOLERANCE,
        n_bootstraps: int | None = 1000,
        inference: InferenceConfig | None = None,
        cohort: str | None = None,
    ) -> Result:
        """Each level's gap to the rest on any metrics, with a verdict on the terms of `findings`.

        Parameters
        ----------
        score_name : str
            A score that was added.
        threshold : float, ConditionalThreshold or LevelThreshold, optional
            Wins over the stored one.
        metrics : sequence of metrics or names, optional
            By default sensitivity, specificity, AUROC and, for risks, observed over expected.
        depth, tolerance, ratio_tolerance
            As for `findings`.
        n_bootstraps, inference, cohort
            As `Auditor` describes them.

        Returns
        -------
        Result
            `verdict` is ``worse``, ``better``, ``within_tolerance`` or ``inconclusive``.

        Examples
        --------
        >>> gaps = auditor.find_gaps("risk_current", metrics=["auroc"]).to_numeric_dataframe()
        >>> gaps.query("verdict == 'worse' and explained_by == ''")["group"].tolist()
        ['site = D']
        """
        scores = [self._scorer(score_name, threshold)]
        named = base.as_list(metrics or usual_metrics(self._study(scores)))
        chosen = [by_name([one], self.metrics)[0] if isinstance(one, str) else one for one in named]
        question = Gaps(base.checked(chosen), Terms(depth, tolerance, ratio_tolerance))
        return self._answers(scores, n_bootstraps, inference, cohort).result(question)
