"""Net benefit at each risk threshold."""

import numpy as np
import pandas as pd
import pytest
from helpers import CONFIGS, audit, cohort

from auditor import Auditor

pytestmark = pytest.mark.filterwarnings("ignore::auditor.text.AuditWarning")


def test_net_benefit():
    curve = audit({"y": [1, 0, 1, 0], "s": [0, 0.2, 0.6, 1]}).decision_curve("s", [0.5, 0.2, 0])
    assert curve.net_benefit.tolist() == [0, 0.125, 0.5]
    assert curve.act_all.tolist() == [0, 0.375, 0.5] and not curve.act_none.any()
    with pytest.raises(ValueError, match="less than 1"):
        audit(cohort()).decision_curve("s", [0.5, 1])


@pytest.mark.parametrize("config", CONFIGS)
def test_a_decision_curve_of_some_levels_is_part_of_the_whole(config):
    auditor, asked = audit(cohort()), {"feature": "g", "inference": config}
    whole = auditor.decision_curve("s", [0.2, 0.4], **asked)
    part = auditor.decision_curve("s", [0.2, 0.4], levels=["c", "a"], **asked)
    pd.testing.assert_frame_equal(part, whole[whole.level != "b"].reset_index(drop=True))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(("top", "is_turned"), [(1, True), (100, True), (100, False)])
def test_a_risk_at_a_threshold_is_flagged_on_any_scale(dtype, top, is_turned):
    frame = cohort(2000).assign(s=lambda f: f.s.round(3))
    score = (top * (1 - frame.s if is_turned else frame.s)).round(3).astype(dtype)
    auditor, risks = Auditor(frame.assign(s=score)), np.arange(1, 900) / 1000
    auditor.add_outcome("y")
    auditor.add_score("s", percent=top == 100, lower_is_positive=is_turned)
    curve = auditor.decision_curve("s", thresholds=risks, n_bootstraps=None)
    flagged, y = frame.s.to_numpy() >= risks[:, None], frame.y.to_numpy()
    right = (flagged @ y - flagged @ (1 - y) * risks / (1 - risks)) / len(y)
    assert curve["net_benefit"].to_numpy() == pytest.approx(right, abs=1e-12)
