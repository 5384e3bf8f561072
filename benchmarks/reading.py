"""Reading and mapping a million-row CSV, against `pandas.read_csv` with its defaults."""

import io
import tempfile
from pathlib import Path

import pandas as pd
from workload import FEATURES, seconds, synthetic

from auditor import Audit, Plan, load_table

PLAN = Plan(
    outcome={"column": "y"},
    scores=[{"column": "score"}],
    features=[{"column": name} for name in FEATURES],
)


def read_and_map(source):
    audit = Audit(load_table(source), PLAN)
    return audit.score, audit.features, audit.auditor.cohort.truth


def compare(label, read_csv, source):
    theirs, reading, mapping = (
        seconds(work, 7)
        for work in (read_csv, lambda: load_table(source), lambda: read_and_map(source))
    )
    print(
        f"{label}: read_csv {theirs:.2f} s; reading {reading / theirs:.1f} times that, with "
        f"mapping {mapping / theirs:.1f}"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "predictions.csv")
        synthetic(1_000_000).to_csv(path, index=False)
        data = path.read_bytes()
        compare("From an upload", lambda: pd.read_csv(io.BytesIO(data)), data)
        compare("From a path", lambda: pd.read_csv(path), path)
