"""Tables for choosing thresholds.

What a threshold does to each group. Plain counts, so that they keep up with a slider.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd
from markupsafe import Markup

from auditor.constants import MIN_PEOPLE
from auditor.core.artefacts import known_side
from auditor.core.data.grouping import OVERALL
from auditor.evaluation import text as sentences
from auditor.evaluation.impact import Impact
from auditor.evaluation.thresholds import ConfusionMatrix
from auditor.metrics import FNR, FPR, Precision, SelectionRate
from auditor.metrics.base import needs_outcome
from auditor.view import html, tables
from auditor.view.blocks import Aside, Blocks
from auditor.view.tables import RATES

if TYPE_CHECKING:
    from auditor.api.workspace import Workspace


def percent(share: float) -> str:
    return "—" if math.isnan(share) else f"{share:.1%}"


def confusion_matrix(now: pd.DataFrame) -> pd.DataFrame:
    tp, fp, fn, tn = now[["tp", "fp", "fn", "tn"]].sum()
    return pd.DataFrame(
        {
            "": ["Cases", "Non-cases"],
            "Flagged": [f"{tp:,.0f} caught", f"{fp:,.0f} false alarms"],
            "Not flagged": [f"{fn:,.0f} missed", f"{tn:,.0f} cleared"],
        }
    )


def tuning(tuned: pd.DataFrame, thresholds: list[str], labels: Sequence[str] = ()) -> pd.DataFrame:
    """Beside the written `thresholds`, each rate, and in brackets that on held-out folds."""

    def beside(own: float, held_out: float) -> str:
        return percent(own) + ("" if math.isnan(held_out) else f" ({percent(held_out)})")

    def span(low: float, high: float) -> str:
        if math.isnan(low):
            return "—"
        ends = (
            labels[round(end) - 1] if labels else f"{float(f'{end:.3g}'):g}" for end in (low, high)
        )
        return " to ".join(dict.fromkeys(ends))

    return pd.DataFrame(
        {
            "Threshold": thresholds,
            "Range": list(map(span, tuned["threshold_lower"], tuned["threshold_upper"])),
            **{
                label: list(map(beside, tuned[name], tuned[f"cv_{name}"]))
                for name, label in RATES.items()
            },
        }
    )


def effects(rows: pd.DataFrame, heads: dict[str, str]) -> Markup:
    """Labelled rows of all rows and one feature: a line a level, and a bar behind each share."""
    lines: dict[tuple[str, str], dict[str, Any]] = {}
    for row in rows.to_dict("records"):
        level = "All rows" if row["feature"] == OVERALL else row["level"]
        line = lines.setdefault(
            (row["feature"], level), {"level": level, "n": row["n"], "cells": {}}
        )
        value, is_ratio = row["estimate"], row["no_difference"] == 1
        line["cells"][row["metric"]] = {
            "text": f"{value:.3f}" if is_ratio and math.isfinite(value) else percent(value),
            "bar": 0 if math.isnan(value) else round(100 * min(value, 1)),
            "too_few": row["too_few"],
        }
    least = MIN_PEOPLE if rows["too_few"].any() else None
    return html.render("effects.html", heads=heads, lines=lines.values(), least=least)


def changes(compared: pd.DataFrame) -> pd.DataFrame:
    """From `before_and_after`."""

    def rate(name: str) -> pd.Series:
        return (
            compared[f"{name}_before"].map(percent) + " → " + compared[f"{name}_after"].map(percent)
        )

    def count(name: str) -> list[str]:
        pairs = compared[[f"{name}_before", f"{name}_after"]].round().astype(int).to_numpy()
        return [f"{before:,} → {after:,} ({after - before:+,})" for before, after in pairs]

    rates = {RATES[name]: rate(name) for name in ("sensitivity", "specificity")}
    counts = {"Flagged": count("flagged"), "Missed cases": count("fn"), "False alarms": count("fp")}
    return pd.DataFrame({"Level": compared["level"], **rates, **counts})


MAX_LEVELS = 40
HEADS = {
    "selection_rate": "Flagged",
    "favourable_rate": "Favourable decision",
    "impact_ratio": "Impact ratio",
    "fnr": "Cases missed",
    "fpr": "Non-cases flagged",
    "precision": "Flags that are right",
}


def of_threshold(audit: Workspace, feature: str | None) -> Blocks:
    plain = audit.with_plan(audit.plan.but(resamples=None, above_median=False))
    has_impact = not audit.lacks(*Impact.needs)
    rates = [FNR(), FPR()] if has_impact else [SelectionRate(), FNR(), FPR(), Precision()]
    side = known_side(audit.study)
    if side is not None:  # each error rate would be 0% or 100%, whatever the model does
        rates = [rate for rate in rates if not needs_outcome(rate)]
    results = [plain.evaluate_impact()] if has_impact else []
    results += [plain.metrics(usable)] if (usable := plain.usable(rates)) else []
    names = [OVERALL, *([audit.features[feature].name] if feature else [])]
    rows = pd.concat([one.labelled for one in results], ignore_index=True)
    rows = rows[rows["feature"].isin(names) & rows["metric"].isin(HEADS)]
    shown, measured = tables.largest_levels(rows, MAX_LEVELS), set(rows["metric"])
    yield effects(shown, {name: HEADS[name] for name in HEADS if name in measured})
    every, known = audit.rows.named(known=False), audit.rows.named()
    words = [f"Counted on {every}{f', and errors on {known}' * (known != every and side is None)}."]
    if side is not None:
        words.append(f"Errors cannot be counted: no {'un' * side}flagged row has an outcome.")
    if len(shown) < len(rows):
        words.append(f"The {MAX_LEVELS} largest levels are shown.")
    if "impact_ratio" in measured:
        favoured = "not being" if audit.plan.flag_means == "penalty" else "being"
        benchmark = rows["reference"][rows["metric"] == "impact_ratio"].iloc[0]
        words.append(f"Favourable is {favoured} flagged, and ratios are to '{benchmark}'.")
    yield Aside(" ".join(words))
    if audit.plan.outcome and side is None:
        now = audit.ask(ConfusionMatrix())
        yield html.plain_table(confusion_matrix(now))
        yield "Of rows with an outcome only. " * (known != every) + sentences.confusion(now)


def of_rule(audit: Workspace, tuned: pd.DataFrame) -> pd.DataFrame:
    """What a rule would choose, and how that would do."""
    score = audit.plan.score
    return tuning(tuned, audit.rows.written(tuned["threshold"], score), score.order)
