import io
import json
import subprocess
import sys

import pandas as pd
import pytest
from click.testing import CliRunner
from helpers import AWKWARD, SAMPLES, cohort, measure

from auditor import Audit, Plan, load_table
from auditor.cli import main

BASIC = "--outcome y --score s --threshold 0.3 --by g"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def invoke(options, data=None, *more):
        data = cohort() if data is None else data
        content = data if isinstance(data, bytes) else data.to_csv(index=False).encode()
        (tmp_path / "data.csv").write_bytes(content)
        return CliRunner().invoke(main, ["run", "data.csv", *options.split(), *more])

    return invoke


def rows(result):
    assert result.exit_code == 0, result.stderr
    return pd.DataFrame(json.loads(result.stdout)["rows"]).set_index(["level", "metric"])


def test_the_command_the_plan_and_the_library_agree_exactly(run):
    found = rows(
        run(f"{BASIC} --by h --metric auroc --metric mcc --format json --save-plan p.json")
    )
    assert found.equals(measure(cohort(), "auroc", "mcc"))
    assert found.equals(rows(run("--plan p.json --format json")))
    from_python = Audit(load_table("data.csv"), Plan.load("p.json")).metrics()
    assert found.lower.tolist() == from_python.to_numeric_dataframe().lower.tolist()


def test_options_override_a_plan(run):
    run(f"{BASIC} --save-plan p.json")
    found = rows(
        run(
            "--plan p.json --threshold 0.6 --where h x --bins r 0.2,0.5 --metric n_tp --format json"
        )
    )
    assert found.estimate.iloc[0] == len(cohort().query("h == 'x' and s >= 0.6 and y == 1"))
    assert found.index.get_level_values(0).tolist() == ["Overall", "< 0.2", "0.2 to < 0.5", "≥ 0.5"]


def test_a_file_as_saved_in_zurich_gives_the_clean_result(run):
    clean = "y,s,g\n1,0.85,Zürich\n0,0.005,NA\n1,0.2,NA\n".encode()
    messy = "Export\r\n\r\nY;S;G;\r\nYes;85%;Zürich ;\r\nno;0,5%;NA;\r\nYES;20%;NA;\r\n".encode(
        "cp1252"
    )
    assert rows(run(f"{BASIC} --format json", messy)).equals(
        rows(run(f"{BASIC} --format json", clean))
    )


def test_text_is_converted_as_float_converts_it(run):
    number = "0.04097352393619469"
    options = f"--outcome y --score s --threshold {number} --metric n_tp --format json"
    assert rows(run(options, f"y,s\n1,{number}\n".encode())).estimate.tolist() == [1]


def test_without_a_threshold_only_ranking_is_measured(run):
    result = run("--outcome y --score s")
    assert "auroc" in result.stdout and "sensitivity" not in result.stdout
    assert "no threshold" in result.stderr


def test_every_format_says_how_many_rows_were_left_out(run):
    frame = cohort().assign(s=lambda f: f.s.mask(f.index < 3))
    table, csv, as_json = (
        run(f"{BASIC} --drop-incomplete --format {kind}", frame)
        for kind in ("table", "csv", "json")
    )
    assert "3 left out" in table.output
    assert set(pd.read_csv(io.StringIO(csv.stdout)).rows_left_out) == {3}
    assert json.loads(as_json.stdout)["metadata"]["rows_left_out"] == 3


def test_levels_stay_text(run):
    frame = cohort(levels=[*AWKWARD, "\x1b[31mred", "-1"])
    table = run(BASIC, frame).stdout
    assert all(level in table for level in AWKWARD) and "\\x1b[31mred" in table
    levels = set(pd.read_csv(io.StringIO(run(f"{BASIC} --format csv", frame).stdout)).level)
    assert {"'=1+1", "-1", "<b>x</b>"} <= levels


@pytest.mark.parametrize(
    ("options", "data", "message"),
    [
        ("--score s", None, "--outcome"),
        (f"{BASIC} --by nope", None, "no column 'nope'"),
        (f"{BASIC} --metric aurco", None, "no metric 'aurco'"),
        ("--outcome y --score s --metric f1", None, "--threshold"),
        ("--outcome y --score s --threshold nan", None, "finite"),
        ("--outcome y --score s --fail-on-gap", None, "--by"),
        (f"{BASIC} --report data.csv", None, "overwrite"),
        (f"{BASIC} --plan data.csv", None, "not a plan"),
        (f"{BASIC} --separator ab", None, "one character"),
        (BASIC, b"", "empty"),
        (BASIC, b"y,s,g\n1,,a\n0,0.2,b\n", "--drop-incomplete"),
        (BASIC, b"y,s,g\ncase,0.9,a\ncontrol,0.2,b\n", "--positive"),
    ],
)
def test_bad_input_is_one_message_and_status_2(run, options, data, message):
    result = run(options, data)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr and result.stderr.count("\n") == 1


def test_fail_on_gap(run):
    frame = cohort(4000)
    assert run(f"{BASIC} --fail-on-gap", frame).exit_code == 0
    failed = run(
        f"{BASIC} --fail-on-gap", frame.assign(s=frame.s.mask(frame.g == "a", frame.s / 3))
    )
    assert failed.exit_code == 1 and "g = a: " in failed.stderr


def test_custom_metrics_come_from_a_file(run):
    options = f"{BASIC} --metric accuracy --resamples 20 --format json --metrics-file"
    frame = cohort()
    found = rows(run(options, frame, str(SAMPLES / "custom_metrics.py")))
    assert found.estimate.iloc[0] == ((frame.s >= 0.3) == frame.y).mean()


def test_opening_to_the_network_needs_the_allowed_names():
    result = CliRunner().invoke(main, ["--host", "0.0.0.0"])
    assert result.exit_code == 2 and "--allowed-host" in result.stderr


@pytest.mark.parametrize(
    ("imports", "unwanted"),
    [("import auditor.cli", "pandas"), ("from auditor import *", "streamlit")],
)
def test_imports_stay_light(imports, unwanted):
    script = f"{imports}; import sys; print('{unwanted}' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
