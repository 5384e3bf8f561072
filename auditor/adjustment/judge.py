"""A name that is defined in `case_mix`."""

from auditor.adjustment.case_mix import CaseMix

__all__ = ["CaseMix"]
