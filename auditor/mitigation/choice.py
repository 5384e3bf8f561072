"""The best option over all the concerns. The rule is `Weighed.merit`; nothing here is worded."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from auditor.core.cache import cached
from auditor.core.design import Cutoff
from auditor.findings.columns import Detail
from auditor.findings.gap import RATIOS, Gap, gap_of
from auditor.findings.judge import Judgement
from auditor.findings.text import Row
from auditor.findings.verdicts import ScreeningSettings
from auditor.mitigation.judge import APART, HELPFUL
from auditor.mitigation.side_effects import MAX_OPTIONS_WEIGHED, Losses, OtherGaps, Remedy

if TYPE_CHECKING:
    from auditor.api.workspace import Workspace

KEYS = ["feature", "level", "kind"]
# To keep a report quick, options are sought for the first groups, and tried on the first concerns.
MAX_GROUPS_SEARCHED, MAX_CONCERNS_WEIGHED = 4, 20


class Concern(NamedTuple):
    row: Row  # of the findings, with the judgement's further columns if it has a `gap`
    gap: Gap | None  # None if it is no gap between groups, or its figures are withheld
    options: list[Row]  # its rows of `Options.table`, the first being today's; if it was searched
    summary: str  # its sentence in `Options.summary`; if it was searched


class Effect(NamedTuple):
    verdict: str = ""  # an `OptionVerdict`, or blank if it was not measured
    estimate: float = math.nan  # the gap that is left


class Weighed(NamedTuple):
    """An option, held against every concern."""

    row: Row  # of `Options.table`, under the first concern that it helps
    now: Row  # that concern's row for today
    effects: list[Effect]  # one for each concern
    relief: float  # the shares of their gaps that it takes off the concerns that it helps, summed
    losses: list[Row]  # the groups that it hurts, as `Losses` has them
    checks: list[str]  # the measures on which those were looked for

    @property
    def merit(self) -> tuple[float, ...]:
        """The rule in docs/follow-up.md. More is better, and later terms break ties."""
        verdicts, caught = [effect.verdict for effect in self.effects], self.row["sensitivity"]
        closes, may_close = verdicts.count("closes"), verdicts.count("may_close")
        return (
            closes,
            may_close,
            0 if closes or may_close else self.relief,
            -len(self.losses) if self.checks else -math.inf,
            self.row["option"] not in APART,
            0 if math.isnan(caught) else caught,
        )


@dataclass(frozen=True)
class Choice:
    concerns: list[Concern]
    options: list[Weighed]  # those that help with some concern, the best first


def searched_ranks(audit: Workspace) -> list[int]:
    """The first groups with a concern, for which a report looks for options."""
    table = audit.findings().table
    return list(table["rank"][table["status"] == "concern"].unique().tolist()[:MAX_GROUPS_SEARCHED])


@cached
def choose(audit: Workspace) -> Choice:
    """A shared audit measures its pooled groups, so that nothing withheld can be named."""
    concerns = list(_concerns(audit))
    weighed = [_weigh(audit, concerns, *offer) for offer in _shortlist(concerns)]
    return Choice(concerns, sorted(weighed, key=lambda option: option.merit, reverse=True))


def _concerns(audit: Workspace) -> Iterator[Concern]:
    """Of the model in use. That a new model is worse is no fault of this one."""
    findings = audit.findings().table.query("status == 'concern' and kind != 'new_model_worse'")
    judged = audit.judged.query("status == 'concern'")
    if "detail" in judged:
        judged = judged[judged["detail"] == Detail.EXACT]
    exact = {_key(row): row for row in judged.to_dict("records")}
    searched = {rank: audit.options(rank) for rank in searched_ranks(audit)}
    for place, finding in enumerate(findings.to_dict("records")):
        key, rows, summary = _key(finding), list[Row](), ""
        gap = gap_of(exact[key]) if key in exact else None
        if options := searched.get(finding["rank"]):
            rows = [row for row in options.table.to_dict("records") if _key(row) == key]
            summaries = options.summary.to_dict("records")
            summary = next((row["sentence"] for row in summaries if _key(row) == key), "")
        is_measured = rows if options else place < MAX_CONCERNS_WEIGHED
        yield Concern(exact.get(key, {}) | finding, gap if is_measured else None, rows, summary)


def _key(row: Row) -> tuple[str, ...]:
    return tuple(row[name] for name in KEYS)


def _setting(row: Row) -> tuple[object, ...]:
    """Equal for the rows of one option under several concerns."""
    if row["option"] == "model":
        return "model", row["model"]
    group = row["group"] if row["option"] in APART else ""
    return row["option"], group, row["shift" if row["option"] == "recalibration" else "threshold"]


def _shortlist(concerns: list[Concern]) -> list[tuple[Row, Concern]]:
    """The options that do most for the concerns that they were found for."""
    # No threshold or recalibration mends a model that does not work.
    must_go = any(concern.row["kind"] == "uninformative" for concern in concerns)
    offers: dict[object, list[tuple[Row, Concern]]] = {}
    for concern in concerns:
        for row in concern.options:
            if row["verdict"] in HELPFUL and (row["option"] == "model" or not must_go):
                offers.setdefault(_setting(row), []).append((row, concern))

    def promise(found: list[tuple[Row, Concern]]) -> tuple[object, ...]:
        verdicts = sorted((HELPFUL[row["verdict"]] for row, _ in found), reverse=True)
        return verdicts, found[0][0]["option"] not in APART

    best = sorted(offers.values(), key=promise, reverse=True)[:MAX_OPTIONS_WEIGHED]
    return [min(found, key=lambda offer: math.isnan(offer[0]["threshold"])) for found in best]


def _weigh(audit: Workspace, concerns: list[Concern], row: Row, source: Concern) -> Weighed:
    plan = audit.plan
    settings = ScreeningSettings(plan.depth, plan.tolerance, plan.ratio_tolerance)
    scorers = {score.column: score.unvalidated_copy(threshold=Cutoff()) for score in plan.scores}
    target = source.gap if row["option"] in APART else None
    remedy = Remedy(
        row["option"], scorers.get(row["model"]), target, row["threshold"], row["shift"]
    )
    effects, others = [Effect()] * len(concerns), {}
    harms = {harm.kind: harm for harm in Judgement(settings).harms(audit.study)}
    for place, concern in enumerate(concerns):
        # A concern's own verdict stands, since that was measured on held-out rows.
        if own := next((it for it in concern.options if _setting(it) == _setting(row)), None):
            if own["verdict"] != "not_offered":
                effects[place] = Effect(own["verdict"], own["estimate"])
        elif concern.gap:
            others[place] = concern.gap, harms[concern.row["kind"]]
    if others:
        measured = audit.ask(OtherGaps(remedy, list(others.values())))
        for place, effect in zip(others, measured.to_numpy(), strict=True):
            effects[place] = Effect(*effect)
    losses = audit.ask(Losses(remedy, settings))
    return Weighed(
        row,
        source.options[0],
        effects,
        sum(map(_relief, concerns, effects)),
        list(losses.to_dict("records")),
        remedy.checks(audit.study),
    )


def gap_today(concern: Concern) -> float:
    """On the scale of its options' gaps."""
    if concern.options:
        return float(concern.options[0]["estimate"])
    return float(
        concern.row["within_estimate" if concern.row["is_within_clusters"] else "estimate"]
    )


def _relief(concern: Concern, effect: Effect) -> float:
    if effect.verdict not in HELPFUL:
        return 0
    parity = 1 if concern.row["metric"] in RATIOS else 0
    return 1 - abs((effect.estimate - parity) / (gap_today(concern) - parity))
