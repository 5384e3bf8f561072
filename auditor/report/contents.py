"""A part of a document that cannot be made is left out with its reason, and the rest is made.

The report's sections after its first page: what each needs, and which findings it backs.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from auditor.adjustment import section as case_mix
from auditor.api.workspace import Workspace
from auditor.core.data.grouping import OVERALL
from auditor.core.question import Need, UnmetNeed
from auditor.disclosure import section as protection
from auditor.evaluation import figures
from auditor.evaluation import section as evidence
from auditor.evaluation import text as sentences
from auditor.evaluation.calibration import ReliabilityBins
from auditor.evaluation.comparisons import ScoreComparison
from auditor.evaluation.decision_curves import DecisionCurve
from auditor.evaluation.errors import Errors
from auditor.evaluation.fairness import Fairness
from auditor.evaluation.impact import Impact
from auditor.evaluation.thresholds import ConfusionMatrix
from auditor.findings import section as findings
from auditor.findings.kinds import KINDS
from auditor.findings.text import by_rank
from auditor.mitigation import section as options
from auditor.monitoring import section as history
from auditor.monitoring.periods import UnclearPeriods
from auditor.progress import stepwise
from auditor.report.page_one import MAX_FEATURES
from auditor.slices import section as slices
from auditor.text import CROSS
from auditor.view import html
from auditor.view.blocks import Aside, Blocks, Figure, Figures, Heading
from auditor.view.glossary import TERMS

Part = TypeVar("Part")


def attempted(
    audit: Workspace, needs: Mapping[str, Sequence[Need]], make: Callable[[str], Part]
) -> tuple[dict[str, Part], dict[str, str]]:
    """By title, the parts that could be made, and why each other one could not."""
    audit.findings()  # without these there is no document, so their refusal is the document's
    made, reasons = {}, {}

    def attempt(title: str) -> None:
        try:
            if need := audit.lacks(*needs[title]):
                raise UnmetNeed(need)
            made[title] = make(title)
        except UnmetNeed as lack:  # whose own message is for programmers
            reasons[title] = f"It needs {lack.need.value}."
        except UnclearPeriods as doubt:  # and so is this one's remedy
            reasons[title] = doubt.question
        except ValueError as refusal:
            reasons[title] = str(refusal)

    stepwise(attempt, list(needs))
    return made, reasons


MAX_LEVELS = 40  # of one feature, in a table
MAX_CHARTED = 8  # findings


class Section(NamedTuple):
    needs: tuple[Need, ...]
    blocks: Callable[[Workspace], Blocks]
    backs: tuple[str, ...] = ()  # the kinds of finding
    brief: Callable[[Workspace], str] = lambda audit: ""  # for page one
    is_asked: Callable[[Workspace], object] = lambda audit: True


def in_order(audit: Workspace) -> list[str]:
    """The sections that can be made."""
    return list(
        attempted(audit, asked(audit), lambda title: list(SECTIONS[title].blocks(audit)))[0]
    )


def asked(audit: Workspace) -> dict[str, tuple[Need, ...]]:
    """What each section needs. Each finding's evidence comes before that of the next."""
    kinds = audit.findings().table["kind"].tolist()

    def place(title: str) -> int:
        backed = (at for at, kind in enumerate(kinds) if kind in SECTIONS[title].backs)
        return -1 if title == "Findings" else next(backed, len(kinds))

    titles = sorted((title for title, one in SECTIONS.items() if one.is_asked(audit)), key=place)
    return {title: SECTIONS[title].needs for title in titles}


def ranked_features(audit: Workspace) -> list[str]:
    """Those that can be compared, in the order of their first findings."""
    named = [part for one in audit.findings().table["feature"] for part in (one, *one.split(CROSS))]
    places = {name: at for at, name in enumerate(dict.fromkeys(named))}
    return sorted(
        audit.compared_features, key=lambda one: places.get(audit.features[one].name, len(places))
    )


def _findings(audit: Workspace) -> Blocks:
    found = audit.findings()
    concerns, noted = by_rank(found.table, "concern"), by_rank(found.table, "noted")
    yield f"{found.headline} {findings.tally(found)}"
    yield html.glossary({"Concern, clear and unsettled": TERMS["Findings"]})
    for rows in concerns[:MAX_CHARTED]:
        chart, card = findings.chart(audit, rows), findings.card(found, rows)
        yield Figure(chart, card) if chart else card
    if further := concerns[MAX_CHARTED:]:
        yield from (Heading("Further concerns"), findings.in_brief(further))
    if noted:
        yield from (Heading("Noted"), Aside(TERMS["Noted"]), findings.in_brief(noted))
    if len(set(found.scorecard["feature"]) - {OVERALL}) > MAX_FEATURES:
        yield Heading("The whole scorecard")
        yield html.scorecard(found.scorecard)
    for status, title in findings.LISTS.items():
        if (own := found.groups["is_declared"][found.groups["status"] == status]).any():
            yield Heading(f"{title} ({len(own):,})")
            yield from findings.others(found, status, 3 * MAX_LEVELS)


def _by_level(audit: Workspace) -> Blocks:
    """Charts are slow to draw, and the findings have their own. The files have every feature's."""
    yield from evidence.by_level(audit, audit.measured)
    if features := ranked_features(audit):
        yield level_charts(audit, features[:1])


def level_charts(audit: Workspace, features: list[str]) -> Figures:
    charted = [metric.name for metric in audit.measured if metric.ci_eligible]
    charted = [name for name in ("sensitivity", "auroc") if name in charted] or charted[:2]
    table = audit.metrics(audit.measured).labelled
    return evidence.interval_charts(audit, table[table["metric"].isin(charted)], features, 15)


def _errors(audit: Workspace) -> Blocks:
    if audit.study.cohort.n_known == len(audit.study.cohort):
        yield sentences.confusion(audit.ask(ConfusionMatrix()))
    yield from evidence.errors(audit, ["fn", "fp"])


def _groups(audit: Workspace) -> Blocks:
    metrics = evidence.compared_metrics(audit)
    for feature in ranked_features(audit):
        yield Heading(f"{feature}, against {audit.reference_level(feature)}")
        yield from case_mix.explanation(audit, feature, metrics)
        yield from evidence.contrasts(audit, feature, metrics, charted=False)
        if not audit.lacks(*Fairness.needs, Need.BOTH_SIDES):
            yield from evidence.fairness(audit, [feature])


def _models(audit: Workspace) -> Blocks:
    yield from evidence.models(audit)
    yield Figure(figures.model_curves(audit), TERMS["ROC curve"])


def _rows(audit: Workspace) -> Blocks:
    yield audit.threshold_story
    yield from evidence.rows(audit)


def _shows_a_concern(audit: Workspace) -> bool:
    return bool((audit.findings().table["status"] == "concern").any())


ERRORS = ("missed_more", "false_alarms")
SECTIONS = {
    "Findings": Section((), _findings),
    "Is it case mix?": Section(
        (Need.GROUPS,), case_mix.blocks, tuple(KINDS), is_asked=lambda audit: audit.plan.adjust_for
    ),
    "What would close it?": Section(
        (Need.GROUPS,), options.blocks, brief=options.brief, is_asked=_shows_a_concern
    ),
    "Over time": Section(
        (Need.PERIODS,),
        history.blocks,
        brief=history.brief,
        is_asked=lambda audit: audit.plan.period,
    ),
    "Slices": Section(
        (), slices.blocks, brief=slices.brief, is_asked=lambda audit: audit.plan.discover
    ),
    "Impact ratios": Section(
        (*Impact.needs, Need.GROUPS),
        lambda audit: evidence.impact(audit, ranked_features(audit)),
        ("selected_less",),
    ),
    "Results by level": Section((), _by_level, ("ranked_worse", "uninformative", *ERRORS)),
    "Comparing groups": Section((Need.GROUPS,), _groups, ERRORS),
    "Errors": Section(Errors.needs, _errors, ERRORS),
    "Calibration": Section(
        ReliabilityBins.needs, evidence.calibration, ("under_scored", "over_scored")
    ),
    "Decision curve": Section(
        DecisionCurve.needs, lambda audit: evidence.decisions(audit, audit.risk_scores)
    ),
    "Comparing models": Section(
        (*ScoreComparison.needs, Need.OUTCOME), _models, ("new_model_worse",)
    ),
    "Rows used and left out": Section((), _rows),
    "Small groups": Section((), protection.protection),
}
