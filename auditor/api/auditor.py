"""`Auditor`: the face of an audit that Python builds call by call."""

import warnings
from collections.abc import Sequence
from typing import Literal

import pandas as pd

from auditor.adjustment.strata import comparison
from auditor.api.chooser import ThresholdChooser
from auditor.api.judge import Judge
from auditor.api.tracker import Adviser, Finder, Tracker
from auditor.core.inference.config import InferenceConfig
from auditor.core.thresholds.policy import Threshold
from auditor.evaluation.comparisons import ScoreComparison
from auditor.evaluation.decision_curves import DecisionCurve
from auditor.evaluation.errors import Errors
from auditor.evaluation.fairness import Fairness
from auditor.evaluation.performance import Performance, looks_reversed
from auditor.evaluation.result import Calibration, Result
from auditor.metrics import AuditorMetric, base
from auditor.metrics.ranking import RankingMetric
from auditor.text import AuditWarning

Contrast = Literal["difference", "ratio"]


class Auditor(Adviser, Finder, Tracker, Judge, ThresholdChooser):
    """Measures a binary model in every subgroup, with intervals.

    Parameters
    ----------
    data : pandas.DataFrame, optional
        A row for each prediction. It can also come later, through `add_data`.
    flag_means : {"help", "opportunity", "penalty"}, optional
        What being flagged does to a person: extra care; a job or an approval; a refusal or an
        investigation. It decides which gaps are concerns.
    count : str, optional
        A column that says how many people each row stands for.
    weight : str, optional
        A column of sampling weights. Only their proportions matter.

    Notes
    -----
    Each analysis takes three options. ``n_bootstraps`` is the number of resamples, or None for no
    intervals. ``inference`` is an `InferenceConfig`. ``cohort`` is a name for these rows, which is
    kept in the result's metadata.

    Examples
    --------
    >>> from auditor.metrics import Sensitivity
    >>> auditor = Auditor(pd.DataFrame({"y": [1, 1, 1, 0], "s": [0.9, 0.6, 0.2, 0.1]}))
    >>> auditor.add_outcome("y")
    >>> auditor.add_score("s", threshold=0.5)
    >>> auditor.set_metrics([Sensitivity()])
    >>> auditor.evaluate_metrics("s").to_dataframe().iloc[0, 0]
    '0.667 (0.208, 0.939)'
    """

    def evaluate_metrics(
        self,
        score_name: str,
        threshold: Threshold | None = None,
        *,
        n_bootstraps: int | None = 1000,
        inference: InferenceConfig | None = None,
        cohort: str | None = None,
    ) -> Result:
        """Each selected metric, for all rows and in each level.

        Parameters
        ----------
        score_name : str
            A score that was added.
        threshold : float, ConditionalThreshold or LevelThreshold, optional
            Wins over the stored one.
        n_bootstraps, inference, cohort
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
        metrics, scores = self._selected(), [self._scorer(score_name, threshold)]
        result = self._answers(scores, n_bootstraps, inference, cohort).result(Performance(metrics))
        ranks = any(isinstance(metric, RankingMetric) for metric in metrics)
        if ranks and (doubt := looks_reversed(self._study(scores))):
            warnings.warn(doubt, AuditWarning, stacklevel=2)
        return result

    def evaluate_errors(
        self,
        score_name: str,
        threshold: Threshold | None = None,
        *,
        n_bootstraps: int | None = 1000,
        inference: InferenceConfig | None = None,
        cohort: str | None = None,
    ) -> Result:
        """Each level's odds of being a TP, TN, FP or FN, against those of all other rows.

        With a of the level's rows in that confusion group and b outside it, and c and d for the
        other rows, the odds ratio is ``(a * d) / (b * c)``.

        Parameters
        ----------
        score_name : str
            A score that was added.
        threshold : float, ConditionalThreshold or LevelThreshold, optional
            Wins over the stored one.
        n_bootstraps, inference, cohort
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
        scores = [self._scorer(score_name, threshold)]
        return self._answers(scores, n_bootstraps, inference, cohort).result(Errors())

    def evaluate_calibration(
        self,
        score_name: str,
        *,
        bins: int = 10,
        strategy: Literal["uniform", "quantile"] = "uniform",
        n_bootstraps: int | None = 1000,
        inference: InferenceConfig | None = None,
        cohort: str | None = None,
    ) -> Calibration:
        """Whether predicted risks match observed rates.

        The slope is b in ``logit P(y = 1) = a + b * logit(risk)``. The intercept is a, with b
        fixed at 1.

        Parameters
        ----------
        score_name : str
            A score that was added.
        bins : int, default 10
        strategy : {"uniform", "quantile"}, default "uniform"
            Bins of equal width, or of equal count.
        n_bootstraps, inference, cohort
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
        answers = self._answers([self._scorer(score_name)], n_bootstraps, inference, cohort)
        return answers.calibration(bins, strategy)

    def decision_curve(
        self,
        score_name: str,
        thresholds: Sequence[float],
        *,
        feature: str | None = None,
        levels: Sequence[object] | None = None,
        n_bootstraps: int | None = 1000,
        inference: InferenceConfig | None = None,
        cohort: str | None = None,
    ) -> pd.DataFrame:
        """Net benefit, ``(TP - FP * t / (1 - t)) / N``, of flagging risks of t or more.

        Parameters
        ----------
        score_name : str
            A score that was added.
        thresholds : sequence of float
            The risks t, each from 0 up to but not including 1.
        feature : str, optional
            A curve for each of its levels.
        levels : sequence, optional
            Only these levels.
        n_bootstraps, inference, cohort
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
        answers = self._answers([self._scorer(score_name)], n_bootstraps, inference, cohort)
        return answers.stamped_table(DecisionCurve(thresholds, feature, levels))

    def compare_scores(
        self,
        score_name: str,
        reference_score: str,
        *,
        threshold: Threshold | None = None,
        reference_threshold: Threshold | None = None,
        contrast: Contrast = "difference",
        n_bootstraps: int | None = 1000,
        inference: InferenceConfig | None = None,
        cohort: str | None = None,
    ) -> Result:
        """Paired contrasts of the selected metrics between two models, in each level.

        Parameters
        ----------
        score_name, reference_score : str
            Scores that were added. A contrast is the first less, or over, the second.
        threshold, reference_threshold : float, ConditionalThreshold or LevelThreshold, optional
            Win over the stored ones.
        contrast : {"difference", "ratio"}, default "difference"
        n_bootstraps, inference, cohort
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
        pair = (
            self._scorer(score_name, threshold),
            self._scorer(reference_score, reference_threshold),
        )
        answers = self._answers(pair, n_bootstraps, inference, cohort)
        return answers.result(ScoreComparison(self._selected(), contrast))

    def compare_groups(
        self,
        score_name: str,
        feature: str,
        reference: object,
        *,
        threshold: Threshold | None = None,
        contrast: Contrast = "difference",
        adjust_for: Sequence[str] | None = None,
        n_bootstraps: int | None = 1000,
        inference: InferenceConfig | None = None,
        cohort: str | None = None,
    ) -> Result:
        """The selected metrics in each other level of a feature, against one level.

        Parameters
        ----------
        score_name : str
            A score that was added.
        feature : str
        reference : object
            A level, by its value or its text.
        threshold : float, ConditionalThreshold or LevelThreshold, optional
            Wins over the stored one.
        contrast : {"difference", "ratio"}, default "difference"
        adjust_for : sequence of str, optional
            Compare only people who are alike in these columns. The estimate is then the adjusted
            contrast, or NaN for a metric that is no simple rate, and the raw one is ``unadjusted``.
        n_bootstraps, inference, cohort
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
        answers = self._answers(
            [self._scorer(score_name, threshold)], n_bootstraps, inference, cohort
        )
        return answers.result(
            comparison(self._selected(), contrast, feature, reference, adjust_for)
        )

    def evaluate_fairness(
        self,
        score_name: str,
        feature: str,
        reference: object,
        *,
        threshold: Threshold | None = None,
        n_bootstraps: int | None = 1000,
        inference: InferenceConfig | None = None,
        cohort: str | None = None,
    ) -> Result:
        """Four parity gaps against a reference level, and the impact ratio.

        The gaps are in the share flagged (demographic parity), in sensitivity (equal opportunity),
        in the larger of sensitivity and false positive rate (equalised odds), and in precision
        (predictive parity).

        Parameters
        ----------
        score_name : str
            A score that was added.
        feature : str
        reference : object
            A level, by its value or its text.
        threshold : float, ConditionalThreshold or LevelThreshold, optional
            Wins over the stored one.
        n_bootstraps, inference, cohort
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
        answers = self._answers(
            [self._scorer(score_name, threshold)], n_bootstraps, inference, cohort
        )
        return answers.result(Fairness(feature, reference))

    def _selected(self) -> list[AuditorMetric]:
        if not self.metrics:
            raise ValueError("No metrics are selected. Call set_metrics first.")
        return base.checked(self.metrics)
