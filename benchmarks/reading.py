"""Reading and mapping a million-row CSV as various programs save it, against `pandas.read_csv`."""

import csv
import io
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from workload import FEATURES, seconds, synthetic

from auditor import Audit, Plan, load_table

PLAN = Plan(
    outcome={"column": "y"},
    scores=[{"column": "score"}],
    features=[{"column": name} for name in FEATURES],
    drop_incomplete=True,
)
EUROPEAN = {"sep": ";", "decimal": ","}


def exports(frame):
    """Each file's name, rows and way of saving."""
    gaps = np.random.default_rng(1).random(len(frame)) < 0.05
    accented = frame.assign(region=frame.region.str.replace("region", "Région "))
    as_r = {"quoting": csv.QUOTE_NONNUMERIC, "na_rep": "NA"}
    yield "Plain", frame, {}
    yield "Four decimals", frame.round(4), {}
    yield "Outcome as yes and no", frame.assign(y=np.where(frame.y, "yes", "no")), {}
    yield "Accents, BOM and CRLF", accented, {"encoding": "utf-8-sig", "lineterminator": "\r\n"}
    yield "Quotes and NA", frame.assign(rival=frame.rival.mask(gaps)), as_r
    yield "Decimal commas", frame.round(6), EUROPEAN
    yield "NA in the audited score", frame.assign(score=frame.score.mask(gaps)), {"na_rep": "NA"}


def read_and_map(source):
    audit = Audit(load_table(source), PLAN)
    return audit.score, audit.features, audit.auditor.cohort.truth


def compare(source, dialect):
    """The two take turns, so that a busy moment slows both."""

    def read_csv():
        pd.read_csv(io.BytesIO(source) if isinstance(source, bytes) else source, **dialect)

    turns = [(seconds(read_csv), seconds(lambda: read_and_map(source))) for _ in range(15)]
    theirs, ours = np.median(turns, axis=0)
    return f"{theirs:.2f} s, {ours / theirs:.2f} times that"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "predictions.csv")
        for name, frame, options in exports(synthetic(1_000_000)):
            frame.to_csv(path, index=False, **options)
            dialect = EUROPEAN if options is EUROPEAN else {}
            upload, on_disk = compare(path.read_bytes(), dialect), compare(path, dialect)
            print(f"{name}: an upload {upload}; a path {on_disk}")
