"""The results that each page will need, computed into the cache while the analyst reads."""

from collections.abc import Callable
from contextlib import suppress

from auditor import progress
from auditor.api.workspace import Workspace
from auditor.core.question import Need
from auditor.dashboard.controls.thresholds import RULES, default_rule
from auditor.dashboard.server.hosting import check_groups
from auditor.dashboard.state.session import Session
from auditor.evaluation import figures
from auditor.evaluation import section as evaluation
from auditor.evaluation.calibration import SUMMARY, ReliabilityBins
from auditor.evaluation.errors import Errors
from auditor.evaluation.fairness import Impact
from auditor.findings import by_group
from auditor.models import section as models
from auditor.monitoring import section as monitoring
from auditor.report import document


def _thresholds(audit: Workspace) -> object:
    curve = figures.operating_curves(audit, audit.plan.score, None, tuning=True)
    return curve, [audit.tune(default_rule(kind)) for kind in RULES]


def _calibration(audit: Workspace) -> object:
    return [audit.calibration_of(by) for by in (None, *audit.compared_features)]


def _gaps(audit: Workspace) -> object:
    feature, metrics = evaluation.ranked_features(audit)[0], evaluation.compared_metrics(audit)
    return audit.compare_groups(feature, metrics), audit.fairness(feature)


# What each page computes when it opens, with what that needs. The likeliest next page is first,
# and the slower tabs are last.
STEPS: list[tuple[tuple[Need, ...], Callable[[Workspace], object]]] = [
    ((Need.OUTCOME, Need.GRADES), _thresholds),
    ((Need.GROUPS,), Workspace.findings),
    ((), lambda audit: list(by_group.forest(audit))),
    ((Need.PERIODS,), lambda audit: list(monitoring.changes(audit, audit.changes))),
    ((), lambda audit: list(evaluation.by_level(audit, audit.measured))),
    (ReliabilityBins.needs, _calibration),
    (models.NEEDS, lambda audit: models.has_leaderboard(audit) and audit.leaderboard()),
    (models.NEEDS, Workspace.compare_scores),
    ((), document.preview),
    (Errors.needs, Workspace.errors),
    (Impact.needs, Workspace.evaluate_impact),
    ((Need.GROUPS,), _gaps),
    (ReliabilityBins.needs, lambda audit: audit.metrics(SUMMARY)),
]


def prepare(session: Session) -> None:
    """Fills the session's cache. The results themselves are thrown away."""
    audit = session.audit
    if not session.confirmed:
        return
    for needs, step in STEPS:
        with suppress(Exception):  # the page that asks again will say what is wrong
            progress.raise_if_cancelled()
            check_groups(audit)
            if not audit.lacks(*needs):
                step(audit)
