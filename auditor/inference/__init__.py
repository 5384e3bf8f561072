"""From a cohort to draws: weights, the compiled kernels, and intervals."""
