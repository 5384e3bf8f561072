"""What `auditor run` prints for a person: its order, its words and its width."""

import json
import os
import pty
import re
import subprocess
import sys
import termios
from pathlib import Path

import pytest
from click.testing import CliRunner
from helpers import cohort
from hypothesis import given
from hypothesis import strategies as st

from auditor import Plan
from auditor.cli import layout, main
from auditor.core.words import Words
from auditor.text import percent

BASIC = ["--outcome", "y", "--score", "s", "--threshold", "0.3", "--by", "g", "--resamples", "100"]
SAMPLE_DATA = Path(__file__).parents[2] / "sample_data"
NAMES = [
    "Native Hawaiian or Other Pacific Islander, alone or in combination with one or more other "
    "races, not Hispanic or Latino",
    "東京都立多摩総合医療センター" * 5,
    "서울대학교병원",
]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def invoke(*options, data=None):
        (cohort() if data is None else data).to_csv("data.csv", index=False)
        return CliRunner().invoke(main, ["run", "data.csv", *options])

    return invoke


def harmed(levels=("a", "b", "c")):
    """The first group's scores are halved."""
    frame = cohort(3000, levels=list(levels))
    return frame.assign(s=frame.s.mask(frame.g == levels[0], frame.s / 2))


def widest(text):
    return max(map(layout.length, text.splitlines()))


def squeezed(text):
    return "".join(text.split())


def test_each_word_overrides_the_plans_own(run):
    run(*BASIC, "--people", "patients", "--events", "falls", "--save-plan", "p.json")
    assert Plan.load("p.json").words == Words(people="patients", events="falls")
    done = run("--plan", "p.json", "--flagged-as", "sent home", "--save-plan", "p.json")
    assert "All patients" in done.stdout and "Falls" in done.stdout
    run("--plan", "p.json", "--events", "", "--save-plan", "p.json")
    assert Plan.load("p.json").words == Words(people="patients", flagged="sent home")
    refused = run(*BASIC, "--flagged-as", "x" * 41)
    assert refused.exit_code == 2 and "--flagged-as takes up to 40" in refused.stderr


def test_words_stay_text_and_change_no_number(run):
    words = ["--people", "{0} %s \\1", "--events", "\x1b[31mfalls", "--flagged-as", "{x}"]
    done = run(*BASIC, *words, "--options", data=harmed())
    assert "All {0} %s \\1" in done.stdout and "\x1b" not in done.output
    plain, worded = (json.loads(run(*BASIC, *w, "--format", "json").stdout) for w in ([], words))
    assert [row["estimate"] for row in plain["rows"]] == [row["estimate"] for row in worded["rows"]]


def test_the_verdict_leads_and_the_warnings_end(run):
    frame = harmed()
    frame.loc[:2, "g"] = "rare"
    done = run(*BASIC, "--flag-means", "help", "--options", data=frame)
    found = json.loads(run(*BASIC, "--flag-means", "help", "--format", "json", data=frame).stdout)
    assert squeezed(done.output).startswith(squeezed(f"Status: concern. {found['headline']}"))
    titles = ["Findings", "Scorecard", "For the committee", "Metrics by group", "Data check"]
    places = [done.output.index(f"\n{title}") for title in titles]
    assert places == sorted(places) and done.stdout.startswith("Metrics by group")
    _, *warnings = done.output[places[-1] :].split("- Warning: ")
    assert f"The data check, at the end, has {len(warnings)} warnings." in done.output[: places[0]]
    assert "rare" in "".join(warnings) and "\n- " not in "".join(warnings)
    listed = done.output[places[0] : places[1]]
    ranks = [row["rank"] for row in found["findings"]]
    assert len(ranks) > len(set(ranks))
    assert re.findall(r"^(\d+)\. ", listed, re.M) == list(map(str, dict.fromkeys(ranks)))
    assert all(squeezed(row["sentence"]) in squeezed(listed) for row in found["findings"])
    assert all(squeezed(row["answer"]) in squeezed(done.stderr) for row in found["scorecard"])


def test_rates_are_percentages_and_later_blocks_repeat_the_names(run):
    frame = cohort()
    table = run(*BASIC, data=frame).stdout
    first, second = (line for line in table.splitlines() if line.startswith("g = a "))
    group = frame[frame.g == "a"]
    caught = (group.s[group.y == 1] >= 0.3).mean()
    assert first.split()[3:6] == [str(len(group)), str(group.y.sum()), percent(caught)]
    assert second.split()[-1] == str((group.y == 0).sum())


def test_long_and_east_asian_names_fit_and_are_whole(run):
    done = run(*BASIC, "--events", "再入院" * 13, "--options", data=harmed(NAMES))
    assert done.exit_code == 0 and widest(done.output) <= 100
    blocks = done.stdout.strip().split("\n\n")
    assert all(squeezed(name) in squeezed(block) for name in NAMES for block in blocks)
    rows = [line for line in blocks[-1].splitlines() if line.startswith(("All ", "g = 서울", " "))]
    assert len(set(map(layout.length, rows[-4:]))) == 1  # the figures line up


@pytest.mark.slow
@pytest.mark.parametrize("name", ["readmission", "lending", "hiring"])
def test_the_samples_fit(name):
    stem = SAMPLE_DATA / f"{name}_synthetic"
    options = ["run", f"{stem}.csv", "--plan", f"{stem}.plan.json", "--options"]
    done = CliRunner().invoke(main, options)
    assert done.output.startswith("Status: concern. ") and widest(done.output) <= 100


@pytest.mark.slow
def test_a_narrow_terminal_is_not_overrun(tmp_path):
    harmed(NAMES).to_csv(tmp_path / "data.csv", index=False)
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 60))
    command = [sys.executable, "-m", "auditor", "run", str(tmp_path / "data.csv"), *BASIC]
    shown = b""
    with subprocess.Popen(command, stdout=terminal, stderr=terminal):
        os.close(terminal)
        with pytest.raises(OSError):  # Linux ends a terminal's output this way
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    text = shown.decode().rpartition("\x1b[K")[2]
    assert text.startswith("Status: ") and 50 < widest(text) <= 60


def test_a_figure_stays_on_one_line():
    line = "1. The model missed 500 of 799 where age ≥ 80 (interval 25% to 33%) in all."
    for width in range(20, 60):
        lines = layout.paragraph(line, width)
        assert all(kept in "\n".join(lines) for kept in ("500 of 799", "≥ 80", "25% to 33%"))
        assert " ".join(lines).split() == line.split()
        assert all(later.startswith("   ") for later in lines[1:])


TEXT = st.text(" a1%-東é\u0301", max_size=150)


@given(TEXT, TEXT, st.lists(TEXT, min_size=1, max_size=5), st.integers(40, 100))
def test_any_text_fits_and_none_is_lost(name, head, cells, width):
    prose = "\n".join(layout.paragraph(name, width))
    columns = [layout.Column(head, [cell]) for cell in cells]
    table = layout.table(layout.Column("Group", [name]), columns, width)
    assert widest(f"{prose}\n{table}") <= width and squeezed(prose) == squeezed(name)
    assert all(squeezed(name) in squeezed(block) for block in table.split("Group")[1:])
