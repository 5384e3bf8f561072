"""While the analyst reads one page, the answers that the next will need go into the cache.

One thread serves all visitors, and it gives way as soon as anybody's page starts to run.
"""

import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Condition

from auditor import progress
from auditor.analyses.calibration import ReliabilityBins
from auditor.analyses.comparisons import ScoreComparison
from auditor.analyses.decisions import DecisionCurve
from auditor.analyses.errors import Errors
from auditor.analyses.impact import Impact
from auditor.analyses.question import Need
from auditor.audit.workspace import Workspace
from auditor.dashboard.rules import RULES, first_rule
from auditor.dashboard.session import Session
from auditor.report import document
from auditor.sections import evidence, figures, history

# So long after a page has run, the browser is drawing it, often on the same processor.
DRAWING_SECONDS = 0.5


def _thresholds(audit: Workspace) -> object:
    curve = figures.operating_curves(audit, audit.plan.score, None, tuning=True)
    return curve, [audit.tune(first_rule(kind)) for kind in RULES]


def _first_feature(audit: Workspace) -> str | None:
    return next(iter(audit.compared_features), None)


def _groups(audit: Workspace) -> object:
    features, metrics = audit.compared_features, evidence.compared_metrics(audit)
    tables = audit.compare_groups(features[0], metrics), audit.fairness(features[0])
    return tables, features[1:] and figures.heat_map(audit, features[0], features[1], metrics[0])


# Each page as it first shows itself, the likeliest to be next first.
STEPS: list[tuple[tuple[Need, ...], Callable[[Workspace], object]]] = [
    ((Need.OUTCOME, Need.GRADES), _thresholds),
    ((Need.GROUPS,), Workspace.findings),
    ((Need.PERIODS,), lambda audit: list(history.changes(audit, audit.changes))),
    ((), lambda audit: list(evidence.by_level(audit, audit.measured))),
    ((), Workspace.discover),
    (ReliabilityBins.needs, lambda audit: list(evidence.calibration(audit, _first_feature(audit)))),
    (
        DecisionCurve.needs,
        lambda audit: list(evidence.decisions(audit, audit.risk_scores, _first_feature(audit))),
    ),
    (Errors.needs, Workspace.errors),
    (Impact.needs, Workspace.evaluate_impact),
    ((Need.GROUPS,), _groups),
    ((*ScoreComparison.needs, Need.OUTCOME), Workspace.compare_scores),
    ((*ScoreComparison.needs, Need.OUTCOME), figures.model_curves),
    ((), document.render),
]


class _PageStarted(BaseException):
    """Not an `Exception`, which could be taken for a custom metric's failure."""


class Forerunner:
    def __init__(self) -> None:
        self._state = Condition()
        self._pages = 0  # that are running
        self._waiting: list[weakref.ref[Session]] = []  # weak, so that leaving frees the data

    @contextmanager
    def after_page(self, session: Session) -> Iterator[None]:
        """Around the run of a page: all work waits for it, and then this visitor's comes first."""
        with self._state:
            self._pages += 1
        try:
            yield
        finally:
            with self._state:
                self._pages -= 1
                others = [one for one in self._waiting if one() not in (None, session)]
                self._waiting = [*others, weakref.ref(session)]
                self._state.notify()

    def keep_working(self) -> None:
        while True:
            with self._state:
                self._state.wait_for(lambda: self._waiting and not self._pages)
                if self._state.wait(DRAWING_SECONDS) or self._pages:
                    continue
            self.work()

    def work(self) -> None:
        """For the latest visitor, who stays in line if it has to give way."""
        latest = self._waiting[-1]

        def give_way(_: float = 0) -> None:
            if self._pages:
                raise _PageStarted

        with suppress(_PageStarted), progress.listening(give_way):
            for needs, step in STEPS:
                give_way()
                with suppress(Exception):  # the page that asks again will say what is wrong
                    session = latest()
                    if session and session.confirmed and not session.audit.lacks(*needs):
                        step(session.audit)
            with self._state:
                self._waiting = [one for one in self._waiting if one is not latest]


FORERUNNER = Forerunner()
