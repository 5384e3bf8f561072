"""An audit's twin for sharing, in which small groups are pooled before anything is computed."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from auditor.analyses.distributions import OperatingPoints, ScoreDistribution
from auditor.analyses.question import Question
from auditor.analyses.study import Study
from auditor.arrays import Array
from auditor.audit.answers import Answers
from auditor.audit.history import Verdict
from auditor.audit.rows import Rows
from auditor.audit.withheld import Pool, Reconciled, reconciled
from auditor.audit.workspace import Workspace
from auditor.data import pooling
from auditor.data.cohort import Cohort
from auditor.data.grouping import Grouping
from auditor.data.levels import Crossing, Division
from auditor.data.pooled import PooledCohort, has_numbers
from auditor.design import Origin
from auditor.files import Table
from auditor.plan import Plan
from auditor.present.changes import TOO_FEW_TO_SHOW
from auditor.results import Findings

# The latest pooling of some rows, for as long as those are kept. It outlasts a change of threshold.
_POOLED: WeakKeyDictionary[Rows, tuple[object, PooledCohort]] = WeakKeyDictionary()


class TooFewToShare(ValueError):
    """Even all rows together have a small count."""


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
    """Its groups all come from a `PooledCohort`, and its file lacks the few rows left out."""

    def __init__(self, audit: Workspace) -> None:
        self.unpooled, self.cohort = audit, _pooled_cohort(audit)
        self._file, self._rows = audit._file, _SharedRows(audit.rows, audit.plan)
        self.shared_plan = _without_tuning_counts(audit.plan, self._rows)
        super().__init__(self._rows.table, self.shared_plan, audit._custom)
        self._study = Study(self.cohort, self.plan)
        if self._rows.uncounted or self.pools:
            self._table = self._rows.table = _without_numbered_notes(self.table)

    def with_plan(self, plan: Plan) -> Workspace:
        if plan == self.plan:
            return self
        return shareable(self.unpooled.with_plan(plan))

    def _findings(self) -> Findings:
        """Never better than the unpooled audit's."""
        return self.reconciled.findings

    def _changes(self) -> Verdict:
        """Likewise."""
        found = super()._changes()
        if found.status == "worse" or self.unpooled.changes.status != "worse":
            return found
        return replace(found, status="worse", headline=TOO_FEW_TO_SHOW)

    def ask(self, question: Question, score: str | None = None) -> pd.DataFrame:
        table = super().ask(question, score)
        for kind, coarsen in ((ScoreDistribution, _wider_bars), (OperatingPoints, _longer_steps)):
            if isinstance(question, kind) and len(table):
                levels = table.groupby("level", sort=False)
                return pd.concat(coarsen(own, self.cohort.least) for _, own in levels)
        return table

    @cached_property
    def reconciled(self) -> Reconciled:
        return reconciled(super()._findings(), self.judged, self.unpooled._findings(), self.pools)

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
            sizes = dict(zip(feature.levels, feature.sizes, strict=True))
            found += [
                Pool(feature.name, home, own, self._has_room(sizes[home], len(own)))
                for home, own in members.items()
                if own[1:]
            ]
        return found

    @property
    def hidden_cells(self) -> dict[tuple[str, ...], dict[str, list[str]]]:
        """For each intersection, declared or screened, the levels whose cells are not shown."""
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
        for pair in combinations(plain, 2) if self.plan.depth == 2 else ():
            if set(pair) not in map(set, self.plan.intersections):
                yield [self.features[name] for name in pair]

    def _has_room(self, people: int, levels: int) -> bool:
        return bool(pooling.has_room(people, levels, self.cohort.least))

    def _answers_on(self, score: str) -> Answers:
        answers = super()._answers_on(score)
        answers._record |= {
            "plan": self.shared_plan.model_dump(mode="json"),
            "min_cell": self.cohort.least,
            "pooled": [pool.statement for pool in self.pools],
        }
        return answers


class _SharedRows(Rows):
    """As if the file never had the rows that were left out a few at a time."""

    def __init__(self, rows: Rows, plan: Plan) -> None:
        vars(self).update(vars(rows), fingerprint=rows.fingerprint)
        least, table = plan.min_cell, rows.table
        self.uncounted = [
            why for why, some in rows.left_out.items() if 0 < _people(rows, some, plan) < least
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


def _people(rows: Rows, some: Array, plan: Plan) -> float:
    if plan.count is None:
        return len(some)
    return float(pd.to_numeric(rows.frame[plan.count].iloc[some], errors="coerce").fillna(1).sum())


def _pooled_cohort(audit: Workspace) -> PooledCohort:
    plan, cohort = audit.plan, audit.study.cohort
    _check_whole(cohort, plan.min_cell)
    key = plan.min_cell, _divisions(plan)
    known = _POOLED.get(audit.rows)
    if known is None or known[0] != key:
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


def _check_whole(cohort: Cohort, least: int) -> None:
    if not pooling.passes(np.append(cohort.people.total, cohort.classes(cohort.overall)), least):
        raise TooFewToShare(
            f"All rows together have fewer than {least:,} people, cases or non-cases, so no figure "
            "can be shared without giving a small count away. Audit more rows, or lower the "
            "smallest count that may be shown (--min-cell; 0 turns protection off)."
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


def _wider_bars(bars: pd.DataFrame, least: int) -> pd.DataFrame:
    """One level's histogram, with thin bars spread evenly over their neighbours."""
    counts = bars["count"].to_numpy().reshape(bars["outcome"].nunique(), -1)
    run = np.tile(pooling.runs(np.vstack([counts.sum(axis=0), counts[:2]]).T, least), len(counts))
    spread = bars.groupby([bars["outcome"], run])[["count", "share"]].transform("mean")
    return bars.assign(count=spread["count"], share=spread["share"])


def _longer_steps(points: pd.DataFrame, least: int) -> pd.DataFrame:
    """One level's curve, without the points that only a few people set apart."""
    starts = np.unique(pooling.runs(np.diff(points[["tp", "fp"]], axis=0), least))
    return points.iloc[[*starts, len(points) - 1]] if len(points) > 1 else points
