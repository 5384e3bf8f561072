"""The analyst's own changes over time, less what would give a small count away."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from auditor.api.workspace import Workspace
from auditor.arrays import Array
from auditor.core.question import Question
from auditor.core.study import Study
from auditor.disclosure.findings import NOTES, Ask
from auditor.disclosure.pooled_cohort import PooledCohort
from auditor.findings.columns import WITHHELD, Detail
from auditor.findings.metric_gaps import Terms
from auditor.findings.text import Row
from auditor.monitoring import text as words
from auditor.monitoring.judge import Changes
from auditor.monitoring.periods import cells_of, periods_of, timeline_of
from auditor.monitoring.result import CHANGE_COLUMNS, Verdict, verdict_of
from auditor.monitoring.trends import PeriodList, reference_of
from auditor.text import capitalised, named

SPANS = ("earlier", "later", "latest")
# The column of a tally that a measure is a share of. For others, the scarcer class.
RESTS_ON = {"sensitivity": 2, "specificity": 1} | dict.fromkeys(
    ("share", "prevalence", "selection_rate", "above_median", "impact_ratio", "score_shape"), 0
)


class SharedChanges(NamedTuple):
    verdict: Verdict  # with the changes that can be told, under the names that charts have
    table: pd.DataFrame  # every change, with the figures that may be printed


def shared_changes(whole: Workspace, shared: Study, ask_pooled: Ask, terms: Terms) -> SharedChanges:
    baseline, found = whole.plan.baseline, whole.changes
    judged = whole.ask(Changes(baseline, replace(terms, depth=1)))
    door, changes = _Door(whole.study, shared, baseline), found.changes
    rows, spans = changes.to_dict("records"), judged[list(SPANS)].to_numpy().tolist()
    details = list(map(door.detail, rows, spans))
    is_exact, is_told = np.equal(details, Detail.EXACT), np.greater(details, Detail.NOTHING)
    changes = changes.assign(sentence=pd.array(list(map(_sentence, rows, details)), "str"))

    table = changes[CHANGE_COLUMNS].assign(is_withheld=~is_exact)
    figures = table.select_dtypes("float").columns
    table.loc[~is_exact, figures] = np.nan
    table.loc[~is_told, ["level", "period", "until"]] = WITHHELD

    headline = found.headline
    for place in changes.index[changes["is_worse"]][:1]:
        if not is_told[place]:
            headline = words.TOO_FEW_TO_SHOW
        elif not is_exact[place] and changes["is_general"][place]:  # which has others' figures too
            headline = changes["sentence"][place]
    own, pooled = (ask(PeriodList(baseline)).attrs["undated"] for ask in (whole.ask, ask_pooled))
    headline = headline.removesuffix(words.left_out(own)) + words.left_out(pooled)

    def ask(question: Question) -> pd.DataFrame:
        """The pooled periods, and of the judgement only how far it could see."""
        if not isinstance(question, Changes):
            return ask_pooled(question)
        shown = {named(one.name, level) for one in shared.groupings for level in one.levels}
        reach, nothing = judged.attrs["reach"], judged[:0].copy()
        nothing.attrs["reach"] = reach._replace(
            unjudged=tuple(g for g in reach.unjudged if g in shown)
        )
        return nothing

    told = door.as_charted(changes[is_told].reset_index(drop=True))
    verdict = verdict_of(ask, baseline, terms)
    return SharedChanges(
        replace(verdict, status=found.status, headline=headline, changes=told), table
    )


def _sentence(row: Row, detail: Detail) -> str:
    if detail == Detail.EXACT:
        return str(row["sentence"])
    return f"{capitalised(words.claim(row))}. " * bool(detail) + NOTES[detail]


class _Door:
    """Holds the rows behind each figure of a change against the cells that the file shows."""

    def __init__(self, whole: Study, shared: Study, baseline: Sequence[object]) -> None:
        assert isinstance(shared.cohort, PooledCohort)
        self._whole, self._cohort = whole, shared.cohort
        self._timeline, self._periods = timeline_of(whole, baseline), periods_of(shared).grouping
        self._cells = {one.feature.name: one for one in cells_of(whole, self._timeline)}
        self._shown = {one.name: one for one in shared.groupings}

    def detail(self, row: Row, spans: Sequence[list[int]]) -> Detail:
        cohort, sizes = self._cohort, []
        places = np.arange(len(self._timeline.periods))
        earlier, later, latest = (self._timeline.rows(np.isin(places, one)) for one in spans)
        for feature, group, is_told in self._groups(row):
            cells = cohort.crossed("", [self._shown[feature], self._periods]).codes
            for span in (earlier, later, latest, later & ~latest)[: 4 if latest.any() else 2]:
                rows = group & span
                is_given = np.array_equal(np.isin(cells, cells[rows]), rows)
                if not (is_given or cohort.may_show(rows, [span, self._periods.codes, cells])):
                    sizes.append(self._size(row, rows, span) if is_told else np.inf)
        if not sizes:
            return Detail.EXACT
        # As for findings: its words must be the same with one person more or fewer in each rate.
        step, said = 1 / max(min(sizes), 1), words.claim(row)
        reads_alike = (
            any(words.claim({**row, name: row[name] + way * step}) == said for way in (-1, 1))
            for name in ("before", "after")
        )
        is_large = min(sizes) >= 2 * cohort.least
        return Detail.ROUNDED if is_large and all(reads_alike) else Detail.NOTHING

    def _size(self, row: Row, rows: Array, span: Array) -> float:
        own, whole = (self._cohort.tallied(one, 2)[1] for one in (rows, span))
        if row["metric"] == "share" and not 0 < own[0] < 2 * self._cohort.least:
            return float(whole[0])
        return float(own[RESTS_ON[row["metric"]]] if row["metric"] in RESTS_ON else own[1:].min())

    def _groups(self, row: Row) -> Iterator[tuple[str, Array, bool]]:
        """The rows that its sentence describes, by feature, and whether its claim does."""
        cells = self._cells[row["feature"]]
        feature, levels = cells.feature, np.array(cells.feature.levels, object)
        is_own, is_named = levels == row["level"], levels == row["reference"]
        others = (is_named if is_named.any() else reference_of(self._whole, cells)[0]) & ~is_own
        own, other = (np.append(one, False)[feature.codes] for one in (is_own, others))
        yield feature.name, own, True
        yield feature.name, other, row["kind"] == "gap"
        for mix in (one for one in self._whole.groupings if one.name == row["mix_feature"]):
            yield mix.name, own & (mix.codes == mix.find(row["mix_level"])), False

    def as_charted(self, changes: pd.DataFrame) -> pd.DataFrame:
        """A group's first change is drawn, so it takes the names of the pools that it lies in."""
        for place, row in changes.drop_duplicates("rank").iterrows():
            homes = getattr(self._shown[row["feature"]], "homes", {})
            changes.loc[place, "level"] = homes.get(row["level"], row["level"])
            for end in ("period", "until"):
                changes.loc[place, end] = self._periods.levels[self._periods.find(row[end])]
        return changes
