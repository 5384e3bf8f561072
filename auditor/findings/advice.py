"""What to do about a group's concerns."""

import pandas as pd

from auditor.core.design import FlagMeaning
from auditor.findings.screening import HIGH, LOW


def advice(rows: pd.DataFrame, use: FlagMeaning | None) -> str:
    """For one group's rows. A threshold is advised only where it could help and may be lawful."""
    concerns = rows[rows["status"] == "concern"]
    causes, kinds = set(concerns["why"]), set(concerns["kind"])
    steps = []
    if "uninformative" in kinds:
        steps.append(
            "Check the score's direction, the threshold and the outcome's coding. If they are "
            "right, do not use this model."
        )
    if "new_model_worse" in kinds:
        steps.append("Hold back the new model until this loss is mended or accepted.")
    if "unscored" in kinds:
        steps.append("Find out why scores are missing, and what happens to those who have none.")
    if concerns["scores"].isin([LOW, HIGH]).any():
        steps.append("Refit the model: this group's low and high scores err differently.")
    elif concerns["is_relative"].any():
        steps.append("Refit the model, or recalibrate it as a whole: other groups' scores are off.")
    elif "shifted" in causes or kinds & {"under_scored", "over_scored"}:
        if use == "help" or rows["is_context"].all():
            steps.append("Recalibrate this group's scores, or refit the model.")
            if "shifted" in causes and "ranked_worse" not in kinds:
                steps.append("Until then, a threshold for this group could narrow the gap.")
        else:
            steps.append(
                "Refit the model with inputs that serve this group. Adjusting one protected "
                "group's scores may be unlawful."
            )
    if "ranking" in causes or "ranked_worse" in kinds:
        steps.append(
            "Check this group's input data, then retrain or replace the model. A new threshold "
            "would not mend how it ranks them."
        )
    if steps or not kinds:
        return " ".join(steps)
    if "thresholds" in causes:
        return "Review this group's threshold, and try one threshold for everybody."
    if "selected_less" in kinds:
        return (
            "Check that each criterion behind the decision is needed, and test alternatives with "
            "less adverse impact."
        )
    if "base_rate" in causes:
        return "Decide, as policy, whether this group may bear more errors under one threshold."
    return "Review a sample of this group's errors, and check its input data."
