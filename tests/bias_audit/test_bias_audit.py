"""The summary for Local Law 144, read back from its HTML."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from helpers import AWKWARD

from auditor import Plan, load_table
from auditor.api.workspace import Workspace
from auditor.bias_audit import document as bias_audit

GIVEN = {"source": "Synthetic", "distribution_date": "2024-03-08"}


def workspace(frame, score=None, **settings):
    plan = {"flag_means": "opportunity", "scores": [{"column": "s", **(score or {})}]} | settings
    return Workspace(load_table(frame.to_csv(index=False).encode()), Plan(**plan))


def summary(*args, **settings):
    return bias_audit.render(workspace(*args, **settings))


def lines(page):
    """Applicants, those favoured, the rate and the ratio, by category."""
    page = re.sub(r'(?s)<div id="lowest">.*?\n</div>', "", page)
    rows = (re.findall(r"<td[^>]*>(.*?)</td>", row) for row in re.findall(r"<tr>.*?</tr>", page))
    return {html.unescape(row[0]): row[1:] for row in rows if row}


def applicants(*categories):
    """From each category's sex, race, applicants, and number with a score of 1."""
    rows = [(sex, race, int(i < k)) for sex, race, n, k in categories for i in range(n)]
    return pd.DataFrame(rows, columns=["sex", "race", "s"])


def scored(rows=400):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "sex": rng.choice(["F", "M", None], rows, p=[0.5, 0.4, 0.1]),
            "race": rng.choice(["A", "B", "Declined"], rows),
            "s": rng.integers(1, 8, rows),
            "n": rng.integers(0, 4, rows),
        }
    )


def test_the_rules_own_example():
    """The race/ethnicity table of 6 RCNY 5-301(d), with its ratios."""
    published = {
        "Hispanic": (28, 18, 1.00), "White": (40, 15, 0.58), "Black": (32, 16, 0.78),
        "Pacific Islander": (8, 5, 0.97), "Asian": (24, 10, 0.65), "Native": (16, 10, 0.97),
        "Two or more": (20, 10, 0.78),
    }  # fmt: skip
    page = summary(applicants(*(("F", race, n, k) for race, (n, k, _) in published.items())))
    for race, (n, k, ratio) in published.items():
        assert lines(page)[race][:2] == [str(n), str(k)]
        assert float(lines(page)[race][3]) == pytest.approx(ratio, abs=0.005)
    assert "The lowest impact ratio is 0.583, for White, against Hispanic." in page


@pytest.mark.parametrize("use", ["opportunity", "penalty"])
@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("threshold", [None, 5])
def test_rates_and_unknowns_are_those_of_pandas(use, lower, threshold):
    frame = scored()
    if threshold:
        favoured = (frame["s"] <= 5 if lower else frame["s"] >= 5) == (use == "opportunity")
    else:
        is_high_better = lower == (use == "penalty")
        favoured = (frame["s"].gt if is_high_better else frame["s"].lt)(frame["s"].median())
    score = {"lower_is_positive": lower, "threshold": {"value": threshold}}
    page = summary(frame, score, flag_means=use, tune_on={"column": "n", "at_most": 1})
    race, expected = frame["race"].replace("Declined", None), {}
    for category in (frame["sex"], race, frame["sex"] + " × " + race):
        table = favoured.groupby(category).agg(["size", "sum", "mean"])
        for name, (n, k, rate) in table.iterrows():
            ratio = rate / table["mean"].max()
            expected[name] = [f"{n:.0f}", f"{k:.0f}", f"{rate:.1%}", f"{ratio:.3f}"]
        assert f"is unknown: {category.isna().sum()} applicants." in page
    assert lines(page) == expected
    assert f"400, of whom {category.isna().sum()} of unknown" in page
    assert ("Scoring rate" in page) == (threshold is None)
    if not threshold:
        assert f"is {frame['s'].median():g}." in page
        assert ("Above the median" in page) == is_high_better


def test_the_highest_category_is_the_benchmark_unless_it_is_excluded_on_request():
    frame = applicants(("F", "A", 99, 33), ("M", "B", 96, 48), ("M", "C", 4, 1), ("M", "D", 1, 1))
    features = [{"column": "race", "reference": "A", "pool_below": 10}]
    page = summary(frame, features=features, bias_audit=GIVEN)
    assert [lines(page)[race][3] for race in "ABCD"] == ["0.333", "0.500", "0.250", "1.000"]
    assert "The highest rate is that of D, with under 2%" in page
    assert "Not ready" not in page

    page = summary(frame, features=features, bias_audit=GIVEN | {"exclude_small": True})
    assert [lines(page)[race][3] for race in "ABC"] == ["0.667", "1.000", "0.500"]  # C has 2%
    assert lines(page)["D"] == lines(page)["M × D"] == ["1", "1", "100.0%", "Excluded"]
    assert "Not ready to publish. The rule also requires: the justification" in page
    page = summary(frame, bias_audit=GIVEN | {"exclude_small": True, "justification": "Too few."})
    assert "D. Justification: Too few." in page
    assert "Not ready" not in page


@pytest.mark.parametrize("weight", [None, "n"])
def test_it_opens_with_the_lowest_ratios(weight):
    frame = scored().dropna().query("race != 'Declined' and n > 0")
    page = summary(frame, {"threshold": {"value": 5}}, weight=weight)
    opening, mass = page[page.index("</h1>") : page.index("Local Law 144 of")], frame["n"]
    mass, selected, lowest = mass if weight else mass * 0 + 1, frame["s"] >= 5, []
    for category in (frame["sex"], frame["race"], frame["sex"] + " × " + frame["race"]):
        rates = (selected * mass).groupby(category).sum() / mass.groupby(category).sum()
        ratio, chosen = rates.min() / rates.max(), selected[category == rates.idxmin()]
        lowest.append((ratio, rates.idxmin(), f"{chosen.sum()} of {len(chosen)} ("))
        assert f">{ratio:.3f}</td>" in opening
        assert f"{rates.min():.1%}" in opening and f"{rates.max():.1%}" in opening
    ratio, name, counts = min(lowest)
    assert f"is {ratio:.3f}. Of the applicants in the category {name}, " in opening
    assert (counts in opening) == (weight is None)
    assert "so few" not in opening
    assert "so few" in summary(applicants(("F", "A", 9, 3), ("M", "B", 90, 40)), {"decision": True})


def test_counts_and_weights():
    frame = scored()
    expanded = lines(summary(frame.loc[frame.index.repeat(frame["n"])]))
    assert lines(summary(frame, count="n")) == expanded
    page = summary(frame, weight="n")
    assert {k: v[2:] for k, v in lines(page).items()} == {k: v[2:] for k, v in expanded.items()}
    assert lines(page)["F"][0] == str((frame["sex"] == "F").sum())
    assert "weighted by 'n'" in page


def test_a_table_of_counts_is_not_ready_until_its_count_is_named():
    rows = scored().dropna().assign(s=lambda frame: frame["s"] // 5)
    table = rows.groupby(["sex", "race", "s"]).size().reset_index(name="applicants")
    assert "seems to count them" in summary(table, bias_audit=GIVEN)
    assert "Not ready" not in summary(table, count="applicants", bias_audit=GIVEN)


@pytest.mark.parametrize("words", [("Hispanic or Latino", "Not Hispanic or Latino"), ("Y", "N")])
def test_a_separate_ethnicity_comes_before_race(words):
    yes, no = words
    frame = pd.DataFrame(
        [(yes, "White"), (yes, None), (no, "White"), (no, "U"), (None, "White"), (no, "Black")],
        columns=["Ethnicity", "Race"],
    ).assign(Gender="F", s=[1, 0, 1, 1, 1, 0])
    page = summary(frame, bias_audit={"unknown": ["u"]})
    assert {name: line[0] for name, line in lines(page).items() if "×" not in name} == {
        "F": "6",
        "Hispanic or Latino": "2",
        "Black (not Hispanic or Latino)": "1",
        "White (not Hispanic or Latino)": "1",
    }
    with pytest.raises(ValueError, match="does not say who is Hispanic"):
        summary(frame.assign(Ethnicity="Irish"))


@pytest.mark.parametrize(
    ("names", "settings", "expected"),
    [
        (["applicantGender", "Race/Ethnicity"], {}, ["applicantGender", "Race/Ethnicity"]),
        (["recruiter_gender", "sex", "ethnic_group"], {}, ["sex", "ethnic_group"]),
        (["sex", "gender", "race"], {"features": [{"column": "gender"}]}, ["gender", "race"]),
        (["a", "b", "ethnicity"], {"bias_audit": {"sex": "a", "race": "b"}}, ["a", "b"]),
        (["sex", "gender", "race"], {}, None),
        (["sexual_orientation", "race"], {}, None),
        (["sex", "race"], {"bias_audit": {"race": "sex"}}, None),
    ],
)
def test_columns_are_found_only_by_plain_names(names, settings, expected):
    audit = workspace(pd.DataFrame(dict.fromkeys(names, "x") | {"s": [0, 1]}), **settings)
    if expected:
        assert list(bias_audit.columns(audit).values()) == expected
    else:
        with pytest.raises(bias_audit.UnclearCategories):
            bias_audit.render(audit)


def test_nobody_selected_gives_no_ratio_and_a_use_must_be_stated():
    frame = applicants(("F", "A", 5, 0), ("M", "B", 5, 0))
    assert lines(summary(frame, {"decision": True}))["F"] == ["5", "0", "0.0%", "—"]
    with pytest.raises(ValueError, match="an opportunity or a penalty"):
        summary(frame, flag_means="help")


def test_it_states_its_dates_and_limits_and_text_stays_text():
    frame = applicants(*(("F", race, 3, 1) for race in AWKWARD))
    settings = GIVEN | {"source": AWKWARD[1], "audit_date": "2025-01-31"}
    filters = [{"column": "race", "keep": AWKWARD[:3]}]
    page = summary(frame, bias_audit=settings, cover={"model": AWKWARD[1]}, filters=filters)
    assert set(AWKWARD[:3]) <= set(lines(page))
    assert AWKWARD[1] not in page
    for words in ("January 31, 2025", "March 8, 2024", "independent auditor", "Counts are exact"):
        assert words in page
    assert "left out</dt><dd>3 because" in page
    assert "the source and explanation of the data; the tool" in summary(frame)


def test_the_dashboard_asks_for_a_column_and_follows_each_change(visitor):
    frame = applicants(("F", "A", 60, 20), ("M", "B", 60, 30), ("M", "C", 1, 1))
    plan = Plan(flag_means="opportunity", scores=[{"column": "s", "decision": True}], resamples=20)
    visitor.upload(frame.rename(columns={"sex": "q1"}), plan)
    assert "say which column" not in visitor.visit("report")

    def opened(widget=None):
        visitor.app.session_state["bias audit"] = True
        (widget or visitor.app).run()
        return visitor.text

    assert "say which column holds sex" in opened()
    page = opened(visitor.widget("selectbox", "Column of sex").set_value("q1"))
    assert lines(page)["A"][3] == "0.333"
    exclude = visitor.widget("checkbox", "Exclude categories under 2% from the impact ratios")
    assert lines(opened(exclude.check()))["A"][3] == "0.667"
    assert lines(opened(visitor.widget("button", "undo").click()))["A"][3] == "0.333"
    assert visitor.session.plan.bias_audit.columns == {"sex": "q1", "race": "race"}
