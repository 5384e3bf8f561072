"""The analyst's own findings and options, less what would give a small count away."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from auditor.adjustment.judge import CaseMix
from auditor.adjustment.section import with_case_mix
from auditor.adjustment.strata import ADJUSTED
from auditor.core.question import Question
from auditor.disclosure.detail import FOUND, widest_gap
from auditor.findings import text as words
from auditor.findings.columns import FIGURES, WITHHELD, Detail
from auditor.findings.headline import headline
from auditor.findings.result import Conclusion, Findings
from auditor.findings.scorecard import counted_rows, shortlist
from auditor.findings.sides import RANKINGS, gap_of
from auditor.findings.text import Row
from auditor.mitigation.result import KEYS, NO_CURVE, Options
from auditor.mitigation.threshold_sweep import TradeOff
from auditor.text import capitalised, percent

Ask = Callable[[Question], pd.DataFrame]

COUNTS, RATES = ["n", "n_pos", "n_neg"], ["level_estimate", "reference_estimate"]
# The decimals that are kept of a gap to a mean over pooled levels: those that tables show.
COARSE = dict.fromkeys(FIGURES[1:], 3) | {"gravity": 1}
NOTES = {
    Detail.NOTHING: "The group and its figures are withheld, to protect small groups.",
    Detail.NAME: "Its figures are withheld, to protect small groups.",
    Detail.ROUNDED: "Further figures are withheld, to protect small groups.",
}


def unnamed(feature: str) -> str:
    return f"a withheld group of {feature}"


class Shared:
    """`marked` are the conclusion's judged rows, as a `Door` marks them."""

    def __init__(self, whole: Conclusion, marked: pd.DataFrame) -> None:
        self._whole = whole
        # A group's rows share their rank, so to name it in one is to name it in all.
        self._named = set(marked["group"][marked["detail"] > Detail.NOTHING])
        is_named = marked["group"].isin(self._named)
        self._marked = marked.assign(detail=marked["detail"].clip(lower=is_named.astype(int)))

    def judged(self) -> pd.DataFrame:
        """Of the groups that are named. `gravity` is kept only to order them."""
        rows = self._marked[self._marked["detail"] > Detail.NOTHING]
        return self._masked(_blanked(rows)).assign(gravity=rows["gravity"])

    def findings(self, adjust_for: tuple[str, ...], ask: Ask, ask_pooled: Ask) -> Findings:
        whole, setting = self._whole.findings, self._whole.setting
        table = shortlist(self._marked)
        table["unscored_cases"] = table["unscored_cases"].where(table["counts_cases"])
        table = words.worded(table, setting, words.advice)
        is_exact, counts_cases = table["detail"] == Detail.EXACT, table["counts_cases"]
        if adjust_for:
            table = with_case_mix(
                table, adjust_for, lambda one: _case_mix(one, is_exact, ask, ask_pooled)
            )
        said = self._masked(_blanked(table, keep=Detail.ROUNDED))
        sentences = [self._sentence(row) for row in said.to_dict("records")]
        table = self._masked(_blanked(table)).assign(sentence=pd.array(sentences, "str"))
        table = table[list(whole.table)].assign(is_withheld=~(is_exact & counts_cases))
        rows = _blanked(self._marked, keep=Detail.ROUNDED)
        return replace(
            whole, headline=self._headline(said, rows), table=table, groups=self._groups(rows)
        )

    def options(self, whole: Options, ask_pooled: Ask) -> Options:
        """Curves are drawn again, since the pooled rows know which thresholds may be told apart."""
        keys, marked = ["feature", "level", "kind"], self._marked
        concerns = whole.summary[["rank", "sentence", *keys]].merge(marked, on=keys)
        counted = marked[marked["is_counted"]]
        counted_levels = set(zip(counted["feature"], counted["level"], strict=True))
        tables, curves, is_shown = [whole.table[:0]], [], []
        for concern in concerns.to_dict("records"):
            table, curve = (
                one[(one[keys] == [concern[key] for key in keys]).all(axis=1)]
                for one in (whole.table, whole.curves)
            )
            rivals = {(concern["feature"], one) for one in table["benchmark"] if one}
            is_shown.append(concern["detail"] == Detail.EXACT and rivals <= counted_levels)
            tables += [table.round(COARSE if concern["is_coarse"] else {})] * is_shown[-1]
            if is_shown[-1] and len(curve) and (gap := gap_of(concern)):
                curve = ask_pooled(TradeOff(gap))
                curves.append(
                    pd.DataFrame({key: concern[key] for key in KEYS}, curve.index).join(curve)
                )
        notes = pd.array([f" {NOTES[Detail.ROUNDED]}" * (not one) for one in is_shown], "str")
        summary = self._masked(concerns.assign(sentence=concerns["sentence"] + notes))
        return Options(
            summary[list(whole.summary)],
            pd.concat(tables, ignore_index=True),
            pd.concat(curves or [NO_CURVE], ignore_index=True),
            {},
        )

    def _claim(self, row: Row) -> str:
        if row["detail"] >= Detail.ROUNDED:
            return words.claim(row, self._whole.setting)
        place = words.where(row["group"]) if row["detail"] else f"in {row['group']}"
        what = "a concern" if row["status"] == "concern" else "a gap"
        return f"{place}, there is {what}: {words.LABELS[row['kind']].lower()}"

    def _sentence(self, row: Row) -> str:
        if row["detail"] < Detail.EXACT:
            return f"{capitalised(self._claim(row))}. {NOTES[row['detail']]}"
        cases = " How many were cases is withheld, to protect small groups."
        return f"{row['sentence']}{cases * (not row['counts_cases'])}"

    def _headline(self, table: pd.DataFrame, judged: pd.DataFrame) -> str:
        """The analyst's, made again from what may be shown.

        A claim that lacks its figures is worded with stand-ins, and then replaced.
        """
        table = table.fillna({f"{how}{name}": 0.5 for how in ("", "within_") for name in FIGURES})
        whole, setting = self._whole, self._whole.setting
        rows = counted_rows(judged, setting.use)
        if (widest_gap(self._marked, setting.use)["detail"] < Detail.ROUNDED).any():
            rows = rows.assign(lower=np.nan)  # or a narrower gap would pass for the widest
        said = headline(table, rows, whole.findings.status, setting, whole.is_rival_uncut)
        for row in table[table["detail"] < Detail.ROUNDED].to_dict("records"):
            blank, claim = words.claim(row, setting), f"{self._claim(row)}, with figures withheld"
            said = said.replace(blank, claim).replace(capitalised(blank), capitalised(claim))
        for feature in table["feature"].unique():
            said = said.replace(words.where(unnamed(feature)), f"in {unnamed(feature)}")
        return said

    def _groups(self, judged: pd.DataFrame) -> pd.DataFrame:
        """Each keeps its line and its status, so that they add up as they do on the screen."""
        groups, by_group = self._whole.findings.groups, judged.groupby("group")
        counted = judged[judged["is_counted"]].drop_duplicates("group").set_index("group")
        is_exact = groups["group"].map(by_group["detail"].min()) == Detail.EXACT
        is_counted = groups["group"].isin(counted.index)
        groups = words.with_largest_gaps(groups, judged, self._whole.setting.use).assign(
            **{count: groups["group"].map(counted[count]).astype("Int64") for count in COUNTS[:2]},
            too_few=groups["too_few"] & is_counted,
            more_needed=groups["more_needed"].where(is_exact),
            is_withheld=~is_counted,
        )
        return self._masked(groups)

    def _masked(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Without the names that may not be printed."""
        is_named = rows["group"].isin(self._named)
        hidden = {
            "group": rows["group"].where(is_named, unnamed("") + rows["feature"]),
            "level": rows["level"].where(is_named, WITHHELD),
            "explained_by": rows["explained_by"].where(
                rows["explained_by"].isin({"", *self._named}), WITHHELD
            ),
        }
        if "reference" in rows:
            is_shown = is_named & (rows["names_reference"] | ~rows["pool"].astype(bool))
            hidden["reference"] = rows["reference"].where(is_shown, WITHHELD)
        return rows.assign(**hidden)


def _blanked(rows: pd.DataFrame, keep: Detail = Detail.EXACT) -> pd.DataFrame:
    """A row with less detail loses every number but its group's counts and its rounded rates."""
    numbers = rows.select_dtypes("number").columns.drop(["rank", "detail"], errors="ignore")
    is_kept, blank = rows["detail"] >= keep, rows.copy()
    blank[numbers] = rows[numbers].where(is_kept, axis=0)
    for name, digits in COARSE.items() if keep == Detail.EXACT else ():  # words round them anyway
        blank[name] = blank[name].mask(rows["is_coarse"], blank[name].round(digits))
    for count in COUNTS:
        is_shown = rows["is_counted"] | is_kept & (rows["counts_cases"] | (count == "n"))
        blank[count] = rows[count].where(is_shown).astype("Int64")
    is_claimed = (rows["detail"] == Detail.ROUNDED) & rows["status"].isin(FOUND)
    rounded = rows[is_claimed & ~is_kept & ~rows["is_within_clusters"]]
    for rate in RATES if len(rounded) else ():
        blank.loc[rounded.index, rate] = list(map(_as_printed, rounded[rate], rounded["metric"]))
    return blank


def _as_printed(rate: float, metric: str) -> float:
    return round(rate, 2) if metric in RANKINGS else float(percent(rate)[:-1] + "e-2")


def _case_mix(question: Question, is_exact: pd.Series, ask: Ask, ask_pooled: Ask) -> pd.DataFrame:
    """The analyst's own answer. The pooled rows only say if too few had no counterpart."""
    assert isinstance(question, CaseMix)
    pairs = zip(question.findings, is_exact, strict=True)
    exact = tuple(finding if is_shown else (None, np.nan) for finding, is_shown in pairs)
    table, pooled = ask(question), ask_pooled(replace(question, findings=exact))
    table[list(ADJUSTED)] = table[list(ADJUSTED)].where(is_exact, axis=0)
    return table.assign(matched=table["matched"].where(pooled["matched"].notna()))
