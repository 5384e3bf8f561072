"""One run, one verdict: every way out has the same findings, less what protects small groups."""

import io
import json
import re
from html import unescape

import numpy as np
import pandas as pd
import pytest
from attack import Attack
from click.testing import CliRunner
from helpers import from_counts
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from scipy.special import expit

from auditor import Audit, Plan, load_table
from auditor.api.workspace import Workspace
from auditor.cli import main
from auditor.disclosure import detail, pooling
from auditor.disclosure import section as disclosure
from auditor.disclosure.shared_audit import shareable
from auditor.findings.columns import WITHHELD, Detail
from auditor.findings.judge import Judgement
from auditor.findings.section import scorecard_table
from auditor.metrics import FNR
from auditor.monitoring.judge import Changes
from auditor.report import document
from auditor.report.contents import SECTIONS
from auditor.report.workbook import workbook

pytestmark = pytest.mark.filterwarnings("ignore::auditor.text.AuditWarning")
CELL = ["feature", "question", "status"]
ENTRY = ["rank", "feature", "kind", "status"]


@pytest.fixture(autouse=True)
def no_pictures(monkeypatch):
    monkeypatch.setattr(document, "image", lambda chart, kind: b"")


def audit_of(frame, features="g", **changes):
    plan = Plan(
        outcome={"column": "y"},
        scores=[{"column": "s", "threshold": {"value": 0.3}}],
        features=[{"column": name} for name in features],
        resamples=20,
    )
    return Workspace(load_table(frame.to_csv(index=False).encode()), plan.but(**changes))


def sheets_of(file):
    return pd.read_excel(io.BytesIO(file), None, engine="calamine")


def synthetic(seed, rows):
    """Uneven levels, some of them rare, and harms of several kinds in a level and in a cell."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            name: name + rng.choice(many, rows, p=rng.dirichlet([evenness] * many)).astype(str)
            for name, many, evenness in (("a", 4, 0.8), ("b", rng.integers(2, 4), 4))
        }
    )
    frame.loc[: rng.integers(-1, 9), rng.choice(["a", "b"])] += "9"
    logits, month = rng.normal(-0.5, 1.4, rows), rng.integers(1, 5, rows)
    harmed = [
        frame.a == "a0",
        (frame.a == "a1") & (frame.b == "b0"),
        (frame.b == "b1") & (month > 2),
    ]
    shift = sum(rng.choice([0, 0, -2, 1.5]) * rows_harmed.to_numpy() for rows_harmed in harmed)
    unscored = rng.random(rows) < rng.choice([0, 0, 0.4]) * np.where(frame.a == "a2", 1, 0.01)
    return frame.assign(
        y=(rng.random(rows) < expit(logits)) * 1,
        s=np.where(unscored, np.nan, expit(logits + shift)),
        r=expit(logits),
        u=np.where(unscored, "u1", "u0"),
        month=month,
        id=rng.integers(0, rows, rows),
    )


SETTINGS = st.fixed_dictionaries(
    {"flag_means": st.sampled_from(["help", "opportunity", "penalty"])},
    optional={
        "outcome": st.none(),
        "scores": st.just([{"column": "s"}]),
        "intersections": st.just([("a", "b")]),
        "depth": st.just(1),
        "adjust_for": st.just(["month"]),
        "period": st.just({"column": "month"}),
        "inference": st.just({"resampling": "cluster", "cluster": "id"}),
        "min_cell": st.sampled_from([0, 5, 30]),
    },
)
TABLES = st.builds(synthetic, st.integers(0, 10**6), st.sampled_from([500, 2500, 6000]))


def examples(number):
    return settings(
        max_examples=number,
        deadline=None,
        derandomize=True,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )


@pytest.mark.slow
@examples(6)
@given(frame=TABLES, changes=SETTINGS)
def test_every_way_out_has_one_verdict(frame, changes, tmp_path):
    plan = audit_of(frame, "ab", drop_incomplete=True, metrics=["n"], **changes).plan
    data, saved, report, book = (
        tmp_path / name for name in ("d.csv", "p.json", "r.html", "w.xlsx")
    )
    frame.to_csv(data, index=False)
    plan.save(saved)
    found = Audit(load_table(data), plan).findings()
    entries, card = found.table[ENTRY].to_numpy().tolist(), found.scorecard.to_numpy().tolist()

    options = ["--format", "json", "--fail-on-gap", "--report", report, "--workbook", book]
    run = CliRunner().invoke(main, list(map(str, ["run", data, "--plan", saved, *options])))
    assert (run.exit_code == 1) == (found.status == "concern") and run.stdout, run.output
    printed = json.loads(run.stdout)
    assert (printed["status"], printed["headline"]) == (found.status, found.headline)
    assert [[row[name] for name in ENTRY] for row in printed["findings"]] == entries
    assert [list(row.values()) for row in printed["scorecard"]] == card
    assert f"Status: {found.status}. {found.headline}" in " ".join(run.stderr.split())
    lines = re.findall(r"^(?:(\d+)\.)? +\[(\w+)\]", run.stderr, re.M)
    numbers = found.table["rank"].astype(str).mask(found.table["rank"].duplicated(), "")
    assert lines == list(zip(numbers, found.table.status, strict=True))

    sheets = sheets_of(book.read_bytes())
    about, listed = dict(sheets["About"].to_numpy()), sheets["Findings"]
    assert about["Status"] == found.status and sheets["Scorecard"][CELL].equals(
        found.scorecard[CELL]
    )
    assert listed[ENTRY].to_numpy().tolist() == entries
    is_whole = ~listed.get("is_withheld", pd.Series(False, listed.index)).astype(bool)
    assert listed.estimate[is_whole].tolist() == pytest.approx(
        found.table.estimate[is_whole].tolist(), abs=5e-4, nan_ok=True
    )
    assert listed.sentence[~is_whole].astype(str).str.contains("withheld").all()
    if is_whole.all() and found.status == "concern":
        assert about["Headline"] == found.headline
    assert all(v.startswith("It needs") for k, v in about.items() if str(k).startswith("Left out"))

    page = report.read_text("utf-8")
    assert f'<span class="status">{found.status}</span>' in page
    shown = sheets["Scorecard"].fillna({"answer": ""})
    assert scorecard_table(shown, with_answers=True) in page
    assert (shown.answer.eq(found.scorecard.answer) | shown.answer.str.contains("withheld")).all()
    assert not re.search(r"Not in this report: [^.]*\. (?!It needs)|\bnan\b|&lt;NA", page)
    page = unescape(page[page.index('<h2 id="findings">') :])
    page = re.sub("<span class='sa-interval'>|</span>", "", page)
    for sentence in listed.sentence:  # each after the one before
        page = page[page.index(sentence) :]


def recovered(frame, features, **changes):
    """By a reader who has every count of the tables, and all that the findings print."""
    shared = shareable(audit_of(frame, features, drop_incomplete=True, **changes))
    unscored = {"u": ["u0"]} if "u" in frame else {}
    attack = Attack(frame.fillna({"a": "(Missing)"}), [*features, *unscored], audited=unscored)
    attack.pools = {(pool.feature, pool.level): pool.members for pool in shared.pools}
    for grouping in shared.study.groupings:
        counts = pd.DataFrame(shared.cohort.counts(grouping))
        attack.read_rows(counts.assign(feature=grouping.name, level=grouping.levels))
    if unscored and not shared.uncounted:
        attack.learn("n", (frame.u == "u1").sum(), u=["u1"])
    attack.read_rows(disclosure.listed_groups(shared))
    attack.read_findings(shared.findings().table)
    return attack.recovered()


@pytest.mark.slow
@examples(8)
@given(frame=TABLES, use=st.sampled_from(["help", "opportunity", "penalty"]))
def test_no_small_count_follows_from_the_findings(frame, use):
    assert not recovered(frame, "ab", flag_means=use)


def lettered(**groups):
    return from_counts(**groups).rename(columns={"g": "a"})


GOOD, BAD, TINY = (800, 200, 300, 1700), (200, 300, 50, 950), (1, 1, 1, 1)


def unscored(**numbers):
    """Each level has `GOOD` scores, and so many cases and non-cases with none."""
    lacking = lettered(**{name: (cases, 0, 0, others) for name, (cases, others) in numbers.items()})
    scored = lettered(**dict.fromkeys(numbers, GOOD))
    return pd.concat([scored.assign(u="u0"), lacking.assign(s=np.nan, u="u1")], ignore_index=True)


@pytest.mark.parametrize(
    ("frame", "changes"),
    [
        (lettered(a0=GOOD, a1=BAD, a2=TINY), {"flag_means": "opportunity"}),
        (lettered(a0=GOOD, a1=GOOD, a2=(0, 10, 1, 9)), {}),
        (
            lettered(a0=GOOD, a1=BAD, x=TINY).replace({"a": {"x": None}}),
            {"inference": {"missing": "exclude"}},
        ),
        (unscored(a0=(1, 2), a1=(300, 600)), {}),
        (unscored(a0=(20, 20), a1=(4, 600)), {}),
    ],
    ids=["benchmark", "own", "the rest", "few have no score", "few of those are cases"],
)
def test_the_findings_in_full_would_give_a_small_count_away(frame, changes, monkeypatch):
    assert not recovered(frame, "a", **changes)
    everything = detail.Permissions(Detail.EXACT, names_reference=True)
    monkeypatch.setattr(detail.DetailCheck, "_permissions", lambda check, row: everything)
    assert recovered(frame, "a", **changes)


@pytest.mark.parametrize(("blank", "is_given"), [(3, False), (0, True)])
def test_who_has_no_score_does_not_count_a_few_who_are_left_out_otherwise(blank, is_given):
    frame = unscored(a0=(20, 20), a1=(300, 600))
    frame["r"] = np.where((frame.a == "a1") & (frame.index < 3000 + blank), np.nan, 0.5)
    scores = [{"column": name, "threshold": {"value": 0.3}} for name in "sr"]
    audit = audit_of(frame, "a", drop_incomplete=True, scores=scores)
    first = shareable(audit).findings().table.iloc[0]
    assert first.kind == "unscored" and re.search(
        r"23% of .* no score|no score \(23%", first.sentence
    )
    assert pd.notna(first.n) == pd.notna(first.estimate) == is_given


def test_a_mean_over_pooled_levels_has_no_digits_that_would_tell_them_apart():
    audit = audit_of(from_counts(F=BAD, M=GOOD, Unknown=(2, 1, 1, 3)))
    shared = shareable(audit)
    exact, row = (
        version.findings().table.query("kind == 'ranked_worse'") for version in (audit, shared)
    )
    assert row.sentence.item() == exact.sentence.item()
    assert row.reference_estimate.item() == round(exact.reference_estimate.item(), 3)
    assert row.reference_estimate.item() != exact.reference_estimate.item()
    now = shared.options().table.query("kind == 'ranked_worse' and option == 'now'")
    assert now.reference_estimate.item() == row.reference_estimate.item()


def hired(**groups):
    """Each race's favoured and others."""
    return from_counts(**{name: (0, 0, *both) for name, both in groups.items()})


@pytest.mark.parametrize("spare", [{}, {"Other": (70, 30)}], ids=["benchmark pooled", "spared"])
def test_two_small_races_are_pooled_and_the_headline_is_the_screens(spare):
    frame = hired(White=(1975, 525), Black=(1520, 2180), Asian=(4, 2), Native=(2, 1), **spare)
    frame["age"] = np.where(frame.index % np.where(frame.s > 0.5, 4, 3) == 0, "young", "old")
    audit = audit_of(frame, ["g", "age"], outcome=None, flag_means="opportunity")
    found, shared = audit.findings(), shareable(audit)
    for headline in (found.headline, shared.findings().headline):
        assert re.search("whose g is Black.* 79% for people whose g is White.* 0.52", headline)
    assert (shared.findings().headline == found.headline) == bool(spare)
    assert ("1,520" in shared.findings().headline) == bool(spare)
    assert shared.findings().table.sentence[0] in unescape(document.render(audit))
    first = shared.findings().table.iloc[0]
    assert (first.n, first.is_withheld) == (3700, not spare)
    assert (shared.pools[0].members[-1] == "White") == (not spare)
    problem = SECTIONS["findings"].problems(shared)[0]
    assert problem.group == "People whose g is Black"
    assert [bar.text for bar in problem.bars] == ["41%", "79%"]
    assert ("about" in problem.harm) == ("interval" in problem.certainty) == bool(spare)


@pytest.mark.parametrize(("white", "is_told"), [((1975, 525), True), ((71, 19), False)])
def test_rounded_rates_are_given_only_where_they_hide_who_shares_the_pool(white, is_told):
    frame = hired(White=white, Black=(1520, 2180), Asian=(2, 1))
    audit = audit_of(frame, outcome=None, flag_means="opportunity")
    first = shareable(audit).findings().table.iloc[0]

    def printed(favoured, people):
        return round(favoured / people, 2), round(1520 / 3700 / (favoured / people), 2)

    favoured, people = white[0] + 2, sum(white) + 3  # the pool's, which the tables give
    possible = {
        n
        for n in range(1, 11)
        for some in range(n + 1)
        if printed(favoured - some, people - n) == printed(white[0], sum(white))
    }
    assert first.group == "g = Black" and np.isnan(first.estimate) and np.isnan(first.gravity)
    assert ("impact ratio of 0.52" in first.sentence) == is_told == (len(possible) == 10)
    assert (first.reference_estimate == 0.79) == is_told


def test_a_rounded_rate_has_no_more_digits_than_the_complement_that_is_told():
    frame = hired(White=(500, 2000), Black=(3540, 160), Asian=(2, 1))
    first = shareable(audit_of(frame, outcome=None, flag_means="penalty")).findings().table.iloc[0]
    assert first.sentence.startswith("96% of people whose g is Black were flagged")
    assert first.level_estimate == 0.04


def test_a_large_level_keeps_its_finding_and_its_mark_where_it_must_be_pooled():
    audit = audit_of(from_counts(F=BAD, M=GOOD, Unknown=TINY))
    found, shared = audit.findings().table, shareable(audit)
    table = shared.findings().table
    assert set(found.level) == {"F", "M"} and table.group.equals(found.group)
    (pool,) = shared.pools
    (large,) = set(pool.members) - {"Unknown"}
    assert (
        table.n[table.level == large].isna().all() and table.n[table.level != large].notna().all()
    )
    exact, marks = (version.sides([FNR()]).set_index("level").side for version in (audit, shared))
    assert marks[pool.level] == exact[large] != ""


def test_a_concern_in_a_small_group_keeps_its_place_and_loses_its_name():
    frame = from_counts(a=(900, 20, 300, 3000), b=(950, 20, 300, 3000), rare=(0, 10, 1, 9))
    audit = audit_of(frame.assign(ward=frame.index % 2), adjust_for=["ward"])
    exact, shared = audit.findings(), shareable(audit)
    found = shared.findings()
    assert set(exact.table.level) == {"rare"} and set(found.table.level) == {WITHHELD}
    assert found.table[ENTRY].equals(exact.table[ENTRY])
    assert found.scorecard[CELL].equals(exact.scorecard[CELL])
    assert "rare: " in exact.scorecard.to_csv() and "rare" not in found.scorecard.to_csv()
    (problem,) = SECTIONS["findings"].problems(shared)
    assert not re.search(r"rare|\d", " ".join(problem[:5])) and not problem.bars
    assert found.table.select_dtypes("number").drop(columns="rank").isna().all(axis=None)
    assert found.headline.startswith("There is a concern for people in a withheld group of g")
    assert shared.options().table.empty and len(shared.options().summary) == len(exact.table)
    page = unescape(document.render(audit))
    assert found.table.sentence[0] in page and "no concern to close" not in page
    assert not re.search("g = rare|g is rare|rare: ", page)
    assert "Pooled figures may not show the concern in g" in page
    assert "Figures are withheld" in page[: page.index("</section>")]
    assert "figures are withheld for finding 1" in page


@pytest.mark.parametrize(("missed", "status"), [(27, "unsettled"), (28, "concern")])
def test_hidden_cells_change_no_status(missed, status):
    """One cell's gap is at the edge of the correction, which counts the hidden cells' tests too."""
    cells = {f"{a}{b}": (45, 15, 20, 100) for a in "abc" for b in "xy"}
    cells |= {f"{a}{b}": (8, 2, 2, 8) for a in "defghijklmnop" for b in "xy"}
    frame = from_counts(**cells | {"ax": (60 - missed, missed, 20, 100)})
    # With no ID, so many rows in twos would be taken for copies, and count half.
    frame = frame.assign(g=frame.g.str[0], h=frame.g.str[1], id=frame.index)
    audit = audit_of(frame, "gh", flag_means="help", intersections=[("g", "h")])
    found, shared = audit.findings(), shareable(audit)
    assert shared.hidden_cells and not shared.pools
    assert shared.findings().status == found.status == status
    assert shared.findings().scorecard[CELL].equals(found.scorecard[CELL])
    assert f'<span class="status">{status}</span>' in document.render(audit)


@pytest.mark.slow
def test_nothing_is_judged_twice_and_only_printed_cells_are_hidden(monkeypatch):
    frame = synthetic(1, 3000).drop(columns="s").rename(columns={"r": "s"})
    frame = frame.assign(c=frame.id % 7, d=frame.id % 5)
    frame.loc[(frame.c == 0) & (frame.d == 0), "s"] /= 30
    audit = audit_of(frame, "abcd", period={"column": "month"})
    pairs = {name for name in audit.findings().table.feature if " × " in name}
    hidden, to_hide = [], pooling.to_hide
    monkeypatch.setattr(pooling, "to_hide", lambda *args: hidden.append(1) or to_hide(*args))
    for question in (Judgement, Changes):
        monkeypatch.setattr(question, "answer", lambda *_: pytest.fail("judged again"))
    document.render(audit)
    workbook(audit)
    assert pairs == {"c × d"} and len(hidden) <= 1 + 5  # and all rows and each feature, by period


def test_changes_over_time_are_the_analysts_own():
    before, after = (from_counts(F=GOOD, M=men, Unknown=TINY) for men in (GOOD, BAD))
    frame = pd.concat([before.assign(month=1), before.assign(month=2), after.assign(month=3)])
    frame = pd.concat([frame, from_counts(F=TINY).assign(month=4)])
    audit = audit_of(frame, period={"column": "month"})
    exact, shared = audit.changes, shareable(audit)
    assert shared.pools and len(shared.changes.periods) < len(exact.periods)
    assert (shared.changes.status, shared.changes.headline) == ("worse", exact.headline)
    listed, keys = sheets_of(workbook(audit))["Changes"], ["rank", "feature", "kind", "is_worse"]
    assert listed[keys].to_numpy().tolist() == exact.changes[keys].to_numpy().tolist()
    assert listed.is_withheld.any() and listed.estimate[listed.is_withheld].isna().all()
    assert '<h2 id="over_time">' in document.render(audit)


def test_a_report_with_no_figures_still_has_the_scorecard_and_the_findings():
    frame = hired(a=(300, 100), b=(100, 300))
    frame.loc[:2, "y"] = 1
    audit = audit_of(frame, flag_means="opportunity")
    page = document.render(audit)
    assert scorecard_table(audit.findings().scorecard) in page
    assert "less often</td>" in page and not re.search(
        "g = b|g is b|b: |25%", page.split("<body>")[1]
    )
