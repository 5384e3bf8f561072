"""An audit's twin for sharing, which measures pooled groups and judges nothing again."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from auditor.adjustment.strata import checked_columns
from auditor.api.conclusion import stamped
from auditor.api.workspace import Workspace
from auditor.arrays import Array
from auditor.core.data.columns import blank_ids, column
from auditor.core.data.grouping import Grouping
from auditor.core.data.levels import Crossing, Division
from auditor.core.data.people import at
from auditor.core.design import Origin
from auditor.core.plan import Plan
from auditor.core.question import Question
from auditor.core.rows import Rows
from auditor.core.study import Study
from auditor.disclosure import pooling
from auditor.disclosure import pooling as persons
from auditor.disclosure.changes import SharedChanges, shared_changes
from auditor.disclosure.detail import Door, wanted
from auditor.disclosure.findings import Shared
from auditor.disclosure.pooled_cohort import PooledCohort, Wanted, has_numbers
from auditor.evaluation.answers import Answers
from auditor.evaluation.cautions import cautions
from auditor.evaluation.thresholds import OperatingPoints, ScoreDistribution
from auditor.files import Table
from auditor.findings.metric_gaps import Gaps
from auditor.findings.result import Findings
from auditor.metrics import AuditorMetric
from auditor.mitigation.result import Options, options_of
from auditor.monitoring.periods import periods_of
from auditor.monitoring.result import Verdict
from auditor.slices.result import Slices
from auditor.text import listed, quoted

MAX_NAMED = 40  # members of one pool
# The latest pooling of some rows, for as long as those are kept.
_POOLED: WeakKeyDictionary[Rows, tuple[object, PooledCohort]] = WeakKeyDictionary()


class TooFewToShare(ValueError):
    """Even all rows together have a small count."""


class Pool(NamedTuple):
    feature: str
    level: str
    members: list[str]
    may_be_named: bool  # if not, their number would give their sizes

    def names(self, most: int = MAX_NAMED) -> str:
        return listed(self.members, most=most) if self.may_be_named else "all its levels"

    @property
    def statement(self) -> str:
        return f"In {quoted(self.feature)}, {quoted(self.level)} holds {self.names()}."


def shareable(audit: Workspace) -> Workspace:
    """The audit as it may be handed over. A limit of 1 protects no more than one of 0."""
    return audit if isinstance(audit, Twin) or audit.plan.min_cell <= 1 else Twin(audit)


def unpooled(audit: Workspace) -> Workspace:
    """The analyst's own audit, for its verdicts. Its numbers must not be shared."""
    return audit.unpooled if isinstance(audit, Twin) else audit


def shared_plan(audit: Workspace) -> Plan:
    """The plan to print, which gives the same report again."""
    return audit.shared_plan if isinstance(audit, Twin) else audit.plan


class Twin(Workspace):
    """Its groups all come from a `PooledCohort`, and its file lacks the few rows left out.

    Its verdicts are those of the `unpooled` audit, less the names and figures that it withholds.
    """

    def __init__(self, audit: Workspace) -> None:
        self.unpooled = audit
        self.cohort = _pooled_cohort(audit, wanted(audit.conclusion.judged, audit.study))
        self._file, self._rows = (
            audit._file,
            _SharedRows(audit.rows, audit.plan, self.cohort.person),
        )
        self.shared_plan = _without_tuning_counts(audit.plan, self._rows)
        super().__init__(self._rows.table, self.shared_plan, audit._custom)
        self._study = Study(self.cohort, self.plan)
        if self._rows.uncounted or self.pools:
            self._table = self._rows.table = _without_numbered_notes(self.table)

    def with_plan(self, plan: Plan) -> Workspace:
        if plan == self.plan:
            return self
        return shareable(self.unpooled.with_plan(plan))

    def findings(self) -> Findings:
        return self._shared_findings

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

    def options(self, rank: int | None = None) -> Options:
        """The analyst's own. A concern whose figures are withheld keeps only its summary."""
        whole, judgement = self.unpooled, self._judgement
        tuning = None if self.plan.tune_on is None else whole.rows.tuning
        found = options_of(
            whole.answers, judgement, self.plan.scores, rank, tuning, whole.conclusion.judged
        )
        found = self._shared.options(found, self._answers.table)
        return replace(found, metadata=self._answers.metadata(judgement))

    def discover(self) -> Slices:
        """Those that may be shown, with the ranks that they have on the screen."""
        if self.plan.period and not self._has_periods:  # so no period can be subtracted from one
            return self.with_plan(self.plan.but(period=None)).discover()
        found, whole = super().discover(), self.unpooled.discover()
        table = whole.table[whole.table["group"].isin(found.table["group"])]
        slices = {rank: whole.slices[rank] for rank in table["rank"]}
        return replace(found, table=table.reset_index(drop=True), slices=slices)

    def _changes(self) -> Verdict:
        return self.shared_changes.verdict

    @cached_property
    def shared_changes(self) -> SharedChanges:
        return shared_changes(self.unpooled, self.study, self._answers.table, self._terms)

    @property
    def _has_periods(self) -> bool:
        try:
            periods_of(self.study)
        except ValueError:
            return False
        return True

    @cached_property
    def _shared(self) -> Shared:
        whole = self.unpooled.conclusion
        return Shared(
            whole, Door(self.unpooled.study, self.cohort, whole.setting).marked(whole.judged)
        )

    @cached_property
    def _shared_findings(self) -> Findings:
        whole, adjust_for = self.unpooled, checked_columns(self.plan.adjust_for)
        found = self._shared.findings(adjust_for, whole.ask, self._answers.table)
        found = replace(found, cautions=list(cautions(self.study)))
        found = stamped(self._answers, found, self._judgement, adjust_for)
        alerts = whole.findings().headline.removeprefix(whole.conclusion.findings.headline)
        return replace(found, headline=found.headline + alerts)

    def ask(self, question: Question, score: str | None = None) -> pd.DataFrame:
        if isinstance(question, Gaps):  # a verdict, whose figures are not for sharing
            return self.unpooled.ask(question, score)[["feature", "level", "metric", "side"]]
        table = super().ask(question, score)
        if not (isinstance(question, ScoreDistribution | OperatingPoints) and len(table)):
            return table
        scores = self.study.but(audited_score=score or self.plan.score.column).score
        grouping = self.study.grouping(question.feature, "include")

        def coarser(own: pd.DataFrame) -> pd.DataFrame:
            level = grouping.levels.index(own["level"].iloc[0])
            if isinstance(question, OperatingPoints):
                ranked = self.cohort.ranked(scores, grouping)
                return _longer_steps(own, self.cohort, ranked.rows[ranked.span(level)])
            values = scores.risk if question.as_risk else scores.bounded
            return _wider_bars(own, self.cohort, np.flatnonzero(grouping.codes == level), values)

        return pd.concat(coarser(own) for _, own in table.groupby("level", sort=False))

    @property
    def uncounted(self) -> list[str]:
        """Why rows were left out that are too few to count."""
        return self._rows.uncounted  # type: ignore[attr-defined, no-any-return]

    @cached_property
    def pools(self) -> list[Pool]:
        found = []
        for feature in map(self.cohort.grouping, _divisions(self.plan)):
            members: dict[str, list[str]] = {}
            for level, home in getattr(feature, "homes", {}).items():
                members.setdefault(home, []).append(level)
            people = self.cohort.tallied(feature.codes, len(feature))[:, 0]
            sizes = dict(zip(feature.levels, people, strict=True))
            found += [
                Pool(feature.name, home, own, self._has_room(sizes[home], len(own)))
                for home, own in members.items()
                if own[1:]
            ]
        return found

    @property
    def hidden_cells(self) -> dict[tuple[str, ...], dict[str, list[str]]]:
        """For each intersection that is printed, the levels whose cells are not shown."""
        found = {}
        for parts in self._crossings():
            masks = zip(parts, self.cohort.hidden(parts), strict=True)
            levels = {one.name: np.array(one.levels, object)[mask[:-1]] for one, mask in masks}
            if hidden := {name: list(own) for name, own in levels.items() if len(own)}:
                found[tuple(levels)] = hidden
        return found

    def _crossings(self) -> Iterator[list[Grouping]]:
        for parts in self.plan.intersections:
            yield [self.study.grouping(name, "include") for name in parts]
        plain = [one.column for one in self.plan.features if one.column in self.compared_features]
        for pair in combinations((self.features[name] for name in plain), 2):
            names = {one.name for one in pair}
            is_declared = any(names <= set(one.parents) for one in self.features.values())
            if names in self.cohort.wanted.pairs and not is_declared:
                yield list(pair)

    def _has_room(self, people: float, levels: int) -> bool:
        return bool(pooling.has_room(people, levels, self.cohort.least))

    def _answers_on(self, score: str) -> Answers:
        answers = super()._answers_on(score)
        answers.record |= {
            "plan": self.shared_plan.model_dump(mode="json"),
            "min_cell": self.cohort.least,
            "pooled": [pool.statement for pool in self.pools],
        }
        return answers


class _SharedRows(Rows):
    """As if the file never had the rows that were left out a few at a time."""

    def __init__(self, rows: Rows, plan: Plan, person: str | None) -> None:
        vars(self).update(vars(rows), fingerprint=rows.fingerprint)
        least, table = plan.min_cell, rows.table
        self.uncounted = [
            why
            for why, some in rows.left_out.items()
            if 0 < _people(rows.frame, some, plan.count, person) < least
        ]
        self.notes = [note for note in rows.notes if "not independent" not in note] + [
            re.sub(r"^[\d,]+ values?", "Some values", note)
            for note in rows.notes
            if "not independent" in note
        ]
        if not self.uncounted:
            return
        # Each other model has a row for everybody, which would give the total back.
        gone = [why for why in rows.left_out if why in self.uncounted or "another model's" in why]
        kept = np.ones(len(table.frame), bool)
        kept[np.concatenate([rows.left_out[why] for why in gone])] = False
        self.table = replace(table, frame=table.frame[kept], row_numbers=table.row_numbers[kept])
        self.frame, places = rows.frame[kept], np.cumsum(kept) - 1
        self.left_out = {
            why: places[some] for why, some in rows.left_out.items() if why not in gone
        }
        self.notes += [
            f"Fewer than {least:,} people were left out because {why}. To protect them, they are "
            "in no count here, not even among the rows read."
            for why in self.uncounted
        ]

    def numbers(self, rows: Array) -> str:
        return ""


def _people(frame: pd.DataFrame, rows: Array, count: str | None, person: str | None) -> float:
    """Among rows that were left out, and so may have faulty cells. A row with no ID is a person."""
    counts = np.ones(len(rows))
    if count is not None:
        counts = pd.to_numeric(frame[count].iloc[rows], errors="coerce").fillna(1).to_numpy()
    if person is None:
        return float(counts.sum())
    ids = column(frame, person).iloc[rows]
    is_blank = blank_ids(ids)
    return float(ids[~is_blank & (counts > 0)].nunique() + counts[is_blank].sum())


def _person(study: Study) -> str | None:
    """The cluster column, unless it is mapped as context or its clusters are plainly settings."""
    cohort, design, name = study.cohort, study.design, study.design.inference.cluster
    if name is None or any(one.column == name and one.context for one in design.features):
        return None
    protected = [one for one in design.features if not one.context and one.column != name]
    features = [study.features[one.column] for one in protected]
    return (
        None
        if persons.are_settings(cohort.clusters(name), cohort.people.counts, features)
        else name
    )


def _pooled_cohort(audit: Workspace, printed: Wanted) -> PooledCohort:
    plan, cohort = audit.plan, audit.study.cohort
    key = plan.min_cell, _divisions(plan), _person(audit.study), printed
    known = _POOLED.get(audit.rows)
    if known is None or known[0] != key:
        _check_whole(PooledCohort(cohort, plan.min_cell, (), key[2]))
        known = _POOLED[audit.rows] = key, PooledCohort(cohort, *key)
    return known[1]


def _divisions(plan: Plan) -> list[Division]:
    """Of the features, and of the parts of intersections."""
    every = (one for name in plan.every_feature for one in _plain(plan.division(name)))
    return list(dict.fromkeys(every))


def _plain(division: Division | Crossing) -> list[Division]:
    if isinstance(division, Division):
        return [division]
    return [one for part in division.parts for one in _plain(part)]


def _check_whole(cohort: PooledCohort) -> None:
    if not pooling.passes(cohort.tallied(cohort.overall.codes, 1), cohort.least).all():
        raise TooFewToShare(
            f"All rows together have fewer than {cohort.least:,} people, cases or non-cases, so no "
            "figure can be shared without giving a small count away. Audit more rows, or lower the "
            "smallest count that may be shown (0 turns protection off). "
            f"{one_person(cohort)}".strip()
        )


def one_person(cohort: PooledCohort) -> str:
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
        if origin is None or (origin.fingerprint == rows.fingerprint and not rows.uncounted):
            return origin
        return origin.but(
            rows=re.sub(r"[\d,]+ (?=(rows?|people|person)\b)", "", origin.rows, count=1)
        )

    for score in plan.scores:
        origins = {
            key: shared(getattr(score.threshold, key)) for key in ("origin", "levels_origin")
        }
        plan = plan.with_score(score.column, threshold=score.threshold.replacing(**origins))
    return plan


def _without_numbered_notes(table: Table) -> Table:
    """Such as how many rows a join matched, which gives the size of a blank level."""
    notes = [note for note in table.notes if not has_numbers(note)]
    if len(notes) < len(table.notes):
        notes.append("Notes on reading the file that count or name rows are left out here.")
    parts = tuple((name, 0) for name, _ in table.parts)
    return replace(table, notes=tuple(notes), parts=parts, joined=table.joined and "Joined.")


def _wider_bars(
    bars: pd.DataFrame, cohort: PooledCohort, rows: Array, values: Array
) -> pd.DataFrame:
    """One level's histogram, with thin bars spread evenly over their neighbours."""
    outcomes = bars["outcome"].nunique()
    edges = bars["bin_lower"].to_numpy()[: len(bars) // outcomes]
    counts = cohort.tallied(np.searchsorted(edges[1:], values[rows], "right"), len(edges), rows)
    run = np.tile(pooling.runs(counts, cohort.least), outcomes)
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
