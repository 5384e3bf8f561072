"""Waiting times, in seconds, through the command line and a real browser."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from workload import FEATURES, seconds, synthetic

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from browsing import Tab, chromium, server

PAGES = ["Findings", "Metrics", "Calibration", "Decision curves", "Errors", "Compare groups"]
PAGES += ["Compare models", "Report"]
RUN = [
    "--outcome=outcome",
    "--score=score",
    "--threshold=0.2",
    *(f"--by={name}" for name in FEATURES),
]


def command(*arguments, env=None):
    call = [sys.executable, "-m", "auditor", *map(str, arguments)]
    return seconds(lambda: subprocess.run(call, env=env, check=True, capture_output=True))


def through_the_command_line(file):
    return {
        "auditor run": command("run", file, *RUN),
        "auditor run --report": command("run", file, *RUN, "--report", file.with_suffix(".html")),
    }


def through_the_browser(tab, file):
    def upload():
        tab.page.locator("input[type=file]").first.set_input_files(file)
        tab.settle(f"your file {file.name}")

    def move(threshold):
        tab.type("Threshold", threshold)
        tab.settle(f">= {threshold}.")

    times = {"Upload, to the data check": seconds(upload)}
    tab.press("Confirm columns")
    tab.settle("Next: choose a threshold")
    times["Thresholds"] = seconds(lambda: tab.visit("Thresholds"))
    thresholds = iter(["0.3", "0.25", "0.2"])
    times["Moving the threshold"] = seconds(lambda: move(next(thresholds)), 3)
    times |= {title: seconds(lambda title=title: tab.visit(title)) for title in PAGES}
    times["Metrics, again"] = seconds(lambda: tab.visit("Metrics"))
    tab.visit("Thresholds")
    move("0.15")
    times["Metrics, after a move"] = seconds(lambda: tab.visit("Metrics"))
    return times


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 100_000, 1_000_000])
    parser.add_argument("--clusters", action="store_true", help="keep the patient column")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        files = {rows: Path(folder, f"rows{rows}.csv") for rows in options.rows}
        for rows, file in files.items():
            frame = synthetic(rows).rename(columns={"y": "outcome", "rival": "score_new"})
            frame.drop(columns=[] if options.clusters else "patient").to_csv(file, index=False)
        smallest = files[min(files)]
        cold = os.environ | {"NUMBA_CACHE_DIR": str(Path(folder, "compiled"))}
        print(f"auditor --help: {command('--help'):.2f}")
        print(
            "auditor run, compiling for the first time: "
            f"{command('run', smallest, *RUN, env=cold):.1f}"
        )
        times = {rows: through_the_command_line(file) for rows, file in files.items()}
        with chromium() as browser:
            start = time.perf_counter()
            with server(stdout=subprocess.DEVNULL) as (address, _):
                Tab(browser, address).settle("Scores by outcome")
                print(f"From `auditor` to the first page: {time.perf_counter() - start:.1f}")
                for rows, file in files.items():
                    times[rows] |= through_the_browser(Tab(browser, address), file)
    print(pd.DataFrame(times).round(1).to_string())
