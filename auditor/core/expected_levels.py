"""What a plan must note of this file, if it is to mean the same on the next."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, cast

from auditor.core.data.cohort import Cohort
from auditor.core.data.levels import Division
from auditor.core.design import Feature, Intersection
from auditor.core.plan import Plan
from auditor.text import spelling

if TYPE_CHECKING:
    from auditor.core.rows import Rows

MAX_EXPECTED_LEVELS = 100


def levels_in(file: Cohort, feature: Feature) -> tuple[str, ...]:
    """A feature's levels in the whole file, which no filter or pooling changes."""
    spec = Division(column=feature.column, merge_spellings=feature.merge_spellings)
    return file.grouping(spec).levels


def with_expected_levels(plan: Plan, file: Cohort) -> Plan:
    """Record each feature's levels in this file, so that changes in the next can be named.

    Levels that are recorded already stay, so that every file is held against the same one.
    """
    expected = {name: plan.expected_levels.get(name) for name in plan.absent_columns}
    for feature in plan.features:
        if feature.bins is not None:
            continue
        expected[feature.column] = plan.expected_levels.get(feature.column)
        if expected[feature.column]:
            continue
        with suppress(ValueError):  # a plan can be saved before it can be run
            if _are_groups(levels := levels_in(file, feature), file):
                expected[feature.column] = levels
    return plan.but(expected_levels={name: kept for name, kept in expected.items() if kept})


def _are_groups(levels: tuple[str, ...], file: Cohort) -> bool:
    """IDs and names are rows of data, which a plan never holds."""
    return len(levels) <= min(MAX_EXPECTED_LEVELS, len(file) / 2)


def changed_levels(plan: Plan, file: Cohort) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each feature whose levels are not the expected ones, with those gone and those new."""
    for feature in plan.features:
        if feature.bins is None and (expected := plan.expected_levels.get(feature.column)):
            levels, key = levels_in(file, feature), spelling if feature.merge_spellings else str
            before, now = set(map(key, expected)), set(map(key, levels))
            if before != now:
                gone = [level for level in expected if key(level) not in now]
                yield feature.column, gone, [level for level in levels if key(level) not in before]


def named_bins(plan: Plan) -> Iterator[tuple[str, list[str], list[Feature]]]:
    """Each feature whose levels a setting names, those levels, and its quantile-binned parts."""
    named = [(score.threshold.feature, list(score.threshold.levels)) for score in plan.scores]
    named += [(f.column, [f.reference]) for f in plan.features if f.reference]
    for name, levels in named:
        if levels and (feature := plan.every_feature.get(name or "")):
            parts = feature.parts if isinstance(feature, Intersection) else [feature.column]
            if binned := [f for f in plan.features if f.column in parts and type(f.bins) is int]:
                yield feature.column, levels, binned


def with_edges(plan: Plan, rows: "Rows") -> Plan:
    """Quantile bins that a setting names become edges, since other rows have other quantiles."""
    fixed = plan
    for name, levels, binned in named_bins(plan):
        present = rows.audited.grouping(plan.division(name)).levels
        if not set(map(spelling, levels)) <= set(map(spelling, present)):
            continue  # the setting was made for other edges than these
        for feature in binned:
            if edges := rows.audited.bin_edges(feature.column, cast(int, feature.bins)):
                fixed = fixed.with_feature(feature.column, bins=edges)
    return fixed
