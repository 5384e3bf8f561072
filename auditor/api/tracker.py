"""The part of `Auditor` that follows an audit over time."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Literal, get_args

from auditor.api.builder import Builder
from auditor.constants import RATIO_TOLERANCE, TOLERANCE
from auditor.core.design import Period
from auditor.core.inference.config import InferenceConfig
from auditor.core.question import needs_of, unmet
from auditor.core.thresholds.policy import Threshold
from auditor.evaluation.answers import Answers
from auditor.findings.judge import Judgement
from auditor.findings.metric_gaps import Terms
from auditor.metrics import AUROC, SelectionRate, Sensitivity, Specificity, base, nData
from auditor.mitigation.result import Options, options_of
from auditor.monitoring.result import History, history_of
from auditor.slices.result import Slices, discovered
from auditor.text import AuditWarning, as_text, listed

Every = Literal["week", "month", "quarter", "year"]


class Tracker(Builder):
    def add_period(
        self,
        name: str,
        every: Every | None = None,
        *,
        day_first: bool | None = None,
        year_first: bool = False,
        order: Iterable[object] = (),
    ) -> None:
        """Name the column that says when each row was scored.

        Parameters
        ----------
        name : str
            A column of dates, or of any values that have an order.
        every : {"week", "month", "quarter", "year"}, optional
            For dates. By default, each of the column's own values is a period.
        day_first : bool, optional
            Needed only if every date is like 03/04/2025, which can be read either way.
        year_first : bool, optional
            Needed only for dates like 25/11/30, if that is in 2025.
        order : sequence, optional
            The column's own values from the earliest, where their names do not tell.

        Examples
        --------
        >>> auditor.add_period("discharged", every="year")
        >>> auditor.track("risk_current").periods["period"].tolist()
        ['2024', '2025']
        """
        self._require_column(name)
        if every not in (None, *get_args(Every)):
            raise ValueError(f"every is {every!r}. Choose from {listed(get_args(Every))}, or None.")
        period = Period.exactly(
            column=name,
            every=every,
            day_first=day_first,
            year_first=year_first,
            order=tuple(map(as_text, order)),
        )
        self._design = self._design.replacing(period=period)

    def track(
        self,
        score_name: str,
        threshold: Threshold | str | None = None,
        baseline: Sequence[object] | None = None,
        *,
        tolerance: float = TOLERANCE,
        ratio_tolerance: float = RATIO_TOLERANCE,
        n_bootstraps: int | None = 1000,
        inference: InferenceConfig | None = None,
        cohort: str | None = None,
    ) -> History:
        """Each metric and gap by period, and what has changed since the baseline.

        A change is listed if it survives correction for every group, measure and run of periods,
        and is past one of the tolerances. Bins and thresholds are the same in all periods.

        Parameters
        ----------
        score_name : str
            A score or a decision that was added.
        threshold : float, label, ConditionalThreshold or LevelThreshold, optional
            Wins over the stored one.
        baseline : sequence, optional
            The periods that later ones are held against, such as ``["2024-01", "2024-02"]``. By
            default the first, with the second if the first is short.
        tolerance, ratio_tolerance
            As for `findings`.
        n_bootstraps, inference, cohort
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
        scores = [self._scorer(score_name, threshold)]
        usual, study = (
            (SelectionRate(), Sensitivity(), Specificity(), AUROC(), nData()),
            self._study(scores),
        )
        metrics = self.metrics or [one for one in usual if not unmet(study, needs_of(one))]
        if isinstance(baseline, str) or not isinstance(baseline, Iterable):
            baseline = () if baseline is None else [baseline]
        answers = self._answers(scores, n_bootstraps, inference, cohort)
        terms = Terms(tolerance=tolerance, ratio_tolerance=ratio_tolerance)
        return history_of(answers, base.checked(metrics), tuple(baseline), terms)


class Adviser(Builder):
    def options(
        self,
        score_name: str,
        threshold: Threshold | str | None = None,
        tolerance: float = TOLERANCE,
        ratio_tolerance: float = RATIO_TOLERANCE,
        *,
        rank: int | None = None,
        depth: int = 2,
        n_bootstraps: int | None = 1000,
        inference: InferenceConfig | None = None,
        cohort: str | None = None,
    ) -> Options:
        """What would close each concern of `findings`, and what each option would cost.

        The options are one new threshold, each other score at the same number flagged, and more
        data; and, where that may be lawful, recalibration or a threshold for the group. Each is
        measured on rows that did not choose it.

        Parameters
        ----------
        score_name : str
            A score or a decision that was added.
        threshold, tolerance, ratio_tolerance, depth
            As for `findings`.
        rank : int, optional
            Only the group with this rank in the findings.
        n_bootstraps, inference, cohort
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
        scores = [self._scorer(score_name, threshold)]
        return options_of(
            self._answers(scores, n_bootstraps, inference, cohort),
            Judgement(Terms(depth, tolerance, ratio_tolerance)),
            self._design.scores,
            rank,
        )


class Finder(Builder):
    def discover(
        self,
        score_name: str,
        threshold: Threshold | str | None = None,
        columns: Sequence[str] | None = None,
        depth: int = 3,
        *,
        tolerance: float = TOLERANCE,
        ratio_tolerance: float = RATIO_TOLERANCE,
        n_bootstraps: int | None = 1000,
        inference: InferenceConfig | None = None,
        cohort: str | None = None,
    ) -> Slices:
        """Search all columns for slices in which the harm that matters is concentrated.

        One part of the rows is searched, with clusters kept whole. The slices that it proposes are
        judged on the other part as `findings` judges a group, so chance seldom confirms one.

        Parameters
        ----------
        score_name : str
            A score or a decision that was added.
        threshold : float, label, ConditionalThreshold or LevelThreshold, optional
            Wins over the stored one.
        columns : list of str, optional
            By default all but IDs, and those that come from the outcome or from a score.
        depth : {1, 2, 3}, default 3
            The most conditions in a slice.
        tolerance, ratio_tolerance
            As for `findings`.
        n_bootstraps, inference, cohort
            As `Auditor` describes them. Nothing is resampled, and the seed picks the two parts.

        Returns
        -------
        Slices
            Each of its `cautions` is also given as a warning.

        Examples
        --------
        >>> "site = D" in set(auditor.discover("risk_current").table["group"])
        True
        """
        study = self._study([self._scorer(score_name, threshold)], n_bootstraps, inference)
        answers, terms = (
            Answers(study, {"cohort": cohort}),
            Terms(depth, tolerance, ratio_tolerance),
        )
        found = discovered(answers, study, terms, columns, self._design, self._data)
        for caution in found.cautions:
            warnings.warn(caution, AuditWarning, stacklevel=2)
        return found
