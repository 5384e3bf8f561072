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
from auditor.data import persons, pooling
from auditor.data.columns import blank_ids
from auditor.data.grouping import Grouping
from auditor.data.levels import Crossing, Division
from auditor.data.people import at
from auditor.data.pooled import PooledCohort, has_numbers
from auditor.design import Origin
from auditor.files import Table
from auditor.plan import Plan
from auditor.present.changes import TOO_FEW_TO_SHOW
from auditor.results import Findings
from auditor.text import quoted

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
            sizes = dict(
                zip(
                    feature.levels,
                    self.cohort.tallied(feature.codes, len(feature))[:, 0],
                    strict=True,
                )
            )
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

    def _has_room(self, people: float, levels: int) -> bool:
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
    ids = frame[person].iloc[rows]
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


def _pooled_cohort(audit: Workspace) -> PooledCohort:
    plan, cohort = audit.plan, audit.study.cohort
    key = plan.min_cell, _divisions(plan), _person(audit.study)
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
            "smallest count that may be shown (--min-cell; 0 turns protection off). "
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
