"""The pooled audit's findings, made to own up to whatever the unpooled audit found."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from auditor.present.findings import LABELS
from auditor.results import Findings
from auditor.text import CROSS, listed, quoted

SEVERITY = ["not_applicable", "clear", "noted", "unsettled", "concern"]
MAX_NAMED = 40  # members of one pool


class Pool(NamedTuple):
    feature: str
    level: str
    members: list[str]
    may_be_named: bool  # if not, their number would give their sizes

    def names(self, most: int = MAX_NAMED) -> str:
        return listed(self.members, most=most) if self.may_be_named else "all its levels"

    @property
    def statement(self) -> str:
        return f"In {quoted(self.feature)}, {quoted(self.level)} holds {self.names()}."


class Reconciled(NamedTuple):
    findings: Findings
    withheld: dict[str, list[str]]  # by feature, the kinds of concern that are not shown
    troubled: set[tuple[str, str]]  # the feature and level of each pool that holds a concern


def reconciled(
    shared: Findings, judged: pd.DataFrame, whole: Findings, pools: Sequence[Pool]
) -> Reconciled:
    """Only the `whole` audit's verdicts are used, and none of its numbers or levels."""
    homes = {(pool.feature, one): pool.level for pool in pools for one in pool.members}
    shown = judged[judged["status"] == "concern"]
    told = set(zip(shown["feature"], shown["level"], shown["kind"], strict=True))
    withheld: dict[str, list[str]] = {}
    troubled = set()
    for row in whole.table[whole.table["status"] == "concern"].to_dict("records"):
        feature, level = row["feature"], _home(row["feature"], row["level"], homes)
        troubled.add((feature, level))
        if (feature, level, row["kind"]) not in told:
            withheld[feature] = list(dict.fromkeys([*withheld.get(feature, []), row["kind"]]))

    scorecard = _worse_of(shared.scorecard, whole.scorecard)
    groups = shared.groups
    is_troubled = pd.MultiIndex.from_frame(groups[["feature", "level"]]).isin(troubled)
    status = groups["status"].mask((groups["status"] == "clear") & is_troubled, "unsettled")
    found = replace(
        shared,
        status=max(shared.status, whole.status, key=SEVERITY.index),
        headline=_headline(shared, whole.status, withheld, bool(pools)),
        scorecard=scorecard,
        groups=groups.assign(status=status),
    )
    return Reconciled(found, withheld, troubled)


def withheld_concerns(withheld: dict[str, list[str]], most: int = 3) -> str:
    """Such as "race (missed more)"."""
    each = (
        f"{feature} ({', '.join(LABELS[kind].lower() for kind in kinds)})"
        for feature, kinds in withheld.items()
    )
    return listed(each, most=most, quote=False)


def _home(feature: str, level: str, homes: dict[tuple[str, str], str]) -> str:
    features, levels = feature.split(CROSS), level.split(CROSS)
    if (feature, level) in homes or len(features) != len(levels):
        return homes.get((feature, level), level)
    return CROSS.join(homes.get(part, part[1]) for part in zip(features, levels, strict=True))


def _worse_of(shared: pd.DataFrame, whole: pd.DataFrame) -> pd.DataFrame:
    cells = pd.concat([whole, shared]).groupby(["feature", "question"], sort=False, as_index=False)
    return cells.agg(status=("status", lambda both: max(both, key=SEVERITY.index)))


def _headline(shared: Findings, whole: str, withheld: dict[str, list[str]], is_pooled: bool) -> str:
    if withheld:
        where = f"lies among the pooled groups of {withheld_concerns(withheld)}"
        if shared.status == "concern":
            return f"{shared.headline} A further concern {where}."
        return (
            f"A concern {where}. Its figures are withheld to protect small groups, and the "
            "analyst's own audit has them."
        )
    if shared.status == "concern" and whole != "concern":
        return (
            f"{shared.headline} This shows only with small groups pooled: without, it is {whole}."
        )
    if shared.groups.empty and is_pooled and shared.status != "concern":
        return f"The groups are too small to be shown apart. Unpooled, the audit is {whole}."
    if shared.status == "clear" and whole == "unsettled":
        return (
            "No concern is proven. The groups shown are clear, but the data cannot rule one out "
            "among the levels that are pooled."
        )
    return shared.headline
