"""The part of `Auditor` that follows an audit over time."""

from collections.abc import Iterable, Sequence
from typing import Literal, get_args

from auditor.analyses.question import needs_of, unmet
from auditor.audit.builder import Builder
from auditor.audit.history import History, history_of
from auditor.conclusions.gaps import Terms
from auditor.constants import RATIO_TOLERANCE, TOLERANCE
from auditor.design import Period
from auditor.inference.config import InferenceConfig
from auditor.metrics import AUROC, SelectionRate, Sensitivity, Specificity, base, nData
from auditor.text import as_text, listed
from auditor.thresholds.policy import Threshold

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
