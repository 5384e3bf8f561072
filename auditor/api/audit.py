"""`Audit`: the face of an audit that runs a plan on a table."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from auditor.adjustment.strata import checked_columns, comparison
from auditor.api import conclusion as alerts
from auditor.api.auditor import Auditor
from auditor.api.conclusion import findings_of
from auditor.constants import TOLERANCE
from auditor.core.data.cohort import Cohort
from auditor.core.expected_levels import named_bins, with_edges, with_expected_levels
from auditor.core.plan import Plan
from auditor.core.plan_edits import as_named_by
from auditor.core.question import Need, UnmetNeed, needs_of, unmet
from auditor.core.rows import Rows
from auditor.core.study import Study
from auditor.evaluation.answers import Answers
from auditor.evaluation.comparisons import ScoreComparison
from auditor.evaluation.decision_curves import DecisionCurve
from auditor.evaluation.errors import Errors
from auditor.evaluation.fairness import Fairness
from auditor.evaluation.impact import Impact
from auditor.evaluation.performance import Performance
from auditor.evaluation.provenance import threshold_story
from auditor.evaluation.result import Calibration, Result
from auditor.files import Table
from auditor.findings.judge import Judgement
from auditor.findings.metric_gaps import Gaps, Terms, usual_metrics
from auditor.findings.result import Findings
from auditor.metrics import AUROC, AuditorMetric, ExpectedCost, SelectionRate, base, nData
from auditor.metrics.catalogue import by_name
from auditor.mitigation.result import Options, options_of
from auditor.monitoring.result import History, Verdict, history_of, verdict_of
from auditor.slices.judge import MAX_CONDITIONS
from auditor.slices.result import Slices, discovered
from auditor.text import listed

DECISION_POINTS = 50


class ToleranceTooLarge(ValueError):
    """It would excuse every gap, and was most likely meant as points."""

    def __init__(self, tolerance: float) -> None:
        self.meant = tolerance / 100 if tolerance < 100 else TOLERANCE
        super().__init__(
            f"The tolerance is {tolerance:g}, and no gap in a rate is larger than 1. Give it as a "
            f"share: {self.meant:g} for {100 * self.meant:g}%."
        )


class _UncutImpact(Impact):
    """As in the findings, the median parts any score: of two values, it favours the better."""

    def wants(self, study: Study) -> set[Need]:
        return set(self.needs)


class Audit:
    """A plan run on a table, exactly as the dashboard and the command line run it.

    Each analysis is that of `Auditor`, with the plan's settings in place of arguments.

    Parameters
    ----------
    table : Table
        From `load_table`.
    plan : Plan
    custom : sequence of metrics, optional
        Custom metrics, which the plan can name beside the built-in ones.

    Examples
    --------
    >>> plan = Plan(outcome={"column": "y"}, scores=[{"column": "s"}], metrics=["auroc"])
    >>> audit = Audit(load_table(b"y,s\\n1,0.9\\n0,0.6\\n1,0.4\\n0,0.1\\n"), plan)
    >>> audit.metrics().to_numeric_dataframe()["estimate"].tolist()
    [0.75]
    """

    def __init__(self, table: Table, plan: Plan, custom: Sequence[AuditorMetric] = ()) -> None:
        self._table, self._plan, self._custom = table, plan, tuple(custom)

    @property
    def table(self) -> Table:
        """The file's rows, and how they were read."""
        return self._table

    @property
    def plan(self) -> Plan:
        """The settings. For others, make another `Audit`."""
        return self._plan

    @cached_property
    def auditor(self) -> Auditor:
        """The `Auditor` that the plan sets up, on the audited rows.

        It has the plan's metrics, and the plan's `inference` wherever a call gives none.
        """
        auditor = Auditor._of(self._study)
        auditor.metrics = self._measurable
        return auditor

    def lasting_plan(self) -> Plan:
        """The plan to save for later files. On this one, it gives the same results.

        It expects the levels that this file has, and has edges in place of any quantile bins that
        a threshold or a reference names.

        Examples
        --------
        >>> audit.lasting_plan().expected_levels["sex"]
        ('Female', 'Male')
        """
        return with_expected_levels(self._plan_with_edges, self._file).but(unused_references={})

    def findings(self) -> Findings:
        """`Auditor.findings`, with the plan's tolerances. The command's gate acts on its status.

        Examples
        --------
        >>> audit.findings().status
        'concern'
        """
        found = self._findings()
        said = alerts.of_changes(self._changes)
        if self.plan.discover and found.status != "concern":  # beside one, not worth the wait
            said += alerts.of_slices(self.discover)
        return alerts.added_to(found, said)

    def options(self, rank: int | None = None) -> Options:
        """`Auditor.options`. Thresholds are chosen on the plan's `tune_on` rows, if it has any.

        Parameters
        ----------
        rank : int, optional
            Only the group with this rank in the findings.

        Examples
        --------
        >>> audit.options(1).summary["rank"].unique().tolist()
        [1]
        """
        scores, tuning = self.plan.scores, None if self.plan.tune_on is None else self._rows.tuning
        return options_of(self._answers, self._judgement, scores, rank, tuning)

    def discover(self) -> Slices:
        """`Auditor.discover`, with the plan's `discover_columns` and tolerances.

        Examples
        --------
        >>> "site = D" in set(audit.discover().table["group"])
        True
        """
        terms = replace(self._terms, depth=MAX_CONDITIONS)
        return discovered(self._answers, self._study, terms, self.plan.discover_columns, self.plan)

    def track(self) -> History:
        """`Auditor.track`, with the plan's `period`, `baseline` and tolerances.

        Examples
        --------
        >>> by_year = plan.but(period={"column": "discharged", "every": "year"})
        >>> Audit(audit.table, by_year).track().periods["period"].tolist()
        ['2024', '2025']
        """
        metrics = self._usable(self._metrics) or [nData()]
        return history_of(self._answers, metrics, self.plan.baseline, self._terms)

    def evaluate_impact(self) -> Result:
        """`Auditor.evaluate_impact`: above the median if the plan says so or has no threshold.

        Examples
        --------
        >>> as_penalty = Audit(audit.table, audit.plan.but(flag_means="penalty"))
        >>> list(as_penalty.evaluate_impact().to_dataframe())
        ['favourable_rate', 'impact_ratio', 'smd']
        """
        if unmet(self._study, [Need.THRESHOLD]):
            return self._answers.result(_UncutImpact(above_median=True))
        by_median = self.plan.above_median and not self._study.score.is_decision
        return self._answers.result(Impact(by_median))

    def metrics(self, metrics: Sequence[AuditorMetric] | None = None) -> Result:
        """`Auditor.evaluate_metrics`.

        Parameters
        ----------
        metrics : sequence of metrics, optional
            By default, the plan's, less any that need a threshold or risks if it has none.

        Examples
        --------
        >>> audit.metrics().metadata["rows_read"]
        20225
        """
        return self._answers.result(Performance(base.checked(metrics or self._measurable)))

    def errors(self) -> Result:
        """`Auditor.evaluate_errors`.

        Examples
        --------
        >>> list(audit.errors().to_dataframe())[-1]
        'fn_odds_ratio'
        """
        return self._answers.result(Errors())

    def gaps(self) -> Result:
        """`Auditor.find_gaps`, with the plan's `depth` and `tolerance`.

        Examples
        --------
        >>> "site = D" in set(audit.gaps().to_numeric_dataframe().query("verdict == 'worse'").group)
        True
        """
        usual = usual_metrics(self._study)
        return self._answers.result(Gaps(self._usable(usual) or usual, self._terms))

    def calibration(self) -> Calibration:
        """`Auditor.evaluate_calibration`, with the plan's bins.

        Examples
        --------
        >>> len(audit.calibration().bins.query("feature == 'overall'"))
        10
        """
        return self._answers.calibration(self.plan.calibration_bins, self.plan.calibration_strategy)

    def decision_curve(
        self,
        feature: str | None = None,
        score: str | None = None,
        levels: Sequence[str] | None = None,
    ) -> pd.DataFrame:
        """`Auditor.decision_curve`, at 50 risks over the plan's `decision_range`.

        Parameters
        ----------
        feature : str, optional
            A curve for each of its levels.
        score : str, optional
            By default, the one under audit.
        levels : sequence of str, optional
            Only these levels.

        Examples
        --------
        >>> len(audit.decision_curve("sex"))
        100
        """
        risks = np.unique(np.linspace(*self.plan.decision_range, DECISION_POINTS).round(4))
        question = DecisionCurve(
            risks[risks < 1].tolist() or self.plan.decision_range, feature, levels
        )
        return self._answers_on(score or self.plan.score.column).stamped_table(question)

    def compare_groups(
        self, feature: str, metrics: Sequence[AuditorMetric] | None = None
    ) -> Result:
        """`Auditor.compare_groups`, against the feature's reference level or else the largest.

        Parameters
        ----------
        feature : str
        metrics : sequence of metrics, optional
            By default, the plan's `compared_metrics`, or else its `metrics`.

        Examples
        --------
        >>> audit.compare_groups("sex").metadata["reference"]
        'Female'
        """
        chosen = metrics or self._usable(self._named(self.plan.compared_metrics or ()))
        metrics = base.checked(chosen or self._comparable())
        reference = self._reference_level(feature)
        others = [name for name in self.plan.adjust_for if name != feature]
        return self._answers.result(
            comparison(metrics, self.plan.contrast, feature, reference, others)
        )

    def fairness(self, feature: str) -> Result:
        """`Auditor.evaluate_fairness`, against the feature's reference level or else the largest.

        Parameters
        ----------
        feature : str

        Examples
        --------
        >>> "equalised_odds" in audit.fairness("sex").to_dataframe()
        True
        """
        return self._answers.result(Fairness(feature, self._reference_level(feature)))

    def compare_scores(self) -> Result:
        """`Auditor.compare_scores`: the plan's new model against the one under audit.

        Examples
        --------
        >>> audit.compare_scores().metadata["reference"]
        'risk_current'
        """
        if (rival := self.plan.rival) is None:
            raise UnmetNeed(Need.RIVAL)
        question = ScoreComparison(self._comparable(Need.RIVAL), self.plan.contrast)
        return self._answers_on(rival.column).result(question)

    def _findings(self) -> Findings:
        return findings_of(self._answers, self._judgement, checked_columns(self.plan.adjust_for))

    def _changes(self) -> Verdict:
        return verdict_of(self._answers.table, self.plan.baseline, self._terms)

    @cached_property
    def _file(self) -> Cohort:
        """Every row, under the plan's names for the columns."""
        return Cohort(as_named_by(self.plan, self.table.frame), None)

    @property
    def _plan_with_edges(self) -> Plan:
        with suppress(ValueError):  # a plan that cannot be run yet has no bins
            if any(named_bins(self.plan)):
                return with_edges(self.plan, self._rows)
        return self.plan

    @cached_property
    def _rows(self) -> Rows:
        return Rows(self.table, self.plan)

    @cached_property
    def _study(self) -> Study:
        self.plan.check_roles()
        return Study(self._rows.audited, self.plan)

    @cached_property
    def _answers(self) -> Answers:
        return self._answers_on(self.plan.score.column)

    def _answers_on(self, score: str) -> Answers:
        """Each carries what reproduces it, and what it leaves out."""
        if score not in (names := [one.column for one in self.plan.scores]):
            raise ValueError(f"The plan has no score '{score}'. Choose from {listed(names)}.")
        study, audited = self._study, self.plan.score.column
        if score != audited:
            study = study.but(audited_score=score, new_score=audited)
        record = {
            "file": self.table.name,
            "file_sha256": self.table.digest,
            "rows_read": len(self.table.frame),
            "rows_left_out": self._rows.n_left_out,
            "left_out_because": {why: len(rows) for why, rows in self._rows.left_out.items()},
            "threshold_story": threshold_story(study, self._rows),
            "plan": self.plan.model_dump(mode="json"),
        }
        return Answers(study, record, self._custom)

    def _named(self, names: Sequence[str]) -> list[AuditorMetric]:
        cost = ExpectedCost(self.plan.false_positive_cost, self.plan.false_negative_cost)
        return by_name(dict.fromkeys(names), [cost, *self._own_metrics])

    @cached_property
    def _own_metrics(self) -> list[AuditorMetric]:
        return [*self._custom, *self.plan.typed_metrics]

    @cached_property
    def _metrics(self) -> list[AuditorMetric]:
        chosen = self._named(self.plan.metrics)
        if self.plan.outcome or not any(map(base.needs_outcome, chosen)):
            return chosen
        names = [metric.name for metric in chosen if not base.needs_outcome(metric)]
        shares = [one.name for one in self._usable([SelectionRate()])]
        return self._named([*shares, *names, "n"])

    @property
    def _measurable(self) -> list[AuditorMetric]:
        """Of the plan's metrics. If none is, all of them, so that asking says what is lacking."""
        possible = [one for one in self._metrics if not unmet(self._study, needs_of(one))]
        return possible or list(self._metrics)

    @property
    def _terms(self) -> Terms:
        if self.plan.tolerance >= 1:  # not in `Plan`: a saved one must still open
            raise ToleranceTooLarge(self.plan.tolerance)
        return Terms(self.plan.depth, self.plan.tolerance, self.plan.ratio_tolerance)

    @property
    def _judgement(self) -> Judgement:
        plan = self.plan
        return Judgement(self._terms, plan.judge_new_score and bool(plan.rival and plan.outcome))

    def _usable(self, metrics: Sequence[AuditorMetric], *also: Need) -> list[AuditorMetric]:
        def needs(metric: AuditorMetric) -> list[Need]:
            own = needs_of(metric)
            counts_errors = Need.OUTCOME in own and Need.THRESHOLD in own
            return [*own, *[Need.BOTH_SIDES] * counts_errors, *also]

        return [metric for metric in metrics if not unmet(self._study, needs(metric))]

    def _comparable(self, *also: Need) -> list[AuditorMetric]:
        """The plan's metrics that have intervals, or failing those, a plain one."""
        chosen = [one for one in self._usable(self._metrics, *also) if one.ci_eligible]
        return chosen or [AUROC() if self.plan.outcome else SelectionRate()]

    def _reference_level(self, feature: str) -> str:
        """The largest level that matches the references. An intersection's are its features'."""
        grouping = self._study.grouping(feature)
        matching = self._study.reference_levels(grouping)
        masses = np.where(grouping.is_blank, 0, grouping.masses)
        masses = masses if matching is None else np.where(matching, masses, -1)
        return grouping.levels[int(np.argmax(masses))]
