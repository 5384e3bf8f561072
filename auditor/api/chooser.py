"""The part of `Auditor` that helps to choose a threshold."""

import warnings
from collections.abc import Sequence
from typing import cast

import pandas as pd

from auditor.api.builder import Builder
from auditor.core.inference.config import InferenceConfig
from auditor.core.question import UnmetNeed, unmet
from auditor.core.thresholds.curve import curve_of
from auditor.core.thresholds.rules import Kind, Rule
from auditor.evaluation.thresholds import OperatingPoints, ScoreDistribution, Tuning
from auditor.text import AuditWarning


class ThresholdChooser(Builder):
    def optimize_score_threshold(self, score_name: str) -> float:
        """The highest threshold with the greatest sensitivity + specificity.

        Parameters
        ----------
        score_name : str
            A score that was added.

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
        return self._optimum(score_name, Rule("youden"))

    def optimize_score_threshold_for_target(
        self, score_name: str, target: float, metric: str = "sensitivity"
    ) -> float:
        """The threshold that just meets a target.

        Parameters
        ----------
        score_name : str
            A score that was added.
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
        return self._optimum(score_name, Rule(cast(Kind, metric), target))

    def tune_threshold(
        self,
        score_name: str,
        rule: Rule,
        *,
        feature: str | None = None,
        default: float | None = None,
        min_events: int | None = None,
        inference: InferenceConfig | None = None,
    ) -> pd.DataFrame:
        """Apply a rule to all rows or in each level, and judge how its choice will hold.

        Parameters
        ----------
        score_name : str
            A score that was added.
        rule : Rule
        feature : str, optional
            Choose a threshold for each of its levels.
        default : float, optional
            Kept where the rule cannot be applied.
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
        answers = self._answers([self._scorer(score_name)], None, inference)
        return answers.table(Tuning(rule, feature, default, min_events))

    def operating_points(
        self,
        score_name: str,
        *,
        feature: str | None = None,
        levels: Sequence[object] | None = None,
        most: int | None = None,
    ) -> pd.DataFrame:
        """Counts and rates at every threshold: the data of ROC and precision-recall curves.

        Parameters
        ----------
        score_name : str
            A score that was added.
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
        question = OperatingPoints(feature, levels, most)
        return self._answers([self._scorer(score_name)]).table(question)

    def score_distribution(
        self,
        score_name: str,
        *,
        feature: str | None = None,
        levels: Sequence[object] | None = None,
        bins: int = 30,
        as_risk: bool = False,
    ) -> pd.DataFrame:
        """A histogram of the scores by level and outcome, on shared bins.

        Parameters
        ----------
        score_name : str
            A score that was added.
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
        return self._answers([self._scorer(score_name)]).table(question)

    def _optimum(self, score_name: str, rule: Rule) -> float:
        study = self._study([self._scorer(score_name)])
        if need := unmet(study, Tuning.needs):
            raise UnmetNeed(need)
        curve = curve_of(study.cohort, study.score, study.cohort.overall, 0)
        point = rule.choose(curve)
        threshold = study.score.sign * float(curve.thresholds[point])
        words = (
            f"The threshold for '{score_name}' by {rule} is {threshold!r}. It is not stored: pass "
            "it on yourself. Judged on the rows that chose it, it will look better than it is."
        )
        warnings.warn(f"{words} {rule.caveat(curve, point)}".strip(), AuditWarning, stacklevel=3)
        return threshold
