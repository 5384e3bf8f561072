"""What a finding is. Every page, report, export and gate takes it from here."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from auditor.analyses.confounds import common_flags, known_side
from auditor.analyses.impact import favoured_rows
from auditor.analyses.question import Need, Question, threshold_if_any, unmet
from auditor.analyses.screening import (
    Measure,
    Screen,
    Share,
    Subject,
    measure_of,
    outcomes_at_same_score,
    screen,
)
from auditor.analyses.study import Block, Study, tidy
from auditor.analyses.watching import BOTH_CLASSES
from auditor.arrays import Array, divide
from auditor.conclusions.bounds import Bounds
from auditor.conclusions.causes import Clues
from auditor.conclusions.folding import fold
from auditor.conclusions.gaps import Terms, more_needed
from auditor.conclusions.kinds import CONCERNS, KINDS
from auditor.conclusions.rivals import losses
from auditor.conclusions.rows import judged_rows
from auditor.conclusions.usefulness import usefulness
from auditor.conclusions.verdicts import Harm, Verdicts, correct
from auditor.constants import FOUR_FIFTHS, OUTCOME_RATIO
from auditor.inference.summaries import Tally
from auditor.metrics import AUROC, FNR, FPR

# Of whom a gap is a share, so that their number times the gap is the people affected.
AFFECTED = {"missed_more": "n_pos", "false_alarms": "n_neg", "ranked_worse": "n_pos"}


@dataclass(frozen=True)
class Judgement(Question):
    """A row for each group and kind of gap, whose `status` is one of these.

    concern    real, large, and of a kind that matters under the stated use
    noted      real and large, but of another kind or no fault of the model
    folded     the echo of the group that `explained_by` names
    clear      surely within the bounds
    unsettled  none of these
    """

    terms: Terms
    with_rival: bool = False  # whether to judge where the new model does worse

    def wants(self, study: Study) -> set[Need]:
        """Whatever there is. Without an outcome, only a stated use leaves something to judge."""
        at_hand = threshold_if_any(study)
        at_hand |= {Need.RIVAL, Need.OUTCOME} if self.with_rival else set()
        return at_hand if study.design.outcome else {*at_hand, Need.USE}

    def answer(self, study: Study) -> pd.DataFrame:
        measures, harms = measures_of(study), list(self.harms())
        concerns, tail = CONCERNS[study.design.flag_means], study.design.inference.tail
        judged: list[list[tuple[Verdicts, Clues | None]]] = []
        for subject, found in screen(study, list(measures.values()), self.terms.depth):
            screens = dict(zip(measures, found, strict=True))
            clues = self._clues(screens)
            asked = (harm for harm in harms if _is_asked(harm, subject, screens))
            judged.append(
                [(Verdicts(subject, screens[KINDS[h.kind].metric], h, tail), clues) for h in asked]
            )
        every = {one: clues for found in judged for one, clues in found}
        tests = correct(list(every), concerns)
        whys = {one: _why(study, one, clues) for one, clues in every.items()}
        fold(list(every), concerns, tests)
        blocks = [[_block(one, whys[one], concerns, tests) for one, _ in found] for found in judged]
        blocks += [[losses(study, self.terms)]] if self.with_rival else []
        table = tidy([[usefulness(study)], *filter(None, blocks)])
        return table[table.pop("is_shown")].reset_index(drop=True)

    def metadata(self, study: Study) -> dict[str, Any]:
        return asdict(self.terms)

    def harms(self) -> Iterator[Harm]:
        yield Harm("selected_less", "selected_less", -1, Bounds(ratio=1 / FOUR_FIFTHS), ("n",))
        yield from map(self.terms.harm, (FNR(), FPR()))
        bounds = Bounds(self.terms.tolerance, OUTCOME_RATIO)
        yield Harm("under_scored", "under_scored", 1, bounds, BOTH_CLASSES)
        yield Harm("over_scored", "over_scored", -1, bounds, BOTH_CLASSES)
        yield self.terms.harm(AUROC())

    def _clues(self, screens: dict[str, Screen]) -> Clues | None:
        if "prevalence" not in screens:
            return None
        others = screens.get("outcomes_at_same_score"), screens.get("auroc")
        return Clues(screens["prevalence"], *others, self.terms.tolerance)


def measures_of(study: Study) -> dict[str, Measure]:
    """Those that the rows allow, by the names in `KINDS`."""
    cohort, score, decides = study.cohort, study.score, study.model.flagged is not None
    measures: dict[str, Measure] = {}
    if not unmet(study, [Need.FAVOUR]) and (decides or not score.is_decision):
        everybody, favoured = np.ones(len(cohort), bool), favoured_rows(study, not decides)
        control = common_flags(study)
        if control is not None:
            control = control != (study.design.flag_means == "penalty")
        measures["impact_ratio"] = Share(
            Tally(everybody, favoured),
            control=None if control is None else Tally(everybody, control),
        )
    if cohort.n_known:
        measures["prevalence"] = Share(Tally(cohort.known, cohort.truth))
        if decides and known_side(study) is None:
            measures |= {rate.name: measure_of(study, rate) for rate in (FNR(), FPR())}
        if not score.is_decision and score.extent[0] < score.extent[1]:
            measures |= {"outcomes_at_same_score": outcomes_at_same_score(study), "auroc": AUROC()}
    return measures


def _is_asked(harm: Harm, subject: Subject, screens: dict[str, Screen]) -> bool:
    """Between the levels of a context, differing decisions are the model's purpose."""
    is_purpose = harm.kind == "selected_less" and subject.is_context
    has_rivals = (subject.counts["n"] > 0).sum() > 1
    return KINDS[harm.kind].metric in screens and has_rivals and not is_purpose


def _why(study: Study, one: Verdicts, clues: Clues | None) -> Array:
    """What lies behind each gap. It also marks those that are no fault of the model."""
    why, subject = np.full(len(one.side), "", object), one.subject
    if clues is None or not (subject.is_declared or one.is_real.any()):
        return why
    if one.harm.kind == "ranked_worse":
        one.is_excused = clues.is_narrower(one)
        why[one.is_excused] = "narrower"
    elif one.harm.kind in ("missed_more", "false_alarms"):
        why = clues.why_errors(one)
        if (by := study.design.score.threshold.feature) is not None:
            cut = study.grouping(by, "include")
            if {subject.name, *subject.parents} & {cut.name, *cut.parents}:
                why = np.where(why == "ranking", why, "thresholds")
        one.is_excused = subject.is_context & np.isin(why, ["base_rate", "base_rates"])
    return why


def _block(one: Verdicts, why: Array, concerns: set[str], tests: int) -> Block:
    subject, kind, contrast = one.subject, one.harm.kind, one.contrast
    is_ratio = KINDS[kind].metric in ("impact_ratio", "outcomes_at_same_score")
    gap = contrast.gap
    estimate = contrast.own.over(contrast.other) if is_ratio else gap
    is_worse = one.worse
    is_excused = one.is_excused & ~one.too_few & (is_worse | (kind != "ranked_worse"))
    status = np.full(len(why), "unsettled", object)  # each line overrules those before it
    status[one.is_harmless | is_excused] = "clear"
    status[is_worse] = "concern"
    status[is_worse & (one.is_excused | (kind not in concerns))] = "noted"
    status[(one.cause != "") & (one.side == "worse")] = "folded"
    known = subject.masses["n_pos"] + subject.masses["n_neg"]
    is_selection = kind == "selected_less"
    among = (
        subject.masses["n"] if is_selection else subject.masses.get(AFFECTED.get(kind, ""), known)
    )
    is_shown = (subject.counts["n"] > 0) & (subject.is_declared | (subject.is_group & ~one.too_few))
    own_risks, other_risks = one.miscalibration
    people = np.abs(gap.value) * among
    if KINDS[kind].metric == "outcomes_at_same_score":  # measured only where the scores overlap
        by_ratio = subject.masses["n_pos"] * np.abs(divide(1, estimate.value) - 1)
        people = np.fmin(people, by_ratio)
    is_open = is_shown & (status == "unsettled") & (kind in concerns)
    columns = {
        "group": subject.names,
        "feature": subject.name,
        "level": subject.levels,
        "kind": kind,
        "status": status,
        "metric": KINDS[kind].metric,
        "level_estimate": contrast.own.value,
        "reference": one.reference,
        "reference_estimate": contrast.other.value,
        **dict(zip(("estimate", "lower", "upper"), estimate, strict=True)),
        "people": people,
        **subject.counts,
        "base_rate": divide(subject.masses["n_pos"], known),
        "why": why,
        "gravity": one.harm.sign * one.reach.value,
        "level_lower": contrast.own.low,
        "level_upper": contrast.own.high,
        "side": one.side,
        "explained_by": one.cause,
        "too_few": one.too_few,
        "more_needed": more_needed(one, is_open, "n" if is_selection else "n_pos", tests),
        "is_relative": (np.abs(own_risks) <= 1) & (KINDS[kind].lean * other_risks < -1),
        "parents": np.fromiter([tuple(subject.parents)], object),
        "pool": np.fromiter([() if one.pool is None else tuple(subject.levels[one.pool])], object),
        "is_declared": subject.is_declared,
        "is_context": subject.is_context,
        "is_within_context": subject.within is not None,
        "is_within_clusters": one.screen.within_clusters is not None,
        "is_shown": is_shown,
    }
    return judged_rows(len(status), **columns)
