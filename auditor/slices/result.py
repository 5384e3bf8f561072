"""Slices in plain sentences. A gap is put as a finding is.

The part of `Auditor` that searches for slices, and what it returns.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from auditor.constants import FEW_CLUSTERS
from auditor.core.data.conditions import Slice
from auditor.core.design import Design, Use
from auditor.core.question import UnmetNeed, unmet
from auditor.core.study import Study
from auditor.evaluation.answers import Answers
from auditor.evaluation.cautions import cautions, coverage
from auditor.findings import text as findings
from auditor.findings.kinds import OF_DECISIONS
from auditor.findings.metric_gaps import Terms
from auditor.findings.result import FINDING_COLUMNS
from auditor.findings.scorecard import shortlist
from auditor.findings.text import Setting
from auditor.slices.columns import AN_ID, searchable
from auditor.slices.judge import Discovery
from auditor.text import capitalised, counted, quoted

OF_INPUTS = (
    "A model is meant to treat people differently by such columns, so this is only noted. "
    "Check that they are needed, and that they do not stand in for a protected group."
)
OF_BASE_RATES = (
    "With one threshold, a right score does this too where risks are lower or higher, as they "
    "are along the model's own inputs. So this is only noted."
)
OF_PROTECTED = (
    "This counts as a protected group. If its columns are a fair basis for the decision, map them "
    "as context."
)


def advice(rows: pd.DataFrame, use: Use | None) -> str:
    """For one slice's rows."""
    if (rows["status"] == "concern").any():
        is_fault = rows["why"].isin(["shifted", "ranking"]) | ~rows["kind"].isin(OF_DECISIONS)
        also = OF_PROTECTED * bool(rows["is_protected"].any() and not is_fault.any())
        return f"{findings.advice(rows, use)} {also}".strip()
    return OF_INPUTS if (rows["kind"] == "selected_less").any() else OF_BASE_RATES


def headline(table: pd.DataFrame, withheld: pd.DataFrame, columns: int, setting: Setting) -> str:
    """Its first sentence stands alone. Of `withheld` slices it gives only the number."""
    if not columns:
        return "No column is fit to search for slices."
    search = f"A search of {counted(columns, 'column')} confirmed"
    every = {
        pair for one in (table, withheld) for pair in zip(one["group"], one["status"], strict=True)
    }
    if not every:
        return f"{search} no slice. A small slice or a slight gap can go unseen."
    concerns = sum(status == "concern" for _, status in every)
    parts = [f"{search} {counted(concerns, 'slice')} of concern."]
    if not concerns:
        noted = counted(len(every), "slice")
        parts = [
            f"{search} no slice of concern, and {noted} that may only follow the model's inputs."
        ]
    elif (table["status"] == "concern").any():
        parts.append(f"{capitalised(findings.claim(table.to_dict('records')[0], setting))}.")
    if len(withheld):
        some = counted(withheld["group"].nunique(), "slice")
        parts.append(f"To protect small groups, {some} cannot be shown here.")
    return " ".join(parts)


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
    table = findings.worded(shortlist(judged[~is_withheld]), setting, advice)
    return Slices(
        table[[*FINDING_COLUMNS, "is_protected"]],
        headline(table, judged[is_withheld], len(searched), setting),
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
