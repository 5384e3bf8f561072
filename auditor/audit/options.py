"""What would close each concern: the result, and the part of `Auditor` that asks for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from auditor.analyses.ladder import CURVE_COLUMNS, TradeOff
from auditor.analyses.question import Question
from auditor.analyses.sides import OF_FLAGS
from auditor.analyses.study import Study
from auditor.audit.answers import Answers
from auditor.audit.builder import Builder
from auditor.conclusions.case_mix import gap_of
from auditor.conclusions.gaps import Terms
from auditor.conclusions.judging import Judgement
from auditor.conclusions.options import COLUMNS, Remedies
from auditor.conclusions.summary import shortlist
from auditor.constants import RATIO_TOLERANCE, TOLERANCE
from auditor.data.cohort import Cohort
from auditor.design import Cutoff, Scorer
from auditor.inference.config import InferenceConfig
from auditor.present import options as words
from auditor.present.findings import Row
from auditor.progress import stepwise
from auditor.text import listed
from auditor.thresholds.policy import Threshold

KEYS = ["rank", "group", "feature", "level", "kind", "metric"]
NO_OPTIONS = pd.DataFrame(columns=[*KEYS, *COLUMNS, "action", "sentence"])
NO_CURVE = pd.DataFrame(columns=[*KEYS, *CURVE_COLUMNS])


@dataclass(frozen=True, eq=False, repr=False)
class Options:
    """What could be done about each concern.

    Attributes
    ----------
    summary : pandas.DataFrame
        A row for each concern, with a `sentence` on what would help, if anything.
    table : pandas.DataFrame
        A row for each concern and `option`, with its `verdict`, its gap (`estimate`, `lower`,
        `upper`), the number `flagged`, and `sensitivity`, `specificity` and `auroc` over all rows.
    curves : pandas.DataFrame
        The gap, the share flagged and balanced accuracy at each threshold.
    metadata : dict
        The settings that it was made with.

    Examples
    --------
    >>> options = auditor.options("risk_current", rank=1)
    >>> options.table["option"].unique().tolist()
    ['now', 'threshold', 'model', 'recalibration', 'level_threshold', 'more_data']
    """

    summary: pd.DataFrame
    table: pd.DataFrame
    curves: pd.DataFrame
    metadata: dict[str, Any]

    def __repr__(self) -> str:
        return "\n".join(words.in_lines(self.summary, self.table))


class Adviser(Builder):
    def options(
        self,
        score_name: str,
        threshold: Threshold | str | None = None,
        tolerance: float = TOLERANCE,
        ratio_tolerance: float = RATIO_TOLERANCE,
        *,
        rank: int | None = None,
        depth: int = 2,
        n_bootstraps: int | None = 1000,
        inference: InferenceConfig | None = None,
        cohort: str | None = None,
    ) -> Options:
        """What would close each concern of `findings`, and what each option would cost.

        The options are one new threshold, each other score at the same number flagged, and more
        data; and, where that may be lawful, recalibration or a threshold for the group. Each is
        measured on rows that did not choose it.

        Parameters
        ----------
        score_name : str
            A score or a decision that was added.
        threshold, tolerance, ratio_tolerance, depth
            As for `findings`.
        rank : int, optional
            Only the group with this rank in the findings.
        n_bootstraps, inference, cohort
            As `Auditor` describes them.

        Returns
        -------
        Options

        Examples
        --------
        >>> table = auditor.options("risk_current").table
        >>> aged = table.query("group == 'age ≥ 80' and kind == 'under_scored'")
        >>> aged.set_index("option")["verdict"]["recalibration"]
        'closes'
        """
        scores = [self._scorer(score_name, threshold)]
        return options_of(
            self._answers(scores, n_bootstraps, inference, cohort),
            self._study(scores),
            Judgement(Terms(depth, tolerance, ratio_tolerance)),
            self._design.scores,
            rank,
        )


def options_of(
    answers: Answers,
    study: Study,
    judgement: Judgement,
    scores: Sequence[Scorer],
    rank: int | None = None,
    tuning: Cohort | None = None,
) -> Options:
    """Thresholds are chosen on `tuning`, if rows are set aside for that."""
    judged, audited = answers.table(judgement), study.design.score
    concerns = _chosen(shortlist(judged).query("status == 'concern'"), rank)
    harms = {harm.kind: harm for harm in judgement.harms(study)}
    others = [one.replacing(threshold=Cutoff()) for one in scores if one.column != audited.column]
    orders = {str(one.column): one.order for one in others} | {"": audited.order}
    tables, curves = [], []

    def follow_up(concern: Row) -> str:
        def ask(question: Question) -> pd.DataFrame:
            table = answers.table(question)
            return pd.DataFrame({key: concern[key] for key in KEYS}, table.index).join(table)

        if (gap := gap_of(concern)) is None:
            return words.without_gap(concern)
        table = ask(Remedies(gap, harms[concern["kind"]], others, tuning))
        rows, is_risk = table.to_dict("records"), study.score.is_probability
        table["action"] = [words.action(row, orders[row["model"]], is_risk) for row in rows]
        table["sentence"] = [words.sentence(row, rows[0]) for row in rows]
        tables.append(table)
        if gap.metric in OF_FLAGS and not study.score.is_decision:
            curves.append(ask(TradeOff(gap)))
        return words.summary(table)

    sentences = pd.array(stepwise(follow_up, concerns.to_dict("records")), "str")
    return Options(
        concerns[KEYS].assign(sentence=sentences).reset_index(drop=True),
        pd.concat(tables or [NO_OPTIONS], ignore_index=True),
        pd.concat(curves or [NO_CURVE], ignore_index=True),
        answers.result(judgement).metadata,
    )


def _chosen(concerns: pd.DataFrame, rank: int | None) -> pd.DataFrame:
    ranks = concerns["rank"].unique().tolist()
    if rank is not None and rank not in ranks:
        remedy = f"Choose from {listed(ranks, quote=False)}." if ranks else "There is no concern."
        raise ValueError(f"No concern has the rank {rank!r}. {remedy}")
    return concerns if rank is None else concerns[concerns["rank"] == rank]
