"""The data check: in plain words, everything that was dropped, changed or looks wrong."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import compress
from typing import TYPE_CHECKING, Literal, NamedTuple

from auditor.constants import FEW_CLUSTERS, MIN_PEOPLE
from auditor.core.data.grouping import Grouping
from auditor.core.data.score import CLIP
from auditor.core.design import Cutoff, Scorer
from auditor.core.expected_levels import named_bins
from auditor.core.plan_edits import respelt_columns
from auditor.core.tolerances import too_few
from auditor.evaluation.cautions import (
    cautions,
    heavy_weights,
    one_sided_levels,
    outcome_as_feature,
    whom_rows_stand_for,
)
from auditor.evaluation.performance import looks_reversed
from auditor.text import as_text, counted, listed, spelling

if TYPE_CHECKING:
    from auditor.api.workspace import Workspace


class Check(NamedTuple):
    severity: Literal["info", "warning"]
    text: str
    rows: str = ""  # row numbers, which a report leaves out
    kind: Literal["general", "small_levels"] = "general"  # a report lists small levels apart

    def __str__(self) -> str:
        return f"{self.text[:-1]} ({self.rows})." if self.rows else self.text


def data_check(audit: Workspace) -> list[Check]:
    checks = [
        *_rows(audit),
        *_people(audit),
        *column_checks(audit),
        *level_checks(audit),
        *_outcome(audit),
    ]
    checks += [*_clusters(audit), *_features(audit)]
    checks += [Check("warning", doubt) for doubt in audit.doubts.about(audit.plan)]
    for score in audit.plan.scores:
        checks += [*_scale(audit, score), *threshold_checks(audit, score)]
    study = audit.study
    if _levels_lack_thresholds(audit, study.design.score):  # which a check above has said
        study = study.but(scores=(study.design.score.replacing(threshold=Cutoff()),))
    return [*checks, *(Check("warning", caution) for caution in cautions(study))]


def _levels_lack_thresholds(audit: Workspace, score: Scorer) -> bool:
    try:
        audit.study.model_of(score)
    except ValueError:
        return True
    return False


def rows_sentence(audit: Workspace) -> str:
    """The rows used and left out, and the outcome's balance."""
    rows = f"{next(_rows(audit)).text[:-1]}{audit.rows.why_left_out}."
    return " ".join([rows, *whom_rows_stand_for(audit.study), str(next(_outcome(audit)))])


def column_checks(audit: Workspace) -> Iterator[Check]:
    """Where the file's columns are not those that the plan was made for."""
    plan, frame = audit.plan, audit.table.frame
    for name, found in respelt_columns(plan, frame).items():
        yield Check("info", f"The file's column '{found}' is taken as '{name}'.")
    for name, now in plan.renamed_columns.items():
        if name != now and name in frame and now in frame:
            yield Check(
                "warning", f"The file has both '{name}' and its new name '{now}'. '{name}' is used."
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
    for name, gone, new in audit.changed_levels:
        changes = {"Gone": gone, "New": new}
        said = " ".join(f"{how}: {listed(one, most=20)}." for how, one in changes.items() if one)
        yield Check(
            "warning", f"The levels of '{name}' are not those that the plan expects. {said}"
        )
    for feature in (one for one in audit.plan.features if one.reference is not None):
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


def scarcity_checks(audit: Workspace) -> Iterator[Check]:
    cohort = audit.study.cohort
    negatives, positives = cohort.classes(cohort.overall)[0]
    if cohort.outcome and (fewest := min(negatives, positives)) < MIN_PEOPLE:
        scarce = counted(fewest, "positive" if positives < negatives else "negative")
        yield Check(
            "warning", f"With {scarce}, little can be measured. Check the outcome and filters."
        )


def threshold_checks(audit: Workspace, score: Scorer) -> Iterator[Check]:
    threshold, name = score.threshold, score.column
    if threshold.feature is not None:
        levels = audit.study.threshold_levels(threshold.feature).levels
        listed_levels, present = set(map(spelling, threshold.levels)), set(map(spelling, levels))
        if gone := [level for level in threshold.levels if spelling(level) not in present]:
            moves = any(threshold.feature == binned for binned, *_ in named_bins(audit.plan))
            yield Check(
                "warning",
                f"'{name}' has thresholds for levels that '{threshold.feature}' lacks: "
                f"{listed(gone, most=20)}."
                + " Quantile bins move with the rows: give edges in place of a count."
                * moves,
            )
        if new := [level for level in levels if spelling(level) not in listed_levels]:
            fate = (
                "need a threshold or a default"
                if threshold.value is None
                else "take the default threshold"
            )
            yield Check(
                "warning" if gone or threshold.value is None else "info",
                f"For '{name}', these levels of '{threshold.feature}' {fate}: "
                f"{listed(new, most=20)}.",
            )
            if threshold.value is None:
                return
    if audit.study.policy_of(score) is not None:
        study = audit.study.but(audited_score=name)
        flagged, (low, high) = study.flagged, study.score.extent
        if flagged.all() or not flagged.any():
            who = "Everybody" if flagged.all() else "Nobody"
            yield Check(
                "warning",
                f"{who} is flagged at this threshold: '{name}' runs from {low:g} to {high:g}.",
            )
        else:
            yield from (Check("warning", words) for words in one_sided_levels(study))


def _rows(audit: Workspace) -> Iterator[Check]:
    rows, read = audit.rows, len(audit.table.frame)
    used = read - rows.n_left_out
    yield Check(
        "info", f"{counted(read, 'row')} read, {used:,} used, {rows.n_left_out:,} left out."
    )
    for reason, some in rows.left_out.items():
        yield Check(
            "info", f"{counted(len(some), 'row')} left out because {reason}.", rows.numbers(some)
        )
    if (stack := audit.plan.stacked_models) and stack.made:
        how = f"by {listed(stack.ids)}" if stack.ids else "by their order"
        yield Check("info", f"Other models' rows, matched {how}, give {listed(stack.made)}.")
    yield from (Check("info", note) for note in audit.table.notes)
    yield from (Check("warning", note) for note in rows.notes)
    plan = audit.plan
    if plan.audited_score not in (None, plan.score.column):
        yield Check(
            "warning",
            f"The plan's audited_score, '{plan.audited_score}', is not among its scores. Its only "
            f"score, '{plan.score.column}', is audited.",
        )


def _people(audit: Workspace) -> Iterator[Check]:
    yield from (Check("info", words) for words in whom_rows_stand_for(audit.study))
    plan, tuning = audit.plan, audit.rows.tuning
    if plan.count is not None and plan.tune_on and tuning.people.total >= plan.min_cell:
        aside = tuning.people.named(tuning.people.total)
        yield Check("info", f"Besides those, {aside} are set aside for tuning thresholds.")
    yield from (Check("warning", words) for words in heavy_weights(audit.study))


def _outcome(audit: Workspace) -> Iterator[Check]:
    cohort, mapping = audit.study.cohort, audit.study.cohort.outcomes[1]
    if cohort.outcome is None:
        yield Check("info", "There is no outcome, so only who gets which decision can be audited.")
        return
    negatives, positives = cohort.classes(cohort.overall)[0]
    people = cohort.people
    unknown, share = people.count(~cohort.known), f"{positives / max(positives + negatives, 1):.1%}"
    if people.is_weighted and (known := people.sum(cohort.known)):
        share += f"; weighted, {people.sum(cohort.truth) / known:.1%}"
    blank = f" It is blank in {people.named(unknown)}, which count only where none is needed."
    ones, zeros = ([value for value in mapping if mapping[value] == side] for side in (1, 0))
    zeros += ["(blank)"] * cohort.outcome.blank_is_negative
    named = [f" ({listed(values)})" if values else "" for values in (ones, zeros)]
    yield Check(
        "info",
        f"'{cohort.outcome.column}' is positive{named[0]} in {people.named(positives)} "
        f"({share}), and negative{named[1]} in {negatives:,.0f}." + blank * bool(unknown),
    )
    yield from scarcity_checks(audit)


def _clusters(audit: Workspace) -> Iterator[Check]:
    if (name := audit.plan.inference.cluster) is not None:
        clusters = int(audit.study.cohort.clusters(name).max()) + 1
        few = " With so few, intervals are wide." if clusters < FEW_CLUSTERS else ""
        yield Check(
            "warning" if few else "info",
            f"Rows that share '{name}' are resampled together: "
            f"{counted(clusters, 'cluster')}.{few}",
        )
    elif (name := audit.doubts.repeated_id) is not None:
        yield Check(
            "warning",
            f"'{name}' looks like an ID that repeats. Set it as the cluster column, or intervals "
            "may be too narrow.",
        )


def _features(audit: Workspace) -> Iterator[Check]:
    yield from (Check("warning", words) for words in outcome_as_feature(audit.study))
    for name, grouping in audit.features.items():
        yield from (Check("info", note) for note in grouping.notes)
        if not grouping.parents and (blank := grouping.sizes[grouping.is_blank].sum()):
            yield Check(
                "info",
                f"'{name}' is blank in {grouping.people.named(blank)}, shown as the level "
                "(Missing).",
            )
        yield from _small_levels(audit, grouping)


def _small_levels(audit: Workspace, grouping: Grouping) -> Iterator[Check]:
    counts, people = audit.study.cohort.counts(grouping), grouping.people
    least = f"{MIN_PEOPLE} effective" if people.is_weighted else MIN_PEOPLE
    tiny, scarcities = too_few(counts, ["n"]), {"n": ("Too small to judge", people.noun)}
    if audit.plan.outcome:
        scarcities["n_pos"] = "Too few to judge missed cases, ranking or calibration", "cases"
        scarcities["n_neg"] = "Too few to judge false alarms, ranking or calibration", "non-cases"
    for count, (verdict, unit) in scarcities.items():
        if (small := tiny if count == "n" else too_few(counts, [count]) & ~tiny).any():
            yield Check(
                "warning",
                f"{verdict} in '{grouping.name}', with under {least} {unit}: "
                f"{counted(small.sum(), 'level')} ({listed(compress(grouping.levels, small))}).",
                kind="small_levels",
            )


def _scale(audit: Workspace, plan: Scorer) -> Iterator[Check]:
    name, score = plan.column, audit.study.score_of(plan)
    low, high = score.extent
    yield from (Check("info", note) for note in score.notes)
    if score.has_infinities:
        words = "has infinite values. They rank highest or lowest, and are drawn in the end bars"
        yield Check("info", f"'{name}' {words}.")
    if low == high:
        yield Check("warning", f"Every value of '{name}' is {as_text(low)}, so it ranks nobody.")
    if doubt := looks_reversed(audit.study.but(audited_score=name)):
        yield Check("warning", doubt)
    if plan.order:
        yield Check("info", f"'{name}' is read in the order {listed(plan.order, most=20)}.")
    elif score.is_decision:
        yield Check("info", f"'{name}' is a yes/no decision, so calibration does not apply.")
    elif not score.is_probability and audit.plan.outcome:
        hint = " If it is a percentage, declare it as 0-100." if low >= 0 and high <= 100 else ""
        yield Check(
            "info",
            f"'{name}' runs from {low:g} to {high:g}, so it is not read as a probability, and "
            f"calibration and decision curves do not apply.{hint}",
        )
    if plan.confidence_in:
        yield Check(
            "info",
            f"'{name}' is read as the confidence in '{plan.confidence_in}', and turned into the "
            "risk of a positive. Its threshold is a risk.",
        )
    if plan.percent:
        yield Check("info", f"'{name}' is read as a percentage. Its largest value is {high:g}.")
    if plan.lower_is_positive:
        yield Check("info", f"A lower '{name}' is read as more likely positive.")
    if plan.clip:
        yield Check(
            "info", f"For calibration, risks of '{name}' are kept {CLIP:g} away from 0 and 1."
        )
