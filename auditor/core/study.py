"""A design applied to a cohort, which every analysis starts from; and the tidy table of results."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from auditor.arrays import Array
from auditor.core.cache import Cache
from auditor.core.data.cohort import UNITS, Cohort
from auditor.core.data.columns import column
from auditor.core.data.grouping import Grouping
from auditor.core.data.score import Model, Scale, Score
from auditor.core.design import Design, Feature, Scorer
from auditor.core.inference.draws import Sample
from auditor.core.inference.estimates import Estimates
from auditor.core.inference.resampler import Resampler
from auditor.core.thresholds.policy import ConditionalThreshold, LevelThreshold, Threshold
from auditor.core.words import Words
from auditor.progress import map_with_progress

Block = dict[str, Array]  # columns of the tidy table for one metric, with one value a level
TEXT_COLUMNS = ("feature", "level", "metric", "interval_method", "note")


class SliceFeature(Feature):
    """A slice that was made a feature, with the columns that its conditions read."""

    sources: tuple[str, ...]


@dataclass(frozen=True)
class Study:
    """A cohort seen through a design: its scores, flags and groupings, each made on first use."""

    cohort: Cohort
    design: Design

    @property
    def cache(self) -> Cache:
        return self.cohort.cache

    @property
    def words(self) -> Words:
        """Inside a question's `answer` these are the defaults: word the answer afterwards."""
        return self.design.words

    @cached_property
    def resampler(self) -> Resampler:
        if (cluster := self.design.inference.cluster) is not None:
            self.cohort.clusters(cluster)  # a faulty column is refused even with no resamples
        return Resampler(self.cohort, self.design.inference, self.design.resamples or 0)

    @cached_property
    def score(self) -> Score:
        """The one under audit."""
        return self.score_of(self.design.score)

    @cached_property
    def model(self) -> Model:
        return self.model_of(self.design.score)

    @cached_property
    def features(self) -> dict[str, Grouping]:
        names, missing = list(self.design.every_feature), self.design.inference.missing
        groupings = self.cohort.groupings(
            [self.design.grouping_spec(name) for name in names], missing
        )
        return dict(zip(names, groupings, strict=True))

    @property
    def compared_features(self) -> list[str]:
        """The features that have at least two levels."""
        return [name for name, grouping in self.features.items() if len(grouping) > 1]

    @property
    def groupings(self) -> list[Grouping]:
        return [self.cohort.overall, *self.features.values()]

    def groupings_of(self, features: Sequence[str | None] | None) -> list[Grouping]:
        """Those of some features, where None is all rows together. With no list, `groupings`."""
        return self.groupings if features is None else list(map(self.grouping, features))

    @property
    def unstratified(self) -> "Study":
        """For questions about the share of positives, which stratifying would hold fixed."""
        config = self.design.inference
        return (
            self.but(inference=replace(config, resampling="iid"))
            if self.resampler.stratified
            else self
        )

    @property
    def with_unscored(self) -> "tuple[Study, Array] | None":
        """The study with the rows that were dropped for lack of a score, and a mask of those."""
        whole, by_score = self.cohort.unscored or (self.cohort, {})
        if (lacks := by_score.get(self.design.score.column)) is None:
            return None
        features = tuple(map(self._with_edges, self.design.features))
        scores = (Scorer.unvalidated(column=self.design.score.column),)
        config = self.design.inference
        config = config if config.cluster is None else replace(config, cluster=UNITS)
        design = self.design.unvalidated_copy(features=features, scores=scores, inference=config)
        return Study(whole, design), lacks

    def _with_edges(self, feature: Feature) -> Feature:
        if not isinstance(feature.bins, int):
            return feature
        return feature.unvalidated_copy(bins=self.cohort.bin_edges(feature.column, feature.bins))

    @cached_property
    def references(self) -> dict[str, str]:
        """The reference level of each feature that has one, by the names that results show."""
        groupings = [(self.features[f.column], f.reference) for f in self.design.features]
        try:
            return {g.name: g.levels[g.find(level)] for g, level in groupings if level is not None}
        except ValueError as error:
            raise ValueError(f"A reference level is not in the data. {error}") from None

    @cached_property
    def context(self) -> set[str]:
        """The names, as results show them, of the features that are no protected groups."""
        return {self.features[f.column].name for f in self.design.features if f.context}

    @cached_property
    def sources(self) -> dict[str, set[str]]:
        """The columns that each feature is made from, by the names that results show."""
        sources = {}
        for name, feature in self.design.every_feature.items():
            columns = feature.sources if isinstance(feature, SliceFeature) else [name]
            sources[self.features[name].name] = set(columns)
        return sources

    def is_context(self, grouping: Grouping) -> bool:
        return set(grouping.parents or [grouping.name]) <= self.context

    def reference_levels(self, grouping: Grouping) -> Array | None:
        """Which levels match every reference that is set for the feature, or for its parts."""
        parts = grouping.parents or {grouping.name: np.array(grouping.levels, object)}
        matches = [
            levels == self.references[name]
            for name, levels in parts.items()
            if name in self.references
        ]
        return np.all(matches, axis=0) if matches and np.all(matches, axis=0).any() else None

    def but(self, **changes: Any) -> "Study":
        """The same cohort under a design with some settings changed."""
        return Study(self.cohort, self.design.unvalidated_copy(**changes))

    def for_score(self, name: str | None = None) -> "Study":
        """The ordinary study of one score, on rows that have its outcome."""
        design = self.design.for_score(name)
        return Study(
            self.cohort.against(design.outcome) if self.design.has_pairs else self.cohort, design
        )

    def each_score(self) -> Iterator["Study"]:
        """One at a time, since each comes to hold several arrays."""
        return (self.for_score(score.column) for score in self.design.scores)

    def grouping(self, feature: str | None, missing: str | None = None) -> Grouping:
        """The levels of a feature or of any other column; for None, all rows together."""
        if feature is None:
            return self.cohort.overall
        missing = missing or self.design.inference.missing
        return self.cohort.grouping(self.design.grouping_spec(feature), missing)

    def threshold_levels(self, feature: str) -> Grouping:
        """Each row keeps its own level's threshold, also where levels are pooled for sharing."""
        return self.cohort.unpooled.grouping(self.design.grouping_spec(feature))

    def score_of(self, scorer: Scorer) -> Score:
        return self.cohort.score(scorer.as_base(Scale))

    def policy_of(self, scorer: Scorer) -> Threshold | None:
        """The threshold that is set for a score, or else the one that a decision implies."""
        policy = scorer.threshold.policy
        return self.score_of(scorer).own_threshold if policy is None else policy

    def thresholds_of(self, scorer: Scorer) -> float | Array | None:
        """One threshold for all rows, or an array with each row's."""
        policy = self.policy_of(scorer)
        if isinstance(policy, LevelThreshold):
            return policy.for_levels(self.threshold_levels(policy.feature))
        if isinstance(policy, ConditionalThreshold):
            return policy.for_values(column(self.cohort.frame, policy.feature))
        return policy

    def model_of(self, scorer: Scorer) -> Model:
        score, cut = self.score_of(scorer), self.thresholds_of(scorer)
        named = dict.fromkeys([*self.design.every_feature, scorer.threshold.feature])
        context = tuple(name for name in named if name is not None and name in self.cohort.frame)
        flagged = None if cut is None else np.asarray(score.values >= score.cut(cut))
        return Model(score, flagged, context)

    @property
    def flagged(self) -> Array:
        assert self.model.flagged is not None
        return self.model.flagged

    def sample(self, grouping: Grouping) -> Sample:
        return Sample(self.resampler, self.model, grouping)

    def samples(
        self, grouping: Grouping, each: int = 1, always: int | None = None
    ) -> Iterator[Sample]:
        """A large feature comes a few levels at a time, so that its draws fit in memory.

        `each` is the estimates that a level holds at once. Every sample has the level `always`.
        """
        blocks = self.resampler.blocks(grouping, each, always)
        return (self.sample(grouping.keeping(kept)) for kept in blocks)

    def check_size(self, groupings: Sequence[Grouping], each: int = 1) -> None:
        for grouping in groupings:
            self.resampler.check_size(grouping, each)

    def tabulate(
        self,
        analyse: Callable[[Sample], list[Block]],
        groupings: Sequence[Grouping] | None = None,
        *,
        each: int = 1,
        always: int | None = None,
    ) -> pd.DataFrame:
        """Analyse all rows together and each feature, or else `groupings`, keeping no draws."""
        chosen = self.groupings if groupings is None else groupings
        self.check_size(chosen, each)

        def summarise(sample: Sample) -> list[Block]:
            # Copies, since a view of the draws would keep all of them in memory.
            return [
                {name: part.copy() for name, part in columns.items()} for columns in analyse(sample)
            ]

        def in_parts(grouping: Grouping) -> list[list[Block]]:
            samples = self.samples(grouping, each, always)
            blocks = self.resampler.blocks(grouping, each)
            return map_with_progress(lambda _: summarise(next(samples)), blocks)

        return tidy(list(chain(*map_with_progress(in_parts, chosen))))


def block(sample: Sample, metric: str, estimates: Estimates, **extra: object) -> Block:
    """The tidy columns for one metric in each level."""
    columns = {
        "feature": sample.grouping.name,
        "level": np.array(sample.grouping.levels, object),
        "metric": metric,
        **dict(zip(Estimates._fields[:3], estimates[:3], strict=True)),
        **sample.resampler.cohort.counts(sample.grouping),
        **dict(zip(Estimates._fields[3:], estimates[3:], strict=True)),
        **extra,
    }
    return columns_of(len(sample.grouping), columns)


def columns_of(length: int, values: Mapping[str, object]) -> Block:
    """Columns of one length, with single values repeated. Text is held as shared objects."""

    def column(value: object) -> Array:
        array = np.asarray(value, object if isinstance(value, str) else None)
        array = array.astype(object) if array.dtype.kind == "U" else array
        return array if array.shape == (length,) else array.reshape(1).repeat(length)

    return {name: column(value) for name, value in values.items()}


def tidy(features: Sequence[Sequence[Block]]) -> pd.DataFrame:
    """Stack each feature's blocks into one table: by feature, then level, then block."""
    names = next(chain(*features))

    def joined(name: str) -> pd.Series:
        parts = [np.array([columns[name] for columns in blocks]).T.ravel() for blocks in features]
        return pd.Series(np.concatenate(parts), dtype="str" if name in TEXT_COLUMNS else None)

    return pd.DataFrame({name: joined(name) for name in names}, copy=False)


def by_level(table: pd.DataFrame, feature: Grouping) -> pd.DataFrame:
    """One feature's tidy rows in the order of its levels."""
    order = table["level"].map({level: place for place, level in enumerate(feature.levels)})
    return table.iloc[np.argsort(order.to_numpy(), kind="stable")].reset_index(drop=True)
