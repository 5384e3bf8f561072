"""The Data page explains its suggestion, and has controls for what the suggestion can set."""

import pytest
from exports import People, layouts

from app import PAGES
from tests.suggest.test_values import STACKS, measured, right

pytestmark = pytest.mark.filterwarnings("ignore::auditor.text.AuditWarning")
P = People()


@pytest.fixture
def user(request):
    return request.getfixturevalue("visitor")


def test_reasons_are_shown_and_the_positive_class_picks_the_column(user):
    frame = P.table(layouts(P)["tidymodels"][0])
    text = user.upload(frame)
    assert "sum to 1" in text and "Which value of 'cell' is positive?" in text
    for value in ("PS", "WS"):
        text = user.set("selectbox", "Positive value", value)
        score = user.session.plan.score
        assert (score.column, score.threshold.value) == (f".pred_{value}", 0.5)
    assert "the score is '.pred_WS'" in text and "is positive?" not in text
    assert measured(frame, user.session.plan) == right(P)
    assert "What does being flagged do" in text
    question = "What does being flagged do to a person?"
    assert "Open questions" not in user.set("radio", question, "help")
    assert "Why these columns" not in user.press("Confirm columns")


def test_a_confidence_can_be_taken_off_and_declared_again(user):
    frame = P.table(layouts(P)["pycaret 3"][0])
    assert "is read as the confidence in 'prediction_label'" in user.upload(frame)
    text = user.set("selectbox", "kind of prediction_score", "numbers")
    assert "looks like the confidence in that label" in text
    user.set("selectbox", "kind of prediction_score", "confidence")
    assert measured(frame, user.session.plan) == right(P)


def test_stacked_models_can_be_pooled_set_apart_and_swapped(user):
    frame, names = STACKS["shuffled"], "Column that names the model"
    assert "600 rows read, 300 used" in user.upload(frame)
    assert "Pooled, each person" in user.set("selectbox", names, "")
    user.set("selectbox", names, "algorithm")
    assert measured(frame, user.session.plan) == right(P)
    user.set("selectbox", "Model to audit", "b")
    assert measured(frame, user.session.plan) == right(P, P.rival)
    assert "not the same cases" in user.set("multiselect", "IDs that match their rows", [])
    user.set("multiselect", "IDs that match their rows", ["entity_id"])
    user.press("Confirm columns")
    user.session.adopt(user.session.plan.with_threshold(value=0.5).but(resamples=50))
    for page in PAGES:
        assert "sa-note error" not in user.visit(page)
    assert "score (algorithm = a)" in user.visit("models")


def test_carried_settings_do_not_hide_a_new_outcome_or_claim_reasons(user):
    frame = P.table({"y": P.y, "score": P.risk, "race": P.row % 3})
    user.upload(frame[["score", "sex"]])
    user.set("radio", "What does being flagged do to a person?", "help")
    text = user.upload(frame)
    assert "'y' looks like the outcome" in text and "Taken as protected" not in text
    assert "Protected groups: 'race', 'sex'" in text
    assert "looks like the outcome" not in user.press("Use it as the outcome")
    user.press("Confirm columns")
    kept = user.session.plan
    assert "Taken as protected groups: 'sex', 'race'" in user.press("Suggest the columns afresh")
    user.press("Undo")
    assert user.session.plan == kept and kept.outcome.column == "y" and user.session.confirmed


def test_no_doubt_cites_an_option_of_the_command(user):
    frame = STACKS["IDs"].assign(n=lambda f: f.index % 5 + 1, ipw=lambda f: f.score + 1)
    user.upload(frame)
    text = user.set("selectbox", "Column that names the model", "")
    assert all(words in text for words in ("Pooled", "count column", "weight column"))
    assert "(--" not in text.replace("var(--", "")
