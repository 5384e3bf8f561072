"""Reading a column as a model's scores, turned so that higher means more likely positive."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import model_validator
from scipy.special import logit

from auditor.arrays import Array
from auditor.core.cache import KeyedByIdentity
from auditor.core.data.cells import ParsedNumbers, read_numbers
from auditor.core.data.columns import column, recoded
from auditor.core.data.outcome import meaning, obvious_mapping, outcome_values
from auditor.text import Note, listed, quoted, spelling
from auditor.validation import FrozenModel

CLIP = 1e-6  # how far `clip` keeps a risk from 0 and 1


class UnclearDecision(ValueError):
    """The analyst must say which of a decision's values are flagged."""


class UnreadableScore(ValueError):
    """A column of scores holds something other than numbers."""


class Scale(FrozenModel):
    """How to read a column as scores: as numbers, as a decision, or as labels in an `order`."""

    column: str
    percent: bool = False
    lower_is_positive: bool = False
    clip: bool = False
    decision: bool = False
    flagged: tuple[str, ...] = ()  # a decision's; 0/1, true/false and yes/no need none
    order: tuple[str, ...] = ()  # from the lowest score to the highest
    confidence_in: str | None = None  # the predicted label, if the score is the confidence in it

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        self.check()
        return self

    def check(self) -> None:
        """Refuse settings that contradict each other."""
        name = f"Score '{self.column}'"
        if self.flagged and not (self.decision or self.confidence_in):
            raise ValueError(f"{name} lists flagged values, which only a decision has.")
        if self.decision and (self.order or self.lower_is_positive):
            raise ValueError(f"{name} is a decision, so it has no order. Name its flagged values.")
        if self.is_labelled and (self.percent or self.clip):
            raise ValueError(f"{name} holds labels, so it cannot be scaled or clipped.")
        if self.confidence_in and (self.is_labelled or self.lower_is_positive):
            raise ValueError(f"{name} is a confidence, so the predicted label gives its direction.")
        if self.confidence_in == self.column:
            raise ValueError(
                f"{name} cannot be the confidence in itself. Name the predicted label."
            )
        if len(self.order) == 1 or len(set(map(spelling, self.order))) < len(self.order):
            raise ValueError(f"{name} needs an order of two or more labels, each given once.")

    @property
    def columns(self) -> list[str]:
        """Those that it reads."""
        return [self.column] if self.confidence_in is None else [self.column, self.confidence_in]

    @property
    def is_labelled(self) -> bool:
        return self.decision or bool(self.order)

    def read(self, values: pd.Series) -> ParsedNumbers:
        """Numbers, with NaN for a blank. A decision is 0 or 1, and labels count from 1."""
        if self.is_labelled:
            codes, _ = recoded(values, self.flags if self.decision else self._label_places)
            return ParsedNumbers(codes.astype(float))
        try:
            return read_numbers(values)
        except ValueError as error:
            raise UnreadableScore(str(error)) from None

    def place(self, label: object) -> int:
        """A label's place in the `order`, counted from 1."""
        places = {spelling(name): place for place, name in enumerate(self.order, 1)}
        if spelling(label) not in places:
            raise ValueError(
                f"The order of '{self.column}' lacks {quoted(label)}. It is "
                f"{listed(self.order, most=20)}."
            )
        return places[spelling(label)]

    def _label_places(self, values: pd.Series) -> dict[Any, int]:
        known = set(map(spelling, self.order))
        listed_blanks = [value for value in values.dropna() if spelling(value) in known]
        return {value: self.place(value) for value in (*outcome_values(values), *listed_blanks)}

    def flags(self, values: pd.Series) -> dict[Any, int]:
        """1 or 0 for each value of a decision."""
        named = set(map(meaning, self.flagged))
        flags = {value: 1 for value in values.dropna() if meaning(value) in named}
        present = outcome_values(values)
        obvious = obvious_mapping(values)
        if not named and obvious is not None:
            return obvious
        absent = [name for name in self.flagged if meaning(name) not in set(map(meaning, flags))]
        # A misspelt value would silently move people, but a yes may well be absent.
        if not named or (absent and not (obvious is not None and named <= {0, 1})):
            lacks = f"has no value {listed(absent)}. It " if absent else ""
            raise UnclearDecision(
                f"Decision '{values.name}' {lacks}holds {listed(present, most=10)}. Say which "
                "values are flagged."
            )
        return dict.fromkeys(present, 0) | flags


@dataclass(frozen=True, eq=False)
class Score(KeyedByIdentity):
    """A column of scores, as `raw` numbers and in the forms that analyses need.

    Thresholds stay in the column's own units, so no rescaling can round two scores into one.
    """

    scale: Scale
    raw: Array
    notes: tuple[Note, ...] = ()  # on how its cells were read

    @property
    def nbytes(self) -> int:
        """At most, once the order, the values, the risks and the logits have been asked for."""
        copies = self.scale.lower_is_positive + 2 * self.is_probability
        return self.raw.nbytes + len(self.raw) * (4 + 8 * copies)

    @property
    def sign(self) -> int:
        return -1 if self.scale.lower_is_positive else 1

    @cached_property
    def values(self) -> Array:
        """The scores, negated if lower means positive."""
        return -self.raw if self.scale.lower_is_positive else self.raw

    @cached_property
    def order(self) -> Array:
        """Rows from the most to the least likely positive. The one sort that a score needs."""
        return np.argsort(self.values)[::-1].astype(np.int32)

    def binned(self, values: Array, edges: Array) -> Array:
        """How many `edges` each row's value reaches. Searching in order of score is far quicker."""
        bins = np.empty(len(values), np.int32)
        bins[self.order] = np.searchsorted(edges, values.take(self.order), side="right")
        return bins

    @cached_property
    def extent(self) -> tuple[float, float]:
        return float(self.raw.min()), float(self.raw.max())

    @property
    def has_infinities(self) -> bool:
        return bool(np.isinf(self.extent).any())

    @property
    def bounded(self) -> Array:
        """`raw`, with each infinity at the nearest finite score."""
        if not self.has_infinities:
            return self.raw
        finite = self.raw[np.isfinite(self.raw)]
        return np.clip(self.raw, *((finite.min(), finite.max()) if finite.size else (-1, 1)))

    @property
    def is_probability(self) -> bool:
        top = 100 if self.scale.percent else 1
        return not self.scale.is_labelled and self.extent[0] >= 0 and self.extent[1] <= top

    @cached_property
    def is_decision(self) -> bool:
        """Declared as one, or with just two values."""
        low, high = self.extent
        return self.scale.decision or (
            low < high and not ((self.raw > low) & (self.raw < high)).any()
        )

    @property
    def own_threshold(self) -> float | None:
        """The threshold that a decision or a column of 0 and 1 implies, or else None."""
        if self.scale.decision or (
            self.is_decision and self.extent == (0, 1) and not self.scale.percent
        ):
            return float(not self.scale.lower_is_positive)
        return None

    @cached_property
    def risk(self) -> Array:
        """The probability of a positive outcome."""
        if not self.is_probability:
            raise ValueError(
                f"Score '{self.scale.column}' runs from {self.extent[0]:g} to "
                f"{self.extent[1]:g}, but this needs probabilities between 0 and 1. If it is a "
                "percentage, declare it as 0-100; otherwise use threshold and ranking metrics."
            )
        risk: Array = self.raw.astype(float, copy=False) / (100 if self.scale.percent else 1)
        risk = 1 - risk if self.scale.lower_is_positive else risk
        return np.clip(risk, CLIP, 1 - CLIP) if self.scale.clip else risk

    @cached_property
    def logits(self) -> Array:
        return np.asarray(logit(self.risk))

    def cut(self, threshold: float | Array) -> Array:
        """A threshold on the scale of `values`. In float32, 0.7 must equal a score of 0.7."""
        with np.errstate(over="ignore"):
            return np.asarray(np.multiply(self.sign, threshold), self.values.dtype)

    def risk_cut(self, risks: Array) -> Array:
        """Probabilities at the precision of the scores, for comparing with `risk`."""
        is_turned, top = self.scale.lower_is_positive, 100 if self.scale.percent else 1
        if not is_turned and top == 1:
            return risks.astype(self.raw.dtype).astype(float)
        # 1 - 0.8 is just below 0.2. Allow for the rounding of the score, and of that arithmetic.
        scores = (top * (1 - risks if is_turned else risks)).astype(self.raw.dtype)
        arithmetic = 2 * np.spacing(1.0 if is_turned else risks)
        return np.asarray(risks - np.spacing(scores).astype(float) / (2 * top) - arithmetic)


def as_risks(
    confidence: Array, scale: Scale, frame: pd.DataFrame, classes: Mapping[Any, Any]
) -> Array:
    """The confidence where the positive class was predicted, and the rest of it elsewhere.

    `classes` gives 1 or 0 for the outcome's values. A blank label gives a blank risk.
    """
    top = 100 if scale.percent else 1
    if ((confidence < 0) | (confidence > top)).any():
        hint = "" if scale.percent else " If it is a percentage, declare it as 0-100."
        raise ValueError(
            f"Score '{scale.column}' runs from {np.nanmin(confidence):g} to "
            f"{np.nanmax(confidence):g}, so it is not "
            f"the confidence in '{scale.confidence_in}'.{hint}"
        )
    labels = column(frame, scale.confidence_in)
    is_positive, _ = recoded(labels, lambda values: _predicted_classes(values, scale, classes))
    # 1 - 0.8 is just below 0.2, and would miss that threshold.
    digits = np.finfo(confidence.dtype).precision + (confidence.dtype == np.float32)
    rest = np.round(top - confidence.astype(float), digits - 2 * scale.percent)
    risks = np.select([is_positive == 1, is_positive == 0], [confidence, rest], np.nan)
    return np.asarray(risks, confidence.dtype)


def _predicted_classes(
    labels: pd.Series, scale: Scale, classes: Mapping[Any, Any]
) -> Mapping[Any, int]:
    """1 or 0 for each predicted label: as `flagged` says, or as in the outcome."""
    meanings = {value: meaning(value) for value in outcome_values(labels)}
    if len(set(meanings.values())) > 2:
        raise ValueError(
            f"'{labels.name}' holds {listed(meanings)}. Among more than two classes, the "
            "confidence in the winner gives no risk. Export the positive class's probability."
        )
    if scale.flagged:
        return scale.flags(labels)
    known = {meaning(value): int(side) for value, side in classes.items()}
    unknown, unseen = set(meanings.values()) - known.keys(), {0, 1} - set(known.values())
    if len(unknown) == len(unseen) == 1 and len(unknown) < len(meanings):  # the rows have one class
        known[unknown.pop()] = unseen.pop()
    if not unknown:
        return {value: known[text] for value, text in meanings.items()}
    if not classes and (obvious := obvious_mapping(labels)) is not None:
        return obvious
    unlike = f", and the outcome holds {listed(classes)}" if classes else ""
    raise UnclearDecision(
        f"'{labels.name}' holds {listed(meanings)}{unlike}. Say which label predicts a positive."
    )


@dataclass(frozen=True, eq=False)
class Model:
    """A score together with the rows that its threshold flags."""

    score: Score
    flagged: Array | None = None
    context: tuple[str, ...] = ()  # the other columns that a custom metric sees
    partner: "Model | None" = None  # the model that it is compared with, on the same rows
    side: int = 0  # 1 for the model that is held against a reference

    def paired_with(self, reference: "Model") -> tuple["Model", "Model"]:
        """The reference keeps the draws that it has alone, which may be cached."""
        return replace(self, partner=reference, side=1), replace(reference, partner=self)

    def kinds(self) -> tuple[Array, Array]:
        """Each row's kind, and a mask of the kinds that this model flags.

        Alone, a row is flagged or not. In a pair there are four kinds, a bit for each model, so
        that both are resampled from the same cells.
        """
        assert self.flagged is not None
        if self.partner is None or self.partner.flagged is None:
            return self.flagged, np.array([False, True])
        bit, partner_bit = np.int8(1 << self.side), np.int8(2 >> self.side)
        return self.flagged * bit + self.partner.flagged * partner_bit, np.arange(4) & bit > 0
