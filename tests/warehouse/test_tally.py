"""A tally against scikit-learn on the whole table."""

import re
from decimal import Decimal
from itertools import combinations, permutations, product
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit
from sklearn import metrics as sk

from auditor import Auditor, tally
from auditor.metrics.catalogue import built_ins
from auditor.text import AuditWarning
from auditor.warehouse import query as tally_query
from auditor.warehouse.bins import error_bounds

ROWS, BY = 24_000, ["sex", "site"]
RANDOM = np.random.default_rng(0)
Z = RANDOM.normal(-1.5, 1.2, ROWS)
PEOPLE = pd.DataFrame(
    {
        "sex": RANDOM.choice(["F", "M"], ROWS, p=[0.9, 0.1]),
        "site": RANDOM.choice(["a", "b"], ROWS, p=[0.98, 0.02]),
        "outcome": (RANDOM.random(ROWS) < expit(Z)).astype(int),
    }
)
RISKS = {
    "ordinary": expit(Z),
    "tiny": expit(Z - 18),
    "near 1": expit(Z + 18),
    "heavy ties": np.where(Z < -1, 0.2, expit(Z)),
    "float32": np.where(abs(Z + 1.4) < 0.1, 0.2, expit(Z)).astype(np.float32),
    "blanks": np.where(RANDOM.random(ROWS) < 0.1, np.nan, expit(Z)),
}
SCORES = RISKS | {
    "points": 600 + 40 * Z,
    "whole points": (600 + 40 * Z).astype(int),
    "negative": Z,
    "heavy tails": np.sinh(3 * Z) ** 3,
    "infinite": np.select([Z > 1, Z < -4], [np.inf, -np.inf], Z),
    "one narrow group": np.where(PEOPLE["sex"] == "M", 0.3 + 1e-7 * Z, expit(Z)),
    "signal in the last digits": expit(RANDOM.normal(size=ROWS)).round(1) + 1e-9 * Z,
}
QUICK = ("ordinary", "float32", "whole points", "one narrow group")
ENGINES = {
    "duckdb": duckdb.from_df,
    "polars": lambda frame: pl.from_pandas(frame).lazy(),
    "pandas": lambda frame: frame,
}
MANUAL = (Path(__file__).parents[2] / "docs" / "warehouse.md").read_text("utf-8")


def tallied(frame, engine="duckdb", **options):
    if engine == "sql":
        query = re.search(r"```sql\n(.*?)```", MANUAL, re.DOTALL)[1]
        return duckdb.from_df(frame).query("predictions", query).df()
    roles = {"outcome": "outcome", "score": "score", "by": BY, "thresholds": [0.2]} | options
    return tally(ENGINES[engine](frame), **roles)


def in_groups(frame, measure, features=BY):
    """Overall, in each level and in each pair of levels."""
    frame = frame.dropna().assign(all=0, count=frame.get("count", 1))
    divisions = [
        ["all", *columns] for depth in range(3) for columns in combinations(features, depth)
    ]
    return np.array([measure(rows) for by in divisions for _, rows in frame.groupby(by)])


def ranking(rows):
    given = rows["outcome"].to_numpy(), rows["score"].rank().to_numpy()
    measures = sk.roc_auc_score, sk.average_precision_score
    return [measure(*given, sample_weight=rows["count"].to_numpy()) for measure in measures]


def confusion(frame):
    sides = [frame["score"] >= 0.2, frame["score"] <= 0.2, frame["score"].isna()]
    people = frame.assign(count=frame.get("count", 1))
    return people.groupby([*BY, "outcome", *sides])["count"].sum().to_dict()


@pytest.mark.parametrize(
    "kind",
    [kind if kind in QUICK else pytest.param(kind, marks=pytest.mark.slow) for kind in SCORES],
)
def test_ranking_is_within_the_bound_and_counts_are_exact(kind):
    frame = PEOPLE.assign(score=SCORES[kind])
    truth = in_groups(frame, ranking)
    for engine in ("duckdb", "polars", "sql"):
        counts = tallied(frame, engine)
        bound = counts.attrs.get("error_bound", 0.001)
        assert abs(in_groups(counts, ranking) - truth).max() - 1e-12 <= bound <= 0.001
        assert len(counts) < 0.7 * ROWS
        if engine != "sql":
            assert counts["score"].dtype == frame["score"].dtype
        assert confusion(counts.astype({"score": frame["score"].dtype})) == confusion(frame)


@pytest.mark.parametrize("kind", RISKS)
def test_calibration_is_within_the_bound(kind):
    def calibration(rows):
        y, risk, count = (rows[name].to_numpy(float) for name in ("outcome", "score", "count"))
        odds = logit(risk)
        centred = sm.add_constant(odds - odds.mean())
        fit = {"family": sm.families.Binomial(), "freq_weights": count}
        return [
            sk.brier_score_loss(y, risk, sample_weight=count),
            sk.log_loss(y, risk, sample_weight=count),
            np.log(np.average(risk, weights=count)),
            sm.GLM(y, centred[:, 0], offset=centred[:, 1], **fit).fit().params[0] - odds.mean(),
            sm.GLM(y, centred, **fit).fit().params[1],
        ]

    frame = PEOPLE.assign(score=RISKS[kind], site="a")
    truth = in_groups(frame, calibration, ["sex"])
    for engine in ("duckdb", "sql"):
        errors = abs(in_groups(tallied(frame, engine), calibration, ["sex"]) - truth)
        assert (errors <= [0.0003, 0.0003, 1e-6, 0.001, 0.001]).all()


@settings(max_examples=20)
@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 11)), min_size=4, max_size=25))
def test_the_bracket_holds_however_coarse_the_bins(people):
    frame = pd.DataFrame([(0, 5), (1, 6), *people], columns=["outcome", "score"])
    bins = frame.groupby(["outcome", frame["score"] // 4])["score"]
    rows = bins.agg(lowest="min", mean="mean", highest="max", count="size").reset_index(0)
    classes = np.array([(rows["outcome"] == y) * rows["count"] for y in (0, 1)], float)
    bounds = np.reshape([bound.error.max() for bound in error_bounds(rows, [], classes)], (2, 3))
    for positive, (sign, place) in product((0, 1), ((1, 1), (-1, 2))):
        whole, coarse = (
            ranking(table.assign(outcome=table["outcome"] == positive, score=sign * table["score"]))
            for table in (frame.assign(count=1), rows.assign(score=rows["mean"]))
        )
        assert (abs(np.subtract(whole, coarse)) <= bounds[positive, [0, place]] + 1e-12).all()


def test_an_audit_of_the_tally_concludes_as_one_of_the_table():
    frame = PEOPLE.assign(score=expit(Z - (PEOPLE["sex"] == "M")))

    def audited(table, **options):
        auditor = Auditor(table, flag_means="help", **options)
        auditor.add_outcome("outcome")
        auditor.add_score("score", threshold=0.2)
        for feature in BY:
            auditor.add_feature(feature)
        auditor.set_metrics(built_ins())
        metrics = auditor.evaluate_metrics("score", n_bootstraps=None).to_numeric_dataframe()
        return metrics["estimate"], auditor.findings("score").table[["group", "kind", "status"]]

    (metrics, findings), (exact, truth) = audited(tallied(frame), count="count"), audited(frame)
    np.testing.assert_allclose(metrics, exact, atol=0.001)
    assert len(truth) and findings.equals(truth)


def test_a_looser_bound_gives_a_smaller_table():
    frame = PEOPLE.assign(score=expit(Z))
    loose = tallied(frame, max_error=0.01)
    assert 0.001 < loose.attrs["error_bound"] <= 0.01
    assert len(loose) < len(tallied(frame)) / 3


def test_a_bound_that_is_not_reached_is_said(monkeypatch):
    monkeypatch.setattr(tally_query, "MAX_QUERIES", 1)
    with pytest.warns(AuditWarning, match="only certain to within"):
        counts = tallied(PEOPLE.assign(score=0.3 + 1e-7 * Z))
    assert counts.attrs["error_bound"] > 0.1


@pytest.mark.parametrize("engine", ENGINES)
def test_without_an_outcome_the_scores_keep_their_spread(engine):
    frame = PEOPLE.assign(score=600 + Z)
    counts = tallied(frame, engine, outcome=None, by="sex", thresholds=599)
    assert list(counts) == ["sex", "score", "count"]
    scores = np.repeat(counts["score"], counts["count"])
    assert (scores >= 599).sum() == (frame["score"] >= 599).sum()
    assert scores.std() == pytest.approx(frame["score"].std(), abs=1e-4)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    "scores",
    [["Hire", "Reject", None], [True, False, True], [0.0, 1.0, np.nan], [np.nan] * 3, [1, 2, 999]],
    ids=str,
)
def test_decisions_labels_and_blanks_are_kept_as_they_are(scores, engine):
    def lines(table):
        return sorted(map(str, table.astype(object).where(table.notna(), None).to_numpy().tolist()))

    rows = pd.DataFrame({"sex": ["F", None, "M"], "outcome": ["yes", "no", None], "score": scores})
    counts = tallied(pd.concat([rows] * 4), engine, by="sex")
    assert lines(counts) == lines(rows.assign(count=4))


def test_decimals_and_not_a_number():
    decimals = pl.DataFrame({"s": [Decimal("0.2"), Decimal("0.19")]})
    assert tally(decimals, score="s", thresholds=0.2)["s"].tolist() == [0.19, 0.2]
    counts = tally(duckdb.sql("SELECT UNNEST(['nan', NULL, 'inf']::DOUBLE[]) AS s"), score="s")
    np.testing.assert_equal(counts.to_numpy(), [[np.inf, 1], [np.nan, 2]])


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    "names",
    [
        ("a.b", 'say "no"; --', "risk (%)"),
        ("*", "^.*$", "`x`"),
        ("Größe", "select", "1"),
        *list(permutations(["score", "key0", "position"]))[:2],
    ],
)
def test_any_name_is_only_a_name(names, engine):
    frame = pd.DataFrame([["F", 1, 0.5, 0]] * 2, columns=[*names, "other.column"])
    counts = tallied(frame, engine, by=names[0], outcome=names[1], score=names[2])
    assert counts.to_dict("records") == [
        dict(zip([*names, "count"], ["F", 1, 0.5, 2], strict=True))
    ]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"by": ["sex", "sight"]}, "no column 'sight'"),
        ({"by": ["outcome"]}, "'outcome' is named twice"),
        ({"by": "count"}, "adds a column 'count'"),
        ({"thresholds": [0.2, np.nan]}, "finite numbers"),
        ({"thresholds": "high"}, "finite numbers"),
        ({"max_error": 0}, "between 0 and 1"),
        ({"outcome": "z"}, "24,000 different values"),
    ],
)
def test_mistakes_are_refused(options, words):
    with pytest.raises(ValueError, match=words):
        tallied(PEOPLE.assign(score=expit(Z), z=Z), **options)


def test_what_is_no_table_or_makes_no_small_one_is_refused(monkeypatch):
    frame = PEOPLE.assign(score=expit(Z))
    with pytest.raises(TypeError, match="not str"):
        tally("rows.parquet", score="score")
    with pytest.raises(ValueError, match="no rows"):
        tallied(frame[:0])
    monkeypatch.setattr(tally_query, "MAX_ROWS", 1000)
    with pytest.raises(ValueError, match="more than 1,000 rows"):
        tallied(frame)


@pytest.mark.parametrize("engine", ["arrow", "pandas", "polars", "duckdb"])
def test_a_decimal_at_the_threshold_is_flagged(engine):
    scores = [Decimal(text) for text in ["0.1"] * 50 + ["0.2"] * 100 + ["0.3"] * 50]
    table = pa.table({"s": pa.array([*scores, None], pa.decimal128(18, 6))})
    frames = {
        "arrow": table,
        "pandas": table.to_pandas(types_mapper=pd.ArrowDtype),
        "polars": pl.from_arrow(table),
        "duckdb": duckdb.from_arrow(table),
    }
    counts = tally(frames[engine], score="s", thresholds=0.2).dropna()
    assert counts.to_dict("list") == {"s": [0.1, 0.2, 0.3], "count": [50, 100, 50]}
