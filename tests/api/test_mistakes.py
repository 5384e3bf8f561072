"""Slips in calling the library get a ValueError that names the remedy."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import audit, cohort, rows_of, study_of

from auditor import Audit, InferenceConfig, Plan, Rule, load_table
from auditor.metrics import AUROC

SLIPS = {
    "as a list": lambda auditor: auditor.set_metrics(AUROC()),
    r"\['auroc'\]": lambda auditor: auditor.find_gaps("s", metrics="auroc"),
    "one name at a time": lambda auditor: auditor.add_feature(["g", "h"]),
    "holds lists": lambda auditor: study_of(auditor).grouping("tags"),
    "must be a dict": lambda auditor: auditor.add_outcome("y", [0, 1]),
    "an InferenceConfig": lambda auditor: auditor.evaluate_errors("s", inference={"cluster": "id"}),
}


@pytest.mark.parametrize("remedy", SLIPS)
def test_a_slip_names_its_remedy(remedy):
    with pytest.raises(ValueError, match=remedy):
        SLIPS[remedy](audit(cohort(20).assign(tags=[["a"]] * 20)))


def test_fractions_are_not_divided_by_100_again():
    plan = Plan(outcome={"column": "y"}, scores=[{"column": "s", "percent": True}])
    with pytest.raises(ValueError, match=r"already read as 0\.85"):
        Audit(load_table(b"y,s\n1,85%\n0,0.5%\n"), plan.but(metrics=["brier_score"])).metrics()


def test_every_absent_column_is_named():
    plan = Plan(outcome={"column": "y"}, scores=[{"column": "risk"}], features=[{"column": "age"}])
    with pytest.raises(ValueError, match="no column 'risk', 'age'"):
        Audit(load_table(b"y,s\n1,0.9\n0,0.5\n"), plan).metrics()


def test_metadata_counts_excluded_blanks_and_is_plain_data():
    config = InferenceConfig(missing="exclude", random_state=np.int64(1))
    auditor = audit({"y": [1, 0, 1], "s": 0.5, "g": ["a", None, None]}, "n")
    assert "blank in 2 rows" in json.dumps(auditor.evaluate_metrics("s", inference=config).metadata)


def test_a_comparison_with_no_other_level_is_empty():
    result = audit(cohort(levels="a"), "auroc").compare_groups("s", "g", "a")
    assert result.style_dataframe(rank=True).data.empty


def test_ranges_are_ordered_by_their_start():
    ranges = pd.cut([7, -7, 2, -2], [-np.inf, -5, 0, 5, 10]).astype(str)
    levels = study_of(audit({"y": 1, "s": 0.5, "g": ranges})).grouping("g").levels
    assert levels == ("(-inf, -5.0]", "(-5.0, 0.0]", "(0.0, 5.0]", "(5.0, 10.0]")


def test_a_misspelt_role_is_refused_and_one_that_lost_its_score_is_cleared():
    table = load_table(cohort().assign(t=0.5).to_csv(index=False).encode())
    plan = Plan(outcome={"column": "y"}, scores=[{"column": c} for c in "srt"], metrics=["auroc"])
    for role in ("audited_score", "new_score"):
        with pytest.raises(ValueError, match=f"{role} is 'R2'.*'s', 'r', 't'"):
            Audit(table, plan.but(**{role: "R2"})).metrics()
    assert plan.but(audited_score="t").with_scores(plan.scores[:2]).audited_score is None
    alone = plan.but(scores=plan.scores[:1], audited_score="r")  # as a released dashboard saved it
    assert Audit(table, alone).metrics().metadata["score"] == "s"


def test_a_series_picks_rows_by_its_index():
    frame = cohort().set_axis(range(1000, 1600))
    auditor, mask = audit(frame, "n_pos"), frame.g == "a"
    for rows in (mask.sample(frac=1, random_state=0), pd.concat([mask, pd.Series({7: True})])):
        found = rows_of(auditor.subset(rows).evaluate_metrics("s")).estimate
        assert found["Overall"].item() == found["a"].item() == frame.y[mask].sum()
    with pytest.raises(ValueError, match="index does not match"):
        auditor.subset(mask.reset_index(drop=True))


def test_youden_says_when_it_flags_everybody_and_why():
    auditor = audit({"y": [1, 1, 1, 0, 0, 0], "s": [1, 2, 3, 4, 5, 6]})
    with pytest.warns(UserWarning, match="flags everybody.*looks reversed: its AUROC is 0.00"):
        assert auditor.optimize_score_threshold("s") == 1
    assert "flags everybody" in auditor.tune_threshold("s", Rule()).note[0]
    reversed_ = audit(cohort().assign(s=lambda f: -f.s))
    assert "looks reversed" in reversed_.tune_threshold("s", Rule("sensitivity", 0.8)).note[0]
    assert audit(cohort()).tune_threshold("s", Rule()).note[0] == ""


def test_a_second_outcome_replaces_the_first_with_a_warning():
    auditor = audit(cohort(20).assign(z=1), "n_pos")
    with pytest.warns(UserWarning, match="now 'z', in place of 'y'"):
        auditor.add_outcome("z")
    assert rows_of(auditor.evaluate_metrics("s")).estimate.iloc[0] == 20
