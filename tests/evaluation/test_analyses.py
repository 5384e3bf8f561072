"""What holds for every analysis: inference options, and tiny or empty levels."""

import numpy as np
import pandas as pd
import pytest
from helpers import CLUSTERED, CONFIGS, audit, cohort

from auditor import ConditionalThreshold, InferenceConfig

pytestmark = pytest.mark.filterwarnings("ignore::auditor.text.AuditWarning")

ANALYSES = {
    "errors": lambda a, **k: a.evaluate_errors("s", **k).to_numeric_dataframe().iloc[4:],
    "calibration": lambda a, **k: a.evaluate_calibration("s", **k).summary.to_numeric_dataframe(),
    "bins": lambda a, **k: a.evaluate_calibration("s", bins=3, strategy="quantile", **k).bins,
    "decisions": lambda a, **k: a.decision_curve("s", [0.2, 0.4], feature="g", **k),
    "groups": lambda a, **k: a.compare_groups("s", "g", "a", **k).to_numeric_dataframe(),
    "scores": lambda a, **k: a.compare_scores("s", "r", **k).to_numeric_dataframe(),
    "fairness": lambda a, **k: (
        a.evaluate_fairness("s", "g", "a", **k).to_numeric_dataframe().query("level != reference")
    ),
    "gaps": lambda a, **k: a.find_gaps("s", depth=1, **k).to_numeric_dataframe(),
}


@pytest.mark.parametrize("analyse", ANALYSES.values(), ids=ANALYSES)
def test_every_analysis_honours_every_option(analyse):
    frame = cohort(900).assign(id=range(900))
    policy = ConditionalThreshold("h", {"x": 0.2}, 0.4)

    def width(data, **options):
        table = analyse(audit(data, "sensitivity", "auroc", threshold=policy), **options)
        return (table.upper - table.lower).mean(skipna=False)

    usual = width(frame)
    assert all(0.5 < width(frame, inference=config) / usual < 1.3 for config in CONFIGS)
    assert width(frame, inference=InferenceConfig(confidence_level=0.5)) < usual / 2
    assert np.isnan(width(frame, n_bootstraps=None))
    copied = frame.loc[frame.index.repeat(9)]
    assert width(copied) < usual / 2 and width(copied, inference=CLUSTERED) == pytest.approx(
        usual, rel=0.2
    )


@pytest.mark.parametrize("config", CONFIGS)
@pytest.mark.parametrize("rows", [1, 3, 12])
def test_tiny_and_empty_levels_break_nothing(rows, config):
    frame = cohort(rows).assign(g=lambda f: pd.Categorical(f.g, list("abcd")))
    for analyse in ANALYSES.values():
        table = analyse(audit(frame, "sensitivity", "auroc"), inference=config, n_bootstraps=30)
        assert (table.note[table.lower.isna()] != "").all()
