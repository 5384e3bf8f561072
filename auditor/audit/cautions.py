"""What a reader must hear before any finding, because it changes what findings mean."""

from collections.abc import Iterator
from itertools import compress

from auditor.analyses import confounds
from auditor.analyses.study import Study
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
