"""What a finding is. Every page, report, export and gate takes it from here."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from auditor.arrays import Array, divide, or_zero
from auditor.constants import FOUR_FIFTHS, OUTCOME_RATIO, UNSCORED_FLOOR
from auditor.core.artefacts import proxy_feature
from auditor.core.question import Need, Question, threshold_if_any
from auditor.core.study import Block, Study, tidy
from auditor.core.tolerances import Bounds
from auditor.findings.causes import causes, fold
from auditor.findings.columns import figures, rows_of
from auditor.findings.kinds import CONCERNS, KINDS, OF_DECISIONS, OF_ERRORS, OF_SCORES
from auditor.findings.metric_gaps import Terms, more_needed
from auditor.findings.model_checks import average_risk, losses, usefulness
from auditor.findings.screening import (
    BOTH_CLASSES,
    CASES,
    HIGH,
    LOW,
    WITHIN_CLUSTERS,
    Screen,
    Subject,
    measures_of,
    screen,
    unscored_measures,
)
from auditor.findings.sides import as_youden
from auditor.findings.verdicts import Harm, Verdicts, correct
from auditor.metrics import AUROC, FNR, FPR


@dataclass(frozen=True)
class Judgement(Question):
    """A row for each group and kind of gap, whose `status` is one of these.

    concern    real, large, and of a kind that matters under the stated use
    noted      real and large, but of another kind, or an error gap of context with sound scores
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
        concerns, harms = CONCERNS[study.design.flag_means], list(self.harms(study))
        subjects = [
            SubjectVerdicts(study, subject, dict(zip(measures, screens, strict=True)), harms)
            for rows, measures in ((study, measures_of(study)), *unscored_measures(study))
            for subject, screens in screen(rows, list(measures.values()), self.terms.depth)
        ]
        every = [part for own in subjects for parts in own.parts.values() for part in parts]
        tests = correct(every, concerns)
        for own in subjects:
            own.before_folding()
        fold(every, concerns, tests)
        proxies = {feature.name for feature in [proxy_feature(study)] if feature}
        blocks = [
            own.blocks(tests, bool(proxies & {own.subject.name, *own.subject.parents}))
            for own in subjects
        ]
        blocks += [[losses(study, self.terms)]] if self.with_rival else []
        overall = [usefulness(study, self.terms), average_risk(study)]
        table = tidy([overall, *filter(None, blocks)])
        return table[table.pop("is_shown")].reset_index(drop=True)

    def metadata(self, study: Study) -> dict[str, Any]:
        return asdict(self.terms)

    def harms(self, study: Study) -> Iterator[Harm]:
        """Each is named by its measure."""
        points, ratio = self.terms.tolerance, self.terms.ratio_tolerance
        of_selection = Bounds(ratio=min(1 / FOUR_FIFTHS, ratio), complement_ratio=ratio)
        yield Harm("impact_ratio", "selected_less", -1, of_selection, ("n",))
        yield from map(self.terms.harm, (FNR(), FPR()))
        for kind in ("under_scored", "over_scored"):
            bounds = Bounds(points, OUTCOME_RATIO)
            yield Harm(KINDS[kind].metric, kind, KINDS[kind].lean, bounds, BOTH_CLASSES)
        if study.score.is_decision:  # the sum of two gaps in error rates
            yield Harm("youden", "ranked_worse", -1, Bounds(2 * points), BOTH_CLASSES)
        else:
            yield self.terms.harm(AUROC())
        yield Harm(
            "unscored_rate", "unscored", 1, Bounds(points, ratio, ratio, UNSCORED_FLOOR), ("n",)
        )


class SubjectVerdicts:
    """One feature's or intersection's verdicts, by kind: on the whole, and then on its parts."""

    def __init__(
        self, study: Study, subject: Subject, screens: dict[str, Screen], harms: list[Harm]
    ) -> None:
        self.study, self.subject, self.screens = study, subject, screens
        if "youden" in screens:
            screens["youden"] = Screen(as_youden(screens["youden"].evidence))
        self.parts = {
            harm.kind: [
                Verdicts(subject, part, harm, study.design.inference.tail)
                for part in (screens[harm.name], *screens[harm.name].parts)
            ]
            for harm in harms
            if harm.name in screens and (subject.counts["n"] > 0).sum() > 1
            # Between the levels of a context, differing decisions are the model's purpose.
            if not (harm.kind == "selected_less" and subject.is_context)
        }
        self.concerns = CONCERNS[study.design.flag_means]

    def before_folding(self) -> None:
        for parts in self.parts.values():
            for earlier, later in pairwise(parts):
                later.is_repeat = earlier.is_repeat | earlier.worse
        if self.subject.is_context:
            self._excuse_context()

    def _excuse_context(self) -> None:
        """Right scores give its levels different error rates, so those alone are only noted."""
        thresholds, default = self.subject.thresholds, self.study.design.score.threshold.value
        usual = np.nan if default is None else self.study.score.sign * default
        is_at_fault = ~np.isnan(thresholds) & ~np.isclose(thresholds, usual, 1e-9, 0)
        for kind in self.concerns.intersection(OF_SCORES, self.parts):
            is_at_fault |= np.any([verdicts.worse for verdicts in self.parts[kind]], axis=0)
        for kind in set(OF_ERRORS).intersection(self.parts):
            for verdicts in self.parts[kind]:
                verdicts.is_excused = ~is_at_fault

    def blocks(self, tests: int, is_proxy: bool) -> list[Block]:
        return [self._block(parts, tests, is_proxy) for parts in self.parts.values()]

    def _block(self, parts: list[Verdicts], tests: int, is_proxy: bool) -> Block:
        """A level's figures are of the first part that shows a gap, or else leaves one open."""
        whole, matters = parts[0], parts[0].harm.kind in self.concerns
        worse, beneath = np.array([(part.worse, part.is_beneath) for part in parts]).swapaxes(0, 1)
        is_open = np.array(list(map(_is_open, parts)))
        statuses = {
            "concern": worse.any(axis=0) & ~whole.is_excused & matters,
            "noted": worse.any(axis=0),
            "unsettled": is_open.any(axis=0) | is_proxy,
        }
        status = np.select(list(statuses.values()), list(statuses), "clear").astype(object)

        def rows(place: int) -> Block:
            needed = more_needed(parts[place], is_open[place] & matters & whole.is_shown, tests)
            details = self._details(parts[place], whole) if worse[place].any() else {}
            return rows_of(
                parts[place], whole, status=status, more_needed=needed, is_proxy=is_proxy, **details
            )

        block, chosen = rows(0), (4 * beneath + 2 * worse + is_open).argmax(axis=0)
        for place in np.unique(chosen[chosen > 0]).tolist():
            own = rows(place)
            block = {name: np.where(chosen == place, own[name], block[name]) for name in block}
        return block

    def _details(self, verdicts: Verdicts, whole: Verdicts) -> Block:
        """What only a finding needs."""
        harm, screen, details = verdicts.harm, verdicts.screen, Block()
        lean = KINDS[harm.kind].lean or (-1 if self.study.design.flag_means == "penalty" else 1)
        if harm.kind in OF_DECISIONS:
            wholes = {kind: parts[0] for kind, parts in self.parts.items()}
            details["why"] = np.where(
                verdicts.worse, causes(verdicts, wholes, self.screens, lean), ""
            )
        own, others = verdicts.miscalibration
        is_of_scores = (details.get("why") == "shifted") | (harm.name == "outcomes_at_same_score")
        details["is_relative"] = is_of_scores & (np.abs(own) <= np.minimum(1, -lean * others))
        for part in whole.screen.parts:
            if part.part == WITHIN_CLUSTERS and screen in (whole.screen, part):
                details |= figures(harm, verdicts.measure(part), "within_")
            if part.part == CASES:
                cases = part.evidence.value * part.evidence.weight
                details["unscored_cases"] = or_zero(cases[:, 0])
        if harm.name == "outcomes_at_same_score":
            plain = whole.screen if screen.part == WITHIN_CLUSTERS else screen
            among = verdicts.overlap(plain.evidence)
            details["people"] = np.abs(verdicts.contrast.gap.value) * among
            details["overlap"] = divide(among, plain.evidence.weight.sum(axis=1))
        return details


def _is_open(verdicts: Verdicts) -> Array:
    """Other parts than low and high scores only add concerns. No level is asked what it lacks."""
    part, is_open = verdicts.screen.part, ~verdicts.is_clear & ~verdicts.worse
    if part:
        is_open &= verdicts.screen.evidence.weight.any(axis=1) & (part in (LOW, HIGH))
    return np.asarray(is_open)
