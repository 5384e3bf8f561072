"""The analyst's own changes over time, less what would give a small count away."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from auditor.api.workspace import Workspace
from auditor.arrays import Array
from auditor.core.study import Study
from auditor.disclosure.findings import NOTES, Ask
from auditor.disclosure.pooled_cohort import PooledCohort, homes_of
from auditor.findings.columns import WITHHELD, Detail
from auditor.findings.text import Row
from auditor.monitoring import text
from auditor.monitoring.periods import cells_of, periods_of, reference_of, timeline_of
from auditor.monitoring.result import CHANGE_COLUMNS, ChangeSummary, cautions_of, period_list
from auditor.text import capitalised

SPANS = ("earlier", "later", "latest")  # the periods behind a change's figures
LEFT_OUT = "Some changes are left out here, since they concern too few people to show."
BREAKS = "A line has a break wherever a period's figure would describe too few people."
TOO_FEW_TO_SHOW = "There is a change for the worse, among too few people to show here."
# The column of a tally that a measure is a share of. For others, the scarcer class.
RESTS_ON = {"sensitivity": 2, "specificity": 1} | dict.fromkeys(
    ("share", "prevalence", "selection_rate", "above_median", "impact_ratio", "score_shape"), 0
)


def shared_changes(whole: Workspace, shared: Study, ask_pooled: Ask) -> ChangeSummary:
    """The analyst's summary with pooled periods, and with only what may be printed.

    Its `table` has every change. Its `changes` are those that may be told, under the names that
    the charts have.
    """
    baseline, summary = whole.plan.baseline, whole.changes
    wording, rows = summary.wording, summary.changes.to_dict("records")
    check = _ChangeCheck(whole.study, shared, baseline, wording)
    details = list(map(check.detail, rows))
    is_exact, is_told = np.equal(details, Detail.EXACT), np.greater(details, Detail.NOTHING)
    sentences = [_sentence(row, detail, wording) for row, detail in zip(rows, details, strict=True)]
    changes = summary.changes.assign(sentence=pd.array(sentences, "str"), is_exact=is_exact)

    table = changes[CHANGE_COLUMNS].assign(is_withheld=~is_exact)
    figures = table.select_dtypes("float").columns
    table.loc[~is_exact, figures] = np.nan
    table.loc[~is_told, ["level", "period", "until"]] = WITHHELD

    conclusion = summary.conclusion
    for first in changes.index[changes["is_worse"]][:1]:
        if not is_told[first]:
            conclusion = TOO_FEW_TO_SHOW
        elif not is_exact[first] and changes["is_general"][first]:  # which has others' figures too
            conclusion = changes["sentence"][first]

    periods, about = period_list(ask_pooled, baseline)
    shown = {(feature.name, level) for feature in shared.groupings for level in feature.levels}
    unjudged = tuple(group for group in summary.power.unjudged if group in shown)
    power = summary.power._replace(unjudged=unjudged)
    cautions = [BREAKS] if is_told.all() else [LEFT_OUT, BREAKS]
    return ChangeSummary(
        summary.status,
        conclusion,
        check.as_charted(changes[is_told].reset_index(drop=True)),
        table,
        periods,
        cautions + cautions_of(periods, about, power, text.Wording.of(shared, periods)),
        power,
        about.undated,
        wording,
    )


def _sentence(row: Row, detail: Detail, wording: text.Wording) -> str:
    if detail == Detail.EXACT:
        return str(row["sentence"])
    if detail == Detail.NOTHING:
        return NOTES[detail]
    return f"{capitalised(text.claim(row, wording))}. {NOTES[detail]}"


class _ChangeCheck:
    """Holds the rows behind each figure of a change against the cells that the file shows."""

    def __init__(
        self, whole: Study, shared: Study, baseline: Sequence[object], wording: text.Wording
    ) -> None:
        assert isinstance(shared.cohort, PooledCohort)
        self._whole, self._cohort = whole, shared.cohort
        self._claim = partial(text.claim, wording=wording)
        self._timeline, self._periods = timeline_of(whole, baseline), periods_of(shared).grouping
        self._cells = {cells.feature.name: cells for cells in cells_of(whole, self._timeline)}
        self._shown = {feature.name: feature for feature in shared.groupings}

    def detail(self, row: Row) -> Detail:
        cohort, sizes = self._cohort, []
        places = np.arange(len(self._timeline.periods))
        earlier, later, latest = (self._timeline.rows(np.isin(places, row[name])) for name in SPANS)
        spans = [earlier, later, latest, later & ~latest] if latest.any() else [earlier, later]
        for feature, group, is_told in self._groups(row):
            cells = cohort.crossed("", [self._shown[feature], self._periods]).codes
            for span in spans:
                rows = group & span
                is_given = np.array_equal(np.isin(cells, cells[rows]), rows)
                if not (is_given or cohort.may_show(rows, [span, self._periods.codes, cells])):
                    sizes.append(self._size(row, rows, span) if is_told else np.inf)
        if not sizes:
            return Detail.EXACT
        # As for findings: its words must be the same with one person more or fewer in each rate.
        step, printed = 1 / max(min(sizes), 1), self._claim(row)
        reads_alike = (
            any(self._claim({**row, name: row[name] + way * step}) == printed for way in (-1, 1))
            for name in ("before", "after")
        )
        is_large = min(sizes) >= 2 * cohort.min_cell
        return Detail.ROUNDED if is_large and all(reads_alike) else Detail.NOTHING

    def _size(self, row: Row, rows: Array, span: Array) -> float:
        """The people that the change's figure for some `rows` is a share of."""
        counts, whole = (self._cohort.counts_by_code(mask, 2)[1] for mask in (rows, span))
        if row["metric"] == "share" and not 0 < counts[0] < 2 * self._cohort.min_cell:
            return float(whole[0])
        return float(
            counts[RESTS_ON[row["metric"]]] if row["metric"] in RESTS_ON else counts[1:].min()
        )

    def _groups(self, row: Row) -> Iterator[tuple[str, Array, bool]]:
        """The rows that its sentence describes, by feature, and whether its claim does."""
        cells = self._cells[row["feature"]]
        feature, levels = cells.feature, np.array(cells.feature.levels, object)
        is_level = levels == row["level"]
        is_other = reference_of(self._whole, cells)[0] & ~is_level
        group, other = (np.append(mask, False)[feature.codes] for mask in (is_level, is_other))
        yield feature.name, group, True
        yield feature.name, other, row["kind"] == "gap"
        for mix in self._whole.groupings:
            if mix.name == row["mix_feature"]:
                yield mix.name, group & (mix.codes == mix.find(row["mix_level"])), False

    def as_charted(self, changes: pd.DataFrame) -> pd.DataFrame:
        """A group's first change is drawn, so it takes the names of the pools that it lies in."""
        for place, row in changes.drop_duplicates("rank").iterrows():
            homes = homes_of(self._shown[row["feature"]])
            changes.loc[place, "level"] = homes.get(row["level"], row["level"])
            for end in ("period", "until"):
                changes.loc[place, end] = self._periods.levels[self._periods.find(row[end])]
        return changes
