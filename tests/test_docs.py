"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from auditor import Audit, Plan, load_table
from auditor.cli import main
from auditor.metrics.catalogue import built_ins

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(language):
    """For each page that has any, its blocks of code in order."""
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.DOTALL | re.MULTILINE)
    found = {page.name: pattern.findall(page.read_text(encoding="utf-8")) for page in PAGES}
    return [pytest.param(blocks, id=name) for name, blocks in found.items() if blocks]


@pytest.fixture(autouse=True)
def beside_the_samples(tmp_path, monkeypatch):
    (tmp_path / "sample_data").symlink_to(ROOT / "sample_data")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("blocks", examples("python"))
def test_python_examples_run_and_their_assertions_hold(blocks):
    program = "".join(blocks)
    assert "assert " in program
    exec(program, {})


@pytest.mark.parametrize("blocks", examples(r"sh(?=\nauditor run)"))
def test_commands_run(blocks):
    for line in "".join(blocks).replace("\\\n", "").splitlines():
        outcome = CliRunner().invoke(main, shlex.split(line)[1:])
        assert outcome.exit_code == 0, outcome.output
        assert "AUROC" in outcome.stdout


@pytest.mark.slow
@pytest.mark.parametrize("blocks", examples("console"))
def test_commands_print_what_is_shown(blocks):
    for command, *shown in (block.replace("\\\n", "").splitlines() for block in blocks):
        outcome = CliRunner().invoke(main, shlex.split(command)[2:])
        assert outcome.exit_code in (0, 1), outcome.output
        assert [line for line in shown if line not in outcome.output] == []


@pytest.mark.parametrize("blocks", examples("json"))
def test_plans_run(blocks):
    table = load_table("sample_data/readmission_synthetic.csv")
    for plan in map(Plan.from_json, blocks):
        assert set(Audit(table, plan).metrics().features) > {one.column for one in plan.features}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for path, heading in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert heading in [
                re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in titles
            ]


def test_every_metric_and_plan_key_is_documented():
    python, plans = (
        (ROOT / "docs" / name).read_text("utf-8") for name in ("python.md", "command-line.md")
    )
    assert [one for one in built_ins() if f"`{type(one).__name__}" not in python] == []
    assert [key for key in Plan.model_fields if f"`{key}`" not in plans] == []
