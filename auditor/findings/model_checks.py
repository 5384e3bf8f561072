"""Whether the model works at all, and whether its risks are right, for all rows together.

Where a new model does worse than the one under audit, on the measures that matter.
"""

import numpy as np
import pandas as pd

from auditor.constants import OUTCOME_RATIO, REVERSED_AUROC, TOLERANCE, USEFUL_AUROC
from auditor.core.artefacts import copies_of
from auditor.core.data.grouping import OVERALL, Grouping
from auditor.core.inference.evidence import Contrast, Span
from auditor.core.inference.summaries import Summariser, Tally
from auditor.core.question import Need, unmet
from auditor.core.study import Block, Study
from auditor.core.tolerances import ROUNDING, Bounds, too_few, with_info
from auditor.evaluation.claims import weighed_changes
from auditor.evaluation.comparisons import ScoreComparison
from auditor.findings.columns import COLUMNS, judged_rows
from auditor.findings.kinds import CONCERNS, kind_of
from auditor.findings.metric_gaps import Terms
from auditor.metrics import AUROC, FNR, FPR, AuditorMetric
from auditor.text import named


def usefulness(study: Study, terms: Terms) -> Block:
    """One row of a judgement. `why` is constant, nobody, everybody, reversed, chance or weak."""
    cohort, tail = study.cohort, study.design.inference.tail
    known = study.score.raw[cohort.known]
    can_rank = bool((known != known[:1]).any())  # not if outcomes come with one decision alone
    why, works, auroc = "", False, _summariser(study, cohort.overall).of_ranks().span(tail)
    figures = {"metric": "auroc", "reference": "chance", **_figures(auroc, 0.5, auroc)}
    if can_rank and not _is_scarce(study):
        why, works = _why_it_ranks_nobody(*np.ravel(auroc)), bool(auroc.low[0] > 0.5)
        if (flags := _among_flagged(study)) is not None:
            of_flags = _why_it_flags_at_random(flags, terms, 2 * tail)
            if of_flags is None and why != "reversed":
                why, works = "", True
            elif study.score.is_decision:
                why, works = of_flags or "", False
                figures = {"metric": "prevalence", "reference": "the unflagged"}
                figures |= _figures(flags.own, flags.other.value[0], flags.gap)
    why = _why_it_decides_nothing(study) or why
    return _of_all_rows(
        study,
        kind="uninformative",
        status="concern" if why else "clear" if works else "unsettled",
        people=float(cohort.people.total),
        why=why,
        gravity=np.inf if why else 0.0,
        is_shown=bool(why) or can_rank,
        **figures,
    )


def average_risk(study: Study) -> Block:
    """One row, which is shown if the cases are really far more or fewer than the risks predict."""
    cohort, score = study.cohort, study.score
    if not score.is_probability or score.is_decision or _is_scarce(study):
        return _of_all_rows(study, is_shown=False)
    evidence = _summariser(study, cohort.overall).of_counts(
        Tally(cohort.known, cohort.truth), score.risk
    )
    ratio, observed = evidence.span(study.design.inference.tail), evidence.value[0, 0]
    expected, (value, low, high) = np.ravel(evidence.expected)[0], np.ravel(ratio)
    return _of_all_rows(
        study,
        kind="miscalibrated",
        status="noted",
        metric="observed_over_expected",
        reference="the mean risk",
        people=abs(observed - expected) * evidence.weight[0, 0],
        is_shown=(low > 1 and value > OUTCOME_RATIO) or (high < 1 and value < 1 / OUTCOME_RATIO),
        **_figures(ratio, expected, ratio) | {"level_estimate": observed},
    )


def _of_all_rows(study: Study, **columns: object) -> Block:
    overall = study.cohort.overall
    names = {"group": "all rows", "feature": overall.name, "level": overall.levels[0]}
    return judged_rows(
        1, **names, **study.cohort.counts(overall), too_few=_is_scarce(study), **columns
    )


def _figures(own: Span, other: float, estimate: Span) -> dict[str, object]:
    ends = dict(zip(("estimate", "lower", "upper"), estimate, strict=True))
    return {"level_estimate": own.value, "reference_estimate": other, **ends}


def _is_scarce(study: Study) -> bool:
    return bool(too_few(study.cohort.counts(study.cohort.overall), ("n_pos", "n_neg"))[0])


def _summariser(study: Study, grouping: Grouping) -> Summariser:
    cluster = study.design.inference.cluster
    return Summariser(study.cohort, study.score, grouping, cluster, copies_of(study))


def _among_flagged(study: Study) -> Contrast | None:
    """The outcome rate of the flagged against the others'. Two values alone are a decision."""
    cohort, flagged = study.cohort, study.model.flagged
    if flagged is None and study.score.is_decision:
        flagged = study.score.values == study.score.values.max()
    if flagged is None:
        return None
    sides = cohort.divided("", ("flagged", "unflagged"), ~flagged)
    rates = _summariser(study, sides).of_counts(Tally(cohort.known, cohort.truth))
    return rates.against(rates.others(), study.design.inference.tail).at(np.zeros(1, int))


def _why_it_flags_at_random(flags: Contrast, terms: Terms, alpha: float) -> str | None:
    """None if outcomes are really commoner among the flagged, and "" if the data cannot tell."""
    reach = Bounds(terms.tolerance, OUTCOME_RATIO, OUTCOME_RATIO).reach(flags)
    if flags.p[0] <= alpha and reach.value[0] > 0:
        return "weak" if reach.is_within[0] else None
    if flags.p[0] <= alpha and reach.is_large[0]:
        return "reversed"
    ratio = terms.ratio_tolerance
    return "chance" if Bounds(np.inf, ratio, ratio).reach(flags).high[0] <= 1 else ""


def _why_it_decides_nothing(study: Study) -> str:
    (lowest, highest), flagged = study.score.extent, study.model.flagged
    if lowest == highest and not study.score.scale.decision:
        return "constant"
    if flagged is None or flagged.any() != flagged.all():
        return ""
    return "everybody" if flagged.all() else "nobody"


def _why_it_ranks_nobody(auroc: float, low: float, high: float) -> str:
    if high < 0.5 and auroc < REVERSED_AUROC:
        return "reversed"
    if low <= 0.5 and high < USEFUL_AUROC:
        return "chance"
    return "weak" if high < 0.5 + TOLERANCE else ""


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
