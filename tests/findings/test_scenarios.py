"""A quick form of benchmarks/conclusions.py, on seeds that it does not use."""

import numpy as np
import pytest

from benchmarks.scenarios import SCENARIOS

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("title", SCENARIOS)
def test_the_conclusion_is_right(title):
    is_right, designs = SCENARIOS[title]
    runs = [
        is_right(np.random.default_rng([99, seed]), *designs[seed % len(designs)])
        for seed in range(8)
    ]
    assert sum(runs) >= 7
