"""Time and peak memory of the standard audit, from a Parquet file, as the rows grow."""

import argparse
import multiprocessing
import tempfile
from pathlib import Path

from workload import seconds, set_up, synthetic

from auditor import read_table


def write(rows, file):
    synthetic(rows).to_parquet(file)


def audit(file):
    set_up(synthetic(1000)).evaluate_metrics("score")  # warm-up
    elapsed = seconds(lambda: set_up(read_table(file)).evaluate_metrics("score"))
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return elapsed, int(status["VmHWM"].split()[0]) * 1024 / 1e9


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000])
    first = None
    # A process for each step, so that each peak is its own.
    with (
        tempfile.TemporaryDirectory() as folder,
        multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool,
    ):
        for rows in parser.parse_args().rows:
            file = Path(folder, "rows.parquet")
            pool.apply(write, (rows, file))
            elapsed, peak = sorted(pool.apply(audit, (file,)) for _ in range(3))[1]
            first = first or elapsed
            print(
                f"{rows:>11,} rows: {elapsed:5.1f} s, {elapsed / first:4.1f} times the first; "
                f"peak {peak:.1f} GB",
                flush=True,
            )
