"""Results and progress in a terminal."""

import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import click
import pandas as pd

from auditor import progress
from auditor.cli.console import encodable, printable
from auditor.core.data.grouping import OVERALL
from auditor.core.design import Use
from auditor.evaluation import text as sentences
from auditor.evaluation.result import Result
from auditor.findings.result import Findings
from auditor.findings.scorecard import STATUSES
from auditor.findings.text import numbered
from auditor.text import listed
from auditor.view import tables
from auditor.view.glossary import USE_STATEMENTS


def table(result: Result) -> str:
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


def titled_table(result: Result) -> str:
    """Of impact ratios, or of a comparison of two models."""
    about = result.metadata
    title = "The favourable decision, against each feature's benchmark"
    if median := sentences.by_median(about):
        title += f" ({median})"
    if "reference" in about:
        title = f"{about['score']} against {about['reference']}"
    return f"{printable(title)}:\n{table(result)}"


def conclusions(found: Findings, use: Use | None) -> Iterator[str]:
    yield from ("", f"Status: {found.status}. {found.headline}", USE_STATEMENTS[use])
    card = found.scorecard[found.scorecard["status"] != "not_applicable"]
    for question, rows in card.groupby("question", sort=False):
        answers = (
            status
            if set(own["feature"]) == {OVERALL}
            else f"{status}: {listed(own['feature'], most=12, quote=False)}"
            for status in STATUSES
            if len(own := rows[rows["status"] == status])
        )
        yield f"  {question} {'; '.join(answers)}"
    yield from numbered(found.table)


@contextmanager
def showing_progress(task: str) -> Iterator[None]:
    """A line on standard error, if that is a terminal, that is wiped when the work ends."""
    shown_at = 0.0

    def show(done: float | None) -> None:
        nonlocal shown_at
        if sys.stderr.isatty() and time.monotonic() - shown_at > 0.1:
            shown_at, share = time.monotonic(), "" if done is None else f" {done:.0%}"
            click.echo(f"\r\x1b[K{task}...{share}", err=True, nl=False)

    show(None)
    try:
        with progress.listening(show):
            yield
    finally:
        if sys.stderr.isatty():
            click.echo("\r\x1b[K", err=True, nl=False)
