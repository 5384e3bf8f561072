"""What a plan must note of this file, if it is to mean the same on the next."""

from collections.abc import Iterator
from contextlib import suppress
from typing import cast

from auditor.core.data.cells import as_numbers
from auditor.core.data.cohort import Cohort
from auditor.core.data.levels import Division, quantile_edges
from auditor.core.design import Feature, Intersection
from auditor.core.plan import Plan
from auditor.core.rows import Rows
from auditor.text import spelling

MAX_EXPECTED_LEVELS = 100


def levels_in(file: Cohort, feature: Feature) -> tuple[str, ...]:
    """A feature's levels in the whole file, which no filter or pooling changes."""
    division = Division(column=feature.column, merge_spellings=feature.merge_spellings)
    return file.grouping(division).levels


def with_expected_levels(plan: Plan, file: Cohort) -> Plan:
    """Those expected already stay, so that every file is held against the same one."""
    expected = {name: plan.expected_levels.get(name) for name in plan.absent_columns}
    for feature in (one for one in plan.features if one.bins is None):
        expected[feature.column] = plan.expected_levels.get(feature.column)
        with suppress(ValueError):  # a plan can be saved before it can be run
            if not expected[feature.column] and _are_groups(
                levels := levels_in(file, feature), file
            ):
                expected[feature.column] = levels
    return plan.but(expected_levels={name: one for name, one in expected.items() if one})


def _are_groups(levels: tuple[str, ...], file: Cohort) -> bool:
    """IDs and names are rows of data, which a plan never holds."""
    return len(levels) <= min(MAX_EXPECTED_LEVELS, len(file) / 2)


def changed_levels(plan: Plan, file: Cohort) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each feature whose levels are not the expected ones, with those gone and those new."""
    for feature in plan.features:
        if feature.bins is None and (expected := plan.expected_levels.get(feature.column)):
            found, key = levels_in(file, feature), spelling if feature.merge_spellings else str
            before, now = set(map(key, expected)), set(map(key, found))
            if before != now:
                gone = [level for level in expected if key(level) not in now]
                yield feature.column, gone, [level for level in found if key(level) not in before]


def named_bins(plan: Plan) -> Iterator[tuple[str, list[str], list[Feature]]]:
    """Each feature whose levels a setting names, those levels, and its quantile-binned parts."""
    named = [(score.threshold.feature, list(score.threshold.levels)) for score in plan.scores]
    named += [(one.column, [one.reference]) for one in plan.features if one.reference]
    for name, levels in named:
        if levels and (feature := plan.every_feature.get(name or "")):
            parts = feature.parts if isinstance(feature, Intersection) else [feature.column]
            if binned := [f for f in plan.features if f.column in parts and type(f.bins) is int]:
                yield feature.column, levels, binned


def with_edges(plan: Plan, rows: Rows) -> Plan:
    """Quantile bins that a setting names become edges, since other rows have other quantiles."""
    fixed = plan
    for name, levels, binned in named_bins(plan):
        present = rows.audited.grouping(plan.division(name)).levels
        if not set(map(spelling, levels)) <= set(map(spelling, present)):
            continue  # the setting was made for other edges than these
        for feature in binned:
            whole = rows.audited.whole  # the tuning rows are cut at the same edges
            numbers = as_numbers(whole.frame[feature.column])
            if edges := quantile_edges(numbers, cast(int, feature.bins), whole.people.mass):
                fixed = fixed.with_feature(feature.column, bins=edges)
    return fixed
