"""Change over time: each measure by period, and what has drifted from the baseline."""
