"""Peak memory on the widest audits. Each runs in a process of its own. Needs Linux or macOS."""

import resource
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from scenarios import auditor_of, risks

from auditor import Plan, load_table
from auditor.api.workspace import Workspace
from auditor.metrics.catalogue import built_ins
from auditor.report.document import render

SAMPLE = Path(__file__).parent.parent / "sample_data" / "readmission_synthetic.csv"


def fifty_features():
    """find_gaps and findings, on 10,000 rows and 50 features of 5 levels"""
    rng = np.random.default_rng(0)
    features = {f"f{number}": rng.integers(0, 5, 10_000) for number in range(50)}
    auditor = auditor_of(pd.DataFrame(risks(rng, 10_000) | features), "opportunity")
    auditor.find_gaps("s")
    auditor.findings("s")


def many_levels():
    """Every analysis and the report, with the sample's 14,000 patients as a feature"""
    plan = Plan.load(SAMPLE.with_suffix(".plan.json"))
    features = [*plan.features, {"column": "patient_id"}]
    metrics = [metric.name for metric in built_ins()]
    audit = Workspace(load_table(SAMPLE), plan.but(features=features, metrics=metrics))
    render(audit)
    audit.gaps()
    audit.compare_groups("patient_id")
    audit.with_plan(audit.plan.but(flag_means="penalty")).evaluate_impact()


def measured(job):
    warnings.simplefilter("ignore", UserWarning)
    start = time.perf_counter()
    job()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e3), time.perf_counter() - start


if __name__ == "__main__":
    for job in (fifty_features, many_levels):
        with ProcessPoolExecutor(1) as pool:
            megabytes, seconds = pool.submit(measured, job).result()
        print(f"{job.__doc__}: {megabytes:,.0f} MB, {seconds:.0f} s", flush=True)
