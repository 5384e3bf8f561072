"""What results mean, in one sentence each.

Decision curves as a table.
"""

from collections.abc import Collection, Mapping
from itertools import islice
from typing import Any

import pandas as pd

from auditor.core.data.grouping import OVERALL
from auditor.evaluation import claims
from auditor.text import counted, listed, named, quoted
from auditor.view import tables

MAX_LOSSES = 6
FRACTIONS = {
    1 / 10: "a tenth",
    1 / 5: "a fifth",
    1 / 4: "a quarter",
    1 / 3: "a third",
    1 / 2: "half",
    2 / 3: "two thirds",
}


def confusion(cells: pd.DataFrame) -> str:
    counts = cells[["tp", "fp", "fn", "tn"]].sum()
    tp, fp, fn, _ = 1000 * counts / counts.sum()

    def some(count: float) -> str:
        return f"{count:.1g}" if 0 < count < 1 else f"{count:,.0f}"

    if not tp + fp:
        return f"Nobody is flagged. Of 1,000 people, {some(fn)} are cases, and all are missed."
    return (
        f"Of 1,000 people, {some(tp + fp)} are flagged and {some(fn)} cases are missed. "
        f"Among those flagged, {some(tp)} are real cases and {some(fp)} are false alarms."
    )


def calibration(summary: pd.DataFrame, bins: pd.DataFrame) -> str:
    """From one level's rows of the calibration summary, and its bins."""
    ratio, average, spread, ends = claims.calibration(summary, bins)
    if average == "undefined":
        return "Calibration cannot be measured here."
    if average == "low":
        said = f"Risks are too low by {_fraction(1 - 1 / ratio)} on average."
    elif average == "high" and ratio > 0.55:
        said = f"Risks are too high by {_fraction(1 / ratio - 1)} on average."
    elif average == "high":
        said = "Risks are too high" + (
            f": about {1 / ratio:.1f} times the real rate." if ratio else "."
        )
    elif average == "right":
        said = "Risks are about right on average."
    else:
        said = "The data cannot tell whether risks are right on average."
    if not spread:
        return said
    pace = "slowly" if spread == "wide" else "steeply"
    errs = [
        f"the {end} are too {err}"
        for end, err in zip(("lowest", "highest"), ends, strict=True)
        if err
    ]
    where = f": {' and '.join(errs)}" if errs else ""
    return f"{said} Real rates rise more {pace} than the risks do{where}."


def _fraction(share: float) -> str:
    nearest = min(FRACTIONS, key=lambda fraction: abs(fraction - share))
    return f"about {FRACTIONS[nearest]}" if abs(nearest - share) < 0.03 else f"about {share:.0%}"


def utility(model: str, curve: pd.DataFrame) -> str:
    """From one level's decision curve."""
    helps, surely = (claims.winning_runs(curve, column) for column in ("net_benefit", "lower"))
    if not helps:
        said = f"At none of these thresholds does {model} beat"
        if not claims.beats_nobody(curve):
            return f"{said} acting on nobody."
        return (
            f"{said} both acting on everybody and acting on nobody. Where it beats acting on "
            "nobody, acting on everybody does at least as well."
        )
    sure = (
        "and its whole band does so too"
        if surely == helps
        else f"and its whole band does so {_ranges(surely, curve)}"
        if surely
        else "but its band never wholly does"
    )
    banded = f", {sure}" if curve["lower"].notna().any() else ""
    return f"{model} beats acting on everybody and on nobody {_ranges(helps, curve)}{banded}."


def _ranges(runs: list[claims.Run], curve: pd.DataFrame) -> str:
    """With as many digits as tell the curve's thresholds apart."""
    risks = curve["threshold"].unique()
    digits = next(
        (d for d in range(9) if len({f"{r:.{d}%}" for r in (0, *risks)}) > (risks > 0).sum()), 9
    )
    return " and ".join(
        f"from {low:.{digits}%} to {high:.{digits}%}" if low < high else f"at {low:.{digits}%}"
        for low, high in runs
    )


def worse_for_anyone(rows: pd.DataFrame, model: str, confidence: float) -> list[str]:
    """From a labelled comparison of two models."""
    rows = claims.weighed_changes(rows, confidence)
    if rows.empty:
        return [
            "There is no answer: no metric here has a direction, an interval and enough people."
        ]
    reference, verdicts = rows["reference"].iloc[0], rows["verdict"]
    groups = pd.Series(list(map(named, rows["feature"], rows["level"])), rows.index)
    groups = groups.mask(rows["feature"] == OVERALL, "all rows together")
    found = rows.assign(group=groups)[verdicts == "loss"]
    losses = found.sort_values("loss", ascending=False).groupby("group", sort=False)
    lines = [f"Yes. {model} does worse than {reference} for {counted(len(losses), 'group')}."]
    if found.empty:
        lines = [
            f"No group was found for which {model} does worse than {reference}. Small groups may "
            "hide a loss."
        ]
    for group, own in islice(losses, MAX_LOSSES):
        lines.append(_trade(str(group), own, rows[(verdicts == "gain") & (groups == group)]))
    if len(losses) > MAX_LOSSES:
        lines.append("These are the largest losses. The table has the rest.")
    if len(hints := groups[(verdicts == "hint") & ~groups.isin(found["group"])].unique()):
        lines.append(
            f"There are hints of a loss, which chance could explain among {len(rows):,} "
            f"comparisons, for {listed(hints, quote=False)}."
        )
    return lines


def _trade(group: str, losses: pd.DataFrame, gains: pd.DataFrame) -> str:
    """A loss alone would mislead where it buys a gain, as specificity does sensitivity."""

    def values(rows: pd.DataFrame) -> str:
        named_pairs = rows[["metric_label", "level_estimate", "reference_estimate"]].to_numpy()
        return "; ".join(f"{name} {new:.3f} against {old:.3f}" for name, new, old in named_pairs)

    also = f" It does better there on {values(gains)}." if len(gains) else ""
    return f"For {group}: {values(losses)}.{also}"


def contrast(kind: str, subject: str, reference: str) -> str:
    operation, same = ("minus", 0) if kind == "difference" else ("divided by", 1)
    return (
        f"Each figure is {subject} {operation} {reference}, with its interval. One that includes "
        f"{same} may be chance."
    )


def by_median(metadata: Mapping[str, Any]) -> str:
    """Of an impact result: what stands in for the favourable decision, if anything does."""
    if "median" not in metadata:
        return ""
    side, median = metadata["favourable_side"], metadata["median"]
    return f"only a score {side} the median, {median:zg}, counts as favourable"


def impact(ratios: pd.DataFrame, proven: Collection[str] | None = None) -> str:
    """From one feature's labelled rows of the impact ratio."""
    if ratios["estimate"].isna().all():
        return "The benchmark has no favourable decisions, so there is no impact ratio."
    verdicts = claims.four_fifths(ratios, proven)
    openings = {
        "below": "Below four fifths",
        "perhaps": "Below four fifths, but perhaps by chance",
        "": "Too few to judge",
    }
    said = [
        f"{opening}: {listed(ratios['level'][verdicts == verdict], most=8)}."
        for verdict, opening in openings.items()
        if (verdicts == verdict).any()
    ]
    if not verdicts.isin(["below", "perhaps"]).any() and (verdicts == "above").sum() > 1:
        said.insert(0, "No level that can be judged is below four fifths of it.")
    return " ".join([f"The benchmark is {quoted(ratios['reference'].iloc[0])}.", *said])


ROUND_RISKS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.15, *(n / 10 for n in range(2, 10)))


def round_risks(*span: float) -> list[float]:
    """Those that lie in `span`. One that holds under three gets its own ends too."""
    inside = [risk for risk in ROUND_RISKS if min(span) <= risk <= max(span)]
    return inside if len(inside) >= 3 else sorted({*inside, *span})


def net_benefits(curves: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """From each model's curve: a line for each level and risk, and a column for each policy."""
    first = next(iter(curves.values()))
    columns = [
        first["level"].rename("Group"),
        first["threshold"].map(lambda risk: f"{100 * risk:g}%").rename("Risk"),
        *(
            tables.cells(curve.assign(estimate=curve["net_benefit"])).rename(f"Act on {name}")
            for name, curve in curves.items()
        ),
        first["act_all"].map(lambda benefit: tables.number(benefit, 3)).rename("Act on all"),
        pd.Series("0", first.index, name="Act on none"),
    ]
    return pd.concat(columns, axis=1)
