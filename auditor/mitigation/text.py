"""Options in plain sentences, and as a short table. Every verdict here was decided elsewhere."""

import math
from collections.abc import Callable, Iterable, Iterator
from string import ascii_uppercase

import pandas as pd

from auditor.core.words import DEFAULT_WORDS, Words
from auditor.findings.columns import WITHHELD
from auditor.findings.gap import RANKINGS, RATIOS
from auditor.findings.kinds import OF_DECISIONS, OF_SCORES
from auditor.findings.text import LABELS, Row
from auditor.mitigation.candidates import Obstacle
from auditor.mitigation.judge import APART as TREAT_APART
from auditor.mitigation.judge import HELPFUL
from auditor.text import capitalised, percent, rough

Column = tuple[pd.Series, Callable[[float], str]]  # its values, and their format
OF_GROUPS = (*OF_DECISIONS, *OF_SCORES)  # the kinds that are gaps between groups
VERDICTS = {
    "": "",
    "closes": "Closes it",
    "may_close": "May close it",
    "narrows": "Narrows it",
    "costly": "Too costly",
    "unsure": "Could be chance",
    "no_help": "No help",
}
SUBJECTS = {
    "threshold": "moving the threshold",
    "model": "a different model",
    "recalibration": "recalibrating this group",
    "level_threshold": "a threshold for this group",
}
OBSTACLES: dict[Obstacle, str] = {
    "decision": "a yes/no decision has no threshold to move and no score to correct",
    "ranking": "the ranking inside the group would stay the same",
    "meaning": "a threshold does not change what a score means",
    "none_in_range": "no reasonable threshold both serves the group better and narrows the gap",
    "alone": "the audit has only one score",
    "unreadable": "some of its scores are blank or cannot be read",
    "other_decision": "it is a yes/no decision, and this gap is in the scores",
    "other_number": "no threshold on it flags anything like as many as now",
    "absent": "the rows set aside for tuning lack the group, or those that it is compared with",
    "labels": "the scores are labels, and only numbers can be recalibrated",
    "no_shift": "no one shift makes the group's scores mean what they mean for others",
    "unmeasured": "its gap cannot be measured on these rows",
    "has_levels": "groups have their own thresholds already",
    "other_levels": "thresholds already differ by one feature, and cannot differ by two",
    "use_unknown": "whether it is lawful depends on what being flagged does, which is not stated",
    "unlawful": "in the US, scores and cutoffs may not differ by protected group in hiring (42 "
    "U.S.C. 2000e-2(l)) or lending (12 CFR 1002.6(b)), and other uses need counsel",
}
ENDINGS = {  # of the sentence on a measured option, by its `why` or else its verdict
    "closes": "which ends this concern",
    "may_close": "which would be no concern, though the confidence interval still allows one",
    "past_bound": "which is not enough to end the concern",
    "worse_overall": "but the model is then much less accurate over all",
    "levels_down": "but by serving others worse: the group is no better off",
    "overshoots": "which opens a gap the other way",
    "little": "which is little or no better",
}
NO_GAP = {
    "nobody": "Choose a threshold that flags some and not others.",
    "everybody": "Choose a threshold that flags some and not others.",
    "reversed": "Check which outcome is positive, and whether a lower score means positive.",
}
NO_CONCERN = "There is no concern to close."
BLIND = "Without outcomes on both sides of the threshold, the cost in accuracy is not known."
SIDE_EFFECTS = "An option that helps one group may harm others, so audit it before adopting it."
APART = "It treats one group apart, so ask counsel first whether that is lawful."


def group(row: Row, words: Words) -> str:
    """A row's group in prose. A shared audit has put its own words for one that it withholds."""
    if row["level"] == WITHHELD:
        return str(row["group"])
    return words.group(row["feature"], row["level"])


def measure(metric: str, words: Words) -> str:
    """What a gap is measured in."""
    return {
        "impact_ratio": "impact ratio",
        "fnr": f"gap in {words.events} missed",
        "fpr": "gap in false alarms",
        "outcomes_at_same_score": f"ratio of {words.events} at the same score",
        "auroc": "gap in AUROC",
        "youden": "gap in Youden's index",
    }[metric]


def gap(metric: str, value: float) -> str:
    """Such as "0.56" or "29 points"."""
    return _number(metric, value) + _unit(metric)


def change(metric: str, before: float, after: float) -> str:
    return f"from {_number(metric, before)} to {gap(metric, after)}"


def _number(metric: str, value: float) -> str:
    if metric in (*RATIOS, *RANKINGS):
        return f"{value:z.2f}".replace("-", "−").replace("inf", "∞")
    digits = 2 if 0 < round(abs(value), 6) < 0.001 else 1 if abs(value) < 0.0995 else 0
    return f"{100 * value:z.{digits}f}".replace("-", "−")


def _unit(metric: str) -> str:
    return "" if metric in (*RATIOS, *RANKINGS) else " points"


def _with_interval(metric: str, value: float, low: float, high: float) -> str:
    if math.isnan(low) or math.isnan(high):
        return gap(metric, value)
    return f"{gap(metric, value)} ({_number(metric, low)} to {_number(metric, high)})"


def action(row: Row, cut: str, is_risk: bool, words: Words) -> str:
    """What the option is. `cut` is its threshold in words, if it has one."""
    option, shift = row["option"], row["shift"]
    if row["model"]:
        switch = f"Switch to the model {row['model']}"
        return f"{switch}, at a threshold of {cut}" if cut else switch
    if not math.isnan(shift):
        by = f"odds × {math.exp(shift):.2f}" if is_risk else f"{shift:+.3g} points"
        return f"Recalibrate the scores of {group(row, words)} ({by})"
    if cut:
        who = f"all {words.people}" if option == "threshold" else group(row, words)
        return f"Set the threshold to {cut} for {who}"
    return capitalised((SUBJECTS | {"now": "as it is now", "more_data": "more data"})[option])


def sentence(row: Row, now: Row, cut: str, words: Words) -> str:
    """What an option would do, or why it is not offered."""
    if row["option"] == "now":
        return ""
    if row["option"] == "more_data":
        return _more_data(row, words)
    if row["why"] in OBSTACLES:
        return f"{capitalised(OBSTACLES[row['why']])}."
    is_apart = row["option"] in TREAT_APART
    parts = [_effect(row, now, words)]
    if row["verdict"] in HELPFUL:
        if is_apart and not math.isnan(share := row["level_flagged_share"]):
            before = percent(now["level_flagged_share"])
            parts.append(
                f"{percent(share)} of the group would be {words.flagged}, against {before} now."
            )
        if row["option"] == "recalibration" and cut:
            parts.append(f"A threshold of {cut} for the group would make the same decisions.")
        if is_apart:
            parts.append(APART)
    return " ".join(parts)


def summary(rows: pd.DataFrame, words: Words) -> str:
    """One concern's options in a sentence or two."""
    records = rows.to_dict("records")

    def named(verdict: str) -> str:
        chosen = (row for row in records if row["verdict"] == verdict)
        return ", or ".join(
            f"using {row['model']}" if row["model"] else _way(row, records[0], words)
            for row in chosen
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
            "reached. Review its criteria, or add the score behind it to the audit."
        )
    return "No option is shown to help. Closing this gap may take a new model, or new inputs."


def without_gap(concern: Row) -> str:
    """For a concern that is no gap between groups."""
    if concern["kind"] == "new_model_worse":
        return f"Keeping {concern['reference']} for now avoids this loss."
    if concern["kind"] == "unscored":
        return "No threshold reaches those who have no score. Collect the inputs that they lack."
    return NO_GAP.get(
        concern["why"], "No threshold or recalibration mends this. It takes a different model."
    )


def measured(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows of the short table, each option with its `letter`."""
    shown = rows[rows["estimate"].notna()]
    letters = [ascii_uppercase[place % 26] * (place // 26 + 1) for place in range(len(shown) - 1)]
    return shown.assign(letter=["", *letters][: len(shown)])


def short_table(rows: pd.DataFrame, words: Words) -> pd.DataFrame:
    """One concern's measured options. A column that none has is left out."""
    shown = measured(rows)
    figures, verdicts = (
        _figures(shown, rows["metric"].iloc[0], words),
        shown["verdict"].map(VERDICTS),
    )
    return pd.DataFrame({"Option": _lettered(shown), **figures, "Verdict": verdicts})


def _lettered(shown: pd.DataFrame) -> pd.Series:
    lettered: pd.Series = shown["letter"] + ". " + shown["action"]
    return lettered.where(shown["letter"] != "", shown["action"])


def _figures(shown: pd.DataFrame, metric: str, words: Words) -> dict[str, Iterable[str]]:
    """The short table's formatted columns, by their heading."""
    ends = shown[["estimate", "lower", "upper"]].to_numpy()
    level = f"{100 * shown['confidence_level'].iloc[0]:g}%"
    table: dict[str, Iterable[str]] = {
        f"{capitalised(measure(metric, words))} ({level} CI)": [
            _with_interval(metric, *it) for it in ends
        ]
    }
    flagged: Column = shown["flagged"], "{:,.0f}".format
    if shown["is_weighted"].iloc[0]:
        flagged = shown["flagged_share"], percent
    columns: dict[str, Column] = {
        capitalised(words.flagged): flagged,
        f"{capitalised(words.events)} caught": (shown["sensitivity"], percent),
        "False alarm rate": (1 - shown["specificity"], percent),
        "AUROC": (shown["auroc"], "{:.2f}".format),
    }
    for head, (values, form) in columns.items():
        if values.notna().any():
            table[head] = values.map(form, "ignore").fillna("—")
    return table


def rows_of(concern: Row, table: pd.DataFrame) -> pd.DataFrame:
    """One concern's rows of the options, or of the curves."""
    matches: pd.Series = (table["group"] == concern["group"]) & (table["kind"] == concern["kind"])
    return table[matches]


def title(concern: Row, words: Words, is_numbered: bool = True) -> str:
    """A gap goes by its measure, which reads the same whichever way the score runs."""
    kind = concern["kind"]
    label = measure(concern["metric"], words) if kind in OF_GROUPS else LABELS[kind]
    number = f"{concern['rank']}. " if is_numbered else ""
    return f"{number}{capitalised(group(concern, words))}: {label[0].lower()}{label[1:]}"


def in_lines(
    concerns: pd.DataFrame, table: pd.DataFrame, words: Words = DEFAULT_WORDS
) -> Iterator[str]:
    """Each concern and its options as plain text."""
    if concerns.empty:
        yield NO_CONCERN
    for concern in concerns.to_dict("records"):
        yield f"{title(concern, words)}. {concern['sentence']}"
        if len(rows := rows_of(concern, table)):
            yield from (f"   {line}" for line in (*_measured_lines(rows, words), *asides(rows)))
    if table["verdict"].isin(HELPFUL).any():
        yield SIDE_EFFECTS


def _measured_lines(rows: pd.DataFrame, words: Words) -> Iterator[str]:
    shown = measured(rows)
    figures = _figures(shown, rows["metric"].iloc[0], words)
    lines = zip(shown.to_dict("records"), _lettered(shown), *figures.values(), strict=True)
    for row, option, *cells in lines:
        yield f"{option}. {'; '.join(map('{}: {}'.format, figures, cells))}."
        if row["verdict"]:
            yield f"   {VERDICTS[row['verdict']]}. {row['sentence']}"


def asides(rows: pd.DataFrame) -> list[str]:
    """Sentences on the options that are not in the short table."""
    return [*not_offered(rows), *rows["sentence"][rows["option"] == "more_data"]]


def not_offered(rows: pd.DataFrame) -> Iterator[str]:
    """Options with the same obstacle share a line."""
    for _, blocked in rows[rows["why"].isin(OBSTACLES)].groupby("why", sort=False):
        options = ", or ".join(map(_subject, blocked.to_dict("records")))
        yield f"Not offered: {options}. {blocked['sentence'].iloc[0]}"


def _way(row: Row, now: Row, words: Words) -> str:
    """A new threshold's price is in its name, for those who read no further."""
    if row["option"] != "threshold":
        return SUBJECTS[row["option"]]
    growth = row["flagged_share"] / now["flagged_share"] - 1
    more = f"{percent(abs(growth))} {'more' if growth > 0 else 'fewer'}"
    return f"moving the threshold so that {more} {words.people} are {words.flagged}"


def _subject(row: Row) -> str:
    return str(row["model"] or SUBJECTS[row["option"]])


def _effect(row: Row, now: Row, words: Words) -> str:
    subject = "the ratio" if row["metric"] in RATIOS else "the gap"
    effect = f"It takes {subject} {change(row['metric'], now['estimate'], row['estimate'])}"
    if row["benchmark"]:
        best = words.group(row["feature"], row["benchmark"])
        effect += f" (against {best}, who would then be favoured most)"
    if row["why"] == "trades":
        rate, other = percent(row["level_other_errors"]), percent(row["reference_other_errors"])
        errors = "false alarm rate" if row["metric"] == "fnr" else "miss rate"
        return (
            f"{effect}, but only by trading errors: the group's {errors} is then {rate}, against "
            f"{other} for the {words.people} that it is compared with."
        )
    if row["verdict"] == "unsure":
        doubt = f"{effect}, but chance could explain that."
        if not math.isfinite(row["needed"]):
            return doubt
        return f"{doubt} If it is real, it would show in a sample with {_needed(row, words)}."
    return f"{effect}, {ENDINGS[row['why'] or row['verdict']]}."


def _more_data(row: Row, words: Words) -> str:
    real = "More data would not close the gap, which is real."
    if math.isnan(row["needed"]):
        return real
    if row["needed"] == row["at_hand"]:
        return f"{real} A new sample as large as this one is enough to confirm a remedy."
    return f"{real} To confirm a remedy with 80% power, a new sample needs {_needed(row, words)}."


def _needed(row: Row, words: Words) -> str:
    who = words.people if row["metric"] == "impact_ratio" else words.events
    has = f"where this audit has {row['at_hand']:,.0f}"
    return f"about {rough(row['needed'])} {who} in this group, {has}"
