"""Ten visitors at once, each with a different upload, and the server's memory. Linux only."""

import argparse
import re
import subprocess
import sys
import time
from pathlib import Path

from workload import seconds, synthetic

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from browsing import Tab, chromium, server

PAGES = ["Findings", "Metrics", "Calibration", "Decision curves", "Errors", "Compare groups"]
PAGES += ["Compare models", "Report"]
ERRORS = "[data-testid=stException], .sa-note.error"


def upload(visitor, rows):
    """A file whose name and levels say whose it is."""
    frame = synthetic(rows, {"sex": 2, "site": 6}, seed=visitor).drop(columns="patient")
    frame["site"] = f"visitor{visitor}_" + frame["site"]
    text = frame.rename(columns={"y": "outcome", "rival": "score_new"}).to_csv(index=False)
    return {"name": f"visitor{visitor}.csv", "mimeType": "text/csv", "buffer": text.encode()}


def prepare(tabs, files):
    """Each step starts in every tab before any is waited for, so the server has them at once."""
    for tab, file in zip(tabs, files, strict=True):
        tab.page.locator("input[type=file]").first.set_input_files(file)
    for tab in tabs:
        tab.settle("your file")
        tab.press("Confirm columns")
    for tab in tabs:
        tab.settle("Next: choose a threshold")
    visit(tabs, "Thresholds")
    for tab in tabs:
        tab.type("Threshold", "0.2")
    for tab in tabs:
        tab.settle(">= 0.2.")


def visit(tabs, title):
    for tab in tabs:
        tab.page.get_by_test_id("stSidebarNav").get_by_text(title, exact=True).click()
    for visitor, tab in enumerate(tabs):
        tab.arrive(title)
        text = tab.text
        assert not tab.page.locator(ERRORS).count(), f"{title} failed: {text}"
        assert set(re.findall(r"visitor(\d+)", text)) == {str(visitor)}, f"{title} mixes visitors"
        assert title != "Metrics" or f"visitor{visitor}_site5" in text, "A level is missing"


def crowd(browser, address, visitors, rows):
    """Take the visitors through every page, and return their tabs and each page's time."""
    tabs = [Tab(browser, address) for _ in range(visitors)]  # each has a context of its own
    prepare(tabs, [upload(visitor, rows) for visitor in range(visitors)])
    times = {title: seconds(lambda title=title: visit(tabs, title)) for title in PAGES}
    outside = {url for tab in tabs for url in tab.requests if not url.startswith(f"{address}/")}
    assert not outside, f"Requested from outside the server: {outside}"
    return tabs, times


def memory(process, when):
    status = Path(f"/proc/{process.pid}/status").read_text()
    kilobytes = int(re.search(r"VmRSS:\s+(\d+)", status)[1])
    print(f"Memory {when}: {kilobytes / 1024:,.0f} MB", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--visitors", type=int, default=10)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--wait", type=int, default=150, help="Streamlit keeps a session for 120 s")
    options = parser.parse_args()
    with chromium() as browser, server(stdout=subprocess.DEVNULL) as (address, process):
        (first,), _ = crowd(browser, address, 1, 1000)  # imports and compiles everything
        first.page.close()
        memory(process, "before")
        tabs, times = crowd(browser, address, options.visitors, options.rows)
        print("No errors, nobody saw another's data, and nothing was requested from outside.")
        for title, waited in times.items():
            print(f"{title}, until the last visitor has it: {waited:.1f} s")
        memory(process, f"with {options.visitors} visitors")
        for tab in tabs:
            tab.page.close()
        time.sleep(options.wait)
        memory(process, f"{options.wait} s after they left")
