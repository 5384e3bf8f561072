"""The cache never gives a wrong answer, and memory has a bound."""

import dataclasses
import gc
import tracemalloc
import weakref

import numpy as np
import pandas as pd
import pytest
from helpers import CLUSTERED, audit, cohort

from auditor import Audit, Plan, Rule, load_table
from auditor.api.workspace import Workspace
from auditor.core.cache import Cache, KeyedByIdentity, cached, size_of
from auditor.core.data.cohort import Cohort
from auditor.core.inference import resampler
from auditor.disclosure.shared_audit import shareable
from auditor.evaluation.performance import Performance
from auditor.findings import by_group
from auditor.findings.judge import Judgement
from auditor.metrics import ExpectedCost
from auditor.metrics.catalogue import built_ins

pytestmark = pytest.mark.filterwarnings("ignore::auditor.text.AuditWarning")
PLAN = Plan(
    outcome={"column": "y"},
    scores=[{"column": name, "threshold": {"value": 0.3}} for name in "sr"],
    features=[{"column": "g"}],
    resamples=50,
)


def planned(plan=PLAN, custom=()):
    return Audit(load_table(cohort().to_csv(index=False).encode()), plan, custom)


def overall(result):
    return result.to_numeric_dataframe().estimate[0]


def test_a_metrics_own_settings_are_part_of_the_question():
    frame, audited = cohort(), planned()
    alarms, misses = ((frame.s >= 0.3) & (frame.y == 0)).mean(), ((frame.s < 0.3) & frame.y).mean()
    cost = ExpectedCost(1, 1)
    assert overall(audited.metrics([cost])) == pytest.approx(alarms + misses)
    assert overall(audited.metrics([ExpectedCost(1, 9)])) == pytest.approx(alarms + 9 * misses)
    cost.false_negative_cost = 4.0
    assert overall(audited.metrics([cost])) == pytest.approx(alarms + 4 * misses)


def test_a_custom_metric_may_read_anything():
    outside = {"value": 1.0}

    class Reader:
        name, label, inputs, ci_eligible = "reader", "Reader", ["_truth"], False

        def data_call(self, data):
            return outside["value"]

    audited, metric = planned(), Reader()
    assert overall(audited.metrics([metric])) == 1
    outside["value"] = 2.0
    assert overall(audited.metrics([metric])) == 2


FRAMES = {
    "bins": lambda audit: audit.calibration().bins,
    "curve": lambda audit: audit.calibration().curve,
    "benefit": lambda audit: audit.decision_curve(),
    "labelled": lambda audit: audit.metrics().labelled,
    "scorecard": lambda audit: audit.findings().scorecard,
    "tuned": lambda audit: audit.auditor.tune_threshold("s", Rule()),
}


@pytest.mark.parametrize("get", FRAMES.values(), ids=FRAMES)
def test_a_caller_cannot_change_what_the_next_one_gets(get):
    audited = planned()
    first = get(audited)
    kept = first.copy()
    first.iloc[:, 0] = "spoilt"
    del first[first.columns[-1]]
    audited.metrics().metadata["plan"]["features"].clear()
    assert get(audited).equals(kept) and audited.metrics().metadata["plan"]["features"]


class Owner(KeyedByIdentity):
    def __init__(self, cache):
        self.cache, self.calls = cache, 0

    @cached
    def block(self, key):
        self.calls += 1
        return {"view": np.zeros(10_000)[:1], "table": pd.DataFrame({"text": ["x" * 20_000]})}


def test_the_cap_counts_views_text_and_nested_values():
    owner = Owner(Cache(500_000))
    assert size_of(owner.block(0)) > 100_000
    for key in (1, 1.0, True, "1", 1):
        owner.block(key)
    assert owner.calls == 5 and 400_000 < owner.cache.nbytes <= 500_000
    owner.block(0)
    assert owner.calls == 6


def test_a_key_keeps_nothing_alive_and_what_nobody_can_ask_for_goes():
    owner, passing = Owner(Cache(1_000_000)), KeyedByIdentity()
    owner.block(passing)
    gone, passing = weakref.ref(passing), None
    gc.collect()
    owner.block(0)
    assert gone() is None and owner.cache.nbytes < 150_000


ANALYSES = {
    "metrics": lambda a, **k: a.evaluate_metrics("s", **k).to_numeric_dataframe(),
    "errors": lambda a, **k: a.evaluate_errors("s", **k).to_numeric_dataframe(),
    "bins": lambda a, **k: a.evaluate_calibration("s", **k).bins,
    "benefit": lambda a, **k: a.decision_curve("s", [0.2, 0.4], feature="g", **k),
    "groups": lambda a, **k: a.compare_groups("s", "g", "e", **k).to_numeric_dataframe(),
    "fairness": lambda a, **k: a.evaluate_fairness("s", "g", "e", **k).to_numeric_dataframe(),
    "models": lambda a, **k: a.compare_scores("s", "r", **k).to_numeric_dataframe(),
    "gaps": lambda a, **k: a.find_gaps("s", metrics=["mcc"], **k).to_numeric_dataframe(),
}


@pytest.mark.parametrize("config", [None, CLUSTERED], ids=["iid", "clustered"])
@pytest.mark.parametrize("analyse", ANALYSES.values(), ids=ANALYSES)
def test_a_few_levels_at_a_time_give_the_same_numbers(analyse, config, monkeypatch):
    def run():
        auditor = audit(cohort(300, levels="abcdefg"), *built_ins(), by="g")
        return analyse(auditor, n_bootstraps=60, inference=config)

    whole = run()
    monkeypatch.setattr(resampler, "BLOCK_DRAWS", 200)
    pd.testing.assert_frame_equal(run(), whole, rtol=1e-6)


@pytest.mark.slow
def test_memory_does_not_follow_levels_times_resamples():
    auditor = audit(cohort(3000).assign(g=np.arange(3000) % 1000), "f1", by="g")
    tracemalloc.start()
    auditor.evaluate_metrics("s", n_bootstraps=4000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000 * 4000 * 8  # less than one array of draws


def test_what_cannot_fit_is_refused_before_it_starts(monkeypatch):
    monkeypatch.setattr(resampler.Resampler, "cells", None)
    auditor = audit(cohort(2000).assign(g=np.arange(2000)), "f1")
    for analyse in (auditor.evaluate_metrics, auditor.evaluate_errors):
        with pytest.raises(ValueError, match="Use at most 25,000"):
            analyse("s", n_bootstraps=50_000)
    with pytest.raises(ValueError, match="Use at most 2,000"):
        auditor.decision_curve("s", np.arange(1000) / 1000, n_bootstraps=10_000)
    wide = cohort(50).join(pd.DataFrame({f"f{i}": np.arange(50) % 2 for i in range(101)}))
    with pytest.raises(ValueError, match="too many pairs"):
        audit(wide, by=wide.columns[6:]).findings("s")


@pytest.mark.parametrize(("rare", "asked_again"), [(0, 0), (3, 1)])
def test_a_shared_audit_measures_again_only_if_a_level_is_pooled(rare, asked_again, monkeypatch):
    frame = cohort(3000)
    frame.loc[frame.index[:rare], "g"] = "rare"
    plan = Plan(outcome={"column": "y"}, scores=[{"column": "s"}], features=[{"column": "g"}])
    audit = Workspace(load_table(frame.to_csv().encode()), plan.but(metrics=["auroc"]))
    audit.metrics()
    asked, answer = [], Performance.answer
    monkeypatch.setattr(Performance, "answer", lambda *args: asked.append(1) or answer(*args))
    assert shareable(audit).metrics().to_numeric_dataframe()["n"].min() > 10
    assert len(asked) == asked_again


@pytest.mark.parametrize("wrapped", [lambda table: table, lambda table: ("headline", table)])
def test_large_arrays_do_not_push_out_finished_answers(wrapped):
    cache, made = Cache(100_000, for_tables=20_000), []

    def answer():
        made.append(1)
        return wrapped(pd.DataFrame({"estimate": [0.5]}))

    for size in range(5000, 5010):
        cache.call(answer)
        for copy in range(3):
            cache.call(np.zeros, size + 10 * copy)
    assert made == [1] and cache.nbytes <= 120_000


class Costed:
    name, label, inputs, ci_eligible = "costed", "Costed", ["_truth"], False

    def __init__(self, costs):
        self.costs, self.itself = costs, self

    def data_call(self, data):
        return np.asarray(self.costs).sum()


@pytest.mark.parametrize(
    "kind", [Costed, dataclasses.make_dataclass("D", ["costs"], bases=(Costed,))]
)
@pytest.mark.parametrize("holder", [pd.DataFrame, pd.Series, np.array])
def test_every_cell_that_a_metric_holds_is_part_of_the_question(kind, holder):
    costs = np.zeros(5000)
    metric = kind(holder(costs))
    audited = planned(PLAN.but(metrics=["costed"]), [metric])
    assert overall(audited.metrics()) == 0
    costs[2500] = 7
    metric.costs = holder(costs)
    assert overall(audited.metrics()) == 7


def test_an_entry_does_not_count_the_cache_that_holds_it():
    whole = Cohort(cohort().assign(n=3), None, count="n")
    spread, _ = whole.apart([np.full(600, 1), np.full(600, 2)])
    before = size_of(spread)
    whole.cache.call(np.zeros, 1_000_000)
    assert size_of(spread) == before < 300_000


@pytest.mark.parametrize(
    "accepted", [[], [{"group": "g = a", "kind": "missed_more", "reason": "x"}]]
)
def test_findings_too_large_for_the_cache_are_judged_once(accepted, monkeypatch):
    monkeypatch.setattr(Cache, "call", lambda _, function, *arguments: function(*arguments))
    answer, asked = Judgement.answer, []
    monkeypatch.setattr(Judgement, "answer", lambda *given: asked.append(1) or answer(*given))
    audit = Workspace.of(planned(PLAN.but(scores=PLAN.scores[:1], accepted=accepted)))
    assert shareable(audit).findings().status == audit.findings().status
    assert list(by_group.forest(audit)) and len(audit.sides(audit.named(["sensitivity"])))
    assert asked == [1]
