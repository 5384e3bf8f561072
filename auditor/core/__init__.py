"""What every analysis is built on: the plan, the validated rows, thresholds and inference."""
