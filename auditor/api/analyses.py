"""Every analysis, written once for both `Auditor` and `Audit`."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, Self, TypedDict, Unpack, cast

import pandas as pd

from auditor.adjustment.comparison import comparison
from auditor.adjustment.controls import checked_columns
from auditor.api import conclusion, headline
from auditor.constants import AVERAGE
from auditor.core.accepted import Acceptance
from auditor.core.data.cohort import Cohort
from auditor.core.design import AdjustBy, Scorer
from auditor.core.inference.config import InferenceConfig, checked_config, checked_resamples
from auditor.core.plan import Plan
from auditor.core.question import Need, UnmetNeed, needs_of, unmet
from auditor.core.rows import design_of
from auditor.core.study import Study
from auditor.core.thresholds.curve import curve_of
from auditor.core.thresholds.policy import Threshold
from auditor.core.thresholds.tuning import Rule, RuleKind
from auditor.encounters.text import later
from auditor.evaluation.answers import Answers
from auditor.evaluation.cautions import looks_reversed
from auditor.evaluation.decision_curves import DecisionCurve
from auditor.evaluation.errors import Errors
from auditor.evaluation.fairness import Fairness, Impact
from auditor.evaluation.performance import Performance, ScoreComparison
from auditor.evaluation.result import Calibration, Result
from auditor.evaluation.thresholds import OperatingPoints, ScoreDistribution, Tuning
from auditor.findings.acceptance import matches_nothing, strays
from auditor.findings.judge import Gaps, Judgement, usual_metrics
from auditor.findings.result import Conclusion, Findings
from auditor.findings.verdicts import ScreeningSettings
from auditor.metrics import AuditorMetric, base
from auditor.metrics.ranking import RankingMetric
from auditor.mitigation.result import Options, options_of
from auditor.monitoring.result import ChangeSummary, History, changes_of, history_of
from auditor.overview.findings import joined
from auditor.overview.result import Overview, of_scores, overview_of
from auditor.slices.judge import MAX_CONDITIONS
from auditor.slices.result import Slices, discover_slices
from auditor.text import AuditWarning, Note, listed, quoted

Contrast = Literal["difference", "ratio"]


class CallOptions(TypedDict, total=False):
    """What every analysis with intervals takes."""

    n_bootstraps: int | None
    inference: InferenceConfig | None
    cohort: str | None


class Analyses(ABC):
    """The analyses of a plan on some rows. An argument overrides the plan for that one call."""

    _plan: Plan
    _cohort_name: str | None = None

    def findings(
        self,
        score_name: str | None = None,
        threshold: Threshold | str | None = None,
        tolerance: float | None = None,
        ratio_tolerance: float | None = None,
        adjust_for: Sequence[str] | None = None,
        *,
        adjust_by: AdjustBy | None = None,
        depth: int | None = None,
        **options: Unpack[CallOptions],
    ) -> Findings:
        """For whom the model works worse: a headline, a scorecard and a short list.

        A concern is a gap that survives Holm's correction for everything screened, is past one of
        the tolerances, and is of a kind that does harm under `flag_means`.

        Parameters
        ----------
        score_name : str, optional
            By default every score and their average, in one list that is corrected for them all.
            Of several models of one outcome, an `Audit` takes the one under audit.
        threshold : float, label, ConditionalThreshold or LevelThreshold, optional
            Wins over the stored one.
        tolerance : float, default 0.05
            The largest gap that does not matter, in points of a rate or of AUROC.
        ratio_tolerance : float, default 1.5
            The largest ratio of two error rates that does not matter.
        adjust_for : sequence of str, optional
            Columns of case mix. Each gap is also measured among people who are alike in them, as
            ``adjusted``, ``adjusted_lower`` and ``adjusted_upper``. No status changes.
        adjust_by : {"auto", "strata", "regression"}, default "auto"
            "auto" fits a logistic model only where strata are too thin.
        depth : {1, 2}, default 2
            With 2, each intersection of two features is screened too.
        **options
            As `Auditor` describes them. Findings come from formulas, and draw no resamples.

        Returns
        -------
        Findings
            With periods, its headline also tells the first change for the worse that `track` finds.

        Examples
        --------
        >>> found = auditor.findings("risk_current")
        >>> sorted(set(found.table.query("status == 'concern'")["group"]))
        ['age ≥ 80', 'site = D', 'site = D and age ≥ 80']
        """
        is_joint = score_name is None and self._judges_every_score
        audit = self._given(
            self._plan.score.column if is_joint else score_name,
            None if is_joint else threshold,
            options,
            scores=self._at(threshold) if is_joint else None,
            tolerance=tolerance,
            ratio_tolerance=ratio_tolerance,
            adjust_for=adjust_for,
            adjust_by=adjust_by,
            depth=depth,
        )
        findings = audit._joint_findings() if is_joint else audit._findings()
        findings = replace(findings, cautions=[*findings.cautions, *audit._on_strays(is_joint)])
        self._warn(findings.cautions)
        alerts = audit._alerts_of_all(findings) if is_joint else audit._alerts(findings)
        return replace(findings, headline=" ".join([findings.headline, *alerts.values()]))

    def options(
        self,
        score_name: str | None = None,
        threshold: Threshold | str | None = None,
        tolerance: float | None = None,
        ratio_tolerance: float | None = None,
        *,
        rank: int | None = None,
        depth: int | None = None,
        **options: Unpack[CallOptions],
    ) -> Options:
        """What would close each concern of `findings`, and what each option would cost.

        The options are one new threshold, each other score at the same number flagged, and more
        data; and, where that may be lawful, recalibration or a threshold for the group. Each is
        measured on rows that did not choose it.

        Parameters
        ----------
        score_name : str, optional
        threshold, tolerance, ratio_tolerance, depth
            As for `findings`.
        rank : int, optional
            Only the group with this rank in the findings.
        **options
            As `Auditor` describes them.

        Returns
        -------
        Options

        Examples
        --------
        >>> table = auditor.options("risk_current").table
        >>> aged = table.query("group == 'age ≥ 80' and kind == 'under_scored'")
        >>> aged.set_index("option")["verdict"]["recalibration"]
        'closes'
        """
        audit = self._given(
            score_name,
            threshold,
            options,
            tolerance=tolerance,
            ratio_tolerance=ratio_tolerance,
            depth=depth,
        )
        return audit._options(rank)

    def discover(
        self,
        score_name: str | None = None,
        threshold: Threshold | str | None = None,
        columns: Sequence[str] | None = None,
        depth: int = MAX_CONDITIONS,
        *,
        tolerance: float | None = None,
        ratio_tolerance: float | None = None,
        **options: Unpack[CallOptions],
    ) -> Slices:
        """Search all columns for slices in which the harm that matters is concentrated.

        One part of the rows is searched, with clusters kept whole. The slices that it proposes are
        judged on the other part as `findings` judges a group, so chance seldom confirms one.

        Parameters
        ----------
        score_name : str, optional
        threshold : float, label, ConditionalThreshold or LevelThreshold, optional
            Wins over the stored one.
        columns : list of str, optional
            By default all but IDs, and those that come from the outcome or from a score.
        depth : {1, 2, 3}, default 3
            The most conditions in a slice.
        tolerance, ratio_tolerance
            As for `findings`.
        **options
            As `Auditor` describes them. Nothing is resampled, and the seed picks the two parts.

        Returns
        -------
        Slices

        Examples
        --------
        >>> "site = D" in set(auditor.discover("risk_current").table["group"])
        True
        """
        audit = self._given(
            score_name,
            threshold,
            options,
            tolerance=tolerance,
            ratio_tolerance=ratio_tolerance,
            discover_columns=columns,
        )
        slices = audit._slices(depth)
        self._warn(slices.cautions)
        return slices

    def track(
        self,
        score_name: str | None = None,
        threshold: Threshold | str | None = None,
        baseline: Sequence[object] | None = None,
        *,
        tolerance: float | None = None,
        ratio_tolerance: float | None = None,
        **options: Unpack[CallOptions],
    ) -> History:
        """Each metric and gap by period, and what has changed since the baseline.

        A change is listed if it survives correction for every group, measure and run of periods,
        and is past one of the tolerances. Bins and thresholds are the same in all periods.

        Parameters
        ----------
        score_name : str, optional
        threshold : float, label, ConditionalThreshold or LevelThreshold, optional
            Wins over the stored one.
        baseline : sequence, optional
            The periods that later ones are held against, such as ``["2024-01", "2024-02"]``. By
            default the first, with the second if the first is short.
        tolerance, ratio_tolerance
            As for `findings`.
        **options
            As `Auditor` describes them. Changes come from formulas, and draw no resamples.

        Returns
        -------
        History
            Its `metrics` are the selected ones, or else the usual ones that the rows allow.

        Examples
        --------
        >>> auditor.add_period("discharged", every="month")
        >>> first = auditor.track("risk_current").changes.iloc[0]
        >>> first["period"], first["level"], first["metric"]
        ('2025-07', 'B', 'sensitivity')
        """
        if baseline is not None:
            is_one = isinstance(baseline, str) or not isinstance(baseline, Iterable)
            baseline = (baseline,) if is_one else tuple(baseline)
        audit = self._given(
            score_name,
            threshold,
            options,
            tolerance=tolerance,
            ratio_tolerance=ratio_tolerance,
            baseline=baseline,
        )
        return history_of(
            audit._study,
            audit._answers,
            audit._tracked_metrics(),
            audit._plan.baseline,
            audit._terms,
        )

    def evaluate_metrics(
        self,
        score_name: str | None = None,
        threshold: Threshold | str | None = None,
        **options: Unpack[CallOptions],
    ) -> Result:
        """Each selected metric, for all rows and in each level.

        Parameters
        ----------
        score_name : str, optional
        threshold : float, ConditionalThreshold or LevelThreshold, optional
            Wins over the stored one.
        **options
            As `Auditor` describes them.

        Returns
        -------
        Result

        Examples
        --------
        >>> result = auditor.evaluate_metrics("risk_current")
        >>> round(result.features["site"].levels["D"].metrics["auroc"].score, 2)
        0.61
        """
        audit = self._given(score_name, threshold, options)
        metrics = audit._evaluated_metrics()
        result = audit._answers.result(Performance(metrics))
        has_ranking = any(isinstance(metric, RankingMetric) for metric in metrics)
        if has_ranking and (doubt := looks_reversed(audit._study)):
            self._warn([doubt])
        return result

    def evaluate_scores(
        self,
        score_names: Sequence[str] | None = None,
        threshold: Threshold | str | None = None,
        **options: Unpack[CallOptions],
    ) -> Overview:
        """`evaluate_metrics` for several scores at once, with their macro average.

        The scores may have different outcomes, or be seeds or folds of one model. All are
        resampled together, so the average's interval allows for their being of the same people.

        Parameters
        ----------
        score_names : sequence of str, optional
            By default, all.
        threshold : float, ConditionalThreshold or LevelThreshold, optional
            For all of them. It wins over the stored ones.
        **options
            As `Auditor` describes them.

        Returns
        -------
        Overview
            A result whose tidy table also has `score`. The average is the score ``(Average)``.

        Examples
        --------
        >>> list(auditor.evaluate_scores().scores)
        ['risk_current', 'risk_new', '(Average)']
        """
        if isinstance(score_names, str) or (score_names is not None and not len(score_names)):
            raise ValueError("Give score_names as a list of one or more scores.")
        every = [score.column for score in self._plan.scores] or [self._scorer(None).column]
        names = [self._scorer(name).column for name in score_names or every]
        audit = self._given(self._plan.score.column, None, options, scores=self._at(threshold))
        return audit._overview(list(dict.fromkeys(names)))

    def evaluate_impact(
        self,
        score_name: str | None = None,
        threshold: Threshold | str | None = None,
        above_median: bool | None = None,
        **options: Unpack[CallOptions],
    ) -> Result:
        """How often each level gets the favourable decision, against the benchmark.

        ``impact_ratio`` is the level's ``favourable_rate`` over the benchmark's. For a score,
        ``smd`` is the difference in mean score over the two levels' pooled standard deviation.
        It needs no outcome, and `flag_means` must be "opportunity" or "penalty".

        Parameters
        ----------
        score_name : str, optional
        threshold : float, label, ConditionalThreshold or LevelThreshold, optional
            Wins over the stored one.
        above_median : bool, default False
            In place of a threshold, count as favourable a score that is better than the median of
            all rows: under a penalty, one below it. The median counts only if no score is better.
        **options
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
        audit = self._given(score_name, threshold, options, above_median=above_median)
        return audit._answers.result(audit._impact())

    def evaluate_errors(
        self,
        score_name: str | None = None,
        threshold: Threshold | str | None = None,
        **options: Unpack[CallOptions],
    ) -> Result:
        """Each level's odds of being a TP, TN, FP or FN, against those of all other rows.

        With a of the level's rows in that confusion group and b outside it, and c and d for the
        other rows, the odds ratio is ``(a * d) / (b * c)``.

        Parameters
        ----------
        score_name : str, optional
        threshold : float, ConditionalThreshold or LevelThreshold, optional
            Wins over the stored one.
        **options
            As `Auditor` describes them.

        Returns
        -------
        Result

        Examples
        --------
        >>> errors = auditor.evaluate_errors("risk_current").to_numeric_dataframe()
        >>> errors["confusion_group"].unique().tolist()
        ['tp', 'tn', 'fp', 'fn']
        """
        return self._given(score_name, threshold, options)._answers.result(Errors())

    def evaluate_calibration(
        self,
        score_name: str | None = None,
        *,
        bins: int | None = None,
        strategy: Literal["uniform", "quantile"] | None = None,
        **options: Unpack[CallOptions],
    ) -> Calibration:
        """Whether predicted risks match observed rates.

        The slope is b in ``logit P(y = 1) = a + b * logit(risk)``. The intercept is a, with b
        fixed at 1.

        Parameters
        ----------
        score_name : str, optional
        bins : int, default 10
        strategy : {"uniform", "quantile"}, default "uniform"
            Bins of equal width, or of equal count.
        **options
            As `Auditor` describes them.

        Returns
        -------
        Calibration

        Examples
        --------
        >>> ages = auditor.evaluate_calibration("risk_current").summary.features["age"]
        >>> round(ages.levels["≥ 80"].metrics["observed_over_expected"].score)
        2
        """
        audit = self._given(
            score_name, None, options, calibration_bins=bins, calibration_strategy=strategy
        )
        plan = audit._plan
        return audit._answers.calibration(plan.calibration_bins, plan.calibration_strategy)

    def evaluate_fairness(
        self,
        score_name: str | None,
        feature: str,
        reference: object,
        *,
        threshold: Threshold | str | None = None,
        **options: Unpack[CallOptions],
    ) -> Result:
        """Four parity gaps against a reference level, and the impact ratio.

        The gaps are in the share flagged (demographic parity), in sensitivity (equal opportunity),
        in the larger of sensitivity and false positive rate (equalised odds), and in precision
        (predictive parity).

        Parameters
        ----------
        score_name : str
        feature : str
        reference : object
            A level, by its value or its text.
        threshold : float, ConditionalThreshold or LevelThreshold, optional
            Wins over the stored one.
        **options
            As `Auditor` describes them.

        Returns
        -------
        Result

        Examples
        --------
        >>> fairness = auditor.evaluate_fairness("risk_current", "sex", "Male").features["sex"]
        >>> abs(fairness.levels["Female"].metrics["equal_opportunity"].score) < 0.05
        True
        """
        audit = self._given(score_name, threshold, options)
        return audit._answers.result(Fairness(feature, reference))

    def find_gaps(
        self,
        score_name: str | None = None,
        threshold: Threshold | str | None = None,
        *,
        metrics: Sequence[AuditorMetric | str] | None = None,
        depth: int | None = None,
        tolerance: float | None = None,
        ratio_tolerance: float | None = None,
        **options: Unpack[CallOptions],
    ) -> Result:
        """Each level's gap to the rest on any metrics, with a verdict on the terms of `findings`.

        Parameters
        ----------
        score_name : str, optional
        threshold : float, ConditionalThreshold or LevelThreshold, optional
            Wins over the stored one.
        metrics : sequence of metrics or names, optional
            By default sensitivity, specificity, AUROC and, for risks, observed over expected.
        depth, tolerance, ratio_tolerance
            As for `findings`.
        **options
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
        audit = self._given(
            score_name,
            threshold,
            options,
            tolerance=tolerance,
            ratio_tolerance=ratio_tolerance,
            depth=depth,
        )
        chosen = [
            audit._named([metric])[0] if isinstance(metric, str) else metric
            for metric in base.as_list(metrics or usual_metrics(audit._study))
        ]
        return audit._answers.result(Gaps(base.checked_metrics(chosen), audit._terms))

    def compare_groups(
        self,
        score_name: str | None,
        feature: str,
        reference: object,
        *,
        threshold: Threshold | str | None = None,
        contrast: Contrast | None = None,
        adjust_for: Sequence[str] | None = None,
        adjust_by: AdjustBy | None = None,
        **options: Unpack[CallOptions],
    ) -> Result:
        """The selected metrics in each other level of a feature, against one level.

        Parameters
        ----------
        score_name : str
        feature : str
        reference : object
            A level, by its value or its text.
        threshold : float, ConditionalThreshold or LevelThreshold, optional
            Wins over the stored one.
        contrast : {"difference", "ratio"}, default "difference"
        adjust_for : sequence of str, optional
            Compare only people who are alike in these columns. The estimate is then the adjusted
            contrast, or NaN for a metric that is no simple rate, and the raw one is ``unadjusted``.
        adjust_by : {"auto", "strata", "regression"}, default "auto"
            "auto" fits a logistic model only where strata are too thin.
        **options
            As `Auditor` describes them.

        Returns
        -------
        Result

        Examples
        --------
        >>> sites = auditor.compare_groups("risk_current", "site", "A").features["site"]
        >>> sites.levels["D"].metrics["auroc"].interval[1] < 0
        True
        """
        audit = self._given(score_name, threshold, options, contrast=contrast, adjust_by=adjust_by)
        question = comparison(
            audit._comparable(), audit._plan.contrast, feature, reference, adjust_for
        )
        return audit._answers.result(question)

    def compare_scores(
        self,
        score_name: str | None = None,
        reference_score: str | None = None,
        *,
        threshold: Threshold | str | None = None,
        reference_threshold: Threshold | str | None = None,
        contrast: Contrast | None = None,
        **options: Unpack[CallOptions],
    ) -> Result:
        """Paired contrasts of the selected metrics between two models, in each level.

        Parameters
        ----------
        score_name, reference_score : str, optional
            A contrast is the first less, or over, the second. By default they are the plan's new
            model and the one under audit.
        threshold, reference_threshold : float, ConditionalThreshold or LevelThreshold, optional
            Win over the stored ones.
        contrast : {"difference", "ratio"}, default "difference"
        **options
            As `Auditor` describes them.

        Returns
        -------
        Result

        Examples
        --------
        >>> gains = auditor.compare_scores("risk_new", "risk_current")
        >>> gains.features["site"].levels["D"].metrics["auroc"].interval[0] > 0
        True
        """
        if score_name is None:
            if self._plan.challenger is None:
                raise UnmetNeed(Need.TWO_SCORES)
            score_name = self._plan.challenger.column
        new = self._scorer(score_name, threshold)
        old = self._scorer(reference_score, reference_threshold)
        if self._plan.outcome_of(new) != self._plan.outcome_of(old):
            raise ValueError(
                f"'{new.column}' and '{old.column}' have different outcomes, so neither can take "
                "the other's place. See them side by side with evaluate_scores."
            )
        scores = None if threshold is None else self._scores_with(new)
        audit = self._given(
            old.column, reference_threshold, options, scores=scores, contrast=contrast
        )
        # The two may be one column at two thresholds, which a plan cannot hold.
        answers = audit._answers_on(new.column)
        pair = tuple(score.unvalidated_copy(outcome=None) for score in (new, old))
        study = answers.study.but(scores=pair, audited_score=None, new_score=None)
        question = ScoreComparison(audit._comparable(study), audit._plan.contrast)
        return replace(answers, study=study).result(question)

    def decision_curve(
        self,
        score_name: str | None,
        thresholds: Sequence[float],
        *,
        feature: str | None = None,
        levels: Sequence[object] | None = None,
        **options: Unpack[CallOptions],
    ) -> pd.DataFrame:
        """Net benefit, ``(TP - FP * t / (1 - t)) / N``, of flagging risks of t or more.

        Parameters
        ----------
        score_name : str
        thresholds : sequence of float
            The risks t, each from 0 up to but not including 1.
        feature : str, optional
            A curve for each of its levels.
        levels : sequence, optional
            Only these levels.
        **options
            As `Auditor` describes them.

        Returns
        -------
        pandas.DataFrame
            `net_benefit`, `lower` and `upper`, beside `act_all` and `act_none`.

        References
        ----------
        Vickers, A. J. and Elkin, E. B. (2006). Decision curve analysis. Medical Decision Making
        26, 565-574.

        Examples
        --------
        >>> curve = auditor.decision_curve("risk_current", [0.2, 0.3])
        >>> (curve["lower"] > curve["act_all"]).tolist()
        [True, True]
        """
        answers = self._given(score_name, None, options)._answers
        return answers.stamped_table(DecisionCurve(thresholds, feature, levels))

    def optimize_score_threshold(self, score_name: str | None = None) -> float:
        """The highest threshold with the greatest sensitivity + specificity.

        Parameters
        ----------
        score_name : str, optional

        Returns
        -------
        float
            It is not stored, and a warning says that it was chosen on the rows at hand.

        References
        ----------
        Youden, W. J. (1950). Index for rating diagnostic tests. Cancer 3, 32-35.

        Examples
        --------
        >>> 0.1 < auditor.optimize_score_threshold("risk_current") < 0.2
        True
        """
        return self._given(score_name)._optimum(Rule("youden"))

    def optimize_score_threshold_for_target(
        self, score_name: str | None, target: float, metric: str = "sensitivity"
    ) -> float:
        """The threshold that just meets a target.

        Parameters
        ----------
        score_name : str
        target : float
            The least value allowed, from 0 to 1.
        metric : {"sensitivity", "specificity", "precision"}, default "sensitivity"

        Returns
        -------
        float
            It is not stored, and a warning says that it was chosen on the rows at hand.

        Examples
        --------
        >>> cut = auditor.optimize_score_threshold_for_target("risk_current", 0.9)
        >>> round(float((stays.query("readmitted == 1")["risk_current"] >= cut).mean()), 2)
        0.9
        """
        if metric not in ("sensitivity", "specificity", "precision"):
            raise ValueError(
                f"metric is {metric!r}. Use 'sensitivity', 'specificity' or 'precision'."
            )
        return self._given(score_name)._optimum(Rule(cast(RuleKind, metric), target))

    def tune_threshold(
        self,
        score_name: str | None,
        rule: Rule,
        *,
        feature: str | None = None,
        default: float | str | None = None,
        min_events: int | None = None,
        inference: InferenceConfig | None = None,
    ) -> pd.DataFrame:
        """Apply a rule to all rows or in each level, and judge how its choice will hold.

        Parameters
        ----------
        score_name : str
        rule : Rule
        feature : str, optional
            Choose a threshold for each of its levels.
        default : float or str, optional
            Kept where the rule cannot be applied. For a score of ordered labels, one of those.
        min_events : int, optional
            A level with fewer of either class keeps `default`. With a feature, 20.
        inference : InferenceConfig, optional
            Its clusters stay together in the folds.

        Returns
        -------
        pandas.DataFrame
            A row a level: the `threshold`, its range over resamples, its rates, the same rates
            on held-out folds (``cv_sensitivity`` and so on), and a `note`.

        Examples
        --------
        >>> tuned = auditor.tune_threshold("risk_current", Rule("sensitivity", 0.8), feature="sex")
        >>> tuned["sensitivity"].round(2).tolist()
        [0.8, 0.8]
        """
        audit = self._given(score_name, None, {"inference": inference})
        study = audit._tuning_study.but(resamples=None)
        kept = study.design.score.cutoff(default).value if isinstance(default, str) else default
        return Answers(study).table(Tuning(rule, feature, kept, min_events))

    def operating_points(
        self,
        score_name: str | None = None,
        *,
        feature: str | None = None,
        levels: Sequence[object] | None = None,
        most: int | None = None,
    ) -> pd.DataFrame:
        """Counts and rates at every threshold: the data of ROC and precision-recall curves.

        Parameters
        ----------
        score_name : str, optional
        feature : str, optional
            Trace each of its levels.
        levels : sequence, optional
            Only these levels.
        most : int, optional
            About so many points a level, for drawing.

        Returns
        -------
        pandas.DataFrame

        Examples
        --------
        >>> auditor.operating_points("risk_current", most=50)["sensitivity"].iloc[[0, -1]].tolist()
        [0.0, 1.0]
        """
        return self._given(score_name)._answers.table(OperatingPoints(feature, levels, most))

    def score_distribution(
        self,
        score_name: str | None = None,
        *,
        feature: str | None = None,
        levels: Sequence[object] | None = None,
        bins: int = 30,
        as_risk: bool = False,
    ) -> pd.DataFrame:
        """A histogram of the scores by level and outcome, on shared bins.

        Parameters
        ----------
        score_name : str, optional
        feature : str, optional
            Count each of its levels.
        levels : sequence, optional
            Only these levels.
        bins : int, default 30
        as_risk : bool, default False
            On the scale of probabilities, and not in the column's own units.

        Returns
        -------
        pandas.DataFrame

        Examples
        --------
        >>> int(auditor.score_distribution("risk_current", feature="sex")["count"].sum())
        20225
        """
        question = ScoreDistribution(feature, levels, bins, as_risk)
        return self._given(score_name)._answers.table(question)

    # Where `Auditor` and `Audit` differ: their rows, and how they choose metrics.

    @abstractmethod
    def _with_plan(self, plan: Plan) -> Self:
        """The same rows under another plan, with whatever work still applies."""

    @abstractmethod
    def _audited_rows(self) -> Cohort: ...

    @abstractmethod
    def _named(self, names: Sequence[str]) -> list[AuditorMetric]: ...

    @abstractmethod
    def _evaluated_metrics(self) -> list[AuditorMetric]: ...

    @abstractmethod
    def _tracked_metrics(self) -> list[AuditorMetric]: ...

    @abstractmethod
    def _comparable(self, pair: Study | None = None) -> list[AuditorMetric]:
        """The metrics on which to compare groups, or else the two scores of `pair`."""

    @property
    def _tuning_rows(self) -> Cohort | None:
        """The rows that are set aside for choosing thresholds, if any."""
        return None

    @property
    def _given_frame(self) -> pd.DataFrame | None:
        """The user's own DataFrame, if it has rows that the cohort lacks."""
        return None

    @property
    def _judges_every_score(self) -> bool:
        """Whether `findings` with no name is of all scores."""
        return self._plan.has_several_outcomes

    def _impact(self) -> Impact:
        return Impact(self._plan.above_median)

    def _warn(self, cautions: Iterable[str]) -> None:
        """An `Audit` gives no warnings, since its data check has them."""
        return

    def _answers_on(self, score: str) -> Answers:
        study, audited = self._study, self._plan.score.column
        if self._plan.outcome_of(self._scorer(score)) != self._plan.audited_outcome:
            study = self._study_of_all.for_score(score)
        elif score != audited:
            study = study.but(audited_score=score, new_score=audited)
        return Answers(study, {"cohort": self._cohort_name})

    # From a call's arguments to its plan.

    def _given(
        self,
        score_name: str | None,
        threshold: Threshold | str | None = None,
        options: CallOptions | None = None,
        **settings: Any,
    ) -> Self:
        """This audit with a call's arguments in its plan. A setting of None changes nothing."""
        options, plan = options or {}, self._plan
        if unknown := options.keys() - CallOptions.__annotations__:
            raise TypeError(f"This analysis takes no argument {listed(sorted(unknown))}.")
        changes = {name: value for name, value in settings.items() if value is not None}
        if "adjust_by" in changes:
            plan.but(adjust_by=changes["adjust_by"])  # or a misspelt method would pass for "auto"
        if "n_bootstraps" in options:
            changes["resamples"] = checked_resamples(options["n_bootstraps"]) or None
        if options.get("inference") is not None:
            changes["inference"] = checked_config(options["inference"])
        score = self._scorer(score_name, threshold)
        if threshold is not None:
            changes["scores"] = self._scores_with(score, changes.get("scores"))
        if score.column != plan.score.column:
            changes |= {"audited_score": score.column, "new_score": None, "judge_new_score": False}
        if not changes and options.get("cohort") is None:
            return self
        audit = self._with_plan(plan.unvalidated_copy(**changes))
        audit._cohort_name = options.get("cohort")
        return audit

    def _scorer(self, name: str | None, threshold: Threshold | str | None = None) -> Scorer:
        """By default, the score under audit. A `threshold` wins over the stored one."""
        scores = {score.column: score for score in self._plan.scores}
        if name is not None and name not in scores:
            raise ValueError(f"The plan has no score '{name}'. Choose from {listed(scores)}.")
        score = self._plan.score if name is None else scores[name]
        return (
            score
            if threshold is None
            else score.unvalidated_copy(threshold=score.cutoff(threshold))
        )

    def _at(self, threshold: Threshold | str | None) -> tuple[Scorer, ...] | None:
        """Every score at one threshold, if one is given."""
        scores = (self._scorer(score.column, threshold) for score in self._plan.scores)
        return None if threshold is None else tuple(scores)

    def _scores_with(
        self, changed: Scorer, scores: Sequence[Scorer] | None = None
    ) -> tuple[Scorer, ...]:
        scores = scores or self._plan.scores
        return tuple(changed if score.column == changed.column else score for score in scores)

    # What follows from the plan.

    @cached_property
    def _study(self) -> Study:
        return self._study_of_all.for_score()

    @property
    def _study_of_all(self) -> Study:
        """With every score, so that it is only for `Study.for_score` to choose from."""
        self._plan.check_roles()
        return Study(self._audited_rows(), design_of(self._plan))

    @property
    def _tuning_study(self) -> Study:
        rows = self._tuning_rows
        return self._study if rows is None else Study(rows, self._study.design)

    @cached_property
    def _answers(self) -> Answers:
        return self._answers_on(self._plan.score.column)

    @property
    def _terms(self) -> ScreeningSettings:
        plan = self._plan
        return ScreeningSettings(plan.depth, plan.tolerance, plan.ratio_tolerance)

    @property
    def _judgement(self) -> Judgement:
        plan = self._plan
        with_new_model = plan.judge_new_score and bool(plan.challenger and plan.audited_outcome)
        return Judgement(self._terms, with_new_model, plan.accepted, plan.corrected_for)

    @property
    def _joint_judgement(self) -> Judgement:
        return self._judgement.among(len(self._plan.scores))

    @cached_property
    def _conclusions(self) -> dict[str, Conclusion]:
        adjust_for = checked_columns(self._plan.adjust_for)
        return conclusion.conclusions(self._study_of_all, self._joint_judgement, adjust_for)

    def _joint_findings(self) -> Findings:
        plan = self._plan
        found = conclusion.stamped(
            self._answers, self._joined, self._joint_judgement, checked_columns(plan.adjust_for)
        )
        return replace(found, metadata=of_scores(found.metadata, self._study_of_all.design))

    def _alerts_of_all(self, findings: Findings) -> headline.Alerts:
        """On each subject, the first that any score has."""
        found: headline.Alerts = {}
        for score in self._plan.scores if self._plan.period or self._plan.discover else ():
            # A finding of one score covers no slice of another.
            rows = findings.table[findings.table["score"].isin([score.column, AVERAGE])]
            alerts = self._for_score(score.column)._alerts(replace(findings, table=rows))
            for subject, sentence in alerts.items():
                found.setdefault(subject, f"For {quoted(score.label or score.column)}: {sentence}")
        return found

    def _for_score(self, name: str) -> Self:
        """The audit with this score under audit."""
        return self._with_plan(self._plan.unvalidated_copy(audited_score=name, new_score=None))

    def _strays(self, is_joint: bool) -> list[Acceptance]:
        if not self._plan.accepted or self._plan.corrected_for > 1:  # which has only its own pair
            return []
        conclusions = self._conclusions if is_joint else {}
        return strays(self._plan, {score: it.judged for score, it in conclusions.items()})

    # A shared audit overrides these, to withhold what it must.

    def _on_strays(self, is_joint: bool) -> list[Note]:
        return [matches_nothing(each, each.score) for each in self._strays(is_joint)]

    @cached_property
    def _joined(self) -> Findings:
        return joined(self._plan, self._conclusions)

    def _overview(self, names: Sequence[str]) -> Overview:
        audits = (self._for_score(name) for name in names)
        of_each = [{metric.name for metric in audit._evaluated_metrics()} for audit in audits]
        first = self._for_score(names[0])._evaluated_metrics()
        metrics = [metric for metric in first if all(metric.name in its for its in of_each)]
        return overview_of(self._study_of_all, names, metrics or first, self._answers)

    def _findings(self) -> Findings:
        adjust_for = checked_columns(self._plan.adjust_for)
        return conclusion.findings_of(self._answers, self._judgement, adjust_for)

    def _options(self, rank: int | None) -> Options:
        scores = self._study.design.scores
        return options_of(self._answers, self._judgement, scores, rank, self._tuning_rows)

    def _slices(self, depth: int) -> Slices:
        plan, terms = self._plan, replace(self._terms, depth=depth)
        return discover_slices(
            self._answers, self._study, terms, plan.discover_columns, plan, self._given_frame
        )

    def _changes(self) -> ChangeSummary:
        return changes_of(self._study, self._plan.baseline, self._terms)

    def _alerts(self, findings: Findings) -> headline.Alerts:
        """Sentences on harms that the status does not cover, for the headline."""
        found = headline.of_changes(self._changes)
        found |= headline.of_lead_times(lambda: later(self._answers, self._plan))
        # Beside a concern, a search is not worth the wait.
        if self._plan.discover and findings.status != "concern":
            found |= headline.of_slices(self.discover, findings, self._study)
        return found

    def _usable(self, metrics: Sequence[AuditorMetric], *also: Need) -> list[AuditorMetric]:
        return usable(self._study, metrics, *also)

    def _optimum(self, rule: Rule) -> float:
        study = self._tuning_study
        if need := unmet(study, Tuning.needs):
            raise UnmetNeed(need)
        curve = curve_of(study.cohort, study.score, study.cohort.overall, 0)
        point = rule.choose(curve)
        threshold = study.score.sign * float(curve.thresholds[point])
        caution = (
            f"The threshold for '{self._plan.score.column}' by {rule} is {threshold!r}. It is not "
            "stored: pass it on yourself. Judged on the rows that chose it, it will look better "
            f"than it is. {rule.caveat(curve, point)}"
        )
        warnings.warn(caution.strip(), AuditWarning, stacklevel=3)
        return threshold


def usable(study: Study, metrics: Sequence[AuditorMetric], *also: Need) -> list[AuditorMetric]:
    """The metrics whose needs the study meets, along with the needs in `also`."""

    def needs(metric: AuditorMetric) -> set[Need]:
        needed = {*needs_of(metric), *also}
        counts_errors = {Need.OUTCOME, Need.THRESHOLD} <= set(needs_of(metric))
        return needed | {Need.BOTH_SIDES} if counts_errors else needed

    return [metric for metric in metrics if not unmet(study, needs(metric))]
