"""What values say about columns, and that the proposed plan gives the right figures."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from exports import People, layouts
from sklearn.metrics import roc_auc_score

from auditor import Audit, Auditor, Plan, load_table, propose
from auditor.api.workspace import Workspace
from auditor.cli import main
from auditor.core.plan_edits import with_columns_back, with_stacked_models, without_columns
from auditor.evaluation.data_check import data_check
from auditor.metrics import AUROC, nTP
from auditor.suggest.propose import for_positive_class

P = People()
LAYOUTS = layouts(P)


def table_of(frame):
    return load_table(frame.to_csv(index=False).encode())


def figures(rows):
    overall = {row["metric"]: row["estimate"] for row in rows if row["feature"] == "overall"}
    return overall["n"], pytest.approx(overall["auroc"]), overall["n_tp"], overall["n_fp"]


def right(people, risk=None):
    risk = people.risk if risk is None else risk
    flagged = people.y[risk >= 0.5]
    return len(risk), roc_auc_score(people.y, risk), flagged.sum(), len(flagged) - flagged.sum()


def measured(frame, plan):
    plan = plan.with_threshold(value=0.5).but(
        metrics=["n", "auroc", "n_tp", "n_fp"], resamples=None
    )
    return figures(Audit(table_of(frame), plan).metrics().to_numeric_dataframe().to_dict("records"))


def warnings_of(frame, **plan):
    checks = data_check(Workspace(table_of(frame), Plan(**plan)))
    return " ".join(check.text for check in checks if check.severity == "warning")


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(frame, *arguments):
        frame.to_csv("data.csv", index=False)
        done = CliRunner().invoke(main, [arguments[0], "data.csv", *arguments[1:]])
        if arguments[0] == "suggest":
            (tmp_path / "plan.json").write_text(done.stdout, encoding="utf-8")
        return done

    return run


MEASURE = ["--threshold", "0.5", "--format", "json", "--resamples", "0"]
MEASURE += [word for name in ("n", "auroc", "n_tp", "n_fp") for word in ("--metric", name)]


@pytest.mark.parametrize(
    "people",
    [P, pytest.param(People(48, seed=3), marks=pytest.mark.slow)],
    ids=["300 rows", "48 rows"],
)
@pytest.mark.parametrize("tool", LAYOUTS)
def test_each_tools_export_is_proposed_a_plan_with_the_right_figures(tool, people):
    columns, outcome, positive, score = layouts(people)[tool]
    frame = people.table(columns)
    table = table_of(frame)
    assert propose(table).plan.outcome.column == outcome
    plan = propose(table, [positive] if positive else []).plan
    assert (plan.outcome.column, [scorer.column for scorer in plan.scores]) == (outcome, [score])
    assert ([feature.column for feature in plan.features], plan.inference.cluster) == (
        ["sex"],
        None,
    )
    assert measured(frame, plan) == right(people)
    assert Workspace(table, plan).role_checks.warnings(plan) == []


@pytest.mark.parametrize("tool", [name for name, layout in LAYOUTS.items() if layout[2]])
def test_the_positive_class_can_be_given_later(tool):
    columns, _, positive, _ = LAYOUTS[tool]
    frame = P.table(columns)
    proposal = propose(frame)
    assert proposal.plan.outcome.positive == ()
    assert any("is positive?" in question for question in proposal.questions)
    plan = proposal.plan
    for value in sorted(set(frame[plan.outcome.column]), key=lambda level: level == positive):
        plan = for_positive_class(plan.but(outcome=plan.outcome.but(positive=[value])), frame)
        assert tool == "azure" or measured(frame, plan)[1] == right(P)[1]  # it names no class
    assert measured(frame, plan) == right(P)


@pytest.mark.parametrize(
    ("tool", "threshold"),
    [("pycaret 1", 0.5), ("h2o", 0.3), ("weka", 0.5), ("sas output", None), ("marked", None)],
)
def test_only_a_threshold_that_reproduces_the_models_call_is_proposed(tool, threshold):
    proposal = propose(P.table(LAYOUTS[tool][0]))
    assert (proposal.plan.score.threshold.value, proposal.plan.flag_means) == (threshold, None)
    assert any("reproduces" in text for text in proposal.reasons) == (threshold is not None)
    assert any("At what threshold" in text for text in proposal.questions) == (threshold is None)


@pytest.mark.parametrize("rows", [36, 3000])
@pytest.mark.parametrize("name", ["smoker", "diabetic", "left_handed", "prior_default"])
def test_no_outcome_is_invented(name, rows):
    for seed in range(5):
        p = People(rows, seed)
        trait = p.rng.random(rows) < 0.05 + 0.1 * p.risk + 0.3 * (rows < 100)
        plan, _, questions = propose(p.table({"score": p.risk, name: trait}))
        assert plan.outcome is None and (name in plan.columns or name in str(questions))


@pytest.mark.parametrize("name", ["label", "outcome", "approved", "x"])
def test_a_thresholded_score_alone_is_no_outcome(name):
    plan = propose(P.table({"score": P.risk, name: P.call})).plan
    assert (plan.outcome, plan.score.threshold.value, plan.columns) == (None, 0.5, ["score", "sex"])


def test_a_label_and_its_confidence_alone_have_no_outcome():
    frame = P.table({"label": P.label("NEGATIVE", "POSITIVE"), "score": P.confidence})
    proposal = propose(frame)
    assert (proposal.plan.outcome, proposal.plan.score.confidence_in) == (None, "label")
    assert any("counts as a flag" in question for question in proposal.questions)


def test_risks_that_are_all_high_stay_risks():
    high = 0.5 + P.risk / 2
    for more in ({}, {"prediction": high >= 0.75}, {"smoker": P.row % 2}):
        plan = propose(P.table({"label": P.y, "score": high, **more})).plan
        assert (plan.outcome.column, plan.score.confidence_in) == ("label", None)


def test_a_perfect_model_keeps_an_outcome_that_is_named_as_the_truth():
    assert propose(P.table({"y_true": P.call, "p": P.risk})).plan.outcome.column == "y_true"


def test_percentages_of_both_classes_and_of_the_winner():
    both = {"y": P.y, "prob_0": P.rest * 100, "prob_1": P.risk * 100}
    winner = {"y": P.y, "predicted": P.call, "confidence": P.confidence * 100}
    for columns in (both, winner):
        score = propose(P.table(columns)).plan.score
        assert (score.percent, score.threshold.value) == (True, 50 if columns is winner else None)


def test_one_of_three_classes_is_audited_against_the_rest():
    kind = np.where(P.y, "cat", P.rng.choice(["dog", "fox"], len(P.y)))
    shares = {"p_dog": P.rest * 0.4, "p_cat": P.risk, "p_fox": P.rest * 0.6}
    frame = P.table({"species": kind, **shares})
    plan = propose(frame, ["cat"]).plan
    assert ([score.column for score in plan.scores], measured(frame, plan)) == (["p_cat"], right(P))


def test_two_models_with_both_classes_stay_two():
    columns = {"y": P.y, "a_p0": P.rest, "a_p1": P.risk, "b_p0": 1 - P.rival, "b_p1": P.rival}
    assert [score.column for score in propose(P.table(columns)).plan.scores] == ["a_p1", "b_p1"]


def test_decisions_and_ordered_labels():
    bands = np.array(["Low", "Medium", "High"])[(P.risk * 3).astype(int)]
    plan = propose(P.table({"recid": P.y, "risk_level": bands})).plan
    assert (plan.outcome.column, plan.score.order) == ("recid", ("Low", "Medium", "High"))
    labels = P.table({"actual": P.truth("ham", "spam"), "predicted": P.label("ham", "spam")})
    assert propose(labels, ["spam"]).plan.score.flagged == ("spam",)
    overruled = np.where(P.rival >= 0.5, "Hire", "Reject")
    proposal = propose(P.table({"score": P.risk, "decision": overruled}))
    assert [(score.column, score.decision) for score in proposal.plan.scores] == [
        ("decision", True),
        ("score", False),
    ]
    assert proposal.plan.outcome is None and "counts as a flag" in " ".join(proposal.questions)


def test_a_summarys_count_is_no_group():
    frame = pd.DataFrame({"race": list("aabbcc"), "chosen": ["yes", "no"] * 3, "n": range(6)})
    proposal = propose(frame)
    assert proposal.plan.columns == ["chosen", "race", "n"] and proposal.plan.count == "n"
    assert "'n' count" in str(proposal.questions)


def test_unnamed_points_are_a_score_if_a_label_was_cut_from_them():
    plan = propose(P.table({"kauf": P.y, "label": P.call, "punkte": (P.risk * 1000).round()})).plan
    assert (plan.outcome.column, plan.score.column) == ("kauf", "punkte")
    assert plan.score.threshold.value == 500


def test_an_outcome_that_is_cut_from_a_measurement_stays_the_outcome():
    days = P.row % 20 + 20 * P.y
    plan = propose(P.table({"label": P.y, "days": days, "score": P.risk * 9 - 4})).plan
    assert (plan.outcome.column, plan.score.column, plan.challenger) == ("label", "score", None)


def test_cells_that_hold_lists_are_passed_over():
    frame = STACKS["IDs"].assign(user_id=lambda f: [{"id": n} for n in f.index])
    assert propose(frame.assign(tokens=[[1, 2, 3]] * len(frame))).plan == propose(frame).plan
    assert propose(frame).plan.stacked_models.ids == ("entity_id",)


def test_a_stray_cell_does_not_hide_the_score():
    frame = P.table({"y": P.y, "score": ["#DIV/0!", *P.risk[1:]]})
    assert propose(table_of(frame)).plan.score.column == "score"


def with_ids(risk):
    return {"entity_id": P.row, "y": P.y, "score": risk}


def with_labels(risk):
    return {"y": P.y, "pred": (risk >= 0.5) * 1, "conf": np.maximum(risk, 1 - risk).round(3)}


def with_classes(risk):
    return {".row": P.row, "id": P.fold, ".pred_0": 1 - risk, ".pred_1": risk, "y": P.y}


def with_dates(risk):
    return {"entity_id": P.row // 2, "as_of_date": P.row % 2, "y": P.y, "score": risk}


STACKS = {
    "IDs": P.stacked("model_id", [1, 2], with_ids),
    "shuffled": P.stacked("algorithm", "ab", with_ids).sample(frac=1, random_state=0),
    "named by its values": P.stacked("name", ["glm", "xgboost"], with_ids),
    "unnamed": P.stacked("source", ["a", "b", "c"], with_ids),
    "in order, as confidence": P.stacked("model", "ab", with_labels),
    "tuning grid": P.stacked(".config", ["Pre1_Model1", "Pre1_Model2"], with_classes),
    "unnamed IDs": P.stacked("method", "ab", with_ids).rename(columns={"entity_id": "who"}),
    "versions in order": P.stacked("version", [1.1, 1.2], with_labels),
    "two IDs": P.stacked("model", "ab", with_dates),
}


@pytest.mark.parametrize("frame", STACKS.values(), ids=STACKS)
def test_stacked_models_are_compared_and_not_pooled(frame, command):
    assert "not pooled" in command(frame, "suggest").stderr
    done = command(frame, "run", "--plan", "plan.json", *MEASURE)
    result = json.loads(done.stdout)
    assert figures(result["rows"]) == right(P) and "Pooled" not in done.stderr
    (gain,) = (
        r for r in result["comparison"] if (r["feature"], r["metric"]) == ("overall", "auroc")
    )
    assert gain["estimate"] == pytest.approx(right(P, P.rival)[1] - right(P)[1])


def test_stacked_models_by_options(command):
    options = ["--outcome", "y", "--score", "score", "--model", "algorithm", "b", *MEASURE]
    both = [*options, "--model", "algorithm", "a"]
    frame = STACKS["shuffled"]
    for arguments in (options, [*both, "--match-on", "entity_id"]):
        assert figures(json.loads(command(frame, "run", *arguments).stdout)["rows"]) == right(
            P, P.rival
        )
    assert "not the same cases" in command(frame, "run", *both).stderr
    assert "repeats in" in command(frame, "run", *both, "--match-on", "sex").stderr
    assert "matched by their order" in command(frame[1:], "run", *both).stderr
    assert "is blank in 1 row" in command(
        STACKS["IDs"][:-1], "run", *both[:4], *MEASURE, "--match-on", "entity_id",
        "--model", "model_id", "1", "--model", "model_id", "2",
    ).stderr  # fmt: skip
    assert "has no model 'c'" in command(frame, "run", *options, "--model", "algorithm", "c").stderr


def test_each_stacked_model_keeps_the_threshold_of_its_own_call():
    def columns(risk):
        return with_ids(risk) | {"pred": risk >= (0.5 if risk is P.risk else 0.2)}

    plan = propose(P.stacked("model", "ab", columns)).plan
    swapped = with_stacked_models(plan, plan.stacked_models.but(models=["b", "a"]))
    assert [
        [(score.column, score.threshold.value) for score in of.scores] for of in (plan, swapped)
    ] == [
        [("score", 0.5), ("score (model = b)", 0.2)],
        [("score", 0.2), ("score (model = a)", 0.5)],
    ]


def test_visits_and_trial_arms_are_not_stacked_models():
    visits = P.stacked("visit", [1, 2], with_ids)
    plan = propose(visits).plan
    assert (plan.stacked_models, plan.inference.cluster) == (None, "entity_id")
    arms = P.table({"model": np.where(P.row % 2, "a", "b"), **with_ids(P.risk)})
    plan, _, questions = propose(arms)
    assert plan.stacked_models is None and "as context: 'model'?" in " ".join(questions)


def test_a_model_that_skipped_people_is_not_compared():
    plan = propose(STACKS["IDs"][:-5]).plan
    assert plan.stacked_models.models == ("1",) and measured(STACKS["IDs"][:-5], plan) == right(P)


def test_settings_go_with_the_columns_that_they_need():
    plan = propose(STACKS["IDs"]).plan
    assert without_columns(plan, ["entity_id"]).stacked_models.models == ("1",)
    for absent in ("entity_id", "model_id"):
        assert [value.column for value in without_columns(plan, [absent]).scores] == ["score"]
        assert with_columns_back(without_columns(plan, [absent]), plan) == plan
    plan = propose(P.table(with_labels(P.risk))).plan
    assert without_columns(plan, ["pred"]).scores == ()
    assert with_columns_back(without_columns(plan, ["pred"]), plan) == plan


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_confidence_in_python_meets_a_threshold_exactly(dtype):
    confidence = np.array([0.8, 0.9, 0.7, 0.6], dtype)
    auditor = Auditor(pd.DataFrame({"y": list("abab"), "l": list("bbab"), "c": confidence}))
    auditor.add_outcome("y", {"a": 1, "b": 0})
    auditor.add_score("c", threshold=0.2, confidence_in="l")
    auditor.set_metrics([nTP(), AUROC()])
    table = auditor.evaluate_metrics("c", n_bootstraps=None).to_numeric_dataframe()
    assert table["estimate"].tolist() == [2, 0.75]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"l": P.label("u", "v")}, "Say which label"),
        ({"l": P.row % 3}, "more than two classes"),
        ({"c": P.confidence * 100}, "declare it as 0-100"),
        ({"l": [None, *P.call[1:]]}, "blank in 1 row"),
    ],
)
def test_a_confidence_that_gives_no_risk_is_refused(columns, message, command):
    frame = P.table({"y": P.y, "l": P.call, "c": P.confidence} | columns)
    done = command(frame, "run", "--outcome", "y", "--score", "c", "--confidence-in", "l")
    assert done.exit_code == 2 and message in done.stderr


@pytest.mark.parametrize(
    ("tool", "outcome", "scores", "more", "words"),
    [
        ("pycaret 1", "Label", ["Score"], {}, "model's own prediction"),
        ("pycaret 3", "left", ["prediction_score"], {}, "confidence in that label"),
        ("h2o", "CAPSULE", ["p0"], {}, "the score is 'p1'"),
        ("h2o", "CAPSULE", ["p1", "p0"], {}, "not several models"),
        ("h2o", "CAPSULE", ["p1"], {"features": [{"column": "predict"}]}, "by construction"),
        ("marked", "y", ["p"], {"features": [{"column": "ok"}]}, "follow from 'y' and 'p'"),
        ("marked", "y", ["p"], {"features": [{"column": "miss", "bins": 3}]}, "by construction"),
        ("numbered folds", "y", ["p"], {"features": [{"column": "cv_fold"}]}, "names folds"),
        (
            "numbered folds", "y", ["p"],
            {"inference": {"resampling": "cluster", "cluster": "cv_fold"}}, "names folds",
        ),
    ],
)  # fmt: skip
def test_the_data_check_doubts_what_the_analyst_picked(tool, outcome, scores, more, words):
    plan = {
        "outcome": {"column": outcome},
        "scores": [{"column": score} for score in scores],
        **more,
    }
    assert words in warnings_of(P.table(LAYOUTS[tool][0]), **plan)


def test_the_data_check_sees_pooled_models_until_one_is_kept():
    plan = {"outcome": {"column": "y"}, "scores": [{"column": "score"}]}
    pooled = warnings_of(STACKS["IDs"], **plan)
    assert "Pooled" in pooled and "cluster" not in pooled
    one_model = [{"column": "model_id", "keep": ["2"]}]
    assert "Pooled" not in warnings_of(STACKS["IDs"], **plan, filters=one_model)


def test_the_command_prints_a_plan_that_runs(command):
    frame = P.table(LAYOUTS["caret"][0])
    done = command(frame, "suggest", "--separator", ",")
    assert Plan.from_json(done.stdout).reading.separator == ","
    assert "sum to 1" in done.stderr and "Which value of 'obs' is positive?" in done.stderr
    done = command(frame, "run", "--plan", "plan.json", "--positive", "M", *MEASURE)
    assert figures(json.loads(done.stdout)["rows"]) == right(P)
    done = command(frame, "suggest", "--positive", "Q")
    assert (done.exit_code, done.stdout) == (2, "") and "has no value 'Q'" in done.stderr
