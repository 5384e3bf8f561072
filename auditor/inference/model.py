"""A score together with the rows that its threshold flags."""

from dataclasses import dataclass, replace

import numpy as np

from auditor.arrays import Array
from auditor.data.score import Score


@dataclass(frozen=True, eq=False)
class Model:
    score: Score
    flagged: Array | None = None
    context: tuple[str, ...] = ()  # the other columns that a custom metric sees
    rival: "Model | None" = None  # the model that it is compared with, on the same rows
    side: int = 0  # 1 for the reference of a pair

    def paired_with(self, reference: "Model") -> tuple["Model", "Model"]:
        return replace(self, rival=reference), replace(reference, rival=self, side=1)

    def kinds(self) -> tuple[Array, Array]:
        """Each row's kind, and the kinds that this model flags. A pair has four joint kinds."""
        assert self.flagged is not None
        if self.rival is None or self.rival.flagged is None:
            return self.flagged, np.array([False, True])
        own, other = 1 << self.side, 2 >> self.side
        return self.flagged * own + self.rival.flagged * other, np.arange(4) & own > 0
