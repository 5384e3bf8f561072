"""Which column of one model's rows plays which part."""

from collections.abc import Sequence
from functools import cached_property

import pandas as pd

from auditor.suggest import groups, outcomes, relations, words
from auditor.suggest import groups as counting
from auditor.suggest.outputs import (
    CLEAR_Z,
    MEASURED,
    Output,
    group_shares,
    may_be_call,
    outputs_among,
)
from auditor.suggest.profile import Column, profiled
from auditor.suggest.scoring import labels_of

MAX_SCORES = 4
MAX_ASKED = 12  # the possible groups that a question names
GRADED_AUROC = 0.7


class Roles:
    """Each part is given from the columns that the earlier ones leave."""

    def __init__(self, frame: pd.DataFrame, positive: Sequence[str] = ()) -> None:
        self.positive = positive
        columns = profiled(frame)
        self.lookalikes = counting.lookalikes(list(columns.values()))
        self.count = next((one.column for one in self.lookalikes if one.is_sure), None)
        if (counts := counting.counts_in(frame, self.count)) is not None:
            columns = profiled(frame, counts)
        for one in self.lookalikes:
            del columns[one.column]
        self.columns = [one for one in columns.values() if one.distinct > 1 or one.is_yes_or_blank]
        self.group_shares = group_shares(self.columns)
        self.columns = [one for one in self.columns if one not in self.group_shares]
        self._found = outputs_among(self.columns)
        # With nothing named as a score, any measurement may be one.
        self.is_unsure = all(one.merit == MEASURED for one in self._found)

    @cached_property
    def calls(self) -> dict[Column, Output]:
        """The columns that are a model's own prediction, each with that model."""
        return {
            column: output
            for output in reversed(self._found)
            for column in self.columns
            if column is output.label or (may_be_call(column) and output.cut(column))
        }

    @cached_property
    def verdicts(self) -> list[Column]:
        """Labels and decisions that are named as such, and that no score accounts for."""
        return [
            one
            for one in self._besides(*self.calls)
            if one.named(words.PREDICTION, words.SCORE)
            and not one.named(words.TRUTH)
            and (one.is_binary or (one.classes and labels_of(one.cells)))
            and not (one.is_demographic or one.is_bookkeeping)
        ]

    @cached_property
    def claims(self) -> list[outcomes.Claim]:
        calls = [*self.calls, *(one for one in self.verdicts if one.named(words.PREDICTION))]
        found = outcomes.claims(self._besides(*calls), self._found, calls, self.positive)
        return found if self._found or self.verdicts else []

    @property
    def outcome(self) -> Column | None:
        return self.claims[0].column if self.claims else None

    @cached_property
    def other_outcomes(self) -> dict[Column, Column]:
        """Scores that predict something else than the outcome, each with what it predicts."""
        if self.outcome is None:
            return {}
        scores = [one for output in self._found for one in output.columns]
        return outcomes.of_other_outcomes(scores, self.outcome, self._besides(*self.calls))

    @cached_property
    def outputs(self) -> list[Output]:
        foreign = {self.outcome, *self.other_outcomes}
        found = [one for one in self._found if foreign.isdisjoint(one.columns)]
        if not self.is_unsure:
            return found[:MAX_SCORES]
        if self.verdicts:
            return []
        if self.outcome is None or not self.outcome.is_binary:
            return found[:MAX_SCORES]
        truth = self.outcome.codes
        graded = [Output((one,)) for one in self._besides() if _may_be_grade(one)]
        ranked = {o: relations.ranking(o.numbers, truth).either_way() for o in (*found, *graded)}
        graded = [
            one
            for one in graded
            if GRADED_AUROC <= ranked[one].auroc < 1 and ranked[one].z >= CLEAR_Z
        ]
        return sorted([*found, *graded], key=lambda one: -ranked[one].auroc)[:MAX_SCORES]

    @cached_property
    def decision(self) -> Column | None:
        """What is audited where there is no score; and with no outcome, before any score."""
        verdicts = [one for one in self.verdicts if one is not self.outcome]
        if self.outputs:
            decisions = (one for one in verdicts if one.named(words.DECISION))
            return None if self.outcome else next(decisions, None)
        if verdicts:
            return max(verdicts, key=lambda one: one.named(words.PREDICTION))
        found = outcomes.claims(self._besides(self.outcome), [], [], ())
        return found[0].column if found else None

    @cached_property
    def repeated_id(self) -> groups.RepeatedId | None:
        return groups.repeated_id(self._unused)

    @property
    def cluster(self) -> Column | None:
        found = self.repeated_id
        return found.column if found and found.is_cluster else None

    @property
    def derived(self) -> dict[Column, list[str]]:
        """Columns that would otherwise be groups, each with the columns that it is made from."""
        return self._groups[1]

    @property
    def features(self) -> list[Column]:
        return self._groups[0]

    @property
    def possible_groups(self) -> list[Column]:
        """Those that could be features too, but for want of evidence or of room."""
        return self._groups[2]

    @cached_property
    def _groups(self) -> tuple[list[Column], dict[Column, list[str]], list[Column]]:
        free = [one for one in self._unused if one is not self.cluster and one.distinct > 1]
        calls = [*self.calls, *filter(None, [self.decision])]
        likely, features, derived = groups.likely_groups(free), list[Column](), {}
        asked: list[Column] = []
        marks = [one for one in free if one.named(words.MARKING) and one not in likely]
        for column in (*marks, *sorted(likely, key=lambda one: not groups.is_known(one))):
            if len(features) == groups.MAX_FEATURES or len(asked) >= MAX_ASKED:
                asked += [column] * (column in likely)
            elif source := groups.source_of(column, self.outcome, self.outputs, calls):
                derived[column] = source
            elif column in likely:
                (features if groups.is_known(column) else asked).append(column)
        return features, derived, asked

    @cached_property
    def _unused(self) -> list[Column]:
        scores = {one for output in self.outputs for one in output.columns}
        calls = [one for one, output in self.calls.items() if output in self.outputs]
        taken = {*scores, *calls, self.outcome, self.decision}
        taken |= {*self.other_outcomes, *self.other_outcomes.values()}
        return [one for one in self.columns if one not in taken]

    def _besides(self, *taken: Column | None) -> list[Column]:
        scores = [one for output in self._found for one in output.columns]
        return [one for one in self.columns if one not in {*taken, *scores}]


def _may_be_grade(column: Column) -> bool:
    """Whole points, such as a clinical scale's."""
    is_else = column.named(words.DEMOGRAPHIC, words.SETTING, words.CONTEXT, words.TIME)
    is_kept = is_else or column.is_identifier or column.is_bookkeeping
    return len(column.finite) > 3 and not (is_kept or column.is_fractional)
