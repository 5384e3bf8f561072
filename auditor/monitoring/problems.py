"""The changes for the worse, as rows of the report's first page."""

from auditor.findings.text import Row
from auditor.monitoring import text
from auditor.monitoring.result import ChangeSummary
from auditor.monitoring.text import Wording
from auditor.text import capitalised
from auditor.view.blocks import Bar, Problem

REAL = "Unlikely to be chance"
UNNAMED = Problem(
    "A group that is not named here",
    "Results got worse over time. The group and its figures are withheld, to protect small groups.",
    f"{REAL}.",
    "Ask the analyst, who can see the change in full, to look into its cause.",
)


def problems_of(summary: ChangeSummary) -> list[Problem]:
    """A row for each group's first change for the worse, and one for all that are withheld."""
    worse = summary.changes[summary.changes["is_worse"]]
    firsts = worse.drop_duplicates("who").to_dict("records")
    problems = [_problem(row, summary.wording) for row in firsts]
    ranks = summary.table["rank"][summary.table["is_worse"]]
    return problems if ranks.isin(worse["rank"]).all() else [*problems, UNNAMED]


def _problem(row: Row, wording: Wording) -> Problem:
    # The row's heading names the group.
    of_them = row if row["is_overall"] else {**row, "who": f"these {wording.words.people}"}
    harm = [f"{capitalised(text.claim(of_them, wording))}.", text.GLOSSES.get(row["metric"], "")]
    if row["is_exact"]:
        harm += [text.counts(row, wording), text.course(row)]
        harm.append(text.others(row, wording) if row["is_general"] else "")
        certainty = f"{REAL}: {text.size(row, wording)}. {text.at_most(row)}".strip()
    else:
        harm.append(text.MOVED_BACK if row["course"] == "over" else "")
        certainty = f"{REAL}. Further figures are withheld, to protect small groups."
    return Problem(
        capitalised(row["who"]),
        " ".join(filter(None, harm)),
        certainty,
        text.action(row),
        text.told_label(row["metric"], wording.words),
        _bars(row, wording),
    )


def _bars(row: Row, wording: Wording) -> tuple[Bar, ...]:
    """After and before. A group can fall behind without moving, so a gap has its two sides."""
    later = f"Since {row['began_text']}" if row["course"] == "lasting" else row["later_text"]
    labels = later, row["earlier_text"]
    values = [text.told(row, row[name]) for name in ("after", "before")]
    if text.is_difference(row):
        if not row["is_exact"]:
            return ()
        labels = "This group", text.comparator(row, wording.words)
        values = [text.own_rate(row), text.told(row, row["others_after"])]
    # A bar's length must say no more than its figure does.
    lengths = [round(value, text.decimals(row, value)) for value in values]
    return tuple(
        Bar(capitalised(label), length / max(1, *lengths), text.printed(row, value))
        for label, value, length in zip(labels, values, lengths, strict=True)
    )
