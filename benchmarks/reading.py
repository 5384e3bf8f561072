"""Time `load_table` against `pandas.read_csv` with its defaults, on the same files.

Run: python benchmarks/reading.py [ROWS]
"""

import io
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from auditor.data.suggest import suggest_columns
from auditor.files import load_table

REPEATS = 5


def predictions(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "patient": rng.integers(rows, size=rows),
            "site": rng.choice([f"Site {letter}" for letter in "ABCDEFGHIJKL"], rows),
            "sex": rng.choice(["Female", "Male"], rows),
            "age": rng.integers(18, 100, rows),
            "insurance": rng.choice(["Private", "Medicare", "Medicaid", "Self-pay", ""], rows),
            "score": rng.random(rows),
            "rounded_score": rng.random(rows).round(4),
            "outcome": rng.integers(2, size=rows),
        }
    )


def best_seconds(work: Callable[..., object], argument: object) -> float:
    def once() -> float:
        start = time.perf_counter()
        work(argument)
        return time.perf_counter() - start

    return min(once() for _ in range(REPEATS))


def read_upload(data: bytes) -> pd.DataFrame:
    return pd.read_csv(io.BytesIO(data))


def compare(label: str, read_csv: Callable[..., object], source: Path | bytes) -> None:
    theirs, ours = best_seconds(read_csv, source), best_seconds(load_table, source)
    print(f"{label:30} {theirs:9.2f} {ours:11.2f} {ours / theirs:6.2f}")


def main(rows: int) -> None:
    frame = predictions(rows)
    tables = {"8 mixed columns": frame, "3 numeric columns": frame[["age", "score", "outcome"]]}
    print(f"{rows:,} rows, best of {REPEATS}, in seconds")
    print(f"{'':30} {'read_csv':>9} {'load_table':>11} {'ratio':>6}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "predictions.csv"
        for label, table in tables.items():
            table.to_csv(path, index=False)
            compare(f"{label}, path", pd.read_csv, path)
            # pandas uses one thread for an upload, and several for a path.
            compare(f"{label}, upload", read_upload, path.read_bytes())
    print(f"suggest_columns: {best_seconds(suggest_columns, frame):.2f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
