"""The report as one HTML file that needs no network and runs no script."""

import base64
import datetime
import math
from collections.abc import Iterator
from dataclasses import InitVar, dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from auditor.api.workspace import Workspace
from auditor.core.cache import cached
from auditor.core.plan import BiasAudit, Cover
from auditor.core.study import Study
from auditor.disclosure import section as protection
from auditor.disclosure.shared_audit import TooFewToShare, shareable, shared_plan
from auditor.findings.result import Findings
from auditor.findings.text import LABELS
from auditor.progress import stepwise
from auditor.report import fitting, page_one
from auditor.report import methods as tripod
from auditor.report.contents import MAX_LEVELS, SECTIONS, asked, attempted
from auditor.report.methods import methods
from auditor.report.pictures import chart_archive, image
from auditor.text import legible
from auditor.version import __version__
from auditor.view import html, tables
from auditor.view.blocks import Aside, Block, Figure, Figures, Heading, Table
from auditor.view.charts.style import title_of

__all__ = ["SECTIONS", "chart_archive", "image", "render"]

Placed = tuple[str, Any]  # how the template sets a block, and what it sets
MAX_COLUMNS = 6  # of metrics, in one table
ALWAYS = ("Page one", "Methods", "Glossary", "Reproducing this report")


def render(audit: Workspace) -> str:
    """Small groups are protected as the plan says."""
    plan = audit.plan
    frame: dict[str, Any] = {"today": datetime.date.today(), "version": __version__}
    try:
        shared = shareable(audit)
    except TooFewToShare as reason:
        frame |= {"cover": fitting.cover_parts(plan.cover, plan.score.column), "reason": reason}
        return legible(html.render("withheld.html", **frame, **_verdicts(audit.findings())))
    body = _body(_Uncovered(shared))
    frame["cover"], type_size = fitting.fitted(plan.cover, plan.score.column, body["first"])
    parts = {*body["sections"], *ALWAYS, *["Intended use"] * bool(plan.cover.intended_use)}
    is_clinical = plan.outcome and plan.flag_means in ("help", None)
    page = html.render(
        "report.html",
        **frame,
        **body,
        type_size=type_size,
        plan=shared_plan(shared),
        table=shared.table,
        methods=methods(plan, "Calibration" in parts),
        tripod=html.plain_table(tripod.checklist(parts)) if is_clinical else "",
    )
    return legible(page)


def _verdicts(found: Findings) -> dict[str, Any]:
    """All that has no figure, and names no group."""
    entries = found.table[["rank", "feature", "kind", "status"]].rename(columns=str.title)
    table = html.plain_table(entries.replace({"Kind": LABELS})) if len(entries) else ""
    return {"status": found.status, "scorecard": html.scorecard(found.scorecard), "entries": table}


@dataclass
class _Uncovered:
    """An audit whose key in the cache leaves out the paperwork, so that typing redraws nothing."""

    source: InitVar[Workspace]
    key: tuple[Study, object] = field(init=False)

    def __post_init__(self, source: Workspace) -> None:
        self.audit, self.cache = source, source.cache
        self.key = source.study.but(cover=Cover(), bias_audit=BiasAudit()), source.custom


@cached
def _body(subject: _Uncovered) -> dict[str, Any]:
    audit = subject.audit
    terms: dict[str, str] = {}

    def section(title: str) -> list[Placed]:
        blocks = [*protection.warning(audit, SECTIONS[title].backs), *SECTIONS[title].blocks(audit)]
        terms.update(one for b in blocks if isinstance(b, html.Glossary) for one in b.terms.items())
        return [one for b in blocks if not isinstance(b, html.Glossary) for one in _placed(b)]

    sections, left_out = attempted(audit, asked(audit), section)
    briefs, chart = (
        {title: SECTIONS[title].brief(audit) for title in sections},
        page_one.chart(audit),
    )
    drawn = {
        "chart": chart and _embedded(Figure(chart)),
        "chart_height": chart and chart["height"],
    }
    return {
        "first": page_one.contents(audit, briefs) | drawn,
        "sections": sections,
        "left_out": left_out,
        "glossary": html.glossary(dict(sorted(terms.items(), key=lambda one: one[0].casefold()))),
    }


def _embedded(figure: Figure) -> dict[str, str]:
    svg = base64.b64encode(image(figure.chart, "svg")).decode()
    return {"svg": svg, "alt": title_of(figure.chart), "caption": figure.caption}


def _narrow(rows: pd.DataFrame) -> list[pd.DataFrame]:
    """Tidy rows as tables that fit a sheet. A wider one would make a browser shrink all."""
    if "metric_label" not in rows:
        return [rows]
    metrics = tables.without_sizes(rows)["metric"].unique()
    parts = np.array_split(metrics, math.ceil(len(metrics) / MAX_COLUMNS) or 1)
    return [rows[rows["metric"].isin(part)] for part in parts]


def _placed(block: Block) -> Iterator[Placed]:
    match block:
        case Figures(drawn):
            yield "figures", stepwise(_embedded, drawn)
        case Figure():
            yield "wide", [_embedded(block)]
        case Table(rows, _, view):
            shown = rows if view is html.plain_table else tables.largest_levels(rows, MAX_LEVELS)
            yield from (("html", view(part)) for part in _narrow(shown))
            if len(shown) < len(rows):
                yield "aside", f"Only each feature's {MAX_LEVELS} largest levels are shown."
        case Heading(text):
            yield "heading", text
        case Aside(text):
            yield "aside", text
        case _:
            yield "html" if isinstance(block, Markup) else "paragraph", block
