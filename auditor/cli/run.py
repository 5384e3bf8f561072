"""One audit, from a file to standard output."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from auditor.api.workspace import Workspace
from auditor.cli import documents, follow_ups
from auditor.cli.console import printable
from auditor.cli.files import (
    PLAN,
    REPORT,
    WORKBOOK,
    check_destinations,
    check_join_options,
    read_data,
    write,
)
from auditor.cli.gate import Gate
from auditor.cli.options import plan_from
from auditor.cli.output import conclusions, showing_progress, table, titled_table
from auditor.core.data.columns import no_such_columns
from auditor.core.data.outcome import UnclearOutcome
from auditor.core.data.score import UnclearDecision, UnreadableScore
from auditor.core.plan import Plan
from auditor.core.plan_edits import absent_columns
from auditor.core.question import Need, UnmetNeed, needs_of
from auditor.core.rows import BlankMayMeanNo, IncompleteRows, UnreadableRows
from auditor.disclosure.shared_audit import TooFewToShare
from auditor.evaluation.data_check import data_check
from auditor.evaluation.impact import Impact
from auditor.evaluation.result import Result
from auditor.files.several import KeysMatchAsNumbers
from auditor.metrics import AuditorMetric
from auditor.metrics.catalogue import from_file
from auditor.monitoring.periods import UnclearPeriods
from auditor.report import exports
from auditor.suggest.edits import for_positive_class
from auditor.text import AuditWarning, listed, named

REMEDIES: dict[type[Exception], str] = {
    IncompleteRows: "Fill them in, or go on without them with --drop-incomplete.",
    UnreadableRows: "Correct those cells, or leave their rows out with --drop-unreadable.",
    BlankMayMeanNo: "If it does, add --blank-is-negative. If it means unknown, --drop-incomplete.",
    UnclearOutcome: "Use --positive, and --negative if there are several.",
    UnclearDecision: "Use --flagged.",
    KeysMatchAsNumbers: "For that, add --numeric-keys.",
    TooFewToShare: "--min-cell sets that count.",
    UnreadableScore: "For labels, use --order or --decision.",
}
OPTIONS = {
    Need.OUTCOME: "Name it with --outcome.",
    Need.THRESHOLD: "Give one with --threshold.",
    Need.RISKS: "If it is a risk from 0 to 100, add --percent.",
    Need.RIVAL: "Name the second with --compare.",
    Need.GROUPS: "Name one with --by.",
    Need.PERIODS: "Name it with --period.",
    Need.USE: "Say so with --flag-means.",
}


@contextmanager
def _remedies_as_options() -> Iterator[None]:
    """The library's own remedies name Python's calls."""
    try:
        yield
    except UnmetNeed as error:
        raise ValueError(f"This needs {_with_remedy(error.need)}") from None
    except UnclearPeriods as doubt:
        remedy = "Say which with --day-first, --month-first or --year-first."
        raise ValueError(f"{doubt.question} {remedy}") from None
    except tuple(REMEDIES) as error:
        raise ValueError(f"{error} {REMEDIES[type(error)]}") from None


@_remedies_as_options()
def run_audit(
    data: Sequence[str],
    join: Path | None,
    plan: Path | None,
    save_plan: Path | None,
    output: str,
    report: Path | None,
    workbook: Path | None,
    bias_audit: Path | None,
    fail_on_gap: bool,
    fail_on_unsettled: bool,
    fail_on_change: bool,
    with_options: bool,
    metrics_file: Path | None,
    **options: Any,
) -> int:
    """Returns the exit status. Nothing is printed until nothing can fail."""
    warnings.simplefilter("ignore", AuditWarning)  # the data check says the same
    saved = Plan.load(plan) if plan else None
    chosen = plan_from(saved, options)
    check_join_options(join, chosen.reading, options)
    if len(options["sheet"]) not in (0, 1, len(data)):
        raise ValueError("Give --sheet once for all the files, or once for each.")
    check_destinations(
        {
            "--report": (report, REPORT),
            "--workbook": (workbook, WORKBOOK),
            "--bias-audit": (bias_audit, REPORT),
            "--save-plan": (save_plan, PLAN),
        },
        inputs=[*data, join, metrics_file],
        plan=plan,
    )
    gate = Gate(fail_on_gap, fail_on_unsettled, fail_on_change)
    gate.check(chosen)
    with showing_progress("Reading"):
        custom = from_file(metrics_file) if metrics_file else []
        audit = Workspace(read_data(data, chosen.reading, join, chosen.columns), chosen, custom)
        _check_join(audit, join)
        if plan and (absent := absent_columns(chosen, audit.table.frame)):
            remedy = "If one was renamed, say so with --renamed OLD NEW."
            raise ValueError(f"{no_such_columns(audit.frame, absent)} {remedy}")
        audit = audit.with_plan(chosen := _repicked(saved, audit, options))
        _check_setup(audit, audit.named([*options["metric"], *dict(options["formula"])]))
        if save_plan and not plan:  # so that the results name the plan that is saved
            audit = audit.with_plan(audit.lasting_plan())
    with showing_progress("Measuring"):
        result, notes = audit.metrics(), [*map(str, data_check(audit)), audit.threshold_story]
        notes += _unmeasured(audit)
        beside = list(_beside_metrics(audit))
    with showing_progress("Screening for gaps"):
        found = audit.findings()
    with showing_progress("Following up"):
        asked = {follow_ups.options: with_options, follow_ups.slices: chosen.discover}
        further = [answer(audit) for answer, is_asked in asked.items() if is_asked]
        history = audit.changes if chosen.period else None
        further += [follow_ups.changes(history)] if history else []
    if saved and saved.scores and (name := chosen.score.column) != saved.score.column:
        notes.insert(0, f"The score is '{name}', in place of the plan's '{saved.score.column}'.")
    with showing_progress("Writing"), warnings.catch_warnings(record=True) as warned:
        papers: list[tuple[Path | None, Callable[[Workspace], str | bytes]]] = [
            (report, documents.report),
            (workbook, documents.workbook),
            (bias_audit, documents.bias_audit),
            (save_plan, lambda audit: audit.lasting_plan().to_json()),
        ]
        contents = [(path, make(audit)) for path, make in papers if path]
    notes += dict.fromkeys(str(one.message) for one in warned)
    notes += documents.bias_audit_omissions(audit) if bias_audit else []
    for path, content in contents:
        write(path, content)
    for note in notes:
        click.echo(printable(note), err=True)
    if output == "table":
        titled = (
            f"{printable(title)}:\n{table(one)}" if title else titled_table(one)
            for _, title, one in beside
        )
        click.echo("\n\n".join([table(result), *titled]))
    elif output == "json":
        more: dict[str, Any] = {}
        for key, _, one in beside:
            more.setdefault(key, []).extend(exports.records(one.to_numeric_dataframe()))
        more |= {key: value for one in further for key, value in one.data.items()}
        click.echo(exports.as_json(result, **exports.conclusions(found), **more), nl=False)
    else:
        click.echo(exports.as_csv(result), nl=False)
    lines = [*conclusions(found, chosen.flag_means)]
    lines += [line for one in further for line in ("", *one.lines)]
    for line in lines:  # last, so that they stay on the screen
        click.echo(printable(line), err=True)
    return gate.exit_status(found, history)


def _check_join(audit: Workspace, join: Path | None) -> None:
    """A plan names no file to open, so the second file must be given again."""
    key = audit.plan.reading.on
    if key and not join and (absent := absent_columns(audit.plan, audit.table.frame)):
        raise ValueError(
            f"There is no column {listed(absent)}. The plan joins a second file on {listed(key)}: "
            "give it with --join."
        )


def _repicked(saved: Plan | None, audit: Workspace, options: dict[str, Any]) -> Plan:
    """A plan that left the positive class open gets the scores that go with the answer."""
    is_open = saved and saved.outcome and not saved.outcome.positive
    is_picked = any(options[name] for name in ("outcome", "score", "decision", "lower_is_positive"))
    if not (saved and is_open and options["positive"]) or is_picked:
        return audit.plan
    answered = saved.but(outcome=audit.plan.outcome)
    return plan_from(for_positive_class(answered, audit.frame), options)


def _check_setup(audit: Workspace, asked: Sequence[AuditorMetric]) -> None:
    """The errors whose remedy is an option."""
    if audit.plan.outcome is None and audit.plan.flag_means is None:
        raise ValueError(
            "Name what happened with --outcome. If there is no outcome, say what a flag does "
            "with --flag-means: opportunity (a job, an approval) or penalty (a refusal)."
        )
    audit.rows  # noqa: B018
    for metric in asked:
        if need := audit.lacks(*needs_of(metric)):
            alike = {one.name: None for one in asked if need in needs_of(one)}
            raise ValueError(f"{listed(alike)} cannot be measured without {_with_remedy(need)}")


def _unmeasured(audit: Workspace) -> Iterator[str]:
    """What was asked for, and is in no table or finding."""
    lacking = {one.name: audit.lacks(*needs_of(one)) for one in audit.chosen_metrics}
    for need in filter(None, dict.fromkeys(lacking.values())):
        names = listed([name for name in lacking if lacking[name] is need], most=20)
        yield f"Not measured: {names}. That needs {_with_remedy(need)}"
    if audit.plan.judge_new_score and audit.lacks(Need.OUTCOME):
        yield f"The new model is in no finding. That needs {_with_remedy(Need.OUTCOME)}"
    if audit.plan.adjust_for and (lack := audit.lacks(Need.THRESHOLD, Need.GROUPS)):
        yield f"No table is adjusted for case mix. That needs {_with_remedy(lack)}"


def _beside_metrics(audit: Workspace) -> Iterator[tuple[str, str, Result]]:
    """The other tables: each one's key in JSON, a title if it needs its own, and its result."""
    plan, has_impact = audit.plan, not audit.lacks(*Impact.needs)
    if has_impact:
        yield "impact", "", audit.evaluate_impact()
    if plan.rival and (plan.judge_new_score or (plan.stacked_models and plan.outcome)):
        if audit.usable(audit.comparable(Need.RIVAL), Need.RIVAL):
            yield "comparison", "", audit.compare_scores()
        elif has_impact:  # scores alone have nothing else to be compared by
            new = audit.with_plan(plan.but(audited_score=plan.rival.column, new_score=None))
            yield "new_impact", f"The same for {plan.rival.column}", new.evaluate_impact()
    if plan.adjust_for and not audit.lacks(Need.THRESHOLD):
        from auditor.evaluation.section import compared_metrics

        metrics = audit.usable(compared_metrics(audit))
        for feature in audit.compared_features if metrics else ():
            if others := [name for name in plan.adjust_for if name != feature]:
                reference = named(feature, audit.reference_level(feature))
                title = f"Against {reference}, among people alike in {listed(others)}"
                yield "adjusted", title, audit.compare_groups(feature, metrics)


def _with_remedy(need: Need) -> str:
    return f"{need.value}. {OPTIONS.get(need, '')}".strip()
