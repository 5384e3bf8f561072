"""The summary that New York City's Local Law 144 asks an employer to publish (6 RCNY 5-303)."""

from __future__ import annotations

import datetime
from collections.abc import Iterator, Mapping
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from markupsafe import Markup

from auditor.bias_audit.rates import BOTH, RACE, SEX, Categories
from auditor.constants import MIN_BENCHMARK_SHARE
from auditor.core.question import Need
from auditor.evaluation.provenance import threshold_rule
from auditor.suggest.keywords import words_of
from auditor.text import as_text, counted, legible, listed, quoted
from auditor.version import __version__
from auditor.view import html

if TYPE_CHECKING:
    from auditor.api.workspace import Workspace

TITLES = {
    SEX: "Sex categories",
    RACE: "Race/ethnicity categories",
    BOTH: "Intersectional categories",
}
UNKNOWN = {SEX: "sex", RACE: "race/ethnicity", BOTH: "sex or race/ethnicity"}
NO_RATIO = "There is no impact ratio to compare: that takes two categories, and a rate above 0."
FEW = 30  # applicants in a category, under which one more or fewer selected moves its rate 3 points
# A column's name is plain if it has only these words and fillers. "recruiter_gender" is not.
NAMES = {
    "sex": {"sex", "gender"},
    "race": {"race", "racial"},
    "ethnicity": {"ethnicity", "ethnic", "hispanic", "latino"},
}
FILLERS = {
    "applicant", "candidate", "employee", "eeo", "eeoc", "self", "reported", "identified", "id",
    "identity", "category", "group", "origin", "code", "is", "or", "and",
}  # fmt: skip


class UnclearCategories(ValueError):
    """The analyst must say which column holds sex, or race and ethnicity."""


class CategoryTable(NamedTuple):
    """One of the rule's three tables, with the sentences that go with it."""

    title: str
    lowest: str
    table: Markup
    notes: list[str]


class Opening(NamedTuple):
    """The lowest impact ratios, with which the summary starts."""

    sentence: str
    table: Markup


def render(audit: Workspace) -> str:
    """One HTML file. It shows exact counts, whatever the plan's `min_cell`."""
    audit = _whole_sample(audit)
    plan, question = audit.plan, _question(audit)
    facts = question.metadata(audit.study)
    tool = plan.cover.model or plan.score.label or plan.score.column
    page = html.render(
        "bias_audit.html",
        audit=audit,
        settings=plan.bias_audit,
        cover={"title": f"Bias audit summary: {tool} {plan.cover.version}".strip()},
        date=plan.bias_audit.audit_date or datetime.date.today(),
        people=facts["people"],
        unknown_people=facts["people"] - audit.ask(question).groupby("table")["n"].sum()[BOTH],
        question=question,
        measure=_measure(audit, question, facts),
        unknown={name: levels for name, levels in facts["unknown"].items() if levels},
        opening=_opening(audit, question, facts),
        sections=category_tables(audit),
        omissions=omissions(audit),
        version=__version__,
    )
    return legible(page)


def category_tables(audit: Workspace) -> list[CategoryTable]:
    """The tables by sex, by race/ethnicity, and by both."""
    audit = _whole_sample(audit)
    question = _question(audit)
    facts = question.metadata(audit.study)
    scoring = [f"{'Above' if facts['higher_is_better'] else 'Below'} the median", "Scoring rate"]
    rates = scoring if question.above_median else ["Selected", "Selection rate"]
    heads = ["Category", "Applicants", *rates, "Impact ratio"]
    return [
        CategoryTable(
            TITLES[str(name)],
            _lowest(rows),
            _table(rows, heads),
            list(_notes(rows, str(name), facts["people"], audit.plan.bias_audit.justification)),
        )
        for name, rows in audit.ask(question).groupby("table", sort=False)
    ]


def omissions(audit: Workspace) -> list[str]:
    """What the rule requires, and the analyst has yet to give."""
    audit = _whole_sample(audit)
    settings, excludes = audit.plan.bias_audit, audit.ask(_question(audit))["excluded"].any()
    given = {
        "the source and explanation of the data": settings.source.strip(),
        "the tool's distribution date": settings.distribution_date,
        "the justification for excluding categories": settings.justification.strip()
        or not excludes,
    }
    counts = [
        doubt for doubt in audit.role_checks.unused_counts_and_weights(audit.plan) if doubt.is_sure
    ]
    return [
        *(f"true numbers of applicants ('{doubt.column}' seems to count them)" for doubt in counts),
        *(what for what, is_given in given.items() if not is_given),
    ]


def _question(audit: Workspace) -> Categories:
    """With no threshold, or if the plan asks, scores are held against their median."""
    plan, by_role = audit.plan, columns(audit)
    for role, words in {"sex": "sex", "race": "race and ethnicity"}.items():
        if role not in by_role:
            raise UnclearCategories(f"For the bias audit, say which column holds {words}.")
    if len(set(by_role.values())) < len(by_role):
        raise UnclearCategories("For the bias audit, sex, race and ethnicity each need a column.")
    is_scored = plan.above_median and not audit.lacks(Need.GRADES)
    return Categories(
        by_role["sex"],
        by_role["race"],
        by_role.get("ethnicity"),
        plan.bias_audit.unknown,
        plan.bias_audit.exclude_small,
        above_median=is_scored or bool(audit.lacks(Need.THRESHOLD)),
    )


def columns(audit: Workspace) -> dict[str, str]:
    """The columns of sex, race and ethnicity: as the plan has them, or as their names say."""
    planned, features = (
        audit.plan.bias_audit.columns,
        [feature.column for feature in audit.plan.features],
    )

    def plain(role: str, *also: str) -> str | None:
        allowed = FILLERS.union(*(NAMES[other] for other in (role, *also)))
        for names in (features, audit.frame.columns):
            split = {name: set(words_of(name).split()) for name in names}
            fit = [
                name for name, words in split.items() if words & NAMES[role] and words <= allowed
            ]
            if fit:
                return fit[0] if len(fit) == 1 else None
        return None

    by_role = {"sex": plain("sex"), "race": plain("race", "ethnicity")}
    if "race" not in planned and "ethnicity" not in planned:
        by_role["ethnicity" if by_role["race"] else "race"] = plain("ethnicity")
    return {role: name for role, name in by_role.items() if name is not None} | planned


def _opening(audit: Workspace, question: Categories, facts: dict[str, Any]) -> Opening:
    """The lowest ratio of all in a sentence, and each table's lowest in a line."""
    tables = [rows for _, rows in audit.ask(question).groupby("table", sort=False)]
    tables = [rows for rows in tables if rows["impact_ratio"].count() > 1]
    if not tables:
        return Opening(NO_RATIO, Markup())
    tables = [rows for rows in tables if rows["impact_ratio"].min() < 1]
    if not tables:
        return Opening("Every impact ratio is 1.", Markup())
    ranked = (rows.dropna(subset="impact_ratio").to_dict("records") for rows in tables)
    ratio = itemgetter("impact_ratio")
    ends = [(min(rows, key=ratio), max(rows, key=ratio)) for rows in ranked]
    ends.sort(key=lambda pair: pair[0]["impact_ratio"])
    side = "above" if facts["higher_is_better"] else "below"
    fared = f"scored {side} the median" if question.above_median else "were selected"
    rate = "scoring rate" if question.above_median else "selection rate"

    def counts(row: Mapping[Any, Any]) -> str:
        """Under weights, a rate is not one count over the other."""
        if audit.plan.weight:
            return f"{row['rate']:.1%} (weighted, of {row['n']:,} sampled)"
        return f"{row['favoured']:,} of {row['n']:,} ({row['rate']:.1%})"

    low, high = ends[0]
    sentence = (
        f"The lowest impact ratio is {low['impact_ratio']:.3f}. Of the applicants in the category "
        f"{low['category']}, {counts(low)} {fared}, against {counts(high)} in {high['category']}, "
        f"which has the highest {rate} in the same table."
    )
    if min(low["n"], high["n"]) < FEW:
        sentence += " With so few applicants, this ratio can move a long way by chance."
    heads = ["Table", "Lowest category", f"Its {rate}", "Highest category", f"Its {rate}"]
    lines = [
        [
            TITLES[low["table"]].removesuffix(" categories"),
            *(cell for row in (low, high) for cell in (row["category"], counts(row))),
            f"{low['impact_ratio']:.3f}",
        ]
        for low, high in ends
    ]
    numeric = [False, False, True, False, True, True]
    table = html.render(
        "plain_table.html", heads=[*heads, "Impact ratio"], rows=lines, numeric=numeric, wrap=True
    )
    return Opening(sentence, table)


def _whole_sample(audit: Workspace) -> Workspace:
    """Rows that tuned the threshold are applicants too."""
    return audit.with_plan(audit.plan.but(tune_on=None))


def _measure(audit: Workspace, question: Categories, facts: dict[str, Any]) -> str:
    """In words, who counts as selected, or what the scoring rate is."""
    score, words = audit.plan.score, audit.plan.words
    if not question.above_median:
        rule = threshold_rule(audit.study, audit.rows, "An applicant")
        if audit.plan.flag_means == "penalty":
            return (
                f"{rule} That is a penalty, so those who are {words.not_flagged} count as selected."
            )
        return f"{rule} Those who are {words.flagged} count as selected."
    if score.order:
        labels = (quoted(score.order[int(place) - 1]) for place in facts["middle"])
        median = " to ".join(dict.fromkeys(labels))
    else:
        median = as_text(float(f"{sum(facts['middle']) / 2:.7g}"))
    side = "above it" if facts["higher_is_better"] else "below it, since a lower score is better"
    return (
        f"The median of {score.column} among all applicants, those of unknown category too, is "
        f"{median}. The scoring rate is the share who score {side}. A score at the median does not "
        "count."
    )


def _table(rows: pd.DataFrame, heads: list[str]) -> Markup:
    cells = zip(
        rows["category"],
        _written(rows["n"], "{:,}"),
        _written(rows["favoured"], "{:,}"),
        _written(rows["rate"], "{:.1%}"),
        _written(rows["impact_ratio"], "{:.3f}").mask(rows["excluded"], "Excluded"),
        strict=True,
    )
    numeric = [head != heads[0] for head in heads]
    return html.render("plain_table.html", heads=heads, rows=cells, numeric=numeric, wrap=True)


def _written(numbers: pd.Series, style: str) -> pd.Series:
    return numbers.map(lambda number: "—" if np.isnan(number) else style.format(number))


def _lowest(rows: pd.DataFrame) -> str:
    ratios = rows["impact_ratio"]
    if ratios.count() < 2:
        return NO_RATIO
    if ratios.min() == 1:
        return "Every impact ratio is 1."
    lowest, highest = (_names(rows[ratios == end]) for end in (ratios.min(), 1))
    return f"The lowest impact ratio is {ratios.min():.3f}, for {lowest}, against {highest}."


def _notes(rows: pd.DataFrame, name: str, people: int, justification: str) -> Iterator[str]:
    unknown = counted(people - rows["n"].sum(), "applicant")
    yield f"Not in this table, as their {UNKNOWN[name]} is unknown: {unknown}."
    share = f"{MIN_BENCHMARK_SHARE:.0%} of this table's applicants"
    if rows["excluded"].any():
        yield (
            f"Excluded from the impact ratios, with under {share} each (6 RCNY 5-301(d)): "
            f"{_names(rows[rows['excluded']], len(rows))}. "
            f"Justification: {justification.strip() or 'not stated.'}"
        )
    highest = rows[rows["impact_ratio"] == 1]
    if len(highest) and (highest["share"] < MIN_BENCHMARK_SHARE).all():
        yield (
            f"The highest rate is that of {_names(highest)}, with under {share}. Every ratio in "
            "this table rests on that rate."
        )


def _names(rows: pd.DataFrame, most: int = 3) -> str:
    return listed(rows["category"].tolist(), most=most, quote=False)
