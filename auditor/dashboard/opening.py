"""Opening a file or a plan, and fitting the one to the other without losing a setting."""

from contextlib import suppress
from dataclasses import replace
from functools import cache

from auditor.core.plan import Plan
from auditor.core.plan_edits import absent_columns, without_columns
from auditor.dashboard.carrying import Trial, fits, tried
from auditor.dashboard.history import Setup, Step
from auditor.dashboard.hosting import settings
from auditor.dashboard.session import Session, Unread, capped
from auditor.dashboard.sources import Source
from auditor.files import ReadOptions, Table
from auditor.files.load import AUTOMATIC
from auditor.metrics.catalogue import is_known
from auditor.suggest.propose import suggested_plan
from auditor.text import listed


def open_upload(session: Session, name: str, content: bytes) -> None:
    """Data or, if it is one, a saved plan."""
    try:
        Plan.from_json(content)
    except ValueError:
        return open_file(session, Source.uploaded(name, content))
    return open_plan(session, content)


def open_file(session: Session, source: Source, reading: ReadOptions | None = None) -> None:
    """A new file that cannot be read waits for corrections, and every page says so."""
    try:
        switch_to(session, source, reading)
    except ValueError as error:
        if source is session.source:
            raise
        session.unread = Unread(source, reading or AUTOMATIC, str(error))


def switch_to(session: Session, source: Source, reading: ReadOptions | None = None) -> None:
    """Carry over the settings that fit the file, else suggest some. A failure changes nothing.

    Without a `reading`, the file is read as those settings say.
    """
    is_correction, read = source is session.source, cache(source.read)
    is_same_data = is_correction and (reading or AUTOMATIC).sheet == session.plan.reading.sheet
    waiting = [Setup(session.step.waiting)] if session.step.waiting else []
    setups = session.setups(noting_levels=not is_same_data)
    trials: list[Trial] = []
    for one in (*waiting, *setups):
        if reading:
            trials.append(Trial(one, reading, read(reading)))
            continue
        with suppress(ValueError):  # other settings may know how to read it
            trials.append(tried(one, read, AUTOMATIC))
    # If none fits, columns may only be renamed, and are then in the sheet that was chosen.
    reading = trials[0].reading if trials else reading or AUTOMATIC
    table = read(reading)
    session.unread = None
    action = "the change to how the file is read" if is_correction else "opening the file"
    if source.content is session.source.content and not is_correction:
        action = "the change to the files"
    best = _best(session, trials)
    shelf = tuple(one for one in setups if not best or one is not best.setup)
    step = Step(source, session.plan, action, shelf=shelf, waiting=session.step.waiting)
    if best is None:
        plan = capped(suggested_plan(table.frame)).but(reading=reading)
        session.take(replace(step, plan=plan, confirmed=False), table)
        session.views = {}
        return
    if best.setup in waiting:
        step, words = replace(step, waiting=None), "The plan is loaded for this file."
    elif best.setup in session.step.shelf:
        words = "Your earlier settings are back, since this file has their columns."
    else:
        words = "Your settings were kept for this file."
    session.messages.append(("info", words))
    _put_in_force(session, best, step)
    if session.plan.outcome is None and (outcome := suggested_plan(table.frame).outcome):
        words = f"Your settings have no outcome, but '{outcome.column}' looks like one."
        session.messages.append(("warning", f"{words} See Columns, below."))


def suggest_afresh(session: Session, plan: Plan) -> None:
    """Put a proposal in place of the settings."""
    plan = capped(plan).but(reading=session.plan.reading)
    step = replace(session.step, plan=plan, action="the fresh suggestion", whole=None)
    session.take(replace(step, confirmed=False, is_own=True, shelf=session.setups()))


def open_plan(session: Session, text: bytes) -> None:
    """A plan that does not fit the open file waits for one that it does."""
    plan, most = Plan.from_json(text), settings().max_resamples
    own = [*settings().custom_metrics, *plan.typed_metrics]
    if unknown := [name for name in plan.metrics if not is_known(name, own)]:
        session.messages.append(
            ("warning", f"These metrics are not available here: {listed(unknown)}.")
        )
    if capped(plan) != plan:
        session.messages.append(("warning", f"This server allows {most:,} resamples."))
    plan = capped(plan).but(metrics=[name for name in plan.metrics if name not in unknown])
    if _offer(session, plan, replace(session.step, action="loading the plan")):
        session.messages.append(("info", "The plan is loaded."))


def unfitted(session: Session) -> Plan | None:
    """Settings that are not in force, but would be if their columns were matched."""
    step = session.step
    plan = step.waiting or (step.shelf[0].plan if step.shelf and not step.confirmed else None)
    if plan is None or step.source.sample or fits(plan, session.audit.table.frame):
        return None
    return plan


def plan_to_save(session: Session) -> Plan:
    """Settings that are put aside are the analyst's work. An untouched suggestion is not."""
    aside = None if session.step.is_own or session.step.waiting else unfitted(session)
    return aside or session.audit.lasting_plan()


def match(session: Session, name: str, now: str | None) -> None:
    """Say that the plan's column `name` is called `now` in this file; or with None, is not."""
    step, aside = replace(session.step, action="matching the column"), unfitted(session)
    plan, table = aside or session.whole(session.plan), session.audit.table
    others = {old: new for old, new in plan.renamed_columns.items() if name != old and now != new}
    plan = plan.but(
        renamed_columns=others | ({name: now} if now else {}), reading=session.plan.reading
    )
    if aside:
        if _offer(session, plan, step if step.waiting else replace(step, shelf=step.shelf[1:])):
            session.messages.append(("info", "Your settings are in force for this file."))
    elif fits(plan, table.frame):
        _put_in_force(session, Trial(Setup(plan, step.confirmed), plan.reading, table), step)
    else:
        raise ValueError(f"The audit cannot do without '{name}'.")


def _best(session: Session, trials: list[Trial]) -> Trial | None:
    """A loaded plan comes first. Earlier settings compete only as their columns return."""
    step, frame = session.step, session.audit.table.frame
    loaded = bool(step.waiting) + bool(step.is_own and step.source.sample)
    fitting = [one for one in trials[:loaded] if one.fits][:1] or [t for t in trials if t.fits]
    passed_over = [one for one in step.shelf if fits(one.plan, frame)]
    return max(fitting, key=lambda one: (one.setup not in passed_over, one.found), default=None)


def _offer(session: Session, plan: Plan, step: Step) -> bool:
    """Whether the plan could be put in force. If not, it is left waiting."""

    def read(reading: ReadOptions) -> Table:
        is_open = reading == session.plan.reading
        return session.audit.table if is_open else session.source.read(reading)

    trial = tried(Setup(plan), read, AUTOMATIC if step.source.sample else session.plan.reading)
    if trial.fits:
        _put_in_force(session, trial, replace(step, waiting=None))
    else:
        session.take(replace(step, waiting=plan))
    return trial.fits


def _put_in_force(session: Session, trial: Trial, step: Step) -> None:
    whole, table = trial.setup.plan.but(reading=trial.reading), trial.table
    if trial.lost_sheet:
        words = (
            f"The settings are for a sheet '{trial.lost_sheet}', but the sheet "
            f"'{table.options.sheet}' was read. Check the sheet, and then confirm the columns."
        )
        session.messages.append(("warning", words))
    plan = without_columns(whole, absent_columns(whole, table.frame))
    confirmed = trial.setup.confirmed and not trial.lost_sheet
    session.take(replace(step, plan=plan, whole=whole, confirmed=confirmed, is_own=True), table)
