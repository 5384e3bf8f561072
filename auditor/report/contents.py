"""The report's sections after its first page: what each needs, and which findings it backs."""

from collections.abc import Callable
from typing import NamedTuple

from auditor.analyses.calibration import ReliabilityBins
from auditor.analyses.comparisons import ScoreComparison
from auditor.analyses.decisions import DecisionCurve
from auditor.analyses.distributions import ConfusionMatrix
from auditor.analyses.errors import Errors
from auditor.analyses.fairness import Fairness
from auditor.analyses.impact import Impact
from auditor.analyses.question import Need
from auditor.audit.workspace import Workspace
from auditor.conclusions.kinds import KINDS
from auditor.data.grouping import OVERALL
from auditor.present import html, sentences
from auditor.present.findings import by_rank
from auditor.present.glossary import TERMS
from auditor.report.attempts import attempted
from auditor.report.page_one import MAX_FEATURES
from auditor.sections import (
    case_mix,
    evidence,
    figures,
    findings,
    history,
    options,
    protection,
    slices,
)
from auditor.sections.blocks import Aside, Blocks, Figure, Figures, Heading
from auditor.text import CROSS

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
