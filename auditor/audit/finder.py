"""The part of `Auditor` that searches for slices, and what it returns."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from auditor.analyses.question import unmet
from auditor.analyses.study import Study
from auditor.audit.answers import FINDING_COLUMNS, Answers, UnmetNeed
from auditor.audit.builder import Builder
from auditor.audit.cautions import cautions, coverage
from auditor.audit.searchable import AN_ID, searchable
from auditor.conclusions.discovery import Discovery
from auditor.conclusions.gaps import Terms
from auditor.conclusions.summary import shortlist
from auditor.constants import FEW_CLUSTERS, RATIO_TOLERANCE, TOLERANCE
from auditor.data.slices import Slice
from auditor.design import Design
from auditor.inference.config import InferenceConfig
from auditor.present import findings
from auditor.present import slices as words
from auditor.text import AuditWarning, counted, quoted
from auditor.thresholds.policy import Threshold


@dataclass(frozen=True, eq=False, repr=False)
class Slices:
    """The slices that a search found in one part of the rows, and confirmed in the other.

    Attributes
    ----------
    table : pandas.DataFrame
        The columns of `Findings.table`. Rates and intervals are of the held-out rows alone, and
        `n`, `n_pos` and `people` of all rows. `is_protected` marks a slice of a protected group.
    headline : str
    slices : dict
        Each slice's conditions, by its rank.
    searched : list of str
        The columns that were searched.
    skipped : dict
        Why each other column was not.
    cautions, metadata
        As `Findings` has them.

    Examples
    --------
    >>> auditor.discover("risk_current").skipped["readmitted"]
    'It is the outcome.'
    """

    table: pd.DataFrame
    headline: str
    slices: dict[int, Slice]
    searched: list[str]
    skipped: dict[str, str]
    cautions: list[str]
    metadata: dict[str, Any]
    _frame: pd.DataFrame = field(repr=False)

    def rows(self, rank: int) -> pd.Series:
        """Mark one slice's rows in the data, both those searched and those held out.

        Parameters
        ----------
        rank : int
            As in `table`, from 1.

        Returns
        -------
        pandas.Series
            Of booleans, with the data's index.

        Examples
        --------
        >>> oldest = auditor.discover("risk_current").rows(1)
        >>> int(stays["age"][oldest].min())
        81
        """
        if rank not in self.slices:
            ranks = (
                f"Ranks run from 1 to {len(self.slices)}" if self.slices else "None was confirmed"
            )
            raise ValueError(f"There is no slice of rank {rank!r}. {ranks}.")
        found = self.slices[rank]
        return pd.Series(found.rows(self._frame), self._frame.index, name=found.name)

    def __repr__(self) -> str:
        return "\n".join([*self.cautions, self.headline, *findings.numbered(self.table)])


class Finder(Builder):
    def discover(
        self,
        score_name: str,
        threshold: Threshold | str | None = None,
        columns: Sequence[str] | None = None,
        depth: int = 3,
        *,
        tolerance: float = TOLERANCE,
        ratio_tolerance: float = RATIO_TOLERANCE,
        n_bootstraps: int | None = 1000,
        inference: InferenceConfig | None = None,
        cohort: str | None = None,
    ) -> Slices:
        """Search all columns for slices in which the harm that matters is concentrated.

        One part of the rows is searched, with clusters kept whole. The slices that it proposes are
        judged on the other part as `findings` judges a group, so chance seldom confirms one.

        Parameters
        ----------
        score_name : str
            A score or a decision that was added.
        threshold : float, label, ConditionalThreshold or LevelThreshold, optional
            Wins over the stored one.
        columns : list of str, optional
            By default all but IDs, and those that come from the outcome or from a score.
        depth : {1, 2, 3}, default 3
            The most conditions in a slice.
        tolerance, ratio_tolerance
            As for `findings`.
        n_bootstraps, inference, cohort
            As `Auditor` describes them. Nothing is resampled, and the seed picks the two parts.

        Returns
        -------
        Slices
            Each of its `cautions` is also given as a warning.

        Examples
        --------
        >>> "site = D" in set(auditor.discover("risk_current").table["group"])
        True
        """
        study = self._study([self._scorer(score_name, threshold)], n_bootstraps, inference)
        answers, terms = (
            Answers(study, {"cohort": cohort}),
            Terms(depth, tolerance, ratio_tolerance),
        )
        found = discovered(answers, study, terms, columns, self._design, self._data)
        for caution in found.cautions:
            warnings.warn(caution, AuditWarning, stacklevel=2)
        return found


def discovered(
    answers: Answers,
    study: Study,
    terms: Terms,
    columns: Sequence[str] | None,
    whole: Design,
    frame: pd.DataFrame | None = None,
) -> Slices:
    """The `whole` design names every score. `rows` will mark the `frame`, or the study's rows."""
    cohort, design = study.cohort, study.design.narrowed(Design)
    if need := unmet(study, Discovery((), terms).wants(study)):
        raise UnmetNeed(need)
    taken = {name: "It is a model's output." for one in whole.scores for name in one.columns}
    taken |= {one.name: "It is a slice already." for one in getattr(whole, "slices", ())}
    searched, skipped = searchable(Study(cohort.unpooled, design), columns, taken)
    judged = answers.stamped_table(Discovery(searched, terms))
    metadata, judged.attrs = judged.attrs, {}
    setting, is_withheld = findings.Setting.of(study, coverage(study)), judged["is_withheld"]
    table = findings.worded(shortlist(judged[~is_withheld]), setting, words.advice)
    return Slices(
        table[[*FINDING_COLUMNS, "is_protected"]],
        words.headline(table, judged[is_withheld], len(searched), setting),
        dict(zip(table["rank"], table["slice"], strict=True)),
        [one.column for one in searched],
        dict(skipped),
        [*cautions(study), *_of_clusters(study, skipped)],
        {str(key): value for key, value in metadata.items()},
        cohort.frame if frame is None else frame,
    )


def _of_clusters(study: Study, skipped: Mapping[str, str]) -> Iterator[str]:
    """Confirmation takes the two parts for independent, and for alike."""
    cohort, name = study.cohort, study.design.inference.cluster
    if name is None:
        ids = (one for one, reason in skipped.items() if reason == AN_ID)
        for one in (one for one in ids if not cohort.frame[one].dropna().is_unique):
            yield (
                f"The ID {quoted(one)} repeats, so one person's rows may both suggest a slice and "
                "confirm it. If it names people, make it the cluster."
            )
    elif (count := int(cohort.clusters(name).max()) + 1) < FEW_CLUSTERS:
        yield (
            f"{quoted(name)} has only {counted(count, 'cluster')}, and each is either searched or "
            "held out. A slice is confirmed only if both halves show it."
        )
