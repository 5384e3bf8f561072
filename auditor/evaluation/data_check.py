"""The data check: in plain words, everything that was dropped, changed or looks wrong."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from auditor.constants import FEW_CLUSTERS, MIN_EFFECTIVE_SHARE, MIN_PEOPLE
from auditor.core.data.grouping import Grouping
from auditor.core.data.score import CLIP
from auditor.core.design import Cutoff, Scorer
from auditor.core.plan_edits import named_bins, respelt_columns
from auditor.core.study import Study
from auditor.core.tolerances import too_few
from auditor.core.words import Words
from auditor.evaluation.cautions import (
    cautions,
    decided,
    head_count,
    looks_reversed,
    sample_size_notes,
)
from auditor.text import as_text, counted, listed, percent, spelling

if TYPE_CHECKING:
    from auditor.api.workspace import Workspace

# With fewer flags expected at the overall rate, chance alone leaves a level without any once in
# twenty times: exp(-3) is 0.05.
MIN_EXPECTED = 3


class Check(NamedTuple):
    """One line of the data check."""

    severity: Literal["info", "warning"]
    text: str
    with_row_numbers: str = ""  # a longer form for the analyst, which a report leaves out
    kind: Literal["general", "small_levels"] = "general"  # a report lists small levels apart

    def __str__(self) -> str:
        return self.with_row_numbers or self.text


def data_check(audit: Workspace) -> list[Check]:
    """Every check, in the order in which it is shown."""
    checks = [
        *_row_checks(audit),
        *_count_and_weight_checks(audit),
        *column_checks(audit),
        *level_checks(audit),
        Check("info", _outcome_balance(audit)),
        *scarcity_checks(audit),
        *_cluster_checks(audit),
        *_feature_checks(audit),
        *(Check("warning", warning) for warning in audit.role_checks.warnings(audit.study.design)),
    ]
    for scorer in audit.plan.scores:
        checks += [*_score_checks(audit, scorer), *threshold_checks(audit, scorer)]
    study = _without_incomplete_threshold(audit.study)
    return [*checks, *(Check("warning", caution) for caution in cautions(study))]


def rows_sentence(audit: Workspace) -> str:
    """The rows used and left out, and the outcome's balance."""
    rows = f"{_row_counts(audit)}{audit.rows.why_left_out}."
    return " ".join([rows, *sample_size_notes(audit.study), _outcome_balance(audit)])


def _without_incomplete_threshold(study: Study) -> Study:
    """Drop thresholds that miss a level. `threshold_checks` reports that, and the rest can run."""
    scorer = study.design.score
    try:
        study.model_of(scorer)
    except ValueError:
        return study.but(scores=(scorer.unvalidated_copy(threshold=Cutoff()),))
    return study


def _row_counts(audit: Workspace) -> str:
    """A clause, which its callers end."""
    read, left_out = len(audit.table.frame), audit.rows.n_left_out
    return f"{counted(read, 'row')} read, {read - left_out:,} used, {left_out:,} left out"


def _row_checks(audit: Workspace) -> Iterator[Check]:
    rows, plan = audit.rows, audit.plan
    yield Check("info", f"{_row_counts(audit)}.")
    for reason, left_out in rows.left_out.items():
        clause = f"{counted(len(left_out), 'row')} left out because {reason}"
        numbers = rows.numbers(left_out)  # none under disclosure control
        yield Check("info", f"{clause}.", f"{clause} ({numbers})." if numbers else "")
    if (stack := plan.stacked_models) and stack.made:
        how = f"by {listed(stack.ids)}" if stack.ids else "by their order"
        yield Check("info", f"Other models' rows, matched {how}, give {listed(stack.made)}.")
    yield from (Check("info", note) for note in (*audit.table.notes, *rows.step_notes))
    yield from (Check("warning", note) for note in rows.notes)
    if plan.audited_score not in (None, plan.score.column):
        yield Check(
            "warning",
            f"The plan's audited_score, '{plan.audited_score}', is not among its scores. Its only "
            f"score, '{plan.score.column}', is audited.",
        )


def _count_and_weight_checks(audit: Workspace) -> Iterator[Check]:
    yield from (Check("info", sentence) for sentence in sample_size_notes(audit.study))
    plan, tuning = audit.plan, audit.rows.tuning
    if plan.count is not None and plan.tune_on and tuning.people.total >= plan.min_cell:
        aside = tuning.people.named(tuning.people.total)
        yield Check("info", f"Besides those, {aside} are set aside for tuning thresholds.")
    yield from _uneven_weights(audit.study)


def _uneven_weights(study: Study) -> Iterator[Check]:
    """Judged within each class, since a sample that favours cases is uneven by design."""
    cohort, people = study.cohort, study.cohort.people
    if people.weights is None:
        return
    sizes, effective = cohort.overall.sizes, cohort.overall.effective_sizes
    if cohort.n_known:
        sizes, effective = cohort.classes(cohort.overall), cohort.effective_classes(cohort.overall)
    if effective.sum() < MIN_EFFECTIVE_SHARE * sizes.sum():
        yield Check(
            "warning",
            f"The weights in '{study.design.weight}' are very uneven: the heaviest alone is "
            f"{percent(people.weights.max() / people.total)} of their sum. Check it for a slip, "
            "since a few people decide the estimates.",
        )


def column_checks(audit: Workspace) -> Iterator[Check]:
    """Where the file's columns are not those that the plan was made for."""
    plan, frame = audit.plan, audit.table.frame
    for name, in_file in respelt_columns(plan, frame).items():
        yield Check("info", f"The file's column '{in_file}' is taken as '{name}'.")
    for name, new_name in plan.renamed_columns.items():
        if name != new_name and name in frame and new_name in frame:
            yield Check(
                "warning",
                f"The file has both '{name}' and its new name '{new_name}'. '{name}' is used.",
            )
    unused = [name for name in plan.absent_columns if name not in plan.columns]
    if absent := [name for name in unused if name not in audit.frame]:
        yield Check(
            "warning",
            f"The file has no column {listed(absent, most=50)}, which the plan was made with. "
            "Settings that use it are not in force.",
        )
    if returned := [name for name in unused if name in audit.frame]:
        yield Check(
            "warning",
            f"The plan has no settings for {listed(returned, most=50)}. They were taken out for an "
            "earlier file, which had no such column.",
        )


def level_checks(audit: Workspace) -> Iterator[Check]:
    """Where a feature's levels are not those that the plan was made for."""
    for name, gone, new in audit.changed_levels:
        sentences = [f"The levels of '{name}' are not those that the plan expects."]
        if gone:
            sentences.append(f"Gone: {listed(gone, most=20)}.")
        if new:
            sentences.append(f"New: {listed(new, most=20)}.")
        yield Check("warning", " ".join(sentences))
    for feature in audit.plan.features:
        if feature.reference is None:
            continue
        grouping = audit.features[feature.column]
        try:
            grouping.find(feature.reference)
        except ValueError as error:
            yield Check("warning", f"A reference level is gone, so there are no findings. {error}")
    for name, level in audit.plan.unused_references.items():
        yield Check(
            "warning",
            f"For comparing groups alone, the plan named '{level}' as the reference level of "
            f"'{name}'. That is not in force: a feature has one reference level for everything.",
        )


def _outcome_balance(audit: Workspace) -> str:
    """How many people are positive, negative and unknown, and which values mean which."""
    study = audit.study
    cohort, people = study.cohort, study.cohort.people
    class_of = cohort.outcomes[1]
    if cohort.outcome is None:
        return "There is no outcome, so only who gets which decision can be audited."
    negatives, positives = cohort.classes(cohort.overall)[0]
    share = percent(positives / max(positives + negatives, 1))
    if people.is_weighted and (known := people.sum(cohort.known)):
        share += f"; weighted, {percent(people.sum(cohort.truth) / known)}"
    if timing := study.design.encounters:
        return (
            f"By '{cohort.outcome.column}', there is an event for {counted(positives, timing.per)} "
            f"({share}), and none for {negatives:,.0f}."
        )
    positive_values = [value for value in class_of if class_of[value] == 1]
    negative_values = [value for value in class_of if class_of[value] == 0]
    if cohort.outcome.blank_is_negative:
        negative_values.append("(blank)")

    def in_brackets(values: Sequence[object]) -> str:
        return f" ({listed(values)})" if values else ""

    text = (
        f"'{cohort.outcome.column}' is positive{in_brackets(positive_values)} in "
        f"{head_count(study, positives)} ({share}), and negative{in_brackets(negative_values)} in "
        f"{negatives:,.0f}."
    )
    is_told = cohort.known.all() or audit.plan.censoring  # whose step has a line of its own
    return text if is_told else f"{text} {_unknown_outcomes(audit)}"


def _unknown_outcomes(audit: Workspace) -> str:
    """Who has no outcome, and which figures they still count in."""
    study = audit.study
    cohort, words = study.cohort, study.design.words
    unknown = cohort.people.count(~cohort.known)
    who, count = head_count(study, unknown), "counts" if unknown == 1 else "count"
    try:
        flagged = study.model.flagged
    except ValueError:  # a level has no threshold, which `threshold_checks` reports
        flagged = None
    if flagged is None:
        return f"It is blank for {who}, left out of every figure that needs an outcome."
    rates = f"in the share {words.flagged}, but not in rates of {words.events} or of errors"
    # Saying who they are gives the number flagged, which a shared document withholds if small.
    may_be_named = unknown >= max(2, audit.plan.min_cell)
    for side in (True, False):
        if may_be_named and ((flagged == side) == ~cohort.known).all():
            return (
                f"It is blank for the {who} that were {decided(words, side)}. They count {rates}."
            )
    return f"It is blank for {who}, which {count} {rates}."


def scarcity_checks(audit: Workspace) -> Iterator[Check]:
    """Whether either class of the outcome is too rare to measure anything."""
    cohort = audit.study.cohort
    negatives, positives = cohort.classes(cohort.overall)[0]
    if cohort.outcome and (fewest := min(negatives, positives)) < MIN_PEOPLE:
        words = audit.study.words
        scarce = words.count(fewest, words.events if positives < negatives else words.non_events)
        yield Check(
            "warning", f"With {scarce}, little can be measured. Check the outcome and filters."
        )


def _cluster_checks(audit: Workspace) -> Iterator[Check]:
    if (name := audit.study.design.inference.cluster) is not None:
        clusters = int(audit.study.cohort.clusters(name).max()) + 1
        text = f"Rows that share '{name}' are resampled together: {counted(clusters, 'cluster')}."
        if clusters < FEW_CLUSTERS:
            yield Check("warning", f"{text} With so few, confidence intervals are wide.")
        else:
            yield Check("info", text)
    elif (name := audit.role_checks.repeated_id) is not None:
        yield Check(
            "warning",
            f"'{name}' looks like an ID that repeats. Set it as the cluster column, or intervals "
            "may be too narrow.",
        )


def _feature_checks(audit: Workspace) -> Iterator[Check]:
    design = audit.study.design
    # No edit leads here, but a saved plan can.
    if design.outcome and design.outcome.column in design.every_feature:
        yield Check(
            "warning",
            f"'{design.outcome.column}' is both the outcome and a feature, so its gaps mean "
            "nothing. Take it off the features.",
        )
    for name, grouping in audit.features.items():
        yield from (Check("info", note) for note in grouping.notes)
        if not grouping.parents and (blank := grouping.sizes[grouping.is_blank].sum()):
            yield Check(
                "info",
                f"'{name}' is blank in {head_count(audit.study, blank)}, shown as the group "
                "(Missing).",
            )
        yield from _small_levels(audit, grouping)


def _small_levels(audit: Workspace, grouping: Grouping) -> Iterator[Check]:
    """Levels with too few people; and of the others, those with too few cases or non-cases."""
    counts, people = audit.study.cohort.counts(grouping), grouping.people
    words = audit.study.words
    least = f"{MIN_PEOPLE} effective" if people.is_weighted else MIN_PEOPLE
    is_tiny = too_few(counts, ["n"])
    shortages = [
        (
            is_tiny,
            "Too small to judge",
            people.noun if words.people == Words().people else words.people,
        )
    ]
    if audit.plan.audited_outcome:
        lacks_cases = too_few(counts, ["n_pos"]) & ~is_tiny
        lacks_non_cases = too_few(counts, ["n_neg"]) & ~is_tiny
        shortages += [
            (lacks_cases, "Too few to judge misses, discrimination or calibration", words.events),
            (
                lacks_non_cases,
                "Too few to judge false alarms, discrimination or calibration",
                words.non_events,
            ),
        ]
    for is_short, opening, unit in shortages:
        if is_short.any():
            levels = listed(compress(grouping.levels, is_short))
            yield Check(
                "warning",
                f"{opening} in '{grouping.name}', with under {least} {unit}: "
                f"{counted(is_short.sum(), 'group')} ({levels}).",
                kind="small_levels",
            )


def _score_checks(audit: Workspace, scorer: Scorer) -> Iterator[Check]:
    """How a score's values are read, and whether they can rank people."""
    name, score = scorer.column, audit.study.score_of(scorer)
    low, high = score.extent
    yield from (Check("info", note) for note in score.notes)
    if score.has_infinities:
        yield Check(
            "info",
            f"'{name}' has infinite values. They rank highest or lowest, and are drawn in the end "
            "bars.",
        )
    if low == high:
        yield Check("warning", f"Every value of '{name}' is {as_text(low)}, so it ranks nobody.")
    if warning := looks_reversed(audit.study.but(audited_score=name)):
        yield Check("warning", warning)
    if scorer.order:
        yield Check("info", f"'{name}' is read in the order {listed(scorer.order, most=20)}.")
    elif score.is_decision:
        yield Check("info", f"'{name}' is a yes/no decision, so calibration does not apply.")
    elif not score.is_probability and audit.plan.audited_outcome:
        hint = " If it is a percentage, declare it as 0-100." if low >= 0 and high <= 100 else ""
        yield Check(
            "info",
            f"'{name}' runs from {low:g} to {high:g}, so it is not read as a probability, and "
            f"calibration and decision curves do not apply.{hint}",
        )
    if scorer.confidence_in:
        yield Check(
            "info",
            f"'{name}' is read as the confidence in '{scorer.confidence_in}', and turned into the "
            "risk of the outcome. Its threshold is a risk.",
        )
    if scorer.percent:
        yield Check("info", f"'{name}' is read as a percentage. Its largest value is {high:g}.")
    if scorer.lower_is_positive:
        yield Check("info", f"A lower '{name}' is read as a higher chance of the outcome.")
    if scorer.clip:
        yield Check(
            "info", f"For calibration, risks of '{name}' are kept {CLIP:g} away from 0 and 1."
        )


def threshold_checks(audit: Workspace, score: Scorer) -> Iterator[Check]:
    """Whether thresholds by level fit the feature's levels, and whether they flag all or none."""
    threshold, name = score.threshold, score.column
    if threshold.feature is not None:
        levels = audit.study.threshold_levels(threshold.feature).levels
        in_plan, in_data = set(map(spelling, threshold.levels)), set(map(spelling, levels))
        if gone := [level for level in threshold.levels if spelling(level) not in in_data]:
            text = (
                f"'{name}' has thresholds for levels that '{threshold.feature}' lacks: "
                f"{listed(gone, most=20)}."
            )
            if any(threshold.feature == binned for binned, *_ in named_bins(audit.plan)):
                text += " Quantile bins move with the rows: give edges in place of a count."
            yield Check("warning", text)
        if new := [level for level in levels if spelling(level) not in in_plan]:
            has_default = threshold.value is not None
            fate = "take the default threshold" if has_default else "need a threshold or a default"
            yield Check(
                "info" if has_default and not gone else "warning",
                f"For '{name}', these levels of '{threshold.feature}' {fate}: "
                f"{listed(new, most=20)}.",
            )
            if not has_default:
                return
    if audit.study.policy_of(score) is None:
        return
    study = audit.study.but(audited_score=name)
    if study.flagged.all() or not study.flagged.any():
        who = "Everybody" if study.flagged.all() else "Nobody"
        low, high = study.score.extent
        yield Check(
            "warning",
            f"{who} is {audit.study.words.flagged} at this threshold: '{name}' runs from "
            f"{low:g} to {high:g}.",
        )
    else:
        yield from _levels_with_all_or_none_flagged(study)


def _levels_with_all_or_none_flagged(study: Study) -> Iterator[Check]:
    """Only levels that are large enough to judge, and where chance is no explanation."""
    scorer, flagged = study.design.score, study.flagged
    by = scorer.threshold.feature
    names = [feature.column for feature in study.design.features]
    if by is not None:
        names.append(by)
    share = study.cohort.people.mean(flagged)
    for name in dict.fromkeys(names):
        grouping = study.grouping(name, "include" if name == by else None)
        is_judged = ~too_few({"n": grouping.effective_sizes}, ["n"])
        counts = grouping.tally(flagged, 2)
        with_threshold = list(scorer.threshold.levels) if name == by else []
        has_threshold = np.isin(grouping.levels, with_threshold)
        for who, absent_flag in (("Nobody", True), ("Everybody", False)):
            expected = grouping.effective_sizes * (share if absent_flag else 1 - share)
            has_none = counts[:, int(absent_flag)] == 0
            is_odd = is_judged & has_none & (has_threshold | (expected >= MIN_EXPECTED))
            if is_odd.any():
                levels = listed(compress(grouping.levels, is_odd))
                yield Check(
                    "warning",
                    f"{who} is {study.design.words.flagged} by '{scorer.column}' where "
                    f"'{name}' is {levels}.",
                )
