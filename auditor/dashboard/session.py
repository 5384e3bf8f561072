"""One visitor's data and plan. Nothing here is shared with another visitor."""

from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple

import streamlit as st

from auditor.api.workspace import Workspace
from auditor.core.plan import Plan
from auditor.core.plan_edits import with_columns_back
from auditor.dashboard.carrying import recalled
from auditor.dashboard.history import History, Setup, Step, describe_change
from auditor.dashboard.hosting import settings
from auditor.dashboard.sources import SAMPLES, Source, sample
from auditor.files import ReadOptions, Table
from auditor.files.load import AUTOMATIC

__all__ = ["SAMPLES", "Session", "Unread", "capped", "current"]

MOST_SHELVED = 10


class Unread(NamedTuple):
    """An upload that failed, and may yet be read with corrections."""

    source: Source
    reading: ReadOptions
    error: str


class Session:
    def __init__(self) -> None:
        self.uploads = 0  # a new key empties an uploader
        self.start_afresh()

    def start_afresh(self) -> None:
        source, plan = sample(next(iter(SAMPLES)))
        self.history = History((), Step(source, capped(plan)))
        self.audit = _workspace(source.read(AUTOMATIC), self.step.plan)
        self.unread: Unread | None = None
        self.messages: list[tuple[str, str]] = []  # shown once
        self.views: dict[str, Any] = {}  # what each page is looking at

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
        return bool(self.history.past or self.history.future or self.unread)

    def twin(self) -> "Session":
        """For a duplicated tab, which goes its own way from here."""
        twin = copy(self)
        twin.messages, twin.views = [], {}
        return twin

    def drop_caches(self) -> None:
        self.audit = _workspace(self.audit.table, self.plan)

    def adopt(self, plan: Plan) -> None:
        if plan == self.plan:
            return
        earlier = [one.plan for one in self.history.past if one.source is self.source]
        plan = recalled(plan, [*earlier, self.plan], self.audit.frame)
        self._name_replaced_thresholds(plan)
        action, is_own = (
            describe_change(self.plan, plan),
            self.step.is_own or not self.source.sample,
        )
        self.take(replace(self.step, plan=plan, action=action, is_own=is_own))

    def change(self, **changes: Any) -> None:
        self.adopt(self.plan.but(**changes))

    def confirm(self) -> None:
        if not self.confirmed:
            action = "confirming the columns"
            self.take(replace(self.step, action=action, confirmed=True, is_own=True))

    def open_sample(self, title: str) -> None:
        source, plan = sample(title)
        step = Step(source, capped(plan), "opening the sample", waiting=self.step.waiting)
        self.take(replace(step, shelf=self.setups()), source.read(AUTOMATIC))
        self.unread, self.views = None, {}

    def discard_unread(self) -> None:
        self.unread = None

    def discard_waiting(self) -> None:
        self.take(replace(self.step, action="discarding the plan", waiting=None))

    def take(self, step: Step, table: Table | None = None) -> None:
        """Every change comes through here, so every change can be undone."""
        audit = self._audit_of(step.plan, table or self.audit.table).with_edges()
        self.history, self.audit = self.history.then(replace(step, plan=audit.plan)), audit

    def undo(self) -> None:
        if self.unread:
            self.messages.append(("info", "Undid the upload that failed."))
            self.discard_unread()
        elif self.history.past:
            self.messages.append(("info", f"Undid {self.step.action}."))
            self._move_to(self.history.undone())

    def redo(self) -> None:
        if self.history.future:
            self._move_to(self.history.redone())
            self.messages.append(("info", f"Redid {self.step.action}."))

    def setups(self, *, noting_levels: bool = True) -> tuple[Setup, ...]:
        """The analyst's own settings for this file and for earlier ones, the latest first."""
        if not (self.step.is_own and self.plan.columns):
            return self.step.shelf
        is_settled = noting_levels and self.confirmed and not self.source.sample
        plan = self.whole(self.audit.lasting_plan() if is_settled else self.plan)
        return (Setup(plan, self.confirmed), *self.step.shelf)[:MOST_SHELVED]

    def whole(self, plan: Plan) -> Plan:
        """`plan`, with the settings that this file has no columns for."""
        return with_columns_back(plan, self.step.whole) if self.step.whole else plan

    def _move_to(self, history: History) -> None:
        step, table = history.now, self.audit.table
        if (step.source, step.plan.reading) != (self.source, self.plan.reading):
            table = step.source.read(step.plan.reading)
        self.history, self.audit, self.unread = history, self._audit_of(step.plan, table), None

    def _audit_of(self, plan: Plan, table: Table) -> Workspace:
        return self.audit.with_plan(plan) if table is self.audit.table else _workspace(table, plan)

    def _name_replaced_thresholds(self, plan: Plan) -> None:
        before = {score.column: score.threshold for score in self.plan.scores}
        for score in plan.scores:
            old, by = before.get(score.column), score.threshold.feature
            if old and old.levels and by not in (None, old.feature):
                words = (
                    f"Thresholds go by one feature at a time, so those by '{by}' have replaced "
                    f"those by '{old.feature}'. Undo brings them back."
                )
                self.messages.append(("warning", words))


def current() -> Session:
    if "session" not in st.session_state:
        st.session_state["session"] = Session()
    session: Session = st.session_state["session"]
    return session


def _workspace(table: Table, plan: Plan) -> Workspace:
    return Workspace(table, plan, settings().custom_metrics)


def capped(plan: Plan) -> Plan:
    return plan.but(resamples=plan.resamples and min(plan.resamples, settings().max_resamples))
