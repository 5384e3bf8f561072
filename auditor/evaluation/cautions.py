"""What a reader must hear before any finding, because it changes what findings mean.

In words: how many people the rows stand for, and what their weights cost.

Settings that are valid, but more likely a slip than meant.
"""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from auditor.constants import MIN_EFFECTIVE_SHARE
from auditor.core import artefacts as confounds
from auditor.core.cache import cached
from auditor.core.data.cohort import Cohort
from auditor.core.study import Study
from auditor.core.tolerances import too_few
from auditor.suggest import groups as counting
from auditor.suggest.profile import profiled
from auditor.text import listed, named, percent, quoted


def cautions(study: Study) -> Iterator[str]:
    cohort, design = study.cohort, study.design
    if (copies := confounds.copies_of(study)) > 1:
        yield (
            f"Rows are duplicated: each appears {copies:,} times or more, alike in every column, "
            "as after a faulty join. Findings allow for that, but other intervals are too narrow. "
            "Remove them, or name an ID as the cluster."
        )
    elif confounds.has_repeats(study):
        yield (
            "Many rows are alike in every column. Are they duplicated, as after a faulty join? "
            "They count as different people here. If they are not, every interval is too narrow: "
            "remove the copies, or name an ID as the cluster."
        )
    if placeholder := confounds.placeholder_id(study):
        value, size = placeholder
        yield (
            f"In '{design.inference.cluster}', the one value {quoted(value)} covers "
            f"{cohort.people.named(size)} ({percent(size / cohort.people.total)}). Is it a "
            "placeholder for an unknown ID? Those rows count as one, which hides gaps. If so, give "
            "each its own ID."
        )
    if proxy := confounds.proxy_feature(study):
        yield (
            f"'{design.weight}' shares each '{design.inference.cluster}' among the levels of "
            f"'{proxy.name}', as probabilities of proxy groups do. That tends to understate gaps, "
            "so these groups are never called clear."
        )
    for feature, shares, ends in confounds.uneven_unknowns(study):
        most, least = (
            f"{percent(shares[i])} where {named(feature.name, feature.levels[i])}" for i in ends
        )
        yield (
            f"The share of unknown outcomes differs between groups: {most}, against {least}. "
            "What is measured on the known ones may not hold for the others."
        )
    if confounds.known_side(study) is not None:
        yield (
            "Outcomes are known on just one side of the threshold, so sensitivity and specificity "
            f"say nothing. Other measures of error cover {coverage(study)}."
        )
    elif uneven := [
        named(feature.name, level)
        for feature in study.features.values()
        for level in compress(feature.levels, confounds.one_sided(study, feature))
    ]:
        yield (
            "Outcomes are known far more often on one side of the threshold than on the other "
            f"where {listed(uneven, quote=False)}. Errors and ranking are not judged there."
        )
    if (by := design.score.threshold.feature) is not None and (law := legal_caution(study, by)):
        yield f"Thresholds differ by '{by}'. {law}"


def legal_caution(study: Study, by: str) -> str:
    """Of a threshold for each level of the column `by`."""
    grouping = study.grouping(by, "include")
    if study.design.flag_means == "help" or study.is_context(grouping):
        return ""
    return "A threshold by protected group is generally unlawful in US hiring and lending."


def coverage(study: Study) -> str:
    """Whom measures of the outcome cover, if not everybody."""
    cohort, side = study.cohort, confounds.known_side(study)
    if not 0 < cohort.n_known < len(cohort):
        return ""
    favoured = {"opportunity": True, "penalty": False}.get(study.design.flag_means or "")
    kind = "approved" if side == favoured else "flagged" if side else "unflagged"
    who = cohort.people.named(cohort.people.count(cohort.known), "" if side is None else kind)
    return f"only the {who} with a known outcome"


def whom_rows_stand_for(study: Study) -> Iterator[str]:
    design, people = study.design, study.cohort.people
    if design.count is not None:
        yield f"By the counts in '{design.count}', the audit covers {people.named(people.total)}."
    if people.weights is not None:
        idle = people.count(people.weights == 0)
        of_them = f", {idle:,} of them with a weight of 0" * bool(idle)
        before = " before clustering" * (design.inference.cluster is not None)
        yield (
            f"Estimates are weighted by '{design.weight}'. The effective sample size{before} is "
            f"{people.effective:,.0f}, from {people.named(people.total)}{of_them}."
        )


def heavy_weights(study: Study) -> Iterator[str]:
    """Within each class, since a sample that favours cases is uneven by design."""
    cohort, people = study.cohort, study.cohort.people
    if people.weights is None:
        return
    sizes, worth = cohort.overall.sizes, cohort.overall.effective_sizes
    if cohort.n_known:
        sizes, worth = cohort.classes(cohort.overall), cohort.effective_classes(cohort.overall)
    if worth.sum() < MIN_EFFECTIVE_SHARE * sizes.sum():
        yield (
            f"The weights in '{study.design.weight}' are very uneven: the heaviest alone is "
            f"{percent(people.weights.max() / people.total)} of their sum. Check it for a slip, "
            "since a few people decide the estimates."
        )


def unnamed_columns(study: Study) -> Iterator[str]:
    """For Python, which has no data check to ask in."""
    for one in counting.unanswered(_lookalikes(study.cohort), study.design):
        yield (
            f"'{one.column}' looks like a {one.role}, but each row is taken as one person. If it "
            f"is, pass {one.role}={one.column!r} to Auditor. If not, drop the column."
        )


@cached
def _lookalikes(cohort: Cohort) -> list[counting.Lookalike]:
    return counting.lookalikes(list(profiled(cohort.frame).values()))


# With fewer expected at the overall rate, chance alone leaves a level without any once in twenty.
MIN_EXPECTED = 3


def one_sided_levels(study: Study) -> Iterator[str]:
    """Levels that are large enough to judge, and in which everybody or nobody is flagged."""
    score, flagged = study.design.score, study.flagged
    by = score.threshold.feature
    names = [feature.column for feature in study.design.features]
    for name in dict.fromkeys([*names, *([] if by is None else [by])]):
        grouping = study.grouping(name, "include" if name == by else None)
        judged, counts = (
            ~too_few({"n": grouping.effective_sizes}, ["n"]),
            grouping.tally(flagged, 2),
        )
        has_own = np.isin(grouping.levels, list(score.threshold.levels) if name == by else [])
        for who, lacking in (("Nobody", True), ("Everybody", False)):
            expected = grouping.effective_sizes * grouping.people.mean(flagged == lacking)
            odd = judged & (counts[:, int(lacking)] == 0) & (has_own | (expected >= MIN_EXPECTED))
            if odd.any():
                levels = listed(compress(grouping.levels, odd))
                yield f"{who} is flagged by '{score.column}' in these levels of '{name}': {levels}."


def outcome_as_feature(study: Study) -> Iterator[str]:
    """No edit leads here, but a saved plan can."""
    outcome = study.design.outcome
    if outcome and outcome.column in study.design.every_feature:
        yield (
            f"'{outcome.column}' is both the outcome and a feature, so its gaps mean nothing. "
            "Take it off the features."
        )
