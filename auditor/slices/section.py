"""The search for slices, as its page, the report and the workbook show it."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd
from markupsafe import Markup

from auditor.findings.section import FIRST_COLUMNS
from auditor.findings.text import by_rank, finding_card
from auditor.slices.result import Slices
from auditor.text import abridged, listed
from auditor.view import html
from auditor.view.blocks import Aside, Blocks, Heading, Section, Sheet, Table

if TYPE_CHECKING:
    from auditor.api.workspace import Workspace

METHOD = (
    "A slice is the people who meet up to three conditions, on any columns. One part of the rows "
    "was searched, and what it suggested was tested on the other. Rates and intervals come from "
    "that held-out part alone. Sizes, and people affected, are for all rows."
)
NOTED = "Real and large gaps that a model working as meant can have too."


def blocks(audit: Workspace) -> Blocks:
    slices = audit.discover()
    yield from summary(slices)
    yield from map(card, by_rank(slices.table, "concern"))
    if noted := by_rank(slices.table, "noted"):
        yield from (Heading("Noted slices"), Aside(NOTED))
        yield from map(card, noted)
    yield from columns(slices)


def brief(audit: Workspace) -> str:
    return abridged(audit.discover().headline)


def summary(slices: Slices) -> Blocks:
    status = "concern" if by_rank(slices.table, "concern") else ""
    yield html.headline(status, slices.headline)
    yield Aside(METHOD)


def card(rows: pd.DataFrame) -> Markup:
    return finding_card(rows, rows["advice"].iloc[0])


def columns(slices: Slices) -> Blocks:
    """Which columns were searched, and why each other one was not."""
    if slices.searched:
        yield Aside(f"Searched: {listed(slices.searched, most=100, quote=False)}.")
    if slices.skipped:
        reasons = {
            "Not searched": list(map(str, slices.skipped)),
            "Why": list(slices.skipped.values()),
        }
        yield Table(pd.DataFrame(reasons), "skipped", html.plain_table)


def _is_asked(audit: Workspace) -> bool:
    return audit.plan.discover


SLICES_SHEET = Sheet(
    "Slices",
    "Groups that a search found, and that were confirmed on other rows.",
    lambda audit: audit.discover().table,
    is_asked=_is_asked,
    remark=lambda audit: audit.discover().headline,
    first_columns=FIRST_COLUMNS,
)
SECTIONS = (
    Section("slices", "Slices", blocks, is_asked=_is_asked, brief=brief, sheets=(SLICES_SHEET,)),
)
