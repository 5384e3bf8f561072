"""Which of an analyst's settings go with a table, when the file or its columns change."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeVar

import pandas as pd

from auditor.core.data.outcome import Outcome
from auditor.core.design import Feature, Scorer
from auditor.core.plan import Plan
from auditor.core.plan_edits import absent_columns, lost_with
from auditor.dashboard.history import Setup
from auditor.files import ReadOptions, Table
from auditor.suggest.groups import suggested_feature
from auditor.suggest.scoring import suggested_score

Reader = Callable[[ReadOptions], Table]
Role = TypeVar("Role", Outcome, Scorer, Feature)


class Trial(NamedTuple):
    """Some settings, and the table that they would be run on."""

    setup: Setup
    reading: ReadOptions
    table: Table
    lost_sheet: str | None = None  # the plan's, if another of several had to be read

    @property
    def found(self) -> int:
        return len(self.setup.plan.columns) - len(absent_columns(self.setup.plan, self.table.frame))

    @property
    def fits(self) -> bool:
        return fits(self.setup.plan, self.table.frame)


def fits(plan: Plan, frame: pd.DataFrame) -> bool:
    """Whether it is still the same audit without the columns that `frame` lacks."""
    absent = lost_with(plan, absent_columns(plan, frame))
    needs = [plan.columns, [one.column for one in plan.scores]]
    needs += [[plan.outcome.column]] if plan.outcome else []
    return not any(names and absent.issuperset(names) for names in needs)


def tried(setup: Setup, read: Reader, otherwise: ReadOptions) -> Trial:
    """The file as the plan reads it, unless that fails or gives none of the plan's columns."""
    stated = {name: value for name, value in setup.plan.reading if value is not None}
    reading = otherwise.model_copy(update=stated)
    with suppress(ValueError):
        trial = Trial(setup, reading, read(reading))
        if trial.found or not setup.plan.columns:
            return trial
    table = read(otherwise)
    is_lost = len(table.sheets) > 1 and table.options.sheet != reading.sheet
    return Trial(setup, otherwise, table, reading.sheet if is_lost else None)


def recalled(plan: Plan, earlier: Sequence[Plan], frame: pd.DataFrame) -> Plan:
    """A column that is given a role again gets the settings that it last had in that role."""

    def recall(parts: Callable[[Plan], Sequence[Role]], first: Callable[..., Role]) -> list[Role]:
        last = {one.column: one for old in earlier for one in parts(old)}
        back = last.keys() & set(frame) - {one.column for one in parts(earlier[-1])}
        return [
            last[one.column] if one.column in back and one == first(frame[one.column]) else one
            for one in parts(plan)
        ]

    outcomes = recall(
        lambda of: [of.outcome] if of.outcome else [], lambda values: Outcome(column=values.name)
    )
    restored = plan.but(
        outcome=next(iter(outcomes), None),
        scores=recall(lambda of: of.scores, suggested_score),
        features=recall(lambda of: of.features, suggested_feature),
    )
    # Thresholds may be by an intersection that has gone since.
    return plan if absent_columns(restored, frame) else restored
