"""Several models' predictions for the same people, one below the other in a table."""

from collections.abc import Iterator
from typing import Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from auditor.arrays import Array
from auditor.core.data.columns import blank_ids, column
from auditor.core.data.grouping import by_value
from auditor.core.data.kernels import combined
from auditor.text import counted, listed, quoted, spelling
from auditor.validation import FrozenModel


class StackedModels(FrozenModel):
    """The first model's rows are audited, with the other models' `outputs` set beside them."""

    column: str  # names each row's model
    models: tuple[str, ...] = Field(min_length=1)
    ids: tuple[str, ...] = ()  # say whose row it is; with none, rows are matched by their order
    outputs: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if len(set(map(spelling, self.models))) < len(self.models):
            raise ValueError("a stacked model is listed twice")
        if self.column in (*self.ids, *self.outputs):
            raise ValueError(f"'{self.column}' names the models, so it cannot be an ID or a score")
        return self

    @property
    def columns(self) -> list[str]:
        """Those that it reads."""
        return [self.column, *self.ids, *self.outputs]

    @property
    def made(self) -> dict[str, str]:
        """Each column that it adds, with the output that it is made from."""
        others = self.models[1:]
        return {self.name(output, model): output for model in others for output in self.outputs}

    def name(self, output: str, model: str) -> str:
        return f"{output} ({self.column} = {model})"

    def rows_of(self, frame: pd.DataFrame) -> list[Array]:
        """For each model, which rows are its own."""
        grouping = by_value(column(frame, self.column))
        levels = np.array([spelling(level) for level in grouping.levels])
        return [(levels == spelling(model))[grouping.codes] for model in self.models]

    def side_by_side(self, frame: pd.DataFrame) -> pd.DataFrame:
        """`frame` with the columns that are `made`. They are blank where a model has no match."""
        if not self.made or not set(self.columns) <= set(frame):
            return frame
        added = {
            self.name(output, model): frame[output].array.take(partners, allow_fill=True)
            for model, partners in self._partners(frame)
            for output in self.outputs
        }
        return pd.concat(
            [frame.drop(columns=list(added), errors="ignore"), pd.DataFrame(added, frame.index)],
            axis=1,
        )

    def check(self, frame: pd.DataFrame, outcome: str | None) -> None:
        """Refuse rows that cannot be matched for certain."""
        rows_by_model = dict(zip(self.models, self.rows_of(frame), strict=True))
        if absent := [model for model, rows in rows_by_model.items() if not rows.any()]:
            raise ValueError(
                f"'{self.column}' has no model {listed(absent)}. Choose from "
                f"{listed(by_value(frame[self.column]).levels, most=10)}."
            )
        if len(rows_by_model) == 1:
            return
        remedy = "Name ID columns that together say whose row it is."
        sizes = [f"{rows.sum():,} for {quoted(model)}" for model, rows in rows_by_model.items()]
        if not self.ids and len({rows.sum() for rows in rows_by_model.values()}) > 1:
            raise ValueError(
                f"The models' rows cannot be matched by their order: there are "
                f"{listed(sizes, quote=False)}. {remedy}"
            )
        for model, rows in rows_by_model.items() if self.ids else ():
            people = self._people(frame[list(self.ids)][rows])
            if repeats := (people >= 0).sum() - len(np.unique(people[people >= 0])):
                raise ValueError(
                    f"{listed(self.ids)} repeats in {counted(repeats, 'row')} of model "
                    f"{quoted(model)}. {remedy}"
                )
        truth = by_value(frame[outcome]).codes if outcome else np.zeros(len(frame))
        for model, partners in self._partners(frame):
            if differing := ((partners >= 0) & (truth != truth[partners])).sum():
                raise ValueError(
                    f"'{outcome}' differs between models {listed([self.models[0], model])} in "
                    f"{counted(differing, 'matched row')}, so they are not the same cases. {remedy}"
                )

    def _partners(self, frame: pd.DataFrame) -> Iterator[tuple[str, Array]]:
        """For each other model, its row that goes with each of the first model's, or else -1."""
        first, *others = masks = self.rows_of(frame)
        if self.ids:
            people = self._people(frame[list(self.ids)])
        else:
            people = np.select(masks, [np.cumsum(rows) - 1 for rows in masks], -1)
        for model, rows in zip(self.models[1:], others, strict=True):
            row_of = np.full(people.max() + 2, -1)
            row_of[people[rows]] = np.flatnonzero(rows)
            yield model, np.where(first & (people >= 0), row_of[people], -1)

    @staticmethod
    def _people(ids: pd.DataFrame) -> Array:
        """A number for each combination of IDs, and -1 where one is blank."""
        blank = np.any([blank_ids(ids[name]) for name in ids], axis=0)
        codes, _ = combined([ids[name].factorize()[0] + 1 for name in ids])
        return np.where(blank, -1, codes)
