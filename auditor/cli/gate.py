"""From an audit's conclusions to the exit status."""

from typing import NamedTuple

from auditor.core.plan import Plan
from auditor.findings.result import Findings
from auditor.monitoring.result import Verdict

FAILED = 1


class Gate(NamedTuple):
    """A gate that could never fail is refused, since passing it would mislead."""

    on_gap: bool
    on_unsettled: bool
    on_change: bool

    def check(self, plan: Plan) -> None:
        has_groups = plan.resamples and (plan.features or plan.intersections)
        if (self.on_gap or self.on_unsettled) and not has_groups:
            raise ValueError("A gate needs groups to compare (--by), and resamples above 0.")
        if self.on_change and plan.period is None:
            raise ValueError("--fail-on-change needs --period, the column that orders the rows.")

    def exit_status(self, found: Findings, history: Verdict | None) -> int:
        failing = {
            "concern": self.on_gap or self.on_unsettled,
            "unsettled": self.on_unsettled,
            "worse": True,
        }
        tracked = history.status if history and self.on_change else "clear"
        if failing.get(found.status) or failing.get(tracked):
            return FAILED
        if history and tracked == "unjudged":
            raise ValueError(f"--fail-on-change has nothing to judge. {history.headline}")
        return 0
