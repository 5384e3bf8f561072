"""What is too large for this server, known before any analysis starts."""

from itertools import combinations

from auditor.api.workspace import Workspace
from auditor.dashboard.hosting import settings


def check_groups(audit: Workspace) -> None:
    """Pairs count too, since the findings screen them and Compare groups maps them."""
    if (most := settings().max_groups) is None:
        return
    levels = {name: len(grouping) for name, grouping in audit.features.items()}
    pairs = combinations([levels[one.column] for one in audit.plan.features], 2)
    groups = sum(levels.values()) + sum(min(a * b, len(audit.study.cohort)) for a, b in pairs)
    if groups > most:
        largest = max(levels, key=levels.__getitem__)
        raise ValueError(
            f"These features and their pairs make up to {groups:,} groups, and this server takes "
            f"{most:,}. '{largest}' has the most levels, {levels[largest]:,}. Take a feature off, "
            "put its numbers in bins, or pool its rare levels."
        )
