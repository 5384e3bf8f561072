"""The decision for the committee: its rule, and each of its figures against a recount."""

import numpy as np
import pandas as pd
import pytest
from helpers import AWKWARD, cohort

from auditor import Plan, load_table
from auditor.api.workspace import Workspace
from auditor.disclosure.shared_audit import shareable
from auditor.mitigation import choice_text, section
from auditor.mitigation.choice import choose
from auditor.text import percent, rough

pytestmark = pytest.mark.filterwarnings("ignore::auditor.text.AuditWarning")


def sample(name):
    path = f"sample_data/{name}_synthetic"
    plan = Plan.load(f"{path}.plan.json").but(resamples=100, period=None)
    return shareable(Workspace(load_table(f"{path}.csv"), plan)), pd.read_csv(f"{path}.csv")


def models(rows=8000):
    """`s` marks group a down, `unkind` marks level x of `h` down, and `fair` neither."""
    frame = cohort(rows).drop(columns="r")
    odds = frame["s"] / (1 - frame["s"])
    for name, where, by in (
        ("fair", "g == ''", 1),
        ("unkind", "h == 'x'", 2),
        ("s", "g == 'a'", 3),
    ):
        lowered = odds / np.where(frame.eval(where), by, 1)
        frame[name] = (lowered / (1 + lowered)).round(4)
    return frame


def workspace(frame, *others, threshold=0.3, **settings):
    scores = [{"column": "s", "threshold": {"value": threshold}}, *({"column": c} for c in others)]
    plan = {"outcome": {"column": "y"}, "flag_means": "help", "resamples": 50, "scores": scores}
    plan |= {"features": [{"column": "g"}, {"column": "h"}], **settings}
    return Workspace(load_table(frame.to_csv(index=False).encode()), Plan(**plan))


@pytest.mark.slow
def test_the_clinical_sample():
    audit, frame = sample("readmission")
    made, best = section.decision(audit), choose(audit).options[0]
    now, new = frame["risk_current"] >= 0.2, frame["risk_new"] >= best.row["threshold"]
    cases = frame["readmitted"] == 1
    medicaid = cases & (frame["insurance"] == "Medicaid")
    assert (
        made.option.startswith("Switch to the model risk_new") and "closes both gaps" in made.option
    )
    assert new.sum() == now.sum() and f"{new.sum():,} patients would be offered" in made.cost
    caught = f"{percent(new[cases].mean())} of readmissions, against {percent(now[cases].mean())}"
    assert f"{caught}: about {rough(new[cases].sum() - now[cases].sum())} more" in made.cost
    assert made.hurts == (
        "It does worse for patients whose insurance is Medicaid: it catches "
        f"{percent(new[medicaid].mean())} of their readmissions, against "
        f"{percent(now[medicaid].mean())} now "
        f"(about {rough(now[medicaid].sum() - new[medicaid].sum())} fewer)."
    )
    assert len(" ".join(made).split()) <= 105


@pytest.mark.slow
def test_when_nothing_closes_the_gap():
    audit, frame = sample("lending")
    made, best = section.decision(audit), choose(audit).options[0]
    declined = frame["default_risk"] >= best.row["threshold"]
    approved = (~declined).groupby(frame["race"]).mean()
    ratio = approved["Hispanic"] / approved[best.row["benchmark"]]
    assert made.option.endswith("no option is shown to close it.")
    assert best.effects[0].estimate == pytest.approx(ratio, abs=0.01)
    assert f"{declined.sum():,} applicants would be declined" in made.cost
    assert "not known" in made.cost and "not checked" in made.hurts
    for ending in (made, section.decision(sample("hiring")[0])):
        assert "can be justified" in ending.otherwise and "unlawful" in ending.otherwise
    assert "not known" in ending.cost and not ending.hurts


def test_of_models_that_close_as_much_the_one_that_hurts_fewer_is_better():
    frame = models(16_000)
    options = choose(workspace(frame, "unkind", "fair")).options
    by_model = {option.row["model"]: option for option in options}
    assert [model for model in by_model if model] == ["fair", "unkind"]
    loss = next(row for row in by_model["unkind"].losses if row["feature"] == "h")
    cases = frame.query("h == 'x' and y == 1")
    assert (loss["level"], loss["metric"]) == ("x", "fnr")
    assert loss["before"] == pytest.approx((cases["s"] < 0.3).mean())
    cut = by_model["unkind"].row["threshold"]
    assert loss["after"] == pytest.approx((cases["unkind"] < cut).mean())
    assert "h" not in {row["feature"] for row in by_model["fair"].losses}


@pytest.mark.parametrize(
    "settings", [{}, {"inference": {"resampling": "cluster", "cluster": "id"}}, {"weight": "n"}]
)
def test_who_loses_the_favourable_decision(settings):
    frame = models().assign(n=lambda frame: 1 + frame["id"] % 3)
    audit = workspace(frame, "unkind", flag_means="opportunity", outcome=None, **settings)
    option = next(option for option in choose(audit).options if option.row["model"])
    loss = next(row for row in option.losses if row["level"] == "x")
    group = frame.query("h == 'x'")
    weights = group["n"] if "weight" in settings else None
    refused = group["s"] < 0.3, group["unkind"] < option.row["threshold"]
    expected = [np.average(rows, weights=weights) for rows in refused]
    assert [loss["before"], loss["after"]] == pytest.approx(expected)
    assert ("% of people would be" in section.decision(audit).cost) == ("weight" in settings)


def test_an_option_is_measured_on_the_concerns_that_it_was_not_found_for():
    frame = models()
    frame["s"] = (frame["s"] * np.where(frame["h"] == "x", 0.6, 1)).round(4)
    choice = choose(workspace(frame))
    keys = [(concern.row["group"], concern.row["kind"]) for concern in choice.concerns]
    option = next(it for it in choice.options if it.row["group"] == "g = a")
    cases = frame.query("y == 1")
    missed = cases["s"] < np.where(cases["g"] == "a", option.row["threshold"], 0.3)
    gap = missed[cases["h"] == "x"].mean() - missed[cases["h"] != "x"].mean()
    assert option.effects[keys.index(("h = x", "missed_more"))].estimate == pytest.approx(gap)
    assert "counsel" in section.decision(workspace(frame)).otherwise


def test_what_was_not_checked_is_said():
    made = section.decision(workspace(models(), threshold=None))
    assert made.option.startswith("Recalibrate")
    assert "cannot be measured" in made.cost and "could not be checked" in made.hurts


def test_a_shared_decision_names_no_small_group():
    frame = models().assign(ward="main")
    frame.loc[frame.query("y == 1 and s > 0.5").index[:10], ["ward", "fair"]] = "secret", 0.0
    frame.loc[frame.query("ward == 'main'").index[::2], "ward"] = "other"
    audit = workspace(frame, "fair", features=[{"column": "g"}, {"column": "ward"}])
    for version, is_named in ((audit, True), (shareable(audit), False)):
        cells = choice_text.table(choose(version), version.study).to_csv()
        told = cells + " ".join(section.decision(version))
        assert ("= secret" in told or "is secret" in told) == is_named


def test_a_concern_whose_figures_are_withheld_gets_none():
    frame = models()
    frame = frame.drop(frame.query("g == 'a' and y == 0").index[5:])
    made = section.decision(shareable(workspace(frame, "fair", features=[{"column": "g"}])))
    assert "withheld" in made.option and "not checked" in made.hurts
    assert not any(map(str.isdigit, "".join(made)))


def test_the_analysts_words_stay_text():
    words = {"people": "<b>{0}", "events": AWKWARD[1][:40], "flagged": "<i>{}"}
    audit = workspace(models(), "fair", words=words)
    blocks = [*section.blocks(audit), *section.in_detail(audit)]
    markup = "".join(block for block in blocks if hasattr(block, "__html__"))
    assert "&lt;b&gt;{0}" in markup and "<b>" not in markup and "<i>" not in markup
