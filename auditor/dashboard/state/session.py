"""One visitor's data and plan. Nothing here is shared with another visitor."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import pandas as pd
import streamlit as st

from auditor.api.workspace import Workspace
from auditor.core.data.outcome import Outcome
from auditor.core.design import Feature, Scorer
from auditor.core.plan import Plan
from auditor.core.plan_edits import absent_columns, with_columns_back
from auditor.dashboard.server.hosting import cap_resamples, settings
from auditor.dashboard.state.sources import SAMPLES, Source, sample
from auditor.dashboard.state.undo import History, Setup, Step, describe_change
from auditor.files import ReadOptions, Table
from auditor.files.load import AUTOMATIC
from auditor.suggest.features import suggested_feature
from auditor.suggest.scores import suggested_score

MAX_EARLIER_SETUPS = 10


class FailedUpload(NamedTuple):
    """An upload that failed, and may yet be read with corrections."""

    source: Source
    reading: ReadOptions
    error: str


class Session:
    """The open table and plan as `audit`, with the undo history and each page's view state."""

    def __init__(self) -> None:
        self.uploads = 0  # a new key empties an uploader
        self.reset()

    def reset(self) -> None:
        source, plan = sample(next(iter(SAMPLES)))
        self.history = History((), Step(source, cap_resamples(plan)))
        self.audit = _workspace(source.read(AUTOMATIC), self.step.plan)
        self.failed_upload: FailedUpload | None = None
        self.messages: list[tuple[str, str]] = []  # severity and text, each shown once
        self.views: dict[str, Any] = {}  # choices of what to look at, and unfinished edits

    @property
    def step(self) -> Step:
        return self.history.now

    @property
    def plan(self) -> Plan:
        return self.audit.plan

    @property
    def source(self) -> Source:
        return self.step.source

    @property
    def confirmed(self) -> bool:
        return self.step.confirmed

    @property
    def has_work(self) -> bool:
        return bool(self.history.past or self.history.future or self.failed_upload)

    def duplicate(self) -> "Session":
        """For a duplicated tab, which goes its own way from here."""
        duplicate = copy(self)
        duplicate.messages, duplicate.views = [], {}
        return duplicate

    def drop_caches(self) -> None:
        self.audit = _workspace(self.audit.table, self.plan)

    def adopt(self, plan: Plan) -> None:
        """Makes `plan` the current one, as a step that can be undone."""
        if plan == self.plan:
            return
        earlier = [step.plan for step in self.history.past if step.source is self.source]
        plan = _with_earlier_settings(plan, [*earlier, self.plan], self.audit.frame)
        self._warn_of_replaced_thresholds(plan)
        action = describe_change(self.plan, plan)
        is_user_plan = self.step.is_user_plan or not self.source.sample
        self.record(replace(self.step, plan=plan, action=action, is_user_plan=is_user_plan))

    def change(self, **changes: Any) -> None:
        self.adopt(self.plan.but(**changes))

    def confirm(self) -> None:
        if not self.confirmed:
            action = "confirming the columns"
            self.record(replace(self.step, action=action, confirmed=True, is_user_plan=True))

    def open_sample(self, title: str) -> None:
        source, plan = sample(title)
        step = Step(
            source, cap_resamples(plan), "opening the sample", pending_plan=self.step.pending_plan
        )
        self.record(replace(step, earlier_setups=self.setups()), source.read(AUTOMATIC))
        self.failed_upload, self.views = None, {}

    def discard_failed_upload(self) -> None:
        self.failed_upload = None

    def discard_pending_plan(self) -> None:
        self.record(replace(self.step, action="discarding the plan", pending_plan=None))

    def record(self, step: Step, table: Table | None = None) -> None:
        """Every change comes through here, so every change can be undone."""
        audit = self._audit_of(step.plan, table or self.audit.table).with_edges()
        self.history, self.audit = self.history.then(replace(step, plan=audit.plan)), audit

    def undo(self) -> None:
        if self.failed_upload:
            self.messages.append(("info", "Undid the upload that failed."))
            self.discard_failed_upload()
        elif self.history.past:
            self.messages.append(("info", f"Undid {self.step.action}."))
            self._restore(self.history.undone())

    def redo(self) -> None:
        if self.history.future:
            self._restore(self.history.redone())
            self.messages.append(("info", f"Redid {self.step.action}."))

    def setups(self, *, noting_levels: bool = True) -> tuple[Setup, ...]:
        """The analyst's own settings for this file and for earlier ones, the latest first.

        With `noting_levels`, the current ones record this file's levels, to compare with the next.
        """
        if not (self.step.is_user_plan and self.plan.columns):
            return self.step.earlier_setups
        is_settled = noting_levels and self.confirmed and not self.source.sample
        plan = self.with_absent_columns(self.audit.lasting_plan() if is_settled else self.plan)
        return (Setup(plan, self.confirmed), *self.step.earlier_setups)[:MAX_EARLIER_SETUPS]

    def with_absent_columns(self, plan: Plan) -> Plan:
        """`plan`, with the settings that this file has no columns for."""
        return with_columns_back(plan, self.step.full_plan) if self.step.full_plan else plan

    def _restore(self, history: History) -> None:
        step, table = history.now, self.audit.table
        if (step.source, step.plan.reading) != (self.source, self.plan.reading):
            table = step.source.read(step.plan.reading)
        self.history, self.audit, self.failed_upload = (
            history,
            self._audit_of(step.plan, table),
            None,
        )

    def _audit_of(self, plan: Plan, table: Table) -> Workspace:
        return self.audit.with_plan(plan) if table is self.audit.table else _workspace(table, plan)

    def _warn_of_replaced_thresholds(self, plan: Plan) -> None:
        before = {score.column: score.threshold for score in self.plan.scores}
        for score in plan.scores:
            old, by = before.get(score.column), score.threshold.feature
            if old and old.levels and by not in (None, old.feature):
                message = (
                    f"Thresholds go by one feature at a time, so those by '{by}' have replaced "
                    f"those by '{old.feature}'. Undo brings them back."
                )
                self.messages.append(("warning", message))


Role = TypeVar("Role", Outcome, Scorer, Feature)


def current() -> Session:
    """The session of the visitor whose page is running."""
    if "session" not in st.session_state:
        st.session_state["session"] = Session()
    session: Session = st.session_state["session"]
    return session


def _workspace(table: Table, plan: Plan) -> Workspace:
    return Workspace(table, plan, settings().custom_metrics)


def _with_earlier_settings(plan: Plan, earlier: Sequence[Plan], frame: pd.DataFrame) -> Plan:
    """A column that is given a role again gets the settings that it last had in that role."""

    def recall(roles: Callable[[Plan], Sequence[Role]], default: Callable[..., Role]) -> list[Role]:
        last = {role.column: role for old in earlier for role in roles(old)}
        returned = last.keys() & set(frame) - {role.column for role in roles(earlier[-1])}
        return [
            last[role.column]
            if role.column in returned and role == default(frame[role.column])
            else role
            for role in roles(plan)
        ]

    outcomes = recall(
        lambda plan: [plan.outcome] if plan.outcome else [],
        lambda values: Outcome(column=values.name),
    )
    restored = plan.but(
        outcome=next(iter(outcomes), None),
        scores=recall(lambda plan: plan.scores, suggested_score),
        features=recall(lambda plan: plan.features, suggested_feature),
    )
    # Thresholds may be by an intersection that has gone since.
    return plan if absent_columns(restored, frame) else restored
