"""The plan that puts an option in force."""

import math

from auditor.audit.workspace import Workspace
from auditor.design import Cutoff, Origin
from auditor.plan import Plan
from auditor.present.findings import Row


def with_option(audit: Workspace, option: Row) -> Plan:
    """`option` is a measured row of `Options.table`.

    Scores are the file's, so recalibration is tried as the threshold that flags the same people.
    """
    plan, value = audit.plan, option["threshold"]
    if option["option"] == "model":
        if not math.isnan(value):
            origin = _origin(audit, f"to flag as many as {plan.score.column} did,")
            plan = plan.with_score(option["model"], threshold=Cutoff(value=value, origin=origin))
        new = None if plan.new_score == option["model"] else plan.new_score
        return plan.but(audited_score=option["model"], new_score=new)
    origin = _origin(audit, f"to narrow the gap where {option['group']},")
    if option["option"] == "threshold":
        return plan.with_score(plan.score.column, threshold=Cutoff(value=value, origin=origin))
    widened, feature = audit.with_feature_of(option)
    cutoff = plan.score.threshold
    if cutoff.levels:  # the others were chosen in some other way
        origin = origin.but(method=f"level by level, lastly {origin.method}")
    levels = cutoff.levels | {option["level"]: value}
    return widened.plan.with_threshold(feature=feature, levels=levels, levels_origin=origin)


def can_try(option: Row) -> bool:
    return option["option"] == "model" or not math.isnan(option["threshold"])


def _origin(audit: Workspace, how: str) -> Origin:
    origin, rows = audit.origin(how), audit.rows
    is_all_known = rows.tuning.n_known == len(rows.tuning)
    # Who is flagged is seen in the rows with no outcome too.
    return origin if is_all_known else origin.but(rows=rows.named(tuning=True, known=False))
