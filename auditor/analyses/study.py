"""What every analysis starts from, and the tidy table that each ends with."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd

from auditor.arrays import Array
from auditor.data.grouping import Grouping
from auditor.inference.draws import Sample
from auditor.inference.estimates import Estimates
from auditor.inference.model import Model
from auditor.inference.resampler import Resampler
from auditor.progress import stepwise

Block = dict[str, Array]  # columns with one value a level
TEXT_COLUMNS = ("feature", "level", "metric", "interval_method", "note")


@dataclass(frozen=True)
class Study:
    resampler: Resampler
    model: Model
    features: Sequence[Grouping]

    def sample(self, grouping: Grouping) -> Sample:
        return Sample(self.resampler, self.model, grouping)

    @property
    def groupings(self) -> list[Grouping]:
        return [self.resampler.cohort.overall, *self.features]

    def tabulate(
        self, analyse: Callable[[Sample], list[Block]], groupings: Sequence[Grouping] | None = None
    ) -> pd.DataFrame:
        """Analyse all rows together and each feature, or else `groupings`."""
        chosen = self.groupings if groupings is None else groupings
        return tidy(stepwise(lambda grouping: analyse(self.sample(grouping)), chosen))


def block(sample: Sample, metric: str, estimates: Estimates, **extra: object) -> Block:
    """The tidy columns for one metric in each level."""
    negatives, positives = sample.classes.astype(int).T
    columns = {
        "feature": sample.grouping.name,
        "level": np.array(sample.grouping.levels, object),
        "metric": metric,
        **dict(zip(Estimates._fields[:3], estimates[:3], strict=True)),
        "n": negatives + positives,
        "n_pos": positives,
        "n_neg": negatives,
        **dict(zip(Estimates._fields[3:], estimates[3:], strict=True)),
        **extra,
    }
    return {
        name: np.broadcast_to(
            np.asarray(value, object if isinstance(value, str) else None), len(positives)
        )
        for name, value in columns.items()
    }


def tidy(features: Sequence[Sequence[Block]]) -> pd.DataFrame:
    """Feature by feature, level by level, then block by block."""
    names = next(chain(*features))
    return pd.DataFrame(
        {
            name: np.concatenate(
                [np.column_stack([one[name] for one in blocks]).ravel() for blocks in features]
            )
            for name in names
        }
    ).astype(dict.fromkeys(TEXT_COLUMNS, "str"))
