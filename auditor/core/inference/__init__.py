"""From a cohort to estimates, intervals and tests."""
