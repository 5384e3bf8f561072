"""The methods, written from the settings that were used.

Every item of TRIPOD+AI (Collins and others, BMJ 2024;385:e078378), and where it is met.
"""

from collections.abc import Collection

import pandas as pd

from auditor.constants import MIN_PEOPLE
from auditor.core.plan import Plan
from auditor.text import listed


def methods(plan: Plan, calibrates: bool = True) -> str:
    """A line for each paragraph."""
    measuring = [*_people(plan), *_intervals(plan), _missing(plan)]
    measuring += [_calibration(plan)] * calibrates
    return "\n".join(map(" ".join, (measuring, [*_findings(plan), *_periods(plan)])))


def _periods(plan: Plan) -> list[str]:
    if plan.period is None:
        return []
    baseline = listed(plan.baseline, most=12) or "the first"
    every = f"each {plan.period.every}" if plan.period.every else "the values"
    return [f"Periods are {every} of '{plan.period.column}', and the baseline is {baseline}."]


def _people(plan: Plan) -> list[str]:
    counted = f"Each row stands for the number of people in '{plan.count}'."
    weighted = (
        f"Estimates are weighted by '{plan.weight}'. N and events count the sample that was taken, "
        "and intervals, tests and 'too few to judge' follow its effective size."
    )
    return [counted] * (plan.count is not None) + [weighted] * (plan.weight is not None)


def _intervals(plan: Plan) -> list[str]:
    config = plan.inference
    if plan.resamples is None:
        return ["Intervals were computed only for the findings."]
    level, draws = f"{config.confidence_level * 100:g}%", f"{plan.resamples:,}"
    if config.method == "bootstrap":
        kind = f"Intervals are {level} percentile intervals from {draws} bootstrap resamples."
    else:
        closed = {"wilson": "Wilson", "exact": "Clopper-Pearson"}[config.rate_interval]
        rates = f"Plain rates have {closed} intervals, and other" if config.closed_form else "All"
        kind = (
            f"Intervals are at the {level} level. {rates} built-in measures take quantiles of "
            f"{draws} Bayesian bootstrap draws, with light pseudo-rows that keep small groups' "
            "intervals from collapsing. Any custom metric uses the percentile bootstrap."
        )
    rows = {
        "iid": "Rows were treated as independent.",
        "stratified": "Resampling held the number of positives and of negatives fixed.",
        "cluster": f"Rows that share '{config.cluster}' were resampled together.",
    }
    return [kind, rows[config.resampling], "Intervals treat the thresholds as given."]


def _missing(plan: Plan) -> str:
    fate = (
        "were left out of that feature's levels"
        if plan.inference.missing == "exclude"
        else "form a level of their own"
    )
    return f"Nothing was imputed. Rows with a blank feature {fate}."


def _calibration(plan: Plan) -> str:
    bins = "count" if plan.calibration_strategy == "quantile" else "width"
    return (
        f"Calibration plots use up to {plan.calibration_bins} bins of equal {bins} and a local "
        "linear smoother; intercept and slope are unpenalised logistic fits."
    )


def _findings(plan: Plan) -> list[str]:
    pairs = " and each intersection of two features" if plan.depth == 2 else ""
    return [
        f"For findings, each level{pairs} was compared with its feature's reference, or else with "
        "the rest, and with the best-served level if one stood out; selection was "
        f"held against the benchmark. A measure on under {MIN_PEOPLE} people was not judged. "
        "Holm's correction holds the chance of any false finding to "
        f"{(1 - plan.inference.confidence_level) * 100:.3g}%. A gap matters past "
        f"{plan.tolerance * 100:g} points, or past a ratio of {plan.ratio_tolerance:g} for a "
        "rate or its complement, 1.25 for outcomes at the same score, or 0.8 for the favourable "
        "decision. Findings have Newcombe intervals, which are not corrected.",
        "Findings describe associations in these data, and do not establish causes.",
    ]


DEVELOPMENT = "nothing: it is for development only"
ROWS, LEVELS = "Rows used and left out", "Results by level"
# The item, its topic, the sections that bear on it, and what those leave to the authors.
ITEMS: list[tuple[str, str, tuple[str, ...], str]] = [
    ("1", "Title", ("Page one",), "population and outcome, unless the title has them"),
    ("2", "Abstract", (), ""),
    ("3a", "Healthcare context and rationale", (), ""),
    ("3b", "Target population and purpose", ("Intended use",), "care pathway and users"),
    ("3c", "Known health inequalities", (), ""),
    ("4", "Objectives", (), ""),
    ("5a", "Sources of data", (ROWS,), "source, rationale and representativeness"),
    ("5b", "Dates", (), ""),
    ("6a", "Setting and centres", (), ""),
    ("6b", "Eligibility", (ROWS,), "criteria applied before the file was made"),
    ("6c", "Treatments", (), ""),
    ("7", "Data preparation", (ROWS,), "steps before the file was made"),
    ("8a", "Outcome definition", (ROWS,), "meaning, time horizon and assessment"),
    ("8b", "Outcome assessors", (), ""),
    ("8c", "Blinding of the outcome", (), ""),
    ("9a", "Choice of predictors", (), DEVELOPMENT),
    ("9b", "Definition of predictors", (), ""),
    ("9c", "Predictor assessors", (), ""),
    ("10", "Sample size", (), ""),
    ("11", "Missing data", (ROWS, "Methods"), "missing predictors"),
    ("12a", "Use and partition of the data", (), DEVELOPMENT),
    ("12b", "Handling of predictors", (), DEVELOPMENT),
    ("12c", "Model building", (), DEVELOPMENT),
    ("12d", "Methods for heterogeneity across clusters", ("Methods",), "which clusters matter"),
    ("12e", "Measures and plots", ("Methods", "Glossary"), "why these were chosen"),
    ("12f", "Methods of model updating", (), ""),
    ("12g", "How predictions were calculated", (), ""),
    ("13", "Class imbalance", (), ""),
    ("14", "Approaches to fairness", ("Findings", "Methods"), "any taken in development"),
    ("15", "Model output and thresholds", ("Page one",), DEVELOPMENT),
    ("16", "Development against evaluation data", (), ""),
    ("17", "Ethical approval", (), ""),
    ("18a", "Funding", (), ""),
    ("18b", "Conflicts of interest", (), ""),
    ("18c", "Protocol", (), ""),
    ("18d", "Registration", (), ""),
    ("18e", "Data sharing", (), ""),
    ("18f", "Code sharing", ("Reproducing this report",), "the model's own code"),
    ("19", "Patient and public involvement", (), ""),
    ("20a", "Flow of participants", (ROWS,), "flow before the file, and follow-up"),
    ("20b", "Characteristics of participants", (LEVELS,), "predictors, treatments and dates"),
    ("20c", "Comparison with the development data", (), ""),
    ("21", "Participants and events in each analysis", (ROWS, LEVELS), ""),
    ("22", "Model specification", (), DEVELOPMENT),
    (
        "23a",
        "Performance with intervals, also in subgroups",
        (LEVELS, "Calibration", "Decision curve", "Comparing groups", "Comparing models"),
        "",
    ),
    (
        "23b",
        "Heterogeneity across clusters",
        (LEVELS,),
        "all of it, unless the centre is a feature",
    ),
    ("24", "Results of model updating", (), ""),
    ("25", "Interpretation, with fairness", ("Page one", "Findings"), "aims and other studies"),
    ("26", "Limitations", ("Page one", ROWS), "representativeness and generalisability"),
    ("27a", "Poor or absent inputs in use", (), DEVELOPMENT),
    ("27b", "What users must do and know", (), DEVELOPMENT),
    ("27c", "Next steps for research", (), ""),
]


def checklist(present: Collection[str]) -> pd.DataFrame:
    """`present` are the titles of the parts that this report has."""
    lines = []
    for item, topic, sections, rest in ITEMS:
        where = "; ".join(title for title in sections if title in present)
        left = rest if where or rest == DEVELOPMENT else "all of it"
        lines.append((item, topic, where or "—", left[:1].upper() + left[1:] or "—"))
    return pd.DataFrame(
        lines, columns=["Item", "Topic", "In this report", "For the authors to add"]
    )
