"""The command as a real process: its streams, signals and exit status."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE

import pytest
from helpers import from_counts

from auditor import Plan
from auditor.dashboard.server.hosting import SITE

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs bash and /dev/full")

AUDIT = "run data.csv --outcome y --score s --threshold 0.5 --by g --resamples 200"
GATE = f"{AUDIT} --fail-on-gap"
# More output than a pipe holds.
LONG = "--by row --metric n_tp --metric n_fp --format json"


@pytest.fixture(autouse=True)
def beside_data_with_a_gap(tmp_path, monkeypatch):
    frame = from_counts(a=(20, 180, 20, 180), b=(180, 20, 20, 180))
    frame.assign(row=frame.index % 200).to_csv(tmp_path / "data.csv", index=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    monkeypatch.setenv("PYTHON", sys.executable)
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)


def slow(*values):
    """A case that runs a whole audit in a new process."""
    return pytest.param(*values, marks=pytest.mark.slow)


def shell(line):
    script = f'set -o pipefail; auditor() {{ "$PYTHON" -m auditor "$@"; }}; {line}'
    return subprocess.run(["bash", "-c", script], capture_output=True, timeout=300)


def start(options, **streams):
    return subprocess.Popen(
        [sys.executable, "-m", "auditor", *options.split()],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **streams,
    )


@pytest.mark.parametrize(
    ("line", "status"),
    [
        (f"auditor {GATE} 2>&1 | true", 1),
        slow(f"auditor {AUDIT} --save-plan /dev/stdout | true", 0),
        slow(f"PYTHONUNBUFFERED=1 auditor {GATE} {LONG} | head -c 1", 1),
        ("auditor --help | true", 0),
    ],
)
def test_the_status_survives_a_closed_pipe(line, status):
    process = shell(line)
    assert process.returncode == status and b"Error" not in process.stderr


@pytest.mark.parametrize(
    "line",
    [
        slow(f"auditor {GATE} >/dev/full"),
        slow(f"auditor {AUDIT} >&-"),
        # The first run lets Numba store its kernels while there is room.
        slow(
            f"auditor {AUDIT}; ulimit -f 1; PYTHONUNBUFFERED=1 auditor {AUDIT} --format json >out"
        ),
        "auditor --help >/dev/full",
    ],
)
def test_lost_results_give_status_2(line):
    process = shell(line)
    assert process.returncode == 2
    assert process.stderr.splitlines()[-1].startswith(b"Error: Cannot write to standard output")


@pytest.mark.parametrize(
    ("line", "status"),
    [slow(f"{AUDIT} 2>/dev/full", 0), slow(f"{GATE} 2>&-", 1), ("run absent.csv 2>/dev/full", 2)],
)
def test_a_lost_standard_error_changes_neither_status_nor_results(line, status):
    process = shell(f"auditor {line}")
    assert (process.returncode, b"AUROC" in process.stdout) == (status, status < 2)


@pytest.mark.slow
def test_a_non_blocking_pipe_gets_everything():
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with start(f"{AUDIT} {LONG}", stdout=writer) as process, os.fdopen(reader) as pipe:
        os.close(writer)
        assert len(json.load(pipe)["rows"]) == 2 * (1 + 2 + 200)
    assert process.returncode == 0


@pytest.mark.slow
def test_a_full_disk_leaves_the_old_plan():
    assert shell(f"auditor {AUDIT} --save-plan plan.json").returncode == 0
    old = Plan.load("plan.json")
    process = shell(f"ulimit -f 0; auditor {AUDIT} --seed 1 --save-plan plan.json")
    assert process.returncode == 2 and b"Cannot write 'plan.json'" in process.stderr
    assert Plan.load("plan.json") == old
    assert sorted(path.name for path in Path().iterdir()) == ["data.csv", "plan.json"]


WAIT = "import time\ntry:\n    print(flush=True)\n    time.sleep(300)\nexcept KeyboardInterrupt:\n"


@pytest.mark.parametrize(
    ("file", "reaction"),
    [
        ("pandas.py", "time.sleep(300)"),
        slow("mine.py", "raise ImportError"),
        slow("mine.py", "METRICS = []"),
    ],
    ids=["in an import", "disguised", "swallowed"],
)
def test_ctrl_c_gives_130(file, reaction):
    Path("mine.py").touch()
    Path(file).write_text(f"{WAIT}    {reaction}")
    with start(f"{GATE} --metrics-file mine.py", stdout=PIPE, stderr=PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate()
    assert process.returncode == 130 and b"Error" not in errors


def test_a_broken_installation_is_a_fault():
    Path("pandas.py").write_text("raise ImportError")
    assert shell(f"auditor {GATE}").returncode == 3


@pytest.mark.slow
def test_errors_at_shutdown_leave_the_status_alone():
    Path("mine.py").write_text(
        "import atexit, sys\nMETRICS = []\n"
        "atexit.register(sys.exit, 1)\natexit.register(print, 'bye', file=sys.stderr)"
    )
    assert shell(f"auditor {AUDIT} --metrics-file mine.py 2>/dev/full").returncode == 0


@pytest.mark.slow
def test_a_metrics_file_may_wrap_standard_output_anew():
    Path("mine.py").write_text(
        "import io, sys\nMETRICS = []\nsys.stdout = io.TextIOWrapper(sys.stdout.buffer, 'utf-8')"
    )
    assert b"AUROC" in shell(f"auditor {AUDIT} --metrics-file mine.py").stdout


@pytest.mark.slow
def test_a_narrow_console_is_sent_only_what_it_can_show():
    process = shell(f"PYTHONIOENCODING=cp1252 auditor {AUDIT} --bins row 45,")
    assert process.returncode == 0 and ">= 45" in process.stdout.decode("cp1252")


@pytest.mark.slow
def test_data_can_be_piped_in_and_the_plan_piped_out():
    options = AUDIT.replace("data.csv", "-")
    process = shell(f"gzip <data.csv | auditor {options} --save-plan /dev/stdout --format json")
    plan, end = json.JSONDecoder().raw_decode(process.stdout.decode())
    assert json.loads(process.stdout.decode()[end:])["metadata"]["plan"] == plan
    assert b"Standard input is closed" in shell(f"auditor {options} <&-").stderr


def test_the_server_starts_without_waiting_for_the_analyses():
    program = "import sys, app; print(*{'pandas', 'numba', 'altair'} & set(sys.modules))"
    process = subprocess.run(
        [sys.executable, "-c", program], cwd=SITE, capture_output=True, check=True
    )
    assert process.stdout.strip() == b""
