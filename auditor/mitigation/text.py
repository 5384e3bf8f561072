"""Options in plain sentences, and as a short table. Every verdict here was decided elsewhere."""

import math
from collections.abc import Iterable, Iterator, Sequence
from string import ascii_uppercase

import pandas as pd

from auditor.findings.gap import RATIOS
from auditor.findings.text import GAPS, LABELS, VERBS, Row, figure, unit, with_interval
from auditor.mitigation.candidates import Obstacle
from auditor.mitigation.judge import HELPFUL
from auditor.text import as_text, capitalised, percent, rough

VERDICTS = {
    "": "",
    "closes": "Closes it",
    "may_close": "May close it",
    "narrows": "Narrows it",
    "costly": "Too costly",
    "unsure": "Could be chance",
    "no_help": "No help",
}
PROMISES = {"closes": "would close", "may_close": "may close", "narrows": "would narrow"}
SUBJECTS = {
    "threshold": "moving the threshold",
    "model": "another model",
    "recalibration": "recalibrating this group",
    "level_threshold": "a threshold for this group",
}
OBSTACLES: dict[Obstacle, str] = {
    "decision": "a yes/no decision has no score to cut or to correct",
    "ranking": "the order of people inside a group would stay the same",
    "meaning": "a threshold does not change what a score means",
    "none_in_range": "no reasonable threshold both serves the group better and narrows the gap",
    "alone": "no other is mapped",
    "unreadable": "its scores cannot be read in every row",
    "other_decision": "it is a yes/no decision, and this gap is one of scores",
    "other_number": "it cannot flag anything like the same number",
    "absent": "the rows set aside for tuning lack the group, or those it is held against",
    "labels": "the scores are labels",
    "no_shift": "no shift of its scores makes them match the others' outcomes",
    "unmeasured": "its gap cannot be measured on these rows",
    "has_levels": "levels have their own thresholds already",
    "other_levels": "thresholds go by one feature at a time, and already go by another",
    "use_unknown": "whether it is lawful depends on what a flag does, which is not stated",
    "unlawful": "in the US, scores and cutoffs may not differ by protected group in hiring (42 "
    "U.S.C. 2000e-2(l)) or lending (12 CFR 1002.6(b)), and other uses need counsel",
}
ENDINGS = {  # of the sentence on a measured option, by its `why` or else its verdict
    "closes": "which rules out this concern",
    "may_close": "which is no concern, but its interval still allows one",
    "past_bound": "which is not enough to end the concern",
    "worse_overall": "but the model does much worse over all",
    "levels_down": "but by serving others worse: the group is no better off",
    "overshoots": "which tips it the other way",
    "little": "which is little or no better",
}
NO_GAP = {
    "nobody": "Choose a threshold that flags some people and not others.",
    "everybody": "Choose a threshold that flags some people and not others.",
    "reversed": "Check which outcome is positive, and whether a lower score means positive.",
}
NO_CONCERN = "There is no concern to close."
BLIND = "Without outcomes on both sides of the threshold, the cost in accuracy is not known."
SIDE_EFFECTS = "An option that helps one group may harm another, so audit it before adopting it."
APART = "It treats one group apart, so have it checked for lawfulness first."


def action(row: Row, order: Sequence[str], is_risk: bool) -> str:
    """What the option is. `order` has the labels of its score, if that has any."""
    option, value, shift = row["option"], row["threshold"], row["shift"]
    cut = order[int(value) - 1] if value in range(1, len(order) + 1) else as_text(value)
    if row["model"]:
        return f"Use {row['model']}" if math.isnan(value) else f"Use {row['model']}, cut at {cut}"
    if not math.isnan(shift):
        change = f"odds × {math.exp(shift):.3g}" if is_risk else f"{shift:+.3g} points"
        return f"Recalibrate this group: {change}"
    if not math.isnan(value):
        return f"Cut at {cut} for {'everybody' if option == 'threshold' else 'this group'}"
    return capitalised((SUBJECTS | {"now": "as it is now", "more_data": "more data"})[option])


def sentence(row: Row, now: Row) -> str:
    """What an option would do, or why it is not offered."""
    if row["option"] == "now":
        return ""
    if row["option"] == "more_data":
        return _more_data(row)
    if row["why"] in OBSTACLES:
        return f"{capitalised(OBSTACLES[row['why']])}."
    is_apart = row["option"] in ("recalibration", "level_threshold")
    parts = [_effect(row, now)]
    if row["verdict"] in HELPFUL:
        if is_apart and not math.isnan(share := row["level_flagged_share"]):
            before = percent(now["level_flagged_share"])
            parts.append(f"It flags {percent(share)} of the group, against {before} now.")
        if row["option"] == "recalibration" and not math.isnan(cut := row["threshold"]):
            parts.append(f"A cut at {as_text(cut)} for the group would flag the same people.")
        if is_apart:
            parts.append(APART)
    return " ".join(parts)


def summary(rows: pd.DataFrame) -> str:
    """One concern's options in a sentence or two."""
    records = rows.to_dict("records")

    def named(verdict: str) -> str:
        chosen = (row for row in records if row["verdict"] == verdict)
        return ", or ".join(
            f"using {row['model']}" if row["model"] else _way(row, records[0]) for row in chosen
        )

    is_blind = records[0]["metric"] == "impact_ratio" and rows["sensitivity"].isna().all()
    caveat = f" {BLIND}" if is_blind else ""
    if closing := named("closes"):
        return f"What would close this gap: {closing}.{caveat}"
    if likely := named("may_close"):
        return f"What may close this gap, though the data cannot make sure: {likely}.{caveat}"
    if narrowing := named("narrows"):
        return f"No option is shown to close this gap. What would narrow it: {narrowing}.{caveat}"
    if records[1]["why"] == "decision" and rows["estimate"].count() == 1:
        return (
            "No option can be measured, since a yes/no decision shows nothing of how it was "
            "reached. Review its criteria, or map the score behind it or another way of deciding."
        )
    return "No option is shown to help. Closing this gap may take a new model, or new inputs."


def in_brief(rows: pd.DataFrame) -> str:
    """The best verdict among one concern's options. It names no model, so it is always short."""
    records = rows.to_dict("records")
    for verdict, verb in PROMISES.items():
        if by_option := {row["option"]: row for row in records if row["verdict"] == verdict}:
            ways = " or ".join(_way(row, records[0]) for row in by_option.values())
            return f"{capitalised(ways)} {verb} the first finding's gap."
    return "No option that could be tried is shown to narrow the first finding's gap."


def without_gap(concern: Row) -> str:
    """For a concern that is no gap between groups."""
    if concern["kind"] == "new_model_worse":
        return f"Keeping {concern['reference']} for now avoids this loss."
    if concern["kind"] == "unscored":
        return "No threshold reaches those who have no score. It takes the inputs that they lack."
    return NO_GAP.get(
        concern["why"], "No threshold or recalibration mends this. It takes another model."
    )


def measured(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows of the short table, each option with its `letter`."""
    shown = rows[rows["estimate"].notna()]
    letters = [ascii_uppercase[place % 26] * (place // 26 + 1) for place in range(len(shown) - 1)]
    return shown.assign(letter=["", *letters][: len(shown)])


def short_table(rows: pd.DataFrame) -> pd.DataFrame:
    """One concern's measured options. A column that none has is left out."""
    shown = measured(rows)
    figures, verdicts = _figures(shown, rows["metric"].iloc[0]), shown["verdict"].map(VERDICTS)
    return pd.DataFrame({"Option": _lettered(shown), **figures, "Verdict": verdicts})


def _lettered(shown: pd.DataFrame) -> pd.Series:
    lettered: pd.Series = shown["letter"] + ". " + shown["action"]
    return lettered.where(shown["letter"] != "", shown["action"])


def _figures(shown: pd.DataFrame, metric: str) -> dict[str, Iterable[str]]:
    """The short table's formatted columns, by their heading."""
    table: dict[str, Iterable[str]] = {
        GAPS[metric]: [
            with_interval(metric, *ends)
            for ends in shown[["estimate", "lower", "upper"]].to_numpy()
        ],
    }
    columns = {
        "Flagged": (shown["flagged"], "{:,.0f}"),
        "Cases caught": (shown["sensitivity"], "{:.1%}"),
        "Non-cases flagged": (1 - shown["specificity"], "{:.1%}"),
        "AUROC": (shown["auroc"], "{:.3f}"),
    }
    for head, (values, form) in columns.items():
        if values.notna().any():
            table[head] = values.map(form.format, "ignore").fillna("—")
    return table


def rows_of(concern: Row, table: pd.DataFrame) -> pd.DataFrame:
    """One concern's rows of the options, or of the curves."""
    matches: pd.Series = (table["group"] == concern["group"]) & (table["kind"] == concern["kind"])
    return table[matches]


def title(concern: Row) -> str:
    return f"{concern['rank']}. {concern['group']}: {LABELS[concern['kind']].lower()}"


def in_lines(concerns: pd.DataFrame, table: pd.DataFrame) -> Iterator[str]:
    """Each concern and its options as plain text."""
    if concerns.empty:
        yield NO_CONCERN
    for concern in concerns.to_dict("records"):
        yield f"{title(concern)}. {concern['sentence']}"
        if len(rows := rows_of(concern, table)):
            yield from (f"   {line}" for line in (*_measured_lines(rows), *asides(rows)))
    if table["verdict"].isin(HELPFUL).any():
        yield SIDE_EFFECTS


def _measured_lines(rows: pd.DataFrame) -> Iterator[str]:
    shown = measured(rows)
    figures = _figures(shown, rows["metric"].iloc[0])
    lines = zip(shown.to_dict("records"), _lettered(shown), *figures.values(), strict=True)
    for row, option, *cells in lines:
        yield f"{option}: {'; '.join(map('{} {}'.format, figures, cells))}."
        if row["verdict"]:
            yield f"   {VERDICTS[row['verdict']]}. {row['sentence']}"


def asides(rows: pd.DataFrame) -> list[str]:
    """Sentences on the options that are not in the short table."""
    return [*_not_offered(rows), *rows["sentence"][rows["option"] == "more_data"]]


def _not_offered(rows: pd.DataFrame) -> Iterator[str]:
    """Options with the same obstacle share a line."""
    for _, blocked in rows[rows["why"].isin(OBSTACLES)].groupby("why", sort=False):
        options = ", or ".join(map(_subject, blocked.to_dict("records")))
        yield f"Not offered: {options}. {blocked['sentence'].iloc[0]}"


def _way(row: Row, now: Row) -> str:
    """A new threshold's price is in its name, for those who read no further."""
    if row["option"] != "threshold":
        return SUBJECTS[row["option"]]
    change = row["flagged_share"] / now["flagged_share"] - 1
    return (
        f"moving the threshold to flag {abs(change):.0%} {'more' if change > 0 else 'fewer'} people"
    )


def _subject(row: Row) -> str:
    return str(row["model"] or SUBJECTS[row["option"]])


def _effect(row: Row, now: Row) -> str:
    subject = "the ratio" if row["metric"] in RATIOS else "the gap"
    before, after = (figure(row["metric"], at["estimate"], now["estimate"]) for at in (now, row))
    change = f"It takes {subject} from {before} to {after}{unit(row['metric'])}"
    if row["benchmark"]:
        change += f" (against {row['benchmark']}, who would then be favoured most)"
    if row["why"] == "trades":
        rate, other = percent(row["level_other_errors"]), percent(row["reference_other_errors"])
        verb, _, people = VERBS["fpr" if row["metric"] == "fnr" else "fnr"]
        return (
            f"{change}, but only by trading errors: the model then {verb} {rate} of the group's "
            f"{people}, against {other} of the others'."
        )
    if row["verdict"] == "unsure":
        doubt = f"{change}, but chance could explain that."
        if not math.isfinite(row["needed"]):
            return doubt
        return f"{doubt} If it is real, it would show in a sample with {_needed(row)}."
    return f"{change}, {ENDINGS[row['why'] or row['verdict']]}."


def _more_data(row: Row) -> str:
    real = "More data would not close the gap, which is real."
    if math.isnan(row["needed"]):
        return real
    if row["needed"] == row["at_hand"]:
        return f"{real} A new sample as large as this one is enough to confirm a remedy."
    return f"{real} To confirm a remedy four times in five, a new sample needs {_needed(row)}."


def _needed(row: Row) -> str:
    who = "people" if row["metric"] == "impact_ratio" else "cases"
    has = f"where this one has {row['at_hand']:,.0f}"
    return f"about {rough(row['needed'])} {who} in this group, {has}"
