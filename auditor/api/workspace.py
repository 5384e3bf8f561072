"""The audit that the pages, the report and the command work with."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self, cast

import pandas as pd

from auditor.adjustment.controls import checked_columns
from auditor.api.audit import Audit
from auditor.api.auditor import Auditor
from auditor.api.conclusion import conclude, stamped
from auditor.api.headline import Alerts
from auditor.constants import AVERAGE
from auditor.core.accepted import Acceptance
from auditor.core.cache import Cache, KeyedByIdentity
from auditor.core.data.grouping import Grouping
from auditor.core.design import Origin, intersection_name
from auditor.core.plan import Plan
from auditor.core.plan_edits import changed_levels
from auditor.core.question import Need, Question, unmet
from auditor.core.rows import Rows
from auditor.core.study import Study
from auditor.core.thresholds.tuning import Rule
from auditor.evaluation.answers import Answers
from auditor.evaluation.calibration import JUDGED_BY
from auditor.evaluation.provenance import threshold_story
from auditor.evaluation.result import Calibration
from auditor.evaluation.thresholds import Tuning
from auditor.files import load_table
from auditor.findings.acceptance import unmatched
from auditor.findings.judge import Gaps, Judgement, can_be_worse
from auditor.findings.kinds import kind_of
from auditor.findings.result import Conclusion, Findings
from auditor.findings.text import Row
from auditor.metrics import AUROC, AuditorMetric, nData
from auditor.metrics.base import is_custom
from auditor.monitoring.result import ChangeSummary
from auditor.suggest.role_checks import RoleChecks


class Workspace(Audit, KeyedByIdentity):
    """`Audit`, with the internals that the pages, the report and the command need."""

    usable, reference_level, named = Audit._usable, Audit._reference_level, Audit._named

    @staticmethod
    def of(audit: Audit | Auditor) -> "Workspace":
        if isinstance(audit, Auditor):
            custom = [metric for metric in audit.metrics if is_custom(metric)]
            return Workspace(load_table(audit._source_rows), audit.plan, custom)
        return Workspace(audit.table, audit.plan, audit._custom)._reusing(audit)

    def with_plan(self, plan: Plan) -> "Workspace":
        """The audit of another plan, which keeps whatever work still applies."""
        if plan == self.plan:
            return self
        changed = Workspace(self.table, plan, self._custom)._reusing(self)
        if changed._has_rows and "role_checks" in vars(self):
            changed.role_checks = self.role_checks
        return changed

    def for_score(self, name: str | None = None) -> "Workspace":
        """The ordinary audit of one score, whose plan has that score's outcome and no pairs.

        Of several outcomes, its findings are this score's part of the one list.
        """
        return self._for_score(self.plan.score.column if name is None else name)

    def behind(self, rows: pd.DataFrame) -> "tuple[Workspace, pd.DataFrame]":
        """For one rank of the findings: the audit of its first score, and that audit's own rows.

        The average has no audit, so a finding that only it proves has no such rows.
        """
        if "score" not in rows:
            return self, rows
        group = rows["group"].iloc[0]
        for name in dict.fromkeys([*rows["score"], *self.conclusions]):
            table = self.conclusions[name].findings.table
            ranks = table["rank"][(table["group"] == group) & table["kind"].isin(rows["kind"])]
            if name != AVERAGE and len(ranks):
                own = (audit := self.for_score(name)).findings().table
                return audit, own[own["rank"] == ranks.iloc[0]]
        return self, rows[:0]

    @property
    def _judgement(self) -> Judgement:
        """Of several outcomes, every page marks only the gaps that the one list has."""
        alone, plan = super()._judgement, self.plan
        return alone.among(len(plan.scores)) if plan.has_several_outcomes else alone

    @property
    def _joint_judgement(self) -> Judgement:
        return self._judgement

    def _with_plan(self, plan: Plan) -> Self:
        """Through `with_plan`, so that a shared audit stays protected."""
        return cast(Self, self.with_plan(plan))

    def comparable(self, *also: Need) -> list[AuditorMetric]:
        """The metrics on which groups are compared or, with `Need.TWO_SCORES`, the two models."""
        return self._comparable(self.study if Need.TWO_SCORES in also else None)

    @property
    def alerts(self) -> Alerts:
        """The sentences that `findings` adds to the conclusion's headline."""
        if self.plan.has_several_outcomes:
            return self._alerts_of_all(self._joined)
        return self._alerts(self.conclusion.findings)

    @property
    def idle_acceptances(self) -> list[Acceptance]:
        """Those that the findings caution about, since they match nothing."""
        plan = self.plan
        if not (plan.accepted and plan.has_several_outcomes):
            own = unmatched(plan.accepted, self.judged, plan.score.column) if plan.accepted else []
            return own + self._strays(False)
        return self._strays(True) + [
            each
            for score, conclusion in self.conclusions.items()
            for each in unmatched(plan.accepted, conclusion.judged, score)
            if each.score == score != AVERAGE
        ]

    @property
    def conclusions(self) -> dict[str, Conclusion]:
        """Of several outcomes: each score's, and their average's if that has a finding."""
        return self._conclusions

    def with_intersection(self, *parts: str) -> tuple["Workspace", str]:
        """The audit with one more intersection, and that one's name."""
        intersections = list(dict.fromkeys([*self.plan.intersections, parts]))
        return self.with_plan(self.plan.but(intersections=intersections)), intersection_name(parts)

    def with_feature_of(self, finding: Row) -> tuple["Workspace", str]:
        """A finding's feature, which is added if it is an intersection that was only screened."""
        names, judged = (
            {grouping.name: name for name, grouping in self.features.items()},
            self.judged,
        )
        if finding["feature"] in names:
            return self, names[finding["feature"]]
        parents = judged["parents"][judged["feature"] == finding["feature"]].iloc[0]
        return self.with_intersection(*(names[parent] for parent in parents))

    def with_edges(self) -> "Workspace":
        """The same audit, with edges in place of the quantile bins that a setting names."""
        return self.with_plan(self._plan_with_edges)

    @property
    def frame(self) -> pd.DataFrame:
        return self._file.frame

    @property
    def changed_levels(self) -> list[tuple[str, list[str], list[str]]]:
        return list(changed_levels(self.plan, self._file))

    @property
    def rows(self) -> Rows:
        return self._rows

    @property
    def study(self) -> Study:
        return self._study

    @cached_property
    def role_checks(self) -> RoleChecks:
        rows, whole = self.rows.audited, self._paired
        if isinstance(whole, Workspace) and whole.rows.audited.frame is rows.frame:
            return whole.role_checks
        return RoleChecks(rows.frame, rows.people.counts)

    @property
    def answers(self) -> Answers:
        return self._answers

    @property
    def cache(self) -> Cache:
        return self.study.cache

    @property
    def features(self) -> dict[str, Grouping]:
        return self.study.features

    @property
    def compared_features(self) -> list[str]:
        return self.study.compared_features

    @property
    def custom(self) -> Sequence[AuditorMetric]:
        return self._own_metrics

    @property
    def chosen_metrics(self) -> list[AuditorMetric]:
        return self._metrics

    @property
    def risk_scores(self) -> list[str]:
        """The scores that are probabilities, the audited one first."""
        scores = (self.plan.score, *self.study.design.scores)
        return list(
            dict.fromkeys(s.column for s in scores if self.study.score_of(s).is_probability)
        )

    @property
    def measured(self) -> list[AuditorMetric]:
        """The chosen metrics that apply, or failing those, one that does."""
        plain = AUROC() if self.plan.audited_outcome else nData()
        return self.usable(self.chosen_metrics) or [plain]

    def lacks(self, *needs: Need) -> Need | None:
        return unmet(self.study, needs)

    def ask(self, question: Question, score: str | None = None) -> pd.DataFrame:
        return (self._answers_on(score) if score else self._answers).table(question)

    def ask_tuning_rows(self, question: Question) -> pd.DataFrame:
        return Answers(self._tuning_study).table(question)

    def calibration_of(self, feature: str | None) -> Calibration:
        """What the plots of one feature, or of all rows, need: a small part of `calibration`."""
        bins = self.plan.calibration_bins, self.plan.calibration_strategy
        return self._answers.calibration(*bins, JUDGED_BY, [feature])

    @property
    def judged(self) -> pd.DataFrame:
        """The gaps with their verdicts, of which the findings are the short list."""
        return self.conclusion.judged.copy()

    @cached_property
    def conclusion(self) -> Conclusion:
        """Kept here too, since with many features it is too large for the cache."""
        return conclude(self.study, self._judgement, checked_columns(self.plan.adjust_for))

    def _findings(self) -> Findings:
        adjust_for = checked_columns(self.plan.adjust_for)
        return stamped(self._answers, self.conclusion.findings, self._judgement, adjust_for)

    def in_tables(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Rows of `judged`, under the names that their levels have in tables of metrics."""
        return rows

    @property
    def changes(self) -> ChangeSummary:
        """`track`, less the metrics of each period, which take resampling."""
        return self._changes()

    def sides(self, metrics: Sequence[AuditorMetric]) -> pd.DataFrame | None:
        """Where each metric is really worse or better: as the findings have it, or else by a screen
        of its own."""
        if not (self.plan.resamples and self.compared_features and self.study.cohort.n_known):
            return None
        judged = self.judged
        tables = [
            judged[judged["kind"] == kind_of(metric)].assign(metric=metric.name)
            for metric in metrics
        ]
        if others := [metric for metric in metrics if can_be_worse(metric) and not kind_of(metric)]:
            tables.append(self.ask(Gaps(others, replace(self._terms, depth=1))))
        return pd.concat([table[["feature", "level", "metric", "side"]] for table in tables])

    def tune(self, rule: Rule, feature: str | None = None) -> pd.DataFrame:
        """What `rule` would choose. In a level with too few events, the single threshold stays."""
        default = None if feature is None else self.plan.score.threshold.value
        return self.ask_tuning_rows(Tuning(rule, feature, default))

    def origin(self, how: Rule | str) -> Origin:
        """The record of a threshold chosen now, on the tuning rows."""
        return Origin(
            method=f"by the rule '{how}'" if isinstance(how, Rule) else how,
            rule=how if isinstance(how, Rule) else None,
            rows=self.rows.tuning_description,
            fingerprint=self.rows.fingerprint,
        )

    @property
    def threshold_story(self) -> str:
        return threshold_story(self.study, self.rows)

    @property
    def rival_story(self) -> str:
        rival = self.plan.challenger
        return (
            threshold_story(self.study.but(audited_score=rival.column), self.rows) if rival else ""
        )
