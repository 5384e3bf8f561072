"""From judged rows to what a reader sees: the order, the scorecard, and whether it works at all."""

import pandas as pd
import pytest
from helpers import from_counts

from auditor.findings import scorecard as summary
from auditor.findings.kinds import ERRORS, NEW_MODEL
from auditor.findings.result import headline
from tests.findings.test_judgement import CLEAR, findings
from tests.findings.test_text import WORDING, row

pytestmark = pytest.mark.filterwarnings("ignore::auditor.text.AuditWarning")


def judged(*rows):
    """Each row is a group such as `g = a`, a kind, a status, and any other values."""
    return pd.DataFrame(
        row(kind, group=group, feature=group[0], level=group[-1], status=status, parents=())
        | dict(*more)
        for group, kind, status, *more in rows
    )


def test_what_needs_no_outcome_comes_before_a_broken_model_and_noted_gaps_come_last():
    rows = judged(
        ("g = a", "false_alarms", "noted", {"people": 900}),
        ("g = b", "missed_more", "concern", {"people": 500}),
        ("g = c", "selected_less", "concern", {"people": 20}),
        ("all rows", "uninformative", "concern", {"people": 10}),
    )
    assert summary.shortlist(rows).group.tolist() == ["g = c", "all rows", "g = b", "g = a"]
    assert summary.shortlist(rows[:3]).group.tolist() == ["g = b", "g = c", "g = a"]


def test_faults_in_the_scores_come_before_the_effects_of_a_right_model():
    rows = judged(
        ("g = a", "missed_more", "concern", {"people": 900, "why": "base_rate"}),
        ("g = b", "ranked_worse", "concern", {"people": 90, "gravity": 1.5}),
        ("g = c", "under_scored", "concern", {"people": 9}),
    )
    assert summary.shortlist(rows).group.tolist() == ["g = c", "g = b", "g = a"]


def test_a_cell_has_the_worst_status_behind_it_wherever_that_is_listed():
    rows = judged(
        ("g = a", "missed_more", "concern"),
        ("h = x", "missed_more", "concern", {"explained_by": "g = a"}),
        ("k = u", "missed_more", "clear"),
        ("k = u", "false_alarms", "noted"),
        ("m = u", "missed_more", "unsettled"),
        ("m = u", "false_alarms", "noted"),
    )
    card = summary.scorecard(rows, "ghkm", set(), "help").set_index(["question", "feature"]).status
    assert card[ERRORS].tolist() == ["concern", "concern", "noted", "unsettled"]
    assert NEW_MODEL not in card


def test_a_kind_that_does_not_matter_counts_only_where_it_is_noted():
    rows = judged(
        ("g = a", "missed_more", "clear"),
        ("g = a", "false_alarms", "noted"),
        ("g = b", "missed_more", "clear"),
        ("g = b", "false_alarms", "unsettled"),
    )
    assert summary.group_statuses(rows, "help").status.tolist() == ["noted", "clear"]


def test_the_headline_counts_only_declared_groups_on_kinds_that_matter():
    rows = judged(
        ("g = a", "missed_more", "unsettled"),
        ("g = b", "missed_more", "clear"),
        ("g = b", "false_alarms", "unsettled"),
        ("g = a and h = x", "missed_more", "unsettled", {"is_declared": False}),
    )
    assert headline(rows[:0], rows, "unsettled", WORDING).endswith("for 1 of 2 groups.")


def works(counts):
    result = findings(from_counts(a=counts, b=counts))
    whys = result.table.why[result.table.kind == "uninformative"]
    return "".join(whys) or result.scorecard.status[0]


@pytest.mark.parametrize(
    ("counts", "verdict"),
    [
        ((300, 700, 700, 300), "reversed"),
        ((4800, 5200, 5200, 4800), "chance"),  # surely under a half, but hardly
        ((5700, 4300, 4300, 5700), "clear"),  # surely over a half, and by more than the tolerance
        ((5150, 4850, 4850, 5150), "weak"),
        ((68, 1089, 32, 8811), "clear"),  # an AUROC of 0.53, but six times the cases when flagged
        ((6, 4, 4, 6), "unsettled"),
        ((4, 0, 0, 50), "unsettled"),  # perfect, or reversed, but on eight cases
        ((0, 4, 50, 0), "unsettled"),
    ],
)
def test_whether_the_model_works(counts, verdict):
    assert works(counts) == verdict


def test_outcomes_of_one_decision_alone_say_nothing_of_whether_it_works():
    frame = CLEAR.assign(s=(CLEAR.s > 0.5) * 1).assign(y=lambda f: f.y.mask(f.s == 0))
    assert findings(frame, "opportunity").scorecard.status[0] == "not_applicable"


def new_model(**lost):
    """The old model misses a tenth of the cases. Each level has its cases, and more misses."""
    counts = {level: (n - n // 10, n // 10, n // 10, n) for level, (n, _) in lost.items()}
    frame = from_counts(**counts)
    is_lost = frame.groupby("g").cumcount() < frame.g.map(lambda level: lost[level][1])
    return frame.assign(r=frame.s.mask(is_lost, 0.1))


def losses(frame, **terms):
    result = findings(frame, judge_new_score=True, **terms)
    card = result.scorecard.set_index(["question", "feature"]).status[NEW_MODEL]
    return result.table.group[result.table.kind == "new_model_worse"].tolist(), card["g"]


@pytest.mark.parametrize(
    ("lost", "terms", "expected"),
    [
        ({"a": (2000, 60), "b": (2000, 0)}, {}, ([], "clear")),
        ({"a": (2000, 60), "b": (20_000, 0)}, {"ratio_tolerance": 1.2}, (["g = a"], "concern")),
        ({"a": (2000, 95), "b": (2000, 0)}, {}, ([], "unsettled")),
        ({"a": (2000, 100), "b": (2000, 0)}, {}, ([], "unsettled")),  # at the bound
        ({"a": (2000, 200), "b": (20_000, 0)}, {}, (["g = a"], "concern")),
        ({"a": (2000, 200), "b": (2000, 200)}, {}, (["all rows"], "concern")),
        ({"a": (1000, 400), "b": (5000, 500)}, {}, (["all rows", "g = a"], "concern")),
    ],
)
def test_a_new_models_loss_is_named_where_it_is_past_its_bound(lost, terms, expected):
    assert losses(new_model(**lost), **terms) == expected
