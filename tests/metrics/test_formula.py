"""Typed metrics: the same numbers as built-in ones, and a clear refusal of all else."""

import math
import pickle
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from helpers import CONFIGS, audit, cohort, from_counts, measure
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as sk

from auditor.metrics import Formula
from auditor.metrics.catalogue import explanation, named_formula

pytestmark = pytest.mark.filterwarnings("ignore::auditor.text.AuditWarning")
NUMBERS = ["estimate", "lower", "upper"]
MCC = "(tp*tn - fp*fn) / sqrt((tp+fp) * (tp+fn) * (tn+fp) * (tn+fn))"


@pytest.mark.parametrize(
    ("expression", "oracle"),
    [
        ("(tp + tn) / n", sk.accuracy_score),
        ("= TP ÷ (TP + FP + FN)", sk.jaccard_score),
        ("1 − (fp + fn) × n^-1", sk.accuracy_score),
        (MCC, sk.matthews_corrcoef),
        (
            "tp / max(tp + fn, tp + fp, 1e-3)",
            lambda *a: min(sk.recall_score(*a), sk.precision_score(*a)),
        ),
        ("log(abs(-tp / (tp + fn)))", lambda *a: math.log(sk.recall_score(*a))),
    ],
)
def test_estimates_match_scikit_learn(expression, oracle):
    frame = cohort()
    measured = measure(frame, Formula("mine", expression), n_bootstraps=None).estimate
    for level, rows in frame.groupby("g"):
        assert measured[level, "mine"] == pytest.approx(oracle(rows.y, (rows.s >= 0.3) * 1))


@pytest.mark.parametrize("config", CONFIGS)
def test_intervals_comparisons_and_verdicts_are_those_of_the_built_in(config):
    auditor = audit(cohort(), "mcc", mine := Formula("mine", MCC, direction="higher"))
    options = {"n_bootstraps": 200, "inference": config}
    for result in (
        auditor.evaluate_metrics("s", **options),
        auditor.compare_groups("s", "g", "a", **options),
        auditor.compare_scores("r", "s", **options),
        auditor.find_gaps("s", metrics=["mcc", mine], **options),
    ):
        rows = result.to_numeric_dataframe()
        typed, built_in = (rows[rows.metric == name][NUMBERS] for name in ("mine", "mcc"))
        assert typed.lower.notna().any()
        np.testing.assert_allclose(typed, built_in, atol=1e-9)


@pytest.mark.parametrize(
    "expression", ["tp / fn", "1 / (1 + tp / fn)", "(tp / fn) ^ 0", "min(1, tp / fn)"]
)
def test_division_by_zero_has_no_value(expression):
    measured = measure(from_counts(a=(5, 0, 2, 9), b=(5, 3, 2, 9)), Formula("f", expression))
    assert (
        measured.loc[("a", "f"), NUMBERS].isna().all()
        and "division by zero" in measured.note["a", "f"]
    )
    assert math.isfinite(measured.estimate["b", "f"])


def test_a_total_is_measured_but_never_calls_a_level_worse_for_its_size():
    total, rate = (
        Formula("total", "5*fn + fp", "lower"),
        Formula("rate", "(5*fn + fp) / n", "lower"),
    )
    auditor = audit(from_counts(a=(30, 10, 20, 40), b=(300, 100, 200, 400)), total, rate)
    measured = auditor.evaluate_metrics("s").to_numeric_dataframe().set_index(["level", "metric"])
    for level, size in (("a", 100), ("b", 1000)):
        count, share = (
            measured.loc[(level, name), NUMBERS].astype(float) for name in ("total", "rate")
        )
        np.testing.assert_allclose(count, size * share)
    assert "size of the group" in measured.note["a", "total"] and not measured.note["a", "rate"]
    assert (total.direction, rate.direction) == ("none", "lower")
    assert "size of the group" in explanation(total) and "size" not in explanation(rate)
    with pytest.raises(ValueError, match="cannot show that a level is worse"):
        auditor.find_gaps("s", metrics=[total])


@pytest.mark.parametrize(
    ("expression", "depends_on_size"),
    [
        *(
            (expression, True)
            for expression in ("n", "tp - fp", "tp / sqrt(n)", "log(tp)", "1 / n", "tp * tn / n")
        ),
        *(
            (expression, False)
            for expression in ("(tp + 2) / (n + 4)", "(tp - fp) / n", "tp * tn / (fp * fn)")
        ),
    ],
)
def test_which_formulas_follow_size(expression, depends_on_size):
    assert Formula("f", expression).depends_on_size == depends_on_size


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("", "empty"),
        (None, "must be text"),
        ("9**9**9", "too large"),
        ("tp / n + 1 / 9^9^9", "too large"),
        ("tp ** 9 ** 9", "too large"),
        ("tp * " + "9" * 400, "too large"),
        ("tp / 0", "divides by zero"),
        ("1 + 2", "uses none of tp"),
        ("tp+" * 5000 + "tp", "limit is 500"),
        ("(" * 240 + "tp" + ")" * 240, "nested"),
        ("-" * 490 + "tp", "nested"),
        ("tp**" * 120 + "tp", "nested"),
        ("(tp + tn / n", "brackets"),
        ("2tp / n", r"write 2 \* tp"),
        ("tp +", "cannot be read"),
        ("tp / total", "'total' is not understood"),
        ("0,5 * tp", "not understood"),
        ("tp // n", "not understood"),
        ("tp.real", "not understood"),
        ("exit(tp)", "not understood"),
        ("tp if fp else n", "not understood"),
        ("sqrt(tp, fp)", "takes one value"),
        ("max(tp)", "takes two values"),
        ("tp > 3", "holds '>'"),
        ("len('tp')", "it holds"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_formula_says_what_is_wrong(expression, message):
    with pytest.raises(ValueError, match=f"Formula 'f' cannot be used: .*{message}"):
        Formula("f", expression)


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*"()+-*/^,. 0", "tp", "n", "9", "1e308", "max(", "log(", "not "])))
def test_any_text_is_a_metric_or_a_value_error(pieces):
    counts = pd.DataFrame({"tp": [1, 0], "fp": [0, 1], "fn": [0, 0], "tn": [0, 0]})
    with suppress(ValueError):
        assert not math.isinf(Formula("f", "".join(pieces)).data_call(counts))


def test_names_and_directions_are_checked():
    for arguments in ((" ", "tp / n"), ("x" * 61, "tp / n"), ("f", "tp / n", "up")):
        with pytest.raises(ValueError, match=r"name|direction"):
            Formula(*arguments)
    for name in ("AUROC", "f2", "Balanced accuracy"):
        with pytest.raises(ValueError, match="built-in"):
            named_formula(name, "tp / n")


def test_a_changed_expression_is_not_answered_from_the_cache():
    auditor, values = audit(from_counts(a=(1, 2, 3, 4))), []
    for expression in ("tp / n", "tn / n"):
        auditor.set_metrics([pickle.loads(pickle.dumps(Formula("f", expression)))])
        values.append(auditor.evaluate_metrics("s").to_numeric_dataframe().estimate[0])
    assert values == [0.1, 0.4]
