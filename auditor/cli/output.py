"""A run's results, as terminal text, CSV or JSON."""

import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import click
import pandas as pd

from auditor.api.workspace import Workspace
from auditor.cli.program import encodable, printable
from auditor.core.data.grouping import OVERALL
from auditor.core.design import FlagMeaning
from auditor.evaluation import text as sentences
from auditor.evaluation.result import Result
from auditor.findings.result import Findings
from auditor.findings.scorecard import STATUSES
from auditor.findings.text import numbered
from auditor.mitigation.text import in_lines
from auditor.monitoring.result import CHANGE_COLUMNS, ChangeSummary
from auditor.report import exports
from auditor.text import listed
from auditor.view import tables
from auditor.view.glossary import USE_STATEMENTS


class FollowUp(NamedTuple):
    """The answer to a question that a run was asked beyond its findings."""

    lines: list[str]  # for standard error
    data: dict[str, Any]  # for JSON


class ExtraTable(NamedTuple):
    """A table that is printed after the metrics."""

    key: str  # in JSON
    title: str
    result: Result


def print_results(
    kind: str,
    metrics: Result,
    extra_tables: Sequence[ExtraTable],
    findings: Findings,
    follow_ups: Sequence[FollowUp],
) -> None:
    """To standard output, as the `kind` that --format names."""
    if kind == "table":
        titled = (f"{printable(extra.title)}:\n{_as_table(extra.result)}" for extra in extra_tables)
        click.echo("\n\n".join([_as_table(metrics), *titled]))
    elif kind == "json":
        more: dict[str, Any] = {}
        for extra in extra_tables:
            more.setdefault(extra.key, []).extend(
                exports.records(extra.result.to_numeric_dataframe())
            )
        for follow_up in follow_ups:
            more |= follow_up.data
        click.echo(exports.as_json(metrics, **exports.conclusions(findings), **more), nl=False)
    else:
        click.echo(exports.as_csv(metrics), nl=False)


def print_messages(lines: Iterable[str]) -> None:
    """To standard error."""
    for line in lines:
        click.echo(printable(line), err=True)


def _as_table(result: Result) -> str:
    """One row for each level and one column for each metric, after the levels' sizes."""
    rows = tables.without_sizes(result.labelled)
    wide = tables.spread(rows, tables.cells(rows, reasons=True), metric_labels=False)
    sizes = rows.drop_duplicates(["feature", "level"])
    counts = {"events": "n_pos"} if result.metadata["outcome"] is not None else {}
    counts |= {"effective N": "n_effective"} if "n_effective" in sizes else {}
    for head, count in (counts | {"N": "n"}).items():
        wide.insert(0, head, sizes[count].map("{:,.0f}".format).to_numpy(), allow_duplicates=True)
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
    with pd.option_context("display.unicode.east_asian_width", True):
        shown = wide.map(encodable).rename(index=printable, columns=printable)
        return shown.to_string(line_width=width)


def title_of(result: Result) -> str:
    """The title of a table of impact ratios, or of a comparison of two models."""
    metadata = result.metadata
    if "reference" in metadata:
        return f"{metadata['score']} against {metadata['reference']}"
    title = "The favourable decision, against each feature's benchmark"
    median = sentences.by_median(metadata)
    return f"{title} ({median})" if median else title


def conclusions(findings: Findings, use: FlagMeaning | None) -> Iterator[str]:
    """The status, the scorecard and the numbered findings, line by line."""
    yield from ("", f"Status: {findings.status}. {findings.headline}", USE_STATEMENTS[use])
    card = findings.scorecard[findings.scorecard["status"] != "not_applicable"]
    for question, rows in card.groupby("question", sort=False):
        answers = []
        for status in STATUSES:
            features = rows.loc[rows["status"] == status, "feature"]
            if set(features) == {OVERALL}:
                answers.append(status)
            elif len(features):
                answers.append(f"{status}: {listed(features, most=12, quote=False)}")
        yield f"  {question} {'; '.join(answers)}"
    yield from numbered(findings.table)


def options_follow_up(audit: Workspace) -> FollowUp:
    result = audit.options()
    data = {
        "options": exports.records(result.table),
        "options_summary": exports.records(result.summary),
    }
    return FollowUp(["What would close it?", *in_lines(result.summary, result.table)], data)


def slices_follow_up(audit: Workspace) -> FollowUp:
    result = audit.discover()
    skipped = (f"{column} was not searched. {why}" for column, why in result.skipped.items())
    summary = {"slices_headline": result.headline, "slices_skipped": result.skipped}
    return FollowUp(
        [f"Slices: {result.headline}", *numbered(result.table), *skipped],
        {"slices": exports.records(result.table)} | summary,
    )


def changes_follow_up(history: ChangeSummary) -> FollowUp:
    lines = numbered(history.changes)
    summary = {name: getattr(history, name) for name in ("status", "headline", "cautions")}
    return FollowUp(
        [f"Over time: {history.status}. {history.headline}", *lines, *history.cautions],
        {"changes": exports.records(history.changes[CHANGE_COLUMNS])}
        | {f"changes_{name}": value for name, value in summary.items()},
    )
