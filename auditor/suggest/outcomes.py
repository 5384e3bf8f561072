"""The column that says what really happened, if there is evidence for one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from auditor.core.data.outcome import meaning
from auditor.suggest import relations, words
from auditor.suggest.outputs import CLEAR_Z, Output, names_class
from auditor.suggest.profile import Column
from auditor.suggest.relations import Ranking
from auditor.text import listed

MAX_CLASSES = 10
MOST = 5  # claims that are held against each other
# A model's inputs go with its score too. So an outcome known only by its values must be ranked
# well, or fairly well and be about as common as the risks say.
WELL, FAIRLY_WELL, RATE_GAP = 0.75, 0.6, 0.1


class Claim(NamedTuple):
    """A column's claim to be the outcome."""

    column: Column
    points: float
    evidence: list[str]
    is_named: bool
    auroc: float = 0.5


def claims(
    columns: Sequence[Column],
    outputs: Sequence[Output],
    calls: Sequence[Column],
    positive: Sequence[str],
) -> list[Claim]:
    """The strongest first. Among equals the last wins: outcomes tend to follow the inputs."""
    wanted = set(map(meaning, positive))
    found = [
        _claim(column, outputs, calls, positive)
        for column in columns
        if _is_candidate(column) and wanted <= column.classes.keys()
    ]
    found = sorted((one for one in reversed(found) if one.evidence), key=lambda one: -one.points)
    return [one for one in found if not any(_marks(one, other, calls) for other in found[:MOST])]


def named_after(score: Column, candidates: Sequence[Column]) -> Column | None:
    """Of several outcomes, the one whose name is most like the score's, as in `prob_Edema`."""
    own = words.tokens_of(score.name)
    names = {one: words.tokens_of(one.name) for one in candidates}
    likeness = {one: len(own & its) / len(own | its) for one, its in names.items() if own & its}
    best = [one for one in likeness if likeness[one] == max(likeness.values())]
    return best[0] if len(best) == 1 else None


def of_other_outcomes(
    scores: Sequence[Column], outcome: Column, columns: Sequence[Column]
) -> dict[Column, Column]:
    """Where each outcome has its own score: the scores of the others, each with its outcome."""
    candidates = [
        one for one in columns if one is outcome or (one.is_binary and _is_candidate(one))
    ]
    owners = {score: named_after(score, candidates) for score in scores}
    if outcome not in owners.values():
        return {}
    return {score: owner for score, owner in owners.items() if owner and owner is not outcome}


def _marks(claim: Claim, other: Claim, calls: Sequence[Column]) -> bool:
    """Whether it only says where a call and the other, which is ranked better, agree."""
    codes, truth = claim.column.codes, other.column.codes
    if claim.auroc >= other.auroc or relations.is_determined(codes, [truth]):
        return False
    return any(relations.is_determined(codes, [truth, call.codes]) for call in calls)


def _is_candidate(column: Column) -> bool:
    is_named = column.named(words.TRUTH, words.OUTCOME, words.EVENT)
    if column.is_bookkeeping or column.is_fractional or column.is_demographic:
        return False
    if column.named(words.PREDICTION, words.MARKING, words.EARLIER, words.FILE):
        return False
    return 2 <= len(column.classes) <= MAX_CLASSES or (is_named and column.is_yes_or_blank)


def _claim(
    column: Column, outputs: Sequence[Output], calls: Sequence[Column], positive: Sequence[str]
) -> Claim:
    scores = [one for output in outputs for one in output.columns]
    own = column.name.lower()
    # In `cancer` and `cancer_risk`, the score is named after what it predicts.
    echoes = [one.name for one in (*scores, *calls) if len(own) > 2 and own in one.name.lower()]
    is_spelt = len(scores) > 1 and all(
        any(names_class(one, level) for one in scores) for level in column.classes
    )
    alike = [one.name for one in calls if one.classes.keys() == column.classes.keys()]
    is_truth, is_outcome = column.named(words.TRUTH), column.named(words.OUTCOME)
    signs = {
        "its name says so": 4 * is_truth or 3 * is_outcome or 1.5 * column.named(words.EVENT),
        f"{listed(echoes, most=1)} is named after it": 2 * bool(echoes),
        "the scores are named after its values": 3 * (is_spelt and not column.is_yes_no),
        f"it has the values of {listed(alike, most=1)}": 3 * (bool(alike) and not column.is_yes_no),
    }
    is_named = any(signs.values())
    if len(column.classes) > 2 and not (positive or is_truth or is_outcome or is_spelt):
        return Claim(column, 0, [], False)
    truth = column.holds(positive or list(column.classes.values())[:1])
    ranked, name, is_calibrated = max(
        (_fit(output, truth) for output in outputs), default=(Ranking(0.5, 0), "", False)
    )
    is_ranked = ranked.z >= CLEAR_Z and ranked.auroc >= (FAIRLY_WELL if is_calibrated else WELL)
    is_input = column.named(words.TRAIT, words.SETTING) and not column.named(words.MEANS)
    if is_named or positive or not is_input:
        signs[f"'{name}' ranks it with an AUROC of {ranked.auroc:.2f}"] = 2 * is_ranked
    signs[f"it holds {listed(positive)}"] = 0.1 * (bool(positive) and not any(signs.values()))
    if not outputs and not is_named:
        signs["it is a yes or no"] = 0.1 * column.is_yes_no * (not is_input)
    # Of two copies, such as BAD and F_BAD, the plainer name.
    points = sum(signs.values()) + ranked.auroc - 0.5 - len(column.name) * 1e-6 * is_named
    evidence = [text for text, weight in signs.items() if weight]
    return Claim(column, points, evidence, is_named, ranked.auroc)


def _fit(output: Output, truth: np.ndarray) -> tuple[Ranking, str, bool]:
    """How well the output ranks `truth`, its name, and whether the two are equally common."""
    numbers, score = output.numbers, output.columns[-1]
    ranked = relations.ranking(numbers, truth)
    known = (truth >= 0) & ~np.isnan(numbers)
    is_calibrated = False
    if score.is_probability and known.any():
        rate = np.mean(truth[known] == (ranked.auroc >= 0.5))
        is_calibrated = abs(numbers[known].mean() - rate) <= RATE_GAP * min(1, 5 * rate)
    return ranked.either_way(), score.name, bool(is_calibrated)
