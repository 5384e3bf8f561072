"""Judging the slices that a search proposed, on rows that it did not see."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from scipy.special import logit, ndtri

from auditor.analyses.study import Study
from auditor.conclusions.gaps import Terms
from auditor.conclusions.kinds import KINDS, OF_ERRORS
from auditor.conclusions.leads import Lead, OfConcerns, repeats
from auditor.constants import BASE_RATE_SHARE, CONDITION_SHARE, FOLLOW_UP_ALPHA
from auditor.data.grouping import Grouping
from auditor.data.slices import INSIDE, OUTSIDE
from auditor.inference.search import Guide, Portion, Space

# A slice is reworded on the held-out rows only past this z, which chance reaches in 1 of 30,000,
# so that looking adds no false slice. A condition must then add this much to its z², as it is the
# only one tried.
SURE_Z, HELD_CONDITION_COST = 4, 4

Row = dict[Any, Any]  # of a judgement


@dataclass(frozen=True)
class Trial(Study):
    """A study whose only features are some slices."""

    slices: dict[str, Grouping]
    unprotected: set[str]

    @cached_property
    def features(self) -> dict[str, Grouping]:
        return self.slices

    @cached_property
    def references(self) -> dict[str, str]:
        return {}

    @cached_property
    def context(self) -> set[str]:
        return self.unprotected

    def but(self, **changes: Any) -> "Trial":
        return replace(self, design=self.design.replacing(**changes))


def shortened(space: Space, held: Portion, guide: Guide, lead: Lead) -> Lead:
    """Without the conditions that add nothing in the held-out rows.

    One on a protected group always stays, since the trial itself tests what it adds.
    """
    if len(lead.rule) == 1:
        return lead
    terms = guide.terms(held, np.zeros(len(held.rows), int))
    if (z := lead.strength(guide, terms, held)) < SURE_Z:
        return lead
    needed = z**2 * (1 - CONDITION_SHARE) - HELD_CONDITION_COST
    for pair in sorted(space.context(lead.rule)):
        shorter = Lead.of(space, lead.rule - {pair}, lead.merit, lead.kind)
        if shorter.strength(guide, terms, held) >= max(needed, 0) ** 0.5:
            return shortened(space, held, guide, shorter)
    return lead


def trial(study: Study, held: Portion, leads: Sequence[Lead], terms: Terms) -> list[list[Row]]:
    """Each lead's gaps in the study's rows, corrected for all that are tried there."""
    slices, unprotected, is_decision = {}, set(), study.score.is_decision
    for place, lead in enumerate(leads):
        name, codes = f"slice {place}", 2 - lead.rows[held.rows].astype(int) - lead.peers[held.rows]
        slices[name] = study.cohort.divided(name, (INSIDE, OUTSIDE), codes)
        unprotected |= set() if lead.is_protected or lead.is_purpose or is_decision else {name}
    question = OfConcerns(replace(terms, depth=1), use=study.design.flag_means)
    table = question.answer(Trial(study.cohort, study.design, slices, unprotected))
    rows = [row for row in table.to_dict("records") if row["feature"] in slices]
    return [
        _confirmed(lead, [row for row in rows if row["feature"] == name], is_decision)
        for lead, name in zip(leads, slices, strict=True)
    ]


def _confirmed(lead: Lead, rows: list[Row], is_decision: bool) -> list[Row]:
    """One slice's real and large gaps. Selecting by unprotected columns is a model's purpose."""
    own = [row for row in rows if row["level"] == INSIDE and row["status"] in ("concern", "noted")]
    if lead.is_purpose:
        return [row | {"status": "noted"} for row in own if row["kind"] == "selected_less"]
    # With only a decision to go by, a search can always find the low or the high risks of a right
    # model, where few or most are flagged. Their base rate shows that.
    others = next((row["base_rate"] for row in rows if row["level"] == OUTSIDE), np.nan)
    errors = [row for row in own if row["kind"] in OF_ERRORS]
    if is_decision and not lead.is_protected and any(_follows(row, others) for row in errors):
        return [row | {"status": "noted", "why": "base_rate"} for row in errors]
    return own


def _follows(row: Row, base_rate: float) -> bool:
    shares = [base_rate, row["base_rate"], row["level_estimate"], row["reference_estimate"]]
    elsewhere, here, errors, their_errors = logit(np.clip(shares, 1e-6, 1 - 1e-6))
    rarer = KINDS[row["kind"]].lean * (elsewhere - here)
    return bool(rarer > BASE_RATE_SHARE * (errors - their_errors))


def distinct(
    study: Study,
    held: Portion,
    guides: Mapping[str, Guide],
    leads: Sequence[Lead],
    judged: Sequence[list[Row]],
) -> list[int]:
    """One cause, one slice: each must keep a gap once those before it are allowed for."""
    kept: list[int] = []
    given = np.zeros(len(held.rows), int)

    def stands(lead: Lead, kind: str) -> bool:
        z = lead.strength(guides[kind], guides[kind].terms(held, given), held)
        return bool(z > -ndtri(FOLLOW_UP_ALPHA / 2))

    for status, (place, lead) in product(("concern", "noted"), enumerate(leads)):
        kinds = [row["kind"] for row in judged[place] if row["status"] == status]
        if not kinds or any(repeats(study, lead, leads[other]) for other in kept):
            continue
        # A decision's ranking has no guide of its own: it was found through its errors.
        if not kept or any(stands(lead, kind if kind in guides else lead.kind) for kind in kinds):
            kept.append(place)
            given = lead.dividing(given, held)
    return kept
