"""Where a new model does worse than the one under audit, on the measures that matter."""

import numpy as np
import pandas as pd

from auditor.analyses.comparisons import ScoreComparison
from auditor.analyses.question import Need, unmet
from auditor.analyses.study import Block, Study
from auditor.conclusions.bounds import ROUNDING, with_info
from auditor.conclusions.claims import weighed_changes
from auditor.conclusions.gaps import Terms
from auditor.conclusions.kinds import CONCERNS, kind_of
from auditor.conclusions.rows import COLUMNS, judged_rows
from auditor.data.grouping import OVERALL
from auditor.metrics import AUROC, FNR, FPR, AuditorMetric
from auditor.text import named

STATUSES = np.array(["concern", "unsettled", "clear"])  # from the worst


def losses(study: Study, terms: Terms) -> Block:
    """A row for each level, on the measure on which it loses most."""
    rows = _changes(study, terms)
    is_concern = (rows["verdict"] == "loss") & (rows["gravity"] > 1 + ROUNDING)
    is_clear = (rows["at_worst"] <= 1) & ~rows["too_few"]
    rows["place"] = np.select([is_concern, is_clear], [0, 2], 1)
    rows = rows[rows["n"] > 0].sort_values(["place", "gravity"], ascending=[True, False])
    rows = rows.drop_duplicates(["feature", "level"]).sort_index()

    # A level that loses no more than everybody does adds nothing.
    is_overall, everybody = rows["feature"] == OVERALL, rows.iloc[0]
    excess = rows[["lower", "upper"]].abs().min(axis=1) - abs(everybody["estimate"])
    stands_out = (rows["metric"] == everybody["metric"]) & (excess > terms.tolerance)
    is_folded = (rows["place"] == 0) & (everybody["place"] == 0) & ~stands_out & ~is_overall
    masses = {
        (grouping.name, level): own
        for grouping in study.groupings
        for level, own in zip(grouping.levels, study.cohort.class_masses(grouping), strict=True)
    }
    keys = rows[["feature", "level", "metric"]].to_numpy()
    among = [masses[feature, level][int(metric != "fpr")] for feature, level, metric in keys]
    return judged_rows(
        len(rows),
        **{name: rows[name] for name in COLUMNS if name in rows},
        group=np.where(is_overall, "all rows", list(map(named, rows["feature"], rows["level"]))),
        kind="new_model_worse",
        status=STATUSES[rows["place"]],
        people=rows["estimate"].abs() * among,
        explained_by=np.where(is_folded, "all rows", ""),
    )


def _changes(study: Study, terms: Terms) -> pd.DataFrame:
    """Each loss, and what its interval allows `at_worst`, in multiples of its bound."""
    design = study.design
    assert design.rival
    metrics: list[AuditorMetric] = [] if unmet(study, [Need.GRADES, Need.RIVAL]) else [AUROC()]
    if not unmet(study, [Need.THRESHOLD, Need.RIVAL]):
        metrics += [rate for rate in (FNR(), FPR()) if kind_of(rate) in CONCERNS[design.flag_means]]
    question = ScoreComparison(metrics or [AUROC()], "difference")
    paired = study.but(audited_score=design.rival.column, new_score=design.score.column)
    rows = with_info(question.answer(paired), question.describe())
    is_error = rows["metric"] != "auroc"
    before, ratio = rows["reference_estimate"], terms.ratio_tolerance
    # The errors may multiply by the ratio, and the successes be divided by it.
    by_ratio = ((ratio - 1) * before).clip(upper=(1 - before) * (1 - 1 / ratio))
    by_ratio = by_ratio.where(is_error, np.inf)
    bound = by_ratio.clip(upper=terms.tolerance).clip(lower=ROUNDING)
    return rows.assign(
        verdict=weighed_changes(rows, design.inference.confidence_level)["verdict"],
        gravity=rows["estimate"].where(is_error, -rows["estimate"]) / bound,
        at_worst=rows["upper"].where(is_error, -rows["lower"]) / bound,
        why=design.rival.column,
    )
