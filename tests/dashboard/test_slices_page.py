"""The Slices page, and typing a formula on the Metrics page."""

import pytest
from visitor import PLAN

from auditor import Plan
from tests.slices.test_slices import planted

pytestmark = pytest.mark.filterwarnings("ignore::auditor.text.AuditWarning")


@pytest.fixture
def analyst(visitor):
    plan = Plan(flag_means="help", outcome=PLAN.outcome, scores=PLAN.scores[:1], resamples=50)
    visitor.upload(planted(rows=15_000)[0], plan)
    return visitor


def test_a_slice_becomes_a_feature_and_the_columns_can_be_chosen(analyst):
    assert "Where x12 = a and x13 = b, the model misses" in analyst.visit("slices")
    assert "is among the features" in analyst.press("Make it a feature")
    assert list(analyst.session.audit.features) == ["(x12 = a and x13 = b)"]
    analyst.press("Undo")
    assert not analyst.session.plan.slices
    text = analyst.set("multiselect", "Columns to search", ["x0", "y"])
    assert "1 column confirmed no slice" in text and "It is the outcome." in text


def test_a_formula_is_typed_mended_and_removed(analyst):
    analyst.visit("metrics")
    analyst.widget("text_input", "New metric's name").set_value("Right")
    analyst.widget("text_input", "Its formula").set_value("9**9**9")
    assert "too large" in analyst.press("Add") and not analyst.session.plan.formulas
    analyst.widget("text_input", "Its formula").set_value("(tp + tn) / n")
    frame = analyst.session.audit.frame
    assert f"{(frame.y == frame.s).mean():.3f}" in analyst.press("Add")
    assert f"{(frame.y != frame.s).mean():.3f}" in analyst.set("text_input", "Formula", "(fp+fn)/n")
    assert "Still in force: (fp+fn)/n" in analyst.set("text_input", "Formula", "fp +")
    analyst.press("Remove")
    assert not analyst.session.plan.formulas and "Right" not in analyst.session.plan.metrics
