"""CPU time of `auditor run --report` on many features, beside that of the findings alone."""

import argparse
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from workload import THRESHOLD, synthetic

LEVELS = (2, 5, 6, 12)


def cpu_seconds(*arguments):
    def spent():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before, call = spent(), [sys.executable, "-m", "auditor", "run", *map(str, arguments)]
    subprocess.run(call, check=True, capture_output=True)
    return spent() - before


def wide(rows, features):
    """Synthetic rows, in which one level's scores are too low."""
    frame = synthetic(rows, {f"f{n}_": LEVELS[n % len(LEVELS)] for n in range(features)})
    frame.loc[frame["f1_"] == "f1_1", "score"] /= 3
    return frame.drop(columns=["rival", "patient"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--features", type=int, nargs="+", default=[50, 100])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for features in options.features:
            frame, file = wide(options.rows, features), Path(folder, "wide.csv")
            frame.to_csv(file, index=False)
            run = [file, "--outcome=y", "--score=score", f"--threshold={THRESHOLD}"]
            run += [f"--by={name}" for name in frame.columns.drop(["y", "score"])]
            plain, report = (
                cpu_seconds(*run),
                cpu_seconds(*run, "--report", file.with_suffix(".html")),
            )
            print(
                f"{features} features: findings {plain:.1f} CPU s, with the report {report:.1f}, "
                f"{report / plain:.1f} times"
            )
