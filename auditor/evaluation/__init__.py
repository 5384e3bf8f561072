"""Metrics by level, calibration, errors, decision curves, comparisons and the data check."""
