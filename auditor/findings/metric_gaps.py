"""Names that are defined in `judge` and `verdicts`."""

from auditor.findings.judge import Gaps, can_be_worse, usual_metrics
from auditor.findings.verdicts import Terms

__all__ = ["Gaps", "Terms", "can_be_worse", "usual_metrics"]
