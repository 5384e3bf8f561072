"""What changed over time, as the page and the report both show it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from auditor.core.data.grouping import OVERALL
from auditor.disclosure.shared_audit import unpooled
from auditor.monitoring import result as trends
from auditor.monitoring import text as words
from auditor.monitoring.periods import followed_groupings
from auditor.monitoring.result import Verdict
from auditor.monitoring.trends import LATE, GapsOverTime, MetricsOverTime, Population
from auditor.text import capitalised, in_brief
from auditor.view import html, tables
from auditor.view.blocks import Aside, Blocks, Figure, Figures, Heading, Table

if TYPE_CHECKING:
    from auditor.api.workspace import Workspace

MAX_CHARTED = 3
METHOD = (
    "A change is listed if chance cannot explain it, after allowing for every group, measure and "
    "run of periods that was searched, and if it is past the audit's tolerances. Bins and "
    "thresholds are the same in every period. Bands are intervals for one period at a time."
)


def brief(audit: Workspace) -> str:
    """For the report's first page."""
    return in_brief(audit.changes.headline)


def blocks(audit: Workspace) -> Blocks:
    found = audit.changes
    yield found.headline
    yield from changes(audit, found)
    if found.changes.empty and len(found.periods) > 1:
        shown = [name for name in measures(audit) if name in words.MEASURES][:2]
        yield Figures([chart(audit, found, name) for name in shown])
    yield from limits(audit, found)


def changes(audit: Workspace, found: Verdict) -> Blocks:
    """Each group's first change in full, and its others at that time in brief."""
    events = [rows.to_dict("records") for _, rows in found.changes.groupby("rank")]
    for first, *others in events[:MAX_CHARTED]:
        yield Heading(_title(first))
        yield first["sentence"]
        if others:
            yield Aside(" ".join(f"{capitalised(words.claim(row))}." for row in others))
        yield Figures([_change_chart(audit, found, first)], 1)
    if further := [row for rows in events[MAX_CHARTED:] for row in rows]:
        listing = {
            "Change": [_title(row) for row in further],
            "What happened": [row["sentence"] for row in further],
        }
        yield from (
            Heading("Further changes"),
            Table(pd.DataFrame(listing), "changes", html.plain_table),
        )


def limits(audit: Workspace, found: Verdict) -> Blocks:
    whole = unpooled(audit)
    if whole is not audit and len(whole.changes.changes) > len(found.changes):
        yield Aside("Some changes are left out here, since they concern too few people to show.")
    if whole is not audit:
        yield Aside("A line has a break wherever a period's figure would describe too few people.")
    yield from map(Aside, [*found.cautions, METHOD])


def measures(audit: Workspace) -> dict[str, str]:
    """What can be drawn, by name: first those that are searched for changes."""
    followed = set(audit.ask(GapsOverTime(audit.plan.baseline))["metric"])
    labels = {name: _label(name) for name in words.MEASURES if name in followed}
    labels |= {"share": _label("share")} if len(followed_groupings(audit.study)) > 1 else {}
    return labels | {one.name: one.label for one in audit.measured if one.name not in labels}


def chart(
    audit: Workspace, found: Verdict, metric: str, feature: str = OVERALL, of_gaps: bool = False
) -> Figure:
    """A metric in each level of a feature, or each level's gap to its reference."""
    rows, label = series(audit, metric, feature, of_gaps), measures(audit)[metric]
    own = found.changes[(found.changes["metric"] == metric) & (found.changes["feature"] == feature)]
    if of_gaps and len(rows):
        label = f"Gap to {rows['reference'].iloc[0]}: {label}"
    title = label + (" over time" if feature == OVERALL else f" by {feature}")
    return _lines(rows, found, label, title, own.to_dict("records"))


def series(audit: Workspace, metric: str, feature: str, of_gaps: bool = False) -> pd.DataFrame:
    baseline = audit.plan.baseline
    if metric == "share":
        rows = audit.ask(Population(baseline))
    elif metric in (rows := audit.ask(GapsOverTime(baseline)))["metric"].to_numpy():
        rows = (
            rows if of_gaps else rows.assign(**{end: rows[f"level_{end}"] for end in trends.ENDS})
        )
    else:
        rows = audit.ask(MetricsOverTime(baseline, audit.named([metric])))
        rows["is_late"] = rows["note"].str.endswith(LATE)
    return rows[(rows["metric"] == metric) & (rows["feature"] == feature)]


def period_table(found: Verdict) -> Table:
    periods = found.periods
    marks = {"is_baseline": "baseline", "is_short": "short", "is_late": "outcomes still to come"}
    table = {
        "Period": periods["period"],
        "N": periods["n"],
        "With an outcome": periods["n_outcomes"],
        "Mean score": [f"{one:.4g}" for one in periods["mean_score"]],
        "Stability index of scores": [tables.number(one, 3) for one in periods["score_psi"]],
        "Note": [
            ", ".join(marks[k] for k in marks if row[k]) for row in periods.to_dict("records")
        ],
    }
    return Table(pd.DataFrame(table), "periods", html.plain_table)


def _change_chart(audit: Workspace, found: Verdict, row: Mapping[Any, Any]) -> Figure:
    """The group's own line, beside that of its reference."""
    metric, group = row["metric"], words.group_of(row)
    if metric == "score_shape":
        means = found.periods.assign(level="Overall", lower=float("nan"), upper=float("nan"))
        means = means.assign(estimate=means["mean_score"], is_late=False)
        return _lines(means, found, "Mean score", "Mean score over time", [row])
    if metric == "impact_ratio":
        metric = next(
            name for name in ("selection_rate", "above_median") if name in measures(audit)
        )
    rows = series(audit, metric, row["feature"])
    rows = rows[rows["level"] == row["level"]]
    if "reference" in rows and rows["reference_estimate"].notna().any():
        others = rows.assign(
            level=rows["reference"].map(capitalised), estimate=rows["reference_estimate"]
        )
        rows = pd.concat([others.drop(columns=["lower", "upper", "n"]), rows.assign(level=group)])
    return _lines(rows, found, _label(metric), f"{_label(metric)} over time: {group}", [row])


def _lines(rows: pd.DataFrame, found: Verdict, label: str, title: str, marked: list[Any]) -> Figure:
    periods = found.periods
    baseline, short = (
        periods["period"][periods[one]].tolist() for one in ("is_baseline", "is_short")
    )
    spans = [(row["level"], row["period"], row["until"]) for row in marked]
    order = periods["period"].tolist()
    return Figure(
        trends.lines(rows, order, label, title=title, baseline=baseline, changes=spans, short=short)
    )


def _label(metric: str) -> str:
    return capitalised(words.MEASURES[metric].removeprefix("the "))


def _title(row: Mapping[Any, Any]) -> str:
    what = words.KIND_LABELS[row["kind"]]
    if row["kind"] in ("performance", "gap"):
        what = "Worse" if row["is_worse"] else "Better"
    return f"{row['rank']}. {what}{', now over' * (row['course'] == 'over')}: {words.group_of(row)}"
