"""The search for slices, as its page and the report show it."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd
from markupsafe import Markup

from auditor.findings.text import by_rank, finding
from auditor.slices.result import Slices
from auditor.text import in_brief, listed
from auditor.view import html
from auditor.view.blocks import Aside, Blocks, Heading, Table

if TYPE_CHECKING:
    from auditor.api.workspace import Workspace

METHOD = (
    "A slice is the people who meet up to three conditions, on any columns. One part of the rows "
    "was searched, and what it suggested was tested on the other. Rates and intervals come from "
    "that held-out part alone. Sizes, and people affected, are for all rows."
)
NOTED = "Real and large gaps that a model working as meant can have too."


def blocks(audit: Workspace) -> Blocks:
    found = audit.discover()
    yield from summary(found)
    yield from map(card, by_rank(found.table, "concern"))
    if noted := by_rank(found.table, "noted"):
        yield from (Heading("Noted slices"), Aside(NOTED))
        yield from map(card, noted)
    yield from columns(found)


def brief(audit: Workspace) -> str:
    return in_brief(audit.discover().headline)


def summary(found: Slices) -> Blocks:
    status = "concern" if by_rank(found.table, "concern") else ""
    yield html.headline(status, found.headline)
    yield Aside(METHOD)


def card(rows: pd.DataFrame) -> Markup:
    return finding(rows, rows["advice"].iloc[0])


def columns(found: Slices) -> Blocks:
    if found.searched:
        yield Aside(f"Searched: {listed(found.searched, most=100, quote=False)}.")
    if found.skipped:
        reasons = {
            "Not searched": list(map(str, found.skipped)),
            "Why": list(found.skipped.values()),
        }
        yield Table(pd.DataFrame(reasons), "skipped", html.plain_table)
