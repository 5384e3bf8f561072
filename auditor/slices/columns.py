"""Which columns a search for slices may use, and why it may not use the others."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from auditor.arrays import Array, divide
from auditor.constants import LEAK_AUROC, LEAK_LEAD, LEAK_ODDS, LEAK_PEOPLE, SAME_RANKS
from auditor.core.cache import cached
from auditor.core.data.columns import column, columns_in, no_such_columns
from auditor.core.data.grouping import MAX_LEVELS as MAX_GROUPS
from auditor.core.study import Study
from auditor.findings.screening import at_same_score
from auditor.slices.judge import Searched
from auditor.slices.splits import CODES, Splits, splits_of
from auditor.suggest import groups, relations, words
from auditor.suggest.outputs import Output
from auditor.suggest.profile import MAX_LEVELS, Column
from auditor.text import quoted

MAX_COLUMNS = 500
# Columns are judged on this many rows, in which a copy of the score or the outcome is plain.
SAMPLE_ROWS = 4_000
AN_ID = "It is an ID."
BY_NAME = (words.PREDICTION, words.MARKING, words.TRUTH, words.OUTCOME, words.BY_PRODUCT)


@cached
def searchable(
    study: Study, asked: Sequence[str] | None, taken: dict[str, str]
) -> tuple[tuple[Searched, ...], dict[str, str]]:
    """The columns to search, and the reason for each that is skipped. `taken` has some already.

    A column that is asked for, or is a feature, is not skipped on a mere guess.
    """
    frame, design = study.cohort.frame, study.design
    if isinstance(asked, str) or not (asked is None or isinstance(asked, Collection)):
        raise ValueError(f"Give the columns as a list, even if there is just one: [{asked!r}].")
    names = list(dict.fromkeys(frame.columns if asked is None else asked))
    if absent := [name for name in names if name not in frame]:
        raise no_such_columns(frame, absent)
    if len(names) > MAX_COLUMNS:
        raise ValueError(
            f"{len(names):,} columns are too many to search. Choose at most {MAX_COLUMNS}."
        )
    sample, taken = Sample(study), dict(_roles(study)) | taken
    features = {one.column: one for one in design.features}
    searched, skipped = [], {}
    for name in names:
        try:
            if name in taken:
                raise ValueError(taken[name])
            one = sample.column(column(frame, name))
            is_chosen = asked is not None or name in features
            splits = sample.splits(name, one, is_chosen)
        except ValueError as reason:
            skipped[name] = str(reason)
            continue
        is_protected = not features[name].context if name in features else one.is_demographic
        searched.append(Searched(name, not splits.levels, is_protected))
    return tuple(searched), skipped


def _roles(study: Study) -> Iterator[tuple[str, str]]:
    design = study.design
    roles: dict[str | None, str] = {
        design.count: "It is the count.",
        design.weight: "It is the weight.",
        design.score.confidence_in: "It is the model's predicted label.",
        design.outcome.column if design.outcome else None: "It is the outcome.",
    }
    roles |= dict.fromkeys(columns_in(design.inference.cluster), "It is the cluster.")
    return ((name, role) for name, role in roles.items() if name is not None)


class Sample:
    """Some rows of the outcome, the score and the flags, to hold other columns against."""

    def __init__(self, study: Study) -> None:
        self.study, cohort = study, study.cohort
        size = min(SAMPLE_ROWS, len(cohort))
        self.rows = np.sort(np.random.default_rng(0).choice(len(cohort), size, replace=False))
        self.score = self._made(study.design.score.column, study.score.values)
        flags, outcome = study.model.flagged, study.design.outcome
        self.flags = [] if flags is None else [self._made(self.score.name, flags)]
        self.outcome = self._made(outcome.column, cohort.outcomes[0]) if outcome else None

    def column(self, values: pd.Series) -> Column:
        return Column(values.take(self.rows).to_frame(str(values.name)), str(values.name))

    def splits(self, name: str, one: Column, is_chosen: bool) -> Splits:
        """Or else a ValueError that says why the column is of no use."""
        cohort = self.study.cohort
        if reason := _unfit(one, is_chosen, len(cohort)) or self._derived(one, is_chosen):
            raise ValueError(reason)
        try:
            splits = splits_of(cohort, name, one.wants_bins)
        except ValueError:
            mixed, many = "It mixes numbers and words.", f"It has over {MAX_GROUPS:,} values."
            raise ValueError(mixed if one.wants_bins else many) from None
        if splits.codes.min() == splits.codes.max():
            raise ValueError("It has one value only.")
        if not (is_chosen or one.is_demographic) and self._leaks(splits.codes[self.rows]):
            raise ValueError("It all but gives the outcome away, so it may be recorded after it.")
        return splits

    def _derived(self, one: Column, is_chosen: bool) -> str:
        output = Output((self.score,))
        if source := groups.source_of(one, self.outcome, [output], self.flags):
            return f"It follows from {' and '.join(map(quoted, source))}."
        if one.is_demographic:
            return ""
        if any(
            relations.is_determined(one.codes, [flags.codes])
            or (one.wants_bins and relations.cut_of(one.numbers, flags.codes))
            for flags in self.flags
        ):
            return f"It holds the same decisions as {quoted(self.score.name)}."
        if not is_chosen and self._ranks_alike(one.numbers):
            return f"It ranks the rows almost exactly as {quoted(self.score.name)} does."
        return ""

    def _ranks_alike(self, numbers: Array) -> bool:
        pair = pd.DataFrame(np.column_stack([numbers, self.score.numbers])[:: SAMPLE_ROWS // 1000])
        return bool(abs(pair.corr("spearman", MAX_LEVELS).to_numpy()[0, 1]) >= SAME_RANKS)

    def _leaks(self, codes: Array) -> bool:
        if not self.study.cohort.n_known:
            return False
        classes, expected = (
            np.array([np.bincount(codes, one, CODES) for one in pair]) for pair in self._classes
        )
        totals = classes.sum(axis=1)
        if totals.min() < LEAK_PEOPLE:
            return False
        # Each value, and all but the commonest together, as when most are blank.
        usual = classes.sum(axis=0).argmax()
        seen, due = (np.c_[one, one.sum(axis=1) - one[:, usual]] for one in (classes, expected))
        is_telling = seen * due[::-1] >= LEAK_ODDS * (seen[::-1] + 1) * due
        if (is_telling & (due[::-1] >= LEAK_PEOPLE)).any():
            return True
        others, cases = classes[:, np.argsort(divide(classes[1], classes.sum(axis=0)))]
        auroc = cases @ (np.cumsum(others) - others / 2) / totals.prod()
        return bool(auroc >= max(LEAK_AUROC, self._auroc + LEAK_LEAD))

    @cached_property
    def _classes(self) -> tuple[Array, Array]:
        """Each row's people by class: as they are, and as its score would have them."""
        tally, counts = (
            at_same_score(self.study.cohort, self.study.score),
            self.study.cohort.people.counts,
        )
        people = tally.among[self.rows] * (1.0 if counts is None else counts[self.rows])
        truth = tally.hits[self.rows]
        bins = np.broadcast_to(tally.strata, len(tally.hits))[self.rows]
        risk = np.nan_to_num(divide(np.bincount(bins, people * truth), np.bincount(bins, people)))
        return people * [~truth, truth], people * [1 - risk[bins], risk[bins]]

    @cached_property
    def _auroc(self) -> float:
        truth = self.study.cohort.outcomes[0][self.rows]
        return relations.ranking(self.score.numbers, truth).auroc

    def _made(self, name: str, values: Array) -> Column:
        return Column(pd.DataFrame({str(name): values[self.rows].astype(float)}), str(name))


def _unfit(one: Column, is_chosen: bool, rows: int) -> str:
    """By the column alone."""
    if not one.is_plain:
        return "It holds lists."
    if one.cells.dtype.kind in "mM":
        return "It holds dates or times. Track those as periods."
    if is_chosen:
        return ""
    if one.distinct > MAX_LEVELS and (one.is_identifier or _tells_rows_apart(one, rows)):
        return AN_ID if one.is_identifier else "It looks like an ID, or free text."
    if one.is_bookkeeping:
        return "It describes how the data was handled, and not people."
    is_risk = one.named(words.SCORE) and one.is_probability
    if (is_risk or one.named(*BY_NAME)) and not (one.is_demographic or one.named(words.EARLIER)):
        return "Its name says that it comes from a model or from the outcome."
    return ""


def _tells_rows_apart(one: Column, rows: int) -> bool:
    """As names and notes do, or row numbers. Amounts seldom repeat either, but leave gaps."""
    if not one.wants_bins:
        return one.distinct > one.size / 2
    is_dense = np.ptp(one.finite) < 1.1 * rows
    return bool(one.distinct == one.size and is_dense and not one.is_fractional)
