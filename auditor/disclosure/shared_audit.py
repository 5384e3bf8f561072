"""The one way to an audit that may be shared. It measures pooled groups, and judges nothing."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property, reduce
from itertools import chain, combinations
from typing import NamedTuple, Self, cast
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from auditor.adjustment.controls import checked_columns
from auditor.api.conclusion import cautions_on_acceptances, stamped
from auditor.api.headline import WITHHELD_ALERTS, Alerts
from auditor.api.pairs import each_outcome
from auditor.api.workspace import Workspace
from auditor.arrays import Array
from auditor.constants import AVERAGE
from auditor.core.accepted import Acceptance
from auditor.core.cache import cached
from auditor.core.data.columns import blank_ids, column
from auditor.core.data.grouping import Grouping, GroupingSpec, IntersectionSpec
from auditor.core.data.people import at
from auditor.core.design import Origin
from auditor.core.plan import Plan
from auditor.core.question import Question
from auditor.core.rows import Cause, Rows, design_of
from auditor.core.study import Study
from auditor.disclosure import pooling
from auditor.disclosure.changes import shared_changes
from auditor.disclosure.detail import DetailCheck, to_print
from auditor.disclosure.findings import SharedFindings, shared_slices
from auditor.disclosure.pooled_cohort import (
    PooledCohort,
    ToPrint,
    homes_of,
    person_column,
    shared_notes,
)
from auditor.disclosure.several_outcomes import (
    OneOutcome,
    Settings,
    pooled_for_each,
    without_pooled,
)
from auditor.evaluation.answers import Answers
from auditor.evaluation.cautions import cautions
from auditor.evaluation.provenance import has_same_rows
from auditor.evaluation.thresholds import OperatingPoints, ScoreDistribution
from auditor.files import Table
from auditor.findings.judge import Gaps
from auditor.findings.result import Conclusion, Findings
from auditor.metrics import AuditorMetric
from auditor.mitigation.result import Options, options_of
from auditor.monitoring.result import ChangeSummary
from auditor.overview.findings import joined
from auditor.overview.result import Overview
from auditor.slices.result import Slices
from auditor.suggest.role_checks import RoleChecks
from auditor.text import Note, listed, quoted

MAX_NAMED = 40  # members of one pool
# The latest pooling of some rows, for as long as those are kept.
_POOLED: WeakKeyDictionary[Rows, tuple[object, PooledCohort]] = WeakKeyDictionary()


class TooFewToShare(ValueError):
    """Even all rows together have a small count."""


class Pool(NamedTuple):
    """A level that stands for several."""

    feature: str
    level: str
    members: list[str]
    may_be_named: bool  # if not, their number would give their sizes
    scores: tuple[str, ...] = ()  # of several, those that it is for, unless that is all

    @property
    def scope(self) -> str:
        return f" (for {listed(self.scores, most=3)})" if self.scores else ""

    def names(self, most: int = MAX_NAMED) -> str:
        return listed(self.members, most=most) if self.may_be_named else "all its levels"

    @property
    def statement(self) -> str:
        return f"In {quoted(self.feature)}, {quoted(self.level)} holds {self.names()}{self.scope}."


def shareable(audit: Workspace) -> Workspace:
    """The audit as it may be handed over. A limit of 1 protects no more than one of 0."""
    if isinstance(audit, SharedAudit) or audit.plan.min_cell <= 1:
        return audit
    return SharedAudit(audit)


def unpooled(audit: Workspace) -> Workspace:
    """The analyst's own audit, for its verdicts. Its numbers must not be shared."""
    return audit.unpooled if isinstance(audit, SharedAudit) else audit


def shared_plan(audit: Workspace) -> Plan:
    """The plan to print, which gives the same report again."""
    return audit.shared_plan if isinstance(audit, SharedAudit) else audit.plan


class SharedAudit(Workspace):
    """An audit under disclosure control.

    Its groups all come from a `PooledCohort`, and its file lacks the few rows that were left out.
    Its verdicts are those of the `unpooled` audit, less the names and figures that it withholds.
    """

    def __init__(self, audit: Workspace) -> None:
        self.unpooled = audit
        self._by_score: dict[str, Self] = {}
        self.cohort = _pooled_cohort(audit)
        rows = _SharedRows(audit.rows, audit.plan, self.cohort.person)
        self.uncounted = rows.uncounted  # why rows were left out that are too few to count
        self._file, self._rows = audit._file, rows
        super().__init__(rows.table, _without_tuning_counts(audit.plan, rows), audit._custom)
        self._study = Study(self.cohort, design_of(self.plan).for_score())
        if self.uncounted or self.pools:
            self._table = rows.table = _without_counting_notes(self.table)

    def with_plan(self, plan: Plan) -> Workspace:
        if plan == self.plan:
            return self
        return shareable(self.unpooled.with_plan(plan))

    def _for_score(self, name: str) -> Self:
        if name not in self._by_score:
            self._by_score[name] = type(self)(self.unpooled.for_score(name))
        return self._by_score[name]

    @cached_property
    def role_checks(self) -> RoleChecks:
        return self.unpooled.role_checks

    @property
    def _each_outcome(self) -> list["SharedAudit"]:
        return cast(list[SharedAudit], each_outcome(self))

    @property
    def _study_of_all(self) -> Study:
        return Study(self.cohort, design_of(self.plan))

    def _overview(self, names: Sequence[str]) -> Overview:
        if not isinstance(self.cohort, OneOutcome):
            return super()._overview(names)
        alike = copy(self)
        alike.cohort = self.cohort.alike
        whole = Workspace._overview(alike, names)
        studies = [self._study_of_all.for_score(name) for name in names]
        return Overview.from_result(whole, without_pooled(whole._table, studies))

    @cached_property
    def _conclusions(self) -> dict[str, Conclusion]:
        return self.unpooled.conclusions

    @cached_property
    def _joined(self) -> Findings:
        """The average could give one score's figures back, so it has the least detail of any."""
        audits = {score.column: self._for_score(score.column) for score in self.plan.scores}
        shown = {name: audit._shared_findings for name, audit in audits.items()}
        if average := self._conclusions.get(AVERAGE):
            shared = SharedFindings.of_average(average, [it._shared for it in audits.values()])
            found = shared.findings((), self.unpooled.ask, self._answers.table)
            shown[AVERAGE] = replace(found, cautions=list(shared_notes(found.cautions)))
        return joined(self.plan, self._conclusions, shown)

    @cached_property
    def shared_plan(self) -> Plan:
        if not self.plan.accepted:
            return self.plan
        exact = {audit.plan.score.column: audit._shared.exact for audit in self._each_outcome}

        def may_print(each: Acceptance) -> bool:
            """It names a group, and its limit is a figure."""
            scores = list(filter(each.is_for, exact))
            return bool(scores) and all(each.finding in exact[score] for score in scores)

        return self.plan.but(accepted=list(filter(may_print, self.plan.accepted)))

    def _on_strays(self, is_joint: bool) -> list[Note]:
        return list(dict.fromkeys(shared_notes(super()._on_strays(is_joint))))

    def _findings(self) -> Findings:
        return self._shared_findings

    @property
    def alerts(self) -> Alerts:
        """From the shared findings, since a `conclusion` would judge the pooled rows again."""
        if self.plan.has_several_outcomes:
            return self._alerts_of_all(self._joined)
        return self._alerts(self._shared_findings)

    def _alerts(self, findings: Findings) -> Alerts:
        """The analyst's own, each in the words that may be shared."""
        shared = WITHHELD_ALERTS | super()._alerts(findings)
        return {subject: shared[subject] for subject in self.unpooled.alerts}

    @cached_property
    def judged(self) -> pd.DataFrame:
        """The rows whose group may be named, with the figures that may be printed."""
        return self._shared.judged()

    def sides(self, metrics: Sequence[AuditorMetric]) -> pd.DataFrame | None:
        """The analyst's own. A pool has the marks of the level that is most of it."""
        sides = super().sides(metrics)
        return None if sides is None else self.in_tables(sides)

    def in_tables(self, rows: pd.DataFrame) -> pd.DataFrame:
        names = self.judged[["feature", "level", "shown_as"]].query("shown_as != ''")
        rows = rows.drop(columns="shown_as", errors="ignore").merge(names.drop_duplicates())
        return rows.assign(level=rows["shown_as"])

    def _options(self, rank: int | None) -> Options:
        """The analyst's own. A concern whose figures are withheld keeps only its summary."""
        whole, judgement = self.unpooled, self._judgement
        tuning = None if self.plan.tune_on is None else whole.rows.tuning
        options = options_of(
            whole.answers,
            judgement,
            self.study.design.scores,
            rank,
            tuning,
            whole.conclusion.judged,
        )
        options = self._shared.options(options, self._answers.table)
        return replace(options, metadata=self._answers.metadata(judgement))

    def _slices(self, depth: int) -> Slices:
        """Those that may be shown, with the ranks that they have on the screen."""
        whole, pooled = self.unpooled._slices(depth), super()._slices(depth)
        slices = replace(whole, cautions=pooled.cautions, metadata=pooled.metadata)
        return shared_slices(slices, self.study)

    def _changes(self) -> ChangeSummary:
        return self._shared_changes

    @cached_property
    def _shared_changes(self) -> ChangeSummary:
        return shared_changes(self.unpooled, self.study, self._answers.table)

    @cached_property
    def _shared(self) -> SharedFindings:
        whole = self.unpooled.conclusion
        check = DetailCheck(self.unpooled.study, self.cohort, whole.wording)
        return SharedFindings(whole, check.with_permissions(whole.judged))

    @cached_property
    def _shared_findings(self) -> Findings:
        whole, adjust_for = self.unpooled, checked_columns(self.plan.adjust_for)
        findings = self._shared.findings(adjust_for, whole.ask, self._answers.table)
        notes = cautions_on_acceptances(self._judgement, whole.judged, self.plan.score.column)
        shared = dict.fromkeys([*cautions(self.study), *shared_notes(notes)])
        findings = replace(findings, cautions=list(shared))
        return stamped(self._answers, findings, self._judgement, adjust_for)

    def ask(self, question: Question, score: str | None = None) -> pd.DataFrame:
        """On the pooled groups, with thin bars of a histogram and short steps of a curve joined."""
        if isinstance(question, Gaps):  # a verdict, whose figures are not for sharing
            return self.unpooled.ask(question, score)[["feature", "level", "metric", "side"]]
        table = super().ask(question, score)
        if not (isinstance(question, ScoreDistribution | OperatingPoints) and len(table)):
            return table
        scores = self.study.but(audited_score=score or self.plan.score.column).score
        grouping = self.study.grouping(question.feature, "include")

        def coarser(rows: pd.DataFrame) -> pd.DataFrame:
            level = grouping.levels.index(rows["level"].iloc[0])
            if isinstance(question, OperatingPoints):
                ranked = self.cohort.ranked(scores, grouping)
                return _longer_steps(rows, self.cohort, ranked.rows[ranked.positions(level)])
            values = scores.risk if question.as_risk else scores.bounded
            return _wider_bars(rows, self.cohort, np.flatnonzero(grouping.codes == level), values)

        return pd.concat(coarser(rows) for _, rows in table.groupby("level", sort=False))

    @cached_property
    def pools(self) -> list[Pool]:
        if self.plan.has_several_outcomes:
            return _pools_of_all(self._each_outcome)
        pools = []
        for feature in map(self.cohort.grouping, _divisions(self.plan)):
            members: dict[str, list[str]] = {}
            for level, home in homes_of(feature).items():
                members.setdefault(home, []).append(level)
            people = self.cohort.counts_by_code(feature.codes, len(feature))[:, 0]
            sizes = dict(zip(feature.levels, people, strict=True))
            pools += [
                Pool(feature.name, home, levels, self._has_room(sizes[home], len(levels)))
                for home, levels in members.items()
                if len(levels) > 1
            ]
        return pools

    @property
    def hidden_cells(self) -> dict[tuple[str, ...], dict[str, list[str]]]:
        """For each intersection that is printed, the levels whose cells are not shown."""
        if self.plan.has_several_outcomes:
            return _hidden_in_any(self._each_outcome)
        by_crossing = {}
        for parts in self._crossings():
            masks = zip(parts, self.cohort.hidden(parts), strict=True)
            levels = {part.name: np.array(part.levels, object)[mask[:-1]] for part, mask in masks}
            if hidden := {name: list(names) for name, names in levels.items() if len(names)}:
                by_crossing[tuple(levels)] = hidden
        return by_crossing

    def _crossings(self) -> Iterator[list[Grouping]]:
        for parts in self.plan.intersections:
            yield [self.study.grouping(name, "include") for name in parts]
        columns = (feature.column for feature in self.plan.features)
        plain = [name for name in columns if name in self.compared_features]
        for pair in combinations((self.features[name] for name in plain), 2):
            names = {part.name for part in pair}
            is_declared = any(names <= set(feature.parents) for feature in self.features.values())
            if names in self.cohort.to_print.pairs and not is_declared:
                yield list(pair)

    def _has_room(self, people: float, levels: int) -> bool:
        return bool(pooling.has_room(people, levels, self.cohort.min_cell))

    def _answers_on(self, score: str) -> Answers:
        answers = super()._answers_on(score)
        answers.record |= {
            "plan": self.shared_plan.model_dump(mode="json"),
            "min_cell": self.cohort.min_cell,
            "pooled": [pool.statement for pool in self.pools],
        }
        return answers


class _SharedRows(Rows):
    """The analyst's rows, as if the file never had those that were left out a few at a time."""

    def __init__(self, rows: Rows, plan: Plan, person: str | None) -> None:
        self.plan, self.fingerprint = rows.plan, rows.fingerprint
        self.tuning, self.audited = rows.tuning, rows.audited
        self.table, self.frame, self.excluded = rows.table, rows.frame, rows.excluded
        self.uncounted = [
            reason
            for reason, places in rows.excluded.items()
            if 0 < _people(rows.frame, places, plan.count, person) < plan.min_cell
        ]
        self.notes = list(shared_notes(rows.notes))
        self.step_notes = list(shared_notes(rows.step_notes))
        if self.uncounted:
            self._forget_uncounted()
        self.notes += [
            Note.without_counts(
                f"Fewer than {plan.min_cell:,} people were left out because {reason}. To protect "
                "them, they are in no count here, not even among the rows read."
            )
            for reason in self.uncounted
        ]

    def numbers(self, rows: Array) -> str:
        return ""

    @property
    def uncounted_tuning(self) -> str:
        """`tuning_description` with no number."""
        return self._describe_tuning(self.tuning.people.noun)

    def _forget_uncounted(self) -> None:
        table, kept, remaining = self.table, np.ones(len(self.frame), bool), {}
        for reason, places in self.excluded.items():
            # Each other model has a row for everybody, which would give the total back.
            if reason in self.uncounted or reason.cause is Cause.OTHER_MODEL:
                kept[places] = False
            else:
                remaining[reason] = places
        self.table = replace(table, frame=table.frame[kept], row_numbers=table.row_numbers[kept])
        self.frame, renumbered = self.frame[kept], np.cumsum(kept) - 1
        self.excluded = {reason: renumbered[places] for reason, places in remaining.items()}


def _people(frame: pd.DataFrame, rows: Array, count: str | None, person: str | None) -> float:
    """The people in rows that were left out, whose cells may be faulty. A row with no ID is one."""
    counts = np.ones(len(rows))
    if count is not None:
        counts = pd.to_numeric(frame[count].iloc[rows], errors="coerce").fillna(1).to_numpy()
    if person is None:
        return float(counts.sum())
    ids = column(frame, person).iloc[rows]
    is_blank = blank_ids(ids)
    return float(ids[~is_blank & (counts > 0)].nunique() + counts[is_blank].sum())


def _pooled_cohort(audit: Workspace) -> PooledCohort:
    """One of several pairs is pooled along with the others."""
    plan, whole = audit.plan, cast(Workspace, audit._paired or audit)
    cohort, person = whole.study.cohort, person_column(audit.study)
    printed, outcomes = to_print(audit.conclusion.judged, audit.study), [audit.study.cohort.outcome]
    if whole.plan.has_several_outcomes:
        printed = printed.joined(_to_print_of_all(whole))
        outcomes = [whole.plan.outcome_of(score) for score in whole.plan.scores]
    settings = Settings(plan.min_cell, _divisions(plan), person, printed)
    known = _POOLED.get(whole.rows)
    if known is None or known[0] != (settings, outcomes):
        _check_whole(
            [PooledCohort(cohort.against(it), plan.min_cell, (), person) for it in outcomes]
        )
        pooled = (
            pooled_for_each(cohort, settings, outcomes)
            if outcomes[1:]
            else PooledCohort(cohort, *settings)
        )
        known = _POOLED[whole.rows] = (settings, outcomes), pooled
    return cast(PooledCohort, known[1].against(audit.study.cohort.outcome))


@cached
def _to_print_of_all(audit: Workspace) -> ToPrint:
    each = (to_print(it.judged, audit.study) for it in audit.conclusions.values())
    return reduce(ToPrint.joined, each)


def _pools_of_all(audits: Sequence[SharedAudit]) -> list[Pool]:
    each = [(pool, audit.plan.score.column) for audit in audits for pool in audit.pools]
    pools: list[Pool] = []
    for pool, _ in each:
        scores = tuple(score for other, score in each if other == pool)
        pools.append(pool._replace(scores=scores if len(scores) < len(audits) else ()))
    return [pool for place, pool in enumerate(pools) if pool not in pools[:place]]


def _hidden_in_any(audits: Sequence[SharedAudit]) -> dict[tuple[str, ...], dict[str, list[str]]]:
    by_crossing: dict[tuple[str, ...], dict[str, list[str]]] = {}
    for parts, hidden in chain(*(audit.hidden_cells.items() for audit in audits)):
        for name, levels in hidden.items():
            known = by_crossing.setdefault(parts, {}).setdefault(name, [])
            known += [level for level in levels if level not in known]
    return by_crossing


def _divisions(plan: Plan) -> list[GroupingSpec]:
    """Of the features, and of the parts of intersections."""
    divisions = (part for name in plan.every_feature for part in _plain(plan.grouping_spec(name)))
    return list(dict.fromkeys(divisions))


def _plain(division: GroupingSpec | IntersectionSpec) -> list[GroupingSpec]:
    if isinstance(division, GroupingSpec):
        return [division]
    return [plain for part in division.parts for plain in _plain(part)]


def _check_whole(cohorts: Sequence[PooledCohort]) -> None:
    """`cohorts` are the same rows against each outcome."""
    few = [
        it
        for it in cohorts
        if not pooling.passes(it.counts_by_code(it.overall.codes, 1), it.min_cell).all()
    ]
    if not few:
        return
    of, remedy = "", "Audit more rows"
    if len(few) < len(cohorts):
        names = dict.fromkeys(it.outcome.column for it in few if it.outcome)
        of = f" of {listed(names, most=MAX_NAMED)}"
        remedy = "Leave the scores of such rare outcomes out of the audit, audit more rows"
    raise TooFewToShare(
        f"All rows together have fewer than {few[0].min_cell:,} people, cases or non-cases{of}, so "
        f"no figure can be shared without giving a small count away. {remedy}, or lower the "
        f"smallest count that may be shown (0 turns protection off). {person_note(few[0])}".strip()
    )


def person_note(cohort: PooledCohort) -> str:
    """How clusters were counted, if as people."""
    if cohort.person is None:
        return ""
    return (
        f"Rows that share {quoted(cohort.person)} count as one person. If it names a setting, such "
        "as a hospital, add it as a feature and mark it as context."
    )


def _without_tuning_counts(plan: Plan, rows: _SharedRows) -> Plan:
    """A count of the rows that tuned a threshold could differ by a few from those shown."""

    def shared(origin: Origin | None) -> Origin | None:
        if origin is None:
            return None
        if origin.fingerprint == rows.fingerprint and not rows.uncounted:
            return origin
        is_same = has_same_rows(origin, rows)
        return origin.but(rows=rows.uncounted_tuning if is_same else "other rows")

    for score in plan.scores:
        origins = {
            key: shared(getattr(score.threshold, key)) for key in ("origin", "levels_origin")
        }
        plan = plan.with_score(score.column, threshold=score.threshold.unvalidated_copy(**origins))
    return plan


def _without_counting_notes(table: Table) -> Table:
    """Such as how many rows a join matched, which gives the size of a blank level."""
    notes = list(shared_notes(table.notes))
    if len(notes) < len(table.notes):
        left_out = "Notes on reading the file that count or name rows are left out here."
        notes.append(Note.without_counts(left_out))
    parts = tuple((name, 0) for name, _ in table.parts)
    return replace(table, notes=tuple(notes), parts=parts, joined=table.joined and "Joined.")


def _wider_bars(
    bars: pd.DataFrame, cohort: PooledCohort, rows: Array, values: Array
) -> pd.DataFrame:
    """One level's histogram, with thin bars spread evenly over their neighbours."""
    outcomes = bars["outcome"].nunique()
    edges = bars["bin_lower"].to_numpy()[: len(bars) // outcomes]
    bar_of_row = np.searchsorted(edges[1:], values[rows], "right")
    counts = cohort.counts_by_code(bar_of_row, len(edges), rows)
    run = np.tile(pooling.runs(counts, cohort.min_cell), outcomes)
    spread = bars.groupby([bars["outcome"], run])[["count", "share"]].transform("mean")
    return bars.assign(count=spread["count"], share=spread["share"])


def _longer_steps(points: pd.DataFrame, cohort: PooledCohort, rows: Array) -> pd.DataFrame:
    """One level's curve, without the points that only a few people set apart. `rows` are ranked."""
    if len(points) < 2:
        return points
    mass = at(cohort.people.mass, rows)
    mass = np.ones(len(rows)) if mass is None else mass
    cuts = np.searchsorted(np.cumsum(mass) - mass / 2, points["tp"] + points["fp"])
    return points.iloc[np.unique(cohort.shown_cuts(rows, cuts))]
