"""Names that are defined in `case_mix`."""

from auditor.adjustment.case_mix import ADJUSTED, checked_columns, comparison, label_of, stratifier

__all__ = ["ADJUSTED", "checked_columns", "comparison", "label_of", "stratifier"]
