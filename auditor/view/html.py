"""Tables as HTML, for the pages and the report alike. The templates escape all text."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from auditor.constants import MIN_PEOPLE
from auditor.core.data.grouping import OVERALL
from auditor.core.tolerances import too_few
from auditor.metrics import AuditorMetric
from auditor.metrics.base import needs_outcome
from auditor.metrics.catalogue import explanation
from auditor.view import tables
from auditor.view.tables import tiers

TEMPLATES = Environment(
    loader=PackageLoader("auditor.view"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
STATUSES = {
    "concern": "Concern",
    "noted": "Noted",
    "unsettled": "Unsettled",
    "clear": "Clear",
    "not_applicable": "—",
}
INTERVAL = re.compile(r"\([-−+\d.,%]+(,| to) [-−+\d.,%]+\)")
MARKS = {"worse": "▼", "better": "▲"}
LEGEND = (
    "Each cell is an estimate with its interval. Shades rank a feature's levels in thirds: blue "
    "best, yellow middle, orange worst. Full colour and ▲ (better) or ▼ (worse) mark gaps "
    "that are real and large enough to matter. With a pale shade, a gap is small or may be chance."
)


class Cell(NamedTuple):
    value: str
    detail: str = ""  # the interval, or the reason for an absence
    style: str = ""
    title: str = ""
    is_small: bool = False

    @property
    def has_words(self) -> bool:
        """Which may wrap, as an interval must not."""
        return any(map(str.isalpha, self.detail.replace("inf", "")))


class Glossary(Markup):
    """A page shows it in place. The report gathers the terms, and puts them last."""

    terms: dict[str, str]


def render(template: str, **values: Any) -> Markup:
    return Markup(TEMPLATES.get_template(template).render(**values))


def stylesheet() -> Markup:
    return render("views.css")


def glossary(terms: dict[str, str]) -> Markup:
    shown = Glossary(render("glossary.html", terms=terms))
    shown.terms = terms
    return shown


def explained(metrics: Sequence[AuditorMetric]) -> Markup:
    """A line on what each metric means."""
    terms = {
        metric.label: explanation(metric) for metric in metrics if metric.name not in tables.SIZES
    }
    events = {"Events": "Rows with a positive outcome, also called cases."}
    return glossary((events if any(map(needs_outcome, metrics)) else {}) | terms)


def scorecard(card: pd.DataFrame, label: Callable[[str], str] = str) -> Markup:
    """A line for each feature, and a column for each question that applies to any."""
    is_overall = card["feature"] == OVERALL
    rows = card[~is_overall]
    applies = rows["question"][rows["status"] != "not_applicable"]
    questions = [question for question in rows["question"].unique() if question in set(applies)]
    lines = {
        name: dict(zip(own["question"], own["status"], strict=True))
        for name, own in rows.groupby("feature", sort=False)
    }
    overall = card[is_overall].to_dict("records")
    return render(
        "scorecard.html",
        questions=questions,
        lines=lines,
        overall=overall,
        words=STATUSES,
        label=label,
    )


def plain_table(table: pd.DataFrame, wrap: bool = True) -> Markup:
    numeric = [pd.api.types.is_numeric_dtype(dtype) for dtype in table.dtypes]
    shown = table.map(lambda cell: f"{cell:,}" if isinstance(cell, int) else cell)
    rows = [list(map(_unbroken, row)) for row in shown.to_numpy()]
    return render("plain_table.html", heads=table.columns, rows=rows, numeric=numeric, wrap=wrap)


def _unbroken(cell: object) -> Markup:
    """Escaped, with each interval kept on one line."""
    return Markup(INTERVAL.sub(r"<span class='sa-interval'>\g<0></span>", str(escape(cell))))


def with_evidence(rows: pd.DataFrame, verdicts: pd.DataFrame | None) -> pd.DataFrame:
    """Labelled tidy rows with their rank, and the side of each real and large gap."""
    keys = ["feature", "level", "metric"]
    if verdicts is None:
        return rows.assign(tier=tiers(rows))
    verdict = verdicts.drop_duplicates(keys).set_index(keys)["side"]
    return rows.assign(tier=tiers(rows)).join(verdict, on=keys)


def metric_table(rows: pd.DataFrame, decimals: int = 3) -> Markup:
    """Labelled tidy rows as a line for each level, with N and events beside the metrics."""
    rows = tables.without_sizes(rows)
    rows = rows.assign(text=tables.cells(rows, decimals, reasons=True))
    # A reference level lacks some columns, so the fullest line sets their order.
    line_length = rows.groupby(["feature", "level"])["metric"].transform("size")
    fullest_first = rows.loc[line_length.sort_values(ascending=False, kind="stable").index]
    heads = fullest_first.drop_duplicates("metric").set_index("metric")["metric_label"]
    small = (
        (rows["too_few"] | rows["is_count"])
        .groupby([rows["feature"], rows["level"]])
        .transform("all")
    )
    rows["small"] = small & rows.groupby(["feature", "level"])["too_few"].transform("any")
    lines: dict[tuple[str, str], dict[Any, Any]] = {}
    for row in rows.to_dict("records"):
        line = lines.setdefault((row["feature"], row["level"]), {**row, "cells": {}})
        line["cells"][row["metric"]] = _cell(row)
    return render(
        "metric_table.html",
        heads=dict(heads.items()),
        lines=lines.values(),
        overall=OVERALL,
        several=rows["feature"].nunique() > 1,
        least=MIN_PEOPLE if rows["too_few"].any() else None,
        is_weighted="n_effective" in rows,
        has_outcomes=(rows["n_pos"] + rows["n_neg"]).any(),
    )


def _cell(row: dict[Any, Any]) -> Cell:
    value, _, detail = row["text"].partition(" ")
    tier, verdict = row.get("tier", ""), row.get("side")
    if row["too_few"] and not row["is_count"]:
        return Cell(
            value, detail, title=row["note"] or "too few to judge", is_small=not row["small"]
        )
    if verdict in MARKS:
        style = tables.shade(tier or ("bottom" if verdict == "worse" else "top"))
        return Cell(
            f"{MARKS[verdict]} {value}", detail, style, f"really {verdict}, by a gap that matters"
        )
    if not tier:
        return Cell(value, detail, title=row["note"])
    return Cell(value, detail, tables.shade(tier, tables.PALE), f"{tier} third by rank")


def errors_table(rows: pd.DataFrame) -> Markup:
    """One confusion group's labelled rows: how many, the odds ratio, and the error rate."""
    group, rate = (rows[name].iloc[0].upper() for name in ("confusion_group", "error_rate_name"))
    columns = [
        rows.assign(metric="count", metric_label=group, estimate=rows["count"], is_count=True),
        rows.assign(
            metric="share",
            metric_label="Share of level",
            estimate=rows["share"],
            lower=np.nan,
            note="",
        ),
        rows.assign(metric_label="Odds ratio"),
        rows.assign(
            metric="rate",
            metric_label=rate,
            too_few=too_few(rows, ["n_pos" if rate == "FNR" else "n_neg"]),
            estimate=rows["error_rate"],
            lower=rows["error_rate_lower"],
            upper=rows["error_rate_upper"],
            note=np.where(
                rows["error_rate"].isna(), "no positives" if rate == "FNR" else "no negatives", ""
            ),
        ),
    ]
    return metric_table(pd.concat(columns, ignore_index=True))


def headline(status: str, words: str) -> Markup:
    return Markup("<p class='sa-headline {}'>{}</p>").format(status, words)


def warning(words: str) -> Markup:
    return Markup("<p class='sa-note warning' role='alert'>{}</p>").format(words)
