"""In words: the threshold, how it was chosen, and on which rows."""

from auditor.plan import Origin, ScorePlan
from auditor.text import as_text, listed
from auditor.workflow.rows import Rows


def threshold_rule(score: ScorePlan) -> str:
    threshold = score.threshold
    if threshold.policy is None:
        return f"{score.column} has no threshold yet."
    flagged = f"A row is flagged when {score.column} {'<=' if score.lower_is_positive else '>='}"
    if threshold.feature is None:
        return f"{flagged} {as_text(threshold.value)}."
    levels = (f"{level}: {value:.6g}" for level, value in threshold.levels.items())
    default = "" if threshold.value is None else f"; otherwise {as_text(threshold.value)}"
    own = listed(levels, most=12, quote=False) or "none listed"
    return f"{flagged} the threshold for its {threshold.feature} ({own}{default})."


def threshold_story(score: ScorePlan, rows: Rows) -> str:
    threshold, story = score.threshold, [threshold_rule(score)]
    if threshold.feature is not None:
        story.append(_how("The levels' thresholds were", threshold.levels_origin, rows))
    if threshold.value is not None:
        subject = "It was" if threshold.feature is None else "The default was"
        story.append(_how(subject, threshold.origin, rows))
    return " ".join(story)


def _how(subject: str, origin: Origin | None, rows: Rows) -> str:
    if origin is None:
        return f"{subject} set by the analyst."
    chosen = f"{subject} chosen {origin.method} on {origin.rows}"
    chosen += ", then edited by hand" if origin.edited else ""
    if origin.fingerprint != rows.fingerprint:
        return (
            f"{chosen}. The file or the choice of rows has changed since, and any overlap is not "
            "known."
        )
    if rows.plan.tune_on is None:
        return f"{chosen}. The same rows are audited, so results will look better than on new data."
    return f"{chosen}. None of those rows is audited."
