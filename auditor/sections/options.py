"""What would close a concern, as the Findings page and the report show it."""

from markupsafe import Markup

from auditor.audit.options import Options
from auditor.audit.workspace import Workspace
from auditor.present import html
from auditor.present import options as words
from auditor.present.charts.trade_off import trade_off
from auditor.present.findings import Row
from auditor.sections.blocks import Aside, Blocks, Figure, Heading

MAX_GROUPS, MAX_CHARTS = 4, 3  # in the report


def blocks(audit: Workspace) -> Blocks:
    """The report's section: the first groups with a concern."""
    table = audit.findings().table
    ranks, charts = table["rank"][table["status"] == "concern"].unique().tolist(), 0
    if not ranks:
        yield words.NO_CONCERN
        return
    yield Aside(method(audit))
    for options in map(audit.options, ranks[:MAX_GROUPS]):
        for concern in options.summary.to_dict("records"):
            yield Heading(words.title(concern))
            yield from table_of(options, concern)
            yield from notes(options, concern)
            if charts < MAX_CHARTS and (drawn := figure(options, concern)):
                charts += 1
                yield drawn
    if len(ranks) > MAX_GROUPS:
        yield Aside(f"These are the first {MAX_GROUPS} of {len(ranks):,} groups with a concern.")


def brief(audit: Workspace) -> str:
    """For page one: whether anything is shown to help with the first finding."""
    table = audit.findings().table
    if not (table["status"][:1] == "concern").any():
        return ""
    options = audit.options(1)
    rows = words.rows_of(options.summary.iloc[0].to_dict(), options.table)
    return words.in_brief(rows) if len(rows) else ""


def method(audit: Workspace) -> str:
    how = "chosen on four fifths of the rows and measured on the other fifth, in turn"
    if audit.plan.tune_on is not None:
        how = "chosen on the rows set aside for tuning, and measured on the audited rows"
    return (
        f"Each threshold or recalibration is {how}. Another model flags as nearly the same number "
        "as its scores allow. All figures but the gap are for everybody. " + words.SIDE_EFFECTS
    )


def table_of(options: Options, concern: Row) -> Blocks:
    yield Markup("<p style='margin:0'><strong>{}</strong></p>").format(concern["sentence"])
    if len(words.measured(rows := words.rows_of(concern, options.table))) > 1:
        yield html.plain_table(words.short_table(rows))


def notes(options: Options, concern: Row) -> Blocks:
    rows = words.rows_of(concern, options.table)
    for row in words.measured(rows).to_dict("records")[1:]:
        yield f"{row['letter']}. {row['sentence']}"
    yield from map(Aside, words.asides(rows))


def figure(options: Options, concern: Row) -> Figure | None:
    curve, rows = words.rows_of(concern, options.curves), words.rows_of(concern, options.table)
    if len(curve) < 3:
        return None
    guide = "four fifths" if concern["metric"] == "impact_ratio" else "no gap"
    return Figure(
        trade_off(curve, words.measured(rows).query("option in ('now', 'threshold')")),
        "On all audited rows. Coloured thresholds at most halve or double the number flagged, "
        f"and the number not flagged. The dashed line is {guide}.",
    )
