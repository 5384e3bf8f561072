"""Several outcomes, models, tables, a profile, timed scores and censoring, in each interface.

Each starts from a new `Auditor`, process or upload. The API and the command are timed in seconds of
CPU, over all cores; the dashboard in seconds of waiting, with each page opened at once.
"""

import argparse
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import outcomes
import pandas as pd
from encounters import ward
from interfaces import AUDITOR, FIRST_FINDING, Tab, chromium, in_an_empty_app, started
from load import ERRORS
from workload import FEATURES, THRESHOLD, cpu_time, seconds, set_up, synthetic

from auditor import Auditor

PAGES = ["Findings", "Thresholds", "Groups", "Calibration", "Over time", "Models", "Report"]


def with_models(rows):
    rng, frame = np.random.default_rng(1), synthetic(rows)
    return frame.assign(
        **{f"m{i}": frame["score"] ** rng.uniform(0.8, 1.2, rows) for i in range(3)}
    )


def with_follow_up(rows):
    rng, frame = np.random.default_rng(1), synthetic(rows)
    event, leaves = rng.exponential(-12 / np.log1p(-frame["score"])), rng.exponential(40, rows)
    return frame.assign(y=(event < leaves).astype(int), months=np.minimum(event, leaves))


def timed_scores(rows):
    scores, events = ward(np.random.default_rng(0), rows // 40, event_rate=0.2)
    return scores.merge(events, how="left")


def of_models(frame):
    models = ["m0", "m1", "m2"]
    auditor = set_up(frame.drop(columns=models))
    auditor.add_data(frame)
    for name in models:
        auditor.add_score(name, threshold=THRESHOLD)
    return auditor


def of_follow_up(frame):
    auditor = Auditor(frame)
    auditor.add_outcome("y", follow_up="months", horizon=12)
    auditor.add_score("score", threshold=THRESHOLD)
    for name in FEATURES:
        auditor.add_feature(name)
    return auditor


def of_timed_scores(frame):
    auditor = Auditor(frame, flag_means="help")
    auditor.add_events("onset", encounter="stay", time="scored_at")
    auditor.add_score("score", threshold=0.15)
    auditor.add_feature("unit")
    return auditor


def findings(auditor):
    return auditor.findings("score")


def tables(auditor):
    return auditor.describe("sex"), auditor.threshold_table("score")


def profile(auditor):
    group = auditor.profile("site", "site3", "score")
    return group.metrics, group.differences, group.subgroups


# How to make the rows, to set up an auditor of them, and what to ask it.
TASKS = {
    "One score's findings": (synthetic, set_up, findings),
    "14 outcomes' findings": (
        partial(outcomes.table, np.random.default_rng(0), 14),
        partial(outcomes.auditor_of, outcomes=14),
        Auditor.findings,
    ),
    "Five models' leaderboard": (with_models, of_models, Auditor.leaderboard),
    "Tables": (synthetic, set_up, tables),
    "A group's profile": (synthetic, set_up, profile),
    "Timed scores' findings": (timed_scores, of_timed_scores, findings),
    "Censored findings": (with_follow_up, of_follow_up, findings),
}


def through_the_command(name, data, plan, folder):
    (saved := folder / "plan.json").write_text(plan.to_json())
    call = [sys.executable, "-m", "auditor", "run", data, "--plan", saved]
    call += ["--tables", folder / "tables.docx"] if name == "Tables" else []
    call += [f"--compare={it.column}" for it in plan.scores[1:] if "leaderboard" in name]
    return seconds(lambda: subprocess.run(call, check=True, capture_output=True), clock=cpu_time)


def through_the_dashboard(name, data, plan, tab):
    def open_profile():
        tab.page.locator("button[data-group]").first.click()
        tab.settle("", within="[role=dialog] table")

    tab.page.locator("input[type=file]").first.set_input_files(data)
    tab.settle(f"your file {data.name}")
    times = {"Plan": seconds(partial(tab.load_plan, plan))}
    for title in PAGES:
        times[title] = seconds(partial(tab.visit, title))
        assert not tab.page.locator(ERRORS).count(), f"{title} failed: {tab.text}"
    tab.visit("Groups")
    if name == "Tables":
        times["Table 1"] = seconds(partial(tab.open_tab, "Table 1"))
    if "profile" in name:
        times["Profile"] = seconds(open_profile)
    tab.page.close()
    return times


def measure(name, rows, folder, new_tab):
    make, auditor_of, ask = TASKS[name]
    frame = make(rows)
    frame.to_parquet(data := folder / "rows.parquet")
    times = {"API": seconds(lambda: ask(auditor_of(frame)), clock=cpu_time)}
    plan = auditor_of(frame).plan
    if ask is not profile:  # the command has none
        times["Command"] = through_the_command(name, data, plan, folder)
    return times | through_the_dashboard(name, data, plan, new_tab())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 100_000, 1_000_000])
    options = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    for make, auditor_of, ask in TASKS.values():
        ask(auditor_of(make(5000)))  # compile
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        print(f"A click in an empty app: {in_an_empty_app(browser, folder)[0]:.2f} s")
        for rows in options.rows:
            with started(browser, FIRST_FINDING, AUDITOR) as (address, _, _):
                new_tab = partial(Tab, browser, address)
                times = {name: measure(name, rows, Path(folder), new_tab) for name in TASKS}
            print(
                f"{rows:,} rows\n{pd.DataFrame(times).T.round(2).to_string(na_rep='')}", flush=True
            )
