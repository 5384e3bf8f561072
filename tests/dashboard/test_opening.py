"""Settings on other files than their own: in a plan, on the command line, and in a session."""

import io
from dataclasses import replace
from itertools import combinations

import pandas as pd
import pytest
from click.testing import CliRunner
from helpers import cohort

from auditor import Audit, Plan, Rule, load_table
from auditor.cli import main
from auditor.core.plan_edits import with_columns_back, without_columns
from auditor.dashboard.state import threshold_edits
from auditor.dashboard.state.opening import (
    match_column,
    open_file,
    open_plan,
    open_upload,
    plan_to_save,
    switch_to,
    unmatched_plan,
)
from auditor.dashboard.state.session import Session
from auditor.dashboard.state.sources import SAMPLES, Source
from auditor.dashboard.state.undo import MAX_STEPS
from auditor.evaluation.data_check import data_check
from auditor.files import ReadOptions
from auditor.suggest.features import suggested_feature

pytestmark = pytest.mark.filterwarnings("ignore::auditor.text.AuditWarning")
DATA = cohort().assign(age=lambda f: 20 + f.index % 60, part=lambda f: f.index % 2, use="yes")
PLAN = Plan(
    flag_means="help",
    outcome={"column": "y"},
    scores=[
        {"column": "r", "threshold": {"value": 0.4, "feature": "h", "levels": {"x": 0.5}}},
        {"column": "s", "threshold": {"value": 0.3, "feature": "g × h", "levels": {"a × x": 0.2}}},
    ],
    audited_score="s",
    features=[
        {"column": "g", "context": True},
        {"column": "h", "reference": "y"},
        {"column": "age", "bins": [40]},
    ],
    intersections=[["g", "h"]],
    filters=[{"column": "use", "keep": ["yes"]}],
    tune_on={"column": "part", "keep": ["0"]},
    inference={"resampling": "cluster", "cluster": "id"},
    resamples=20,
)
SIMPLE = Plan(outcome={"column": "y"}, scores=[{"column": "s"}], features=[{"column": "g"}])


def csv(frame):
    return frame.to_csv(index=False).encode()


def upload(session, frame=None, **sheets):
    file = io.BytesIO()
    if sheets:
        with pd.ExcelWriter(file) as writer:
            for name, sheet in sheets.items():
                sheet.to_excel(writer, sheet_name=name, index=False)
    open_file(session, Source("mine", file.getvalue() or csv(frame)))


def working(plan=PLAN, frame=DATA):
    session = Session()
    upload(session, frame)
    open_plan(session, plan.to_json().encode())
    return session


def settings_of(session):
    return session.plan.but(expected_levels={})


def checks(session):
    return " ".join(map(str, data_check(session.audit)))


@pytest.mark.parametrize("size", [1, 2, 3])
def test_whatever_columns_go_their_settings_come_back(size):
    for gone in combinations(PLAN.columns[1:], size):
        cut = without_columns(PLAN, list(gone))
        assert set(gone).isdisjoint(cut.columns) and cut.absent_columns == gone
        assert with_columns_back(cut.but(tolerance=0.1), PLAN) == PLAN.but(tolerance=0.1)


def test_settings_wait_through_several_files_and_edits():
    session = working()
    upload(session, DATA.drop(columns=["h", "use"]))
    session.change(tolerance=0.1)
    upload(session, DATA.drop(columns=["h", "age"]))
    assert "no column 'h', 'age'" in checks(session) or "no column 'age', 'h'" in checks(session)
    upload(session, DATA.drop(columns="y"))
    session.confirm()
    session.open_sample(list(SAMPLES)[1])
    upload(session, DATA)
    assert settings_of(session) == PLAN.but(tolerance=0.1) and "no column" not in checks(session)


def test_the_settings_in_force_win_over_earlier_ones_that_also_fit():
    session = working()
    open_plan(session, (other := SIMPLE.but(scores=[{"column": "new"}])).to_json().encode())
    for _ in range(2):
        upload(session, DATA.assign(new=DATA.r))
        assert settings_of(session) == other


def test_every_column_can_be_renamed_and_the_numbers_stay():
    session = working()
    before = session.audit.metrics().to_numeric_dataframe()
    upload(session, DATA.add_prefix("new "))
    assert unmatched_plan(session) and not session.confirmed
    for name in PLAN.columns:
        match_column(session, name, f"new {name}")
    assert session.audit.metrics().to_numeric_dataframe().equals(before)
    saved = Plan.from_json(session.audit.lasting_plan().to_json())
    for frame in (DATA, DATA.add_prefix("NEW ")):
        assert Audit(load_table(csv(frame)), saved).metrics().to_numeric_dataframe().equals(before)
    match_column(session, "age", None)
    assert "no column 'age'" in checks(session)
    with pytest.raises(ValueError, match="cannot do without 'y'"):
        match_column(session, "y", None)


def test_a_name_is_used_once_and_a_file_with_both_names_is_flagged():
    with pytest.raises(ValueError, match="'k' cannot stand for two"):
        PLAN.but(renamed_columns={"g": "k", "h": "k"})
    assert "both 'g' and its new name 'h'" in checks(
        working(SIMPLE.but(renamed_columns={"g": "h"}))
    )


def test_the_chosen_sheet_is_kept_and_its_loss_needs_confirming():
    session = working(SIMPLE)
    upload(session, first=DATA[:50], second=DATA[:70])
    open_file(session, session.source, ReadOptions(sheet="second"))
    open_plan(session, SIMPLE.to_json().encode())  # which names no sheet
    assert len(session.audit.frame) == 70
    upload(session, first=DATA[:50], second=DATA[:80].rename(columns={"y": "died"}))
    match_column(session, "y", "died")
    assert len(session.audit.frame) == 80 and session.confirmed
    upload(session, first=DATA[:50], third=DATA[:90])
    assert not session.confirmed and "for a sheet 'second'" in session.messages[-1][1]


def test_a_correction_that_fails_changes_nothing():
    session = working(SIMPLE)
    upload(session, data=DATA[:50], empty=pd.DataFrame())
    history = session.history
    with pytest.raises(ValueError, match="is empty"):
        open_file(session, session.source, ReadOptions(sheet="empty"))
    assert session.history is history and session.failed_upload is None


def test_a_column_that_is_chosen_again_has_its_settings_again():
    session = working(
        plan := SIMPLE.but(features=[{"column": "age", "bins": [33], "context": True}])
    )
    session.change(features=[])
    session.change(features=[suggested_feature(DATA.age)])
    assert session.plan == plan


def test_undo_and_redo_retrace_every_step_within_their_bounds():
    session = working(SIMPLE)
    upload(session, DATA[:100])
    session.change(tolerance=0.2)
    states = []
    while session.history.past:
        states.append((session.plan, session.confirmed, session.audit.table.digest))
        session.undo()
    assert session.source.sample and len(states) == 4
    for state in reversed(states):
        session.redo()
        assert (session.plan, session.confirmed, session.audit.table.digest) == state
    upload(session, DATA[:200])
    assert {len(step.source.content) for step in session.history.past} == {len(csv(DATA[:100]))}
    for resamples in range(1, 150):
        session.change(resamples=resamples)
    assert len(session.history.past) == MAX_STEPS


@pytest.mark.parametrize("by", ["r", "g × r"])
@pytest.mark.parametrize(
    "rows", [{}, {"tune_on": 0.5}, {"filters": [{"column": "h", "keep": ["x"]}]}]
)
def test_a_policy_fixes_the_edges_that_it_was_made_on(by, rows):
    features = [{"column": "g"}, {"column": "r", "bins": 3}, {"column": "age", "bins": 2}]
    plan = SIMPLE.with_threshold(value=0.3).but(
        features=features, intersections=[["g", "r"]], **rows
    )
    session = working(plan, cohort(4000).assign(age=range(4000)))
    before = session.audit.features[by]
    session.adopt(threshold_edits.with_rule_by_level(session.audit, Rule("capacity", 0.2), by))
    assert (session.audit.features[by].codes == before.codes).all()
    upload(session, cohort(3000, seed=1).assign(age=range(3000)))
    assert set(session.plan.score.threshold.levels) <= set(session.audit.features[by].levels)
    assert session.audit.features["r"].levels[0] in "".join(before.levels)
    assert session.plan.features[2].bins == 2


def test_a_plan_expects_groups_and_never_ids():
    frame = cohort(1000).assign(g=lambda f: f.g.mask(f.index < 3))
    plan = SIMPLE.but(features=[{"column": "g"}, {"column": "id"}, {"column": "r", "bins": 2}])
    expected = Audit(load_table(csv(frame)), plan).lasting_plan().expected_levels
    assert expected == {"g": ("a", "b", "c", "(Missing)")}
    few = frame[:40].assign(id=range(40))
    assert "id" not in Audit(load_table(csv(few)), plan).lasting_plan().expected_levels


def test_the_command_saves_levels_and_edges_and_takes_a_new_name(tmp_path):
    def run(frame, *options):
        (tmp_path / "data.csv").write_bytes(csv(frame))
        return CliRunner().invoke(main, ["run", str(tmp_path / "data.csv"), *map(str, options)])

    plan, options = tmp_path / "plan.json", ["--outcome", "y", "--score", "s", "--resamples", 0]
    binned = ["--bins", "age", 2, "--reference", "age", "< 50"]
    run(DATA, *options, "--by", "g", *binned, "--save-plan", plan)
    later = DATA.replace({"g": {"a": "A", "c": "d"}}).rename(columns={"g": "site"})
    later["age"] += 5
    assert "--renamed OLD NEW" in run(later, "--plan", plan).stderr
    assert "plan's name first" in run(later, "--plan", plan, "--renamed", "site", "g").stderr
    done = run(later, "--plan", plan, "--renamed", "g", "site")
    assert "Gone: 'c'. New: 'd'." in done.stderr and "'site' is taken as 'g'" in done.stderr
    assert "≥ 50" in done.stdout


def test_a_file_that_only_the_plan_can_read_is_read_its_way():
    session = working(SIMPLE)
    chinese = DATA.rename(columns={"y": "结局"}).replace({"g": {"a": "北京"}})
    content = chinese.to_csv(index=False).encode("gbk")
    plan = SIMPLE.but(outcome={"column": "结局"}, reading={"encoding": "gbk"})
    open_plan(session, plan.to_json().encode())
    open_file(session, Source("later", content))
    assert session.plan == plan and "北京" in session.audit.features["g"].levels


def test_a_reference_level_that_is_gone_is_named():
    session = working(SIMPLE.but(features=[{"column": "g", "reference": "c"}]))
    upload(session, DATA[DATA.g != "c"])
    assert "A reference level is gone, so there are no findings. 'g' has no level 'c'" in checks(
        session
    )


def test_undo_after_a_failed_upload_undoes_only_that():
    session = working(SIMPLE)
    history = session.history
    open_upload(session, "empty.csv", b"")
    assert session.failed_upload
    session.undo()
    assert session.history is history and session.failed_upload is None


def test_settings_that_are_put_aside_are_the_ones_saved():
    session = working()
    upload(session, DATA.add_prefix("new "))
    assert plan_to_save(session).but(expected_levels={}) == PLAN
    session.confirm()
    assert set(plan_to_save(session).columns) <= set(session.audit.frame)


def test_a_plan_is_known_when_it_is_given_as_data():
    session = working(SIMPLE)
    open_upload(session, "plan.json", PLAN.to_json().encode())
    assert settings_of(session) == PLAN and session.source.name == "mine"
    open_upload(session, "data.json", b'{"version": 1, "scores": [{"s": 0.1}, {"s": 0.2}]}')
    assert session.audit.table.frame["s"].tolist() == [0.1, 0.2]


def test_undo_reaches_back_past_a_stack_and_a_join():
    session = working(SIMPLE)
    first, steps = session.source, len(session.history.past)
    switch_to(session, replace(first, stacked=(Source("later", csv(DATA)),)))
    wards = Source("wards", csv(DATA[["g"]].drop_duplicates().assign(ward="east")))
    switch_to(session, replace(session.source, joined=wards), ReadOptions(on=["g"]))
    assert "ward" in session.audit.frame
    while len(session.history.past) > steps:
        session.undo()
    assert session.source == first and len(session.audit.frame) == len(DATA)
