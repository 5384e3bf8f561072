"""What must hold of every verdict, on random synthetic tables, uses and options."""

from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from helpers import cohort
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from statsmodels.stats.proportion import confint_proportions_2indep

from auditor import Plan, load_table
from auditor.api.workspace import Workspace
from auditor.findings.kinds import CONCERNS, KINDS

pytestmark = pytest.mark.filterwarnings("ignore::auditor.text.AuditWarning")
QUICK = settings(max_examples=30, phases=[Phase.generate])
FIGURES = ["level_estimate", "reference_estimate", "estimate", "lower", "upper"]
RATES = {"missed_more": (1, False), "false_alarms": (0, True)}  # the class, and the flag that errs


def every_gap(audit):
    """With the cells of intersections that no finding rests on, which `judged` leaves out."""
    return audit.ask(audit._judgement)


class Case(NamedTuple):
    """A table of counts `n`: features `g` and `h`, a `site`, a score and an outcome."""

    frame: pd.DataFrame
    plan: Plan

    def audit(self, **changes):
        table = load_table(self.frame.to_csv(index=False).encode())
        return Workspace(table, self.plan.but(**changes))

    def rows(self, feature, levels):
        names = self.frame[feature.split(" × ")].agg(" × ".join, axis=1)
        return self.frame[names.isin(levels)]

    def sides(self, row):
        """The group's rows, and those that it is held against."""
        group = self.rows(row.feature, [row.level])
        others = self.rows(row.feature, row.pool) if row.pool else self.frame
        if row.is_within_context:
            others = others[others.h.isin(group.h)]
        return group, others.drop(group.index, errors="ignore")

    def counts(self, rows, kind):
        """How many have the result that the kind is about, and out of how many."""
        is_flagged = rows.s >= self.plan.score.threshold.value
        if kind == "selected_less":
            return rows.n[is_flagged != (self.plan.flag_means == "penalty")].sum(), rows.n.sum()
        among, errs = RATES[kind]
        return rows.n[(rows.y == among) & (is_flagged == errs)].sum(), rows.n[rows.y == among].sum()


@st.composite
def cases(draw, most_levels=4):
    """Scores are shifted, blurred or right in each level and cell, by anything from nothing up."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    people, size = rng.choice([2000, 50_000, 3_000_000]), rng.choice([0, 0.03, 0.15, 0.7])
    g, h = list("abcd")[: rng.integers(2, most_levels + 1)], list("xyz")[: rng.integers(2, 4)]
    points = np.linspace(-2, 2, rng.choice([2, 7]))
    frame = pd.MultiIndex.from_product([g, h, range(6), points], names=["g", "h", "site", "z"])
    frame = frame.to_frame(index=False)

    def effect(*keys):
        codes = frame.groupby(list(keys)).ngroup()
        return (rng.normal(0, size, codes.max() + 1) * (rng.random(codes.max() + 1) < 0.4))[codes]

    base = rng.choice([-3, -1, 1])
    shares = rng.dirichlet([3] * len(g))[frame.groupby("g").ngroup()] * np.exp(effect("g", "site"))
    shares *= np.exp(-((frame.z - effect("g") - effect("h") - effect("site")) ** 2) / 3)
    risk = expit(base + frame.z * (1 - abs(effect("g"))) + effect("g") + effect("g", "h"))
    n = rng.multinomial(people, shares / shares.sum())
    events = rng.binomial(n, risk)
    frame["s"] = expit(base + frame.pop("z")).round(4)
    frame = pd.concat([frame.assign(y=1, n=events), frame.assign(y=0, n=n - events)])
    plan = Plan(
        flag_means=rng.choice([None, "help", "opportunity", "penalty"]),
        outcome={"column": "y"},
        scores=[{"column": "s", "threshold": {"value": rng.choice(np.unique(frame.s)[1:])}}],
        features=[{"column": "g"}, {"column": "h", "context": bool(rng.random() < 0.3)}],
        count="n",
        tolerance=rng.choice([0.02, 0.05, 0.1]),
        ratio_tolerance=rng.choice([1.3, 1.5, 2]),
        depth=int(rng.choice([1, 2, 2])),
    )
    return Case(frame[frame.n > 0].reset_index(drop=True), plan)


def cells_of(result):
    return result.scorecard.set_index(["feature", "question"]).status


@pytest.mark.slow
@settings(QUICK, max_examples=60)
@given(cases())
def test_clear_means_that_every_interval_is_inside_its_bounds(case):
    result, plan = case.audit().findings(), case.plan
    cells, kinds = cells_of(result), CONCERNS[plan.flag_means]
    for feature in "gh":
        levels = dict(iter(case.frame.groupby(feature)))
        for kind in kinds & RATES.keys():
            if cells[feature, KINDS[kind].question] != "clear":
                continue
            for rows in levels.values():
                counts, rest = (
                    case.counts(rows, kind),
                    case.counts(case.frame.drop(rows.index), kind),
                )
                ends = confint_proportions_2indep(*counts, *rest, method="newcomb")
                assert max(np.abs(ends)) <= plan.tolerance + 1e-9
                rates = np.array([counts[0] / counts[1], rest[0] / rest[1]])
                for side in (rates, 1 - rates):
                    assert side.max() <= plan.ratio_tolerance * side.min() + 1e-9
                for other in levels.values():  # nor is it surely past the bound against any one
                    low, _ = confint_proportions_2indep(*counts, *case.counts(other, kind))
                    assert low <= plan.tolerance
        if cells[feature, KINDS["selected_less"].question] == "clear":
            rates = np.array([np.divide(*case.counts(r, "selected_less")) for r in levels.values()])
            assert rates.min() >= 0.8 * rates.max()
            assert 1 - rates.min() <= plan.ratio_tolerance * (1 - rates.max())
    for row in result.table[result.table.feature.isin(["g", "h"])].itertuples():
        assert cells[row.feature, KINDS[row.kind].question] != "clear"
    if result.status == "clear":
        assert not result.table.kind.isin(kinds).any()
        assert set(cells) <= {"clear", "noted", "not_applicable"}


def standardised(group, others):
    """Each side's share of cases, at the scores that the group has."""
    sizes, theirs = (rows.groupby("s").n.sum() for rows in (group, others))
    cases, their_cases = ((rows.n * rows.y).groupby(rows.s).sum() for rows in (group, others))
    is_met = (sizes / sizes.sum()).le(20 * theirs.reindex(sizes.index) / theirs.sum())
    expected = (sizes * their_cases / theirs).reindex(sizes.index)
    return cases[is_met].sum() / sizes[is_met].sum(), expected[is_met].sum() / sizes[is_met].sum()


def auroc(rows):
    return roc_auc_score(rows.y, rows.s, sample_weight=rows.n)


@pytest.mark.slow
@QUICK
@given(cases())
def test_every_figure_can_be_recounted(case):
    audit = case.audit()
    judged = every_gap(audit).query("status in ['concern', 'noted'] and group != 'all rows'")
    sentences = audit.findings().table.set_index(["group", "kind"]).sentence
    cases_ = case.frame[case.frame.y == 1].sort_values("s", ascending=False)
    middle = cases_.s[cases_.n.cumsum() > cases_.n.sum() / 2].iloc[0]
    for row in judged.itertuples():
        sides, sentence = case.sides(row), sentences.get((row.group, row.kind), "")
        if row.kind in ("selected_less", *RATES):
            expected = [np.divide(*case.counts(rows, row.kind)) for rows in sides]
        elif row.kind == "ranked_worse":
            parts = [rows for _, rows in sides[1].groupby(row.feature.split(" × "))]
            parts = [rows for rows in parts if rows.y.nunique() == 2]
            weights = [rows.groupby("y").n.sum().prod() / rows.n.sum() for rows in parts]
            expected = np.array(
                [auroc(sides[0]), np.average(list(map(auroc, parts)), weights=weights)]
            )
            expected = 2 * expected - 1 if row.metric == "youden" else expected
            assert not sentence or ("weighted mean" in sentence) == (len(parts) > 1)
        else:
            if row.scores:
                sides = [rows[(rows.s < middle) == (row.scores == "low")] for rows in sides]
            expected = standardised(*sides)
        assert [row.level_estimate, row.reference_estimate] == pytest.approx(list(expected))
        if row.why == "base_rate":
            rate, others = (np.average(rows.y, weights=rows.n) for rows in sides)
            assert not sentence or ("lower recorded rate" in sentence) == (rate < others)


@pytest.mark.slow
@QUICK
@given(cases())
def test_row_order_level_names_and_an_id_change_nothing(case):
    names = dict(zip("abcdxyz", "srqpwvu", strict=True))
    frame = case.frame.sample(frac=1, random_state=0).replace({"g": names, "h": names})
    other = Case(frame.assign(id=range(len(frame))), case.plan).audit().findings()
    result = case.audit().findings()
    assert (other.status, other.cautions) == (result.status, result.cautions)
    assert other.scorecard.drop(columns="answer").equals(result.scorecard.drop(columns="answer"))
    renamed = result.table.level.str.translate(str.maketrans(names)).mask(
        result.table.level == "Overall", "Overall"
    )
    assert other.table.level.tolist() == renamed.tolist()
    assert other.table[["rank", "kind", "status", "why"]].equals(
        result.table[["rank", "kind", "status", "why"]]
    )
    assert other.table[FIGURES].to_numpy() == pytest.approx(result.table[FIGURES].to_numpy())


@pytest.mark.slow
@QUICK
@given(cases())
def test_a_cluster_changes_no_estimate_and_clears_no_concern(case):
    plain = case.audit()
    by_site = case.audit(inference={"resampling": "cluster", "cluster": "site"})
    both = every_gap(plain).merge(every_gap(by_site), on=["group", "kind"])
    alike = both.query("reference_x == reference_y and scores_x == scores_y")
    for figure in FIGURES[:3]:
        assert alike[f"{figure}_x"].tolist() == pytest.approx(
            alike[f"{figure}_y"].tolist(), nan_ok=True
        )
    assert len(alike) > len(both) / 2
    assert (plain.findings().status, by_site.findings().status) != ("concern", "clear")


@pytest.mark.slow
@QUICK
@given(cases(most_levels=2))
def test_with_two_levels_either_may_be_the_reference(case):
    first, *others = (
        case.audit(features=case.plan.with_feature("g", reference=level).features).findings()
        for level in ("a", "b", None)
    )
    assert others[0].scorecard.equals(first.scorecard)
    assert (
        others[0]
        .table[["group", "kind", "status"]]
        .equals(first.table[["group", "kind", "status"]])
    )
    assert (others[1].status == "concern") == (first.status == "concern")


@pytest.mark.slow
@QUICK
@given(cases())
def test_folding_changes_the_layout_and_no_status(case):
    audit = case.audit()
    with patch("auditor.findings.judge.fold"):
        unfolded = case.audit()
        assert every_gap(unfolded).explained_by.eq("").all()
        status = unfolded.findings().status
    judged, result = every_gap(audit), audit.findings()
    assert judged.status.equals(every_gap(unfolded).status) and result.status == status
    listed = result.table.groupby("group").status.min()  # "concern" sorts before "noted"
    for row in judged[judged.explained_by != ""].itertuples():
        assert listed[row.explained_by] <= row.status
        is_own_cell = row.feature in "gh" and row.group in row.explained_by.split(" and ")
        if is_own_cell and row.kind in RATES:
            group, others = case.sides(row)
            cell = dict(part.split(" = ") for part in row.explained_by.split(" and "))
            rest = group[(group.g != cell["g"]) | (group.h != cell["h"])]
            rates = [np.divide(*case.counts(rows, row.kind)) for rows in (rest, others)]
            assert rates[0] - rates[1] <= case.plan.tolerance + 1e-9


@settings(QUICK, max_examples=3)
@given(cases())
def test_a_few_cases_for_the_quick_run(case):
    test_clear_means_that_every_interval_is_inside_its_bounds.hypothesis.inner_test(case)
    test_every_figure_can_be_recounted.hypothesis.inner_test(case)


def findings_of(frame, **settings):
    scores, features = [{"column": "s", "threshold": {"value": 0.3}}], [{"column": "g"}]
    plan = Plan(outcome={"column": "y"}, scores=scores, features=features).but(**settings)
    return Workspace(load_table(frame.to_csv(index=False).encode()), plan)


@pytest.mark.slow
@settings(QUICK, max_examples=12)
@given(st.integers(0, 99), st.sampled_from([1, 2, 3, 9]), st.sampled_from(["y", "s", "g"]))
def test_rows_that_differ_in_any_column_are_no_copies_in_any_order(seed, decimals, order):
    frame = cohort(1500, seed)[["y", "s", "g"]].round(decimals)
    twice = pd.concat([frame, frame]).assign(visit=range(3000))
    for rows in (frame, twice):
        counted = rows.value_counts(["y", "s", "g"]).reset_index(name="n")
        audit, expected = findings_of(rows.sort_values(order)), findings_of(counted, count="n")
        assert not audit.findings().cautions
        assert every_gap(audit).lower.tolist() == pytest.approx(
            every_gap(expected).lower.tolist(), nan_ok=True
        )


def test_copies_in_every_column_count_once_and_a_doubt_changes_no_number():
    frame = cohort(1500)
    once, thrice = findings_of(frame), findings_of(pd.concat([frame] * 3))
    assert "each appears 3 times" in thrice.findings().cautions[0]
    uneven = findings_of(pd.concat([frame] * 3 + [frame[:5]]))
    assert "appears 3 times" in uneven.findings().cautions[0]
    errors = every_gap(once).kind == "missed_more"
    assert every_gap(thrice).lower[errors].tolist() == pytest.approx(
        every_gap(once).lower[errors].tolist()
    )
    partly = pd.concat([frame, frame[:700]])
    doubted, told_apart = findings_of(partly), findings_of(partly.assign(visit=range(2200)))
    assert "Are they duplicated" in doubted.findings().cautions[0]
    assert every_gap(doubted).equals(every_gap(told_apart))


@pytest.mark.parametrize("reference", [None, "a"])
def test_being_like_the_rest_does_not_clear_a_level_that_is_held_against_another(reference):
    hired = {"a": 172, "b": 130, "c": 76, "d": 136, "e": 124, "f": 135, "h": 130}
    rows = [(g, s, n if s else 1000 - n) for g, n in hired.items() for s in (0, 1)]
    audit = findings_of(
        pd.DataFrame(rows, columns=["g", "s", "n"]),
        outcome=None,
        count="n",
        flag_means="opportunity",
        features=[{"column": "g", "reference": reference}],
    )
    statuses = audit.findings().groups.set_index("level").status
    assert statuses["c"] == "concern"
    assert "clear" not in set(statuses.drop("a"))  # each is under four fifths of a
