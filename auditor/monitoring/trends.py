"""Figures by period: the periods themselves, who is scored, each metric, and each gap."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from auditor.arrays import Array, divide
from auditor.constants import MIN_PEOPLE
from auditor.core.data.grouping import POOLED, Grouping
from auditor.core.inference.draws import Sample
from auditor.core.inference.estimates import estimate
from auditor.core.inference.intervals import wilson
from auditor.core.inference.resampler import Resampler
from auditor.core.question import Need, Question, threshold_if_any
from auditor.core.study import Block, Study, block, columns_of, tidy
from auditor.metrics import AuditorMetric, base
from auditor.monitoring.measures import Watch, in_cells, score_masses, stability, watches
from auditor.monitoring.periods import Cells, Timeline, cells_of, followed_groupings, timeline_of
from auditor.text import listed, named

LATE = "outcomes are still to come"


@dataclass(frozen=True)
class OverTime(Question):
    needs = (Need.PERIODS,)

    baseline: Sequence[object] = ()

    def wants(self, study: Study) -> set[Need]:
        return super().wants(study) | threshold_if_any(study)

    def metadata(self, study: Study) -> dict[str, Any]:
        assert study.design.period is not None
        timeline = timeline_of(study, self.baseline)
        return {
            "period": study.design.period.model_dump(),
            "baseline": np.array(timeline.periods.levels, object)[timeline.in_baseline].tolist(),
        }


class PeriodList(OverTime):
    """A row a period. `score_psi` is over the tenths of the baseline's scores."""

    def answer(self, study: Study) -> pd.DataFrame:
        timeline, score = timeline_of(study, self.baseline), study.score
        periods, masses = timeline.periods, score_masses(study, timeline)
        counts, cells = study.cohort.counts(periods), list(cells_of(study, timeline))
        totals = periods.tally(np.zeros(1, int), 1, score.bounded.astype(float))[:, 0]
        table = pd.DataFrame(
            {
                "period": pd.array(periods.levels, "str"),
                "n": counts["n"],
                "n_outcomes": counts["n_pos"] + counts["n_neg"],
                "mean_score": divide(totals, periods.masses),
                "score_psi": stability((masses @ timeline.in_baseline)[:, None], masses),
                "is_baseline": timeline.in_baseline,
                "is_judged": np.isin(np.arange(len(periods)), timeline.later),
                "is_short": timeline.is_short,
                "is_late": cells[0].is_late[0],
            }
        )
        undated = 1 - periods.sizes.sum() / study.cohort.people.total
        cautions = [*periods.notes, *_cautions(study, cells)]
        table.attrs.update(column=periods.name, undated=undated, cautions=cautions)
        table.attrs["is_ordered"] = timeline.is_ordered
        return table


class Population(OverTime):
    """Each level's share of each period, and its feature's stability index against the baseline."""

    def answer(self, study: Study) -> pd.DataFrame:
        timeline, tail = timeline_of(study, self.baseline), study.design.inference.tail

        def shares(cells: Cells) -> Block:
            masses = cells.grouping.masses.reshape(cells.is_late.shape)
            share, trials = divide(masses, masses.sum(axis=0)), timeline.periods.effective_sizes
            psi = stability((masses @ timeline.in_baseline)[:, None], masses)
            ends = np.reshape(wilson(share * trials, trials, tail), (2, -1))
            values = {
                "metric": "share",
                "estimate": share.ravel(),
                "lower": ends[0],
                "upper": ends[1],
            }
            sizes = {"n": cells.grouping.sizes, "psi": np.tile(psi, len(share))}
            return _block(cells, timeline, values | sizes)

        return _shown([[shares(cells)] for cells in cells_of(study, timeline)])


class GapsOverTime(OverTime):
    """Each followed measure in each level and period, less that of the level's reference."""

    def answer(self, study: Study) -> pd.DataFrame:
        timeline, config = timeline_of(study, self.baseline), study.design.inference
        followed = watches(study, timeline)

        def gaps(watch: Watch, cells: Cells) -> Block:
            levels, periods = cells.is_late.shape
            pool, name = reference_of(study, cells)
            evidence = in_cells(study, watch, cells.grouping, config.cluster)
            # A shared report may show the rest of a period, but not a small reference in it.
            usable = pool.repeat(periods) & (pool.all() | cells.may_show)
            others = evidence.others(usable, np.tile(np.arange(periods), levels))
            found = evidence.against(others, config.tail)
            own = evidence.span(config.tail)
            values = {
                "metric": watch.name,
                **dict(zip(("level_estimate", "level_lower", "level_upper"), own, strict=True)),
                "reference": name,
                "reference_estimate": found.other.value,
                **dict(zip(("estimate", "lower", "upper"), found.gap, strict=True)),
                **study.cohort.counts(cells.grouping),
                "is_late": cells.is_late.ravel() & watch.needs_outcome,
            }
            return _block(cells, timeline, values)

        blocks = [[gaps(one, cells) for one in followed] for cells in cells_of(study, timeline)]
        return _shown(blocks)


@dataclass(frozen=True)
class MetricsOverTime(OverTime):
    metrics: Sequence[AuditorMetric] = ()

    @property
    def measured(self) -> Sequence[AuditorMetric]:
        return self.metrics

    def answer(self, study: Study) -> pd.DataFrame:
        timeline = timeline_of(study, self.baseline)
        every = list(cells_of(study, timeline))
        shared = _Uncompared(study.cohort, study.design.inference, study.resampler.resamples)

        def measure(sample: Sample) -> list[Block]:
            sample = replace(sample, resampler=shared)
            return [block(sample, one.name, estimate(sample, one)) for one in self.metrics]

        table = study.tabulate(measure, [cells.grouping for cells in every])
        places = tidy(
            [[_block(cells, timeline, {"is_late": cells.is_late.ravel()})] for cells in every]
        )
        places = places.loc[places.index.repeat(len(self.metrics))].set_axis(table.index)
        of_outcomes = [one.name for one in self.metrics if base.needs_outcome(one)]
        late = table["note"][places["is_late"] & table["metric"].isin(of_outcomes)]
        table.loc[late.index, "note"] = late.where(late == "", late + "; ") + LATE
        table["level"] = places["level"]
        table.insert(0, "period", places["period"].astype("str"))
        return table[places["may_show"]].reset_index(drop=True)


class _Uncompared(Resampler):
    """No cell's draws are set against another's, so one set of pseudo-rows serves them all."""

    def pseudo_rows(self, grouping: Grouping, shapes: Array, *names: object) -> Array:
        one = super().pseudo_rows(self.cohort.overall, shapes, *names)
        return np.broadcast_to(one, (len(grouping), *one.shape[1:]))


def reference_of(study: Study, cells: Cells) -> tuple[Array, str]:
    """The levels that a level's gap is to, and their name."""
    references = study.reference_levels(cells.feature)
    if references is None:
        return np.ones(len(cells.feature), bool), "the rest" * (len(cells.feature) > 1)
    return references, ", ".join(np.array(cells.feature.levels, object)[references])


def _block(cells: Cells, timeline: Timeline, values: dict[str, Any]) -> Block:
    periods, levels = (np.array(one.levels, object) for one in (timeline.periods, cells.feature))
    names = {
        "period": np.tile(periods, len(levels)),
        "feature": cells.feature.name,
        "level": levels.repeat(len(periods)),
        "may_show": cells.may_show,
    }
    return columns_of(len(cells.grouping), names | values)


def _shown(blocks: list[list[Block]]) -> pd.DataFrame:
    table = tidy(blocks).astype({"period": "str"})
    return table[table.pop("may_show")].reset_index(drop=True)


def _cautions(study: Study, every: list[Cells]) -> Iterator[str]:
    for whole, cells in zip(followed_groupings(study), every, strict=True):
        if len(cells.feature) < len(whole):
            yield (
                f"'{whole.name}' has {len(whole):,} levels. Over time, all but the largest "
                f"{len(cells.feature) - 1:,} are followed as {POOLED}."
            )
    behind = [
        named(cells.feature.name, cells.feature.levels[level])
        for cells in every
        for level in np.flatnonzero(_lags(cells, every[0]).any(axis=1))
    ]
    if behind:
        yield (
            f"In some periods, outcomes are unusually few where {listed(behind, quote=False)}. "
            "A fall there is listed only if it holds however the missing outcomes turn out, and "
            "those rows are left out where other groups are set against theirs."
        )


def _lags(cells: Cells, overall: Cells) -> Array:
    """Where a level alone awaits outcomes, and has enough people for that to be a loss."""
    is_large = cells.grouping.sizes.reshape(cells.is_late.shape) >= MIN_PEOPLE
    return np.asarray(cells.is_late & ~overall.is_late & is_large)
