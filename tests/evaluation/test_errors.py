"""Odds ratios for the cells of the confusion matrix."""

import numpy as np
import pytest
import statsmodels.api as sm
from helpers import audit, from_counts

pytestmark = pytest.mark.filterwarnings("ignore::auditor.text.AuditWarning")


def errors(**groups):
    table = audit(from_counts(**groups)).evaluate_errors("s").to_numeric_dataframe()
    return table.set_index(["level", "confusion_group"])


def test_an_odds_ratio_comes_with_the_error_rate():
    row = errors(A=(5, 5, 18, 72), B=(40, 40, 10, 10)).loc["B", "fp"]
    assert (round(row.estimate, 2), row.error_rate, row["count"], row.share) == (0.51, 0.5, 10, 0.1)
    woolf = sm.stats.Table2x2([[10, 90], [18, 82]]).oddsratio_confint()
    assert (row.lower, row.upper) == pytest.approx(woolf, rel=0.12)


def test_zero_cells():
    table = errors(A=(5, 5, 0, 10), B=(40, 40, 10, 10))
    assert table.estimate["A", "fp"] == table.lower["A", "fp"] == 0 and table.upper["A", "fp"] > 1
    assert (
        np.isnan(table.estimate["B", "fp"]) and table.note["B", "fp"] == "no FP in the other rows"
    )
